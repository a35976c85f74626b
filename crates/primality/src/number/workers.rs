//! Tests a list's candidates side by side, each on a thread and a ring of its own.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{slice, thread};

use parking_lot::Mutex;
use residuum_device::{Cpu, Device};
use residuum_job::{Job, Progress, Run, Watcher};

use super::list::{next_untested, weight};
use super::results::Results;
use super::sieve_file::Entry;
use super::{Expression, List, Options, Test, host_calculator};
use crate::{Error, Result, Settings, side_by_side};

const MOST_WORKERS: usize = 4096;
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// A candidate's notes are passed on only if its test takes this long.
const TALKATIVE_SECONDS: f64 = 60.0;

impl List {
    /// Tests the entries that are `left`, and reports until every worker has ended.
    pub(super) fn test_all(
        &self,
        left: &[&Entry],
        results: &Mutex<Results>,
        run: &mut Run<Self>,
    ) -> Result<()> {
        let (workers, total) =
            (self.workers(run.devices, left), self.entries().map(weight).sum::<f64>());
        let done = total - left.iter().map(|entry| weight(entry)).sum::<f64>();
        let dir = run.checkpointer.folder().path().to_owned();
        let shared = &Shared {
            options: self.options,
            settings: Settings { dir, threads: Some(1), ..run.settings.clone() },
            queue: Mutex::new(left.iter()),
            results,
            under_test: Mutex::default(),
            weight_done: Mutex::new(done),
            is_stopping: AtomicBool::new(false),
        };
        let names = Vec::from_iter(run.devices.iter().map(Device::to_string)).join(", ");
        run.reporter.start_on(format!(
            "{names}; {} to test, {} at a time",
            left.len(),
            workers.len()
        ));
        run.reporter.restart_at(done / total);

        thread::scope(|scope| {
            let (sender, lines) = mpsc::channel();
            let spawn = |device| {
                let worker = Worker { shared, lines: sender.clone(), current: Mutex::default() };
                let thread = thread::Builder::new().name("candidates".into());
                thread.spawn_scoped(scope, move || worker.work(device))
            };
            // Fewer threads than workers are only slower.
            let threads = Vec::from_iter(workers.iter().map_while(|device| spawn(device).ok()));
            drop(sender);
            loop {
                match lines.recv_timeout(REPORT_INTERVAL) {
                    Ok((line, is_warning)) => run.reporter.watcher.message(&line, is_warning),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                // Only the list's end may show 1, which marks a shard as finished.
                let fraction = (*shared.weight_done.lock() / total).clamp(0.0, 1.0 - f64::EPSILON);
                let tally = self.tally(fraction, run.reporter.progress.elapsed);
                // Each test heeds the deadline by itself, once it has got somewhere.
                if run.update(Progress { fraction, ..Progress::default() }, || tally).is_err()
                    && !shared.is_late()
                {
                    shared.is_stopping.store(true, Ordering::Relaxed);
                }
            }
            let join = |thread: thread::ScopedJoinHandle<Result<()>>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).err()
            };
            let no_thread = threads.is_empty().then(|| Error::failed("the system gave no thread"));
            let errors = Vec::from_iter(threads.into_iter().filter_map(join).chain(no_thread));
            errors.into_iter().min_by_key(Error::is_stop).map_or(Ok(()), Err)
        })
    }

    /// The device of each test that runs at a time, for the entries that are `left`.
    fn workers(&self, devices: &[Device], left: &[&Entry]) -> Vec<Device> {
        let bits = left.iter().map(|entry| entry.bits).max().unwrap_or(1);
        let workers_on = |device: &Device| {
            let filling = match device {
                Device::Cpu(cpu) => cpu.threads,
                Device::Gpu(card) => side_by_side(card, bits),
            };
            let most = left.len().div_ceil(devices.len()).min(MOST_WORKERS);
            let count = self.side_by_side.unwrap_or(filling).max(1).min(most);
            let worker = |_| match device {
                Device::Cpu(cpu) => {
                    Device::Cpu(Cpu { threads: (cpu.threads / count).max(1), ..cpu.clone() })
                }
                card => card.clone(),
            };
            Vec::from_iter((0..count).map(worker))
        };
        devices.iter().flat_map(workers_on).collect()
    }
}

