//! Word arithmetic over arrays.

use pyo3::prelude::*;
use residuum::session::{Modular, Width};

use super::Object;
use super::pool::Pool;
use crate::array::Array;

pub fn modular<'py>(
    pool: &Pool,
    values: &Object<'py>,
    other: Option<&Object<'py>>,
    operation: fn(&[u8]) -> Modular<'_>,
    modulus: u128,
    out: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let (py, values) = (values.py(), Array::operand(values, width_for(modulus))?);
    let (other, mut out) = (other.map(|it| values.partner(it)).transpose()?, values.result(out)?);
    let other = other.as_ref().map(|other| other.apart_from(&out)).transpose()?.unwrap_or_default();
    let (width, work) = (values.width, out.starting_as(&values)?);
    pool.run(py, |it| it.modular(width, work, operation(&other), modulus))?;
    Ok(out.object)
}

pub fn divide<'py>(
    pool: &Pool,
    low: &Object<'py>,
    high: &Object<'py>,
    divisor: u128,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let (py, low) = (low.py(), Array::operand(low, width_for(divisor))?);
    let (high, width) = (low.partner(high)?, low.width);
    let (mut quotients, mut remainders) = (low.result(None)?, low.result(None)?);
    let (low, high) = (quotients.starting_as(&low)?, remainders.starting_as(&high)?);
    pool.run(py, |it| it.divide(width, low, high, divisor))?;
    Ok((quotients.object, remainders.object))
}

/// NumPy has no type of 128 bits, so only the modulus can say that the values are pairs.
fn width_for(modulus: u128) -> Option<Width> {
    (modulus > u64::MAX.into()).then_some(Width::U128)
}
