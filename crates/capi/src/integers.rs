//! Huge integers.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use residuum::bigint::{self, Numeral, Sign};
use residuum::{Error, IBig};

use crate::memory::{Array, allocate_text, arrays, give, given, text};
use crate::session::{Session, enter};
use crate::status::{Status, guard};

/// product = a * b. It needs a_limbs + b_limbs. The same array as both operands is squared, which is
/// faster.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_multiply(
    session: Option<&Session>,
    product: *mut u64,
    product_limbs: usize,
    a: *const u64,
    a_limbs: usize,
    b: *const u64,
    b_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(product[product_limbs], a[a_limbs], b[b_limbs]);
        let mut session = enter(session)?;
        let calculator = session.calculator()?;
        if a_limbs + b_limbs > 1 << 12 {
            calculator.check(bigint::Task::Product(64 * (a_limbs as u64 + b_limbs as u64)))?;
        }
        let (a, b) = (a.apart_from(&product)?, b.apart_from(&product)?);
        Ok(product.write(|product| calculator.multiply_into(product, &a, &b))?)
    })
}

/// The quotient of a by b, rounded down, and the remainder. a_limbs and b_limbs always hold them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_div_rem(
    session: Option<&Session>,
    quotient: *mut u64,
    quotient_limbs: usize,
    remainder: *mut u64,
    remainder_limbs: usize,
    a: *const u64,
    a_limbs: usize,
    b: *const u64,
    b_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(quotient[quotient_limbs], remainder[remainder_limbs], a[a_limbs], b[b_limbs]);
        let results = enter(session)?.calculator()?.div_rem(&a.value()?, &b.value()?)?;
        Array::store([(&quotient, &results.0), (&remainder, &results.1)])
    })
}

/// The square root of a, rounded down, and what a has more than its square. a_limbs / 2 + 1 and
/// a_limbs / 2 + 2 always hold them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_sqrt_rem(
    session: Option<&Session>,
    root: *mut u64,
    root_limbs: usize,
    remainder: *mut u64,
    remainder_limbs: usize,
    a: *const u64,
    a_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(root[root_limbs], remainder[remainder_limbs], a[a_limbs]);
        let results = enter(session)?.calculator()?.sqrt_rem(&a.value()?)?;
        Array::store([(&root, &results.0), (&remainder, &results.1)])
    })
}

/// power = base^exponent mod modulus. Its time shows the exponent's bits, so it is not for secrets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_pow_mod(
    session: Option<&Session>,
    power: *mut u64,
    power_limbs: usize,
    base: *const u64,
    base_limbs: usize,
    exponent: *const u64,
    exponent_limbs: usize,
    modulus: *const u64,
    modulus_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(power[power_limbs], base[base_limbs], exponent[exponent_limbs]);
        arrays!(modulus[modulus_limbs]);
        let [base, exponent, modulus] = [base.value()?, exponent.value()?, modulus.value()?];
        let result = enter(session)?.calculator()?.pow_mod(&base, &exponent, &modulus)?;
        Array::store([(&power, &result)])
    })
}

/// The greatest common divisor of a and b.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_gcd(
    session: Option<&Session>,
    gcd: *mut u64,
    gcd_limbs: usize,
    a: *const u64,
    a_limbs: usize,
    b: *const u64,
    b_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(gcd[gcd_limbs], a[a_limbs], b[b_limbs]);
        Array::store([(&gcd, &enter(session)?.calculator()?.gcd(&a.value()?, &b.value()?)?)])
    })
}

/// The Jacobi symbol (a | n), or (-a | n) if `is_negative`, for an odd n.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_jacobi(
    session: Option<&Session>,
    symbol: Option<&mut MaybeUninit<i32>>,
    is_negative: bool,
    a: *const u64,
    a_limbs: usize,
    n: *const u64,
    n_limbs: usize,
) -> Status {
    give(symbol, "symbol", || {
        arrays!(a[a_limbs], n[n_limbs]);
        let a = IBig::from_parts(is_negative.into(), a.value()?);
        Ok(enter(session)?.calculator()?.jacobi(&a, &n.value()?)?.into())
    })
}

/// Allocates the digits of a in `base` 10 or 16.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_to_text(
    session: Option<&Session>,
    text: Option<&mut MaybeUninit<*mut c_char>>,
    base: u32,
    a: *const u64,
    a_limbs: usize,
) -> Status {
    give(text, "text", || {
        arrays!(a[a_limbs]);
        let mut session = enter(session)?;
        allocate_text(match base {
            10 => session.calculator()?.decimal(&a.value()?)?,
            16 => bigint::hex(&a.value()?),
            _ => return Err(Error::invalid(format!("the base is 10 or 16, not {base}"))),
        })
    })
}

/// Reads decimal, or hex after 0x, with any sign, line breaks and grouping. strlen(digits) / 16 + 1
/// limbs always hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_from_text(
    session: Option<&Session>,
    a: *mut u64,
    a_limbs: usize,
    is_negative: Option<&mut MaybeUninit<bool>>,
    digits: *const c_char,
) -> Status {
    guard(|| {
        arrays!(a[a_limbs]);
        let is_negative = given(is_negative, "is_negative")?;
        // SAFETY: the header asks this of every pointer.
        let numeral: Numeral = given(unsafe { text(digits, "digits") }?, "digits")?.parse()?;
        let (sign, size) = enter(session)?.calculator()?.value(&numeral)?.into_parts();
        Array::store([(&a, &size)])?;
        is_negative.write(sign == Sign::Negative);
        Ok(())
    })
}

/// Allocates "3." and the first `decimals` of pi, cut and not rounded.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_pi(
    session: Option<&Session>,
    text: Option<&mut MaybeUninit<*mut c_char>>,
    decimals: u64,
) -> Status {
    give(text, "text", || allocate_text(enter(session)?.calculator()?.pi(decimals)?))
}

/// Allocates "3." and the first `digits` of pi in hex, cut and not rounded.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_pi_hex(
    session: Option<&Session>,
    text: Option<&mut MaybeUninit<*mut c_char>>,
    digits: u64,
) -> Status {
    give(text, "text", || allocate_text(enter(session)?.calculator()?.pi_hex(digits)?))
}
