//! Exclusive views of interleaved parts of one buffer, so that threads can share it.
//!
//! The invariant of both types: for the lifetime `'a`, every place that the view can name lies in
//! one allocation, holds a valid `T`, differs from the view's other places, and is reached through
//! no other view or reference.

use std::marker::PhantomData;

/// One range of positions in each of several evenly spaced tiles.
pub struct Grid<'a, T> {
    /// Position p of tile t is at `start + t·pitch + p`, and `width ≤ pitch`.
    start: *mut T,
    tiles: usize,
    pitch: usize,
    width: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a grid is an exclusive borrow of its places, as `&mut [T]` is.
unsafe impl<T: Send> Send for Grid<'_, T> {}

impl<'a, T> Grid<'a, T> {
    /// All of `data`, as whole tiles of `pitch` items. Panics if `pitch` is zero.
    pub fn new(data: &'a mut [T], pitch: usize) -> Self {
        let tiles = data.len() / pitch;
        Self { start: data.as_mut_ptr(), tiles, pitch, width: pitch, borrow: PhantomData }
    }

    /// This grid, borrowed for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Grid<'_, T> {
        Grid { ..*self }
    }

    /// Takes the first `width` positions away, as a grid of their own. Panics if there are fewer.
    pub fn split_off(&mut self, width: usize) -> Self {
        assert!(width <= self.width);
        let front = Self { width, ..*self };
        self.start = self.start.wrapping_add(width);
        self.width -= width;
        front
    }

    /// This grid's positions in one tile. Panics if there is no such tile.
    #[inline(always)]
    pub fn tile(&mut self, tile: usize) -> &mut [T] {
        assert!(tile < self.tiles);
        // SAFETY: these are places of the grid, which stays borrowed for as long as the slice.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(tile * self.pitch), self.width) }
    }

    /// One position of every tile. Panics if there is no such position.
    #[inline(always)]
    pub fn line(&mut self, position: usize) -> Line<'_, T> {
        assert!(position < self.width);
        let start = self.start.wrapping_add(position);
        Line { start, length: self.tiles, stride: self.pitch, borrow: PhantomData }
    }
}

/// Evenly spaced items.
pub struct Line<'a, T> {
    /// Item i is at `start + i·stride`, and `stride ≥ 1`.
    start: *mut T,
    length: usize,
    stride: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> From<&'a mut [T]> for Line<'a, T> {
    #[inline(always)]
    fn from(items: &'a mut [T]) -> Self {
        Self { start: items.as_mut_ptr(), length: items.len(), stride: 1, borrow: PhantomData }
    }
}

impl<T> Line<'_, T> {
    /// This line, borrowed for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Line<'_, T> {
        Line { ..*self }
    }

    /// The `length` items `first`, `first + step` and so on, checked once so that indexing by
    /// constants checks nothing. Panics if `step` is zero or the line is too short.
    #[inline(always)]
    pub fn spaced(&mut self, first: usize, step: usize, length: usize) -> Line<'_, T> {
        let reach = step.checked_mul(length.saturating_sub(1));
        let room = self.length.saturating_sub(first);
        assert!(step > 0 && reach.is_some_and(|reach| reach < room));
        // The stride can wrap only if `length ≤ 1`, when it is never used.
        let stride = self.stride.wrapping_mul(step);
        let start = self.start.wrapping_add(first * self.stride);
        Line { start, length, stride, borrow: PhantomData }
    }

    /// Whether it has an item with this `index`.
    #[inline(always)]
    pub fn has(&self, index: usize) -> bool {
        index < self.length
    }

    /// One item. Panics if there is no such item.
    #[inline(always)]
    pub fn item(&mut self, index: usize) -> &mut T {
        assert!(index < self.length);
        // SAFETY: this is a place of the line, which stays borrowed for as long as the reference.
        unsafe { &mut *self.start.add(index * self.stride) }
    }
}
