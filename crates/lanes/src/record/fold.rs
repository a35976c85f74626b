//! Constant folding. Each rule gives the same bits as the operation would, NaN payloads aside.
//!
//! So for floats `x + 0` and `x · 0` stay: the first changes −0, the second depends on `x`.

use super::builder::{Handle, compute};
use super::ir::{Op, Type};
use super::value::sealed::Encoded;
use crate::{F32Lanes, F64Lanes, I64Lanes, Number, Scalar, U32Lanes};

/// The result of type `ty`, if the operation is needless or has a cheaper form.
pub(super) fn fold(ty: Type, op: Op, operands: &[Handle]) -> Option<Handle> {
    let constants: [_; 3] = std::array::from_fn(|i| operands.get(i)?.constant_bits());
    match (op, constants) {
        (Op::Copy | Op::Offset | Op::Thread | Op::Block | Op::SharedBase, _) => return None,
        (Op::Select, [.., Some(mask)]) => return Some(operands[usize::from(mask == 0)]),
        (Op::Select, [Some(a), Some(b), _]) if a == b => return Some(operands[0]),
        (Op::Select, _) => return None,
        (Op::FunnelLeft | Op::FunnelRight, [.., Some(0)]) => return Some(operands[0]),
        (Op::Div | Op::Rem, [_, Some(0), _]) if !ty.is_float() => {
            panic!("a kernel divides by the constant zero")
        }
        (Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned, [_, Some(count), _]) => {
            let width = 8 * ty.bytes();
            assert!(count < width.into(), "a kernel shifts {width} bits by {count}");
        }
        _ => {}
    }
    if constants[..operands.len()].iter().all(Option::is_some) {
        let bits = evaluate(operands[0].ty(), op, constants.map(|bits| bits.unwrap_or(0)));
        return Some(Handle::constant(ty, bits));
    }
    let (&[a, b] | &[a, b, _]) = operands else { return None };
    let (x, constant) = match constants {
        [_, Some(constant), _] => (a, constant),
        [Some(constant), ..] if commutes(op) => (b, constant),
        [Some(0), ..] if keeps_zero(op) && !ty.is_float() => return Some(a),
        _ => return None,
    };
    if ty.is_float() {
        float_identity(op, x, constant, operands.get(2).copied())
    } else {
        integer_identity(ty, op, x, constant)
    }
}

/// Whether the first two operands may change places.
fn commutes(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Add | Mul
            | MulAdd
            | MulHigh
            | MulWide
            | MulWideSigned
            | Mul24
            | Mul24Wide
            | Min
            | Max
            | And
            | Or
            | Xor
    )
}

/// Whether a first operand of zero is also the result.
fn keeps_zero(op: Op) -> bool {
    matches!(op, Op::Div | Op::Rem | Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned)
}

/// Simplifies `x op constant` for integers and masks.
fn integer_identity(ty: Type, op: Op, x: Handle, constant: u64) -> Option<Handle> {
    use Op::*;
    let ones = if ty == Type::Bool { 1 } else { u64::MAX >> (64 - 8 * ty.bytes()) };
    let with = |op, operand: u64| compute(ty, op, &[x, Handle::constant(Type::U32, operand)]);
    Some(match (op, constant) {
        (Add | Sub | Or | Xor | Max | ShiftLeft | ShiftRight | ShiftRightSigned, 0) => x,
        (Mul | MulWide | MulWideSigned | Mul24 | Mul24Wide | And | Min, 0) | (MulHigh, 0 | 1) => {
            Handle::constant(ty, 0)
        }
        (And | Min, _) if constant == ones => x,
        (Or | Max, _) if constant == ones => Handle::constant(ty, ones),
        (MulWide, 1) => compute(ty, Widen, &[x]),
        (Mul, _) if constant.is_power_of_two() => with(ShiftLeft, constant.ilog2().into()),
        (Div, _) if constant.is_power_of_two() => with(ShiftRight, constant.ilog2().into()),
        (Rem, _) if constant.is_power_of_two() => with(And, constant - 1),
        _ => return None,
    })
}

