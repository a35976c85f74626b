//! The lane traits, written once over the primitives that each instruction set supplies.
//!
//! A `U32` keeps the upper half of every slot zero. So 32-bit instructions act on it unchanged,
//! 64-bit comparisons order it, and widening is free. An `F32` is held the same way.

use std::ops::{BitAnd, BitOr, BitXor, Neg, Not};

use bytemuck::Pod;

use super::{MAX_WIDTH, Packed, Simd};
use crate::{F32Lanes, F64Lanes, I64Lanes, Lanes, MaskLanes, Number, U32Lanes};

/// Defines methods of [`Isa`] as expressions over intrinsics.
macro_rules! primitives {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: `self` is the proof that the processor has these instructions. They touch no
            // memory, and transmutations are between plain bits of one size.
            #[allow(unused_unsafe, reason = "a few primitives need no instruction")]
            unsafe {
                $body
            }
        }
    )*};
}
pub(super) use primitives;

/// One instruction set. A name's suffix says how it reads a slot; those ending in `32` act on
/// both halves alike, and those ending in `single` may take the upper half to be zero. Both leave
/// such a half zero.
pub(super) trait Isa: fearless_simd::Simd + 'static {
    const WIDTH: usize;
    type Slots: Pod + AsRef<[i64]> + AsMut<[i64]> + Send + Sync;
    type Halves: Pod + Send + Sync;
    type Float: Copy + Send + Sync;
    type Int: Copy + Send + Sync;
    type Flags: Copy + Send + Sync;

    fn load(self, slots: Self::Slots) -> Self::Int;
    fn slots(self, a: Self::Int) -> Self::Slots;
    fn bits(self, a: Self::Float) -> Self::Int;
    fn float(self, a: Self::Int) -> Self::Float;
    /// If `run` is 1, swaps the odd lanes of `a` with the even lanes of `b`. Otherwise gives the even
    /// pairs of lanes in both, and the odd pairs.
    fn exchange(self, a: Self::Int, b: Self::Int, run: usize) -> [Self::Int; 2];

    fn and_flags(self, a: Self::Flags, b: Self::Flags) -> Self::Flags;
    fn or_flags(self, a: Self::Flags, b: Self::Flags) -> Self::Flags;
    fn not_flags(self, a: Self::Flags) -> Self::Flags;

    fn splat_float(self, value: f64) -> Self::Float;
    fn add_float(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn sub_float(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn mul_float(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn div_float(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn mul_add_float(self, a: Self::Float, b: Self::Float, c: Self::Float) -> Self::Float;
    fn less_float(self, a: Self::Float, b: Self::Float) -> Self::Flags;
    fn equal_float(self, a: Self::Float, b: Self::Float) -> Self::Flags;
    fn select_float(self, flags: Self::Flags, yes: Self::Float, no: Self::Float) -> Self::Float;

    fn add_single(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn sub_single(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn mul_single(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn mul_add_single(self, a: Self::Int, b: Self::Int, c: Self::Int) -> Self::Int;
    fn less_single(self, a: Self::Int, b: Self::Int) -> Self::Flags;
    fn equal_single(self, a: Self::Int, b: Self::Int) -> Self::Flags;

    fn splat_64(self, value: i64) -> Self::Int;
    fn add_64(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn sub_64(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn less_64(self, a: Self::Int, b: Self::Int) -> Self::Flags;
    fn equal_64(self, a: Self::Int, b: Self::Int) -> Self::Flags;
    fn select_64(self, flags: Self::Flags, yes: Self::Int, no: Self::Int) -> Self::Int;
    fn and_64(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn or_64(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn xor_64(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn left_64(self, a: Self::Int, count: Self::Int) -> Self::Int;
    fn right_64(self, a: Self::Int, count: Self::Int) -> Self::Int;
    fn signed_right_64(self, a: Self::Int, count: Self::Int) -> Self::Int;

    fn add_32(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn sub_32(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn mul_32(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn min_32(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn max_32(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn left_32(self, a: Self::Int, count: Self::Int) -> Self::Int;

    fn mul_high_32(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn less_32(self, a: Self::Int, b: Self::Int) -> Self::Int;

    fn repeat(self, halves: &[u32]) -> Self::Int;
    fn zip(self, a: Self::Int, b: Self::Int, bits: u32) -> [Self::Int; 2];
    fn unzip(self, a: Self::Int, b: Self::Int, bits: u32) -> [Self::Int; 2];

    /// The whole product of the lower halves.
    fn mul_halves(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn mul_signed_halves(self, a: Self::Int, b: Self::Int) -> Self::Int;

    #[inline(always)]
    fn mul_64(self, a: Self::Int, b: Self::Int) -> Self::Int {
        let half = self.splat_64(32);
        let cross = self.add_64(
            self.mul_halves(self.right_64(a, half), b),
            self.mul_halves(a, self.right_64(b, half)),
        );
        self.add_64(self.mul_halves(a, b), self.left_64(cross, half))
    }

    #[inline(always)]
    fn lower_64(self, x: Self::Int, bound: Self::Int) -> Self::Int {
        let less = self.sub_64(x, bound);
        self.select_64(self.less_64(less, self.splat_64(0)), x, less)
    }
}

/// The bits of `halves`, which must be as many as a `T` has.
#[inline(always)]
pub(super) fn read<T: Pod>(halves: &[u32]) -> T {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(halves))
}

#[derive(Clone, Copy)]
pub(super) struct Vector<I>(pub I);

#[derive(Clone, Copy)]
pub(super) struct Mask<I: Isa>(I::Flags, I);
#[derive(Clone, Copy)]
pub(super) struct F64<I: Isa>(I::Float, I);
#[derive(Clone, Copy)]
pub(super) struct F32<I: Isa>(I::Int, I);
#[derive(Clone, Copy)]
pub(super) struct U32<I: Isa>(I::Int, I);
#[derive(Clone, Copy)]
pub(super) struct I64<I: Isa>(I::Int, I);

impl<I: Isa> Lanes for Vector<I> {
    type Mask = Mask<I>;
    type F64 = F64<I>;
    type F32 = F32<I>;
    type U32 = U32<I>;
    type I64 = I64<I>;

    const WANTS_UNROLLING: bool = true;

    #[inline(always)]
    fn f64(self, value: f64) -> F64<I> {
        F64(self.0.splat_float(value), self.0)
    }
    #[inline(always)]
    fn f32(self, value: f32) -> F32<I> {
        self.u32(value.to_bits()).as_float_bits()
    }
    #[inline(always)]
    fn u32(self, value: u32) -> U32<I> {
        U32(self.0.splat_64(value.into()), self.0)
    }
    #[inline(always)]
    fn i64(self, value: i64) -> I64<I> {
        I64(self.0.splat_64(value), self.0)
    }
    #[inline(always)]
    fn precompiled<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.vectorize(work)
    }
    #[inline(always)]
    fn iterate(self, state: &mut [U32<I>], mut step: impl FnMut(&mut [U32<I>]) -> Mask<I>) {
        loop {
            let again = self.slots(self.i64(1).when(step(state), self.i64(0)));
            if again.as_ref().iter().sum::<i64>() == 0 {
                break;
            }
        }
    }
}

impl<I: Isa> Simd for Vector<I> {
    const WIDTH: usize = I::WIDTH;
    type Slots = I::Slots;

    #[inline(always)]
    fn load(self, slots: &I::Slots) -> I64<I> {
        I64(self.0.load(*slots), self.0)
    }

    #[inline(always)]
    fn slots(self, value: I64<I>) -> I::Slots {
        self.0.slots(value.0)
    }

    #[inline(always)]
    fn transpose(self, square: &mut [I64<I>; MAX_WIDTH]) {
        exchange_all::<I, 2>(self.0, square);
        exchange_all::<I, 4>(self.0, square);
        exchange_all::<I, 1>(self.0, square);
    }

    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.vectorize(work)
    }
}

/// Defines methods of [`Packed`] as single primitives.
macro_rules! packed {
    ($($name:ident = $primitive:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, a: I64<I>, b: I64<I>) -> I64<I> {
            I64(self.0.$primitive(a.0, b.0), self.0)
        }
    )*};
}

impl<I: Isa> Packed for Vector<I> {
    type Halves = I::Halves;

    #[inline(always)]
    fn repeat(self, halves: &[u32]) -> I64<I> {
        I64(self.0.repeat(halves), self.0)
    }

    packed! {
        add_halves = add_32;
        subtract_halves = sub_32;
        multiply_halves = mul_32;
        mul_high_halves = mul_high_32;
        min_halves = min_32;
        less_halves = less_32;
        lower = lower_64;
    }

    #[inline(always)]
    fn zip(self, a: I64<I>, b: I64<I>, bits: u32) -> [I64<I>; 2] {
        let [low, high] = self.0.zip(a.0, b.0, bits);
        [I64(low, self.0), I64(high, self.0)]
    }

    #[inline(always)]
    fn unzip(self, a: I64<I>, b: I64<I>, bits: u32) -> [I64<I>; 2] {
        let [even, odd] = self.0.unzip(a.0, b.0, bits);
        [I64(even, self.0), I64(odd, self.0)]
    }
}

/// Trades one bit of the row's number for one of the lane's.
#[inline(always)]
fn exchange_all<I: Isa, const RUN: usize>(isa: I, square: &mut [I64<I>; MAX_WIDTH]) {
    if RUN < I::WIDTH {
        for pair in 0..I::WIDTH / 2 {
            let row = pair + pair / RUN * RUN;
            [square[row].0, square[row + RUN].0] =
                isa.exchange(square[row].0, square[row + RUN].0, RUN);
        }
    }
}

/// Defines methods of two operands as single primitives.
macro_rules! binary {
    ($($name:ident($other:ident) -> $result:ident = $primitive:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: $other<I>) -> $result<I> {
            $result(self.1.$primitive(self.0, other.0), self.1)
        }
    )*};
}

macro_rules! operators {
    ($type:ident: $($trait:ident $name:ident = $primitive:ident),*) => {$(
        impl<I: Isa> $trait for $type<I> {
            type Output = Self;
            binary! { $name($type) -> $type = $primitive; }
        }
    )*};
}

macro_rules! number {
    ($type:ident: $add:ident $sub:ident $mul:ident $less:ident $equal:ident $select:ident) => {
        impl<I: Isa> Number<Vector<I>> for $type<I> {
            binary! {
                plus($type) -> $type = $add;
                minus($type) -> $type = $sub;
                times($type) -> $type = $mul;
                less($type) -> Mask = $less;
                equals($type) -> Mask = $equal;
            }
            #[inline(always)]
            fn when(self, mask: Mask<I>, other: Self) -> Self {
                Self(self.1.$select(mask.0, self.0, other.0), self.1)
            }
        }
    };
}

operators!(Mask: BitAnd bitand = and_flags, BitOr bitor = or_flags);
operators!(U32: BitAnd bitand = and_64, BitOr bitor = or_64, BitXor bitxor = xor_64);
operators!(I64: BitAnd bitand = and_64, BitOr bitor = or_64, BitXor bitxor = xor_64);
number!(F64: add_float sub_float mul_float less_float equal_float select_float);
number!(F32: add_single sub_single mul_single less_single equal_single select_64);
number!(U32: add_32 sub_32 mul_32 less_64 equal_64 select_64);
number!(I64: add_64 sub_64 mul_64 less_64 equal_64 select_64);

impl<I: Isa> MaskLanes for Mask<I> {}

impl<I: Isa> Not for Mask<I> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(self.1.not_flags(self.0), self.1)
    }
}

impl<I: Isa> Neg for F64<I> {
    type Output = Self;
    /// The compiler knows this form as a negation, and folds it into a fused product.
    #[inline(always)]
    fn neg(self) -> Self {
        Vector(self.1).f64(-0.0).minus(self)
    }
}

impl<I: Isa> F64Lanes<Vector<I>> for F64<I> {
    binary! { over(F64) -> F64 = div_float; }
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.1.mul_add_float(self.0, factor.0, addend.0), self.1)
    }
    #[inline(always)]
    fn bits(self) -> I64<I> {
        I64(self.1.bits(self.0), self.1)
    }
}

impl<I: Isa> Neg for F32<I> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        (self.bits() ^ Vector(self.1).u32(1 << 31)).as_float_bits()
    }
}

impl<I: Isa> F32Lanes<Vector<I>> for F32<I> {
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.1.mul_add_single(self.0, factor.0, addend.0), self.1)
    }
    #[inline(always)]
    fn bits(self) -> U32<I> {
        U32(self.0, self.1)
    }
}

impl<I: Isa> U32Lanes<Vector<I>> for U32<I> {
    binary! {
        mul_wide(U32) -> I64 = mul_halves;
        mul_wide_signed(U32) -> I64 = mul_signed_halves;
        min(U32) -> U32 = min_32;
        max(U32) -> U32 = max_32;
        shift_left(U32) -> U32 = left_32;
        shift_right(U32) -> U32 = right_64;
    }
    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        self.mul_wide(other).high()
    }
    #[inline(always)]
    fn widen(self) -> I64<I> {
        I64(self.0, self.1)
    }
    /// Reads the exponent of `self` + ½, made exactly from 2^52 + `self`.
    #[inline(always)]
    fn leading_zeros(self) -> Self {
        const BIAS: f64 = (1_u64 << 52) as f64;
        let lanes = Vector(self.1);
        let biased = (self.widen() | lanes.f64(BIAS).bits()).as_float_bits();
        let exponent =
            biased.minus(lanes.f64(BIAS - 0.5)).bits().shift_right_unsigned(lanes.u32(52));
        lanes.u32(1023 + 31).minus(exponent.low())
    }
    #[inline(always)]
    fn as_float_bits(self) -> F32<I> {
        F32(self.0, self.1)
    }
    #[inline(always)]
    fn funnel_left(self, below: Self, count: Self) -> Self {
        self.shift_left(count) | below.widen().shift_left(count).high()
    }
    #[inline(always)]
    fn funnel_right(self, above: Self, count: Self) -> Self {
        let whole = above.widen().shift_left(Vector(self.1).u32(32)) | self.widen();
        whole.shift_right_unsigned(count).low()
    }
}

impl<I: Isa> I64Lanes<Vector<I>> for I64<I> {
    binary! {
        shift_left(U32) -> I64 = left_64;
        shift_right(U32) -> I64 = signed_right_64;
        shift_right_unsigned(U32) -> I64 = right_64;
    }
    #[inline(always)]
    fn low(self) -> U32<I> {
        U32(self.1.and_64(self.0, self.1.splat_64(u32::MAX.into())), self.1)
    }
    #[inline(always)]
    fn high(self) -> U32<I> {
        U32(self.1.right_64(self.0, self.1.splat_64(32)), self.1)
    }
    #[inline(always)]
    fn as_float_bits(self) -> F64<I> {
        F64(self.1.float(self.0), self.1)
    }
}
