//! The time of an iteration against the exponent, beside the peers'.

use std::path::PathBuf;

use residuum::mersenne::smallest_divisor;
use serde_json::{Value, json};

use super::chart::{self, Series};
use super::peer::{Comparison, Peer, PeerOptions, Trial};
use super::report::{self, mebibytes, microseconds, table};
use super::squaring::{Measured, Squarings};
use super::{Setup, SetupOptions};
use crate::cli::failure::{Failure, Result};
use crate::cli::test::joined;
use crate::cli::watcher::speed;

#[derive(clap::Args)]
pub struct CurveOptions {
    /// Draw time against exponent in this file
    #[arg(long, value_name = "FILE.svg", value_parser = chart::path)]
    chart: Option<PathBuf>,

    #[command(flatten)]
    pub setup: SetupOptions,

    #[command(flatten)]
    peers: PeerOptions,
}

pub struct Curve<'a> {
    options: &'a CurveOptions,
    setup: &'a Setup<'a>,
    peers: Vec<Peer>,
    points: Vec<Point>,
}

struct Point {
    ours: Measured,
    /// For each peer, its figure or why there is none.
    theirs: Vec<Result<Comparison, String>>,
}

impl<'a> Curve<'a> {
    /// Refuses what cannot be run before it measures anything.
    pub fn measure(options: &'a CurveOptions, setup: &'a Setup, exponents: &[u64]) -> Result<Self> {
        let peers = options.peers.peers(exponents)?;
        for &exponent in exponents {
            setup.plan(exponent)?;
            if !peers.is_empty() && smallest_divisor(exponent)?.is_some() {
                let message = format!("peers take only prime exponents, and {exponent} is not one");
                return Err(Failure::BadRequest(message));
            }
        }
        let mut curve = Self { options, setup, peers, points: Vec::new() };
        for &exponent in exponents {
            let point = curve.measure_point(exponent)?;
            setup.console.note(format_args!("M{exponent}: {}", speed(point.ours.timing.seconds)));
            curve.points.push(point);
        }
        Ok(curve)
    }

    /// We run before and after each round of the peers, so that all meet the same conditions.
    fn measure_point(&self, exponent: u64) -> Result<Point> {
        let rounds = if self.peers.is_empty() { 0 } else { self.options.peers.rounds };
        let mut squarings = Squarings::open(self.setup, exponent)?;
        let mut seconds = squarings.take_turn(rounds + 1)?;
        let mut trials: Vec<_> = self.peers.iter().map(|peer| Trial::new(peer, exponent)).collect();
        for _ in 0..rounds {
            for trial in &mut trials {
                trial.run(self.setup, seconds, &mut squarings)?;
            }
            seconds = squarings.take_turn(rounds + 1)?;
        }
        let theirs = trials.into_iter().map(Trial::best).collect();
        Ok(Point { ours: squarings.check()?, theirs })
    }

    /// Each exponent with our time.
    pub fn times(&self) -> Vec<(u64, f64)> {
        self.points.iter().map(|point| (point.ours.exponent, point.ours.timing.seconds)).collect()
    }