/// What the workers of a list have in common.
struct Shared<'s> {
    options: Options,
    settings: Settings,
    queue: Mutex<slice::Iter<'s, &'s Entry>>,
    results: &'s Mutex<Results>,
    /// One number may be in several rows, and only one worker may have its folder.
    under_test: Mutex<HashSet<&'s str>>,
    /// The [`weight`] of the finished entries, and of what is done of the running ones.
    weight_done: Mutex<f64>,
    is_stopping: AtomicBool,
}

impl Shared<'_> {
    fn is_late(&self) -> bool {
        self.settings.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// One of the threads that take candidates in turn. It is the watcher of their tests.
struct Worker<'l, 's> {
    shared: &'l Shared<'s>,
    /// Each with whether it is a warning.
    lines: Sender<(String, bool)>,
    current: Mutex<Current>,
}

/// The entry that a worker is at.
#[derive(Default)]
struct Current {
    name: String,
    is_talkative: bool,
    weight: f64,
    fraction: f64,
}

impl Worker<'_, '_> {
    /// Tests entries until none is left. A failure stops the other workers too.
    fn work(&self, device: &Device) -> Result<()> {
        let shared = self.shared;
        for (count, entry) in std::iter::from_fn(|| shared.queue.lock().next()).enumerate() {
            if shared.is_stopping.load(Ordering::Relaxed) || count > 0 && shared.is_late() {
                return Err(Error::stopped());
            }
            *self.current.lock() = Current { weight: weight(entry), ..Current::default() };
            let next = || next_untested(entry, &shared.results.lock().verdicts);
            while let Some(number) = next() {
                if !shared.under_test.lock().insert(number) {
                    thread::sleep(REPORT_INTERVAL);
                    continue;
                }
                // Another worker may have just finished it.
                let tested =
                    if next() == Some(number) { self.test(number, device) } else { Ok(()) };
                shared.under_test.lock().remove(number);
                tested.inspect_err(|error| {
                    shared.is_stopping.fetch_or(!error.is_stop(), Ordering::Relaxed);
                })?;
            }
            self.reach(1.0);
        }
        Ok(())
    }

    fn test(&self, number: &str, device: &Device) -> Result<()> {
        let (Shared { options, settings, results, .. }, devices) =
            (self.shared, slice::from_ref(device));
        let expression: Expression = number.parse()?;
        let test = || {
            let test = Test::new(expression.evaluate(&mut host_calculator(Some(1)))?, *options)?;
            self.current.lock().is_talkative = test.estimate(devices)? >= TALKATIVE_SECONDS;
            residuum_job::run(&test, devices, settings, self)
        };
        self.current.lock().name = expression.to_string();
        let finished =
            test().map_err(|it| Error::new(it.class(), format!("{expression}: {it}")))?;
        results.lock().add(finished.outcome())?;
        let _ = self.lines.send((finished.outcome().to_string(), false));
        finished.discard()
    }

    fn reach(&self, fraction: f64) {
        let current = &mut *self.current.lock();
        *self.shared.weight_done.lock() += current.weight * (fraction - current.fraction).max(0.0);
        current.fraction = current.fraction.max(fraction);
    }
}

impl Watcher for Worker<'_, '_> {
    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        self.reach(progress.fraction);
        match self.shared.is_stopping.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        let Current { name, is_talkative, .. } = &*self.current.lock();
        if is_warning || *is_talkative {
            let _ = self.lines.send((format!("{name}: {line}"), is_warning));
        }
    }
}
