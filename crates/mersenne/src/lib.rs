//! Tests of Mersenne numbers M = 2^p − 1 that can be left running for months: Lucas-Lehmer, PRP,
//! cofactor and Cert jobs, with error checks, checkpoints and proofs.
//!
//! ```
//! use residuum_device::Device;
//! use residuum_mersenne::{Job, Settings, Silent, run};
//!
//! let finished = run(&Job::ll(521)?, &Device::cpu(None), &Settings::default(), &mut Silent)?;
//! assert_eq!(finished.outcome().answer.is_prime(), Some(true));
//! // Only once the result is safe elsewhere:
//! finished.discard()?;
//! # Ok::<(), residuum_mersenne::Error>(())
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `run`, `probe` | A whole job from its folder to its answer; a timed run that saves nothing |
//! | `runner` | The loop: advance, check, roll back |
//! | `chain` | The two sequences, each with its check |
//! | `jacobi` | LL's Jacobi check, on a thread of its own |
//! | `saver`, `store` | What is saved and when; the locked folder and its file formats |
//! | `proof` | Building, reading and verifying PRP proofs |
//! | `machine`, `ring` | Arithmetic in slices short enough to stop between |
#![forbid(unsafe_code)]

mod chain;
mod choose;
mod error;
mod event;
mod finished;
mod jacobi;
mod job;
mod machine;
mod outcome;
mod probe;
mod progress;
mod proof;
mod residue;
mod ring;
mod run;
mod runner;
mod saver;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod verdict;

pub use choose::{fastest_device, fastest_device_by};
pub use error::Error;
pub use event::{Event, Fault};
pub use finished::Finished;
pub use job::{Job, Kind, Workload, smallest_divisor};
pub use outcome::{Answer, Arithmetic, ErrorCounts, Outcome, ProofSummary, Res64};
pub use probe::{Probe, Probed};
pub use progress::{Observer, Progress, Silent, Stage};
pub use proof::{Flaw, MAX_PROOF_POWER, Proof};
pub use run::run;
pub use settings::{Load, ProofPower, Settings};
pub use store::{Record, RecordFolder, Saved};

type Result<T, E = Error> = std::result::Result<T, E>;
