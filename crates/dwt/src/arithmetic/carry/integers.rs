//! Digits and carries as integers, for the engines that have no FP64.

use residuum_lanes::{I64Lanes, Lanes, Number};

use super::BitOffset;

/// A word's bits, and half its base.
#[inline(always)]
pub(super) fn width<L: Lanes>(lanes: L, [start, end]: [BitOffset<L>; 2]) -> (L::U32, L::I64) {
    let bits = end.bit.minus(start.bit);
    (bits, lanes.i64(1).shift_left(bits.minus(lanes.u32(1))))
}

/// The balanced digit of `value` + `carry`, leaving the carry out.
#[inline(always)]
pub(super) fn balance<L: Lanes>(
    lanes: L,
    value: L::I64,
    offsets: [BitOffset<L>; 2],
    carry: &mut L::I64,
) -> L::I64 {
    let ((bits, half), sum) = (width(lanes, offsets), value.plus(*carry));
    *carry = sum.plus(half).shift_right(bits);
    sum.minus(carry.shift_left(bits))
}
