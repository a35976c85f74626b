//! How far work has come, and the one interface through which it reports and is stopped.

use std::fmt::{self, Display};
use std::ops::ControlFlow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Follows work, on the thread that asked for it. A closure over [`Progress`] is a watcher.
pub trait Watcher: Send + Sync {
    /// Called up to ten times a second, and must not block. `Break` stops the work, and saves a job.
    fn progress(&self, progress: Progress) -> ControlFlow<()>;

    /// Called with each line for a log. A warning tells of something that went wrong, though the
    /// work goes on.
    fn message(&self, _line: &dyn Display, _is_warning: bool) {}
}

impl dyn Watcher + '_ {
    /// Sends a line for the log.
    pub fn note(&self, line: impl Display) {
        self.message(&line, false);
    }

    /// Sends a line about something that went wrong, though the work goes on.
    pub fn warn(&self, line: impl Display) {
        self.message(&line, true);
    }
}

impl<F: Fn(Progress) -> ControlFlow<()> + Send + Sync> Watcher for F {
    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        self(progress)
    }
}

/// A watcher that ignores everything and never stops the work.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Watcher for Silent {
    fn progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// How far a piece of work has come. Work leaves the fields that it has no use for at their defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The part that is done, from 0 to 1. It starts again for a proof, and falls back after a
    /// failed check.
    pub fraction: f64,
    /// The time still needed at the recent speed, once that is known.
    pub time_left: Option<Duration>,
    /// The seconds from a `fraction` of 0 to 1 at the recent speed, once that is known.
    pub pace: Option<f64>,
    /// The time spent, in this run and earlier ones.
    pub elapsed: Duration,
    /// The errors that were caught and corrected, in this run and earlier ones.
    pub errors: u64,
    /// What is under way, such as "building the proof", if the work has parts.
    pub stage: Option<String>,
    /// Whether a stop would lose this stage's work, because it cannot be saved.
    pub is_finishing: bool,
    /// The device and plan in use, for people.
    pub plan: String,
    /// The position of work that counts iterations.
    pub iterations: Option<Iterations>,
    /// GIMPS's credit for the whole work, if its speed is told in that unit.
    pub ghz_days: Option<f64>,
    /// The divisors found so far, in decimal.
    pub divisors: Vec<String>,
}

/// The position of work that counts iterations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Iterations {
    /// The iterations done.
    pub done: u64,
    /// The iterations in all.
    pub total: u64,
    /// The low 64 bits of the residue at the last passed check.
    pub res64: u64,
    /// The block length of the Gerbicz check, or 0.
    pub block_length: u64,
}

impl Progress {
    /// Work that has done this `fraction` at an even speed, in the time `elapsed`.
    pub fn steady(fraction: f64, elapsed: Duration) -> Self {
        let mut progress = Self { fraction, elapsed, ..Self::default() };
        progress.set_pace(Some(elapsed.as_secs_f64() / fraction));
        progress
    }

    /// The recent time of an iteration, in seconds.
    pub fn seconds_per_iteration(&self) -> Option<f64> {
        Some(self.pace.filter(|_| !self.is_finishing)? / self.iterations?.total as f64)
    }

    /// The recent speed in GIMPS's unit.
    pub fn ghz_days_per_day(&self) -> Option<f64> {
        Some(self.ghz_days? * 86_400.0 / self.pace?)
    }

    /// Where the work stands, such as "iteration 1000" or "12.50%".
    pub(crate) fn position(&self) -> String {
        match self.iterations {
            Some(iterations) => format!("iteration {}", iterations.done),
            None => format!("{:.2}%", 100.0 * self.fraction),
        }
    }

    /// Sets the [`pace`](Self::pace), and the time left that follows from it.
    pub fn set_pace(&mut self, pace: Option<f64>) {
        self.pace = pace.filter(|pace| pace.is_normal());
        let left = |pace| Duration::try_from_secs_f64(pace * (1.0 - self.fraction)).ok();
        self.time_left = self.pace.and_then(left);
    }
}

/// The stage, the part done, the speed, the time left and any errors.
impl Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stage.iter().try_for_each(|stage| write!(f, "{stage}, "))?;
        // A test of weeks would otherwise show 0.00% for its first minutes.
        let decimals = if self.fraction > 0.0 && self.fraction < 0.001 { 4 } else { 2 };
        write!(f, "{:.decimals$}%", 100.0 * self.fraction)?;
        if let Some(Iterations { done, total, .. }) = self.iterations.filter(|_| !self.is_finishing)
        {
            write!(f, " ({done} of {total})")?;
        }
        self.seconds_per_iteration().iter().try_for_each(|&it| write!(f, ", {}", Speed(it)))?;
        self.ghz_days_per_day().iter().try_for_each(|it| write!(f, ", {it:.1} GHz-days a day"))?;
        self.time_left.iter().try_for_each(|&time| write!(f, ", {} left", RoughTime(time)))?;
        match self.errors {
            0 => Ok(()),
            1 => f.write_str(", 1 error corrected"),
            errors => write!(f, ", {errors} errors corrected"),
        }
    }
}

/// The seconds of one iteration, displayed for people.
pub struct Speed(pub f64);

impl Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1e-2 => write!(f, "{:.1} µs/iteration", self.0 * 1e6),
            _ => write!(f, "{:.1} ms/iteration", self.0 * 1e3),
        }
    }
}

/// A time, displayed in its two largest units.
pub struct RoughTime(pub Duration);

impl Display for RoughTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86400);
        match (days, hours, minutes) {
            (730.., ..) => write!(f, "{:.1} years", days as f64 / 365.25),
            (1.., ..) => write!(f, "{days}d {}h", hours % 24),
            (_, 1.., _) => write!(f, "{hours}h {}m", minutes % 60),
            (.., 1..) => write!(f, "{minutes}m {}s", seconds % 60),
            _ => write!(f, "{seconds}s"),
        }
    }
}
