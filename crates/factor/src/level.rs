//! Bit levels, their classes, and the batches that a class is cut into.
//!
//! Candidates have one order on every device: by level, then by class, then by k. So a single
//! count says how far a search has come.

use std::ops::Range;

/// 4 · 3 · 5 · 7 · 11: k modulo this settles q modulo 8, 3, 5, 7 and 11.
pub(crate) const CLASSES: u32 = 4620;
pub(crate) const CLASS_PRIMES: [u32; 4] = [3, 5, 7, 11];

/// Whether a proper divisor can have this k modulo [`CLASSES`].
///
/// 2 is a square modulo a divisor, which makes that ±1 modulo 8. Of the class primes only 3 and 7
/// divide any 2^p − 1, and they are the whole of it.
fn is_open(exponent: u64, class: u32) -> bool {
    let q = 2 * u64::from(class) * exponent + 1;
    matches!(q % 8, 1 | 7) && CLASS_PRIMES.iter().all(|&prime| !q.is_multiple_of(prime.into()))
}

/// The k of a range that lie in open classes, counted without cutting it into levels or batches.
pub(crate) fn count_candidates(exponent: u64, multipliers: &Range<u128>) -> u128 {
    let open_below = |end: u32| (0..end).filter(|&class| is_open(exponent, class)).count() as u128;
    let period = u128::from(CLASSES);
    let below = |k: u128| k / period * open_below(CLASSES) + open_below((k % period) as u32);
    below(multipliers.end) - below(multipliers.start)
}

/// A range of k in which every q has `bits` bits.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Level {
    pub exponent: u64,
    pub bits: u32,
    pub multipliers: Range<u128>,
}

impl Level {
    pub fn candidates(&self) -> u128 {
        count_candidates(self.exponent, &self.multipliers)
    }

    /// The candidates in the longest class.
    pub fn class_length(&self) -> u128 {
        (self.multipliers.end - self.multipliers.start).div_ceil(CLASSES.into())
    }

    /// The distance between one q of a class and the next, below 2^48.
    pub fn step(&self) -> u64 {
        2 * self.exponent * u64::from(CLASSES)
    }

    /// PrimeNet credits a whole level with c · 2^(bits − 48) · 1680 / p, for 2^(bits − 2) / p of k.
    pub fn ghz_days(&self) -> f64 {
        let rate = match self.bits {
            ..=62 => 0.011160,
            63 | 64 => 0.017832,
            _ => 0.016968,
        };
        (self.multipliers.end - self.multipliers.start) as f64 * rate * 1680.0 / 2f64.powi(46)
    }

    /// The candidates that follow the first `done`.
    pub fn cursor(&self, done: u128) -> Cursor {
        Cursor { level: self.clone(), class: 0, within: done, place: done }
    }
}

/// The part of a level that has not been handed out.
#[derive(Clone, PartialEq)]
pub(crate) struct Cursor {
    level: Level,
    /// The next candidate is `within` candidates past the start of `class`, and `place` past the
    /// start of the level.
    class: u32,
    within: u128,
    place: u128,
}

impl Cursor {
    /// The next batch of at most `limit` candidates, and its place in the level.
    pub fn take(&mut self, limit: u32) -> Option<(u128, Batch)> {
        let Level { exponent, multipliers: Range { start, end }, .. } = self.level;
        let (period, phase) = (u128::from(CLASSES), (start % u128::from(CLASSES)) as u32);
        for class in (self.class..CLASSES).filter(|&class| is_open(exponent, class)) {
            let k = start + u128::from((CLASSES + class - phase) % CLASSES);
            let length = if k < end { (end - k).div_ceil(period) } else { 0 };
            let Some(left @ 1..) = length.checked_sub(self.within) else {
                (self.class, self.within) = (class + 1, self.within - length);
                continue;
            };
            // Equal parts, so that no class ends in a sliver.
            let len = left.div_ceil(left.div_ceil(limit.into()));
            let first = 2 * (k + self.within * period) * u128::from(exponent) + 1;
            (self.within, self.place) = (self.within + len, self.place + len);
            return Some((
                self.place - len,
                Batch { first, step: self.level.step(), len: len as u32 },
            ));
        }
        None
    }
}

/// Consecutive candidates of one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Batch {
    pub first: u128,
    pub step: u64,
    pub len: u32,
}

impl Batch {
    /// Leaves room below 2^32 for any sieving prime and a segment.
    pub const MAX_LEN: u32 = 0xfe00_0000;
    /// The length that a kernel starts with, until its speed is known.
    pub const FIRST_LEN: u32 = 1 << 16;

    pub fn candidate(&self, index: u32) -> u128 {
        self.first + u128::from(index) * u128::from(self.step)
    }

    pub fn halves(&self) -> [Self; 2] {
        let len = self.len / 2;
        [Self { len, ..*self }, Self { first: self.candidate(len), len: self.len - len, ..*self }]
    }
}
