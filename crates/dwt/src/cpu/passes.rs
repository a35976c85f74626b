//! One thread's part of each pass.
//!
//! A thread takes its tiles from left to right with every row's carry in hand, so only its first
//! tile lacks a carry. That one waits as digits until the thread to the left has finished.

use std::ops::Range;

use residuum_lanes::simd::{Grid, Pages, Simd};
use residuum_passes::walk::{BLOCK_BYTES, Way};

use super::carries::{Carries, CarryState, CarryStep, Channels, Tile, WeightTables};
use super::leaves::Transformed;
use super::limbs::Converter;
use super::prefetch::Prefetcher;
use super::tables::{FloatTables, PrimeTables};
use super::tiling::{Tiling, Unit};
use super::walk::{ChannelPasses, ChannelWalks};
use crate::arithmetic::carry::{Carrier, with_carrier};
use crate::arithmetic::channel::format::{Native, Paired};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;
use crate::backend::Subtrahend;

/// What the row pass does to a residue that has been through the column pass.
#[derive(Clone, Copy)]
pub enum RowPass<'a> {
    /// Completes its forward transform, for it to be kept.
    Forward,
    Square,
    /// Multiplies it by a second factor that has also been through the column pass.
    Multiply,
    /// Multiplies it by a kept transform.
    MultiplyByKept(&'a [Pages]),
}

/// What the column pass does with a product.
#[derive(Clone, Copy, Default)]
pub struct Finish {
    pub subtrahend: Option<Subtrahend>,
    /// Whether the digits go on through the forward column pass, for the next product.
    pub onward: bool,
}

/// All that a product reads and never changes.
pub(super) struct Passes<S: Simd> {
    pub simd: S,
    pub tiling: Tiling,
    pub converter: Converter<S>,
    channels: Vec<Box<dyn ChannelPasses<S>>>,
    carry: Box<dyn CarryStep<S>>,
}

/// A thread's tiles.
pub(super) struct ColumnTask<'a, S: Simd> {
    pub tiles: Range<usize>,
    pub channels: Channels<'a, S>,
    pub state: CarryState<'a, S>,
}

/// A thread's lines.
pub(super) struct RowTask<'a, S: Simd> {
    pub rows: Range<usize>,
    /// For each channel, the positions from the first row on.
    pub grids: Vec<Grid<'a, Unit<S>>>,
    /// The second factor's grids, if it has any.
    pub others: Vec<Grid<'a, Unit<S>>>,
}

impl<S: Simd> Passes<S> {
    pub fn new(simd: S, encoding: &Encoding, tiling: Tiling) -> Self {
        let mut channels: Vec<Box<dyn ChannelPasses<S>>> = Vec::new();
        if encoding.engine == Engine::FftDs {
            let tables = FloatTables::<S, Paired>::new(simd, &tiling);
            channels.push(Box::new(ChannelWalks { simd, tiling, tables }));
        } else if encoding.engine.has_float() {
            let tables = FloatTables::<S, Native>::new(simd, &tiling);
            channels.push(Box::new(ChannelWalks { simd, tiling, tables }));
        }
        for &field in &encoding.fields {
            let tables = PrimeTables::new(simd, &tiling, field);
            channels.push(Box::new(ChannelWalks { simd, tiling, tables }));
        }
        let tables = WeightTables::new(simd, tiling, encoding);
        let carry: Box<dyn CarryStep<S>> = with_carrier!(encoding.engine, K => {
            Box::new(Carries { carrier: K::<S>::new(simd, encoding), tables })
        });
        Self { simd, tiling, converter: Converter::new(simd, tiling, encoding), channels, carry }
    }

    /// From a residue's `digits`, or from the digits in the first channel, to rows.
    pub fn begin_tiles(&self, task: &mut ColumnTask<S>, digits: Option<&Pages>) {
        let (mut prefetcher, pitch) = (Prefetcher::of_tiles(&self.tiling), self.tiling.pitch());
        for index in task.tiles.clone() {
            let (mut tile, state) = self.tile(task, index, &mut prefetcher);
            if let Some(digits) = digits {
                tile.channels[0].copy_from_slice(&digits.view()[index * pitch..][..pitch]);
            }
            self.apply_weights(&mut tile, state);
        }
    }

    pub fn transform_lines(&self, pass: RowPass, task: &mut RowTask<S>) {
        let tiling = &self.tiling;
        for (index, (channel, grid)) in self.channels.iter().zip(&mut task.grids).enumerate() {
            let place = |row| tiling.span(&(task.rows.start..row));
            let mut prefetcher = Prefetcher::of_lines(tiling);
            for row in task.rows.clone() {
                if row + 1 < task.rows.end {
                    prefetcher.aim(&grid.tile(0)[place(row + 1)]);
                } else {
                    prefetcher.rest(&grid.tile(0)[place(row)]);
                }
                let other = match pass {
                    RowPass::Forward | RowPass::Square => None,
                    RowPass::Multiply => {
                        let mut line = task.others[index].line(place(row));
                        channel.row(Way::Forward, row, line.reborrow(), None, &mut prefetcher);
                        Some(Transformed::Line(line))
                    }
                    RowPass::MultiplyByKept(kept) => Some(Transformed::Kept(
                        &kept[index].view()[tiling.position(row)..],
                        tiling.pitch(),
                    )),
                };
                let way =
                    if matches!(pass, RowPass::Forward) { Way::Forward } else { Way::RoundTrip };
                channel.row(way, row, grid.line(place(row)), other, &mut prefetcher);
            }
        }
    }

