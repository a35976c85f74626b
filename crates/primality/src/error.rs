//! Why a test was refused or did not finish.

use std::path::PathBuf;

use bytesize::ByteSize;
use residuum_dwt::MAX_EXPONENT;
use residuum_job::{Classify, ErrorClass};

use crate::Flaw;

/// Why a test was refused or did not finish, apart from what can befall any job. A running test
/// gives it inside an [`Error`](crate::Error).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum TestError {
    #[error("the exponent must be from 2 to {MAX_EXPONENT}, not {0}")]
    ExponentOutOfRange(u64),
    #[error("M2 = 3 is prime, but neither test applies to it")]
    ExponentTwo,
    #[error("the exponent {exponent} is not prime: 2^{divisor} - 1 divides M{exponent}")]
    CompositeExponent { exponent: u64, divisor: u64 },
    #[error("the known factors do not suit M{exponent}: {reason}")]
    BadFactors { exponent: u64, reason: String },
    #[error("{number} cannot be tested: {reason}")]
    BadForm { number: String, reason: String },
    #[error("the Cert start value for M{exponent} {reason}")]
    BadCertStart { exponent: u64, reason: String },
    #[error("the number of squarings must be at least 1")]
    NoIterations,
    #[error("the shift must be below the exponent {exponent}, not {shift}")]
    BadShift { exponent: u64, shift: u64 },
    #[error("the proof power for M{exponent} can be at most {most}, not {power}")]
    BadProofPower { exponent: u64, power: u32, most: u32 },
    #[error(
        "a proof of power {power} needs {} in {}, which has {} free; free more or lower the power",
        ByteSize(*needed).display().si(), folder.display(), ByteSize(*available).display().si()
    )]
    NoRoomForProof { power: u32, folder: PathBuf, needed: u64, available: u64 },
    #[error("cannot use {} as a proof: {reason}", path.display())]
    NotAProof { path: PathBuf, reason: String },
    #[error("the proof needs {} of memory, which is not free", ByteSize(*.0))]
    ProofTooLarge(u64),

    #[error("the proof of M{exponent} is invalid: {flaw}")]
    InvalidProof { exponent: u64, flaw: Flaw },
    #[error("{} was damaged after it had been verified", path.display())]
    ProofDamaged { path: PathBuf },
    #[error(
        "{device} is not computing reliably: {fault}. Check its cooling and clock speeds, or \
         continue on another device; the last good checkpoint is kept"
    )]
    Unreliable { device: String, fault: Fault },
}

impl Classify for TestError {
    fn class(&self) -> ErrorClass {
        match self {
            Self::ProofTooLarge(_) => ErrorClass::TooLarge,
            Self::InvalidProof { .. } => ErrorClass::InvalidProof,
            Self::ProofDamaged { .. } => ErrorClass::Failed,
            Self::Unreliable { .. } => ErrorClass::WrongResult,
            _ => ErrorClass::Invalid,
        }
    }
}

/// A sign that a residue is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Fault {
    #[error("the Gerbicz check failed at iteration {iteration}")]
    Gerbicz { iteration: u64 },
    #[error("the two LL chains differ at iteration {iteration}")]
    Mismatch { iteration: u64 },
    #[error("the Jacobi check failed at iteration {iteration}")]
    Jacobi { iteration: u64 },
    #[error("the residue at iteration {iteration} is one that zeroed memory gives")]
    Zeroed { iteration: u64 },
    #[error("round-off after iteration {iteration} suggests a damaged residue")]
    Roundoff { iteration: u64 },
    #[error("one computation gave different results each time")]
    Inconsistent,
}
