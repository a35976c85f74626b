//! What all long work shares: progress, stopping, errors and saved state.
#![forbid(unsafe_code)]

mod error;
pub mod files;
mod progress;
mod redundant;
#[cfg(feature = "signals")]
pub mod signals;
#[cfg(feature = "signals")]
pub mod watchdog;

pub use error::{Error, ErrorKind, Result};
pub use progress::{Iterations, Progress, RoughTime, Silent, Speed, Watcher};
pub use redundant::{Checksummed, Redundant};
pub use residuum_device::{Classify, ErrorClass};
