//! The best runs of the peers on one piece of work.

use serde_json::{Value, json};

use super::{Peer, Program};
use crate::cli::bench::stopwatch::Stopwatch;
use crate::cli::failure::{Failure, Result};

/// A peer's sound run.
pub struct Run {
    pub version: String,
    pub arguments: Vec<String>,
    /// Its time for the work that ours is for.
    pub seconds: f64,
}

/// A peer's fastest run, or why the first that went wrong did.
type Outcome = Result<Run, String>;

/// Each peer with its outcome, once it has run.
pub struct Rivals<'a, P>(Vec<(&'a Peer<P>, Option<Outcome>)>);

impl<'a, P: Program> Rivals<'a, P> {
    pub fn new(peers: impl IntoIterator<Item = &'a Peer<P>>) -> Self {
        Self(peers.into_iter().map(|peer| (peer, None)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Runs each peer once, unless it has failed before. Only a stop is an error.
    pub fn take_turns(
        &mut self,
        stopwatch: &Stopwatch,
        run: impl Fn(&Peer<P>) -> Outcome,
    ) -> Result {
        for (peer, best) in &mut self.0 {
            *best = Some(match best.take() {
                None => run(peer),
                Some(best) => best.and_then(|best| {
                    run(peer).map(|new| if new.seconds < best.seconds { new } else { best })
                }),
            });
            stopwatch.go_on()?;
        }
        Ok(())
    }

    fn outcomes(&self) -> impl Iterator<Item = (&Peer<P>, &Outcome)> {
        self.0.iter().filter_map(|(peer, best)| Some((*peer, best.as_ref()?)))
    }

    /// For a table, with each time as `figure` writes it.
    pub fn describe(&self, our_seconds: f64, figure: impl Fn(f64) -> String) -> String {
        let parts = self.outcomes().map(|(peer, outcome)| match outcome {
            Ok(Run { version, seconds, .. }) => {
                let (title, ratio) = (format!("{peer} {version}"), seconds / our_seconds);
                format!("{}: {}, ratio {ratio:.2}", title.trim_end(), figure(*seconds))
            }
            Err(_) => format!("{peer}: failed"),
        });
        if self.is_empty() { "-".to_owned() } else { Vec::from_iter(parts).join("; ") }
    }

    /// The same for JSON, where the figure is the field `name`.
    pub fn to_json(&self, our_seconds: f64, name: &str, figure: impl Fn(f64) -> f64) -> Value {
        let objects = self.outcomes().map(|(peer, outcome)| match outcome {
            Ok(run) => json!({
                "name": peer.to_string(),
                "version": run.version,
                "arguments": run.arguments,
                name: figure(run.seconds),
                "ratio": run.seconds / our_seconds,
            }),
            Err(why) => json!({ "name": peer.to_string(), "error": why }),
        });
        objects.collect()
    }

    /// Fails if any peer did, at any of these pieces of work.
    pub fn require_sound(all: impl IntoIterator<Item = (String, &'a Self)>) -> Result {
        let mut faults = Vec::new();
        for (work, rivals) in all {
            for (peer, outcome) in rivals.outcomes() {
                faults.extend(outcome.as_ref().err().map(|why| format!("{peer} at {work}: {why}")));
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(Failure::Failed(faults.join("\n"))) }
    }
}
