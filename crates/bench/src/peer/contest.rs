//! The peers' runs on one piece of work, in turn with Residuum's so that all meet the same load.

use serde_json::{Map, Value, json};

use super::Peer;
use crate::Result;
use crate::report::{Report, or_dash};

/// What a peer's output says of one run.
#[derive(Default)]
pub struct Run {
    pub version: String,
    pub arguments: Vec<String>,
    /// The peer's time for the work that Residuum's time is for.
    pub seconds: f64,
    /// How the peer's result differs from Residuum's, if it does. The run then gives no figure.
    pub mismatch: Option<String>,
    /// More fields for the JSON.
    pub details: Map<String, Value>,
}

/// A run, or why it failed.
pub type Outcome = Result<Run, String>;

/// How a suite states a time.
pub struct Unit {
    /// The name of the figure in the JSON.
    pub field: &'static str,
    /// The figure for so many seconds.
    pub figure: fn(f64) -> f64,
    /// The text for so many seconds.
    pub text: fn(f64) -> String,
}

pub struct Contest<'a> {
    /// Each peer with its fastest run, or the first that went wrong.
    entries: Vec<(Peer<'a>, Option<Outcome>)>,
    rounds_left: u32,
    /// Residuum's turns: one before each round of the peers, and one after the last.
    pub turns: u32,
}

/// The time of a run, or why it does not count.
fn seconds(outcome: &Outcome) -> Result<f64, &String> {
    outcome.as_ref().and_then(|run| run.mismatch.as_ref().map_or(Ok(run.seconds), Err))
}

impl<'a> Contest<'a> {
    pub fn new(peers: impl Iterator<Item = Peer<'a>>) -> Self {
        let entries = Vec::from_iter(peers.map(|peer| (peer, None)));
        let rounds_left = entries.first().map_or(0, |entry| entry.0.bench.settings.peers.rounds);
        Self { entries, rounds_left, turns: rounds_left + 1 }
    }

    /// Runs each peer that has not gone wrong before, or returns `false` if all rounds are over.
    /// Only a stop or a failure of Residuum's own is an error.
    pub fn next_round(&mut self, run: &mut dyn FnMut(Peer) -> Result<Outcome>) -> Result<bool> {
        let Some(rounds_left) = self.rounds_left.checked_sub(1) else { return Ok(false) };
        self.rounds_left = rounds_left;
        for (peer, best) in &mut self.entries {
            let Ok(to_beat) = best.as_ref().map_or(Ok(f64::INFINITY), seconds) else { continue };
            let outcome = run(*peer)?;
            peer.bench.stopwatch.go_on()?;
            if !seconds(&outcome).is_ok_and(|seconds| seconds >= to_beat) {
                *best = Some(outcome);
            }
        }
        Ok(true)
    }

    fn outcomes(&self) -> impl Iterator<Item = (&'a str, &Outcome)> {
        self.entries.iter().filter_map(|(peer, best)| Some((peer.name, best.as_ref()?)))
    }

    /// The name, version and time of each peer that has a figure.
    pub fn figures(&self) -> impl Iterator<Item = (String, f64)> {
        self.outcomes().filter_map(|(name, outcome)| {
            let title = format!("{name} {}", outcome.as_ref().ok()?.version);
            Some((title.trim_end().to_owned(), seconds(outcome).ok()?))
        })
    }

    /// The peers' figures as a cell and as JSON. Their faults at this `work` go to the report.
    pub fn results(
        &self,
        work: &str,
        ours: f64,
        unit: &Unit,
        report: &mut Report,
    ) -> (String, Value) {
        let mut cell = Vec::from_iter(self.figures().map(|(title, seconds)| {
            format!("{title}: {}, ratio {:.2}", (unit.text)(seconds), seconds / ours)
        }));
        let mut objects = Vec::new();
        for (name, outcome) in self.outcomes() {
            if let Err(why) = seconds(outcome) {
                cell.push(format!("{name}: failed"));
                report.faults.push(format!("{name} at {work}: {why}"));
            }
            let mut object = json!({ "name": name });
            match outcome {
                Err(why) => object["error"] = json!(why),
                Ok(run) => {
                    let seconds = seconds(outcome).ok();
                    object["version"] = json!(run.version);
                    object["arguments"] = json!(run.arguments);
                    object[unit.field] = json!(seconds.map(unit.figure));
                    object["ratio"] = json!(seconds.map(|seconds| seconds / ours));
                    run.details.iter().for_each(|(key, value)| object[key] = value.clone());
                }
            }
            objects.push(object);
        }
        (or_dash(Some(cell.join("; "))), objects.into())
    }
}
