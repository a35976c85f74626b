//! Counting an operation's work, and reporting it to a watcher.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use residuum_job::{Progress, Watcher};

use crate::{Error, Result};

const REPORT_EVERY: Duration = Duration::from_millis(100);
/// The whole is an estimate, which the work may pass.
const LAST_FRACTION: f64 = 0.99;

/// One operation's work, in bits of products, as all its threads count it.
pub(crate) struct Meter {
    expected: f64,
    done: AtomicU64,
    is_stopped: AtomicBool,
}

impl Meter {
    pub(crate) fn new(expected: f64) -> Self {
        Self { expected: expected.max(1.0), done: 0.into(), is_stopped: false.into() }
    }

    /// Counts work that is about to be done, unless the operation has been stopped.
    pub(crate) fn count(&self, bits: usize, reporter: Option<&mut Reporter>) -> Result<()> {
        let done = self.done.fetch_add(bits as u64, Relaxed);
        let fraction = (done as f64 / self.expected).min(LAST_FRACTION);
        if reporter.is_some_and(|reporter| reporter.report(fraction).is_break()) {
            self.stop();
        }
        if self.is_stopped.load(Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }
}

/// Calls a watcher when it is time to.
pub(crate) struct Reporter<'o> {
    pub(crate) watcher: Box<dyn Watcher + 'o>,
    /// When the current operation first counted work.
    pub(crate) began: Option<Instant>,
    /// When the watcher last let the work go on. It outlasts an operation, because a binding pays
    /// for each report.
    reported: Option<Instant>,
}

impl<'o> Reporter<'o> {
    pub(crate) fn new(watcher: impl Watcher + 'o) -> Self {
        Self { watcher: Box::new(watcher), began: None, reported: None }
    }

    fn report(&mut self, fraction: f64) -> ControlFlow<()> {
        let now = Instant::now();
        let began = *self.began.get_or_insert(now);
        if self.reported.is_none_or(|then| now - then >= REPORT_EVERY) {
            self.watcher.progress(Progress::steady(fraction, now - began))?;
            self.reported = Some(now);
        }
        ControlFlow::Continue(())
    }
}
