//! Recorded values, and the lane operations on them.

use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use super::builder::{self, Handle};
use super::ir::{Op, Operand, Register, Type};
use super::{Gpu, chain, control};
use crate::{F32Lanes, F64Lanes, I64Lanes, Lanes, MaskLanes, Number, U32Lanes};

pub(super) mod sealed {
    /// A Rust type that stands for a type of the recording.
    pub trait Encoded: Copy + 'static {
        const TYPE: super::Type;
        fn encode(self) -> u64;
        fn decode(bits: u64) -> Self;
    }
}

/// What a [`Val`] can hold: an [`Element`] or a `bool`.
pub trait ValueType: sealed::Encoded {}

/// What memory can hold: `f64`, `f32`, `u32` or `i64`.
pub trait Element: ValueType {}

macro_rules! value_types {
    ($($type:ty: $name:ident, $encode:expr, $decode:expr;)*) => {$(
        impl sealed::Encoded for $type {
            const TYPE: Type = Type::$name;
            fn encode(self) -> u64 {
                $encode(self)
            }
            fn decode(bits: u64) -> Self {
                $decode(bits)
            }
        }
        impl ValueType for $type {}
    )*};
}

value_types! {
    bool: Bool, u64::from, |bits| bits != 0;
    u32: U32, u64::from, |bits| bits as u32;
    i64: I64, i64::cast_unsigned, u64::cast_signed;
    f32: F32, |value: f32| value.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: F64, f64::to_bits, f64::from_bits;
}

impl Element for u32 {}
impl Element for i64 {}
impl Element for f32 {}
impl Element for f64 {}

/// One value for each thread of a kernel. It never changes; see [`Var`](super::Var).
///
/// `Val<u32>` also has the operators of `u32`, which wrap. A shift must be by less than 32, and a
/// divisor must not be zero.
#[derive(Clone, Copy, Debug)]
pub struct Val<T> {
    // Two plain words travel in registers. That keeps the code which records a kernel small, though
    // it has a call for every operation.
    /// A constant's encoding, or a register's index.
    bits: u64,
    scope: u64,
    held: PhantomData<T>,
}

impl<T: ValueType> Val<T> {
    pub(super) fn new(Handle { operand, scope }: Handle) -> Self {
        let bits = match operand {
            Operand::Constant(_, bits) => bits,
            Operand::Register(register) => register.index.into(),
        };
        Val { bits, scope, held: PhantomData }
    }

    pub(super) fn handle(self) -> Handle {
        let operand = match self.scope {
            Handle::EVERYWHERE => Operand::Constant(T::TYPE, self.bits),
            _ => Operand::Register(Register { ty: T::TYPE, index: self.bits as u32 }),
        };
        Handle { operand, scope: self.scope }
    }

    pub(super) fn compute(op: Op, operands: &[Handle]) -> Self {
        Val::new(builder::compute(T::TYPE, op, operands))
    }

    /// The value, if it is known while recording.
    pub fn constant(self) -> Option<T> {
        (self.scope == Handle::EVERYWHERE).then(|| T::decode(self.bits))
    }
}

impl<T: ValueType> From<T> for Val<T> {
    fn from(value: T) -> Self {
        Val { bits: value.encode(), scope: Handle::EVERYWHERE, held: PhantomData }
    }
}

impl Lanes for Gpu {
    type Mask = Val<bool>;
    type F64 = Val<f64>;
    type F32 = Val<f32>;
    type U32 = Val<u32>;
    type I64 = Val<i64>;

    fn f64(self, value: f64) -> Val<f64> {
        value.into()
    }
    fn f32(self, value: f32) -> Val<f32> {
        value.into()
    }
    fn u32(self, value: u32) -> Val<u32> {
        value.into()
    }
    fn i64(self, value: i64) -> Val<i64> {
        value.into()
    }
    fn add_limbs(self, sum: &mut [Val<u32>], addend: &[Val<u32>]) {
        chain::add(sum, addend);
    }
    fn subtract_limbs(self, difference: &mut [Val<u32>], subtrahend: &[Val<u32>]) {
        chain::subtract(difference, subtrahend);
    }
    fn add_limb_product(self, sum: &mut [Val<u32>], a: &[Val<u32>], b: &[Val<u32>]) {
        chain::add_product(sum, a, b);
    }
    /// Recording is never hot, so a call keeps the recorder small.
    #[inline(never)]
    fn precompiled<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    fn iterate(self, state: &mut [Val<u32>], mut step: impl FnMut(&mut [Val<u32>]) -> Val<bool>) {
        control::iterate(state, &mut step);
    }
}

