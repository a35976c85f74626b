//! Other programs, run beside Residuum on the same work.

mod contest;
pub mod counter;
pub mod form_tester;
pub mod mfaktc;
mod mlucas;
mod process;
mod prpll;
pub mod tester;
mod transcript;

use std::path::{Path, PathBuf};
use std::time::Duration;

use residuum_device::{Api, Device};
use residuum_job::Error;

pub use self::contest::{Contest, Run, Unit};
pub use self::process::Invocation;
use crate::{Bench, Result};

/// The programs to run beside Residuum, and how to run them.
#[derive(Clone, Debug)]
pub struct Peers {
    /// The name of each program, in lower case, with its absolute path.
    pub programs: Vec<(String, PathBuf)>,
    /// More arguments for the programs, such as their tuned settings.
    pub arguments: Vec<PeerArguments>,
    /// How often each program runs for each figure. Its best run counts.
    pub rounds: u32,
    /// How long one run may take.
    pub time_limit: Duration,
}

/// Arguments that the user adds to a peer's own.
#[derive(Clone, Debug)]
pub struct PeerArguments {
    /// The peer's name, in lower case.
    pub name: String,
    /// The only exponent that the arguments are for, if they are not for all.
    pub exponent: Option<u64>,
    /// The arguments.
    pub arguments: Vec<String>,
}

impl Default for Peers {
    fn default() -> Self {
        let time_limit = Duration::from_secs(300);
        Self { programs: Vec::new(), arguments: Vec::new(), rounds: 1, time_limit }
    }
}

impl Peers {
    /// Refuses a peer that a suite does not know, and arguments that no run would get.
    pub(crate) fn check(&self, known: &[&str], exponents: &[u64]) -> Result {
        let count = |name: &str| self.programs.iter().filter(|peer| peer.0 == name).count();
        let refuse = |message| Err(Error::invalid(message));
        for (name, _) in &self.programs {
            if !known.contains(&name.as_str()) {
                let known = known.join(", ");
                return refuse(format!("unknown peer '{name}': this suite's peers are {known}"));
            }
            if count(name) > 1 {
                return refuse(format!("--peer names {name} twice"));
            }
        }
        for PeerArguments { name, exponent, .. } in &self.arguments {
            if count(name) == 0 {
                return refuse(format!("--peer-args for {name} needs --peer {name}=PATH"));
            }
            if let Some(exponent) = exponent.filter(|exponent| !exponents.contains(exponent)) {
                return refuse(format!("--peer-args names {exponent}, which is not being timed"));
            }
        }
        Ok(())
    }
}

/// One program, ready to run.
#[derive(Clone, Copy)]
pub struct Peer<'a> {
    pub name: &'a str,
    path: &'a Path,
    bench: &'a Bench<'a>,
}

impl<'a> Peer<'a> {
    /// Every program that the user named.
    pub fn all(bench: &'a Bench) -> impl Iterator<Item = Self> {
        bench.settings.peers.programs.iter().map(move |(name, path)| Self { name, path, bench })
    }

    /// The user's arguments for a run, with those for its exponent last.
    pub fn user_arguments(self, exponent: Option<u64>) -> Vec<String> {
        let mut given = Vec::from_iter(&self.bench.settings.peers.arguments);
        given.retain(|it| {
            it.name == self.name && (it.exponent.is_none() || it.exponent == exponent)
        });
        given.sort_by_key(|it| it.exponent);
        given.iter().flat_map(|it| it.arguments.clone()).collect()
    }

    /// CUDA's number for the benchmark's card, if that runs under CUDA.
    fn cuda_index(self) -> Option<usize> {
        let Device::Gpu(gpu) = &self.bench.device else { return None };
        (gpu.api == Api::Cuda).then_some(gpu.index)
    }
}

/// The arguments in a line of text, none of which has a space.
pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}
