//! `residuum factor`: trial factoring.

use std::path::PathBuf;

use clap::ArgGroup;
use residuum::factor::{self, Answer, Error, Job, JobError, Method, Search};
use residuum::mersenne::Settings;
use serde_json::json;

use super::console::Console;
use super::failure::{Failure, Result};
use super::numbers;
use super::options::{DeviceChoice, RunOptions, ShareOptions};
use super::signals::StopSignal;
use super::status::{Entry, Herald};
use super::watcher::Watcher;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("range").required(true)))]
pub struct Args {
    /// The exponent: a prime below 2^34
    #[arg(value_name = "P", value_parser = exponent, allow_negative_numbers = true)]
    exponent: u64,

    /// Search the q with 2^A < q < 2^B; B is at most 96
    #[arg(long, value_name = "A..B", value_parser = range::<u32>, group = "range")]
    bits: Option<(u32, u32)>,

    /// Search the q = 2kP + 1 with A <= k <= B
    #[arg(long, value_name = "A..B", value_parser = range::<u128>, group = "range")]
    k: Option<(u128, u128)>,

    #[command(flatten)]
    shares: ShareOptions,

    /// The folder for checkpoints, shares and answers
    #[arg(long, default_value_os_t = Settings::default().dir)]
    dir: PathBuf,

    #[command(flatten)]
    device: DeviceChoice,

    /// auto, mixed, fp64, int32 or int24
    #[arg(long, default_value = "auto", value_parser = kernel)]
    kernel: KernelChoice,

    #[command(flatten)]
    running: RunOptions,
}

/// `None` leaves it to timing. The alias keeps clap from reading it as an optional argument.
pub type KernelChoice = Option<Method>;

pub fn run(args: &Args, console: &Console) -> Result {
    // The title echoes the numbers as they were read, since a shell may have changed them.
    let (search, range) = match (args.bits, args.k) {
        (Some((from, to)), _) => {
            (Search::bits(args.exponent, from, to)?, format!("from 2^{from} to 2^{to}"))
        }
        (_, Some((first, last))) => (
            Search::multipliers(args.exponent, first, last)?,
            format!("for k from {first} to {last}"),
        ),
        (None, None) => unreachable!("clap requires a range"),
    };
    let shard = args.shares.shard.map(|share| share.to_string());
    let range = shard.iter().fold(range, |range, shard| format!("{range}, shard {shard}"));
    let title = format!("TF M{} {range}", args.exponent);

    let answer = if args.shares.merge {
        factor::merge(&search, &args.dir)?
    } else {
        search_for(args, &Job::new(search, args.shares.shard)?, &title, console)?
    };
    let json = json!({
        "exponent": args.exponent,
        "bits": args.bits,
        "k": args.k.map(|(first, last)| [first.to_string(), last.to_string()]),
        "shard": shard,
        "factors": Vec::from_iter(answer.factors.iter().map(u128::to_string)),
        "ghz_days": answer.ghz_days,
        "ghz_days_per_day": answer.ghz_days_per_day(),
        "seconds": answer.elapsed.as_secs_f64(),
        "kernels": answer.kernels,
        "errors": answer.faults,
    });
    console.result(sentence(args.exponent, &range, &answer), &json)
}

fn search_for(args: &Args, job: &Job, title: &str, console: &Console) -> Result<Answer> {
    let settings = args.running.settings_without_engine(args.dir.clone());
    let watcher = Watcher::new(title, console, StopSignal::install()?);
    let watcher = &mut Herald::new(Entry::of_search(job), job.folder(&args.dir), watcher);
    let mut devices = args.device.each_named()?;
    if devices.is_empty() {
        devices.push(job.fastest_device(args.device.threads, watcher)?);
    }
    devices.iter().for_each(|device| console.note(format_args!("{title}: running on {device}")));
    job.run_shared(&devices, args.kernel, &settings, watcher).map_err(|error| match error {
        JobError::Search(Error::Stopped) => {
            Failure::Stopped(format!("{title}: stopped and saved; the same command continues it"))
        }
        error => error.into(),
    })
}

/// An answer for people. `range` is in words such as "from 2^60 to 2^61".
pub fn sentence(exponent: u64, range: &str, answer: &Answer) -> String {
    let factors = Vec::from_iter(answer.factors.iter().map(u128::to_string)).join(", ");
    match answer.factors.len() {
        0 => format!("M{exponent} has no factor {range}"),
        1 => format!("M{exponent} has the factor {factors} (searched {range})"),
        _ => format!("M{exponent} has the factors {factors} (searched {range})"),
    }
}

pub fn exponent(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let value = numbers::integer(text.strip_prefix(['M', 'm']).unwrap_or(text))?;
    value.try_into().map_err(|_| format!("P must be below 2^{}", factor::EXPONENT_BITS))
}

fn range<T: TryFrom<residuum::UBig>>(text: &str) -> Result<(T, T), String> {
    let (from, to) = text.split_once("..").ok_or("write the two ends as A..B")?;
    let end = |text| {
        let too_large = format!("that is far past the limit of {} bits", factor::MAX_BITS);
        T::try_from(numbers::integer(text)?).map_err(|_| too_large)
    };
    Ok((end(from)?, end(to)?))
}

pub fn kernel(text: &str) -> Result<KernelChoice, Error> {
    if text.eq_ignore_ascii_case("auto") { Ok(None) } else { text.parse().map(Some) }
}
