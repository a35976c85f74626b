//! Reading twiddles into registers.

use super::registers::Registers;
use crate::tables::{Heap, Offsets, Tables};

const LINE_WORDS: usize = 16;

/// [`Tables`] that start on a cache line, so that no load crosses one.
pub(super) struct Aligned {
    pub offsets: Offsets,
    padded: Vec<u32>,
    start: usize,
}

impl Aligned {
    pub fn new(Tables { offsets, words }: Tables) -> Self {
        let mut padded = vec![0; words.len() + LINE_WORDS];
        let start = padded.as_ptr().align_offset(4 * LINE_WORDS) % LINE_WORDS;
        padded[start..][..words.len()].copy_from_slice(&words);
        Self { offsets, padded, start }
    }

    /// The words from this value on, for values of `size` words.
    #[inline]
    pub fn from(&self, value: usize, size: usize) -> &[u32] {
        &self.padded[self.start + value * size..]
    }

    #[inline]
    pub fn twiddles(&self, heap: Heap, size: usize) -> Twiddles<'_> {
        let planes =
            [self.from(heap.start, size), self.from(heap.start + self.offsets.plane, size)];
        Twiddles { planes, roots: heap.roots }
    }
}

/// One heap of the tables, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Twiddles<'a> {
    /// The values and their quotients.
    planes: [&'a [u32]; 2],
    roots: usize,
}

impl Twiddles<'_> {
    /// Where `node` of this depth is. Its children are at twice that place, and the next.
    #[inline(always)]
    pub fn place(self, depth: u32, node: usize) -> usize {
        (self.roots << depth) + node
    }

    /// The `count` twiddles from `first` on. Reading them at constant places checks no bounds.
    #[inline(always)]
    pub fn part<R: Registers>(self, first: usize, count: usize) -> Self {
        let ([values, quotients], start, len) = (self.planes, first * R::SIZE, count * R::SIZE);
        // Cut to one length, both planes pass the same check.
        let values = &values[..quotients.len()];
        Self { planes: [&values[start..][..len], &quotients[start..][..len]], ..self }
    }

    /// The `count` twiddles from `first` on, repeated over the lanes.
    #[inline(always)]
    pub fn read<R: Registers>(self, registers: R, first: usize, count: usize) -> [R::Word; 2] {
        let [values, quotients] = self.part::<R>(first, count).planes;
        [registers.repeat(values), registers.repeat(quotients)]
    }
}
