//! Tells the user what the scheduler does, through the front end and in the log, and waits while
//! the disk is full.

use std::collections::HashSet;
use std::fmt::Display;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use residuum_job::{Error, ErrorClass, Result, Watcher};

use super::log::Log;
use crate::{Assignment, Notice};

/// How soon a request to stop ends a wait.
const STOP_POLL: Duration = Duration::from_millis(50);
const RETRY_PAUSE: Duration = Duration::from_secs(3);

/// How the scheduler reaches its user.
pub struct FrontEnd<'a> {
    /// Hears the messages that concern no single job.
    pub watcher: &'a dyn Watcher,
    /// Makes the watcher of a job, which is told whether other jobs may run beside it.
    pub job_watcher: &'a (dyn Fn(&Assignment, bool) -> Box<dyn Watcher> + Sync),
    /// Is given each result, as a sentence and as its line of JSON.
    pub result: &'a (dyn Fn(&str, &str) -> Result<()> + Sync),
    /// Whether the user has asked for all jobs to save and stop.
    pub is_stopping: &'a (dyn Fn() -> bool + Sync),
}

pub struct Messages<'a> {
    pub front_end: &'a FrontEnd<'a>,
    deadline: Option<Instant>,
    /// `None` once the log has turned out to be another process's.
    log: Mutex<Option<Log>>,
    warned: Mutex<HashSet<String>>,
}

impl<'a> Messages<'a> {
    pub fn new(front_end: &'a FrontEnd<'a>, log: Log, deadline: Option<Instant>) -> Self {
        Self { front_end, deadline, log: Mutex::new(Some(log)), warned: Mutex::default() }
    }

    pub fn note(&self, line: impl Display) {
        self.front_end.watcher.note(&line);
        self.log("", line);
    }

    pub fn warn(&self, line: impl Display) {
        self.front_end.watcher.warn(&line);
        self.log("warning: ", line);
    }

    /// Warns of a trouble that is met again on every attempt, the first time only.
    pub fn warn_once(&self, line: impl Display) {
        if self.warned.lock().insert(line.to_string()) {
            self.warn(line);
        }
    }

    /// Lets [`warn_once`](Self::warn_once) speak again of troubles that come back.
    pub fn forget_warnings(&self) {
        self.warned.lock().clear();
    }

    /// Tells of an event in the work folder.
    pub fn notice(&self, notice: Notice<'_>) {
        match notice {
            Notice::Recorded { result, .. } => {
                self.front_end.watcher.note(notice);
                self.log("", format_args!("{notice}: {result}"));
            }
            _ if notice.is_warning() => self.warn(notice),
            _ => self.note(notice),
        }
    }

    /// Writes to the log alone. A line with a `level` such as "warning: " is synced, because the
    /// last warning before a machine freezes is the one that matters.
    pub fn log(&self, level: &str, line: impl Display) {
        let Some(log) = &mut *self.log.lock() else { return };
        let file = log.append(&format!("{level}{line}"));
        if let Err(error) =
            file.and_then(|file| if level.is_empty() { Ok(()) } else { file.sync_data() })
        {
            let complaint = format!("cannot write the log {}: {error}", log.path().display());
            if self.warned.lock().insert(complaint.clone()) {
                self.front_end.watcher.warn(complaint);
            }
        }
    }

    /// Leaves the log to the process that is already serving this worker.
    pub fn stop_logging(&self) {
        *self.log.lock() = None;
    }

    /// Whether a request to stop or the time limit has come.
    pub fn is_time_to_stop(&self) -> bool {
        (self.front_end.is_stopping)() || self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    /// Sleeps for `time`, unless it is time to stop.
    pub fn sleep(&self, time: Duration) {
        let started = Instant::now();
        while started.elapsed() < time && !self.is_time_to_stop() {
            thread::sleep(STOP_POLL);
        }
    }

    /// Takes a step, and if `waits`, takes it again for as long as the disk is full or the step is refused.
    pub fn retry<T, E: Into<Error>>(
        &self,
        waits: bool,
        mut step: impl FnMut() -> Result<T, E>,
    ) -> Result<T> {
        loop {
            match step() {
                Ok(value) => return Ok(value),
                Err(error) => self.wait_to_retry(error.into(), waits)?,
            }
        }
    }

    /// Returns when a step that failed is worth taking again, which is only if `waits`, and for a
    /// full disk or a file that another program may have open.
    pub fn wait_to_retry(&self, error: Error, waits: bool) -> Result<()> {
        if error.downcast_ref().is_some_and(crate::Error::is_refusal)
            && waits
            && !self.is_time_to_stop()
        {
            self.warn_once(format_args!("{error}; waiting, in case another program has it open"));
            self.sleep(RETRY_PAUSE);
            return Ok(());
        } else if error.class() != ErrorClass::DiskFull {
            return Err(error);
        }
        let problem =
            format!("{error} (`residuum status` lists any state that is no longer needed)");
        if !waits || self.is_time_to_stop() {
            return Err(Error::failed(format!(
                "{problem}; once there is room, the same command continues"
            )));
        }
        self.warn_once(format_args!("{problem}; waiting for room"));
        self.sleep(RETRY_PAUSE);
        Ok(())
    }
}
