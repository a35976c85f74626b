//! The kinds of number that the float channel can run in. Each fits 64 bits, from the lowest.

use std::ops::Neg;

use residuum_lanes::{F32Lanes, F64Lanes, I64Lanes, Lanes, Number, Scalar, U32Lanes};
use residuum_word::Pair;

use super::precompiled;

/// A kind of number. A sum may be wrong by a rounding of its operands' size, not only of its own.
pub trait Format: Copy + Default + Send + Sync + 'static {
    type Real<L: Lanes>: Number<L> + Neg<Output = Self::Real<L>>;

    /// The greatest odd factor and radix worth compiling. An operation on pairs takes a dozen
    /// instructions, so their long codelets would outgrow every instruction cache.
    const MAX_ODD: usize;
    const MAX_RADIX: usize;
    /// Whether it serves any modulus but 2^p − 1.
    const HAS_NEGACYCLIC: bool;

    /// The nearest number, in every lane.
    fn constant<L: Lanes>(lanes: L, value: f64) -> Self::Real<L>;
    fn from_bits<L: Lanes>(lanes: L, bits: L::I64) -> Self::Real<L>;
    fn bits<L: Lanes>(lanes: L, real: Self::Real<L>) -> L::I64;
    /// `a` + `b`.
    fn add<L: Lanes>(lanes: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L>;
    /// `a` − `b`.
    fn sub<L: Lanes>(lanes: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L>;
    /// `a`·`b`, with whatever bias the product in [`mul_add`](Self::mul_add) has. Otherwise x² − y²
    /// would be off the same way at every frequency, and that would add up in one word.
    fn mul<L: Lanes>(lanes: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L>;
    /// `a`·`b` + `c`.
    fn mul_add<L: Lanes>(
        lanes: L,
        a: Self::Real<L>,
        b: Self::Real<L>,
        c: Self::Real<L>,
    ) -> Self::Real<L>;

    /// The bits of the nearest number, for a table.
    fn encode(value: f64) -> i64 {
        Self::bits(Scalar, Self::constant(Scalar, value))
    }
}

/// FP64.
#[derive(Clone, Copy, Default)]
pub struct Native;

/// Pairs of FP32, which have 48 bits.
#[derive(Clone, Copy, Default)]
pub struct Paired;

/// FP32.
#[derive(Clone, Copy, Default)]
pub struct Single;

/// The operations of a [`Format`] whose numbers are the lanes' own.
macro_rules! lane_operations {
    () => {
        const MAX_ODD: usize = super::odd::MAX_ODD;
        const MAX_RADIX: usize = super::stage::MAX_RADIX;
        const HAS_NEGACYCLIC: bool = true;

        #[inline(always)]
        fn add<L: Lanes>(_: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L> {
            a.plus(b)
        }

        #[inline(always)]
        fn sub<L: Lanes>(_: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L> {
            a.minus(b)
        }

        #[inline(always)]
        fn mul<L: Lanes>(_: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L> {
            a.times(b)
        }

        #[inline(always)]
        fn mul_add<L: Lanes>(
            _: L,
            a: Self::Real<L>,
            b: Self::Real<L>,
            c: Self::Real<L>,
        ) -> Self::Real<L> {
            a.mul_add(b, c)
        }
    };
}

impl Format for Native {
    type Real<L: Lanes> = L::F64;

    lane_operations!();

    #[inline(always)]
    fn constant<L: Lanes>(lanes: L, value: f64) -> L::F64 {
        lanes.f64(value)
    }

    #[inline(always)]
    fn from_bits<L: Lanes>(_: L, bits: L::I64) -> L::F64 {
        bits.as_float_bits()
    }

    #[inline(always)]
    fn bits<L: Lanes>(_: L, real: L::F64) -> L::I64 {
        real.bits()
    }
}

impl Format for Single {
    type Real<L: Lanes> = L::F32;

    lane_operations!();

    #[inline(always)]
    fn constant<L: Lanes>(lanes: L, value: f64) -> L::F32 {
        lanes.f32(value as f32)
    }

    #[inline(always)]
    fn from_bits<L: Lanes>(_: L, bits: L::I64) -> L::F32 {
        bits.low().as_float_bits()
    }

    #[inline(always)]
    fn bits<L: Lanes>(_: L, real: L::F32) -> L::I64 {
        real.bits().widen()
    }
}

impl Format for Paired {
    type Real<L: Lanes> = Pair<L, residuum_word::Single>;

    const MAX_ODD: usize = 5;
    const MAX_RADIX: usize = 4;
    const HAS_NEGACYCLIC: bool = false;

    #[inline(always)]
    fn constant<L: Lanes>(lanes: L, value: f64) -> Self::Real<L> {
        Pair::constant(lanes, value)
    }

    #[inline(always)]
    fn from_bits<L: Lanes>(lanes: L, bits: L::I64) -> Self::Real<L> {
        Pair::new(lanes, bits.low().as_float_bits(), bits.high().as_float_bits())
    }

    #[inline(always)]
    fn bits<L: Lanes>(lanes: L, real: Self::Real<L>) -> L::I64 {
        real.high.bits().widen() | real.low.bits().widen().shift_left(lanes.u32(32))
    }

    #[inline(always)]
    fn add<L: Lanes>(lanes: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L> {
        precompiled!(lanes, a.rough_plus(b))
    }

    #[inline(always)]
    fn sub<L: Lanes>(lanes: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L> {
        precompiled!(lanes, a.rough_plus(-b))
    }

    #[inline(always)]
    fn mul<L: Lanes>(lanes: L, a: Self::Real<L>, b: Self::Real<L>) -> Self::Real<L> {
        precompiled!(lanes, a.rough_times(b))
    }

    #[inline(always)]
    fn mul_add<L: Lanes>(
        lanes: L,
        a: Self::Real<L>,
        b: Self::Real<L>,
        c: Self::Real<L>,
    ) -> Self::Real<L> {
        precompiled!(lanes, a.rough_mul_add(b, c))
    }
}
