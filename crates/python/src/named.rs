//! Arguments of a fixed width, whose errors give their names and limits.
//!
//! PyO3 tells a conversion no name, so each name is a function, for `#[pyo3(from_py_with = …)]`.

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use residuum::factor::{self, smooth};
use residuum::{dwt, ntt, primality, primes, session};

use crate::call::EXPONENT_HINT;

type Object<'py> = Bound<'py, PyAny>;

pub struct Name {
    text: &'static str,
    /// The library's limit, if it is below that of the type. It refuses the values between itself.
    limit: u128,
}

pub trait Argument: Sized {
    fn named(object: &Object<'_>, name: &Name) -> PyResult<Self>;
}

macro_rules! words {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            #[inline]
            fn named(object: &Object<'_>, name: &Name) -> PyResult<Self> {
                object.extract().map_err(|error| name.refusal(object, error, Self::MAX as u128))
            }
        }
    )*};
}

words!(u8, u32, u64, usize, u128);

impl<T: Argument> Argument for Option<T> {
    fn named(object: &Object<'_>, name: &Name) -> PyResult<Self> {
        (!object.is_none()).then(|| T::named(object, name)).transpose()
    }
}

impl<T: Argument> Argument for (T, T) {
    fn named(object: &Object<'_>, name: &Name) -> PyResult<Self> {
        let not_a_pair =
            |_| PyTypeError::new_err(format!("{} must be a pair of integers", name.text));
        let [first, second]: [Object<'_>; 2] = object.extract().map_err(not_a_pair)?;
        Ok((T::named(&first, name)?, T::named(&second, name)?))
    }
}

/// The most things to give. One past any that memory could hold means all.
pub struct AtMost(pub usize);

impl Argument for AtMost {
    fn named(object: &Object<'_>, name: &Name) -> PyResult<Self> {
        let is_huge = |error: &PyErr| {
            error.is_instance_of::<PyOverflowError>(object.py()) && object.gt(0).unwrap_or(false)
        };
        usize::named(object, name)
            .or_else(|it| if is_huge(&it) { Ok(usize::MAX) } else { Err(it) })
            .map(Self)
    }
}

impl Name {
    #[cold]
    fn refusal(&self, object: &Object<'_>, error: PyErr, greatest: u128) -> PyErr {
        let (py, name) = (object.py(), self.text);
        if error.is_instance_of::<PyTypeError>(py) {
            let found = object.get_type().name().map(|it| it.to_string()).unwrap_or_default();
            return PyTypeError::new_err(format!("{name} must be an integer, not {found}"));
        } else if !error.is_instance_of::<PyOverflowError>(py) {
            return error;
        } else if object.lt(0).unwrap_or(false) {
            return PyOverflowError::new_err(format!("{name} must not be negative"));
        }
        let limit = match self.limit.min(greatest) {
            limit if limit > 1 << 20 && limit.leading_zeros() == limit.count_zeros() => {
                format!("2**{} - 1", limit.count_ones())
            }
            limit => limit.to_string(),
        };
        let hint = if name == "exponent" { EXPONENT_HINT } else { "" };
        PyOverflowError::new_err(format!("{name} is too large: the limit is {limit}{hint}"))
    }
}

macro_rules! names {
    ($($function:ident $(as $name:ident)? $(= $limit:expr)?,)*) => {$(
        #[inline]
        pub fn $function<T: Argument>(object: &Object<'_>) -> PyResult<T> {
            let text = [$(stringify!($name),)? stringify!($function)][0];
            T::named(object, &Name { text, limit: [$($limit as u128,)? u128::MAX][0] })
        }
    )*};
}

names! {
    b1 = smooth::MAX_B1,
    b2 = smooth::MAX_B2,
    b2_start = smooth::MAX_B2,
    batch = dwt::MAX_BATCH,
    bits = 128,
    chains = 2,
    count,
    curves,
    decimals,
    device_memory,
    digits,
    divisor,
    exponent = dwt::MAX_EXPONENT,
    factor_bits as bits = factor::MAX_BITS,
    factor_exponent as exponent = (1u128 << factor::EXPONENT_BITS) - 1,
    first,
    iterations,
    k = (1u128 << factor::MAX_BITS) - 1,
    last,
    length,
    limit,
    max_multiplier,
    member,
    memory,
    modulus,
    multiplier,
    n,
    nth as n = primes::MAX_NTH,
    ntt_length as length = ntt::MAX_LENGTH,
    ntt_modulus as modulus = (1u128 << 96) - 1,
    proof_power = primality::MAX_PROOF_POWER,
    q,
    register,
    registers,
    res64,
    root,
    root_of_two,
    share,
    sigma,
    squarings,
    threads = session::MOST_THREADS,
    x = primes::MAX_X,
}
