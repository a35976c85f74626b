//! Divides each pass among the threads.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use residuum_device::Team;
use residuum_lanes::U32Lanes;
use residuum_lanes::simd::{Grid, Level, Pages, Simd, WithSimd};

use super::balance::{Balance, Partition};
use super::carries::{CarryState, Channels};
use super::layout::CpuLayout;
use super::limbs::{Output, Rows};
use super::passes::{ColumnTask, Digits, Finish, Passes, RowPass, RowTask};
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
    fn sum(&self, threads: &mut Threads, work: &mut [Pages], tiles: &Partition, digits: Digits);
    /// The row pass. `second` holds the second factor or has room for a kept sum, and is otherwise
    /// empty.
    fn rows(&self, threads: &mut Threads, work: &mut [Pages], second: &mut [Pages], pass: RowPass);
    /// The inverse column pass and the carry, on these `tiles` for each thread. Gives the greatest
    /// round-off.
    fn finish(
        &self,
        threads: &mut Threads,
        work: &mut [Pages],
        tiles: &Partition,
        finish: Finish,
    ) -> f64;
    /// [`finish`](Self::finish) that goes on in the paired transform. A copy goes on in this one, if it
    /// is given buffers.
    fn cross(
        &self,
        threads: &mut Threads,
        work_and_copy: [&mut [Pages]; 2],
        tiles: &Partition,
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

/// A team of threads, each with room for the carries that it holds.
pub struct Threads {
    team: Team,
    /// The threads at work, and the tiles that they divide.
    count: usize,
    tiles: usize,
    carries: Vec<Pages>,
    tile_speeds: Balance,
    line_speeds: Balance,
}

impl Default for Threads {
    fn default() -> Self {
        let (carries, tile_speeds, line_speeds) = Default::default();
        Self { team: Team::new(1), count: 1, tiles: 1, carries, tile_speeds, line_speeds }
    }
}

impl Threads {
    /// Grows to serve `layout`.
    pub fn prepare(&mut self, layout: &CpuLayout) -> Result<(), Error> {
        (self.count, self.tiles) = (layout.threads, layout.tiling.tiles);
        if self.team.threads() < self.count {
            self.team = Team::new(self.count);
        }
        self.carries.retain(|carries| carries.view::<u8>().len() >= layout.carry_bytes());
        while self.carries.len() < self.count {
            self.carries.push(allocate(layout.carry_bytes())?);
        }
        Ok(())
    }

    /// The tiles that each thread should take now.
    pub fn partition_tiles(&mut self) -> Partition {
        self.tile_speeds.partition(self.tiles, self.count)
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
        let tiles = threads.partition_tiles();
        let mut tasks = self.column_tasks(&mut threads.carries, work, &tiles);
        threads.team.run(&mut tasks, |task| self.begin_tiles(task, digits));
    }

    fn sum(&self, threads: &mut Threads, work: &mut [Pages], tiles: &Partition, digits: Digits) {
        let mut tasks = self.column_tasks(&mut threads.carries, work, tiles);
        threads.team.run(&mut tasks, |task| self.sum_tiles(task, digits));
        self.pass_carries(&mut threads.team, &mut tasks, false);
    }

    fn rows(&self, threads: &mut Threads, work: &mut [Pages], second: &mut [Pages], pass: RowPass) {
        let lines = threads.line_speeds.partition(self.tiling.rows(), threads.count);
        let [mut own, mut others]: [Vec<_>; 2] =
            [work, second].map(|channels| channels.iter_mut().map(|it| self.grid(it)).collect());
        let task = |rows: &Range<usize>| {
            let [grids, others] = [&mut own, &mut others].map(|grids| {
                grids.iter_mut().map(|grid| grid.split_off(self.tiling.span(rows))).collect()
            });
            RowTask { rows: rows.clone(), grids, others }
        };
        let mut tasks: Vec<_> = lines.iter().map(task).collect();
        let times = timed(&mut threads.team, &mut tasks, |task| self.transform_lines(pass, task));
        threads.line_speeds.record(&lines, &times);
    }

    fn finish(
        &self,
        threads: &mut Threads,
        work: &mut [Pages],
        tiles: &Partition,
        finish: Finish,
    ) -> f64 {
        self.carry_tiles(threads, work, None, tiles, finish)
    }

    fn cross(
        &self,
        threads: &mut Threads,
        [work, copy]: [&mut [Pages]; 2],
        tiles: &Partition,
        multiplier: u32,
    ) -> f64 {
        let finish = Finish { multiplier, subtrahend: None, onward: true };
        self.carry_tiles(threads, work, Some(copy), tiles, finish)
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
        tiles: &Partition,
        finish: Finish,
    ) -> f64 {
        let mut tasks = self.column_tasks(&mut threads.carries, work, tiles);
        if let Some(copy) = crossing {
            let parts = self.divided(copy, tiles);
            tasks.iter_mut().zip(parts).for_each(|(task, part)| task.crossing = Some(part));
        }
        let times = timed(&mut threads.team, &mut tasks, |task| self.carry(task, finish));
        threads.tile_speeds.record(tiles, &times);
        let lanes = tasks.iter().map(|task| self.simd.slots(task.state.roundoff.widen()));
        let roundoff = lanes.filter_map(|lanes| lanes.as_ref().iter().copied().max()).max();
        self.pass_carries(&mut threads.team, &mut tasks, finish.onward);
        // Each buffer stays with the thread that read it last.
        threads.carries[..threads.count].rotate_right(1);
        decode_roundoff(self.converter.encoding.engine, roundoff.unwrap_or(0) as u32)
    }

    fn column_tasks<'a>(
        &self,
        carries: &'a mut [Pages],
        work: &'a mut [Pages],
        tiles: &Partition,
    ) -> Vec<ColumnTask<'a, S>> {
        let task = |((tiles, channels), carries): (_, &'a mut Pages)| {
            let carries = &mut carries.view_mut()[..2 * self.tiling.rows()];
            let state = CarryState { carries, roundoff: self.simd.u32(0), multiplier: 1 };
            ColumnTask { tiles, channels, crossing: None, state }
        };
        tiles.iter().cloned().zip(self.divided(work, tiles)).zip(carries).map(task).collect()
    }

    /// Each thread's `tiles` of the `buffers`.
    fn divided<'a>(
        &self,
        buffers: &'a mut [Pages],
        tiles: &Partition,
    ) -> impl Iterator<Item = Channels<'a, S>> {
        let mut buffers = buffers.iter_mut();
        let mut rest =
            std::array::from_fn(|_| buffers.next().map(Pages::view_mut).unwrap_or_default());
        tiles.iter().map(move |tiles| {
            let units = ..tiles.len() * self.tiling.pitch();
            rest.each_mut().map(|rest| rest.split_off_mut(units).unwrap_or_default())
        })
    }

    /// Gives each task's carries to the task on its right, which finishes its first tile.
    fn pass_carries(&self, team: &mut Team, tasks: &mut [ColumnTask<S>], onward: bool) {
        if let [first, rest @ ..] = tasks {
            rest.iter_mut().for_each(|task| std::mem::swap(&mut first.state, &mut task.state));
        }
        team.run(tasks, |task| self.carry_in(task, onward));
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

/// [`Team::run`], which gives the time of each task if there are several.
fn timed<T: Send>(team: &mut Team, tasks: &mut [T], work: impl Fn(&mut T) + Sync) -> Vec<Duration> {
    if let [only] = tasks {
        work(only);
        return Vec::new();
    }
    let mut tasks: Vec<_> = tasks.iter_mut().map(|task| (task, Duration::ZERO)).collect();
    team.run(&mut tasks, |(task, time)| {
        let start = Instant::now();
        work(task);
        *time = start.elapsed();
    });
    tasks.into_iter().map(|(_, time)| time).collect()
}
