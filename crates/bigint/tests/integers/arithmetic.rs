use num_bigint::BigUint;
use num_integer::Integer;
use residuum_bigint::{Calculator, Crossovers, IBig, UBig};

use super::{LOW, Numbers, assert_same, calculator, oracle, trials};

fn check_product(calculator: &mut Calculator, a: &UBig, b: &UBig) {
    assert_same(&calculator.multiply(a, b).unwrap(), &(oracle(a) * oracle(b)), &[a, b]);
    assert_same(&calculator.square(b).unwrap(), &oracle(b).pow(2), &[b]);
}

fn check_division(calculator: &mut Calculator, a: &UBig, d: &UBig) {
    let (quotient, remainder) = calculator.div_rem(a, d).unwrap();
    assert!(remainder < *d);
    assert_same(a, &(oracle(&quotient) * oracle(d) + oracle(&remainder)), &[a, d]);
}

fn check_root(calculator: &mut Calculator, a: &UBig) {
    let (root, remainder) = calculator.sqrt_rem(a).unwrap();
    assert!(remainder <= &root << 1);
    assert_same(a, &(oracle(&root).pow(2) + oracle(&remainder)), &[a]);
}

/// By the binary algorithm, which shares nothing with ours.
fn gcd_and_jacobi(mut a: BigUint, mut n: BigUint) -> (BigUint, i8) {
    let mut symbol = 1;
    while let Some(twos) = a.trailing_zeros() {
        a >>= twos;
        if twos % 2 == 1 && n.bit(1) != n.bit(2) {
            symbol = -symbol;
        }
        if a < n {
            symbol *= if a.bit(1) && n.bit(1) { -1 } else { 1 };
            (a, n) = (n, a);
        }
        a -= &n;
    }
    let symbol = if n.bits() == 1 { symbol } else { 0 };
    (n, symbol)
}

fn check_euclid(calculator: &mut Calculator, a: &UBig, odd: &UBig) {
    let (gcd, symbol) = gcd_and_jacobi(oracle(a), oracle(odd));
    assert_eq!(calculator.jacobi(a.as_ibig(), odd).unwrap(), symbol);
    assert_same(&calculator.gcd(&(odd << 3), &(a << 3)).unwrap(), &(&gcd << 3), &[a, odd]);
    let (ours, cofactor) = calculator.gcd_with_cofactor(a, odd).unwrap();
    assert!(oracle(&ours) == gcd && cofactor < *odd);
    assert_eq!(oracle(&cofactor) * oracle(a) % oracle(odd), gcd % oracle(odd));
}

#[test]
fn products() {
    trials(|calculator, numbers| check_product(calculator, &numbers.any(), &numbers.any()));
}

#[test]
fn unbalanced_products() {
    for (crossovers, threads, short) in
        [(LOW, 1, 300), (LOW, 3, 900), (Crossovers::default(), 2, 30_000)]
    {
        let (calculator, numbers) = (&mut calculator(crossovers, threads), &mut Numbers::new(1, 0));
        for ratio in [2, 7, 8, 9, 11, 60] {
            check_product(calculator, &numbers.patterned(short * ratio), &numbers.uniform(short));
            check_product(calculator, &UBig::ones(short * ratio + 64), &UBig::ones(short));
        }
    }
}

#[test]
fn products_of_limbs_and_with_signs() {
    let mut calculator = calculator(LOW, 1);
    let mut numbers = Numbers::new(2, 2000);
    for _ in 0..50 {
        let (a, b) = (numbers.any(), numbers.any());
        let padded = [a.as_words(), &[0, 0]].concat();
        let mut product = vec![7; padded.len() + b.as_words().len() + 1];
        calculator.multiply_into(&mut product, &padded, b.as_words()).unwrap();
        assert_same(&UBig::from_words(&product), &(oracle(&a) * oracle(&b)), &[&a, &b]);

        let (a, b) = (-IBig::from(a), IBig::from(b));
        assert_eq!(calculator.multiply_signed(&a, &b).unwrap(), &a * &b);
        assert_eq!(calculator.multiply_signed(&a, &a).unwrap(), &a * &a);
    }
}

#[test]
fn quotients() {
    trials(|calculator, numbers| {
        let (quotient, d) = (numbers.any(), numbers.positive());
        let multiple = &quotient * &d;
        for a in [&multiple + &d - 1u8, multiple, numbers.any() << numbers.length()] {
            check_division(calculator, &a, &d);
        }
    });
}

#[test]
fn square_roots() {
    trials(|calculator, numbers| {
        let square = numbers.positive().sqr();
        for a in [&square - 1u8, square, numbers.any()] {
            check_root(calculator, &a);
        }
    });
}

