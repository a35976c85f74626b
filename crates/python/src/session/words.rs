//! Word arithmetic over arrays.

use pyo3::prelude::*;
use residuum::session::{Modular, Width};

use super::{Object, Session};
use crate::array::{Array, converting};

/// `name` is the method's, and `other` is the operand of `operation`, if it has one.
pub fn modular<'py>(
    session: &Bound<'py, Session>,
    (name, operation): (&str, fn(&[u8]) -> Modular<'_>),
    values: &Object<'py>,
    other: Option<&Object<'py>>,
    modulus: u128,
    out: Option<&Object<'py>>,
    check: bool,
) -> PyResult<Object<'py>> {
    let py = values.py();
    let holds_modulus = |array: &Array| array.width != Width::U32 || modulus >> 32 == 0;
    let exact = Array::exact(values, width_for(modulus)).filter(holds_modulus);
    let Some((values, other, out)) = exact.and_then(|values| values.with(other, out)) else {
        return converting(py, "words")?.call1((session, name, values, other, modulus, out, check));
    };
    let mut out = values.result(out)?;
    let other = other.as_ref().map(|other| other.apart_from(&out)).transpose()?.unwrap_or_default();
    let (width, work) = (values.width, out.starting_as(&values)?);
    session.get().0.run(py, |it| it.modular(width, work, operation(&other), modulus))?;
    Ok(out.object)
}

pub fn divide<'py>(
    session: &Bound<'py, Session>,
    low: &Object<'py>,
    high: &Object<'py>,
    divisor: u128,
    check: bool,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let (py, exact) = (low.py(), Array::exact(low, width_for(divisor)));
    let Some((low, Some(high), _)) = exact.and_then(|low| low.with(Some(high), None)) else {
        return converting(py, "divide")?.call1((session, low, high, divisor, check))?.extract();
    };
    let (width, mut quotients, mut remainders) = (low.width, low.result(None)?, low.result(None)?);
    let (low, high) = (quotients.starting_as(&low)?, remainders.starting_as(&high)?);
    session.get().0.run(py, |it| it.divide(width, low, high, divisor))?;
    Ok((quotients.object, remainders.object))
}

/// NumPy has no type of 128 bits, so only the modulus can say that the values are pairs.
fn width_for(modulus: u128) -> Option<Width> {
    (modulus > u64::MAX.into()).then_some(Width::U128)
}
