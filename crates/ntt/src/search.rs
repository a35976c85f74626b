//! Finding primes that suit a length, with their roots.

use std::f64::consts::LOG10_2;
use std::ops::Range;

use num_modular::{ModularSymbols, ModularUnaryOps};

use crate::Error;
use crate::field::{Field, prime_factors};

/// What a prime is congruent to, modulo the length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sign {
    /// q ≡ 1: the roots of unity are residues, as an [`Ntt`](crate::Ntt) needs.
    #[default]
    PlusOne,
    /// q ≡ −1: the roots of unity lie in GF(q²), as in the Mersenne test's `ntt` engine.
    MinusOne,
}

/// A prime q that suits a length N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NttPrime {
    /// The prime: proved below 2^64, and above by Baillie and PSW's test.
    pub q: u128,
    /// The root of unity of order N that an [`Ntt`](crate::Ntt) would take. For
    /// [`Sign::MinusOne`] it is z + 1/z, for a root z of that order.
    pub root: u128,
    /// An N-th root of 2, which an IBDWT needs, if there is one.
    pub root_of_two: Option<u128>,
}

/// The odd primes ±1 modulo a length below a power of two, largest first.
#[derive(Clone, Debug)]
pub struct PrimeSearch {
    length: u64,
    sign: Sign,
    needs_root_of_two: bool,
    /// The multiples of the length that are still to be tried.
    multiples: Range<u128>,
}

impl PrimeSearch {
    /// Searches below 2^`bits`, for 2 to 128 bits and any length above 0.
    pub fn new(bits: u32, length: u64, sign: Sign, needs_root_of_two: bool) -> Result<Self, Error> {
        if !(2..=128).contains(&bits) || length == 0 {
            return Err(Error::Search { bits, length });
        }
        // 2^bits − 1 is the greatest candidate, and 2^128 − 1 is no prime.
        let most = u128::MAX >> (128 - bits);
        let reach = if sign == Sign::PlusOne { most - 1 } else { most.saturating_add(1) };
        let multiples = 1..(reach / u128::from(length)).saturating_add(1);
        Ok(Self { length, sign, needs_root_of_two, multiples })
    }

    /// The numbers that are still to be tried.
    pub fn candidates(&self) -> u128 {
        self.multiples.end.saturating_sub(self.multiples.start)
    }

    /// The next prime, if it is among the next `candidates` numbers. Primes with a root of two can
    /// be hours apart, and this lets a caller look up in between.
    pub fn next_within(&mut self, candidates: u64) -> Option<NttPrime> {
        for _ in 0..candidates {
            let multiple = self.multiples.next_back()? * u128::from(self.length);
            let q = if self.sign == Sign::PlusOne { multiple + 1 } else { multiple - 1 };
            if let Some(prime) = self.examine(q) {
                return Some(prime);
            }
        }
        None
    }

    fn examine(&self, q: u128) -> Option<NttPrime> {
        const SMALL_PRIMES: [u128; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
        if q < 3 || SMALL_PRIMES.iter().any(|&p| q != p && q.is_multiple_of(p)) {
            return None;
        }
        // If q is prime, 2 is an N-th power just when its order divides this.
        let has_root_of_two = || Field { q }.pow(2, (q - 1) / gcd(q - 1, self.length.into())) == 1;
        if self.needs_root_of_two && !has_root_of_two() {
            return None;
        }
        let field = Field::of(q)?;
        let root = match self.sign {
            Sign::PlusOne => field.root_of_unity(self.length),
            Sign::MinusOne => trace_of_root(field, self.length),
        };
        let root_of_two = has_root_of_two().then(|| root_of_two(field, self.length));
        Some(NttPrime { q, root, root_of_two })
    }
}

impl Iterator for PrimeSearch {
    type Item = NttPrime;

