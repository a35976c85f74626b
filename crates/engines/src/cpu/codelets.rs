//! The loops that take units through registers. Each is compiled once for an instruction set.
//!
//! `ROWS` says that a loop serves the row pass, `DOWN` that it descends, and `SPINE` that its node
//! is the spine, which in the row pass holds of lane 0 only.

use std::ops::Range;

use residuum_lanes::Number;
use residuum_lanes::simd::{Grid, Line, MAX_WIDTH, Simd};
use residuum_passes::walk::Nodes;

use super::layout::{Ahead, Layout, RUN, Unit};
use super::spine::PartlySpine;
use super::tables::{Tables, Twiddle, Value, apply};
use crate::channel::odd::OddStep;
use crate::channel::{Channel, Pair, stage};

/// The most pairs that a stage holds.
const HELD: usize = 8;
const _: () = assert!(HELD == RUN && HELD == MAX_WIDTH);

/// One node's twiddles for a stage of `radix` pairs, as a heap.
struct Stage<S: Simd, T: Tables<S>, const SPINE: bool> {
    channel: PartlySpine<S, T::Channel>,
    twiddles: [(Twiddle<S, T>, bool); HELD],
}

impl<S: Simd, T: Tables<S>, const SPINE: bool> Stage<S, T, SPINE> {
    #[inline(always)]
    fn new<const ROWS: bool>(
        simd: S,
        tables: &T,
        nodes: &Nodes,
        node: usize,
        radix: usize,
    ) -> Self {
        let mut twiddles =
            [(twiddle::<S, T, ROWS>(tables, nodes.group, nodes.depth, node), SPINE); HELD];
        // Written out, since the compiler finds the loop too long to unroll.
        macro_rules! children {
            ($($at:literal at $level:literal),*) => {$(
                if $at < radix {
                    let (depth, node) = (nodes.depth + $level, (node << $level) + $at - (1 << $level));
                    let first = twiddle::<S, T, ROWS>(tables, nodes.group, depth, node);
                    let marked = SPINE && $at == 1 << $level;
                    twiddles[$at] = (first, marked);
                    twiddles[$at + 1].0 = match T::sibling(first) {
                        Some(second) if !marked => second,
                        _ => twiddle::<S, T, ROWS>(tables, nodes.group, depth, node + 1),
                    };
                    twiddles[$at + 1].1 = false;
                }
            )*};
        }
        children!(2 at 1, 4 at 2, 6 at 2);
        Self { channel: partly_spine::<S, T, ROWS>(simd, tables, nodes.group, node), twiddles }
    }

    #[inline(always)]
    fn apply<const DOWN: bool>(&self, pairs: &mut [Pair<Value<S, T>>]) {
        if SPINE {
            return apply::<_, DOWN>(self.channel, pairs, &self.twiddles);
        }
        let mut twiddles = [self.twiddles[0].0; HELD];
        for (plain, marked) in twiddles.iter_mut().zip(&self.twiddles) {
            *plain = marked.0;
        }
        T::apply::<DOWN>(self.channel.channel, pairs, &twiddles);
    }
}

#[inline(always)]
fn twiddle<S: Simd, T: Tables<S>, const ROWS: bool>(
    tables: &T,
    group: usize,
    depth: u32,
    node: usize,
) -> Twiddle<S, T> {
    if ROWS { tables.row_twiddle(group, depth, node) } else { tables.column_twiddle(depth, node) }
}

#[inline(always)]
fn partly_spine<S: Simd, T: Tables<S>, const ROWS: bool>(
    simd: S,
    tables: &T,
    group: usize,
    node: usize,
) -> PartlySpine<S, T::Channel> {
    let mut is_spine = simd.slots(simd.i64(i64::from(!ROWS)));
    if ROWS {
        is_spine.as_mut()[0] = i64::from(group == 0 && node == 0);
    }
    PartlySpine { channel: tables.channel(), lanes: simd.i64(0).less(simd.load(&is_spine)) }
}

#[inline(always)]
fn load<S: Simd, T: Tables<S>>(simd: S, pair: &Pair<S::Slots>) -> Pair<Value<S, T>> {
    [T::value(simd, simd.load(&pair[0])), T::value(simd, simd.load(&pair[1]))]
}

