//! D: the hard leaves. Each needs φ(x/pm, π(p) − 1), which is a count in a sieve from which the
//! primes below p have been crossed off.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::composites::Composites;
use super::primes::PrimeTable;
use super::{PRESIEVED, Parameters, easy};
use crate::divide::{joined, limbs, saturating};
use crate::wheel::SPAN;

/// The hard leaves of one prime p. Kernels read it as it lies.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SieveStage {
    /// x/p.
    pub n: [u32; 3],
    pub prime: u32,
    /// The start and end of the cofactors m in the list of primes.
    pub primes: [u32; 2],
    /// The start and end of the cofactors in the list of composites, not all of which have leaves.
    pub composites: [u32; 2],
}

impl SieveStage {
    /// The places of the primes and composites whose leaves fall in `words`.
    #[inline(always)]
    pub fn within(
        &self,
        primes: &PrimeTable,
        composites: &Composites,
        words: &Range<u64>,
    ) -> (Range<usize>, Range<usize>) {
        let n = joined(self.n);
        let primes = primes.dividing_into(n, words, self.primes[0]..self.primes[1]);
        let [start, end] = self.composites.map(|place| place as usize);
        let greatest = saturating(n, words.start * SPAN);
        if start == end || greatest < composites.numbers[start].into() {
            return (primes, 0..0);
        }
        let end = composites.above(start..end, greatest);
        (primes, composites.above(start..end, saturating(n, words.end * SPAN))..end)
    }
}

/// The word after the last leaf.
pub fn end(parameters: &Parameters) -> u64 {
    saturating(parameters.x(), parameters.z()) / SPAN + 1
}

/// A stage for each prime from 23 to x^(1/4), past which no leaf is hard.
pub fn stages(
    parameters: &Parameters,
    primes: &PrimeTable,
    composites: &Composites,
) -> Vec<SieveStage> {
    let stage = |place: usize| {
        let prime = u64::from(primes.list[place]);
        let hard = easy::hard_places(parameters, primes, prime);
        let tier = composites.tier(place + 1);
        let first = composites.above(tier.clone(), (parameters.z() / prime).max(prime * prime));
        SieveStage {
            n: limbs(parameters.x() / u128::from(prime)),
            prime: prime as u32,
            primes: [hard.start as u32, hard.end as u32],
            composites: [first as u32, tier.end as u32],
        }
    };
    (PRESIEVED..primes.pi(parameters.square_root().isqrt())).map(stage).collect()
}

#[cfg(test)]
mod tests {
    use super::super::Term;
    use super::super::testing::{Definitions, check_term};

    #[test]
    fn d_agrees_with_its_definition() {
        check_term(Term::D, |it: &Definitions| it.sum_of_leaves(|_, is_easy| !is_easy));
    }
}
