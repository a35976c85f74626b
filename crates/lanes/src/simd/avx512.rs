//! AVX-512: eight lanes.

use std::arch::x86_64::*;
use std::mem::transmute;

use fearless_simd::Avx512;

use super::vector::{Isa, primitives, read};

type Float = __m512d;
type Int = __m512i;
type Flags = __mmask8;

/// Applies a single-precision instruction to both halves of every slot.
macro_rules! singles {
    ($instruction:expr, $($operand:ident),*) => {
        _mm512_castps_si512($instruction($(_mm512_castsi512_ps($operand)),*))
    };
}

/// The items of two registers that have these numbers.
macro_rules! picked {
    ($instruction:ident, $a:ident, $b:ident, $items:expr) => {
        $instruction($a, transmute::<[u32; 16], Int>(bytemuck::cast($items)), $b)
    };
}

impl Isa for Avx512 {
    const WIDTH: usize = 8;
    type Slots = [i64; 8];
    type Halves = [u32; 16];
    type Float = Float;
    type Int = Int;
    type Flags = Flags;

    primitives! {
        fn load(slots: [i64; 8]) -> Int = transmute::<[i64; 8], Int>(slots);
        fn slots(a: Int) -> [i64; 8] = transmute::<Int, [i64; 8]>(a);
        fn bits(a: Float) -> Int = transmute::<Float, Int>(a);
        fn float(a: Int) -> Float = transmute::<Int, Float>(a);
        fn exchange(a: Int, b: Int, run: usize) -> [Int; 2] = match run {
            1 => [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)],
            _ => [_mm512_shuffle_i64x2::<0x88>(a, b), _mm512_shuffle_i64x2::<0xDD>(a, b)],
        };

        fn and_flags(a: Flags, b: Flags) -> Flags = a & b;
        fn or_flags(a: Flags, b: Flags) -> Flags = a | b;
        fn not_flags(a: Flags) -> Flags = !a;

