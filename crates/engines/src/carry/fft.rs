//! The `fft` engine: a coefficient is the float channel's word, rounded.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number};

use super::floats::{balance, weight};
use super::{Carrier, Edge, Values, Weight};
use crate::encoding::Encoding;
use crate::engine::Engine;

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
    fn emit(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        [start, end]: [Edge<L>; 2],
        carry: &mut L::F64,
        risk: &mut L::U32,
    ) -> L::F64 {
        let coefficient = start.rounder.round(values.float.as_float_bits(), weight(weights), risk);
        balance(coefficient, end, carry)
    }

    #[inline(always)]
    fn no_carry(self) -> L::F64 {
        self.0.f64(-0.0)
    }

    #[inline(always)]
    fn absorb(self, digit: L::F64, [_, end]: [Edge<L>; 2], carry: &mut L::F64) -> L::F64 {
        balance(digit, end, carry)
    }

    #[inline(always)]
    fn weigh(self, digit: L::F64, weights: [&Weight<L>; 2], _: Edge<L>) -> Values<L> {
        Values { float: digit.times(weight(weights)).bits(), ..Values::zero(self.0) }
    }

    #[inline(always)]
    fn integer_of(self, digit: L::F64, start: Edge<L>) -> L::I64 {
        start.rounder.count(digit)
    }

    #[inline(always)]
    fn digit_of(self, integer: L::I64, start: Edge<L>) -> L::F64 {
        start.rounder.multiple(integer)
    }
}
