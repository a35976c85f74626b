//! Changes to files that survive a power cut, a network share and Windows.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

/// The pauses between tries double from 1 ms, and add up to about 4 s.
const RETRIES: u32 = 12;

/// Makes a call again for a few seconds while the system refuses it. Windows refuses to rename or
/// delete a file that another program has open, as a virus scanner, an indexer or an editor may.
pub fn retrying<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for retry in 0..RETRIES {
        match call() {
            Err(error) if is_refusal(&error) => thread::sleep(Duration::from_millis(1 << retry)),
            result => return result,
        }
    }
    call()
}

/// Whether an error may only mean that another program has the file open.
pub fn is_refusal(error: &io::Error) -> bool {
    // ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION have no `ErrorKind`.
    let is_shared = cfg!(windows) && matches!(error.raw_os_error(), Some(32 | 33));
    is_shared || matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ResourceBusy)
}

/// Whether an error means that the disk, or the user's quota on it, is full.
pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

/// Renames a file or folder, [`retrying`] if that is refused. Nothing is synced.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    retrying(|| fs::rename(from, to))
}

/// Deletes a file if it is there, [`retrying`] if that is refused. Nothing is synced.
pub fn remove(path: &Path) -> io::Result<()> {
    if_present(retrying(|| fs::remove_file(path))).map(drop)
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Opens a file for reading, unless it is a pipe or a device, whose opening or reading may never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    match fs::metadata(path)?.is_file() {
        true => File::open(path),
        false => Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

/// Makes the names in a folder survive a power cut, where the file system can.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    // Windows cannot open a folder as a file; NTFS journals its names in order.
    if !cfg!(unix) {
        return Ok(());
    }
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    match File::open(folder)?.sync_all() {
        // fsync(2) gives EINVAL where a file system, such as a network share, cannot sync folders.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        other => other,
    }
}

/// Replaces a file with `parts`, wholly or not at all, and returns once that is durable.
pub fn replace(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    replace_with(path, |file| parts.iter().try_for_each(|part| file.write_all(part)))
}

/// Replaces a file that is soon written again and that nothing resumes from, without syncing it.
pub fn replace_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = draft_of(path);
    remove(&draft)?;
    fs::write(&draft, bytes).and_then(|()| rename(&draft, path))
}

/// Moves a file durably, to another disk too. It appears under its new name whole, by a rename.
pub fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            replace_with(to, |file| io::copy(&mut File::open(from)?, file).map(drop))?;
            remove(from)
        }
        renamed => renamed.and_then(|()| sync_parent(to)),
    }
}

/// Reads a whole regular file.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.read_to_end(&mut bytes).map(|_| bytes)
}

/// The hidden name under which the next contents of `path` are written. It is fixed, so that
/// crashes leave one such file at most.
fn draft_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.draft"))
}

fn replace_with(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let draft = draft_of(path);
    remove(&draft)?;
    let written = File::create_new(&draft).and_then(|mut file| {
        write(&mut file)?;
        file.sync_all()
    });
    let replaced = written.and_then(|()| rename(&draft, path));
    replaced.inspect_err(|_| drop(fs::remove_file(&draft)))?;
    sync_parent(path)
}

fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), sync_folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_retried_and_no_other_error_is() {
        for (kind, expected) in [(ErrorKind::PermissionDenied, 4), (ErrorKind::NotFound, 1)] {
            let mut calls = 0;
            let result = retrying(|| {
                calls += 1;
                if calls < 4 { Err(kind.into()) } else { Ok(()) }
            });
            assert_eq!((calls, result.is_ok()), (expected, expected == 4));
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_folder_that_cannot_be_synced_is_no_error() {
        let refusal = File::open("/proc").unwrap().sync_all().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
        sync_folder(Path::new("/proc")).unwrap();
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_file_moves_to_another_disk() {
        let (here, there) =
            (tempfile::tempdir().unwrap(), tempfile::tempdir_in("/dev/shm").unwrap());
        let (from, to) = (here.path().join("from"), there.path().join("to"));
        replace(&from, &[b"one", b"two"]).unwrap();
        move_file(&from, &to).unwrap();
        assert_eq!(fs::read(&to).unwrap(), b"onetwo");
        assert_eq!([&here, &there].map(|dir| dir.path().read_dir().unwrap().count()), [0, 1]);
    }
}
