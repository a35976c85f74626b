//! Python's signs and types on the calculator's natural numbers.

use pyo3::prelude::*;
use residuum::bigint::{Error, Task};
use residuum::{Calculator, IBig, word};

use super::Object;
use super::pool::Pool;
use crate::integer::{Answer, Int};

/// Work on operands of up to so many limbs in all takes at most tens of microseconds.
const BRIEF_LIMBS: usize = 128;
/// As that, for work with a product for each bit.
const BRIEF_POWER_LIMBS: usize = 12;

#[inline]
pub fn is_brief<const N: usize>(operands: [&Int; N]) -> bool {
    limbs(operands) <= BRIEF_LIMBS
}

#[inline]
pub fn is_brief_power<const N: usize>(operands: [&Int; N]) -> bool {
    limbs(operands) <= BRIEF_POWER_LIMBS
}

#[inline]
fn limbs<const N: usize>(operands: [&Int; N]) -> usize {
    operands.iter().map(|operand| operand.limbs().len()).sum()
}

#[inline]
pub fn multiply<'py>(pool: &Pool, py: Python<'py>, a: &Int, b: &Int) -> PyResult<Object<'py>> {
    let (len, is_brief) = (limbs([a, b]), is_brief([a, b]));
    if len > 1 << 12 {
        pool.calculate(py, false, |it| it.check(Task::Product(64 * len as u64)))?;
    }
    a.kind.or(b.kind).make(py, a.is_negative != b.is_negative, len, |product| {
        pool.calculate(py, is_brief, |it| it.multiply_into(product, a.limbs(), b.limbs()))
    })
}

/// The quotient is rounded down, so the remainder has the divisor's sign.
pub fn div_rem(calculator: &mut Calculator, a: &Int, b: &Int) -> Result<(Answer, Answer), Error> {
    let (divisor, is_negative) = (b.magnitude(), a.is_negative != b.is_negative);
    let (mut quotient, mut remainder) = calculator.div_rem(&a.magnitude(), &divisor)?;
    if is_negative && !remainder.is_zero() {
        (quotient, remainder) = (quotient + 1u8, divisor - remainder);
    }
    let kind = a.kind.or(b.kind);
    Ok((
        kind.answer(IBig::from_parts(is_negative.into(), quotient)),
        kind.answer(IBig::from_parts(b.is_negative.into(), remainder)),
    ))
}

/// The primes of `n`, which is not 0, each as often as it divides.
pub fn factorize(n: u64) -> Vec<u64> {
    let times =
        |p: u64| (1..=n.ilog(p)).take_while(move |&it| n.is_multiple_of(p.pow(it))).map(move |_| p);
    word::prime_factors(n.into()).into_iter().flat_map(|p| times(p as u64)).collect()
}
