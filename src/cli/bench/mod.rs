//! `residuum bench`: speed, measured so that a wrong run gives no figure.
//!
//! A suite is a file with its `Args` and its `run`. It times with a [`Stopwatch`], checks what it
//! computed, and prints through `report`.

mod factor;
mod integers;
mod mersenne;
mod modmul;
mod ntt;
mod primes;
mod ring;
mod sweep;

mod bars;
mod chart;
mod curve;
mod peer;
mod report;
mod squaring;
mod stopwatch;

use std::time::Duration;

use residuum::Device;
use residuum::device::discover;
use residuum::mersenne::Probe;
use residuum::transform::Plan;

use self::stopwatch::Stopwatch;
use super::console::Console;
use super::failure::Result;
use super::numbers;
use super::options::DeviceOptions;
use super::signals::StopSignal;
use super::watcher::Watcher;

/// The exponent of the greatest known prime, at which programs are usually compared.
const RECORD_EXPONENT: u64 = 136_279_841;

const GPU_BUDGET: Duration = Duration::from_millis(600);
/// A processor needs this long for a few batches at the record exponent.
const CPU_BUDGET: Duration = Duration::from_secs(3);
const LONGEST_BUDGET: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(subcommand_value_name = "SUITE", subcommand_help_heading = "Suites")]
pub struct Args {
    #[command(subcommand)]
    suite: Option<Suite>,

    #[command(flatten)]
    default: mersenne::Args,
}

#[derive(clap::Subcommand)]
enum Suite {
    /// Time a PRP iteration at each of a list of exponents (the default)
    Mersenne(mersenne::Args),
    /// Time it at random exponents, and find where the time does not rise smoothly
    Sweep(sweep::Args),
    /// Time start-up and each operation modulo 2^P - 1
    Ring(ring::Args),
    /// Time modular products and divisions of 32 to 128 bits, by each method
    Modmul(modmul::Args),
    /// Time number-theoretic transforms by length and prime, and products by set of primes
    Ntt(ntt::Args),
    /// Time trial factoring at each of a list of bit levels
    Factor(factor::Args),
    /// Time counting primes, by formula and by sieve
    Primes(primes::Args),
    /// Time products, digits, pi and other operations on huge integers
    Integers(integers::Args),
}

pub fn run(args: &Args, console: &Console) -> Result {
    match &args.suite {
        None => mersenne::run(&args.default, console),
        Some(Suite::Mersenne(args)) => mersenne::run(args, console),
        Some(Suite::Sweep(args)) => sweep::run(args, console),
        Some(Suite::Ring(args)) => ring::run(args, console),
        Some(Suite::Ntt(args)) => ntt::run(args, console),
        Some(Suite::Modmul(args)) => modmul::run(args, console),
        Some(Suite::Factor(args)) => factor::run(args, console),
        Some(Suite::Primes(args)) => primes::run(args, console),
        Some(Suite::Integers(args)) => integers::run(args, console),
    }
}

fn first_card() -> Option<Device> {
    discover().gpus.into_iter().find(|gpu| !gpu.is_processor).map(Device::Gpu)
}

/// How long a figure may take.
#[derive(clap::Args)]
struct BudgetOption {
    /// About how long to spend on each figure, without start-up [default: 0.6 on a GPU, 3 on a CPU]
    #[arg(long, value_name = "TIME", value_parser = budget)]
    seconds: Option<Duration>,
}

impl BudgetOption {
    fn stopwatch(&self, device: &Device, stop: StopSignal) -> Stopwatch {
        let usual = if matches!(device, Device::Gpu(_)) { GPU_BUDGET } else { CPU_BUDGET };
        Stopwatch::new(self.seconds.unwrap_or(usual), stop)
    }
}

fn budget(text: &str) -> Result<Duration, String> {
    let time = numbers::duration(text)?;
    let is_within = !time.is_zero() && time <= LONGEST_BUDGET;
    is_within.then_some(time).ok_or_else(|| "it must be above zero and at most an hour".to_owned())
}

/// The options of every suite that computes modulo 2^P − 1.
#[derive(clap::Args)]
struct SetupOptions {
    #[command(flatten)]
    budget: BudgetOption,

    #[command(flatten)]
    device: DeviceOptions,
}

/// Where and how such a suite runs.
struct Setup<'a> {
    device: Device,
    options: &'a DeviceOptions,
    stopwatch: Stopwatch,
    console: &'a Console,
}

impl SetupOptions {
    /// Takes the device that a test of `exponent` would get.
    fn open<'a>(&'a self, exponent: u64, console: &'a Console) -> Result<Setup<'a>> {
        let stop = StopSignal::install()?;
        let watcher = &mut Watcher::new("bench", console, stop.clone());
        let device = self.device.choose(&Probe::prp(exponent, 1)?.workload(), watcher)?;
        let stopwatch = self.budget.stopwatch(&device, stop);
        Ok(Setup { device, options: &self.device, stopwatch, console })
    }
}

impl Setup<'_> {
    /// The plan that a test of `exponent` would get.
    fn plan(&self, exponent: u64) -> Result<Plan> {
        Ok(Probe::prp(exponent, 1)?.workload().plan(&self.device, self.options.engine())?)
    }
}
