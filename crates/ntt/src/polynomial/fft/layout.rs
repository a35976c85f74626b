//! How a line is cut into rows and tiles for the caches and the threads.
//!
//! A line is a matrix of vectors. The real part of row r has the terms from r·`row`·W on, for W lanes,
//! and its imaginary part those of row r + `rows`.

use std::ops::RangeInclusive;

use super::plan::Length;

/// What a tile takes from each row. Long runs stream better, and short ones go round more threads.
pub(super) const RUN_BYTES: RangeInclusive<usize> = 512..=4096;
/// Rows are cut to the least size while there are few, and to the greatest until there are many.
const ROW_BYTES: RangeInclusive<usize> = 8 << 10..=256 << 10;
const FEW_ROWS: usize = 8;
/// With four times as many, the tiles of all the lines would not stay in the second-level cache.
const MANY_ROWS: usize = 32;
/// Lines up to this size stay in the second-level cache together. Longer ones are prefetched.
const CACHED_LINE_BYTES: usize = 128 << 10;
const AHEAD_BYTES: usize = 32 << 10;
const LINE_GAP: usize = 5;
/// Less work than this is not worth another thread's waking, or the trip of the data to its cache.
const LEAST_PART_WORK: f64 = 250_000.0;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The levels above the rows.
    pub depth: u32,
    pub rows: usize,
    /// The vectors of a row, those that a tile takes from it, and those from one row to the next.
    pub row: usize,
    pub run: usize,
    pub pitch: usize,
    /// The vectors from one line to the next.
    pub line: usize,
    /// How many vectors ahead a row is prefetched, or 0 if nothing is.
    pub ahead: usize,
    /// The threads that can work on the lines together.
    pub threads: usize,
}

/// The threads that so much work keeps busy.
pub(super) fn threads_for(work: f64, threads: usize) -> usize {
    threads.min((work / LEAST_PART_WORK) as usize).max(1)
}

impl Layout {
    pub fn new(Length { odd, levels }: Length, lanes: usize, threads: usize) -> Self {
        let row_bytes = |depth: u32| 16_usize << (levels - depth);
        let (most_depth, mut depth) = (levels - 2 * lanes.ilog2(), 0);
        while depth + 2 <= most_depth
            && (row_bytes(depth) > *ROW_BYTES.end() && odd << depth < MANY_ROWS
                || row_bytes(depth) > *ROW_BYTES.start()
                    && odd << depth < FEW_ROWS.max(4 * threads)
                || threads > 1 && odd << depth < 2 * threads)
        {
            depth += 2;
        }
        let vectors = |bytes: usize| bytes / (16 * lanes);
        let (rows, row) = (odd << depth, vectors(row_bytes(depth)));
        let tiles = if threads > 1 { (2 * threads).next_power_of_two() } else { 1 };
        let run = (row_bytes(depth) / tiles).clamp(*RUN_BYTES.start(), *RUN_BYTES.end());
        let run = vectors(run).min(row);
        // Gaps keep the rows of a tile, and the lines, out of each other's sets of the caches.
        let pitch = row + run;
        let line = rows * pitch + LINE_GAP;
        let is_cached = odd * row_bytes(0) <= CACHED_LINE_BYTES;
        let ahead = if is_cached { 0 } else { pitch.min(vectors(AHEAD_BYTES) + run) };
        Self {
            depth,
            rows,
            row,
            run,
            pitch,
            line,
            ahead,
            threads: threads.min(rows).min(row / run),
        }
    }
}
