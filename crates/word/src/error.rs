//! What can go wrong in a batch.

use residuum_device::{Classify, ErrorClass};
use residuum_lanes::simd::LevelError;

/// Why a batch gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error("operand {index} of {operation} is out of range: {doc}")]
    OutOfRange {
        operation: String,
        doc: &'static str,
        /// The operand's place in the slice.
        index: usize,
    },
    #[error("slices of {0} and {1} elements do not pair up")]
    Lengths(usize, usize),
    #[error(
        "a buffer must hold whole words of {limbs} limbs, and under 2^32 limbs in all, not {len}"
    )]
    Buffer { len: usize, limbs: usize },
    #[error("work in buffers needs a GPU")]
    NoGpu,
    #[error("the {0} is zero")]
    Zero(&'static str),
    #[error(transparent)]
    Device(#[from] residuum_device::Error),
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
