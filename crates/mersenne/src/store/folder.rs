//! A job's folder, which one run at a time may use.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use same_file::Handle;

use super::{Disk, sync_folder};
use crate::progress::Reporter;
use crate::{Error, Event, Result};

const LOCK: &str = "lock";

/// A folder that this run has locked. If it is empty when dropped, it is removed.
pub(crate) struct Folder {
    path: PathBuf,
    disk: Arc<dyn Disk>,
    /// The operating system releases this lock when the process ends, however it ends.
    lock: Handle,
    /// How many of the folders above this one were made for it.
    parents_made: usize,
}

impl Folder {
    /// Makes the folder if need be, and locks it.
    pub(crate) fn claim(path: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        let is_missing = |parent: &&Path| !parent.as_os_str().is_empty() && !parent.exists();
        let parents_made = path.ancestors().skip(1).take_while(is_missing).count();
        let lock = lock(path).map_err(|source| match source.kind() {
            ErrorKind::WouldBlock => Error::Busy { folder: path.to_owned() },
            _ => Error::BadFolder { folder: path.to_owned(), source },
        })?;
        let folder = Self { path: path.to_owned(), disk, lock, parents_made };
        // A run that was killed while writing leaves a hidden, partial file.
        folder.remove_where(|name| name.starts_with('.'))?;
        Ok(folder)
    }

    /// Whether the folder, or at least its lock, has been deleted since it was claimed.
    pub(crate) fn is_lost(&self) -> bool {
        match Handle::from_path(self.file(LOCK)) {
            Ok(found) => found != self.lock,
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The names of the files here.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        let list = || {
            let mut names = Vec::new();
            for entry in fs::read_dir(&self.path)? {
                let entry = entry?;
                if !entry.file_type()?.is_dir() {
                    names.extend(entry.file_name().into_string());
                }
            }
            Ok(names)
        };
        list().map_err(Error::io("list", &self.path))
    }

    pub(crate) fn available_bytes(&self) -> Result<u64> {
        self.disk.available(&self.path).map_err(Error::io("measure the disk of", &self.path))
    }

    pub(crate) fn write(&self, name: &str, parts: &[&[u8]]) -> Result<PathBuf> {
        let path = self.file(name);
        match self.disk.write(&path, parts) {
            Ok(()) => Ok(path),
            Err(error) => Err(match error.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                    let needed = parts.iter().map(|part| part.len() as u64).sum();
                    Error::DiskFull { path: self.path.clone(), needed }
                }
                _ => Error::io("write", &path)(error),
            }),
        }
    }

    pub(crate) fn remove_where(&self, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
        for name in self.names()?.into_iter().filter(|name| is_unwanted(name)) {
            let path = self.file(&name);
            fs::remove_file(&path).map_err(Error::io("delete", &path))?;
        }
        Ok(())
    }

    /// Renames a damaged file, so that nothing here reads or deletes it again.
    pub(crate) fn set_aside(&self, name: &str, reason: String, to: &mut Reporter) -> Result<()> {
        let path = self.file(name);
        let mut kept_as = path.clone();
        while kept_as.symlink_metadata().is_ok() {
            kept_as.as_mut_os_string().push(".damaged");
        }
        fs::rename(&path, &kept_as).map_err(Error::io("rename", &path))?;
        to.event(Event::Damaged { path, reason, kept_as });
        Ok(())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Whatever is there now may be another run's.
        if self.is_lost() {
            return;
        }
        // Tidying only: a folder that holds anything refuses to go, which is as it should be.
        let _ = fs::remove_file(self.file(LOCK));
        let _ = self.path.ancestors().take(1 + self.parents_made).try_for_each(fs::remove_dir);
    }
}

fn lock(folder: &Path) -> io::Result<Handle> {
    // A run that is ending deletes its lock file and folder, which can undo any step here.
    let mut attempts_left = 8;
    loop {
        match try_lock(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound && attempts_left > 0 => {
                attempts_left -= 1;
            }
            result => return result,
        }
    }
}

fn try_lock(folder: &Path) -> io::Result<Handle> {
    if !folder.is_dir() {
        fs::create_dir_all(folder)?;
        sync_folder(&folder.join(".."))?;
    }
    let path = folder.join(LOCK);
    let file = File::options().read(true).append(true).create(true).open(&path)?;
    file.try_lock()?;
    let handle = Handle::from_file(file)?;
    if handle == Handle::from_path(&path)? { Ok(handle) } else { Err(ErrorKind::NotFound.into()) }
}
