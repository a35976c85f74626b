//! Why a job was refused or did not finish.

use std::io;
use std::path::{Path, PathBuf};

use residuum_dwt::MAX_EXPONENT;

use crate::residue::Size;
use crate::{Fault, Flaw};

/// Why a job was refused or did not finish. No error deletes a checkpoint.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    /// The observer or the deadline ended the run. A job has been saved, and running it again
    /// continues it.
    #[error("stopped before the end")]
    Stopped,

    #[error("the exponent must be from 2 to {MAX_EXPONENT}, not {0}")]
    ExponentOutOfRange(u64),
    #[error("M2 = 3 is prime, but neither test applies to it")]
    ExponentTwo,
    #[error("the exponent {exponent} is not prime: 2^{divisor} - 1 divides M{exponent}")]
    CompositeExponent { exponent: u64, divisor: u64 },
    #[error("the known factors do not suit M{exponent}: {reason}")]
    BadFactors { exponent: u64, reason: String },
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
        Size(*needed), folder.display(), Size(*available)
    )]
    NoRoomForProof { power: u32, folder: PathBuf, needed: u64, available: u64 },
    #[error("cannot keep state in {}: {source}", folder.display())]
    BadFolder { folder: PathBuf, source: io::Error },
    #[error("{} has format version {version}, which needs a newer release", path.display())]
    NewerFormat { path: PathBuf, version: u32 },
    #[error("cannot use {} as a proof: {reason}", path.display())]
    NotAProof { path: PathBuf, reason: String },

    #[error("another run is using {}", folder.display())]
    Busy { folder: PathBuf },
    #[error("the proof of M{exponent} is invalid: {flaw}")]
    InvalidProof { exponent: u64, flaw: Flaw },
    #[error("{} was damaged after it had been verified", path.display())]
    ProofDamaged { path: PathBuf },
    #[error(
        "{device} is not computing reliably: {fault}. Check its cooling and clock speeds, or \
         continue on another device; all saved files are kept"
    )]
    Unreliable { device: String, fault: Fault },
    #[error(
        "the disk is full: free {} on the disk that holds {}",
        Size(*needed), path.display()
    )]
    DiskFull { path: PathBuf, needed: u64 },
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error(transparent)]
    Arithmetic(#[from] residuum_dwt::Error),
}

impl Error {
    /// Whether the request itself is at fault, so that repeating it cannot help.
    pub fn is_bad_request(&self) -> bool {
        match self {
            Self::ExponentOutOfRange(_)
            | Self::ExponentTwo
            | Self::CompositeExponent { .. }
            | Self::BadFactors { .. }
            | Self::BadCertStart { .. }
            | Self::NoIterations
            | Self::BadShift { .. }
            | Self::BadProofPower { .. }
            | Self::NoRoomForProof { .. }
            | Self::BadFolder { .. }
            | Self::NewerFormat { .. }
            | Self::NotAProof { .. } => true,
            Self::Stopped
            | Self::Busy { .. }
            | Self::InvalidProof { .. }
            | Self::ProofDamaged { .. }
            | Self::Unreliable { .. }
            | Self::DiskFull { .. }
            | Self::Io { .. } => false,
            Self::Arithmetic(error) => residuum_device::Classify::is_bad_request(error),
        }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
