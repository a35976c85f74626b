//! How a length is laid out on a GPU and divided among its blocks.
//!
//! The N/2 pairs form a matrix of `rows` × `columns`; before the column pass, row i pairs the words
//! iM + c and N/2 + iM + c. It is stored in bands of a few rows, each cut into the column pass's
//! tiles, so that both passes read runs of useful length. Each band has one tile more than it
//! needs, for the halo, a copy of its first: see [`crate::gpu::kernels::columns`].
//!
//! A [split](crate::gpu::multi::slabs) matrix is stored in slabs, each laid out as a matrix of
//! its own but without the halo. There the channels of 32 bits take turns band by band, so that one transfer moves them all.

use std::fmt;

use residuum_device::{GpuInfo, Vendor};
use residuum_lanes::record::Cache;
use residuum_passes::tile::{Axis, Tile};

use super::tuning::{BlockShape, Tuning};
use crate::arithmetic::carry::MAX_RUN_BITS;
use crate::arithmetic::channel::float;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;

/// The most pairs of one channel that a thread handles in a stage. Rounds are unrolled.
const MAX_PAIRS_PER_THREAD: u32 = 32;

/// Shared memory beside the column tile, by column, for the weights and the ticket.
const COLUMN_EXTRAS_BYTES: u32 = 144;

/// The pass that a stored matrix waits for. Where their bands differ, a pass cannot work
/// in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Rows,
    Columns,
}

/// The two kinds of channel, which have their own kernels between the column passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float,
    Primes,
}

impl Kind {
    pub fn pair_bytes(self, engine: Engine) -> u32 {
        match self {
            Self::Float if engine.float_bytes() == 8 => 16,
            _ => 8,
        }
    }

    /// What its kernels' names end with.
    pub fn name(self) -> &'static str {
        if self == Self::Float { "float" } else { "primes" }
    }

    /// The channels of this kind in an engine.
    pub fn channels(self, engine: Engine) -> u32 {
        match self {
            Self::Float => engine.has_float().into(),
            Self::Primes => engine.primes() as u32,
        }
    }

    pub fn all_of(engine: Engine) -> impl Iterator<Item = Self> {
        [Self::Float, Self::Primes].into_iter().filter(move |kind| kind.channels(engine) > 0)
    }
}

/// The size of a matrix, or of a slab of it, in pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub rows: u32,
    pub columns: u32,
}

/// The tiles of one kind of channel between the column passes.
#[derive(Clone, Debug)]
pub struct RowTiles {
    /// The pass before and after the rows, when a whole row is too long for a block.
    pub middle: Option<Tile>,
    pub row: Tile,
}

/// A length's matrix, and the tiles of each pass. It is plain data.
#[derive(Clone, Debug)]
pub struct GpuLayout {
    pub tuning: Tuning,
    pub engine: Engine,
    pub rows: u32,
    pub columns: u32,
    /// The rows of a row slab and the columns of a column slab: all of them unless it is split.
    pub held: Extent,
    /// The rows of a band, by [`Side`].
    bands: [u32; 2],
    /// The words that an incoming carry ripples through.
    pub run: u32,
    pub column_tile: Tile,
    pub float_rows: RowTiles,
    pub prime_rows: RowTiles,
    /// The pairs in a leaf of the prime channels.
    pub(super) leaf: u32,
    /// Whose compiler will have the kernels.
    pub vendor: Vendor,
    /// The estimated time of an iteration.
    seconds: f64,
}

