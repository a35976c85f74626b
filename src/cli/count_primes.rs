//! `residuum count-primes`: π(X).

use std::path::PathBuf;

use residuum::job::Settings;
use residuum::primes::{Job, MAX_X, Term};
use serde_json::{Map, json};

use super::Result;
use super::console::Console;
use super::numbers;
use super::options::{DeviceChoice, RunOptions, ShardOptions};

#[derive(clap::Args)]
pub struct Args {
    /// Count the primes up to this, such as 1e19 or 2^64; at most 1e27
    #[arg(value_name = "X", value_parser = bound, allow_hyphen_values = true)]
    x: u128,

    /// Count again with other tuning factors, and fail if the two counts differ
    #[arg(long)]
    check: bool,

    /// The tuning factors y/X^(1/3) and z/y of a new count, which set its time and memory
    #[arg(long, value_name = "Y,Z", value_parser = factors)]
    alpha: Option<(f64, f64)>,

    #[command(flatten)]
    shards: ShardOptions,

    /// The folder for checkpoints, shards and answers
    #[arg(long, default_value_os_t = Settings::default().dir)]
    dir: PathBuf,

    #[command(flatten)]
    device: DeviceChoice,

    #[command(flatten)]
    running: RunOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let job = Job { x: args.x, share: args.shards.shard, check: args.check, factors: args.alpha };
    let answer = if args.shards.merge {
        job.merge(&args.dir)?
    } else {
        console
            .stoppable_session(job, &args.running.options(&args.dir, args.device.options()))?
            .run(&job)?
    };

    let seconds = |term| answer.elapsed(term).as_secs_f64();
    let mut terms = Map::from_iter([("tables".to_owned(), seconds(None).into())]);
    terms.extend(Term::ALL.map(|term| (term.to_string(), seconds(Some(term)).into())));
    let json = json!({
        "x": args.x.to_string(),
        "count": answer.count.map(|count| count.to_string()),
        "shard": job.share.map(|shard| shard.to_string()),
        "checked": answer.is_checked,
        "errors": answer.faults(),
        "y": answer.parameters.y(),
        "z": answer.parameters.z(),
        "seconds": Term::ALL.map(Some).into_iter().chain([None]).map(seconds).sum::<f64>(),
        "seconds_by_term": terms,
    });
    match answer.count {
        Some(count) => {
            if answer.is_checked {
                console.note(format_args!("{job}: a second count with other factors agrees"));
            }
            console.result(count, &json)
        }
        None => {
            console.result(format_args!("{job}: done, and kept in {}", args.dir.display()), &json)
        }
    }
}

pub fn bound(text: &str) -> Result<u128, String> {
    numbers::at_most(text, MAX_X, "10^27")
}

fn factors(text: &str) -> Result<(f64, f64), &'static str> {
    let read = |text: &str| text.trim().parse().ok().filter(|it| (1.0..f64::INFINITY).contains(it));
    let pair = text.split_once(',').and_then(|(y, z)| read(y).zip(read(z)));
    pair.ok_or("write two factors of at least 1, such as 12,1.5")
}
