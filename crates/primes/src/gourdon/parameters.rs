//! The bounds y and z. They change the time that a count takes, and never its answer.

use serde::{Deserialize, Serialize};

use crate::Error;

/// The greatest x whose primes can be counted.
pub const MAX_X: u128 = 10u128.pow(27);
/// Below this a plain sieve counts. From here on x^(1/3) is past the presieved primes.
const LEAST_X: u128 = 100_000;
/// Primes and composites up to z are kept in 32 bits, with room to round up.
const MAX_Z: u64 = (1 << 32) - (1 << 16);
/// With z/y below 23, no composite up to z with factors from 23 on has a factor above y.
const MAX_Z_OVER_Y: u64 = 16;

/// The x of a count, with its bounds y = α_y·x^(1/3) and z = α_z·y.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameters {
    #[serde(with = "super::tally::decimal")]
    x: u128,
    y: u64,
    z: u64,
}

pub fn cube_root(x: u128) -> u64 {
    // One bit at a time, from the highest that a root of 90 bits can have.
    let larger =
        |root: u64, bit: u32| root | u64::from(u128::from(root | 1 << bit).pow(3) <= x) << bit;
    (0..31).rev().fold(0, larger)
}

impl Parameters {
    /// The parameters with these tuning factors, each moved into the range that the formula allows.
    pub fn with_factors(x: u128, alpha_y: f64, alpha_z: f64) -> Result<Self, Error> {
        if x > MAX_X {
            return Err(Error::PastLimit(x));
        }
        let y = Self::clamped(x, (cube_root(x) as f64 * alpha_y) as u64, 0).y;
        Ok(Self::clamped(x, y, (y as f64 * alpha_z) as u64))
    }

    /// The fastest parameters for a CPU with memory to spare.
    pub(crate) fn for_host(x: u128) -> Result<Self, Error> {
        Self::with_factors(x, growth(x) * 0.9, 1.5)
    }

    /// The next parameters to try if these need too much memory.
    pub(crate) fn smaller(&self) -> Option<Self> {
        Some(Self::clamped(self.x, self.y / 4 * 3, self.z / 4 * 3)).filter(|it| it != self)
    }

    /// The parameters that every share of a count uses, on any machine. They suit a GPU.
    pub fn for_shares(x: u128) -> Result<Self, Error> {
        Self::with_factors(x, growth(x) * 0.7, 2.0)
    }

    /// Parameters for a second count, in which every term differs. They are smaller if they can be,
    /// so that they fit wherever these do.
    #[must_use]
    pub fn other(&self) -> Self {
        let Self { x, y, z } = *self;
        let smaller = Self::clamped(x, y / 5 * 4, z / 8 * 7);
        if smaller.y < y { smaller } else { Self::clamped(x, y + y / 4, z + z / 3) }
    }

    fn clamped(x: u128, y: u64, z: u64) -> Self {
        let greatest = (x.isqrt() as u64).min(MAX_Z);
        let y = y.clamp(cube_root(x), greatest);
        Self { x, y, z: z.clamp(y, greatest.min(MAX_Z_OVER_Y * y)) }
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.x <= MAX_X && *self == Self::clamped(self.x, self.y, self.z)
    }

    /// Whether a plain sieve does the count.
    pub(crate) fn is_tiny(&self) -> bool {
        self.x < LEAST_X
    }

    /// The bound of the count.
    pub fn x(&self) -> u128 {
        self.x
    }

    /// The bound on the primes of a leaf.
    pub fn y(&self) -> u64 {
        self.y
    }

    /// The bound on a leaf's cofactor.
    pub fn z(&self) -> u64 {
        self.z
    }

    pub(crate) fn square_root(&self) -> u64 {
        self.x.isqrt() as u64
    }

    /// Gourdon's x*, which parts the primes of C from those of A.
    pub(super) fn x_star(&self) -> u64 {
        let Self { x, y, .. } = *self;
        self.square_root().isqrt().max((x / u128::from(y).pow(2)) as u64).min(cube_root(x))
    }
}

/// How the best α_y grows: as the cube of log x. Products and quotients of floats are the same on
/// every machine, which logarithms are not.
fn growth(x: u128) -> f64 {
    let bits = f64::from(x.max(1).ilog2());
    bits * bits * bits / 12_000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cube_roots_are_exact_beside_cubes() {
        for root in [1, 2, 46, 1 << 21, 2_642_245, 2_642_246, 1_000_000_000] {
            let cube = u128::from(root).pow(3);
            assert_eq!([cube - 1, cube, cube + 1].map(cube_root), [root - 1, root, root]);
        }
    }

    #[test]
    fn any_factors_give_valid_parameters_and_a_different_second_set() {
        for x in [LEAST_X, 1 << 40, 1 << 64, MAX_X] {
            for factor in [f64::NAN, -1.0, 0.0, 1.0, 7.5, 1e30] {
                let parameters = Parameters::with_factors(x, factor, factor).unwrap();
                let Parameters { y, z, .. } = parameters;
                assert!(u128::from(y + 1).pow(3) > x && y <= z && u128::from(z).pow(2) <= x);
                assert!(parameters.other().is_valid() && parameters.other().y != y);
            }
        }
        assert!(matches!(Parameters::for_shares(MAX_X + 1), Err(Error::PastLimit(_))));
    }
}
