//! What every suite's output shares: the machine, tables and units.

use std::env::consts::{ARCH, OS};

use residuum::Device;
use residuum::device::Cpu;
use serde_json::{Value, json};

use crate::cli::console::Console;
use crate::cli::failure::Result;
use crate::cli::test::joined;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Prints a suite's `text` or its JSON `fields`, under a description of the machine.
pub fn print(console: &Console, suite: &str, device: &Device, text: &str, fields: Value) -> Result {
    let host = Device::cpu(None);
    let (threads, driver) = match device {
        Device::Cpu(Cpu { threads, .. }) => (Some(threads), None),
        Device::Gpu(gpu) => (None, Some(&gpu.driver)),
    };
    let heading = format!("residuum {VERSION} on {}, {OS} {ARCH}", host.name());
    let machine = json!({
        "processor": host.name(),
        "system": format!("{OS} {ARCH}"),
        "device": device.label(),
        "device_name": device.name(),
        "threads": threads,
        "driver": driver,
    });
    let json = joined([json!({ "suite": suite, "version": VERSION, "machine": machine }), fields]);
    console.result(format_args!("{heading}\ndevice: {}\n{text}", describe(device)), &json)
}

/// A device with its threads or its driver.
pub fn describe(device: &Device) -> String {
    match device {
        Device::Cpu(Cpu { threads: 1, .. }) => format!("{device}, 1 thread"),
        Device::Cpu(cpu) => format!("{device}, {} threads", cpu.threads),
        Device::Gpu(gpu) => format!("{device}, driver {}", gpu.driver),
    }
}

/// Rows under headings, after an empty line. Columns are set to the right, except the last, which
/// is for words.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let mut text = String::new();
    for row in &rows {
        text.push('\n');
        for (column, cell) in row.iter().enumerate().take(N - 1) {
            text += &format!("{cell:>0$}  ", width(column).unwrap_or(0));
        }
        text += &row[N - 1];
    }
    text
}

/// A time in microseconds, with at least three significant digits.
pub fn microseconds(seconds: f64) -> String {
    match seconds * 1e6 {
        time @ ..10.0 => format!("{time:.3}"),
        time => format!("{time:.1}"),
    }
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1}", bytesize::ByteSize(bytes).as_mib())
}
