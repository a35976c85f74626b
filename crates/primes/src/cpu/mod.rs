//! The sieve and the heavy terms on the host's processor.

mod b;
mod easy;
mod hard;
mod lookup;
mod presieve;
mod sieve;

use residuum_lanes::simd::{Level, Simd, WithSimd};

pub use self::presieve::{Presieve, Stencil};
pub use self::sieve::Sieve;
use crate::Error;
use crate::gourdon::{Leaves, Limits, Piece, Tally, Term, Worker};

/// Runs `work` compiled for `level`, so that its plain loops use that level's instructions. Mark the
/// closure and all it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(level: Level, work: impl FnOnce() -> R) -> R {
    struct Vectorized<F>(F);
    impl<R, F: FnOnce() -> R> WithSimd for Vectorized<F> {
        type Output = R;
        #[inline(always)]
        fn with<S: Simd>(self, simd: S) -> R {
            simd.vectorize(self.0)
        }
    }
    level.dispatch(Vectorized(work))
}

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
        struct Job<'a>(&'a Leaves, Term, &'a Piece);
        impl WithSimd for Job<'_> {
            type Output = Tally;
            fn with<S: Simd>(self, simd: S) -> Tally {
                let Job(leaves, term, Piece { words, .. }) = self;
                match term {
                    Term::A | Term::C => easy::tally(simd, leaves, term, words.clone()),
                    Term::B => b::tally(simd, leaves, words.clone()),
                    Term::D => hard::tally(simd, leaves, words.clone()),
                }
            }
        }
        Ok(self.0.sieving.level.dispatch(Job(self.0, term, piece)))
    }
}
