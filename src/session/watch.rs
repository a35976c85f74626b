//! One watcher in place of each crate's own observer.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Error, ErrorKind, Result};
use crate::{bigint, factor, mersenne, primes};

/// A binding pays for each report, with a wait for the interpreter's lock in Python.
const REPORT_EVERY: Duration = Duration::from_millis(100);

/// How far a piece of work has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The part that is done, from 0 to 1. It starts again for a proof, and falls back after a
    /// failed check.
    pub fraction: f64,
    /// At the speed so far, once that is known.
    pub time_left: Option<Duration>,
}

/// Follows a session's work, on the thread that asked for it. A closure over [`Progress`] is one.
pub trait Watcher: Send + Sync {
    /// Called up to ten times a second. `Break` ends the work with [`ErrorKind::Stopped`].
    fn progress(&self, progress: Progress) -> ControlFlow<()>;

    /// Called with each line for a log. A warning tells of something that went wrong, though the
    /// work goes on.
    fn message(&self, _line: &dyn Display, _is_warning: bool) {}
}

impl<F: Fn(Progress) -> ControlFlow<()> + Send + Sync> Watcher for F {
    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        self(progress)
    }
}

/// Every crate's observer, passing on to a watcher.
#[derive(Clone, Default)]
pub(super) struct Relay {
    watcher: Option<Arc<dyn Watcher>>,
    /// When the watcher last let the work go on.
    reported: Option<Instant>,
}

impl Relay {
    pub fn to(watcher: impl Watcher + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), reported: None }
    }

    /// Reports work that began at `began` and goes at an even speed.
    pub fn steady(&mut self, began: Instant, fraction: f64) -> ControlFlow<()> {
        self.report(fraction, bigint::Progress::steady(fraction, began.elapsed()).time_left)
    }

    /// The same, with an error if it is time to stop.
    pub fn go_on(&mut self, began: Instant, fraction: f64) -> Result<()> {
        match self.steady(began, fraction) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::new(ErrorKind::Stopped, "stopped before the end")),
        }
    }

    /// Does `total` steps, giving `work` the first and the number of up to `most` at a time.
    pub fn in_slices(
        &mut self,
        total: u64,
        most: u64,
        mut work: impl FnMut(u64, u64) -> Result<()>,
    ) -> Result<()> {
        let (began, mut done) = (Instant::now(), 0);
        while done < total {
            if done > 0 {
                self.go_on(began, done as f64 / total as f64)?;
            }
            let count = most.min(total - done);
            work(done, count)?;
            done += count;
        }
        Ok(())
    }

    pub fn tell(&self, line: impl Display, is_warning: bool) {
        self.watcher.iter().for_each(|watcher| watcher.message(&line, is_warning));
    }

    fn report(&mut self, fraction: f64, time_left: Option<Duration>) -> ControlFlow<()> {
        let is_due = || self.reported.is_none_or(|then| then.elapsed() >= REPORT_EVERY);
        if let Some(watcher) = self.watcher.as_ref().filter(|_| is_due()) {
            watcher.progress(Progress { fraction, time_left })?;
            self.reported = Some(Instant::now());
        }
        ControlFlow::Continue(())
    }

    fn tell_of_resuming(&self, folder: &Path) {
        self.tell(format_args!("resuming from {}", folder.display()), false);
    }
}

impl mersenne::Observer for Relay {
    fn progress(&mut self, progress: &mersenne::Progress) -> ControlFlow<()> {
        self.report(progress.done as f64 / progress.total.max(1) as f64, progress.time_left())
    }

    fn event(&mut self, event: &mersenne::Event) {
        self.tell(event, event.is_warning());
    }
}

impl factor::Observer for Relay {
    fn progress(&mut self, progress: &factor::Progress) -> ControlFlow<()> {
        self.report(progress.fraction(), progress.time_left())
    }

    fn event(&mut self, event: &factor::Event) {
        self.tell(event, event.is_warning());
    }
}

impl factor::JobObserver for Relay {
    fn resumed(&mut self, _: &factor::Progress, folder: &Path) {
        self.tell_of_resuming(folder);
    }
}

impl primes::JobObserver for Relay {
    fn recovering(&mut self, fault: &primes::Fault) {
        self.tell(format_args!("{fault}; {}", fault.remedy()), true);
    }

    fn counting(&mut self, progress: &primes::Progress) -> ControlFlow<()> {
        self.report(progress.fraction, progress.time_left)
    }

    fn resumed(&mut self, _: f64, folder: &Path) {
        self.tell_of_resuming(folder);
    }
}

impl bigint::Watcher for Relay {
    fn progress(&self, progress: bigint::Progress) -> ControlFlow<()> {
        self.clone().report(progress.fraction, progress.time_left)
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        self.tell(line, is_warning);
    }
}
