//! One error type for all work, which keeps the class and the typed error that it was made from.

use std::{error, fmt};

use residuum_device::{Classify, ErrorClass};

/// The result of long work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong, as the bindings tell it. [`ErrorClass`] is finer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request is at fault, so repeating it cannot help.
    Invalid,
    /// The request needs more memory than the host or the device has.
    TooLarge,
    /// The watcher stopped the work. A test, search or count was saved, and the same call goes on.
    Stopped,
    /// A proof does not hold.
    InvalidProof,
    /// A device, the disk or the system failed.
    Failed,
}

/// Why there is no answer. The error of any crate converts to it, and keeps its message.
#[derive(Debug)]
pub struct Error {
    class: ErrorClass,
    inner: Box<dyn error::Error + Send + Sync>,
}

impl Error {
    /// An error of this class, from a message or another error.
    pub fn new(class: ErrorClass, inner: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self { class, inner: inner.into() }
    }

    /// The error for a request that makes no sense.
    pub fn invalid(inner: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorClass::Invalid, inner)
    }

    /// The error for a failure that has no class of its own.
    pub fn failed(inner: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorClass::Failed, inner)
    }

    /// The error for work that was asked to stop.
    pub fn stopped() -> Self {
        Self::new(ErrorClass::Stopped, "stopped before the end")
    }

    /// What went wrong, in detail.
    pub fn class(&self) -> ErrorClass {
        self.class
    }

    /// What went wrong, in the five kinds that the bindings have.
    pub fn kind(&self) -> ErrorKind {
        match self.class {
            ErrorClass::TooLarge | ErrorClass::OutOfMemory => ErrorKind::TooLarge,
            ErrorClass::Stopped => ErrorKind::Stopped,
            ErrorClass::InvalidProof => ErrorKind::InvalidProof,
            _ if self.is_bad_request() => ErrorKind::Invalid,
            _ => ErrorKind::Failed,
        }
    }

    /// Whether the request is at fault, so that repeating it cannot help.
    pub fn is_bad_request(&self) -> bool {
        self.class.is_bad_request()
    }

    /// Whether the work was asked to stop.
    pub fn is_stop(&self) -> bool {
        self.class == ErrorClass::Stopped
    }

    /// The typed error that this was made from, if it is an `E`.
    pub fn downcast_ref<E: error::Error + 'static>(&self) -> Option<&E> {
        self.inner.downcast_ref()
    }
}

impl<E: Classify> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error.class(), error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

impl error::Error for Error {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        self.inner.source()
    }
}
