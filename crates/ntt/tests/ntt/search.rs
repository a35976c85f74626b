//! Searches for primes, against trial division and big integers.

use num_bigint::BigUint;
use residuum_ntt::{Capacity, PrimeSearch, Sign};

fn search(bits: u32, length: u64, sign: Sign, needs_root_of_two: bool) -> PrimeSearch {
    PrimeSearch::new(bits, length, sign, needs_root_of_two).unwrap()
}

fn power(base: u128, exponent: u64, q: u128) -> u128 {
    BigUint::from(base).modpow(&exponent.into(), &q.into()).try_into().unwrap()
}

#[test]
fn small_searches_agree_with_brute_force() {
    for (length, sign) in (1..=36).flat_map(|n| [(n, Sign::PlusOne), (n, Sign::MinusOne)]) {
        let n = u128::from(length);
        let fits = |q: &u128| if sign == Sign::PlusOne { q - 1 } else { q + 1 } % n == 0;
        let primes = (3..1 << 9).rev().filter(fits).filter(|q| (2..*q).all(|d| q % d != 0));
        let found: Vec<_> = search(9, length, sign, false).collect();
        assert!(found.iter().map(|prime| prime.q).eq(primes), "{length} {sign:?}");
        for prime in &found {
            let q = prime.q;
            let is_root_of_two = |x| (0..n).fold(1, |power, _| power * x % q) == 2;
            assert_eq!(prime.root_of_two.is_some(), (1..q).any(is_root_of_two));
            assert!(prime.root_of_two.is_none_or(is_root_of_two), "{prime:?} for {length}");
            // z^k + 1/z^k, which is 2 just when z^k is 1.
            let next = |&[a, b]: &[u128; 2]| Some([b, (prime.root * b + q - a) % q]);
            let mut traces = std::iter::successors(Some([2, prime.root]), next).map(|it| it[1]);
            let order = match sign {
                Sign::PlusOne => (1..).position(|k| power(prime.root, k, q) == 1),
                Sign::MinusOne => traces.position(|trace| trace == 2),
            };
            assert_eq!(order, Some(length as usize - 1));
        }
        let kept = found.into_iter().filter(|prime| prime.root_of_two.is_some());
        assert!(search(9, length, sign, true).eq(kept));
    }
}

#[test]
fn known_counts_hold() {
    assert_eq!(search(32, 1 << 24, Sign::PlusOne, false).count(), 24);
    assert_eq!(search(32, 1 << 22, Sign::PlusOne, false).count(), 96);
    assert_eq!(search(32, 1 << 22, Sign::PlusOne, true).count(), 0);
    assert_eq!(search(30, 1 << 22, Sign::MinusOne, true).count(), 25);
    assert_eq!(search(2, 4, Sign::MinusOne, false).map(|it| it.q).collect::<Vec<_>>(), [3]);
    assert_eq!(search(8, u64::MAX, Sign::PlusOne, false).count(), 0);
    assert!(
        [(1, 4), (129, 4), (32, 0)].iter().all(|&(bits, length)| {
            PrimeSearch::new(bits, length, Sign::PlusOne, false).is_err()
        })
    );
}

#[test]
fn wide_primes_have_their_roots() {
    let goldilocks = search(64, 1 << 32, Sign::PlusOne, false).next().unwrap();
    assert_eq!(goldilocks.q, super::oracle::GOLDILOCKS);
    for (bits, length) in [(64, 3 << 6), (96, 1 << 6), (128, 1), (128, 20)] {
        for sign in [Sign::PlusOne, Sign::MinusOne] {
            let prime = search(bits, length, sign, true).next().unwrap();
            assert_eq!(prime.q.ilog2(), bits - 1);
            assert_eq!(power(prime.root_of_two.unwrap(), length, prime.q), 2);
        }
    }
}

#[test]
fn a_product_has_the_widest_digits_that_fit() {
    let (length, mut product) = (1 << 24, BigUint::from(1_u8));
    let mut capacity = Capacity::new(length);
    for prime in search(32, length, Sign::PlusOne, false) {
        (capacity, product) = (capacity.with(prime.q), product * prime.q);
        let fits = |bits: u64| BigUint::from(length / 2) << (2 * bits) < product;
        assert!(fits(capacity.digit_bits()) && !fits(capacity.digit_bits() + 1));
    }
    // Ten bits are three decimal digits and a little more.
    assert_eq!(Capacity::new(2).with(2053).decimal_digits(), 3);
}
