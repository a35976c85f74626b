//! Trial factoring: finds the divisors q = 2kp + 1 of 2^p − 1 in a range, on any device.
//!
//! ```
//! use residuum_device::Device;
//! use residuum_factor::{Search, Settings, Silent, Tally, run};
//!
//! let search = Search::bits(43, 1, 25)?;
//! let mut tally = Tally::default();
//! run(&search, &mut tally, &Device::cpu(None), &Settings::default(), &mut Silent)?;
//! assert_eq!(tally.factors(&search)?, [431, 9719, 2_099_863]);
//! # Ok::<(), residuum_factor::Error>(())
//! ```
//!
//! P−1 and ECM are in [`smooth`].
//!
//! A [`Tally`] is all the state of a search, and suits any device. A [`Job`] saves it in a folder.
//!
//! | Modules | Hold |
//! |---|---|
//! | `search`, `level` | The range; its bit levels, classes and batches |
//! | `sieve` | The primes that strike candidates out |
//! | `method` | The powers of two, written once for every back end |
//! | `backend`, `cpu`, `gpu` | Sieving and testing one batch |
//! | `audit`, `host` | Checking each batch, in arithmetic that no kernel shares |
//! | `member`, `timing`, `distrust` | Choosing each device's kernel; timing kernels; the kernels that have failed |
//! | `workers`, `run`, `job` | Keeping the devices busy; the whole search; saving it |

#![forbid(unsafe_code)]

mod audit;
mod backend;
mod cpu;
mod distrust;
mod error;
mod gpu;
mod host;
mod job;
mod level;
mod member;
mod method;
mod run;
mod search;
mod selftest;
mod sieve;
pub mod smooth;
mod tally;
#[cfg(test)]
mod tests;
mod timing;
mod workers;

pub use audit::Fault;
pub use error::Error;
pub use job::{Answer, Job, merge};
pub use method::Method;
pub use residuum_job::{Error as JobError, Shard as Share, Silent, Silent as Unwatched};
pub use run::{Settings, run};
pub use search::{EXPONENT_BITS, MAX_BITS, Search};
pub use selftest::selftest;
pub use tally::Tally;

type Result<T, E = Error> = std::result::Result<T, E>;
