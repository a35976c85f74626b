//! The sizes of blocks and segments on a GPU.

use residuum_device::{Api, GpuInfo};

use crate::{Error, Result};

/// The shared memory of a block that is not its segment: ours, and the 1 KiB that CUDA keeps.
const OVERHEAD_BYTES: u32 = 1024 + 192;
const MIN_SEGMENT_WORDS: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockShape {
    /// The threads in a block: a multiple of 32.
    pub threads: u32,
    /// The blocks that share a compute unit, so that one tests while another sieves.
    pub blocks_per_unit: u32,
    /// The 32-bit words of shared memory that a block sieves in.
    pub segment_words: u32,
    /// The bound on the sieving primes, as a multiple of a segment's length.
    pub depth: u32,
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
        let shape = Self {
            threads: wanted.min(gpu.max_threads / 32 * 32),
            blocks_per_unit,
            segment_words: bytes.saturating_sub(OVERHEAD_BYTES) / 1024 * 256,
            depth: if gpu.is_processor { 1 } else { 8 },
            queues: if gpu.is_processor { 1 } else { 3 },
        };
        let is_usable = shape.threads > 0 && shape.segment_words >= MIN_SEGMENT_WORDS;
        is_usable.then_some(shape).ok_or_else(|| Error::Unsuitable(gpu.to_string()))
    }

    /// The words of each segment when a class has `class_length` candidates: fewer than there is
    /// room for, if that is what gives every compute unit a block.
    pub(super) fn words_for(self, class_length: u128, compute_units: u32) -> u32 {
        let spread = class_length / 32 / u128::from(compute_units.max(1));
        spread.clamp(MIN_SEGMENT_WORDS.into(), self.segment_words.into()) as u32
    }
}
