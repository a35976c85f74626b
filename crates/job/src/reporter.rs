//! Keeps a run's [`Progress`] current, shows it, and says when to stop.

use std::time::{Duration, Instant};

use crate::status::Publisher;
use crate::{Error, Progress, Result, Watcher};

/// Long enough to hide the pauses of checks and saves from the time left.
const SPEED_MEMORY_SECONDS: f64 = 60.0;

/// Keeps a run's [`Progress`] current, and shows it to the watcher and to `status`.
pub struct Reporter<'a> {
    /// Hears of the run.
    pub watcher: &'a dyn Watcher,
    /// What the next report shows. The reporter keeps its fraction and its times.
    pub progress: Progress,
    pub(crate) publisher: Option<Publisher>,
    deadline: Option<Instant>,
    /// Whether this run has done work that can be saved, which the deadline waits for.
    has_advanced: bool,
    speed: RecentSpeed,
    updated: Instant,
}

impl<'a> Reporter<'a> {
    /// A reporter for work that is to stop when the watcher asks, or at the `deadline`.
    pub fn new(watcher: &'a dyn Watcher, deadline: Option<Instant>) -> Self {
        Self {
            watcher,
            progress: Progress::default(),
            publisher: None,
            deadline,
            has_advanced: false,
            speed: RecentSpeed::new(SPEED_MEMORY_SECONDS),
            updated: Instant::now(),
        }
    }

    /// Says which device and plan do the work from now on.
    pub fn start_on(&mut self, plan: String) {
        self.watcher.note(format_args!("running on {plan}"));
        self.progress.plan = plan;
    }

    /// Begins a last stage, whose work cannot be saved, at a fraction of 0.
    pub fn begin_finishing(&mut self, stage: &str) {
        self.speed = RecentSpeed::new(SPEED_MEMORY_SECONDS);
        (self.progress.stage, self.progress.is_finishing) = (Some(stage.to_owned()), true);
        self.progress.pace = None;
        self.restart_at(0.0);
    }

    /// Goes to `fraction` after a start-up or a rollback, whose time says nothing of the speed.
    pub fn restart_at(&mut self, fraction: f64) {
        self.count_time();
        self.progress.fraction = fraction;
        self.progress.set_pace(self.progress.pace);
    }

    /// Counts the work up to `fraction` as done in the time since the last call.
    pub fn advance_to(&mut self, fraction: f64) {
        let gain = fraction - self.progress.fraction;
        if gain < 0.0 {
            return self.restart_at(fraction);
        }
        let time = self.count_time();
        self.speed.record(gain, time);
        self.progress.fraction = fraction;
        self.progress.set_pace(self.speed.seconds_per_unit().or(self.progress.pace));
        self.has_advanced |= gain > 0.0 && !self.progress.is_finishing;
    }

    /// Shows the progress, and fails with [`Error::stopped`] if it is time to stop.
    pub fn report(&mut self) -> Result<()> {
        self.publish();
        let is_asked = self.watcher.progress(self.progress.clone()).is_break();
        let is_late = self.has_advanced && self.deadline.is_some_and(|end| Instant::now() >= end);
        if is_asked || is_late { Err(Error::stopped()) } else { Ok(()) }
    }

    pub(crate) fn publish(&mut self) {
        self.publisher.iter_mut().for_each(|publisher| publisher.show(&self.progress));
    }

    fn count_time(&mut self) -> Duration {
        let time = std::mem::replace(&mut self.updated, Instant::now()).elapsed();
        self.progress.elapsed = self.progress.elapsed.saturating_add(time);
        time
    }
}

/// A time for each unit of work that follows recent measurements, each weighted by its length.
#[derive(Debug)]
pub struct RecentSpeed {
    memory_seconds: f64,
    seconds: f64,
    units: f64,
}

impl RecentSpeed {
    /// A measurement fades over about `memory_seconds` of later ones.
    pub fn new(memory_seconds: f64) -> Self {
        Self { memory_seconds, seconds: 0.0, units: 0.0 }
    }

    /// Takes in `units` of work that took `time`.
    pub fn record(&mut self, units: f64, time: Duration) {
        let kept = self.memory_seconds / (self.memory_seconds + time.as_secs_f64());
        self.seconds = self.seconds * kept + time.as_secs_f64();
        self.units = self.units * kept + units;
    }

    /// The recent time for a unit, once some work has been recorded.
    pub fn seconds_per_unit(&self) -> Option<f64> {
        (self.units > 0.0).then(|| self.seconds / self.units)
    }
}
