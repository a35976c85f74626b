//! What an iteration should take, from a model fitted to timings of 180 plans on an H100.
//!
//! The model only has to rank plans, and devices. Costs are in cycles of one compute unit for each word.

use residuum_device::{Api, Fp64, GpuInfo};

use super::matrix::{GpuLayout, Kind};
use super::tuning::Tuning;
use crate::arithmetic::engine::Engine;

/// The latency of one pass, however short, and what each prime adds to it.
const PASS_SECONDS: f64 = 2.2e-6;
const PRIME_PASS_SECONDS: f64 = 0.91e-6;
/// What each product of the odd-radix stage adds to an iteration's latency.
const ODD_PRODUCT_SECONDS: f64 = 4e-9;
/// OpenCL launches each kernel on its own, with a gap before it.
const OPENCL_LAUNCH_SECONDS: f64 = 2.5e-6;

/// The float channel has about 85 operations a word, and a gaming card does 2 a cycle.
const SLOW_FLOAT_CYCLES: f64 = 42.0;

/// A word that goes to memory and back, as far as arithmetic does not hide that.
const UNCACHED_CYCLES: f64 = 1.1;
/// A byte in two more passes.
const MIDDLE_BYTE_CYCLES: f64 = 0.4;
/// A byte that waits outside a low-shared block, as long as the cache holds it.
const WAITING_BYTE_CYCLES: f64 = 0.1;

/// A large block has few others on its unit to overlap its loads and barriers with.
const CRAMPED_COLUMNS_FACTOR: f64 = 1.12;
const CRAMPED_ROWS_FACTOR: f64 = 1.11;
/// A low-shared block waits for its primes in each round of the carry step. That is slow if
/// there are more than two rounds.
const LONG_WAIT_FACTOR: f64 = 1.13;

impl GpuLayout {
    pub fn estimate(&self, gpu: &GpuInfo) -> f64 {
        let (engine, words) = (self.engine, self.batched(self.words() as usize) as f64);
        let primes = engine.primes() as f64;
        let mut cycles = match engine {
            Engine::Fft => 3.02,
            Engine::Hybrid => 5.71,
            Engine::Ntt => 8.6,
            // Counted, not timed: some 1,200 operations a word, at 100 a cycle.
            Engine::FftDs => 12.0,
        };
        if engine.needs_fp64() && gpu.fp64 != Fp64::Fast {
            cycles += SLOW_FLOAT_CYCLES;
        }
        // The odd-radix stage is dense, which costs a prime far more than it does a float. Up to 7 the
        // levels that it replaces make up for that.
        let odd = f64::from(self.rows >> self.rows.trailing_zeros());
        if odd > 1.0 {
            cycles += 0.083 + primes * (0.15 + 0.081 * (odd - 7.0).max(0.0));
        }
        let bytes = f64::from(engine.word_bytes());
        let excess = 2.0 * words * bytes / gpu.l2_bytes.max(1) as f64 - 1.0;
        cycles += excess.clamp(0.0, 1.0) * UNCACHED_CYCLES;
        let columns = self.tuning.columns;
        if columns.low_shared {
            cycles += 4.0 * primes * self.waiting_byte_cycles(gpu);
            if 2 * columns.threads * columns.radix < self.rows * self.width() {
                cycles *= LONG_WAIT_FACTOR;
            }
        }
        if self.has_middle() {
            cycles += bytes * MIDDLE_BYTE_CYCLES;
        } else if gpu.api == Api::Cuda
            && self.batched(self.tiles() as usize) > gpu.compute_units as usize
        {
            // Not every OpenCL driver tells how many blocks share a unit.
            cycles *= self.cramping();
        }
        let passes = if self.has_middle() { 4.0 } else { 2.0 };
        let launches = 1.0 + (passes - 1.0) * Kind::all_of(engine).count() as f64;
        let gaps = if gpu.api == Api::OpenCl { launches * OPENCL_LAUNCH_SECONDS } else { 0.0 };
        passes * (PASS_SECONDS + primes * PRIME_PASS_SECONDS)
            + odd * odd * ODD_PRODUCT_SECONDS
            + gaps
            + words * cycles
                / (f64::from(gpu.compute_units) * f64::from(gpu.clock_mhz.max(1)) * 1e6)
    }

    /// Once the waiting bytes of all blocks pass a third of the cache, they cost more, up to what a
    /// middle pass does.
    fn waiting_byte_cycles(&self, gpu: &GpuInfo) -> f64 {
        let each = Kind::Primes.channels(self.engine)
            * Kind::Primes.pair_bytes()
            * self.rows
            * self.width();
        let all = f64::from(each) * f64::from(gpu.compute_units * self.tuning.columns.resident);
        let excess = (3.0 * all / gpu.l2_bytes.max(1) as f64 - 1.0).clamp(0.0, 1.0);
        WAITING_BYTE_CYCLES + excess * (MIDDLE_BYTE_CYCLES - WAITING_BYTE_CYCLES)
    }

    /// Blocks are cramped if they are alone, or are two only by taking more rounds.
    fn cramping(&self) -> f64 {
        let Tuning { columns, float_rows, row_length, .. } = self.tuning;
        let takes_rounds = columns.threads * columns.radix < self.rows * self.width();
        let in_columns = columns.resident == 1 || columns.resident == 2 && takes_rounds;
        let in_rows = row_length > 4096 || self.engine.has_float() && float_rows.resident == 1;
        let factor = |is_cramped, factor| if is_cramped { factor } else { 1.0 };
        factor(in_columns, CRAMPED_COLUMNS_FACTOR) * factor(in_rows, CRAMPED_ROWS_FACTOR)
    }
}
