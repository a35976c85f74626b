//! The steady speed of each stage of P−1 and ECM, with its checks, from a short stretch of each.

use std::f64::consts::LOG2_E;
use std::ops::ControlFlow;
use std::slice;
use std::time::Instant;

use parking_lot::Mutex;
use residuum_factor::smooth::{Job, Method, Options};
use residuum_job::{self as job, Error, Job as _, Progress};
use serde_json::json;

use crate::report::{Table, microseconds};
use crate::{Bench, Report, Result, Settings, require_right};

/// What a stretch of one stage shows.
struct Stretch {
    /// The seconds before the stage's first step ended. For stage 2 they include stage 1's gcd,
    /// unless that runs beside it.
    start_up: f64,
    /// The seconds from the stage's start to the job's end, at the stage's speed.
    seconds: f64,
    /// The seconds from the last step to the end of the check that follows it.
    ending: f64,
    plan: String,
}

/// Times both stages of a job with these `options`.
pub fn run(
    settings: &Settings,
    exponent: u64,
    method: Method,
    options: &Options,
) -> Result<Report> {
    let whole = Job::new(exponent, method, options.clone())?;
    let bench =
        Bench::on_fastest(settings, None, |device| whole.estimate(slice::from_ref(device)))?;
    let forecast = whole.forecast(slice::from_ref(&bench.device))?;
    let (b1, b2) = (forecast.b1, forecast.b2);
    let bounded = |b1, b2, b2_start| {
        let (b1, b2) = (Some(b1), Some(b2));
        Job::new(exponent, method, Options { b1, b2, b2_start, ..options.clone() })
    };
    let (name, curves) =
        if let Method::Ecm { curves, .. } = method { ("ecm", curves) } else { ("pm1", 1) };

    let (mut report, mut table) = (Report::new(name, &bench.device), Table::default());
    // Primes are about as dense at a third of B2 as they are on average, which matters to pairing.
    let start = if forecast.is_by_polynomials { b1 } else { b1.max(b2 / 3) };
    let stages = [(1, bounded(b1, b1, None)?), (2, bounded(2, b2, Some(start))?)];
    for (stage, job) in stages.into_iter().take(if b2 > b1 { 2 } else { 1 }) {
        let Stretch { start_up, seconds, ending, plan } =
            measure(&bench, &job, &format!("stage {stage}"))?;
        let range = (b2 - b1) as f64;
        let (seconds, units, unit) = match stage {
            1 => (seconds, LOG2_E * b1 as f64, "bit"),
            // Each curve's remainder tree shows no progress.
            _ if name == "ecm" && forecast.is_by_polynomials => {
                (seconds + ending * curves as f64, range / 1000.0, "1000 of B2")
            }
            _ => (seconds * range / (b2 - start) as f64, range / 1000.0, "1000 of B2"),
        };
        let (seconds, each) = (seconds / curves as f64, seconds / curves as f64 / units);
        bench.note(format_args!(
            "{whole}, stage {stage}: {} µs for each {unit}",
            microseconds(each)
        ));
        let cells = [
            ("stage", stage.to_string()),
            ("whole s", format!("{seconds:.2}")),
            ("µs", microseconds(each)),
            ("for each", unit.to_owned()),
            ("start-up s", format!("{start_up:.2}")),
            ("forecast s", format!("{:.2}", forecast.seconds[stage - 1] / curves as f64)),
            ("plan", plan.clone()),
        ];
        let json = json!({
            "stage": stage, "seconds": seconds, "us": each * 1e6, "unit": unit, "start_up_seconds": start_up, "plan": plan,
        });
        table.push(&cells, json);
    }
    report.add_line(&format!(
        "{whole}, B1 = {b1}, B2 = {b2}{}",
        if curves > 1 { ", for each curve" } else { "" }
    ));
    (report.json["exponent"], report.json["b1"], report.json["b2"]) =
        (exponent.into(), b1.into(), b2.into());
    report.add_table("rows", table);
    Ok(report)
}

/// Runs a job until the named `stage` has advanced for the budget's time. The stop checks its work.
fn measure(bench: &Bench, job: &Job, stage: &str) -> Result<Stretch> {
    // The stage's first report, and each at which it had got further.
    let (started, steps) = (Instant::now(), Mutex::new(Vec::<(Instant, Progress)>::new()));
    let timer = |progress: Progress| {
        let mut steps = steps.lock();
        let is_done = matches!(&steps[..], [_, (first, _), .., (last, _)] if *last - *first >= bench.stopwatch.budget);
        let is_further = steps.last().is_none_or(|(_, last)| progress.fraction > last.fraction);
        if !is_done && is_further && progress.stage.as_deref() == Some(stage) {
            steps.push((Instant::now(), progress));
        }
        if is_done { ControlFlow::Break(()) } else { bench.stopwatch.poll() }
    };
    let dir = tempfile::tempdir()
        .map_err(|error| Error::failed(format!("cannot make a folder: {error}")))?;
    let settings = job::Settings {
        dir: dir.path().into(),
        threads: bench.settings.threads,
        ..Default::default()
    };
    match job::run(job, slice::from_ref(&bench.device), &settings, &timer) {
        Err(error) if !error.is_stop() => return Err(error),
        _ => bench.stopwatch.go_on()?,
    }
    let [(_, opening), (began, first), .., (ended, last)] = &steps.into_inner()[..] else {
        return Err(Error::invalid(format!(
            "{stage} of {job} ends too soon to be timed; give greater bounds"
        )));
    };
    require_right(last.errors == 0, format_args!("{stage} of {job}"))?;
    let pace = (*ended - *began).as_secs_f64() / (last.fraction - first.fraction);
    let seconds = pace * (1.0 - opening.fraction);
    let (start_up, ending) = ((*began - started).as_secs_f64(), ended.elapsed().as_secs_f64());
    Ok(Stretch { start_up, seconds, ending, plan: last.plan.clone() })
}
