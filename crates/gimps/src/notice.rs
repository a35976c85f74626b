//! What a worker tells the user about its folder.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::assignment::Assignment;
use crate::error::Error;
use crate::refusal::Mistake;

/// Most waits for another program last a moment, which is not worth a message.
const SILENT_WAIT: Duration = Duration::from_millis(900);
/// A program that keeps a file open for this long without writing may never close it.
const IDLE_WRITER: Duration = Duration::from_secs(30);

/// An event in the folder. Its `Display` is a message for the user.
#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// Another program has held this lock for a while.
    WaitingForLock(&'a Path),
    /// Another program has been writing this work file or add file for a while.
    WaitingForWriter(&'a Path),
    /// This lock was left by a run of Residuum that crashed.
    ClearedLock(&'a Path),
    /// This add file's lines are on their way into the work file.
    Added(&'a Path),
    /// This add file changes its encoding part way, and stays where it is.
    AddFileIsMixed(&'a Path),
    /// An add file cannot be read or is too large, and stays where it is.
    AddFileIsUnreadable(&'a Error),
    /// This results file ended in part of a line that Residuum did not write.
    HalfWrittenResult(&'a Path),
    /// This journal failed its checksum, or belongs to another job.
    DamagedJournal(&'a Path),
    /// This proof changed on disk after it was verified, and is not released.
    DamagedProof(&'a Path),
    /// A result is safe in the results file.
    Recorded {
        /// The finished job.
        job: &'a Assignment,
        /// The line that was appended.
        result: &'a str,
    },
    /// This proof is ready to upload.
    ProofReleased(&'a Path),
    /// This proof stays out of AutoPrimeNet's sight until its result has been sent.
    ProofHeld(&'a Path),
    /// This assignment's line came back after its result was written, and is removed again.
    AlreadyAnswered(&'a Assignment),
    /// A factor of this test's number has been found, so its line is removed.
    Needless(&'a Assignment),
}

impl Notice<'_> {
    /// Whether the user may have to act.
    pub fn is_warning(&self) -> bool {
        use Notice::{Added, ClearedLock, ProofHeld, ProofReleased, Recorded, WaitingForWriter};
        !matches!(
            self,
            Added(_)
                | ClearedLock(_)
                | ProofHeld(_)
                | ProofReleased(_)
                | Recorded { .. }
                | WaitingForWriter(_)
        )
    }
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WaitingForLock(lock) => write!(
                f,
                "waiting for {}, another program's lock; if that program is no longer running, delete the file",
                lock.display()
            ),
            Self::WaitingForWriter(file) => {
                write!(f, "waiting for another program to finish writing {}", file.display())
            }
            Self::ClearedLock(lock) => {
                write!(f, "removed {}, which an earlier run left behind", lock.display())
            }
            Self::Added(file) => {
                write!(f, "moving the lines of {} into the work file", file.display())
            }
            Self::AddFileIsMixed(file) => {
                write!(f, "{} is left alone: {}", file.display(), Mistake::MixedEncodings)
            }
            Self::AddFileIsUnreadable(error) => write!(f, "{error}; the file is left alone"),
            Self::HalfWrittenResult(file) => write!(
                f,
                "{} ended in a half-written line, which stays; the new result starts below it",
                file.display()
            ),
            Self::DamagedJournal(file) => write!(
                f,
                "{} is damaged or belongs to another job, so its job resumes from the last checkpoint",
                file.display()
            ),
            Self::DamagedProof(file) => write!(
                f,
                "a proof was damaged on disk, and is not released; kept as {}",
                file.display()
            ),
            Self::Recorded { job, .. } => write!(f, "{job}: the result is written"),
            Self::ProofReleased(file) => write!(f, "the proof is {}", file.display()),
            Self::ProofHeld(file) => write!(
                f,
                "the proof is {}, and moves to the proof folder once AutoPrimeNet has sent its result",
                file.display()
            ),
            Self::Needless(job) => {
                write!(
                    f,
                    "{job}: the number has a factor and needs no test, so its line is removed"
                )
            }
            Self::AlreadyAnswered(job) => {
                write!(f, "{job}: this assignment already has its result, so its line is removed")
            }
        }
    }
}

/// Passes notices on, and keeps track of what the worker waits for, so that each wait is told once.
pub struct Reporter<'a> {
    notify: &'a dyn Fn(Notice),
    /// The files awaited in this pass over the folder. Each has the time at which its wait began,
    /// until the user has been told.
    waits: HashMap<PathBuf, Option<Instant>>,
    waits_of_last_pass: HashMap<PathBuf, Option<Instant>>,
    /// Whether any wait of this pass can be expected to end.
    pub is_waiting: bool,
}

impl<'a> Reporter<'a> {
    pub fn new(notify: &'a dyn Fn(Notice)) -> Self {
        Self {
            notify,
            waits: HashMap::new(),
            waits_of_last_pass: HashMap::new(),
            is_waiting: false,
        }
    }

    pub fn tell(&self, notice: Notice) {
        (self.notify)(notice);
    }

    pub fn begin_pass(&mut self) {
        (self.waits_of_last_pass, self.is_waiting) = (std::mem::take(&mut self.waits), false);
    }

    pub fn wait_for_lock(&mut self, lock: &Path) {
        self.is_waiting = true;
        self.wait(lock, Notice::WaitingForLock(lock));
    }

    /// Notes a wait for the writer of a file that has not changed for the time `idle`.
    pub fn wait_for_writer(&mut self, file: &Path, idle: Duration) {
        self.is_waiting |= idle < IDLE_WRITER;
        self.wait(file, Notice::WaitingForWriter(file));
    }

    fn wait(&mut self, path: &Path, notice: Notice) {
        let earlier = self.waits_of_last_pass.remove(path).unwrap_or(Some(Instant::now()));
        let began = self.waits.entry(path.to_owned()).or_insert(earlier);
        if began.take_if(|began| began.elapsed() >= SILENT_WAIT).is_some() {
            self.tell(notice);
        }
    }
}
