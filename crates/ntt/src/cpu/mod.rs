//! The passes on a processor: which thread takes which transforms, tiles and rows.

mod codelets;
mod dispatch;
mod interleaved;
mod lines;
mod registers;
mod reorder;
mod threads;
mod tiling;
mod twiddles;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::cast_slice;
use dispatch::Choose;
pub(crate) use dispatch::Greatest;
use lines::Lines;
use parking_lot::Mutex;
use reorder::reorder;
use residuum_device::Team;
use residuum_lanes::simd::{Grid, Level};
use residuum_passes::walk::{BLOCK_BYTES, Way};
pub(crate) use threads::Threads;
use threads::{Pool, Scratch};
use tiling::{LEAST_PART_BYTES, Tiling};

use crate::Error;
use crate::problem::{Operation, Problem};

/// Up to this size one thread takes the columns where they lie. Beyond it every stage would
/// go through memory, so the columns go a tile at a time. A tile is copied out and back, since rows
/// that are a power of two apart crowd the same sets of the caches.
const MOST_UNTILED_BYTES: usize = 16 << 20;

/// What the line of a convolution's second factor holds. It is left with that factor's transform.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Second {
    Coefficients,
    Transformed,
    /// Nothing yet: the first factor is squared.
    Same,
}

pub(crate) struct CpuPlan {
    problem: Problem,
    tiling: Tiling,
    level: Level,
    lines: Box<dyn Lines>,
    threads: usize,
    team: Mutex<Team>,
    /// Scratch memory for a copy of one transform.
    copies: Pool,
    /// Scratch memory for one tile for each thread.
    tiles: Pool,
}

impl CpuPlan {
    /// Takes the widest instruction set up to `cap` that the transform fills.
    pub fn new(problem: &Problem, threads: usize, cap: Level) -> Self {
        let tiling = Tiling::new(problem, threads);
        let (level, lines) = Level::all()
            .into_iter()
            .filter(|level| level.width() <= cap.width())
            .find_map(|level| Some((level, level.dispatch(Choose(problem, tiling))?)))
            .expect("one lane suits any length");
        let (team, copies, tiles) = (Team::new(threads).into(), Pool::default(), Pool::default());
        Self { problem: *problem, tiling, level, lines, threads, team, copies, tiles }
    }

    /// Whether every value is below the modulus.
    #[inline]
    pub fn is_reduced(&self, data: &[u32]) -> bool {
        if self.is_alone(data) {
            return is_reduced(&self.problem, self.level, data);
        }
        self.is_reduced_on_threads(data)
    }

    fn is_reduced_on_threads(&self, data: &[u32]) -> bool {
        let (mut threads, found) = (self.threads(data.len()), AtomicBool::new(false));
        threads.run(data.chunks(threads.part(data.len(), self.problem.modulus.size)), |part| {
            if !is_reduced(&self.problem, self.level, part) {
                found.store(true, Ordering::Relaxed);
            }
        });
        !found.into_inner()
    }

    /// Whether a batch is done on the calling thread. The shortest transforms take less than
    /// 100 ns, so they skip all that they can.
    #[inline]
    fn is_alone(&self, data: &[u32]) -> bool {
        self.threads == 1 || size_of_val(data) < 2 * LEAST_PART_BYTES
    }

