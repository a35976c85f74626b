//! The `hybrid` engine: FP64 for a coefficient's high bits and one prime q for the low.
//!
//! The coefficient is y + n·q, with y its residue and n the integer nearest (estimate − y)/q. The
//! float channel may therefore be wrong by almost q/2, and what the rounding of n leaves is watched
//! as round-off.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::floats::{FloatDigits, inverse_weight, weight};
use super::residues::Residues;
use super::{Carrier, Values, Weight, Widths};
use crate::encoding::Encoding;
use crate::engine::Engine;

#[derive(Clone, Copy)]
pub struct Hybrid<L: Lanes> {
    digits: FloatDigits<L>,
    residues: Residues<L>,
    q: f64,
    reciprocal: f64,
}

impl<L: Lanes> Carrier<L> for Hybrid<L> {
    const ENGINE: Engine = Engine::Hybrid;
    type Digit = L::F64;

    #[inline(always)]
    fn new(lanes: L, encoding: &Encoding, widths: Widths<L>) -> Self {
        let prime = encoding.fields[0].prime;
        let q = f64::from(prime);
        Self {
            digits: FloatDigits::new(lanes, widths),
            residues: Residues::new(lanes, 0, prime),
            q,
            reciprocal: 1.0 / q,
        }
    }

    #[inline(always)]
    fn emit(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        carry: &mut L::F64,
        risk: &mut L::U32,
    ) -> L::F64 {
        let (lanes, place) = (self.digits.lanes, self.digits.place(weights));
        let two_to_52 = lanes.f64((1_u64 << 52) as f64);
        let y = self.residues.unweigh(values.residues[0], weights, place).widen();
        let y = (y | two_to_52.bits()).as_float_bits().minus(two_to_52);
        let rest = values.float.as_float_bits().mul_add(inverse_weight(weights, place), -y);
        let (n, q) = (self.digits.round(rest, lanes.f64(self.reciprocal), risk), lanes.f64(self.q));
        // The rounded sum chooses the carry. n·q less the carry's worth is then small, so exact.
        let small = y.plus(*carry);
        let base;
        (*carry, base) = self.digits.carry(n.mul_add(q, small), place);
        n.mul_add(q, -carry.times(base)).plus(small)
    }

    #[inline(always)]
    fn absorb(self, digit: L::F64, weights: [&Weight<L>; 2], carry: &mut L::F64) -> L::F64 {
        self.digits.balance(digit, self.digits.place(weights), carry)
    }

    #[inline(always)]
    fn weigh(self, digit: L::F64, weights: [&Weight<L>; 2]) -> Values<L> {
        let (mut values, place) = (Values::zero(self.digits.lanes), self.digits.place(weights));
        values.float = digit.times(weight(weights, place)).bits();
        values.residues[0] = self.residues.weigh(self.digits.integer_of(digit), weights, place);
        values
    }

    #[inline(always)]
    fn integer_of(self, digit: L::F64) -> L::I64 {
        self.digits.integer_of(digit)
    }

    #[inline(always)]
    fn digit_of(self, integer: L::I64) -> L::F64 {
        self.digits.digit_of(integer)
    }
}
