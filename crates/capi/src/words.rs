//! Word arithmetic over arrays.

use std::ffi::c_void;

use residuum::session::{Modular, Width};

use crate::memory::{U128, arrays, bytes};
use crate::session::{Session, enter};
use crate::status::{Status, guard};

/// # Safety
/// As the header says, for `count` values of `bits`.
unsafe fn with_other(
    session: Option<&Session>,
    bits: u32,
    (values, other): (*mut u8, *const u8),
    count: usize,
    modulus: U128,
    operation: fn(&[u8]) -> Modular<'_>,
) -> Status {
    guard(|| {
        let width = Width::of_bits(bits)?;
        arrays!(values[bytes(width, count)], other[bytes(width, count)]);
        let other = other.apart_from(&values)?;
        values.write(|it| enter(session)?.modular(width, it, operation(&other), modulus.into()))
    })
}

/// values[i] = values[i] * factors[i] mod modulus, for `count` values of 32, 64 or 128 `bits`. It
/// takes any values, and any modulus but 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_words_mul_mod(
    session: Option<&Session>,
    bits: u32,
    values: *mut c_void,
    factors: *const c_void,
    count: usize,
    modulus: U128,
) -> Status {
    let arrays = (values.cast(), factors.cast());
    // SAFETY: the header asks this of every pointer and length.
    unsafe { with_other(session, bits, arrays, count, modulus, |it| Modular::Multiply(it)) }
}

/// values[i] = values[i]^exponents[i] mod modulus. If it is stopped, only the first values are done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_words_pow_mod(
    session: Option<&Session>,
    bits: u32,
    values: *mut c_void,
    exponents: *const c_void,
    count: usize,
    modulus: U128,
) -> Status {
    let arrays = (values.cast(), exponents.cast());
    // SAFETY: the header asks this of every pointer and length.
    unsafe { with_other(session, bits, arrays, count, modulus, |it| Modular::Power(it)) }
}

/// values[i] = 1 / values[i] mod modulus, or 0 where there is no inverse.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_words_inverse_mod(
    session: Option<&Session>,
    bits: u32,
    values: *mut c_void,
    count: usize,
    modulus: U128,
) -> Status {
    guard(|| {
        let (width, values) = (Width::of_bits(bits)?, values.cast::<u8>());
        arrays!(values[bytes(width, count)]);
        values.write(|it| enter(session)?.modular(width, it, Modular::Invert, modulus.into()))
    })
}

/// Divides each low[i] + high[i] * 2^bits, leaving the quotient in low[i] and the remainder in
/// high[i]. Where the quotient does not fit, both are all ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_words_divide(
    session: Option<&Session>,
    bits: u32,
    low: *mut c_void,
    high: *mut c_void,
    count: usize,
    divisor: U128,
) -> Status {
    guard(|| {
        let (width, low, high) = (Width::of_bits(bits)?, low.cast::<u8>(), high.cast::<u8>());
        arrays!(low[bytes(width, count)], high[bytes(width, count)]);
        low.check_apart(&high)?;
        low.write(|low| high.write(|high| enter(session)?.divide(width, low, high, divisor.into())))
    })
}
