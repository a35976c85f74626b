//! Twice the precision from two floats (Dekker, 1971).
//!
//! Sums and products follow Joldes, Muller and Popescu, "Tight and rigorous error bounds for basic
//! building blocks of double-word arithmetic" (2017). Reciprocals come from fused products alone,
//! so every device gives the same bits.

use std::f64::consts::LOG2_E;
use std::ops::Neg;

use residuum_lanes::{Lanes, Number, Scalar};

use crate::{Double, Precision, Single};

/// The number `high + low`, where `high` is that sum rounded to one float.
///
/// Each operation bounds its relative error in u², which is 2^−48 for [`Single`] and 2^−106 for
/// [`Double`], to first order. The bounds hold while operands and results are zero or have a
/// magnitude from 2^−75 to 2^120, or from 2^−910 to 2^1000: beyond that `low` underflows, or the
/// result may be a NaN.
#[derive(Clone, Copy)]
pub struct Pair<L: Lanes, P: Precision> {
    /// The number, rounded.
    pub high: P::Float<L>,
    /// What the rounding left out.
    pub low: P::Float<L>,
    lanes: L,
}

impl<L: Lanes, P: Precision> Pair<L, P> {
    /// The pair of these floats. `high + low` must round to `high`.
    #[inline(always)]
    pub fn new(lanes: L, high: P::Float<L>, low: P::Float<L>) -> Self {
        Self { high, low, lanes }
    }

    /// Whether the pair is finite, and `high + low` rounds to `high`.
    #[inline(always)]
    pub fn is_valid(self) -> L::Mask {
        self.high.plus(self.low).minus(self.high).equals(self.float(0.0))
    }

    /// Whether the pair is in [`Precision::EXP_DOMAIN`].
    #[inline(always)]
    pub fn has_exp(self) -> L::Mask {
        let [least, greatest] = P::EXP_DOMAIN;
        !(self.high.less(self.float(least)) | self.float(greatest).less(self.high))
    }

    /// The nearest pair, in every lane.
    #[inline(always)]
    pub fn constant(lanes: L, value: f64) -> Self {
        let low = P::splat(lanes, value - P::round(value));
        Self::ordered_sum(lanes, P::splat(lanes, value), low)
    }

    /// `a + b`, exactly.
    #[inline(always)]
    pub fn sum(lanes: L, a: P::Float<L>, b: P::Float<L>) -> Self {
        let high = a.plus(b);
        let from_b = high.minus(a);
        Self { high, low: a.minus(high.minus(from_b)).plus(b.minus(from_b)), lanes }
    }

    /// `a + b`, exactly if `a` is zero or has no smaller an exponent than `b`.
    #[inline(always)]
    fn ordered_sum(lanes: L, a: P::Float<L>, b: P::Float<L>) -> Self {
        let high = a.plus(b);
        Self { high, low: b.minus(high.minus(a)), lanes }
    }

    /// `a · b`, exactly.
    #[inline(always)]
    pub fn product(lanes: L, a: P::Float<L>, b: P::Float<L>) -> Self {
        let high = a.times(b);
        Self { high, low: P::mul_add::<L>(a, b, -high), lanes }
    }

    /// `self + other`, within 2u².
    #[inline(always)]
    pub fn plus_float(self, other: P::Float<L>) -> Self {
        let sum = Self::sum(self.lanes, self.high, other);
        Self::ordered_sum(self.lanes, sum.high, self.low.plus(sum.low))
    }

    /// `self · other`, within 2u².
    #[inline(always)]
    pub fn times_float(self, other: P::Float<L>) -> Self {
        let Self { high, low, lanes } = Self::product(self.lanes, self.high, other);
        Self::ordered_sum(lanes, high, P::mul_add::<L>(self.low, other, low))
    }

