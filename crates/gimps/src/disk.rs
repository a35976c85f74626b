//! Every change to the folder goes through here, so that each is synced before the next relies on it,
//! and so that tests can fail each one in turn.
//!
//! Drafts have fixed names, unlike ordinary temporary files, so a crash leaves one that the next run
//! overwrites. No function here opens a pipe, which could wait for ever.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use residuum_job::files::{self, if_present, retrying};

use crate::error::{Context, Error};

#[cfg(test)]
pub use crate::crash_tests::next_change;

/// Tests replace this function with one that fails on demand.
#[cfg(not(test))]
pub fn next_change() -> io::Result<()> {
    Ok(())
}

/// A longer line of a results file is read in pieces, which match no result.
const MOST_LINE_BYTES: u64 = 1 << 20;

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

pub fn exists(path: &Path) -> Result<bool, Error> {
    path.try_exists().to("look for", path)
}

/// Opens a regular file for reading; `None` if it is missing.
pub fn open(path: &Path) -> Result<Option<File>, Error> {
    if_present(files::open_regular(path)).to("read", path)
}

/// The bytes of one of our own files; none if it is missing.
pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    Ok(if_present(files::read(path)).to("read", path)?.unwrap_or_default())
}

/// Shows `visit` each line, without its line end, in constant memory.
pub fn for_each_line(file: impl Read, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, file), Vec::new());
    while reader.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        visit(line.trim_ascii_end());
        line.clear();
    }
    Ok(())
}

/// The CRC-32 of a file too large to read whole; `None` if it is missing.
pub fn checksum(path: &Path) -> Result<Option<u32>, Error> {
    let Some(mut file) = open(path)? else { return Ok(None) };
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

/// Writes and syncs a new file in place of whatever has its name. A crash leaves part of it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let file =
        next_change().and_then(|()| files::remove(path)).and_then(|()| File::create_new(path));
    let written =
        file.and_then(|mut file| write_all(&mut file, bytes).and_then(|()| file.sync_all()));
    written.to("write", path)
}

/// Writes to an open file. A failure that a test asks for leaves half of the bytes.
pub fn write_all(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    if let Err(error) = next_change() {
        return file.write_all(&bytes[..bytes.len() / 2]).and(Err(error));
    }
    file.write_all(bytes)
}

/// Replaces a file with `body` and a last line that holds the CRC-32 of `body`, wholly or not at all.
pub fn write_checksummed(path: &Path, body: &[u8]) -> Result<(), Error> {
    let parts = [body, &checksum_line(body)];
    next_change().and_then(|()| files::replace(path, &parts)).to("write", path)
}

/// The body that [`write_checksummed`] wrote; `None` if the file is missing or damaged.
pub fn read_checksummed(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let mut body = read(path)?;
    let line = body.split_off(body.len().saturating_sub(checksum_line(b"").len()));
    Ok((line == checksum_line(&body)).then_some(body))
}

fn checksum_line(body: &[u8]) -> Vec<u8> {
    format!("\n{:08x}\n", crc32fast::hash(body)).into_bytes()
}

/// Opens a file for writing, and creates it if it is missing. A device is allowed, but no pipe.
pub fn open_to_write(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    if fs::metadata(path).is_ok_and(|it| std::os::unix::fs::FileTypeExt::is_fifo(&it.file_type())) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    options.create(true).open(path)
}

/// Appends, syncs and closes; closing is what wakes AutoPrimeNet. A failure takes its bytes back.
pub fn append(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let open = || open_to_write(path, OpenOptions::new().append(true));
    let mut file = next_change().and_then(|()| retrying(open)).to("write", path)?;
    let length = file.metadata().to("write", path)?.len();
    if let Err(cause) = write_all(&mut file, bytes).and_then(|()| file.sync_all()) {
        // If the undoing fails too, the next attempt meets a half-written line, as after a crash.
        let _ =
            next_change().and_then(|()| OpenOptions::new().write(true).open(path)?.set_len(length));
        return Err(cause).to("write", path);
    }
    sync_parent(path)
}

/// Renames a file or a folder. Nothing is synced.
pub fn rename(from: &Path, to: &Path) -> Result<(), Error> {
    next_change().and_then(|()| files::rename(from, to)).to("write", to)
}

/// Moves a file durably, to another disk too.
pub fn move_file(from: &Path, to: &Path) -> Result<(), Error> {
    next_change().and_then(|()| files::move_file(from, to)).to("write", to)
}

/// Renames a file in one step unless `to` exists, and says whether it did. Nothing is synced.
pub fn rename_if_free(from: &Path, to: &Path) -> Result<bool, Error> {
    let rename = || {
        let mut file = tempfile::TempPath::try_from_path(from)?;
        file.disable_cleanup(true);
        file.persist_noclobber(to).map_err(|refusal| refusal.error)
    };
    match next_change().and_then(|()| retrying(rename)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        renamed => renamed.map(|()| true).to("create", to),
    }
}

/// Gives a file a second name, or a synced copy where the two places cannot hold one file.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<(), Error> {
    remove(to)?;
    let copy =
        |_| fs::copy(from, to).and_then(|_| File::options().write(true).open(to)?.sync_all());
    next_change().and_then(|()| fs::hard_link(from, to).or_else(copy)).to("write", to)
}

/// Removes a file if it is there. Nothing is synced.
pub fn remove(path: &Path) -> Result<(), Error> {
    next_change().and_then(|()| files::remove(path)).to("remove", path)
}

/// Removes a folder and its contents if it is there. Nothing is synced.
pub fn remove_tree(dir: &Path) -> Result<(), Error> {
    let removed = next_change().and_then(|()| if_present(retrying(|| fs::remove_dir_all(dir))));
    removed.map(drop).to("remove", dir)
}

/// Makes the creation, renaming or removal of `path` survive a power cut.
pub fn sync_parent(path: &Path) -> Result<(), Error> {
    let Some(dir) = path.parent() else { return Ok(()) };
    next_change().and_then(|()| files::sync_folder(dir)).to("sync", dir)
}
