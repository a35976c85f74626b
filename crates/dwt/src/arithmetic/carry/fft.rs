//! The `fft` engine: a coefficient is the float channel's word, rounded.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number};

use super::floats::{balance, float_digits, weight};
use super::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::constants::Constants;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;

#[derive(Clone, Copy)]
pub struct Fft<L: Lanes> {
    pub(super) lanes: L,
}

impl<L: Lanes> Fft<L> {
    #[inline(always)]
    pub(super) fn coefficient(
        values: Values<L>,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
        roundoff: &mut L::U32,
    ) -> L::F64 {
        start.rounder.round(values.float.as_float_bits(), weight(weights), roundoff)
    }
}

impl<L: Lanes> Carrier<L> for Fft<L> {
    const ENGINE: Engine = Engine::Fft;
    float_digits!();

    #[inline(always)]
    fn new(constants: &mut Constants<L>, _: &Encoding) -> Self {
        Self { lanes: constants.lanes }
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
        balance(Self::coefficient(values, weights, start, roundoff), end, carry)
    }

    #[inline(always)]
    fn apply_weights(self, digit: L::F64, weights: [&Weight<L>; 2], _: BitOffset<L>) -> Values<L> {
        Values { float: digit.times(weight(weights)).bits(), ..Values::zero(self.lanes) }
    }
}
