//! A worker's sole use of one job's state.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::assignment::{Assignment, Task};
use crate::disk;
use crate::error::{Context, Error};
use crate::folder::Folder;
use crate::lock::ProcessLock;

/// A job that took less time is not worth the syncs that make its result safe at once.
const SHORT_JOB: Duration = Duration::from_secs(1);

/// A job that no other worker in the folder can run until this is dropped or its process dies.
#[derive(Debug)]
pub struct Claim {
    pub(crate) folder: Folder,
    job: Assignment,
    dir: PathBuf,
    lock: Option<ProcessLock>,
    /// When the job began, unless it resumes saved state.
    began: Option<Instant>,
    /// When the start value that this Cert runs on was written.
    pub(crate) cert_modified: Option<SystemTime>,
}

impl Claim {
    /// Locks the job and creates its folder, which is not synced.
    pub(crate) fn take(folder: &Folder, job: &Assignment) -> Result<Option<Self>, Error> {
        let dir = folder.job_dir(job);
        let lock = {
            let _guard = guard(folder)?;
            ProcessLock::try_take(&lock_of(&dir))?
        };
        let Some(lock) = lock else { return Ok(None) };
        let began = (!disk::exists(&dir)?).then(Instant::now);
        let (folder, job, cert_modified) = (folder.clone(), job.clone(), folder.cert_modified(job));
        let claim = Self { folder, job, dir, lock: Some(lock), began, cert_modified };
        fs::create_dir_all(&claim.dir).to("create", &claim.dir)?;
        Ok(Some(claim))
    }

    /// Whether the whole job has taken so little time that a crash may as well repeat it.
    pub(crate) fn is_short(&self) -> bool {
        self.began.is_some_and(|began| began.elapsed() < SHORT_JOB)
    }

    /// The job, as its line read when it was claimed.
    pub fn job(&self) -> &Assignment {
        &self.job
    }

    /// The folder for the job's checkpoints, proof residues and proof.
    pub fn dir(&self) -> &Path {
        &self.dir
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // The folder goes only if the job left nothing in it.
        let _ = fs::remove_dir(&self.dir);
        self.lock = None;
        // A lock file that stays is harmless, and the next sweep takes it.
        let _ = sweep(&self.folder);
    }
}

impl Folder {
    /// When a Cert's start value was written. That tells it from the next one, which has the same name.
    pub(crate) fn cert_modified(&self, job: &Assignment) -> Option<SystemTime> {
        let Task::Cert { .. } = job.task else { return None };
        fs::metadata(self.cert_file(job.exponent)).ok()?.modified().ok()
    }

    /// Whether a worker is running this job now.
    pub fn is_claimed(&self, job: &Assignment) -> bool {
        ProcessLock::is_held(&lock_of(&self.job_dir(job)))
    }
}

/// Removes the lock files that nobody holds.
pub(crate) fn sweep(folder: &Folder) -> Result<(), Error> {
    let _guard = guard(folder)?;
    let is_free = |path: &&PathBuf| {
        path.extension().is_some_and(|e| e == "lock") && !ProcessLock::is_held(path)
    };
    disk::list(&folder.jobs_dir())?.iter().filter(is_free).try_for_each(|path| disk::remove(path))
}

/// The lock that is held while lock files are opened or removed; otherwise two workers could lock two files of one name.
fn guard(folder: &Folder) -> Result<ProcessLock, Error> {
    ProcessLock::take(&folder.state_dir().join("jobs.lock"))
}

/// A job's lock lies beside its folder and not in it, since Windows will not rename a folder with an open file.
fn lock_of(job_dir: &Path) -> PathBuf {
    disk::suffixed(job_dir, ".lock")
}
