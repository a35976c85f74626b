//! Montgomery's product ("Modular multiplication without trial division", 1985).

use residuum_lanes::{Lanes, Number};

use crate::Wide;
use crate::modular::{limb_inverse, power};

/// Products modulo an odd n < R, on numbers in Montgomery's form: x is held as x·R mod n.
///
/// [`Wide::add_mod`] and [`Wide::sub_mod`] work on that form unchanged.
#[derive(Clone, Copy)]
pub struct Montgomery<L: Lanes, const N: usize> {
    /// n.
    pub modulus: Wide<L, N>,
    /// −1/n mod 2^32.
    pub negated_inverse: L::U32,
}

impl<L: Lanes, const N: usize> Montgomery<L, N> {
    /// Prepares an odd modulus, in seven limb products.
    #[inline(always)]
    pub fn new(modulus: Wide<L, N>) -> Self {
        let lanes = modulus.lanes;
        lanes.require("an odd modulus", || modulus.is_odd());
        Self { modulus, negated_inverse: lanes.u32(0).minus(limb_inverse(lanes, modulus.limbs[0])) }
    }

    /// The form of 1, in [0, n), by a division.
    #[inline(always)]
    pub fn one(self) -> Wide<L, N> {
        self.modulus.like(0).minus(self.modulus).div_rem(self.modulus).remainder
    }

    /// The form of `x`, by a division. Takes and returns [0, n).
    ///
    /// To convert many numbers, [`mul`](Self::mul) each by the form of [`one`](Self::one).
    #[inline(always)]
    pub fn to_form(self, x: Wide<L, N>) -> Wide<L, N> {
        Wide::divide_fitting([x.like(0), x], self.modulus).remainder
    }

    /// The number that has this form. Takes [0, R), and returns [0, n).
    #[inline(always)]
    pub fn to_plain(self, form: Wide<L, N>) -> Wide<L, N> {
        self.reduce([form, form.like(0)])
    }

    /// `[low, high]` / R mod n. Takes `high` < n, and returns [0, n).
    #[inline(always)]
    pub fn reduce(self, value: [Wide<L, N>; 2]) -> Wide<L, N> {
        let (sum, carry) = value[1].overflowing_add(self.reduce_low(value));
        sum.reduced_once(carry, self.modulus)
    }

    /// `[low, high]` / R mod n, without the last subtraction. Takes `high` < n < R/2, and returns
    /// [0, `high` + n].
    #[inline(always)]
    pub fn reduce_lazy(self, value: [Wide<L, N>; 2]) -> Wide<L, N> {
        let Wide { limbs, lanes } = self.modulus;
        lanes.require("a modulus below R/2", || limbs[N - 1].less(lanes.u32(1 << 31)));
        value[1].plus(self.reduce_low(value))
    }

    /// (`low` + m·n) / R ≤ n, for the m < R that makes it whole.
    #[inline(always)]
    fn reduce_low(self, [low, high]: [Wide<L, N>; 2]) -> Wide<L, N> {
        self.modulus.require_above(high, high);
        let mut sum = low.doubled_width();
        for place in 0..N {
            // The row ends on a limb that is still zero, so nothing carries out of it.
            let row = &mut sum.as_flattened_mut()[place..place + N + 1];
            let multiple = row[0].times(self.negated_inverse);
            low.lanes.add_limb_product(row, &self.modulus.limbs, &[multiple]);
        }
        low.pair(sum)[1]
    }

    /// The product of two forms. Takes a·b < n·R, as when either is below n, and returns [0, n).
    #[inline(always)]
    pub fn mul(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        self.reduce(a.mul_full(b))
    }

    /// The square of a form. Takes and returns [0, n).
    #[inline(always)]
    pub fn square(self, a: Wide<L, N>) -> Wide<L, N> {
        self.reduce(a.square_full())
    }

    /// The product of two forms. Takes a·b < n·R and n < R/2, and returns [0, a·b/R + n).
    ///
    /// So for n < R/4 it takes and returns [0, 2n).
    #[inline(always)]
    pub fn mul_lazy(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        self.reduce_lazy(a.mul_full(b))
    }

    /// The square of a form, with the ranges of [`mul_lazy`](Self::mul_lazy).
    #[inline(always)]
    pub fn square_lazy(self, a: Wide<L, N>) -> Wide<L, N> {
        self.reduce_lazy(a.square_full())
    }

    /// A form to a plain power. Takes and returns [0, n); 0^0 is 1.
    #[inline(always)]
    pub fn pow(self, base: Wide<L, N>, exponent: Wide<L, N>) -> Wide<L, N> {
        let lanes = base.lanes;
        self.modulus.require_above(base, base);
        let limbs = power(
            [self.one().limbs, base.limbs],
            exponent,
            #[inline(always)]
            |a, b| self.mul(Wide::new(lanes, a), Wide::new(lanes, b)).limbs,
        );
        Wide::new(lanes, limbs)
    }

    /// The form of the inverse, or 0 if there is none. Takes and returns [0, n).
    #[inline(always)]
    pub fn inverse(self, form: Wide<L, N>) -> Wide<L, N> {
        self.to_plain(self.to_plain(form)).inverse_mod(self.modulus)
    }
}
