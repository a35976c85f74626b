//! Python's signs on the calculator's natural numbers.

use residuum::bigint::Task;
use residuum::session::Result;
use residuum::{Calculator, IBig, UBig};

use crate::integer::{Answer, Int};

pub fn multiply(calculator: &mut Calculator, a: &Int, b: &Int) -> Result<Answer> {
    let len = a.limbs.len() + b.limbs.len();
    calculator.check(Task::Product(64 * len as u64))?;
    let mut limbs = vec![0; len];
    calculator.multiply_into(&mut limbs, &a.limbs, &b.limbs)?;
    Ok(Answer::Limbs(Int { is_negative: a.is_negative != b.is_negative, limbs }))
}

/// The quotient is rounded down, so the remainder has the divisor's sign.
pub fn div_rem(calculator: &mut Calculator, a: Int, b: Int) -> Result<(Answer, Answer)> {
    let (divisor, is_negative) = (b.magnitude(), a.is_negative != b.is_negative);
    let (mut quotient, mut remainder) = calculator.div_rem(&a.magnitude(), &divisor)?;
    if is_negative && !remainder.is_zero() {
        (quotient, remainder) = (quotient + 1u8, divisor - remainder);
    }
    Ok((
        Answer::of(IBig::from_parts(is_negative.into(), quotient)),
        Answer::of(IBig::from_parts(b.is_negative.into(), remainder)),
    ))
}

pub fn pow_mod(
    calculator: &mut Calculator,
    base: &Int,
    exponent: &UBig,
    modulus: &UBig,
) -> Result<Answer> {
    let power = calculator.pow_mod(&base.magnitude(), exponent, modulus)?;
    let is_negative = base.is_negative && exponent & 1u8 == 1 && !power.is_zero();
    Ok(Answer::of(if is_negative { modulus - power } else { power }))
}
