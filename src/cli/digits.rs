//! `residuum digits`: 2^P − 1 in decimal.

use residuum::UBig;
use residuum::bigint::Task;
use serde_json::json;

use super::Result;
use super::console::Console;
use super::integers::{self, CalculatorOptions};
use super::numbers;

#[derive(clap::Args)]
pub struct Args {
    /// The exponent, such as 136279841 or M521
    #[arg(value_name = "P", value_parser = exponent, allow_negative_numbers = true)]
    exponent: u64,

    #[command(flatten)]
    calculator: CalculatorOptions,
}

pub fn run(&Args { exponent, ref calculator }: &Args, console: &Console) -> Result {
    let mut session = calculator.open(&format!("digits of M{exponent}"), console)?;
    let calculator = session.calculator()?;
    calculator.check(Task::Print(exponent))?;
    let decimal = calculator.decimal(&UBig::ones(exponent as usize))?;
    let fields = json!({ "exponent": exponent, "digits": decimal.len() });
    integers::print(console, &fields, "value", &[&decimal])
}

/// Only memory limits it, unlike the exponent of a test.
fn exponent(text: &str) -> Result<u64, String> {
    numbers::count(numbers::without_m(text))
}
