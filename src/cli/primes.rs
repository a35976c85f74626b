//! `residuum primes`: the primes in a range, by sieving.

use std::io::{self, ErrorKind};

use residuum::primes::Error;
use serde_json::json;

use super::Result;
use super::console::Console;
use super::numbers;
use super::options::DeviceChoice;

#[derive(clap::Args)]
pub struct Args {
    /// The range, with both its ends, such as 0..1e9 or 2^64-1000..2^64; at most 2^64
    #[arg(value_name = "A..B", value_parser = ends, allow_hyphen_values = true)]
    ends: (u128, u128),

    /// Print only how many there are
    #[arg(long)]
    count: bool,

    #[command(flatten)]
    device: DeviceChoice,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let (from, to) = args.ends;
    // Neither 2^64 nor the number before it is prime.
    let [first, last] = [from, to].map(|end| u64::try_from(end).unwrap_or(u64::MAX));
    let json = |count: u64| json!({ "from": from.to_string(), "to": to.to_string(), "count": count.to_string() });
    let mut session =
        console.session(format_args!("primes from {from} to {to}"), &args.device.options())?;
    if args.count {
        let count = session.count_between(first..=last)?;
        return console.result(count, &json(count));
    }
    let is_closed =
        |error: &Error| matches!(error, Error::Write(it) if it.kind() == ErrorKind::BrokenPipe);
    match session.write_primes(first..=last, &mut io::stdout()) {
        Err(error) if error.downcast_ref().is_some_and(is_closed) => Ok(()),
        Ok(count) if console.json => console.print(json(count)),
        listed => listed.map(drop),
    }
}

fn ends(text: &str) -> Result<(u128, u128), String> {
    let (from, to) = text.split_once("..").ok_or("write the two ends as A..B")?;
    let end = |text| numbers::at_most(text, 1 << 64, "2^64");
    match (end(from)?, end(to)?) {
        (from, to) if from > to => Err(format!("the range is reversed: {from} is above {to}")),
        ends => Ok(ends),
    }
}
