//! Modular arithmetic that is the same for every kind of product.

use residuum_lanes::{Lanes, Number};

use crate::Wide;

impl<L: Lanes, const N: usize> Wide<L, N> {
    /// `self + other` mod `modulus`. Takes and returns [0, `modulus`).
    #[inline(always)]
    pub fn add_mod(self, other: Self, modulus: Self) -> Self {
        modulus.require_above(self, other);
        let (sum, carry) = self.overflowing_add(other);
        sum.reduced_once(carry, modulus)
    }

    /// `self − other` mod `modulus`. Takes and returns [0, `modulus`).
    #[inline(always)]
    pub fn sub_mod(self, other: Self, modulus: Self) -> Self {
        modulus.require_above(self, other);
        let (difference, borrow) = self.overflowing_sub(other);
        difference.plus(modulus & modulus.filled(borrow))
    }

    /// The inverse mod `modulus`, which may be even, or 0 if there is none. Takes and returns
    /// [0, `modulus`).
    #[inline(always)]
    pub fn inverse_mod(self, modulus: Self) -> Self {
        modulus.require_above(self, self);
        let (zero, one, is_odd) = (self.like(0), self.like(1), modulus.is_odd());
        // For an even m, x must be odd. Then y = 1/m mod x gives 1/x = m − (m·y − 1)/x mod m.
        let odd = modulus.when(is_odd, self | one);
        let (gcd, inverse) = self.when(is_odd, modulus).binary_gcd(odd);
        let cofactor = modulus.times(inverse).minus(one).times(odd.wrapping_inverse());
        let of_even = one.when(self.equals(one), modulus.minus(cofactor));
        inverse.when(is_odd, of_even).when(gcd.equals(one) & (is_odd | self.is_odd()), zero)
    }

    /// The inverse mod R of an odd number.
    #[inline(always)]
    pub fn wrapping_inverse(self) -> Self {
        let lanes = self.lanes;
        lanes.require("an odd number", || self.is_odd());
        let mut inverse = Self::from_limbs(lanes, &[limb_inverse(lanes, self.limbs[0])]);
        for _ in 0..N.next_power_of_two().ilog2() {
            inverse = inverse.times(self.like(2).minus(self.times(inverse)));
        }
        inverse
    }

    /// The greatest common divisor g with an `odd` number, and u < `odd` with u·`self` ≡ g.
    #[inline(always)]
    fn binary_gcd(self, odd: Self) -> (Self, Self) {
        let (lanes, zero) = (self.lanes, self.like(0));
        let one = self.like(1).reduced_once(lanes.u32(0), odd);
        // Invariants: a ≡ u·self, b ≡ v·self, and b is odd. Once a is 0, b and v stay.
        let mut state = [self.limbs, odd.limbs, one.limbs, zero.limbs];
        lanes.iterate(
            state.as_flattened_mut(),
            #[inline(always)]
            |state| {
                let [a, b] = self.pair_at(state, 0);
                let [u, v] = self.pair_at(state, 2);
                let (is_odd, swaps) = (a.is_odd(), a.is_odd() & a.less(b));
                let (a, b) = (b.when(swaps, a), a.when(swaps, b));
                let (u, v) = (v.when(swaps, u), u.when(swaps, v));
                let a = a.minus(b.when(is_odd, zero)).halved();
                let u = u.sub_mod(v.when(is_odd, zero), odd);
                let (even, carry) = u.overflowing_add(odd.when(u.is_odd(), zero));
                let u = even.funnel_right(carry, lanes.u32(1));
                state.copy_from_slice([a.limbs, b.limbs, u.limbs, v.limbs].as_flattened());
                !a.is_zero()
            },
        );
        (Self::new(lanes, state[1]), Self::new(lanes, state[3]))
    }

    /// Two numbers of a loop's state, from the one at `index`.
    #[inline(always)]
    fn pair_at(self, state: &[L::U32], index: usize) -> [Self; 2] {
        let (first, second) = state[index * N..].split_at(N);
        [Self::from_limbs(self.lanes, first), Self::from_limbs(self.lanes, second)]
    }

    /// Takes `self` + `carry`·R from [0, 2·`modulus`) to [0, `modulus`).
    #[inline(always)]
    pub(crate) fn reduced_once(self, carry: L::U32, modulus: Self) -> Self {
        let mut difference = self.doubled_width();
        difference[1][0] = carry;
        self.lanes.subtract_limbs(&mut difference.as_flattened_mut()[..N + 1], &modulus.limbs);
        Self::new(self.lanes, difference[0]).when(difference[1][0].equals(self.lanes.u32(0)), self)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn require_above(self, a: Self, b: Self) {
        self.lanes.require("operands below the modulus", || a.less(self) & b.less(self));
    }
}

/// The inverse mod 2^32 of an odd limb.
#[inline(always)]
pub(crate) fn limb_inverse<L: Lanes>(lanes: L, odd: L::U32) -> L::U32 {
    // 3·x ⊕ 2 is right to 5 bits, and each of Newton's steps doubles that.
    let mut inverse = odd.times(lanes.u32(3)) ^ lanes.u32(2);
    for _ in 0..3 {
        inverse = inverse.times(lanes.u32(2).minus(odd.times(inverse)));
    }
    inverse
}

/// `base`^`exponent` under `product`, from the lowest bit up, so that a finished lane rests.
#[inline(always)]
pub(crate) fn power<L: Lanes, const N: usize>(
    [one, base]: [[L::U32; N]; 2],
    exponent: Wide<L, N>,
    product: impl Fn([L::U32; N], [L::U32; N]) -> [L::U32; N],
) -> [L::U32; N] {
    let lanes = exponent.lanes;
    let mut state = [one, base, exponent.limbs];
    lanes.iterate(
        state.as_flattened_mut(),
        #[inline(always)]
        |state| {
            let [power, base] = exponent.pair_at(state, 0);
            let exponent = Wide::<L, N>::from_limbs(lanes, &state[2 * N..]);
            let multiplied = Wide::new(lanes, product(power.limbs, base.limbs));
            let (power, rest) = (multiplied.when(exponent.is_odd(), power), exponent.halved());
            let next = [power.limbs, product(base.limbs, base.limbs), rest.limbs];
            state.copy_from_slice(next.as_flattened());
            !rest.is_zero()
        },
    );
    state[0]
}
