//! Times work in batches that are long enough to trust, within a budget.

use std::time::{Duration, Instant};

use crate::cli::failure::{Failure, Result};
use crate::cli::signals::StopSignal;

/// Half the budget goes to timed batches, and the rest to finding their size and checking them.
const BATCHES_IN_BUDGET: u32 = 8;
/// This much hides the cost of a call, and does not yet delay a stop.
const LONGEST_BATCH: Duration = Duration::from_millis(400);
const FEWEST_REPEATS: u32 = 2;
/// A very short time says little about a batch many times as long.
const FASTEST_GROWTH: f64 = 16.0;

pub struct Stopwatch {
    budget: Duration,
    stop: StopSignal,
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

impl Timing {
    fn record(&mut self, time: Duration) {
        self.seconds = self.seconds.min(time.as_secs_f64() / self.batch as f64);
        self.repeats += 1;
    }
}

impl Stopwatch {
    pub fn new(budget: Duration, stop: StopSignal) -> Self {
        Self { budget, stop }
    }

    /// The time that one figure may take.
    pub fn budget(&self) -> Duration {
        self.budget
    }

    /// Fails if a signal has asked for a stop.
    pub fn go_on(&self) -> Result {
        if self.stop.is_raised() { Err(Failure::Stopped("bench: stopped".into())) } else { Ok(()) }
    }

    /// What `work` returns, and how long it took.
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        self.go_on()?;
        let started = Instant::now();
        Ok((work()?, started.elapsed()))
    }

    /// Times `work`, which does as many operations as it is told and returns when they are done.
    pub fn measure(&self, mut work: impl FnMut(u64) -> Result) -> Result<Timing> {
        let mut timing = self.size_batch(&mut work)?;
        self.repeat(&mut timing, 1, |count| Ok(self.time(|| work(count))?.1))?;
        Ok(timing)
    }

    /// Grows a batch until even the faster of two is long enough. This also warms the device up,
    /// so the timing that it returns has no repeats yet.
    pub fn size_batch(&self, mut work: impl FnMut(u64) -> Result) -> Result<Timing> {
        let target = (self.budget / BATCHES_IN_BUDGET).min(LONGEST_BATCH);
        let mut batch = 1;
        loop {
            let mut time = self.time(|| work(batch))?.1;
            if time >= target / 2 {
                time = time.min(self.time(|| work(batch))?.1);
            }
            if time >= target / 2 {
                return Ok(Timing { seconds: f64::INFINITY, batch, repeats: 0 });
            }
            let growth = target.div_duration_f64(time).min(FASTEST_GROWTH);
            batch = (batch as f64 * growth) as u64;
        }
    }

    /// Takes one of `turns` shares of the repeats. `trial` runs a batch and returns its time.
    pub fn repeat(
        &self,
        timing: &mut Timing,
        turns: u32,
        mut trial: impl FnMut(u64) -> Result<Duration>,
    ) -> Result {
        let (started, enough) = (Instant::now(), timing.repeats + FEWEST_REPEATS);
        while timing.repeats < enough || started.elapsed() < self.budget / 2 / turns {
            timing.record(trial(timing.batch)?);
        }
        Ok(())
    }
}
