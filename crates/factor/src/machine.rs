//! What the CPU and GPU back ends have in common.

use residuum_device::{Device, Fp64};
use residuum_lanes::{Lanes, Number, simd};

use crate::cpu::CpuMachine;
use crate::gpu::GpuMachine;
use crate::level::{Batch, Level};
use crate::method::Ladder;
use crate::sieve::Sieve;
use crate::{Method, Result, Settings};

/// An open device.
pub(crate) trait Machine: Send {
    /// How many batches it takes at once.
    fn workers(&self) -> usize;

    /// The methods that it can run, with the likely fastest first.
    fn methods(&self) -> Vec<Method>;

    /// A kernel for each of `methods`, which must reach the level. A long level repays code that is
    /// made for it alone.
    fn load(&mut self, level: &Level, methods: &[Method], is_long: bool) -> Result<Vec<Loaded>>;
}

/// A kernel, or why the device's compiler refused it.
pub(crate) type Loaded = Result<Box<dyn Sifter>>;

/// A sieve and a kernel, ready for the batches of one level.
pub(crate) trait Sifter: Send + Sync {
    fn sieve(&self) -> &Sieve;

    fn ladder(&self) -> &Ladder;

    /// Sieves a batch and tests its survivors. One thread at a time may pass each `worker`.
    fn sift(&self, worker: usize, batch: &Batch, probe: &Probe) -> Result<Findings>;
}

/// What a kernel looks for. It cannot tell the target that marks a divisor from the planted one.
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
    pub ledger: Vec<[u32; 2]>,
    /// A set bit for each candidate of the window that was struck out.
    pub window: u32,
}

impl Findings {
    /// A list this long may have lost some.
    pub const MAX_REPORTS: usize = 1024;
}

pub(crate) fn open(device: &Device, settings: &Settings) -> Result<Box<dyn Machine>> {
    Ok(match device {
        Device::Cpu(cpu) => Box::new(CpuMachine::new(cpu.threads, simd::Level::chosen()?)),
        Device::Gpu(gpu) => Box::new(GpuMachine::open(gpu, settings)?),
    })
}

/// Candidates a second, to within a factor of a few.
pub(crate) fn estimated_rate(device: &Device) -> f64 {
    match device {
        Device::Cpu(cpu) => (cpu.threads * simd::Level::widest().width()) as f64 * 4e7,
        Device::Gpu(gpu) => {
            let per_cycle = match gpu.fp64 {
                _ if gpu.is_processor => 0.01,
                Fp64::Fast => 0.6,
                Fp64::Slow | Fp64::Absent => 0.25,
            };
            // Some drivers give no clock rate.
            f64::from(gpu.compute_units) * f64::from(gpu.clock_mhz.max(1000)) * 1e6 * per_cycle
        }
    }
}
