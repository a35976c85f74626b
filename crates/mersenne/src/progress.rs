//! The one interface through which a run reports and is stopped.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::{Error, ErrorCounts, Event, Res64, Result};

/// Follows a run. Both methods are called on the computing thread, so they must not block.
pub trait Observer {
    /// Called about five times a second, and more often for small exponents. `Break` saves the
    /// job and ends the run with [`Error::Stopped`].
    fn progress(&mut self, _progress: &Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Called for each thing worth a line in a log.
    fn event(&mut self, _event: &Event) {}
}

/// An observer that ignores everything and never stops a run.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Observer for Silent {}

/// The part of a job that [`Progress`] counts the steps of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// The test and its checks. A step is an iteration.
    #[default]
    Testing,
    /// Building a proof. A step is one saved residue.
    BuildingProof,
    /// Verifying a proof. A step is one squaring.
    VerifyingProof,
}

/// How far a run has come.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// What is being counted.
    pub stage: Stage,
    /// Steps done in this stage. It goes down after a failed check.
    pub done: u64,
    /// Steps in this stage.
    pub total: u64,
    /// Recent time for one step, with checks and idle time; `None` until one has been timed.
    pub seconds_per_step: Option<f64>,
    /// Time spent on the job, in this run and earlier ones.
    pub elapsed: Duration,
    /// Errors met in the job, in this run and earlier ones.
    pub errors: ErrorCounts,
    /// The residue at the last passed check.
    pub checked_res64: Res64,
    /// The block length of the Gerbicz check; 0 for LL.
    pub block_length: u64,
}

impl Progress {
    /// The time that this stage still needs at the recent speed.
    pub fn time_left(&self) -> Option<Duration> {
        let steps = self.total.saturating_sub(self.done) as f64;
        Duration::try_from_secs_f64(self.seconds_per_step? * steps).ok()
    }
}

/// A time per step that follows recent measurements, each weighted by its length.
#[derive(Debug)]
pub(crate) struct RecentSpeed {
    memory_seconds: f64,
    seconds: f64,
    steps: f64,
}

impl RecentSpeed {
    pub(crate) fn new(memory_seconds: f64) -> Self {
        Self { memory_seconds, seconds: 0.0, steps: 0.0 }
    }

    pub(crate) fn record(&mut self, steps: u64, time: Duration) {
        let kept = self.memory_seconds / (self.memory_seconds + time.as_secs_f64());
        self.seconds = self.seconds * kept + time.as_secs_f64();
        self.steps = self.steps * kept + steps as f64;
    }

    pub(crate) fn seconds_per_step(&self) -> Option<f64> {
        (self.steps > 0.0).then(|| self.seconds / self.steps)
    }
}

/// Long enough to hide the pauses of checks and saves from the time left.
const SPEED_MEMORY_SECONDS: f64 = 60.0;

/// Keeps a [`Progress`] current and shows it to the observer.
pub(crate) struct Reporter<'a> {
    observer: &'a mut dyn Observer,
    pub(crate) progress: Progress,
    deadline: Option<Instant>,
    /// The deadline waits for one iteration, so that repeating a limited run always ends the job.
    has_iterated: bool,
    speed: RecentSpeed,
    updated: Instant,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(observer: &'a mut dyn Observer, deadline: Option<Instant>) -> Self {
        Self {
            observer,
            progress: Progress::default(),
            deadline,
            has_iterated: false,
            speed: RecentSpeed::new(SPEED_MEMORY_SECONDS),
            updated: Instant::now(),
        }
    }

    pub(crate) fn begin(&mut self, stage: Stage, done: u64, total: u64) {
        self.advance(0);
        self.speed = RecentSpeed::new(SPEED_MEMORY_SECONDS);
        self.progress = Progress { stage, done, total, seconds_per_step: None, ..self.progress };
    }

    /// Counts `steps` more as done, in the time since the last call.
    pub(crate) fn advance(&mut self, steps: u64) {
        let time = std::mem::replace(&mut self.updated, Instant::now()).elapsed();
        self.speed.record(steps, time);
        self.progress.done += steps;
        self.progress.elapsed = self.progress.elapsed.saturating_add(time);
        self.progress.seconds_per_step = self.speed.seconds_per_step();
        self.has_iterated |= steps > 0 && self.progress.stage == Stage::Testing;
    }

    /// Shows the progress, and fails with [`Error::Stopped`] if it is time to stop.
    pub(crate) fn report(&mut self) -> Result<()> {
        let asked = self.observer.progress(&self.progress).is_break();
        let late = self.has_iterated && self.deadline.is_some_and(|end| Instant::now() >= end);
        if asked || late { Err(Error::Stopped) } else { Ok(()) }
    }

    pub(crate) fn event(&mut self, event: Event) {
        self.observer.event(&event);
    }
}
