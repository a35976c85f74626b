//! The `ntt` engine: three primes, joined by the explicit Chinese remainder theorem.
//!
//! With Q the product of the primes and yᵢ the residues over Q/qᵢ (the inverse weights include that
//! division), the coefficient is Σ yᵢ·Q/qᵢ − k·Q, where k is the integer nearest Σ yᵢ/qᵢ. What that
//! rounding leaves is the coefficient over Q, so the overflow watch comes free.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::integers::IntegerDigits;
use super::residues::Residues;
use super::{Carrier, Place, Values, Weight, Widths};

use crate::encoding::{Encoding, MAX_PRIMES};
use crate::engine::Engine;

/// The fixed point of Σ yᵢ/qᵢ, which comes out less than 5 units low.
pub(super) const FRACTION_BITS: u32 = 20;

/// Where a coefficient of up to 90 bits is cut in two.
const LIMB_BITS: u32 = 30;
const LIMB_MASK: u32 = (1 << LIMB_BITS) - 1;

#[derive(Clone, Copy)]
pub struct Ntt<L: Lanes> {
    digits: IntegerDigits<L>,
    primes: [Residues<L>; MAX_PRIMES],
    /// 2^(32 + FRACTION_BITS) / qᵢ.
    reciprocals: [u32; MAX_PRIMES],
    cofactors: [u64; MAX_PRIMES],
    product: u128,
}

impl<L: Lanes> Ntt<L> {
    /// The balanced digit of `low` + `high`·2^30 + `carry`, leaving the carry out.
    /// Needs |`low`| < 7·2^60, and both carries below 2^60.
    #[inline(always)]
    fn balance(self, [low, high]: [L::I64; 2], place: Place<L>, carry: &mut L::I64) -> L::I64 {
        let (lanes, (bits, half)) = (self.digits.lanes, self.digits.width(place));
        let low = low.plus(*carry).plus(half);
        let bottom = low.plus(high.shift_left(lanes.u32(LIMB_BITS)));
        let top =
            high.plus(low.shift_right(lanes.u32(LIMB_BITS))).shift_right(lanes.u32(64 - LIMB_BITS));
        *carry = bottom.shift_right_unsigned(bits) | top.shift_left(lanes.u32(64).minus(bits));
        self.digits.digit(bottom, half)
    }
}

impl<L: Lanes> Carrier<L> for Ntt<L> {
    const ENGINE: Engine = Engine::Ntt;
    type Digit = L::I64;

    #[inline(always)]
    fn new(lanes: L, encoding: &Encoding, widths: Widths<L>) -> Self {
        let q: [u32; MAX_PRIMES] = std::array::from_fn(|index| encoding.fields[index].prime);
        let product: u128 = q.map(u128::from).iter().product();
        Self {
            digits: IntegerDigits::new(lanes, widths),
            primes: [
                Residues::new(lanes, 0, q[0]),
                Residues::new(lanes, 1, q[1]),
                Residues::new(lanes, 2, q[2]),
            ],
            reciprocals: q.map(|q| ((1 << (32 + FRACTION_BITS)) / u64::from(q)) as u32),
            cofactors: q.map(|q| (product / u128::from(q)) as u64),
            product,
        }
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
        let place = self.digits.place(weights);
        let (mut fraction, mut low, mut high) = (lanes.u32(0), lanes.i64(0), lanes.i64(0));
        for index in 0..MAX_PRIMES {
            let y = self.primes[index].unweigh(values.residues[index], weights, place);
            let cofactor = self.cofactors[index];
            fraction = y.mul_high(lanes.u32(self.reciprocals[index])).plus(fraction);
            // Each term is below 2^61.
            low = y.mul_wide(lanes.u32(cofactor as u32 & LIMB_MASK)).plus(low);
            high = y.mul_wide(lanes.u32((cofactor >> LIMB_BITS) as u32)).plus(high);
        }
        let point = lanes.u32(FRACTION_BITS);
        let k = fraction.plus(lanes.u32(1 << (FRACTION_BITS - 1))).shift_right(point);
        let whole = k.shift_left(point);
        *risk = risk.max(fraction.minus(whole).min(whole.minus(fraction)));
        low = k
            .mul_wide_signed(lanes.u32((self.product as u32 & LIMB_MASK).wrapping_neg()))
            .plus(low);
        high = k.widen().times(lanes.i64(-((self.product >> LIMB_BITS) as i64))).plus(high);
        self.balance([low, high], place, carry)
    }

    #[inline(always)]
    fn absorb(self, digit: L::I64, weights: [&Weight<L>; 2], carry: &mut L::I64) -> L::I64 {
        self.digits.balance(digit, self.digits.place(weights), carry)
    }

    #[inline(always)]
    fn weigh(self, digit: L::I64, weights: [&Weight<L>; 2]) -> Values<L> {
        let place = self.digits.place(weights);
        let mut values = Values::zero(self.digits.lanes);
        for index in 0..MAX_PRIMES {
            values.residues[index] = self.primes[index].weigh(digit, weights, place);
        }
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
