//! The one process that serves a work file.

use std::fmt;
use std::path::Path;
use std::thread::sleep;

use crate::claim::{self, Claim};
use crate::error::Error;
use crate::folder::Folder;
use crate::job::Job;
use crate::line::Mistake;
use crate::lock::{ProcessLock, RETRY_PAUSE, SharedLock};
use crate::result::Outcome;
use crate::work_file::{WorkFile, with_last_line_end};
use crate::{add, disk, finish, results_file};

/// Hears what happens in the folder, and can end a wait.
pub trait Observer {
    /// Something that the user should know.
    fn notice(&self, notice: Notice<'_>);

    /// Whether to give up waiting for a lock, with [`Error::Stopped`].
    fn should_stop(&self) -> bool;
}

/// An event in the folder. Its `Display` is a message for the user.
#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// Another program has held this lock for a while.
    WaitingForLock(&'a Path),
    /// This lock was left by a dead run of ours.
    ClearedLock(&'a Path),
    /// This add file's lines are now in the work file.
    Added(&'a Path),
    /// This add file holds zero bytes, and stays where it is. Comes each time the file is looked at.
    AddFileIsNotText(&'a Path),
    /// An add file cannot be read, and stays where it is. Comes each time the file is looked at.
    AddFileIsUnreadable(&'a Error),
    /// This results file ended in part of a line that was not ours to complete.
    HalfWrittenResult(&'a Path),
    /// This journal failed its checksum.
    DamagedJournal(&'a Path),
    /// This proof changed on disk after it was verified, and is not released.
    DamagedProof(&'a Path),
    /// A result is safe in the results file.
    Recorded {
        /// The finished job.
        job: &'a Job,
        /// Its result line.
        result: &'a str,
    },
    /// This proof is ready to upload.
    ProofReleased(&'a Path),
    /// This assignment's line came back after its result was written, and was removed again.
    AlreadyAnswered(&'a Job),
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WaitingForLock(lock) => write!(
                f,
                "waiting for {}, another program's lock; if that program is no longer running, delete the file",
                lock.display()
            ),
            Self::ClearedLock(lock) => {
                write!(f, "removed {}, which an earlier run left behind", lock.display())
            }
            Self::Added(file) => {
                write!(f, "moved the lines of {} into the work file", file.display())
            }
            Self::AddFileIsNotText(file) => {
                write!(f, "{} is left alone, because {}", file.display(), Mistake::ZeroBytes)
            }
            Self::AddFileIsUnreadable(error) => write!(f, "{error}; it is left alone"),
            Self::HalfWrittenResult(file) => {
                write!(
                    f,
                    "{} ended in a half-written line, which stays; the new result starts below it",
                    file.display()
                )
            }
            Self::DamagedJournal(file) => {
                write!(f, "{} is damaged, so that job goes back to its saved state", file.display())
            }
            Self::DamagedProof(file) => write!(
                f,
                "a proof was damaged on disk, and is not released; kept as {}",
                file.display()
            ),
            Self::Recorded { job, .. } => write!(f, "{job}: the result is written"),
            Self::ProofReleased(file) => write!(f, "the proof is {}", file.display()),
            Self::AlreadyAnswered(job) => {
                write!(f, "{job}: this assignment already has its result, so its line was removed")
            }
        }
    }
}

/// Sole use of a worker's files, until dropped.
///
/// Every method may be called again after an error, or in a new process after a crash.
pub struct Worker<'a> {
    folder: Folder,
    observer: &'a dyn Observer,
    _lock: ProcessLock,
}

/// `status` holds the lock for a moment to see if it is free, and a killed run takes a while to let go.
const START_RETRIES: u32 = 40;

impl<'a> Worker<'a> {
    /// Takes over the worker's files, and clears the locks that a dead run left on them.
    pub fn open(folder: Folder, observer: &'a dyn Observer) -> Result<Self, Error> {
        disk::create_dir(&folder.state_dir())?;
        disk::create_dir(&folder.jobs_dir())?;
        let mut retries = 0..START_RETRIES;
        let lock = loop {
            match (ProcessLock::try_take(&folder.worker_lock())?, retries.next()) {
                (Some(lock), _) => break lock,
                (None, Some(_)) => sleep(RETRY_PAUSE),
                (None, None) => return Err(Error::InUse(folder.work_file())),
            }
        };
        for file in [folder.work_file(), folder.results_file()].iter().chain(&folder.add_files()) {
            SharedLock::clear_ours(file, observer)?;
        }
        claim::sweep(&folder)?;
        Ok(Self { folder, observer, _lock: lock })
    }

    /// Where its files are.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Puts away any finished job, moves in the add files, and reads the work file under its lock.
    pub fn refresh(&self) -> Result<WorkFile, Error> {
        self.settle()?;
        let path = self.folder.work_file();
        let lock = SharedLock::take(&path, self.observer)?;
        add::merge(&self.folder, &lock, self.observer)?;
        let bytes = disk::read(&path)?;
        let work = WorkFile::from_bytes(&bytes);
        // Otherwise the next line that AutoPrimeNet appends would run into the last and spoil both.
        let ended = with_last_line_end(bytes.clone());
        if ended.len() > bytes.len() && !work.queue().is_empty() {
            disk::append(&path, &ended[bytes.len()..])?;
        }
        Ok(work)
    }

    /// Whether an add file waits for [`refresh`](Self::refresh). Takes no lock.
    pub fn has_lines_to_add(&self) -> Result<bool, Error> {
        add::is_pending(&self.folder, self.observer)
    }

    /// Removes the job's line if we have written a result under its AID, and says whether it did.
    /// An editor that was open while the job finished brings such a line back when it saves.
    pub fn remove_if_answered(&self, job: &Job) -> Result<bool, Error> {
        let is_answered = results_file::has_answer(&self.folder, job)?;
        if is_answered {
            let lock = SharedLock::take(&self.folder.work_file(), self.observer)?;
            finish::remove_line(&self.folder, job, &lock)?;
            self.observer.notice(Notice::AlreadyAnswered(job));
        }
        Ok(is_answered)
    }

    /// Takes the job's state for this worker; `None` while another worker runs the same test.
    pub fn claim(&self, job: &Job) -> Result<Option<Claim>, Error> {
        Claim::take(&self.folder, job)
    }

    /// Makes the outcome safe on disk, without waiting for any lock, and returns its result line.
    /// [`settle`](Self::settle) or [`refresh`](Self::refresh) then puts it away, in this process or a later one.
    pub fn commit(&self, claim: &Claim, outcome: &Outcome) -> Result<String, Error> {
        finish::commit(claim, outcome)
    }

    /// For each committed job: appends the result, removes the line, releases the proof, and deletes the state.
    pub fn settle(&self) -> Result<(), Error> {
        finish::settle(&self.folder, self.observer)
    }
}
