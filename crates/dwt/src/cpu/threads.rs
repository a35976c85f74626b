//! Divides each pass among the threads.

use std::sync::Arc;

use residuum_device::Team;
use residuum_lanes::simd::{Grid, Level, Pages, Simd, WithSimd};

use super::balance::{Balance, Partition};
use super::layout::CpuLayout;
use super::limbs::{Output, Rows};
use super::passes::{ColumnTask, Digits, Finish, Passes, RowPass, RowTask};
use super::runs::{ColumnPass, Seam, TileWork};
use super::stealing::{Divisible, Shares, run_workers};
use super::table::ConvolutionTask;
use super::tiling::Unit;
use crate::arithmetic::carry::decode_roundoff;
use crate::arithmetic::digits::ripple;
use crate::arithmetic::encoding::Encoding;
use crate::error::Error;

/// The passes of one plan, whatever its instruction set. `work` has a buffer for each channel, and
/// digits lie in the first. A buffer may be longer than the plan needs.
pub trait Transform: Send + Sync {
    /// Fills `digits` from `limbs`, which have no more bits than the modulus.
    fn unpack(&self, threads: &mut Threads, digits: &mut Pages, limbs: &[u64]);
    /// Sets `limbs` to the residue that has these `digits`, which are left as they are.
    fn pack(&self, threads: &mut Threads, digits: &mut Pages, limbs: &mut Vec<u64>);
    /// The forward column pass.
    fn begin(&self, threads: &mut Threads, work: &mut [Pages], digits: Digits);
    /// Sets the first buffer of `work` to the sum of `digits`, carried.
    fn sum(&self, threads: &mut Threads, work: &mut [Pages], digits: Digits);
    /// The row pass. `second` holds the second factor or has room for a kept sum, and is otherwise
    /// empty.
    fn rows(&self, threads: &mut Threads, work: &mut [Pages], second: &mut [Pages], pass: RowPass);
    /// The inverse column pass and the carry. Gives the greatest
    /// round-off.
    fn finish(&self, threads: &mut Threads, work: &mut [Pages], finish: Finish) -> f64;
    /// [`finish`](Self::finish) that goes on in the paired transform. A copy goes on in this one, if it
    /// is given buffers.
    fn cross(
        &self,
        threads: &mut Threads,
        work_and_copy: [&mut [Pages]; 2],
        multiplier: u32,
    ) -> f64;
    /// One thread's part of a convolution in a table.
    fn convolve(&self, channel: usize, task: &mut ConvolutionTask);
}

/// Makes the tables of a plan.
pub fn transform(encoding: &Encoding, layout: &CpuLayout) -> Result<Arc<dyn Transform>, Error> {
    Ok(transforms(&[encoding], layout)?.remove(0))
}

/// Makes the tables of one encoding, or of two that are [paired](crate::backend::DigitBackend).
pub fn transforms(
    encodings: &[&Encoding],
    layout: &CpuLayout,
) -> Result<Vec<Arc<dyn Transform>>, Error> {
    struct Open<'a>(&'a [&'a Encoding], &'a CpuLayout);
    impl WithSimd for Open<'_> {
        type Output = Vec<Arc<dyn Transform>>;
        fn with<S: Simd>(self, simd: S) -> Self::Output {
            let mut sides =
                Vec::from_iter(self.0.iter().map(|it| Passes::new(simd, it, self.1.tiling)));
            if let [first, second] = &mut sides[..] {
                (first.paired, second.paired) = (second.channels.clone(), first.channels.clone());
            }
            sides.into_iter().map(|passes| Arc::new(passes) as _).collect()
        }
    }
    // A layout cannot report a misspelt cap on the instruction set, so that is done here.
    Level::chosen()?;
    Ok(layout.level.dispatch(Open(encodings, layout)))
}

pub fn allocate(bytes: usize) -> Result<Pages, Error> {
    Pages::new(bytes).map_err(|source| Error::Host {
        wanted: format!("{} MiB of memory", bytes.div_ceil(1 << 20)),
        source,
    })
}

/// A team of threads, with room for the carries that they hold.
pub struct Threads {
    team: Team,
    /// The threads at work, and the most runs of tiles that they may make in a pass.
    count: usize,
    most_runs: usize,
    has_long_runs: bool,
    /// One for each run.
    carries: Vec<Pages>,
    tile_speeds: Balance,
    line_speeds: Balance,
    /// The runs of each pass that has carried. They can decide a digit at a tie, and so all the
    /// next round-offs.
    history: Vec<Partition>,
    /// The place in `history` of the next such pass.
    pass: usize,
}

