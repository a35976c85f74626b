//! The `mersenne` suite: a PRP iteration at each of a list of exponents.

use residuum::Device;
use serde_json::json;

use super::RECORD_EXPONENT;
use super::curve::{Curve, CurveOptions};
use crate::cli::console::Console;
use crate::cli::failure::Result;
use crate::cli::numbers;

const CPU_EXPONENTS: &[u64] = &[1_257_787, 6_972_593, 20_996_011, 57_885_161, RECORD_EXPONENT];
/// The last gives a number of a hundred million digits.
const GPU_EXPONENTS: &[u64] =
    &[1_257_787, 6_972_593, 20_996_011, 57_885_161, 82_589_933, RECORD_EXPONENT, 332_220_523];

#[derive(clap::Args)]
#[group(id = "mersenne")]
pub struct Args {
    /// The exponents; a comma always separates [default: from 1257787 to the record and, on a
    /// GPU, beyond]
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = numbers::exponent)]
    exponents: Vec<u64>,

    #[command(flatten)]
    curve: CurveOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let greatest = args.exponents.iter().copied().max().unwrap_or(RECORD_EXPONENT);
    let setup = args.curve.setup.open(greatest, console)?;
    let exponents = match (args.exponents.as_slice(), &setup.device) {
        ([], Device::Cpu(_)) => CPU_EXPONENTS,
        ([], Device::Gpu(_)) => GPU_EXPONENTS,
        (given, _) => given,
    };
    Curve::measure(&args.curve, &setup, exponents)?.report("mersenne", &[], json!({}))
}
