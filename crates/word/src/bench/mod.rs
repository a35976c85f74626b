//! The latency and throughput of each modular product and division, beside the compiler's own.
//!
//! Each lane runs a chain in which a step's result is the next step's operand. Every lane's last
//! result is checked against big integers.

mod cases;
mod cpu;
mod gpu;
mod problems;

use std::fmt;

use residuum_device::Device;
use residuum_lanes::simd::Level;

use crate::Error;

/// The chains on the compiler's own operators. For CUDA, see [`Options::operators_ptx`].
pub const OPERATORS_SOURCE: &str = include_str!("operators.c");

/// The widths that are measured.
pub const WIDTHS: [u32; 6] = [32, 48, 64, 72, 96, 128];

/// How much to measure.
#[derive(Clone, Debug)]
pub struct Options {
    /// The steps of a chain, rounded up to a multiple of four.
    pub rounds: u32,
    /// How often each chain is timed. The best time counts.
    pub repeats: u32,
    /// Only these widths; all if empty.
    pub bits: Vec<u32>,
    /// What `nvcc -ptx` makes of [`OPERATORS_SOURCE`]. Without it CUDA has no [`Method::Compiler`].
    pub operators_ptx: Option<String>,
}

impl Options {
    /// Longer chains are cut to this, which keeps a launch short.
    pub const MOST_ROUNDS: u32 = 4096;
}

impl Default for Options {
    fn default() -> Self {
        Self { rounds: 2048, repeats: 7, bits: Vec::new(), operators_ptx: None }
    }
}

/// What a step computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// x·y mod n.
    Product,
    /// The quotient and remainder of twice the width by the width.
    Division,
}

/// How it computes that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// The compiler's own `%` or `/`.
    Compiler,
    /// [`Montgomery`](crate::Montgomery).
    Montgomery,
    /// [`Barrett`](crate::Barrett).
    Barrett,
    /// [`Shoup`](crate::Shoup).
    Shoup,
    /// [`Montgomery24`](crate::Montgomery24) on schoolbook products.
    Montgomery24,
    /// The same on Karatsuba's.
    Karatsuba24,
    /// [`Wide::divide`](crate::Wide::divide), by a divisor that changes with every step.
    Plain,
    /// [`Divisor`](crate::Divisor).
    Prepared,
}

impl fmt::Display for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The figures for one method at one width.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// What was computed.
    pub work: Work,
    /// How.
    pub method: Method,
    /// The width of the modulus or divisor.
    pub bits: u32,
    /// Seconds for one step of a chain that runs alone: in one SIMD register, or one block.
    pub latency: f64,
    /// Steps a second over independent chains: on one thread of a CPU, or on a whole GPU.
    pub throughput: f64,
    /// The same when only 16 of every 32 threads of a GPU work.
    pub half_warp_throughput: Option<f64>,
}

/// Measures every method that the device has, ordered by work, width and method.
pub fn measure(device: &Device, options: &Options) -> Result<Vec<Measurement>, Error> {
    let rounds = options.rounds.clamp(1, Options::MOST_ROUNDS).next_multiple_of(gpu::UNROLLED);
    let options = Options { rounds, repeats: options.repeats.max(1), ..options.clone() };
    let mut cases = cases::all();
    cases.retain(|case| options.bits.is_empty() || options.bits.contains(&case.bits));
    cases.sort_by_key(|case| (case.work, case.bits, case.method));
    match device {
        Device::Cpu(_) => {
            let level = Level::chosen()?;
            cases.iter().map(|case| cpu::measure(case, level, &options)).collect()
        }
        Device::Gpu(info) => gpu::measure(&cases, info, &options),
    }
}
