//! `residuum report`: the devices, their self-test and their timings, to paste into an issue.

use std::env::consts::{ARCH, OS};
use std::fmt::Display;

use residuum::device::discover;
use residuum::job::signals::StopSignal;
use residuum::session::{Check, Options};
use residuum::{Device, Engine};
use residuum_bench::{Peers, Report, Settings, factor, mersenne};
use serde_json::json;

use super::console::Console;
use super::options::DeviceOptions;
use super::{Error, Result, numbers};

/// The search that `bench factor` times, at its first level.
const FACTOR_EXPONENT: u64 = 140_000_041;
const FACTOR_LEVEL: u32 = 72;
/// A compiler's log can have thousands of lines.
const ERROR_LINES: usize = 6;

#[derive(clap::Args)]
#[command(
    after_help = "With `--device auto`, every card is tested, or the processor if there is no \
card. The report has no user names, paths or serial numbers, and is sent nowhere."
)]
pub struct Args {
    /// The exponents to time
    #[arg(value_name = "P", default_values = ["77936867", "136279841"], value_parser = numbers::exponent)]
    #[arg(allow_negative_numbers = true)]
    exponents: Vec<u64>,

    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let (options, found) = (args.device.options(), discover());
    for &exponent in &args.exponents {
        residuum::primality::Probe::prp(exponent, 1)?;
    }
    let mut devices = options.device.resolve_each(options.threads)?;
    if devices.is_empty() {
        devices.extend(found.cards().into_iter().map(Device::Gpu));
    }
    if devices.is_empty() {
        devices.push(Device::cpu(options.threads));
    }

    let (version, processor) = (env!("CARGO_PKG_VERSION"), Device::cpu(None));
    let mut lines = vec![format!("Residuum {version} on {}, {OS} {ARCH}", processor.name())];
    lines.extend(found.gpus.iter().map(|gpu| format!("found {gpu}, driver {}", gpu.driver)));
    lines.extend(found.problems.iter().map(|problem| format!("note: {problem}")));
    let mut failures = 0;
    for device in &devices {
        let mut section = Section { lines: &mut lines, failures: &mut failures };
        section.describe(device);
        section.selftest(device, &options, console);
        section.timings(device, args, console);
    }

    let lines = Vec::from_iter(lines.iter().flat_map(|line| line.split('\n')).map(without_paths));
    let text = format!("```text\n{}\n```", lines.join("\n"));
    console.result(&text, &json!({ "passed": failures == 0, "report": text }))?;
    match failures {
        0 => Ok(()),
        _ => Err(Error::failed(format!("the report has {failures} failures; please post it"))),
    }
}

/// One device's part of the report.
struct Section<'a> {
    lines: &'a mut Vec<String>,
    failures: &'a mut usize,
}

