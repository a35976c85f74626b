//! Rounding and its check in FP32, for the engines whose floats are not FP64.

use residuum_lanes::{F32Lanes, Lanes, U32Lanes};

/// The bits of a float's fraction. Numbers pass between floats and integers in pieces of this size.
pub(super) const PIECE: u32 = f32::MANTISSA_DIGITS - 1;

/// Adding this rounds a float up to 2^22 to an integer, and leaves that in the low bits.
pub(super) const ROUNDER: f32 = (3 << (PIECE - 1)) as f32;

/// Raises `roundoff` to the bits of `error` without its sign, which put NaN above all others.
#[inline(always)]
pub(super) fn raise_roundoff<L: Lanes>(lanes: L, roundoff: &mut L::U32, error: L::F32) {
    *roundoff = roundoff.max(error.bits() & lanes.u32(u32::MAX >> 1));
}
