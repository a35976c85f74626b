//! The traits that Residuum's arithmetic is written against, and their implementations.
//!
//! A function generic over [`Lanes`] runs on plain numbers ([`Scalar`]), on SIMD registers, or
//! over recording lanes that leave a GPU kernel behind.

mod limbs;
mod print;
pub mod record;
mod scalar;
pub mod simd;
#[cfg(any(test, feature = "testing"))]
#[doc(hidden)]
pub mod testing;
mod traits;

pub use scalar::Scalar;
pub use traits::{F32Lanes, F64Lanes, I64Lanes, Lanes, MaskLanes, Number, U32Lanes};
