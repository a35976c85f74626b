//! What the CPU and GPU back ends have in common.

use std::sync::Arc;

use residuum_device::{Device, Fp64, parallel_map};
use residuum_lanes::{Lanes, Number, simd};

use crate::level::{Batch, Level};
use crate::method::Ladder;
use crate::sieve::Sieve;
use crate::{Method, Result};

/// An open device.
pub(crate) struct Backend {
    /// How many batches the device takes at once.
    pub workers: usize,
    /// The methods that the device can run, with the likely fastest first.
    pub methods: Vec<Method>,
    pub load: Box<Load>,
}

/// Gives a kernel for each of the methods, which must reach the level, or why the device's compiler
/// refused it. The flag marks a long level, which repays code that is made for it alone.
type Load = dyn FnMut(&Level, &[Method], bool) -> Result<Vec<Result<LevelKernel>>> + Send;

/// A sieve and a kernel, ready for the batches of one level.
pub(crate) struct LevelKernel {
    pub exponent: u64,
    pub method: Method,
    pub ladder: Ladder,
    pub sieve: Arc<Sieve>,
    pub sift: Box<Sift>,
}

/// Sieves a batch and tests its survivors. One thread at a time may pass each worker's number.
pub(crate) type Sift = dyn Fn(usize, &Batch, &Probe) -> Result<Findings> + Send + Sync;

/// What a kernel looks for. The kernel cannot tell the target that marks a divisor from the
/// planted one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    /// A candidate is reported if its word agrees with either target in the bits of `mask`.
    pub targets: [u32; 2],
    pub mask: u32,
    /// The first of 32 candidates whose sieve bits are wanted; a multiple of 32.
    pub window: u32,
}

impl Probe {
    #[inline(always)]
    pub fn matches<L: Lanes>(
        lanes: L,
        word: L::U32,
        targets: [L::U32; 2],
        mask: L::U32,
    ) -> L::Mask {
        let zero = lanes.u32(0);
        ((word ^ targets[0]) & mask).equals(zero) | ((word ^ targets[1]) & mask).equals(zero)
    }
}

/// What a kernel says of a batch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    /// The index and word of each candidate that matched, up to [`Self::MAX_REPORTS`].
    pub reports: Vec<[u32; 2]>,
    /// The candidates in each segment but the last.
    pub segment_length: u32,
    /// For each segment, the bits that the sieve left, and the tests that were made.
    pub counts: Vec<[u32; 2]>,
    /// A set bit for each candidate of the window that was struck out.
    pub window: u32,
}

impl Findings {
    /// A list this long may have lost some.
    pub const MAX_REPORTS: usize = 1024;
}

/// Takes a step for all the items at once, so that eight cards start as soon as one does. Drivers
/// expect the stack that a main thread has on Linux.
pub(crate) fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    step: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    parallel_map(items, usize::MAX, Some(8 << 20), step)
}

/// Candidates a second, to within a factor of a few.
pub(crate) fn estimated_rate(device: &Device) -> f64 {
    match device {
        Device::Cpu(cpu) => (cpu.threads * simd::Level::widest().width()) as f64 * 4e7,
        Device::Gpu(gpu) => {
            let per_cycle = match gpu.fp64 {
                _ if gpu.is_processor => 0.01,
                Fp64::Fast if gpu.architecture.fp64_lanes >= gpu.architecture.lanes / 2 => 0.6,
                _ => 0.25 / gpu.architecture.integer_slowdown(),
            };
            gpu.unit_cycles_per_second() * per_cycle
        }
    }
}
