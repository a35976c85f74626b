//! Writing to disk, behind a trait so that this crate's own tests can fill the disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

pub(crate) trait Disk: Send + Sync {
    /// Replaces the file with `parts`, wholly or not at all, and returns once that is durable.
    fn write(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()>;

    /// The bytes that can still be written in `folder`.
    fn available(&self, folder: &Path) -> io::Result<u64>;
}

pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn write(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let mut file = AtomicWriteFile::open(path)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.commit()
    }

    fn available(&self, folder: &Path) -> io::Result<u64> {
        fs4::available_space(folder)
    }
}

/// Makes the names in a folder survive a power cut. Only Unix lets a folder be synced.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
