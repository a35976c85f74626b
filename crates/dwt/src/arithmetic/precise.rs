//! Roots of unity and of integers, rounded once from double-double series.
//!
//! The platform's `sin` and `exp2` promise no error bound, and the angle itself would round before
//! they saw it. Every table entry's error goes straight into the transform's round-off.

use residuum_lanes::Scalar;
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

/// e^(`exponent` / `order`), times the fraction `scale`.
pub fn scaled_root(exponent: Precise, order: u32, scale: [u32; 2]) -> f64 {
    let [order, above, below] = [order, scale[0], scale[1]].map(f64::from);
    exponent.over(order.into()).exp().times_float(above).over(below.into()).high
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
        let power_of_two = |numerator: i32, order, divisor| {
            scaled_root(logarithm(2).times_float(numerator.into()), order, [1, divisor])
        };
        assert_eq!(scaled_root(logarithm(10223), 2, [2, 1]), 2.0 * 10223_f64.sqrt());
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
}
