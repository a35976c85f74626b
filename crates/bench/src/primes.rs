//! π(x) by formula and by sieve, each checked by another count.

use std::slice;

use residuum_primes::{self as primes, Count, Crew, Memory, Parameters, Term, Workload};
use serde_json::{Value, json};

use crate::peer::{Contest, Peer, Unit, counter};
use crate::report::{Table, mebibytes, or_dash};
use crate::{Bench, Report, Result, Settings, require_right};

/// The default powers of ten to count to by formula, and the one to sieve to.
const ON_A_CPU: ([u32; 3], u32) = ([15, 16, 17], 10);
const ON_A_GPU: ([u32; 3], u32) = ([18, 19, 20], 12);

const SECONDS: Unit =
    Unit { field: "seconds", figure: |seconds| seconds, text: |seconds| format!("{seconds:.3} s") };

#[derive(Clone, Copy)]
enum Work {
    Formula(Parameters),
    Sieve(u64),
}

/// A count, and for the formula the seconds of each part: the tables with start-up, and each term.
type Counted = (u128, Vec<(String, f64)>);

/// Counts to each of `counts` by formula and to each of `sieves` by sieve. If both are empty, the
/// bounds suit the device.
pub fn run(settings: &Settings, counts: &[u128], sieves: &[u64]) -> Result<Report> {
    settings.peers.check(counter::NAMES, &[])?;
    let greatest = counts.iter().copied().max().unwrap_or(1 << 64);
    let bench = Bench::on_fastest(settings, None, |device| {
        // Tuning fails for a device whose memory is too small.
        Parameters::tuned(greatest, device)?;
        Ok(Workload::Count(greatest).seconds(device)?)
    })?;
    let (mut counts, mut sieves) = (counts.to_vec(), sieves.to_vec());
    if counts.is_empty() && sieves.is_empty() {
        let defaults = if bench.is_on_gpu() { ON_A_GPU } else { ON_A_CPU };
        counts.extend(defaults.0.map(|power| 10u128.pow(power)));
        sieves.push(10u64.pow(defaults.1));
    }
    // What cannot be run is refused before anything is timed.
    let formulas = counts.iter().map(|&x| Ok(Work::Formula(Parameters::tuned(x, &bench.device)?)));
    let works: Vec<_> =
        formulas.chain(sieves.iter().map(|&x| Ok(Work::Sieve(x)))).collect::<Result<_>>()?;

    let (mut report, mut table) = (Report::new("primes", &bench.device), Table::default());
    for work in works {
        measure(&bench, work, &mut table, &mut report)?;
    }
    report.add_table("rows", table);
    Ok(report)
}

fn measure(bench: &Bench, work: Work, table: &mut Table, report: &mut Report) -> Result {
    let (x, method, check, memory) = match work {
        Work::Sieve(x) => (x.into(), "sieve", Parameters::tuned(x.into(), &bench.device)?, None),
        Work::Formula(parameters) => {
            let Memory { host, gpu, .. } = Memory::estimate(&parameters, &bench.device);
            (parameters.x(), "formula", parameters.other(), Some(host.max(gpu)))
        }
    };
    let title = format!("pi({x}) by {method}");
    // The check comes first, and so also warms the device and its kernel cache.
    let (expected, _) = count(bench, Work::Formula(check))?;
    let is_sieve = matches!(work, Work::Sieve(_));
    let mut contest =
        Contest::new(Peer::all(bench).filter(|&peer| counter::sieves(peer) == is_sieve));
    let (mut best, mut parts) = (f64::INFINITY, Vec::new());
    loop {
        bench.stopwatch.take_turn(contest.turns, || {
            let ((found, its_parts), seconds) = bench.stopwatch.time(|| count(bench, work))?;
            if seconds < best {
                (best, parts) = (seconds, its_parts);
            }
            require_right(found == expected, &title)
        })?;
        if !contest.next_round(&mut |peer| Ok(counter::count(peer, x, expected)))? {
            break;
        }
    }
    bench.note(format_args!("{title}: {best:.3} s"));

    let peers = contest.results(&title, best, &SECONDS, report);
    let percentages = parts.iter().map(|part| format!("{:.0}%", 100.0 * part.1 / best));
    let cells = [
        ("X", x.to_string()),
        ("by", method.to_owned()),
        ("seconds", format!("{best:.3}")),
        ("MiB", or_dash(memory.map(mebibytes))),
        ("tables, A, B, C, D", or_dash(Some(Vec::from_iter(percentages).join(", ")))),
        ("peers", peers.0),
    ];
    let json = json!({
        "x": x.to_string(),
        "method": method,
        "count": expected.to_string(),
        "seconds": best,
        "seconds_by_term": Value::from_iter(parts),
        "memory_bytes": memory,
        "peers": peers.1,
    });
    table.push(&cells, json);
    Ok(())
}

/// One whole run, from opening the device on.
fn count(bench: &Bench, work: Work) -> Result<Counted> {
    let crew = Crew { devices: slice::from_ref(&bench.device), threads: bench.settings.threads };
    match work {
        Work::Sieve(x) => {
            let count = primes::count_between_by(0..=x, crew, |_| bench.stopwatch.poll())?;
            Ok((count.into(), Vec::new()))
        }
        Work::Formula(parameters) => {
            let mut count = Count::new(parameters);
            count.run_by(crew, 0.0, |_, _| bench.stopwatch.poll())?;
            let seconds = |term| count.elapsed(term).as_secs_f64();
            let mut parts = vec![("tables".to_owned(), seconds(None))];
            parts.extend(Term::ALL.map(|term| (term.to_string(), seconds(Some(term)))));
            Ok((Count::merge(&[count])?, parts))
        }
    }
}
