//! Moves frequencies between the tree's order and the natural one.
//!
//! Reversing the bits of an index swaps its top four with its low four, so a square of 16 runs of
//! 16 values goes to another such square. Both sides are then moved in whole cache lines.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use residuum_lanes::simd::Grid;
use residuum_passes::walk::Way;

use super::crew::Crew;
use crate::problem::{Problem, reversed};

const SIDE: usize = 16;
const SIDE_BITS: u32 = SIDE.ilog2();

/// Copies one transform to natural order on the way down, and from it on the way up.
pub(super) fn reorder(problem: &Problem, crew: &mut Crew, way: Way, to: &mut [u32], from: &[u32]) {
    match problem.modulus.size {
        1 => of::<u32>(problem, crew, way, to, from),
        2 => of::<[u32; 2]>(problem, crew, way, cast_slice_mut(to), cast_slice(from)),
        _ => of::<[u32; 4]>(problem, crew, way, cast_slice_mut(to), cast_slice(from)),
    }
}

fn of<T: Pod + Send + Sync>(
    problem: &Problem,
    crew: &mut Crew,
    way: Way,
    to: &mut [T],
    from: &[T],
) {
    let Problem { odd, levels, .. } = *problem;
    let Some(middle_bits) = levels.checked_sub(2 * SIDE_BITS) else {
        for place in 0..to.len() {
            let frequency = (place >> levels) + odd * reversed(place, levels);
            let (target, source) =
                if way == Way::Down { (frequency, place) } else { (place, frequency) };
            to[target] = from[source];
        }
        return;
    };
    // In natural order the top nodes take turns; in the tree's each has runs of its own.
    let (spread, gathered) = if way == Way::Down { (odd, 1) } else { (1, odd) };
    let (middles, pitch) = (1 << middle_bits, SIDE << middle_bits);
    let (mut grid, share) = (Grid::new(to, pitch * spread), crew.share(middles, 1));
    let shares = (0..middles).step_by(share).map(|first| {
        let count = share.min(middles - first);
        (first, count, grid.split_off(count * SIDE * spread))
    });
    let flipped: [usize; SIDE] = std::array::from_fn(|at| reversed(at, SIDE_BITS));
    crew.run(shares, |(first, count, grid)| {
        let mut square = [[T::zeroed(); SIDE]; SIDE];
        for (middle, top) in (0..*count).flat_map(|middle| (0..odd).map(move |top| (middle, top))) {
            // The top node is either a run of tiles, or a turn within each run.
            let ((tile, turn), (source_tile, source_turn)) =
                if way == Way::Down { ((0, top), (top, 0)) } else { ((top, 0), (0, top)) };
            let start = source_tile * SIDE * pitch + SIDE * reversed(*first + middle, middle_bits);
            for (run, &row) in square.iter_mut().zip(&flipped) {
                let source = &from[(start + row * pitch) * gathered..][..SIDE * gathered];
                if gathered == 1 {
                    run.copy_from_slice(source);
                } else {
                    *run = std::array::from_fn(|at| source[at * gathered + source_turn]);
                }
            }
            for (row, &column) in flipped.iter().enumerate() {
                let run = &mut grid.tile(tile * SIDE + row)[middle * SIDE * spread..];
                let values: [T; SIDE] = std::array::from_fn(|at| square[at][column % SIDE]);
                if spread == 1 {
                    run[..SIDE].copy_from_slice(&values);
                } else {
                    (0..SIDE).for_each(|at| run[at * spread + turn] = values[at]);
                }
            }
        }
    });
}