        fn splat_float(value: f64) -> Float = _mm512_set1_pd(value);
        fn add_float(a: Float, b: Float) -> Float = _mm512_add_pd(a, b);
        fn sub_float(a: Float, b: Float) -> Float = _mm512_sub_pd(a, b);
        fn mul_float(a: Float, b: Float) -> Float = _mm512_mul_pd(a, b);
        fn div_float(a: Float, b: Float) -> Float = _mm512_div_pd(a, b);
        fn mul_add_float(a: Float, b: Float, c: Float) -> Float = _mm512_fmadd_pd(a, b, c);
        fn less_float(a: Float, b: Float) -> Flags = _mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b);
        fn equal_float(a: Float, b: Float) -> Flags = _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(a, b);
        fn select_float(flags: Flags, yes: Float, no: Float) -> Float =
            _mm512_mask_blend_pd(flags, no, yes);

        fn add_single(a: Int, b: Int) -> Int = singles!(_mm512_add_ps, a, b);
        fn sub_single(a: Int, b: Int) -> Int = singles!(_mm512_sub_ps, a, b);
        fn mul_single(a: Int, b: Int) -> Int = singles!(_mm512_mul_ps, a, b);
        fn mul_add_single(a: Int, b: Int, c: Int) -> Int = singles!(_mm512_fmadd_ps, a, b, c);
        fn less_single(a: Int, b: Int) -> Flags = {
            let halves = _mm512_cmp_ps_mask::<_CMP_LT_OQ>(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b));
            _pext_u32(halves.into(), 0x5555) as Flags
        };
        fn equal_single(a: Int, b: Int) -> Flags = {
            let halves = _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b));
            _pext_u32(halves.into(), 0x5555) as Flags
        };

        fn splat_64(value: i64) -> Int = _mm512_set1_epi64(value);
        fn add_64(a: Int, b: Int) -> Int = _mm512_add_epi64(a, b);
        fn sub_64(a: Int, b: Int) -> Int = _mm512_sub_epi64(a, b);
        fn mul_64(a: Int, b: Int) -> Int = _mm512_mullo_epi64(a, b);
        fn lower_64(x: Int, bound: Int) -> Int = _mm512_min_epu64(x, _mm512_sub_epi64(x, bound));
        fn less_64(a: Int, b: Int) -> Flags = _mm512_cmplt_epi64_mask(a, b);
        fn equal_64(a: Int, b: Int) -> Flags = _mm512_cmpeq_epi64_mask(a, b);
        fn select_64(flags: Flags, yes: Int, no: Int) -> Int =
            _mm512_mask_blend_epi64(flags, no, yes);
        fn and_64(a: Int, b: Int) -> Int = _mm512_and_si512(a, b);
        fn or_64(a: Int, b: Int) -> Int = _mm512_or_si512(a, b);
        fn xor_64(a: Int, b: Int) -> Int = _mm512_xor_si512(a, b);
        fn left_64(a: Int, count: Int) -> Int = _mm512_sllv_epi64(a, count);
        fn right_64(a: Int, count: Int) -> Int = _mm512_srlv_epi64(a, count);
        fn signed_right_64(a: Int, count: Int) -> Int = _mm512_srav_epi64(a, count);

        fn add_32(a: Int, b: Int) -> Int = _mm512_add_epi32(a, b);
        fn sub_32(a: Int, b: Int) -> Int = _mm512_sub_epi32(a, b);
        fn mul_32(a: Int, b: Int) -> Int = _mm512_mullo_epi32(a, b);
        fn min_32(a: Int, b: Int) -> Int = _mm512_min_epu32(a, b);
        fn max_32(a: Int, b: Int) -> Int = _mm512_max_epu32(a, b);
        fn left_32(a: Int, count: Int) -> Int = _mm512_sllv_epi32(a, count);
        fn mul_high_32(a: Int, b: Int) -> Int = {
            let odd = _mm512_mul_epu32(_mm512_shuffle_epi32::<0xF5>(a), _mm512_shuffle_epi32::<0xF5>(b));
            _mm512_mask_shuffle_epi32::<0xF5>(odd, 0x5555, _mm512_mul_epu32(a, b))
        };
        fn less_32(a: Int, b: Int) -> Int = _mm512_movm_epi32(_mm512_cmplt_epu32_mask(a, b));

        fn repeat(halves: &[u32]) -> Int = match halves.len() {
            1 => _mm512_set1_epi32(read(halves)),
            2 => _mm512_set1_epi64(read(halves)),
            4 => _mm512_broadcast_i32x4(read(halves)),
            8 => _mm512_broadcast_i64x4(read(halves)),
            _ => transmute::<[u32; 16], Int>(read(halves)),
        };
        fn zip(a: Int, b: Int, bits: u32) -> [Int; 2] = match bits {
            32 => [
                picked!(_mm512_permutex2var_epi32, a, b, [0_u32, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]),
                picked!(_mm512_permutex2var_epi32, a, b, [8_u32, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31]),
            ],
            _ => [
                picked!(_mm512_permutex2var_epi64, a, b, [0_u64, 8, 1, 9, 2, 10, 3, 11]),
                picked!(_mm512_permutex2var_epi64, a, b, [4_u64, 12, 5, 13, 6, 14, 7, 15]),
            ],
        };
        fn unzip(a: Int, b: Int, bits: u32) -> [Int; 2] = match bits {
            32 => [
                picked!(_mm512_permutex2var_epi32, a, b, [0_u32, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30]),
                picked!(_mm512_permutex2var_epi32, a, b, [1_u32, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31]),
            ],
            _ => [
                picked!(_mm512_permutex2var_epi64, a, b, [0_u64, 2, 4, 6, 8, 10, 12, 14]),
                picked!(_mm512_permutex2var_epi64, a, b, [1_u64, 3, 5, 7, 9, 11, 13, 15]),
            ],
        };

        fn mul_halves(a: Int, b: Int) -> Int = _mm512_mul_epu32(a, b);
        fn mul_signed_halves(a: Int, b: Int) -> Int = _mm512_mul_epi32(a, b);
    }
}
