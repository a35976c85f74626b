//! NEON: two lanes.

use std::arch::aarch64::*;
use std::mem::transmute;

use fearless_simd::Neon;

use super::vector::{Isa, primitives, read};

type Float = float64x2_t;
type Int = uint64x2_t;
type Flags = uint64x2_t;

/// Applies a 32-bit instruction to both halves of every slot.
macro_rules! halves {
    ($instruction:ident($a:ident, $b:ident)) => {
        vreinterpretq_u64_u32($instruction(vreinterpretq_u32_u64($a), vreinterpretq_u32_u64($b)))
    };
}

/// Applies a single-precision instruction to both halves of every slot.
macro_rules! singles {
    ($instruction:expr, $($operand:ident),*) => {
        vreinterpretq_u64_f32($instruction($(vreinterpretq_f32_u64($operand)),*))
    };
}

impl Isa for Neon {
    const WIDTH: usize = 2;
    type Slots = [i64; 2];
    type Halves = [u32; 4];
    type Float = Float;
    type Int = Int;
    type Flags = Flags;

    primitives! {
        fn load(slots: [i64; 2]) -> Int = transmute::<[i64; 2], Int>(slots);
        fn slots(a: Int) -> [i64; 2] = transmute::<Int, [i64; 2]>(a);
        fn bits(a: Float) -> Int = vreinterpretq_u64_f64(a);
        fn float(a: Int) -> Float = vreinterpretq_f64_u64(a);
        fn exchange(a: Int, b: Int, _run: usize) -> [Int; 2] = [vzip1q_u64(a, b), vzip2q_u64(a, b)];

        fn and_flags(a: Flags, b: Flags) -> Flags = vandq_u64(a, b);
        fn or_flags(a: Flags, b: Flags) -> Flags = vorrq_u64(a, b);
        fn not_flags(a: Flags) -> Flags = vceqzq_u64(a);

        fn splat_float(value: f64) -> Float = vdupq_n_f64(value);
        fn add_float(a: Float, b: Float) -> Float = vaddq_f64(a, b);
        fn sub_float(a: Float, b: Float) -> Float = vsubq_f64(a, b);
        fn mul_float(a: Float, b: Float) -> Float = vmulq_f64(a, b);
        fn div_float(a: Float, b: Float) -> Float = vdivq_f64(a, b);
        fn mul_add_float(a: Float, b: Float, c: Float) -> Float = vfmaq_f64(c, a, b);
        fn less_float(a: Float, b: Float) -> Flags = vcltq_f64(a, b);
        fn equal_float(a: Float, b: Float) -> Flags = vceqq_f64(a, b);
        fn select_float(flags: Flags, yes: Float, no: Float) -> Float = vbslq_f64(flags, yes, no);

        fn add_single(a: Int, b: Int) -> Int = singles!(vaddq_f32, a, b);
        fn sub_single(a: Int, b: Int) -> Int = singles!(vsubq_f32, a, b);
        fn mul_single(a: Int, b: Int) -> Int = singles!(vmulq_f32, a, b);
        fn mul_add_single(a: Int, b: Int, c: Int) -> Int = singles!(vfmaq_f32, c, a, b);
        fn less_single(a: Int, b: Int) -> Flags = {
            let halves = vcltq_f32(vreinterpretq_f32_u64(a), vreinterpretq_f32_u64(b));
            vtstq_u64(vreinterpretq_u64_u32(halves), vdupq_n_u64(1))
        };
        fn equal_single(a: Int, b: Int) -> Flags = {
            let halves = vceqq_f32(vreinterpretq_f32_u64(a), vreinterpretq_f32_u64(b));
            vtstq_u64(vreinterpretq_u64_u32(halves), vdupq_n_u64(1))
        };

        fn splat_64(value: i64) -> Int = vdupq_n_u64(value as u64);
        fn add_64(a: Int, b: Int) -> Int = vaddq_u64(a, b);
        fn sub_64(a: Int, b: Int) -> Int = vsubq_u64(a, b);
        fn less_64(a: Int, b: Int) -> Flags =
            vcltq_s64(vreinterpretq_s64_u64(a), vreinterpretq_s64_u64(b));
        fn equal_64(a: Int, b: Int) -> Flags = vceqq_u64(a, b);
        fn select_64(flags: Flags, yes: Int, no: Int) -> Int = vbslq_u64(flags, yes, no);
        fn and_64(a: Int, b: Int) -> Int = vandq_u64(a, b);
        fn or_64(a: Int, b: Int) -> Int = vorrq_u64(a, b);
        fn xor_64(a: Int, b: Int) -> Int = veorq_u64(a, b);
        fn left_64(a: Int, count: Int) -> Int = vshlq_u64(a, vreinterpretq_s64_u64(count));
        fn right_64(a: Int, count: Int) -> Int =
            vshlq_u64(a, vnegq_s64(vreinterpretq_s64_u64(count)));
        fn signed_right_64(a: Int, count: Int) -> Int = {
            let count = vnegq_s64(vreinterpretq_s64_u64(count));
            vreinterpretq_u64_s64(vshlq_s64(vreinterpretq_s64_u64(a), count))
        };

        fn add_32(a: Int, b: Int) -> Int = halves!(vaddq_u32(a, b));
        fn sub_32(a: Int, b: Int) -> Int = halves!(vsubq_u32(a, b));
        fn mul_32(a: Int, b: Int) -> Int = halves!(vmulq_u32(a, b));
        fn min_32(a: Int, b: Int) -> Int = halves!(vminq_u32(a, b));
        fn max_32(a: Int, b: Int) -> Int = halves!(vmaxq_u32(a, b));
        fn left_32(a: Int, count: Int) -> Int =
            vreinterpretq_u64_u32(vshlq_u32(vreinterpretq_u32_u64(a), vreinterpretq_s32_u64(count)));
        fn mul_high_32(a: Int, b: Int) -> Int = {
            let (a, b) = (vreinterpretq_u32_u64(a), vreinterpretq_u32_u64(b));
            let (first, second) = (vmull_u32(vget_low_u32(a), vget_low_u32(b)), vmull_high_u32(a, b));
            halves!(vuzp2q_u32(first, second))
        };
        fn less_32(a: Int, b: Int) -> Int = halves!(vcltq_u32(a, b));

        fn repeat(halves: &[u32]) -> Int = match halves.len() {
            1 => vreinterpretq_u64_u32(vdupq_n_u32(halves[0])),
            2 => vdupq_n_u64(read(halves)),
            _ => transmute::<[u32; 4], Int>(read(halves)),
        };
        fn zip(a: Int, b: Int, bits: u32) -> [Int; 2] = match bits {
            32 => [halves!(vzip1q_u32(a, b)), halves!(vzip2q_u32(a, b))],
            _ => [vzip1q_u64(a, b), vzip2q_u64(a, b)],
        };
        fn unzip(a: Int, b: Int, bits: u32) -> [Int; 2] = match bits {
            32 => [halves!(vuzp1q_u32(a, b)), halves!(vuzp2q_u32(a, b))],
            _ => [vzip1q_u64(a, b), vzip2q_u64(a, b)],
        };

        fn mul_halves(a: Int, b: Int) -> Int = vmull_u32(vmovn_u64(a), vmovn_u64(b));
        fn mul_signed_halves(a: Int, b: Int) -> Int = {
            let (a, b) = (vreinterpretq_s64_u64(a), vreinterpretq_s64_u64(b));
            vreinterpretq_u64_s64(vmull_s32(vmovn_s64(a), vmovn_s64(b)))
        };
    }
}
