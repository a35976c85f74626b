//! The iterations that a whole processor does, for each way to divide it among tests.

use residuum_device::{Cpu, Device};
use residuum_primality::{Split, SplitTimer, best_of_splits};
use serde_json::json;

use super::{RECORD_EXPONENT, workload};
use crate::report::{Table, mebibytes, microseconds};
use crate::{Bench, CPU_BUDGET, Report, Result, Settings};

const EXPONENTS: &[u64] = &[6_972_593, 57_885_161, RECORD_EXPONENT];
/// The splits take turns, so that a busy spell slows them alike.
const ROUNDS: u32 = 3;

/// Times one test on all the CPU's threads, one on each, and the equal splits between.
pub fn throughput(settings: &Settings, exponents: &[u64]) -> Result<Report> {
    let cpu = Cpu::detect(settings.threads);
    let bench = Bench::new(settings, Device::Cpu(cpu.clone()), CPU_BUDGET);
    let exponents = if exponents.is_empty() { EXPONENTS } else { exponents };
    let splits = exponents.iter().map(|&it| Split::all(&workload(None, it)?, &cpu));
    let mut table = Table::default();
    for (exponent, splits) in exponents.iter().zip(splits.collect::<Result<Vec<_>>>()?) {
        let round = bench.stopwatch.budget.as_secs_f64() / f64::from(ROUNDS);
        let mut timer = SplitTimer::new(&splits[0], round);
        let mut times = vec![f64::INFINITY; splits.len()];
        for _ in 0..ROUNDS {
            for (split, least) in splits.iter().zip(&mut times) {
                bench.stopwatch.go_on()?;
                *least = least.min(timer.time(split)?);
            }
        }
        let best = best_of_splits(&times);
        bench.note(format_args!("M{exponent}: best with {}", splits[best]));
        for (index, (split, seconds)) in splits.iter().zip(&times).enumerate() {
            let (each, gain) = (seconds * split.tests as f64, times[0] / seconds);
            let cells = [
                ("exponent", exponent.to_string()),
                ("tests", split.tests.to_string()),
                ("threads each", split.threads.to_string()),
                ("µs/iteration", microseconds(each)),
                ("iterations/s", format!("{:.1}", seconds.recip())),
                ("gain", format!("{gain:.2}")),
                ("best", if index == best { "*" } else { "" }.to_owned()),
                ("MiB", mebibytes(split.memory_bytes())),
                ("plan", split.plan.to_string()),
            ];
            let json = json!({
                "exponent": exponent,
                "tests": split.tests,
                "threads": split.threads,
                "us_per_iteration": each * 1e6,
                "iterations_per_second": seconds.recip(),
                "best": index == best,
                "memory_bytes": split.memory_bytes(),
                "plan": split.plan.to_string(),
            });
            table.push(&cells, json);
        }
    }
    let mut report = Report::new("throughput", &bench.device);
    report.add_table("rows", table);
    Ok(report)
}
