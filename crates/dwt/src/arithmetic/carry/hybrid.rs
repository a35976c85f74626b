//! The `hybrid` engine: FP64 for a coefficient's high bits and one prime q for the low.
//!
//! The coefficient is y + n·q, with y its residue and n the integer nearest (estimate − y)/q. The
//! float channel may therefore be wrong by almost q/2, and what the rounding of n leaves is checked
//! as round-off. For a word that starts early, y is the residue of half the coefficient and n is
//! rounded to halves.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number};

use super::floats::{Rounder, float_digits, weight};
use super::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::channel::prime::Prime;
use crate::arithmetic::constants::Constants;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;

#[derive(Clone, Copy)]
pub struct Hybrid<L: Lanes> {
    pub(super) lanes: L,
    prime: Prime<L>,
    pub(super) q: f64,
    reciprocal: f64,
}

impl<L: Lanes> Hybrid<L> {
    /// y and n.
    #[inline(always)]
    pub(super) fn coefficient(
        self,
        values: Values<L>,
        weights @ [row, column]: [&Weight<L>; 2],
        start: BitOffset<L>,
        roundoff: &mut L::U32,
    ) -> [L::F64; 2] {
        let Self { lanes, prime, .. } = self;
        let y = prime.scale(prime.scale(values.residues[0], column.primes[0]), row.primes[0]);
        let y = Rounder::at(lanes, start.early_bit.plus(lanes.u32(1))).small_multiple(y);
        let rest = values.float.as_float_bits().mul_add(weight(weights), -y);
        [y, start.rounder.round(rest, lanes.f64(self.reciprocal), roundoff)]
    }
}

impl<L: Lanes> Carrier<L> for Hybrid<L> {
    const ENGINE: Engine = Engine::Hybrid;
    float_digits!();

    #[inline(always)]
    fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Self {
        let (lanes, q) = (constants.lanes, encoding.fields[0].prime);
        Self { lanes, prime: Prime::new(lanes, q), q: q.into(), reciprocal: 1.0 / f64::from(q) }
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
        let [y, n] = self.coefficient(values, weights, start, roundoff);
        // The rounded sum chooses the carry. n·q less the carry is then small, so exact.
        let (small, q) = (y.plus(*carry), self.lanes.f64(self.q));
        *carry = end.rounder.nearest(n.mul_add(q, small));
        n.mul_add(q, -*carry).plus(small)
    }

    /// The prime takes the digit in halves, which is a whole number. Floats find the quotient of
    /// its product with the row's factor, so only the low halves of the two are needed.
    #[inline(always)]
    fn apply_weights(
        self,
        digit: L::F64,
        weights @ [row, column]: [&Weight<L>; 2],
        start: BitOffset<L>,
    ) -> Values<L> {
        let Self { lanes, prime, .. } = self;
        let (rounder, factor) = (Rounder::at(lanes, start.early_bit), row.primes[0].value);
        let ratio = Rounder::at(lanes, lanes.u32(0))
            .small_multiple(factor)
            .times(lanes.f64(self.reciprocal));
        let product = rounder.low_count(digit, lanes.f64(1.0)).times(factor);
        let remainder = prime.remainder(product, rounder.low_count(digit, ratio));
        let mut values =
            Values { float: digit.times(weight(weights)).bits(), ..Values::zero(lanes) };
        values.residues[0] = prime.scale(remainder, column.primes[0]);
        values
    }
}
