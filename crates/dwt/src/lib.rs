//! Arithmetic modulo 2^p − 1, k·b^n + c and any odd number, by the irrational-base discrete weighted
//! transform (IBDWT) of Crandall and Fagin, in two passes over memory.
//!
//! Start at [`ModularRing`], or at [`Multiplier`] for products of integers. `docs/architecture.md`
//! has the map.

#![forbid(unsafe_code)]

// The hidden modules and items are public only for `tests/`. A unit test that opened a plan would
// compile the CPU's codelets a second time, which takes longer than all the tests do.
#[doc(hidden)]
pub mod arithmetic;
#[doc(hidden)]
pub mod backend;
#[doc(hidden)]
pub mod cpu;
mod error;
#[doc(hidden)]
pub mod gpu;
mod method;
mod modulus;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod product;
#[doc(hidden)]
pub mod ring;
mod selftest;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod tune;

pub use arithmetic::engine::Engine;
#[doc(inline)]
pub use backend::{Operand, Sign};
pub use dashu_int::UBig;
pub use error::{Error, MAX_BATCH};
pub use method::host::{FastArithmetic, OpenArithmetic};
pub use modulus::{MAX_EXPONENT, Modulus, reduce};
#[doc(inline)]
pub use plan::{Operands, Plan, RingOptions};
#[doc(inline)]
pub use product::{Card, ChainModulus, Multiplier, Prepared, ProductOptions, Resident, Shape};
#[doc(inline)]
pub use ring::{MersenneRing, ModularRing, Operation, Recovery, Register};
pub use selftest::{KernelCheck, selftest};
#[doc(inline)]
pub use table::{Access, Convolution};
#[doc(inline)]
pub use tune::{Trial, Tuned, tune};
