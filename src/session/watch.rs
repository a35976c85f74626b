//! Passes a session's progress and messages on to its watcher.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Error, Progress, Result, Watcher};

/// A binding pays for each report, with a wait for the interpreter's lock in Python.
const REPORT_EVERY: Duration = Duration::from_millis(100);

/// A watcher that passes on to the session's, if there is one, at most ten reports a second.
#[derive(Default)]
pub(super) struct Relay {
    watcher: Option<Arc<dyn Watcher>>,
    /// When the watcher last let the work go on.
    reported: Mutex<Option<Instant>>,
}

impl Relay {
    pub fn to(watcher: impl Watcher + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..Self::default() }
    }

    /// Reports work that began at `began` and goes at an even speed, and fails if it is time to stop.
    pub fn go_on(&self, began: Instant, fraction: f64) -> Result<()> {
        let is_stopped = self.progress(Progress::steady(fraction, began.elapsed())).is_break();
        if is_stopped { Err(Error::stopped()) } else { Ok(()) }
    }

    /// Does `total` steps, giving `work` the first and the number of up to `most` at a time.
    pub fn in_slices(
        &self,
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
        self.message(&line, is_warning);
    }
}

impl Clone for Relay {
    fn clone(&self) -> Self {
        Self { watcher: self.watcher.clone(), ..Self::default() }
    }
}

impl Watcher for Relay {
    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        let is_due = || self.reported.lock().is_none_or(|then| then.elapsed() >= REPORT_EVERY);
        if let Some(watcher) = self.watcher.as_ref().filter(|_| is_due()) {
            watcher.progress(progress)?;
            *self.reported.lock() = Some(Instant::now());
        }
        ControlFlow::Continue(())
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        self.watcher.iter().for_each(|watcher| watcher.message(line, is_warning));
    }
}
