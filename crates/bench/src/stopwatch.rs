//! Times work within a budget, in batches that are long enough to trust.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use residuum_job::{Error, Progress, Watcher};

use crate::Result;

/// Half the budget goes to timed batches, and the rest to finding their size and checking them.
const BATCHES_IN_BUDGET: f64 = 8.0;
/// A batch of this many seconds hides the cost of a call, and does not yet delay a stop.
const LONGEST_BATCH: f64 = 0.4;
/// A very short time says little about a batch many times as long.
const FASTEST_GROWTH: f64 = 16.0;

pub struct Stopwatch<'a> {
    /// The time that one figure may take.
    pub budget: Duration,
    pub watcher: &'a dyn Watcher,
}

/// The best of several batches.
#[derive(Clone, Copy)]
pub struct Timing {
    /// The time of one operation in the fastest batch.
    pub seconds: f64,
    /// The operations in a batch.
    pub batch: u64,
    /// The batches timed.
    pub repeats: u32,
}

impl Stopwatch<'_> {
    /// Whether the watcher lets the work go on.
    pub fn poll(&self) -> ControlFlow<()> {
        self.watcher.progress(Progress::default())
    }

    /// Fails if the watcher asks for a stop.
    pub fn go_on(&self) -> Result {
        self.poll().continue_value().ok_or_else(Error::stopped)
    }

    /// What `work` returns, and the seconds that it took.
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
        self.go_on()?;
        let started = Instant::now();
        Ok((work()?, started.elapsed().as_secs_f64()))
    }

    /// Runs `trial` once, and again until one of `turns` equal parts of the budget is spent.
    pub fn take_turn(&self, turns: u32, mut trial: impl FnMut() -> Result) -> Result {
        let started = Instant::now();
        trial()?;
        while started.elapsed() < self.budget / turns {
            trial()?;
        }
        Ok(())
    }

    /// Times `work`, which does as many operations as it is told and returns when they are done.
    pub fn measure(&self, work: &mut dyn FnMut(u64) -> Result) -> Result<Timing> {
        let mut timing = self.size_batch(work)?;
        self.repeat(&mut timing, 1, &mut |count| Ok(self.time(|| work(count))?.1))?;
        Ok(timing)
    }

    /// Grows a batch until even the faster of two is long enough. These batches warm the device up,
    /// so the timing that is returned has no repeats yet.
    pub fn size_batch(&self, work: &mut dyn FnMut(u64) -> Result) -> Result<Timing> {
        let target = (self.budget.as_secs_f64() / BATCHES_IN_BUDGET).min(LONGEST_BATCH);
        let mut batch = 1;
        loop {
            let mut seconds = self.time(|| work(batch))?.1;
            if seconds >= target / 2.0 {
                seconds = seconds.min(self.time(|| work(batch))?.1);
            }
            if seconds >= target / 2.0 {
                return Ok(Timing { seconds: f64::INFINITY, batch, repeats: 0 });
            }
            batch = (batch as f64 * (target / seconds).min(FASTEST_GROWTH)) as u64;
        }
    }

    /// Times at least two more batches, as one of `turns`. `trial` runs one and returns its seconds.
    pub fn repeat(
        &self,
        timing: &mut Timing,
        turns: u32,
        trial: &mut dyn FnMut(u64) -> Result<f64>,
    ) -> Result {
        let mut record = || {
            timing.seconds = timing.seconds.min(trial(timing.batch)? / timing.batch as f64);
            timing.repeats += 1;
            Ok(())
        };
        record()?;
        self.take_turn(2 * turns, record)
    }
}