impl GpuLayout {
    /// The layout that `tuning` describes, if the length allows it and the device can run it.
    pub fn with(encoding: &Encoding, gpu: &GpuInfo, tuning: Tuning) -> Option<Self> {
        let Tuning { row_length, middle_length, width, .. } = tuning;
        let columns = row_length.checked_mul(middle_length)?;
        let (rows, run, leaf) =
            (encoding.words / 2 / columns, encoding.carry_run(), encoding.leaf as u32);
        if rows < 2
            || rows * columns * 2 != encoding.words
            || width < run
            || encoding.engine.needs_fp64() && width * (encoding.widths()[0] + 1) > MAX_RUN_BITS
            || row_length < 16 * width
        {
            return None;
        }
        let column_tile =
            Tile::new(rows, width, 1, tuning.columns.threads, [tuning.columns.radix, 2]);
        // Only primes wait outside a low-shared block, and they need a barrier between loads and stores.
        if tuning.columns.low_shared
            && (encoding.fields.is_empty() || column_tile.stages.len() == 1)
        {
            return None;
        }
        let row_tiles = |BlockShape { radix, threads, .. }, leaf: u32| RowTiles {
            middle: (middle_length > 1).then(|| {
                let width = (row_length / middle_length).clamp(width, row_length / 2);
                Tile::new(middle_length, width, rows, threads, [radix, 2])
            }),
            row: Tile::new(row_length, 1, rows * middle_length, threads, [radix, 2 * leaf]),
        };
        // The rows that one thread stores must lie in the same place of their bands.
        let groups = rows / column_tile.last_stage().radix;
        let bands = tuning
            .bands
            .map(|band| if band >= rows { rows } else { band.min(1 << groups.trailing_zeros()) });
        let mut layout = Self {
            tuning,
            engine: encoding.engine,
            rows,
            columns,
            held: Extent { rows, columns },
            bands,
            run,
            column_tile,
            float_rows: row_tiles(tuning.float_rows, float::LEAF as u32),
            prime_rows: row_tiles(tuning.prime_rows, leaf),
            leaf,
            vendor: gpu.vendor,
            seconds: 0.0,
        };
        if layout.column_bytes() > gpu.shared_bytes {
            // Half the padding costs some bank conflicts, but less than a middle pass would.
            layout.column_tile.gap_after *= 2;
        }
        layout.seconds = layout.estimate(gpu);
        layout.runs_on(gpu).then_some(layout)
    }

