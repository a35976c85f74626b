//! One thread's share of each step of a product.
//!
//! A thread sweeps its tiles from left to right with every row's carry in hand, so only its first
//! tile lacks a carry. That one waits as digits until the thread to the left has finished.

use std::ops::Range;

use residuum_lanes::simd::{Grid, Simd};

use super::ahead::Ahead;
use super::carries::{Carries, CarryStep, Channels, Sweep, Tile};
use super::layout::{Layout, Unit};
use super::limbs::Converter;
use super::tables::{FloatTables, PrimeTables};
use super::transform::{BLOCK_BYTES, ChannelTransform, RowWork, Transform, Way};
use crate::arithmetic::carry::with_carrier;
use crate::arithmetic::channel::format::{Native, Paired};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;
use crate::backend::Subtrahend;

/// All that a product reads and never changes.
pub(super) struct Passes<S: Simd> {
    pub simd: S,
    pub layout: Layout,
    pub converter: Converter<S>,
    transforms: Vec<Box<dyn Transform<S>>>,
    carry: Box<dyn CarryStep<S>>,
}

/// A thread's tiles.
pub(super) struct ColumnShare<'a, S: Simd> {
    pub tiles: Range<usize>,
    pub channels: Channels<'a, S>,
    pub sweep: Sweep<'a, S>,
}

/// A thread's lines.
pub(super) struct RowShare<'a, S: Simd> {
    pub rows: Range<usize>,
    /// For each channel, the positions from the first row on.
    pub grids: Vec<Grid<'a, Unit<S>>>,
    /// The same for the second factor. It is empty in a squaring.
    pub others: Vec<Grid<'a, Unit<S>>>,
}

impl<S: Simd> Passes<S> {
    pub fn new(simd: S, encoding: &Encoding, layout: Layout) -> Self {
        let mut transforms: Vec<Box<dyn Transform<S>>> = Vec::new();
        if encoding.engine == Engine::FftDs {
            let tables = FloatTables::<S, Paired>::new(simd, &layout);
            transforms.push(Box::new(ChannelTransform { simd, layout, tables }));
        } else if encoding.engine.has_float() {
            let tables = FloatTables::<S, Native>::new(simd, &layout);
            transforms.push(Box::new(ChannelTransform { simd, layout, tables }));
        }
        for &field in &encoding.fields {
            transforms.push(Box::new(ChannelTransform {
                simd,
                layout,
                tables: PrimeTables::new(simd, &layout, field),
            }));
        }
        let carry: Box<dyn CarryStep<S>> = with_carrier!(encoding.engine, K => Box::new(Carries::<S, K<S>>::new(simd, layout, encoding)));
        Self { simd, layout, converter: Converter::new(simd, layout, encoding), transforms, carry }
    }

    /// From a residue's `digits`, or from those in the first channel, to rows.
    pub fn enter(&self, share: &mut ColumnShare<S>, digits: Option<&[Unit<S>]>) {
        let mut ahead = Ahead::of_tiles(&self.layout);
        for index in share.tiles.clone() {
            let (mut tile, sweep) = self.tile(share, index, &mut ahead);
            if let Some(digits) = digits {
                tile.channels[0]
                    .copy_from_slice(&digits[index * self.layout.pitch()..][..self.layout.pitch()]);
            }
            self.apply_weights(&mut tile, sweep);
        }
    }

    pub fn rows(&self, task: RowWork, share: &mut RowShare<S>) {
        let layout = &self.layout;
        for (channel, (transform, grid)) in self.transforms.iter().zip(&mut share.grids).enumerate()
        {
            let mut other = share.others.get_mut(channel);
            let place = |row| layout.span(&(share.rows.start..row));
            let mut ahead = Ahead::of_lines(layout);
            for row in share.rows.clone() {
                if row + 1 < share.rows.end {
                    ahead.aim(&grid.tile(0)[place(row + 1)]);
                } else {
                    ahead.rest(&grid.tile(0)[place(row)]);
                }
                let other = other.as_mut().map(|other| other.line(place(row)));
                transform.rows(task, row, grid.line(place(row)), other, &mut ahead);
            }
        }
    }

