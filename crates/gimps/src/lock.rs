//! The two kinds of lock in a work folder.
//!
//! A [`SharedLock`] is GIMPS's convention: whoever creates `F.lck` may use `F`. It outlives a crash, so
//! ours carry a mark. A [`ProcessLock`] belongs to the operating system, which drops it when its holder
//! dies. Only the holder of a worker's process lock makes shared locks for that worker's files, so a
//! marked lock that it finds there was left by a dead process. No process id, clock or host name has to
//! be trusted for that, and none would survive a reboot or a container.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use crate::disk;
use crate::error::{Context, Error};
use crate::worker::{Notice, Observer};

const MARK: &str = "Locked by residuum";

pub const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Other programs' locks mostly last a moment, which is not worth a message.
const QUIET_RETRIES: u32 = 10;

/// `F.lck`, until dropped.
pub struct SharedLock(PathBuf);

impl SharedLock {
    /// Waits for as long as another program holds the lock, or until the observer says to stop.
    pub fn take(file: &Path, observer: &dyn Observer) -> Result<Self, Error> {
        Self::clear_ours(file, observer)?;
        let path = disk::suffixed(file, ".lck");
        // The lock is renamed into place with its mark synced. Created empty and then marked, it could
        // be left by a crash looking like AutoPrimeNet's, and would block everyone for ever.
        let draft = disk::draft_of(&path);
        let mark = format!("{MARK}, process {}\n", std::process::id());
        let taken = disk::write(&draft, mark.as_bytes())
            .and_then(|()| wait_to_rename(&draft, &path, observer));
        if taken.is_err() {
            let _ = disk::remove(&draft);
        }
        taken.map(|()| Self(path))
    }

    /// Removes the lock on `file` if it has our mark. The caller holds the worker's process lock.
    pub fn clear_ours(file: &Path, observer: &dyn Observer) -> Result<(), Error> {
        let path = disk::suffixed(file, ".lck");
        if is_marked(&path) {
            disk::remove(&path)?;
            observer.notice(Notice::ClearedLock(&path));
        }
        disk::remove(&disk::draft_of(&path))
    }
}

fn wait_to_rename(draft: &Path, lock: &Path, observer: &dyn Observer) -> Result<(), Error> {
    let mut retries = 0u32;
    while !disk::rename_if_free(draft, lock).to("create", lock)? {
        if observer.should_stop() {
            return Err(Error::Stopped(lock.to_owned()));
        }
        retries = retries.saturating_add(1);
        if retries == QUIET_RETRIES {
            observer.notice(Notice::WaitingForLock(lock));
        }
        sleep(RETRY_PAUSE);
    }
    Ok(())
}

/// A lock that we may not even read is someone else's.
fn is_marked(lock: &Path) -> bool {
    disk::read(lock).is_ok_and(|bytes| bytes.starts_with(MARK.as_bytes()))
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
    /// `None` if another holds it.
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

    /// Whether a process holds it. Looking takes the lock for a moment, but creates nothing.
    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

fn open(path: &Path) -> Result<File, Error> {
    OpenOptions::new().write(true).create(true).truncate(false).open(path).to("create", path)
}
