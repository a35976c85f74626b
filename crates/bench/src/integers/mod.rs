//! Huge integers on one thread, on all and on a GPU, with every result checked.

mod problem;

use std::time::Duration;

use residuum_bigint::{Calculator, Options};
use residuum_device::{Cpu, Device};
use serde_json::{Value, json};

pub use self::problem::Operation;
use self::problem::Problem;
use crate::peer::{Contest, Peer, Run, Unit, words};
use crate::report::{self, Table, microseconds};
use crate::{Bench, Report, Result, Settings, require_right};

/// This suite has dozens of figures, so each gets less time than in the others.
const DEFAULT_BUDGET: Duration = Duration::from_millis(500);

const SECONDS: Unit = Unit {
    field: "seconds",
    figure: |seconds| seconds,
    text: |seconds| format!("{} µs", microseconds(seconds)),
};

/// What to time, and where.
pub struct Request<'a> {
    /// The operations.
    pub operations: &'a [Operation],
    /// The sizes of each operation. If there are none, each has its own defaults.
    pub sizes: &'a [u64],
    /// Whether to leave out the figures for one thread.
    pub skip_one_thread: bool,
    /// Whether to leave out the CPU's figures, if there is a GPU.
    pub skip_cpu: bool,
    /// The most bytes to take on a GPU.
    pub device_memory: Option<u64>,
}

/// A device to run on, with the name of its figures.
struct Place {
    name: String,
    options: Options,
    threads: usize,
    is_gpu: bool,
    /// The size and the seconds of each `mul` so far.
    products: Vec<(u64, f64)>,
}

/// Times each operation at each size in each place.
pub fn run(settings: &Settings, request: &Request) -> Result<Report> {
    settings.peers.check(&["flint", "gmp"], &[])?;
    let bench = Bench::on_first_card(settings, DEFAULT_BUDGET);
    let mut places = places(&bench, request);
    let mut cases = Vec::new();
    for &operation in request.operations {
        let given = (!request.sizes.is_empty()).then(|| request.sizes.to_vec());
        for size in given.unwrap_or_else(|| default_sizes(operation)) {
            places
                .iter()
                .try_for_each(|it| Calculator::new(&it.options).check(operation.task(size)))?;
            cases.push((operation, size));
        }
    }

    let (mut report, mut table) = (Report::new("integers", &bench.device), Table::default());
    for (operation, size) in cases {
        let fastest = places.last().expect("there is always a place");
        let problem = Problem::new(operation, size, &mut fastest.open(operation, &bench))?;
        for place in &mut places {
            let title = format!("{operation} {size} on {}", place.name);
            let (seconds, contest) = measure(&bench, &problem, place, &title)?;
            bench.note(format_args!("{title}: {}", (SECONDS.text)(seconds)));
            place.products.extend((operation == Operation::Mul).then_some((size, seconds)));
            let peers = contest.results(&title, seconds, &SECONDS, &mut report);
            let cells = [
                ("operation", operation.to_string()),
                ("size", size.to_string()),
                ("on", place.name.clone()),
                ("µs", microseconds(seconds)),
                ("ns each", format!("{:.3}", seconds * 1e9 / size as f64)),
                ("peers", peers.0),
            ];
            let json = json!({
                "operation": operation.to_string(),
                "size": size,
                "on": place.name,
                "seconds": seconds,
                "peers": peers.1,
            });
            table.push(&cells, json);
        }
    }
    report.add_table("rows", table);
    let crossovers = crossovers(&places);
    for (place, bits) in &crossovers {
        let from = bits.map_or("at no size".to_owned(), |bits| format!("from {bits} bits"));
        report.add_line(&format!("the GPU's product is ahead of {place} {from}"));
    }
    report.json["gpu_ahead_from"] = Value::from_iter(crossovers);
    Ok(report)
}

fn default_sizes(operation: Operation) -> Vec<u64> {
    match operation {
        // 1.37 is no ratio that a transform's length is made for.
        _ if operation.is_one_product() => {
            (16..27).flat_map(|power| [1 << power, (137 << power) / 100]).chain([1 << 27]).collect()
        }
        _ if operation.is_of_polynomials() => vec![1 << 8, 1 << 11, 1 << 14, 1 << 17, 1 << 20],
        Operation::Digits => vec![82_589_933],
        Operation::Pi => vec![10_000_000],
        _ => vec![1 << 16, 1 << 19, 1 << 22],
    }
}

