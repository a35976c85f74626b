//! Primality tests and factors of single integers, on the host.
//!
//! The arithmetic is `num_modular`'s, so a check made here shares no mistake with the lanes.

use std::iter::successors;

use num_modular::{ModularInteger, ModularSymbols, Montgomery, MontgomeryInt, Reducer};

const SMALL_PRIMES: [u64; 18] =
    [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61];

/// Whether `n` is prime: proved below 2^64, and above by the Baillie-PSW test.
pub fn is_prime(n: u128) -> bool {
    let Ok(n) = u64::try_from(n) else {
        return small_factor(n).is_none()
            && passes_miller_rabin(n, &[2])
            && passes_extra_strong_lucas(n);
    };
    // No composite in range passes for all the bases of Jaeschke (1993), or of Sinclair (2011).
    match SMALL_PRIMES.into_iter().find(|&p| n.is_multiple_of(p)) {
        Some(p) => n == p,
        None if n < 64 * 64 => n > 1,
        None if n < 4_759_123_141 => passes_miller_rabin(n, &[2, 7, 61]),
        None => passes_miller_rabin(n, &[2, 325, 9375, 28178, 450_775, 9_780_504, 1_795_265_022]),
    }
}

/// The distinct prime factors of `n` > 0, in ascending order. Prime means as for [`is_prime`].
///
/// The time grows as the square root of the second largest factor.
pub fn prime_factors(mut n: u128) -> Vec<u128> {
    let mut factors = Vec::new();
    while n > 1 {
        let mut factor = small_factor(n).unwrap_or(n);
        while !is_prime(factor) {
            factor = u64::try_from(factor).map_or_else(|_| pollard_rho(factor), pollard_rho);
        }
        while n.is_multiple_of(factor) {
            n /= factor;
        }
        factors.push(factor);
    }
    factors.sort_unstable();
    factors
}

fn small_factor(n: u128) -> Option<u128> {
    SMALL_PRIMES.into_iter().map(u128::from).find(|&p| n.is_multiple_of(p))
}

/// `u64` or `u128`.
trait Integer: Copy + PartialEq + From<u32> + Into<u128> + TryFrom<u128> {}
impl Integer for u64 {}
impl Integer for u128 {}

/// Whether an odd `n` is a strong probable prime to all the `bases`, which are below it.
fn passes_miller_rabin<T: Integer>(n: T, bases: &[u32]) -> bool
where
    Montgomery<T>: Reducer<T> + Copy,
{
    let (even, one) = (n.into() - 1, MontgomeryInt::new(T::from(1), &n));
    let twos = even.trailing_zeros() as usize;
    let odd = T::try_from(even >> twos).ok().expect("the odd part is below n");
    bases.iter().all(|&base| {
        let power = one.convert(base.into()).pow(&odd);
        power == one || successors(Some(power), |x| Some(x.square())).take(twos).any(|x| x == -one)
    })
}

/// Grantham's extra strong Lucas test (2001) of an odd `n` < 2^128 − 1, with Baillie's parameters:
/// Q = 1, and the least P > 2 for which P² − 4 has the Jacobi symbol −1.
fn passes_extra_strong_lucas(n: u128) -> bool {
    if n.isqrt().pow(2) == n {
        return false;
    }
    let p = (3_u128..).find(|p| (p * p - 4).jacobi(&n) == -1).expect("only a square has no such P");
    let (p, two) = (MontgomeryInt::new(p, &n), MontgomeryInt::new(2, &n));
    let twos = (n + 1).trailing_zeros();
    // With s the odd part of n + 1, the ladder ends at V(s) and V(s + 1).
    let [v, next] = (twos..=(n + 1).ilog2()).rev().fold([two, p], |[low, high], bit| {
        let between = low * high - p;
        match (n + 1) >> bit & 1 {
            0 => [low.square() - two, between],
            _ => [between, high.square() - two],
        }
    });
    let u_is_zero = next.double() == p * v;
    let doubled = successors(Some(v), |v| Some(v.square() - two));
    u_is_zero && (v == two || v == -two) || doubled.take(twos as usize - 1).any(|v| v.is_zero())
}

/// A proper divisor of an odd composite, by Pollard's rho method with Brent's cycle search.
fn pollard_rho<T: Integer>(n: T) -> u128
where
    Montgomery<T>: Reducer<T> + Copy,
{
    let one = MontgomeryInt::new(T::from(1), &n);
    let divisor_by = |increment: u32| {
        let increment = one.convert(increment.into());
        let (mut x, mut saved, mut product) = (one, one, one);
        for step in 1_u64.. {
            x = x.square() + increment;
            let next = product * (x - saved);
            // If every factor has met its cycle, the product before may still hold only some.
            if next.is_zero() || step % 256 == 0 {
                let divisor = gcd(product.residue().into(), n.into());
                if next.is_zero() || divisor > 1 {
                    return Some(divisor).filter(|&divisor| divisor > 1);
                }
            }
            (product, saved) = (next, if step.is_power_of_two() { x } else { saved });
        }
        None
    };
    (1..).find_map(divisor_by).expect("some increment separates the factors")
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}
