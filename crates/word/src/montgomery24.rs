//! Montgomery's product on 24-bit limbs.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use crate::limbs24::{LIMB_BITS, LIMB_MASK};
use crate::modular::{limb_inverse, power};
use crate::{Limbs24, Product24, Wide};

/// Products modulo an odd n < R = 2^(24·`N`), on numbers held as x·R mod n.
#[derive(Clone, Copy)]
pub struct Montgomery24<L: Lanes, const N: usize> {
    /// n.
    pub modulus: Limbs24<L, N>,
    /// −1/n mod 2^24.
    pub negated_inverse: L::U32,
}

impl<L: Lanes, const N: usize> Montgomery24<L, N> {
    /// Prepares an odd modulus.
    #[inline(always)]
    pub fn new(modulus: Limbs24<L, N>) -> Self {
        let lanes = modulus.lanes;
        lanes.require("an odd modulus", || modulus.to_wide::<1>().is_odd());
        let inverse = limb_inverse(lanes, modulus.limbs[0]);
        Self { modulus, negated_inverse: lanes.u32(0).minus(inverse) & lanes.u32(LIMB_MASK) }
    }

    /// The form of 1, in [0, n), by a division on 32-bit limbs.
    #[inline(always)]
    pub fn one(self) -> Limbs24<L, N> {
        self.to_form(Limbs24::from_wide(Wide::<L, 1>::constant(self.modulus.lanes, 1)))
    }

    /// The form of `x`, by a division on 32-bit limbs. Takes [0, n], and returns [0, n).
    #[inline(always)]
    pub fn to_form(self, x: Limbs24<L, N>) -> Limbs24<L, N> {
        let (lanes, modulus) = (x.lanes, self.modulus);
        lanes.require("an operand no greater than the modulus", || !modulus.less(x));
        let dividend = x.to_wide::<N>().mul_full(Wide::constant(lanes, 1 << (24 * N)));
        Limbs24::from_wide(Wide::divide_fitting(dividend, modulus.to_wide()).remainder)
    }

    /// The number that has this form. Takes [0, R), and returns [0, n).
    #[inline(always)]
    pub fn to_plain(self, form: Limbs24<L, N>) -> Limbs24<L, N> {
        let mut value = Product24::zero(form.lanes);
        for place in 0..N {
            value.add(place, form.limbs[place].widen());
        }
        self.reduce(value)
    }

    /// `product` / R mod n. Takes [0, n·R), and returns [0, n).
    #[inline(always)]
    pub fn reduce(self, product: Product24<L, N>) -> Limbs24<L, N> {
        let (sum, carry) = self.reduce_with_carry(product);
        let (reduced, borrow) = sum.overflowing_sub(self.modulus);
        reduced.when(carry.equals(borrow), sum)
    }

    /// `product` / R mod n, without the last subtraction. Takes [0, n·R) and n < R/2, and returns
    /// [0, `product`/R + n). So for n < R/4 products of [0, 2n) stay in [0, 2n).
    #[inline(always)]
    pub fn reduce_lazy(self, product: Product24<L, N>) -> Limbs24<L, N> {
        let Limbs24 { limbs, lanes } = self.modulus;
        lanes.require("a modulus below R/2", || limbs[N - 1].less(lanes.u32(1 << 23)));
        self.reduce_with_carry(product).0
    }

    /// (`product` + m·n) / R for the m < R that makes it whole: its limbs, and the bit above them.
    #[inline(always)]
    fn reduce_with_carry(self, mut product: Product24<L, N>) -> (Limbs24<L, N>, L::U32) {
        let (mut sum, lanes) = (self.modulus, self.modulus.lanes);
        lanes.require("a product below n·R", || product.carried()[1].less(self.modulus));
        let mask = lanes.u32(LIMB_MASK);
        for place in 0..N {
            let multiple = (product.column(place).low() & mask).mul24(self.negated_inverse) & mask;
            for index in 0..N {
                product.add(place + index, multiple.mul24_wide(self.modulus.limbs[index]));
            }
            product.carry(place);
        }
        for place in 0..N {
            sum.limbs[place] = product.carry(N + place);
        }
        (sum, product.column(2 * N - 1).low().shift_right(lanes.u32(LIMB_BITS)))
    }

    /// The product of two forms. Takes a·b < n·R, as when either is below n, and returns [0, n).
    ///
    /// For Karatsuba's, [`reduce`](Self::reduce) the result of [`Limbs24::karatsuba`].
    #[inline(always)]
    pub fn mul(self, a: Limbs24<L, N>, b: Limbs24<L, N>) -> Limbs24<L, N> {
        self.reduce(a.schoolbook(b))
    }

    /// The square of a form. Takes and returns [0, n).
    #[inline(always)]
    pub fn square(self, a: Limbs24<L, N>) -> Limbs24<L, N> {
        self.reduce(a.square())
    }

    /// A form to a plain power. Takes and returns [0, n); 0^0 is 1.
    #[inline(always)]
    pub fn pow(self, base: Limbs24<L, N>, exponent: Limbs24<L, N>) -> Limbs24<L, N> {
        let lanes = base.lanes;
        let limbs = power(
            [self.one().limbs, base.limbs],
            exponent.to_wide(),
            #[inline(always)]
            |a, b| self.mul(Limbs24::new(lanes, a), Limbs24::new(lanes, b)).limbs,
        );
        Limbs24::new(lanes, limbs)
    }

    /// The form of the inverse, or 0 if there is none. Takes and returns [0, n).
    #[inline(always)]
    pub fn inverse(self, form: Limbs24<L, N>) -> Limbs24<L, N> {
        let divided = self.to_plain(self.to_plain(form)).to_wide::<N>();
        Limbs24::from_wide(divided.inverse_mod(self.modulus.to_wide()))
    }
}
