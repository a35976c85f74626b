//! P−1 and ECM: the methods that find a factor q of M = 2^p − 1, or of k·b^n + c, when a group
//! modulo q has a smooth order.
//!
//! ```
//! use residuum_device::Device;
//! use residuum_factor::smooth::{Job, Options};
//! use residuum_job::{Settings, Silent, run};
//!
//! let options = Options { b1: Some(61), b2: Some(977), ..Options::default() };
//! let answer = run(&Job::pm1(3203, options)?, &[Device::cpu(None)], &Settings::default(), &Silent)?;
//! assert_eq!(answer.factors, [24_815_594_831_u64.into()]);
//! # Ok::<(), residuum_job::Error>(())
//! ```
//!
//! Stage 1 multiplies an element of the group by E, the product of the greatest power of each prime
//! up to B1. Stage 2 allows the order one more prime, up to B2. P−1 has one such element and ECM has
//! one for each curve; both call it a *member*, as a ring does the residues of its batch.
//!
//! | Module | Holds |
//! |---|---|
//! | `request`, `job` | What is asked for and answered; both methods as one job |
//! | `number` | M, and what its form tells of its factors |
//! | `model`, `costs` | The chance of a factor; the time and memory of each stage, and the best bounds |
//! | `state`, `kept` | Checkpoints; a finished stage 1 that a later run extends |
//! | `context`, `machine` | A run's verified state and reports; the ring, in slices |
//! | `exponent`, `group` | E; the arithmetic of both groups |
//! | `pm1`, `ecm` | Stage 1 of each method, with its check |
//! | `pairing`, `polynomial` | Stage 2, with its checks |
//! | `gcd`, `split` | From residues to divisors, and from divisors to primes |

mod context;
mod costs;
mod ecm;
mod exponent;
mod gcd;
mod group;
mod job;
mod kept;
mod machine;
mod model;
mod number;
mod pairing;
mod pm1;
mod polynomial;
mod request;
mod split;
mod state;
#[cfg(test)]
mod tests;

pub use residuum_bigint::Form;

pub use self::costs::Forecast;
pub use self::gcd::GCD_ON_HOST;
pub use self::model::{expected_curves, pm1_probability};
pub use self::request::{Answer, Job, MAX_B1, MAX_B2, Method, Options, Stage2Shape};
