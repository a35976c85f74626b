//! `residuum factor`: trial factoring.

use std::path::PathBuf;

use clap::ArgGroup;
use residuum::factor::{self, Error, Job, Method, Search};
use residuum::job::Settings;
use serde_json::json;

use super::Result;
use super::console::Console;
use super::numbers;
use super::options::{DeviceChoice, RunOptions, ShardOptions};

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
    shards: ShardOptions,

    /// The folder for checkpoints, shards and answers
    #[arg(long, default_value_os_t = Settings::default().dir)]
    dir: PathBuf,

    #[command(flatten)]
    device: DeviceChoice,

    /// auto, mixed, fp64, mixed32, int32 or int24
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
    let shard = args.shards.shard.map(|shard| shard.to_string());
    let range = shard.iter().fold(range, |range, shard| format!("{range}, shard {shard}"));
    let title = format!("TF M{} {range}", args.exponent);

    let answer = if args.shards.merge {
        factor::merge(&search, &args.dir)?
    } else {
        let mut job = Job::new(search, args.shards.shard)?;
        job.method = args.kernel;
        console
            .stoppable_session(title, &args.running.options(&args.dir, args.device.options()))?
            .run(&job)?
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
    console.result(answer.describe(args.exponent, &range), &json)
}

pub fn exponent(text: &str) -> Result<u64, String> {
    let value = numbers::integer(numbers::without_m(text))?;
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
