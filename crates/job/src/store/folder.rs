//! A job's folder, which one run at a time may use.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use same_file::Handle;

use super::{Disk, StoreError};
use crate::{Result, Settings, Watcher, files};

const LOCK: &str = "lock";
/// What a running job shows to `status`. It is out of date once the lock is released.
const STATUS: &str = "status.json";

/// The folder of one job. It is made and locked when first needed, and removed if it is left empty.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// The job's name, which each of its files carries.
    pub(super) owner: String,
    disk: Arc<dyn Disk>,
    claim: Mutex<Option<Claim>>,
}

#[derive(Debug)]
struct Claim {
    /// The operating system releases this lock when the process ends, however it ends.
    lock: Handle,
    /// How many of the folders above this one were made for it.
    parents_made: usize,
}

impl Folder {
    /// The folder of the job called `name`. Touches nothing yet.
    pub fn new(name: String, settings: &Settings) -> Self {
        let (path, disk) = (settings.dir.join(&name), Arc::clone(&settings.disk));
        Self { path, owner: name, disk, claim: Mutex::new(None) }
    }

    /// Makes and locks the folder, unless this run holds it already. A folder that was deleted
    /// during the run is made again, or no later save could succeed.
    pub fn claim(&self) -> Result<()> {
        let mut claim = self.claim.lock();
        if claim.as_ref().is_some_and(|claim| self.still_holds(claim)) {
            return Ok(());
        }
        let is_missing = |parent: &&Path| !parent.as_os_str().is_empty() && !parent.exists();
        let parents_made = self.path.ancestors().skip(1).take_while(is_missing).count();
        let lock = lock(&self.path).map_err(|source| match source.kind() {
            ErrorKind::WouldBlock => StoreError::Busy { folder: self.path.clone() },
            _ => StoreError::BadFolder { folder: self.path.clone(), source },
        })?;
        *claim = Some(Claim { lock, parents_made });
        // A run that was killed leaves its status, and perhaps a hidden, partial file.
        self.remove_where(|name| name.starts_with('.') || name.starts_with("status."))
    }

    /// Whether this run has claimed the folder.
    pub fn is_claimed(&self) -> bool {
        self.claim.lock().is_some()
    }

    fn still_holds(&self, claim: &Claim) -> bool {
        match Handle::from_path(self.file(LOCK)) {
            Ok(found) => found == claim.lock,
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path of a file in the folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The names of the files in the folder.
    pub fn names(&self) -> Result<Vec<String>> {
        Ok(file_names(&self.path).map_err(StoreError::io("list", &self.path))?)
    }

    /// The bytes that can still be written on the folder's disk.
    pub fn available_bytes(&self) -> Result<u64> {
        let available = self.disk.available(&self.path);
        Ok(available.map_err(StoreError::io("measure the disk of", &self.path))?)
    }

    /// Replaces a file with `parts`, wholly or not at all, and returns once that is durable.
    pub fn write(&self, name: &str, parts: &[&[u8]]) -> Result<()> {
        self.claim()?;
        let path = self.file(name);
        let written = self.disk.write(&path, parts).map_err(|error| match files::is_full(&error) {
            true => {
                let needed = parts.iter().map(|part| part.len() as u64).sum();
                StoreError::DiskFull { path: self.path.clone(), needed }
            }
            false => StoreError::io("write", &path)(error),
        });
        Ok(written?)
    }

    /// Deletes the files whose names are unwanted.
    pub fn remove_where(&self, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
        for name in self.names()?.into_iter().filter(|name| is_unwanted(name)) {
            let path = self.file(&name);
            files::remove(&path).map_err(StoreError::io("delete", &path))?;
        }
        Ok(())
    }

    /// Renames a file that cannot be used, so that nothing reads or deletes it again.
    pub fn set_aside(&self, name: &str, reason: &str, watcher: &dyn Watcher) -> Result<()> {
        let path = self.file(name);
        let mut kept_as = path.clone();
        while kept_as.symlink_metadata().is_ok() {
            kept_as.as_mut_os_string().push(".damaged");
        }
        files::rename(&path, &kept_as).map_err(StoreError::io("rename", &path))?;
        let (path, kept_as) = (path.display(), kept_as.display());
        watcher.warn(format_args!("{path} is damaged ({reason}); kept as {kept_as}"));
        Ok(())
    }

    /// Replaces what `status` shows, or with `None` removes it. A failure is not worth a word: the
    /// job itself complains of a folder that cannot be written.
    pub(crate) fn show_status(&self, status: Option<&[u8]>) {
        let _ = match status {
            Some(status) if self.claim().is_ok() => {
                files::replace_unsynced(&self.file(STATUS), status)
            }
            None if self.is_claimed() => files::remove(&self.file(STATUS)),
            _ => Ok(()),
        };
    }

    /// What a live run shows in a folder. Looking takes the lock for a moment, and creates nothing.
    pub(crate) fn read_status(folder: &Path) -> Option<Vec<u8>> {
        let status = files::read(&folder.join(STATUS)).ok()?;
        let lock = files::open_regular(&folder.join(LOCK)).ok()?;
        matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)).then_some(status)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // If the lock was deleted, whatever is there now may be another run's.
        if let Some(claim) = self.claim.lock().as_ref().filter(|claim| self.still_holds(claim)) {
            let _ = fs::remove_file(self.file(LOCK));
            // A folder that holds anything refuses to go.
            let _ = self.path.ancestors().take(1 + claim.parents_made).try_for_each(fs::remove_dir);
        }
    }
}

/// The names of the files in a folder; none if the folder is missing.
pub(super) fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in files::if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            names.extend(entry.file_name().into_string());
        }
    }
    Ok(names)
}

/// Tries again for a quarter of a second: a run that is ending deletes its lock file and folder,
/// which can undo any step here, and `status` holds the lock for a moment.
fn lock(folder: &Path) -> io::Result<Handle> {
    for retry in 0..8 {
        match try_lock(folder) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::WouldBlock) => {
                thread::sleep(Duration::from_millis(1 << retry));
            }
            result => return result,
        }
    }
    try_lock(folder)
}

fn try_lock(folder: &Path) -> io::Result<Handle> {
    if !folder.is_dir() {
        fs::create_dir_all(folder)?;
        files::sync_folder(&folder.join(".."))?;
    }
    let path = folder.join(LOCK);
    let file =
        files::retrying(|| File::options().read(true).append(true).create(true).open(&path))?;
    file.try_lock()?;
    let handle = Handle::from_file(file)?;
    if handle == Handle::from_path(&path)? { Ok(handle) } else { Err(ErrorKind::NotFound.into()) }
}