#[test]
fn modular_powers() {
    trials(|calculator, numbers| {
        let exponent_bits = numbers.random.usize(..=600_000 / numbers.most_bits);
        numbers.most_bits /= 3;
        let (base, exponent) = (numbers.any(), numbers.patterned(exponent_bits));
        let modulus = numbers.positive();
        let power = calculator.pow_mod(&base, &exponent, &modulus).unwrap();
        let (base, modulus) = (oracle(&base), oracle(&modulus));
        let expected = (0..oracle(&exponent).bits()).rev().fold(BigUint::from(1u8), |x, place| {
            let square = x.pow(2) % &modulus;
            if oracle(&exponent).bit(place) { square * &base } else { square }
        });
        assert_same(&power, &expected.mod_floor(&modulus), &[&exponent]);
    });
}

#[test]
fn gcds_and_jacobi_symbols() {
    trials(|calculator, numbers| {
        numbers.most_bits = numbers.most_bits.min(80_000);
        let (a, odd) = (numbers.any(), numbers.any() | 1u8);
        check_euclid(calculator, &a, &odd);
        numbers.most_bits /= 2;
        let common = numbers.any() | 1u8;
        check_euclid(calculator, &(numbers.any() * &common), &((numbers.any() | 1u8) * common));
    });
}

/// Random numbers have almost no large quotients, and never only ones.
#[test]
fn euclid_on_chosen_quotients() {
    let mut calculator = calculator(LOW, 1);
    for seed in 0..200 {
        let mut numbers = Numbers::new(seed, [0, 70, 200, 1500][seed as usize % 4]);
        let (mut a, mut b) = (UBig::ONE, UBig::ZERO);
        while a.as_words().len() < 60 {
            let quotient =
                if numbers.random.u8(..20) == 0 { numbers.positive() } else { UBig::ONE };
            (a, b) = (quotient * &a + b, a);
        }
        let (a, odd) = if &b & 1u8 == 1 { (a, b) } else { (b, a) };
        check_euclid(&mut calculator, &a, &odd);
    }
}

#[test]
fn small_jacobi_symbols_of_either_sign() {
    let mut calculator = Calculator::default();
    for n in (1..64i32).step_by(2) {
        for a in -70..70i32 {
            let [residue, odd] = [a.rem_euclid(n), n].map(|it| BigUint::from(it as u32));
            let ours = calculator.jacobi(&a.into(), &(n as u32).into()).unwrap();
            assert_eq!(ours, gcd_and_jacobi(residue, odd).1, "({a} | {n})");
        }
    }
    assert_eq!(calculator.gcd(&UBig::ZERO, &UBig::ZERO).unwrap(), UBig::ZERO);
}

#[test]
fn short_numbers_of_every_length() {
    let (calculator, numbers) = (&mut Calculator::default(), &mut Numbers::new(4, 0));
    for bits in (1..270).chain([320, 384, 448, 511, 512, 513, 700, 1100]) {
        for other_bits in [bits, numbers.random.usize(1..=bits), 3 * bits / 2] {
            let (a, b) = (numbers.patterned(bits), numbers.patterned(other_bits));
            check_euclid(calculator, &a, &(&b | 1u8));
            let mut product = vec![7; a.as_words().len() + b.as_words().len() + 1];
            calculator.multiply_into(&mut product, a.as_words(), b.as_words()).unwrap();
            assert_same(&UBig::from_words(&product), &(oracle(&a) * oracle(&b)), &[&a, &b]);
            let modulus = (&b | 1u8) << numbers.random.usize(..bits);
            let exponent = numbers.patterned(bits % 70) << (bits % 3);
            let expected = oracle(&a).modpow(&oracle(&exponent), &oracle(&modulus));
            assert_same(&calculator.pow_mod(&a, &exponent, &modulus).unwrap(), &expected, &[&a]);
        }
    }
}

/// Such limbs make an estimate of the next one too large, as random ones almost never do.
#[test]
fn short_quotients_and_roots_of_extreme_limbs() {
    let (calculator, mut random) = (&mut Calculator::default(), fastrand::Rng::with_seed(6));
    for most_limbs in [3; 2000].into_iter().chain([6; 2000]).chain([24; 400]) {
        let [a, b] = [(); 2].map(|()| {
            let limbs = (0..random.usize(1..=most_limbs)).map(|_| {
                let any = random.u64(..) >> random.u8(..64);
                [0, 1, 1 << 63, !0 >> 1, !1, !0, any, !any][random.usize(..8)]
            });
            UBig::from_words(&Vec::from_iter(limbs)).max(UBig::ONE)
        });
        for less in [0u8, 1] {
            check_division(calculator, &(&a * &b - less), &b);
            check_root(calculator, &(a.sqr() - less));
        }
        check_product(calculator, &a, &b);
        check_division(calculator, &a, &b);
        check_root(calculator, &a);
    }
}

