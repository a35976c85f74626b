//! Digits and carries as integers, for the engines that have no FP64.

use residuum_lanes::{I64Lanes, Lanes, Number};

use super::BitOffset;

/// The items of a [`Carrier`](super::Carrier) that depend only on its digits being integers. It
/// needs a field `lanes`.
macro_rules! integer_digits {
    () => {
        type Digit = L::I64;

        #[inline(always)]
        fn no_carry(self) -> L::I64 {
            self.lanes.i64(0)
        }

        #[inline(always)]
        fn carry_in(self, digit: L::I64, ends: [BitOffset<L>; 2], carry: &mut L::I64) -> L::I64 {
            super::integers::balance(self.lanes, digit, ends, carry)
        }

        #[inline(always)]
        fn times(self, digit: L::I64, multiplier: L::U32) -> L::I64 {
            digit.times(multiplier.widen())
        }

        #[inline(always)]
        fn integer_of(self, digit: L::I64, _: BitOffset<L>) -> L::I64 {
            digit
        }

        #[inline(always)]
        fn digit_of(self, integer: L::I64, _: BitOffset<L>) -> L::I64 {
            integer
        }
    };
}
pub(super) use integer_digits;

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
