//! How a length is laid out on a GPU and dealt to its blocks.
//!
//! The N/2 pairs form a matrix of `rows` × `columns`; before the column pass, row i pairs the words
//! iM + c and N/2 + iM + c. It is stored in bands of a few rows, each cut into the column pass's
//! tiles, so that both passes read runs of useful length. Each band has one tile more than it
//! needs, for a copy of its first: see [`super::columns`].

use std::fmt;

use residuum_device::GpuInfo;

use super::tile::{Axis, Tile};
use super::tuning::Tuning;
use crate::channel::float;
use crate::encoding::Encoding;
use crate::engine::Engine;

/// The most pairs of one channel that a thread handles in a stage. Rounds are unrolled.
const MAX_PAIRS_PER_THREAD: u32 = 32;

/// Shared memory beside the column tile, for its weights and its ticket.
const COLUMN_EXTRAS_BYTES: u32 = 160;

#[derive(Clone, Debug)]
pub(crate) struct Geometry {
    pub tuning: Tuning,
    pub(super) engine: Engine,
    pub(super) rows: u32,
    pub(super) columns: u32,
    pub(super) band: u32,
    /// The words that an incoming carry ripples through.
    pub(super) run: u32,
    pub(super) column_tile: Tile,
    /// The pass between the other two, when a whole row is too long for a block.
    pub(super) middle_tile: Option<Tile>,
    pub(super) row_tile: Tile,
    /// The estimated time of an iteration.
    seconds: f64,
}

impl Geometry {
    /// The geometry that `tuning` describes, if the length allows it and the device can run it.
    pub fn with(encoding: &Encoding, gpu: &GpuInfo, tuning: Tuning) -> Option<Self> {
        let Tuning { row_length, middle_length, width, .. } = tuning;
        let columns = row_length.checked_mul(middle_length)?;
        let rows = encoding.words / 2 / columns;
        let run = encoding.carry_run();
        let leaf =
            if encoding.fields.is_empty() { float::LEAF } else { encoding.leaf.max(float::LEAF) };
        if rows < 2
            || rows * columns * 2 != encoding.words
            || width < run
            || row_length < 16 * width
        {
            return None;
        }
        let column_tile =
            Tile::new(rows, width, 1, tuning.column_threads, [tuning.column_radix, 2]);
        let middle_tile = (middle_length > 1).then(|| {
            let width = (row_length / middle_length).clamp(width, row_length / 2);
            Tile::new(middle_length, width, rows, tuning.row_threads, [tuning.row_radix, 2])
        });
        let radices = [tuning.row_radix, 2 * leaf as u32];
        let row_tile = Tile::new(row_length, 1, rows * middle_length, tuning.row_threads, radices);
        // The rows that one thread stores must lie in the same place of their bands.
        let groups = rows / column_tile.last_stage().radix;
        let band = match tuning.band {
            band if band >= rows => rows,
            band => band.min(1 << groups.trailing_zeros()),
        };
        let mut geometry = Self {
            seconds: 0.0,
            tuning,
            engine: encoding.engine,
            rows,
            columns,
            band,
            run,
            column_tile,
            middle_tile,
            row_tile,
        };
        geometry.seconds = geometry.estimate(gpu);
        geometry.runs_on(gpu).then_some(geometry)
    }

    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    fn runs_on(&self, gpu: &GpuInfo) -> bool {
        let tiles = || [&self.column_tile, &self.row_tile].into_iter().chain(&self.middle_tile);
        let shared = tiles()
            .skip(1)
            .map(|tile| self.one_channel_bytes(tile))
            .fold(self.column_bytes(), u32::max);
        tiles().all(|tile| {
            tile.threads <= gpu.max_threads
                && tile.length * tile.width <= tile.threads * MAX_PAIRS_PER_THREAD
        }) && u64::from(shared) <= u64::from(gpu.shared_bytes)
            && 8 * self.slot_len().max(self.work_len()) as u64 <= gpu.max_buffer_bytes
    }

    /// The shared memory of a block that holds `tile` for its widest channel.
    pub(super) fn one_channel_bytes(&self, tile: &Tile) -> u32 {
        let pair_bytes = if self.engine.has_float() { 16 } else { 8 };
        tile.padded(pair_bytes).pairs * pair_bytes
    }

    /// The shared memory of a block of the column pass, which holds every channel.
    pub(super) fn column_bytes(&self) -> u32 {
        let bytes = |pair_bytes| {
            (self.column_tile.padded(pair_bytes).pairs * pair_bytes).next_multiple_of(16)
        };
        u32::from(self.engine.has_float()) * bytes(16)
            + self.engine.primes() as u32 * bytes(8)
            + self.width() * COLUMN_EXTRAS_BYTES
    }

    pub(super) fn width(&self) -> u32 {
        self.column_tile.width
    }

    pub(super) fn tiles(&self) -> u32 {
        self.columns / self.width()
    }

    pub(super) fn words(&self) -> u32 {
        2 * self.rows * self.columns
    }

    pub(super) fn channels(&self) -> u32 {
        u32::from(self.engine.has_float()) + self.engine.primes() as u32
    }

    /// The offsets, in pairs, of stored rows.
    pub(super) fn row_axis(&self) -> Axis {
        let outer = (self.tiles() + 1) * self.band * self.width();
        if self.band == self.rows {
            Axis::evenly(self.width())
        } else {
            Axis { run: self.band, inner: self.width(), outer }
        }
    }

    /// The offsets, in pairs, of columns.
    pub(super) fn column_axis(&self) -> Axis {
        Axis { run: self.width(), inner: 1, outer: self.band * self.width() }
    }

    /// The pairs that one channel stores.
    pub(super) fn stored_pairs(&self) -> u32 {
        self.rows * (self.columns + self.width())
    }

    /// The 64-bit words of a transformed residue.
    pub(super) fn work_len(&self) -> usize {
        self.stored_pairs() as usize * self.engine.word_bytes() as usize / 4
    }

    /// The carries that leave all the tiles, and the copy.
    pub(super) fn mailbox_len(&self) -> usize {
        (self.tiles() + 1) as usize * 2 * self.rows as usize
    }

    /// The 64-bit words of a residue at rest: its digits, then the carries out of each tile.
    pub(super) fn slot_len(&self) -> usize {
        (self.words() + self.tiles() * 2 * self.rows) as usize
    }

    /// The device memory taken with this many slots. The tables of a prime take at most half as
    /// much as its data, and the others next to nothing.
    pub fn memory_bytes(&self, slots: usize) -> u64 {
        let tables = self.words() as usize / 4 * self.engine.primes() / self.tuning.leaf
            + 32 * self.columns as usize;
        8 * (slots * self.slot_len() + 2 * self.work_len() + self.mailbox_len() + tables) as u64
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} × ", 2 * self.rows)?;
        if let Some(middle) = &self.middle_tile {
            write!(formatter, "{} × ", middle.length)?;
        }
        write!(formatter, "{}", self.row_tile.length)
    }
}
