//! Registers filled with 32-bit numbers, two to a slot, for data that a caller has laid out.

use bytemuck::Pod;

use crate::{I64Lanes, Lanes, Scalar, U32Lanes};

/// Operations on the *halves* of 64-bit lanes, each an unsigned number. The low one comes first.
pub trait Packed: Lanes {
    /// A value in memory that is aligned only as a `u32` is: `[u32; 2·WIDTH]`.
    type Halves: Pod + Send + Sync;

    /// `halves` again and again. Panics unless they are a power of two, and at most a register.
    fn repeat(self, halves: &[u32]) -> Self::I64;

    /// `a + b`, wrapping.
    fn add_halves(self, a: Self::I64, b: Self::I64) -> Self::I64;
    /// `a − b`, wrapping.
    fn subtract_halves(self, a: Self::I64, b: Self::I64) -> Self::I64;
    /// The low 32 bits of `a · b`.
    fn multiply_halves(self, a: Self::I64, b: Self::I64) -> Self::I64;
    /// The high 32 bits of `a · b`.
    fn mul_high_halves(self, a: Self::I64, b: Self::I64) -> Self::I64;
    /// The lesser of `a` and `b`.
    fn min_halves(self, a: Self::I64, b: Self::I64) -> Self::I64;
    /// All ones where `a < b`, and otherwise zero.
    fn less_halves(self, a: Self::I64, b: Self::I64) -> Self::I64;

    /// On whole unsigned lanes: `x` < 2·`bound`, less `bound` if it reaches that. `bound` ≤ 2^63.
    fn lower(self, x: Self::I64, bound: Self::I64) -> Self::I64;

    /// Takes items of `bits`, 32 or 64, from `a` and `b` in turn.
    fn zip(self, a: Self::I64, b: Self::I64, bits: u32) -> [Self::I64; 2];
    /// Undoes [`zip`](Self::zip): gives the even items of `a` and `b`, and the odd ones.
    fn unzip(self, a: Self::I64, b: Self::I64, bits: u32) -> [Self::I64; 2];
}

#[inline(always)]
fn joined(low: u32, high: u32) -> i64 {
    i64::from(low) | i64::from(high) << 32
}

macro_rules! each_half {
    ($($name:ident = $operation:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, a: i64, b: i64) -> i64 {
            joined($operation(a.low(), b.low()), $operation(a.high(), b.high()))
        }
    )*};
}

impl Packed for Scalar {
    type Halves = [u32; 2];

    #[inline(always)]
    fn repeat(self, halves: &[u32]) -> i64 {
        assert!(halves.len() <= 2);
        joined(halves[0], halves[halves.len() - 1])
    }

    each_half! {
        add_halves = u32::wrapping_add;
        subtract_halves = u32::wrapping_sub;
        multiply_halves = u32::wrapping_mul;
        mul_high_halves = U32Lanes::mul_high;
        min_halves = Ord::min;
        less_halves = |a, b| u32::from(a < b).wrapping_neg();
    }

    #[inline(always)]
    fn lower(self, x: i64, bound: i64) -> i64 {
        x.cast_unsigned().min(x.wrapping_sub(bound).cast_unsigned()).cast_signed()
    }

    #[inline(always)]
    fn zip(self, a: i64, b: i64, bits: u32) -> [i64; 2] {
        if bits == 32 { [joined(a.low(), b.low()), joined(a.high(), b.high())] } else { [a, b] }
    }

    #[inline(always)]
    fn unzip(self, a: i64, b: i64, bits: u32) -> [i64; 2] {
        self.zip(a, b, bits)
    }
}