#[test]
fn small_extended_gcds_are_the_same_by_either_method() {
    let (mut usual, above) = (Calculator::default(), 5000);
    for (a, b) in (-20..20).flat_map(|a| (-20..20).map(move |b| (IBig::from(a), IBig::from(b)))) {
        let (gcd, s, t) = usual.extended_gcd(&a, &b).unwrap();
        let long = usual.extended_gcd(&(&a << above), &(&b << above)).unwrap();
        assert_eq!((gcd << above, s, t), long, "{a}, {b}");
    }
}

#[test]
fn powers_modulo_a_few_full_limbs() {
    let (calculator, numbers) = (&mut Calculator::default(), &mut Numbers::new(5, 0));
    for bits in (1..10).flat_map(|limbs| [64 * limbs - 63, 64 * limbs]) {
        let root = numbers.uniform(bits / 2) | 1u8;
        for modulus in [UBig::ones(bits), numbers.uniform(bits) | 1u8, root.sqr()] {
            for base in [&modulus - 1u8, numbers.uniform(2 * bits), root.clone()] {
                let exponent = numbers.uniform(90);
                let expected = oracle(&base).modpow(&oracle(&exponent), &oracle(&modulus));
                assert_same(
                    &calculator.pow_mod(&base, &exponent, &modulus).unwrap(),
                    &expected,
                    &[&base],
                );
            }
        }
    }
}

#[test]
fn extended_gcds_have_the_least_cofactors() {
    trials(|calculator, numbers| {
        numbers.most_bits = numbers.most_bits.min(40_000) / 2;
        let common = numbers.positive();
        let [a, b] = [(); 2]
            .map(|()| IBig::from_parts(numbers.random.bool().into(), numbers.any() * &common));
        let (gcd, s, t) = calculator.extended_gcd(&a, &b).unwrap();
        assert!(&s * &a + &t * &b == *gcd.as_ibig());
        for (cofactor, other) in
            [(s, b), (t, a)].map(|it| (it.0.into_parts().1, it.1.into_parts().1))
        {
            assert!(other.is_zero() || (&other % &gcd).is_zero());
            assert!(cofactor <= UBig::ONE || (cofactor * &gcd) << 1 < other);
        }
    });
}

#[test]
fn small_powers_of_either_sign() {
    let mut calculator = Calculator::default();
    for (base, modulus) in (-13..13i32).flat_map(|base| (1..34).map(move |modulus| (base, modulus)))
    {
        let inverse = (0..modulus).find(|it| (it * base - 1) % modulus == 0);
        for exponent in -3..7i32 {
            let root = if exponent < 0 { inverse } else { Some(base) };
            let expected =
                root.map(|it| it.pow(exponent.unsigned_abs()).rem_euclid(modulus) as u32);
            let ours =
                calculator.pow_mod_signed(&base.into(), &exponent.into(), &(modulus as u32).into());
            assert_eq!(ours.ok(), expected.map(UBig::from), "{base}^{exponent} mod {modulus}");
        }
    }
}

#[test]
fn small_inverses() {
    let mut calculator = calculator(LOW, 1);
    let inverse = calculator.inverse(&(u64::MAX - 1).into(), &u64::MAX.into());
    assert_eq!(inverse.unwrap(), Some((u64::MAX - 1).into()));
    for (a, modulus) in (0..60u32).flat_map(|a| (1..40).map(move |modulus| (a, modulus))) {
        let inverse = (0..modulus).find(|it| it * a % modulus == 1 % modulus).map(UBig::from);
        assert_eq!(calculator.inverse(&a.into(), &modulus.into()).unwrap(), inverse);
    }
    assert!(calculator.inverse(&UBig::ONE, &UBig::ZERO).is_err());
}

#[test]
fn both_sides_of_the_usual_crossovers() {
    let (calculator, numbers) = (&mut Calculator::default(), &mut Numbers::new(3, 0));
    let Crossovers { transform, reused_transform, reciprocal, half_gcd, .. } =
        Crossovers::default();
    for crossover in [transform, reused_transform, reciprocal, half_gcd] {
        for bits in [crossover - 65, crossover - 1, crossover, crossover + 65] {
            let odd = numbers.uniform(bits) | 1u8;
            for times in [1, 2, 4] {
                let other = numbers.uniform(times * bits);
                check_product(calculator, &other, &odd);
                check_division(calculator, &other, &odd);
                check_root(calculator, &other);
            }
            check_euclid(calculator, &numbers.uniform(bits), &odd);
        }
    }
}
