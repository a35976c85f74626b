//! The residues by which products are checked.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use num_modular::{ModularCoreOps, ModularPow};
use residuum_device::CopyThreads;
use residuum_word::{is_prime, prime_factors};

/// The limbs in a step. With the running sum's two they make eight products below 2^125, and one
/// limb.
const BLOCK: usize = 7;

/// The candidates for a [`wrap_divisor`]. With more, fewer moduli lack one but the search is slower.
const CANDIDATES: u64 = 64;

/// A number modulo each of a checksum's moduli.
pub(super) type Residues = [u64; 2];

/// The moduli that a product is checked by.
#[derive(Clone, Copy, Debug)]
pub(super) struct Checksum {
    /// One below 2^61, and 2^64 − 1 or else 1.
    moduli: [u64; 2],
    /// The powers of 2^64 modulo the first modulus.
    powers: [u64; BLOCK + 2],
}

/// A divisor of 2^`bits` − 1, where `bits` is 64 times an odd number, such that `bits` is the least
/// power of two that is 1 modulo both it and 2^64 − 1. So no two wrong bits cancel under both.
pub(super) fn wrap_divisor(bits: u64) -> Option<u64> {
    let odd = bits / 64;
    let mut candidates = (1..=CANDIDATES).map(|multiple| 2 * multiple * odd + 1);
    candidates.find(|divisor| {
        let is_period = |bits: u64| 2.powm(bits, divisor) == 1;
        is_period(bits) && !prime_factors(odd.into()).iter().any(|&p| is_period(bits / p as u64))
    })
}

impl Checksum {
    /// A 61-bit prime, drawn at random once in a process. A wrong product of n bits has at most n/60
    /// such factors in its error, among 2^54.
    pub fn prime() -> Self {
        static PRIME: LazyLock<Checksum> = LazyLock::new(|| {
            let random = RandomState::new();
            let mut candidates = (0_u64..).map(|draw| random.hash_one(draw) >> 3 | 1 << 60 | 1);
            let prime = candidates.find(|&candidate| is_prime(candidate.into()));
            Checksum::new([prime.expect("the draws never end"), 1])
        });
        *PRIME
    }

    /// A wrapped product can be checked only by divisors of its own modulus: its [`wrap_divisor`],
    /// and 2^64 − 1.
    pub fn wrapped(divisor: u64) -> Self {
        Self::new([divisor, u64::MAX])
    }

    fn new(moduli: [u64; 2]) -> Self {
        let mut powers = [1; BLOCK + 2];
        for at in 1..powers.len() {
            powers[at] = reduce(u128::from(powers[at - 1]) << 64, moduli[0]);
        }
        Self { moduli, powers }
    }

    /// The prime, or the divisor.
    pub fn modulus(self) -> u64 {
        self.moduli[0]
    }

    pub fn is_for_wrapped(self) -> bool {
        self.moduli[1] > 1
    }

    pub fn of(self, limbs: &[u64], copy_threads: &CopyThreads) -> Residues {
        let of_part = |part: &[u64]| {
            let sum = if self.is_for_wrapped() { sum(part) } else { 0 };
            [reduce(self.weighted_sum(part), self.moduli[0]), reduce(sum, self.moduli[1])]
        };
        copy_threads.fold(limbs, of_part, |len, part, rest| {
            [0, 1].map(|at| {
                let modulus = &self.moduli[at];
                let shift = reduce(1 << 64, *modulus).powm(len as u64, modulus);
                rest[at].mulm(shift, modulus).addm(part[at], modulus)
            })
        })
    }

    pub fn of_product(self, [a, b]: [Residues; 2]) -> Residues {
        [0, 1].map(|at| a[at].mulm(b[at], &self.moduli[at]))
    }

    /// Something congruent to the number, modulo the first modulus.
    fn weighted_sum(&self, limbs: &[u64]) -> u128 {
        let (blocks, rest) = limbs.as_chunks::<BLOCK>();
        let mut top = [0; BLOCK];
        top[..rest.len()].copy_from_slice(rest);
        let times = |limb: u64, power: usize| u128::from(limb) * u128::from(self.powers[power]);
        let step = |above: u128, block: &[u64; BLOCK]| {
            let own = (1..BLOCK).fold(block[0].into(), |sum: u128, at| sum + times(block[at], at));
            own + times(above as u64, BLOCK) + times((above >> 64) as u64, BLOCK + 1)
        };
        blocks.iter().rfold(step(0, &top), step)
    }
}

fn sum(limbs: &[u64]) -> u128 {
    // Two sums of halves cannot overflow, and fill SIMD lanes.
    let (low, high) = limbs.iter().fold((0_u64, 0_u64), |(low, high), limb| {
        (low + (limb & 0xffff_ffff), high + (limb >> 32))
    });
    u128::from(low) + (u128::from(high) << 32)
}

fn reduce(value: u128, modulus: u64) -> u64 {
    (value % u128::from(modulus)) as u64
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use dashu_int::UBig;

    use super::super::shape::modulus_within;
    use super::*;

    #[test]
    fn the_greatest_limbs_do_not_overflow() {
        let copy_threads = &CopyThreads::new(3);
        for length in (0..40).chain([100_003]) {
            for limbs in
                [vec![u64::MAX; length], (1..=length as u64).map(|at| u64::MAX / at).collect()]
            {
                for checksum in [Checksum::prime(), Checksum::wrapped(1_000_003)] {
                    let expected = checksum.moduli.map(|it| UBig::from_words(&limbs) % it);
                    assert_eq!(checksum.of(&limbs, copy_threads), expected);
                }
            }
        }
    }

    #[test]
    fn no_two_bits_of_a_wrapped_product_cancel() {
        for bits in (2000..12_000).step_by(1500).map(modulus_within) {
            let moduli = Checksum::wrapped(wrap_divisor(bits).unwrap()).moduli;
            assert!(moduli.iter().all(|&modulus| UBig::ones(bits as usize) % modulus == 0));
            let mut errors = HashSet::new();
            for bit in 0..bits as usize {
                let more = moduli.map(|modulus| (UBig::ONE << bit) % modulus);
                let less = [0, 1].map(|at| moduli[at] - more[at]);
                assert!(errors.insert(more) && errors.insert(less), "{bit} of {bits}");
            }
        }
    }
}
