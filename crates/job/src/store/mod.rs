//! A job's folder, and the files in it.

mod checkpoints;
mod envelope;
mod folder;

use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
pub use checkpoints::Retention;
pub use envelope::Format;
pub use folder::Folder;
use residuum_device::{Classify, ErrorClass};

use crate::files;

/// Why state could not be kept. No such error deletes a checkpoint.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum StoreError {
    #[error("cannot keep state in {}: {source}", folder.display())]
    BadFolder { folder: PathBuf, source: io::Error },
    #[error("{} has format version {version}, which needs a newer release", path.display())]
    NewerFormat { path: PathBuf, version: u32 },
    #[error("another run is using {}", folder.display())]
    Busy { folder: PathBuf },
    #[error(
        "the disk is full: free {} on the disk that holds {}",
        ByteSize(*needed).display().si(), path.display()
    )]
    DiskFull { path: PathBuf, needed: u64 },
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

impl StoreError {
    /// Makes the error for a failure to do `action`, such as "read", to a file.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

impl Classify for StoreError {
    fn class(&self) -> ErrorClass {
        match self {
            Self::BadFolder { source, .. } | Self::Io { source, .. } if files::is_full(source) => {
                ErrorClass::DiskFull
            }
            Self::DiskFull { .. } => ErrorClass::DiskFull,
            Self::BadFolder { .. } => ErrorClass::BadFolder,
            Self::NewerFormat { .. } => ErrorClass::Invalid,
            Self::Io { source, .. } if source.kind() == io::ErrorKind::OutOfMemory => {
                ErrorClass::OutOfMemory
            }
            Self::Busy { .. } | Self::Io { .. } => ErrorClass::Storage,
        }
    }
}

/// Writing to disk, behind a trait so that tests can fill the disk.
#[doc(hidden)]
pub trait Disk: Debug + Send + Sync {
    /// Does what [`files::replace`] does.
    fn write(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        files::replace(path, parts)
    }

    /// The bytes that can still be written in `folder`.
    fn available(&self, folder: &Path) -> io::Result<u64> {
        fs4::available_space(folder)
    }
}

#[derive(Debug)]
pub(crate) struct RealDisk;

impl Disk for RealDisk {}
