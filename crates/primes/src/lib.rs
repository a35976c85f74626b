//! Counts and lists primes, on GPUs and CPUs.
//!
//! ```
//! use residuum_device::Device;
//! use residuum_primes::{Primes, count, count_between, nth};
//!
//! let device = Device::cpu(None);
//! assert_eq!(count(10u128.pow(12), &device)?, 37_607_912_018);
//! assert_eq!(count_between(100..=200, &device)?, 21);
//! assert_eq!(nth(1_000_000_000, &device)?, 22_801_763_489);
//! assert!(Primes::new(90..=u64::MAX).take(3).eq([97, 101, 103]));
//! # Ok::<(), residuum_primes::Error>(())
//! ```
//!
//! A [`Count`] is π(x) as work that reports progress, can be saved, and splits into shares. A [`Job`]
//! keeps it in a folder.
//!
//! | Modules, lowest first | Hold |
//! |---|---|
//! | `wheel`, `pattern`, `ranks`, `divide` | The layout of a sieve, and the division of a leaf |
//! | `host`, `sieve` | The host's threads, and the sieve of Eratosthenes on them |
//! | `gourdon` | The formula's terms and tables |
//! | `cpu`, `gpu` | One piece of a term on a device |
//! | `range`, `count`, `nth` | The primes in a range; π(x) with its checks; the nth prime |

#![forbid(unsafe_code)]

mod channel;
mod count;
mod cpu;
mod divide;
mod error;
mod gourdon;
mod gpu;
mod host;
mod job;
mod nth;
mod pattern;
mod range;
mod ranks;
mod sieve;
mod wheel;
mod workload;

pub use count::{Count, Memory, count, selftest};
pub use error::{Error, Fault};
pub use gourdon::{MAX_X, Parameters, Term};
pub use host::Crew;
pub use job::{Answer, Job};
pub use nth::{MAX_NTH, nth, nth_by};
pub use range::{Primes, count_between, count_between_by, write_between, write_between_by};
pub use residuum_job::{Error as JobError, Shard as Share};
pub use workload::Workload;
