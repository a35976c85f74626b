//! A ring's *table*: many residues that are kept as transforms, so that sequences of them can be
//! convolved.
//!
//! A transform is linear, so a sum of products can be taken leaf by leaf and carried once. At each
//! leaf the sums of a convolution come from a second, short transform along the entries, in the
//! channel's own arithmetic. That one is negacyclic: Bruun's tree below x^L + 1, taken down to single
//! pairs. A symmetric kernel is real there, so a pair takes two products of leaves and not four.
//!
//! A damaged entry is no longer the transform of any digits, so every word that comes from it is
//! wrong by a fraction, and it fails the round-off check.

use std::ops::Range;

use crate::error::Error;

/// The length of the shortest convolution.
pub(crate) const LEAST_LENGTH: usize = 8;

/// A step between registers and the numbered entries of a ring's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Access<R = usize> {
    /// `entry` ← `from`.
    Store { entry: usize, from: R },
    /// `to` ← `from`·`entry`, for an entry that was stored.
    Multiply { to: R, from: R, entry: usize },
    /// `to` ← `entry`, for an output of a convolution.
    Load { to: R, entry: usize },
}

impl<R> Access<R> {
    /// The entry.
    pub fn entry(self) -> usize {
        let (Self::Store { entry, .. } | Self::Multiply { entry, .. } | Self::Load { entry, .. }) =
            self;
        entry
    }

    /// The register that it reads.
    pub fn source(self) -> Option<R> {
        match self {
            Self::Store { from, .. } | Self::Multiply { from, .. } => Some(from),
            Self::Load { .. } => None,
        }
    }

    /// The register that it writes.
    pub fn target(self) -> Option<R> {
        match self {
            Self::Multiply { to, .. } | Self::Load { to, .. } => Some(to),
            Self::Store { .. } => None,
        }
    }

    /// The step with its source replaced by one function, and its target by another.
    pub fn map<T>(self, source: impl Fn(R) -> T, target: impl Fn(R) -> T) -> Access<T> {
        match self {
            Self::Store { entry, from } => Access::Store { entry, from: source(from) },
            Self::Multiply { to, from, entry } => {
                Access::Multiply { to: target(to), from: source(from), entry }
            }
            Self::Load { to, entry } => Access::Load { to: target(to), entry },
        }
    }
}

/// The convolution of a window w with a symmetric kernel h(−n) … h(n), in place:
///
/// ```text
/// w(i) ← Σ h(j)·w(i + n + j), for i below `outputs`
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Convolution {
    /// w(k) is the entry (`first` + k) mod `cycle`.
    pub first: usize,
    /// The entry at which the window wraps round to entry 0.
    pub cycle: usize,
    /// The stored entries of the window, from `outputs` to 2n more. It is zero beyond them.
    pub inputs: usize,
    /// The results.
    pub outputs: usize,
    /// The stored entries h(0) … h(n).
    pub kernel: Range<usize>,
}

impl Convolution {
    /// The kernel's n.
    pub fn degree(&self) -> usize {
        self.kernel.len().saturating_sub(1)
    }

    /// The length of its transform, which [`RingOptions`](crate::RingOptions) must allow for.
    pub fn length(&self) -> usize {
        (self.outputs + 2 * self.degree()).next_power_of_two().max(LEAST_LENGTH)
    }

    /// The entry of w(`index`).
    pub fn entry(&self, index: usize) -> usize {
        (self.first + index) % self.cycle
    }
}

/// What a back end does with its table, beside the accesses in its lists.
pub trait Table {
    /// Allocates so many entries, in place of any before.
    fn reserve(&mut self, entries: usize) -> Result<(), Error>;
    /// Does one of so many equal parts of a convolution, by a transform of this `length`, and waits.
    fn convolve(
        &mut self,
        convolution: &Convolution,
        length: usize,
        part: [usize; 2],
    ) -> Result<(), Error>;
    /// Flips the bit of the table that `seed` chooses, for tests of the checks.
    fn damage(&mut self, seed: u64) -> Result<(), Error>;
}

/// One of so many equal parts of the numbers below `count`.
pub(crate) fn part_of(count: usize, [part, parts]: [usize; 2]) -> Range<usize> {
    count * part / parts..count * (part + 1) / parts
}
