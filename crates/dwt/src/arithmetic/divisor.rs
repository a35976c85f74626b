//! Rounded division of signed integers by a fixed number, with 32-bit products and no floats.
//!
//! With d ≤ 2^l and m = ⌊2^(30+l)/d⌋, a step estimates a quotient from 32 bits of the dividend and
//! takes that many d away, exactly. Its remainder is at most d/2 + 2^t + |dividend|/2^30, where t
//! bits were dropped.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::constants::Constants;

/// A divisor from 2 to 2^45.
#[derive(Clone, Copy)]
pub struct Divisor<L: Lanes> {
    value: L::I64,
    /// m and l.
    reciprocal: L::U32,
    bits: L::U32,
}

/// A quotient and a remainder.
pub type Division<L> = [<L as Lanes>::I64; 2];

impl<L: Lanes> Divisor<L> {
    pub fn new(constants: &mut Constants<L>, value: u64) -> Self {
        let bits = value.max(4).next_power_of_two().ilog2();
        let reciprocal = ((1_u128 << (30 + bits)) / u128::from(value)).min(i32::MAX as u128);
        Self {
            value: constants.i64(value.cast_signed()),
            reciprocal: constants.u32(reciprocal as u32),
            bits: constants.u32(bits),
        }
    }

    #[inline(always)]
    pub fn when(self, mask: L::Mask, other: Self) -> Self {
        Self {
            value: self.value.when(mask, other.value),
            reciprocal: self.reciprocal.when(mask, other.reciprocal),
            bits: self.bits.when(mask, other.bits),
        }
    }

    /// Divides a number below 2^89 in size, given its bits from 59 up and its lowest 64. The
    /// remainder is below 3·2^59.
    #[inline(always)]
    pub fn divide_wide(self, lanes: L, top: L::U32, bottom: L::I64) -> Division<L> {
        let estimate = top.mul_wide_signed(self.reciprocal).shift_right(lanes.u32(30));
        let quotient = estimate.shift_left(lanes.u32(59).minus(self.bits));
        [quotient, bottom.minus(quotient.times(self.value))]
    }

    /// Goes on from a remainder below 2^62 to one below d/2 + d/2^26 + 40.
    #[inline(always)]
    pub fn divide(self, lanes: L, division: Division<L>) -> Division<L> {
        let division = self.step(lanes, division, lanes.u32(32));
        self.step(lanes, division, self.bits.max(lanes.u32(32)).minus(lanes.u32(28)))
    }

    /// Goes on from what [`divide`](Self::divide) left to a remainder below d/2 + d/2^26.
    #[inline(always)]
    pub fn refine(self, lanes: L, division: Division<L>) -> Division<L> {
        self.step(lanes, division, self.bits.max(lanes.u32(28)).minus(lanes.u32(28)))
    }

    #[inline(always)]
    fn step(self, lanes: L, [quotient, rest]: Division<L>, dropped: L::U32) -> Division<L> {
        let point = self.bits.plus(lanes.u32(30)).minus(dropped);
        let half = lanes.i64(1).shift_left(point).shift_right(lanes.u32(1));
        let product = rest.shift_right(dropped).low().mul_wide_signed(self.reciprocal);
        let more = product.plus(half).shift_right(point);
        [quotient.plus(more), rest.minus(more.times(self.value))]
    }
}
