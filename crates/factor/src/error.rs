//! What can go wrong with a search.

use residuum_device::{Classify, ErrorClass};
use residuum_lanes::simd::LevelError;

use crate::{EXPONENT_BITS, Fault, MAX_BITS, Method};

/// Why a search was refused, or ended without its answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error("the exponent {0} is past the limit: trial factoring takes P below 2^{EXPONENT_BITS}")]
    ExponentTooLarge(u64),
    #[error("the exponent {0} is not prime, so the factors need not have the form 2kP + 1")]
    ExponentNotPrime(u64),
    #[error("the range {from}..{to} is reversed: write the lower end first")]
    Reversed { from: u128, to: u128 },
    #[error("no number lies between 2^{0} and 2^{0}: a range of bits must end above its start")]
    NoBits(u32),
    #[error("the range ends at {0} bits, past the limit of {MAX_BITS}")]
    TooManyBits(u32),
    #[error("k = {k} gives more than {MAX_BITS} bits: for this exponent the limit is {limit}")]
    MultiplierTooLarge { k: u128, limit: u128 },
    #[error("there is no share {index} of {count}: shares count from 0")]
    NoSuchShare { index: u32, count: u32 },
    #[error("there is no kernel {0:?}; there are mixed, fp64, mixed32, int32 and int24")]
    UnknownMethod(String),
    #[error("kernel {method} takes factors of {} to {} bits, not of {bits}", method.bits().start(), method.bits().end())]
    OutOfReach { method: Method, bits: u32 },
    #[error("kernel {method} needs double precision, which {device} lacks")]
    NeedsFp64 { method: Method, device: String },
    #[error("{0} cannot factor: that needs blocks of 32 threads and 3 KiB of local memory")]
    Unsuitable(String),
    #[error(transparent)]
    Simd(#[from] LevelError),

    #[error("kernel {method} failed its audit: {fault}")]
    Audit { method: Method, fault: Fault },
    #[error("no sound kernel is left on {device} for factors of {bits} bits; the last: {last}")]
    NoKernel { device: String, bits: u32, last: Box<Error> },
    #[error("{device} did not find just the known divisor {divisor}")]
    MissedDivisor { device: String, divisor: u128 },
    #[error("the tally does not fit this search: {0}")]
    BadTally(String),
    #[error(transparent)]
    Device(#[from] residuum_device::Error),
    #[error("cannot start a thread: {0}")]
    Thread(#[source] std::io::Error),

    /// The watcher asked to stop. The tally holds the work so far.
    #[error("stopped before the end of the range")]
    Stopped,
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::Audit { .. } | Self::MissedDivisor { .. } => ErrorClass::WrongResult,
            Self::NoKernel { last, .. } if last.class() == ErrorClass::WrongResult => last.class(),
            Self::NoKernel { .. } | Self::BadTally(_) => ErrorClass::Failed,
            Self::NeedsFp64 { .. } | Self::Unsuitable(_) | Self::Simd(_) => ErrorClass::Unsupported,
            Self::Thread(_) => ErrorClass::OutOfMemory,
            Self::Device(error) => error.class(),
            Self::Stopped => ErrorClass::Stopped,
            _ => ErrorClass::Invalid,
        }
    }
}
