//! The processor's sieve.

use residuum_lanes::Scalar;
use residuum_lanes::simd::{Simd, WithSimd};

use crate::level::Batch;
use crate::sieve::{self, Sieve};

/// 32 KiB of bits.
pub(super) const SEGMENT_LENGTH: u32 = 1 << 18;
const WORDS: usize = SEGMENT_LENGTH as usize / 64;

/// The segments of one batch, in order.
pub(super) struct Segments<'a> {
    sieve: &'a Sieve,
    /// Where each prime first strikes in the next segment.
    offsets: Vec<u32>,
    /// For each patterned prime r, the r words after which its strikes repeat, and more to fill a run.
    patterns: Vec<Vec<u64>>,
    /// A set bit for each candidate that is struck out.
    struck: Box<[u64; WORDS]>,
}

/// Patterns are laid down in runs of this many words.
const RUN: usize = 64;

impl<'a> Segments<'a> {
    pub fn new(sieve: &'a Sieve, batch: &Batch) -> Self {
        let root = |(&prime, &multiplier): (&u32, &u32)| {
            let first = (batch.first % u128::from(prime)) as u64;
            (first * u64::from(multiplier) % u64::from(prime)) as u32
        };
        let offsets: Vec<_> = sieve.primes.iter().zip(&sieve.multipliers).map(root).collect();
        let pattern = |(&prime, &offset): (&u32, &u32)| {
            let next = |&offset: &u32| Some(sieve::advance::<Scalar>(offset, 64 % prime, prime));
            let bits = sieve::pattern(prime);
            let words = std::iter::successors(Some(offset), next).map(|offset| bits << offset);
            words.take(prime as usize + RUN).collect()
        };
        let patterns = sieve.patterned().iter().zip(&offsets).map(pattern).collect();
        Self { sieve, offsets, patterns, struck: Box::new([0; WORDS]) }
    }

    /// The 32 bits from a multiple of 32 in the latest segment.
    pub fn window(&self, at: u32) -> u32 {
        (self.struck[at as usize / 64] >> (at % 64)) as u32
    }

    #[inline(always)]
    fn strike(&mut self, start: u32, length: u32) {
        let runs = self.struck.as_chunks_mut::<RUN>().0;
        for (index, run) in
            runs.iter_mut().take(length.div_ceil(64 * RUN as u32) as usize).enumerate()
        {
            let word = start / 64 + (index * RUN) as u32;
            *run = [0; RUN];
            for (pattern, &prime) in self.patterns.iter().zip(&self.sieve.primes) {
                let pattern = &pattern[(word % prime) as usize..][..RUN];
                run.iter_mut().zip(pattern).for_each(|(word, bits)| *word |= bits);
            }
        }

        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.struck[..]);
        let bytes = &mut bytes[..length.div_ceil(8) as usize];
        let primes = self.sieve.primes.iter().zip(&mut self.offsets).skip(self.patterns.len());
        for (&prime, offset) in primes {
            *offset = strike_with(bytes, prime as usize, *offset as usize) as u32;
        }
        if !length.is_multiple_of(64) {
            self.struck[length as usize / 64] |= u64::MAX << (length % 64);
        }
    }
}

/// Sets every `prime`th bit from `bit` on, and gives how far past the end the next one lies.
#[inline(always)]
fn strike_with(bytes: &mut [u8], prime: usize, mut bit: usize) -> usize {
    const { assert!(cfg!(target_endian = "little"), "the bytes are read as words") };
    // Eight strikes span `prime` bytes, and each keeps its place and its mask from span to span.
    if 4 * prime < bytes.len() {
        let places: [_; 8] = std::array::from_fn(|i| (bit % 8 + i * prime) / 8);
        let masks: [_; 8] = std::array::from_fn(|i| 1u8 << ((bit + i * prime) % 8));
        for span in bytes[bit / 8..].chunks_exact_mut(prime) {
            for (place, mask) in places.into_iter().zip(masks) {
                span[place] |= mask;
            }
            bit += 8 * prime;
        }
    }
    while let Some(byte) = bytes.get_mut(bit / 8) {
        *byte |= 1 << (bit % 8);
        bit += prime;
    }
    bit - 8 * bytes.len()
}

/// Sieves the `length` candidates from `start`, lists the survivors in `indices`, and counts them
/// afresh.
pub(super) struct Next<'a, 'b> {
    pub segments: &'a mut Segments<'b>,
    pub start: u32,
    pub length: u32,
    pub indices: &'a mut Vec<i64>,
}

impl WithSimd for Next<'_, '_> {
    type Output = u32;

    fn with<S: Simd>(self, simd: S) -> u32 {
        let Self { segments, start, length, indices } = self;
        simd.vectorize(
            #[inline(always)]
            || {
                segments.strike(start, length);
                let words = &segments.struck[..length.div_ceil(64) as usize];
                indices.clear();
                for (first, word) in (i64::from(start)..).step_by(64).zip(words) {
                    let mut left = !word;
                    indices.extend((0..left.count_ones()).map(|_| {
                        let bit = left.trailing_zeros();
                        left &= left - 1;
                        first + i64::from(bit)
                    }));
                }
                words.iter().map(|word| word.count_zeros()).sum()
            },
        )
    }
}
