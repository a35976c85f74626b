//! mfaktc's arguments, settings and output, as of version 0.24.1 (`mfaktc.c`, `read_config.c` and
//! `output.c`).

use super::contest::Outcome;
use super::process::with_last_lines;
use super::{Invocation, Peer, Run, words};

/// Asks for a line for each class, with its seconds and its GHz-days a day. Where a setting is given
/// twice, mfaktc takes the first.
const SETTINGS: &str = "PrintMode=0\nProgressFormat=class took %t at %g\nStopAfterFactor=0\n";
const FEWEST_CLASSES: usize = 3;

/// Has mfaktc search from 2^`from` to the next bit for about the budget, since a whole level can take
/// hours. The run's seconds are for one GHz-day. The user's arguments are lines of `mfaktc.ini`.
pub fn search(peer: Peer, exponent: u64, from: u32) -> Outcome {
    let card = peer.cuda_index().unwrap_or(0);
    let flags = words(&format!("-d {card} -tf {exponent} {from} {}", from + 1));
    let lines = peer.user_arguments(Some(exponent));
    let mut settings = SETTINGS.to_owned();
    settings.extend(lines.iter().rev().map(|line| format!("{line}\n")));

    let is_enough = |output: &str| {
        let seconds = Vec::from_iter(classes(output).map(|class| class.0));
        seconds.len() >= FEWEST_CLASSES
            && seconds.iter().sum::<f64>() >= peer.bench.stopwatch.budget.as_secs_f64()
    };
    let file = Some(("mfaktc.ini", settings.as_str()));
    let output =
        peer.invoke(&Invocation { arguments: &flags, file, is_enough: Some(&is_enough) })?;
    let (version, rate) = read(&output, exponent, from)
        .ok_or_else(|| with_last_lines("its output has no timing of this bit level", &output))?;
    let (version, arguments) = (version.to_owned(), [flags, lines].concat());
    Ok(Run { version, arguments, seconds: 86_400.0 / rate, ..Run::default() })
}

/// mfaktc's version, and the median of its rates, since it times a class in whole milliseconds.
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
