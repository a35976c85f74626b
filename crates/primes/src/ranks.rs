//! A sieve with running counts, which tells in two loads how many of its numbers lie up to any one.

use crate::wheel::{SPAN, UP_TO};

/// Words of a sieve, which have fewer than 2^32 bits set.
#[derive(Clone, Copy)]
pub struct Ranks<'a> {
    pub words: &'a [u64],
    /// The bits set before each word.
    pub before: &'a [u32],
}

impl<'a> Ranks<'a> {
    /// Counts `words` into `scratch`.
    #[inline(always)]
    pub fn new(words: &'a [u64], scratch: &'a mut Vec<u32>) -> Self {
        if scratch.len() < words.len() {
            scratch.resize(words.len(), 0);
        }
        let before = &mut scratch[..words.len()];
        let mut count = 0;
        for (before, word) in before.iter_mut().zip(words) {
            *before = count;
            count += word.count_ones();
        }
        Self { words, before }
    }

    /// The bits set for offsets up to `offset` in word `word`, and in all the words before.
    #[inline(always)]
    pub fn at(self, word: usize, offset: u8) -> u32 {
        self.before[word] + (self.words[word] & UP_TO[usize::from(offset)]).count_ones()
    }

    /// The bits set for numbers up to `number`, which is counted from the sieve's start.
    #[inline(always)]
    pub fn up_to(self, number: u64) -> u32 {
        self.at((number / SPAN) as usize, (number % SPAN) as u8)
    }

    #[inline(always)]
    pub fn total(self) -> u32 {
        self.at(self.words.len() - 1, u8::MAX)
    }
}
