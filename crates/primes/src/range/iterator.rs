//! The primes one by one.

use std::fmt;
use std::iter::FusedIterator;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use residuum_lanes::simd::Level;
use residuum_word::is_prime;

use super::{fit, words_of};
use crate::host::Host;
use crate::sieve::{LISTED_REACH, Sieve, SievingPrimes, root};
use crate::wheel::{self, Numbers};

/// Starting a sieve at n costs as much as testing about √n/400 numbers. A range shorter than √n over
/// the first of these is tested whole. Of a longer one, √n over the second is, which adds a tenth at most.
const ALL_TESTED: u64 = 512;
const FIRST_TESTED: u64 = 4096;
/// This many are tested in any case. They include the primes of the wheel.
const LEAST_TESTED: u64 = 256;

/// The primes in a range, ascending, found on the calling thread as they are asked for.
///
/// The first few from n on are found by testing, in microseconds each. Then a sieve takes over, whose
/// start takes time and memory in proportion to √n: near 2^64, a second or two and 200 MB. The end
/// of the range costs nothing until it is reached.
pub struct Primes {
    range: RangeInclusive<u64>,
    /// The numbers that are still to be tested, and the first one after them.
    untested: RangeInclusive<u64>,
    first_sieved: u64,
    numbers: Numbers,
    /// The words of the sieve's segment that are still to be read, and the first of that segment.
    unread: Range<u64>,
    segment_start: u64,
    sieve: Option<Sieve<Arc<SievingPrimes>>>,
    /// The words that no sieve has been made for.
    left: Range<u64>,
    /// The sieving primes, and the word up to which they serve.
    sieving: Option<(Arc<SievingPrimes>, u64)>,
}

impl Primes {
    /// The primes in `range`.
    pub fn new(range: RangeInclusive<u64>) -> Self {
        let (first, last) = (*range.start(), *range.end());
        let is_short = last.saturating_sub(first) <= LEAST_TESTED.max(first.isqrt() / ALL_TESTED);
        let last_tested =
            if is_short { last } else { first + LEAST_TESTED.max(first.isqrt() / FIRST_TESTED) };
        let first_sieved = last_tested.saturating_add(1);
        Self {
            untested: if range.is_empty() { range.clone() } else { first..=last_tested },
            first_sieved,
            numbers: Numbers::default(),
            unread: 0..0,
            segment_start: 0,
            sieve: None,
            left: if is_short { 0..0 } else { words_of(&(first_sieved..=last)) },
            sieving: None,
            range,
        }
    }

    #[inline]
    fn next_tested(&mut self) -> Option<u64> {
        self.untested.find(|&number| is_prime(number.into()))
    }

    /// Moves on to the next word, if there is one.
    fn next_word(&mut self) -> Option<()> {
        loop {
            if let Some(sieve) = &mut self.sieve {
                if let Some(word) = self.unread.next() {
                    let bits = sieve.current()[(word - self.segment_start) as usize];
                    let bits = bits & wheel::mask(word, self.first_sieved, *self.range.end());
                    self.numbers = Numbers { word, bits };
                    return Some(());
                }
                if let Some((first, segment)) = sieve.next_segment() {
                    (self.segment_start, self.unread) =
                        (first, first..first + segment.len() as u64);
                    continue;
                }
            }
            self.sieve = None;
            self.sieve = Some(self.next_sieve()?);
        }
    }

    /// Each sieve is as long as all before it, so that a caller who stops early has paid little.
    fn next_sieve(&mut self) -> Option<Sieve<Arc<SievingPrimes>>> {
        let start = self.left.clone().next()?;
        let so_far = start - self.first_sieved / wheel::SPAN;
        let end = self.left.end.min(start + so_far.max(u64::from(root(start)) / 4096 + 64));
        self.left.start = end;
        self.sieving.take_if(|(_, reach)| *reach < end);
        let (primes, _) = self.sieving.get_or_insert_with(|| {
            let reach = self.left.end.min(end + end / 4);
            // An iterator has no way to report a misspelt cap on the instruction set.
            let host = Host::new(1, Level::chosen().unwrap_or(Level::widest()));
            let fitting = fit(reach, &[], 1).map_or(LISTED_REACH, |(fitting, _)| fitting);
            (Arc::new(SievingPrimes::new(fitting, &host)), reach)
        });
        Some(Sieve::new(primes.clone(), start..end))
    }
}

impl Iterator for Primes {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        loop {
            if let Some(prime) = self.numbers.next().or_else(|| self.next_tested()) {
                return Some(prime);
            }
            self.next_word()?;
        }
    }
}

impl FusedIterator for Primes {}

impl fmt::Debug for Primes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Primes").field("range", &self.range).finish_non_exhaustive()
    }
}
