//! What can go wrong in a batch.

use residuum_device::{Classify, ErrorClass};
use residuum_lanes::simd::LevelError;

/// Why a batch gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operand is outside the operation's range.
    #[error("operand {index} of {operation} is out of range: {doc}")]
    OutOfRange {
        /// The operation's name.
        operation: String,
        /// What the operation takes and returns.
        doc: &'static str,
        /// The operand's place in the slice.
        index: usize,
    },
    /// Slices that should pair up do not.
    #[error("slices of {0} and {1} elements do not pair up")]
    Lengths(usize, usize),
    /// A modulus or a divisor for a whole slice is zero.
    #[error("the {0} is zero")]
    Zero(&'static str),
    /// The device or its driver failed.
    #[error(transparent)]
    Device(#[from] residuum_device::Error),
    /// The instruction set that was asked for is unknown.
    #[error(transparent)]
    Level(#[from] LevelError),
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::Device(error) => error.class(),
            _ => ErrorClass::Invalid,
        }
    }
}