impl Default for Threads {
    fn default() -> Self {
        let (carries, tile_speeds, line_speeds, history, pass) = Default::default();
        let team = Team::new(1);
        Self {
            team,
            count: 1,
            most_runs: 1,
            has_long_runs: false,
            carries,
            tile_speeds,
            line_speeds,
            history,
            pass,
        }
    }
}

impl Threads {
    /// Grows to serve `layout`.
    pub fn prepare(&mut self, layout: &CpuLayout) -> Result<(), Error> {
        (self.count, self.most_runs) = (layout.threads, layout.most_runs());
        self.has_long_runs = layout.has_long_runs();
        self.forget_runs();
        if self.team.threads() < self.count {
            self.team = Team::new(self.count);
        }
        self.carries.retain(|carries| carries.view::<u8>().len() >= layout.carry_bytes());
        while self.carries.len() < self.most_runs {
            self.carries.push(allocate(layout.carry_bytes())?);
        }
        Ok(())
    }

    /// Has the next passes cut their tiles where those since [`forget_runs`](Self::forget_runs) did,
    /// so that the same work gives the same round-offs.
    pub fn repeat_runs(&mut self) {
        self.pass = 0;
    }

    pub fn forget_runs(&mut self) {
        self.history.clear();
        self.pass = 0;
    }
}

impl<S: Simd> Transform for Passes<S> {
    fn unpack(&self, threads: &mut Threads, digits: &mut Pages, limbs: &[u64]) {
        let mut tasks: Vec<_> = self.whole_groups(threads.count, digits).collect();
        threads.team.run(&mut tasks, |task| self.converter.unpack(task, limbs));
    }

    fn pack(&self, threads: &mut Threads, digits: &mut Pages, limbs: &mut Vec<u64>) {
        let Self { converter, tiling, .. } = self;
        limbs.resize(converter.first_limb(tiling.rows(), 1), 0);
        let mut halves: [_; 2] = limbs.split_at_mut(converter.first_limb(0, 1)).into();
        let mut tasks = Vec::with_capacity(threads.count);
        for task in self.whole_groups(threads.count, digits) {
            let outputs = [0, 1].map(|half| {
                let [start, end] =
                    [task.rows.start, task.rows.end].map(|row| converter.first_limb(row, half));
                let limbs = halves[half].split_off_mut(..end - start).unwrap_or_default();
                Output { limbs, carry: 0 }
            });
            tasks.push((task, outputs));
        }
        threads.team.run(&mut tasks, |(task, outputs)| converter.pack(task, outputs));
        let mut carry = 0;
        for half in 0..2 {
            for (_, outputs) in &mut tasks {
                carry = ripple(outputs[half].limbs, carry) + outputs[half].carry;
            }
        }
        converter.encoding.modulus.wrap_top(limbs, carry);
    }

    fn begin(&self, threads: &mut Threads, work: &mut [Pages], digits: Digits) {
        self.column_pass(threads, work, None, Seam::None, &|tile, state, _| {
            self.begin_tile(tile, state, digits)
        });
    }

    fn sum(&self, threads: &mut Threads, work: &mut [Pages], digits: Digits) {
        self.column_pass(threads, work, None, Seam::Digits, &|tile, state, _| {
            self.sum_tile(tile, state, digits)
        });
    }

    fn rows(&self, threads: &mut Threads, work: &mut [Pages], second: &mut [Pages], pass: RowPass) {
        let (tiling, count) = (&self.tiling, threads.count);
        let [grids, others] =
            [work, second].map(|channels| channels.iter_mut().map(|it| self.grid(it)).collect());
        let mut whole = RowTask { rows: 0..tiling.rows(), tiling, grids, others };
        if count == 1 {
            return self.transform_lines(pass, &mut whole, false);
        }
        let shares = Shares::new(whole, &threads.line_speeds.partition(tiling.rows(), count));
        // With stealing, a few claims suffice if the last are short.
        let (steals, parts) = (threads.has_long_runs, if threads.has_long_runs { 3 } else { 1 });
        let workers = run_workers(&mut threads.team, 0..count, |worker| {
            while !shares.is_empty(worker.share) || steals && shares.steal(worker.share) {
                if let Some(mut task) = shares.claim(worker.share, |left| left.div_ceil(parts)) {
                    self.transform_lines(pass, &mut task, !shares.is_empty(worker.share));
                    worker.done += task.left();
                }
            }
        });
        threads.line_speeds.record(workers.iter().map(|it| (it.done, it.time)));
    }

