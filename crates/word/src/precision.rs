//! What float pairs need to know of the float that they are made of.

use std::f64::consts::LN_2;
use std::ops::Neg;

use residuum_lanes::{F32Lanes, F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use crate::value::{Shape, Sink, Source};

/// [`Single`] or [`Double`].
pub trait Precision: Copy + 'static {
    /// One such float a lane.
    type Float<L: Lanes>: Number<L> + Neg<Output = Self::Float<L>>;

    /// What a pair is called in C.
    const PAIR_NAME: &'static str;
    /// How one float is laid out in a header and in a batch.
    const SHAPE: Shape;
    /// The bits of the significand: the unit round-off u is 2^−`DIGITS`.
    const DIGITS: u32;
    /// Newton's steps that take either seed to full precision.
    const STEPS: u32;
    /// The degree at which the series of e^x is good to u² for |x| ≤ ½ ln 2.
    const EXP_DEGREE: u32;
    /// The arguments for which both floats of e^x are in range.
    const EXP_DOMAIN: [f64; 2];
    /// ln 2 as a sum of three floats.
    const LN_2: [f64; 3];

    /// Takes a float from `source`.
    fn read<L: Lanes>(lanes: L, source: &mut (impl Source<L> + ?Sized)) -> Self::Float<L>;
    /// Gives a float to `sink`.
    fn write<L: Lanes>(value: Self::Float<L>, sink: &mut (impl Sink<L> + ?Sized));
    /// The nearest such float.
    fn round(value: f64) -> f64;
    /// The nearest such float, in every lane.
    fn splat<L: Lanes>(lanes: L, value: f64) -> Self::Float<L>;
    /// `a · b + c`, rounded once.
    fn mul_add<L: Lanes>(a: Self::Float<L>, b: Self::Float<L>, c: Self::Float<L>)
    -> Self::Float<L>;
    /// 1/x within 5.1%. An encoding is close to a logarithm, so this negates it.
    fn reciprocal_seed<L: Lanes>(lanes: L, x: Self::Float<L>) -> Self::Float<L>;
    /// 1/√|x| within 3.5%, by negating and halving the encoding.
    fn root_seed<L: Lanes>(lanes: L, x: Self::Float<L>) -> Self::Float<L>;
    /// 2^k, from k + 1.5·2^(`DIGITS` − 1), whose lowest bits are those of k.
    fn power_of_two<L: Lanes>(lanes: L, biased: Self::Float<L>) -> Self::Float<L>;
}

/// `f32`, whose pairs have 48 bits.
#[derive(Clone, Copy, Debug)]
pub enum Single {}

/// `f64`, whose pairs have 106 bits.
#[derive(Clone, Copy, Debug)]
pub enum Double {}

impl Precision for Single {
    type Float<L: Lanes> = L::F32;

    const PAIR_NAME: &str = "ds";
    const SHAPE: Shape = Shape::Single;
    const DIGITS: u32 = f32::MANTISSA_DIGITS;
    const STEPS: u32 = 3;
    const EXP_DEGREE: u32 = 12;
    const EXP_DOMAIN: [f64; 2] = [-50.0, 88.0];
    const LN_2: [f64; 3] = [LN_2, -1.904654212e-9, -8.783183739e-17];

    #[inline(always)]
    fn read<L: Lanes>(_: L, source: &mut (impl Source<L> + ?Sized)) -> L::F32 {
        source.single()
    }
    #[inline(always)]
    fn write<L: Lanes>(value: L::F32, sink: &mut (impl Sink<L> + ?Sized)) {
        sink.single(value);
    }
    #[inline(always)]
    fn round(value: f64) -> f64 {
        (value as f32).into()
    }
    #[inline(always)]
    fn splat<L: Lanes>(lanes: L, value: f64) -> L::F32 {
        lanes.f32(value as f32)
    }
    #[inline(always)]
    fn mul_add<L: Lanes>(a: L::F32, b: L::F32, c: L::F32) -> L::F32 {
        a.mul_add(b, c)
    }
    #[inline(always)]
    fn reciprocal_seed<L: Lanes>(lanes: L, x: L::F32) -> L::F32 {
        lanes.u32(0x7ef3_11c7).minus(x.bits()).as_float_bits()
    }
    #[inline(always)]
    fn root_seed<L: Lanes>(lanes: L, x: L::F32) -> L::F32 {
        let halved = (x.bits() & lanes.u32(u32::MAX >> 1)).shift_right(lanes.u32(1));
        lanes.u32(0x5f37_59df).minus(halved).as_float_bits()
    }
    #[inline(always)]
    fn power_of_two<L: Lanes>(lanes: L, biased: L::F32) -> L::F32 {
        biased.bits().shift_left(lanes.u32(23)).plus(lanes.f32(1.0).bits()).as_float_bits()
    }
}

impl Precision for Double {
    type Float<L: Lanes> = L::F64;

    const PAIR_NAME: &str = "dd";
    const SHAPE: Shape = Shape::Double;
    const DIGITS: u32 = f64::MANTISSA_DIGITS;
    const STEPS: u32 = 4;
    const EXP_DEGREE: u32 = 22;
    const EXP_DOMAIN: [f64; 2] = [-630.0, 709.0];
    const LN_2: [f64; 3] = [LN_2, 2.319_046_813_846_299_6e-17, 5.707_708_438_416_212e-34];

    #[inline(always)]
    fn read<L: Lanes>(lanes: L, source: &mut (impl Source<L> + ?Sized)) -> L::F64 {
        source.double(lanes)
    }
    #[inline(always)]
    fn write<L: Lanes>(value: L::F64, sink: &mut (impl Sink<L> + ?Sized)) {
        sink.double(value);
    }
    #[inline(always)]
    fn round(value: f64) -> f64 {
        value
    }
    #[inline(always)]
    fn splat<L: Lanes>(lanes: L, value: f64) -> L::F64 {
        lanes.f64(value)
    }
    #[inline(always)]
    fn mul_add<L: Lanes>(a: L::F64, b: L::F64, c: L::F64) -> L::F64 {
        a.mul_add(b, c)
    }
    #[inline(always)]
    fn reciprocal_seed<L: Lanes>(lanes: L, x: L::F64) -> L::F64 {
        lanes.i64(0x7fde_6238_da3c_2118).minus(x.bits()).as_float_bits()
    }
    #[inline(always)]
    fn root_seed<L: Lanes>(lanes: L, x: L::F64) -> L::F64 {
        let halved = (x.bits() & lanes.i64(i64::MAX)).shift_right_unsigned(lanes.u32(1));
        lanes.i64(0x5fe6_eb50_c7b5_37a9).minus(halved).as_float_bits()
    }
    #[inline(always)]
    fn power_of_two<L: Lanes>(lanes: L, biased: L::F64) -> L::F64 {
        biased.bits().shift_left(lanes.u32(52)).plus(lanes.f64(1.0).bits()).as_float_bits()
    }
}
