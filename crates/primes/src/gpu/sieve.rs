//! The plain sieve on a GPU, a window at a time.

use std::ops::Range;

use residuum_device::{Arg, Buffer};

use super::block::blocks_for;
use super::kernels::{Kernels, Name};
use super::sieve_kernels::{COUNTED, PATTERNS};
use super::totals::Totals;
use super::uploads::Uploads;
use crate::Error;
use crate::host::{Host, parts};
use crate::pattern::Pattern;
use crate::sieve::{LARGE, Sieve, SievingPrimes, root};
use crate::wheel::HALF_SPAN;

/// A prime with this many turns in a segment is shared by a team of threads.
const FREQUENT_TURNS: u32 = 16;
/// A sieve is checked below this word: far enough to need large primes, and yet quick on the host.
const CHECKED_BELOW: u64 = 1 << 35;
const CHECKED_WORDS: u64 = 1 << 10;

pub struct GpuSieve<'a> {
    kernels: Kernels,
    primes: &'a SievingPrimes,
    /// The longest window.
    pub window_words: u64,
    /// Each listed prime that has no pattern, and room for its phase.
    pairs: Buffer<[u32; 2]>,
    patterns: Buffer<u8>,
    /// The table of sieving primes, if any is large.
    table: Buffer<u64>,
    pub(super) window: Buffer<u64>,
    /// The bits in each run of [`COUNTED`] half words.
    pub(super) counts: Buffer<u32>,
    pub(super) totals: Totals,
    pub(super) uploads: Uploads,
}

fn unpatterned(listed: &[u32]) -> &[u32] {
    listed.get(PATTERNS.iter().map(|primes| primes.len()).sum::<usize>()..).unwrap_or_default()
}

impl<'a> GpuSieve<'a> {
    /// A sieve for windows within `words`, which has been checked against the host's.
    pub fn new(
        kernels: Kernels,
        primes: &'a SievingPrimes,
        words: &Range<u64>,
        host: &Host,
    ) -> Result<Self, Error> {
        let (Kernels { queue, sizes, .. }, mut uploads) = (&kernels, Uploads::default());
        let window_words = sizes.window_words(words.end).min(words.end - words.start).max(1);
        let runs = (2 * window_words).div_ceil(COUNTED.into()) as usize;
        let pairs: Vec<_> = unpatterned(&primes.listed).iter().map(|&prime| [prime, 0]).collect();
        let len = |period: usize| 4 * (period + sizes.sieve_halves as usize);
        let patterns = PATTERNS.map(|primes| Pattern::new(primes, len).bytes).concat();
        let large = if root(words.end) > LARGE { &primes.table } else { &[][..] };
        let sieve = Self {
            pairs: uploads.add((queue, host), &pairs, 2)?,
            patterns: uploads.add((queue, host), &patterns, 1)?,
            table: uploads.add((queue, host), large, 1)?,
            window: queue.allocate(runs * COUNTED as usize / 2)?,
            counts: queue.allocate(runs)?,
            totals: Totals::new(queue)?,
            kernels,
            uploads,
            primes,
            window_words,
        };
        sieve.check(words.end.min(CHECKED_BELOW)).map(|()| sieve)
    }

    /// Compares a few words before word `end` with the host's sieve.
    fn check(&self, end: u64) -> Result<(), Error> {
        let words = end.saturating_sub(self.window_words.min(CHECKED_WORDS))..end;
        let mut expected = vec![0; (words.end - words.start) as usize];
        let mut found = expected.clone();
        if !words.is_empty() {
            self.sieve(&words)?;
            Sieve::fill(self.primes, words.start, &mut expected);
            self.read(0, &mut found)?;
        }
        Error::unless_known(found == expected, self.kernels.queue.info(), "a sieve")
    }

    /// Makes `words` the window.
    pub fn sieve(&self, words: &Range<u64>) -> Result<(), Error> {
        self.sieve_into(&self.window, words)
    }

    pub(super) fn sieve_into(&self, window: &Buffer<u64>, words: &Range<u64>) -> Result<(), Error> {
        let len = (words.end - words.start) as usize;
        assert!(len <= window.len(), "a window is longer than its buffer");
        let (halves, first_byte) = (2 * len as u32, 8 * words.start as i64);
        let listed = unpatterned(self.primes.needed(words.end));
        let (kernels, segment) = (&self.kernels, self.kernels.sizes.sieve_halves);
        let frequent = listed.partition_point(|&prime| prime <= 4 * segment / FREQUENT_TURNS);
        let (pairs, listed) = (&self.pairs, listed.len() as u32);

        let args = args![pairs, listed, first_byte];
        let mut launches = vec![kernels.launch(Name::Phases, blocks_for(listed.into()), &args)];
        let mut args =
            args![window, halves, pairs, &self.patterns, frequent as u32, listed].to_vec();
        args.extend(PATTERNS.map(|primes| {
            Arg::from((2 * words.start % u64::from(primes.iter().product::<u32>())) as u32)
        }));
        launches.push(kernels.launch(Name::Cross, halves.div_ceil(segment), &args));

        let greatest = root(words.end);
        if greatest > LARGE {
            let mut from = LARGE / HALF_SPAN;
            // Each launch takes primes within a factor of two, or as many as it has time to divide by.
            while from <= greatest / HALF_SPAN {
                let most = (kernels.sizes.leaves_per_launch / 64).min(from.into()) as u32;
                let to = (from + most.max(1)).min(greatest / HALF_SPAN + 1);
                let args = args![
                    window,
                    4 * halves,
                    &self.table,
                    first_byte,
                    from,
                    to,
                    i64::from(greatest)
                ];
                launches.push(kernels.launch(Name::Large, blocks_for((to - from).into()), &args));
                from = to;
            }
        }
        self.kernels.queue.run(&launches)?;
        match self.primes.known(words.start, len) {
            [] => Ok(()),
            known => Ok(self.kernels.queue.write(window, 0, known)?),
        }
    }

    /// Makes `words` the window, and adds its bits to `totals` and to `counts`. Gives its half words.
    pub(super) fn sieve_and_count(&self, words: &Range<u64>) -> Result<u32, Error> {
        self.sieve(words)?;
        let halves = 2 * (words.end - words.start) as u32;
        let args = args![&self.window, halves, &self.counts, self.totals.arg()];
        self.kernels.run(Name::Count, halves.div_ceil(COUNTED), &args).map(|()| halves)
    }

    /// The bits set in `words`, and the first and last of those words. It waits only at the ends.
    pub fn count(&self, words: &Range<u64>) -> Result<(u64, [u64; 2]), Error> {
        let mut edges = [0; 2];
        for window in parts(words.clone(), self.window_words) {
            self.sieve_and_count(&window)?;
            for (edge, word) in edges.chunks_mut(1).zip([words.start, words.end - 1]) {
                if window.contains(&word) {
                    self.read(word - window.start, edge)?;
                }
            }
        }
        Ok((self.totals.take(&self.kernels.queue)?.1, edges))
    }

    /// Waits, and copies words of the window from its word `offset` on.
    pub fn read(&self, offset: u64, words: &mut [u64]) -> Result<(), Error> {
        Ok(self.kernels.queue.read(&self.window, offset as usize, words)?)
    }
}