/// Methods that each record one operation on `self` and their arguments. Recording is never hot, so
/// inlining them would only lengthen the build.
macro_rules! methods {
    ($($(#[$doc:meta])* $vis:vis fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty = $op:ident;)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        $vis fn $name(self, $($arg: $type),*) -> $result {
            Val::compute(Op::$op, &[self.handle(), $($arg.handle()),*])
        }
    )*};
}

impl MaskLanes for Val<bool> {}

impl<T: Element> Number<Gpu> for Val<T> {
    methods! {
        fn plus(other: Self) -> Self = Add;
        fn minus(other: Self) -> Self = Sub;
        fn times(other: Self) -> Self = Mul;
        fn less(other: Self) -> Val<bool> = Less;
        fn equals(other: Self) -> Val<bool> = Equal;
    }
    #[inline(never)]
    fn when(self, mask: Val<bool>, other: Self) -> Self {
        Val::compute(Op::Select, &[self.handle(), other.handle(), mask.handle()])
    }
}

impl F64Lanes<Gpu> for Val<f64> {
    methods! {
        fn mul_add(factor: Self, addend: Self) -> Self = MulAdd;
        fn over(divisor: Self) -> Self = Div;
        fn bits() -> Val<i64> = Reinterpret;
    }
}

impl Val<i64> {
    /// The number with these halves.
    pub fn join(low: Val<u32>, high: Val<u32>) -> Self {
        Val::compute(Op::Join, &[low.handle(), high.handle()])
    }
}

impl F32Lanes<Gpu> for Val<f32> {
    methods! {
        fn mul_add(factor: Self, addend: Self) -> Self = MulAdd;
        fn bits() -> Val<u32> = Reinterpret;
    }
}

impl Val<u32> {
    methods! {
        /// The number of bits that are set.
        pub fn count_ones() -> Self = CountOnes;
    }
}

impl U32Lanes<Gpu> for Val<u32> {
    methods! {
        fn mul_high(other: Self) -> Self = MulHigh;
        fn mul_wide(other: Self) -> Val<i64> = MulWide;
        fn mul_wide_signed(other: Self) -> Val<i64> = MulWideSigned;
        fn min(other: Self) -> Self = Min;
        fn max(other: Self) -> Self = Max;
        fn shift_left(count: Self) -> Self = ShiftLeft;
        fn shift_right(count: Self) -> Self = ShiftRight;
        fn widen() -> Val<i64> = Widen;
        fn leading_zeros() -> Self = LeadingZeros;
        fn as_float_bits() -> Val<f32> = Reinterpret;
        fn funnel_left(below: Self, count: Self) -> Self = FunnelLeft;
        fn funnel_right(above: Self, count: Self) -> Self = FunnelRight;
        fn mul24(other: Self) -> Self = Mul24;
        fn mul24_wide(other: Self) -> Val<i64> = Mul24Wide;
    }
}

impl I64Lanes<Gpu> for Val<i64> {
    methods! {
        fn shift_left(count: Val<u32>) -> Self = ShiftLeft;
        fn shift_right(count: Val<u32>) -> Self = ShiftRightSigned;
        fn shift_right_unsigned(count: Val<u32>) -> Self = ShiftRight;
        fn low() -> Val<u32> = Low;
        fn high() -> Val<u32> = High;
        fn as_float_bits() -> Val<f64> = Reinterpret;
    }
}

macro_rules! operators {
    ($type:ty: $($trait:ident $name:ident($($arg:ident)?) $op:ident),*) => {$(
        impl $trait for Val<$type> {
            type Output = Self;
            methods! { fn $name($($arg: Self)?) -> Self = $op; }
        }
    )*};
}

operators!(f32: Neg neg() Neg);
operators!(f64: Neg neg() Neg);
operators!(bool: BitAnd bitand(other) And, BitOr bitor(other) Or, Not not() Not);
operators!(i64: BitAnd bitand(other) And, BitOr bitor(other) Or, BitXor bitxor(other) Xor);

macro_rules! index_operators {
    ($($trait:ident $name:ident $op:ident),*) => {$(
        operators!(u32: $trait $name(other) $op);
        impl $trait<u32> for Val<u32> {
            type Output = Self;
            #[inline(never)]
            fn $name(self, other: u32) -> Self {
                self.$name(Val::from(other))
            }
        }
    )*};
}

index_operators!(
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, Shl shl ShiftLeft,
    Shr shr ShiftRight, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor
);
