//! What can go wrong.

use std::io;

use residuum_device::{Classify, ErrorClass};
use residuum_lanes::simd::LevelError;

use crate::{MAX_NTH, MAX_X};

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bound of a count is past [`MAX_X`].
    #[error("{0} is past the limit of 10^{limit} for counting primes", limit = MAX_X.ilog10())]
    PastLimit(u128),
    /// There is no such prime below 2^64.
    #[error("prime number {0} is out of range: the primes below 2^64 are numbered 1 to {MAX_NTH}")]
    NoSuchPrime(u64),
    /// The count does not fit, even with the least tuning factors if those were left open.
    #[error(
        "the count needs {} MiB of memory on {place}, which has {} MiB",
        needed.div_ceil(1 << 20),
        available >> 20
    )]
    Memory {
        /// The host, or a GPU.
        place: String,
        /// The bytes that it needs there.
        needed: u64,
        /// The bytes that there are.
        available: u64,
    },
    /// A GPU cannot run the kernels.
    #[error("{device} cannot count primes: {reason}")]
    Unsuitable {
        /// The GPU.
        device: String,
        /// What it lacks.
        reason: &'static str,
    },
    /// A share's number is out of range, or shares do not make one whole count.
    #[error("{0}")]
    Shares(String),
    /// A saved count contradicts itself.
    #[error("the saved count is damaged, or was made by another version")]
    Damaged,
    /// The terms add up to a number that π(x) cannot be.
    #[error("the terms add up to {0}, which is impossible: the hardware may be faulty")]
    Implausible(i128),
    /// A device failed the check that comes before its work.
    #[error("{device} got a known answer wrong ({what}): its driver or its hardware is faulty")]
    KnownAnswer {
        /// The device.
        device: String,
        /// What it was asked.
        what: &'static str,
    },
    /// The caller asked to stop.
    #[error("stopped")]
    Stopped,
    /// A list could not be written.
    #[error("cannot write the primes: {0}")]
    Write(#[source] io::Error),
    /// The environment names an unknown instruction set.
    #[error(transparent)]
    Level(#[from] LevelError),
    /// A driver or a card failed.
    #[error(transparent)]
    Device(#[from] residuum_device::Error),
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::PastLimit(_) | Self::NoSuchPrime(_) | Self::Shares(_) => ErrorClass::Invalid,
            Self::Unsuitable { .. } | Self::Level(_) => ErrorClass::Unsupported,
            Self::Memory { .. } => ErrorClass::TooLarge,
            Self::Implausible(_) | Self::KnownAnswer { .. } => ErrorClass::WrongResult,
            Self::Stopped => ErrorClass::Stopped,
            Self::Damaged | Self::Write(_) => ErrorClass::Failed,
            Self::Device(error) => error.class(),
        }
    }
}
