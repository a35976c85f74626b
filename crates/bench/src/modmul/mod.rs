//! The latency and throughput of each modular product and division, beside the compiler's own.
//!
//! Each lane runs a chain in which a step's result is the next step's operand. Every lane's last
//! result is checked against big integers.

mod cases;
mod cpu;
mod gpu;
mod problems;

use std::time::Duration;

use residuum_device::{Api, Device};
use residuum_job::Error;
use residuum_lanes::simd::Level;
use serde_json::json;

use self::cases::{COMPILER, Case};
use crate::chart::{self, Bars};
use crate::peer::Peer;
use crate::report::{Table, describe, or_dash};
use crate::{Bench, Report, Result, Settings};

/// The widths that are measured, in bits.
pub const WIDTHS: [u32; 6] = [32, 48, 64, 72, 96, 128];
/// The longest chain, which keeps a launch short.
pub const MOST_STEPS: u32 = 4096;
/// How often a GPU's chain is timed. The best time counts.
const REPEATS: usize = 7;

/// The figures for one method at one width.
struct Figure {
    /// Seconds for one step of a chain that runs alone: in one SIMD register, or one block.
    latency: f64,
    /// Steps a second over independent chains: on one thread of a CPU, or on a whole GPU.
    throughput: f64,
    /// The throughput when only 16 of every 32 threads of a GPU work.
    half_warp_throughput: Option<f64>,
}

/// Times chains of about so many `steps` at these widths, or at all if `bits` is empty. Under CUDA
/// the compiler's own operators need the peer `nvcc`.
pub fn run(settings: &Settings, bits: &[u32], steps: u32) -> Result<Report> {
    settings.peers.check(&["nvcc"], &[])?;
    let bench = Bench::on_first_card(settings, Duration::ZERO);
    let (device, nvcc) = (&bench.device, Peer::all(&bench).next());
    match (nvcc.is_some(), matches!(device, Device::Gpu(gpu) if gpu.api == Api::Cuda)) {
        (true, false) => {
            return Err(Error::invalid(format!("nvcc needs a CUDA device, not {device}")));
        }
        (false, true) => bench.note("to time CUDA's own % and / too, add --peer nvcc=PATH"),
        _ => {}
    }
    let steps = steps.clamp(1, MOST_STEPS).next_multiple_of(gpu::UNROLLED);
    let mut cases = cases::all();
    cases.retain(|case| bits.is_empty() || bits.contains(&case.bits));
    let figures = match device {
        Device::Gpu(info) => gpu::measure(&bench, info, &cases, steps, nvcc)?,
        Device::Cpu(_) => {
            let level = Level::chosen().map_err(Error::invalid)?;
            let measure = |case| Ok((case, cpu::measure(&bench, level, case, steps)?));
            cases.iter().map(measure).collect::<Result<_>>()?
        }
    };
    Ok(report(device, &figures))
}

fn report(device: &Device, figures: &[(&Case, Figure)]) -> Report {
    let (mut table, mut bars) = (Table::default(), Vec::new());
    for (case, Figure { latency, throughput, half_warp_throughput }) in figures {
        let is_baseline =
            |it: &Case| (it.work, it.bits, it.method) == (case.work, case.bits, COMPILER);
        let baseline = figures.iter().find(|other| is_baseline(other.0));
        let speed_up = baseline.map(|(_, compiler)| throughput / compiler.throughput);
        let half_warps =
            half_warp_throughput.map(|half| format!("{:.0}%", 100.0 * half / throughput));
        let cells = [
            ("bits", case.bits.to_string()),
            ("ns a step", format!("{:.1}", latency * 1e9)),
            ("10^9 a second", format!("{:.3}", throughput / 1e9)),
            ("× compiler", or_dash(speed_up.map(|ratio| format!("{ratio:.2}")))),
            ("half warps", or_dash(half_warps)),
            ("operation", format!("{}, {}", case.work.name(), case.method)),
        ];
        let json = json!({
            "work": case.work.name(),
            "method": case.method,
            "bits": case.bits,
            "latency_ns": latency * 1e9,
            "per_second": throughput,
            "half_warp_per_second": half_warp_throughput,
            "times_compiler": speed_up,
        });
        table.push(&cells, json);
        let values = [throughput / 1e9, latency * 1e9];
        bars.push(Bars { label: case.to_string(), is_baseline: is_baseline(case), values });
    }
    let mut report = Report::new("modmul", device);
    report.add_table("rows", table);
    let headings = ["throughput, in 10⁹ a second", "latency, in ns"];
    report.chart = Some(chart::bars(&describe(device), headings, &bars));
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_passes_its_check_on_every_device() {
        let gpus = residuum_device::testing::gpus().into_iter().map(Device::Gpu);
        for device in gpus.chain([Device::cpu(Some(1))]) {
            let report = run(&Settings::quick(device), &[32], 8).unwrap();
            let rows = report.json["rows"].as_array().unwrap().iter();
            let ours = rows.map(|row| &row["method"]).filter(|&method| method != COMPILER);
            assert_eq!(
                Vec::from_iter(ours),
                ["montgomery", "barrett", "shoup", "plain", "prepared"]
            );
        }
    }
}
