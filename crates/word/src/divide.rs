//! Division with remainder, and the square root that rests on it.
//!
//! The steps are those of Möller and Granlund, "Improved division by invariant integers" (2011),
//! with selects for their branches. B is 2^32.

use residuum_lanes::{F32Lanes, I64Lanes, Lanes, Number, U32Lanes};

use crate::{Wide, shift};

/// The outcome of a division.
///
/// If the divisor is zero, or the quotient would reach R, both parts are R − 1. No true remainder
/// is that large.
#[derive(Clone, Copy)]
pub struct Division<L: Lanes, const N: usize> {
    /// The quotient, rounded down.
    pub quotient: Wide<L, N>,
    /// The remainder.
    pub remainder: Wide<L, N>,
}

impl<L: Lanes, const N: usize> Division<L, N> {
    /// Whether the divisor was zero or the quotient did not fit.
    #[inline(always)]
    pub fn overflowed(self) -> L::Mask {
        (!self.remainder).is_zero()
    }

    #[inline(always)]
    fn unless_overflow(self, high: Wide<L, N>, divisor: Wide<L, N>) -> Self {
        let overflow = !high.filled(high.overflowing_sub(divisor).1);
        Self { quotient: self.quotient | overflow, remainder: self.remainder | overflow }
    }
}

impl<L: Lanes, const N: usize> Wide<L, N> {
    /// Divides the number `[low, high]` of twice the width: 128 by 64 bits for `N` = 2, and 256 by
    /// 128 for `N` = 4. It takes any operands; see [`Division`].
    #[inline(always)]
    pub fn divide(dividend: [Self; 2], divisor: Self) -> Division<L, N> {
        long_division(dividend, divisor).unless_overflow(dividend[1], divisor)
    }

    /// The same, a few instructions shorter, for `high` < `divisor` only.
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
        let mut root = self.like(1).shift_left_within(half_length);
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
        let normalised = divisor.shift_left_within(shift);
        let dividend = [!divisor.like(0), !normalised];
        Self { normalised, reciprocal: divide_normalised(dividend, normalised).quotient, shift }
    }

    /// The divisor.
    #[inline(always)]
    pub fn value(self) -> Wide<L, N> {
        self.normalised.shift_right_within(self.shift)
    }

    /// Divides `[low, high]`. It takes any operands; see [`Division`].
    #[inline(always)]
    pub fn divide(self, dividend: [Wide<L, N>; 2]) -> Division<L, N> {
        self.divide_shifted(shifted(dividend, self.shift))
            .unless_overflow(dividend[1], self.value())
    }

    /// The same, a few instructions shorter, for `high` below the divisor only.
    #[inline(always)]
    pub fn divide_fitting(self, dividend: [Wide<L, N>; 2]) -> Division<L, N> {
        self.normalised.lanes.require("a quotient that fits", || dividend[1].less(self.value()));
        self.divide_shifted(shifted(dividend, self.shift))
    }

    /// Divides a number that has been shifted as the divisor was: the paper's algorithm 4, with R
    /// as its word.
    #[inline(always)]
    pub(crate) fn divide_shifted(self, [low, high]: [Wide<L, N>; 2]) -> Division<L, N> {
        let Self { normalised: divisor, reciprocal, shift } = self;
        let mut estimate = [low.limbs, high.limbs];
        low.lanes.add_limb_product(estimate.as_flattened_mut(), &reciprocal.limbs, &high.limbs);
        let [fraction, quotient] = low.pair(estimate);
        let quotient = quotient.plus(low.like(1));
        let remainder = low.minus(quotient.times(divisor));
        let too_large = fraction.overflowing_sub(remainder).1;
        let (quotient, remainder) = corrected(quotient, remainder, divisor, too_large);
        Division { quotient, remainder: remainder.shift_right_within(shift) }
    }
}

/// The two corrections that end each step. `too_large` is all ones to take the first.
#[inline(always)]
fn corrected<L: Lanes, const Q: usize, const N: usize>(
    quotient: Wide<L, Q>,
    remainder: Wide<L, N>,
    divisor: Wide<L, N>,
    too_large: L::U32,
) -> (Wide<L, Q>, Wide<L, N>) {
    let remainder = remainder.plus(divisor & divisor.filled(too_large));
    let (reduced, borrow) = remainder.overflowing_sub(divisor);
    let quotient = quotient.plus(quotient.filled(too_large)).minus(!quotient.filled(borrow));
    (quotient, reduced.when(borrow.equals(divisor.lanes.u32(0)), remainder))
}

#[inline(always)]
fn shifted<L: Lanes, const N: usize>([low, high]: [Wide<L, N>; 2], by: L::U32) -> [Wide<L, N>; 2] {
    let mut limbs = [low.limbs, high.limbs];
    shift::left::<L, N>(low.lanes, limbs.as_flattened_mut(), by);
    low.pair(limbs)
}

#[inline(always)]
fn long_division<L: Lanes, const N: usize>(
    dividend: [Wide<L, N>; 2],
    divisor: Wide<L, N>,
) -> Division<L, N> {
    let shift = divisor.leading_zeros();
    let Division { quotient, remainder } =
        divide_normalised(shifted(dividend, shift), divisor.shift_left_within(shift));
    Division { quotient, remainder: remainder.shift_right_within(shift) }
}