/// The places to run in, from the slowest to the fastest.
fn places(bench: &Bench, request: &Request) -> Vec<Place> {
    let all = Cpu::detect(bench.settings.threads).threads;
    let mut counts = if request.skip_one_thread || all == 1 { vec![all] } else { vec![1, all] };
    counts.retain(|_| !(request.skip_cpu && bench.is_on_gpu()));
    let on_cpu = counts.into_iter().map(|n| (report::threads(n), Device::cpu(Some(n)), n));
    let on_gpu = bench.is_on_gpu().then(|| (bench.device.label(), bench.device.clone(), all));
    let place = |(name, device, threads)| {
        let (is_gpu, device_memory) = (matches!(device, Device::Gpu(_)), request.device_memory);
        let options = Options {
            device: Some(device),
            threads: Some(threads),
            device_memory,
            ..Options::default()
        };
        Place { name, options, threads, is_gpu, products: Vec::new() }
    };
    on_cpu.chain(on_gpu).map(place).collect()
}

impl Place {
    fn open<'a>(&self, operation: Operation, bench: &'a Bench) -> Calculator<'a> {
        let mut options = self.options.clone();
        // To find the crossover, a lone product goes to the GPU however small it is.
        if self.is_gpu && (operation.is_one_product() || operation.is_of_polynomials()) {
            options.crossovers.gpu = 0;
        }
        let mut calculator = Calculator::new(&options);
        calculator.set_observer(|_| bench.stopwatch.poll());
        calculator
    }
}

/// Residuum's best seconds, and the peers' runs.
fn measure<'a>(
    bench: &'a Bench,
    problem: &Problem,
    place: &Place,
    title: &str,
) -> Result<(f64, Contest<'a>)> {
    let calculator = &mut place.open(problem.operation, bench);
    // The first run opens the device and makes the plans, so it is checked and not timed.
    require_right(problem.is_solved_by(&problem.solve(calculator)?), title)?;
    let request = format!("{} {} {}", problem.operation, problem.size, place.threads);
    let (mut contest, mut best) = (Contest::new(Peer::all(bench)), f64::INFINITY);
    loop {
        let mut last = None;
        bench.stopwatch.take_turn(contest.turns, || {
            // Freed first, so that the next result can reuse the memory.
            last = None;
            let (found, seconds) = bench.stopwatch.time(|| Ok(problem.solve(calculator)?))?;
            (last, best) = (Some(found), best.min(seconds));
            Ok(())
        })?;
        require_right(last.is_some_and(|found| problem.is_solved_by(&found)), title)?;
        if !contest.next_round(&mut |peer| Ok(time_library(peer, &request)))? {
            return Ok((best, contest));
        }
    }
}

/// A library has no command line, so the user brings a program that times it. That takes
/// `OPERATION SIZE THREADS`, and ends with a line of its best seconds and its version.
fn time_library(peer: Peer, request: &str) -> Result<Run, String> {
    let arguments = [words(request), peer.user_arguments(None)].concat();
    let last = words(peer.run(&arguments)?.trim_end().lines().next_back().unwrap_or(""));
    let seconds = last.first().and_then(|word| word.parse().ok());
    let seconds = seconds.filter(|&seconds: &f64| seconds > 0.0 && seconds.is_finite());
    let seconds = seconds.ok_or("its last line does not begin with a time in seconds")?;
    Ok(Run { version: last[1..].join(" "), arguments, seconds, ..Run::default() })
}

/// For each count of threads, the least size from which the GPU's product is always faster.
fn crossovers(places: &[Place]) -> Vec<(&str, Option<u64>)> {
    let [on_cpu @ .., gpu] = places else { return Vec::new() };
    let least_size = |cpu: &Place| {
        let lost = gpu.products.iter().zip(&cpu.products).filter(|(gpu, cpu)| gpu.1 >= cpu.1);
        let last_loss = lost.map(|(gpu, _)| gpu.0).max().unwrap_or(0);
        gpu.products.iter().map(|product| product.0).filter(|&size| size > last_loss).min()
    };
    let on_cpu = on_cpu.iter().filter(|_| gpu.is_gpu && !gpu.products.is_empty());
    on_cpu.map(|cpu| (cpu.name.as_str(), least_size(cpu))).collect()
}
