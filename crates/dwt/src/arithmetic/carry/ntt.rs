//! The `ntt` engine: three primes, joined by the [explicit Chinese remainder theorem](super::crt).
//!
//! The coefficient is Σ yᵢ·Q/qᵢ − k·Q, where k is the integer nearest Σ yᵢ/qᵢ. What that rounding
//! leaves is the coefficient over Q, so the check for overflow comes free.

use residuum_lanes::{Lanes, Number, U32Lanes};

use super::crt::{Crt, LIMB_BITS};
use super::integers::integer_digits;
use super::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::constants::Constants;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES};
use crate::arithmetic::engine::Engine;

/// The fixed point of Σ yᵢ/qᵢ, which comes out less than 5 units low.
pub(super) const FRACTION_BITS: u32 = 20;

#[derive(Clone, Copy)]
pub struct Ntt<L: Lanes> {
    pub(super) lanes: L,
    crt: Crt<L>,
    /// 2^(32 + FRACTION_BITS) / qᵢ.
    reciprocals: [u32; MAX_PRIMES],
}

impl<L: Lanes> Ntt<L> {
    /// The coefficient as `low` + `high`·2^30.
    #[inline(always)]
    pub(super) fn coefficient(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
        roundoff: &mut L::U32,
    ) -> [L::I64; 2] {
        let Self { lanes, crt, .. } = self;
        let (mut fraction, mut limbs) = (lanes.u32(0), [lanes.i64(0); 2]);
        for index in 0..MAX_PRIMES {
            let y = crt.add_term(index, values, weights, start, &mut limbs);
            fraction = y.mul_high(lanes.u32(self.reciprocals[index])).plus(fraction);
        }
        let point = lanes.u32(FRACTION_BITS);
        let k = fraction.plus(lanes.u32(1 << (FRACTION_BITS - 1))).shift_right(point);
        let whole = k.shift_left(point);
        *roundoff = roundoff.max(fraction.minus(whole).min(whole.minus(fraction)));
        let low = (crt.product as u32 % (1 << LIMB_BITS)).wrapping_neg();
        let high = -((crt.product >> LIMB_BITS) as i64);
        [
            k.mul_wide_signed(lanes.u32(low)).plus(limbs[0]),
            k.widen().times(lanes.i64(high)).plus(limbs[1]),
        ]
    }
}

impl<L: Lanes> Carrier<L> for Ntt<L> {
    const ENGINE: Engine = Engine::Ntt;
    integer_digits!();

    #[inline(always)]
    fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Self {
        let (lanes, fields) = (constants.lanes, &encoding.fields);
        let reciprocal =
            |at: usize| ((1 << (32 + FRACTION_BITS)) / u64::from(fields[at].prime)) as u32;
        Self { lanes, crt: Crt::new(lanes, fields), reciprocals: std::array::from_fn(reciprocal) }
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
        let [low, high] = self.coefficient(values, weights, offsets[0], roundoff);
        self.crt.balance([low, high, self.lanes.i64(0)], LIMB_BITS, offsets, carry)
    }

    #[inline(always)]
    fn apply_weights(
        self,
        digit: L::I64,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
    ) -> Values<L> {
        let (digit, mut values) = (Crt::doubled(digit, start), Values::zero(self.lanes));
        for index in 0..MAX_PRIMES {
            values.residues[index] = self.crt.weighted(index, digit, weights);
        }
        values
    }
}
