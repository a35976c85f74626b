//! One channel's [walks](residuum_passes::walk) over a tile or a line.

use std::ops::Range;

use residuum_lanes::simd::{Line, Simd};
pub(super) use residuum_passes::walk::{BLOCK_BYTES, Way};
use residuum_passes::walk::{Codelets, Nodes, walk};

use super::ahead::Ahead;
use super::layout::{Layout, RUN, Unit};
use super::tables::Tables;
use super::{codelets, leaves};

/// What the row pass does to a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowWork {
    /// Squares it, or multiplies it by the same line of another factor, which is left descended.
    Multiply,
    /// Only descends, to where the other two multiply.
    Forward,
    /// Multiplies it by a factor that has descended before.
    MultiplyByTransformed,
}

/// One channel's passes, whatever its arithmetic.
pub(super) trait Transform<S: Simd>: Send + Sync {
    /// The odd-radix stage, down or up, on these rows of every top node.
    fn odd_stage(&self, way: Way, tile: &mut [Unit<S>], rows: Range<usize>, ahead: &mut Ahead<S>);
    /// Between the top nodes and the lines, down or up.
    fn columns(&self, way: Way, tile: &mut [Unit<S>], ahead: &mut Ahead<S>);
    /// The row pass on the line of one `row`.
    fn rows(
        &self,
        task: RowWork,
        row: usize,
        line: Line<Unit<S>>,
        other: Option<Line<Unit<S>>>,
        ahead: &mut Ahead<S>,
    );
}

pub(super) struct ChannelTransform<S, T> {
    pub simd: S,
    pub layout: Layout,
    pub tables: T,
}

impl<S: Simd, T: Tables<S>> Transform<S> for ChannelTransform<S, T> {
    fn odd_stage(&self, way: Way, tile: &mut [Unit<S>], rows: Range<usize>, ahead: &mut Ahead<S>) {
        macro_rules! choose {
            ($($odd:literal)*) => {
                match self.layout.odd {
                    $($odd if const { $odd <= T::MAX_ODD } => match way {
                        Way::Forward => codelets::odd_stage::<S, T, true, $odd>,
                        _ => codelets::odd_stage::<S, T, false, $odd>,
                    },)*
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
        task: RowWork,
        row: usize,
        mut line: Line<Unit<S>>,
        mut other: Option<Line<Unit<S>>>,
        ahead: &mut Ahead<S>,
    ) {
        let (group, depth, first) = (row / S::WIDTH, S::WIDTH.ilog2(), row % S::WIDTH);
        let node = Nodes { group, depth, first, count: 1, start: 0, units: self.layout.tiles };
        if let Some(other) = other.as_mut().filter(|_| task == RowWork::Multiply) {
            let line = other.reborrow();
            Walk::<S, T, true> { transform: self, way: Way::Forward, line, other: None, ahead }
                .visit(node);
        }
        let way = if task == RowWork::Forward { Way::Forward } else { Way::RoundTrip };
        let (line, other) = (line.reborrow(), other.as_mut().map(Line::reborrow));
        Walk::<S, T, true> { transform: self, way, line, other, ahead }.visit(node);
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

impl<S: Simd, T: Tables<S>, const ROWS: bool> Codelets for Walk<'_, S, T, ROWS> {
    const UNIT_BYTES: usize = size_of::<Unit<S>>();
    const LEVELS: u32 = T::RADIX.ilog2();

    fn stage<const FORWARD: bool>(&mut self, mut nodes: Nodes, levels: u32) {
        if nodes.starts_cyclic() {
            self.stage_of::<FORWARD, true>(&nodes.split_off(1), levels);
        }
        while nodes.count > 0 {
            self.stage_of::<FORWARD, false>(&Self::split_off_alike(&mut nodes), levels);
        }
    }

    fn has_bottom(&self) -> bool {
        ROWS || S::WIDTH > 1
    }

    fn bottom(&mut self, mut nodes: Nodes) {
        if nodes.starts_cyclic() {
            self.bottom_of::<true>(&nodes.split_off(if ROWS { 1 } else { S::WIDTH }));
        }
        while nodes.count > 0 {
            self.bottom_of::<false>(&Self::split_off_alike(&mut nodes));
        }
    }
}

impl<S: Simd, T: Tables<S>, const ROWS: bool> Walk<'_, S, T, ROWS> {
    fn visit(&mut self, nodes: Nodes) {
        walk(self, self.way, nodes);
    }

    /// Takes away the first nodes that share their [levels](Tables::row_level).
    fn split_off_alike(nodes: &mut Nodes) -> Nodes {
        let alike = (nodes.first + 1).next_power_of_two() - nodes.first;
        nodes.split_off(if ROWS && nodes.group == 0 { alike.min(nodes.count) } else { nodes.count })
    }

    fn stage_of<const FORWARD: bool, const CYCLIC: bool>(&mut self, nodes: &Nodes, levels: u32) {
        let codelet = if const { T::RADIX == 8 } && levels == 3 {
            codelets::stage::<S, T, ROWS, FORWARD, CYCLIC, 8>
        } else if levels == 2 {
            codelets::stage::<S, T, ROWS, FORWARD, CYCLIC, 4>
        } else {
            codelets::stage::<S, T, ROWS, FORWARD, CYCLIC, 2>
        };
        codelet(self.transform.simd, &self.transform.tables, &mut self.line, nodes, self.ahead);
    }

    fn bottom_of<const CYCLIC: bool>(&mut self, nodes: &Nodes) {
        if ROWS {
            self.leaves::<CYCLIC>(nodes);
        } else if const { S::WIDTH > 1 } {
            self.across_lanes::<CYCLIC>(nodes);
        }
    }

    fn across_lanes<const CYCLIC: bool>(&mut self, rows: &Nodes) {
        let codelet = match self.way {
            Way::Forward => codelets::across_lanes::<S, T, true, CYCLIC>,
            _ => codelets::across_lanes::<S, T, false, CYCLIC>,
        };
        codelet(self.transform.simd, &self.transform.tables, &mut self.line, rows, self.ahead);
    }

    fn leaves<const CYCLIC: bool>(&mut self, nodes: &Nodes) {
        let (simd, tables, line) = (self.transform.simd, &self.transform.tables, &mut self.line);
        if const { T::LEAF < RUN } && (!T::HOLDS_UNIT || self.way == Way::Forward) {
            leaves::within_units::<S, T, true, CYCLIC>(simd, tables, line, nodes);
        }
        if self.way == Way::Forward {
            return;
        }
        match self.other.as_mut() {
            None if const { !CYCLIC } => {
                leaves::multiply::<S, T, false, false>(simd, tables, line, None, nodes, self.ahead);
            }
            other => {
                leaves::multiply::<S, T, CYCLIC, true>(
                    simd, tables, line, other, nodes, self.ahead,
                );
            }
        }
        if const { T::LEAF < RUN && !T::HOLDS_UNIT } {
            leaves::within_units::<S, T, false, CYCLIC>(simd, tables, line, nodes);
        }
    }
}
