//! The `integers` suite: huge integers on one thread, on all and on a GPU, with every result checked.

mod problem;

use std::ops::ControlFlow;
use std::time::Duration;

use residuum::bigint::{Crossovers, Options};
use residuum::device::Cpu;
use residuum::{Calculator, Device};
use serde_json::{Value, json};

use self::problem::{Operation, Problem};
use super::BudgetOption;
use super::peer::{Library, Peer, PeerOptions, Program, Rivals};
use super::report::{self, microseconds, table};
use super::stopwatch::Stopwatch;
use crate::cli::console::Console;
use crate::cli::failure::{Failure, Result};
use crate::cli::integers::CalculatorOptions;
use crate::cli::numbers;
use crate::cli::signals::StopSignal;

/// Less than the other suites take, because this one has dozens of figures.
const USUAL_BUDGET: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// What to time
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "mul,digits,pi")]
    operations: Vec<Operation>,

    /// The sizes for each; a comma always separates [default: for one product, 2^16 to 2^27 and
    /// a size between each two; for digits 82589933; for pi 1e7; else 2^16, 2^19 and 2^22]
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = size)]
    sizes: Vec<u64>,

    /// Leave out the figure for one thread
    #[arg(long)]
    skip_one_thread: bool,

    /// Leave out every figure for the CPU, beside a GPU
    #[arg(long)]
    skip_cpu: bool,

    #[command(flatten)]
    budget: BudgetOption,

    #[command(flatten)]
    calculator: CalculatorOptions,

    #[command(flatten)]
    peers: PeerOptions<Library>,
}

/// A way to run, and the name of its figures.
struct Place {
    name: String,
    options: Options,
    threads: usize,
    is_gpu: bool,
}

struct Row<'a> {
    operation: Operation,
    size: u64,
    place: &'a Place,
    seconds: f64,
    rivals: Rivals<'a, Library>,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let (peers, options) = (args.peers.peers(&[])?, args.calculator.options()?);
    let device = options.device.clone().or_else(super::first_card);
    let device = device.unwrap_or_else(|| Device::cpu(options.threads));
    let places = places(args, &Options { device: Some(device.clone()), ..options });
    let stopwatch =
        Stopwatch::new(args.budget.seconds.unwrap_or(USUAL_BUDGET), StopSignal::install()?);

    let mut cases = Vec::new();
    for &operation in &args.operations {
        let sizes = if args.sizes.is_empty() { usual_sizes(operation) } else { args.sizes.clone() };
        cases.extend(sizes.into_iter().map(|size| (operation, size)));
    }
    for (place, (operation, size)) in
        places.iter().flat_map(|it| cases.iter().map(move |case| (it, case)))
    {
        Calculator::new(&place.options).check(operation.task(*size))?;
    }

    let mut rows = Vec::new();
    for (operation, size) in cases {
        let fastest = places.last().expect("there is always a place");
        let problem = Problem::new(operation, size, &mut fastest.open(operation, &stopwatch))?;
        for place in &places {
            let row =
                Row { operation, size, place, seconds: f64::INFINITY, rivals: Rivals::new(&peers) };
            let row = row.measure(&problem, args.peers.rounds, &stopwatch)?;
            console.note(format_args!("{}: {} µs", row.title(), microseconds(row.seconds)));
            rows.push(row);
        }
    }

    let crossovers = crossovers(&rows, &places);
    let mut text =
        table(["operation", "size", "on", "µs", "ns each", "peers"], rows.iter().map(Row::cells));
    for (place, bits) in &crossovers {
        let from = bits.map_or("at no size".to_owned(), |bits| format!("from {bits} bits"));
        text += &format!("\nthe GPU's product is ahead of {place} {from}");
    }
    let rows_json = Value::from_iter(rows.iter().map(Row::to_json));
    let json = json!({ "rows": rows_json, "gpu_ahead_from": Value::from_iter(crossovers) });
    report::print(console, "integers", &device, &text, json)?;
    Rivals::require_sound(rows.iter().map(|row| (row.title(), &row.rivals)))
}

fn size(text: &str) -> Result<u64, String> {
    Some(numbers::count(text)?).filter(|&size| size > 0).ok_or_else(|| "the least is 1".to_owned())
}

fn usual_sizes(operation: Operation) -> Vec<u64> {
    match operation {
        // 1.37 is no ratio that a transform's length is made for.
        _ if operation.is_one_product() => {
            (16..27).flat_map(|power| [1 << power, (137 << power) / 100]).chain([1 << 27]).collect()
        }
        Operation::Digits => vec![82_589_933],
        Operation::Pi => vec![10_000_000],
        _ => vec![1 << 16, 1 << 19, 1 << 22],
    }
}

