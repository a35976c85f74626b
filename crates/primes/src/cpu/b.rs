//! B: one sieve runs up through the quotients x/p, and another down through the primes p.

use std::ops::Range;

use residuum_lanes::simd::Simd;

use crate::divide::saturating;
use crate::gourdon::{Leaves, Tally, b};
use crate::ranks::Ranks;
use crate::sieve::Sieve;
use crate::wheel::{self, SPAN};

/// The sieve of the primes p steps back by at least this many words, to repay its start.
const LEAST_STEP: u64 = 1 << 12;

pub fn tally<S: Simd>(simd: S, leaves: &Leaves, words: Range<u64>) -> Tally {
    let parameters = &leaves.parameters;
    let lowest = b::primes_for(parameters, &words).start() / SPAN;
    let (mut tally, mut scratch) = (Tally::default(), Vec::new());
    let (mut held_from, mut held) = (parameters.square_root() / SPAN + 1, Vec::new());
    let mut sieve = Sieve::new(&leaves.sieving, words);
    while let Some((first, segment)) = sieve.next_segment() {
        let primes = b::primes_for(parameters, &(first..first + segment.len() as u64));
        let (least, greatest) = (*primes.start(), *primes.end());
        if !primes.is_empty() && least / SPAN < held_from {
            let end = greatest / SPAN + 1;
            held_from = end.saturating_sub(LEAST_STEP).clamp(lowest, least / SPAN);
            held.resize((end - held_from) as usize, 0);
            Sieve::fill(&leaves.sieving, held_from, &mut held);
        }
        let part = simd.vectorize(
            #[inline(always)]
            || {
                let ranks = Ranks::new(segment, &mut scratch);
                let (mut sum, mut weight) = (0, 0);
                for prime in wheel::numbers(held_from, &held, least, greatest) {
                    sum += u64::from(ranks.up_to(saturating(parameters.x(), prime) - first * SPAN));
                    weight += 1;
                }
                Tally::single(sum.into(), ranks.total().into(), weight)
            },
        );
        tally.append(&part);
    }
    tally
}
