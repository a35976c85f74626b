//! The `hybrid` engine: FP64 for a coefficient's high bits and one prime q for the low.
//!
//! The coefficient is y + n·q, with y its residue and n the integer nearest (estimate − y)/q. The
//! float channel may therefore be wrong by almost q/2, and what the rounding of n leaves is watched
//! as round-off. The float's inverse weights include the division by q.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::integer::{Digits, LIMB_BITS, LIMB_MASK, weigh};
use super::{Carrier, ROUNDER, Values, Weight, Widths, float_of, float_risk, float_unweight};
use crate::channel::prime::Prime;
use crate::encoding::Encoding;
use crate::engine::Engine;

#[derive(Clone, Copy)]
pub(crate) struct Hybrid<L: Lanes> {
    digits: Digits<L>,
    prime: Prime<L>,
    q: u32,
}

impl<L: Lanes> Carrier<L> for Hybrid<L> {
    const ENGINE: Engine = Engine::Hybrid;
    type Digit = L::I64;

    #[inline(always)]
    fn new(lanes: L, encoding: &Encoding, widths: Widths<L>) -> Self {
        let q = encoding.fields[0].prime;
        Self { digits: Digits::new(lanes, widths), prime: Prime::new(lanes, q), q }
    }

    #[inline(always)]
    fn emit(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        carry: &mut L::I64,
        risk: &mut L::U32,
    ) -> L::I64 {
        let lanes = self.digits.lanes;
        let place = self.digits.widths.place(weights[0], weights[1]);
        let y = self.digits.unweigh(self.prime, 0, values.residues[0], weights, place).widen();
        // With y in its low bits, 2^52 becomes 2^52 + y, so one operation gives −y/q.
        let (rounder, reciprocal) = (lanes.f64(ROUNDER), 1.0 / f64::from(self.q));
        let two_to_52 = (1_u64 << 52) as f64;
        let shifted = (y | lanes.f64(two_to_52).bits()).as_float_bits();
        let offset = shifted.mul_add(lanes.f64(-reciprocal), lanes.f64(two_to_52 * reciprocal));
        let estimate = values.float.mul_add(float_unweight(weights, place), offset);
        let rounded = estimate.plus(rounder);
        *risk = risk.max(float_risk(lanes, estimate.minus(rounded.minus(rounder))));
        let (n, q) = (rounded.bits().minus(rounder.bits()), lanes.u32(self.q));
        let low = (n.low() & lanes.u32(LIMB_MASK)).mul_wide(q).plus(y);
        let high = n.shift_right(lanes.u32(LIMB_BITS)).low().mul_wide_signed(q);
        self.digits.emit([low, high], place, carry)
    }

    #[inline(always)]
    fn absorb(self, digit: L::I64, weights: [&Weight<L>; 2], carry: &mut L::I64) -> L::I64 {
        self.digits.absorb(digit, weights, carry)
    }

    #[inline(always)]
    fn weigh(self, digit: L::I64, weights @ [row, column]: [&Weight<L>; 2]) -> Values<L> {
        let (lanes, digit) = (self.digits.lanes, self.digits.adjusted(digit, weights));
        let mut values = Values::zero(lanes);
        values.float = float_of(lanes, digit).times(row.float.times(column.float));
        values.residues[0] = weigh(self.prime, 0, digit, weights);
        values
    }

    #[inline(always)]
    fn integer_of(self, digit: L::I64) -> L::I64 {
        digit
    }

    #[inline(always)]
    fn digit_of(self, integer: L::I64) -> L::I64 {
        integer
    }
}
