//! One error for all the crates, sorted by what a caller can do about it.

use std::{error, fmt};

use crate::{bigint, device, factor, mersenne, ntt, primes, transform, word};
use residuum_device::Classify;

/// What sort of thing went wrong.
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

/// Why there is no answer. The error of any crate converts to it, and displays as before.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    inner: Box<dyn error::Error + Send + Sync>,
}

impl Error {
    /// From a message or another error.
    pub fn new(kind: ErrorKind, inner: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self { kind, inner: inner.into() }
    }

    /// An error of the kind [`ErrorKind::Invalid`].
    pub fn invalid(inner: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorKind::Invalid, inner)
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The error that this was made from, if it is an `E`.
    pub fn downcast_ref<E: error::Error + 'static>(&self) -> Option<&E> {
        self.inner.downcast_ref()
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

/// For each error type: the variants that only wrap another error, and the kinds of the rest.
macro_rules! conversions {
    ($($type:ty [$($wrapper:ident),*] |$error:ident| { $($arms:tt)* })*) => {$(
        impl From<$type> for Error {
            fn from($error: $type) -> Self {
                #[allow(dead_code, reason = "not every type has variants to name")]
                type E = $type;
                $(if let E::$wrapper(inner) = $error {
                    return inner.into();
                })*
                Self::new(match $error { $($arms)* }, $error)
            }
        }
    )*};
}

use ErrorKind::{Failed, Invalid, InvalidProof, Stopped, TooLarge};

fn blame(is_bad_request: bool) -> ErrorKind {
    if is_bad_request { Invalid } else { Failed }
}

conversions! {
    device::ParseSelectorError [] |error| { _ => Invalid }
    device::Error [] |error| {
        E::OutOfMemory { .. } | E::PastLimit { .. } => TooLarge,
        _ => blame(error.is_bad_request()),
    }
    word::Error [Device] |error| {
        _ => Invalid,
    }
    ntt::Error [Device] |error| {
        E::TooLarge { .. } => TooLarge,
        _ => blame(error.is_bad_request()),
    }
    transform::Error [Device] |error| {
        E::TooLarge { .. } | E::ProductTooLarge { .. } | E::ProductNeedsMemory { .. } => TooLarge,
        _ => blame(error.is_bad_request()),
    }
    bigint::TextError [] |error| {
        E::TooLong(_) | E::Memory(_) => TooLarge,
        E::Io(_) => Failed,
        _ => Invalid,
    }
    bigint::Error [Product] |error| {
        E::Stopped => Stopped,
        E::TooLarge { .. } => TooLarge,
        _ => blame(error.is_bad_request()),
    }
    mersenne::Error [Arithmetic] |error| {
        E::Stopped => Stopped,
        E::InvalidProof { .. } => InvalidProof,
        _ => blame(error.is_bad_request()),
    }
    factor::Error [Device] |error| {
        E::Stopped => Stopped,
        _ => blame(error.is_bad_request()),
    }
    factor::JobError [Search, Common] |error| { _ => Invalid }
    primes::Error [Device] |error| {
        E::Stopped => Stopped,
        E::Memory { .. } => TooLarge,
        _ => blame(error.is_bad_request()),
    }
    primes::JobError [Count, Common] |error| {
        E::Shares(_) => Invalid,
        _ => Failed,
    }
}
