//! `residuum bench`: the options of each suite in `residuum_bench`.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::value_parser;
use residuum::Device;
use residuum::factor::MAX_BITS;
use residuum::factor::smooth::{Method, Options};
use residuum::job::signals::StopSignal;
use residuum::ntt::{MAX_LENGTH, NttOptions, Order, Wrap, check_length};
use residuum::session::MOST_THREADS;
use residuum_bench::mersenne::{self, RECORD_EXPONENT};
use residuum_bench::{
    PeerArguments, Peers, Settings, factor, integers, modmul, ntt, primes, smooth,
};

use super::console::Console;
use super::factor::{KernelChoice, kernel};
use super::integers::CalculatorOptions;
use super::numbers;
use super::options::{DeviceChoice, DeviceOptions};
use super::{Error, Result};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(subcommand_value_name = "SUITE", subcommand_help_heading = "Suites")]
pub struct Args {
    #[command(subcommand)]
    suite: Option<Suite>,

    #[command(flatten)]
    default: Exponents,
}

#[derive(clap::Subcommand)]
enum Suite {
    /// Time a PRP iteration at each of a list of exponents (the default)
    Mersenne(Exponents),
    /// Time a PRP iteration at random exponents, and find where the time does not rise smoothly
    Sweep {
        /// The least and the greatest exponent
        #[arg(long, value_name = "A..B", default_value = "1e6..140e6", value_parser = range)]
        range: RangeInclusive<u64>,
        /// How many prime exponents to draw, spread evenly on a logarithmic scale
        #[arg(long, value_name = "N", default_value_t = 20)]
        #[arg(value_parser = value_parser!(u32).range(2..=10_000))]
        points: u32,
        /// The same seed draws the same exponents
        #[arg(long, value_name = "N", default_value = "1", value_parser = numbers::count)]
        seed: u64,
        /// Also time both sides of every change of length in the range
        #[arg(long)]
        edges: bool,
        #[command(flatten)]
        curve: Curve,
    },
    /// Time a squaring modulo each of a list of numbers, beside a Mersenne number of its size
    Forms {
        /// The numbers, as for test [default: one or more of each form, from 4 million bits]
        #[arg(value_name = "N")]
        numbers: Vec<String>,
        #[command(flatten)]
        beside: Beside,
        #[command(flatten)]
        device: DeviceOptions,
    },
    /// Time the whole CPU with one test on all threads, one on each, and the splits between
    Throughput {
        /// The exponents; a comma always separates [default: 6972593,57885161,136279841]
        #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = numbers::exponent)]
        exponents: Vec<u64>,
        /// The threads to divide [default: all that this process may use]
        #[arg(long, value_name = "N")]
        #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS as u64))]
        threads: Option<usize>,
        #[command(flatten)]
        budget: Budget,
    },
    /// Time start-up and each operation modulo 2^P - 1
    Ring {
        /// The exponent
        #[arg(long, value_name = "P", value_parser = numbers::exponent)]
        #[arg(default_value_t = RECORD_EXPONENT)]
        exponent: u64,
        /// Also time squarings of N residues side by side [default: 64 if P is at most 2^22]
        #[arg(long, value_name = "N")]
        batch: Option<usize>,
        #[command(flatten)]
        budget: Budget,
        #[command(flatten)]
        device: DeviceOptions,
    },
    /// Time modular products and divisions of 32 to 128 bits, by each method
    Modmul {
        /// auto (the first card, or else the CPU), cpu, cuda:N, opencl:N, or an identifier
        #[arg(long, default_value = "auto")]
        device: residuum::device::Selector,
        /// Only these widths, of 32, 48, 64, 72, 96 and 128
        #[arg(long, value_name = "BITS,...", value_delimiter = ',', value_parser = width)]
        bits: Vec<u32>,
        /// The steps of each chain
        #[arg(long, value_name = "N", default_value_t = 2048)]
        #[arg(value_parser = value_parser!(u32).range(1..=i64::from(modmul::MOST_STEPS)))]
        steps: u32,
        /// Under CUDA, also time the % and / of this compiler
        #[arg(long, value_name = "nvcc=PATH", value_parser = nvcc)]
        peer: Option<(String, PathBuf)>,
        /// Also draw the figures
        #[arg(long, value_name = "FILE.svg", value_parser = chart)]
        chart: Option<PathBuf>,
    },
    /// Time number-theoretic transforms by length and prime, and products by set of primes
    Ntt {
        /// The lengths [default: 2^10,2^14,2^17,2^20,2^24 for sizes, and 2^16,2^20 for products]
        #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = length)]
        lengths: Vec<usize>,
        /// For sizes: babybear, goldilocks, or a width from 8 to 96 for its greatest prime. The
        /// widths 24, 48 and those above 64 run on 24-bit limbs
        #[arg(long, value_name = "PRIME,...", value_delimiter = ',')]
        #[arg(default_value = "30,babybear,62,goldilocks")]
        primes: Vec<ntt::Prime>,
        /// For sizes: transform modulo x^N + 1
        #[arg(long)]
        negacyclic: bool,
        /// For sizes: put the frequencies in natural order, not bit-reversed
        #[arg(long)]
        natural: bool,
        /// For sizes: the transforms in each call
        #[arg(long, value_name = "COUNT", default_value_t = 1)]
        #[arg(value_parser = value_parser!(u32).range(1..))]
        batch: u32,
        /// Make only one of the two tables
        #[arg(long)]
        only: Option<ntt::Part>,
        #[command(flatten)]
        budget: Budget,
        #[command(flatten)]
        device: DeviceChoice,
    },
    /// Time trial factoring at each of a list of bit levels
    Factor {
        /// The exponent
        #[arg(long, value_name = "P", default_value = "140000041")]
        #[arg(value_parser = super::factor::exponent)]
        exponent: u64,
        /// The bit levels: 75 is from 2^75 to 2^76
        #[arg(long, value_name = "BITS,...", value_delimiter = ',', default_value = "72,75")]
        #[arg(value_parser = value_parser!(u32).range(..i64::from(MAX_BITS)))]
        levels: Vec<u32>,
        /// auto, mixed, fp64, mixed32, int32 or int24
        #[arg(long, default_value = "auto", value_parser = kernel)]
        kernel: KernelChoice,
        #[command(flatten)]
        beside: Beside,
        #[command(flatten)]
        device: DeviceChoice,
    },
    /// Time a stretch of each stage of P-1
    #[command(mut_arg("exponent", |it| it.default_value("138000001")))]
    #[command(mut_arg("b1", |it| it.default_value("1e6")))]
    Pm1(Stages),
    /// Time a stretch of each stage of ECM
    #[command(mut_arg("exponent", |it| it.default_value("1000003")))]
    #[command(mut_arg("b1", |it| it.default_value("50000")))]
    Ecm {
        /// The curves to share the device among
        #[arg(long, value_name = "N", default_value = "256", value_parser = numbers::count)]
        curves: u64,
        #[command(flatten)]
        stages: Stages,
    },
    /// Time counting primes, by formula and by sieve
    #[command(after_help = "With neither list, a CPU counts to 1e15, 1e16 and 1e17 and sieves to \
        1e10; a GPU counts to 1e18, 1e19 and 1e20 and sieves to 1e12.")]
    Primes {
        /// Count to these by formula; a comma always separates
        #[arg(long, value_name = "X,...", value_delimiter = ',')]
        #[arg(value_parser = super::count_primes::bound)]
        counts: Vec<u128>,
        /// Count to these by sieve
        #[arg(long, value_name = "X,...", value_delimiter = ',', value_parser = numbers::count)]
        sieves: Vec<u64>,
        #[command(flatten)]
        beside: Beside,
        #[command(flatten)]
        device: DeviceChoice,
    },
    /// Time products, digits, pi and other operations on huge integers
    Integers {
        /// What to time
        #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
        #[arg(default_value = "mul,digits,pi")]
        operations: Vec<integers::Operation>,
        /// The sizes for each; a comma always separates [default: for one product, 2^16 to 2^27 and
        /// a size between each two; for digits 82589933; for pi 1e7; for polynomials 2^8 to 2^20;
        /// else 2^16, 2^19 and 2^22]
        #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = size)]
        sizes: Vec<u64>,
        /// Leave out the figure for one thread
        #[arg(long)]
        skip_one_thread: bool,
        /// Leave out every figure for the CPU, beside a GPU
        #[arg(long)]
        skip_cpu: bool,
        #[command(flatten)]
        beside: Beside,
        #[command(flatten)]
        calculator: CalculatorOptions,
    },
}

