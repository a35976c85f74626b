//! The `ntt` suite: the public transform by size and prime, and sets of primes by what they carry.

mod products;
mod sizes;

use std::time::Duration;

use residuum::Device;
use residuum::ntt::{MAX_LENGTH, PrimeSearch, Sign, check_length};
use serde_json::json;

use super::report;
use super::stopwatch::Stopwatch;
use crate::cli::console::Console;
use crate::cli::failure::{Failure, Result};
use crate::cli::numbers;
use crate::cli::options::DeviceChoice;
use crate::cli::signals::StopSignal;

/// Calls a function that is generic over the type of value, with the narrowest that holds a prime.
macro_rules! by_width {
    ($q:expr, $function:ident($($argument:expr),*)) => {
        match $q.ilog2() {
            ..32 => $function::<u32>($($argument),*),
            32..64 => $function::<u64>($($argument),*),
            _ => $function::<u128>($($argument),*),
        }
    };
}
use by_width;

#[derive(clap::Args)]
pub struct Args {
    /// The lengths [default: 2^10,2^14,2^17,2^20,2^24 for sizes, and 2^16,2^20 for products]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = length)]
    lengths: Vec<usize>,

    /// For sizes: babybear, goldilocks, or a width from 8 to 96 for its greatest prime. The widths
    /// 24, 48 and those above 64 run on 24-bit limbs
    #[arg(long, value_name = "PRIME,...", value_delimiter = ',', value_parser = prime)]
    #[arg(default_value = "30,babybear,62,goldilocks")]
    primes: Vec<Prime>,

    /// For sizes: transform modulo x^N + 1
    #[arg(long)]
    negacyclic: bool,

    /// For sizes: put the frequencies in natural order, not bit-reversed
    #[arg(long)]
    natural: bool,

    /// For sizes: the transforms in each call
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    batch: u32,

    /// Make only one of the two tables
    #[arg(long, value_enum)]
    only: Option<Table>,

    /// About how long to spend on each figure, without start-up
    #[arg(long, value_name = "TIME", default_value = "0.2", value_parser = super::budget)]
    seconds: Duration,

    #[command(flatten)]
    device: DeviceChoice,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Table {
    /// The time of each operation, by length and prime
    Sizes,
    /// The time for each bit of an integer product, by set of primes
    Products,
}

#[derive(Clone, Copy)]
enum Prime {
    Named(&'static str, u128),
    Width(u32),
}

fn prime(text: &str) -> Result<Prime, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "babybear" => Ok(Prime::Named("BabyBear", (15 << 27) + 1)),
        "goldilocks" => Ok(Prime::Named("Goldilocks", (1 << 64) - (1 << 32) + 1)),
        width => {
            let bits = width.parse().ok().filter(|bits| (8..=96).contains(bits));
            bits.map(Prime::Width).ok_or("write babybear, goldilocks, or a width from 8 to 96")
        }
    }
}

fn length(text: &str) -> Result<usize, String> {
    let length = numbers::at_most(text, MAX_LENGTH as u128, "2^30")? as usize;
    check_length(length).map(|()| length).map_err(|error| error.to_string())
}

fn is_on_limbs(bits: u32) -> bool {
    matches!(bits, 24 | 48 | 65..)
}

/// The greatest primes of a width that have roots of this order: `count`, if there are as many.
fn greatest_primes(bits: u32, order: usize, count: usize) -> Result<Option<Vec<u128>>> {
    let search = PrimeSearch::new(bits, order as u64, Sign::PlusOne, false)?;
    let primes: Vec<_> = search.take(count).map(|prime| prime.q).collect();
    Ok((primes.len() == count).then_some(primes))
}

fn written(length: usize) -> String {
    match (length >> length.trailing_zeros(), length.trailing_zeros()) {
        (1, power) => format!("2^{power}"),
        (odd, power) => format!("{odd}·2^{power}"),
    }
}

/// Where and how the figures are made.
struct Bench<'a> {
    args: &'a Args,
    device: Device,
    stopwatch: Stopwatch,
    console: &'a Console,
}

impl Bench<'_> {
    fn lengths(&self, usual: &[u32]) -> Vec<usize> {
        match self.args.lengths.is_empty() {
            true => usual.iter().map(|power| 1 << power).collect(),
            false => self.args.lengths.clone(),
        }
    }

    /// Refuses a run that would hold more of the host's memory than there is.
    fn check_memory(&self, bytes: u128) -> Result {
        let available = Device::cpu(None).memory_bytes();
        if bytes <= available.into() {
            return Ok(());
        }
        let (needed, available) = (bytes >> 20, available >> 20);
        let message = format!("this needs {needed} MiB of memory, and there are {available} MiB");
        Err(Failure::BadRequest(message))
    }
}

pub fn run(args: &Args, console: &Console) -> Result {
    let device = args.device.named()?.or_else(super::first_card);
    let device = device.unwrap_or_else(|| Device::cpu(args.device.threads));
    let stopwatch = Stopwatch::new(args.seconds, StopSignal::install()?);
    let bench = Bench { args, device, stopwatch, console };
    let (mut texts, mut fields) = (Vec::new(), json!({}));
    for (table, name) in [(Table::Sizes, "sizes"), (Table::Products, "products")] {
        if args.only.is_none_or(|only| only == table) {
            let (text, rows) =
                if table == Table::Sizes { bench.sizes()? } else { bench.products()? };
            texts.push(text);
            fields[name] = rows.into();
        }
    }
    report::print(console, "ntt", &bench.device, &texts.join("\n"), fields)
}
