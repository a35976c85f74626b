//! The row pass within single units: the last levels, and the pointwise products of the leaves.
//!
//! `FORWARD` and `CYCLIC` are as in [`codelets`](super::codelets). If `GENERAL`, there may be a
//! second factor.

use std::mem;

use residuum_lanes::simd::{Line, Simd};
use residuum_passes::walk::Nodes;

use super::codelets::align_frame;
use super::prefetch::{LEAF_WORK, Prefetcher};
use super::stages::blend;
use super::tables::{Tables, Twiddle, Value};
use super::tiling::{RUN, Tiling, Unit};
use super::twiddles::{NodeTwiddles, TwiddleSource, cyclic_lanes};
use crate::arithmetic::channel::stage::parent_of_leaf;
use crate::arithmetic::channel::{Channel, Pair, float, unrolled};
use crate::backend::{Operand, Sign};

/// The leaves in a unit of floats. A unit of a prime is one leaf.
const LEAVES: usize = RUN / float::LEAF;

/// A line of the second factor, fully transformed.
pub(super) enum Transformed<'a, S: Simd> {
    Line(Line<'a, Unit<S>>),
    /// A line that threads may share: the units from its first on, and their pitch.
    Kept(&'a [Unit<S>], usize),
    /// None is left to multiply by.
    Included,
}

impl<S: Simd> Transformed<'_, S> {
    #[inline(always)]
    fn unit(&mut self, index: usize) -> &Unit<S> {
        match self {
            Self::Line(line) => line.item(index),
            Self::Kept(units, pitch) => &units[index * *pitch],
            Self::Included => unreachable!("such a line's leaves are not multiplied"),
        }
    }
}

/// Sets a line to a kept line, or to the sum or difference of two. Each of the
/// `terms` starts at its line's first unit.
#[inline(never)]
pub(super) fn gather<S: Simd, T: Tables<S>>(
    simd: S,
    tables: &T,
    tiling: &Tiling,
    line: &mut Line<Unit<S>>,
    terms: Operand<&[Unit<S>]>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let channel = tables.channel();
            for tile in 0..tiling.tiles {
                let (unit, at) = (line.item(tile), tile * tiling.pitch());
                *unit = terms.slot[at];
                let Some((sign, other)) = terms.other else { continue };
                for (sum, term) in unit.as_flattened_mut().iter_mut().zip(other[at].as_flattened())
                {
                    let (a, b) = (T::load(simd, sum), T::load(simd, term));
                    *sum = T::stored(
                        simd,
                        if sign == Sign::Plus { channel.add(a, b) } else { channel.sub(a, b) },
                    );
                }
            }
        },
    );
}

/// Adds to each node of one unit the same node of `addend`.
#[inline(never)]
pub(super) fn add<S: Simd, T: Tables<S>>(
    simd: S,
    tables: &T,
    [line, addend]: [&mut Line<Unit<S>>; 2],
    nodes: &Nodes,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let channel = tables.channel();
            for index in nodes.start..nodes.start + nodes.count {
                let terms = addend.item(index).as_flattened();
                for (sum, term) in line.item(index).as_flattened_mut().iter_mut().zip(terms) {
                    *sum = T::stored(simd, channel.add(T::load(simd, sum), T::load(simd, term)));
                }
            }
        },
    );
}

/// Takes each node of one unit of floats to its leaves, or back.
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
            let source = TwiddleSource::<S, T, true, CYCLIC, LEAVES>::new(simd, tables, nodes);
            for index in 0..nodes.count {
                within_unit::<S, T, FORWARD, CYCLIC>(
                    simd,
                    &source.at(index),
                    line.item(nodes.start + index),
                );
            }
        },
    );
}