#[derive(clap::Args)]
struct Exponents {
    /// The exponents; a comma always separates [default: from 1257787 to the record and, on a
    /// GPU, beyond]
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = numbers::exponent)]
    exponents: Vec<u64>,
    #[command(flatten)]
    curve: Curve,
}

#[derive(clap::Args)]
struct Stages {
    /// The exponent
    #[arg(long, value_name = "P", value_parser = numbers::exponent, required = false)]
    exponent: u64,
    /// Stage 1's bound
    #[arg(long, value_name = "B", value_parser = numbers::count, required = false)]
    b1: u64,
    /// Stage 2's bound [default: 100 times B1]
    #[arg(long, value_name = "B", value_parser = numbers::count)]
    b2: Option<u64>,
    /// The most memory for stage 2 and for a batch of curves
    #[arg(long, value_name = "SIZE", value_parser = numbers::size)]
    memory: Option<u64>,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    device: DeviceOptions,
}

#[derive(clap::Args)]
struct Curve {
    /// Draw time against exponent in this file
    #[arg(long, value_name = "FILE.svg", value_parser = chart)]
    chart: Option<PathBuf>,
    #[command(flatten)]
    beside: Beside,
    #[command(flatten)]
    device: DeviceOptions,
}

#[derive(clap::Args)]
struct Budget {
    /// About how long to spend on each figure, without start-up [default: 0.2 for ntt, 0.5 for
    /// integers, and otherwise 0.6 on a GPU and 3 on a CPU]
    #[arg(long, value_name = "TIME", value_parser = budget, help_heading = None)]
    seconds: Option<Duration>,
}

