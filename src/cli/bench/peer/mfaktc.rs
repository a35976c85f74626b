//! mfaktc's arguments, settings and output, as of version 0.24.1 (`mfaktc.c`, `read_config.c` and
//! `output.c`).

use clap::ValueEnum;
use residuum::Device;
use residuum::device::Api;

use super::process::{self, Task};
use super::{Peer, Run};
use crate::cli::bench::stopwatch::Stopwatch;

/// A line for each class, with its seconds and its GHz-days a day. Of two settings the first counts.
const SETTINGS: &str = "PrintMode=0\nProgressFormat=class took %t at %g\nStopAfterFactor=0\n";
const FEWEST_CLASSES: usize = 3;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Factorer {
    Mfaktc,
}

impl Peer<Factorer> {
    /// Has it search from 2^`from` to the next bit for about the budget, since a whole level can take
    /// hours. The run's seconds are for one GHz-day. The user's arguments are lines of `mfaktc.ini`.
    pub fn search(
        &self,
        (exponent, from): (u64, u32),
        device: &Device,
        stopwatch: &Stopwatch,
    ) -> Result<Run, String> {
        let card = match device {
            Device::Gpu(gpu) if gpu.api == Api::Cuda => gpu.index,
            _ => 0,
        };
        let arguments = format!("-d {card} -tf {exponent} {from} {}", from + 1);
        let mut arguments = Vec::from_iter(arguments.split(' ').map(str::to_owned));
        let tuning = self.tuning(Some(exponent));
        let mut settings = SETTINGS.to_owned();
        settings.extend(tuning.iter().rev().map(|line| format!("{line}\n")));

        let is_enough = |output: &str| {
            let (seconds, rates): (Vec<_>, Vec<_>) = classes(output).unzip();
            rates.len() >= FEWEST_CLASSES
                && seconds.iter().sum::<f64>() >= stopwatch.budget().as_secs_f64()
        };
        let file = Some(("mfaktc.ini", settings.as_str()));
        let task = Task { arguments: &arguments, file, is_enough: Some(&is_enough) };
        let output = process::run(self, &task, stopwatch)?;
        let (version, rate) = read(&output, exponent, from).ok_or_else(|| {
            process::with_last_lines("its output has no timing of this bit level", &output)
        })?;
        arguments.extend(tuning);
        Ok(Run { version: version.to_owned(), arguments, seconds: 86_400.0 / rate })
    }
}

/// Its version, and the median of its rates: it times a class in whole milliseconds.
fn read(output: &str, exponent: u64, from: u32) -> Option<(&str, f64)> {
    let version = output.lines().find_map(|it| it.strip_prefix("mfaktc v")?.split(' ').next())?;
    let start = format!("Starting trial factoring M{exponent} from 2^{from} to 2^{} ", from + 1);
    let mut rates = Vec::from_iter(classes(output.split_once(&start)?.1).map(|(_, rate)| rate));
    rates.sort_by(f64::total_cmp);
    Some((version, *rates.get(rates.len() / 2).filter(|rate| rate.is_normal())?))
}

/// The seconds and the rate in each whole line of progress.
fn classes(output: &str) -> impl Iterator<Item = (f64, f64)> {
    output.split_inclusive('\n').filter_map(|line| {
        let (seconds, rate) =
            line.strip_suffix('\n')?.strip_prefix("class took")?.split_once("at")?;
        Some((seconds.trim().parse().ok()?, rate.trim().parse().ok()?))
    })
}
