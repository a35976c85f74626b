//! Squaring and multiplying modulo 2^p − 1, by a weighted transform in two passes.
//!
//! [`MersenneRing`] is the way in, and [`Multiplier`] for products of integers. The arithmetic
//! (`channel`, `carry`) is written once against the lane traits; `cpu` and `gpu` only move data
//! through it. `docs/architecture.md` has the map.

#![forbid(unsafe_code)]

mod backend;
mod carry;
mod channel;
mod cpu;
mod digits;
mod encoding;
mod engine;
mod error;
mod field;
mod gpu;
mod known_answer;
mod plan;
mod precise;
mod product;
mod ring;
mod selftest;
#[cfg(test)]
mod tests;
mod tree;
mod tune;
mod weights;

pub use dashu_int::UBig;
pub use digits::reduce;
pub use engine::Engine;
pub use error::Error;
pub use plan::{MAX_EXPONENT, Operands, Plan, RingOptions};
pub use product::{Multiplier, Prepared, ProductOptions, Shape};
pub use ring::{MersenneRing, Recovery, Register};
pub use selftest::{KernelCheck, selftest};
pub use tune::{Trial, Tuned, tune};
