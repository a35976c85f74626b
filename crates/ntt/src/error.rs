//! What can go wrong in planning or running a transform.

use std::io;

use residuum_device::{Classify, ErrorClass};

use crate::options::{MAX_LENGTH, MAX_ODD};

/// Why a transform could not be planned or run. A refused call has changed no value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    #[error("the modulus {0} is not an odd prime")]
    NotPrime(u128),
    #[error("the modulus {modulus} has more than the {bits} bits that 24-bit limbs give its type")]
    TooWide { modulus: u128, bits: u32 },
    #[error(
        "the length {0} is not a power of two times an odd number up to {MAX_ODD}, from 1 to {MAX_LENGTH}"
    )]
    Length(usize),
    /// The prime has no root of unity of the order needed: the length, or twice it if negacyclic.
    #[error(
        "the prime {modulus} has no root of unity of order {order}, which does not divide {} = {} · 2^{}",
        modulus - 1, (modulus - 1) >> (modulus - 1).trailing_zeros(), (modulus - 1).trailing_zeros()
    )]
    NoRoot { modulus: u128, order: u64 },
    #[error("{root} is not a residue of order {order} modulo {modulus}")]
    WrongRoot { root: u128, modulus: u128, order: u64 },
    #[error("{values} values are not a whole number of transforms of length {length}")]
    PartialBatch { values: usize, length: usize },
    #[error("{limbs} limbs are not a whole number of coefficients of {width}")]
    PartialCoefficient { limbs: usize, width: usize },
    #[error("the operands have {0} and {1} values, and must have as many")]
    Mismatch(usize, usize),
    #[error("the value {value} at index {index} is not below the modulus {modulus}")]
    Unreduced { index: usize, value: u128, modulus: u128 },
    #[error("the resident values are kept modulo {theirs}, and the transform is modulo {ours}")]
    OtherModulus { theirs: u128, ours: u128 },
    #[error("the values are not on {0}, where the transform runs")]
    OtherDevice(String),
    #[error("the values need {needed} bytes in one buffer, and {device} allows {available}")]
    TooLarge { device: String, needed: u64, available: u64 },
    #[error("primes need a width of 2 to 128 bits and a length above 0, not {bits} and {length}")]
    Search { bits: u32, length: u64 },
    /// `RESIDUUM_SIMD` names no level.
    #[error(transparent)]
    Simd(#[from] residuum_lanes::simd::LevelError),
    #[error("the system refused memory: {0}")]
    System(#[from] io::Error),
    #[error(transparent)]
    Device(#[from] residuum_device::Error),
    /// A [`check`](crate::check) found a wrong value.
    #[error("{plan} computes a wrong {operation}")]
    WrongResult { plan: String, operation: &'static str },
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::Device(error) => error.class(),
            Self::TooLarge { .. } => ErrorClass::TooLarge,
            Self::System(_) => ErrorClass::OutOfMemory,
            Self::WrongResult { .. } => ErrorClass::WrongResult,
            _ => ErrorClass::Invalid,
        }
    }
}