/// Simplifies `x op constant`, or `x · constant + addend`, for floats.
fn float_identity(op: Op, x: Handle, constant: u64, addend: Option<Handle>) -> Option<Handle> {
    let ty = x.ty();
    let value = if ty == Type::F32 { f32::decode(constant).into() } else { f64::decode(constant) };
    Some(match (op, addend) {
        (Op::Add, _) if value == 0.0 && value.is_sign_negative() => x,
        (Op::Sub, _) if value == 0.0 && value.is_sign_positive() => x,
        (Op::Mul, _) if value == 1.0 => x,
        (Op::Mul, _) if value == -1.0 => compute(ty, Op::Neg, &[x]),
        (Op::MulAdd, Some(addend)) if value == 1.0 => compute(ty, Op::Add, &[x, addend]),
        (Op::MulAdd, Some(addend)) if value == -1.0 => compute(ty, Op::Sub, &[addend, x]),
        _ => return None,
    })
}

/// The encoding of `op` on constants, the first of which has type `ty`.
fn evaluate(ty: Type, op: Op, [a, b, c]: [u64; 3]) -> u64 {
    macro_rules! float {
        ($type:ty, $lanes:ident) => {{
            let [a, b, c] = [a, b, c].map(<$type>::decode);
            match op {
                Op::Add => (a + b).encode(),
                Op::Sub => (a - b).encode(),
                Op::Mul => (a * b).encode(),
                Op::Div => (a / b).encode(),
                Op::Neg => (-a).encode(),
                Op::MulAdd => $lanes::<Scalar>::mul_add(a, b, c).encode(),
                Op::Less => (a < b).encode(),
                Op::Equal => (a == b).encode(),
                _ => unreachable!("{op:?} of floats"),
            }
        }};
    }
    let (x, y) = (a as u32, b as u32);
    match (op, ty) {
        (Op::Reinterpret | Op::Widen, _) => a,
        (Op::And, _) => a & b,
        (Op::Or, _) => a | b,
        (Op::Xor, _) => a ^ b,
        (Op::Not, _) => a ^ 1,
        (Op::CountOnes, _) => a.count_ones().into(),
        (Op::Div, Type::U32) => a / b,
        (Op::Rem, _) => a % b,
        (Op::Min, _) => a.min(b),
        (Op::Max, _) => a.max(b),
        (Op::MulHigh, _) => x.mul_high(y).encode(),
        (Op::MulWide, _) => x.mul_wide(y).encode(),
        (Op::MulWideSigned, _) => x.mul_wide_signed(y).encode(),
        (Op::Mul24, _) => x.mul24(y).encode(),
        (Op::Mul24Wide, _) => x.mul24_wide(y).encode(),
        (Op::FunnelLeft, _) => U32Lanes::funnel_left(x, y, c as u32).encode(),
        (Op::FunnelRight, _) => U32Lanes::funnel_right(x, y, c as u32).encode(),
        (Op::LeadingZeros, _) => x.leading_zeros().encode(),
        (Op::ShiftLeft, Type::U32) => (x << y).encode(),
        (Op::ShiftLeft, _) => a << b,
        (Op::ShiftRight, _) => a >> b,
        (Op::ShiftRightSigned, _) => i64::decode(a).shift_right(y).encode(),
        (Op::Low, _) => x.encode(),
        (Op::High, _) => a >> 32,
        (Op::Join, _) => a | b << 32,
        (_, Type::F32) => float!(f32, F32Lanes),
        (_, Type::F64) => float!(f64, F64Lanes),
        (_, Type::U32) => evaluate_integer(op, x, y),
        _ => evaluate_integer(op, i64::decode(a), i64::decode(b)),
    }
}

fn evaluate_integer<T: Number<Scalar> + Encoded>(op: Op, a: T, b: T) -> u64 {
    match op {
        Op::Add => a.plus(b).encode(),
        Op::Sub => a.minus(b).encode(),
        Op::Mul => a.times(b).encode(),
        Op::Less => a.less(b).encode(),
        Op::Equal => a.equals(b).encode(),
        _ => unreachable!("{op:?} of integers"),
    }
}
