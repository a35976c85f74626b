//! The operations that every back end supplies.
//!
//! Integer sums, differences and products go through [`Number`] and wrap. Each floating-point
//! operation rounds once, to nearest, and is never contracted with a neighbour.

use std::ops::{BitAnd, BitOr, BitXor, Neg, Not};

use crate::limbs;

/// A back end: a token that names its value types and makes constants.
///
/// All its types have the same number of lanes.
pub trait Lanes: Copy {
    /// One truth value a lane.
    type Mask: MaskLanes;
    /// One `f64` a lane.
    type F64: F64Lanes<Self>;
    /// One `f32` a lane.
    type F32: F32Lanes<Self>;
    /// One `u32` a lane.
    type U32: U32Lanes<Self>;
    /// One `i64` a lane.
    type I64: I64Lanes<Self>;

    /// Whether values live in registers only if long loops over them are written out in full.
    const WANTS_UNROLLING: bool = false;

    /// `value` in every lane.
    fn f64(self, value: f64) -> Self::F64;
    /// `value` in every lane.
    fn f32(self, value: f32) -> Self::F32;
    /// `value` in every lane.
    fn u32(self, value: u32) -> Self::U32;
    /// `value` in every lane.
    fn i64(self, value: i64) -> Self::I64;

    /// Adds one number to another, each in 32-bit limbs from the lowest. The sum wraps at its own
    /// length, so one limb more catches the carry.
    #[inline(always)]
    fn add_limbs(self, sum: &mut [Self::U32], addend: &[Self::U32]) {
        limbs::add(self, sum, addend);
    }

    /// Subtracts, as [`add_limbs`](Self::add_limbs) adds.
    #[inline(always)]
    fn subtract_limbs(self, difference: &mut [Self::U32], subtrahend: &[Self::U32]) {
        limbs::subtract(self, difference, subtrahend);
    }

    /// Adds `a · b`, as [`add_limbs`](Self::add_limbs) adds. Let `b` be the shorter.
    #[inline(always)]
    fn add_limb_product(self, sum: &mut [Self::U32], a: &[Self::U32], b: &[Self::U32]) {
        limbs::add_product(self, sum, a, b);
    }

    /// Runs `step` on `state`, and again while it asks for that. On a GPU this is a real loop.
    ///
    /// SIMD lanes go on until the last is done, so a step must leave a finished lane's answer alone.
    fn iterate(self, state: &mut [Self::U32], step: impl FnMut(&mut [Self::U32]) -> Self::Mask);

    /// Runs `work`, which should be under some 50 operations, as a function of its own.
    ///
    /// SIMD operations stay calls until they are inlined into code for their instruction set, and a
    /// long loop full of such calls is very slow to compile. This function has that instruction set,
    /// so it is optimised once and then inlined as plain instructions.
    #[inline(always)]
    fn precompiled<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// States a precondition. Debug builds assert it on [`Scalar`](crate::Scalar) lanes, where
    /// tests run all arithmetic; elsewhere it costs nothing.
    #[inline(always)]
    fn require(self, _what: &str, _holds: impl FnOnce() -> Self::Mask) {}
}

/// Truth values, as comparisons give them.
pub trait MaskLanes:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
}

/// What the numeric types share.
///
/// These are methods and not operators because the operators of Rust's own integers panic on
/// overflow in debug builds.
pub trait Number<L: Lanes>: Copy {
    /// `self + other`.
    fn plus(self, other: Self) -> Self;
    /// `self − other`.
    fn minus(self, other: Self) -> Self;
    /// `self · other`; for integers, its low half.
    fn times(self, other: Self) -> Self;
    /// Whether `self < other`.
    fn less(self, other: Self) -> L::Mask;
    /// Whether `self = other`.
    fn equals(self, other: Self) -> L::Mask;
    /// `self` where `mask` holds, and `other` elsewhere.
    ///
    /// If a comparison of two floats chooses between those same floats, and both are zeros, the sign
    /// of the result is unspecified: NVIDIA's OpenCL compiler makes that a minimum or maximum.
    fn when(self, mask: L::Mask, other: Self) -> Self;
}

/// Double-precision lanes.
pub trait F64Lanes<L: Lanes>: Number<L> + Neg<Output = Self> {
    /// `self · factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `self / divisor`, rounded once. Several times slower than a product.
    fn over(self, divisor: Self) -> Self;
    /// The IEEE 754 encoding.
    fn bits(self) -> L::I64;
}

/// Single-precision lanes. OpenCL lets a device flush subnormal values to zero.
pub trait F32Lanes<L: Lanes>: Number<L> + Neg<Output = Self> {
    /// `self · factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The IEEE 754 encoding.
    fn bits(self) -> L::U32;
}

/// Unsigned 32-bit lanes.
pub trait U32Lanes<L: Lanes>:
    Number<L> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// The high half of `self · other`.
    fn mul_high(self, other: Self) -> Self;
    /// All 64 bits of `self · other`, to be read as unsigned.
    fn mul_wide(self, other: Self) -> L::I64;
    /// `self · other` with both read as `i32`.
    fn mul_wide_signed(self, other: Self) -> L::I64;
    /// The lesser value.
    fn min(self, other: Self) -> Self;
    /// The greater value.
    fn max(self, other: Self) -> Self;
    /// `self << count`, for `count < 32`.
    fn shift_left(self, count: Self) -> Self;
    /// `self >> count`, for `count < 32`.
    fn shift_right(self, count: Self) -> Self;
    /// `self`, extended with zeros to 64 bits.
    fn widen(self) -> L::I64;
    /// The zero bits above the highest one: 32 for zero.
    fn leading_zeros(self) -> Self;
    /// The float that has this IEEE 754 encoding.
    fn as_float_bits(self) -> L::F32;
    /// `self << count`, filled from the top of `below`, for `count < 32`.
    fn funnel_left(self, below: Self, count: Self) -> Self;
    /// `self >> count`, filled from the bottom of `above`, for `count < 32`.
    fn funnel_right(self, above: Self, count: Self) -> Self;

    /// The low 32 bits of `self · other`, for operands below 2^24. Wider ones give an undefined
    /// result, and [`Scalar`](crate::Scalar) panics on them in debug builds.
    #[inline(always)]
    fn mul24(self, other: Self) -> Self {
        self.times(other)
    }

    /// All 48 bits of `self · other`, for operands below 2^24, from a 24-bit multiplier's low and
    /// high instructions.
    #[inline(always)]
    fn mul24_wide(self, other: Self) -> L::I64 {
        self.mul_wide(other)
    }
}

/// Signed 64-bit lanes.
pub trait I64Lanes<L: Lanes>:
    Number<L> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// `self << count`, for `count < 64`.
    fn shift_left(self, count: L::U32) -> Self;
    /// `self >> count` filling with the sign, for `count < 64`.
    fn shift_right(self, count: L::U32) -> Self;
    /// `self >> count` filling with zeros, for `count < 64`.
    fn shift_right_unsigned(self, count: L::U32) -> Self;
    /// Bits 0 to 31.
    fn low(self) -> L::U32;
    /// Bits 32 to 63.
    fn high(self) -> L::U32;
    /// The float that has this IEEE 754 encoding.
    fn as_float_bits(self) -> L::F64;
}
