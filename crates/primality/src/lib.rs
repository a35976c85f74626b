//! Tests of Mersenne numbers M = 2^p − 1 that can be left running for months: Lucas-Lehmer, PRP,
//! cofactor and Cert jobs, with error checks, checkpoints and proofs. [`number`] tests any other number.
//!
//! ```
//! use residuum_device::Device;
//! use residuum_primality::{Job, Settings, Silent, run};
//!
//! let finished = run(&Job::ll(521)?, &Device::cpu(None), &Settings::default(), &mut Silent)?;
//! assert_eq!(finished.outcome().answer.is_prime(), Some(true));
//! // Only once the result is safe elsewhere:
//! finished.discard()?;
//! # Ok::<(), residuum_primality::Error>(())
//! ```
//!
//! | Module | Holds |
//! |---|---|
//! | `job`, `options`, `workload` | What to test, how, and the arithmetic that it needs |
//! | [`number`] | Expressions, the test of any number with its proofs, and files of candidates |
//! | `form_prp` | Prime95's PRP test of k·b^n + c |
//! | `compute`, `probe` | A test as a job of `residuum-job`; a timed run that saves nothing |
//! | `test_loop` | The loop: advance, check, roll back |
//! | `chain`, `jacobi` | The two sequences with their checks; the Jacobi check of a single LL chain |
//! | `checkpoint`, `saver`, `finished` | What a test stores while it runs, and at its end |
//! | `proof` | Building, reading and verifying PRP proofs |
//! | [`import`] | Taking over other programs' unfinished tests |
//! | `cost`, `side_by_side`, `stress` | What a test will take and earn; how many fill a card; the torture test |
//! | `throughput` | How many tests a processor should run at a time |
//! | `executor`, `ring`, `power` | Arithmetic in slices short enough to stop between |
#![forbid(unsafe_code)]

mod chain;
mod checkpoint;
mod compute;
mod cost;
mod error;
mod executor;
mod finished;
mod form_prp;
pub mod import;
mod jacobi;
mod job;
pub mod number;
mod options;
mod outcome;
mod power;
mod probe;
mod proof;
mod residue;
mod ring;
mod saver;
mod side_by_side;
mod stress;
mod test_loop;
#[cfg(test)]
mod tests;
mod throughput;
mod verdict;
mod workload;

pub use compute::run;
pub use cost::Cost;
pub use error::{Fault, TestError};
pub use finished::Finished;
pub use form_prp::FormPrp;
pub use job::{Job, Kind, smallest_divisor};
pub use options::{Chains, Options, ProofPower};
pub use outcome::{Answer, Arithmetic, ErrorCounts, Outcome, ProofSummary, Res64};
pub use probe::{Probe, Probed};
pub use proof::{Flaw, MAX_PROOF_POWER, Proof};
pub use residuum_bigint::Form;
use residuum_job::Result;
pub use residuum_job::{Error, Load, Settings, Silent};
pub use side_by_side::{MOST_SIDE_BY_SIDE, side_by_side};
pub use stress::{Stress, Stressed};
pub use throughput::{Split, SplitTimer, best_of_splits};
pub use workload::Workload;
