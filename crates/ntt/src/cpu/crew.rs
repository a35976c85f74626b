//! The threads and the scratch memory that a plan keeps between calls.

use std::io;

use parking_lot::{Mutex, MutexGuard};
use residuum_device::Team;
use residuum_lanes::simd::Pages;

/// The threads of one call.
pub(super) struct Crew<'a> {
    team: Option<MutexGuard<'a, Option<Team>>>,
    pub size: usize,
}

impl Crew<'_> {
    /// The calling thread.
    #[inline]
    pub fn alone() -> Self {
        Self { team: None, size: 1 }
    }

    /// Does `work` on each share, of which there are at most `size`.
    #[inline]
    pub fn run<T: Send>(&mut self, shares: impl Iterator<Item = T>, work: impl Fn(&mut T) + Sync) {
        match self.team.as_deref_mut() {
            Some(Some(team)) => team.run(&mut shares.collect::<Vec<_>>(), work),
            _ => shares.for_each(|mut share| work(&mut share)),
        }
    }

    /// The most that one thread gets of `total`, in whole `items`.
    #[inline]
    pub fn share(&self, total: usize, item: usize) -> usize {
        if self.size == 1 { total.max(1) } else { (total / item).div_ceil(self.size).max(1) * item }
    }
}

/// Threads that start when they are first wanted.
pub(super) struct Helpers {
    pub threads: usize,
    team: Mutex<Option<Team>>,
}

impl Helpers {
    pub fn new(threads: usize) -> Self {
        Self { threads, team: Mutex::new(None) }
    }

    /// Up to `wanted` threads. A call that finds them at another's work goes on alone.
    pub fn crew(&self, wanted: usize) -> Crew<'_> {
        let size = wanted.min(self.threads);
        let Some(Some(mut team)) = (size > 1).then(|| self.team.try_lock()) else {
            return Crew::alone();
        };
        if team.is_none() {
            *team = Some(Team::new(self.threads));
        }
        Crew { team: Some(team), size }
    }
}

/// Buffers of one size, as many as calls have needed at once.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Pages>>);

/// A buffer that goes back to its pool.
pub(super) struct Scratch<'a>(Option<Pages>, &'a Pool);

impl Pool {
    /// A buffer of `words`, which is the same in every call, or 0.
    pub fn take(&self, words: usize) -> io::Result<Scratch<'_>> {
        let take = || self.0.lock().pop().map_or_else(|| Pages::new(4 * words), Ok);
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
