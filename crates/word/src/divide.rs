//! Division with remainder, and the square root that rests on it.
//!
//! The steps are those of Möller and Granlund, "Improved division by invariant integers" (2011),
//! with selects for their branches. B is 2^32.

use residuum_lanes::{F32Lanes, I64Lanes, Lanes, Number, U32Lanes};

use crate::Wide;
use crate::shift::Shift;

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

    /// The same, a few instructions shorter, for `high` below the divisor only.
    #[inline(always)]
    pub fn divide_fitting(self, dividend: [Wide<L, N>; 2]) -> Division<L, N> {
        self.normalised.lanes.require("a quotient that fits", || dividend[1].less(self.value()));
        self.divide_shifted(self.shifter().both_left(dividend))
    }

    /// Divides a number that has been shifted as the divisor was: the paper's algorithm 4, with R
    /// as its word.
    #[inline(always)]
    pub(crate) fn divide_shifted(self, [low, high]: [Wide<L, N>; 2]) -> Division<L, N> {
        let (lanes, negated) = (low.lanes, low.like(0).minus(self.normalised));
        let mut estimate = [low.limbs, high.limbs];
        lanes.add_limb_product(estimate.as_flattened_mut(), &self.reciprocal.limbs, &high.limbs);
        let ([fraction, quotient], mut remainder) = (low.pair(estimate), low);
        lanes.add_limb_product(&mut remainder.limbs, &negated.limbs, &quotient.limbs);
        let reduced = remainder.plus(negated);
        let (increase, remainder) =
            corrected([remainder, reduced], negated, fraction.less(reduced));
        let quotient = quotient.plus(Wide::from_limbs(lanes, &[increase]));
        Division { quotient, remainder: self.shifter().right(remainder) }
    }
}

/// Ends a step: takes the remainder `reduced` by one more divisor unless the estimate `is_enough`,
/// and another off if that still fits. Gives how many it took, and the remainder.
///
/// The divisor comes negated, so that taking off its multiple was one multiply-add.
#[inline(always)]
fn corrected<L: Lanes, const N: usize>(
    [remainder, reduced]: [Wide<L, N>; 2],
    negated: Wide<L, N>,
    is_enough: L::Mask,
) -> (L::U32, Wide<L, N>) {
    let lanes = negated.lanes;
    let remainder = remainder.when(is_enough, reduced);
    let (reduced, carry) = remainder.overflowing_add(negated);
    let increase = lanes.u32(0).when(is_enough, lanes.u32(1)).plus(carry);
    (increase, remainder.when(carry.equals(lanes.u32(0)), reduced))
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

/// Knuth's algorithm D, for a divisor with its top bit set and a quotient that fits.
#[inline(always)]
fn divide_normalised<L: Lanes, const N: usize>(
    [low, high]: [Wide<L, N>; 2],
    divisor: Wide<L, N>,
) -> Division<L, N> {
    let (lanes, zero) = (divisor.lanes, divisor.lanes.u32(0));
    let top =
        Wide::new(lanes, [if N > 1 { divisor.limbs[N - 2] } else { zero }, divisor.limbs[N - 1]]);
    let (reciprocal, negated) = (limb_reciprocal(top), top.like(0).minus(top));
    let (mut quotient, mut remainder) = (low, high);
    for place in (0..N).rev() {
        let mut window = low.like(0).doubled_width();
        let window = &mut window.as_flattened_mut()[..N + 1];
        window[0] = low.limbs[place];
        window[1..].copy_from_slice(&remainder.limbs);
        let leading = [if N > 1 { window[N - 2] } else { zero }, window[N - 1], window[N]];
        let (digit, rest) = three_by_two(leading, negated, reciprocal);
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
    negated: Wide<L, 2>,
    reciprocal: L::U32,
) -> (L::U32, Wide<L, 2>) {
    let lanes = negated.lanes;
    let mut estimate = [middle, high];
    lanes.add_limb_product(&mut estimate, &[reciprocal], &[high]);
    let ([fraction, digit], mut remainder) = (estimate, Wide::new(lanes, [low, middle]));
    lanes.add_limb_product(&mut remainder.limbs, &negated.limbs, &[digit]);
    let reduced = remainder.plus(negated);
    let is_enough = !reduced.limbs[1].less(fraction);
    let (increase, remainder) = corrected([remainder, reduced], negated, is_enough);
    (digit.plus(increase), remainder)
}

/// An estimate of [`limb_reciprocal`] from the divisor's top limb: never above it, and less than
/// 2^12 short.
///
/// Lanes have no table to start from, and no device promises the same quotient of floats; fused
/// products give these bits alike on all of them.
#[inline(always)]
fn reciprocal_estimate<L: Lanes>(lanes: L, top: L::U32) -> L::U32 {
    const HALF: u32 = 0.5_f32.to_bits();
    /// Units in the last place that outweigh whatever was cut or rounded.
    const MARGIN: u32 = 4;
    // The top 24 bits as x in [1, 2). The parabola is within 1% of 1/x, and each step squares that.
    let x = top.shift_right(lanes.u32(8)).plus(lanes.u32(HALF)).as_float_bits();
    let slope = x.mul_add(lanes.f32(32.0 / 99.0), lanes.f32(-16.0 / 11.0));
    let mut y = x.mul_add(slope, lanes.f32(70.0 / 33.0));
    for _ in 0..2 {
        y = y.mul_add((-x).mul_add(y, lanes.f32(1.0)), y);
    }
    let floor = lanes.u32(HALF + MARGIN);
    y.bits().max(floor).minus(floor).shift_left(lanes.u32(9))
}

/// ⌊(B³ − 1) / `divisor`⌋ − B, for a divisor with its top bit set.
#[inline(always)]
fn limb_reciprocal<L: Lanes>(divisor: Wide<L, 2>) -> L::U32 {
    let lanes = divisor.lanes;
    let estimate = reciprocal_estimate(lanes, divisor.limbs[1]);
    // The shortfall B³ − 1 − (B + estimate)·divisor is below 2^76. Newton's step leaves the
    // estimate at most one short, and a carry tells which.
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

    /// The estimate sees only the top 24 bits, so this covers every divisor.
    #[test]
    fn every_estimate_is_just_below_the_reciprocal() {
        let exact = |divisor: u128| (((1 << 96) - 1) / divisor) as u32;
        for seed in 1_u128 << 23..1 << 24 {
            let estimate = reciprocal_estimate(Scalar, (seed << 8) as u32);
            let (least, greatest) = (exact(((seed + 1) << 40) - 1), exact(seed << 40));
            assert!(estimate <= least && greatest - estimate < (1 << 12) - 1, "{seed:#x}");
        }
    }
}
