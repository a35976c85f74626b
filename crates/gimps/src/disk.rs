//! Every change to the folder goes through here, so that each is synced before the next relies on it,
//! and so that tests can fail each one in turn.
//!
//! Drafts have fixed names, unlike ordinary temporary files: a crash then leaves one file that the next
//! run overwrites, and [`crate::add`] can tell from a draft how far it got.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Context, Error};

#[cfg(test)]
use crate::crash_tests::next_change;

#[cfg(not(test))]
fn next_change() -> io::Result<()> {
    Ok(())
}

/// `path` with `suffix` added to its whole name.
pub fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Where the next contents of `path` are prepared.
pub fn draft_of(path: &Path) -> PathBuf {
    suffixed(path, ".residuum-draft")
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub fn exists(path: &Path) -> Result<bool, Error> {
    path.try_exists().to("look for", path)
}

/// The file's bytes; none if it is missing.
pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if let Some(file) = if_present(File::open(path)).to("read", path)? {
        // Going by the length keeps a link to an endless device from filling memory.
        let read = file.metadata().and_then(|about| file.take(about.len()).read_to_end(&mut bytes));
        read.to("read", path)?;
    }
    Ok(bytes)
}

/// The CRC-32 of a file too large to read whole; `None` if it is missing.
pub fn checksum(path: &Path) -> Result<Option<u32>, Error> {
    let Some(mut file) = if_present(File::open(path)).to("read", path)? else { return Ok(None) };
    let (mut crc, mut buffer) = (crc32fast::Hasher::new(), vec![0; 1 << 20]);
    while let length @ 1.. = file.read(&mut buffer).to("read", path)? {
        crc.update(&buffer[..length]);
    }
    Ok(Some(crc.finalize()))
}

/// The paths in a folder, sorted; none if it is missing.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = if_present(fs::read_dir(dir)).to("list", dir)?.into_iter().flatten();
    let mut paths =
        entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().to("list", dir)?;
    paths.sort();
    Ok(paths)
}

pub fn create_dir(dir: &Path) -> Result<(), Error> {
    if exists(dir)? {
        return Ok(());
    }
    next_change().and_then(|()| fs::create_dir_all(dir)).to("create", dir)?;
    sync_parent(dir)
}

/// Writes and syncs a whole file in place. Only for drafts, since a crash leaves part of it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let file = next_change().and_then(|()| File::create(path));
    file.and_then(|mut file| write_synced(&mut file, bytes)).to("write", path)
}

fn write_synced(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    #[cfg(test)]
    if let Err(error) = next_change() {
        return file.write_all(&bytes[..bytes.len() / 2]).and(Err(error));
    }
    file.write_all(bytes)?;
    file.sync_all()
}

/// Replaces a file that only we write, whole or not at all.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let draft = draft_of(path);
    write(&draft, bytes)?;
    rename(&draft, path)
}

/// Replaces a file that others write too with `edit` of its contents, by way of `draft`.
pub fn rewrite(
    path: &Path,
    draft: &Path,
    mut edit: impl FnMut(&[u8]) -> Result<Vec<u8>, Error>,
) -> Result<(), Error> {
    loop {
        let before = read(path)?;
        write(draft, &edit(&before)?)?;
        if let Some(about) = if_present(fs::metadata(path)).to("read", path)? {
            // FAT has no permissions to keep, and says so with an error.
            let _ = fs::set_permissions(draft, about.permissions());
        }
        // Editors and `>>` take no lock, and syncing the draft gave them time.
        if read(path)? == before {
            return rename(draft, path);
        }
    }
}

/// Appends, syncs and closes; closing is what wakes AutoPrimeNet. A failure takes its bytes back.
pub fn append(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let opened =
        next_change().and_then(|()| OpenOptions::new().append(true).create(true).open(path));
    let mut file = opened.to("write", path)?;
    let length = file.metadata().to("write", path)?.len();
    if let Err(cause) = write_synced(&mut file, bytes) {
        // If this fails too, the next attempt meets a half-written line, as after a crash.
        let _ =
            next_change().and_then(|()| OpenOptions::new().write(true).open(path)?.set_len(length));
        return Err(cause).to("write", path);
    }
    sync_parent(path)
}

pub fn rename(from: &Path, to: &Path) -> Result<(), Error> {
    next_change().and_then(|()| fs::rename(from, to)).to("write", to)?;
    sync_parent(to)?;
    if from.parent() == to.parent() { Ok(()) } else { sync_parent(from) }
}

/// Renames a file in one step unless `to` exists, and says whether it did. Nothing is synced.
pub fn rename_if_free(from: &Path, to: &Path) -> io::Result<bool> {
    next_change()?;
    let mut file = tempfile::TempPath::try_from_path(from)?;
    file.disable_cleanup(true);
    match file.persist_noclobber(to) {
        Ok(()) => Ok(true),
        Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(refusal) => Err(refusal.error),
    }
}

pub fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    let copied = next_change().and_then(|()| fs::copy(from, to));
    copied.and_then(|_| OpenOptions::new().write(true).open(to)?.sync_all()).to("write", to)
}

/// Removes a file if it is there. Nothing is synced.
pub fn remove(path: &Path) -> Result<(), Error> {
    next_change().and_then(|()| if_present(fs::remove_file(path))).map(drop).to("remove", path)
}

pub fn remove_tree(dir: &Path) -> Result<(), Error> {
    next_change().and_then(|()| if_present(fs::remove_dir_all(dir))).map(drop).to("remove", dir)
}

/// Makes the creation, renaming or removal of `path` survive a power cut.
pub fn sync_parent(path: &Path) -> Result<(), Error> {
    // Windows cannot open a folder as a file; NTFS journals its names in order.
    let Some(dir) = path.parent().filter(|_| cfg!(unix)) else { return Ok(()) };
    match next_change().and_then(|()| File::open(dir)?.sync_all()) {
        // fsync(2) gives EINVAL where a file system, such as a network share, cannot sync folders.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        other => other.to("sync", dir),
    }
}
