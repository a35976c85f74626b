//! Primality and factors, against a sieve and published values.

use residuum_word::{is_prime, prime_factors};

#[test]
fn small_numbers_agree_with_a_sieve() {
    const END: usize = 30_000;
    let mut factors = vec![Vec::new(); END];
    for n in 2..END {
        if factors[n].is_empty() {
            (n..END).step_by(n).for_each(|multiple| factors[multiple].push(n as u128));
        }
    }
    assert!(!is_prime(0));
    for (n, factors) in (0..).zip(factors).skip(1) {
        assert_eq!(is_prime(n), factors == [n], "{n}");
        assert_eq!(prime_factors(n), factors);
    }
}

#[test]
fn the_primes_just_below_powers_of_two_are_the_published_ones() {
    // From the Prime Pages' list of the least k for which 2^bits − k is prime.
    for (bits, expected) in [
        (32, [5, 17, 65, 99, 107]),
        (64, [59, 83, 95, 179, 189]),
        (65, [49, 79, 115, 141, 163]),
        (96, [17, 87, 93, 147, 165]),
        (127, [1, 25, 39, 295, 309]),
        (128, [159, 173, 233, 237, 275]),
    ] {
        let found = (1..).filter(|k| is_prime((u128::MAX >> (128 - bits)) - (k - 1)));
        assert_eq!(Vec::from_iter(found.take(5)), expected, "2^{bits}");
    }
}

#[test]
fn strong_pseudoprimes_and_powers_are_split() {
    for (n, factors) in [
        // The least for the bases 2, 7 and 61, and for the first 4 and 11 primes.
        (4_759_123_141, &[48781, 97561][..]),
        (3_215_031_751, &[151, 751, 28351]),
        (3_825_123_056_546_413_051, &[149_491, 747_451, 34_233_211]),
        // Fermat and Mersenne numbers pass to the base 2, and so do Wieferich primes' squares.
        ((1 << 64) + 1, &[274_177, 67_280_421_310_721]),
        ((1 << 67) - 1, &[193_707_721, 761_838_257_287]),
        ((1 << 113) - 1, &[3391, 23279, 65993, 1_868_569, 1_066_818_132_868_207]),
        (3511 * 3511, &[3511]),
        (67_u128.pow(21), &[67]),
        (u128::MAX, &[3, 5, 17, 257, 641, 65537, 274_177, 6_700_417, 67_280_421_310_721]),
    ] {
        assert!(!is_prime(n), "{n}");
        assert_eq!(prime_factors(n), factors);
    }
    // The least strong pseudoprimes to the first 12 and 13 primes (Sorenson and Webster, 2017).
    assert!(!is_prime(318_665_857_834_031_151_167_461));
    assert!(!is_prime(3_317_044_064_679_887_385_961_981));
}