impl Section<'_> {
    fn describe(&mut self, device: &Device) {
        self.lines.push(format!("\n== {device}, {} MiB", device.memory_bytes() >> 20));
        self.lines.push(match device {
            Device::Cpu(cpu) => format!("threads: {}", cpu.threads),
            Device::Gpu(gpu) => format!(
                "{} compute units at {} MHz, each with {} KiB of shared memory; {:?}\n\
                 a block may have {} threads and {} KiB, and a buffer {} MiB\n\
                 cache {} KiB, FP64 {:?}, memory taken to move {:.0} GB/s",
                gpu.compute_units,
                gpu.clock_mhz,
                gpu.shared_bytes_per_unit >> 10,
                gpu.architecture,
                gpu.max_threads,
                gpu.shared_bytes >> 10,
                gpu.max_buffer_bytes >> 20,
                gpu.l2_bytes >> 10,
                gpu.fp64,
                gpu.memory_bytes_per_second() / 1e9,
            ),
        });
    }

    fn selftest(&mut self, device: &Device, options: &Options, console: &Console) {
        let test = || -> Result<Vec<Check>> {
            let options = Options { device: device.identifier().parse()?, ..options.clone() };
            Ok(console.session("", &options)?.selftest()?.into_iter().flat_map(|it| it.1).collect())
        };
        let checks = match test() {
            Ok(checks) => checks,
            Err(error) => return self.fail("the self-test", error),
        };
        let passed = checks.iter().filter(|check| check.error.is_none()).count();
        self.lines.push(format!("\nself-test: {passed} of {} plans passed", checks.len()));
        for Check { plan, error, .. } in checks {
            error.into_iter().for_each(|error| self.fail(&plan, error));
        }
    }

    /// Each engine is timed, since only a real card shows whether the planner's choice is its fastest.
    fn timings(&mut self, device: &Device, args: &Args, console: &Console) {
        let watcher = &console.watcher("", StopSignal::never());
        let (threads, asked) = (args.device.choice.threads, args.device.engine);
        let settings = Settings {
            device: Some(device.clone()),
            threads,
            budget: None,
            peers: Peers::default(),
            watcher,
        };
        for &exponent in &args.exponents {
            let plan = |engine| mersenne::plan(device, engine, exponent);
            let chosen = match plan(asked) {
                Ok(chosen) => chosen,
                Err(error) => {
                    self.lines.push(format!("\nnot timed: {error}"));
                    continue;
                }
            };
            let others = Engine::ALL.into_iter().filter(|&engine| engine != Engine::FftDs);
            let others = others.filter(|&engine| asked.is_none() && engine != chosen.engine());
            // Where an engine does not run, its plan is another's.
            let own = |engine| plan(Some(engine)).ok().filter(|it| it.engine() == engine);
            let others = Vec::from_iter(others.filter_map(own));
            for (index, plan) in [chosen].into_iter().chain(others).enumerate() {
                let role = if index == 0 { "the planner's choice" } else { "another engine" };
                let title = format!("{role}: {plan:#}");
                self.add(&title, mersenne::iterations(&settings, Some(plan.engine()), &[exponent]));
            }
        }
        if asked.is_none() {
            self.add(
                "trial factoring",
                factor::run(&settings, FACTOR_EXPONENT, &[FACTOR_LEVEL], None),
            );
        }
    }

    /// Adds a benchmark's table, which follows the first blank line of its text.
    fn add(&mut self, title: &str, report: Result<Report>) {
        match report {
            Ok(Report { text, .. }) => {
                let table = text.split_once("\n\n").map_or(&*text, |parts| parts.1);
                self.lines.push(format!("\n{title}\n{table}"));
            }
            Err(error) => self.fail(title, error),
        }
    }

    fn fail(&mut self, what: &str, error: impl Display) {
        let error = error.to_string();
        let start = Vec::from_iter(error.lines().take(ERROR_LINES)).join("\n    ");
        self.lines.push(format!("FAILED: {what}\n    {start}"));
        *self.failures += 1;
    }
}

/// Drivers name their files in errors, and a path can hold a user's name, with spaces in it. So
/// all from a line's first word of a path to its last is left out.
fn without_paths(line: &str) -> String {
    let is_path = |word: &&str| {
        let word = word.trim_start_matches(['"', '\'', '`', '(', '<']);
        word.contains('\\')
            || word.len() > 1 && word.starts_with(['/', '~'])
            || word.matches('/').count() > 1
            || word.contains(":/")
            || word.contains("=/")
    };
    let words = Vec::from_iter(line.split(' '));
    let Some(first) = words.iter().position(is_path) else { return line.to_owned() };
    let last =
        words.iter().rposition(|word| word.contains(['/', '\\'])).unwrap_or(first).max(first);
    [&words[..first], &["<path>"], &words[last + 1..]].concat().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_left_out_and_figures_are_not() {
        for (line, expected) in [
            ("  /home/ada/.cache/k.cl:3:1: error: no", "  <path> error: no"),
            (r#"in "C:\Users\Ada B Lovelace\Temp\OCL1.cl", line 7"#, "in <path> line 7"),
            ("cannot open C:/Users/Ada Lovelace/k.cl today", "cannot open <path> today"),
            ("504 GB/s, 1 / 2, 106.6 µs/iteration", "504 GB/s, 1 / 2, 106.6 µs/iteration"),
        ] {
            assert_eq!(without_paths(line), expected);
        }
    }
}
