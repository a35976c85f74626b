//! The primes that a sieve crosses off with.

use residuum_lanes::simd::Level;

use super::Sieve;
use super::presieve::Presieve;
use crate::host::Host;
use crate::wheel::{self, OFFSETS, SPAN};

/// Primes above this are *large*: they seldom hit a segment, and are kept only as bits.
pub const LARGE: u32 = 1 << 21;
/// A sieve that ends before this word needs no large prime.
pub const LISTED_REACH: u64 = (LARGE as u64).pow(2) / SPAN;
/// The table starts from this many words, found by trial division. They hold every prime that has a
/// pattern.
const SEED_WORDS: u64 = 4;

/// All that is needed to sieve up to some word.
pub struct SievingPrimes {
    /// The primes themselves as a sieve from zero. A sieve crosses them off too, and copies them
    /// back from here.
    pub table: Vec<u64>,
    /// The primes from 7 on that are not large.
    pub listed: Vec<u32>,
    pub presieve: Presieve,
    pub level: Level,
    /// The word before which these primes suffice.
    pub reach: u64,
}

/// The greatest prime factor that a sieve needs if it ends before word `end`.
pub fn root(end: u64) -> u32 {
    end.saturating_mul(SPAN).isqrt() as u32
}

impl SievingPrimes {
    /// The primes for sieves that end before word `end`.
    pub fn new(end: u64, host: &Host) -> Self {
        let words = u64::from(root(end)) / SPAN + 1;
        let table = match words {
            ..=SEED_WORDS => (0..SEED_WORDS).map(by_trial_division).collect(),
            _ => table(words, host),
        };
        let listed: Vec<_> = wheel::numbers(0, &table, 0, LARGE.into()).map(|p| p as u32).collect();
        Self { presieve: Presieve::new(&listed), table, listed, level: host.level, reach: end }
    }

    /// The listed primes that a sieve needs if it ends before word `end`.
    pub fn needed(&self, end: u64) -> &[u32] {
        &self.listed[..self.listed.partition_point(|&prime| prime <= root(end))]
    }

    /// The words of the table among the `len` from word `first` on.
    pub fn known(&self, first: u64, len: usize) -> &[u64] {
        let known = &self.table[first.min(self.table.len() as u64) as usize..];
        &known[..len.min(known.len())]
    }
}

/// The first `words` words of the sieve.
pub fn table(words: u64, host: &Host) -> Vec<u64> {
    const PART: usize = 1 << 16;
    let primes = SievingPrimes::new(words, host);
    let mut table = vec![0; words as usize];
    let parts = (0..).step_by(PART).zip(table.chunks_mut(PART));
    host.map(parts, |(first, part)| Sieve::fill(&primes, first, part));
    table
}

fn by_trial_division(word: u64) -> u64 {
    let is_prime = |n: u64| n > 1 && (7..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    let bit = |bit: usize| u64::from(is_prime(word * SPAN + u64::from(OFFSETS[bit]))) << bit;
    (0..64).map(bit).sum()
}
