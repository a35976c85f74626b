//! The primes up to y, as a list and as a table of π.

use std::ops::Range;

use crate::divide::saturating;
use crate::host::{Host, parts};
use crate::ranks::Ranks;
use crate::sieve;
use crate::wheel::{self, SPAN, WHEEL_PRIMES};

pub struct PrimeTable {
    /// The primes from 2 on, so that the primes up to n are the first π(n).
    pub list: Vec<u32>,
    pub y: u64,
    words: Vec<u64>,
    before: Vec<u32>,
}

impl PrimeTable {
    pub fn new(y: u64, host: &Host) -> Self {
        const PART: u64 = 1 << 20;
        let (words, mut before) = (sieve::table(y / SPAN + 1, host), Vec::new());
        Ranks::new(&words, &mut before);
        let mut table = Self { list: Vec::new(), y, words, before };
        let mut list = vec![0; table.pi(y)];
        let (wheel_primes, mut rest) = list.split_at_mut(WHEEL_PRIMES.len());
        wheel_primes.copy_from_slice(&WHEEL_PRIMES.map(|prime| prime as u32));
        let parts = parts(7..y + 1, PART).filter_map(|part| {
            let slots = rest.split_off_mut(..table.pi(part.end - 1) - table.pi(part.start - 1))?;
            Some((part, slots))
        });
        let fill = |(part, slots): (Range<u64>, &mut [u32])| {
            let primes = wheel::numbers(0, &table.words, part.start, part.end - 1);
            primes.enumerate().for_each(|(index, prime)| slots[index] = prime as u32);
        };
        host.map(parts, fill);
        table.list = list;
        table
    }

    #[inline(always)]
    pub fn ranks(&self) -> Ranks<'_> {
        Ranks { words: &self.words, before: &self.before }
    }

    /// π(n), with n moved into the range from 5 to y.
    #[inline(always)]
    pub fn pi(&self, n: u64) -> usize {
        WHEEL_PRIMES.len() + self.ranks().up_to(n.min(self.y)) as usize
    }

    /// The places, among `indices`, of the primes q for which n/q falls in `words`.
    #[inline(always)]
    pub fn dividing_into(&self, n: u128, words: &Range<u64>, indices: Range<u32>) -> Range<usize> {
        let end = self.pi(saturating(n, words.start * SPAN)).min(indices.end as usize);
        let start = self.pi(saturating(n, words.end * SPAN)).max(indices.start as usize);
        start.min(end)..end
    }
}
