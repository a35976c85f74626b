use num_bigint::BigUint;
use residuum_bigint::{Calculator, Crossovers, Error, UBig};

use super::{LOW, Numbers, assert_same, calculator, oracle};

fn calculators() -> [Calculator<'static>; 2] {
    [calculator(Crossovers::default(), 1), calculator(LOW, 3)]
}

/// Fermat's test to two bases, which random numbers of this size do not fool.
fn looks_prime(n: &BigUint) -> bool {
    [3u8, 5].into_iter().all(|base| n.bit(0) && BigUint::from(base).modpow(n, n) == base.into())
}

/// Every one of these passes the strong test to base 2, so the Lucas test decides.
#[test]
fn mersenne_and_fermat_numbers() {
    for mut calculator in calculators() {
        for p in [127, 137, 139, 149, 167, 257, 521, 523, 607] {
            let expected = [127, 521, 607].contains(&p);
            assert_eq!(calculator.is_probable_prime(&UBig::ones(p)).unwrap(), expected, "{p}");
        }
        for bits in [128, 256, 512] {
            assert!(!calculator.is_probable_prime(&((UBig::ONE << bits) + 1u8)).unwrap());
        }
        // A Proth prime, whose strong test is all squarings.
        assert!(calculator.is_probable_prime(&((UBig::from(3u8) << 189) + 1u8)).unwrap());
        let prime = UBig::ones(127);
        for composite in [UBig::ZERO, UBig::ONE, prime.sqr(), &prime << 3, prime * 65_537u32] {
            assert!(!calculator.is_probable_prime(&composite).unwrap());
        }
    }
}

#[test]
fn the_next_prime_skips_none() {
    let numbers = &mut Numbers::new(1, 0);
    let edges = [64, 128].map(|bits| UBig::ones(bits) - 50u8);
    let starts = edges.into_iter().chain((100..330).step_by(19).map(|bits| numbers.uniform(bits)));
    let mut calculators = calculators();
    for (index, start) in starts.enumerate() {
        let calculator = &mut calculators[index % 2];
        let expected = (1u32..).map(|gap| oracle(&start) + gap).find(looks_prime).unwrap();
        let prime = calculator.next_prime(&start).unwrap();
        assert_same(&prime, &expected, &[&start]);
        assert!(calculator.is_probable_prime(&prime).unwrap());
        assert_eq!(calculator.next_prime(&(&prime - 1u8)).unwrap(), prime);
    }
    for (n, next) in [(0u8, 2u8), (1, 2), (2, 3), (7, 11)] {
        assert_eq!(calculators[0].next_prime(&n.into()).unwrap(), next.into());
    }
    // This gap is longer than the first window.
    let before = UBig::from(10u8).pow(39) + 94129u32;
    let expected = (1u32..).map(|gap| oracle(&before) + gap).find(looks_prime).unwrap();
    assert_eq!(expected, oracle(&before) + 572u32);
    assert_same(&calculators[0].next_prime(&before).unwrap(), &expected, &[]);
}

#[test]
fn factorials() {
    for mut calculator in calculators() {
        let mut expected = BigUint::from(1u8);
        for n in 0..=5000u64 {
            expected *= n.max(1);
            if n < 140 || n % 1250 == 0 {
                assert_same(&calculator.factorial(n).unwrap(), &expected, &[]);
            }
        }
        assert!(matches!(calculator.factorial(u64::MAX), Err(Error::TooLarge { .. })));
    }
    // By Wilson's theorem, past the list of small primes.
    let wilson = Calculator::default().factorial(70_000).unwrap();
    assert_eq!(wilson % 70_001u32, 70_000);
}

#[test]
fn product_and_remainder_trees() {
    for mut calculator in calculators() {
        for count in [0, 1, 2, 3, 13, 100] {
            let numbers = &mut Numbers::new(count, 700);
            let leaves = Vec::from_iter((0..count).map(|_| numbers.positive()));
            let expected = leaves.iter().map(oracle).product();
            assert_same(&calculator.product(&leaves).unwrap(), &expected, &[]);
            let tree = calculator.product_tree(&leaves).unwrap();
            assert_eq!(tree.len(), leaves.len().next_power_of_two().ilog2() as usize + 1);
            for (height, level) in tree.iter().enumerate() {
                let products =
                    leaves.chunks(1 << height).map(|run| run.iter().map(oracle).product());
                assert!(level.iter().map(oracle).eq::<Vec<BigUint>>(products.collect()));
            }
            for x in [0, 500, 5000, 60_000].map(|bits| numbers.uniform(bits)) {
                let remainders = calculator.remainders(&x, &leaves).unwrap();
                assert!(
                    remainders
                        .iter()
                        .map(oracle)
                        .eq(leaves.iter().map(|it| oracle(&x) % oracle(it)))
                );
            }
        }
        let refused = calculator.remainders(&UBig::ONE, &[UBig::ONE, UBig::ZERO]);
        assert!(matches!(refused, Err(Error::DivisionByZero)));
    }
}

#[test]
fn hex_digits_of_pi() {
    for mut calculator in calculators() {
        let long = calculator.pi_hex(2000).unwrap();
        // Blowfish's first subkeys.
        assert!(long.starts_with("3.243f6a8885a308d313198a2e03707344a4093822299f31d0"));
        let decimals: BigUint = calculator.pi(2500).unwrap().replace('.', "").parse().unwrap();
        let expected = (decimals << 8000u32) / BigUint::from(10u8).pow(2500);
        assert_eq!(long.replace('.', ""), format!("{expected:x}"));
        for digits in 0..40 {
            assert_eq!(calculator.pi_hex(digits as u64).unwrap(), long[..digits + 2]);
        }
    }
}
