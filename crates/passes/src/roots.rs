//! Complex roots of unity, from double-double series.
//!
//! The platform's `sin` promises no error bound, and the angle itself would round before it saw it.

use std::f64::consts::FRAC_PI_4;

use residuum_lanes::{Number, Scalar};
use residuum_word::{Double, Pair};

type Precise = Pair<Scalar, Double>;

const EIGHTH_TURN: [f64; 2] = [FRAC_PI_4, 3.061_616_997_868_383e-17];

/// The cosine and the sine of `numerator`/`denominator` of a turn, each within 2^−65.
pub fn root_of_unity(numerator: u64, denominator: u64) -> [Pair<Scalar, Double>; 2] {
    let eighths = 8 * (numerator % denominator);
    let (octant, rest) = (eighths / denominator, eighths % denominator);
    let rest = if octant % 2 == 0 { rest } else { denominator - rest };
    let eighth = Precise::new(Scalar, EIGHTH_TURN[0], EIGHTH_TURN[1]);
    let x = eighth.times_float(rest as f64).over((denominator as f64).into());
    // For x ≤ π/4 the first term left out is below 2^−65.
    let negated_square = -x.times(x);
    let (cos, sin) = (series(negated_square, 18), series(negated_square, 19).times(x));
    let [cos, sin] = if octant % 2 == 0 { [cos, sin] } else { [sin, cos] };
    [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][octant as usize / 2]
}

/// The series of cos x or of sin x / x, from −x² and the power 18 or 19 that it ends with.
///
/// It is summed times that factorial, so that each coefficient is a whole number and one float.
fn series(negated_square: Precise, last: u32) -> Precise {
    let (mut sum, mut coefficient) = (Precise::from(1.0), 1.0);
    for n in (2..=last).rev().step_by(2) {
        coefficient *= f64::from(n * (n - 1));
        sum = sum.times(negated_square).plus_float(coefficient);
    }
    sum.over(coefficient.into())
}