/// Squares the leaves of each node of one unit, or multiplies them by the leaves of `other`. Where
/// registers [hold a unit](Tables::HOLDS_UNIT), this also does what [`within_units`] would after,
/// and before unless the line `is_at_leaves`.
#[inline(never)]
pub(super) fn multiply<S: Simd, T: Tables<S>, const CYCLIC: bool, const GENERAL: bool>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    other: Option<&mut Transformed<S>>,
    is_at_leaves: bool,
    nodes: &Nodes,
    prefetcher: &mut Prefetcher<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            align_frame();
            let (mut line, nodes, mut next) = (line.reborrow(), *nodes, *prefetcher);
            let (mut other, channel) = (other.filter(|_| GENERAL), tables.channel());
            let source = TwiddleSource::<S, T, true, CYCLIC, LEAVES>::new(simd, tables, nodes);
            let (mut pending, mut later) = (next.advance(0), None);
            if T::HOLDS_UNIT {
                later = Some(source.at(0));
            }
            for index in 0..nodes.count {
                if index % 2 == 0 {
                    pending = next.advance(2 * LEAF_WORK);
                }
                pending.fetch_half(index % 2);
                let unit = line.item(nodes.start + index);
                let other = other.as_mut().map(|other| other.unit(nodes.start + index));
                if const { T::LEAF == RUN } {
                    let node = nodes.first + index;
                    let level = tables.row_level(nodes.group, nodes.depth - 1, node / 2);
                    let parent = tables.row_twiddle(level, node / 2);
                    multiply_leaf::<S, T, CYCLIC, GENERAL>(
                        simd, channel, unit, other, node, parent,
                    );
                } else if const { !T::HOLDS_UNIT } {
                    multiply_leaves::<S, T, CYCLIC, GENERAL>(
                        simd,
                        channel,
                        &source.at(index),
                        unit,
                        other,
                    );
                } else if let Some(later) = &mut later {
                    // The next unit's twiddles are made now, so that it need not wait for them.
                    let twiddles = mem::replace(later, source.at((index + 1).min(nodes.count - 1)));
                    let mut held = *unit;
                    if !(GENERAL && is_at_leaves) {
                        within_unit::<S, T, true, CYCLIC>(simd, &twiddles, &mut held);
                    }
                    multiply_leaves::<S, T, CYCLIC, GENERAL>(
                        simd, channel, &twiddles, &mut held, other,
                    );
                    within_unit::<S, T, false, CYCLIC>(simd, &twiddles, &mut held);
                    *unit = held;
                }
            }
            *prefetcher = next;
        },
    );
}

#[inline(always)]
fn multiply_leaves<S: Simd, T: Tables<S>, const CYCLIC: bool, const GENERAL: bool>(
    simd: S,
    channel: T::Channel,
    twiddles: &NodeTwiddles<S, T, CYCLIC, LEAVES>,
    unit: &mut Unit<S>,
    other: Option<&Unit<S>>,
) {
    let parent = |leaf| twiddles.heap[parent_of_leaf(LEAVES, leaf)];
    multiply_leaf::<S, T, CYCLIC, GENERAL>(simd, channel, unit, other, 0, parent(0));
    unrolled::<S, { LEAVES - 1 }, 1>(
        1..LEAVES,
        #[inline(always)]
        |leaf| {
            multiply_leaf::<S, T, false, GENERAL>(simd, channel, unit, other, leaf, parent(leaf))
        },
    );
}

/// Between a node of one unit of floats and its leaves.
#[inline(always)]
fn within_unit<S: Simd, T: Tables<S>, const FORWARD: bool, const CYCLIC: bool>(
    simd: S,
    twiddles: &NodeTwiddles<S, T, CYCLIC, LEAVES>,
    unit: &mut Unit<S>,
) {
    unrolled::<S, { float::LEAF }, 1>(
        0..float::LEAF,
        #[inline(always)]
        |offset| {
            let mut pairs = [load::<S, T>(simd, &unit[offset]); LEAVES];
            for at in 1..LEAVES {
                pairs[at] = load::<S, T>(simd, &unit[offset + at * float::LEAF]);
            }
            twiddles.apply::<FORWARD>(&mut pairs);
            for at in 0..LEAVES {
                unit[offset + at * float::LEAF] = stored::<S, T>(simd, pairs[at]);
            }
        },
    );
}

/// Multiplies one `leaf` of a unit by the same leaf of `other`, or by itself.
#[inline(always)]
fn multiply_leaf<S: Simd, T: Tables<S>, const CYCLIC: bool, const GENERAL: bool>(
    simd: S,
    channel: T::Channel,
    unit: &mut Unit<S>,
    other: Option<&Unit<S>>,
    leaf: usize,
    parent: Twiddle<S, T>,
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
    let (y, mut cyclic) = (GENERAL.then_some(&y[..T::LEAF]), x);
    channel.multiply_leaf(&mut x[..T::LEAF], y, parent, leaf % 2 == 1);
    if CYCLIC {
        channel.multiply_cyclic_leaf(&mut cyclic[..T::LEAF], y);
        for at in 0..T::LEAF {
            x[at] = blend::<S, _>(cyclic_lanes::<S, true>(simd), cyclic[at], x[at]);
        }
    }
    for at in 0..T::LEAF {
        unit[start + at] = stored::<S, T>(simd, x[at]);
    }
}

#[inline(always)]
fn load<S: Simd, T: Tables<S>>(simd: S, pair: &Pair<S::Slots>) -> Pair<Value<S, T>> {
    [T::load(simd, &pair[0]), T::load(simd, &pair[1])]
}

#[inline(always)]
fn stored<S: Simd, T: Tables<S>>(simd: S, pair: Pair<Value<S, T>>) -> Pair<S::Slots> {
    [T::stored(simd, pair[0]), T::stored(simd, pair[1])]
}
