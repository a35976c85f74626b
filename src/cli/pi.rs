//! `residuum pi`: decimals of π.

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

    #[command(flatten)]
    calculator: CalculatorOptions,
}

pub fn run(&Args { decimals, ref calculator }: &Args, console: &Console) -> Result {
    let pi = calculator
        .open(&format!("{decimals} decimals of pi"), console)?
        .calculator()?
        .pi(decimals)?;
    integers::print(console, &json!({ "decimals": decimals }), "value", &[&pi])
}
