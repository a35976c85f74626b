//! `residuum pi`: digits of π.

use serde_json::json;

use super::Result;
use super::console::Console;
use super::integers::{self, CalculatorOptions};
use super::numbers;

#[derive(clap::Args)]
pub struct Args {
    /// How many decimals, such as 1e7; the last is cut, not rounded
    #[arg(value_name = "N", value_parser = numbers::count, allow_negative_numbers = true)]
    decimals: u64,

    /// Give N hexadecimal digits instead
    #[arg(long)]
    hex: bool,

    #[command(flatten)]
    calculator: CalculatorOptions,
}

pub fn run(&Args { decimals: count, hex, ref calculator }: &Args, console: &Console) -> Result {
    let (unit, field) = if hex { ("hex digits", "hex_digits") } else { ("decimals", "decimals") };
    let mut session = calculator.open(&format!("{count} {unit} of pi"), console)?;
    let calculator = session.calculator()?;
    let pi = if hex { calculator.pi_hex(count) } else { calculator.pi(count) }?;
    integers::print(console, &json!({ field: count }), "value", &[&pi])
}
