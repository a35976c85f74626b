//! What to search: an exponent, and a range of k.

use std::fmt;
use std::ops::Range;

use residuum_device::Device;

use crate::level::{self, Level};
use crate::{Error, Result, backend, host};

/// Exponents are below 2 to this power.
pub const EXPONENT_BITS: u32 = 34;
/// Factors have at most this many bits.
pub const MAX_BITS: u32 = 96;

/// The proper divisors q = 2kp + 1 of 2^p − 1, for a prime p and a range of k.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Search {
    exponent: u64,
    multipliers: Range<u128>,
}

impl Search {
    /// The search for divisors with 2^`from` < q < 2^`to`.
    pub fn bits(exponent: u64, from: u32, to: u32) -> Result<Self> {
        check_exponent(exponent)?;
        if from > to {
            return Err(Error::Reversed { from: from.into(), to: to.into() });
        } else if to > MAX_BITS {
            return Err(Error::TooManyBits(to));
        } else if from == to {
            return Err(Error::NoBits(to));
        }
        Ok(Self::proper(exponent, first_above(exponent, from)..first_above(exponent, to)))
    }

    /// The search for divisors with `first` ≤ k ≤ `last`.
    pub fn multipliers(exponent: u64, first: u128, last: u128) -> Result<Self> {
        check_exponent(exponent)?;
        let limit = first_above(exponent, MAX_BITS) - 1;
        if first > last {
            return Err(Error::Reversed { from: first, to: last });
        } else if last > limit {
            return Err(Error::MultiplierTooLarge { k: last, limit });
        }
        Ok(Self::proper(exponent, first..last + 1))
    }

    /// The search whose [`multiplier_range`](Self::multiplier_range) this is.
    pub fn within(exponent: u64, multipliers: Range<u128>) -> Result<Self> {
        let last = multipliers.end.saturating_sub(1);
        Self::multipliers(exponent, 0, last).map(|_| Self::proper(exponent, multipliers))
    }

    /// Leaves out q = 1, and every q from 2^p − 1 up.
    fn proper(exponent: u64, multipliers: Range<u128>) -> Self {
        let mut end = multipliers.end;
        if exponent <= MAX_BITS.into() {
            end = end.min(((1u128 << exponent) - 2).div_ceil(2 * u128::from(exponent)));
        }
        let start = multipliers.start.max(1);
        Self { exponent, multipliers: if start < end { start..end } else { 1..1 } }
    }

    /// One of `count` shards, which hold consecutive k and differ in length by one at most.
    pub fn share(&self, index: u32, count: u32) -> Result<Self> {
        if index >= count {
            return Err(Error::NoSuchShare { index, count });
        }
        let Range { start, end } = self.multipliers;
        // The length is below 2^95, so the product fits.
        let edge = |index: u32| start + (end - start) * u128::from(index) / u128::from(count);
        Ok(Self { exponent: self.exponent, multipliers: edge(index)..edge(index + 1) })
    }

    /// The exponent p.
    pub fn exponent(&self) -> u64 {
        self.exponent
    }

    /// The values of k.
    pub fn multiplier_range(&self) -> Range<u128> {
        self.multipliers.clone()
    }

    /// The ends that [`bits`](Self::bits) makes this search from, if it does.
    pub fn bit_range(&self) -> Option<(u32, u32)> {
        let (from, to) = (self.levels().next()?.bits - 1, self.levels().last()?.bits);
        Self::bits(self.exponent, from, to).is_ok_and(|it| it == *self).then_some((from, to))
    }

    /// How many k lie in a class that can hold a divisor: 960 in every 4620.
    pub fn candidates(&self) -> u128 {
        level::count_candidates(self.exponent, &self.multipliers)
    }

    /// GIMPS's credit for the search, with part of a bit level counting in proportion.
    pub fn ghz_days(&self) -> f64 {
        self.levels().map(|level| level.ghz_days()).sum()
    }

    /// A rough guess at the time on a device, good for telling short work from long.
    pub fn estimated_seconds(&self, device: &Device) -> f64 {
        self.candidates() as f64 / backend::estimated_rate(device)
    }

    /// The parts of the range in which q has one length, shortest first.
    pub(crate) fn levels(&self) -> impl Iterator<Item = Level> {
        (1..=MAX_BITS).filter_map(|bits| {
            let start = self.multipliers.start.max(first_above(self.exponent, bits - 1));
            let end = self.multipliers.end.min(first_above(self.exponent, bits));
            (start < end).then_some(Level {
                exponent: self.exponent,
                bits,
                multipliers: start..end,
            })
        })
    }

    /// Whether `q` is one of the divisors sought.
    pub(crate) fn is_answer(&self, q: u128) -> bool {
        let period = 2 * u128::from(self.exponent);
        q % period == 1
            && self.multipliers.contains(&(q / period))
            && host::divides(q, self.exponent)
    }
}

impl fmt::Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { exponent, multipliers: Range { start, end } } = self;
        match self.bit_range() {
            Some((from, to)) => write!(f, "M{exponent} from 2^{from} to 2^{to}"),
            None => write!(f, "M{exponent} for k from {start} to {}", end - 1),
        }
    }
}

fn check_exponent(exponent: u64) -> Result<()> {
    if exponent >> EXPONENT_BITS != 0 {
        Err(Error::ExponentTooLarge(exponent))
    } else if !residuum_word::is_prime(exponent.into()) {
        Err(Error::ExponentNotPrime(exponent))
    } else {
        Ok(())
    }
}

/// The least k with 2kp + 1 > 2^bits.
fn first_above(exponent: u64, bits: u32) -> u128 {
    ((1u128 << bits) - 1) / (2 * u128::from(exponent)) + 1
}
