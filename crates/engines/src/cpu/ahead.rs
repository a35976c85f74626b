//! Fetching the tile or line that comes next, while this one is worked on.
//!
//! Memory gives one core a cache line every dozen cycles at best, so the requests are spread evenly
//! over the whole pass. Loops say how much *work* they do: one unit through one level counts as 1.

use residuum_lanes::simd::{Simd, prefetch};

use super::layout::{Layout, RUN, Unit};
use crate::channel::Pair;

/// The work of the carry step on a unit, and of all that the row pass does within it.
pub(super) const CARRY_WORK: usize = 7;
pub(super) const LEAF_WORK: usize = 8;

/// Progress is counted in these parts of a unit.
const PARTS: usize = 1 << 16;

/// The work in a turn of the largest stage. No turn fetches more than one unit.
const LONGEST_TURN: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Ahead<S: Simd> {
    start: *const Unit<S>,
    /// Unit i lies `stride`·(i + (i >> `gaps`)) units from the start.
    stride: usize,
    gaps: u32,
    /// In parts: how far it has come, where it stops, and how far it goes for each work.
    reached: usize,
    last: usize,
    pace: usize,
}

impl<S: Simd> Ahead<S> {
    /// The tile at `start`, during a column pass.
    pub fn tile(start: *const Unit<S>, layout: &Layout) -> Self {
        Self {
            gaps: layout.node_rows.ilog2(),
            last: (layout.rows() - 1) * PARTS,
            pace: pace((layout.rows() * layout.lanes).ilog2(), CARRY_WORK),
            ..Self::idle(start)
        }
    }

    /// The line from `start`, during a row pass.
    pub fn line(start: *const Unit<S>, layout: &Layout) -> Self {
        Self {
            stride: layout.pitch(),
            gaps: layout.tiles.ilog2(),
            last: (layout.tiles - 1) * PARTS,
            pace: pace(layout.tiles.ilog2(), LEAF_WORK),
            ..Self::idle(start)
        }
    }

    /// Stays on one unit, which should be at hand.
    pub fn idle(start: *const Unit<S>) -> Self {
        Self { start, stride: 1, gaps: 0, reached: 0, last: 0, pace: 0 }
    }

    /// The unit to fetch during so much `work`. It may be the one before again.
    #[inline(always)]
    pub fn advance(&mut self, work: usize) -> Coming<S> {
        let unit = self.reached / PARTS;
        self.reached = self.last.min(self.reached + PARTS.min(work * self.pace));
        Coming(self.start.wrapping_add(self.stride * (unit + (unit >> self.gaps))).cast())
    }

    /// The same for a stage on so many `units`.
    #[inline(always)]
    pub fn advance_by_stage(&mut self, units: usize) -> Coming<S> {
        self.advance(units * units.ilog2() as usize)
    }
}

/// The pace that ends a little before a pass of so many `levels` each way, with work `between`.
fn pace(levels: u32, between: usize) -> usize {
    let (whole, stages) = (PARTS + PARTS / 16, 2 * levels as usize);
    // In a short pass the stages cannot fetch their share, and the loop between makes up for it.
    let left = whole.saturating_sub(stages * PARTS / LONGEST_TURN);
    (whole / (stages + between)).max(left / between)
}

/// A unit to fetch.
#[derive(Clone, Copy)]
pub(super) struct Coming<S: Simd>(*const Pair<S::Slots>);

impl<S: Simd> Coming<S> {
    #[inline(always)]
    pub fn fetch(self, column: usize) {
        prefetch(self.0.wrapping_add(column));
    }

    /// For a loop that has no columns to spread it over.
    #[inline(always)]
    pub fn fetch_half(self, half: usize) {
        prefetch(self.0.cast::<[Pair<S::Slots>; RUN / 2]>().wrapping_add(half));
    }
}
