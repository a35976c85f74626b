//! Lanes in SIMD registers, with the instruction set chosen at run time.
//!
//! Every value has one 64-bit slot a lane, so all types share one mask and one transposition.

#![allow(unsafe_code, reason = "intrinsics, and views of disjoint parts of one buffer")]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod grid;
mod level;
mod memory;
#[cfg(target_arch = "aarch64")]
mod neon;
mod packed;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector;

use bytemuck::Pod;
pub use grid::{Grid, Line};
pub use level::{Level, LevelError, WithSimd};
pub use memory::{Pages, prefetch, prefetch_near};
pub use packed::Packed;

use crate::{Lanes, Scalar};

/// The most lanes that any [`Simd`] has.
pub const MAX_WIDTH: usize = 8;

/// A back end on the host's processor. Holding one shows that the processor has its instructions.
pub trait Simd:
    Lanes<Mask: Send + Sync, F64: Send + Sync, F32: Send + Sync, U32: Send + Sync, I64: Send + Sync>
    + Packed
    + Send
    + Sync
    + 'static
{
    /// The number of lanes, a power of two.
    const WIDTH: usize;
    /// A value in memory: `[i64; WIDTH]`.
    type Slots: Pod + AsRef<[i64]> + AsMut<[i64]> + Send + Sync;

    /// The value with these lanes.
    fn load(self, slots: &Self::Slots) -> Self::I64;
    /// The lanes of `value`.
    fn slots(self, value: Self::I64) -> Self::Slots;
    /// Transposes the square of the first [`WIDTH`](Self::WIDTH) values.
    fn transpose(self, square: &mut [Self::I64; MAX_WIDTH]);

    /// Runs `work` compiled for this instruction set. Lane operations are right anywhere, but fast
    /// only when inlined into it: mark the closure and all it calls `#[inline(always)]`.
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R;
}

impl Simd for Scalar {
    const WIDTH: usize = 1;
    type Slots = [i64; 1];

    #[inline(always)]
    fn load(self, slots: &[i64; 1]) -> i64 {
        slots[0]
    }
    #[inline(always)]
    fn slots(self, value: i64) -> [i64; 1] {
        [value]
    }
    #[inline(always)]
    fn transpose(self, _: &mut [i64; MAX_WIDTH]) {}
    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}
