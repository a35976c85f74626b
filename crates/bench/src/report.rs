//! A suite's figures, as text and as JSON, under a description of the machine.

use std::env::consts::{ARCH, OS};

use residuum_device::Device;
use serde_json::{Value, json};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a suite found.
pub struct Report {
    /// The figures for people.
    pub text: String,
    /// The figures as one JSON object.
    pub json: Value,
    /// The figures drawn as SVG, if the suite has a chart.
    pub chart: Option<String>,
    /// Why each peer that went wrong has no figure. Residuum's own figures still stand.
    pub faults: Vec<String>,
}

/// Rows of figures, each both as cells of text and as a JSON object.
#[derive(Default)]
pub(crate) struct Table {
    /// The first line holds the headings.
    lines: Vec<Vec<String>>,
    rows: Vec<Value>,
}

impl Table {
    /// Adds a row of cells, each with its heading. The last cell is for words.
    pub fn push(&mut self, cells: &[(&str, String)], json: Value) {
        if self.lines.is_empty() {
            self.lines.push(cells.iter().map(|cell| cell.0.to_owned()).collect());
        }
        self.lines.push(cells.iter().map(|cell| cell.1.clone()).collect());
        self.rows.push(json);
    }
}

impl Report {
    pub(crate) fn new(suite: &str, device: &Device) -> Self {
        let (processor, system) = (Device::cpu(None).name().to_owned(), format!("{OS} {ARCH}"));
        let (threads, driver) = match device {
            Device::Cpu(cpu) => (Some(cpu.threads), None),
            Device::Gpu(gpu) => (None, Some(&gpu.driver)),
        };
        let machine = json!({
            "processor": processor,
            "system": system,
            "device": device.label(),
            "device_name": device.name(),
            "threads": threads,
            "driver": driver,
        });
        Self {
            text: format!(
                "residuum {VERSION} on {processor}, {system}\ndevice: {}",
                describe(device)
            ),
            json: json!({ "suite": suite, "version": VERSION, "machine": machine }),
            chart: None,
            faults: Vec::new(),
        }
    }

    pub(crate) fn add_line(&mut self, line: &str) {
        self.text.extend(["\n", line]);
    }

    /// Adds a table to the text, and its rows to the JSON as `field`. Figures are set to the right.
    pub(crate) fn add_table(&mut self, field: &str, Table { lines, rows }: Table) {
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        self.add_line("");
        for line in &lines {
            let (words, figures) = line.split_last().expect("a row has cells");
            let aligned = |(column, cell)| format!("{cell:>0$}  ", width(column).unwrap_or(0));
            self.add_line(&(String::from_iter(figures.iter().enumerate().map(aligned)) + words));
        }
        self.json[field] = rows.into();
    }
}

/// A device with its threads or its driver.
pub fn describe(device: &Device) -> String {
    match device {
        Device::Cpu(cpu) => format!("{device}, {}", threads(cpu.threads)),
        Device::Gpu(gpu) => format!("{device}, driver {}", gpu.driver),
    }
}

pub fn threads(count: usize) -> String {
    if count == 1 { "1 thread".to_owned() } else { format!("{count} threads") }
}

/// A time in microseconds, with at least three significant digits.
pub fn microseconds(seconds: f64) -> String {
    match seconds * 1e6 {
        time @ ..10.0 => format!("{time:.3}"),
        time => format!("{time:.1}"),
    }
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1}", bytes as f64 / f64::from(1 << 20))
}

/// A cell that may have nothing to show.
pub fn or_dash(cell: Option<String>) -> String {
    cell.filter(|cell| !cell.is_empty()).unwrap_or_else(|| "-".to_owned())
}
