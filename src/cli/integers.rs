//! What `mul`, `digits` and `pi` share: their options, their calculator and their long output.

use std::io::{self, Write};

use residuum::Calculator;
use residuum::bigint::Options;
use serde_json::Value;

use super::console::{Console, written};
use super::failure::Result;
use super::numbers;
use super::options::DeviceChoice;
use super::signals::StopSignal;
use super::watcher::{Locked, Watcher};

#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct CalculatorOptions {
    #[command(flatten)]
    device: DeviceChoice,

    /// The most memory to take on a GPU, such as 1GiB; larger products stream from the host
    #[arg(long, value_name = "SIZE", value_parser = numbers::size)]
    device_memory: Option<u64>,
}

impl CalculatorOptions {
    pub fn options(&self) -> Result<Options> {
        let (device, threads) = (self.device.named()?, self.device.threads);
        Ok(Options { device, threads, device_memory: self.device_memory, ..Options::default() })
    }

    /// A calculator that shows its progress under `title`.
    pub fn open<'a>(&self, title: &str, console: &'a Console) -> Result<Calculator<'a>> {
        let mut calculator = Calculator::new(&self.options()?);
        watch(&mut calculator, title, console);
        Ok(calculator)
    }
}

pub fn watch<'a>(calculator: &mut Calculator<'a>, title: &str, console: &'a Console) {
    // There is nothing to save, so signals are left to end the process.
    calculator.set_observer(Locked(Watcher::new(title, console, StopSignal::never()).into()));
}

/// Prints a number from its `parts`, or `fields` with that number under `name`. The number may be
/// gigabytes long, so it is never copied or quoted in an error.
pub fn print(console: &Console, fields: &Value, name: &str, parts: &[&str]) -> Result {
    let (before, after) = match fields.to_string().strip_suffix('}') {
        Some(open) if console.wants_json() => (format!("{open},\"{name}\":\""), "\"}\n"),
        _ => (String::new(), "\n"),
    };
    console.flush();
    let mut stdout = io::stdout().lock();
    let mut parts = [before.as_str()].into_iter().chain(parts.iter().copied()).chain([after]);
    written(parts.try_for_each(|part| stdout.write_all(part.as_bytes())))
}
