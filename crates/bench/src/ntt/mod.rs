//! The transform for a caller's prime: by length and prime, and by the set of primes of a product.

mod products;
mod sizes;

use std::str::FromStr;
use std::time::Duration;

use residuum_device::Device;
use residuum_job::Error;
use residuum_ntt::{NttOptions, PrimeSearch, Sign};

use crate::{Bench, Report, Result, Settings};

const DEFAULT_BUDGET: Duration = Duration::from_millis(200);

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

/// What to time.
pub struct Request<'a> {
    /// The lengths. If there are none, each table has its own defaults.
    pub lengths: &'a [usize],
    /// The primes of the table of sizes.
    pub primes: &'a [Prime],
    /// The wrap and the order of the table of sizes.
    pub options: NttOptions,
    /// The transforms in each call, in the table of sizes.
    pub batch: u32,
    /// The only table to make, if not both.
    pub only: Option<Part>,
}

/// One of the suite's two tables.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// The time of each operation, by length and prime
    Sizes,
    /// The time for each bit of an integer product, by set of primes
    Products,
}

/// A prime to time. It parses from `babybear`, `goldilocks`, or a width from 8 to 96.
#[derive(Clone, Copy)]
pub enum Prime {
    /// A well-known prime, with its name.
    Named(&'static str, u128),
    /// The greatest prime of so many bits that has the root.
    Width(u32),
}

impl FromStr for Prime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "babybear" => Ok(Self::Named("BabyBear", (15 << 27) + 1)),
            "goldilocks" => Ok(Self::Named("Goldilocks", (1 << 64) - (1 << 32) + 1)),
            width => {
                let bits = width.parse().ok().filter(|bits| (8..=96).contains(bits));
                bits.map(Self::Width).ok_or("write babybear, goldilocks, or a width from 8 to 96")
            }
        }
    }
}

/// Makes the tables that are asked for.
pub fn run(settings: &Settings, request: &Request) -> Result<Report> {
    let bench = Bench::on_first_card(settings, DEFAULT_BUDGET);
    let lengths = |default_powers: &[u32]| match request.lengths {
        [] => default_powers.iter().map(|power| 1 << power).collect(),
        given => given.to_vec(),
    };
    let mut report = Report::new("ntt", &bench.device);
    if request.only != Some(Part::Products) {
        report.add_table("sizes", sizes::table(&bench, request, &lengths(&[10, 14, 17, 20, 24]))?);
    }
    if request.only != Some(Part::Sizes) {
        report.add_table("products", products::table(&bench, &lengths(&[16, 20]))?);
    }
    Ok(report)
}

fn is_on_limbs(bits: u32) -> bool {
    matches!(bits, 24 | 48 | 65..)
}

/// The `count` greatest primes of a width that have roots of this order, or none if there are fewer.
fn greatest_primes(bits: u32, order: usize, count: usize) -> Result<Vec<u128>> {
    let search = PrimeSearch::new(bits, order as u64, Sign::PlusOne, false)?;
    let primes: Vec<_> = search.take(count).map(|prime| prime.q).collect();
    Ok(if primes.len() == count { primes } else { Vec::new() })
}

/// A length as an odd number times a power of two.
fn factored(length: usize) -> String {
    match (length >> length.trailing_zeros(), length.trailing_zeros()) {
        (1, power) => format!("2^{power}"),
        (odd, power) => format!("{odd}·2^{power}"),
    }
}

/// Refuses a run that would hold more of the host's memory than there is.
fn check_memory(bytes: u128) -> Result {
    let available = u128::from(Device::cpu(None).memory_bytes());
    let message =
        format!("this needs {} MiB of memory, and there are {} MiB", bytes >> 20, available >> 20);
    if bytes <= available { Ok(()) } else { Err(Error::invalid(message)) }
}
