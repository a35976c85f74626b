//! The two kinds of lock in a work folder.
//!
//! A [`SharedLock`] is GIMPS's convention: whoever creates `F.lck` may use `F`. It outlives a crash, so
//! ours carry a mark. A [`ProcessLock`] belongs to the operating system, which drops it when its holder
//! dies. Only the holder of a worker's process lock makes shared locks for that worker's files, so a
//! marked lock that it finds there was left by a dead process. No process id, clock or host name has to
//! be trusted for that, and none would survive a reboot or a container.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};

use residuum_job::files::open_regular;

use crate::disk;
use crate::error::{Context, Error};
use crate::notice::{Notice, Reporter};

const MARK: &str = "Locked by residuum";

/// `F.lck`, until dropped.
pub struct SharedLock(PathBuf);

impl SharedLock {
    /// Locks `file`, or reports the wait and gives `None` while another program holds its lock.
    pub fn try_take(file: &Path, reporter: &mut Reporter) -> Result<Option<Self>, Error> {
        Self::clear_ours(file, reporter)?;
        let path = disk::suffixed(file, ".lck");
        if !disk::exists(&path)? {
            // The lock is renamed into place with its mark synced. Created empty and then marked, it
            // could be left by a crash looking like AutoPrimeNet's, and would block everyone for ever.
            let draft = disk::draft_of(&path);
            let mark = format!("{MARK}, process {}\n", std::process::id());
            let taken = disk::write(&draft, mark.as_bytes())
                .and_then(|()| disk::rename_if_free(&draft, &path));
            if let Ok(true) = taken {
                return Ok(Some(Self(path)));
            }
            let _ = disk::remove(&draft);
            taken?;
        }
        reporter.wait_for_lock(&path);
        Ok(None)
    }

    /// Removes the lock on `file` if it has our mark. The caller holds the worker's process lock.
    pub fn clear_ours(file: &Path, reporter: &Reporter) -> Result<(), Error> {
        let path = disk::suffixed(file, ".lck");
        if is_marked(&path) {
            disk::remove(&path)?;
            reporter.tell(Notice::ClearedLock(&path));
        }
        disk::remove(&disk::draft_of(&path))
    }
}

/// A lock that we may not even read is someone else's.
fn is_marked(lock: &Path) -> bool {
    let mut start = [0; MARK.len()];
    let read = open_regular(lock).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == MARK.as_bytes()
}

impl Drop for SharedLock {
    fn drop(&mut self) {
        // A user may have deleted ours, and AutoPrimeNet made its own. If removal fails, the mark
        // gets the lock cleared next time.
        if is_marked(&self.0) {
            let _ = disk::remove(&self.0);
        }
    }
}

/// An operating-system lock on an empty file, until dropped.
#[derive(Debug)]
pub struct ProcessLock {
    _file: File,
}

impl ProcessLock {
    /// Takes the lock, or gives `None` while another process holds it.
    pub fn try_take(path: &Path) -> Result<Option<Self>, Error> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).to("lock", path),
        }
    }

    /// Waits for a lock that is only ever held for a few system calls.
    pub fn take(path: &Path) -> Result<Self, Error> {
        let file = open(path)?;
        file.lock().to("lock", path)?;
        Ok(Self { _file: file })
    }

    /// Whether a process holds the lock. Looking takes the lock for a moment, but creates nothing.
    pub fn is_held(path: &Path) -> bool {
        open_regular(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

fn open(path: &Path) -> Result<File, Error> {
    disk::open_to_write(path, OpenOptions::new().write(true)).to("create", path)
}