/// The options of a suite that can run beside other programs.
#[derive(clap::Args)]
#[command(next_help_heading = "Peers")]
struct Beside {
    #[command(flatten)]
    budget: Budget,
    /// Also run this program: prpll or mlucas for mersenne and sweep; proth20 or genefer for
    /// forms; mfaktc for factor; primecount, primesieve or cudasieve for primes; flint or gmp for integers
    #[arg(long, value_name = "NAME=PATH", value_parser = program)]
    peer: Vec<(String, PathBuf)>,
    /// More arguments for a peer, such as its tuned settings; with @P, for that exponent only
    #[arg(long, value_name = "NAME[@P]=ARGS", value_parser = peer_arguments)]
    peer_args: Vec<PeerArguments>,
    /// How often each peer runs for each figure, in turn with Residuum
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// End a peer's run after this long
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = numbers::duration)]
    peer_time_limit: Duration,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let watcher = &console.watcher("", StopSignal::install()?);
    let alone = |device: Option<Device>, threads, budget: &Budget| Settings {
        device,
        threads,
        budget: budget.seconds,
        peers: Peers::default(),
        watcher,
    };
    let beside = |device, threads, it: &Beside| {
        let (programs, arguments) = (it.peer.clone(), it.peer_args.clone());
        let peers =
            Peers { programs, arguments, rounds: it.rounds, time_limit: it.peer_time_limit };
        Settings { peers, ..alone(device, threads, &it.budget) }
    };
    let for_curve = |it: &Curve| {
        it.device.named().map(|device| beside(device, it.device.choice.threads, &it.beside))
    };
    let iterations = |Exponents { exponents, curve }: &Exponents| -> Result<_> {
        let report = mersenne::iterations(&for_curve(curve)?, curve.device.engine, exponents)?;
        Ok((report, curve.chart.clone()))
    };
    let stages = |method, &Stages { exponent, b1, b2, memory, ref budget, ref device }| {
        let (b1, b2) = (Some(b1), b2.or(Some(b1.saturating_mul(100))));
        let options = Options { b1, b2, memory, engine: device.engine, ..Options::default() };
        smooth::run(
            &alone(device.named()?, device.choice.threads, budget),
            exponent,
            method,
            &options,
        )
    };

    let (report, chart) = match args.suite {
        None => iterations(&args.default)?,
        Some(Suite::Mersenne(ref exponents)) => iterations(exponents)?,
        Some(Suite::Sweep { ref range, points, seed, edges, ref curve }) => {
            let sweep = mersenne::Sweep { range: range.clone(), points, seed, edges };
            (mersenne::sweep(&for_curve(curve)?, curve.device.engine, &sweep)?, curve.chart.clone())
        }
        Some(Suite::Forms { ref numbers, beside: ref peers, ref device }) => {
            let settings = beside(device.named()?, device.choice.threads, peers);
            (mersenne::forms(&settings, device.engine, numbers)?, None)
        }
        Some(Suite::Throughput { ref exponents, threads, ref budget }) => {
            (mersenne::throughput(&alone(None, threads, budget), exponents)?, None)
        }
        Some(Suite::Ring { exponent, batch, ref budget, ref device }) => {
            let settings = alone(device.named()?, device.choice.threads, budget);
            (mersenne::ring(&settings, device.engine, exponent, batch)?, None)
        }
        Some(Suite::Modmul { ref device, ref bits, steps, ref peer, ref chart }) => {
            let mut settings = alone(device.resolve(Some(1))?, Some(1), &Budget { seconds: None });
            settings.peers.programs.extend(peer.clone());
            (modmul::run(&settings, bits, steps)?, chart.clone())
        }
        Some(Suite::Ntt {
            ref lengths,
            ref primes,
            negacyclic,
            natural,
            batch,
            only,
            ref budget,
            ref device,
        }) => {
            let wrap = if negacyclic { Wrap::Negacyclic } else { Wrap::Cyclic };
            let order = if natural { Order::Natural } else { Order::BitReversed };
            let options = NttOptions { wrap, order, ..NttOptions::default() };
            let request = ntt::Request { lengths, primes, options, batch, only };
            (ntt::run(&alone(device.named()?, device.threads, budget), &request)?, None)
        }
        Some(Suite::Factor { exponent, ref levels, kernel, beside: ref peers, ref device }) => {
            let settings = beside(device.named()?, device.threads, peers);
            (factor::run(&settings, exponent, levels, kernel)?, None)
        }
        Some(Suite::Pm1(ref it)) => (stages(Method::Pm1, it)?, None),
        Some(Suite::Ecm { curves, stages: ref it }) => {
            (stages(Method::Ecm { curves, sigma: None }, it)?, None)
        }
        Some(Suite::Primes { ref counts, ref sieves, beside: ref peers, ref device }) => {
            (primes::run(&beside(device.named()?, device.threads, peers), counts, sieves)?, None)
        }
        Some(Suite::Integers {
            ref operations,
            ref sizes,
            skip_one_thread,
            skip_cpu,
            beside: ref peers,
            ref calculator,
        }) => {
            let (device, device_memory) = (&calculator.device, calculator.device_memory);
            let request =
                integers::Request { operations, sizes, skip_one_thread, skip_cpu, device_memory };
            (integers::run(&beside(device.named()?, device.threads, peers), &request)?, None)
        }
    };

    console.result(&report.text, &report.json)?;
    if let Some((path, svg)) = chart.zip(report.chart) {
        let cannot = |error| Error::failed(format!("cannot write {}: {error}", path.display()));
        fs::write(&path, svg).map_err(cannot)?;
    }
    if report.faults.is_empty() { Ok(()) } else { Err(Error::failed(report.faults.join("\n"))) }
}

