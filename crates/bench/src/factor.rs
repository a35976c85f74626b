//! The steady rate of trial factoring, with the sieve and the audit.

use std::ops::ControlFlow;
use std::time::Instant;

use parking_lot::Mutex;
use residuum_factor::{self as factor, Method, Search, Tally};
use residuum_job::{Error, Progress};
use serde_json::json;

use crate::peer::{Contest, Peer, Unit, mfaktc};
use crate::report::Table;
use crate::{Bench, Report, Result, Settings, require_right};

/// Times are for one GHz-day.
const RATE: Unit = Unit {
    field: "ghz_days_per_day",
    figure: |seconds| 86_400.0 / seconds,
    text: |seconds| format!("{:.1}", 86_400.0 / seconds),
};

struct Figure {
    /// The time for one GHz-day.
    seconds: f64,
    /// The seconds to open the device, and to compile and time its kernels.
    start_up: f64,
    kernel: String,
}

/// Times the search of 2^`exponent` − 1 from each of `levels` bits to the next. With no `method`,
/// the fastest kernel is found by timing.
pub fn run(
    settings: &Settings,
    exponent: u64,
    levels: &[u32],
    method: Option<Method>,
) -> Result<Report> {
    settings.peers.check(&["mfaktc"], &[exponent])?;
    let level = |&from: &u32| match Search::bits(exponent, from, from.saturating_add(1))? {
        search if search.candidates() > 0 => Ok(search),
        _ => Err(Error::invalid(format!("level {from} has no candidates to time"))),
    };
    let searches = levels.iter().map(level).collect::<Result<Vec<_>>>()?;
    let bench = Bench::on_fastest(settings, None, |device| {
        Ok(searches.iter().map(|search| search.estimated_seconds(device)).fold(0.0, f64::max))
    })?;

    let (mut report, mut table) = (Report::new("factor", &bench.device), Table::default());
    for (&from, search) in levels.iter().zip(&searches) {
        let mut contest = Contest::new(Peer::all(&bench));
        let mut ours = measure(&bench, search, method)?;
        while contest.next_round(&mut |peer| Ok(mfaktc::search(peer, exponent, from)))? {
            let again = measure(&bench, search, method)?;
            ours = if again.seconds < ours.seconds { again } else { ours };
        }
        let Figure { seconds, start_up, kernel } = ours;
        bench.note(format_args!("{search}: {} GHz-days a day", (RATE.text)(seconds)));
        let peers = contest.results(&format!("level {from}"), seconds, &RATE, &mut report);
        let json = json!({
            "bits": [from, from + 1],
            RATE.field: (RATE.figure)(seconds),
            "start_up_seconds": start_up,
            "kernel": kernel,
            "peers": peers.1,
        });
        let cells = [
            ("bits", format!("{from}..{}", from + 1)),
            ("GHz-days a day", (RATE.text)(seconds)),
            ("start-up s", format!("{start_up:.2}")),
            ("kernel", kernel),
            ("peers", peers.0),
        ];
        table.push(&cells, json);
    }
    report.add_line(&format!("M{exponent}"));
    report.json["exponent"] = exponent.into();
    report.add_table("rows", table);
    Ok(report)
}

/// Runs the start of a search, or all of one that is shorter than the budget.
fn measure(bench: &Bench, search: &Search, method: Option<Method>) -> Result<Figure> {
    // The time of the last report, with the kernel's seconds and GHz-days a day until then.
    let (mut tally, latest) = (Tally::default(), Mutex::new(None));
    let timer = |progress: Progress| {
        if let Some((pace, rate)) = progress.pace.zip(progress.ghz_days_per_day()) {
            let worked = progress.fraction * pace;
            *latest.lock() = Some((Instant::now(), worked, rate));
            if worked >= bench.stopwatch.budget.as_secs_f64() {
                return ControlFlow::Break(());
            }
        }
        bench.stopwatch.poll()
    };
    let (settings, started) = (factor::Settings { method, ..Default::default() }, Instant::now());
    match factor::run(search, &mut tally, &bench.device, &settings, &timer) {
        Ok(()) | Err(factor::Error::Stopped) => bench.stopwatch.go_on()?,
        Err(error) => return Err(error.into()),
    }
    let elapsed = started.elapsed().as_secs_f64();
    require_right(tally.faults() == 0, format_args!("{search}: a kernel on {}", bench.device))?;
    let (seconds, start_up) = match *latest.lock() {
        Some((now, worked, rate)) => (86_400.0 / rate, (now - started).as_secs_f64() - worked),
        None => (elapsed / search.ghz_days(), 0.0),
    };
    Ok(Figure { seconds, start_up: start_up.max(0.0), kernel: tally.kernels().join("+") })
}
