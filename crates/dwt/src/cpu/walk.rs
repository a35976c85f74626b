//! One channel's [walks](residuum_passes::walk) over a tile or a line.

use std::ops::Range;

use residuum_lanes::simd::{Line, Simd};
use residuum_passes::walk::{Codelets, Nodes, Way, walk};

use super::leaves::Transformed;
use super::prefetch::Prefetcher;
use super::table::ConvolutionTask;
use super::tables::Tables;
use super::tiling::{RUN, Tiling, Unit};
use super::{codelets, convolution, leaves};
use crate::backend::Operand;

/// One channel's part of the passes, whatever its arithmetic.
pub(super) trait ChannelPasses<S: Simd>: Send + Sync {
    /// The odd-radix stage, forward or inverse, on these rows of every top node.
    fn odd_stage(
        &self,
        way: Way,
        tile: &mut [Unit<S>],
        rows: Range<usize>,
        prefetcher: &mut Prefetcher<S>,
    );
    /// Between the top nodes and the lines, forward or inverse.
    fn columns(&self, way: Way, tile: &mut [Unit<S>], prefetcher: &mut Prefetcher<S>);
    /// Sets a line to kept ones, as [`leaves::gather`] does.
    fn gather(&self, line: &mut Line<Unit<S>>, terms: Operand<&[Unit<S>]>);
    /// The row pass on the line of one `row`. Unless it only goes forward, it multiplies the leaves
    /// by `other` or by themselves.
    fn row<'a>(
        &'a self,
        way: Way,
        row: usize,
        line: Line<'a, Unit<S>>,
        other: Option<Transformed<'a, S>>,
        sum: Option<Sum<'a, S>>,
        prefetcher: &'a mut Prefetcher<S>,
    );
    fn convolve(&self, task: &mut ConvolutionTask);
}

/// A line's part in a sum of two products.
pub(super) enum Sum<'a, S: Simd> {
    /// It is the first term, and stops once its leaves are multiplied.
    Begin,
    /// It adds the first term at that point.
    End(Line<'a, Unit<S>>),
}

pub(super) struct ChannelWalks<S, T> {
    pub simd: S,
    pub tiling: Tiling,
    pub tables: T,
    /// Whether the tree has a cyclic branch.
    pub is_cyclic: bool,
}

impl<S: Simd, T: Tables<S>> ChannelPasses<S> for ChannelWalks<S, T> {
    fn odd_stage(
        &self,
        way: Way,
        tile: &mut [Unit<S>],
        rows: Range<usize>,
        prefetcher: &mut Prefetcher<S>,
    ) {
        macro_rules! choose {
            ($($odd:literal)*) => {
                match (self.tiling.odd, self.is_cyclic) {
                    $(($odd, true) if const { 3 <= $odd && $odd <= T::MAX_ODD } => match way {
                        Way::Forward => codelets::odd_stage::<S, T, true, true, $odd>,
                        _ => codelets::odd_stage::<S, T, false, true, $odd>,
                    },
                    ($odd, false) if const { T::LEAST_NEGACYCLIC_ODD <= $odd } => match way {
                        Way::Forward => codelets::odd_stage::<S, T, true, false, $odd>,
                        _ => codelets::odd_stage::<S, T, false, false, $odd>,
                    },)*
                    _ => return,
                }
            };
        }
        choose!(1 3 5 7 9 11 13 15)(self.simd, &self.tables, &self.tiling, tile, rows, prefetcher);
    }

    fn columns(&self, way: Way, tile: &mut [Unit<S>], prefetcher: &mut Prefetcher<S>) {
        let (line, other, sum) = (tile.into(), None, None);
        let mut walk = Walk::<S, T, false> { channel: self, way, line, other, sum, prefetcher };
        for top in 0..self.tiling.odd {
            let (start, units) = (top * self.tiling.node_pitch(), self.tiling.node_rows);
            walk.visit(Nodes { group: 0, depth: 0, first: top, count: 1, start, units });
        }
    }

    fn gather(&self, line: &mut Line<Unit<S>>, terms: Operand<&[Unit<S>]>) {
        leaves::gather(self.simd, &self.tables, &self.tiling, line, terms);
    }

    fn row<'a>(
        &'a self,
        way: Way,
        row: usize,
        line: Line<'a, Unit<S>>,
        other: Option<Transformed<'a, S>>,
        sum: Option<Sum<'a, S>>,
        prefetcher: &'a mut Prefetcher<S>,
    ) {
        let (group, depth, first) = (row / S::WIDTH, S::WIDTH.ilog2(), row % S::WIDTH);
        let node = Nodes { group, depth, first, count: 1, start: 0, units: self.tiling.tiles };
        Walk::<S, T, true> { channel: self, way, line, other, sum, prefetcher }.visit(node);
    }

    fn convolve(&self, task: &mut ConvolutionTask) {
        convolution::convolve(self.simd, &self.tables, &self.tiling, self.is_cyclic, task);
    }
}

