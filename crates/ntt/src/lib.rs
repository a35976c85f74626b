//! Number-theoretic transforms for a caller's prime, on SIMD threads, CUDA and OpenCL.
//!
//! ```
//! use residuum_device::Device;
//! use residuum_ntt::{Ntt, NttOptions};
//!
//! let ntt = Ntt::new(&Device::cpu(None), 998_244_353_u32, 4, &NttOptions::default())?;
//! let mut product = [1, 2, 0, 0];
//! ntt.convolve(&mut product, &[3, 4, 5, 0])?;
//! assert_eq!(product, [3, 10, 13, 10]);
//! # Ok::<(), residuum_ntt::Error>(())
//! ```
//!
//! [`Ntt`] is the way in, and [`PrimeSearch`] finds primes for it. [`PolynomialMultiplier`] gives
//! exact products, by several or by floats. The stages, the cache walk and the GPU's tiles are those of the
//! Mersenne test (`residuum_passes`); only the butterflies differ. Nothing here runs in constant time.

#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "plain loops always inline into SIMD code")]

mod arithmetic;
mod cpu;
mod error;
mod evaluation;
mod field;
mod gpu;
mod method;
mod odd;
mod options;
mod plan;
mod polynomial;
mod problem;
mod resident;
mod search;
mod selftest;
mod tables;
#[doc(hidden)]
pub mod testing;

pub use error::Error;
pub use options::{MAX_LENGTH, NttOptions, Order, Value, Wrap};
pub use plan::Ntt;
pub use polynomial::{Coefficients, PolynomialMultiplier};
pub use problem::check_length;
pub use resident::Resident;
pub use search::{Capacity, NttPrime, PrimeSearch, Sign};
pub use selftest::{check, selftest};
