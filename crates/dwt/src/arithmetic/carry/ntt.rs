//! The `ntt` engine: three primes, joined by the explicit Chinese remainder theorem.
//!
//! With Q the product of the primes and yᵢ the residues over Q/qᵢ (the inverse weights include that
//! division), the coefficient is Σ yᵢ·Q/qᵢ − k·Q, where k is the integer nearest Σ yᵢ/qᵢ. What that
//! rounding leaves is the coefficient over Q, so the check for overflow comes free.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::integers::{integer_digits, width};
use super::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::channel::prime::Prime;
use crate::arithmetic::constants::Constants;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES};
use crate::arithmetic::engine::Engine;

/// The fixed point of Σ yᵢ/qᵢ, which comes out less than 5 units low.
pub(super) const FRACTION_BITS: u32 = 20;

/// Where a coefficient of up to 90 bits is cut in two.
pub(super) const LIMB_BITS: u32 = 30;
const LIMB_MASK: u32 = (1 << LIMB_BITS) - 1;

#[derive(Clone, Copy)]
pub struct Ntt<L: Lanes> {
    pub(super) lanes: L,
    primes: [Prime<L>; MAX_PRIMES],
    /// 2^(32 + FRACTION_BITS) / qᵢ.
    reciprocals: [u32; MAX_PRIMES],
    cofactors: [u64; MAX_PRIMES],
    product: u128,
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
        let (lanes, [row, column]) = (self.lanes, weights);
        let doubling = start.delay ^ lanes.u32(1);
        let (mut fraction, mut low, mut high) = (lanes.u32(0), lanes.i64(0), lanes.i64(0));
        for index in 0..MAX_PRIMES {
            let prime = self.primes[index];
            // Between the two factors a residue is below 2q, which leaves room to double it.
            let y = prime.scale(values.residues[index], column.primes[index]).shift_left(doubling);
            let y = prime.scale(y, row.primes[index]);
            let cofactor = self.cofactors[index];
            fraction = y.mul_high(lanes.u32(self.reciprocals[index])).plus(fraction);
            // Each term is below 2^61.
            low = y.mul_wide(lanes.u32(cofactor as u32 & LIMB_MASK)).plus(low);
            high = y.mul_wide(lanes.u32((cofactor >> LIMB_BITS) as u32)).plus(high);
        }
        let point = lanes.u32(FRACTION_BITS);
        let k = fraction.plus(lanes.u32(1 << (FRACTION_BITS - 1))).shift_right(point);
        let whole = k.shift_left(point);
        *roundoff = roundoff.max(fraction.minus(whole).min(whole.minus(fraction)));
        low = k
            .mul_wide_signed(lanes.u32((self.product as u32 & LIMB_MASK).wrapping_neg()))
            .plus(low);
        high = k.widen().times(lanes.i64(-((self.product >> LIMB_BITS) as i64))).plus(high);
        [low, high]
    }

    /// The balanced digit of `low` + `high`·2^30 + `carry`, leaving the carry out.
    /// Needs |`low`| < 7·2^60, and both carries below 2^60.
    #[inline(always)]
    fn balance(
        self,
        [low, high]: [L::I64; 2],
        offsets: [BitOffset<L>; 2],
        carry: &mut L::I64,
    ) -> L::I64 {
        let (lanes, (bits, half)) = (self.lanes, width(self.lanes, offsets));
        let low = low.plus(*carry).plus(half);
        let bottom = low.plus(high.shift_left(lanes.u32(LIMB_BITS)));
        let top =
            high.plus(low.shift_right(lanes.u32(LIMB_BITS))).shift_right(lanes.u32(64 - LIMB_BITS));
        *carry = bottom.shift_right_unsigned(bits) | top.shift_left(lanes.u32(64).minus(bits));
        bottom.minus(half).minus(carry.shift_left(bits))
    }
}

impl<L: Lanes> Carrier<L> for Ntt<L> {
    const ENGINE: Engine = Engine::Ntt;
    integer_digits!();

    #[inline(always)]
    fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Self {
        let lanes = constants.lanes;
        let q: [u32; MAX_PRIMES] = std::array::from_fn(|index| encoding.fields[index].prime);
        let product: u128 = q.map(u128::from).iter().product();
        Self {
            lanes,
            primes: [Prime::new(lanes, q[0]), Prime::new(lanes, q[1]), Prime::new(lanes, q[2])],
            reciprocals: q.map(|q| ((1 << (32 + FRACTION_BITS)) / u64::from(q)) as u32),
            cofactors: q.map(|q| (product / u128::from(q)) as u64),
            product,
        }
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
        self.balance(self.coefficient(values, weights, offsets[0], roundoff), offsets, carry)
    }

    #[inline(always)]
    fn apply_weights(
        self,
        digit: L::I64,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
    ) -> Values<L> {
        let (lanes, [row, column]) = (self.lanes, weights);
        // The columns' factors are halved.
        let digit = digit.shift_left(start.delay);
        let mut values = Values::zero(lanes);
        for (index, prime) in self.primes.into_iter().enumerate() {
            let x = prime.scale(prime.residue(digit.low(), digit.high()), column.primes[index]);
            values.residues[index] = prime.scale(x, row.primes[index]);
        }
        values
    }
}
