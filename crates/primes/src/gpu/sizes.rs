//! The sizes of blocks, segments and launches on a device. None of them changes an answer.

use residuum_device::{GpuInfo, Vendor};

use super::block::THREADS;
use super::hard_kernels;
use crate::Error;
use crate::sieve::{LARGE, root};

/// A window of the sieve spans fewer than 2^31 numbers, so that kernels place them in 32 bits.
const LONGEST_WINDOW_BYTES: u64 = 64 << 20;
/// What a block may need of shared memory beyond its own arrays.
const RESERVED_BYTES: u32 = 1 << 10;

#[derive(Clone, Copy, Debug)]
pub struct BlockSizes {
    pub units: u32,
    pub sieve_threads: u32,
    /// The half words that one block of the plain sieve holds.
    pub sieve_halves: u32,
    /// The half words that one block of D's sieve holds.
    pub hard_halves: u32,
    /// The blocks of D's sieve that run at once.
    pub hard_resident: u32,
    /// The easy leaves that take about 10 ms.
    pub leaves_per_launch: u64,
}

/// Refuses a device whose blocks are too small.
pub fn check_suitable(gpu: &GpuInfo) -> Result<(), Error> {
    let reason = match gpu {
        GpuInfo { max_threads: ..THREADS, .. } => "its blocks have fewer than 256 threads",
        GpuInfo { shared_bytes: ..0x8000, .. } => "it has under 32 KiB of local memory",
        _ => return Ok(()),
    };
    Err(Error::Unsuitable { device: gpu.to_string(), reason })
}

/// Millions of 32-bit operations a second, roughly.
fn speed(gpu: &GpuInfo) -> u64 {
    let lanes = if gpu.is_processor { 4 } else { 128 };
    (f64::from(lanes) * gpu.unit_cycles_per_second() / gpu.architecture.integer_slowdown() / 1e6)
        as u64
}

/// About how many threads of a CPU do as much as a GPU.
pub fn threads_worth(gpu: &GpuInfo) -> f64 {
    speed(gpu) as f64 / 60_000.0
}

/// The memory of a count's windows and segments, if its longest sieve ends before word `end`.
pub fn working_bytes(gpu: &GpuInfo, end: u64) -> u64 {
    let Ok(sizes) = BlockSizes::of(gpu) else { return 0 };
    // Two sieves, and a table of twice their size; D's segments and rows; patterns and code.
    let hard = u64::from(sizes.hard_segments()) * (4 * u64::from(sizes.hard_halves) + 2048);
    4 * 8 * sizes.window_words(end) + hard + (64 << 20)
}

impl BlockSizes {
    pub fn of(gpu: &GpuInfo) -> Result<Self, Error> {
        check_suitable(gpu)?;
        let per_unit = gpu.shared_bytes_per_unit.max(gpu.shared_bytes);
        // Each prime costs a block some work even if it hits nothing, so longer is better; but two
        // blocks on a unit hide each other's waits.
        let room = gpu.shared_bytes.min(per_unit / 2).max(0x8000) - RESERVED_BYTES;
        let sieve_bytes = room.min(96 << 10) / 0x2000 * 0x2000;
        let sieve_threads = match gpu.vendor {
            Vendor::Nvidia if sieve_bytes > 48 << 10 => 1024,
            Vendor::Nvidia => 512,
            _ => THREADS,
        };
        let hard_halves =
            if per_unit >= 128 << 10 && gpu.shared_bytes >= 48 << 10 { 8192 } else { 4096 };
        let per_block = hard_kernels::shared_bytes(hard_halves) + RESERVED_BYTES;
        let units = gpu.compute_units.max(1);
        Ok(Self {
            units,
            sieve_threads: sieve_threads.min(1 << gpu.max_threads.ilog2()),
            sieve_halves: sieve_bytes / 4,
            hard_halves,
            hard_resident: units * (per_unit / per_block).clamp(1, 8),
            leaves_per_launch: 100 * speed(gpu),
        })
    }

    /// The words of a window, for a sieve that ends before word `end`: a few whole waves of blocks,
    /// or more if large primes must be gone through for each.
    pub fn window_words(&self, end: u64) -> u64 {
        let wave = 2 * u64::from(self.units) * 4 * u64::from(self.sieve_halves);
        let for_large = if root(end) > LARGE { u64::from(root(end)) / 4 } else { 0 };
        let waves = (for_large / wave).max(8).min(LONGEST_WINDOW_BYTES / wave);
        (if waves == 0 { LONGEST_WINDOW_BYTES } else { waves * wave }) / 8
    }

    /// The most segments in a pass of D. Together they have fewer than 2^32 bits.
    pub fn hard_segments(&self) -> u32 {
        (4 * self.hard_resident).min(hard_kernels::MOST_SEGMENTS)
    }
}
