//! Other programs, run beside ours and held to the same residue.

mod mlucas;
mod process;
mod prpll;

use std::fmt;
use std::path::{self, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use residuum::Device;
use residuum::mersenne::Res64;
use serde_json::{Value, json};

use super::Setup;
use super::squaring::Squarings;
use crate::cli::failure::{Failure, Result};
use crate::cli::numbers;

#[derive(clap::Args)]
#[command(next_help_heading = "Peers")]
pub struct PeerOptions {
    /// Also run this program: NAME is prpll or mlucas
    #[arg(long, value_name = "NAME=PATH", value_parser = located)]
    peer: Vec<(Program, PathBuf)>,

    /// More arguments for a peer, such as its tuned settings; with @P, for that exponent only
    #[arg(long, value_name = "NAME[@P]=ARGS", value_parser = tuning)]
    peer_args: Vec<Tuning>,

    /// How often each peer runs at each exponent, in turn with us
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100))]
    pub rounds: u32,

    /// End a peer's run after this long
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = numbers::duration)]
    peer_time_limit: Duration,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Program {
    Prpll,
    Mlucas,
}

#[derive(Clone)]
struct Tuning {
    program: Program,
    exponent: Option<u64>,
    arguments: Vec<String>,
}

/// A program that the user has. It displays as its name.
pub struct Peer {
    program: Program,
    path: PathBuf,
    tunings: Vec<Tuning>,
    time_limit: Duration,
}

/// What a peer is asked to do.
struct Request<'a> {
    exponent: u64,
    /// As many as fit the budget. A peer takes the nearest count that it allows.
    iterations: u64,
    device: &'a Device,
    /// The user's arguments, which come last.
    tuning: Vec<String>,
}

/// What a peer's output says.
#[derive(Debug, PartialEq)]
pub struct Reading {
    pub version: String,
    pub plan: String,
    /// Its best time for an iteration.
    seconds: f64,
    /// The iteration at which it had `res64`.
    iteration: u64,
    res64: Res64,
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

impl PeerOptions {
    /// The peers for a run over `exponents`. Settings that no run would get are a mistake.
    pub fn peers(&self, exponents: &[u64]) -> Result<Vec<Peer>> {
        let count = |program| self.peer.iter().filter(|peer| peer.0 == program).count();
        let refuse = |message| Err(Failure::BadRequest(message));
        for Tuning { program, exponent, .. } in &self.peer_args {
            if count(*program) == 0 {
                return refuse(format!("--peer-args for {program} needs --peer {program}=PATH"));
            }
            if let Some(exponent) = exponent.filter(|exponent| !exponents.contains(exponent)) {
                return refuse(format!("--peer-args names {exponent}, which is not being timed"));
            }
        }
        if let Some((program, _)) = self.peer.iter().find(|peer| count(peer.0) > 1) {
            return refuse(format!("--peer names {program} twice"));
        }
        let peers = self.peer.iter().cloned().map(|(program, path)| {
            let tunings = self.peer_args.iter().filter(|it| it.program == program).cloned();
            Peer { program, path, tunings: tunings.collect(), time_limit: self.peer_time_limit }
        });
        Ok(peers.collect())
    }
}

impl Peer {
    fn arguments(&self, exponent: u64, iterations: u64, device: &Device) -> Vec<String> {
        let tunings_for = |which| self.tunings.iter().filter(move |it| it.exponent == which);
        let tunings = tunings_for(None).chain(tunings_for(Some(exponent)));
        let tuning = tunings.flat_map(|it| it.arguments.clone()).collect();
        let request = Request { exponent, iterations, device, tuning };
        let flags = match self.program {
            Program::Prpll => prpll::flags(&request),
            Program::Mlucas => mlucas::flags(&request),
        };
        let flags = flags.into_iter().flat_map(|(flag, value)| [flag.into(), value.to_string()]);
        flags.chain(request.tuning).collect()
    }

    fn read(&self, output: &str, exponent: u64) -> Result<Reading, String> {
        let reading = match self.program {
            Program::Prpll => prpll::read(output, exponent),
            Program::Mlucas => mlucas::read(output, exponent),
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
        let output = process::run(&peer.path, &arguments, peer.time_limit, &setup.stopwatch);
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

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no program is hidden").get_name())
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program.fmt(f)
    }
}

fn program(name: &str) -> Result<Program, String> {
    Program::from_str(name, true).map_err(|_| {
        let known: Vec<_> = Program::value_variants().iter().map(Program::to_string).collect();
        format!("unknown peer '{name}': the known ones are {}", known.join(", "))
    })
}

fn located(text: &str) -> Result<(Program, PathBuf), String> {
    let (name, path) = text.split_once('=').ok_or("write NAME=PATH")?;
    let program = program(name)?;
    // The peer runs in another folder.
    let file = path::absolute(path).ok().filter(|file| file.is_file());
    Ok((program, file.ok_or_else(|| format!("there is no file '{path}'"))?))
}

fn tuning(text: &str) -> Result<Tuning, String> {
    let (target, arguments) = text.split_once('=').ok_or("write NAME=ARGS or NAME@P=ARGS")?;
    let (name, exponent) = match target.split_once('@') {
        Some((name, exponent)) => (name, Some(numbers::exponent(exponent)?)),
        None => (target, None),
    };
    let arguments = shlex::split(arguments).ok_or("a quote is not closed")?;
    Ok(Tuning { program: program(name)?, exponent, arguments })
}