    /// From the rows of a product to digits, and for all but the first tile on to rows `again`.
    pub fn carry(&self, share: &mut ColumnShare<S>, subtrahend: Option<Subtrahend>, again: bool) {
        let subtrahend =
            subtrahend.map(|less| (self.layout.locate(less.word as usize), less.value));
        share.sweep.carries.fill(self.simd.slots(self.simd.i64(0)));
        let mut ahead = Ahead::of_tiles(&self.layout);
        for index in share.tiles.clone() {
            let onward = again && index > share.tiles.start;
            let subtrahend = subtrahend.filter(|((tile, _), _)| *tile == index);
            let fused = onward && subtrahend.is_none();
            let (mut tile, sweep) = self.tile(share, index, &mut ahead);
            self.columns(Way::Inverse, &mut tile);
            for rows in self.blocks() {
                self.odd_stage(Way::Inverse, &mut tile, &rows);
                if fused {
                    self.carry.carry_out_and_apply_weights(&mut tile, rows.clone(), sweep);
                    self.odd_stage(Way::Forward, &mut tile, &rows);
                } else {
                    self.carry.carry_out(&mut tile, rows, sweep);
                }
            }
            if let Some(((_, place), value)) = subtrahend {
                let digit: &mut i64 = &mut bytemuck::cast_slice_mut(tile.channels[0])[place];
                *digit = digit.wrapping_sub(value);
            }
            if fused {
                self.columns(Way::Forward, &mut tile);
            } else if onward {
                self.apply_weights(&mut tile, sweep);
            }
        }
    }

    /// Finishes the first tile, given the carries of the share to the left.
    pub fn carry_in(&self, share: &mut ColumnShare<S>, again: bool) {
        let mut ahead = Ahead::of_tiles(&self.layout);
        let (mut tile, sweep) = self.tile(share, share.tiles.start, &mut ahead);
        if tile.index == 0 {
            // What leaves the last tile enters the next lane, row or half, or wraps round.
            bytemuck::cast_slice_mut::<_, i64>(sweep.carries).rotate_right(1);
        }
        tile.ahead.rest(tile.channels[0].as_ptr());
        self.carry.carry_in(&mut tile, sweep.carries);
        if again {
            self.apply_weights(&mut tile, sweep);
        }
    }

    fn tile<'a, 'b>(
        &self,
        share: &'a mut ColumnShare<'b, S>,
        index: usize,
        ahead: &'a mut Ahead<S>,
    ) -> (Tile<'a, S>, &'a mut Sweep<'b, S>) {
        let pitch = self.layout.pitch();
        let start = (index - share.tiles.start) * pitch;
        let channels = share
            .channels
            .each_mut()
            .map(|units| units.get_mut(start..start + pitch).unwrap_or_default());
        if index + 1 < share.tiles.end {
            ahead.aim(channels[0].as_ptr_range().end);
        } else {
            ahead.rest(channels[0].as_ptr());
        }
        (Tile { index, channels, ahead }, &mut share.sweep)
    }

    /// From digits to rows.
    fn apply_weights(&self, tile: &mut Tile<S>, sweep: &mut Sweep<S>) {
        for rows in self.blocks() {
            self.carry.apply_weights(tile, rows.clone(), sweep);
            self.odd_stage(Way::Forward, tile, &rows);
        }
        self.columns(Way::Forward, tile);
    }

    /// Ranges of a top node's rows that fit the first-level cache, over all nodes and channels.
    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let Layout { odd, node_rows, .. } = self.layout;
        let size = 1
            << (BLOCK_BYTES / size_of::<Unit<S>>() / (odd * self.transforms.len()))
                .clamp(1, node_rows)
                .ilog2();
        (0..node_rows / size).map(move |block| block * size..(block + 1) * size)
    }

    fn odd_stage(&self, way: Way, tile: &mut Tile<S>, rows: &Range<usize>) {
        for (transform, units) in self.transforms.iter().zip(&mut tile.channels) {
            transform.odd_stage(way, units, rows.clone(), tile.ahead);
        }
    }

    fn columns(&self, way: Way, tile: &mut Tile<S>) {
        for (transform, units) in self.transforms.iter().zip(&mut tile.channels) {
            transform.columns(way, units, tile.ahead);
        }
    }
}
