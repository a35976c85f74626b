//! The passes on a processor: which thread takes which transforms, tiles and rows.

mod abreast;
mod codelets;
mod crew;
mod dispatch;
mod geometry;
mod lines;
mod registers;
mod reorder;
mod twiddles;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::cast_slice;
use crew::{Crew, Helpers, Pool};
use dispatch::{Choose, Greatest};
use geometry::{Geometry, LEAST_SHARE_BYTES};
use lines::Lines;
use reorder::reorder;
use residuum_lanes::simd::{Grid, Level};
use residuum_passes::walk::{BLOCK_BYTES, Way};

use crate::Error;
use crate::problem::{Job, Problem};

/// Up to this size one thread takes the columns where they lie. Beyond it every stage would
/// go through memory, so the columns go a tile at a time. Each is copied out and back, since rows
/// that are a power of two apart crowd the same sets of the caches.
const MOST_UNTILED_BYTES: usize = 16 << 20;

pub(crate) struct CpuPlan {
    problem: Problem,
    geometry: Geometry,
    level: Level,
    lines: Box<dyn Lines>,
    helpers: Helpers,
    /// For a copy of one transform.
    copies: Pool,
    /// For a tile for each thread.
    tiles: Pool,
}

/// The scratch memory of one transform at a time.
struct Room<'a> {
    copy: &'a mut [u32],
    tiles: &'a mut [u32],
}

impl CpuPlan {
    /// Takes the widest instruction set up to `cap` that the transform fills.
    pub fn new(problem: &Problem, threads: usize, cap: Level) -> Self {
        let geometry = Geometry::new(problem, threads);
        let (level, lines) = Level::all()
            .into_iter()
            .filter(|level| level.width() <= cap.width())
            .find_map(|level| Some((level, level.dispatch(Choose(problem, geometry))?)))
            .expect("one lane suits any length");
        let (helpers, copies, tiles) = (Helpers::new(threads), Pool::default(), Pool::default());
        Self { problem: *problem, geometry, level, lines, helpers, copies, tiles }
    }

    /// Whether every value is below the modulus.
    #[inline]
    pub fn is_reduced(&self, data: &[u32]) -> Result<bool, Error> {
        if self.is_alone(data) {
            return Ok(is_reduced(&self.problem, self.level, data));
        }
        self.is_reduced_in_shares(data)
    }

    fn is_reduced_in_shares(&self, data: &[u32]) -> Result<bool, Error> {
        let (mut crew, found) = (self.crew(data.len())?, AtomicBool::new(false));
        crew.run(data.chunks(crew.share(data.len(), self.problem.modulus.size)), |part| {
            if !is_reduced(&self.problem, self.level, part) {
                found.store(true, Ordering::Relaxed);
            }
        });
        Ok(!found.into_inner())
    }

    /// Whether a batch needs no helper. The shortest transforms take less than 100 ns, so they skip
    /// all that they can.
    #[inline]
    fn is_alone(&self, data: &[u32]) -> bool {
        self.helpers.threads == 1 || size_of_val(data) < 2 * LEAST_SHARE_BYTES
    }

