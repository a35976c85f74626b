//! Python's signs and types on the calculator's natural numbers.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use residuum::bigint::{Task, short};
use residuum::{IBig, word};

use super::Object;
use super::pool::Pool;
use crate::integer::{Int, Kind, Operand};

/// Work on operands of up to so many limbs in all takes at most tens of microseconds.
const BRIEF_LIMBS: usize = 128;
/// As that, for one product.
const BRIEF_PRODUCT_LIMBS: usize = 512;
/// As that, for work with a product for each bit.
const BRIEF_POWER_LIMBS: usize = 12;

#[inline]
pub fn is_brief<const N: usize>(operands: [&Int; N]) -> bool {
    limbs(operands) <= BRIEF_LIMBS
}

#[inline]
pub fn are_brief(numbers: [&IBig; 2]) -> bool {
    numbers.iter().map(|it| it.as_sign_words().1.len()).sum::<usize>() <= BRIEF_LIMBS
}

#[inline]
pub fn is_brief_power<const N: usize>(operands: [&Int; N]) -> bool {
    limbs(operands) <= BRIEF_POWER_LIMBS
}

#[inline]
fn limbs<const N: usize>(operands: [&Int; N]) -> usize {
    operands.iter().map(|operand| operand.limbs().len()).sum()
}

#[inline(always)]
pub fn multiply<'py>(
    pool: &Pool,
    py: Python<'py>,
    a: Operand,
    b: Operand,
) -> PyResult<Object<'py>> {
    let (mut first, mut second) = (None, None);
    if pool.has_calculator()
        && let Some((a_is_negative, x)) = a.limbs(&mut first)
        && let Some((b_is_negative, y)) = b.limbs(&mut second)
        && (x.len() + 1).saturating_mul(y.len() + 1) <= short::MOST_PRODUCTS
    {
        let (is_negative, len) = (a_is_negative != b_is_negative, x.len() + y.len());
        return a.kind.or(b.kind).make(py, is_negative, len, |product| {
            short::multiply(product, x, y);
            Ok(())
        });
    }
    multiply_long(pool, py, a, b)
}

#[inline(never)]
fn multiply_long<'py>(
    pool: &Pool,
    py: Python<'py>,
    a: Operand,
    b: Operand,
) -> PyResult<Object<'py>> {
    // The same limbs twice are squared.
    let (a, other) = (&a.int()?, (!a.is(b)).then(|| b.int()).transpose()?);
    let b = other.as_ref().unwrap_or(a);
    let len = limbs([a, b]);
    if len > 1 << 12 {
        pool.calculate(py, false, |it| it.check(Task::Product(64 * len as u64)))?;
    }
    a.kind.or(b.kind).make(py, a.is_negative != b.is_negative, len, |product| {
        let is_brief = len <= BRIEF_PRODUCT_LIMBS;
        pool.calculate(py, is_brief, |it| it.multiply_into(product, a.limbs(), b.limbs()))
    })
}

/// The quotient is rounded down, so the remainder has the divisor's sign.
#[inline(always)]
pub fn div_rem<'py>(pool: &Pool, py: Python<'py>, a: Operand, b: Operand) -> PyResult<Object<'py>> {
    let (kind, mut first, mut second) = (a.kind.or(b.kind), None, None);
    if pool.has_calculator()
        && let Some((false, x)) = a.limbs(&mut first)
        && let Some((false, y)) = b.limbs(&mut second)
        && let Some(found) = short::div_rem(x, y, |q, r| pair(py, kind, q, r))
    {
        return found;
    }
    let (a, b) = (a.int()?, b.int()?);
    let (divisor, is_negative) = (b.magnitude(), a.is_negative != b.is_negative);
    let (mut quotient, mut remainder) =
        pool.calculate(py, is_brief([&a, &b]), |it| it.div_rem(&a.magnitude(), &divisor))?;
    if is_negative && !remainder.is_zero() {
        (quotient, remainder) = (quotient + 1u8, divisor - remainder);
    }
    let quotient = kind.answer(IBig::from_parts(is_negative.into(), quotient));
    (quotient, kind.answer(IBig::from_parts(b.is_negative.into(), remainder))).into_bound_py_any(py)
}

#[inline(always)]
pub fn sqrt_rem<'py>(pool: &Pool, py: Python<'py>, a: Operand) -> PyResult<Object<'py>> {
    if pool.has_calculator()
        && let Some((false, x)) = a.limbs(&mut None)
        && let Some(found) = short::sqrt_rem(x, |root, rest| pair(py, a.kind, root, rest))
    {
        return found;
    }
    let a = a.int()?;
    let number = a.natural("the number")?;
    let (root, remainder) = pool.calculate(py, is_brief([&a]), |it| it.sqrt_rem(&number))?;
    (a.kind.answer(root), a.kind.answer(remainder)).into_bound_py_any(py)
}

#[inline(always)]
fn pair<'py>(py: Python<'py>, kind: Kind, first: &[u64], second: &[u64]) -> PyResult<Object<'py>> {
    (kind.copy(py, false, first)?, kind.copy(py, false, second)?).into_bound_py_any(py)
}

/// The primes of `n`, which is not 0, each as often as it divides.
pub fn factorize(n: u64) -> Vec<u64> {
    let times =
        |p: u64| (1..=n.ilog(p)).take_while(move |&it| n.is_multiple_of(p.pow(it))).map(move |_| p);
    word::prime_factors(n.into()).into_iter().flat_map(|p| times(p as u64)).collect()
}
