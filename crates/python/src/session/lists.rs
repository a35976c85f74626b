//! Operations on lists of integers: trees, and products of polynomials.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use residuum::bigint::{Coefficients, Sign};
use residuum::session::{typed, typed_mut};
use residuum::{IBig, UBig};

use super::pool::Pool;
use super::{Object, Session};
use crate::array::{Array, converting};
use crate::call::exception;
use crate::integer::{Answer, Int, Kind, list};

pub fn product(pool: &Pool, factors: &Object<'_>) -> PyResult<Answer> {
    let (signed, kind) = list(factors, |it| Ok(it.signed().into_parts()))?;
    let sign = signed.iter().fold(Sign::Positive, |sign, factor| sign * factor.0);
    let sizes = Vec::from_iter(signed.into_iter().map(|factor| factor.1));
    Ok(kind.answer(IBig::from_parts(
        sign,
        pool.calculate(factors.py(), false, |it| it.product(&sizes))?,
    )))
}

pub fn product_tree(pool: &Pool, leaves: &Object<'_>) -> PyResult<Vec<Vec<Answer>>> {
    let (numbers, kind) = list(leaves, |it| it.natural("a leaf"))?;
    let levels = pool.calculate(leaves.py(), false, |it| it.product_tree(&numbers))?;
    Ok(levels.into_iter().map(|level| kind.answers(level)).collect())
}

pub fn remainders(pool: &Pool, x: &Int, moduli: &Object<'_>) -> PyResult<Vec<Answer>> {
    let (py, (moduli, kind)) = (moduli.py(), list(moduli, |it| it.natural("a modulus"))?);
    let mut found = pool.calculate(py, false, |it| it.remainders(&x.magnitude(), &moduli))?;
    for (remainder, modulus) in found.iter_mut().zip(&moduli) {
        if x.is_negative && !remainder.is_zero() {
            *remainder = modulus - &*remainder;
        }
    }
    Ok(kind.or(x.kind).answers(found))
}

pub fn poly_multiply<'py>(
    session: &Bound<'py, Session>,
    a: &Object<'py>,
    b: &Object<'py>,
    modulus: Option<Int>,
) -> PyResult<Object<'py>> {
    let (py, pool) = (session.py(), &session.get().0);
    let kind = modulus.as_ref().map_or(Kind::default(), |modulus| modulus.kind);
    let modulus = modulus.map(|it| it.natural("the modulus")).transpose()?;
    let is_list = |it: &Object<'_>| it.is_instance_of::<PyList>() || it.is_instance_of::<PyTuple>();
    if is_list(a) && is_list(b) {
        return of_lists(pool, [a, b], modulus.as_ref(), kind)?.into_bound_py_any(py);
    }
    if let (Some(first), Some(second)) = (Array::of_limbs(a), Array::of_limbs(b))
        && let Some(product) = of_arrays(pool, [&first, &second], modulus.as_ref())?
    {
        return Ok(product);
    }
    converting(py, "poly_multiply")?.call1((session, a, b, modulus.map(Answer::of)))
}

fn of_lists(
    pool: &Pool,
    [a, b]: [&Object<'_>; 2],
    modulus: Option<&UBig>,
    kind: Kind,
) -> PyResult<Vec<Answer>> {
    let read = |numbers| list(numbers, |it| Ok(it.signed()));
    let (first, second) = (read(a)?, (!a.is(b)).then(|| read(b)).transpose()?);
    let (py, (a, b)) = (a.py(), (&first, second.as_ref().unwrap_or(&first)));
    let kind = kind.or(a.1).or(b.1);
    Ok(match modulus {
        None => kind.answers(pool.calculate(py, false, |it| it.poly_multiply(&a.0, &b.0))?),
        Some(n) => {
            kind.answers(pool.calculate(py, false, |it| it.poly_multiply_mod(&a.0, &b.0, n))?)
        }
    })
}

/// The product, if it is one of words: modulo a word with no negative coefficient, or within `int64`.
fn of_arrays<'py>(
    pool: &Pool,
    arrays: [&Array<'py>; 2],
    modulus: Option<&UBig>,
) -> PyResult<Option<Object<'py>>> {
    let (py, [a, b]) = (arrays[0].object.py(), arrays.map(|it| typed::<u64>(it.bytes()).ok()));
    let (Some(a), Some(b)) = (a, b) else {
        return Err(PyValueError::new_err("an array of coefficients must be aligned"));
    };
    let terms = if a.is_empty() || b.is_empty() { 0 } else { a.len() + b.len() - 1 };
    let has_negative = |limbs: &[u64], array: &Array| {
        array.is_signed && Coefficients::signed(limbs, 1).is_ok_and(|it| it.has_negative())
    };
    let work: &mut (dyn FnMut(&mut residuum::Calculator, &mut [u64]) -> _ + Send) = match modulus {
        Some(modulus)
            if modulus.as_words().len() > 1
                || has_negative(a, arrays[0])
                || has_negative(b, arrays[1]) =>
        {
            return Ok(None);
        }
        Some(modulus) => &mut |it, to| it.poly_multiply_mod_into(to, a, b, modulus.as_words()),
        None => {
            let read = |limbs, array: &Array| match array.is_signed {
                true => Coefficients::signed(limbs, 1).map_err(exception),
                false => Coefficients::unsigned(limbs, 1).map_err(exception),
            };
            let (a, b) = (read(a, arrays[0])?, read(b, arrays[1])?);
            if a.product_bits(&b) > 64 {
                return Ok(None);
            }
            &mut move |it, to| it.poly_multiply_into(to, a, b)
        }
    };
    let is_signed = modulus.is_none_or(|it| arrays[0].is_signed && *it <= UBig::from(1_u64 << 63));
    let mut product = Array::empty_limbs(py, terms, is_signed)?;
    let limbs = typed_mut(product.bytes_mut()).map_err(exception)?;
    pool.calculate(py, false, |it| work(it, limbs))?;
    Ok(Some(product.object))
}
