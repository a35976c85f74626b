//! The memory of a ring's [table](crate::table) on the CPU.
//!
//! A *piece* is one unit of every entry, stored together, so that a convolution reads the table
//! from end to end. Each channel has its pieces by tile, and then by row.

use std::ops::Range;

use residuum_device::Team;
use residuum_lanes::simd::Pages;

use super::layout::CpuLayout;
use super::threads::{Transform, allocate};
use super::tiling::Tiling;
use crate::error::Error;
use crate::table::{Convolution, part_of};

pub(super) struct Pieces {
    tiling: Tiling,
    /// The units of a piece. It is odd, which spreads an entry over the cache's sets.
    pitch: usize,
    channels: Vec<Pages>,
    team: Team,
    /// For each thread.
    scratch: Vec<Pages>,
}

/// One thread's part of a convolution in one channel.
pub struct ConvolutionTask<'a> {
    pub(super) convolution: &'a Convolution,
    pub(super) length: usize,
    pub(super) pieces: Range<usize>,
    /// The words of those pieces.
    pub(super) words: &'a mut [i64],
    pub(super) scratch: &'a mut Pages,
}

impl CpuLayout {
    /// The memory of a table, if a size can say it.
    pub fn table_bytes(&self, entries: usize, length: usize) -> Option<u64> {
        let channel = self.channel_bytes(entries).filter(|&bytes| bytes < usize::MAX / 8)?;
        let scratch = self.threads * Pages::footprint(self.scratch_bytes(length));
        Some((self.engine.channels() * Pages::footprint(channel) + scratch) as u64)
    }

    fn channel_bytes(&self, entries: usize) -> Option<usize> {
        (entries | 1).checked_mul(self.tiling.words() * size_of::<i64>())
    }

    /// The window and the kernel each take a line of pairs, or two for a prime's leaf.
    fn scratch_bytes(&self, length: usize) -> usize {
        let lines = if self.engine.primes() > 0 { 4 } else { 2 };
        lines * (length / 2 + 1) * self.tiling.unit_bytes()
    }
}

impl Pieces {
    /// For convolutions up to this `length`.
    pub fn new(layout: &CpuLayout, entries: usize, length: usize) -> Result<Self, Error> {
        let buffers = |count, bytes| (0..count).map(|_| allocate(bytes)).collect::<Result<_, _>>();
        let bytes = layout.channel_bytes(entries).unwrap_or(usize::MAX);
        Ok(Self {
            tiling: layout.tiling,
            pitch: entries | 1,
            channels: buffers(layout.engine.channels(), bytes)?,
            team: Team::new(layout.threads),
            scratch: buffers(layout.threads, layout.scratch_bytes(length))?,
        })
    }

    /// Sets an entry to a transform, which has a buffer for each channel.
    pub fn store(&mut self, entry: usize, transform: &[Pages]) {
        let (tiling, pitch, unit) = (self.tiling, self.pitch, self.unit_words());
        let each = tiling.tiles.div_ceil(self.team.threads());
        for (table, source) in self.channels.iter_mut().zip(transform) {
            let tiles = table.view_mut::<i64>().chunks_mut(each * tiling.rows() * pitch * unit);
            let mut tasks =
                Vec::from_iter(tiles.zip(source.view().chunks(each * tiling.pitch() * unit)));
            self.team.run(&mut tasks, |(pieces, source)| {
                for (piece, at) in pieces.chunks_mut(pitch * unit).zip(places(&tiling)) {
                    piece[entry * unit..][..unit].copy_from_slice(&source[at * unit..][..unit]);
                }
            });
        }
    }

    /// Sets a transform to an entry.
    pub fn fetch(&mut self, entry: usize, transform: &mut [Pages]) {
        let (tiling, pitch, unit) = (self.tiling, self.pitch, self.unit_words());
        let each = tiling.tiles.div_ceil(self.team.threads());
        for (table, target) in self.channels.iter().zip(transform) {
            let tiles = table.view::<i64>().chunks(each * tiling.rows() * pitch * unit);
            let targets = target.view_mut().chunks_mut(each * tiling.pitch() * unit);
            self.team.run(&mut Vec::from_iter(tiles.zip(targets)), |(pieces, target)| {
                for (piece, at) in pieces.chunks(pitch * unit).zip(places(&tiling)) {
                    target[at * unit..][..unit].copy_from_slice(&piece[entry * unit..][..unit]);
                }
            });
        }
    }

    pub fn convolve(
        &mut self,
        transform: &dyn Transform,
        convolution: &Convolution,
        length: usize,
        part: [usize; 2],
    ) {
        let all = part_of(self.tiling.tiles * self.tiling.rows(), part);
        let (piece, threads) = (self.pitch * self.unit_words(), self.scratch.len());
        for (channel, table) in self.channels.iter_mut().enumerate() {
            let mut rest = &mut table.view_mut()[all.start * piece..];
            let task = |(thread, scratch)| {
                let own = part_of(all.len(), [thread, threads]);
                let words = rest.split_off_mut(..own.len() * piece).unwrap_or_default();
                let pieces = all.start + own.start..all.start + own.end;
                ConvolutionTask { convolution, length, pieces, words, scratch }
            };
            let mut tasks = Vec::from_iter(self.scratch.iter_mut().enumerate().map(task));
            tasks.retain(|task| !task.pieces.is_empty());
            self.team.run(&mut tasks, |task| transform.convolve(channel, task));
        }
    }

    pub fn damage(&mut self, seed: u64) {
        let (rest, channels) = (seed as usize / 64, self.channels.len());
        let words = self.channels[rest % channels].view_mut::<i64>();
        words[rest / channels % words.len()] ^= 1 << (seed % 64);
    }

    fn unit_words(&self) -> usize {
        self.tiling.unit_bytes() / size_of::<i64>()
    }
}

/// Where the units of one tile after another lie in a transform, which has gaps.
fn places(tiling: &Tiling) -> impl Iterator<Item = usize> {
    (0..).flat_map(move |tile| {
        (0..tiling.rows()).map(move |row| tile * tiling.pitch() + tiling.position(row))
    })
}
