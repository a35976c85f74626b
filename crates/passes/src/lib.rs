//! The order of an FFT's work, whatever its butterfly.
//!
//! A transform reduces a polynomial modulo the two factors of its modulus, again and again. In this
//! *factor tree*, node n of one depth has the children 2n and 2n + 1. The nodes x^m − 1 are its
//! *cyclic branch*, whose butterflies take no product.
//!
//! [`stage`] takes the points that one lane holds through a few levels. [`walk`] orders the stages
//! for a processor's caches, and [`tile`] and [`block_fft`] give them to the threads of a GPU's block,
//! whose size [`occupancy`] chooses. [`roots`] gives the twiddles of floats.

#![forbid(unsafe_code)]

pub mod block_fft;
pub mod occupancy;
pub mod roots;
pub mod stage;
pub mod tile;
pub mod walk;

/// The low `bits` bits of `value` in reverse order, which is how the tree orders its nodes' roots.
#[inline]
pub fn bit_reversed(value: u64, bits: u32) -> u64 {
    value.reverse_bits().checked_shr(u64::BITS - bits).unwrap_or(0)
}
