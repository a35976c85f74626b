//! The order in which one channel's codelets visit a tile or a group: depth first, so that small
//! subtrees stay in the first-level cache.

use std::ops::Range;

use residuum_lanes::simd::{Grid, Line, Simd};

use super::codelets::{self, Nodes};
use super::layout::{Ahead, Layout, Unit};
use super::tables::Tables;

/// What is taken through several stages before moving on: the least first-level cache.
pub(super) const BLOCK_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Down,
    Up,
    /// Down, multiply, and up again.
    Round,
}

/// One channel's passes, whatever its arithmetic.
pub(super) trait Transform<S: Simd>: Send + Sync {
    /// The odd step, down or up, on these rows of every top node.
    fn odd_step(&self, way: Way, tile: &mut [Unit<S>], rows: Range<usize>, ahead: &mut Ahead<S>);
    /// Between the top nodes and the rows, down or up.
    fn columns(&self, way: Way, tile: &mut [Unit<S>], ahead: &mut Ahead<S>);
    /// Squares a group of rows, or multiplies it by the same group of `other`, which is spoilt.
    fn rows(
        &self,
        group: usize,
        grid: &mut Grid<Unit<S>>,
        other: Option<&mut Grid<Unit<S>>>,
        ahead: &mut Ahead<S>,
    );
}

pub(super) struct ChannelTransform<S, T> {
    pub simd: S,
    pub layout: Layout,
    pub tables: T,
}

impl<S: Simd, T: Tables<S>> Transform<S> for ChannelTransform<S, T> {
    fn odd_step(&self, way: Way, tile: &mut [Unit<S>], rows: Range<usize>, ahead: &mut Ahead<S>) {
        macro_rules! choose {
            ($($odd:literal)*) => {
                match (self.layout.odd, way) {
                    $(($odd, Way::Down) => codelets::odd_step::<S, T, true, $odd>,
                    ($odd, _) => codelets::odd_step::<S, T, false, $odd>,)*
                    _ => return,
                }
            };
        }
        choose!(3 5 7 9 11 13 15)(self.simd, &self.tables, &self.layout, tile, rows, ahead);
    }

    fn columns(&self, way: Way, tile: &mut [Unit<S>], ahead: &mut Ahead<S>) {
        let mut walk =
            Walk::<S, T, false> { transform: self, way, line: tile.into(), other: None, ahead };
        for top in 0..self.layout.odd {
            let (start, units) = (top * self.layout.node_pitch(), self.layout.node_rows);
            walk.visit(Nodes { group: 0, depth: 0, first: top, count: 1, start, units });
        }
    }

    fn rows(
        &self,
        group: usize,
        grid: &mut Grid<Unit<S>>,
        mut other: Option<&mut Grid<Unit<S>>>,
        ahead: &mut Ahead<S>,
    ) {
        self.across_lanes::<true>(group, grid, ahead);
        if let Some(other) = &mut other {
            self.across_lanes::<true>(group, other, ahead);
        }
        for first in 0..S::WIDTH {
            let node = Nodes {
                group,
                depth: S::WIDTH.ilog2(),
                first,
                count: 1,
                start: 0,
                units: grid.tiles(),
            };
            let mut other = other.as_mut().map(|other| other.line(first));
            if let Some(other) = &mut other {
                Walk::<S, T, true> {
                    transform: self,
                    way: Way::Down,
                    line: other.reborrow(),
                    other: None,
                    ahead,
                }
                .visit(node);
            }
            Walk::<S, T, true> {
                transform: self,
                way: Way::Round,
                line: grid.line(first),
                other,
                ahead,
            }
            .visit(node);
        }
        self.across_lanes::<false>(group, grid, ahead);
    }
}

impl<S: Simd, T: Tables<S>> ChannelTransform<S, T> {
    fn across_lanes<const DOWN: bool>(
        &self,
        group: usize,
        grid: &mut Grid<Unit<S>>,
        ahead: &mut Ahead<S>,
    ) {
        if S::WIDTH > 1 {
            let codelet = match group {
                0 => codelets::across_lanes::<S, T, DOWN, true>,
                _ => codelets::across_lanes::<S, T, DOWN, false>,
            };
            codelet(self.simd, &self.tables, grid, group, ahead);
        }
    }
}

/// A visit to the subtrees along one line.
struct Walk<'a, S: Simd, T, const ROWS: bool> {
    transform: &'a ChannelTransform<S, T>,
    way: Way,
    line: Line<'a, Unit<S>>,
    other: Option<Line<'a, Unit<S>>>,
    ahead: &'a mut Ahead<S>,
}

impl<S: Simd, T: Tables<S>, const ROWS: bool> Walk<'_, S, T, ROWS> {
    fn visit(&mut self, nodes: Nodes) {
        let levels = nodes.units.ilog2();
        if levels == 0 {
            if ROWS && self.way == Way::Round {
                self.multiply(nodes);
            }
            return;
        }
        // Four levels go better as two and two than as three and one.
        let taken = if levels == 4 { 2 } else { levels.min(T::RADIX.ilog2()) };
        if self.way != Way::Up {
            self.stage::<true>(nodes, taken);
        }
        if taken < levels || self.way == Way::Round {
            let (depth, first, units) =
                (nodes.depth + taken, nodes.first << taken, nodes.units >> taken);
            let mut rest = Nodes { depth, first, units, count: nodes.count << taken, ..nodes };
            let batch = ((BLOCK_BYTES / size_of::<Unit<S>>()) >> units.ilog2()).max(1);
            while rest.count > 0 {
                self.visit(rest.split_off(batch.min(rest.count)));
            }
        }
        if self.way != Way::Down {
            self.stage::<false>(nodes, taken);
        }
    }

    fn stage<const DOWN: bool>(&mut self, mut nodes: Nodes, levels: u32) {
        if nodes.has_spine() {
            self.stage_of::<DOWN, true>(&nodes.split_off(1), levels);
        }
        if nodes.count > 0 {
            self.stage_of::<DOWN, false>(&nodes, levels);
        }
    }

    fn stage_of<const DOWN: bool, const SPINE: bool>(&mut self, nodes: &Nodes, levels: u32) {
        let codelet = if const { T::RADIX == 8 } && levels == 3 {
            codelets::stage::<S, T, ROWS, DOWN, SPINE, 8>
        } else if levels == 2 {
            codelets::stage::<S, T, ROWS, DOWN, SPINE, 4>
        } else {
            codelets::stage::<S, T, ROWS, DOWN, SPINE, 2>
        };
        codelet(self.transform.simd, &self.transform.tables, &mut self.line, nodes, self.ahead);
    }

    fn multiply(&mut self, mut nodes: Nodes) {
        let ChannelTransform { simd, ref tables, .. } = *self.transform;
        let general = if self.other.is_some() { nodes.count } else { nodes.has_spine().into() };
        if general > 0 {
            let nodes = nodes.split_off(general);
            codelets::bottom::<S, T, true>(
                simd,
                tables,
                &mut self.line,
                self.other.as_mut(),
                &nodes,
            );
        }
        codelets::bottom::<S, T, false>(simd, tables, &mut self.line, None, &nodes);
    }
}

impl Nodes {
    fn has_spine(&self) -> bool {
        self.group == 0 && self.first == 0
    }

    /// Takes the first `count` away.
    fn split_off(&mut self, count: usize) -> Self {
        let front = Self { count, ..*self };
        self.first += count;
        self.start += count * self.units;
        self.count -= count;
        front
    }
}
