//! What an iteration should take, from a model fitted to timings on H100 and H200 cards.
//!
//! It only has to rank plans, and devices. Costs are in cycles of one compute unit for each word.

use residuum_device::{Api, Fp64, GpuInfo};

use super::geometry::{Geometry, Kind};
use crate::engine::Engine;

/// The latency of one pass, however short, and what each prime adds to it.
const PASS_SECONDS: f64 = 2.2e-6;
const PRIME_PASS_SECONDS: f64 = 1.1e-6;
/// OpenCL launches each kernel on its own, with a gap before it.
const OPENCL_LAUNCH_SECONDS: f64 = 2.5e-6;

/// The float channel has about 85 operations a word, and a gaming card does 2 a cycle.
const SLOW_FLOAT_CYCLES: f64 = 42.0;

/// Reading and writing one byte in memory rather than in the cache, and doing so in two more passes.
const UNCACHED_BYTE_CYCLES: f64 = 0.12;
const MIDDLE_BYTE_CYCLES: f64 = 0.25;

/// A block that is alone on its unit has nothing to overlap its loads and barriers with.
const LONE_BLOCK_FACTOR: f64 = 1.12;

impl Geometry {
    pub(super) fn estimate(&self, gpu: &GpuInfo) -> f64 {
        let (engine, words) = (self.engine, f64::from(self.words()));
        let mut cycles = match engine {
            Engine::Fft => 3.1,
            Engine::Hybrid => 5.5,
            Engine::Ntt => 8.4,
            // Counted, not timed: some 1,200 operations a word, at 100 a cycle.
            Engine::FftDs => 12.0,
        };
        if engine.needs_fp64() && gpu.fp64 != Fp64::Fast {
            cycles += SLOW_FLOAT_CYCLES;
        }
        // The odd step is dense, which costs a prime far more than it does a float.
        let odd = f64::from(self.rows >> self.rows.trailing_zeros());
        if odd > 1.0 {
            cycles += 0.05 + engine.primes() as f64 * (0.42 + 0.004 * odd * odd);
        }
        let bytes = f64::from(engine.word_bytes());
        let uncached = (2.0 * words * bytes / gpu.l2_bytes.max(1) as f64 - 0.6).clamp(0.0, 1.0);
        cycles += bytes * uncached * UNCACHED_BYTE_CYCLES;
        if self.has_middle() {
            cycles += bytes * MIDDLE_BYTE_CYCLES;
        } else if gpu.api == Api::Cuda && self.tiles() > gpu.compute_units {
            // OpenCL does not tell how many blocks share a unit.
            let rows =
                if engine.has_float() { self.tuning.float_rows } else { self.tuning.prime_rows };
            let alone =
                [self.tuning.columns, rows].iter().filter(|blocks| blocks.resident == 1).count();
            cycles *= LONE_BLOCK_FACTOR.powi(alone as i32);
        }
        let passes = if self.has_middle() { 4.0 } else { 2.0 };
        let launches = 1.0 + (passes - 1.0) * Kind::all_of(engine).count() as f64;
        let gaps = if gpu.api == Api::OpenCl { launches * OPENCL_LAUNCH_SECONDS } else { 0.0 };
        passes * (PASS_SECONDS + engine.primes() as f64 * PRIME_PASS_SECONDS)
            + gaps
            + words * cycles
                / (f64::from(gpu.compute_units) * f64::from(gpu.clock_mhz.max(1)) * 1e6)
    }
}
