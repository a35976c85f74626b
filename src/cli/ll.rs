//! `residuum ll`: the Lucas-Lehmer test.

use residuum::primality::{Chains, Job, Options, Probe};

use super::Result;
use super::console::Console;
use super::mersenne::TestArgs;
use super::numbers;

#[derive(clap::Args)]
pub struct Args {
    /// Start with the residue rotated by this many bits [default: random]
    #[arg(long, value_name = "BITS", value_parser = numbers::count)]
    shift: Option<u64>,

    /// Compute the sequence twice and compare, which finds any error; or once, in half the time
    /// [default: 2, or 1 with --iterations]
    #[arg(long, value_name = "1|2", value_parser = chains)]
    chains: Option<Chains>,

    #[command(flatten)]
    test: TestArgs,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let test = &args.test;
    let options = Options { shift: args.shift, chains: args.chains, ..Options::default() };
    match test.iterations {
        Some(count) => test.probe("LL", Probe::ll(test.exponent, count)?, options, console),
        None => test.whole(Job::ll(test.exponent), options, console),
    }
}

/// Reads the value of `--chains`.
pub fn chains(text: &str) -> Result<Chains, &'static str> {
    text.trim().parse::<u32>().ok().and_then(|count| count.try_into().ok()).ok_or("write 1 or 2")
}
