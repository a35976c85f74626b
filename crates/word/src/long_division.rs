//! Long division with no branches, one limb of the quotient at a time. B is 2^32.
//!
//! Each digit is estimated with its fraction, never too high and less than ½ too low. So one
//! correction is enough, and the sign of a remainder of the divisor's own width decides it.

use residuum_lanes::{F32Lanes, Lanes, Number, U32Lanes};

use crate::Wide;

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
    pub(crate) fn unless_overflow(self, high: Wide<L, N>, divisor: Wide<L, N>) -> Self {
        let overflow = !high.filled(high.overflowing_sub(divisor).1);
        Self { quotient: self.quotient | overflow, remainder: self.remainder | overflow }
    }
}

/// Divides `[low, high]` by a divisor that has its top bit set, for `high` < `divisor`.
#[inline(always)]
pub(crate) fn divide_normalised<L: Lanes, const N: usize>(
    [low, high]: [Wide<L, N>; 2],
    divisor: Wide<L, N>,
) -> Division<L, N> {
    // With the divisor negated, taking off its multiple is one multiply-add.
    let (lanes, negated) = (low.lanes, low.like(0).minus(divisor));
    let reciprocal = Reciprocal::new(divisor, negated);
    let (mut quotient, mut remainder) = (low, high);
    for place in (0..N).rev() {
        let top = remainder.limbs[N - 1];
        remainder.limbs.copy_within(..N - 1, 1);
        remainder.limbs[0] = low.limbs[place];
        let [fraction, digit] = reciprocal.times(remainder.limbs[N - 1], top);
        lanes.add_limb_product(&mut remainder.limbs, &negated.limbs, &[digit]);
        // Below a fraction of ½ the digit is right. From there on, the remainder less the divisor
        // is within half a divisor of zero, and so its top bit is its sign.
        let reduced = remainder.plus(negated);
        let is_short = fraction & (reduced.limbs[N - 1] ^ lanes.u32(u32::MAX));
        quotient.limbs[place] = digit.plus(is_short.shift_right(lanes.u32(31)));
        remainder = remainder.when(is_short.less(lanes.u32(1 << 31)), reduced);
    }
    Division { quotient, remainder }
}

/// ρ = B·R / divisor, which lies in (B, 2B], as B + `whole` + `fraction`/2^16: never above it, and
/// less than 2^−5 below.
#[derive(Clone, Copy)]
struct Reciprocal<L: Lanes> {
    whole: L::U32,
    fraction: L::U32,
    lanes: L,
}

impl<L: Lanes> Reciprocal<L> {
    /// One of Newton's steps from the [`seed`]. Every cut is downwards.
    #[inline(always)]
    fn new<const N: usize>(divisor: Wide<L, N>, negated: Wide<L, N>) -> Self {
        let Wide { limbs, lanes } = negated;
        let seed = seed(lanes, divisor.limbs[N - 1]);
        let half = seed.funnel_right(lanes.u32(1), lanes.u32(1));
        // The error 1 − (B + seed)/ρ is below 2^−20, so in units of 2^−51 it fits a limb and the
        // rest may wrap. The second limb adds under 2^20 of them, to within 2^11.
        let mut product = [lanes.u32(0), limbs[N - 1].minus(seed)];
        lanes.add_limb_product(&mut product, &[limbs[N - 1]], &[seed]);
        let second = if N > 1 { limbs[N - 2] } else { lanes.u32(0) };
        let rest = second.shift_right(lanes.u32(22)).times(half.shift_right(lanes.u32(22)));
        let error = product[0].funnel_right(product[1], lanes.u32(13)).plus(rest);
        // In units of 2^−18. The step itself falls short by at most (2^12)²/B, and the cuts by 2^−7.
        let step = error.mul_high(half);
        let fraction = step.shift_left(lanes.u32(14)).shift_right(lanes.u32(16));
        Self { whole: seed.plus(step.shift_right(lanes.u32(18))), fraction, lanes }
    }

    /// (`high`·B + `low`)·ρ / B², as `[fraction, whole]`.
    #[inline(always)]
    fn times(self, low: L::U32, high: L::U32) -> [L::U32; 2] {
        let Self { whole, fraction, lanes } = self;
        // Two of the products reach only the fraction, so 15 bits of each will do.
        let coarse = low.shift_right(lanes.u32(17)).times(whole.shift_right(lanes.u32(16)));
        let coarse = high.shift_right(lanes.u32(17)).times(fraction).plus(coarse);
        let mut estimate = [low, high];
        lanes.add_limb_product(&mut estimate, &[whole], &[high]);
        lanes.add_limb_product(&mut estimate, &[coarse], &[lanes.u32(2)]);
        estimate
    }
}

/// ρ − B from the divisor's top limb: less than 2^12 short, and either 0 or more than 4 short, which
/// keeps the error that is worked out from it positive.
///
/// Lanes have no table to start from, and no device promises the same quotient of floats; fused
/// products give these bits alike on all of them.
#[inline(always)]
fn seed<L: Lanes>(lanes: L, top: L::U32) -> L::U32 {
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

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use residuum_lanes::Scalar;

    use super::*;

    #[test]
    fn the_reciprocal_keeps_its_bounds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let distance = random.u128(..1 << 95) >> random.u32(..96);
            let cut = random.u32(..96);
            let near = if random.bool() { (1 << 95) + distance } else { (1 << 96) - 1 - distance };
            for value in [near >> cut << cut, near | ((1 << cut) - 1)] {
                let divisor = Wide::<_, 3>::constant(Scalar, value);
                let found = Reciprocal::new(divisor, divisor.like(0).minus(divisor));
                let found = (1 << 48) + (u64::from(found.whole) << 16) + u64::from(found.fraction);
                let exact = u64::try_from((BigUint::from(1_u8) << 144) / value).unwrap();
                assert!(found <= exact && exact - found < 1 << 11, "{value:#x}");
            }
        }
    }

    /// The seed sees only the top 24 bits, so this covers every divisor.
    #[test]
    fn every_seed_is_just_below_the_reciprocal() {
        let exact = |divisor: u128| (((1 << 96) - 1) / divisor) as u32;
        for top in 1_u128 << 23..1 << 24 {
            let found = seed(Scalar, (top << 8) as u32);
            let (least, greatest) = (exact(((top + 1) << 40) - 1), exact(top << 40));
            assert!(
                (found == 0 || found + 4 < least) && greatest - found < (1 << 12) - 2,
                "{top:#x}"
            );
        }
    }
}
