//! How a transform is cut into rows and tiles for the caches and the threads.

use crate::problem::Problem;

/// A row or a tile of this size stays in the second-level cache with its twiddles.
const PIECE_BYTES: usize = 256 << 10;
/// Past this size, all the twiddles would come from memory, and twisting the rows is cheaper.
const MOST_UNTWISTED_BYTES: usize = 1 << 20;
/// Less work than this is not worth another thread's waking, or the trip of the data to its cache.
pub(super) const LEAST_PART_BYTES: usize = 64 << 10;
const LEAST_ROW_BYTES: usize = 8 << 10;
/// What a tile takes from each row, unless that would make it too large.
pub(super) const TILE_RUN_BYTES: usize = 1 << 10;
/// A run of this size holds the vectors that any stage interleaves.
const LEAST_RUN_BYTES: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// The levels above the rows.
    pub depth: u32,
    pub twists: bool,
    /// The threads that can work on one transform together.
    pub threads: usize,
    /// The 32-bit words of a row.
    pub row: usize,
    /// The 32-bit words that a tile takes from each row.
    pub run: usize,
}

impl Tiling {
    pub fn new(problem: &Problem, threads: usize) -> Self {
        let bytes = 4 * problem.words();
        let threads = threads.min(bytes / LEAST_PART_BYTES).max(1);
        let twists = bytes > MOST_UNTWISTED_BYTES;
        let row_bytes = |depth: u32| (bytes / problem.odd) >> depth;
        let mut depth = 0;
        // With eight rows each, no thread has much more to do than another.
        while twists && row_bytes(depth) > PIECE_BYTES
            || threads > 1
                && problem.odd << depth < 8 * threads
                && row_bytes(depth) > LEAST_ROW_BYTES
        {
            depth += 1;
        }
        let fitting = (PIECE_BYTES / (problem.odd << depth)).min(row_bytes(depth) / threads);
        let run = 1 << fitting.clamp(LEAST_RUN_BYTES, TILE_RUN_BYTES).ilog2();
        Self { depth, twists, threads, row: row_bytes(depth) / 4, run: run / 4 }
    }
}
