//! Squaring modulo q with floats for the high bits and integers for the low: 14 operations in
//! double precision, and five integer products.
//!
//! Floats find the quotient k, and x² − kq to within 2^63. Integers find x² − kq modulo 2^64. That
//! settles it, so no rounding error has to be recovered but that of the largest product.
//!
//! A number is h + l, where h is a multiple of 2^32 and −2^31 ≤ l < 2^31. The bounds below are for
//! q < 2^80 and |h| ≤ q + 2^64, which a doubled result keeps to.

use std::ops::RangeInclusive;

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::float::{ROUNDER, embed, power, two_to};
use super::{Arithmetic, Candidate, join};

/// The quotient overlooks l² ≤ 2^62, which must be at most q/8.
pub(super) const BITS: RangeInclusive<u32> = 66..=80;
/// Leaves bits 32 to 63 of a number as the low word of the sum's encoding.
const HIGH_ROUNDER: f64 = ROUNDER * power(32);
/// Makes l unsigned.
const BIAS: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(crate) struct Mixed<L>(L);

#[derive(Clone, Copy)]
pub(crate) struct Modulus<L: Lanes> {
    /// The float nearest to −q.
    minus_nearest: L::F64,
    /// −q less `minus_nearest`: at most 2^26.
    minus_rest: L::F64,
    inverse: L::F64,
    /// The two low words of −q.
    negative: [L::U32; 2],
}

impl<L: Lanes> Arithmetic<L> for Mixed<L> {
    type Modulus = Modulus<L>;
    /// h + [`HIGH_ROUNDER`], and l + [`BIAS`].
    type Residue = (L::F64, L::U32);

    #[inline(always)]
    fn new(lanes: L, _: L::U32) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn modulus(self, q: Candidate<L>) -> Modulus<L> {
        let Self(lanes) = self;
        let minus_upper = lanes.f64(power(84) + power(52)).minus(embed(lanes, q.high, 32));
        let lower = embed(lanes, q.low.widen(), 0);
        let minus_nearest = minus_upper.minus(lower);
        Modulus {
            minus_nearest,
            minus_rest: minus_upper.minus(minus_nearest).minus(lower),
            inverse: lanes.f64(1.0).over(-minus_nearest),
            // q is odd, so no carry leaves its low word.
            negative: [lanes.u32(0).minus(q.low), q.high.low() ^ lanes.u32(u32::MAX)],
        }
    }

    #[inline(always)]
    fn start(self, exponent: L::U32) -> Self::Residue {
        (two_to(self.0, exponent).plus(self.0.f64(HIGH_ROUNDER)), self.0.u32(BIAS))
    }

    #[inline(always)]
    fn square(self, q: &Modulus<L>, (high, low): Self::Residue, doubles: bool) -> Self::Residue {
        let Self(lanes) = self;
        let (high_rounder, rounder) = (lanes.f64(HIGH_ROUNDER), lanes.f64(ROUNDER));
        let h = high.minus(high_rounder);
        let twice_l = embed(lanes, low.widen(), 1).minus(lanes.f64(power(53) + power(32)));

        // `first` and its sum with `small` are below 2^112, and `middle` is below 2^113. Their
        // roundings, and `lower` times the rest of q, come to less than 1.5 · 2^60.
        let top = h.times(h);
        let upper_digits = top.mul_add(q.inverse, high_rounder);
        let upper = upper_digits.minus(high_rounder);
        let first = upper.mul_add(q.minus_nearest, top);
        let small = upper.mul_add(q.minus_rest, h.mul_add(h, -top));
        let middle = h.mul_add(twice_l, first.plus(small));
        let lower_digits = middle.mul_add(q.inverse, rounder);
        let estimate = lower_digits.minus(rounder).mul_add(q.minus_nearest, middle);

        // With y = x + 2^31, whose words we hold, x² = y² − 2^32·y + 2^62.
        let (y, k) = (high.bits().low(), lower_digits.bits());
        let k_high = k.high().plus(upper_digits.bits().low()).minus(rounder.bits().high());
        let constant = lanes.i64((1 << 62) + i64::from(BIAS >> u32::from(doubles)));
        let wide = k.low().mul_wide(q.negative[0]).plus(low.mul_wide(low).plus(constant));
        let second = low.times(y.plus(y).minus(lanes.u32(1))).plus(wide.high());
        let second = k_high.times(q.negative[0]).plus(k.low().times(q.negative[1]).plus(second));
        let (second, low, scale) = if doubles {
            (second.funnel_left(wide.low(), lanes.u32(1)), wide.low().plus(wide.low()), 2.0)
        } else {
            (second, wide.low(), 1.0)
        };

        // With l², and doubled, the truth is between 2^62 below the estimate and 3 · 2^62 above.
        // So it is the last number up to `ceiling` that has the right second word.
        let ceiling = estimate.mul_add(lanes.f64(scale), lanes.f64(HIGH_ROUNDER + 3.0 * power(62)));
        let third = ceiling.bits().minus(second.widen()).high();
        (join(lanes, third, second).as_float_bits(), low)
    }

    #[inline(always)]
    fn word(self, _: &Modulus<L>, (_, low): Self::Residue) -> L::U32 {
        low ^ self.0.u32(BIAS)
    }
}