/// A walk over the subtrees along one line.
struct Walk<'a, S: Simd, T, const ROWS: bool> {
    channel: &'a ChannelWalks<S, T>,
    way: Way,
    line: Line<'a, Unit<S>>,
    other: Option<Transformed<'a, S>>,
    sum: Option<Sum<'a, S>>,
    prefetcher: &'a mut Prefetcher<S>,
}

impl<S: Simd, T: Tables<S>, const ROWS: bool> Codelets for Walk<'_, S, T, ROWS> {
    const UNIT_BYTES: usize = size_of::<Unit<S>>();
    const LEVELS: u32 = T::RADIX.ilog2();

    fn stage<const FORWARD: bool>(&mut self, mut nodes: Nodes, levels: u32) {
        if self.channel.is_cyclic && nodes.starts_cyclic() {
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
        if self.channel.is_cyclic && nodes.starts_cyclic() {
            self.bottom_of::<true>(&nodes.split_off(if ROWS { 1 } else { S::WIDTH }));
        }
        while nodes.count > 0 {
            self.bottom_of::<false>(&Self::split_off_alike(&mut nodes));
        }
    }
}

impl<S: Simd, T: Tables<S>, const ROWS: bool> Walk<'_, S, T, ROWS> {
    fn visit(&mut self, nodes: Nodes) {
        let way = if let Some(Sum::Begin) = self.sum { Way::Forward } else { self.way };
        walk(self, way, nodes);
    }

    /// Takes away the first nodes that share their [levels](Tables::row_level).
    fn split_off_alike(nodes: &mut Nodes) -> Nodes {
        let alike = (nodes.first + 1).next_power_of_two() - nodes.first;
        nodes.split_off(if ROWS && nodes.group == 0 { alike.min(nodes.count) } else { nodes.count })
    }

    fn stage_of<const FORWARD: bool, const CYCLIC: bool>(&mut self, nodes: &Nodes, levels: u32) {
        let codelet = codelets::of_levels::<S, T, ROWS, FORWARD, CYCLIC>(levels);
        codelet(self.channel.simd, &self.channel.tables, &mut self.line, nodes, self.prefetcher);
    }

    fn bottom_of<const CYCLIC: bool>(&mut self, nodes: &Nodes) {
        if ROWS {
            self.leaves::<CYCLIC>(nodes);
            if let Some(Sum::End(addend)) = &mut self.sum {
                let lines = [&mut self.line, addend];
                leaves::add(self.channel.simd, &self.channel.tables, lines, nodes);
            }
        } else if const { S::WIDTH == 8 } {
            self.across_lanes::<CYCLIC, 8>(nodes);
        } else if const { S::WIDTH == 4 } {
            self.across_lanes::<CYCLIC, 4>(nodes);
        } else if const { S::WIDTH == 2 } {
            self.across_lanes::<CYCLIC, 2>(nodes);
        }
    }

    fn across_lanes<const CYCLIC: bool, const WIDTH: usize>(&mut self, rows: &Nodes) {
        let codelet = match self.way {
            Way::Forward => codelets::across_lanes::<S, T, true, CYCLIC, WIDTH>,
            _ => codelets::across_lanes::<S, T, false, CYCLIC, WIDTH>,
        };
        codelet(self.channel.simd, &self.channel.tables, &mut self.line, rows, self.prefetcher);
    }

    fn leaves<const CYCLIC: bool>(&mut self, nodes: &Nodes) {
        let (simd, tables, line) = (self.channel.simd, &self.channel.tables, &mut self.line);
        let is_at_leaves = self.way == Way::Inverse;
        if const { T::LEAF < RUN } && !is_at_leaves && (!T::HOLDS_UNIT || self.way == Way::Forward)
        {
            leaves::within_units::<S, T, true, CYCLIC>(simd, tables, line, nodes);
        }
        if self.way == Way::Forward {
            return;
        }
        match self.other.as_mut() {
            Some(Transformed::Included) => {
                if const { T::LEAF < RUN && T::HOLDS_UNIT } {
                    leaves::within_units::<S, T, false, CYCLIC>(simd, tables, line, nodes);
                }
            }
            None if const { !CYCLIC } && !is_at_leaves => {
                leaves::multiply::<S, T, false, false>(
                    simd,
                    tables,
                    line,
                    None,
                    false,
                    nodes,
                    self.prefetcher,
                );
            }
            other => {
                leaves::multiply::<S, T, CYCLIC, true>(
                    simd,
                    tables,
                    line,
                    other,
                    is_at_leaves,
                    nodes,
                    self.prefetcher,
                );
            }
        }
        if const { T::LEAF < RUN && !T::HOLDS_UNIT } {
            leaves::within_units::<S, T, false, CYCLIC>(simd, tables, line, nodes);
        }
    }
}
