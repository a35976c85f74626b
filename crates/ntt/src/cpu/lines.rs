//! One thread's work on a tile or a row, behind an interface that hides the arithmetic.

use bytemuck::{cast_slice, cast_slice_mut};
use residuum_passes::walk::{Codelets, Nodes, Way, walk};

use super::codelets::Loops;
use super::registers::Registers;
use super::tiling::{TILE_RUN_BYTES, Tiling};
use super::twiddles::{Aligned, Twiddles};
use crate::arithmetic::Over;
use crate::method::Factor;
use crate::problem::Problem;
use crate::tables::{Heap, Tables, Twist};

/// Every slice is a whole number of vectors, and a way is forward or inverse.
pub(super) trait Lines: Send + Sync {
    /// The levels above the rows, on a tile that has the same columns of every row.
    fn columns(&self, way: Way, tile: &mut [u32]);
    /// The levels between a row and its reduced frequencies.
    fn row(&self, way: Way, number: usize, row: &mut [u32]);
    /// a·b/R, for each a of `line` and b of `other`.
    fn multiply(&self, line: &mut [u32], other: &[u32]);
    /// Subtracts `less` unless it is empty, multiplies by the factor, and reduces.
    fn scale(&self, line: &mut [u32], less: &[u32], factor: Factor);
}

/// `UNIT` is the vectors of a unit, and also the largest radix unless it is 1.
pub(super) struct LineTransform<R: Registers, A, const UNIT: usize, const WAYS: usize> {
    loops: Loops<R, A>,
    problem: Problem,
    tiling: Tiling,
    /// The forward and the inverse tables.
    tables: [Aligned; 2],
    odd_constants: [Vec<[[R::Word; 2]; 2]>; 2],
}

impl<R: Registers, A: Over<R>, const UNIT: usize, const WAYS: usize>
    LineTransform<R, A, UNIT, WAYS>
{
    const LEVELS: u32 = if UNIT == 4 { 2 } else { 1 };

    /// `None` if the transform is too short to fill the registers.
    pub fn new(loops: Loops<R, A>, problem: &Problem, tiling: Tiling) -> Option<Self> {
        if 1 << problem.levels < R::LANES * UNIT * WAYS {
            return None;
        }
        let twist = tiling.twists.then_some(Twist { depth: tiling.depth, levels: Self::LEVELS });
        let tables = Tables::both(problem, twist).map(Aligned::new);
        let spread = |factor: Factor| factor.map(|number| loops.registers.constant(number));
        let odd_constants = tables
            .each_ref()
            .map(|tables| tables.offsets.odd.iter().map(|pair| pair.map(spread)).collect());
        Some(Self { loops, problem: *problem, tiling, tables, odd_constants })
    }

    #[inline]
    fn visitor<'a, const ROWS: bool>(
        &'a self,
        way: Way,
        line: &'a mut [u32],
        heap: Heap,
        unit: usize,
    ) -> Visitor<'a, R, A, UNIT, WAYS, ROWS> {
        let twiddles = self.tables[usize::from(way == Way::Inverse)].twiddles(heap, R::SIZE);
        Visitor { loops: &self.loops, way, line: cast_slice_mut(line), twiddles, unit }
    }

    fn odd_stage(&self, way: Way, tile: &mut [u32]) {
        let codelet = match self.problem.odd {
            1 => return,
            3 if const { UNIT == 4 } => Loops::odd_stage::<3>,
            5 if const { UNIT == 4 } => Loops::odd_stage::<5>,
            _ => Loops::odd_stage::<0>,
        };
        let is_forward = way == Way::Forward;
        let constants = &self.odd_constants[usize::from(!is_forward)];
        codelet(&self.loops, cast_slice_mut(tile), constants, self.problem.wrap, is_forward);
    }

    fn twist(&self, way: Way, number: usize, row: &mut [u32]) {
        let tables = &self.tables[usize::from(way == Way::Inverse)];
        let powers = tables.offsets.powers;
        let forms = tables.from(powers.start + number * (powers.low + powers.high), R::SIZE);
        Loops::twist(&self.loops, cast_slice_mut(row), forms, powers);
    }
}