#[inline(always)]
fn stored<S: Simd, T: Tables<S>>(simd: S, pair: Pair<Value<S, T>>) -> Pair<S::Slots> {
    [simd.slots(T::bits(simd, pair[0])), simd.slots(T::bits(simd, pair[1]))]
}

/// The pairs in one column of the first `COUNT` units.
#[inline(always)]
fn load_column<S: Simd, T: Tables<S>, const COUNT: usize>(
    simd: S,
    units: &mut Line<Unit<S>>,
    column: usize,
) -> [Pair<Value<S, T>>; COUNT] {
    let mut pairs = [[T::value(simd, simd.i64(0)); 2]; COUNT];
    for (index, pair) in pairs.iter_mut().enumerate() {
        *pair = load::<S, T>(simd, &units.item(index)[column]);
    }
    pairs
}

#[inline(always)]
fn store_column<S: Simd, T: Tables<S>>(
    simd: S,
    units: &mut Line<Unit<S>>,
    column: usize,
    pairs: &[Pair<Value<S, T>>],
) {
    for (index, pair) in pairs.iter().enumerate() {
        units.item(index)[column] = stored::<S, T>(simd, *pair);
    }
}

/// Splits each node in `RADIX`, or joins it.
#[inline(never)]
pub(super) fn stage<
    S: Simd,
    T: Tables<S>,
    const ROWS: bool,
    const DOWN: bool,
    const SPINE: bool,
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
            for index in 0..nodes.count {
                let stage = Stage::<S, T, SPINE>::new::<ROWS>(
                    simd,
                    tables,
                    &nodes,
                    nodes.first + index,
                    RADIX,
                );
                for unit in 0..step {
                    let mut units =
                        line.spaced(nodes.start + index * nodes.units + unit, step, RADIX);
                    let coming = next.advance();
                    for column in 0..RUN {
                        coming.fetch(column);
                        let mut pairs = load_column::<S, T, RADIX>(simd, &mut units, column);
                        stage.apply::<DOWN>(&mut pairs);
                        store_column::<S, T>(simd, &mut units, column, &pairs);
                    }
                }
            }
            *ahead = next;
        },
    );
}

/// The odd step, on these rows of every top node of a tile.
#[inline(never)]
pub(super) fn odd_step<S: Simd, T: Tables<S>, const DOWN: bool, const ODD: usize>(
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
            let (channel, constants) = (tables.channel(), tables.odd_constants());
            for row in rows {
                let mut units = line.spaced(row, step, ODD);
                let coming = next.advance();
                for column in 0..RUN {
                    coming.fetch(column);
                    let mut pairs = load_column::<S, T, ODD>(simd, &mut units, column);
                    if DOWN {
                        channel.descend_odd(&mut pairs, constants);
                    } else {
                        channel.climb_odd(&mut pairs, constants);
                    }
                    store_column::<S, T>(simd, &mut units, column, &pairs);
                }
            }
            *ahead = next;
        },
    );
}

/// A group's first stage, whose pairs lie across lanes: transposes, and splits each row in
/// `S::WIDTH`. Line l of the grid then holds node l of every row. Or the way back.
#[inline(never)]
pub(super) fn across_lanes<S: Simd, T: Tables<S>, const DOWN: bool, const SPINE: bool>(
    simd: S,
    tables: &T,
    grid: &mut Grid<Unit<S>>,
    group: usize,
    ahead: &mut Ahead<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let roots = Nodes { group, depth: 0, first: 0, count: 1, start: 0, units: 0 };
            let (stage, mut next) =
                (Stage::<S, T, SPINE>::new::<true>(simd, tables, &roots, 0, S::WIDTH), *ahead);
            for tile in 0..grid.tiles() {
                let units = &mut grid.tile(tile)[..S::WIDTH];
                let coming = next.advance();
                for column in 0..RUN {
                    coming.fetch(column);
                    let mut halves = [[simd.i64(0); MAX_WIDTH]; 2];
                    for (at, unit) in units.iter().enumerate() {
                        (halves[0][at], halves[1][at]) =
                            (simd.load(&unit[column][0]), simd.load(&unit[column][1]));
                    }
                    if DOWN {
                        simd.transpose(&mut halves[0]);
                        simd.transpose(&mut halves[1]);
                    }
                    let mut pairs = [[T::value(simd, simd.i64(0)); 2]; MAX_WIDTH];
                    for (at, pair) in pairs.iter_mut().enumerate() {
                        *pair = [T::value(simd, halves[0][at]), T::value(simd, halves[1][at])];
                    }
                    stage.apply::<DOWN>(&mut pairs[..S::WIDTH]);
                    for (at, pair) in pairs.iter().enumerate() {
                        (halves[0][at], halves[1][at]) =
                            (T::bits(simd, pair[0]), T::bits(simd, pair[1]));
                    }
                    if !DOWN {
                        simd.transpose(&mut halves[0]);
                        simd.transpose(&mut halves[1]);
                    }
                    for (at, unit) in units.iter_mut().enumerate() {
                        unit[column] = [simd.slots(halves[0][at]), simd.slots(halves[1][at])];
                    }
                }
            }
            *ahead = next;
        },
    );
}