    fn next(&mut self) -> Option<NttPrime> {
        self.next_within(u64::MAX)
    }
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// z + 1/z for a z of this order, which divides q + 1.
fn trace_of_root(field: Field, order: u64) -> u128 {
    let (q, factors) = (field.q, prime_factors(order));
    // A root of x² − tx + 1 has the norm 1, and is no residue if t² − 4 is no square.
    (0..q)
        .filter(|&trace| field.sub(field.mul(trace, trace), 4 % q).jacobi(&q) == -1)
        .map(|trace| trace_of_power(field, trace, (q + 1) / u128::from(order)))
        .find(|&trace| {
            factors.iter().all(|p| trace_of_power(field, trace, (order / p).into()) != 2)
        })
        .expect("the numbers of norm 1 form a cyclic group of q + 1")
}

/// z^n + 1/z^n from z + 1/z, by Lucas's ladder.
fn trace_of_power(field: Field, trace: u128, n: u128) -> u128 {
    let double = |v| field.sub(field.mul(v, v), 2);
    let step = |[low, high]: [u128; 2], bit: u32| {
        let between = field.sub(field.mul(low, high), trace);
        if n >> bit & 1 == 1 { [between, double(high)] } else { [double(low), between] }
    };
    (0..u128::BITS - n.leading_zeros()).rev().fold([2, trace], step)[0]
}

/// An n-th root of 2, which must have one.
///
/// With q − 1 = a·b, where a has only primes of n and b has none, 2 is the product of a part of
/// order dividing b, whose root is a power of it, and a part whose logarithm Pohlig and Hellman's
/// method finds.
fn root_of_two(field: Field, n: u64) -> u128 {
    let (group, wide) = (field.q - 1, u128::from(n));
    let mut factors = prime_factors(n);
    factors.retain(|&p| group.is_multiple_of(p.into()));
    let (mut b, mut steps) = (group, Vec::new());
    for p in factors.iter().map(|&p| u128::from(p)) {
        while b.is_multiple_of(p) {
            b /= p;
            steps.push(p);
        }
    }
    let (a, inverse) =
        (group / b, |x: u128, m: u128| (x % m).invm(&m).filter(|_| m > 1).unwrap_or(0));
    let free = field.pow(field.pow(2, a), inverse(a, b));
    let generator = field.pow(field.least_non_power(&factors), b);
    let (mut rest, mut logarithm, mut weight) = (field.mul(2, field.inverse(free)), 0, 1);
    for p in steps {
        let step = field.inverse(field.pow(generator, weight));
        while field.pow(rest, a / weight / p) != 1 {
            (rest, logarithm) = (field.mul(rest, step), logarithm + weight);
        }
        weight *= p;
    }
    let common = gcd(a, wide);
    let bound =
        field.pow(field.pow(generator, logarithm / common), inverse(wide / common, a / common));
    field.mul(bound, field.pow(free, inverse(wide, b)))
}

/// The longest exact product of two integers, by transforms of one length over some primes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    length: u64,
    /// The base-2 logarithm of the product of the primes.
    modulus_bits: f64,
}

impl Capacity {
    /// The capacity of a length with no prime yet.
    pub fn new(length: u64) -> Self {
        Self { length, modulus_bits: 0.0 }
    }

    /// The capacity with one prime more.
    #[must_use]
    pub fn with(self, prime: u128) -> Self {
        Self { modulus_bits: self.modulus_bits + (prime as f64).log2(), ..self }
    }

    /// The bits b of each digit. The shorter factor has at most N/2 digits, so N/2 products below
    /// 2^2b must add up to less than the product of the primes.
    pub fn digit_bits(self) -> u64 {
        // The margin is far above the rounding of the logarithms.
        let room = self.modulus_bits * (1.0 - 1e-12) - (self.length.div_ceil(2) as f64).log2();
        (room / 2.0) as u64
    }

    /// The bits of the product: N digits.
    pub fn product_bits(self) -> u128 {
        u128::from(self.length) * u128::from(self.digit_bits())
    }

    /// The decimal digits of the product, rounded down.
    pub fn decimal_digits(self) -> u128 {
        (self.product_bits() as f64 * LOG10_2) as u128
    }
}
