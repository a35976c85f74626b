//! Roots of unity and of integers, rounded once from double-double series.
//!
//! The platform's `sin` and `exp2` promise no error bound, and the angle itself would round before
//! they saw it. Every table entry's error goes straight into the transform's round-off.

use residuum_lanes::{Number, Scalar};
use residuum_passes::roots;
use residuum_word::{Double, Pair};

use crate::arithmetic::tree::Turn;

pub type Precise = Pair<Scalar, Double>;

/// The cosine and the sine of `angle`.
pub fn root_of_unity(angle: Turn) -> [f64; 2] {
    roots::root_of_unity(angle.numerator, angle.denominator).map(|part| part.high)
}

/// The natural logarithm of a number below 2^53. One of Newton's steps removes the platform's error.
pub fn logarithm(x: u64) -> Precise {
    let rough = (x as f64).ln();
    Precise::from(-rough).exp().times_float(x as f64).plus_float(-1.0).plus_float(rough)
}

/// The powers of e^(logarithm / order), up to the order. Each is a product of one entry for each
/// of its digits, which is several times as fast as a series and errs by less than 2^−90.
pub struct RootPowers(Vec<Vec<Precise>>);

impl RootPowers {
    const DIGIT_BITS: usize = 6;

    pub fn new(logarithm: Precise, order: u32) -> Self {
        let of_place = |shift: u32| {
            let exponent = logarithm.times_float((1_u32 << shift).into());
            let step = exponent.over(f64::from(order).into()).exp();
            let count = (order >> shift).min((1 << Self::DIGIT_BITS) - 1) as usize;
            let mut powers = vec![step; count];
            (1..count).for_each(|at| powers[at] = powers[at - 1].times(step));
            powers
        };
        let shifts = (0..=order.ilog2()).step_by(Self::DIGIT_BITS);
        Self(shifts.filter(|_| logarithm.high != 0.0).map(of_place).collect())
    }

    /// `value` times a `power`.
    pub fn times(&self, value: Precise, power: u32) -> Precise {
        let digit =
            |place| (power as usize >> (place * Self::DIGIT_BITS)) % (1 << Self::DIGIT_BITS);
        let entries = (0..).zip(&self.0).filter_map(|(at, it)| Some(it[digit(at).checked_sub(1)?]));
        entries.fold(value, Precise::times)
    }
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
        let power_of_two = |numerator: i32, order, divisor: u32| {
            let powers =
                RootPowers::new(logarithm(2).times_float(numerator.signum().into()), order);
            let scale = Precise::from(1.0).over(f64::from(divisor).into());
            powers.times(scale, numerator.unsigned_abs()).high
        };
        assert_eq!(
            RootPowers::new(logarithm(10223), 2).times(2.0.into(), 1).high,
            2.0 * 10223_f64.sqrt()
        );
        assert_eq!(power_of_two(0, 2, 1), 1.0);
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

    #[test]
    fn powers_from_tables_are_those_of_the_series() {
        for (base, order) in [(2, 64), (3, 4095), (2, 15 << 24), (u32::MAX.into(), 1 << 18)] {
            let powers = RootPowers::new(logarithm(base), order);
            for power in (0..order).step_by(1 + order as usize / 997).chain([order]) {
                let exponent = logarithm(base).times_float(power.into());
                let expected = exponent.over(f64::from(order).into()).exp();
                let error = powers.times(1.0.into(), power).minus(expected);
                assert!((error.high / expected.high).abs() < 2_f64.powi(-90), "{power}/{order}");
            }
        }
    }
}
