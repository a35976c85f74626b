//! Counting and listing primes: all of `residuum-primes`, and [`Job`], a count that saves and resumes.
//!
//! ```
//! use residuum::Device;
//! use residuum::primes::{Primes, count, nth};
//!
//! assert_eq!(count(10u128.pow(12), &Device::cpu(None))?, 37_607_912_018);
//! assert_eq!(nth(1_000_000, &Device::cpu(None))?, 15_485_863);
//! assert_eq!(Primes::new(1000..=1020).collect::<Vec<_>>(), [1009, 1013, 1019]);
//! # Ok::<(), residuum::primes::Error>(())
//! ```

mod job;
mod state;

pub use residuum_primes::*;

pub use self::job::{Answer, Job, JobError, JobObserver, Progress};
pub use self::state::Saved;
pub use crate::shares::Share;
