//! Squaring modulo q in double precision alone: 27 operations, and one more to double.
//!
//! A number is h + l, where h is a multiple of B = 2^⌊(bits − 6)/2⌋. The quotient comes in two
//! halves, each taken off as soon as it is known, and a second fused product recovers whatever a
//! rounding loses. Every value is an integer, and no step has any error.
//!
//! The bounds below hold for |h| ≤ 1.35q and |l| ≤ 2B, which a doubled result keeps to. They use
//! B² ≤ q/32, and q ≤ 2^48·B, which is what ends the range at 90 bits.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::{Arithmetic, Candidate};

pub(super) const MAX_BITS: u32 = 90;
const MANTISSA_BITS: u32 = 52;
const EXPONENT_BIAS: u32 = 1023;

/// 2^exponent.
#[inline(always)]
pub(super) fn two_to<L: Lanes>(lanes: L, exponent: L::U32) -> L::F64 {
    let biased = exponent.plus(lanes.u32(EXPONENT_BIAS));
    biased.widen().shift_left(lanes.u32(MANTISSA_BITS)).as_float_bits()
}

/// 2^(52 + place) + digits · 2^place, for `digits` below 2^52.
#[inline(always)]
pub(super) fn embed<L: Lanes>(lanes: L, digits: L::I64, place: u32) -> L::F64 {
    let exponent = i64::from(EXPONENT_BIAS + MANTISSA_BITS + place) << MANTISSA_BITS;
    (digits | lanes.i64(exponent)).as_float_bits()
}

/// 2^exponent, as a constant.
pub(super) const fn power(exponent: u32) -> f64 {
    (1u128 << exponent) as f64
}

/// Adding this times 2^n rounds a number below 2^(51 + n) to a multiple of 2^n, and leaves that
/// multiple in the low bits of the sum's encoding.
pub(super) const ROUNDER: f64 = 1.5 * power(MANTISSA_BITS);

#[derive(Clone, Copy)]
pub(crate) struct Float<L: Lanes> {
    lanes: L,
    /// The exponent of B.
    split: L::U32,
    /// [`ROUNDER`] times B.
    rounder: L::F64,
    /// `rounder` plus 16B, so that the upper half of the quotient falls short by that much.
    rounder_and_bias: L::F64,
    minus_two_rounders: L::F64,
}

#[derive(Clone, Copy)]
pub(crate) struct Modulus<L: Lanes> {
    /// A multiple of B.
    minus_high: L::F64,
    /// At most 0.52B.
    minus_low: L::F64,
    inverse: L::F64,
}

impl<L: Lanes> Float<L> {
    /// What `sum = a·b + addend` lost to rounding, if `sum` is within a factor of two of `addend`.
    /// Their difference is then exact, by Sterbenz's lemma.
    #[inline(always)]
    fn lost(a: L::F64, b: L::F64, addend: L::F64, sum: L::F64) -> L::F64 {
        a.mul_add(b, addend.minus(sum))
    }
}

impl<L: Lanes> Arithmetic<L> for Float<L> {
    type Modulus = Modulus<L>;
    /// h, and l.
    type Residue = (L::F64, L::F64);

    #[inline(always)]
    fn new(lanes: L, bits: L::U32) -> Self {
        let split = bits.minus(lanes.u32(6)).shift_right(lanes.u32(1));
        let limb = two_to(lanes, split);
        Self {
            lanes,
            split,
            rounder: limb.times(lanes.f64(ROUNDER)),
            rounder_and_bias: limb.times(lanes.f64(ROUNDER + 16.0)),
            minus_two_rounders: limb.times(lanes.f64(-2.0 * ROUNDER)),
        }
    }

    #[inline(always)]
    fn modulus(self, q: Candidate<L>) -> Modulus<L> {
        let lanes = self.lanes;
        let upper = q.high.shift_right_unsigned(lanes.u32(16));
        let lower = (q.high & lanes.i64(0xffff)).shift_left(lanes.u32(32)) | q.low.widen();
        let upper = embed(lanes, upper, 48).minus(lanes.f64(power(100)));
        let lower = embed(lanes, lower, 0).minus(lanes.f64(power(52)));
        let nearest = upper.plus(lower);
        let minus_high = self.rounder.minus(nearest.plus(self.rounder));
        let minus_low = (-minus_high).minus(upper).minus(lower);
        Modulus { minus_high, minus_low, inverse: lanes.f64(1.0).over(nearest) }
    }

    #[inline(always)]
    fn start(self, exponent: L::U32) -> Self::Residue {
        (two_to(self.lanes, exponent), self.lanes.f64(0.0))
    }

    #[inline(always)]
    fn square(self, q: &Modulus<L>, (h, l): Self::Residue, doubles: bool) -> Self::Residue {
        let unit_rounder = self.lanes.f64(ROUNDER);

        // Multiples of B². The bias leaves `first` between 14.3Bq and 17.7Bq, below 2^53·B².
        let top = h.times(h);
        let upper = top.mul_add(q.inverse, self.rounder).minus(self.rounder_and_bias);
        let first = upper.mul_add(q.minus_high, top).plus(h.mul_add(h, -top));

        // Multiples of B. These products are at most 5.4Bq and Bq, so no sum halves or doubles.
        let twice_l = l.plus(l);
        let second = h.mul_add(twice_l, first);
        let third = upper.mul_add(q.minus_low, second);
        let lost = Self::lost(h, twice_l, first, second).plus(Self::lost(
            upper,
            q.minus_low,
            second,
            third,
        ));
        let lower = third.mul_add(q.inverse, unit_rounder).minus(unit_rounder);
        let rest = lower.mul_add(q.minus_high, third).plus(lost).plus(self.rounder);

        // Units: each sum rounds to a multiple of B. The result is between −0.55q and 0.67q, as the
        // quotient overlooked l² ≤ q/8, `lost` and its own error, each below q/40.
        let with_square = l.mul_add(l, rest);
        let whole = lower.mul_add(q.minus_low, with_square);
        let l = Self::lost(l, l, rest, with_square).plus(Self::lost(
            lower,
            q.minus_low,
            with_square,
            whole,
        ));
        if doubles {
            (whole.mul_add(self.lanes.f64(2.0), self.minus_two_rounders), l.plus(l))
        } else {
            (whole.minus(self.rounder), l)
        }
    }

    #[inline(always)]
    fn word(self, _: &Modulus<L>, (h, l): Self::Residue) -> L::U32 {
        let high = h.plus(self.rounder).bits().shift_left(self.split);
        high.low().plus(l.plus(self.lanes.f64(ROUNDER)).bits().low())
    }
}