    fn threads(&self, words: usize) -> Threads<'_> {
        Threads::of(&self.team, self.threads.min(4 * words / LEAST_PART_BYTES))
    }

    /// Does an operation on a batch. `other` is empty unless the operation takes one.
    #[inline]
    pub fn run(&self, operation: Operation, data: &mut [u32], other: &[u32]) -> Result<(), Error> {
        let is_plain = matches!(operation, Operation::Forward | Operation::Inverse)
            && !self.problem.reorders();
        if is_plain && self.tiling.row == self.problem.words() && self.is_alone(data) {
            self.single_rows(operation, data);
            return Ok(());
        }
        self.run_on_threads(operation, data, other)
    }

    fn run_on_threads(
        &self,
        operation: Operation,
        data: &mut [u32],
        other: &[u32],
    ) -> Result<(), Error> {
        let (mut threads, words) = (self.threads(data.len()), self.problem.words());
        if matches!(operation, Operation::Multiply | Operation::Lift(_)) {
            self.pointwise(&mut threads, operation, data, other);
            return Ok(());
        }
        // Whole transforms need no barrier between the passes, if there are enough to go round.
        let each = threads.part(data.len(), words);
        let is_even = 4 * each * self.tiling.threads.min(threads.count) <= 5 * data.len();
        if threads.count > 1 && is_even {
            let scratch = data.chunks(each).map(|_| self.scratch(operation, 1));
            let scratch = scratch.collect::<Result<Vec<_>, _>>()?;
            let parts = data.chunks_mut(each).enumerate().zip(scratch);
            threads.run(parts, |((number, part), scratch)| {
                let other = other.get(*number * each..).unwrap_or_default();
                self.each(&mut Threads::alone(), scratch, operation, part, other);
            });
        } else if !data.is_empty() {
            threads.count = threads.count.min(self.tiling.threads);
            let scratch = &mut self.scratch(operation, threads.count)?;
            self.each(&mut threads, scratch, operation, data, other);
        }
        Ok(())
    }

    /// The threads that can work on one transform together.
    pub fn most_threads(&self) -> usize {
        self.tiling.threads
    }

    /// One convolution of reduced values, on the caller's threads: at most [`most_threads`](Self::most_threads).
    pub fn convolve(
        &self,
        threads: &mut Threads,
        data: &mut [u32],
        other: &mut [u32],
        second: Second,
    ) -> Result<(), Error> {
        let ([_, tiles], operation) =
            (&mut self.scratch(Operation::Forward, threads.count)?, Operation::Convolve);
        if second == Second::Coefficients {
            self.columns(threads, Way::Forward, operation, other, tiles.words());
        }
        self.columns(threads, Way::Forward, operation, data, tiles.words());
        self.rows(threads, operation, data, other, second);
        self.columns(threads, Way::Inverse, operation, data, tiles.words());
        Ok(())
    }

    /// A batch of transforms that are one row each.
    fn single_rows(&self, operation: Operation, mut batch: &mut [u32]) {
        while let Some(row) = batch.split_off_mut(..self.tiling.row) {
            self.lines.row(
                if operation == Operation::Forward { Way::Forward } else { Way::Inverse },
                0,
                row,
            );
            if operation == Operation::Inverse {
                self.lines.scale(row, &[], self.problem.scale(operation));
            }
        }
    }

    /// The copy and the tiles. They are taken before the work starts, so that a refusal leaves the
    /// values whole.
    fn scratch(&self, operation: Operation, threads: usize) -> Result<[Scratch<'_>; 2], Error> {
        let words = self.problem.words();
        let copy =
            if operation == Operation::Convolve || self.problem.reorders() { words } else { 0 };
        let is_tiled = threads > 1 || 4 * words > MOST_UNTILED_BYTES;
        let tiles = if is_tiled { self.tiling.threads * self.tile_words() } else { 0 };
        Ok([self.copies.take(copy)?, self.tiles.take(tiles)?])
    }

    fn tile_words(&self) -> usize {
        (self.problem.odd << self.tiling.depth) * self.tiling.run
    }

    fn pointwise(
        &self,
        threads: &mut Threads,
        operation: Operation,
        data: &mut [u32],
        other: &[u32],
    ) {
        let (block, factor) = (BLOCK_BYTES / 16, self.problem.scale(operation));
        let each = threads.part(data.len().next_multiple_of(block), block);
        threads.run(data.chunks_mut(each).zip(other.chunks(each)), |(data, other)| {
            for (a, b) in data.chunks_mut(block).zip(other.chunks(block)) {
                if operation == Operation::Multiply {
                    self.lines.multiply(a, b);
                }
                self.lines.scale(a, if operation == Operation::Multiply { &[] } else { b }, factor);
            }
        });
    }

    /// The transforms of a batch, one after another.
    fn each(
        &self,
        threads: &mut Threads,
        scratch: &mut [Scratch; 2],
        operation: Operation,
        mut batch: &mut [u32],
        mut other: &[u32],
    ) {
        let ([copy, tiles], problem) = (scratch.each_mut().map(Scratch::words), &self.problem);
        while let Some(data) = batch.split_off_mut(..problem.words()) {
            if operation == Operation::Convolve {
                duplicate(threads, copy, other.split_off(..data.len()).unwrap_or_default());
                self.columns(threads, Way::Forward, operation, copy, tiles);
            }
            if operation != Operation::Inverse {
                self.columns(threads, Way::Forward, operation, data, tiles);
            } else if problem.reorders() {
                duplicate(threads, copy, data);
                reorder(problem, self.level, threads, Way::Inverse, data, copy);
            }
            self.rows(threads, operation, data, copy, Second::Coefficients);
            if operation != Operation::Forward {
                self.columns(threads, Way::Inverse, operation, data, tiles);
            } else if problem.reorders() {
                duplicate(threads, copy, data);
                reorder(problem, self.level, threads, Way::Forward, data, copy);
            }
        }
    }

    fn columns(
        &self,
        threads: &mut Threads,
        way: Way,
        operation: Operation,
        data: &mut [u32],
        tiles: &mut [u32],
    ) {
        let work = |tile: &mut [u32]| {
            self.lines.columns(way, tile);
            if way == Way::Inverse {
                self.lines.scale(tile, &[], self.problem.scale(operation));
            }
        };
        if tiles.is_empty() {
            return work(data);
        }
        let Tiling { row, run, .. } = self.tiling;
        let (mut grid, each) = (Grid::new(data, row), threads.part(row, run));
        let widths = (0..row).step_by(each).map(|start| each.min(row - start));
        let parts = widths.map(|width| (width, grid.split_off(width)));
        threads.run(parts.zip(tiles.chunks_mut(self.tile_words())), |((width, grid), tile)| {
            for start in (0..*width).step_by(run) {
                for (number, part) in tile.chunks_exact_mut(run).enumerate() {
                    part.copy_from_slice(&grid.tile(number)[start..][..run]);
                }
                work(tile);
                for (number, part) in tile.chunks_exact(run).enumerate() {
                    grid.tile(number)[start..][..run].copy_from_slice(part);
                }
            }
        });
    }

    /// In a convolution `other` is the line of the second factor.
    fn rows(
        &self,
        threads: &mut Threads,
        operation: Operation,
        data: &mut [u32],
        other: &mut [u32],
        second: Second,
    ) {
        let (len, lines) = (self.tiling.row, &self.lines);
        let rows = threads.part(self.problem.odd << self.tiling.depth, 1);
        let mut others = other.chunks_mut(rows * len);
        let parts = data.chunks_mut(rows * len).map(|data| (data, others.next()));
        threads.run(parts.enumerate(), |(part, (data, other))| {
            for (index, row) in data.chunks_mut(len).enumerate() {
                let number = *part * rows + index;
                if operation != Operation::Inverse {
                    lines.row(Way::Forward, number, row);
                }
                if let (Operation::Convolve, Some(other)) = (operation, &mut *other) {
                    let other = &mut other[index * len..][..len];
                    match second {
                        Second::Coefficients => lines.row(Way::Forward, number, other),
                        Second::Transformed => {}
                        Second::Same => other.copy_from_slice(row),
                    }
                    lines.multiply(row, other);
                }
                if operation != Operation::Forward {
                    lines.row(Way::Inverse, number, row);
                }
            }
        });
    }
}

fn duplicate(threads: &mut Threads, to: &mut [u32], from: &[u32]) {
    let each = threads.part(from.len(), 1);
    threads.run(to.chunks_mut(each).zip(from.chunks(each)), |(to, from)| to.copy_from_slice(from));
}

/// Whether every value is below the modulus. `data` is a caller's slice, and so is aligned.
pub(crate) fn is_reduced(problem: &Problem, level: Level, data: &[u32]) -> bool {
    let greatest: u128 = match problem.modulus.size {
        1 => level.dispatch(Greatest(data)).into(),
        2 => level.dispatch(Greatest::<u64>(cast_slice(data))).into(),
        _ => level.dispatch(Greatest::<u128>(cast_slice(data))),
    };
    greatest < problem.modulus.field.q
}

impl fmt::Display for CpuPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problem, tiling, level, .. } = self;
        let (rows, row) = (problem.odd << tiling.depth, tiling.row / problem.modulus.size);
        write!(formatter, "{rows} × {row}, {level}")
    }
}
