//! PRPLL's flags and log, as of gpuowl commit 2379071 (`Args.cpp`, and `isPrimePRP` in `Gpu.cpp`).

use residuum_device::Device;
use residuum_primality::Res64;

use super::tester::Reading;

/// `-iters` must be a multiple of this.
const ITERATION_STEP: u64 = 10_000;
/// PRPLL's default. Each line of its log costs a read from the card, so more would slow it.
const LOG_STEP: u64 = 20_000;

pub fn flags(exponent: u64, iterations: u64, device: &Device) -> String {
    // A proof cannot be turned off, but one of power 1 stores nothing in the first half of a test.
    let iterations = (iterations.min(exponent / 2) / ITERATION_STEP).max(1) * ITERATION_STEP;
    let flags = format!("-prp {exponent} -iters {iterations} -log {LOG_STEP} -proof 1");
    if let Device::Gpu(gpu) = device { format!("{flags} -device {}", gpu.index) } else { flags }
}

/// A line of progress: `[OK|EE] ITERATION RES64 MICROSECONDS …`, timed since the line before.
struct Step {
    /// Whether PRPLL made a Gerbicz check here, and passed it.
    is_checked: bool,
    iteration: u64,
    res64: Res64,
    seconds: f64,
}

/// PRPLL exits with status 0 whatever happens, so only its log tells a good run: one that has no
/// failed check, and ends on a check that covers all that went before.
pub fn read(output: &str, exponent: u64) -> Option<Reading> {
    // A line has the date, the time, and during a test the exponent.
    let lines = output.lines().filter_map(|line| Some(line.splitn(3, ' ').nth(2)?.trim()));
    let version = lines.clone().find_map(|it| it.strip_prefix("PRPLL ")?.strip_suffix(" starting"));
    let context = format!("{exponent} ");
    let test = lines.filter_map(|line| line.strip_prefix(&context));
    if test.clone().any(|line| line.starts_with("EE ")) {
        return None;
    }
    let plan = test.clone().find_map(|line| line.strip_prefix("FFT: "));
    let steps: Vec<_> = test.filter_map(step).collect();
    // Since PRPLL's own check vouches for the rest, the first residue is enough to compare.
    let first = steps.first()?;
    steps.last()?.is_checked.then_some(Reading {
        version: version?.to_owned(),
        plan: plan?.to_owned(),
        seconds: steps.iter().map(|step| step.seconds).reduce(f64::min)?,
        iteration: first.iteration,
        res64: first.res64,
    })
}

fn step(line: &str) -> Option<Step> {
    let checked = line.strip_prefix("OK ");
    let mut words = checked.unwrap_or(line).split_whitespace();
    Some(Step {
        is_checked: checked.is_some(),
        iteration: words.next()?.parse().ok()?,
        res64: words.next()?.to_owned().try_into().ok()?,
        seconds: words.next()?.parse::<f64>().ok()? / 1e6,
    })
}
