//! The row pass within single units: the last levels, and the products of the leaves.
//!
//! `FORWARD` and `CYCLIC` are as in [`codelets`](super::codelets). If `GENERAL`, there may be a second
//! factor.

use std::mem;

use residuum_lanes::simd::{Line, Simd};
use residuum_passes::walk::Nodes;

use super::ahead::{Ahead, LEAF_WORK};
use super::column::{load, stored};
use super::cyclic::PartlyCyclic;
use super::layout::{RUN, Unit};
use super::stages::{Stage, Stages, partly_cyclic};
use super::tables::{Tables, Twiddle};
use crate::arithmetic::channel::{Channel, float, unrolled};

/// Splits each node of one unit into its leaves, or joins them.
#[inline(never)]
pub(super) fn within_units<S: Simd, T: Tables<S>, const FORWARD: bool, const CYCLIC: bool>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    nodes: &Nodes,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, nodes) = (line.reborrow(), *nodes);
            let stages = Stages::<S, T, true, CYCLIC>::new(simd, tables, nodes, RUN / T::LEAF);
            for index in 0..nodes.count {
                within_unit::<S, T, FORWARD, CYCLIC>(
                    simd,
                    &stages.at(index),
                    line.item(nodes.start + index),
                );
            }
        },
    );
}

/// Squares the leaves of each node of one unit, or multiplies them by those of `other`. Where
/// registers [hold a unit](Tables::HOLDS_UNIT), this also does what [`within_units`] would before
/// and after.
#[inline(never)]
pub(super) fn multiply<S: Simd, T: Tables<S>, const CYCLIC: bool, const GENERAL: bool>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    other: Option<&mut Line<Unit<S>>>,
    nodes: &Nodes,
    ahead: &mut Ahead<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, nodes, mut next) = (line.reborrow(), *nodes, *ahead);
            let mut other = other.filter(|_| GENERAL).map(Line::reborrow);
            let stages = Stages::<S, T, true, CYCLIC>::new(simd, tables, nodes, RUN / T::LEAF);
            let (mut coming, mut later) = (next.advance(0), None);
            if T::HOLDS_UNIT {
                later = Some(stages.at(0));
            }
            for index in 0..nodes.count {
                if index % 2 == 0 {
                    coming = next.advance(2 * LEAF_WORK);
                }
                coming.fetch_half(index % 2);
                let unit = line.item(nodes.start + index);
                let other = other.as_mut().map(|other| &*other.item(nodes.start + index));
                if T::LEAF == RUN {
                    let node = nodes.first + index;
                    let level = tables.row_level(nodes.group, nodes.depth - 1, node / 2);
                    let (channel, parent) = (
                        partly_cyclic::<S, T, true>(simd, tables),
                        tables.row_twiddle(level, node / 2),
                    );
                    multiply_leaf::<S, T, GENERAL>(
                        simd,
                        channel,
                        unit,
                        other,
                        node,
                        (parent, CYCLIC),
                    );
                } else if let Some(later) = &mut later {
                    // The next unit's twiddles are made now, so that it need not wait for them.
                    let stage = mem::replace(later, stages.at((index + 1).min(nodes.count - 1)));
                    let mut held = *unit;
                    within_unit::<S, T, true, CYCLIC>(simd, &stage, &mut held);
                    multiply_leaves::<S, T, CYCLIC, GENERAL>(simd, &stage, &mut held, other);
                    within_unit::<S, T, false, CYCLIC>(simd, &stage, &mut held);
                    *unit = held;
                } else {
                    multiply_leaves::<S, T, CYCLIC, GENERAL>(simd, &stages.at(index), unit, other);
                }
            }
            *ahead = next;
        },
    );
}

#[inline(always)]
fn multiply_leaves<S: Simd, T: Tables<S>, const CYCLIC: bool, const GENERAL: bool>(
    simd: S,
    stage: &Stage<S, T, CYCLIC>,
    unit: &mut Unit<S>,
    other: Option<&Unit<S>>,
) {
    let leaves = RUN / T::LEAF;
    unrolled::<S, { RUN / float::LEAF }>(
        0..leaves,
        #[inline(always)]
        |leaf| {
            let parent = stage.twiddles[(leaves + leaf) / 2];
            multiply_leaf::<S, T, GENERAL>(simd, stage.channel, unit, other, leaf, parent);
        },
    );
}

/// Between a node of one unit and its leaves.
#[inline(always)]
fn within_unit<S: Simd, T: Tables<S>, const FORWARD: bool, const CYCLIC: bool>(
    simd: S,
    stage: &Stage<S, T, CYCLIC>,
    unit: &mut Unit<S>,
) {
    let radix = RUN / T::LEAF;
    unrolled::<S, { float::LEAF }>(
        0..T::LEAF,
        #[inline(always)]
        |offset| {
            let mut pairs = [load::<S, T>(simd, &unit[offset]); RUN];
            for at in 1..radix {
                pairs[at] = load::<S, T>(simd, &unit[offset + at * T::LEAF]);
            }
            stage.apply::<FORWARD>(&mut pairs[..radix]);
            for at in 0..radix {
                unit[offset + at * T::LEAF] = stored::<S, T>(simd, pairs[at]);
            }
        },
    );
}

/// Multiplies one `leaf` of a unit by that of `other`, or by itself.
#[inline(always)]
fn multiply_leaf<S: Simd, T: Tables<S>, const GENERAL: bool>(
    simd: S,
    channel: PartlyCyclic<S, T::Channel>,
    unit: &mut Unit<S>,
    other: Option<&Unit<S>>,
    leaf: usize,
    parent: (Twiddle<S, T>, bool),
) {
    let (start, mut x) = (leaf * T::LEAF % RUN, [[T::value(simd, simd.i64(0)); 2]; RUN]);
    let mut y = x;
    for at in 0..T::LEAF {
        x[at] = load::<S, T>(simd, &unit[start + at]);
        y[at] = match other {
            Some(other) => load::<S, T>(simd, &other[start + at]),
            None => x[at],
        };
    }
    let y = GENERAL.then_some(&y[..T::LEAF]);
    channel.multiply_leaf(&mut x[..T::LEAF], y, parent, leaf % 2 == 1);
    for at in 0..T::LEAF {
        unit[start + at] = stored::<S, T>(simd, x[at]);
    }
}
