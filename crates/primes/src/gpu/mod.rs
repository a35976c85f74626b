//! The sieve and the heavy terms on a GPU.
//!
//! The host makes the tables of primes and composites once. From then on it only launches kernels
//! and joins their tallies. Kernels see a sieve as 32-bit *half words*, of 120 numbers each.

/// The arguments of a launch, from buffers and numbers.
macro_rules! args {
    ($($arg:expr),* $(,)?) => { [$(residuum_device::Arg::from($arg)),*] };
}

mod b;
mod block;
mod easy;
mod hard;
mod hard_kernels;
mod kernels;
mod quotient;
mod sieve;
mod sieve_kernels;
mod sizes;
mod table;
#[cfg(test)]
mod tests;
mod totals;
mod uploads;

use std::ops::Range;

use residuum_device::{Arg, Buffer};

use self::hard::Hard;
pub use self::kernels::Kernels;
use self::kernels::Name;
pub use self::sieve::GpuSieve;
use self::sieve_kernels::COUNTED;
pub use self::sizes::{check_suitable, threads_worth, working_bytes};
use crate::gourdon::{Leaves, Limits, Piece, Run, Tally, Term, Worker};
use crate::host::{Host, parts};
use crate::{Error, Fault};

/// A GPU's part in a count.
pub struct GpuWorker<'a> {
    kernels: Kernels,
    leaves: &'a Leaves,
    sieve: GpuSieve<'a>,
    hard: Hard,
    /// The table of π for the sieve's window.
    table: Buffer<u32>,
    /// The primes up to y, and their table of π.
    pub primes: Buffer<u32>,
    pi: Buffer<u32>,
    runs: Buffer<Run>,
    /// The sieve of B's primes, which may be two words longer than a window.
    divisors: Buffer<u64>,
}

impl<'a> GpuWorker<'a> {
    pub fn new(kernels: Kernels, leaves: &'a Leaves, host: &Host) -> Result<Self, Error> {
        let words = 0..leaves.end(Term::B);
        let mut sieve = GpuSieve::new(kernels.clone(), &leaves.sieving, &words, host)?;
        let (queue, window, uploads) = (&*kernels.queue, sieve.window_words, &mut sieve.uploads);
        Ok(Self {
            hard: Hard::new((queue, host), &kernels.sizes, leaves, uploads)?,
            table: queue.allocate(2 * (2 * window).next_multiple_of(COUNTED.into()) as usize)?,
            primes: uploads.add((queue, host), &leaves.primes.list, 1)?,
            pi: uploads.add((queue, host), &table::entries(leaves.primes.ranks()), 1)?,
            runs: uploads.add((queue, host), &leaves.runs, 1)?,
            divisors: queue.allocate(window as usize + 2)?,
            kernels,
            leaves,
            sieve,
        })
    }

    /// The first arguments of the kernels of leaves: the primes up to y, and the totals.
    fn leaf_args(&self) -> [Arg; 4] {
        args![&self.primes, &self.pi, self.leaves.primes.y as u32, self.sieve.totals.arg()]
    }

    /// Makes the table of π for `words`, and adds their primes to the totals.
    fn make_table(&self, words: &Range<u64>) -> Result<(), Error> {
        let halves = self.sieve.sieve_and_count(words)?;
        let args = args![&self.sieve.window, halves, &self.sieve.counts, &self.table];
        self.kernels.run(Name::Table, halves.div_ceil(COUNTED), &args)
    }

    /// Waits, reads the totals, and starts them afresh.
    fn take_totals(&self) -> Result<Tally, Error> {
        let (sum, count, weight) = self.sieve.totals.take(&self.kernels.queue)?;
        Ok(Tally::single(sum, count, weight))
    }
}

impl Worker for GpuWorker<'_> {
    fn limits(&self, term: Term) -> Limits {
        let (leaves, families) = (self.kernels.sizes.leaves_per_launch, self.leaves.families(term));
        let (leaves, words) = match term {
            // A piece may take several launches, so that visiting every run is repaid.
            Term::A | Term::C => (leaves.max(2000 * families as u64), self.sieve.window_words),
            Term::B => (u64::MAX, 16 * self.sieve.window_words),
            Term::D => (leaves / 2, self.hard.pass_words),
        };
        Limits { leaves, words, threads: threads_worth(self.kernels.queue.info()).ceil() as u64 }
    }

    fn tally(&mut self, term: Term, piece: &Piece) -> Result<Tally, Error> {
        if term == Term::D {
            return self.hard(piece);
        }
        let mut tally = Tally::default();
        for window in parts(piece.words.clone(), self.sieve.window_words) {
            self.make_table(&window)?;
            match term {
                Term::B => self.b(&window)?,
                _ => self.easy(term, &window, piece.leaves)?,
            }
            tally.append(&self.take_totals()?);
        }
        Ok(tally)
    }

    fn check_tables(&self) -> Result<(), Error> {
        // A piece that failed may have left some sums behind.
        self.take_totals()?;
        for (blocks, table) in &self.sieve.uploads.launches {
            let args = [&[self.sieve.totals.arg()][..], table].concat();
            self.kernels.run(Name::Checksum, *blocks, &args)?;
        }
        let is_intact = self.take_totals()?.sum == self.sieve.uploads.checksum;
        Fault::unless_intact(is_intact, self.kernels.queue.info())
    }
}
