//! The classes of error, which decide exit statuses, exceptions and what a scheduler does next.
//!
//! They are defined here because every crate that can fail builds on this one.

/// What went wrong, in the terms that decide what to do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// The request makes no sense, or is past a stated limit.
    Invalid,
    /// The chosen device or settings cannot do this kind of work at all.
    Unsupported,
    /// The request needs more memory than there is. Nothing was allocated.
    TooLarge,
    /// The folder that was given for saved state cannot be used.
    BadFolder,
    /// Memory or threads ran out during the work. Another program may give them back.
    OutOfMemory,
    /// The disk is full.
    DiskFull,
    /// A file could not be read, written or locked.
    Storage,
    /// A check shows that the device computes wrongly.
    WrongResult,
    /// A proof does not hold.
    InvalidProof,
    /// The caller asked for the work to stop.
    Stopped,
    /// Any other failure of a device or the system.
    Failed,
}

impl ErrorClass {
    /// Whether the request is at fault, so that repeating it cannot help.
    pub fn is_bad_request(self) -> bool {
        matches!(self, Self::Invalid | Self::Unsupported | Self::TooLarge | Self::BadFolder)
    }
}

/// An error that knows its [`ErrorClass`]. Each crate classifies its own errors, and nothing else does.
pub trait Classify: std::error::Error + Send + Sync + 'static {
    /// What went wrong.
    fn class(&self) -> ErrorClass;

    /// Whether the request is at fault, so that repeating it cannot help.
    fn is_bad_request(&self) -> bool {
        self.class().is_bad_request()
    }
}
