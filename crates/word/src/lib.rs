//! Arithmetic on a few machine words, written once for SIMD lanes, CUDA and OpenCL.
//!
//! ```
//! use residuum_lanes::Scalar;
//! use residuum_word::{Montgomery, Wide};
//!
//! // 193707721 divides 2^67 − 1.
//! let ring = Montgomery::new(Wide::<_, 2>::constant(Scalar, 193_707_721));
//! let two = ring.to_form(Wide::constant(Scalar, 2));
//! let power = ring.pow(two, Wide::constant(Scalar, 67));
//! assert_eq!(ring.to_plain(power).to_u128(), 1);
//! ```
//!
//! [`Batch`] runs any of the [`ops`] over a slice on any device, and [`export`] prints them as a
//! header for other people's kernels.
//!
//! Throughout, `N` counts limbs and R is 2^(32·`N`), or 2^(24·`N`) on 24-bit limbs. Each function
//! states its ranges, and debug builds assert them on `Scalar` lanes. Nothing here runs in constant
//! time.

#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "plain loops always inline into SIMD code")]

mod barrett;
mod batch;
mod divide;
mod error;
pub mod export;
mod limbs24;
mod long_division;
mod modular;
mod montgomery;
mod montgomery24;
pub mod operation;
pub mod ops;
mod pair;
mod precision;
mod primality;
mod shift;
mod shoup;
pub mod tile;
pub mod value;
mod wide;

pub use barrett::Barrett;
pub use batch::{Batch, BufferOperation};
pub use divide::Divisor;
pub use error::Error;
pub use limbs24::{Limbs24, Product24};
pub use long_division::Division;
pub use montgomery::Montgomery;
pub use montgomery24::Montgomery24;
pub use pair::Pair;
pub use precision::{Double, Precision, Single};
pub use primality::{is_prime, prime_factors};
pub use shoup::{Multiplier, OneLimb, Shoup};
pub use wide::Wide;
