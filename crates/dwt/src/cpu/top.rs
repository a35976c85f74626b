//! The [wrap](crate::arithmetic::wrap) of the carry that leaves the last tile's last word.

use residuum_lanes::Scalar;

use super::tiling::Tiling;
use crate::arithmetic::constants::on_host;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::wrap::{Remainder, Wrap, ripple_to_top};

pub(super) struct Top {
    wrap: Wrap<Scalar>,
    /// The top words' places in the last tile, and their bases.
    words: Vec<(usize, i64)>,
}

impl Top {
    /// There is none modulo 2^p − 1.
    pub fn new(encoding: &Encoding, tiling: &Tiling) -> Option<Self> {
        let words = encoding.words - encoding.carry_run()..encoding.words;
        let words = words.map(|word| (tiling.locate(word as usize).1, encoding.base(word)));
        Some(Self { wrap: on_host(encoding).1?, words: words.collect() })
    }

    /// Whether it needs the last tile as digits.
    pub fn changes_digits(&self) -> bool {
        self.wrap.has_remainder()
    }

    /// Turns the last of the `carries` into the carry into the first word.
    pub fn wrap(&self, tile: &mut [i64], carries: &mut [i64]) {
        let carry = &mut carries[carries.len() - 1];
        let (first, remainder) = self.wrap.split(*carry);
        *carry = first;
        if let Some(Remainder { carry, words }) = remainder {
            let words = &self.words[self.words.len() - words as usize..];
            let mut digits: Vec<_> = words.iter().map(|&(place, _)| tile[place]).collect();
            ripple_to_top(digits.iter_mut().zip(words.iter().map(|&(_, base)| base)), carry);
            words.iter().zip(digits).for_each(|(&(place, _), digit)| tile[place] = digit);
        }
    }
}
