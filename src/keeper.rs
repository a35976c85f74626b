//! When a job whose state is one small record saves it.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::mersenne::{Error, Event, Observer, Record, RecordFolder, Settings};

/// A job that may take longer than this makes sure first that it can save.
const SHORT_SECONDS: f64 = 5.0;
/// After a failed save, the next try comes at least this soon.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// How a run ended.
pub(crate) enum Ending {
    Done,
    Stopped,
    /// The request was bad, and nothing was done.
    Refused,
    Failed {
        has_progress: bool,
    },
}

pub(crate) struct Keeper<'a> {
    settings: &'a Settings,
    folder: RecordFolder,
    is_share: bool,
    has_state: bool,
    due: Option<Instant>,
}

impl<'a> Keeper<'a> {
    /// Touches nothing yet.
    pub fn new(path: PathBuf, is_share: bool, settings: &'a Settings) -> Self {
        Self { settings, folder: RecordFolder::new(path), is_share, has_state: false, due: None }
    }

    /// As [`RecordFolder::load`].
    pub fn load<R: Record>(
        &mut self,
        check: impl Fn(&R) -> Result<(), &'static str>,
        observer: &mut dyn Observer,
    ) -> Result<Option<R>, Error> {
        let state = self.folder.load(check, observer)?;
        self.has_state = state.is_some();
        Ok(state)
    }

    /// Begins a run that would take each of its devices about these `seconds` alone. It fails now if
    /// it would need to save and cannot.
    pub fn begin(&mut self, seconds: impl IntoIterator<Item = f64>) -> Result<(), Error> {
        let seconds = seconds.into_iter().map(f64::recip).sum::<f64>().recip();
        self.due = Instant::now().checked_add(self.settings.save_every);
        let will_save = self.is_share || self.settings.always_record || seconds > SHORT_SECONDS;
        if will_save { self.folder.claim() } else { Ok(()) }
    }

    /// Whether it is time for [`save_or_warn`](Self::save_or_warn).
    pub fn is_due(&self) -> bool {
        self.due.is_some_and(|due| Instant::now() >= due)
    }

    /// Whether the folder holds a state.
    pub fn has_state(&self) -> bool {
        self.has_state
    }

    /// `Break` once the deadline has passed.
    pub fn go_on(&self) -> ControlFlow<()> {
        match self.settings.deadline {
            Some(deadline) if Instant::now() >= deadline => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    }

    /// Saves if it can. The run goes on either way.
    pub fn save_or_warn(&mut self, state: &impl Record, observer: &mut dyn Observer) {
        let saved = self.folder.save(state).map_err(|it| observer.event(&Event::NotSaved(it)));
        let interval = self.settings.save_every;
        let interval = if saved.is_ok() { interval } else { interval.min(RETRY_AFTER) };
        self.due = Instant::now().checked_add(interval);
        self.has_state |= saved.is_ok();
    }

    /// Saves what the run leaves, unless it was short. A finished job's state is its answer.
    pub fn end(
        &mut self,
        ending: Ending,
        state: &impl Record,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        match ending {
            Ending::Stopped => self.folder.save(state)?,
            Ending::Refused => {}
            // A share is of no use but on disk.
            Ending::Done if self.is_share => self.folder.save(state)?,
            Ending::Done if !self.has_state && !self.settings.always_record => {}
            Ending::Failed { has_progress: false } if !self.has_state => {}
            _ => self.save_or_warn(state, observer),
        }
        Ok(())
    }
}