    /// Prints the curve and a suite's `remarks` and `fields`, and draws the chart. Only then does
    /// it fail for a peer that did.
    pub fn report(&self, suite: &str, remarks: &[String], fields: Value) -> Result {
        let mut sections = vec![self.our_table()];
        sections.extend((0..self.peers.len()).map(|peer| self.peer_table(peer)));
        sections.extend((!remarks.is_empty()).then(|| format!("\n{}", remarks.join("\n"))));
        let rows: Vec<_> = self.points.iter().map(|point| self.row(point)).collect();
        let json = joined([json!({ "rows": rows }), fields]);
        let Setup { console, device, .. } = self.setup;
        report::print(console, suite, device, &sections.join("\n"), json)?;
        if let Some(path) = &self.options.chart {
            chart::draw(path, &report::describe(device), &self.series())?;
        }

        let mut faults = Vec::new();
        for Point { ours, theirs } in &self.points {
            for (peer, outcome) in self.peers.iter().zip(theirs) {
                let fault = outcome.as_ref().map_or_else(|why| Some(why.clone()), |it| it.fault());
                faults.extend(fault.map(|why| format!("{peer} at M{}: {why}", ours.exponent)));
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(Failure::Failed(faults.join("\n"))) }
    }

    fn our_table(&self) -> String {
        let headings =
            ["exponent", "µs/iteration", "estimate", "best of", "start-up s", "MiB", "plan"];
        let rows = self.points.iter().map(|Point { ours, .. }| {
            [
                ours.exponent.to_string(),
                microseconds(ours.timing.seconds),
                microseconds(ours.plan.estimated_seconds()),
                format!("{} × {}", ours.timing.repeats, ours.timing.batch),
                format!("{:.3}", (ours.planning + ours.start_up).as_secs_f64()),
                mebibytes(ours.memory_bytes()),
                ours.plan.to_string(),
            ]
        });
        table(headings, rows)
    }

    fn peer_table(&self, peer: usize) -> String {
        let rows = self.points.iter().map(|Point { ours, theirs }| {
            let outcome = theirs[peer].as_ref().ok();
            let [time, ratio] = match outcome.and_then(Comparison::seconds) {
                Some(time) => [microseconds(time), format!("{:.2}", time / ours.timing.seconds)],
                None => ["-", "-"].map(str::to_owned),
            };
            let (res64, plan) = match outcome {
                Some(it) if it.agrees() => ("agrees", it.reading.plan.as_str()),
                Some(it) => ("DIFFERS", it.reading.plan.as_str()),
                None => ("-", "failed"),
            };
            [ours.exponent.to_string(), time, ratio, res64.to_owned(), plan.to_owned()]
        });
        let table = table(["exponent", "µs/iteration", "over ours", "res64", "plan"], rows);
        format!("\npeer: {}{table}", self.peer_title(peer))
    }

    /// A peer's name and version.
    fn peer_title(&self, peer: usize) -> String {
        let ran = self.points.iter().find_map(|point| point.theirs[peer].as_ref().ok());
        let version = ran.map_or("(no run succeeded)", |it| &it.reading.version);
        format!("{} {version}", self.peers[peer])
    }

    fn row(&self, Point { ours, theirs }: &Point) -> Value {
        let peers = self.peers.iter().zip(theirs).map(|(peer, outcome)| {
            let fields = match outcome {
                Ok(comparison) => comparison.fields(ours.timing.seconds),
                Err(why) => json!({ "error": why }),
            };
            joined([json!({ "name": peer.to_string() }), fields])
        });
        json!({
            "exponent": ours.exponent,
            "us_per_iteration": ours.timing.seconds * 1e6,
            "estimated_us": ours.plan.estimated_seconds() * 1e6,
            "batch": ours.timing.batch,
            "repeats": ours.timing.repeats,
            "planning_seconds": ours.planning.as_secs_f64(),
            "start_up_seconds": ours.start_up.as_secs_f64(),
            "memory_bytes": ours.memory_bytes(),
            "engine": ours.plan.engine().to_string(),
            "words": ours.plan.words(),
            "plan": ours.plan.to_string(),
            "peers": peers.collect::<Vec<_>>(),
        })
    }

    fn series(&self) -> Vec<Series> {
        let name = concat!("residuum ", env!("CARGO_PKG_VERSION")).to_owned();
        let theirs = (0..self.peers.len()).map(|peer| {
            let time = |point: &Point| {
                Some((point.ours.exponent, point.theirs[peer].as_ref().ok()?.seconds()?))
            };
            let times = self.points.iter().filter_map(time).collect();
            Series { name: self.peer_title(peer), times }
        });
        [Series { name, times: self.times() }].into_iter().chain(theirs).collect()
    }
}
