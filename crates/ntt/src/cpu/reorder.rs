//! Moves frequencies between the tree's order and the natural one.
//!
//! Reversing the bits of an index swaps its top four with its low four, so a square of 16 runs of
//! 16 values goes to another such square, transposed. Both sides are moved in whole cache lines.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use residuum_lanes::simd::{Grid, Level, Simd, WithSimd, prefetch};
use residuum_passes::bit_reversed;
use residuum_passes::walk::Way;

use super::threads::Threads;
use crate::problem::Problem;

const SIDE: usize = 16;
const SIDE_BITS: u32 = SIDE.ilog2();
const FLIPPED: [usize; SIDE] = [0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15];

type Square<T> = [[T; SIDE]; SIDE];

/// Copies one transform to natural order after a forward transform, and from it before an inverse.
pub(super) fn reorder(
    problem: &Problem,
    level: Level,
    threads: &mut Threads,
    way: Way,
    to: &mut [u32],
    from: &[u32],
) {
    let mover = Mover { odd: problem.odd, levels: problem.levels, level, way };
    match problem.modulus.size {
        1 => mover.all::<u32>(threads, to, from),
        2 => mover.all::<[u32; 2]>(threads, cast_slice_mut(to), cast_slice(from)),
        _ => mover.all::<[u32; 4]>(threads, cast_slice_mut(to), cast_slice(from)),
    }
}

#[derive(Clone, Copy)]
struct Mover {
    odd: usize,
    levels: u32,
    level: Level,
    way: Way,
}

impl Mover {
    fn all<T: Pod + Send + Sync>(self, threads: &mut Threads, to: &mut [T], from: &[T]) {
        let Self { odd, levels, way, .. } = self;
        let Some(middle_bits) = levels.checked_sub(2 * SIDE_BITS) else {
            for place in 0..to.len() {
                let low = FLIPPED[place % SIDE] * SIDE + FLIPPED[place / SIDE % SIDE];
                let frequency = (place >> levels) + odd * (low >> (2 * SIDE_BITS - levels));
                let (target, source) =
                    if way == Way::Forward { (frequency, place) } else { (place, frequency) };
                to[target] = from[source];
            }
            return;
        };
        let (middles, spread) = (1 << middle_bits, if way == Way::Forward { odd } else { 1 });
        let (mut grid, each) = (Grid::new(to, middles * SIDE * spread), threads.part(middles, 1));
        let parts = (0..middles).step_by(each).map(|first| {
            let count = each.min(middles - first);
            (first..first + count, grid.split_off(count * SIDE * spread))
        });
        threads.run(parts, |(middles, grid)| {
            let mut square = [[T::zeroed(); SIDE]; SIDE];
            for (place, middle) in middles.clone().enumerate() {
                for top in 0..odd {
                    self.gather(&mut square, from, middle, top);
                    self.level.dispatch(Transpose(&mut square));
                    self.scatter(&square, grid, place, top);
                }
            }
        });
    }

    /// In the tree's order each top node has runs of its own; in natural order they take turns.
    fn gather<T: Pod>(self, square: &mut Square<T>, from: &[T], middle: usize, top: usize) {
        let (turns, turn, first) =
            if self.way == Way::Forward { (1, 0, top << self.levels) } else { (self.odd, top, 0) };
        let pitch = 1 << (self.levels - SIDE_BITS);
        let [start, next] = [middle, middle + 1].map(|middle| {
            first + SIDE * bit_reversed(middle as u64, self.levels - 2 * SIDE_BITS) as usize
        });
        for (run, row) in square.iter_mut().zip(FLIPPED) {
            prefetch(from.as_ptr().wrapping_add((next + row * pitch) * turns).cast::<[T; SIDE]>());
            let source = &from[(start + row * pitch) * turns..][..SIDE * turns];
            if turns == 1 {
                run.copy_from_slice(source);
            } else {
                *run = std::array::from_fn(|at| source[at * turns + turn]);
            }
        }
    }

    fn scatter<T: Pod>(self, square: &Square<T>, to: &mut Grid<T>, place: usize, top: usize) {
        let (turns, turn, first) =
            if self.way == Way::Forward { (self.odd, top, 0) } else { (1, 0, top * SIDE) };
        for (run, row) in square.iter().zip(FLIPPED) {
            let target = &mut to.tile(first + row)[place * SIDE * turns..][..SIDE * turns];
            if turns == 1 {
                target.copy_from_slice(run);
            } else {
                (0..SIDE).for_each(|at| target[at * turns + turn] = run[at]);
            }
        }
    }
}

struct Transpose<'a, T>(&'a mut Square<T>);

impl<T: Pod> WithSimd for Transpose<'_, T> {
    type Output = ();

    /// Taking values from the two halves in turn rotates their indices by one bit.
    fn with<S: Simd>(self, simd: S) {
        if const { size_of::<T>() > 8 || S::WIDTH == 1 } {
            let old = *self.0;
            *self.0 = std::array::from_fn(|row| std::array::from_fn(|column| old[column][row]));
            return;
        }
        simd.vectorize(
            #[inline(always)]
            || {
                let mut spare = [[T::zeroed(); SIDE]; SIDE];
                for _ in 0..SIDE_BITS / 2 {
                    interleave(simd, &mut spare, self.0);
                    interleave(simd, self.0, &spare);
                }
            },
        );
    }
}

#[inline(always)]
fn interleave<S: Simd, T: Pod>(simd: S, to: &mut Square<T>, from: &Square<T>) {
    let to: &mut [S::Halves] = cast_slice_mut(to.as_flattened_mut());
    let (from, words): (&[u32], _) = (cast_slice(from.as_flattened()), 2 * S::WIDTH);
    for at in 0..to.len() / 2 {
        let a = simd.repeat(&from[at * words..][..words]);
        let b = simd.repeat(&from[from.len() / 2 + at * words..][..words]);
        let [low, high] = simd.zip(a, b, 8 * size_of::<T>() as u32);
        to[2 * at] = bytemuck::cast(simd.slots(low));
        to[2 * at + 1] = bytemuck::cast(simd.slots(high));
    }
}