/// Knuth's algorithm D, for a divisor with its top bit set and a quotient that fits.
#[inline(always)]
fn divide_normalised<L: Lanes, const N: usize>(
    [low, high]: [Wide<L, N>; 2],
    divisor: Wide<L, N>,
) -> Division<L, N> {
    let (lanes, zero) = (divisor.lanes, divisor.lanes.u32(0));
    let top =
        Wide::new(lanes, [if N > 1 { divisor.limbs[N - 2] } else { zero }, divisor.limbs[N - 1]]);
    let reciprocal = limb_reciprocal(top);
    let (mut quotient, mut remainder) = (low, high);
    for place in (0..N).rev() {
        let mut window = low.like(0).doubled_width();
        let window = &mut window.as_flattened_mut()[..N + 1];
        window[0] = low.limbs[place];
        window[1..].copy_from_slice(&remainder.limbs);
        let leading = [if N > 1 { window[N - 2] } else { zero }, window[N - 1], window[N]];
        let (digit, rest) = three_by_two(leading, top, reciprocal);
        if N <= 2 {
            quotient.limbs[place] = digit;
            remainder = Wide::from_limbs(lanes, &rest.limbs[2 - N..]);
            continue;
        }
        // With lower limbs left out, the leading two may equal the divisor's. The digit is then
        // B − 1; either way it is at most one too large.
        let is_greatest = Wide::new(lanes, [leading[1], leading[2]]).equals(top);
        let digit = lanes.u32(u32::MAX).when(is_greatest, digit);
        let mut product = low.like(0).doubled_width();
        let product = &mut product.as_flattened_mut()[..N + 1];
        lanes.add_limb_product(product, &divisor.limbs, &[digit]);
        lanes.subtract_limbs(window, product);
        let borrow = window[N];
        quotient.limbs[place] = digit.plus(borrow);
        remainder = Wide::from_limbs(lanes, window).plus(divisor & divisor.filled(borrow));
    }
    Division { quotient, remainder }
}

/// The paper's algorithm 5: three limbs by two, when the quotient fits one.
#[inline(always)]
fn three_by_two<L: Lanes>(
    [low, middle, high]: [L::U32; 3],
    divisor: Wide<L, 2>,
    reciprocal: L::U32,
) -> (L::U32, Wide<L, 2>) {
    let lanes = divisor.lanes;
    let mut estimate = [middle, high];
    lanes.add_limb_product(&mut estimate, &[reciprocal], &[high]);
    let (fraction, digit) = (estimate[0], estimate[1].plus(lanes.u32(1)));
    let product = divisor.times(Wide::from_limbs(lanes, &[estimate[1]]));
    let remainder = Wide::new(lanes, [low, middle]).minus(divisor).minus(product);
    let too_large = lanes.u32(0).when(remainder.limbs[1].less(fraction), lanes.u32(u32::MAX));
    let (digit, remainder) = corrected(Wide::new(lanes, [digit]), remainder, divisor, too_large);
    (digit.limbs[0], remainder)
}

/// v = ⌊(B³ − 1) / `divisor`⌋ − B, for a divisor with its top bit set.
///
/// Lanes have no table to start from, and no device promises the same quotient of floats; fused
/// products give the first 21 bits alike on all of them.
#[inline(always)]
fn limb_reciprocal<L: Lanes>(divisor: Wide<L, 2>) -> L::U32 {
    const HALF: u32 = 0.5_f32.to_bits();
    /// Units in the last place that put the estimate below v, whatever was cut or rounded.
    const MARGIN: u32 = 4;
    let lanes = divisor.lanes;
    // The top 24 bits as x in [1, 2). The parabola is within 1% of 1/x, and each step squares that.
    let x = divisor.limbs[1].shift_right(lanes.u32(8)).plus(lanes.u32(HALF)).as_float_bits();
    let slope = x.mul_add(lanes.f32(32.0 / 99.0), lanes.f32(-16.0 / 11.0));
    let mut y = x.mul_add(slope, lanes.f32(70.0 / 33.0));
    for _ in 0..2 {
        y = y.mul_add((-x).mul_add(y, lanes.f32(1.0)), y);
    }
    let floor = lanes.u32(HALF + MARGIN);
    let estimate = y.bits().max(floor).minus(floor).shift_left(lanes.u32(9));

    // The estimate is less than 2^12 short, so the shortfall B³ − 1 − (B + estimate)·divisor is
    // below 2^76. Newton's step leaves it at most one short, and a carry tells which.
    let mut product = [lanes.u32(0), divisor.limbs[0], divisor.limbs[1], lanes.u32(0)];
    lanes.add_limb_product(&mut product[..3], &divisor.limbs, &[estimate]);
    let shortfall = product[1].funnel_right(product[2], lanes.u32(13)) ^ lanes.u32(u32::MAX);
    let half_reciprocal = estimate.funnel_right(lanes.u32(1), lanes.u32(1));
    let step = shortfall.mul_wide(half_reciprocal).high().shift_right(lanes.u32(18));
    let step = step.plus(lanes.u32(1));
    lanes.add_limb_product(&mut product, &divisor.limbs, &[step]);
    estimate.plus(step).minus(product[3])
}

#[cfg(test)]
mod tests {
    use residuum_lanes::Scalar;

    use super::*;

    /// The float sees only the top 24 bits, and within them the error is greatest at the ends.
    #[test]
    fn the_limb_reciprocal_is_exact_at_both_ends_of_every_seed() {
        for seed in 1_u128 << 23..1 << 24 {
            for divisor in [seed << 40, ((seed + 1) << 40) - 1] {
                let expected = (((1 << 96) - 1) / divisor) as u32;
                assert_eq!(limb_reciprocal(Wide::constant(Scalar, divisor)), expected);
            }
        }
    }
}