impl<R: Registers, A: Over<R> + Send + Sync, const UNIT: usize, const WAYS: usize> Lines
    for LineTransform<R, A, UNIT, WAYS>
{
    fn columns(&self, way: Way, tile: &mut [u32]) {
        let (odd, depth) = (self.problem.odd, self.tiling.depth);
        if way == Way::Forward {
            self.odd_stage(way, tile);
        }
        if depth > 0 {
            let unit = tile.len() / (R::LANES * R::SIZE) / (odd << depth);
            let mut visitor = self.visitor::<false>(way, tile, self.tables[0].offsets.whole, unit);
            for first in 0..odd {
                let (start, units) = (first << depth, 1 << depth);
                let top = Nodes { group: 0, depth: 0, first, count: 1, start, units };
                walk(&mut visitor, way, top);
            }
        }
        if way == Way::Inverse {
            self.odd_stage(way, tile);
        }
    }

    fn row(&self, way: Way, number: usize, row: &mut [u32]) {
        let (offsets, units) = (&self.tables[0].offsets, row.len() / (R::LANES * R::SIZE * UNIT));
        let depth = self.tiling.depth;
        let root = Nodes { group: 0, depth, first: number, count: 1, start: 0, units };
        if !self.tiling.twists {
            return walk(&mut self.visitor::<true>(way, row, offsets.whole, UNIT), way, root);
        }
        if way == Way::Forward {
            self.visitor::<true>(way, row, offsets.whole, UNIT).stage::<true>(root, Self::LEVELS);
            self.twist(way, number, row);
        }
        let mut children = Nodes { depth: 0, first: 0, ..root }.below(Self::LEVELS);
        let mut visitor = self.visitor::<true>(way, row, offsets.twisted, UNIT);
        while children.count > 0 {
            walk(&mut visitor, way, children.split_off(1));
        }
        if way == Way::Inverse {
            self.twist(way, number, row);
            self.visitor::<true>(way, row, offsets.whole, UNIT).stage::<false>(root, Self::LEVELS);
        }
    }

    fn multiply(&self, line: &mut [u32], other: &[u32]) {
        Loops::multiply(&self.loops, cast_slice_mut(line), cast_slice(other));
    }

    fn scale(&self, line: &mut [u32], less: &[u32], factor: Factor) {
        Loops::scale(&self.loops, cast_slice_mut(line), cast_slice(less), factor);
    }
}

/// A walk along a row, or along a tile whose units are the runs of its rows.
struct Visitor<'a, R: Registers, A, const UNIT: usize, const WAYS: usize, const ROWS: bool> {
    loops: &'a Loops<R, A>,
    way: Way,
    line: &'a mut [R::Vector],
    twiddles: Twiddles<'a>,
    /// The vectors of a unit.
    unit: usize,
}

impl<R: Registers, A: Over<R>, const UNIT: usize, const WAYS: usize, const ROWS: bool> Codelets
    for Visitor<'_, R, A, UNIT, WAYS, ROWS>
{
    const UNIT_BYTES: usize = if ROWS { UNIT * size_of::<R::Vector>() } else { TILE_RUN_BYTES };
    const LEVELS: u32 = LineTransform::<R, A, UNIT, WAYS>::LEVELS;

    #[inline]
    fn stage<const FORWARD: bool>(&mut self, nodes: Nodes, levels: u32) {
        let codelet = match levels {
            2 if const { UNIT == 4 } => Loops::stage::<FORWARD, 4, WAYS>,
            _ => Loops::stage::<FORWARD, 2, WAYS>,
        };
        let first = self.twiddles.place(nodes.depth, nodes.first);
        let line = &mut self.line[nodes.start * self.unit..];
        codelet(self.loops, line, &self.twiddles, first, nodes.count, nodes.units * self.unit);
    }

    fn has_bottom(&self) -> bool {
        ROWS
    }

    #[inline]
    fn bottom(&mut self, nodes: Nodes) {
        let codelet = match self.way {
            Way::Inverse => Loops::bottom::<false, UNIT, WAYS>,
            _ => Loops::bottom::<true, UNIT, WAYS>,
        };
        let units = &mut self.line[nodes.start * UNIT..][..nodes.count * UNIT];
        codelet(self.loops, units, &self.twiddles, self.twiddles.place(nodes.depth, nodes.first));
    }
}
