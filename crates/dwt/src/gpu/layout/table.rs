//! Where a ring's [table](crate::table) lies on a GPU, and the blocks that convolve in it.
//!
//! Each block of the row pass has its own *region*, with its leaves of every entry. There a *chunk*
//! of adjacent threads' leaves is stored for one entry after another. So the row pass moves runs of
//! several KiB, and a convolution finds one leaf of all entries within a few pages.

use residuum_device::GpuInfo;
use residuum_passes::tile::Tile;

use super::matrix::{GpuLayout, Kind};
use crate::arithmetic::channel::float;
use crate::arithmetic::channel::format::{Format, Paired};
use crate::arithmetic::engine::Engine;

/// The most leaves in a chunk.
const CHUNK: u32 = 128;
/// The 64-bit words that kernels count regions in. 32 bits of these reach 128 GiB.
pub const REGION_UNIT: u32 = 4;
/// A short convolution's block takes several leaves, for about so many words of pairs in all.
const BLOCK_WORDS: u32 = 4096;
const MOST_SEQUENCES: u32 = 64;
const MOST_THREADS: u32 = 256;

/// The table of one kind of channel.
#[derive(Clone, Copy)]
pub struct Regions {
    /// The regions of one channel, and the channels.
    pub each: u32,
    pub channels: u32,
    /// The 64-bit words of a leaf, and its pairs.
    pub leaf_words: u32,
    pub leaf: u32,
    /// The groups of a row's last stage, and the leaves in each. A region has the first leaves of
    /// all groups, then their second leaves, and so on.
    pub groups: u32,
    pub group_leaves: u32,
    /// The leaves in a chunk.
    pub chunk: u32,
}

impl Regions {
    pub fn count(self) -> u32 {
        self.channels * self.each
    }

    /// The leaves that one entry has in a region.
    pub fn leaves(self) -> u32 {
        self.groups * self.group_leaves
    }

    /// The 64-bit words of a region.
    pub fn words(self, entries: usize) -> u64 {
        (entries as u64).saturating_mul((self.leaves() * self.leaf_words).into())
    }

    /// The most regions that one buffer can have.
    pub fn per_buffer(self, card: &GpuInfo, entries: usize) -> u32 {
        let most = (card.max_buffer_bytes / 8).min(u64::from(REGION_UNIT) << 32);
        (most / self.words(entries)).min(self.count().into()) as u32
    }

    /// The 64-bit words of one channel's twiddles: the root of each leaf, and then a heap for the
    /// transform along the entries.
    pub fn twiddle_words(self, length: u32) -> u32 {
        (self.each * self.leaves() + length / 2) * (self.leaf_words / self.leaf)
    }
}

impl GpuLayout {
    pub fn regions(&self, kind: Kind) -> Regions {
        let radix = self.row_tiles(kind).row.last_stage().radix;
        let leaf = if kind == Kind::Float { float::LEAF as u32 } else { self.leaf };
        let groups = self.tuning.row_length / radix;
        Regions {
            each: self.rows * self.tuning.middle_length,
            channels: kind.channels(self.engine),
            leaf_words: leaf * kind.pair_bytes(self.engine) / 8,
            leaf,
            groups,
            group_leaves: radix / leaf,
            chunk: groups.min(CHUNK),
        }
    }

    /// The tile of a convolution: a sequence of pairs for each 64-bit word of a few leaves. It takes
    /// more than one leaf only if three such blocks share a compute unit.
    pub fn convolution_tile(&self, kind: Kind, length: u32, card: &GpuInfo) -> Tile {
        let Regions { leaf_words, chunk, .. } = self.regions(kind);
        let radix = if self.engine == Engine::FftDs { Paired::MAX_RADIX as u32 } else { 8 };
        let tile = |width: u32| {
            // A block too large to have company brings more threads.
            let wanted = MOST_THREADS << u32::from(length * width > 2 * BLOCK_WORDS);
            let threads = (length / 2 * width / radix.min(length / 2)).min(wanted);
            Tile::new(length / 2, width, 1, threads.min(1 << card.max_threads.ilog2()), [radix, 2])
        };
        let widest = (BLOCK_WORDS / length).min(MOST_SEQUENCES).min(chunk * leaf_words);
        let widths = std::iter::successors(Some(widest), |width| Some(width / 2));
        let room = card.shared_bytes.min(card.shared_bytes_per_unit / 3);
        let mut tiles = widths.take_while(|&width| width > leaf_words).map(tile);
        tiles.find(|tile| convolution_bytes(tile) <= room).unwrap_or_else(|| tile(leaf_words))
    }

    /// The memory of a table, if the card can hold its regions and run its convolutions.
    pub fn table_bytes(&self, card: &GpuInfo, entries: usize, length: usize) -> Option<u64> {
        let bytes = |kind| {
            let tile = self.convolution_tile(kind, length as u32, card);
            let regions = self.regions(kind);
            let fits = convolution_bytes(&tile) <= card.shared_bytes
                && regions.words(entries) <= u32::MAX.into()
                && regions.per_buffer(card, entries) > 0;
            let twiddles = u64::from(regions.channels * regions.twiddle_words(length as u32));
            fits.then(|| 8 * (regions.words(entries) * u64::from(regions.count()) + twiddles))
        };
        Kind::all_of(self.engine).map(bytes).sum()
    }
}

/// The shared memory of a convolution's block: the window's pairs, and the kernel's real parts.
pub fn convolution_bytes(tile: &Tile) -> u32 {
    tile.shared_bytes(16) + tile.shared_bytes(8)
}
