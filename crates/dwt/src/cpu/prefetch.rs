//! Prefetching the tile or line that comes next, while this one is worked on.
//!
//! Memory gives one core a cache line every dozen cycles at best, and requests that come faster
//! stall it. So they are spread evenly: loops say how much *work* they do, at about two for each
//! cycle that they spend on a vector, and each tile or line sets the pace of the next.

use std::ptr;

use residuum_lanes::simd::{Simd, prefetch};

use super::tiling::{RUN, Tiling, Unit};
use crate::arithmetic::channel::Pair;

/// The work on one unit of the carry step, of its leaves, and of its transposition.
pub(super) const CARRY_WORK: usize = 11;
pub(super) const LEAF_WORK: usize = 10;
pub(super) const TRANSPOSITION_WORK: usize = 3;

/// The work of a stage on so many `units`.
#[inline(always)]
pub(super) fn stage_work(units: usize) -> usize {
    units * (1 + units.ilog2() as usize)
}

/// Progress is counted in these parts of a unit.
const PARTS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Prefetcher<S: Simd> {
    start: *const Unit<S>,
    /// Unit i lies `stride`·(i + (i >> `gaps`)) units from the start.
    stride: usize,
    gaps: u32,
    last: usize,
    /// In parts: how far it has come, even past the last unit, and how far it goes for each work.
    reached: usize,
    pace: usize,
}

impl<S: Simd> Prefetcher<S> {
    /// For a column pass.
    pub fn of_tiles(tiling: &Tiling) -> Self {
        Self::new(1, tiling.node_rows, tiling.rows())
    }

    /// For a row pass.
    pub fn of_lines(tiling: &Tiling) -> Self {
        Self::new(tiling.pitch(), tiling.tiles, tiling.tiles)
    }

    /// For so many adjacent `units`.
    pub fn of_run(units: usize) -> Self {
        Self::new(1, units.next_power_of_two(), units)
    }

    fn new(stride: usize, run: usize, units: usize) -> Self {
        Self {
            start: ptr::null(),
            stride,
            gaps: run.ilog2(),
            last: units - 1,
            reached: 0,
            pace: PARTS / 32,
        }
    }

    /// Turns to the tile or line at `start`, at the pace that would have just finished the last.
    pub fn aim(&mut self, start: *const Unit<S>) {
        if self.reached > 0 {
            let pace = self.pace as f64 * ((self.last + 1) * PARTS) as f64 / self.reached as f64;
            self.pace = (pace as usize + 1).min(PARTS);
        }
        (self.start, self.reached) = (start, 0);
    }

    /// Stays from now on with one `unit`, which should be at hand.
    pub fn rest(&mut self, unit: *const Unit<S>) {
        (self.start, self.last) = (unit, 0);
    }

    /// The unit to fetch during so much `work`. It may be the one before again, and none is skipped.
    #[inline(always)]
    pub fn advance(&mut self, work: usize) -> PendingUnit<S> {
        let unit = self.last.min(self.reached / PARTS);
        self.reached += PARTS.min(work * self.pace);
        PendingUnit(self.start.wrapping_add(self.stride * (unit + (unit >> self.gaps))).cast())
    }
}

/// A unit to fetch.
#[derive(Clone, Copy)]
pub(super) struct PendingUnit<S: Simd>(*const Pair<S::Slots>);

impl<S: Simd> PendingUnit<S> {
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
