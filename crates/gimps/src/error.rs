//! What can go wrong in a work folder.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use residuum_job::{Classify, ErrorClass, files};

/// A failure in the work folder. None loses work: the same call may be made again.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error(
        "cannot {action} {}: {cause}{}",
        path.display(), if files::is_full(cause) { "; free 1 MB or more on that disk" } else { "" }
    )]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    /// Another process serves the same work file.
    #[error("another residuum is already working through {}", .0.display())]
    InUse(PathBuf),
    /// The process's resource limits leave no room for the lines of a work file.
    #[error("cannot read {}: {cause}", path.display())]
    NoMemory { path: PathBuf, cause: residuum_device::Error },
    #[error("{} is too large: a work file holds at most {limit} {unit}, so split it", path.display())]
    TooLarge { path: PathBuf, limit: usize, unit: &'static str },
}

impl Error {
    /// Whether the cause may only be that another program has the file open, as on Windows.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if files::is_refusal(cause))
    }
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::Io { cause, .. } if files::is_full(cause) => ErrorClass::DiskFull,
            Self::Io { .. } | Self::InUse(_) => ErrorClass::Storage,
            Self::NoMemory { cause, .. } => cause.class(),
            Self::TooLarge { .. } => ErrorClass::Invalid,
        }
    }
}

/// Why a Cert job has no start value yet.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum CertFileError {
    #[error("its start value {name} is not in the work folder; AutoPrimeNet downloads it")]
    Missing { name: String },
    #[error("its start value {name} cannot be read ({cause})")]
    Unreadable { name: String, cause: ErrorKind },
    /// The file was cut short, or belongs to another exponent.
    #[error("its start value {name} has {found} bytes instead of {expected}")]
    WrongLength {
        name: String,
        found: u64,
        /// ⌈p/8⌉.
        expected: u64,
    },
}

/// Names the action and the path in an I/O error.
pub(crate) trait Context<T> {
    fn to(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn to(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}
