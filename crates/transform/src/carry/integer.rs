//! What the engines with prime channels share: digits and carries as 64-bit integers, and
//! coefficients of up to 90 bits.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::{Place, Weight, Widths};
use crate::channel::Channel;
use crate::channel::prime::Prime;

/// Where a coefficient is cut in two.
pub(super) const LIMB_BITS: u32 = 30;
pub(super) const LIMB_MASK: u32 = (1 << LIMB_BITS) - 1;

#[derive(Clone, Copy)]
pub(super) struct Digits<L: Lanes> {
    pub lanes: L,
    pub widths: Widths<L>,
    /// Half the base of a short and of a long word.
    halves: [L::I64; 2],
}

impl<L: Lanes> Digits<L> {
    #[inline(always)]
    pub fn new(lanes: L, widths: Widths<L>) -> Self {
        let half = lanes.i64(1).shift_left(widths.bits.minus(lanes.u32(1)));
        Self { lanes, widths, halves: [half, half.plus(half)] }
    }

    /// The balanced digit of `low` + `high`·2^30 + `carry`, leaving the carry out.
    /// Needs |`low`| < 7·2^60, and both carries below 2^60.
    #[inline(always)]
    pub fn emit(self, [low, high]: [L::I64; 2], place: Place<L>, carry: &mut L::I64) -> L::I64 {
        let (lanes, (bits, half)) = (self.lanes, self.width(place));
        let low = low.plus(*carry).plus(half);
        let bottom = low.plus(high.shift_left(lanes.u32(LIMB_BITS)));
        let top =
            high.plus(low.shift_right(lanes.u32(LIMB_BITS))).shift_right(lanes.u32(64 - LIMB_BITS));
        *carry = bottom.shift_right_unsigned(bits) | top.shift_left(lanes.u32(64).minus(bits));
        self.digit(bottom, half)
    }

    #[inline(always)]
    pub fn absorb(
        self,
        digit: L::I64,
        [row, column]: [&Weight<L>; 2],
        carry: &mut L::I64,
    ) -> L::I64 {
        let (bits, half) = self.width(self.widths.place(row, column));
        let sum = digit.plus(*carry).plus(half);
        *carry = sum.shift_right(bits);
        self.digit(sum, half)
    }

    /// The digit, doubled where the product of its weights is half of what it should be.
    #[inline(always)]
    pub fn adjusted(self, digit: L::I64, [row, column]: [&Weight<L>; 2]) -> L::I64 {
        let within = self.widths.place(row, column).within;
        digit.shift_left(self.lanes.u32(1).when(within, self.lanes.u32(0)))
    }

    /// A word of the prime channel `index` times its inverse weight, in [0, 2q).
    #[inline(always)]
    pub fn unweigh(
        self,
        prime: Prime<L>,
        index: usize,
        x: L::U32,
        [row, column]: [&Weight<L>; 2],
        place: Place<L>,
    ) -> L::U32 {
        let doubling = self.lanes.u32(0).when(place.within, self.lanes.u32(1));
        prime.scale(prime.scale(x, column.primes[index]).shift_left(doubling), row.primes[index])
    }

    #[inline(always)]
    fn width(self, place: Place<L>) -> (L::U32, L::I64) {
        let bits = self.widths.bits;
        (
            bits.plus(self.lanes.u32(1)).when(place.long, bits),
            self.halves[1].when(place.long, self.halves[0]),
        )
    }

    #[inline(always)]
    fn digit(self, biased: L::I64, half: L::I64) -> L::I64 {
        (biased & half.plus(half).minus(self.lanes.i64(1))).minus(half)
    }
}

/// An [adjusted](Digits::adjusted) digit as a weighted word of the prime channel `index`.
#[inline(always)]
pub(super) fn weigh<L: Lanes>(
    prime: Prime<L>,
    index: usize,
    digit: L::I64,
    [row, column]: [&Weight<L>; 2],
) -> L::U32 {
    prime.scale(prime.scale(prime.residue(digit), column.primes[index]), row.primes[index])
}
