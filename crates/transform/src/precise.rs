//! Roots of unity and of two, rounded once from double-double series.
//!
//! The platform's `sin` and `exp2` promise no error bound, and the angle itself would round before
//! they saw it. Every table entry's error goes straight into the transform's round-off.

use std::f64::consts::{FRAC_PI_4, LN_2};

use crate::tree::Turn;

/// The unevaluated sum of two doubles (Dekker, 1971), good to about 2^−100.
#[derive(Clone, Copy)]
struct Precise(f64, f64);

const ONE: Precise = Precise(1.0, 0.0);
const EIGHTH_TURN: Precise = Precise(FRAC_PI_4, 3.061_616_997_868_383e-17);
const LOG_TWO: Precise = Precise(LN_2, 2.319_046_813_846_299_6e-17);

impl Precise {
    /// Needs |`high`| ≥ |`low`|.
    fn normalised(high: f64, low: f64) -> Self {
        let sum = high + low;
        Self(sum, low - (sum - high))
    }

    /// 1 + `self`, for |`self`| ≤ 1.
    fn plus_one(self) -> Self {
        let Self(high, low) = Self::normalised(1.0, self.0);
        Self::normalised(high, low + self.1)
    }

    fn times(self, other: Self) -> Self {
        let high = self.0 * other.0;
        let low = self.0.mul_add(other.0, -high) + (self.0 * other.1 + self.1 * other.0);
        Self::normalised(high, low)
    }

    fn over(self, divisor: f64) -> Self {
        let high = self.0 / divisor;
        Self::normalised(high, (high.mul_add(-divisor, self.0) + self.1) / divisor)
    }

    /// 1 + x/d(1)·(1 + x/d(2)·(…)), to `terms` terms.
    fn series(self, terms: u32, divisor: impl Fn(f64) -> f64) -> Self {
        (1..=terms).rev().fold(ONE, |tail, n| self.times(tail).over(divisor(n.into())).plus_one())
    }
}

/// The cosine and the sine of `angle`.
pub(crate) fn root_of_unity(angle: Turn) -> [f64; 2] {
    let Turn { numerator, denominator } = angle;
    let eighths = 8 * (numerator % denominator);
    let (octant, rest) = (eighths / denominator, eighths % denominator);
    let rest = if octant % 2 == 0 { rest } else { denominator - rest };
    let x = EIGHTH_TURN.times(Precise(rest as f64, 0.0)).over(denominator as f64);
    // For x ≤ π/4 the first term left out is below 2^−65.
    let square = x.times(x);
    let cos = square.series(9, |n| -2.0 * n * (2.0 * n - 1.0)).0;
    let sin = square.series(9, |n| -2.0 * n * (2.0 * n + 1.0)).times(x).0;
    let [cos, sin] = if octant % 2 == 0 { [cos, sin] } else { [sin, cos] };
    [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][octant as usize / 2]
}

/// 2^(`numerator` / `denominator`) / `divisor`, for an exponent from −1 to 1.
pub(crate) fn power_of_two(numerator: i64, denominator: u32, divisor: u32) -> f64 {
    let x = LOG_TWO.times(Precise(numerator as f64, 0.0)).over(denominator.into());
    // The root is taken first so that every partial sum stays below 2.
    let root = x.over(2.0).series(15, |n| n);
    root.times(root).over(divisor.into()).0
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2, TAU};

    use super::*;

    #[test]
    fn known_values_are_rounded_correctly() {
        let root = |numerator, denominator| root_of_unity(Turn { numerator, denominator });
        assert_eq!(root(1, 8), [FRAC_1_SQRT_2; 2]);
        assert_eq!(root(1, 12), [0.75_f64.sqrt(), 0.5]);
        assert_eq!(root(3, 4), [0.0, -1.0]);
        assert_eq!(power_of_two(1, 2, 1), SQRT_2);
        assert_eq!(power_of_two(-3, 6, 1), FRAC_1_SQRT_2);
        assert_eq!(power_of_two(7, 7, 15), 2.0 / 15.0);
    }

    #[test]
    fn every_octant_agrees_with_the_platform() {
        for numerator in 0..360 {
            let [cos, sin] = root_of_unity(Turn { numerator, denominator: 360 });
            let angle = TAU * numerator as f64 / 360.0;
            assert!((cos - angle.cos()).abs() < 2e-15 && (sin - angle.sin()).abs() < 2e-15);
        }
    }
}
