//! Digits and carries as integers, for the engines that have no FP64.

use residuum_lanes::{I64Lanes, Lanes, Number};

use super::{Place, Weight, Widths};

#[derive(Clone, Copy)]
pub(super) struct IntegerDigits<L: Lanes> {
    pub lanes: L,
    widths: Widths<L>,
    /// Half the base of a short and of a long word.
    halves: [L::I64; 2],
}

impl<L: Lanes> IntegerDigits<L> {
    #[inline(always)]
    pub fn new(lanes: L, widths: Widths<L>) -> Self {
        let half = lanes.i64(1).shift_left(widths.bits.minus(lanes.u32(1)));
        Self { lanes, widths, halves: [half, half.plus(half)] }
    }

    #[inline(always)]
    pub fn place(self, [row, column]: [&Weight<L>; 2]) -> Place<L> {
        self.widths.place(row, column)
    }

    /// A word's bits, and half its base.
    #[inline(always)]
    pub fn width(self, place: Place<L>) -> (L::U32, L::I64) {
        let bits = self.widths.bits;
        (
            bits.plus(self.lanes.u32(1)).when(place.long, bits),
            self.halves[1].when(place.long, self.halves[0]),
        )
    }

    /// The digit of a sum to which `half` has been added.
    #[inline(always)]
    pub fn digit(self, biased: L::I64, half: L::I64) -> L::I64 {
        (biased & half.plus(half).minus(self.lanes.i64(1))).minus(half)
    }

    /// The balanced digit of `value` + `carry`, leaving the carry out.
    #[inline(always)]
    pub fn balance(self, value: L::I64, place: Place<L>, carry: &mut L::I64) -> L::I64 {
        let (bits, half) = self.width(place);
        let sum = value.plus(*carry).plus(half);
        *carry = sum.shift_right(bits);
        self.digit(sum, half)
    }
}
