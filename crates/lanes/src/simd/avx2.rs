//! AVX2 with FMA: four lanes.

use std::arch::x86_64::*;
use std::mem::transmute;

use fearless_simd::Avx2;

use super::vector::{Isa, primitives, read};

type Float = __m256d;
type Int = __m256i;
type Flags = __m256d;

/// Applies a single-precision instruction to both halves of every slot.
macro_rules! singles {
    ($instruction:expr, $($operand:ident),*) => {
        _mm256_castps_si256($instruction($(_mm256_castsi256_ps($operand)),*))
    };
}

/// Swaps the upper half of one register with the lower half of the next.
macro_rules! swap_middle {
    ($a:expr, $b:expr) => {{
        let (a, b) = ($a, $b);
        [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)]
    }};
}

impl Isa for Avx2 {
    const WIDTH: usize = 4;
    type Slots = [i64; 4];
    type Halves = [u32; 8];
    type Float = Float;
    type Int = Int;
    type Flags = Flags;

    primitives! {
        fn load(slots: [i64; 4]) -> Int = transmute::<[i64; 4], Int>(slots);
        fn slots(a: Int) -> [i64; 4] = transmute::<Int, [i64; 4]>(a);
        fn bits(a: Float) -> Int = transmute::<Float, Int>(a);
        fn float(a: Int) -> Float = transmute::<Int, Float>(a);
        fn exchange(a: Int, b: Int, run: usize) -> [Int; 2] = match run {
            1 => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
            _ => swap_middle!(a, b),
        };

        fn and_flags(a: Flags, b: Flags) -> Flags = _mm256_and_pd(a, b);
        fn or_flags(a: Flags, b: Flags) -> Flags = _mm256_or_pd(a, b);
        fn not_flags(a: Flags) -> Flags =
            _mm256_xor_pd(a, _mm256_castsi256_pd(_mm256_set1_epi64x(-1)));

        fn splat_float(value: f64) -> Float = _mm256_set1_pd(value);
        fn add_float(a: Float, b: Float) -> Float = _mm256_add_pd(a, b);
        fn sub_float(a: Float, b: Float) -> Float = _mm256_sub_pd(a, b);
        fn mul_float(a: Float, b: Float) -> Float = _mm256_mul_pd(a, b);
        fn div_float(a: Float, b: Float) -> Float = _mm256_div_pd(a, b);
        fn mul_add_float(a: Float, b: Float, c: Float) -> Float = _mm256_fmadd_pd(a, b, c);
        fn less_float(a: Float, b: Float) -> Flags = _mm256_cmp_pd::<_CMP_LT_OQ>(a, b);
        fn equal_float(a: Float, b: Float) -> Flags = _mm256_cmp_pd::<_CMP_EQ_OQ>(a, b);
        fn select_float(flags: Flags, yes: Float, no: Float) -> Float =
            _mm256_blendv_pd(no, yes, flags);

        fn add_single(a: Int, b: Int) -> Int = singles!(_mm256_add_ps, a, b);
        fn sub_single(a: Int, b: Int) -> Int = singles!(_mm256_sub_ps, a, b);
        fn mul_single(a: Int, b: Int) -> Int = singles!(_mm256_mul_ps, a, b);
        fn mul_add_single(a: Int, b: Int, c: Int) -> Int = singles!(_mm256_fmadd_ps, a, b, c);
        fn less_single(a: Int, b: Int) -> Flags = {
            let halves = singles!(_mm256_cmp_ps::<_CMP_LT_OQ>, a, b);
            _mm256_castsi256_pd(_mm256_shuffle_epi32::<0xA0>(halves))
        };
        fn equal_single(a: Int, b: Int) -> Flags = {
            let halves = singles!(_mm256_cmp_ps::<_CMP_EQ_OQ>, a, b);
            _mm256_castsi256_pd(_mm256_shuffle_epi32::<0xA0>(halves))
        };

        fn splat_64(value: i64) -> Int = _mm256_set1_epi64x(value);
        fn add_64(a: Int, b: Int) -> Int = _mm256_add_epi64(a, b);
        fn sub_64(a: Int, b: Int) -> Int = _mm256_sub_epi64(a, b);
        fn less_64(a: Int, b: Int) -> Flags = _mm256_castsi256_pd(_mm256_cmpgt_epi64(b, a));
        fn equal_64(a: Int, b: Int) -> Flags = _mm256_castsi256_pd(_mm256_cmpeq_epi64(a, b));
        fn select_64(flags: Flags, yes: Int, no: Int) -> Int = {
            let (yes, no) = (_mm256_castsi256_pd(yes), _mm256_castsi256_pd(no));
            _mm256_castpd_si256(_mm256_blendv_pd(no, yes, flags))
        };
        fn and_64(a: Int, b: Int) -> Int = _mm256_and_si256(a, b);
        fn or_64(a: Int, b: Int) -> Int = _mm256_or_si256(a, b);
        fn xor_64(a: Int, b: Int) -> Int = _mm256_xor_si256(a, b);
        fn left_64(a: Int, count: Int) -> Int = _mm256_sllv_epi64(a, count);
        fn right_64(a: Int, count: Int) -> Int = _mm256_srlv_epi64(a, count);
        fn signed_right_64(a: Int, count: Int) -> Int = {
            // There is no such instruction: extend the sign from where it lands.
            let sign = _mm256_srlv_epi64(_mm256_set1_epi64x(i64::MIN), count);
            _mm256_sub_epi64(_mm256_xor_si256(_mm256_srlv_epi64(a, count), sign), sign)
        };

        fn add_32(a: Int, b: Int) -> Int = _mm256_add_epi32(a, b);
        fn sub_32(a: Int, b: Int) -> Int = _mm256_sub_epi32(a, b);
        fn mul_32(a: Int, b: Int) -> Int = _mm256_mullo_epi32(a, b);
        fn min_32(a: Int, b: Int) -> Int = _mm256_min_epu32(a, b);
        fn max_32(a: Int, b: Int) -> Int = _mm256_max_epu32(a, b);
        fn left_32(a: Int, count: Int) -> Int = _mm256_sllv_epi32(a, count);
        fn mul_high_32(a: Int, b: Int) -> Int = {
            let even = _mm256_shuffle_epi32::<0xF5>(_mm256_mul_epu32(a, b));
            let odd = _mm256_mul_epu32(_mm256_shuffle_epi32::<0xF5>(a), _mm256_shuffle_epi32::<0xF5>(b));
            _mm256_blend_epi32::<0xAA>(even, odd)
        };
        fn less_32(a: Int, b: Int) -> Int =
            _mm256_xor_si256(_mm256_cmpeq_epi32(_mm256_min_epu32(a, b), b), _mm256_set1_epi32(-1));

        fn repeat(halves: &[u32]) -> Int = match halves.len() {
            1 => _mm256_set1_epi32(read(halves)),
            2 => _mm256_set1_epi64x(read(halves)),
            4 => _mm256_broadcastsi128_si256(read(halves)),
            _ => read(halves),
        };
        fn zip(a: Int, b: Int, bits: u32) -> [Int; 2] = match bits {
            32 => swap_middle!(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
            _ => swap_middle!(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
        };
        fn unzip(a: Int, b: Int, bits: u32) -> [Int; 2] = match (swap_middle!(a, b), bits) {
            ([a, b], 32) => [singles!(_mm256_shuffle_ps::<0x88>, a, b), singles!(_mm256_shuffle_ps::<0xDD>, a, b)],
            ([a, b], _) => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
        };

        fn mul_halves(a: Int, b: Int) -> Int = _mm256_mul_epu32(a, b);
        fn mul_signed_halves(a: Int, b: Int) -> Int = _mm256_mul_epi32(a, b);
    }
}
