//! The `factor` suite: the steady rate of trial factoring, with the sieve and the audit.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use residuum::Device;
use residuum::factor::{self, Error, Job, MAX_BITS, Observer, Progress, Search, Settings, Tally};
use serde_json::{Value, json};

use super::BudgetOption;
use super::peer::{Factorer, Peer, PeerOptions, Rivals};
use super::report::{self, table};
use super::stopwatch::Stopwatch;
use crate::cli::console::Console;
use crate::cli::factor::{KernelChoice, exponent, kernel};
use crate::cli::failure::{Failure, Result};
use crate::cli::options::DeviceChoice;
use crate::cli::signals::StopSignal;
use crate::cli::watcher::{Watcher, factoring_speed};

#[derive(clap::Args)]
pub struct Args {
    /// The exponent
    #[arg(long, value_name = "P", default_value = "140000041", value_parser = exponent)]
    exponent: u64,

    /// The bit levels: 75 is from 2^75 to 2^76
    #[arg(long, value_name = "BITS,...", value_delimiter = ',', default_value = "72,75")]
    #[arg(value_parser = clap::value_parser!(u32).range(..i64::from(MAX_BITS)))]
    levels: Vec<u32>,

    /// auto, mixed, fp64, int32 or int24
    #[arg(long, default_value = "auto", value_parser = kernel)]
    kernel: KernelChoice,

    #[command(flatten)]
    budget: BudgetOption,

    #[command(flatten)]
    device: DeviceChoice,

    #[command(flatten)]
    peers: PeerOptions<Factorer>,
}

struct Row<'a> {
    from: u32,
    ours: Figure,
    rivals: Rivals<'a, Factorer>,
}

struct Figure {
    /// For one GHz-day.
    seconds: f64,
    /// Opening the device, and compiling and timing its kernels.
    start_up: Duration,
    kernel: String,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let peers = args.peers.peers(&[args.exponent])?;
    let level = |&from: &u32| match Search::bits(args.exponent, from, from + 1)? {
        search if search.candidates() > 0 => Ok(search),
        _ => Err(Failure::BadRequest(format!("level {from} has no candidates to time"))),
    };
    let searches = args.levels.iter().map(level).collect::<Result<Vec<_>>>()?;
    let stop = StopSignal::install()?;
    let device = match args.device.named()? {
        Some(device) => device,
        None => {
            let longest = searches.iter().max_by_key(|search| search.candidates());
            let job = Job::whole(longest.expect("clap requires a level").clone());
            let watcher = &mut Watcher::new("bench", console, stop.clone());
            job.fastest_device(args.device.threads, watcher)?
        }
    };
    let stopwatch = args.budget.stopwatch(&device, stop);

    let mut rows = Vec::new();
    for (&from, search) in args.levels.iter().zip(&searches) {
        let row = measure_level(args, (from, search), &peers, &device, &stopwatch)?;
        console.note(format_args!("{search}: {}", factoring_speed(rate(row.ours.seconds))));
        rows.push(row);
    }
    let text =
        table(["bits", "GHz-days a day", "start-up s", "kernel", "peers"], rows.iter().map(cells));
    let json =
        json!({ "exponent": args.exponent, "rows": Value::from_iter(rows.iter().map(to_json)) });
    report::print(console, "factor", &device, &format!("M{}{text}", args.exponent), json)?;
    Rivals::require_sound(rows.iter().map(|row| (format!("level {}", row.from), &row.rivals)))
}

/// We run before and after each round of the peers, so that all meet the same conditions.
fn measure_level<'a>(
    args: &Args,
    (from, search): (u32, &Search),
    peers: &'a [Peer<Factorer>],
    device: &Device,
    stopwatch: &Stopwatch,
) -> Result<Row<'a>> {
    let ours = || measure(search, args.kernel, device, stopwatch);
    let mut row = Row { from, ours: ours()?, rivals: Rivals::new(peers) };
    for _ in (0..args.peers.rounds).filter(|_| !peers.is_empty()) {
        let search = |peer: &Peer<_>| peer.search((args.exponent, from), device, stopwatch);
        row.rivals.take_turns(stopwatch, search)?;
        row.ours = std::cmp::min_by(row.ours, ours()?, |a, b| a.seconds.total_cmp(&b.seconds));
    }
    Ok(row)
}

/// Runs the start of a search, or all of one that is shorter than the budget.
fn measure(
    search: &Search,
    method: KernelChoice,
    device: &Device,
    stopwatch: &Stopwatch,
) -> Result<Figure> {
    let (mut tally, mut timer) = (Tally::default(), Timer { stopwatch, latest: None });
    let (settings, started) = (Settings { method, ..Settings::default() }, Instant::now());
    match factor::run(search, &mut tally, device, &settings, &mut timer) {
        Ok(()) | Err(Error::Stopped) => stopwatch.go_on()?,
        Err(error) => return Err(error.into()),
    }
    if tally.faults() > 0 {
        return Err(Failure::Failed(format!("{search}: a kernel failed its audit on {device}")));
    }
    let whole = || (started, search.ghz_days() / started.elapsed().as_secs_f64());
    let (began, ghz_days_per_second) = timer.latest.unwrap_or_else(whole);
    Ok(Figure {
        seconds: ghz_days_per_second.recip(),
        start_up: began.saturating_duration_since(started),
        kernel: tally.kernels().join("+"),
    })
}

/// Stops a search once its kernel has worked for the budget.
struct Timer<'a> {
    stopwatch: &'a Stopwatch,
    /// When the kernel began, and its GHz-days a second since then.
    latest: Option<(Instant, f64)>,
}

impl Observer for Timer<'_> {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        let mut worked = Duration::ZERO;
        if let Some((speed, rate)) = progress.candidates_per_second.zip(progress.ghz_days_per_day())
        {
            worked = Duration::from_secs_f64(progress.tally.done() as f64 / speed);
            self.latest = Some((Instant::now() - worked, rate / 86_400.0));
        }
        let goes_on = worked < self.stopwatch.budget() && self.stopwatch.go_on().is_ok();
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// GHz-days a day, from the seconds for one.
fn rate(seconds: f64) -> f64 {
    86_400.0 / seconds
}

fn cells(Row { from, ours, rivals }: &Row) -> [String; 5] {
    let figure = |seconds| format!("{:.1}", rate(seconds));
    [
        format!("{from}..{}", from + 1),
        figure(ours.seconds),
        format!("{:.2}", ours.start_up.as_secs_f64()),
        ours.kernel.clone(),
        rivals.describe(ours.seconds, figure),
    ]
}

fn to_json(Row { from, ours, rivals }: &Row) -> Value {
    json!({
        "bits": [from, from + 1],
        "ghz_days_per_day": rate(ours.seconds),
        "start_up_seconds": ours.start_up.as_secs_f64(),
        "kernel": ours.kernel,
        "peers": rivals.to_json(ours.seconds, "ghz_days_per_day", rate),
    })
}