    /// The estimated time of an iteration.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    fn runs_on(&self, gpu: &GpuInfo) -> bool {
        let fits = |tile: &Tile, shared_bytes| {
            tile.threads <= gpu.max_threads
                && tile.length * tile.width <= tile.threads * MAX_PAIRS_PER_THREAD
                && shared_bytes <= gpu.shared_bytes
        };
        let rows_fit = |kind: Kind| {
            let RowTiles { middle, row } = self.row_tiles(kind);
            middle.iter().chain([row]).all(|tile| fits(tile, self.row_bytes(kind, tile)))
        };
        fits(&self.column_tile, self.column_bytes())
            && Kind::all_of(self.engine).all(rows_fit)
            && self.largest_buffer_bytes() <= gpu.max_buffer_bytes
            // Kernels find a member by a 32-bit offset.
            && (self.tuning.batch == 1 || self.largest_buffer_bytes() / 8 <= u32::MAX.into())
    }

    pub fn largest_buffer_bytes(&self) -> u64 {
        8 * self.batched(self.slot_len().max(self.matrix_len())) as u64
    }

    pub fn is_split(&self) -> bool {
        self.held.columns < self.columns
    }

    /// What the column pass works on.
    pub fn column_slab(&self) -> Extent {
        Extent { rows: self.rows, ..self.held }
    }

    /// What the passes between two column passes work on.
    pub fn row_slab(&self) -> Extent {
        Extent { columns: self.columns, ..self.held }
    }

    pub fn band(&self, side: Side) -> u32 {
        self.bands[side as usize]
    }

    /// Data that stream from one matrix to another come from memory, and slowly enough to push the
    /// tables out of L1 if they were let in.
    pub fn cache(&self) -> Cache {
        if self.is_in_place() { Cache::Normal } else { Cache::SkipL1 }
    }

    /// Whether a pass may write over the matrix that it reads.
    pub fn is_in_place(&self) -> bool {
        self.bands[0] == self.bands[1]
    }

    pub fn row_tiles(&self, kind: Kind) -> &RowTiles {
        match kind {
            Kind::Float => &self.float_rows,
            Kind::Primes => &self.prime_rows,
        }
    }

    pub fn has_middle(&self) -> bool {
        self.tuning.middle_length > 1
    }

    /// The shared memory of a block between the column passes.
    pub fn row_bytes(&self, kind: Kind, tile: &Tile) -> u32 {
        tile.shared_bytes(
            kind.pair_bytes(self.engine) >> u32::from(self.tuning.rows(kind).low_shared),
        )
    }

    /// The shared memory of a column tile: for every channel at once, or for each in turn.
    pub fn column_tile_bytes(&self) -> u32 {
        let kinds = Kind::all_of(self.engine);
        match self.tuning.columns.low_shared {
            true => kinds.map(|kind| self.channel_bytes(kind)).max().unwrap_or(0),
            false => kinds.map(|kind| kind.channels(self.engine) * self.channel_bytes(kind)).sum(),
        }
    }

    /// The shared memory of one channel of a column tile.
    pub fn channel_bytes(&self, kind: Kind) -> u32 {
        self.column_tile.shared_bytes(kind.pair_bytes(self.engine))
    }

    /// All the shared memory of a block of the column pass.
    pub fn column_bytes(&self) -> u32 {
        self.column_tile_bytes() + self.width() * COLUMN_EXTRAS_BYTES
    }

    pub fn width(&self) -> u32 {
        self.column_tile.width
    }

    pub fn tiles(&self) -> u32 {
        self.columns / self.width()
    }

    pub fn held_tiles(&self) -> u32 {
        self.held.columns / self.width()
    }

    /// The words of a column slab.
    pub fn held_words(&self) -> u32 {
        2 * self.rows * self.held.columns
    }

    pub fn words(&self) -> u32 {
        2 * self.rows * self.columns
    }

    /// The offsets, in pairs, of a slab's stored rows.
    pub fn row_axis(&self, slab: Extent, side: Side) -> Axis {
        match self.band(side) {
            band if band == self.rows => Axis::evenly(self.width()),
            band => {
                let turns =
                    if self.is_split() { self.engine.channels_by_size()[1].max(1) } else { 1 };
                Axis { run: band, inner: self.width(), outer: turns * band * self.pitch(slab) }
            }
        }
    }

    /// The offset, in pairs, of each channel of 32 bits from the one before.
    pub fn prime_step(&self, slab: Extent) -> u32 {
        if self.is_split() { self.band(Side::Rows) * slab.columns } else { self.stored_pairs(slab) }
    }

    /// The pairs stored for each row of a slab.
    fn pitch(&self, slab: Extent) -> u32 {
        slab.columns + if self.is_split() { 0 } else { self.width() }
    }

    /// The offsets, in pairs, of columns.
    pub fn column_axis(&self, side: Side) -> Axis {
        Axis { run: self.width(), inner: 1, outer: self.band(side) * self.width() }
    }

    /// The pairs that one channel stores.
    pub fn stored_pairs(&self, slab: Extent) -> u32 {
        slab.rows * self.pitch(slab)
    }

    /// The 64-bit words of a slab in all its channels.
    pub fn slab_len(&self, slab: Extent) -> usize {
        self.stored_pairs(slab) as usize * self.engine.word_bytes() as usize / 4
    }

    /// The 64-bit words of a buffer that takes either slab of a transformed residue.
    pub fn matrix_len(&self) -> usize {
        self.slab_len(self.column_slab()).max(self.slab_len(self.row_slab()))
    }

    /// The carries that leave all the tiles, and the halo.
    pub fn mailbox_len(&self) -> usize {
        (self.tiles() + 1) as usize * 2 * self.rows as usize
    }

    /// The tiles whose carries a slot holds: those of its column slab, and after them
    /// the last of the slab before, if that is another.
    pub fn carrying_tiles(&self) -> u32 {
        self.held_tiles() + u32::from(self.is_split())
    }

    /// The 64-bit words of a slot: a residue's digits, then the carries out of each tile.
    pub fn slot_len(&self) -> usize {
        (self.held_words() + self.carrying_tiles() * 2 * self.rows) as usize
    }

    /// A bound on the 64-bit words of the tables. A prime's twiddles take less than 4 bytes for each
    /// half of a leaf, and a column's weights 128 bytes. The floats' twiddles take as much again for
    /// a column, and at most 512 bytes for each block of the row pass and of the middle pass.
    pub fn tables_len(&self) -> usize {
        let twiddles = (self.words() / 2 / self.leaf) as usize * self.engine.primes();
        let (rows, columns) = (self.rows as usize, self.columns as usize);
        let roots = rows * (self.tuning.middle_length as usize + 1);
        let floats = if self.engine.has_float() { 16 * columns + 64 * roots } else { 0 };
        twiddles + floats + 16 * columns + 9 * rows + 512
    }

    /// The matrices that a plain product takes.
    pub fn least_matrices(&self) -> usize {
        if self.is_in_place() { 2 } else { 3 }
    }

    /// The length of a buffer that has `len` words for each member of the batch.
    pub fn batched(&self, len: usize) -> usize {
        len * self.tuning.batch as usize
    }

    /// The device memory taken with this many slots, unless the matrix is split.
    pub fn memory_bytes(&self, slots: usize) -> u64 {
        let work = self.least_matrices() * self.matrix_len() + self.mailbox_len();
        8 * (self.batched(slots * self.slot_len() + work) + self.tables_len()) as u64
    }
}

impl fmt::Display for GpuLayout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} × ", 2 * self.rows)?;
        if self.has_middle() {
            write!(formatter, "{} × ", self.tuning.middle_length)?;
        }
        write!(formatter, "{}", self.tuning.row_length)
    }
}
