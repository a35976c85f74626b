//! Every operation against num-bigint, on both sides of each crossover.

mod arithmetic;
mod devices;
mod limits;
mod number_theory;
mod polynomials;
mod text;

use num_bigint::BigUint;
use residuum_bigint::{Calculator, Crossovers, Options, UBig};

/// So low that numbers of a few limbs take every path.
const LOW: Crossovers = Crossovers {
    transform: 256,
    reused_transform: 128,
    gpu: usize::MAX,
    reciprocal: 100,
    half_gcd: 0,
    radix: 0,
};

fn calculator(crossovers: Crossovers, threads: usize) -> Calculator<'static> {
    Calculator::new(&Options { crossovers, threads: Some(threads), ..Options::default() })
}

/// Runs `check` on many short numbers with low crossovers, and on fewer long ones with the usual.
fn trials(mut check: impl FnMut(&mut Calculator, &mut Numbers)) {
    let usual = Crossovers::default();
    for (crossovers, threads, most_bits, count) in
        [(LOW, 1, 3000, 400), (LOW, 3, 40_000, 12), (usual, 1, 20_000, 40), (usual, 2, 200_000, 5)]
    {
        let mut calculator = calculator(crossovers, threads);
        for seed in 0..count {
            check(&mut calculator, &mut Numbers::new(seed, most_bits));
        }
    }
}

/// Seeded operands of many lengths and patterns.
struct Numbers {
    random: fastrand::Rng,
    most_bits: usize,
}

impl Numbers {
    fn new(seed: u64, most_bits: usize) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), most_bits }
    }

    fn length(&mut self) -> usize {
        let bits = self.random.usize(..=self.most_bits);
        match self.random.u8(..8) {
            0 => bits >> self.random.u8(..12),
            1 => (bits.next_multiple_of(64) + self.random.usize(..3)).saturating_sub(1),
            _ => bits,
        }
    }

    fn any(&mut self) -> UBig {
        let bits = self.length();
        self.patterned(bits)
    }

    fn positive(&mut self) -> UBig {
        self.any().max(UBig::ONE)
    }

    fn patterned(&mut self, bits: usize) -> UBig {
        let ones = UBig::ones(bits);
        match self.random.u8(..10) {
            0 => ones,
            1 => (ones + 1u8) >> 1,
            // Every digit of some width at half its range.
            2 => ones / UBig::ones(self.random.usize(8..40)),
            // Long runs of ones and zeros.
            3 => (0..6).fold(ones, |sum, _| sum ^ UBig::ones(self.random.usize(..=bits))),
            _ => self.uniform(bits),
        }
    }

    /// With exactly `bits` bits.
    fn uniform(&mut self, bits: usize) -> UBig {
        let mut bytes = vec![0; bits.div_ceil(8)];
        self.random.fill(&mut bytes);
        (UBig::from_le_bytes(&bytes) & UBig::ones(bits)) | (UBig::ONE << bits) >> 1
    }
}

fn oracle(value: &UBig) -> BigUint {
    BigUint::from_bytes_le(&value.to_le_bytes())
}

/// Compares without printing a huge number.
#[track_caller]
fn assert_same(ours: &UBig, expected: &BigUint, operands: &[&UBig]) {
    let bits: Vec<_> = operands.iter().map(|operand| oracle(operand).bits()).collect();
    assert!(oracle(ours) == *expected, "wrong for operands of {bits:?} bits");
}
