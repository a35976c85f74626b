//! Products of polynomials by floats and by primes, against one product of num-bigint's integers.

use num_bigint::{BigInt, BigUint, Sign};
use residuum_lanes::simd::Level;
use residuum_ntt::testing::{Transform, polynomials, was_proved};
use residuum_ntt::{Coefficients, PolynomialMultiplier};

/// Each side of every edge in the join, and moduli whose high sums fold with either sign or to nothing.
const MODULI: [u64; 15] = [
    1,
    2,
    65_537,
    998_244_353,
    1_000_000_007,
    (1 << 31) - 1,
    1 << 31,
    (1 << 31) + 1,
    1 << 32,
    (1 << 48) + 21,
    (1 << 61) - 1,
    (1 << 63) + 29,
    12_345_678_901_234_567_891,
    u64::MAX - 58,
    u64::MAX,
];

/// Two operands and their product. A square has one operand.
struct Case {
    operands: Vec<(Vec<u64>, usize)>,
    modulus: Option<u64>,
    expected: Vec<u64>,
}

fn limbs(numbers: &[BigInt], width: usize) -> Vec<u64> {
    let of = |number: &BigInt| {
        let mut bytes = number.to_signed_bytes_le();
        bytes.resize(8 * width, if number.sign() == Sign::Minus { 0xff } else { 0 });
        Vec::from_iter(bytes.as_chunks().0.iter().map(|&limb| u64::from_le_bytes(limb)))
    };
    numbers.iter().flat_map(of).collect()
}

/// The value at 2^`bits`.
fn packed(terms: &[BigInt], bits: usize) -> BigInt {
    match terms.split_at(terms.len() / 2) {
        ([], [term]) => term.clone(),
        (low, high) => packed(low, bits) + (packed(high, bits) << (low.len() * bits)),
    }
}

fn kronecker(a: &[BigInt], b: &[BigInt]) -> Vec<BigInt> {
    let bits = |terms: &[BigInt]| terms.iter().map(BigInt::bits).max().unwrap() as usize;
    let (bytes, terms) = ((bits(a) + bits(b) + 28) / 8, a.len() + b.len() - 1);
    let half = BigInt::from(1) << (8 * bytes - 1);
    let sum =
        packed(a, 8 * bytes) * packed(b, 8 * bytes) + packed(&vec![half.clone(); terms], 8 * bytes);
    let term = |bytes| BigInt::from(BigUint::from_bytes_le(bytes)) - &half;
    sum.to_bytes_le().1.chunks(bytes).map(term).collect()
}

impl Case {
    fn new(operands: &[&[BigInt]], modulus: Option<u64>) -> Self {
        let width = |terms: &[BigInt]| match modulus {
            Some(_) => 1,
            None => terms.iter().map(BigInt::bits).max().unwrap() as usize / 64 + 1,
        };
        let mut product = kronecker(operands[0], operands[operands.len() - 1]);
        if let Some(modulus) = modulus {
            product.iter_mut().for_each(|term| *term %= modulus);
        }
        let operands = operands.iter().map(|it| (limbs(it, width(it)), width(it))).collect();
        Self { operands, modulus, expected: limbs(&product, width(&product)) }
    }

    /// Whether the multiplier takes it. A product that it gives must be right.
    fn is_taken_by(&self, multiplier: &mut PolynomialMultiplier) -> bool {
        let [a, b] = [&self.operands[0], &self.operands[self.operands.len() - 1]]
            .map(|(limbs, width)| Coefficients::signed(limbs, *width).unwrap());
        let mut product = vec![7; self.expected.len()];
        let is_taken = match self.modulus.map(|it| it.try_into().unwrap()) {
            Some(modulus) => multiplier.multiply_mod(&mut product, a.limbs(), b.limbs(), modulus),
            None => multiplier.multiply(&mut product, a, b),
        };
        let (is_taken, terms) = (is_taken.unwrap(), [a.terms(), b.terms()]);
        let (bits, modulus) = (a.product_bits(&b), self.modulus);
        assert!(!is_taken || product == self.expected, "{terms:?} of {bits} bits, {modulus:?}");
        is_taken
    }

    fn check(&self, multipliers: &mut [PolynomialMultiplier]) {
        for (number, multiplier) in multipliers.iter_mut().enumerate() {
            assert!(self.is_taken_by(multiplier), "{number} declines modulo {:?}", self.modulus);
        }
    }
}

fn floats(threads: usize) -> Vec<PolynomialMultiplier> {
    let levels = Level::all().into_iter().filter(|level| level.width() > 1);
    levels.map(|level| polynomials(threads, level, Some(Transform::Floats))).collect()
}

fn both_kinds(threads: usize) -> Vec<PolynomialMultiplier> {
    let primes = |level| polynomials(threads, level, Some(Transform::Primes));
    Level::all().into_iter().map(primes).chain(floats(threads)).collect()
}

fn residues(random: &mut fastrand::Rng, terms: usize, modulus: u64) -> Vec<BigInt> {
    (0..terms).map(|_| random.u64(..modulus).into()).collect()
}

fn integers(random: &mut fastrand::Rng, terms: usize, bits: usize, signed: bool) -> Vec<BigInt> {
    let mut term = |_| {
        let size =
            BigUint::new((0..=bits / 32).map(|_| random.u32(..)).collect()) >> (32 - bits % 32);
        BigInt::from_biguint(if signed && random.bool() { Sign::Minus } else { Sign::Plus }, size)
    };
    (0..terms).map(&mut term).collect()
}

