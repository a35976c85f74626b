//! Division with remainder, and the square root that rests on it.

use residuum_lanes::{Lanes, Number, U32Lanes};

use crate::Wide;
use crate::long_division::{Division, divide_normalised};
use crate::shift::Shift;

impl<L: Lanes, const N: usize> Wide<L, N> {
    /// Divides the number `[low, high]` of twice the width: 128 by 64 bits for `N` = 2, and 256 by
    /// 128 for `N` = 4. It takes any operands; see [`Division`].
    #[inline(always)]
    pub fn divide(dividend: [Self; 2], divisor: Self) -> Division<L, N> {
        long_division(dividend, divisor).unless_overflow(dividend[1], divisor)
    }

    /// As [`divide`](Self::divide), in a few instructions fewer, for `high` < `divisor` only.
    #[inline(always)]
    pub fn divide_fitting(dividend: [Self; 2], divisor: Self) -> Division<L, N> {
        divisor.lanes.require("a quotient that fits", || dividend[1].less(divisor));
        long_division(dividend, divisor)
    }

    /// Divides by a number of the same width. It takes any operands; see [`Division`].
    #[inline(always)]
    pub fn div_rem(self, divisor: Self) -> Division<L, N> {
        Self::divide([self, self.like(0)], divisor)
    }

    /// ⌊√`self`⌋.
    #[inline(always)]
    pub fn isqrt(self) -> Self {
        let (lanes, one) = (self.lanes, self.lanes.u32(1));
        let half_length = lanes.u32(Self::BITS + 1).minus(self.leading_zeros()).shift_right(one);
        let mut root = Shift::by(lanes, half_length).left(self.like(1));
        // From above, Heron's step falls until it reaches the answer. At a root of 0 the quotient
        // is R − 1, which stops it too.
        lanes.iterate(
            &mut root.limbs,
            #[inline(always)]
            |state| {
                let root = Self::from_limbs(lanes, state);
                let next = root.plus(self.div_rem(root).quotient).halved();
                let falls = next.less(root);
                state.copy_from_slice(&next.when(falls, root).limbs);
                falls
            },
        );
        root
    }
}

/// A divisor prepared for many divisions, each of which then costs one and a half products.
#[derive(Clone, Copy)]
pub struct Divisor<L: Lanes, const N: usize> {
    /// The divisor, shifted until its top bit is set; or zero.
    pub normalised: Wide<L, N>,
    /// ⌊(R² − 1) / `normalised`⌋ − R.
    pub reciprocal: Wide<L, N>,
    /// How far the divisor was shifted.
    pub shift: L::U32,
}

impl<L: Lanes, const N: usize> Divisor<L, N> {
    /// Prepares any divisor, for the price of one plain division.
    #[inline(always)]
    pub fn new(divisor: Wide<L, N>) -> Self {
        let shift = divisor.leading_zeros();
        let normalised = Shift::by(divisor.lanes, shift).left(divisor);
        let dividend = [!divisor.like(0), !normalised];
        Self { normalised, reciprocal: divide_normalised(dividend, normalised).quotient, shift }
    }

    /// The divisor.
    #[inline(always)]
    pub fn value(self) -> Wide<L, N> {
        self.shifter().right(self.normalised)
    }

    #[inline(always)]
    pub(crate) fn shifter(self) -> Shift<L, N> {
        Shift::by(self.normalised.lanes, self.shift)
    }

    /// Divides `[low, high]`. It takes any operands; see [`Division`].
    #[inline(always)]
    pub fn divide(self, dividend: [Wide<L, N>; 2]) -> Division<L, N> {
        self.divide_shifted(self.shifter().both_left(dividend))
            .unless_overflow(dividend[1], self.value())
    }

    /// As [`divide`](Self::divide), in a few instructions fewer, for `high` below the divisor only.
    #[inline(always)]
    pub fn divide_fitting(self, dividend: [Wide<L, N>; 2]) -> Division<L, N> {
        self.normalised.lanes.require("a quotient that fits", || dividend[1].less(self.value()));
        self.divide_shifted(self.shifter().both_left(dividend))
    }

    /// Divides a number that has been shifted as the divisor was: algorithm 4 of Möller and
    /// Granlund, "Improved division by invariant integers" (2011), with R as its word.
    #[inline(always)]
    pub(crate) fn divide_shifted(self, [low, high]: [Wide<L, N>; 2]) -> Division<L, N> {
        let (lanes, negated) = (low.lanes, low.like(0).minus(self.normalised));
        let mut estimate = [low.limbs, high.limbs];
        lanes.add_limb_product(estimate.as_flattened_mut(), &self.reciprocal.limbs, &high.limbs);
        let ([fraction, quotient], mut remainder) = (low.pair(estimate), low);
        lanes.add_limb_product(&mut remainder.limbs, &negated.limbs, &quotient.limbs);
        let reduced = remainder.plus(negated);
        // The quotient is short by one unless that wrapped past the fraction, and rarely by two.
        let is_enough = fraction.less(reduced);
        let remainder = remainder.when(is_enough, reduced);
        let (reduced, carry) = remainder.overflowing_add(negated);
        let increase = lanes.u32(0).when(is_enough, lanes.u32(1)).plus(carry);
        Division {
            quotient: quotient.plus(Wide::from_limbs(lanes, &[increase])),
            remainder: self.shifter().right(remainder.when(carry.equals(lanes.u32(0)), reduced)),
        }
    }
}

#[inline(always)]
fn long_division<L: Lanes, const N: usize>(
    dividend: [Wide<L, N>; 2],
    divisor: Wide<L, N>,
) -> Division<L, N> {
    let shift = Shift::normalising(divisor);
    let division = divide_normalised(shift.both_left(dividend), shift.left(divisor));
    Division { remainder: shift.right(division.remainder), ..division }
}
