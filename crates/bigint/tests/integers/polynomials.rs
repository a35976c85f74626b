use dashu_int::ops::{Abs, RemEuclid};
use residuum_bigint::{Calculator, Coefficients, Crossovers, Error, IBig, Options, UBig};
use residuum_device::{Device, testing};

use super::{LOW, Numbers, calculator};

fn random(numbers: &mut Numbers, terms: usize, bits: usize) -> Vec<IBig> {
    let coefficient = |_| IBig::from_parts(numbers.random.bool().into(), numbers.patterned(bits));
    (0..terms).map(coefficient).collect()
}

fn schoolbook(a: &[IBig], b: &[IBig]) -> Vec<IBig> {
    if a.is_empty() || b.is_empty() {
        return Vec::new();
    }
    let mut product = vec![IBig::ZERO; a.len() + b.len() - 1];
    for (shift, x) in a.iter().enumerate() {
        product[shift..].iter_mut().zip(b).for_each(|(sum, y)| *sum += x * y);
    }
    product
}

fn check(calculator: &mut Calculator, a: &[IBig], b: &[IBig], moduli: &[UBig]) {
    let expected = schoolbook(a, b);
    assert!(calculator.poly_multiply(a, b).unwrap() == expected, "{} by {}", a.len(), b.len());
    for modulus in moduli {
        let reduced = expected.iter().map(|it| it.rem_euclid(modulus.as_ibig()));
        assert!(
            calculator.poly_multiply_mod(a, b, modulus).unwrap().into_iter().eq(reduced),
            "{modulus}"
        );
    }
}

fn moduli() -> Vec<UBig> {
    let words =
        [1, 2, 12_289, 998_244_353, 1_000_000_007, 0x7800_0001, (1 << 32) - 1, 1 << 32, u64::MAX];
    words.map(UBig::from).into_iter().chain([UBig::ONE << 64, UBig::ones(300)]).collect()
}

/// From one prime to sixteen, and on to a product of integers.
#[test]
fn coefficients_of_every_size_and_sign() {
    let (calculator, numbers) = (&mut calculator(LOW, 1), &mut Numbers::new(1, 0));
    for bits in (0..260).step_by(7).chain([31, 32, 63, 64, 127, 128, 1000]) {
        let [m, n, other_bits] = [30, 30, bits + 1].map(|most| numbers.random.usize(..most));
        let (a, b) = (random(numbers, m, bits), random(numbers, n, other_bits));
        check(calculator, &a, &b, &moduli());
        check(calculator, &a, &a, &moduli()[4..5]);
    }
}

/// The sums are as large as they can be, so a prime too few would show.
#[test]
fn extreme_coefficients() {
    let calculator = &mut calculator(LOW, 1);
    for bits in 0..250 {
        let (least, greatest) = (-(IBig::ONE << bits), IBig::from(UBig::ones(bits + bits % 2)));
        let (a, b) = (vec![least; 8], vec![greatest; 8]);
        check(calculator, &a, &b, &[]);
        check(calculator, &a, &a, &[]);
    }
    let minus_ones = vec![IBig::NEG_ONE; 16];
    check(calculator, &minus_ones, &minus_ones, &Vec::from_iter((1..=65).map(UBig::ones)));
}

/// Lengths with each odd factor, blocks of a long operand, and each way to share the work.
#[test]
fn long_products_agree_at_a_random_point() {
    let (numbers, prime) = (&mut Numbers::new(2, 0), 1_000_000_007u64);
    let value = |limbs: &[u64]| {
        limbs.iter().rev().fold(0, |sum, it| (sum * 123_456_789 + it % prime) % prime)
    };
    for threads in [1, 3] {
        let calculator = &mut calculator(Crossovers::default(), threads);
        for (m, n) in [
            (129, 128),
            (129, 129),
            (300, 400),
            (600, 601),
            (1, 9000),
            (20_000, 77),
            (30_000, 30_001),
        ] {
            let [a, b] =
                [m, n].map(|terms| Vec::from_iter((0..terms).map(|_| numbers.random.u64(..))));
            for b in [&b, &a] {
                let mut product = vec![0; a.len() + b.len() - 1];
                calculator.poly_multiply_mod_into(&mut product, &a, b, &[prime]).unwrap();
                assert_eq!(
                    value(&product),
                    value(&a) * value(b) % prime,
                    "{m} by {n} on {threads}"
                );
                assert!(product.iter().all(|&it| it < prime));
            }
        }
        check(calculator, &random(numbers, 3, 70), &random(numbers, 9000, 100), &[]);
    }
}

/// All fit the shortest transform and two primes, since each kernel takes a second to compile.
#[test]
fn a_named_gpu_takes_them() {
    for gpu in testing::gpus() {
        let crossovers = Crossovers { gpu: 0, ..Crossovers::default() };
        let options = Options { device: Some(Device::Gpu(gpu)), crossovers, ..Options::default() };
        let (calculator, numbers) = (&mut Calculator::new(&options), &mut Numbers::new(3, 0));
        let (a, b) = (random(numbers, 157, 39), random(numbers, 100, 9));
        check(calculator, &a, &b, &[1_000_003u32.into()]);
        let [a, b] = [a, b].map(|it| Vec::from_iter(it.into_iter().map(Abs::abs)));
        check(calculator, &a, &b, &[((1u64 << 40) + 2).into()]);
        let c = random(numbers, 128, 20);
        check(calculator, &c, &c, &[]);
    }
}

#[test]
fn buffers_of_the_wrong_length_are_refused() {
    let calculator = &mut Calculator::default();
    let ones = Coefficients::unsigned(&[u64::MAX; 2], 1).unwrap();
    let refused = calculator.poly_multiply_into(&mut [0; 6], ones, ones).unwrap_err();
    assert_eq!(
        refused.to_string(),
        "the product has 3 terms of 3 limbs, and its buffer has 6 limbs"
    );
    let mut wide = [7; 12];
    calculator.poly_multiply_into(&mut wide, ones, ones).unwrap();
    assert_eq!(wide[..4], [1, u64::MAX - 1, 0, 0]);
    let mut by =
        |modulus: &[u64]| calculator.poly_multiply_mod_into(&mut [0; 2], &[1], &[1], modulus);
    assert!(matches!(by(&[0, 0]), Err(Error::DivisionByZero)));
    assert!(matches!(by(&[5]), Err(Error::PolynomialBuffer { .. })));
    assert!(by(&[5, 5]).unwrap_err().to_string().contains("whole number of coefficients"));
}
