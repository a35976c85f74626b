//! What `mul`, `digits` and `pi` share: their options, their session and their long output.

use std::io::{self, Write};

use residuum::session::{Options, Session};
use serde_json::Value;

use super::Result;
use super::console::{Console, written};
use super::numbers;
use super::options::DeviceChoice;

#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct CalculatorOptions {
    #[command(flatten)]
    pub device: DeviceChoice,

    /// The most memory to take on a GPU, such as 1GiB; larger products stream from the host
    #[arg(long, value_name = "SIZE", value_parser = numbers::size)]
    pub device_memory: Option<u64>,
}

impl CalculatorOptions {
    /// A session that shows its progress under `title`.
    pub fn open(&self, title: &str, console: &Console) -> Result<Session> {
        console
            .session(title, &Options { device_memory: self.device_memory, ..self.device.options() })
    }
}

/// Prints a number from its `parts`, or `fields` with that number under `name`. The number may be
/// gigabytes long, so it is never copied or quoted in an error.
pub fn print(console: &Console, fields: &Value, name: &str, parts: &[&str]) -> Result {
    let (before, after) = match fields.to_string().strip_suffix('}') {
        Some(open) if console.json => (format!("{open},\"{name}\":\""), "\"}\n"),
        _ => (String::new(), "\n"),
    };
    console.flush();
    let mut stdout = io::stdout().lock();
    let mut parts = [before.as_str()].into_iter().chain(parts.iter().copied()).chain([after]);
    written(parts.try_for_each(|part| stdout.write_all(part.as_bytes())))
}
