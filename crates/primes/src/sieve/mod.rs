//! The segmented sieve of Eratosthenes, with one method for each size of prime.
//!
//! The smallest have patterns. Listed primes cross off whole *turns* of the wheel: p bytes, with one
//! hit on each of the eight bits, at fixed offsets. A turn may run past the segment into slack that
//! becomes the start of the next, so the loops have no edges. Large primes keep no state, and are
//! paid for by a longer segment. If there is no memory for them, a primality test takes their place.

mod presieve;
mod primes;

use std::borrow::Borrow;
use std::ops::Range;

use residuum_lanes::Scalar;

pub use self::presieve::{CHUNK, Stencil};
pub use self::primes::{LARGE, LISTED_REACH, SievingPrimes, root, table};
use crate::host::vectorized;
use crate::wheel::{self, RESIDUES, SPAN, first_multiple};

/// Small primes work through this many bytes at a time, in the first-level cache.
const INNER_BYTES: usize = 32 << 10;
/// The greatest small prime: it still makes a few turns in each inner block.
const SMALL: u32 = 8 << 10;
/// The other listed primes work through this many, in the second-level cache.
const OUTER_BYTES: u64 = 256 << 10;
/// Bounds each thread's memory, at the price of more passes over the large primes.
const LONGEST_SEGMENT_BYTES: u64 = 32 << 20;

/// The bytes of a prime's next hit on each bit, counted from word `first`.
#[inline(always)]
pub fn first_hits(prime: u32, first: u64) -> [u32; 8] {
    let phase = (8 * first % u64::from(prime)) as u32;
    let mut hits = [0; 8];
    for residue in RESIDUES {
        let (byte, bit) = first_multiple(Scalar, prime, residue, phase);
        hits[bit as usize % 8] = byte;
    }
    hits
}

struct Turn {
    prime: u32,
    /// Where the next turn starts in the segment.
    start: u32,
    hits: [u32; 8],
}

impl Turn {
    /// Crosses off the turns that start before byte `end`.
    #[inline(always)]
    fn cross(&mut self, bytes: &mut [u8], end: usize) {
        let (prime, mut start) = (self.prime as usize, self.start as usize);
        // The minimum changes nothing, but spares the loop its bounds checks.
        let last = prime.saturating_sub(1);
        let hits = self.hits.map(|hit| (hit as usize).min(last));
        while start < end {
            let turn = &mut bytes[start..=start + last];
            for (bit, hit) in hits.into_iter().enumerate() {
                turn[hit] &= !(1 << bit);
            }
            start += prime;
        }
        self.start = start as u32;
    }
}

/// Gives the primes in a range of words, a segment at a time.
pub struct Sieve<P> {
    primes: P,
    left: Range<u64>,
    /// A segment, then slack for the longest turn.
    buffer: Vec<u64>,
    segment: usize,
    turns: Vec<Turn>,
    is_started: bool,
}

impl<'a> Sieve<&'a SievingPrimes> {
    /// Sieves `words`, which start at word `first`.
    pub fn fill(primes: &'a SievingPrimes, first: u64, words: &mut [u64]) {
        let mut sieve = Sieve::new(primes, first..first + words.len() as u64);
        while let Some((start, segment)) = sieve.next_segment() {
            words[(start - first) as usize..][..segment.len()].copy_from_slice(segment);
        }
    }

    /// The length of a segment in a sieve that ends before word `end`.
    pub fn segment_words(end: u64) -> u64 {
        let bytes = match root(end) {
            root @ ..=LARGE => outer_bytes(root),
            root => (u64::from(root) / 4).clamp(2 * u64::from(LARGE), LONGEST_SEGMENT_BYTES),
        };
        bytes.next_power_of_two() / 8
    }

    /// The most memory that a sieve takes if it ends before word `end`.
    pub fn footprint(end: u64) -> u64 {
        let listed = u64::from(root(end).min(LARGE));
        8 * Self::segment_words(end) + listed + most_primes(listed) * size_of::<Turn>() as u64
    }
}

/// At least π(n): Rosser and Schoenfeld's bound is 1.26·n/ln n, or 1.82·n/log₂ n.
pub fn most_primes(n: u64) -> u64 {
    2 * n / u64::from(n.max(2).ilog2())
}

/// Long enough that every listed prime up to `root` makes a turn.
fn outer_bytes(root: u32) -> u64 {
    u64::from(root.min(LARGE)).next_power_of_two().max(OUTER_BYTES)
}

