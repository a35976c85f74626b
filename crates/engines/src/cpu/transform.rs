//! One channel's [walks](residuum_passes::walk) over a tile or a group.

use std::ops::Range;

use residuum_lanes::simd::{Grid, Line, Simd};
pub(super) use residuum_passes::walk::{BLOCK_BYTES, Way};
use residuum_passes::walk::{Codelets, Nodes, walk};

use super::codelets;
use super::layout::{Ahead, Layout, RUN, Unit};
use super::tables::Tables;

/// What the row pass does to a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowWork {
    /// Squares it, or multiplies it by the same group of another factor, which is left descended.
    Multiply,
    /// Only descends, to where the other two multiply.
    Descend,
    /// Multiplies it by a factor that has descended before.
    MultiplyByDescended,
}

/// One channel's passes, whatever its arithmetic.
pub(super) trait Transform<S: Simd>: Send + Sync {
    /// The odd step, down or up, on these rows of every top node.
    fn odd_step(&self, way: Way, tile: &mut [Unit<S>], rows: Range<usize>, ahead: &mut Ahead<S>);
    /// Between the top nodes and the rows, down or up.
    fn columns(&self, way: Way, tile: &mut [Unit<S>], ahead: &mut Ahead<S>);
    /// The row pass on one group.
    fn rows(
        &self,
        task: RowWork,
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
                match self.layout.odd {
                    $($odd if const { $odd <= T::MAX_ODD } => match way {
                        Way::Down => codelets::odd_step::<S, T, true, $odd>,
                        _ => codelets::odd_step::<S, T, false, $odd>,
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
        group: usize,
        grid: &mut Grid<Unit<S>>,
        mut other: Option<&mut Grid<Unit<S>>>,
        ahead: &mut Ahead<S>,
    ) {
        self.across_lanes::<true>(group, grid, ahead);
        if let Some(other) = other.as_mut().filter(|_| task == RowWork::Multiply) {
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
            if let Some(other) = other.as_mut().filter(|_| task == RowWork::Multiply) {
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
                way: if task == RowWork::Descend { Way::Down } else { Way::Round },
                line: grid.line(first),
                other,
                ahead,
            }
            .visit(node);
        }
        if task != RowWork::Descend {
            self.across_lanes::<false>(group, grid, ahead);
        }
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

impl<S: Simd, T: Tables<S>, const ROWS: bool> Codelets for Walk<'_, S, T, ROWS> {
    const UNIT_BYTES: usize = size_of::<Unit<S>>();
    const LEVELS: u32 = T::RADIX.ilog2();

    fn stage<const DOWN: bool>(&mut self, mut nodes: Nodes, levels: u32) {
        if nodes.has_spine() {
            self.stage_of::<DOWN, true>(&nodes.split_off(1), levels);
        }
        if nodes.count > 0 {
            self.stage_of::<DOWN, false>(&nodes, levels);
        }
    }

    fn has_bottom(&self) -> bool {
        ROWS
    }

    fn bottom(&mut self, mut nodes: Nodes) {
        if ROWS {
            if nodes.has_spine() {
                self.bottom_of::<true>(&nodes.split_off(1));
            }
            self.bottom_of::<false>(&nodes);
        }
    }
}

impl<S: Simd, T: Tables<S>, const ROWS: bool> Walk<'_, S, T, ROWS> {
    fn visit(&mut self, nodes: Nodes) {
        walk(self, self.way, nodes);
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

    fn bottom_of<const SPINE: bool>(&mut self, nodes: &Nodes) {
        let (simd, tables, line) = (self.transform.simd, &self.transform.tables, &mut self.line);
        if const { T::LEAF < RUN } {
            codelets::within_units::<S, T, true, SPINE>(simd, tables, line, nodes, self.ahead);
        }
        if self.way == Way::Round {
            match self.other.as_mut() {
                None if const { !SPINE } => codelets::leaves::<S, T, false, false>(
                    simd, tables, line, None, nodes, self.ahead,
                ),
                other => codelets::leaves::<S, T, SPINE, true>(
                    simd, tables, line, other, nodes, self.ahead,
                ),
            }
            if const { T::LEAF < RUN } {
                codelets::within_units::<S, T, false, SPINE>(simd, tables, line, nodes, self.ahead);
            }
        }
    }
}
