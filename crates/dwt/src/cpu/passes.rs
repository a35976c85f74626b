//! Each pass on one tile, or on some lines.
//!
//! A thread takes a run of tiles from left to right with every row's carry in hand, so only the first
//! lacks a carry. That one waits as digits until the run to its left has ended.

use std::ops::Range;
use std::sync::Arc;

use residuum_lanes::simd::{Grid, Pages, Simd};
use residuum_passes::walk::{BLOCK_BYTES, Way};

use super::carries::{Carries, CarryState, CarryStep, Channels, Tile, WeightTables};
use super::leaves::Transformed;
use super::limbs::Converter;
use super::prefetch::Prefetcher;
use super::stealing::Divisible;
use super::tables::{FloatTables, PrimeTables};
use super::tiling::{Tiling, Unit};
use super::top::Top;
use super::walk::{ChannelPasses, ChannelWalks, Sum};
use crate::arithmetic::carry::with_carrier;
use crate::arithmetic::channel::format::{Native, Paired};
use crate::arithmetic::constants::carry_step;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;
use crate::arithmetic::tree::Tree;
use crate::backend::{Operand, Sign, Subtrahend};

/// The digits of a residue, or of the two terms of a sum. `None` stands for the digits that lie in
/// the buffer being worked on.
pub type Digits<'a> = Operand<Option<&'a Pages>>;

/// Every channel of a kept transform, or of the two terms of a sum.
pub type KeptTerms<'a> = Operand<&'a [Pages]>;

/// What the row pass does to a residue that has been through the column pass.
#[derive(Clone, Copy)]
pub enum RowPass<'a> {
    /// Completes its forward transform, for it to be kept.
    Forward,
    /// Takes leaves that are already products back to where the column pass takes over.
    Inverse,
    /// Multiplies it by a second factor. A kept first factor takes the residue's place.
    Multiply(Option<KeptTerms<'a>>, SecondFactor<'a>),
    /// Adds another product to that: of a residue in the last of the other buffers, by a kept transform.
    MultiplyAndAdd(Option<KeptTerms<'a>>, SecondFactor<'a>, &'a [Pages]),
}

#[derive(Clone, Copy)]
pub enum SecondFactor<'a> {
    /// The first factor again.
    Same,
    /// A residue that has also been through the column pass.
    AfterColumns,
    Kept(KeptTerms<'a>),
}

/// What the column pass does with a product.
#[derive(Clone, Copy)]
pub struct Finish {
    pub multiplier: u32,
    pub subtrahend: Option<Subtrahend>,
    /// Whether the digits go on through the forward column pass, for the next product.
    pub onward: bool,
}

impl Finish {
    pub const PLAIN: Self = Self { multiplier: 1, subtrahend: None, onward: false };
}

/// All that a product reads and never changes.
pub(super) struct Passes<S: Simd> {
    pub simd: S,
    pub tiling: Tiling,
    pub converter: Converter<S>,
    pub channels: Vec<Arc<dyn ChannelPasses<S>>>,
    /// The channels of the other transform, if it is paired.
    pub paired: Vec<Arc<dyn ChannelPasses<S>>>,
    carry: Box<dyn CarryStep<S>>,
    top: Option<Top>,
}

/// Adjacent tiles.
pub(super) struct ColumnTask<'a, S: Simd> {
    pub tiles: Range<usize>,
    pub pitch: usize,
    pub channels: Channels<'a, S>,
    /// If present, the channels go on in the paired transform. Unless these are empty, a copy in them
    /// goes on in this one.
    pub crossing: Option<Channels<'a, S>>,
}

impl<'a, S: Simd> Divisible for ColumnTask<'a, S> {
    fn left(&self) -> usize {
        self.tiles.len()
    }

    fn split_off(&mut self, count: usize) -> Self {
        let units = ..count * self.pitch;
        let front = |channels: &mut Channels<'a, S>| {
            channels.each_mut().map(|rest| rest.split_off_mut(units).unwrap_or_default())
        };
        let (channels, crossing) = (front(&mut self.channels), self.crossing.as_mut().map(front));
        Self { tiles: self.tiles.split_off(count), pitch: self.pitch, channels, crossing }
    }
}

