//! The `fft` engine: a coefficient is the float channel's word, rounded.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number};

use super::floats::{FloatDigits, inverse_weight, weight};
use super::{Carrier, Values, Weight, Widths};
use crate::encoding::Encoding;
use crate::engine::Engine;

#[derive(Clone, Copy)]
pub struct Fft<L: Lanes>(FloatDigits<L>);

impl<L: Lanes> Carrier<L> for Fft<L> {
    const ENGINE: Engine = Engine::Fft;
    type Digit = L::F64;

    #[inline(always)]
    fn new(lanes: L, _: &Encoding, widths: Widths<L>) -> Self {
        Self(FloatDigits::new(lanes, widths))
    }

    #[inline(always)]
    fn emit(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        carry: &mut L::F64,
        risk: &mut L::U32,
    ) -> L::F64 {
        let place = self.0.place(weights);
        let coefficient =
            self.0.round(values.float.as_float_bits(), inverse_weight(weights, place), risk);
        self.0.balance(coefficient, place, carry)
    }

    #[inline(always)]
    fn absorb(self, digit: L::F64, weights: [&Weight<L>; 2], carry: &mut L::F64) -> L::F64 {
        self.0.balance(digit, self.0.place(weights), carry)
    }

    #[inline(always)]
    fn weigh(self, digit: L::F64, weights: [&Weight<L>; 2]) -> Values<L> {
        Values {
            float: digit.times(weight(weights, self.0.place(weights))).bits(),
            ..Values::zero(self.0.lanes)
        }
    }

    #[inline(always)]
    fn integer_of(self, digit: L::F64) -> L::I64 {
        self.0.integer_of(digit)
    }

    #[inline(always)]
    fn digit_of(self, integer: L::I64) -> L::F64 {
        self.0.digit_of(integer)
    }
}