fn budget(text: &str) -> Result<Duration, String> {
    let time = Some(numbers::duration(text)?)
        .filter(|it| !it.is_zero() && *it <= Duration::from_secs(3600));
    time.ok_or_else(|| "the time must be above zero and at most an hour".to_owned())
}

fn range(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (least, greatest) = text.split_once("..").ok_or("write a range such as 1e6..140e6")?;
    let (least, greatest) = (numbers::exponent(least)?, numbers::exponent(greatest)?);
    if least < greatest { Ok(least..=greatest) } else { Err("A must be less than B".to_owned()) }
}

fn width(text: &str) -> Result<u32, String> {
    let bits = text.parse().ok().filter(|bits| modmul::WIDTHS.contains(bits));
    bits.ok_or_else(|| format!("the widths are {:?}", modmul::WIDTHS))
}

fn length(text: &str) -> Result<usize, String> {
    let length = numbers::at_most(text, MAX_LENGTH as u128, "2^30")? as usize;
    check_length(length).map(|()| length).map_err(|error| error.to_string())
}

fn size(text: &str) -> Result<u64, String> {
    Some(numbers::count(text)?).filter(|&size| size > 0).ok_or_else(|| "the least is 1".to_owned())
}

/// Refuses now a chart's path that would fail after the whole run.
fn chart(text: &str) -> Result<PathBuf, &'static str> {
    let path = Path::new(text);
    if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("svg")) {
        return Err("the name must end in .svg");
    }
    path.with_file_name(".").is_dir().then(|| path.to_owned()).ok_or("its folder does not exist")
}

fn program(text: &str) -> Result<(String, PathBuf), String> {
    let (name, path) = text.split_once('=').ok_or("write NAME=PATH")?;
    // The peer runs in another folder, and a bare name would be looked up on the search path.
    let file = path::absolute(path).ok().filter(|file| file.is_file());
    Ok((name.to_ascii_lowercase(), file.ok_or_else(|| format!("there is no file '{path}'"))?))
}

fn nvcc(text: &str) -> Result<(String, PathBuf), String> {
    if text.starts_with("nvcc=") { program(text) } else { Err("write nvcc=PATH".to_owned()) }
}

fn peer_arguments(text: &str) -> Result<PeerArguments, String> {
    let (target, arguments) = text.split_once('=').ok_or("write NAME=ARGS or NAME@P=ARGS")?;
    let (name, exponent) = match target.split_once('@') {
        Some((name, exponent)) => (name, Some(numbers::exponent(exponent)?)),
        None => (target, None),
    };
    let arguments = shlex::split(arguments).ok_or("a quote is not closed")?;
    Ok(PeerArguments { name: name.to_ascii_lowercase(), exponent, arguments })
}
