//! The plain sieve on a GPU, a window at a time.

use std::ops::Range;
use std::sync::Arc;

use residuum_device::{Arg, Buffer, GpuInfo, Launch, Program, Queue};

use super::block::blocks_for;
use super::geometry::Geometry;
use super::sieve_kernels::{self, COUNTED, PATTERNS};
use super::totals::Totals;
use super::{HALF_SPAN, compile};
use crate::cpu::Sieve;
use crate::pattern::Pattern;
use crate::sieving::{LARGE, SievingPrimes, root};
use crate::{Error, pipeline};

/// A prime with this many turns in a segment is shared by a team of threads.
const FREQUENT_TURNS: u32 = 16;
/// A sieve is checked below this word: far enough to need large primes, and yet quick on the host.
const CHECKED_BELOW: u64 = 1 << 35;
const CHECKED_WORDS: u64 = 1 << 10;

pub struct GpuSieve<'a> {
    pub(super) queue: Arc<Queue>,
    geometry: Geometry,
    phases: Program,
    cross: Program,
    large: Program,
    count: Program,
    primes: &'a SievingPrimes,
    window_words: u64,
    /// Each listed prime that has no pattern, and room for its phase.
    pairs: Buffer<[u32; 2]>,
    patterns: Buffer<u8>,
    /// The table of sieving primes, if any is large.
    table: Buffer<u64>,
    pub(super) window: Buffer<u64>,
    /// The bits in each run of [`COUNTED`] half words.
    pub(super) counts: Buffer<u32>,
    totals: Totals,
}

fn unpatterned(listed: &[u32]) -> &[u32] {
    listed.get(PATTERNS.iter().map(|primes| primes.len()).sum::<usize>()..).unwrap_or_default()
}

impl<'a> GpuSieve<'a> {
    /// For windows within `words`.
    pub fn open(
        gpu: &GpuInfo,
        primes: &'a SievingPrimes,
        words: &Range<u64>,
    ) -> Result<Self, Error> {
        let (geometry, queue) = (Geometry::of(gpu)?, Arc::new(Queue::open(gpu)?));
        let programs = compile(&queue, sieve_kernels::all(&geometry))?;
        Self::new(queue, &geometry, programs, primes, words)
    }

    pub(super) fn new(
        queue: Arc<Queue>,
        geometry: &Geometry,
        [phases, cross, large, count]: [Program; 4],
        primes: &'a SievingPrimes,
        words: &Range<u64>,
    ) -> Result<Self, Error> {
        let window_words = geometry.window_words(words.end).min(words.end - words.start).max(1);
        let runs = (2 * window_words).div_ceil(COUNTED.into()) as usize;
        let pairs: Vec<_> = unpatterned(&primes.listed).iter().map(|&prime| [prime, 0]).collect();
        let len = |period: usize| 4 * (period + geometry.sieve_halves as usize);
        let patterns = PATTERNS.map(|primes| Pattern::new(primes, len).bytes).concat();
        let sieve = Self {
            pairs: queue.upload(&pairs)?,
            patterns: queue.upload(&patterns)?,
            table: queue.upload(if root(words.end) > LARGE { &primes.table } else { &[][..] })?,
            window: queue.allocate(runs * COUNTED as usize / 2)?,
            counts: queue.allocate(runs)?,
            totals: Totals::new(&queue)?,
            geometry: *geometry,
            queue,
            phases,
            cross,
            large,
            count,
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
        let device = self.queue.info().to_string();
        if found == expected { Ok(()) } else { Err(Error::KnownAnswer { device, what: "a sieve" }) }
    }

    /// The longest window.
    pub fn window_words(&self) -> u64 {
        self.window_words
    }

    /// Room for a second window, which may be two words longer.
    pub(super) fn allocate_window(&self) -> Result<Buffer<u64>, Error> {
        Ok(self.queue.allocate(self.window_words as usize + 2)?)
    }

    /// Makes `words` the window.
    pub fn sieve(&self, words: &Range<u64>) -> Result<(), Error> {
        self.sieve_into(&self.window, words)
    }

    pub(super) fn sieve_into(&self, window: &Buffer<u64>, words: &Range<u64>) -> Result<(), Error> {
        let len = (words.end - words.start) as usize;
        assert!(len <= window.len(), "a window is longer than its buffer");
        let (halves, first_byte) = (2 * len as u32, Arg::from(8 * words.start as i64));
        let listed = unpatterned(self.primes.needed(words.end));
        let segment = self.geometry.sieve_halves;
        let frequent = listed.partition_point(|&prime| prime <= 4 * segment / FREQUENT_TURNS);
        let (pairs, listed) = (Arg::from(&self.pairs), listed.len() as u32);

        let args = [pairs.clone(), listed.into(), first_byte.clone()];
        let mut launches = vec![Launch::new(&self.phases, blocks_for(listed.into()), &args)];
        let mut args = vec![window.into(), halves.into(), pairs, (&self.patterns).into()];
        args.extend([frequent as u32, listed].map(Arg::from));
        args.extend(PATTERNS.map(|primes| {
            Arg::from((2 * words.start % u64::from(primes.iter().product::<u32>())) as u32)
        }));
        launches.push(Launch::new(&self.cross, halves.div_ceil(segment), &args));

        let greatest = root(words.end);
        if greatest > LARGE {
            let mut from = LARGE / HALF_SPAN;
            // Each launch takes primes within a factor of two, or as many as it has time to divide by.
            while from <= greatest / HALF_SPAN {
                let most = (self.geometry.leaves_per_launch / 64).min(from.into()) as u32;
                let to = (from + most.max(1)).min(greatest / HALF_SPAN + 1);
                let mut args = vec![window.into(), (4 * halves).into(), (&self.table).into()];
                args.extend([
                    first_byte.clone(),
                    from.into(),
                    to.into(),
                    i64::from(greatest).into(),
                ]);
                launches.push(Launch::new(&self.large, blocks_for((to - from).into()), &args));
                from = to;
            }
        }
        self.queue.run(&launches)?;
        match self.primes.known(words.start, len) {
            [] => Ok(()),
            known => Ok(self.queue.write(window, 0, known)?),
        }
    }

    /// Makes `words` the window, and adds its bits to `totals` and to `counts`.
    pub(super) fn sieve_and_count(&self, words: &Range<u64>, totals: &Totals) -> Result<(), Error> {
        self.sieve(words)?;
        let halves = 2 * (words.end - words.start) as u32;
        let args = [(&self.window).into(), halves.into(), (&self.counts).into(), totals.arg()];
        Ok(self.queue.run(&[Launch::new(&self.count, halves.div_ceil(COUNTED), &args)])?)
    }

    /// The bits set in `words`, and the first and last of those words. It waits only at the ends.
    pub fn count(&self, words: &Range<u64>) -> Result<(u64, [u64; 2]), Error> {
        let mut edges = [0; 2];
        for window in pipeline::parts(words.clone(), self.window_words) {
            self.sieve_and_count(&window, &self.totals)?;
            for (edge, word) in edges.chunks_mut(1).zip([words.start, words.end - 1]) {
                if window.contains(&word) {
                    self.read(word - window.start, edge)?;
                }
            }
        }
        Ok((self.totals.take(&self.queue)?.count, edges))
    }

    /// Waits, and copies words of the window from its word `offset` on.
    pub fn read(&self, offset: u64, words: &mut [u64]) -> Result<(), Error> {
        Ok(self.queue.read(&self.window, offset as usize, words)?)
    }
}
