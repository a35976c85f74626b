//! The choices that a GPU plan leaves open, and the first guess at each.

use residuum_device::{Fp64, GpuInfo};
use residuum_lanes::record::Cache;

use super::geometry::Geometry;
use crate::encoding::Encoding;

/// Everything about a GPU plan that changes its speed but not its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tuning {
    /// The pairs in a block of the row pass.
    pub row_length: u32,
    /// The pieces that a middle pass cuts a row into; 1 for none.
    pub middle_length: u32,
    /// The columns in a tile. Wider ones read longer runs and trade fewer carries.
    pub width: u32,
    /// The rows stored together.
    pub band: u32,
    pub column_radix: u32,
    pub row_radix: u32,
    pub column_threads: u32,
    pub row_threads: u32,
    /// The blocks that must fit a compute unit together, which bounds their registers.
    pub column_blocks: u32,
    pub row_blocks: u32,
    /// The least leaf of the prime channels. Larger ones have smaller tables but more products.
    pub leaf: usize,
    /// How often a block looks for its carries before it gives up; 0 never fuses the column pass.
    pub patience: u32,
    /// Whether a kernel may start while the one before it ends.
    pub overlap: bool,
    pub column_caches: [Cache; 2],
    pub row_caches: [Cache; 2],
}

pub(crate) const LEAF: usize = 2;

impl Geometry {
    /// The first guess for this length, if any layout fits the device.
    pub fn new(encoding: &Encoding, gpu: &GpuInfo) -> Option<Self> {
        if encoding.engine.has_float() && gpu.fp64 == Fp64::Absent {
            return None;
        }
        let pairs = encoding.words / 2;
        let width = encoding.carry_run().next_power_of_two().max(4);
        let shapes =
            (0..=8).flat_map(|middle| (6..=13).map(move |row| (1 << middle, 1_u32 << row)));
        shapes
            .filter_map(|(middle_length, row_length)| {
                let tile = pairs / middle_length / row_length * width;
                let threads = |pairs: u32| {
                    (pairs / 16).next_power_of_two().clamp(32, gpu.max_threads.min(512))
                };
                let tuning = Tuning {
                    row_length,
                    middle_length,
                    width,
                    band: 8,
                    column_radix: 16,
                    row_radix: 16,
                    column_threads: threads(tile * encoding.engine.word_bytes() / 8),
                    row_threads: threads(row_length),
                    column_blocks: 1,
                    row_blocks: 1,
                    leaf: encoding.leaf,
                    patience: if gpu.is_processor { 0 } else { 1 << 14 },
                    overlap: true,
                    column_caches: [Cache::Normal; 2],
                    row_caches: [Cache::Normal; 2],
                };
                Self::with(encoding, gpu, tuning)
            })
            .min_by_key(|geometry| {
                (
                    geometry.middle_tile.is_some(),
                    geometry.column_bytes().max(geometry.one_channel_bytes(&geometry.row_tile)),
                )
            })
    }

    /// The estimated time of an iteration.
    pub(super) fn estimate(&self, gpu: &GpuInfo) -> f64 {
        let cycles = f64::from(self.words()) * f64::from(self.engine.word_bytes()) * 0.6;
        8e-6 + cycles / (f64::from(gpu.compute_units) * f64::from(gpu.clock_mhz) * 1e6)
    }
}
