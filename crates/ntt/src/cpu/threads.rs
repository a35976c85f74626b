//! The threads of one call, and the scratch memory that a plan keeps between calls.

use parking_lot::{Mutex, MutexGuard};
use residuum_device::Team;
use residuum_lanes::simd::Pages;

use crate::Error;
use crate::resident::pages;

pub(crate) struct Threads<'a> {
    team: Option<MutexGuard<'a, Team>>,
    pub count: usize,
}

impl<'a> Threads<'a> {
    /// The calling thread alone.
    #[inline]
    pub fn alone() -> Self {
        Self { team: None, count: 1 }
    }

    /// So many threads of a plan's team. A call that finds the team busy goes on alone.
    pub fn of(team: &'a Mutex<Team>, count: usize) -> Self {
        let team = (count > 1).then(|| team.try_lock()).flatten();
        if team.is_some() { Self { team, count } } else { Self::alone() }
    }

    /// Does `work` on each part, of which there are at most `count`.
    #[inline]
    pub fn run<T: Send>(&mut self, parts: impl Iterator<Item = T>, work: impl Fn(&mut T) + Sync) {
        match &mut self.team {
            Some(team) => team.run(&mut parts.collect::<Vec<_>>(), work),
            None => parts.for_each(|mut part| work(&mut part)),
        }
    }

    /// The most that one thread gets of `total`, in whole multiples of `item`.
    #[inline]
    pub fn part(&self, total: usize, item: usize) -> usize {
        if self.count == 1 {
            total.max(1)
        } else {
            (total / item).div_ceil(self.count).max(1) * item
        }
    }
}

/// Buffers of one size, as many as calls have needed at once.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Pages>>);

/// A buffer that goes back to its pool.
pub(super) struct Scratch<'a>(Option<Pages>, &'a Pool);

impl Pool {
    /// A buffer of `words`, which is the same in every call, or 0.
    pub fn take(&self, words: usize) -> Result<Scratch<'_>, Error> {
        let take = || self.0.lock().pop().map_or_else(|| pages(4 * words), Ok);
        Ok(Scratch((words > 0).then(take).transpose()?, self))
    }
}

impl Scratch<'_> {
    pub fn words(&mut self) -> &mut [u32] {
        self.0.as_mut().map_or(&mut [], Pages::view_mut)
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if let Some(pages) = self.0.take() {
            self.1.0.lock().push(pages);
        }
    }
}