/// Splits each node of one unit into its leaves, or joins them. This and [`leaves`] are loops of
/// their own, since together they make a chain too long for a processor to overlap with the next.
#[inline(never)]
pub(super) fn within_units<S: Simd, T: Tables<S>, const DOWN: bool, const SPINE: bool>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    nodes: &Nodes,
    ahead: &mut Ahead<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, nodes, radix) = (line.reborrow(), *nodes, HELD / T::LEAF);
            let mut next = *ahead;
            for index in 0..nodes.count {
                next.owe(1);
                let stage = Stage::<S, T, SPINE>::new::<true>(
                    simd,
                    tables,
                    &nodes,
                    nodes.first + index,
                    radix,
                );
                let unit = line.item(nodes.start + index);
                for offset in 0..T::LEAF {
                    let mut pairs = [load::<S, T>(simd, &unit[offset]); HELD];
                    for at in 1..radix {
                        pairs[at] = load::<S, T>(simd, &unit[offset + at * T::LEAF]);
                    }
                    stage.apply::<DOWN>(&mut pairs[..radix]);
                    for at in 0..radix {
                        unit[offset + at * T::LEAF] = stored::<S, T>(simd, pairs[at]);
                    }
                }
            }
            *ahead = next;
        },
    );
}

/// Squares the leaves of each node of one unit. If `GENERAL` they are multiplied by those of
/// `other` instead, where there is one.
#[inline(never)]
pub(super) fn leaves<S: Simd, T: Tables<S>, const SPINE: bool, const GENERAL: bool>(
    simd: S,
    tables: &T,
    line: &mut Line<Unit<S>>,
    mut other: Option<&mut Line<Unit<S>>>,
    nodes: &Nodes,
    ahead: &mut Ahead<S>,
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut line, nodes) = (line.reborrow(), *nodes);
            let mut next = *ahead;
            for index in 0..nodes.count {
                next.owe(1);
                let (node, start) = (nodes.first + index, nodes.start + index);
                let mut x = load_unit::<S, T>(simd, line.item(start));
                let y = match &mut other {
                    Some(other) if GENERAL => load_unit::<S, T>(simd, other.item(start)),
                    _ => x,
                };
                let y = GENERAL.then_some(&y[..]);
                if T::LEAF == HELD {
                    let parent = tables.row_twiddle(nodes.group, nodes.depth - 1, node / 2);
                    let channel = partly_spine::<S, T, true>(simd, tables, nodes.group, node);
                    channel.multiply_leaf(&mut x, y, (parent, SPINE), node % 2 == 1);
                } else {
                    let stage = Stage::<S, T, SPINE>::new::<true>(
                        simd,
                        tables,
                        &nodes,
                        node,
                        HELD / T::LEAF,
                    );
                    stage::multiply_leaves(
                        stage.channel,
                        &mut x,
                        y,
                        &stage.twiddles,
                        T::LEAF,
                        false,
                    );
                }
                for (slots, pair) in line.item(start).iter_mut().zip(&x) {
                    *slots = stored::<S, T>(simd, *pair);
                }
            }
            *ahead = next;
        },
    );
}

#[inline(always)]
fn load_unit<S: Simd, T: Tables<S>>(simd: S, unit: &Unit<S>) -> [Pair<Value<S, T>>; RUN] {
    let mut pairs = [[T::value(simd, simd.i64(0)); 2]; RUN];
    for (pair, slots) in pairs.iter_mut().zip(unit) {
        *pair = load::<S, T>(simd, slots);
    }
    pairs
}
