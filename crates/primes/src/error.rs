//! What can go wrong.

use std::fmt::Display;
use std::io;

use residuum_device::{Classify, ErrorClass};
use residuum_lanes::simd::LevelError;
use serde::{Deserialize, Serialize};

use crate::{MAX_NTH, MAX_X, Term};

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error("{0} is past the limit of 10^{limit} for counting primes", limit = MAX_X.ilog10())]
    PastLimit(u128),
    #[error("prime number {0} is out of range: the primes below 2^64 are numbered 1 to {MAX_NTH}")]
    NoSuchPrime(u64),
    /// The work does not fit, even with the smallest tables that it may choose.
    #[error(
        "the work needs {} MiB of memory on {place}, which has {} MiB to spare",
        needed.div_ceil(1 << 20),
        available >> 20
    )]
    Memory { place: String, needed: u64, available: u64 },
    #[error("{device} cannot count primes: {reason}")]
    Unsuitable { device: String, reason: &'static str },
    /// A share's number is out of range, or shares do not make one whole count.
    #[error("{0}")]
    Shares(String),
    /// A count was damaged in memory or in a file.
    #[error("the count's state is damaged, or was made by another version")]
    Damaged,
    #[error("the terms add up to {0}, which is impossible: the hardware may be faulty")]
    Implausible(i128),
    #[error("{device} got a known answer wrong ({what}): its driver or its hardware is faulty")]
    KnownAnswer { device: String, what: &'static str },
    #[error("{0}, and redoing the work did not help: the hardware or its driver is faulty")]
    Faulty(Fault),
    #[error("stopped")]
    Stopped,
    #[error("cannot write the primes: {0}")]
    Write(#[source] io::Error),
    #[error(transparent)]
    Level(#[from] LevelError),
    #[error(transparent)]
    Device(#[from] residuum_device::Error),
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::PastLimit(_) | Self::NoSuchPrime(_) | Self::Shares(_) => ErrorClass::Invalid,
            Self::Unsuitable { .. } | Self::Level(_) => ErrorClass::Unsupported,
            Self::Memory { .. } => ErrorClass::TooLarge,
            Self::Implausible(_) | Self::KnownAnswer { .. } | Self::Faulty(_) => {
                ErrorClass::WrongResult
            }
            Self::Stopped => ErrorClass::Stopped,
            Self::Damaged | Self::Write(_) => ErrorClass::Failed,
            Self::Device(error) => error.class(),
        }
    }
}

impl Error {
    pub(crate) fn unless_fits(
        needed: u64,
        available: u64,
        place: impl Display,
    ) -> Result<(), Self> {
        let refusal = || Self::Memory { place: place.to_string(), needed, available };
        (needed <= available).then_some(()).ok_or_else(refusal)
    }

    pub(crate) fn unless_known(
        is_right: bool,
        device: impl Display,
        what: &'static str,
    ) -> Result<(), Self> {
        is_right.then_some(()).ok_or_else(|| Self::KnownAnswer { device: device.to_string(), what })
    }
}

/// A hardware fault that a count has caught.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Fault {
    #[error("the count's data changed in the memory of {place}")]
    Memory { place: String },
    #[error("a piece of term {term} on {device} failed its audit")]
    Audit { device: String, term: Term },
}

impl Fault {
    /// What the count does about the fault, as a clause for a message.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Memory { .. } => "the tables and the work since their last check are redone",
            Self::Audit { .. } => "the count starts again, and now computes every piece twice",
        }
    }

    pub(crate) fn unless_intact(is_intact: bool, place: impl Display) -> Result<(), Error> {
        let fault = || Error::Faulty(Self::Memory { place: place.to_string() });
        is_intact.then_some(()).ok_or_else(fault)
    }
}
