//! GIMPS work files, results, and the folder that a volunteer shares with AutoPrimeNet.
//!
//! This crate contacts no server. It reads jobs, runs them, and puts their results away so
//! that each appears exactly once, wherever a crash falls.
//!
//! | To | Use |
//! |---|---|
//! | Read a line or a file, changing nothing | [`read_line`], [`WorkFile`] |
//! | Find a worker's files, and see what it is doing | [`Folder`] |
//! | Take jobs and finish them | [`Worker`], [`Claim`], [`Outcome`] |
//! | Work through a file on one or more devices | [`scheduler`] |
//!
//! ```
//! use residuum_gimps::{Reading, Task, read_line};
//!
//! let Reading::Job(job) = read_line("DoubleCheck=N/A,216091,70,1") else { unreachable!() };
//! assert_eq!((job.exponent, job.task, job.aid), (216091, Task::Ll, None));
//! ```

mod add;
mod answered;
mod assignment;
mod claim;
mod disk;
mod edit;
mod encoding;
mod error;
mod fields;
mod folder;
mod form;
mod journal;
mod line;
mod lock;
mod notice;
mod progress;
mod proofs;
mod refusal;
mod result;
mod results_file;
pub mod scheduler;
mod settings_file;
mod smooth;
mod work_file;
mod worker;
mod writers;

#[cfg(test)]
mod crash_tests;

pub use assignment::{Aid, Assignment, Hints, Keyword, Task};
pub use claim::Claim;
pub use error::{CertFileError, Error};
pub use folder::Folder;
pub use line::{Reading, read_line};
pub use notice::Notice;
pub use refusal::{Foreign, Mistake};
pub use residuum_primality::ErrorCounts;
pub use result::{Answer, Outcome, PROGRAM_NAME, Proof, Volunteer, timestamp};
pub use work_file::{Line, WorkFile};
pub use worker::Worker;
