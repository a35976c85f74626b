//! Python's arguments as the library's.

use std::time::Duration;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use residuum::factor::{Search, Share};
use residuum::primality::ProofPower;

use crate::call::{EXPONENT_HINT, exception};
use crate::named;

pub fn seconds(seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| PyValueError::new_err(format!("{seconds} is no number of seconds")))
}

pub fn proof(power: Option<Bound<'_, PyAny>>) -> PyResult<ProofPower> {
    Ok(match power {
        None => ProofPower::default(),
        Some(power) if power.eq("auto")? => ProofPower::Auto,
        Some(power) => ProofPower::Exactly(named::proof_power(&power)?),
    })
}

pub fn search(
    exponent: u64,
    bits: Option<(u32, u32)>,
    k: Option<(u128, u128)>,
) -> PyResult<Search> {
    match (bits, k) {
        (Some((from, to)), None) => Search::bits(exponent, from, to).map_err(exception),
        (None, Some((first, last))) => {
            Search::multipliers(exponent, first, last).map_err(exception)
        }
        _ => Err(PyTypeError::new_err(format!(
            "give either bits or k, to search 2**{exponent} - 1 for factors{EXPONENT_HINT}"
        ))),
    }
}

pub fn share((index, count): (u32, u32)) -> Share {
    Share { index, count }
}