impl<S: Simd> ColumnTask<'_, S> {
    /// The only tile. If the thread `goes_on`, the next is prefetched, which after the last of all
    /// `tiles` is the first.
    pub fn tile<'a>(
        &'a mut self,
        tiles: usize,
        goes_on: bool,
        prefetcher: &'a mut Prefetcher<S>,
    ) -> Tile<'a, S> {
        let (index, end) = (self.tiles.start, self.channels[0].as_ptr_range().end);
        if goes_on {
            prefetcher.aim(end.wrapping_sub(if index + 1 == tiles {
                tiles * self.pitch
            } else {
                0
            }));
        } else {
            prefetcher.rest(self.channels[0].as_ptr());
        }
        let channels = self.channels.each_mut().map(|units| &mut **units);
        let crossing = self.crossing.as_mut().map(|it| it.each_mut().map(|units| &mut **units));
        Tile { index, channels, crossing, prefetcher }
    }
}

/// Adjacent lines.
pub(super) struct RowTask<'a, S: Simd> {
    pub rows: Range<usize>,
    pub tiling: &'a Tiling,
    /// For each channel, the positions from the first row on.
    pub grids: Vec<Grid<'a, Unit<S>>>,
    /// The grids of the other factors, if they have any.
    pub others: Vec<Grid<'a, Unit<S>>>,
}

impl<'a, S: Simd> Divisible for RowTask<'a, S> {
    fn left(&self) -> usize {
        self.rows.len()
    }

    fn split_off(&mut self, count: usize) -> Self {
        let (rows, tiling) = (self.rows.split_off(count), self.tiling);
        let [grids, others] = [&mut self.grids, &mut self.others]
            .map(|grids| grids.iter_mut().map(|grid| grid.split_off(tiling.span(&rows))).collect());
        Self { rows, tiling, grids, others }
    }
}

impl<S: Simd> Passes<S> {
    pub fn new(simd: S, encoding: &Encoding, tiling: Tiling) -> Self {
        let mut channels: Vec<Arc<dyn ChannelPasses<S>>> = Vec::new();
        let tree @ Tree { is_cyclic, .. } = encoding.tree();
        if encoding.engine == Engine::FftDs {
            let tables = FloatTables::<S, Paired>::new(simd, &tiling, tree);
            channels.push(Arc::new(ChannelWalks { simd, tiling, tables, is_cyclic }));
        } else if encoding.engine.has_float() {
            let tables = FloatTables::<S, Native>::new(simd, &tiling, tree);
            channels.push(Arc::new(ChannelWalks { simd, tiling, tables, is_cyclic }));
        }
        for &field in &encoding.fields {
            let tables = PrimeTables::new(simd, &tiling, tree, field);
            channels.push(Arc::new(ChannelWalks { simd, tiling, tables, is_cyclic }));
        }
        let tables = WeightTables::new(simd, tiling, encoding);
        let carry: Box<dyn CarryStep<S>> = with_carrier!(encoding, K => {
            let (carrier, _) = carry_step::<S, K<S>>(simd, encoding, &mut |value| simd.i64(value));
            Box::new(Carries { carrier, tables })
        });
        let (converter, top) =
            (Converter::new(simd, tiling, encoding), Top::new(encoding, &tiling));
        Self { simd, tiling, converter, channels, paired: Vec::new(), carry, top }
    }

    /// From `digits` to rows.
    pub fn begin_tile(&self, tile: &mut Tile<S>, state: &mut CarryState<S>, digits: Digits) {
        fill(bytemuck::cast_slice_mut(tile.channels[0]), tile.index, digits);
        self.apply_weights(tile, state);
    }

    /// Carries the sum of `digits`.
    pub fn sum_tile(&self, tile: &mut Tile<S>, state: &mut CarryState<S>, digits: Digits) {
        fill(bytemuck::cast_slice_mut(tile.channels[0]), tile.index, digits);
        self.carry.carry_in(tile, state.carries, true);
        self.wrap(tile, state);
    }

