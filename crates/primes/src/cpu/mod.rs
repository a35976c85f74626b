//! The heavy terms on the host's processor.

mod b;
mod easy;
mod hard;
mod lookup;

use residuum_lanes::simd::{Simd, WithSimd};

use crate::Error;
use crate::gourdon::{Leaves, Limits, Piece, Tally, Term, Worker};
use crate::sieve::Sieve;

/// One thread's part in a count.
pub struct CpuWorker<'a>(pub &'a Leaves);

impl Worker for CpuWorker<'_> {
    /// A piece takes some tens of milliseconds, or as much more as repays its start.
    fn limits(&self, term: Term) -> Limits {
        let leaves = self.0;
        let segment = Sieve::segment_words(leaves.end(term));
        Limits {
            leaves: (1 << 25).max(1000 * leaves.families(term) as u64),
            words: (1 << 21).max(16 * segment),
            threads: 1,
        }
    }

    fn tally(&mut self, term: Term, piece: &Piece) -> Result<Tally, Error> {
        struct Task<'a>(&'a Leaves, Term, &'a Piece);
        impl WithSimd for Task<'_> {
            type Output = Tally;
            fn with<S: Simd>(self, simd: S) -> Tally {
                let Task(leaves, term, Piece { words, .. }) = self;
                match term {
                    Term::A | Term::C => easy::tally(simd, leaves, term, words.clone()),
                    Term::B => b::tally(simd, leaves, words.clone()),
                    Term::D => hard::tally(simd, leaves, words.clone()),
                }
            }
        }
        Ok(self.0.sieving.level.dispatch(Task(self.0, term, piece)))
    }
}
