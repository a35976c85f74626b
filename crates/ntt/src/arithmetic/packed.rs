//! Words that fill a SIMD register, as they lie in a caller's slice.

use residuum_lanes::simd::Simd;
use residuum_lanes::{I64Lanes, Number, U32Lanes};
use residuum_word::Wide;

use super::Words;

/// 32-bit words, two to a lane.
#[derive(Clone, Copy)]
pub(crate) struct Halves<S>(pub S);

/// 64-bit words.
#[derive(Clone, Copy)]
pub(crate) struct Slots<S>(pub S);

/// Defines methods of two operands as expressions.
macro_rules! binary {
    ($($name:ident = |$simd:pat_param, $a:ident, $b:ident| $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $a: S::I64, $b: S::I64) -> S::I64 {
            let $simd = self.0;
            $body
        }
    )*};
}

impl<S: Simd> Words for Halves<S> {
    type Lanes = S;
    type Word = S::I64;

    #[inline(always)]
    fn lanes(self) -> S {
        self.0
    }

    #[inline(always)]
    fn constant(self, value: u128) -> S::I64 {
        self.0.repeat(&[value as u32])
    }

    binary! {
        plus = |simd, a, b| simd.add_halves(a, b);
        minus = |simd, a, b| simd.subtract_halves(a, b);
        times = |simd, a, b| simd.multiply_halves(a, b);
        mul_high = |simd, a, b| simd.mul_high_halves(a, b);
        lowered = |simd, x, bound| simd.min_halves(x, simd.subtract_halves(x, bound));
    }

    #[inline(always)]
    fn sub_mod(self, a: S::I64, b: S::I64, q: S::I64) -> S::I64 {
        self.plus(self.minus(a, b), q & self.0.less_halves(a, b))
    }

    #[inline(always)]
    fn each(
        self,
        a: S::I64,
        b: S::I64,
        operation: impl Fn(Wide<S, 3>, Wide<S, 3>) -> Wide<S, 3>,
    ) -> S::I64 {
        let simd = self.0;
        let low = operation(Wide::from_limbs(simd, &[a.low()]), Wide::from_limbs(simd, &[b.low()]));
        let high =
            operation(Wide::from_limbs(simd, &[a.high()]), Wide::from_limbs(simd, &[b.high()]));
        Wide::new(simd, [low.limbs[0], high.limbs[0]]).to_i64()
    }
}

impl<S: Simd> Words for Slots<S> {
    type Lanes = S;
    type Word = S::I64;
    /// Leaving out the product of the low halves, and the carries, saves a third.
    const ROUGH: bool = true;

    #[inline(always)]
    fn lanes(self) -> S {
        self.0
    }

    #[inline(always)]
    fn constant(self, value: u128) -> S::I64 {
        self.0.i64(value as i64)
    }

    binary! {
        plus = |_, a, b| a.plus(b);
        minus = |_, a, b| a.minus(b);
        times = |_, a, b| a.times(b);
        lowered = |simd, x, bound| simd.lower(x, bound);
        mul_high = |simd, a, b| {
            let lower = a.high().mul_wide(b.low()).plus(a.low().mul_wide(b.low()).high().widen());
            // This minimum is the low half. Given a mask, LLVM sees a 128-bit product, and then makes
            // it one lane at a time.
            let low_half = simd.min_halves(lower, simd.i64(u32::MAX.into()));
            let upper = a.low().mul_wide(b.high()).plus(low_half);
            a.high().mul_wide(b.high()).plus(lower.high().widen()).plus(upper.high().widen())
        };
        rough_high = |_, a, b| {
            let crossed = [a.high().mul_wide(b.low()), a.low().mul_wide(b.high())];
            a.high().mul_wide(b.high()).plus(crossed[0].high().widen()).plus(crossed[1].high().widen())
        };
    }

    #[inline(always)]
    fn sub_mod(self, a: S::I64, b: S::I64, q: S::I64) -> S::I64 {
        let (sign, difference) = (self.0.i64(i64::MIN), a.minus(b));
        difference.plus(q).when((a ^ sign).less(b ^ sign), difference)
    }

    #[inline(always)]
    fn each(
        self,
        a: S::I64,
        b: S::I64,
        operation: impl Fn(Wide<S, 3>, Wide<S, 3>) -> Wide<S, 3>,
    ) -> S::I64 {
        operation(Wide::from_i64(self.0, a), Wide::from_i64(self.0, b)).to_i64()
    }
}
