//! What can go wrong with a device.

use bytesize::MIB;

use crate::{Classify, ErrorClass};

/// A failure to find or use a device. `device` is its label and name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// No device answers to a selector.
    #[error("there is no device {device}; {found}")]
    NotFound { device: String, found: String },
    /// Several devices were named for work that they cannot share.
    #[error("cannot use {devices} together: {reason}")]
    CannotCombine { devices: String, reason: String },
    /// The device, or the host memory that its driver needs, is full.
    #[error("{device} is out of memory: {reason}")]
    OutOfMemory { device: String, reason: String },
    /// The process's resource limits leave too few bytes. Nothing was allocated.
    #[error(
        "this needs about {} MiB of memory, and the process's limits leave {} MiB",
        needed.div_ceil(MIB), available / MIB
    )]
    PastLimit { needed: u64, available: u64 },
    /// Work stopped finishing. The device stays unusable until the process ends.
    #[error("{device} has stopped answering: it finished no work in {seconds} s")]
    Unresponsive { device: String, seconds: u64 },
    /// The driver reported an error.
    #[error("{device} failed: {message}")]
    Driver { device: String, message: String },
    /// The driver's compiler refused a kernel.
    #[error("{device} could not compile kernel {kernel}: {log}")]
    Compile { device: String, kernel: String, log: String },
    /// A kernel needs more than the device has.
    #[error("{device} cannot run kernel {kernel}: {reason}")]
    Unsupported { device: String, kernel: String, reason: String },
    /// The caller broke a rule of [`Queue`](crate::Queue), and nothing was enqueued.
    #[error("invalid request to {device}: {reason}")]
    InvalidRequest { device: String, reason: String },
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::NotFound { .. } | Self::CannotCombine { .. } => ErrorClass::Invalid,
            Self::PastLimit { .. } => ErrorClass::TooLarge,
            Self::OutOfMemory { .. } => ErrorClass::OutOfMemory,
            _ => ErrorClass::Failed,
        }
    }
}

/// A driver's error, before the device's name is attached.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    OutOfMemory(String),
    #[error("{0}")]
    Driver(String),
}

impl Fault {
    pub fn on(self, device: &impl ToString) -> Error {
        let device = device.to_string();
        match self {
            Self::OutOfMemory(reason) => Error::OutOfMemory { device, reason },
            Self::Driver(message) => Error::Driver { device, message },
        }
    }

    /// Appends a compiler's log.
    pub fn with_log(self, log: &str) -> Self {
        match self {
            Self::Driver(message) => Self::Driver(format!("{message}\n{}", log.trim_end())),
            out_of_memory => out_of_memory,
        }
    }
}
