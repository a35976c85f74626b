//! `residuum mul`: the product of the integers in two files.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use residuum::Calculator;
use residuum::bigint::{self, Numeral, Sign, Task, TextError};
use residuum::job::signals::StopSignal;
use serde_json::json;

use super::console::Console;
use super::integers::{self, CalculatorOptions};
use super::{Error, Result};

/// Even with separators, or as UTF-16, a byte of a number's file stands for this many bits.
const LEAST_BITS_PER_BYTE: u64 = 1;
/// A hex digit takes this much in a product and its transform, and a decimal one more.
const LEAST_BYTES_PER_DIGIT: u64 = 6;

#[derive(clap::Args)]
pub struct Args {
    /// A file with one integer, in decimal or in hex after 0x; - for standard input
    a: PathBuf,

    /// Another such file, or the same for a square
    b: PathBuf,

    /// Print the product in hex, after 0x
    #[arg(long)]
    hex: bool,

    #[command(flatten)]
    calculator: CalculatorOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let mut session = args.calculator.open("mul, reading", console)?;
    let calculator = session.calculator()?;
    let length = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
    let least_bits = length(&args.a).saturating_add(length(&args.b)) * LEAST_BITS_PER_BYTE;
    calculator.check(Task::Product(least_bits))?;

    // Both files are found good before either is converted.
    let a = read(&args.a, calculator)?;
    let b = (args.a != args.b).then(|| read(&args.b, calculator)).transpose()?;
    let bits = a.bits() + b.as_ref().unwrap_or(&a).bits();
    calculator.check(Task::Product(bits))?;
    if !args.hex {
        calculator.check(Task::Print(bits))?;
    }
    let (sign, size) = {
        let mut convert = |numeral| calculator.value(&numeral);
        let (a, b) = (convert(a)?, b.map(convert).transpose()?);
        calculator.set_observer(console.watcher("mul, multiplying", StopSignal::never()));
        calculator.multiply_signed(&a, b.as_ref().unwrap_or(&a))?.into_parts()
    };

    calculator.set_observer(console.watcher("mul, printing", StopSignal::never()));
    let (prefix, digits) = match args.hex {
        true => ("0x", bigint::hex(&size)),
        false => ("", calculator.decimal(&size)?),
    };
    let minus = if sign == Sign::Negative { "-" } else { "" };
    integers::print(console, &json!({ "digits": digits.len() }), "value", &[minus, prefix, &digits])
}

fn read(path: &Path, calculator: &Calculator) -> Result<Numeral> {
    let memory = calculator.host_memory();
    let most_digits = memory / LEAST_BYTES_PER_DIGIT;
    let (name, numeral) = if path == Path::new("-") {
        ("standard input".to_owned(), Numeral::read(io::stdin(), most_digits))
    } else {
        let file = File::open(path).map_err(TextError::from);
        (path.display().to_string(), file.and_then(|file| Numeral::read(file, most_digits)))
    };
    numeral.map_err(|error| {
        let size = match error {
            TextError::TooLong(_) => format!(": they need over {} MiB", memory / bytesize::MIB),
            _ => String::new(),
        };
        Error::invalid(format!("cannot read {name}: {error}{size}"))
    })
}
