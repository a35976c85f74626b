//! Barrett's product: the quotient comes from a reciprocal of the modulus.

use residuum_lanes::{Lanes, Number};

use crate::modular::power;
use crate::{Divisor, Wide};

/// Products of plain numbers modulo any n from 1 to R − 1, even or odd.
///
/// The reduction is that of a [`Divisor`], which needs no spare bit. For sums and inverses see
/// [`Wide::add_mod`], [`Wide::sub_mod`] and [`Wide::inverse_mod`].
#[derive(Clone, Copy)]
pub struct Barrett<L: Lanes, const N: usize> {
    /// n, prepared.
    pub divisor: Divisor<L, N>,
}

impl<L: Lanes, const N: usize> Barrett<L, N> {
    /// Prepares a modulus other than 0, for the price of one division.
    #[inline(always)]
    pub fn new(modulus: Wide<L, N>) -> Self {
        modulus.lanes.require("a modulus other than 0", || !modulus.is_zero());
        Self { divisor: Divisor::new(modulus) }
    }

    /// `[low, high]` mod n. Takes `high` < n, and returns [0, n).
    #[inline(always)]
    pub fn reduce(self, value: [Wide<L, N>; 2]) -> Wide<L, N> {
        self.divisor.divide_fitting(value).remainder
    }

    /// `a · b` mod n. Takes `a` in [0, n) and any `b`, and returns [0, n).
    #[inline(always)]
    pub fn mul(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        a.lanes.require("an operand below the modulus", || a.less(self.divisor.value()));
        self.divisor.divide_shifted(self.divisor.shifter().left(a).mul_full(b)).remainder
    }

    /// `base`^`exponent` mod n. Takes and returns [0, n); 0^0 is 1.
    #[inline(always)]
    pub fn pow(self, base: Wide<L, N>, exponent: Wide<L, N>) -> Wide<L, N> {
        let lanes = base.lanes;
        let one = base.like(1).reduced_once(lanes.u32(0), self.divisor.value());
        let limbs = power(
            [one.limbs, base.limbs],
            exponent,
            #[inline(always)]
            |a, b| self.mul(Wide::new(lanes, a), Wide::new(lanes, b)).limbs,
        );
        Wide::new(lanes, limbs)
    }
}