    /// `self + other` in half the operations, within 5u² of |`self`| + |`other`|. That serves where
    /// errors count against a norm, as in a transform.
    #[inline(always)]
    pub fn rough_plus(self, other: Self) -> Self {
        let sum = Self::sum(self.lanes, self.high, other.high);
        Self::ordered_sum(self.lanes, sum.high, sum.low.plus(self.low.plus(other.low)))
    }

    /// `self · factor + addend`, within 20u² of the two terms' sizes together.
    #[inline(always)]
    pub fn rough_mul_add(self, factor: Self, addend: Self) -> Self {
        self.loose_product(factor).rough_plus(addend)
    }

    /// `self · factor`, within 8u². A square comes out low on average, just as much as one by
    /// [`rough_mul_add`](Self::rough_mul_add), so the difference of two has no bias.
    #[inline(always)]
    pub fn rough_times(self, factor: Self) -> Self {
        let Self { high, low, lanes } = self.loose_product(factor);
        Self::ordered_sum(lanes, high, low)
    }

    /// The product, less that of the low parts. Its own low part is up to 3u.
    #[inline(always)]
    fn loose_product(self, factor: Self) -> Self {
        let Self { high, low, lanes } = Self::product(self.lanes, self.high, factor.high);
        let low =
            P::mul_add::<L>(self.low, factor.high, P::mul_add::<L>(self.high, factor.low, low));
        Self { high, low, lanes }
    }

    /// `self / divisor`, within 15u², for a divisor other than zero.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        let (lanes, one) = (self.lanes, self.float(1.0));
        lanes.require("a divisor other than zero", || !divisor.high.equals(self.float(0.0)));
        let mut reciprocal = P::reciprocal_seed(lanes, divisor.high);
        for _ in 0..P::STEPS {
            let error = P::mul_add::<L>(-divisor.high, reciprocal, one);
            reciprocal = P::mul_add::<L>(reciprocal, error, reciprocal);
        }
        let rough = self.high.times(reciprocal);
        let high =
            P::mul_add::<L>(P::mul_add::<L>(-rough, divisor.high, self.high), reciprocal, rough);
        // The remainder is at most 3u, and its two roundings cost 5u². Its quotient is off by 3u.
        let remainder = P::mul_add::<L>(-high, divisor.high, self.high).plus(self.low);
        let remainder = P::mul_add::<L>(-high, divisor.low, remainder);
        Self::ordered_sum(lanes, high, remainder.times(reciprocal))
    }

    /// √`self`, within 8u², for `self` ≥ 0.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let (lanes, half) = (self.lanes, self.float(0.5));
        lanes.require("no negative operand", || !self.high.less(self.float(0.0)));
        let mut reciprocal = P::root_seed(lanes, self.high);
        for _ in 0..P::STEPS {
            let error = P::mul_add::<L>(-self.high.times(reciprocal), reciprocal, self.float(1.0));
            reciprocal = P::mul_add::<L>(reciprocal.times(half), error, reciprocal);
        }
        let (rough, slope) = (self.high.times(reciprocal), reciprocal.times(half));
        let high = P::mul_add::<L>(P::mul_add::<L>(-rough, rough, self.high), slope, rough);
        // The correction is at most 1.5u and off by 4u of that; Newton's step leaves out 1.2u².
        let remainder = P::mul_add::<L>(-high, high, self.high).plus(self.low);
        Self::ordered_sum(lanes, high, remainder.times(slope))
    }

    /// e^`self`, within 32u², for `self` in [`Precision::EXP_DOMAIN`]: for [`Single`] that is
    /// 1.2·10^−13 from −50 to 88.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let lanes = self.lanes;
        lanes.require("an argument in the domain", || self.has_exp());
        // self = k·ln 2 + x with |x| ≤ 0.35, which costs 3u².
        let bias = self.float((3_u64 << (P::DIGITS - 2)) as f64);
        let biased = P::mul_add::<L>(self.high, self.float(LOG2_E), bias);
        let minus_k = bias.minus(biased);
        let x = self
            .plus(Self::product(lanes, minus_k, self.float(P::LN_2[0])))
            .plus(Self::product(lanes, minus_k, self.float(P::LN_2[1])))
            .plus_float(minus_k.times(self.float(P::LN_2[2])));
        // The series times n! has whole coefficients, each exactly one float. It costs 13u², and
        // the quotient 15u².
        let (mut series, mut coefficient) = (Self::constant(lanes, 1.0), 1.0);
        for degree in (1..=P::EXP_DEGREE).rev() {
            coefficient *= f64::from(degree);
            series = series.times(x).plus_float(self.float(coefficient));
        }
        let Self { high, low, .. } = series.over(Self::constant(lanes, coefficient));
        let scale = P::power_of_two(lanes, biased);
        Self { high: high.times(scale), low: low.times(scale), lanes }
    }

    #[inline(always)]
    fn float(self, value: f64) -> P::Float<L> {
        P::splat(self.lanes, value)
    }
}

