//! A worker's sole use of one job's state.

use std::fs;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Error;
use crate::folder::Folder;
use crate::job::Job;
use crate::lock::ProcessLock;

/// A job that no other worker in the folder can run until this is dropped or its process dies.
#[derive(Debug)]
pub struct Claim {
    pub(crate) folder: Folder,
    job: Job,
    dir: PathBuf,
    lock: Option<ProcessLock>,
}

impl Claim {
    pub(crate) fn take(folder: &Folder, job: &Job) -> Result<Option<Self>, Error> {
        let dir = folder.job_dir(job);
        let lock = {
            let _guard = guard(folder)?;
            ProcessLock::try_take(&lock_of(&dir))?
        };
        let Some(lock) = lock else { return Ok(None) };
        let claim = Self { folder: folder.clone(), job: job.clone(), dir, lock: Some(lock) };
        disk::create_dir(&claim.dir)?;
        Ok(Some(claim))
    }

    /// The job, as its line read when it was claimed.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The folder for its checkpoints, proof residues and proof.
    pub fn dir(&self) -> &Path {
        &self.dir
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Succeeds only for a job that left nothing.
        let _ = fs::remove_dir(&self.dir);
        self.lock = None;
        // A lock file that stays is harmless, and the next sweep takes it.
        let _ = sweep(&self.folder);
    }
}

impl Folder {
    /// Whether a worker is running this job now.
    pub fn is_claimed(&self, job: &Job) -> bool {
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

/// Held while lock files are opened or removed; otherwise two workers could lock two files of one name.
fn guard(folder: &Folder) -> Result<ProcessLock, Error> {
    ProcessLock::take(&folder.state_dir().join("jobs.lock"))
}

/// Beside the job's folder and not in it, since Windows will not rename a folder with an open file.
fn lock_of(job_dir: &Path) -> PathBuf {
    disk::suffixed(job_dir, ".lock")
}
