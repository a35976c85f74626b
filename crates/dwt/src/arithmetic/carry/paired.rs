//! The `fft-ds` engine: a coefficient is the float channel's word, rounded, and nothing is FP64.

use residuum_lanes::{F32Lanes, I64Lanes, Lanes, Number, U32Lanes};
use residuum_word::{Pair, Single};

use super::integers::{balance, integer_digits};
use super::singles::{PIECE, ROUNDER, raise_roundoff};
use super::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::channel::format::{Format, Paired};
use crate::arithmetic::constants::Constants;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;

/// Two pieces reach 2^45. A coefficient times this counts as a round-off, which passes the limit
/// before that.
const SIZE_ROUNDOFF: f32 = 1.0 / (1_u64 << (2 * PIECE)) as f32;

#[derive(Clone, Copy)]
pub struct FftDs<L: Lanes> {
    lanes: L,
}

impl<L: Lanes> FftDs<L> {
    /// The multiple of 2^`shift` nearest `x`, and what is left of `x`, exactly.
    #[inline(always)]
    fn round(self, x: L::F32, shift: u32) -> (L::I64, L::F32) {
        let lanes = self.lanes;
        let rounder = lanes.f32(ROUNDER * (1 << shift) as f32);
        let biased = x.plus(rounder);
        let count = biased.bits().minus(rounder.bits());
        (count.mul_wide_signed(lanes.u32(1 << shift)), x.minus(biased.minus(rounder)))
    }

    /// The product of a row's factor and a column's, times `early` if the word starts so.
    #[inline(always)]
    fn weight(
        self,
        [row, column]: [&Weight<L>; 2],
        start: BitOffset<L>,
        early: f32,
    ) -> Pair<L, Single> {
        let lanes = self.lanes;
        let product =
            Paired::from_bits(lanes, row.float).times(Paired::from_bits(lanes, column.float));
        let scale = lanes.f32(early).when(start.delay.equals(lanes.u32(0)), lanes.f32(1.0));
        Pair::new(lanes, product.high.times(scale), product.low.times(scale))
    }
}

impl<L: Lanes> Carrier<L> for FftDs<L> {
    const ENGINE: Engine = Engine::FftDs;
    integer_digits!();

    #[inline(always)]
    fn new(constants: &mut Constants<L>, _: &Encoding) -> Self {
        Self { lanes: constants.lanes }
    }

    #[inline(always)]
    fn carry_out(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        offsets: [BitOffset<L>; 2],
        carry: &mut L::I64,
        roundoff: &mut L::U32,
    ) -> L::I64 {
        let lanes = self.lanes;
        let coefficient =
            Paired::from_bits(lanes, values.float).times(self.weight(weights, offsets[0], 2.0));
        let (top, rest) = self.round(coefficient.high, PIECE);
        let (middle, rest) = self.round(rest, 0);
        let (bottom, error) = self.round(rest.plus(coefficient.low), 0);
        raise_roundoff(lanes, roundoff, error);
        raise_roundoff(lanes, roundoff, coefficient.high.times(lanes.f32(SIZE_ROUNDOFF)));
        balance(lanes, top.plus(middle).plus(bottom), offsets, carry)
    }

    /// The digit is below 2^22: a word has under 20 bits, and the last of a run keeps less than
    /// that.
    #[inline(always)]
    fn apply_weights(
        self,
        digit: L::I64,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
    ) -> Values<L> {
        let lanes = self.lanes;
        let rounder = lanes.f32(ROUNDER);
        let digit = digit.low().plus(rounder.bits()).as_float_bits().minus(rounder);
        let weighted = self.weight(weights, start, 0.5).times_float(digit);
        Values { float: Paired::bits(lanes, weighted), ..Values::zero(lanes) }
    }
}
