//! The `fft` engine: a coefficient is the float channel's word, rounded.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number};

use super::floats::{Rounder, balance, weight};
use super::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;

#[derive(Clone, Copy)]
pub struct Fft<L: Lanes>(L);

impl<L: Lanes> Carrier<L> for Fft<L> {
    const ENGINE: Engine = Engine::Fft;
    type Digit = L::F64;

    #[inline(always)]
    fn new(lanes: L, _: &Encoding) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn carry_out(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        [start, end]: [BitOffset<L>; 2],
        carry: &mut L::F64,
        roundoff: &mut L::U32,
    ) -> L::F64 {
        let coefficient =
            start.rounder.round(values.float.as_float_bits(), weight(weights), roundoff);
        balance(coefficient, end, carry)
    }

    #[inline(always)]
    fn no_carry(self) -> L::F64 {
        self.0.f64(-0.0)
    }

    #[inline(always)]
    fn carry_in(self, digit: L::F64, [_, end]: [BitOffset<L>; 2], carry: &mut L::F64) -> L::F64 {
        balance(digit, end, carry)
    }

    #[inline(always)]
    fn apply_weights(self, digit: L::F64, weights: [&Weight<L>; 2], _: BitOffset<L>) -> Values<L> {
        Values { float: digit.times(weight(weights)).bits(), ..Values::zero(self.0) }
    }

    #[inline(always)]
    fn times(self, digit: L::F64, multiplier: L::U32) -> L::F64 {
        digit.times(Rounder::at(self.0, self.0.u32(0)).small_multiple(multiplier))
    }

    #[inline(always)]
    fn integer_of(self, digit: L::F64, start: BitOffset<L>) -> L::I64 {
        start.rounder.count(digit)
    }

    #[inline(always)]
    fn digit_of(self, integer: L::I64, start: BitOffset<L>) -> L::F64 {
        start.rounder.multiple(integer)
    }
}