    fn finish(&self, threads: &mut Threads, work: &mut [Pages], finish: Finish) -> f64 {
        self.carry_tiles(threads, work, None, finish)
    }

    fn cross(
        &self,
        threads: &mut Threads,
        [work, copy]: [&mut [Pages]; 2],
        multiplier: u32,
    ) -> f64 {
        let finish = Finish { multiplier, subtrahend: None, onward: true };
        self.carry_tiles(threads, work, Some(copy), finish)
    }

    fn convolve(&self, channel: usize, task: &mut ConvolutionTask) {
        self.channels[channel].convolve(task);
    }
}

impl<S: Simd> Passes<S> {
    fn carry_tiles(
        &self,
        threads: &mut Threads,
        work: &mut [Pages],
        crossing: Option<&mut [Pages]>,
        finish: Finish,
    ) -> f64 {
        let seam = if finish.onward { Seam::Onward } else { Seam::Digits };
        let roundoff = self.column_pass(threads, work, crossing, seam, &|tile, state, is_first| {
            self.carry(tile, state, Finish { onward: finish.onward && !is_first, ..finish });
        });
        decode_roundoff(self.converter.encoding.engine, roundoff)
    }

    /// Does `step` on every tile, and gives the greatest round-off.
    fn column_pass<'a>(
        &self,
        threads: &mut Threads,
        work: &'a mut [Pages],
        crossing: Option<&'a mut [Pages]>,
        seam: Seam,
        step: TileWork<S>,
    ) -> u32 {
        let has_long_runs = threads.has_long_runs;
        let Threads { team, count, most_runs, carries, tile_speeds, history, pass, .. } = threads;
        let (tiles, pitch) = (self.tiling.tiles, self.tiling.pitch());
        let is_recorded = seam != Seam::None && *count > 1;
        let repeated = history.get(*pass).filter(|_| is_recorded).cloned();
        let is_new = repeated.is_none() && *count > 1;
        let partition = repeated.unwrap_or_else(|| tile_speeds.partition(tiles, *count));
        let channels = |buffers: &'a mut [Pages]| {
            let mut buffers = buffers.iter_mut();
            std::array::from_fn(|_| buffers.next().map(Pages::view_mut).unwrap_or_default())
        };
        let (channels, crossing) = (channels(work), crossing.map(channels));
        let whole = ColumnTask { tiles: 0..tiles, pitch, channels, crossing };
        let columns = ColumnPass { passes: self, step, seam, has_long_runs };
        let workers = columns.run(
            team,
            whole,
            &partition,
            &mut carries[..*most_runs],
            is_new && has_long_runs,
        );
        if is_recorded && is_new {
            tile_speeds.record(workers.iter().map(|it| (it.done, it.time)));
            let starts = workers.iter().flat_map(|worker| &worker.own.starts).copied();
            let mut cuts = Vec::from_iter(starts.chain([tiles]));
            cuts.sort_unstable();
            let runs = cuts.windows(2).map(|run| run[1] - run[0]);
            history.push(if has_long_runs { runs.collect() } else { partition });
        }
        *pass += usize::from(is_recorded);
        workers.iter().map(|worker| worker.own.roundoff).max().unwrap_or(0)
    }

    /// Whole groups of rows for each of so many `threads`.
    fn whole_groups<'a>(
        &self,
        threads: usize,
        digits: &'a mut Pages,
    ) -> impl Iterator<Item = Rows<'a, S>> + use<'a, S> {
        let (tiling, mut rest) = (self.tiling, self.grid(digits));
        (0..threads).map(move |thread| {
            let [start, end] =
                [thread, thread + 1].map(|thread| tiling.groups() * thread / threads * S::WIDTH);
            Rows { rows: start..end, grid: rest.split_off(tiling.span(&(start..end))) }
        })
    }

    fn grid<'a>(&self, buffer: &'a mut Pages) -> Grid<'a, Unit<S>> {
        let pitch = self.tiling.pitch();
        Grid::new(&mut buffer.view_mut()[..self.tiling.tiles * pitch], pitch)
    }
}
