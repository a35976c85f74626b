//! Applies the patterns of small primes, a few registers at a time.

use crate::pattern::{Pattern, groups};

/// The words that are held in registers while patterns are applied.
pub const CHUNK: usize = 32;
const CHUNK_BYTES: usize = 8 * CHUNK;

/// Primes below this have patterns. One costs four to eight loads a chunk, against 2048/p stores.
const PATTERN_PRIMES: u32 = 256;
/// Longer periods would save loads, but all the patterns must share the first-level cache.
const LONGEST_PERIOD: u64 = 4096;

/// A pattern from which a chunk can be read at any phase.
pub struct Stencil {
    pattern: Pattern,
    /// What a chunk adds to the phase.
    step: usize,
}

impl Stencil {
    pub fn new(primes: &[u32]) -> Self {
        let pattern = Pattern::new(primes, |period| period + CHUNK_BYTES);
        Self { step: CHUNK_BYTES % pattern.period, pattern }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.pattern.bytes
    }

    pub fn phase(&self, word: u64) -> usize {
        (8 * word % self.pattern.period as u64) as usize
    }

    /// Crosses off in `chunk`, and moves `phase` on to the next.
    #[inline(always)]
    pub fn apply(&self, chunk: &mut [u64; CHUNK], phase: &mut usize) {
        let (marks, _) = self.pattern.bytes[*phase..][..CHUNK_BYTES].as_chunks();
        for (word, marks) in chunk.iter_mut().zip(marks) {
            *word &= u64::from_le_bytes(*marks);
        }
        let next = *phase + self.step;
        *phase = next.min(next.wrapping_sub(self.pattern.period));
    }
}

/// The patterns that a plain sieve starts from.
pub struct Presieve {
    pub stencils: Vec<Stencil>,
    /// How many of the primes the patterns cover.
    pub covered: usize,
}

impl Presieve {
    /// `primes` start at 7.
    pub fn new(primes: &[u32]) -> Self {
        let covered = primes.partition_point(|&prime| prime < PATTERN_PRIMES);
        let stencils = groups(&primes[..covered], LONGEST_PERIOD).map(Stencil::new).collect();
        Self { stencils, covered }
    }

    /// Crosses off in `chunks`, which start at word `first`.
    #[inline(always)]
    pub fn apply(&self, first: u64, chunks: &mut [[u64; CHUNK]]) {
        let mut phases: Vec<_> = self.stencils.iter().map(|stencil| stencil.phase(first)).collect();
        for chunk in chunks {
            let mut held = *chunk;
            for (stencil, phase) in self.stencils.iter().zip(&mut phases) {
                stencil.apply(&mut held, phase);
            }
            *chunk = held;
        }
    }
}
