//! A column pass as runs of adjacent tiles, which the threads take from left to right.

use std::slice::IterMut;
use std::{iter, mem};

use parking_lot::Mutex;
use residuum_device::Team;
use residuum_lanes::U32Lanes;
use residuum_lanes::simd::{Pages, Simd};

use super::balance::Partition;
use super::carries::{CarryState, Tile};
use super::passes::{ColumnTask, Passes};
use super::prefetch::Prefetcher;
use super::stealing::{Seams, Shares, Worker, run_workers};

/// The work on a tile, given whether that is the first of its run.
pub(super) type TileWork<'a, S> = &'a (dyn Fn(&mut Tile<S>, &mut CarryState<S>, bool) + Sync);

/// What a column pass does.
#[derive(Clone, Copy)]
pub(super) struct ColumnPass<'a, S: Simd> {
    pub passes: &'a Passes<S>,
    pub step: TileWork<'a, S>,
    pub seam: Seam,
    /// After a long run the next run's first tile is almost surely ready, and the thread goes on with
    /// that. After short ones the threads meet, and each finishes its own, which is still in its cache.
    pub has_long_runs: bool,
}

/// How far a run's first tile goes once it has its carries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seam {
    /// The pass does not carry.
    None,
    Digits,
    Onward,
}

/// What one thread has done.
pub(super) struct Record<'a, S: Simd> {
    /// The carries of its first run, until that begins.
    carries: Option<&'a mut Pages>,
    /// The first tile of each run that it has stolen or been given, if the pass may steal.
    pub starts: Vec<usize>,
    pub roundoff: u32,
    /// The first tile and the last carries of a short run.
    first: Option<ColumnTask<'a, S>>,
    last: Option<CarryState<'a, S>>,
}

/// What the threads share.
struct Runs<'a, S: Simd> {
    pass: ColumnPass<'a, S>,
    shares: Shares<ColumnTask<'a, S>>,
    seams: Seams<CarryState<'a, S>, ColumnTask<'a, S>>,
    /// The carries for stolen runs, if there may be any.
    spare: Option<Mutex<IterMut<'a, Pages>>>,
}

impl<'a, S: Simd> ColumnPass<'a, S> {
    /// Does the `whole` in the runs of `partition`, each with one of the `carries`. If it `steals`,
    /// those are cut further while carries are left.
    pub fn run(
        self,
        team: &mut Team,
        whole: ColumnTask<'a, S>,
        partition: &Partition,
        carries: &'a mut [Pages],
        steals: bool,
    ) -> Vec<Worker<Record<'a, S>>> {
        let (firsts, spare) = carries.split_at_mut(partition.len());
        let (shares, spare) =
            (Shares::new(whole, partition), steals.then(|| spare.iter_mut().into()));
        let runs = Runs { pass: self, shares, seams: Seams::new(), spare };
        let records = firsts.iter_mut().map(|it| Record {
            carries: Some(it),
            starts: Vec::new(),
            roundoff: 0,
            first: None,
            last: None,
        });
        let mut workers = run_workers(team, records, |worker| {
            // Work is stolen only with carries in hand, so that none is left undone.
            while let Some(carries) = worker.own.carries.take().or_else(|| runs.spare_carries())
                && let Some(first) = runs.first_tile(worker.share)
            {
                runs.take_run(worker, first, carries);
            }
        });
        if !self.has_long_runs && self.seam != Seam::None {
            if let [first, rest @ ..] = &mut workers[..] {
                rest.iter_mut().for_each(|it| mem::swap(&mut first.own.last, &mut it.own.last));
            }
            team.run(&mut workers, |it| runs.join(it.own.last.take().zip(it.own.first.take())));
        }
        workers
    }
}

impl<'a, S: Simd> Runs<'a, S> {
    fn spare_carries(&self) -> Option<&'a mut Pages> {
        self.spare.as_ref().filter(|_| self.shares.has_victim())?.lock().next()
    }

    fn first_tile(&self, share: usize) -> Option<ColumnTask<'a, S>> {
        let claim = || self.shares.claim(share, |_| 1);
        let stolen = || (self.spare.is_some() && self.shares.steal(share)).then(claim);
        claim().or_else(|| iter::from_fn(stolen).flatten().next())
    }

    fn take_run(
        &self,
        worker: &mut Worker<Record<'a, S>>,
        mut first: ColumnTask<'a, S>,
        carries: &'a mut Pages,
    ) {
        let ColumnPass { passes: &Passes { simd, ref tiling, .. }, step, seam, has_long_runs } =
            self.pass;
        let carries = &mut carries.view_mut()[..2 * tiling.rows()];
        carries.fill(simd.slots(simd.i64(0)));
        let mut state = CarryState { carries, roundoff: simd.u32(0), multiplier: 1 };
        let (prefetcher, mut run) = (&mut Prefetcher::of_tiles(tiling), first.tiles.clone());
        let is_joined = has_long_runs && seam != Seam::None;
        let mut take = |task: &mut ColumnTask<S>, is_first| {
            let goes_on = is_joined || !self.shares.is_empty(worker.share);
            step(&mut task.tile(tiling.tiles, goes_on, prefetcher), &mut state, is_first);
        };
        take(&mut first, true);
        match is_joined {
            true => self.join(self.seams.bring_tile(run.start, first)),
            false => worker.own.first = Some(first),
        }
        while let Some(mut next) = self.shares.claim(worker.share, |_| 1) {
            take(&mut next, false);
            run.end += 1;
        }
        let Worker { done, own: Record { starts, roundoff, last, .. }, .. } = worker;
        *done += run.len();
        starts.extend(self.spare.is_some().then_some(run.start));
        for &lane in simd.slots(state.roundoff.widen()).as_ref() {
            *roundoff = Ord::max(*roundoff, lane as u32);
        }
        match is_joined {
            true => self.join(self.seams.bring_carries(run.end % tiling.tiles, state)),
            false => *last = Some(state),
        }
    }

    /// Finishes a run's first tile, if it has `met` its carries.
    fn join(&self, met: Option<(CarryState<S>, ColumnTask<S>)>) {
        let ColumnPass { passes, seam, .. } = self.pass;
        if let Some((mut state, mut first)) = met {
            let prefetcher = &mut Prefetcher::of_tiles(&passes.tiling);
            let tile = &mut first.tile(passes.tiling.tiles, false, prefetcher);
            passes.carry_in(tile, &mut state, seam == Seam::Onward);
        }
    }
}