/// From the slowest to the fastest.
fn places(args: &Args, options: &Options) -> Vec<Place> {
    let all = Cpu::detect(options.threads).threads;
    let gpu = options.device.as_ref().filter(|device| matches!(device, Device::Gpu(_)));
    let mut counts = if args.skip_one_thread || all == 1 { vec![all] } else { vec![1, all] };
    counts.retain(|_| !(args.skip_cpu && gpu.is_some()));
    let on_cpu = counts.into_iter().map(|threads| Place {
        name: if threads == 1 { "1 thread".to_owned() } else { format!("{threads} threads") },
        options: Options { device: Some(Device::cpu(Some(threads))), ..Options::default() },
        threads,
        is_gpu: false,
    });
    let on_gpu = |gpu: &Device| Place {
        name: gpu.label(),
        options: options.clone(),
        threads: all,
        is_gpu: true,
    };
    on_cpu.chain(gpu.map(on_gpu)).collect()
}

impl Place {
    fn open<'a>(&self, operation: Operation, stopwatch: &'a Stopwatch) -> Calculator<'a> {
        let mut options = self.options.clone();
        // To find the crossover, a lone product goes to the GPU however small it is.
        if self.is_gpu && operation.is_one_product() {
            options.crossovers = Crossovers { gpu: 0, ..options.crossovers };
        }
        let mut calculator = Calculator::new(&options);
        calculator.set_observer(|_| {
            stopwatch.go_on().map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        calculator
    }
}

impl Row<'_> {
    /// The first run opens the device and makes the plans, so it is checked and not timed.
    fn measure(mut self, problem: &Problem, rounds: u32, stopwatch: &Stopwatch) -> Result<Self> {
        let calculator = &mut self.place.open(self.operation, stopwatch);
        let check = |title: String, found| match problem.is_solved_by(&found) {
            true => Ok(()),
            false => Err(Failure::Failed(format!("{title} fails its check"))),
        };
        check(self.title(), problem.solve(calculator)?)?;
        for _ in 0..rounds {
            let mut spent = Duration::ZERO;
            let last = loop {
                let (found, time) = stopwatch.time(|| Ok(problem.solve(calculator)?))?;
                self.seconds = self.seconds.min(time.as_secs_f64());
                spent += time;
                if spent >= stopwatch.budget() / rounds {
                    break found;
                }
            };
            check(self.title(), last)?;
            let request =
                [self.operation.name(), self.size.to_string(), self.place.threads.to_string()];
            self.rivals
                .take_turns(stopwatch, |peer: &Peer<_>| peer.time(request.clone(), stopwatch))?;
        }
        Ok(self)
    }

    fn title(&self) -> String {
        format!("{} {} on {}", self.operation.name(), self.size, self.place.name)
    }

    fn cells(&self) -> [String; 6] {
        [
            self.operation.name(),
            self.size.to_string(),
            self.place.name.clone(),
            microseconds(self.seconds),
            format!("{:.3}", self.seconds * 1e9 / self.size as f64),
            self.rivals.describe(self.seconds, |seconds| format!("{} µs", microseconds(seconds))),
        ]
    }

    fn to_json(&self) -> Value {
        json!({
            "operation": self.operation.name(),
            "size": self.size,
            "on": self.place.name,
            "seconds": self.seconds,
            "peers": self.rivals.to_json(self.seconds, "seconds", |seconds| seconds),
        })
    }
}

/// For each count of threads, the least size from which the GPU's product is always faster.
fn crossovers(rows: &[Row], places: &[Place]) -> Vec<(String, Option<u64>)> {
    let products = || rows.iter().filter(|row| row.operation == Operation::Mul);
    let on_gpu = || products().filter(|row| row.place.is_gpu);
    let least_size = |place: &Place| {
        let is_lost =
            |own: &&Row| on_gpu().any(|gpu| gpu.size == own.size && gpu.seconds >= own.seconds);
        let own = products().filter(|row| row.place.name == place.name);
        let last_loss = own.filter(is_lost).map(|row| row.size).max().unwrap_or(0);
        on_gpu().map(|row| row.size).filter(|&size| size > last_loss).min()
    };
    let on_cpu = places.iter().filter(|place| !place.is_gpu && on_gpu().next().is_some());
    on_cpu.map(|place| (place.name.clone(), least_size(place))).collect()
}