    fn crew(&self, words: usize) -> Result<Crew<'_>, Error> {
        Ok(self.helpers.crew(4 * words / LEAST_SHARE_BYTES))
    }

    /// Does a job on a batch. `other` is empty unless the job takes one.
    #[inline]
    pub fn run(&self, job: Job, data: &mut [u32], other: &[u32]) -> Result<(), Error> {
        let is_plain = matches!(job, Job::Forward | Job::Inverse) && !self.problem.reorders();
        if is_plain && self.geometry.row == self.problem.words() && self.is_alone(data) {
            self.single_rows(job, data);
            return Ok(());
        }
        self.run_in_shares(job, data, other)
    }

    fn run_in_shares(&self, job: Job, data: &mut [u32], other: &[u32]) -> Result<(), Error> {
        let (mut crew, words) = (self.crew(data.len())?, self.problem.words());
        if matches!(job, Job::Multiply | Job::Lift(_)) {
            self.pointwise(&mut crew, job, data, other);
            return Ok(());
        }
        // Whole transforms need no meeting between the passes, if there are enough to go round.
        let share = crew.share(data.len(), words);
        let is_even = 4 * share * self.geometry.threads.min(crew.size) <= 5 * data.len();
        if crew.size > 1 && is_even {
            let rooms = data.chunks(share).map(|_| self.scratch(job, 1));
            let rooms = rooms.collect::<Result<Vec<_>, _>>()?;
            let shares = data.chunks_mut(share).enumerate().zip(rooms);
            crew.run(shares, |((number, part), [copy, tiles])| {
                let room = Room { copy: copy.words(), tiles: tiles.words() };
                let other = other.get(*number * share..).unwrap_or_default();
                self.each(&mut Crew::alone(), room, job, part, other);
            });
        } else if !data.is_empty() {
            crew.size = crew.size.min(self.geometry.threads);
            let [mut copy, mut tiles] = self.scratch(job, crew.size)?;
            let room = Room { copy: copy.words(), tiles: tiles.words() };
            self.each(&mut crew, room, job, data, other);
        }
        Ok(())
    }

    /// A batch of transforms that are one row each.
    fn single_rows(&self, job: Job, mut batch: &mut [u32]) {
        while let Some(row) = batch.split_off_mut(..self.geometry.row) {
            self.lines.row(if job == Job::Forward { Way::Forward } else { Way::Inverse }, 0, row);
            if job == Job::Inverse {
                self.lines.scale(row, &[], self.problem.scale(job));
            }
        }
    }

    /// Taken before the work starts, so that a refusal leaves the values whole.
    fn scratch(&self, job: Job, threads: usize) -> Result<[crew::Scratch<'_>; 2], Error> {
        let words = self.problem.words();
        let copy = if job == Job::Convolve || self.problem.reorders() { words } else { 0 };
        let is_tiled = threads > 1 || 4 * words > MOST_UNTILED_BYTES;
        let tiles = if is_tiled { self.geometry.threads * self.tile_words() } else { 0 };
        Ok([self.copies.take(copy)?, self.tiles.take(tiles)?])
    }

    fn tile_words(&self) -> usize {
        (self.problem.odd << self.geometry.depth) * self.geometry.run
    }

    fn pointwise(&self, crew: &mut Crew, job: Job, data: &mut [u32], other: &[u32]) {
        let (block, factor) = (BLOCK_BYTES / 16, self.problem.scale(job));
        let share = crew.share(data.len().next_multiple_of(block), block);
        crew.run(data.chunks_mut(share).zip(other.chunks(share)), |(data, other)| {
            for (a, b) in data.chunks_mut(block).zip(other.chunks(block)) {
                if job == Job::Multiply {
                    self.lines.multiply(a, b);
                }
                self.lines.scale(a, if job == Job::Multiply { &[] } else { b }, factor);
            }
        });
    }

    /// The transforms of a batch, one after another.
    fn each(
        &self,
        crew: &mut Crew,
        room: Room,
        job: Job,
        mut batch: &mut [u32],
        mut other: &[u32],
    ) {
        let (Room { copy, tiles }, problem) = (room, &self.problem);
        while let Some(data) = batch.split_off_mut(..problem.words()) {
            if job == Job::Convolve {
                duplicate(crew, copy, other.split_off(..data.len()).unwrap_or_default());
                self.columns(crew, Way::Forward, job, copy, tiles);
            }
            if job != Job::Inverse {
                self.columns(crew, Way::Forward, job, data, tiles);
            } else if problem.reorders() {
                duplicate(crew, copy, data);
                reorder(problem, self.level, crew, Way::Inverse, data, copy);
            }
            self.rows(crew, job, data, copy);
            if job != Job::Forward {
                self.columns(crew, Way::Inverse, job, data, tiles);
            } else if problem.reorders() {
                duplicate(crew, copy, data);
                reorder(problem, self.level, crew, Way::Forward, data, copy);
            }
        }
    }

    fn columns(&self, crew: &mut Crew, way: Way, job: Job, data: &mut [u32], tiles: &mut [u32]) {
        let work = |tile: &mut [u32]| {
            self.lines.columns(way, tile);
            if way == Way::Inverse {
                self.lines.scale(tile, &[], self.problem.scale(job));
            }
        };
        if tiles.is_empty() {
            return work(data);
        }
        let Geometry { row, run, .. } = self.geometry;
        let (mut grid, share) = (Grid::new(data, row), crew.share(row, run));
        let widths = (0..row).step_by(share).map(|start| share.min(row - start));
        let shares = widths.map(|width| (width, grid.split_off(width)));
        crew.run(shares.zip(tiles.chunks_mut(self.tile_words())), |((width, grid), tile)| {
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

    /// In a convolution `other` is the second factor, which is spoilt.
    fn rows(&self, crew: &mut Crew, job: Job, data: &mut [u32], other: &mut [u32]) {
        let (len, lines) = (self.geometry.row, &self.lines);
        let rows = crew.share(self.problem.odd << self.geometry.depth, 1);
        let mut others = other.chunks_mut(rows * len);
        let shares = data.chunks_mut(rows * len).map(|data| (data, others.next()));
        crew.run(shares.enumerate(), |(share, (data, other))| {
            for (index, row) in data.chunks_mut(len).enumerate() {
                let number = *share * rows + index;
                if job != Job::Inverse {
                    lines.row(Way::Forward, number, row);
                }
                if let (Job::Convolve, Some(other)) = (job, &mut *other) {
                    let other = &mut other[index * len..][..len];
                    lines.row(Way::Forward, number, other);
                    lines.multiply(row, other);
                }
                if job != Job::Forward {
                    lines.row(Way::Inverse, number, row);
                }
            }
        });
    }
}

fn duplicate(crew: &mut Crew, to: &mut [u32], from: &[u32]) {
    let share = crew.share(from.len(), 1);
    crew.run(to.chunks_mut(share).zip(from.chunks(share)), |(to, from)| to.copy_from_slice(from));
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
        let Self { problem, geometry, level, .. } = self;
        let (rows, row) = (problem.odd << geometry.depth, geometry.row / problem.modulus.size);
        write!(formatter, "{rows} × {row}, {level}")
    }
}
