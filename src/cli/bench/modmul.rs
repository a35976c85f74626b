//! The `modmul` suite: each modular product and division, beside the compiler's own operators.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use residuum::Device;
use residuum::device::{Api, Selector};
use residuum::word::bench::{self, Measurement, Method, OPERATORS_SOURCE, Options, WIDTHS};
use serde_json::{Value, json};

use super::bars::{self, Row};
use super::chart;
use super::report::{self, table};
use crate::cli::console::Console;
use crate::cli::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Args {
    /// auto (the first card, or else the CPU), cpu, cuda:N, opencl:N, or an identifier
    #[arg(long, default_value = "auto")]
    device: Selector,

    /// Only these widths, of 32, 48, 64, 72, 96 and 128
    #[arg(long, value_name = "BITS,...", value_delimiter = ',', value_parser = width)]
    bits: Vec<u32>,

    /// The steps of each chain
    #[arg(long, value_name = "N", default_value_t = Options::default().rounds)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Options::MOST_ROUNDS)))]
    steps: u32,

    /// Under CUDA, also time the % and / of this compiler
    #[arg(long, value_name = "nvcc=PATH", value_parser = nvcc)]
    peer: Option<PathBuf>,

    /// Also draw the figures
    #[arg(long, value_name = "FILE.svg", value_parser = chart::path)]
    chart: Option<PathBuf>,
}

fn width(text: &str) -> Result<u32, String> {
    let bits = text.parse().ok().filter(|bits| WIDTHS.contains(bits));
    bits.ok_or_else(|| format!("the widths are {WIDTHS:?}"))
}

fn nvcc(text: &str) -> Result<PathBuf, String> {
    let path = text.strip_prefix("nvcc=").ok_or("write nvcc=PATH")?;
    // A bare name would be looked up on the search path, and might be another file.
    let file = std::path::absolute(path).ok().filter(|file| file.is_file());
    file.ok_or_else(|| format!("there is no file '{path}'"))
}

pub fn run(args: &Args, console: &Console) -> Result {
    let device = args.device.resolve(Some(1))?.or_else(super::first_card);
    let device = device.unwrap_or_else(|| Device::cpu(Some(1)));
    let is_cuda = matches!(&device, Device::Gpu(gpu) if gpu.api == Api::Cuda);
    match (&args.peer, is_cuda) {
        (Some(_), false) => {
            return Err(Failure::BadRequest(format!("nvcc needs a CUDA device, not {device}")));
        }
        (None, true) => console.note("to time CUDA's own % and / too, add --peer nvcc=PATH"),
        _ => {}
    }
    let options = Options {
        rounds: args.steps,
        bits: args.bits.clone(),
        operators_ptx: args.peer.as_deref().map(compile_operators).transpose()?,
        ..Options::default()
    };
    let figures = bench::measure(&device, &options)?;

    let headings = ["bits", "ns a step", "10^9 a second", "× compiler", "half warps", "operation"];
    let text = table(headings, figures.iter().map(|figure| cells(figure, &figures)));
    let rows: Vec<_> = figures.iter().map(|figure| to_json(figure, &figures)).collect();
    report::print(console, "modmul", &device, &text, json!({ "rows": rows }))?;
    args.chart.as_ref().map_or(Ok(()), |path| draw(path, &device, &figures))
}

fn compile_operators(nvcc: &Path) -> Result<String> {
    let compile = || {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("operators.cu"), OPERATORS_SOURCE)?;
        let done =
            Command::new(nvcc).current_dir(&folder).args(["-ptx", "operators.cu"]).output()?;
        if !done.status.success() {
            let errors = String::from_utf8_lossy(&done.stderr);
            return Err(io::Error::other(format!("{}: {}", done.status, errors.trim())));
        }
        fs::read_to_string(folder.path().join("operators.ptx"))
    };
    compile().map_err(|error| Failure::Failed(format!("{} failed: {error}", nvcc.display())))
}

/// The throughput as a multiple of the compiler's, where that has the same work and width.
fn speed_up(figure: &Measurement, all: &[Measurement]) -> Option<f64> {
    let key = (figure.work, figure.bits, Method::Compiler);
    let compiler = all.iter().find(|other| (other.work, other.bits, other.method) == key)?;
    Some(figure.throughput / compiler.throughput)
}

fn cells(figure: &Measurement, all: &[Measurement]) -> [String; 6] {
    let half = figure.half_warp_throughput.map(|half| 100.0 * half / figure.throughput);
    [
        figure.bits.to_string(),
        format!("{:.1}", figure.latency * 1e9),
        format!("{:.3}", figure.throughput / 1e9),
        speed_up(figure, all).map_or("-".into(), |ratio| format!("{ratio:.2}")),
        half.map_or("-".into(), |percent| format!("{percent:.0}%")),
        format!("{}, {}", figure.work, figure.method),
    ]
}

fn to_json(figure: &Measurement, all: &[Measurement]) -> Value {
    json!({
        "work": figure.work.to_string(),
        "method": figure.method.to_string(),
        "bits": figure.bits,
        "latency_ns": figure.latency * 1e9,
        "per_second": figure.throughput,
        "half_warp_per_second": figure.half_warp_throughput,
        "times_compiler": speed_up(figure, all),
    })
}

fn draw(path: &Path, device: &Device, figures: &[Measurement]) -> Result {
    let row = |figure: &Measurement| Row {
        label: format!("{}-bit {}, {}", figure.bits, figure.work, figure.method),
        is_baseline: figure.method == Method::Compiler,
        values: [figure.throughput / 1e9, figure.latency * 1e9],
    };
    let rows: Vec<_> = figures.iter().map(row).collect();
    let panels = ["throughput, in 10⁹ a second", "latency, in ns"];
    chart::save(path, bars::svg(&report::describe(device), panels, &rows))
}
