//! What can go wrong in planning or running a ring.

use crate::arithmetic::engine::Engine;
use crate::modulus::MAX_EXPONENT;

/// The most residues in each register of a ring.
pub const MAX_BATCH: usize = 1 << 16;

/// Why a plan could not be made, or a product not be computed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error("the exponent {0} is not between 2 and {MAX_EXPONENT}")]
    Exponent(u64),
    #[error("a ring's modulus must be odd")]
    EvenModulus,
    #[error("a ring's modulus must be at least 3")]
    SmallModulus,
    #[error("a ring's modulus has at most {MAX_EXPONENT} bits")]
    LargeModulus,
    #[error("Lucas steps take a shift only modulo 2^p − 1")]
    Shift,
    #[error("a ring's batch has 1 to {MAX_BATCH} residues, not {0}")]
    Batch(usize),
    #[error("a batch cannot be split over {device}; open a ring on each card")]
    BatchOnJoined { device: String },
    #[error("there is no member {member}: the members of the batch are numbered 0 to {}", batch - 1)]
    Member { member: usize, batch: usize },
    #[error(
        "there is no engine `{0}`; the engines are fft, ntt, hybrid, hybrid32, \
         hybrid32-wide, hybrid32-narrow and fft-ds"
    )]
    UnknownEngine(String),
    #[error(
        "{device} has no double precision, which the {engine} engine needs; ntt, hybrid32 and fft-ds run there"
    )]
    NeedsDoublePrecision { device: String, engine: Engine },
    #[error("no plan for {subject} fits the blocks and buffers of {device}")]
    NoPlan { device: String, subject: String },
    #[error("{subject} needs {} MiB of memory, and {device} has {} MiB", needed.div_ceil(1 << 20), available >> 20)]
    TooLarge {
        device: String,
        /// The exponent or the modulus, in words.
        subject: String,
        /// The bytes that the smallest plan needs.
        needed: u64,
        available: u64,
    },
    #[error("a product of {bits} bits does not fit {device}")]
    ProductTooLarge { device: String, bits: u64 },
    #[error("a product of {bits} bits needs {} of memory on {place}, and may have {}", size(*needed, u64::div_ceil), size(*available, u64::div_euclid))]
    ProductNeedsMemory {
        /// The device's label, or "the host".
        place: String,
        bits: u64,
        /// The bytes that the smallest plan needs there.
        needed: u64,
        /// The bytes that are there, or the cap on them.
        available: u64,
    },
    /// A product failed its round-off check, and no longer plan fits the device.
    #[error("{device} has no plan safer than {plan}")]
    NoSaferPlan { device: String, plan: String },
    /// A product failed its check although the plan is proved, which only a fault can cause.
    #[error(
        "{device} keeps computing impossible values with {plan}; its hardware or driver is faulty"
    )]
    Faulty { device: String, plan: String },
    /// A product failed its round-off check twice in a ring that has a table.
    #[error("round-off {roundoff:.3} on {device}, in work that cannot move to a safer plan")]
    Roundoff { device: String, roundoff: f64 },
    #[error("the ring's table cannot do that: {0}")]
    Table(&'static str),
    #[error("{device} gives a wrong answer with {plan}, in {}", kernels.join(" or "))]
    WrongAnswer { device: String, plan: String, kernels: Vec<String> },
    #[error("the residues on {device} were lost when a change of plan failed")]
    Lost { device: String },
    #[error("the system would not give {wanted}: {source}")]
    Host { wanted: String, source: std::io::Error },
    #[error("cannot keep the tuning in {}: {reason}", file.display())]
    Tuning {
        /// The file, which is left as it was.
        file: std::path::PathBuf,
        reason: String,
    },
    /// The cap on the instruction set is misspelt.
    #[error(transparent)]
    Simd(#[from] residuum_lanes::simd::LevelError),
    #[error(transparent)]
    Device(#[from] residuum_device::Error),
}

/// A size in a unit that leaves it two digits at least, rounded as `divide` does.
fn size(bytes: u64, divide: fn(u64, u64) -> u64) -> String {
    match bytes >> 20 {
        ..10 => format!("{} KiB", divide(bytes, 1 << 10)),
        _ => format!("{} MiB", divide(bytes, 1 << 20)),
    }
}

impl residuum_device::Classify for Error {
    fn class(&self) -> residuum_device::ErrorClass {
        use residuum_device::ErrorClass;
        match self {
            Self::Exponent(_)
            | Self::EvenModulus
            | Self::SmallModulus
            | Self::LargeModulus
            | Self::Shift
            | Self::Batch(_)
            | Self::Member { .. }
            | Self::UnknownEngine(_)
            | Self::Table(_)
            | Self::NoPlan { .. } => ErrorClass::Invalid,
            Self::NeedsDoublePrecision { .. } | Self::BatchOnJoined { .. } | Self::Simd(_) => {
                ErrorClass::Unsupported
            }
            Self::TooLarge { .. }
            | Self::ProductTooLarge { .. }
            | Self::ProductNeedsMemory { .. } => ErrorClass::TooLarge,
            Self::Faulty { .. } | Self::Roundoff { .. } | Self::WrongAnswer { .. } => {
                ErrorClass::WrongResult
            }
            Self::Host { .. } => ErrorClass::OutOfMemory,
            Self::NoSaferPlan { .. } | Self::Lost { .. } | Self::Tuning { .. } => {
                ErrorClass::Failed
            }
            Self::Device(error) => error.class(),
        }
    }
}
