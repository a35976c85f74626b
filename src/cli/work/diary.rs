//! Tells the user what `work` does, on the console and in the log, and knows when to stop.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use residuum::gimps::Notice;

use super::log::Log;
use crate::cli::console::Console;
use crate::cli::failure::{Failure, Result};
use crate::cli::signals::StopSignal;

pub struct Diary<'a> {
    pub console: &'a Console,
    pub signal: StopSignal,
    deadline: Option<Instant>,
    log: Mutex<Log>,
    /// Cleared when the log turns out to be another process's.
    is_logging: AtomicBool,
    warned: Mutex<HashSet<String>>,
}

impl<'a> Diary<'a> {
    pub fn new(
        console: &'a Console,
        log: PathBuf,
        signal: StopSignal,
        deadline: Option<Instant>,
    ) -> Self {
        Self {
            console,
            signal,
            deadline,
            log: Mutex::new(Log::new(log)),
            is_logging: true.into(),
            warned: Mutex::default(),
        }
    }

    pub fn note(&self, line: impl Display) {
        self.console.note(&line);
        self.record(line);
    }

    pub fn warn(&self, line: impl Display) {
        self.console.warn(&line);
        self.record_warning(line);
    }

    /// For a trouble that is met again on every attempt.
    pub fn warn_once(&self, line: impl Display) {
        if self.is_new(line.to_string()) {
            self.warn(line);
        }
    }

    /// Lets [`warn_once`](Self::warn_once) speak again of troubles that come back.
    pub fn forget_warnings(&self) {
        self.warned.lock().clear();
    }

    fn is_new(&self, line: String) -> bool {
        self.warned.lock().insert(line)
    }

    /// Writes to the log alone.
    pub fn record(&self, line: impl Display) {
        self.append(&line.to_string(), false);
    }

    /// Synced, because the last warning before a machine freezes is the one that matters.
    pub fn record_warning(&self, line: impl Display) {
        self.append(&format!("warning: {line}"), true);
    }

    /// Logs what the console hears of from a job's watcher.
    pub fn record_event(&self, job: impl Display, event: impl Display, is_warning: bool) {
        let line = format_args!("{job}: {event}");
        if is_warning { self.record_warning(line) } else { self.record(line) }
    }

    /// Logs why the command ends; the console hears of it from `main`.
    pub fn record_end(&self, ended: &Result) {
        match ended {
            Ok(()) => self.record("ended"),
            Err(Failure::Stopped(message)) => self.record(message),
            Err(Failure::Failed(message) | Failure::BadRequest(message)) => {
                self.append(&format!("error: {message}"), true);
            }
        }
    }

    /// Leaves the log to the process that is already serving this worker.
    pub fn stop_logging(&self) {
        self.is_logging.store(false, Ordering::Relaxed);
    }

    fn append(&self, line: &str, is_synced: bool) {
        if !self.is_logging.load(Ordering::Relaxed) {
            return;
        }
        let mut log = self.log.lock();
        let written =
            log.append(line).and_then(|file| if is_synced { file.sync_data() } else { Ok(()) });
        if let Err(error) = written {
            let complaint = format!("cannot write the log {}: {error}", log.path().display());
            if self.is_new(complaint.clone()) {
                self.console.warn(complaint);
            }
        }
    }

    /// Whether a signal or the time limit has come.
    pub fn is_time_to_stop(&self) -> bool {
        self.signal.is_raised() || self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    /// Tells of an event in the work folder.
    pub fn notice(&self, notice: Notice<'_>) {
        match notice {
            Notice::Recorded { result, .. } => {
                self.console.note(notice);
                self.record(format_args!("{notice}: {result}"));
            }
            _ if notice.is_warning() => self.warn(notice),
            _ => self.note(notice),
        }
    }
}