    /// If the thread `goes_on` with the line after these, that is prefetched too.
    pub fn transform_lines<'a>(&self, pass: RowPass<'a>, task: &mut RowTask<S>, goes_on: bool) {
        let tiling = &self.tiling;
        let added = if let RowPass::MultiplyAndAdd(..) = pass { self.channels.len() } else { 0 };
        let first_addend = task.others.len() - added;
        let (others, addends) = task.others.split_at_mut(first_addend);
        for (index, (channel, grid)) in self.channels.iter().zip(&mut task.grids).enumerate() {
            let place = |row| tiling.span(&(task.rows.start..row));
            let mut prefetcher = Prefetcher::of_lines(tiling);
            for row in task.rows.clone() {
                let lines = |terms: KeptTerms<'a>| {
                    terms.map(|kept| &kept[index].view()[tiling.position(row)..])
                };
                let kept_line =
                    |kept: &'a [Pages]| Transformed::Kept(lines(kept.into()).slot, tiling.pitch());
                let mut addend = addends.get_mut(index);
                if let (RowPass::MultiplyAndAdd(.., kept), Some(addend)) = (pass, &mut addend) {
                    prefetcher.aim(&grid.tile(0)[place(row)]);
                    let (line, kept) = (addend.line(place(row)), Some(kept_line(kept)));
                    channel.row(Way::RoundTrip, row, line, kept, Some(Sum::Begin), &mut prefetcher);
                }
                if row + 1 < task.rows.end || goes_on {
                    let next = addend.as_deref_mut().unwrap_or(grid);
                    prefetcher.aim(next.tile(0).as_ptr().wrapping_add(place(row + 1)));
                } else {
                    prefetcher.rest(&grid.tile(0)[place(row)]);
                }
                let mut line = grid.line(place(row));
                let (RowPass::Multiply(first, second) | RowPass::MultiplyAndAdd(first, second, _)) =
                    pass
                else {
                    let way = if let RowPass::Forward = pass { Way::Forward } else { Way::Inverse };
                    channel.row(way, row, line, Some(Transformed::Included), None, &mut prefetcher);
                    continue;
                };
                let other = match second {
                    SecondFactor::Same => None,
                    SecondFactor::AfterColumns => {
                        let mut line = others[index].line(place(row));
                        channel.row(
                            Way::Forward,
                            row,
                            line.reborrow(),
                            None,
                            None,
                            &mut prefetcher,
                        );
                        Some(Transformed::Line(line))
                    }
                    SecondFactor::Kept(terms) if terms.other.is_none() => {
                        Some(kept_line(terms.slot))
                    }
                    SecondFactor::Kept(terms) => {
                        // One line serves every row, and so stays in the cache.
                        let mut line = others[index].line(0);
                        channel.gather(&mut line, lines(terms));
                        Some(Transformed::Line(line))
                    }
                };
                if let Some(terms) = first {
                    channel.gather(&mut line, lines(terms));
                }
                let way = if first.is_some() { Way::Inverse } else { Way::RoundTrip };
                let sum = addend.map(|addend| Sum::End(addend.line(place(row))));
                channel.row(way, row, line, other, sum, &mut prefetcher);
            }
        }
    }

    /// From the rows of a product to digits, and perhaps on to rows.
    pub fn carry(&self, tile: &mut Tile<S>, state: &mut CarryState<S>, finish: Finish) {
        let subtrahend =
            finish.subtrahend.map(|less| (self.tiling.locate(less.word as usize), less.value));
        let subtrahend = subtrahend.filter(|((index, _), _)| *index == tile.index);
        let goes_on = finish.onward
            && subtrahend.is_none()
            && !self.top_of(tile.index).is_some_and(Top::changes_digits);
        state.multiplier = finish.multiplier;
        self.columns(Way::Inverse, tile);
        for rows in self.blocks() {
            self.odd_stage(Way::Inverse, tile, &rows);
            if !goes_on {
                self.carry.carry_out(tile, rows, state);
                continue;
            } else if finish.multiplier == 1 {
                self.carry.carry_out_and_apply_weights(tile, rows.clone(), state);
            } else {
                self.carry.carry_out(tile, rows.clone(), state);
                self.carry.apply_weights(tile, rows.clone(), state);
            }
            self.odd_stage(Way::Forward, tile, &rows);
        }
        self.wrap(tile, state);
        if let Some(((_, place), value)) = subtrahend {
            let digit: &mut i64 = &mut bytemuck::cast_slice_mut(tile.channels[0])[place];
            *digit = digit.wrapping_sub(value);
        }
        if goes_on {
            self.columns(Way::Forward, tile);
        } else if finish.onward {
            self.apply_weights(tile, state);
        }
    }

    /// Finishes the first tile of a run, given the carries of the run to its left.
    pub fn carry_in(&self, tile: &mut Tile<S>, state: &mut CarryState<S>, onward: bool) {
        if tile.index == 0 {
            // What leaves the last tile enters the next lane, row or half, or wraps round.
            bytemuck::cast_slice_mut::<_, i64>(state.carries).rotate_right(1);
        }
        self.carry.carry_in(tile, state.carries, false);
        if onward {
            self.apply_weights(tile, state);
        }
    }

    /// The wrap, if it falls in this tile.
    fn top_of(&self, index: usize) -> Option<&Top> {
        self.top.as_ref().filter(|_| index + 1 == self.tiling.tiles)
    }

    fn wrap(&self, tile: &mut Tile<S>, state: &mut CarryState<S>) {
        if let Some(top) = self.top_of(tile.index) {
            top.wrap(
                bytemuck::cast_slice_mut(tile.channels[0]),
                bytemuck::cast_slice_mut(state.carries),
            );
        }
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
        let copies = tile.crossing.iter_mut().flatten().filter(|_| way == Way::Forward);
        for (copy, units) in copies.zip(&tile.channels).filter(|it| !it.0.is_empty()) {
            for first in (0..self.tiling.odd).map(|top| top * self.tiling.node_pitch()) {
                let range = first + rows.start..first + rows.end;
                copy[range.clone()].copy_from_slice(&units[range]);
            }
        }
        self.for_channels(way, tile, |channel, units, prefetcher| {
            channel.odd_stage(way, units, rows.clone(), prefetcher);
        });
    }

    fn columns(&self, way: Way, tile: &mut Tile<S>) {
        self.for_channels(way, tile, |channel, units, prefetcher| {
            channel.columns(way, units, prefetcher);
        });
    }

    /// Does `work` on each part of a tile that goes this `way`, with the channel that it goes in.
    fn for_channels(
        &self,
        way: Way,
        tile: &mut Tile<S>,
        work: impl Fn(&dyn ChannelPasses<S>, &mut [Unit<S>], &mut Prefetcher<S>),
    ) {
        let copies = tile.crossing.as_mut().filter(|_| way == Way::Forward);
        let channels = if copies.is_some() { &self.paired } else { &self.channels };
        let copies = self.channels.iter().zip(copies.into_iter().flatten());
        for (channel, units) in channels.iter().zip(&mut tile.channels).chain(copies) {
            if !units.is_empty() {
                work(&**channel, units, tile.prefetcher);
            }
        }
    }
}

/// Sets the tile with this `index` to its part of `digits`. The gaps hold anything, so sums wrap.
fn fill(tile: &mut [i64], index: usize, digits: Digits) {
    let range = index * tile.len()..(index + 1) * tile.len();
    let Operand { slot: first, other } =
        digits.map(|term| term.map(|it| &it.view::<i64>()[range.clone()]));
    let Some((sign, second)) = other else {
        return first.map_or((), |first| tile.copy_from_slice(first));
    };
    let mask = -i64::from(sign == Sign::Minus);
    let combined = |a: i64, b: i64| a.wrapping_add((b ^ mask).wrapping_sub(mask));
    match (first, second) {
        (Some(a), Some(b)) => {
            tile.iter_mut().zip(a).zip(b).for_each(|((to, &a), &b)| *to = combined(a, b))
        }
        (Some(a), None) => tile.iter_mut().zip(a).for_each(|(b, &a)| *b = combined(a, *b)),
        (None, Some(b)) => tile.iter_mut().zip(b).for_each(|(a, &b)| *a = combined(*a, b)),
        (None, None) => tile.iter_mut().for_each(|a| *a = combined(*a, *a)),
    }
}
