//! Programs that test Mersenne numbers, held to the same residue as ours.

use clap::ValueEnum;
use residuum::Device;
use residuum::mersenne::Res64;
use serde_json::{Value, json};

use super::{Peer, mlucas, process, prpll};
use crate::cli::bench::Setup;
use crate::cli::bench::squaring::Squarings;
use crate::cli::failure::Result;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Tester {
    Prpll,
    Mlucas,
}

/// What a peer is asked to do.
pub struct Request<'a> {
    pub exponent: u64,
    /// As many as fit the budget. A peer takes the nearest count that it allows.
    pub iterations: u64,
    pub device: &'a Device,
    /// The user's arguments, which come last.
    pub tuning: Vec<String>,
}

/// What a peer's output says.
#[derive(Debug, PartialEq)]
pub struct Reading {
    pub version: String,
    pub plan: String,
    /// Its best time for an iteration.
    pub seconds: f64,
    /// The iteration at which it had `res64`.
    pub iteration: u64,
    pub res64: Res64,
}

/// A peer's run, beside our residue at the same iteration.
pub struct Comparison {
    pub reading: Reading,
    arguments: Vec<String>,
    our_res64: Res64,
}

/// A peer's runs at one exponent.
pub struct Trial<'a> {
    peer: &'a Peer,
    exponent: u64,
    /// The fastest run so far, or the first that went wrong.
    best: Option<Result<Comparison, String>>,
}

impl Peer {
    fn arguments(&self, exponent: u64, iterations: u64, device: &Device) -> Vec<String> {
        let request = Request { exponent, iterations, device, tuning: self.tuning(Some(exponent)) };
        let flags = match self.program {
            Tester::Prpll => prpll::flags(&request),
            Tester::Mlucas => mlucas::flags(&request),
        };
        let flags = flags.into_iter().flat_map(|(flag, value)| [flag.into(), value.to_string()]);
        flags.chain(request.tuning).collect()
    }

    fn read(&self, output: &str, exponent: u64) -> Result<Reading, String> {
        let reading = match self.program {
            Tester::Prpll => prpll::read(output, exponent),
            Tester::Mlucas => mlucas::read(output, exponent),
        };
        // A time of zero is a run too short for the peer's clock.
        let is_sound = |it: &Reading| it.seconds.is_normal() && it.iteration <= exponent;
        let why = "its output has no timing of a sound run at this exponent";
        reading.filter(is_sound).ok_or_else(|| process::with_last_lines(why, output))
    }
}

impl<'a> Trial<'a> {
    pub fn new(peer: &'a Peer, exponent: u64) -> Self {
        Self { peer, exponent, best: None }
    }

    /// Runs the peer once, unless it has failed before. Only our own failure is an error.
    pub fn run(&mut self, setup: &Setup, our_seconds: f64, ours: &mut Squarings) -> Result {
        let (peer, exponent) = (self.peer, self.exponent);
        let earlier = match &self.best {
            Some(Ok(best)) if best.agrees() => Some(best),
            Some(_) => return Ok(()),
            None => None,
        };
        let arguments = earlier.map(|best| best.arguments.clone()).unwrap_or_else(|| {
            let iterations = (setup.stopwatch.budget().as_secs_f64() / our_seconds) as u64;
            peer.arguments(exponent, iterations, &setup.device)
        });
        setup.console.note(format_args!("M{exponent}: running {peer} {}", arguments.join(" ")));
        let output = peer.run(&arguments, &setup.stopwatch);
        setup.stopwatch.go_on()?;
        let reading = match output.and_then(|output| peer.read(&output, exponent)) {
            Ok(reading) => reading,
            Err(why) => {
                self.best = Some(Err(why));
                return Ok(());
            }
        };

        let our_res64 = match earlier {
            Some(best) if best.reading.iteration == reading.iteration => best.our_res64,
            _ => ours.res64_after(reading.iteration)?,
        };
        let run = Comparison { reading, arguments, our_res64 };
        if !run.agrees() || earlier.is_none_or(|best| run.reading.seconds < best.reading.seconds) {
            self.best = Some(Ok(run));
        }
        Ok(())
    }

    pub fn best(self) -> Result<Comparison, String> {
        self.best.expect("there is at least one round")
    }
}

impl Comparison {
    pub fn agrees(&self) -> bool {
        self.reading.res64 == self.our_res64
    }

    /// The peer's time for an iteration, unless the residues differ.
    pub fn seconds(&self) -> Option<f64> {
        self.agrees().then_some(self.reading.seconds)
    }

    /// How the residues differ, if they do.
    pub fn fault(&self) -> Option<String> {
        let (Reading { iteration, res64, .. }, ours) = (&self.reading, self.our_res64);
        (!self.agrees())
            .then(|| format!("res64 {res64} at iteration {iteration}, but ours is {ours}"))
    }

    pub fn fields(&self, our_seconds: f64) -> Value {
        json!({
            "version": self.reading.version,
            "arguments": self.arguments,
            "plan": self.reading.plan,
            "us_per_iteration": self.seconds().map(|seconds| seconds * 1e6),
            "ratio": self.seconds().map(|seconds| seconds / our_seconds),
            "iteration": self.reading.iteration,
            "res64": self.reading.res64,
            "agrees": self.agrees(),
        })
    }
}
