//! Threads that share short steps of work, thousands of times a second.
//!
//! A general pool lets its threads sleep between steps, and waking them costs more than a small
//! transform's whole pass. Here each helper watches its own seat for a while before it sleeps.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{hint, io, mem, process};

/// How long a waiting thread keeps its core, and then how long it offers it to others before it
/// sleeps. Longer waits waste a busy machine's time; shorter ones pay for waking, about 50 µs.
const SPIN: Duration = Duration::from_micros(30);
const YIELD: Duration = Duration::from_micros(500);
/// The caller sleeps in naps, so that helpers need share no cache line to wake it.
const NAP: Duration = Duration::from_micros(20);

/// The states of a seat. Only whoever moves it from `OFFERED` to `TAKEN` may do its share.
const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const TAKEN: u8 = 2;
const DISMISSED: u8 = 3;

/// Aligned so that no two helpers watch the same pair of cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    state: AtomicU8,
    /// Points to a live [`Step`] while the seat is offered or taken.
    step: AtomicPtr<()>,
}

/// One call of [`Team::run`].
struct Step<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// The calling thread and its helpers.
pub struct Team {
    helpers: Vec<(Arc<Seat>, JoinHandle<()>)>,
    /// The process that the helpers run in. A fork copies the team without them.
    process: u32,
}

impl Team {
    /// A team of `threads` in all, so that one starts no thread.
    pub fn new(threads: usize) -> io::Result<Self> {
        let mut team = Self { helpers: Vec::new(), process: process::id() };
        for share in 1..threads {
            let seat = Arc::new(Seat::default());
            let own = Arc::clone(&seat);
            let builder = thread::Builder::new().name(format!("residuum-{share}"));
            team.helpers.push((seat, builder.spawn(move || own.serve(share))?));
        }
        Ok(team)
    }

    /// The threads in all.
    pub fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Does `work` on every share at once, and returns when all are done.
    ///
    /// A share goes to the same thread each time, unless that one is slow to start: then the
    /// caller does it, so a machine with too few cores loses little. Shares must therefore never
    /// wait for each other. A panic in any of them is passed on.
    ///
    /// # Panics
    ///
    /// If there are more shares than threads.
    pub fn run<T: Send>(&mut self, shares: &mut [T], work: impl Fn(&mut T) + Sync) {
        if let [only] = shares {
            return work(only);
        }
        let shares: Vec<_> = shares.iter_mut().map(Mutex::new).collect();
        self.run_numbered(shares.len(), &|share| {
            work(&mut shares[share].lock().unwrap_or_else(PoisonError::into_inner));
        });
    }

    fn run_numbered(&mut self, shares: usize, work: &(dyn Fn(usize) + Sync)) {
        let Some(others) = shares.checked_sub(1) else { return };
        let helpers = &self.helpers[..others];
        let step = Step { work, panic: Mutex::new(None) };
        // Nothing may unwind from here until every seat is idle again.
        for (seat, helper) in helpers {
            seat.step.store((&raw const step).cast_mut().cast(), Ordering::Relaxed);
            seat.state.store(OFFERED, Ordering::Release);
            helper.thread().unpark();
        }
        step.attempt(0);
        let mut was_left_alone = false;
        for ((seat, _), share) in helpers.iter().zip(1..) {
            if seat.take() {
                step.attempt(share);
                seat.state.store(IDLE, Ordering::Relaxed);
                was_left_alone = true;
            }
        }
        for (seat, _) in helpers {
            wait_until(|| seat.state.load(Ordering::Acquire) == IDLE, || thread::sleep(NAP));
        }
        if let Some(payload) = step.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
            panic::resume_unwind(payload);
        }
        if was_left_alone
            && self.process != process::id()
            && let Ok(team) = Self::new(self.threads())
        {
            *self = team;
        }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if self.process != process::id() {
            return mem::forget(mem::take(&mut self.helpers));
        }
        for (seat, helper) in self.helpers.drain(..) {
            seat.state.store(DISMISSED, Ordering::Relaxed);
            helper.thread().unpark();
            // A helper catches every panic, so there is none to pass on.
            helper.join().ok();
        }
    }
}

impl Seat {
    fn take(&self) -> bool {
        self.state.compare_exchange(OFFERED, TAKEN, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    fn serve(&self, share: usize) {
        while self.state.load(Ordering::Relaxed) != DISMISSED {
            if self.take() {
                // SAFETY: the step was stored before the offer that was just taken, and its
                // leader keeps it alive until the seat is idle. It is not touched after that.
                let step = unsafe { &*self.step.load(Ordering::Relaxed).cast::<Step>() };
                step.attempt(share);
                self.state.store(IDLE, Ordering::Release);
            }
            let called = || matches!(self.state.load(Ordering::Relaxed), OFFERED | DISMISSED);
            wait_until(called, thread::park);
        }
    }
}

impl Step<'_> {
    fn attempt(&self, share: usize) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(share))) {
            let mut first = self.panic.lock().unwrap_or_else(PoisonError::into_inner);
            // Dropping a payload could itself panic, so a second one is leaked.
            mem::forget(first.replace(payload));
        }
    }
}

fn wait_until(ready: impl Fn() -> bool, sleep: fn()) {
    let start = Instant::now();
    while !ready() {
        match start.elapsed() {
            waited if waited < SPIN => hint::spin_loop(),
            waited if waited < YIELD => thread::yield_now(),
            _ => sleep(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn every_share_is_done_once_a_step() {
        for threads in [1, 2, 3, 16] {
            let mut team = Team::new(threads).unwrap();
            let (mut counts, mut expected) = (vec![0; threads], vec![0; threads]);
            for step in 0..2000 {
                let shares = step % (threads + 1);
                team.run(&mut counts[..shares], |count| *count += step);
                expected[..shares].iter_mut().for_each(|count| *count += step);
                assert_eq!(counts, expected);
            }
        }
    }

    #[test]
    fn sleepers_wake() {
        let mut team = Team::new(2).unwrap();
        let (both, mut pauses) = (Barrier::new(2), [Duration::ZERO, 4 * YIELD]);
        for _ in 0..3 {
            thread::sleep(4 * YIELD);
            let start = Instant::now();
            team.run(&mut pauses, |pause| {
                both.wait();
                thread::sleep(*pause);
            });
            assert!(start.elapsed() >= pauses[1]);
        }
    }

    #[test]
    fn a_panic_reaches_the_caller_after_the_other_shares() {
        let mut team = Team::new(3).unwrap();
        for failing in 0..3 {
            let mut shares = [0, 1, 2];
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                team.run(&mut shares, |share| {
                    assert_ne!(*share, failing);
                    *share = 9;
                });
            }));
            assert!(outcome.is_err());
            assert_eq!(shares.iter().filter(|&&share| share == 9).count(), 2);
        }
    }
}
