//! What an iteration should take, from a model fitted to timings of 300 plans on an H100.
//!
//! The model only has to rank plans, and devices. Costs are in cycles of one of its compute units
//! for each word. What other cards add to them is counted, not timed.

use residuum_device::{Api, Architecture, Fp64, GpuInfo};

use super::matrix::{GpuLayout, Kind};
use super::tuning::{BlockShape, Tuning};
use crate::arithmetic::engine::{Engine, Precision};

/// The latency of one pass, however short, and what each prime adds to it.
const PASS_SECONDS: f64 = 2.2e-6;
const PRIME_PASS_SECONDS: f64 = 0.91e-6;
/// What each product of the odd-radix stage adds to an iteration's latency.
const ODD_PRODUCT_SECONDS: f64 = 4e-9;
/// OpenCL launches each kernel on its own, with a gap before it.
const OPENCL_LAUNCH_SECONDS: f64 = 2.5e-6;

/// The cycles of the float channel, and its operations in double precision.
const FLOAT_CYCLES: f64 = 3.02;
const FP64_OPERATIONS: f64 = 84.0;
/// The cycles of the float channel in single precision.
const SINGLE_CYCLES: f64 = 1.4;

/// The part of an iteration in which an H100 was seen to keep its memory busy. Traffic that takes
/// longer than this adds its time.
const HIDDEN_TRAFFIC: f64 = 0.75;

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
/// A [starved](BlockShape::is_starved) block has about half the threads of a cramped one, and is
/// taken to lose twice as much.
const STARVED_FACTOR: f64 = 1.25;

impl GpuLayout {
    pub fn estimate(&self, gpu: &GpuInfo) -> f64 {
        let (engine, words) = (self.engine, self.batched(self.words() as usize) as f64);
        let primes = engine.primes() as f64;
        let mut cycles = match engine {
            Engine::Fft => FLOAT_CYCLES,
            Engine::Hybrid => 5.71,
            Engine::Ntt => 8.6,
            // Counted, not timed: some 1,200 operations a word, at 100 a cycle.
            Engine::FftDs => 12.0,
            Engine::Hybrid32Narrow => 4.9,
            Engine::Hybrid32 => 7.4,
            Engine::Hybrid32Wide => 10.3,
        };
        // The odd-radix stage is dense, which costs a prime far more than it does a float. Up to 7 the
        // levels that it replaces make up for that.
        let odd = f64::from(self.rows >> self.rows.trailing_zeros());
        if odd > 1.0 {
            cycles += 0.083 + primes * (0.15 + 0.081 * (odd - 7.0).max(0.0));
        }
        cycles += self.slow_operation_cycles(cycles, gpu.architecture);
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
        }
        if self.batched(self.tiles() as usize) > gpu.compute_units as usize {
            if self.starved_passes(gpu) > 0 {
                cycles *= STARVED_FACTOR.powi(self.starved_passes(gpu));
            } else if gpu.api == Api::Cuda && !self.has_middle() {
                // Not every OpenCL driver tells how many blocks share a unit.
                cycles *= self.cramping(gpu);
            }
        }
        let passes = if self.has_middle() { 4.0 } else { 2.0 };
        let launches = 1.0 + (passes - 1.0) * Kind::all_of(engine).count() as f64;
        let gaps = if gpu.api == Api::OpenCl { launches * OPENCL_LAUNCH_SECONDS } else { 0.0 };
        let computing = words * cycles / gpu.unit_cycles_per_second();
        let copies = if self.is_in_place() { 1.0 } else { 2.0 };
        let missed = (copies * words * bytes / gpu.l2_bytes.max(1) as f64 - 1.0).clamp(0.0, 1.0);
        let traffic = missed * 2.0 * passes * words * bytes / gpu.memory_bytes_per_second();
        passes * (PASS_SECONDS + primes * PRIME_PASS_SECONDS)
            + odd * odd * ODD_PRODUCT_SECONDS
            + gaps
            + computing
            + (traffic - HIDDEN_TRAFFIC * computing).max(0.0)
    }

    /// What slower products and slower FP64 than an H100's add to its `cycles` of arithmetic.
    fn slow_operation_cycles(&self, cycles: f64, architecture: Architecture) -> f64 {
        let mut added = 0.0;
        if self.engine.primes() > 0 {
            let floats = match self.engine.precision() {
                None => 0.0,
                Some(Precision::Single) => SINGLE_CYCLES,
                Some(_) => FLOAT_CYCLES,
            };
            added += (cycles - floats) * (architecture.integer_slowdown() - 1.0);
        }
        if self.engine.needs_fp64() {
            let each = |it: Architecture| it.width() / f64::from(it.fp64_lanes);
            added += FP64_OPERATIONS * (each(architecture) - each(Architecture::H100)).max(0.0);
        }
        added
    }

    /// How many of the column pass and the row pass have starved blocks.
    pub(super) fn starved_passes(&self, gpu: &GpuInfo) -> i32 {
        let is_starved = |blocks: BlockShape| blocks.is_starved(gpu);
        let in_rows = Kind::all_of(self.engine).any(|kind| is_starved(self.tuning.rows(kind)));
        i32::from(is_starved(self.tuning.columns)) + i32::from(in_rows)
    }

    /// Once the waiting bytes of all blocks pass a third of the cache, they cost more, up to what a
    /// middle pass does.
    fn waiting_byte_cycles(&self, gpu: &GpuInfo) -> f64 {
        let each = Kind::Primes.channels(self.engine)
            * Kind::Primes.pair_bytes(self.engine)
            * self.rows
            * self.width();
        let all = f64::from(each) * f64::from(gpu.compute_units * self.tuning.columns.resident);
        let excess = (3.0 * all / gpu.l2_bytes.max(1) as f64 - 1.0).clamp(0.0, 1.0);
        WAITING_BYTE_CYCLES + excess * (MIDDLE_BYTE_CYCLES - WAITING_BYTE_CYCLES)
    }

    /// Blocks are cramped if they are alone, or are two only by taking more rounds. So are a gaming
    /// card's tiles of primes if they leave its units short of threads, as an H100 showed when it was
    /// held to as few blocks.
    fn cramping(&self, gpu: &GpuInfo) -> f64 {
        let Tuning { columns, float_rows, row_length, .. } = self.tuning;
        let takes_rounds = columns.threads * columns.radix < self.rows * self.width();
        let (on_unit, busy) = (columns.threads * columns.resident, gpu.architecture.busy_threads);
        let is_short = self.engine.primes() > 0 && gpu.fp64 != Fp64::Fast && on_unit <= busy;
        let in_columns = columns.resident == 1 || columns.resident == 2 && takes_rounds || is_short;
        let in_rows = row_length > 4096 || self.engine.has_float() && float_rows.resident == 1;
        let factor = |is_cramped, factor| if is_cramped { factor } else { 1.0 };
        // Without FP64, an H200 lost as much to a lone tile of 448 threads.
        let is_lone = columns.resident == 1 && on_unit < busy && !self.engine.needs_fp64();
        let is_sparse = is_lone || is_short && on_unit <= busy / 4 * 3;
        factor(in_columns, if is_sparse { STARVED_FACTOR } else { CRAMPED_COLUMNS_FACTOR })
            * factor(in_rows, CRAMPED_ROWS_FACTOR)
    }
}
