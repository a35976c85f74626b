//! The sizes of blocks and segments on a GPU.

use std::ops::RangeInclusive;

use residuum_device::{Api, GpuInfo};

use crate::{Error, Result};

/// The shared memory of a block that is not its segment: ours, and the 1 KiB that CUDA keeps.
const OVERHEAD_BYTES: u32 = 1024 + 64;
const MIN_SEGMENT_WORDS: u32 = 256;
const MAX_REGION_BYTES: u64 = 9 << 20;
/// The tables and bitmaps of a sieve to this bound take about 400 MB on an H100.
const MAX_DEEP_BOUND: u32 = 1 << 27;
const MIN_DEEP_MEMORY_BYTES: u64 = 3 << 30;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockShape {
    /// The threads in a block: a multiple of 32.
    pub threads: u32,
    /// The blocks that share a compute unit, so that one tests while another sieves.
    pub blocks_per_unit: u32,
    /// The 32-bit words of shared memory that a block sieves in.
    pub segment_words: u32,
    /// The usual bound on the sieving primes, as a multiple of a segment's length. A sieve that goes
    /// over twice as far is deep, and strikes in shared memory only up to half of this.
    pub depth: u32,
    /// The segments in a region: what larger primes strike at one time, in the last cache.
    pub region_segments: u32,
    /// The regions in a span: what one launch of a deep sieve tests. It fills the device.
    pub span_regions: u32,
    /// The batches in flight, so that one fills the device while another ends and is audited.
    pub queues: usize,
}

impl BlockShape {
    pub fn of(gpu: &GpuInfo) -> Result<Self> {
        let wanted = match gpu.api {
            _ if gpu.is_processor => 32,
            Api::Cuda => 512,
            Api::OpenCl => 256,
        };
        // On an H200, two long segments are 2% faster than three shorter ones, and 7% than six.
        let blocks_per_unit = 2;
        let bytes =
            gpu.shared_bytes.min(gpu.shared_bytes_per_unit / blocks_per_unit).min(113 << 10);
        let segment_words = bytes.saturating_sub(OVERHEAD_BYTES) / 1024 * 256;
        // Two regions are in use at a time, and the tables of primes pass through beside them.
        let region_words = (gpu.l2_bytes / 3).min(MAX_REGION_BYTES) as u32 / 4;
        let region_segments = (region_words / segment_words.max(1)).max(1);
        let shape = Self {
            threads: wanted.min(gpu.max_threads / 32 * 32),
            blocks_per_unit,
            segment_words,
            depth: if gpu.is_processor { 1 } else { 8 },
            region_segments,
            span_regions: (blocks_per_unit * gpu.compute_units.max(1)).div_ceil(region_segments),
            queues: if gpu.is_processor { 1 } else { 3 },
        };
        let is_usable = shape.threads > 0 && shape.segment_words >= MIN_SEGMENT_WORDS;
        is_usable.then_some(shape).ok_or_else(|| Error::Unsuitable(gpu.to_string()))
    }

    /// The threads of a block that strike a span. They are few, so that their slow atomics hold up
    /// little of the memory traffic of the others, which test meanwhile.
    pub(super) fn span_threads(self) -> u32 {
        (self.threads / 4).next_multiple_of(32)
    }

    /// The bounds at which a deep sieve is worth timing. A prime costs some 25 instructions in each
    /// region, which it no longer repays at several times the region's length.
    pub(super) fn deep_bounds(self, gpu: &GpuInfo) -> Option<RangeInclusive<u32>> {
        let length = 32 * self.segment_words;
        let deepest = 1 << (4 * self.region_segments * length).min(MAX_DEEP_BOUND).ilog2();
        let is_fit = !gpu.is_processor && gpu.memory_bytes >= MIN_DEEP_MEMORY_BYTES;
        is_fit.then_some(4 * self.depth * length..=deepest)
    }

    /// The words of each segment when a class has `class_length` candidates: fewer than there is
    /// room for, if that is what gives every compute unit a block.
    pub(super) fn words_for(self, class_length: u128, compute_units: u32) -> u32 {
        let spread = class_length / 32 / u128::from(compute_units.max(1));
        spread.clamp(MIN_SEGMENT_WORDS.into(), self.segment_words.into()) as u32
    }
}
