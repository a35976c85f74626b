//! Inverses, primes, factorials, and trees of products.

use std::mem::MaybeUninit;

use residuum::bigint::Sign;
use residuum::session::Result;
use residuum::{Error, IBig, UBig};

use crate::memory::{Array, arrays, give, given};
use crate::primality::Number;
use crate::session::{Session, enter};
use crate::status::{Status, guard};

/// power = base^-exponent mod modulus: a power of the inverse. It is invalid if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_pow_mod_negative(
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
        let (base, exponent) = (base.value()?.into(), -IBig::from(exponent.value()?));
        let result =
            enter(session)?.calculator()?.pow_mod_signed(&base, &exponent, &modulus.value()?)?;
        Array::store([(&power, &result)])
    })
}

/// inverse = 1 / a mod modulus. It is invalid if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_inverse_mod(
    session: Option<&Session>,
    inverse: *mut u64,
    inverse_limbs: usize,
    a: *const u64,
    a_limbs: usize,
    modulus: *const u64,
    modulus_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(inverse[inverse_limbs], a[a_limbs], modulus[modulus_limbs]);
        let found = enter(session)?.calculator()?.inverse(&a.value()?, &modulus.value()?)?;
        Array::store([(&inverse, &found.ok_or(residuum::bigint::Error::NoInverse)?)])
    })
}

/// The gcd, and the sizes of the least s and t with gcd = s * a - t * b, or gcd = t * b - s * a if
/// `s_is_negative`. The longer operand's limbs always hold each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_extended_gcd(
    session: Option<&Session>,
    gcd: *mut u64,
    gcd_limbs: usize,
    s: *mut u64,
    s_limbs: usize,
    t: *mut u64,
    t_limbs: usize,
    s_is_negative: Option<&mut MaybeUninit<bool>>,
    a: *const u64,
    a_limbs: usize,
    b: *const u64,
    b_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(gcd[gcd_limbs], s[s_limbs], t[t_limbs], a[a_limbs], b[b_limbs]);
        let s_is_negative = given(s_is_negative, "s_is_negative")?;
        let (a, b) = (a.value()?.into(), b.value()?.into());
        let found = enter(session)?.calculator()?.extended_gcd(&a, &b)?;
        let (first, (sign, second)) = (found.1.into_parts().1, found.2.into_parts());
        Array::store([(&gcd, &found.0), (&s, &first), (&t, &second)])?;
        s_is_negative.write(sign == Sign::Positive && !second.is_zero());
        Ok(())
    })
}

/// Whether n passes the Baillie-PSW test. No composite below 2^64 does, and none is known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_is_probable_prime(
    session: Option<&Session>,
    passes: Option<&mut MaybeUninit<bool>>,
    n: *const u64,
    n_limbs: usize,
) -> Status {
    give(passes, "passes", || {
        arrays!(n[n_limbs]);
        Ok(enter(session)?.calculator()?.is_probable_prime(&n.value()?)?)
    })
}

/// The least probable prime above n. n_limbs + 1 always hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_next_prime(
    session: Option<&Session>,
    prime: *mut u64,
    prime_limbs: usize,
    n: *const u64,
    n_limbs: usize,
) -> Status {
    guard(|| {
        arrays!(prime[prime_limbs], n[n_limbs]);
        Array::store([(&prime, &enter(session)?.calculator()?.next_prime(&n.value()?)?)])
    })
}

/// n!. n times the bits of n, over 64, plus 1 limbs always hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_factorial(
    session: Option<&Session>,
    factorial: *mut u64,
    factorial_limbs: usize,
    n: u64,
) -> Status {
    guard(|| {
        arrays!(factorial[factorial_limbs]);
        Array::store([(&factorial, &enter(session)?.calculator()?.factorial(n)?)])
    })
}

/// The product of all the factors. Their limbs together always hold it, or 1 limb if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_product(
    session: Option<&Session>,
    product: *mut u64,
    product_limbs: usize,
    factors: *const Number,
    count: usize,
) -> Status {
    guard(|| {
        arrays!(product[product_limbs]);
        // SAFETY: the header asks this of every pointer and length.
        let factors = unsafe { numbers(factors, count, "factors") }?;
        Array::store([(&product, &enter(session)?.calculator()?.product(&factors)?)])
    })
}

/// Writes the levels of a product tree end to end, from the leaves to the root: 1 + ceil(log2(count))
/// of them. Node i of level h is the product of the leaves from i * 2^h on, up to 2^h of them, in as
/// many limbs as they have. So each level has as many limbs as all the leaves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_product_tree(
    session: Option<&Session>,
    levels: *mut u64,
    levels_limbs: usize,
    leaves: *const Number,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header asks this of every pointer and length.
        let values = unsafe { numbers(leaves, count, "leaves") }?;
        arrays!(levels[levels_limbs], leaves[count]);
        let tree = enter(session)?.calculator()?.product_tree(&values)?;
        let runs = (0..tree.len()).flat_map(|height| leaves.as_slice().chunks(1 << height));
        let lengths = Vec::from_iter(runs.map(|run| run.iter().map(|leaf| leaf.count).sum()));
        store_all(&levels, "levels", tree.iter().flatten(), &lengths)
    })
}

/// Writes x modulo each of the moduli end to end, each in as many limbs as its modulus has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_remainders(
    session: Option<&Session>,
    remainders: *mut u64,
    remainders_limbs: usize,
    x: *const u64,
    x_limbs: usize,
    moduli: *const Number,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header asks this of every pointer and length.
        let values = unsafe { numbers(moduli, count, "moduli") }?;
        arrays!(remainders[remainders_limbs], x[x_limbs], moduli[count]);
        let lengths = Vec::from_iter(moduli.as_slice().iter().map(|modulus| modulus.count));
        let found = enter(session)?.calculator()?.remainders(&x.value()?, &values)?;
        store_all(&remainders, "remainders", found.iter(), &lengths)
    })
}

/// Copies of the numbers in a list, whose parameter is `name`.
///
/// # Safety
/// As the header says, for the list and for each number.
pub unsafe fn numbers(list: *const Number, count: usize, name: &'static str) -> Result<Vec<UBig>> {
    // SAFETY: the caller's promise.
    let value = |it: &Number| unsafe { Array::new(it.limbs, it.count, name) }?.value();
    // SAFETY: as above.
    unsafe { Array::new(list, count, name) }?.as_slice().iter().map(value).collect()
}

/// Writes each value in its length of limbs, which holds it, or nothing if they do not all fit.
fn store_all<'a>(
    array: &Array<u64>,
    name: &str,
    values: impl Iterator<Item = &'a UBig>,
    lengths: &[usize],
) -> Result<()> {
    array.write(|mut limbs| {
        let (needed, len) = (lengths.iter().sum::<usize>(), limbs.len());
        if needed > len {
            return Err(Error::invalid(format!("{name} needs {needed} limbs, and has {len}")));
        }
        limbs.fill(0);
        for (value, &length) in values.zip(lengths) {
            let field = limbs.split_off_mut(..length).expect("they all fit");
            field[..value.as_words().len()].copy_from_slice(value.as_words());
        }
        Ok(())
    })
}