/// A sum or difference is within 3u², even when it cancels, and a product within 5u².
impl<L: Lanes, P: Precision> Number<L> for Pair<L, P> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let lanes = self.lanes;
        let highs = Self::sum(lanes, self.high, other.high);
        let lows = Self::sum(lanes, self.low, other.low);
        let rough = Self::ordered_sum(lanes, highs.high, highs.low.plus(lows.high));
        Self::ordered_sum(lanes, rough.high, rough.low.plus(lows.low))
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.plus(-other)
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        let Self { high, low, lanes } = Self::product(self.lanes, self.high, other.high);
        let cross = P::mul_add::<L>(self.high, other.low, self.low.times(other.low));
        Self::ordered_sum(lanes, high, low.plus(P::mul_add::<L>(self.low, other.high, cross)))
    }
    #[inline(always)]
    fn less(self, other: Self) -> L::Mask {
        self.high.less(other.high) | (self.high.equals(other.high) & self.low.less(other.low))
    }
    #[inline(always)]
    fn equals(self, other: Self) -> L::Mask {
        self.high.equals(other.high) & self.low.equals(other.low)
    }
    #[inline(always)]
    fn when(self, mask: L::Mask, other: Self) -> Self {
        Self { high: self.high.when(mask, other.high), low: self.low.when(mask, other.low), ..self }
    }
}

impl<L: Lanes, P: Precision> Neg for Pair<L, P> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl<P: Precision> From<f64> for Pair<Scalar, P> {
    fn from(value: f64) -> Self {
        Self::constant(Scalar, value)
    }
}

impl From<Pair<Scalar, Single>> for f64 {
    fn from(pair: Pair<Scalar, Single>) -> Self {
        f64::from(pair.high) + f64::from(pair.low)
    }
}

impl From<Pair<Scalar, Double>> for f64 {
    fn from(pair: Pair<Scalar, Double>) -> Self {
        pair.high
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Doubles judge pairs of singles to a thirtieth of u².
    #[test]
    fn rough_operations_keep_their_bounds_when_terms_cancel() {
        let u_squared = 0.5_f64.powi(48);
        for step in 1..20_000 {
            let [a, b] =
                [1.0, 0.7].map(|rate| Pair::<Scalar, Single>::from((rate * f64::from(step)).tan()));
            let (x, y, nearly) = (f64::from(a), f64::from(b), -1.0 - 0.5_f64.powi(step % 50));
            let [c, d] = [x * nearly, x * y * nearly].map(Pair::<Scalar, Single>::from);
            let (z, w) = (f64::from(c), f64::from(d));
            assert!(
                (f64::from(a.rough_plus(c)) - (x + z)).abs()
                    <= 5.0 * u_squared * (x.abs() + z.abs())
            );
            let error = f64::from(a.rough_mul_add(b, d)) - x.mul_add(y, w);
            assert!(error.abs() <= 20.0 * u_squared * ((x * y).abs() + w.abs()));
            let error = x.mul_add(y, -f64::from(a.rough_times(b)));
            assert!(error.abs() <= 8.0 * u_squared * (x * y).abs());
        }
    }
}
