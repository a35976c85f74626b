//! Parts of a buffer that one transfer moves.

use std::ops::Range;

/// Evenly spaced runs of a buffer's elements: a rectangle, if the buffer is a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The first element.
    pub start: usize,
    /// The elements in each run.
    pub run: usize,
    /// The number of runs.
    pub runs: usize,
    /// The distance from the start of one run to that of the next: at least `run`.
    pub pitch: usize,
}

impl From<Range<usize>> for Region {
    fn from(range: Range<usize>) -> Self {
        Self::single(range.start, range.len())
    }
}

impl Region {
    pub(crate) fn single(start: usize, run: usize) -> Self {
        Self { start, run, runs: 1, pitch: run }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.run.saturating_mul(self.runs)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.runs == 1 || self.pitch == self.run
    }

    /// Whether its runs are apart, and all among the first `len` elements.
    pub(crate) fn fits(&self, len: usize) -> bool {
        let last = self.pitch as u128 * self.runs.saturating_sub(1) as u128;
        self.run <= self.pitch && last + self.start as u128 + self.run as u128 <= len as u128
    }

    /// The region in bytes, given that it fits a buffer of `T`.
    pub(crate) fn in_bytes<T>(self) -> Self {
        let pitch = if self.runs > 1 { self.pitch } else { self.run };
        let [start, run, pitch] = [self.start, self.run, pitch].map(|n| n * size_of::<T>());
        Self { start, run, runs: self.runs, pitch }
    }

    /// The region in order, in pieces of at most `most` elements.
    pub(crate) fn pieces(self, most: usize) -> impl Iterator<Item = Self> {
        let whole = if self.is_contiguous() { Self::single(self.start, self.len()) } else { self };
        let Self { start, run, runs, pitch } = whole;
        let together = (most / run.max(1)).max(1);
        (0..runs).step_by(together).flat_map(move |first| {
            (0..run).step_by(most).map(move |at| Self {
                start: start + first * pitch + at,
                run: most.min(run - at),
                runs: together.min(runs - first),
                pitch,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elements(region: Region) -> impl Iterator<Item = usize> {
        let starts = (0..region.runs).map(move |run| region.start + run * region.pitch);
        starts.flat_map(move |start| start..start + region.run)
    }

    #[test]
    fn pieces_hold_every_element_in_order() {
        for (run, runs, pitch) in
            [(0, 3, 2), (5, 0, 5), (5, 1, 9), (3, 7, 3), (3, 7, 4), (9, 2, 11)]
        {
            let region = Region { start: 6, run, runs, pitch };
            for most in 1..25 {
                assert!(region.pieces(most).all(|piece| (1..=most).contains(&piece.len())));
                assert!(region.pieces(most).flat_map(elements).eq(elements(region)));
            }
        }
    }
}
