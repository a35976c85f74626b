//! The loops that take several units through registers, a column at a time. Each is compiled once
//! for an instruction set.
//!
//! `ROWS` says that a loop serves the row pass, `FORWARD` that it is part of the forward transform,
//! and `CYCLIC` that its node is on the cyclic branch, which in the row pass holds of lane 0 only.

use std::ops::Range;

use residuum_lanes::simd::{Line, MAX_WIDTH, Simd, prefetch_near};
use residuum_passes::walk::Nodes;

use super::column::Column;
use super::prefetch::{Prefetcher, TRANSPOSITION_WORK, stage_work};
use super::tables::{Tables, Value};
use super::tiling::{RUN, Tiling, Unit};
use super::twiddles::TwiddleSource;
use crate::arithmetic::channel::Pair;
use crate::arithmetic::channel::odd::{OddStage, Pairs};

type Stage<S, T> = fn(S, &T, &mut Line<Unit<S>>, &Nodes, &mut Prefetcher<S>);

/// Aligns the calling function's stack frame to a cache line. The compiler does not do that for the
/// registers that it spills, which then straddle two lines.
#[inline(always)]
pub(super) fn align_frame() {
    #[repr(align(64))]
    struct CacheLine(#[expect(dead_code, reason = "only its place matters")] u8);
    std::hint::black_box(&mut CacheLine(0));
}

/// The [`stage`] of so many `levels`.
#[inline(always)]
pub(super) fn of_levels<
    S: Simd,
    T: Tables<S>,
    const ROWS: bool,
    const FORWARD: bool,
    const CYCLIC: bool,
>(
    levels: u32,
) -> Stage<S, T> {
    if const { T::RADIX == 8 } && levels == 3 {
        stage::<S, T, ROWS, FORWARD, CYCLIC, 8>
    } else if levels == 2 {
        stage::<S, T, ROWS, FORWARD, CYCLIC, 4>
    } else {
        stage::<S, T, ROWS, FORWARD, CYCLIC, 2>
    }
}

/// Takes each node through a stage of `RADIX` pairs.
#[inline(never)]
pub(super) fn stage<
    S: Simd,
    T: Tables<S>,
    const ROWS: bool,
    const FORWARD: bool,
    const CYCLIC: bool,
    const RADIX: usize,
>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    nodes: &Nodes,
    prefetcher: &mut Prefetcher<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, nodes, mut next) = (line.reborrow(), *nodes, *prefetcher);
            let step = nodes.units / RADIX;
            let source = TwiddleSource::<S, T, ROWS, CYCLIC, RADIX>::new(simd, tables, nodes);
            for index in 0..nodes.count {
                let twiddles = source.at(index);
                for unit in 0..step {
                    let mut units =
                        line.spaced(nodes.start + index * nodes.units + unit, step, RADIX);
                    let pending = next.advance(stage_work(RADIX));
                    for column in 0..RUN {
                        pending.fetch(column);
                        let mut column = Column::<S, T>::new(simd, &mut units, column);
                        let mut pairs = column.get_all::<RADIX>();
                        twiddles.apply::<FORWARD>(&mut pairs);
                        column.set_all(&pairs);
                    }
                }
            }
            *prefetcher = next;
        },
    );
}

/// The odd-radix stage, on these rows of every top node of a tile.
#[inline(never)]
pub(super) fn odd_stage<
    S: Simd,
    T: Tables<S>,
    const FORWARD: bool,
    const CYCLIC: bool,
    const ODD: usize,
>(
    simd: S,
    tables: &T,
    tiling: &Tiling,
    tile: &mut [Unit<S>],
    rows: Range<usize>,
    prefetcher: &mut Prefetcher<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            align_frame();
            let (mut line, step, mut next) = (Line::from(tile), tiling.node_pitch(), *prefetcher);
            let (channel, mut constants) = (tables.channel(), tables.odd_constants());
            // A copy, since the compiler cannot tell that no store changes the tables.
            let mut held;
            if T::HOLDS_ODD_CONSTANTS {
                held = [constants[0]; ODD];
                for (copy, constant) in held.iter_mut().zip(&constants[..ODD / 2]) {
                    *copy = *constant;
                }
                constants = &held;
            }
            for row in rows {
                let mut units = line.spaced(row, step, ODD);
                let pending = next.advance(stage_work(ODD));
                for column in 0..RUN {
                    pending.fetch(column);
                    let mut column = Column::<S, T>::new(simd, &mut units, column);
                    channel.odd_stage::<FORWARD, CYCLIC, ODD>(&mut column, constants);
                }
            }
            *prefetcher = next;
        },
    );
}

/// A tile's last stage, whose pairs lie across the `WIDTH` lanes: transposes each group of these
/// `rows` and takes them through a stage, or undoes both.
#[inline(never)]
pub(super) fn across_lanes<
    S: Simd,
    T: Tables<S>,
    const FORWARD: bool,
    const CYCLIC: bool,
    const WIDTH: usize,
>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    rows: &Nodes,
    prefetcher: &mut Prefetcher<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            align_frame();
            let (mut line, rows, mut next) = (line.reborrow(), *rows, *prefetcher);
            for index in 0..rows.count / WIDTH {
                let roots = Nodes { group: rows.first / WIDTH + index, depth: 0, first: 0, ..rows };
                let twiddles =
                    TwiddleSource::<S, T, true, CYCLIC, WIDTH>::new(simd, tables, roots).at(0);
                let start = rows.start + index * WIDTH;
                // The next tile may be another thread's.
                let ahead = if line.has(start + 2 * WIDTH) { WIDTH * RUN } else { 0 };
                let mut units = line.spaced(start, 1, WIDTH);
                let pending = next.advance(stage_work(WIDTH) + WIDTH * TRANSPOSITION_WORK);
                for column in 0..RUN {
                    pending.fetch(column);
                    if !FORWARD {
                        // This is a tile's first stage, whose interleaved reads a processor does not
                        // foresee. So it asks for the next group itself.
                        for unit in 0..WIDTH {
                            prefetch_near(units.item(unit).as_ptr().wrapping_add(ahead + column));
                        }
                    }
                    let mut column = Column::<S, T>::new(simd, &mut units, column);
                    let mut pairs = column.get_all::<WIDTH>();
                    if FORWARD {
                        transpose::<S, T, WIDTH>(simd, &mut pairs);
                    }
                    twiddles.apply::<FORWARD>(&mut pairs);
                    if !FORWARD {
                        transpose::<S, T, WIDTH>(simd, &mut pairs);
                    }
                    column.set_all(&pairs);
                }
            }
            *prefetcher = next;
        },
    );
}

/// Transposes the first parts of the pairs, and their second parts.
#[inline(always)]
fn transpose<S: Simd, T: Tables<S>, const WIDTH: usize>(
    simd: S,
    pairs: &mut [Pair<Value<S, T>>; WIDTH],
) {
    let mut squares = [[simd.i64(0); MAX_WIDTH]; 2];
    for (at, pair) in pairs.iter().enumerate() {
        (squares[0][at], squares[1][at]) = (T::bits(simd, pair[0]), T::bits(simd, pair[1]));
    }
    simd.transpose(&mut squares[0]);
    simd.transpose(&mut squares[1]);
    for (at, pair) in pairs.iter_mut().enumerate() {
        *pair = [T::value(simd, squares[0][at]), T::value(simd, squares[1][at])];
    }
}
