//! The time of a PRP iteration against the exponent, beside the peers'.

use std::collections::BTreeMap;

use residuum_dwt::Engine;
use residuum_job::{Error, Speed};
use residuum_primality::smallest_divisor;
use serde_json::json;

use super::squaring::{Measured, Squarings};
use super::{RECORD_EXPONENT, Setup};
use crate::peer::{Contest, Peer, Unit, tester};
use crate::report::{Table, VERSION, describe, mebibytes, microseconds};
use crate::{Report, Result, Settings, chart};

const CPU_EXPONENTS: &[u64] = &[1_257_787, 6_972_593, 20_996_011, 57_885_161, RECORD_EXPONENT];
/// The last exponent gives a number of a hundred million digits.
const GPU_EXPONENTS: &[u64] =
    &[1_257_787, 6_972_593, 20_996_011, 57_885_161, 82_589_933, RECORD_EXPONENT, 332_220_523];

pub(super) const MICROSECONDS: Unit = Unit {
    field: "us_per_iteration",
    figure: |seconds| seconds * 1e6,
    text: |seconds| format!("{} µs", microseconds(seconds)),
};

/// Times a PRP iteration at each of `exponents`, or if there are none at those that suit the device.
pub fn iterations(
    settings: &Settings,
    engine: Option<Engine>,
    exponents: &[u64],
) -> Result<Report> {
    let greatest = exponents.iter().copied().max().unwrap_or(RECORD_EXPONENT);
    let setup = Setup::new(settings, engine, greatest)?;
    let defaults = if setup.bench.is_on_gpu() { GPU_EXPONENTS } else { CPU_EXPONENTS };
    Ok(measure("mersenne", &setup, if exponents.is_empty() { defaults } else { exponents })?.0)
}

/// The report, and each exponent with Residuum's seconds.
pub(super) fn measure(
    suite: &str,
    setup: &Setup,
    exponents: &[u64],
) -> Result<(Report, Vec<(u64, f64)>)> {
    let (bench, peers) = (&setup.bench, &setup.bench.settings.peers);
    // What cannot be run is refused before anything is timed.
    peers.check(tester::NAMES, exponents)?;
    for &exponent in exponents {
        setup.plan(exponent)?;
        if !peers.programs.is_empty() && !matches!(smallest_divisor(exponent), Ok(None)) {
            let message = format!("peers take only prime exponents, and {exponent} is not one");
            return Err(Error::invalid(message));
        }
    }

    let (mut report, mut table) = (Report::new(suite, &bench.device), Table::default());
    let (mut times, mut series) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for &exponent in exponents {
        let (ours, contest) = compare(setup, exponent)?;
        let Measured { ref plan, planning, start_up, timing, memory_bytes } = ours;
        bench.note(format_args!("M{exponent}: {}", Speed(timing.seconds)));
        times.push((exponent, timing.seconds));
        for (name, seconds) in
            contest.figures().chain([(format!("residuum {VERSION}"), timing.seconds)])
        {
            series.entry(name).or_default().push([exponent as f64 / 1e6, seconds * 1e6]);
        }
        let peers =
            contest.results(&format!("M{exponent}"), timing.seconds, &MICROSECONDS, &mut report);
        let mut cells = vec![
            ("exponent", exponent.to_string()),
            ("µs/iteration", microseconds(timing.seconds)),
            ("estimate", microseconds(plan.estimated_seconds())),
            ("best of", format!("{} × {}", timing.repeats, timing.batch)),
            ("start-up s", format!("{:.3}", planning + start_up)),
            ("MiB", mebibytes(memory_bytes)),
            ("plan", plan.to_string()),
        ];
        cells.extend((contest.turns > 1).then_some(("peers", peers.0)));
        let json = json!({
            "exponent": exponent,
            "us_per_iteration": timing.seconds * 1e6,
            "estimated_us": plan.estimated_seconds() * 1e6,
            "batch": timing.batch,
            "repeats": timing.repeats,
            "planning_seconds": planning,
            "start_up_seconds": start_up,
            "memory_bytes": memory_bytes,
            "engine": plan.engine().to_string(),
            "words": plan.words(),
            "plan": plan.to_string(),
            "peers": peers.1,
        });
        table.push(&cells, json);
    }
    report.add_table("rows", table);
    series.values_mut().for_each(|points| points.sort_by(|a, b| a[0].total_cmp(&b[0])));
    // The peers' names sort before Residuum's, which is to have the first colour.
    let series = Vec::from_iter(series.into_iter().rev());
    let labels = ["exponent, in millions", "µs an iteration"];
    report.chart = Some(chart::lines(&describe(&bench.device), labels, &series));
    Ok((report, times))
}

fn compare<'a>(setup: &'a Setup, exponent: u64) -> Result<(Measured, Contest<'a>)> {
    let mut contest = Contest::new(Peer::all(&setup.bench));
    let mut squarings = Squarings::open(setup, exponent)?;
    let seconds = squarings.take_turn(contest.turns)?;
    let iterations = (setup.bench.stopwatch.budget.as_secs_f64() / seconds) as u64;
    while contest.next_round(&mut |peer| {
        tester::iterate(peer, exponent, iterations, |count| squarings.res64_after(count))
    })? {
        squarings.take_turn(contest.turns)?;
    }
    Ok((squarings.check()?, contest))
}
