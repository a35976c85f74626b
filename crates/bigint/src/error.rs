//! Why an operation gave no result.

use bytesize::MIB;
use residuum_device::{Classify, ErrorClass};

/// Why an operation gave no result. The calculator stays usable after any of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    /// The watcher asked for a stop.
    #[error("stopped before the end")]
    Stopped,

    #[error("the divisor or modulus is zero")]
    DivisionByZero,
    #[error("the Jacobi symbol needs an odd modulus")]
    EvenModulus,
    #[error("the number has no inverse, since it has a factor in common with the modulus")]
    NoInverse,
    #[error("the product has {terms} terms of {width} limbs, and its buffer has {available} limbs")]
    PolynomialBuffer { terms: usize, width: usize, available: usize },
    #[error("the product takes {needed} limbs, and its buffer has {available}")]
    ShortBuffer { needed: usize, available: usize },
    /// The sizes are in bytes.
    #[error(
        "this needs about {} MiB of memory, and {} MiB are available",
        needed.div_ceil(MIB), available / MIB
    )]
    TooLarge { needed: u64, available: u64 },

    #[error("the system would not give threads: {0}")]
    Threads(#[source] std::io::Error),
    #[error(transparent)]
    Product(#[from] residuum_dwt::Error),
    #[error(transparent)]
    Polynomial(#[from] residuum_ntt::Error),
}

impl Classify for Error {
    fn class(&self) -> ErrorClass {
        match self {
            Self::Stopped => ErrorClass::Stopped,
            Self::DivisionByZero
            | Self::EvenModulus
            | Self::NoInverse
            | Self::PolynomialBuffer { .. }
            | Self::ShortBuffer { .. } => ErrorClass::Invalid,
            Self::TooLarge { .. } => ErrorClass::TooLarge,
            Self::Threads(_) => ErrorClass::OutOfMemory,
            Self::Product(error) => error.class(),
            Self::Polynomial(error) => error.class(),
        }
    }
}