#[test]
fn coefficients_of_every_size() {
    let (multipliers, random) = (&mut both_kinds(1), &mut fastrand::Rng::with_seed(1));
    for bits in 0..225 {
        let [m, n, other_bits] = [150, 150, 225].map(|most| random.usize(1..most));
        let a = integers(random, m, bits, bits % 3 > 0);
        let b = integers(random, n, other_bits, bits % 2 > 0);
        Case::new(&[&a, &b], None).check(multipliers);
        Case::new(&[&a], None).check(multipliers);
    }
}

#[test]
fn moduli_of_every_size() {
    let (multipliers, random) = (&mut both_kinds(1), &mut fastrand::Rng::with_seed(2));
    let any = Vec::from_iter((0..64).map(|shift| (random.u64(..) | 1 << 63) >> shift));
    for modulus in MODULI.into_iter().chain(any) {
        let [mut a, b] =
            [random.usize(4..200), random.usize(1..200)].map(|it| residues(random, it, modulus));
        let edges = [0, modulus / 2, (modulus / 2 + 1) % modulus, modulus - 1];
        a.splice(..4, edges.map(BigInt::from));
        let small = residues(random, 50, modulus.isqrt());
        for operands in [&[&a[..], &b][..], &[&a], &[&small, &a]] {
            Case::new(operands, Some(modulus)).check(multipliers);
        }
    }
}

/// Every odd factor, blocks of a long operand, checked and folded sums, and each way to share the work.
#[test]
fn lengths_and_threads() {
    let random = &mut fastrand::Rng::with_seed(3);
    let multipliers = &mut Vec::from_iter([1, 3].into_iter().flat_map(both_kinds));
    let whole = (9..=16).map(|sixteenths| (sixteenths * 512 + 1, sixteenths * 512));
    for (number, (m, n)) in whole.chain([(30_000, 1), (40_000, 77), (9000, 3001)]).enumerate() {
        let modulus = MODULI[[4, 13, 11, 12, 3][number % 5]];
        let [a, b] = [m, n].map(|terms| residues(random, terms, modulus));
        Case::new(&[&a, &b], Some(modulus)).check(multipliers);
        let [a, b] = [m, n].map(|terms| integers(random, terms, [20, 41][number % 2], true));
        Case::new(&[&a, &b], None).check(multipliers);
    }
}

/// Rows that are too long for a cache. Primes are the oracle, since they share no arithmetic with floats.
#[test]
fn a_long_product_is_the_same_by_both_kinds() {
    let (random, modulus) = (&mut fastrand::Rng::with_seed(4), MODULI[4]);
    let operands = Vec::from_iter(
        [300_000, 220_000]
            .map(|terms| (Vec::from_iter((0..terms).map(|_| random.u64(..modulus))), 1)),
    );
    let mut expected = vec![0; 519_999];
    let primes = &mut polynomials(1, Level::widest(), Some(Transform::Primes));
    let (a, b) = (&operands[0].0, &operands[1].0);
    assert!(primes.multiply_mod(&mut expected, a, b, modulus.try_into().unwrap()).unwrap());
    let case = Case { operands, modulus: Some(modulus), expected };
    for threads in [1, 5] {
        case.check(&mut floats(threads));
    }
}

/// Every digit has the greatest size and one sign, so that Cauchy's inequality is an equality. A plan
/// with a proof must be right. Any other must be right or declined, and primes must then take over.
#[test]
fn the_worst_operands_are_exact() {
    let (multipliers, any) = (&mut floats(1), &mut polynomials(1, Level::widest(), None));
    let [mut proved, mut declined] = [0; 2];
    for (terms, digits) in [(64, 1), (960, 1), (8192, 1), (448, 2), (4096, 2), (2048, 3), (2048, 4)]
    {
        for base in 12..=23 {
            // Booth's digits of 1000 0111 1000 are −8, 8 and −8.
            let digit =
                |place: u32| -BigInt::from(-1).pow(digits - 1 - place) << (base * (place + 1) - 1);
            let a = vec![(0..digits).map(digit).sum::<BigInt>(); terms];
            let b = Vec::from_iter((0..terms).map(|at| &a[at] + at % 2));
            let mut cases = vec![Case::new(&[&a, &b], None)];
            if base * digits <= 64 {
                let modulus = (u64::MAX >> (64 - base * digits)) - 58;
                let [a, b] = [a, b].map(|it| Vec::from_iter(it.iter().map(|it| it + modulus)));
                cases.push(Case::new(&[&a, &b], Some(modulus)));
            }
            for case in cases {
                for multiplier in multipliers.iter_mut() {
                    let is_taken = case.is_taken_by(multiplier);
                    assert!(is_taken || !was_proved(multiplier), "{terms} of {digits}·{base} bits");
                    proved += usize::from(was_proved(multiplier));
                    declined += usize::from(!is_taken);
                }
                assert!(case.is_taken_by(any));
            }
        }
    }
    assert!(multipliers.is_empty() || proved > 0 && declined > 0);
}

/// The sums stay just within the join's limit of 2^50, so only the value at a point can show an error.
#[test]
fn round_off_alone_fails_the_check() {
    let (multipliers, mut declined) = (&mut floats(1), 0);
    for terms in (9..=16).map(|sixteenths| sixteenths * 512) {
        let a = (1 << 19) - 12_345_i64;
        let [a, b] =
            [a, (1 - (1 << 50)) / a / terms].map(|it| vec![BigInt::from(it); terms as usize]);
        let case = Case::new(&[&a, &b], None);
        declined +=
            multipliers.iter_mut().map(|it| usize::from(!case.is_taken_by(it))).sum::<usize>();
    }
    assert!(multipliers.is_empty() || declined > 0);
}
