//! A fork-join team of threads for short steps, thousands of times a second.
//!
//! A general pool lets its threads sleep between steps, and waking them costs more than a small
//! transform's whole pass. Here each worker spins on its own mailbox for a while before it sleeps.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{hint, mem, process};

use parking_lot::Mutex;

/// How long a waiting thread keeps its core, and then how long it offers it to others before it
/// sleeps. Longer waits waste a busy machine's time; shorter ones pay for waking, about 50 µs.
const SPIN: Duration = Duration::from_micros(30);
const YIELD: Duration = Duration::from_micros(500);
/// The caller polls at this interval, so that workers need share no cache line to wake it.
const POLL: Duration = Duration::from_micros(20);

/// The states of a mailbox. Only the thread that moves it from `OFFERED` to `TAKEN` does its task.
const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const TAKEN: u8 = 2;
const CLOSED: u8 = 3;

/// Aligned so that no two workers spin on the same pair of cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    state: AtomicU8,
    /// Points to a live [`Step`] while the state is `OFFERED` or `TAKEN`.
    step: AtomicPtr<()>,
}

/// One call of [`Team::run`].
struct Step<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// The calling thread and its worker threads.
pub struct Team {
    threads: usize,
    workers: Vec<(Arc<Mailbox>, JoinHandle<()>)>,
    /// The process that the workers were started in. A fork copies the team without them.
    process: Option<u32>,
}

impl Team {
    /// A team of `threads`, counting the caller. The workers start at the first step that has
    /// several tasks, and the caller stands in for any that the system refuses.
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.max(1), workers: Vec::new(), process: None }
    }

    /// The number of threads, counting the caller.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Does `work` on every task in parallel, and returns when all are done. There should be at
    /// most one task for each thread: the caller does the first, and any that are over.
    ///
    /// A task goes to the same thread each time, unless that one is slow to start: then the
    /// caller does it, so a machine with too few cores loses little. Tasks must therefore never
    /// wait for each other. A panic in any of them is passed on.
    pub fn run<T: Send>(&mut self, tasks: &mut [T], work: impl Fn(&mut T) + Sync) {
        if let [] | [_] = tasks {
            return tasks.iter_mut().for_each(work);
        }
        let tasks: Vec<_> = tasks.iter_mut().map(Mutex::new).collect();
        self.run_numbered(tasks.len(), &|task| work(&mut tasks[task].lock()));
    }

    fn run_numbered(&mut self, tasks: usize, work: &(dyn Fn(usize) + Sync)) {
        if self.process.is_none() {
            self.start();
        }
        let workers = &self.workers[..self.workers.len().min(tasks - 1)];
        let step = Step { work, panic: Mutex::new(None) };
        // Nothing may unwind from here until every mailbox is idle again.
        for (mailbox, worker) in workers {
            mailbox.step.store((&raw const step).cast_mut().cast(), Ordering::Relaxed);
            mailbox.state.store(OFFERED, Ordering::Release);
            worker.thread().unpark();
        }
        [0].into_iter().chain(workers.len() + 1..tasks).for_each(|task| step.attempt(task));
        let mut has_stood_in = false;
        for ((mailbox, _), task) in workers.iter().zip(1..) {
            if mailbox.take() {
                step.attempt(task);
                mailbox.state.store(IDLE, Ordering::Relaxed);
                has_stood_in = true;
            }
        }
        for (mailbox, _) in workers {
            wait_until(|| mailbox.state.load(Ordering::Acquire) == IDLE, || thread::sleep(POLL));
        }
        if let Some(payload) = step.panic.into_inner() {
            panic::resume_unwind(payload);
        }
        if has_stood_in {
            self.forget_workers_after_fork();
        }
    }

    fn start(&mut self) {
        let spawn = |task| {
            let mailbox = Arc::new(Mailbox::default());
            let own = Arc::clone(&mailbox);
            let builder = thread::Builder::new().name(format!("residuum-{task}"));
            Some((mailbox, builder.spawn(move || own.serve(task)).ok()?))
        };
        self.workers = (1..self.threads).map_while(spawn).collect();
        self.process = Some(process::id());
    }

    fn forget_workers_after_fork(&mut self) {
        if self.process.take_if(|started_in| *started_in != process::id()).is_some() {
            mem::forget(mem::take(&mut self.workers));
        }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.forget_workers_after_fork();
        for (mailbox, worker) in self.workers.drain(..) {
            mailbox.state.store(CLOSED, Ordering::Relaxed);
            worker.thread().unpark();
            // A worker catches every panic, so there is none to pass on.
            worker.join().ok();
        }
    }
}

impl Mailbox {
    fn take(&self) -> bool {
        self.state.compare_exchange(OFFERED, TAKEN, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    fn serve(&self, task: usize) {
        while self.state.load(Ordering::Relaxed) != CLOSED {
            if self.take() {
                // SAFETY: the step was stored before the offer that was just taken, and its
                // caller keeps it alive until the mailbox is idle. It is not touched after that.
                let step = unsafe { &*self.step.load(Ordering::Relaxed).cast::<Step>() };
                step.attempt(task);
                self.state.store(IDLE, Ordering::Release);
            }
            let called = || matches!(self.state.load(Ordering::Relaxed), OFFERED | CLOSED);
            wait_until(called, thread::park);
        }
    }
}

impl Step<'_> {
    fn attempt(&self, task: usize) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(task))) {
            // Dropping a payload could itself panic, so a second one is leaked.
            mem::forget(self.panic.lock().replace(payload));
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
    fn every_task_is_done_once_a_step() {
        for threads in [1, 2, 3, 16] {
            let mut team = Team::new(threads);
            let (mut counts, mut expected) = (vec![0; threads + 1], vec![0; threads + 1]);
            for step in 0..2000 {
                let tasks = step % (threads + 2);
                team.run(&mut counts[..tasks], |count| *count += step);
                expected[..tasks].iter_mut().for_each(|count| *count += step);
                assert_eq!(counts, expected);
            }
        }
    }

    #[test]
    fn sleepers_wake() {
        let mut team = Team::new(2);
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
    fn a_panic_reaches_the_caller_after_the_other_tasks() {
        let mut team = Team::new(3);
        for failing in 0..3 {
            let mut tasks = [0, 1, 2];
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                team.run(&mut tasks, |task| {
                    assert_ne!(*task, failing);
                    *task = 9;
                });
            }));
            assert!(outcome.is_err());
            assert_eq!(tasks.iter().filter(|&&task| task == 9).count(), 2);
        }
    }
}
