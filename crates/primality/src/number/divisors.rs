//! Small divisors of N, and the factors of N − 1 and N + 1 that can be found cheaply.

use dashu_int::UBig;
use dashu_int::ops::{BitTest, RemEuclid};
use num_modular::{ModularPow, ModularSymbols};
use residuum_bigint::Calculator;
use residuum_primes::Primes;
use residuum_word::prime_factors;

use super::{Form, Number};
use crate::Result;

/// Any number is divided by the primes below this, four to a pass over its words.
const TRIAL_BOUND: u64 = 1 << 16;
/// A form needs only a power modulo each prime, so its bound grows with its bits, up to this.
const GREATEST_BOUND: u64 = 1 << 26;
/// Of the literals in an expression, so many are factored.
const MOST_LITERALS: usize = 64;

/// The least prime that divides a number of over 64 bits, if that is small.
pub(super) fn small_divisor(number: &Number) -> Option<u64> {
    let Some(Form { k, b, n, c, .. }) = &number.form else {
        return dividing_primes(&number.value, TRIAL_BOUND).next();
    };
    let divides_form = |&q: &u64| {
        let c = c.rem_euclid(dashu_int::IBig::from(q)) & u64::MAX;
        (k % q * (b % q).powm(*n, &q) + c).is_multiple_of(q)
    };
    let bound = (4 * number.bits()).clamp(TRIAL_BOUND, GREATEST_BOUND);
    Primes::new(0..=bound).filter(divides_form).find(|&q| &number.value % q == 0)
}

/// The primes up to `bound` that divide `value`, ascending.
fn dividing_primes(value: &UBig, bound: u64) -> impl Iterator<Item = u64> {
    let mut primes = Primes::new(0..=bound).peekable();
    let next_pass = move || {
        let (mut group, mut product) = (Vec::new(), 1u64);
        while let Some(prime) = primes.next_if(|&prime| product.checked_mul(prime).is_some()) {
            group.push(prime);
            product *= prime;
        }
        let remainder = (product > 1).then(|| value % product)?;
        Some(group.into_iter().filter(move |&prime| remainder.is_multiple_of(prime)))
    };
    std::iter::from_fn(next_pass).flatten()
}

/// The Jacobi symbol (`a` | `n`), for a positive `a` and an odd `n`, by reciprocity.
pub(super) fn jacobi(a: u64, n: &UBig) -> i8 {
    let (twos, low) = (a.trailing_zeros(), n & 7u8);
    let odd = a >> twos;
    let is_flipped = (twos % 2 == 1 && matches!(low, 3 | 5)) != (odd % 4 == 3 && low % 4 == 3);
    (n % odd).jacobi(&odd) * if is_flipped { -1 } else { 1 }
}

/// How often the prime `q` divides a positive `value`.
pub(super) fn valuation(value: &UBig, q: u64, calculator: &mut Calculator) -> Result<u64> {
    let remainder = value % q.pow(u64::MAX.ilog(q));
    if q == 2 {
        return Ok(value.trailing_zeros().unwrap_or(0) as u64);
    } else if remainder != 0 {
        return Ok((1..).take_while(|&count| remainder.is_multiple_of(q.pow(count))).count() as u64);
    }
    let mut powers = vec![UBig::from(q)];
    while let Some(last) = powers.last().filter(|last| 2 * last.bit_len() - 1 <= value.bit_len()) {
        powers.push(calculator.square(last)?);
    }
    // A remainder that is not 0 has the same valuation as the dividend.
    let (mut rest, mut count) = (value.clone(), 0);
    for (index, power) in powers.iter().enumerate().rev() {
        let (quotient, remainder) = calculator.div_rem(&rest, power)?;
        count += u64::from(remainder.is_zero()) << index;
        rest = if remainder.is_zero() { quotient } else { remainder };
    }
    Ok(count)
}

/// Whether `value` divides a power of `base`, so that a chain modulo it would reach 0.
pub(crate) fn divides_a_power(
    value: &UBig,
    base: u32,
    calculator: &mut Calculator,
) -> Result<bool> {
    let mut bits = 0.0;
    for q in primes_of(base.into()) {
        bits += valuation(value, q, calculator)? as f64 * (q as f64).log2();
    }
    // Any further factor, being odd, would add over one and a half bits.
    Ok(bits > value.bit_len() as f64 - 1.25)
}

pub(super) fn primes_of(value: u64) -> impl Iterator<Item = u64> {
    prime_factors(value.max(1).into()).into_iter().map(|prime| prime as u64)
}

/// Whether a factored part of 2^`log` is enough to prove a number of so many `bits`: it must pass
/// the cube root, with a margin that spares the proof its borderline cases.
pub(super) fn is_enough(log: f64, bits: u64) -> bool {
    3.0 * log >= bits as f64 + 4.0
}

/// The primes for a proof from `order`, which is N − 1 or N + 1, if enough of it can be factored.
///
/// The first is 2. They are gathered up to the square root, since a base fails for a prime q once
/// in q times. Their product is at most a quarter of the order.
pub(super) fn proof_primes(
    number: &Number,
    order: &UBig,
    calculator: &mut Calculator,
) -> Result<Option<Vec<u64>>> {
    let bound = number.reach.clamp(TRIAL_BOUND, u32::MAX.into());
    let of_form = number.form.iter().flat_map(|form| [&form.b, &form.k]);
    let literals = of_form.filter_map(|it| it.try_into().ok()).chain(number.literals.clone());
    let mut large = Vec::from_iter(literals.take(MOST_LITERALS).flat_map(primes_of));
    large.retain(|&q| q > bound && order % q == 0);
    large.sort_unstable();
    large.dedup();

    let (mut primes, mut log, mut room) = (Vec::new(), 0.0, number.bits() as f64 - 4.0);
    for q in [2].into_iter().chain(large).chain(dividing_primes(order, bound).skip(1)) {
        let bits = (q as f64).log2();
        if bits <= room {
            (log, room) = (log + bits * valuation(order, q, calculator)? as f64, room - bits);
            primes.push(q);
        }
        if 2.0 * log >= number.bits() as f64 {
            break;
        }
    }
    // The proof counts only whole bits.
    Ok(is_enough(log.floor(), number.bits()).then_some(primes))
}