impl<P: Borrow<SievingPrimes>> Sieve<P> {
    pub fn new(primes: P, words: Range<u64>) -> Self {
        let sieving = primes.borrow();
        let listed = sieving.needed(words.end).get(sieving.presieve.covered..).unwrap_or_default();
        let turn = |&prime: &u32| Turn { prime, start: 0, hits: first_hits(prime, words.start) };
        let turns = listed.iter().map(turn).collect();
        let segment = Sieve::segment_words(words.end.min(sieving.reach));
        let segment = (segment.min(words.end - words.start) as usize).next_multiple_of(CHUNK);
        let slack = listed.last().map_or(0, |prime| prime.div_ceil(8) as usize);
        let buffer = vec![u64::MAX; segment + slack];
        Self { primes, left: words, buffer, segment, turns, is_started: false }
    }

    /// The next segment, after the number of its first word.
    pub fn next_segment(&mut self) -> Option<(u64, &[u64])> {
        if self.left.is_empty() {
            return None;
        }
        if std::mem::replace(&mut self.is_started, true) {
            let slack = self.buffer.len() - self.segment;
            self.buffer.copy_within(self.segment.., 0);
            self.buffer[slack..].fill(u64::MAX);
            self.turns.iter_mut().for_each(|turn| turn.start -= 8 * self.segment as u32);
        }
        let first = self.left.start;
        let len = (self.left.end - first).min(self.segment as u64) as usize;
        self.left.start += len as u64;

        let primes = self.primes.borrow();
        let outer = outer_bytes(root(self.left.end)) as usize / 8;
        for start in (0..len).step_by(outer) {
            let block = start..len.min(start + outer).next_multiple_of(CHUNK);
            let (chunks, _) = self.buffer[block.clone()].as_chunks_mut();
            vectorized(
                primes.level,
                #[inline(always)]
                || primes.presieve.apply(first + start as u64, chunks),
            );
            cross_listed(&mut self.turns, bytemuck::cast_slice_mut(&mut self.buffer), block);
        }
        let segment = &mut self.buffer[..len];
        match first + len as u64 <= primes.reach {
            true => cross_large(primes, first, segment),
            false => test_survivors(first, segment),
        }
        let known = primes.known(first, len);
        segment[..known.len()].copy_from_slice(known);
        Some((first, segment))
    }

    /// The segment that was given last, and perhaps words after it that mean nothing.
    pub fn current(&self) -> &[u64] {
        &self.buffer
    }
}

fn cross_listed(turns: &mut [Turn], bytes: &mut [u8], words: Range<usize>) {
    let (small, medium) = turns.split_at_mut(turns.partition_point(|turn| turn.prime <= SMALL));
    let end = 8 * words.end;
    for start in (8 * words.start..end).step_by(INNER_BYTES) {
        small.iter_mut().for_each(|turn| turn.cross(bytes, end.min(start + INNER_BYTES)));
    }
    medium.iter_mut().for_each(|turn| turn.cross(bytes, end));
}

/// From each residue modulo 30 to the next that is prime to 30.
const GAPS: [u8; 30] = {
    let (mut gaps, mut residue, mut next) = ([0; 30], 0, 0);
    while residue < 30 {
        next += (next < 8 && RESIDUES[next] == residue) as usize;
        gaps[residue as usize] = (if next < 8 { RESIDUES[next] } else { 31 } - residue) as u8;
        residue += 1;
    }
    gaps
};

fn cross_large(primes: &SievingPrimes, first: u64, segment: &mut [u64]) {
    let (low, span) = (first * SPAN, segment.len() as u64 * SPAN);
    let greatest = root(first + segment.len() as u64).into();
    wheel::numbers(0, &primes.table, u64::from(LARGE) + 1, greatest).for_each(|prime| {
        let mut cofactor = low / prime % 30;
        let mut offset = (low % prime).wrapping_neg();
        loop {
            let gap = u64::from(GAPS[cofactor as usize]);
            offset = offset.wrapping_add(gap * prime);
            if offset >= span {
                break;
            }
            segment[(offset / SPAN) as usize] &= !(1 << (offset % SPAN * 4 / 15));
            cofactor = (cofactor + gap) % 30;
        }
    });
}

/// Crosses off every composite that the listed primes have left.
fn test_survivors(first: u64, segment: &mut [u64]) {
    for (word, bits) in (first..).zip(segment) {
        *bits &= wheel::mask(word, 0, u64::MAX);
        let survivors = wheel::Numbers { word, bits: *bits };
        for composite in survivors.filter(|&n| !residuum_word::is_prime(n.into())) {
            *bits &= !(1 << (composite % SPAN * 4 / 15));
        }
    }
}