    /// From the rows of a product to digits, and for all but the first tile perhaps on to rows.
    pub fn carry(&self, task: &mut ColumnTask<S>, finish: Finish) {
        let subtrahend =
            finish.subtrahend.map(|less| (self.tiling.locate(less.word as usize), less.value));
        task.state.carries.fill(self.simd.slots(self.simd.i64(0)));
        let mut prefetcher = Prefetcher::of_tiles(&self.tiling);
        for index in task.tiles.clone() {
            let onward = finish.onward && index > task.tiles.start;
            let subtrahend = subtrahend.filter(|((tile, _), _)| *tile == index);
            let fused = onward && subtrahend.is_none();
            let (mut tile, state) = self.tile(task, index, &mut prefetcher);
            self.columns(Way::Inverse, &mut tile);
            for rows in self.blocks() {
                self.odd_stage(Way::Inverse, &mut tile, &rows);
                if fused {
                    self.carry.carry_out_and_apply_weights(&mut tile, rows.clone(), state);
                    self.odd_stage(Way::Forward, &mut tile, &rows);
                } else {
                    self.carry.carry_out(&mut tile, rows, state);
                }
            }
            if let Some(((_, place), value)) = subtrahend {
                let digit: &mut i64 = &mut bytemuck::cast_slice_mut(tile.channels[0])[place];
                *digit = digit.wrapping_sub(value);
            }
            if fused {
                self.columns(Way::Forward, &mut tile);
            } else if onward {
                self.apply_weights(&mut tile, state);
            }
        }
    }

    /// Finishes the first tile, given the carries of the task to the left.
    pub fn carry_in(&self, task: &mut ColumnTask<S>, onward: bool) {
        let mut prefetcher = Prefetcher::of_tiles(&self.tiling);
        let (mut tile, state) = self.tile(task, task.tiles.start, &mut prefetcher);
        if tile.index == 0 {
            // What leaves the last tile enters the next lane, row or half, or wraps round.
            bytemuck::cast_slice_mut::<_, i64>(state.carries).rotate_right(1);
        }
        tile.prefetcher.rest(tile.channels[0].as_ptr());
        self.carry.carry_in(&mut tile, state.carries);
        if onward {
            self.apply_weights(&mut tile, state);
        }
    }

    fn tile<'a, 'b>(
        &self,
        task: &'a mut ColumnTask<'b, S>,
        index: usize,
        prefetcher: &'a mut Prefetcher<S>,
    ) -> (Tile<'a, S>, &'a mut CarryState<'b, S>) {
        let pitch = self.tiling.pitch();
        let start = (index - task.tiles.start) * pitch;
        let channels = task
            .channels
            .each_mut()
            .map(|units| units.get_mut(start..start + pitch).unwrap_or_default());
        if index + 1 < task.tiles.end {
            prefetcher.aim(channels[0].as_ptr_range().end);
        } else {
            prefetcher.rest(channels[0].as_ptr());
        }
        (Tile { index, channels, prefetcher }, &mut task.state)
    }

    /// From digits to rows.
    fn apply_weights(&self, tile: &mut Tile<S>, state: &mut CarryState<S>) {
        for rows in self.blocks() {
            self.carry.apply_weights(tile, rows.clone(), state);
            self.odd_stage(Way::Forward, tile, &rows);
        }
        self.columns(Way::Forward, tile);
    }

    /// Ranges of a top node's rows that fit the first-level cache, over all nodes and channels.
    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let Tiling { odd, node_rows, .. } = self.tiling;
        let size = 1
            << (BLOCK_BYTES / size_of::<Unit<S>>() / (odd * self.channels.len()))
                .clamp(1, node_rows)
                .ilog2();
        (0..node_rows / size).map(move |block| block * size..(block + 1) * size)
    }

    fn odd_stage(&self, way: Way, tile: &mut Tile<S>, rows: &Range<usize>) {
        for (channel, units) in self.channels.iter().zip(&mut tile.channels) {
            channel.odd_stage(way, units, rows.clone(), tile.prefetcher);
        }
    }

    fn columns(&self, way: Way, tile: &mut Tile<S>) {
        for (channel, units) in self.channels.iter().zip(&mut tile.channels) {
            channel.columns(way, units, tile.prefetcher);
        }
    }
}
