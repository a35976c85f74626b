//! Work stealing within one pass.
//!
//! A thread's speed changes from pass to pass, as when another program has the rest of its core. So
//! each works through its own share from the front, and then takes the back half of the largest left.

use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use residuum_device::Team;

/// A stolen tile or line comes without prefetching, so a share's last is left to its owner.
const LEAST_TO_STEAL_FROM: usize = 2;

/// Adjacent tiles or lines.
pub(super) trait Divisible: Send {
    fn left(&self) -> usize;
    /// Takes the first `count` away.
    fn split_off(&mut self, count: usize) -> Self;
}

impl Divisible for Range<usize> {
    fn left(&self) -> usize {
        self.len()
    }

    fn split_off(&mut self, count: usize) -> Self {
        self.start += count;
        self.start - count..self.start
    }
}

/// What each thread has still to begin.
pub(super) struct Shares<T>(Vec<Share<T>>);

/// Aligned so that no two threads write the same pair of cache lines.
#[repr(align(128))]
struct Share<T> {
    rest: Mutex<T>,
    /// The count of `rest`, for thieves to compare without its lock.
    count: AtomicUsize,
}

impl<T: Divisible> Share<T> {
    fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut rest = self.rest.lock();
        let result = change(&mut rest);
        self.count.store(rest.left(), Ordering::Relaxed);
        result
    }
}

impl<T: Divisible> Shares<T> {
    /// Cuts `whole` into shares of these `counts`.
    pub fn new(mut whole: T, counts: &[usize]) -> Self {
        let share =
            |&count: &usize| Share { rest: whole.split_off(count).into(), count: count.into() };
        Self(counts.iter().map(share).collect())
    }

    /// Takes from the front of a share as many as `wanted` says, given the count that is left.
    pub fn claim(&self, own: usize, wanted: impl FnOnce(usize) -> usize) -> Option<T> {
        self.0[own].change(|rest| (rest.left() > 0).then(|| rest.split_off(wanted(rest.left()))))
    }

    pub fn is_empty(&self, own: usize) -> bool {
        self.0[own].count.load(Ordering::Relaxed) == 0
    }

    /// The largest share, if it is worth stealing from.
    fn victim(&self) -> Option<&Share<T>> {
        let counts = self.0.iter().map(|share| (share.count.load(Ordering::Relaxed), share));
        let (count, largest) = counts.max_by_key(|&(count, _)| count)?;
        (count >= LEAST_TO_STEAL_FROM).then_some(largest)
    }

    pub fn has_victim(&self) -> bool {
        self.victim().is_some()
    }

    /// Refills an empty share from another, and says whether it did.
    pub fn steal(&self, own: usize) -> bool {
        while let Some(victim) = self.victim() {
            let back = victim.change(|rest| {
                let front = rest.split_off(rest.left() / 2);
                mem::replace(rest, front)
            });
            if back.left() > 0 {
                self.0[own].change(|rest| *rest = back);
                return true;
            }
        }
        false
    }
}

/// One thread's part in a pass.
pub(super) struct Worker<T> {
    pub share: usize,
    /// The tiles or lines that it has done, and the time that they took if it has company.
    pub done: usize,
    pub time: Duration,
    pub own: T,
}

/// Runs `work` for each share, with what it `owns`.
pub(super) fn run_workers<T: Send>(
    team: &mut Team,
    owns: impl Iterator<Item = T>,
    work: impl Fn(&mut Worker<T>) + Sync,
) -> Vec<Worker<T>> {
    let worker = |(share, own)| Worker { share, done: 0, time: Duration::ZERO, own };
    let mut workers = Vec::from_iter(owns.enumerate().map(worker));
    let is_timed = workers.len() > 1;
    team.run(&mut workers, |worker| {
        let start = is_timed.then(Instant::now);
        work(worker);
        worker.time = start.map_or(Duration::ZERO, |start| start.elapsed());
    });
    workers
}

/// The places where one run of tiles ends and the next begins. The carries of the one and the first
/// tile of the other meet there, and the thread that comes second takes both. So none waits.
pub(super) struct Seams<C, T>(Mutex<Waiting<C, T>>);

type Waiting<C, T> = (Vec<(usize, C)>, Vec<(usize, T)>);

impl<C, T> Seams<C, T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn bring_carries(&self, seam: usize, carries: C) -> Option<(C, T)> {
        let (own, others) = &mut *self.0.lock();
        meet(seam, carries, own, others)
    }

    pub fn bring_tile(&self, seam: usize, tile: T) -> Option<(C, T)> {
        let (others, own) = &mut *self.0.lock();
        meet(seam, tile, own, others).map(|(tile, carries)| (carries, tile))
    }
}

fn meet<A, B>(
    seam: usize,
    item: A,
    own: &mut Vec<(usize, A)>,
    others: &mut Vec<(usize, B)>,
) -> Option<(A, B)> {
    let Some(at) = others.iter().position(|other| other.0 == seam) else {
        own.push((seam, item));
        return None;
    };
    Some((item, others.swap_remove(at).1))
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_thief_takes_the_back_of_the_largest_share() {
        let shares = Shares::new(0..10, &[1, 2, 7]);
        assert_eq!([(); 2].map(|()| shares.claim(0, |_| 1)), [Some(0..1), None]);
        assert!(shares.steal(0));
        assert_eq!(
            [0, 1, 2].map(|own| shares.claim(own, |all| all)),
            [6..10, 1..3, 3..6].map(Some)
        );
        assert!(!shares.steal(0) && !Shares::new(0..1, &[0, 1]).steal(0));
    }

    #[test]
    fn everything_is_claimed_once_and_every_seam_is_met() {
        for threads in [1, 2, 5] {
            let (shares, seams) =
                (Shares::new(0..400 * threads, &vec![400; threads]), Seams::new());
            let (claimed, met) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
            let work = |own| loop {
                while let Some(Range { start, end }) = shares.claim(own, |_| 1) {
                    claimed.lock().push(start);
                    let end = end % (400 * threads);
                    let pairs = [seams.bring_tile(start, start), seams.bring_carries(end, end)];
                    met.lock().extend(pairs.into_iter().flatten());
                }
                if !shares.steal(own) {
                    break;
                }
            };
            // The last thread of several comes when the others have ended.
            thread::scope(|scope| {
                (0..(threads - 1).max(1)).for_each(|own| drop(scope.spawn(move || work(own))))
            });
            work(threads - 1);
            let (mut claimed, mut met) = (claimed.into_inner(), met.into_inner());
            claimed.sort_unstable();
            met.sort_unstable();
            assert!(claimed.into_iter().eq(0..400 * threads));
            assert!(met.into_iter().eq((0..400 * threads).map(|seam| (seam, seam))));
        }
    }
}
