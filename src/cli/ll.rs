//! `residuum ll`: the Lucas-Lehmer test.

use residuum::mersenne::{Job, Probe, Settings};

use super::console::Console;
use super::failure::Result;
use super::numbers;
use super::test::TestArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Start with the residue rotated by this many bits [default: random]
    #[arg(long, value_name = "BITS", value_parser = numbers::count)]
    shift: Option<u64>,

    #[command(flatten)]
    test: TestArgs,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let test = &args.test;
    let settings = Settings { shift: args.shift, ..test.settings() };
    match test.iterations {
        Some(count) => test.probe("LL", &Probe::ll(test.exponent, count)?, &settings, console),
        None => test.whole(Job::ll(test.exponent), &settings, console),
    }
}
