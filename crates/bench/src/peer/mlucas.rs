//! Mlucas's flags and self-test output, as of version 21.0.2 (`help.txt` and `Mlucas.c`).

use residuum_device::Device;
use residuum_primality::Res64;

use super::tester::Reading;

/// The lengths of Mlucas's own shortest and longest self-tests.
const FEWEST_ITERATIONS: u64 = 100;
const MOST_ITERATIONS: u64 = 10_000;
/// Unless told which to use, Mlucas times every set of radices for the length: about this many.
const RADIX_SETS: u64 = 5;
/// Mlucas takes only one of these flags.
const THREAD_FLAGS: [&str; 3] = ["-nthread", "-cpu", "-core"];

pub fn flags(exponent: u64, iterations: u64, device: &Device, user_arguments: &[String]) -> String {
    let is_given = |flag: &str| user_arguments.iter().any(|argument| argument == flag);
    let runs = if is_given("-radset") { 1 } else { RADIX_SETS };
    let iterations = (iterations / runs).clamp(FEWEST_ITERATIONS, MOST_ITERATIONS);
    let flags = format!("-m {exponent} -iters {iterations} -prp 3");
    match device {
        Device::Cpu(cpu) if !THREAD_FLAGS.into_iter().any(is_given) => {
            format!("{flags} -nthread {}", cpu.threads)
        }
        _ => flags,
    }
}

/// The fastest run in the output, which has one for each set of radices.
pub fn read(output: &str, exponent: u64) -> Option<Reading> {
    let version = output.lines().find_map(|line| line.trim().strip_prefix("Mlucas "))?;
    let runs = output.split("Using complex FFT radices").skip(1);
    let readings = runs.filter_map(|run| read_run(run, exponent, version));
    readings.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

fn read_run(run: &str, exponent: u64, version: &str) -> Option<Reading> {
    let word_after = |label: &str| run.split_once(label)?.1.split_whitespace().next();
    let radices: Vec<_> = run.lines().next()?.split_whitespace().collect();
    let summary = format!(" iterations of M{exponent} with FFT length ");
    let iteration: u64 = run.split_once(&summary)?.0.lines().last()?.parse().ok()?;
    let add_part = |sum: f64, part: &str| Some(60.0 * sum + part.parse::<f64>().ok()?);
    let seconds = word_after("Clocks =")?.split(':').try_fold(0.0, add_part)?;
    Some(Reading {
        version: version.to_owned(),
        plan: format!("{} words, radices {}", word_after(&summary)?, radices.join(" ")),
        seconds: seconds / iteration as f64,
        iteration,
        res64: Res64::try_from(word_after("PRP-3 Res64:")?.replace('.', "")).ok()?,
    })
}
