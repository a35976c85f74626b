//! Things that happen during a run and that a person may want to know of.

use std::fmt;
use std::path::PathBuf;

use crate::residue::Size;
use crate::{Arithmetic, Error, Res64};

/// A sign that the hardware computed wrongly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Fault {
    #[error("the Gerbicz check failed at iteration {iteration}")]
    Gerbicz { iteration: u64 },
    #[error("the Jacobi check failed at iteration {iteration}")]
    Jacobi { iteration: u64 },
    #[error("the residue at iteration {iteration} is one that zeroed memory gives")]
    Zeroed { iteration: u64 },
    #[error("round-off after iteration {iteration} suggests a damaged residue")]
    Roundoff { iteration: u64 },
    #[error("one computation gave different results each time")]
    Inconsistent,
}

/// Something that happened during a run. `Display` gives one line for a log.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Event {
    /// The automatic choice of a device left this one out.
    PassedOver { device: String, reason: String },
    /// The arithmetic is ready.
    Started(Arithmetic),
    /// The run continues from a checkpoint.
    Resumed { iteration: u64, path: PathBuf },
    /// The job was finished earlier, and its recorded answer is returned.
    Recalled { path: PathBuf },
    /// The job was finished earlier without the proof that is now asked for, so it is run again.
    RepeatedForProof,
    /// The state passed the test's check.
    Checked { iteration: u64, res64: Res64 },
    /// The host cannot make the Jacobi check, so LL goes on with its other checks until it can.
    NoJacobiCheck(String),
    /// A checkpoint is on disk.
    Saved { iteration: u64, path: PathBuf },
    /// Residues are being kept for a proof, and will take this much disk.
    ProofPlanned { power: u32, bytes: u64 },
    /// A check failed, and the work since the last good state is redone.
    RolledBack { fault: Fault, to: u64 },
    /// Checks failed repeatedly, so the run moved to a plan with more margin.
    SaferPlan(Arithmetic),
    /// The arithmetic noticed an error, such as excess round-off, and redid the step.
    Recovered(String),
    /// A saved file cannot be used. It is kept under another name.
    Damaged { path: PathBuf, reason: String, kept_as: PathBuf },
    /// State could not be saved. The run goes on, and earlier checkpoints are whole.
    NotSaved(Error),
    /// The proof will have a lower power than planned; 0 means no proof.
    ProofLowered { from: u32, to: u32, reason: String },
}

impl Event {
    /// Whether something went wrong, though the run goes on.
    pub fn is_warning(&self) -> bool {
        matches!(
            self,
            Self::RolledBack { .. }
                | Self::SaferPlan(_)
                | Self::Recovered(_)
                | Self::NoJacobiCheck(_)
                | Self::Damaged { .. }
                | Self::NotSaved(_)
                | Self::ProofLowered { .. }
        )
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PassedOver { device, reason } => write!(f, "passed over {device}: {reason}"),
            Self::Started(arithmetic) => write!(f, "running on {arithmetic}"),
            Self::Resumed { iteration, path } => {
                write!(f, "resuming at iteration {iteration} from {}", path.display())
            }
            Self::Recalled { path } => {
                write!(f, "finished earlier; to test again, delete {}", path.display())
            }
            Self::RepeatedForProof => {
                f.write_str("finished earlier, but this proof needs the whole test again")
            }
            Self::Checked { iteration, res64 } => {
                write!(f, "check passed at iteration {iteration}, res64 {res64}")
            }
            Self::NoJacobiCheck(why) => write!(f, "going on without the Jacobi check: {why}"),
            Self::Saved { iteration, path } => {
                write!(f, "saved iteration {iteration} in {}", path.display())
            }
            Self::ProofPlanned { power, bytes } => {
                write!(f, "keeping up to {} on disk for a proof of power {power}", Size(*bytes))
            }
            Self::RolledBack { fault, to } => write!(f, "{fault}; going back to iteration {to}"),
            Self::SaferPlan(arithmetic) => write!(f, "moved to a safer plan: {}", arithmetic.plan),
            Self::Recovered(what) => f.write_str(what),
            Self::Damaged { path, reason, kept_as } => {
                write!(f, "{} is damaged ({reason}); kept as {}", path.display(), kept_as.display())
            }
            Self::NotSaved(error) => write!(f, "not saved, but carrying on: {error}"),
            Self::ProofLowered { to: 0, reason, .. } => {
                write!(f, "there will be no proof: {reason}")
            }
            Self::ProofLowered { from, to, reason } => {
                write!(f, "proof power lowered from {from} to {to}: {reason}")
            }
        }
    }
}
