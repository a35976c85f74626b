//! A and C: the table of π is made a segment at a time, and each run looks up its leaves there.

use std::ops::Range;

use residuum_lanes::simd::Simd;

use super::lookup::Lookup;
use crate::gourdon::{Leaves, Tally, Term};
use crate::ranks::Ranks;
use crate::sieve::Sieve;

pub fn tally<S: Simd>(simd: S, leaves: &Leaves, term: Term, words: Range<u64>) -> Tally {
    let (mut tally, mut scratch) = (Tally::default(), Vec::new());
    let mut sieve = Sieve::new(&leaves.sieving, words);
    while let Some((first, segment)) = sieve.next_segment() {
        let words = first..first + segment.len() as u64;
        let part = simd.vectorize(
            #[inline(always)]
            || {
                let ranks = Ranks::new(segment, &mut scratch);
                let mut lookup = Lookup::new(simd, ranks, first);
                let (mut sum, mut weight) = (0, 0);
                for run in leaves.runs_from(term, first) {
                    for (indices, times) in run.within(&leaves.primes, &words) {
                        let divisors = &leaves.primes.list[indices];
                        if !divisors.is_empty() {
                            sum += i128::from(times * lookup.sum(run.n, divisors));
                            weight += times * divisors.len() as u64;
                        }
                    }
                }
                Tally::single(sum, ranks.total().into(), weight as i64)
            },
        );
        tally.append(&part);
    }
    tally
}
