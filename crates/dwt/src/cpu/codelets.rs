//! The loops that take several units through registers, a column at a time. Each is compiled once
//! for an instruction set.
//!
//! `ROWS` says that a loop serves the row pass, `FORWARD` that it descends, and `CYCLIC` that its node
//! is the cyclic branch, which among rows holds of lane 0 only.

use std::ops::Range;

use residuum_lanes::simd::{Line, MAX_WIDTH, Simd};
use residuum_passes::walk::Nodes;

use super::ahead::{Ahead, TRANSPOSITION_WORK, stage_work};
use super::column::Column;
use super::layout::{Layout, RUN, Unit};
use super::stages::Stages;
use super::tables::{Tables, Value};
use crate::arithmetic::channel::Pair;
use crate::arithmetic::channel::odd::{OddStage, Pairs};

/// Splits each node in `RADIX`, or joins it.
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
    ahead: &mut Ahead<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, nodes, mut next) = (line.reborrow(), *nodes, *ahead);
            let step = nodes.units / RADIX;
            let stages = Stages::<S, T, ROWS, CYCLIC>::new(simd, tables, nodes, RADIX);
            for index in 0..nodes.count {
                let stage = stages.at(index);
                for unit in 0..step {
                    let mut units =
                        line.spaced(nodes.start + index * nodes.units + unit, step, RADIX);
                    let coming = next.advance(stage_work(RADIX));
                    for column in 0..RUN {
                        coming.fetch(column);
                        let mut column = Column::<S, T>::new(simd, &mut units, column);
                        let mut pairs = column.get_all::<RADIX>();
                        stage.apply::<FORWARD>(&mut pairs);
                        column.set_all(&pairs);
                    }
                }
            }
            *ahead = next;
        },
    );
}

/// The odd-radix stage, on these rows of every top node of a tile.
#[inline(never)]
pub(super) fn odd_stage<S: Simd, T: Tables<S>, const FORWARD: bool, const ODD: usize>(
    simd: S,
    tables: &T,
    layout: &Layout,
    tile: &mut [Unit<S>],
    rows: Range<usize>,
    ahead: &mut Ahead<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, step, mut next) = (Line::from(tile), layout.node_pitch(), *ahead);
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
                let coming = next.advance(stage_work(ODD));
                for column in 0..RUN {
                    coming.fetch(column);
                    let mut column = Column::<S, T>::new(simd, &mut units, column);
                    channel.odd_stage::<FORWARD, ODD>(&mut column, constants);
                }
            }
            *ahead = next;
        },
    );
}

/// A tile's last stage, whose pairs lie across lanes: transposes each group of these `rows`, and
/// splits them in `S::WIDTH`. Or the way back.
#[inline(never)]
pub(super) fn across_lanes<S: Simd, T: Tables<S>, const FORWARD: bool, const CYCLIC: bool>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    rows: &Nodes,
    ahead: &mut Ahead<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, rows, mut next) = (line.reborrow(), *rows, *ahead);
            for index in 0..rows.count / S::WIDTH {
                let roots =
                    Nodes { group: rows.first / S::WIDTH + index, depth: 0, first: 0, ..rows };
                let stage = Stages::<S, T, true, CYCLIC>::new(simd, tables, roots, S::WIDTH).at(0);
                let mut units = line.spaced(rows.start + index * S::WIDTH, 1, S::WIDTH);
                let coming = next.advance(stage_work(S::WIDTH) + S::WIDTH * TRANSPOSITION_WORK);
                for column in 0..RUN {
                    coming.fetch(column);
                    let mut column = Column::<S, T>::new(simd, &mut units, column);
                    let mut pairs = [column.get_pair(0); MAX_WIDTH];
                    for (at, pair) in pairs[..S::WIDTH].iter_mut().enumerate() {
                        *pair = column.get_pair(at);
                    }
                    if FORWARD {
                        transpose::<S, T>(simd, &mut pairs);
                    }
                    stage.apply::<FORWARD>(&mut pairs[..S::WIDTH]);
                    if !FORWARD {
                        transpose::<S, T>(simd, &mut pairs);
                    }
                    column.set_all(&pairs[..S::WIDTH]);
                }
            }
            *ahead = next;
        },
    );
}

/// Transposes the first parts of the first `S::WIDTH` pairs, and their second parts.
#[inline(always)]
fn transpose<S: Simd, T: Tables<S>>(simd: S, pairs: &mut [Pair<Value<S, T>>; MAX_WIDTH]) {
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
