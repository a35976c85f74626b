//! Reading twiddles into registers.

use super::registers::Registers;
use crate::tables::Heap;

/// One heap of a [`Tables`](crate::tables::Tables), or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Twiddles<'a> {
    /// The values and their quotients.
    planes: [&'a [u32]; 2],
    roots: usize,
}

impl<'a> Twiddles<'a> {
    pub fn new(words: &'a [u32], heap: Heap, plane: usize, size: usize) -> Self {
        let planes = [heap.start, heap.start + plane].map(|start| &words[start * size..]);
        Self { planes, roots: heap.roots }
    }

    /// Where `node` of this depth is. Its children are at twice that, and the next place.
    #[inline(always)]
    pub fn place(self, depth: u32, node: usize) -> usize {
        (self.roots << depth) + node
    }

    /// The `count` from the place `first` on. Reading them at constant places checks no bounds.
    #[inline(always)]
    pub fn part<R: Registers>(self, first: usize, count: usize) -> Self {
        let ([values, quotients], start, len) = (self.planes, first * R::SIZE, count * R::SIZE);
        // Cut to one length, both planes pass the same check.
        let values = &values[..quotients.len()];
        Self { planes: [&values[start..][..len], &quotients[start..][..len]], ..self }
    }

    /// The `count` from the place `first` on, again and again over the lanes.
    #[inline(always)]
    pub fn read<R: Registers>(self, registers: R, first: usize, count: usize) -> [R::Word; 2] {
        let [values, quotients] = self.part::<R>(first, count).planes;
        [registers.repeat(values), registers.repeat(quotients)]
    }
}
