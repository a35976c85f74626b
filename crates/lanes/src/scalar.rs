//! One lane of plain numbers: for building tables, and as the reference for the other back ends.

use crate::{F32Lanes, F64Lanes, I64Lanes, Lanes, MaskLanes, Number, U32Lanes};

// The C libraries of these targets get fused products wrong: Zig's gives NaN for some tiny ones.
#[cfg(all(windows, target_env = "gnu"))]
use libm::{fma, fmaf};

#[cfg(not(all(windows, target_env = "gnu")))]
#[inline(always)]
fn fma(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}

#[cfg(not(all(windows, target_env = "gnu")))]
#[inline(always)]
fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

/// The back end whose values are Rust's own numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalar;

impl Lanes for Scalar {
    type Mask = bool;
    type F64 = f64;
    type F32 = f32;
    type U32 = u32;
    type I64 = i64;

    #[inline(always)]
    fn f64(self, value: f64) -> f64 {
        value
    }
    #[inline(always)]
    fn f32(self, value: f32) -> f32 {
        value
    }
    #[inline(always)]
    fn u32(self, value: u32) -> u32 {
        value
    }
    #[inline(always)]
    fn i64(self, value: i64) -> i64 {
        value
    }
    #[inline(always)]
    fn iterate(self, state: &mut [u32], mut step: impl FnMut(&mut [u32]) -> bool) {
        while step(state) {}
    }
    #[inline(always)]
    #[track_caller]
    fn require(self, what: &str, holds: impl FnOnce() -> bool) {
        debug_assert!(holds(), "out of range: this needs {what}");
    }
}

impl MaskLanes for bool {}

macro_rules! number {
    ($type:ty, $plus:path, $minus:path, $times:path) => {
        impl Number<Scalar> for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                $minus(self, other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
            #[inline(always)]
            fn less(self, other: Self) -> bool {
                self < other
            }
            #[inline(always)]
            fn equals(self, other: Self) -> bool {
                self == other
            }
            #[inline(always)]
            fn when(self, mask: bool, other: Self) -> Self {
                if mask { self } else { other }
            }
        }
    };
}

number!(f64, std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul);
number!(f32, std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul);
number!(u32, u32::wrapping_add, u32::wrapping_sub, u32::wrapping_mul);
number!(i64, i64::wrapping_add, i64::wrapping_sub, i64::wrapping_mul);

impl F64Lanes<Scalar> for f64 {
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        fma(self, factor, addend)
    }
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
    #[inline(always)]
    fn bits(self) -> i64 {
        self.to_bits() as i64
    }
}

impl F32Lanes<Scalar> for f32 {
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        fmaf(self, factor, addend)
    }
    #[inline(always)]
    fn bits(self) -> u32 {
        self.to_bits()
    }
}

impl U32Lanes<Scalar> for u32 {
    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        self.mul_wide(other).high()
    }
    #[inline(always)]
    fn mul_wide(self, other: Self) -> i64 {
        (u64::from(self) * u64::from(other)) as i64
    }
    #[inline(always)]
    fn mul_wide_signed(self, other: Self) -> i64 {
        i64::from(self as i32) * i64::from(other as i32)
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Ord::min(self, other)
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Ord::max(self, other)
    }
    #[inline(always)]
    fn shift_left(self, count: u32) -> Self {
        self << count
    }
    #[inline(always)]
    fn shift_right(self, count: u32) -> Self {
        self >> count
    }
    #[inline(always)]
    fn widen(self) -> i64 {
        i64::from(self)
    }
    #[inline(always)]
    fn leading_zeros(self) -> Self {
        u32::leading_zeros(self)
    }
    #[inline(always)]
    fn as_float_bits(self) -> f32 {
        f32::from_bits(self)
    }
    #[inline(always)]
    fn funnel_left(self, below: Self, count: Self) -> Self {
        ((self.widen() << 32 | below.widen()) << count).high()
    }
    #[inline(always)]
    fn funnel_right(self, above: Self, count: Self) -> Self {
        ((above.widen() << 32 | self.widen()) >> count).low()
    }
    #[inline(always)]
    fn mul24(self, other: Self) -> Self {
        self.mul24_wide(other).low()
    }
    #[inline(always)]
    fn mul24_wide(self, other: Self) -> i64 {
        Scalar.require("operands below 2^24", || (self | other) >> 24 == 0);
        self.mul_wide(other)
    }
}

impl I64Lanes<Scalar> for i64 {
    #[inline(always)]
    fn shift_left(self, count: u32) -> Self {
        self << count
    }
    #[inline(always)]
    fn shift_right(self, count: u32) -> Self {
        self >> count
    }
    #[inline(always)]
    fn shift_right_unsigned(self, count: u32) -> Self {
        (self as u64 >> count) as i64
    }
    #[inline(always)]
    fn low(self) -> u32 {
        self as u32
    }
    #[inline(always)]
    fn high(self) -> u32 {
        (self >> 32) as u32
    }
    #[inline(always)]
    fn as_float_bits(self) -> f64 {
        f64::from_bits(self as u64)
    }
}
