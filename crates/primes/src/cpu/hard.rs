//! D: a segment goes through the stages in turn. Each counts its leaves, then crosses off its prime.

use std::ops::Range;

use residuum_lanes::simd::Simd;

use super::lookup::Lookup;
use crate::divide::{QUOTIENT_LIMIT, joined, saturating};
use crate::gourdon::{Leaves, PRESIEVED, SieveStage, Tally, weight};
use crate::host::parts;
use crate::ranks::Ranks;
use crate::sieve::{CHUNK, Stencil, first_hits};
use crate::wheel::{self, SPAN, UP_TO};

/// The chunks of a segment, which fill the first-level cache.
const CHUNKS: usize = 128;
const WORDS: usize = CHUNKS * CHUNK;
const BYTES: usize = 8 * WORDS;
/// From this many leaves on, a stage counts every word once and for all.
const DENSE: usize = 128;

/// Below this prime, applying a pattern and counting afresh beats crossing off with counters.
const fn pattern_limit(lanes: usize) -> u32 {
    if lanes >= 8 { 768 } else { 192 }
}

/// A segment, with a count of the bits in each chunk.
#[repr(align(64))]
struct Segment {
    /// One more chunk, always empty, takes the hits that fall past the end.
    chunks: [[u64; CHUNK]; CHUNKS + 1],
    counts: [u32; CHUNKS + 1],
}

impl Segment {
    /// Starts `words` with only the presieved primes crossed off.
    #[inline(always)]
    fn start(&mut self, presieved: &Stencil, words: &Range<u64>) {
        let (used, rest) =
            self.chunks.as_flattened_mut().split_at_mut((words.end - words.start) as usize);
        used.fill(u64::MAX);
        rest.fill(0);
        self.apply(presieved, words.start);
    }

    #[inline(always)]
    fn apply(&mut self, stencil: &Stencil, first: u64) {
        let mut phase = stencil.phase(first);
        for (chunk, count) in self.chunks[..CHUNKS].iter_mut().zip(&mut self.counts) {
            let mut held = *chunk;
            stencil.apply(&mut held, &mut phase);
            *count = wheel::count_ones(&held) as u32;
            *chunk = held;
        }
    }

    /// Crosses off the multiples of `prime`, and moves `hits` on to the next segment.
    #[inline(always)]
    fn cross(&mut self, prime: u32, hits: &mut [u32; 8]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(self.chunks.as_flattened_mut());
        let mut start = 0;
        while start < BYTES as u32 {
            for (bit, &hit) in hits.iter().enumerate() {
                let at = (start + hit).min(BYTES as u32) as usize;
                let byte = bytes[at];
                bytes[at] = byte & !(1 << bit);
                self.counts[at / (8 * CHUNK)] -= u32::from(byte >> bit & 1);
            }
            start += prime;
        }
        for hit in hits {
            let next = *hit + start - BYTES as u32;
            *hit = next.min(next.wrapping_sub(prime));
        }
    }

    #[inline(always)]
    fn total(&self) -> u32 {
        self.counts[..CHUNKS].iter().sum()
    }

    /// The bits set up to `number`. Both sums have a fixed length, so that they have no branches.
    #[inline(always)]
    fn up_to(&self, number: u64) -> i64 {
        let word = (number / SPAN) as usize;
        let (chunk, word) = (word / CHUNK, word % CHUNK);
        let words = &self.chunks[chunk];
        let (mut before, mut within) = (0, 0);
        for (index, &count) in (0..).zip(&self.counts[..CHUNKS]) {
            before += count & u32::from(index < chunk as u32).wrapping_neg();
        }
        for (index, &bits) in words.iter().enumerate() {
            within += u64::from((bits & u64::from(index < word).wrapping_neg()).count_ones());
        }
        let last = (words[word] & UP_TO[(number % SPAN) as usize]).count_ones();
        i64::from(before + last) + within as i64
    }
}

pub fn tally<S: Simd>(simd: S, leaves: &Leaves, words: Range<u64>) -> Tally {
    let stages = leaves.stages_from(words.start);
    let patterned = stages.iter().take_while(|stage| stage.prime < pattern_limit(S::WIDTH));
    let stencils: Vec<_> = patterned.map(|stage| Stencil::new(&[stage.prime])).collect();
    let mut hits: Vec<_> = stages.iter().map(|it| first_hits(it.prime, words.start)).collect();
    let mut segment = Segment { chunks: [[0; CHUNK]; CHUNKS + 1], counts: [0; CHUNKS + 1] };
    let (mut tally, mut scratch) = (Tally::zeros(stages.len()), Vec::new());
    simd.vectorize(
        #[inline(always)]
        || {
            for words in parts(words, WORDS as u64) {
                segment.start(&leaves.presieved, &words);
                for (index, stage) in leaves.stages_from(words.start).iter().enumerate() {
                    let found = StageLeaves::new(leaves, index, stage, &words);
                    let (sum, weight) = found.sum(simd, &segment, &mut scratch);
                    tally.add(index, sum, segment.total().into(), weight);
                    match stencils.get(index) {
                        Some(stencil) => segment.apply(stencil, words.start),
                        None => segment.cross(stage.prime, &mut hits[index]),
                    }
                }
            }
        },
    );
    tally
}

/// The leaves of one stage in one segment.
struct StageLeaves<'a> {
    n: [u32; 3],
    words: &'a Range<u64>,
    /// The place of the stage's prime among all primes.
    rank: i16,
    primes: &'a [u32],
    composites: &'a [u32],
    keys: &'a [i16],
}

impl<'a> StageLeaves<'a> {
    #[inline(always)]
    fn new(leaves: &'a Leaves, index: usize, stage: &SieveStage, words: &'a Range<u64>) -> Self {
        let (primes, composites) = stage.within(&leaves.primes, &leaves.composites, words);
        Self {
            n: stage.n,
            words,
            rank: (PRESIEVED + index).min(i16::MAX as usize) as i16,
            primes: &leaves.primes.list[primes],
            composites: &leaves.composites.numbers[composites.clone()],
            keys: &leaves.composites.keys[composites],
        }
    }

    /// The sum of the leaves' signed ranks, and of their signs.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, segment: &Segment, scratch: &mut Vec<u32>) -> (i64, i64) {
        let Self { n, words, rank, primes, composites, keys } = *self;
        let signs: i32 = keys.iter().map(|&key| i32::from(weight(key, rank))).sum();
        let mut sum = 0;
        if primes.len() + composites.len() >= DENSE && words.end <= QUOTIENT_LIMIT / SPAN {
            let sieve = &segment.chunks.as_flattened()[..(words.end - words.start) as usize];
            let mut lookup = Lookup::new(simd, Ranks::new(sieve, scratch), words.start);
            sum += lookup.sum(n, primes) as i64;
            sum += lookup.weighted_sum(n, composites, keys, |key| weight(key, rank));
        } else {
            let (n, low) = (joined(n), words.start * SPAN);
            for &prime in primes {
                sum += segment.up_to(saturating(n, prime.into()) - low);
            }
            for (&composite, &key) in composites.iter().zip(keys) {
                let count = segment.up_to(saturating(n, composite.into()) - low);
                sum += count * i64::from(weight(key, rank));
            }
        }
        (sum, primes.len() as i64 + i64::from(signs))
    }
}
