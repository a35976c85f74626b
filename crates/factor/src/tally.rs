//! The state of a search.

use std::collections::BTreeSet;
use std::time::Duration;

use residuum_job::{Checksummed, Progress, Redundant};
use residuum_word::prime_factors;
use serde::{Deserialize, Serialize};

use crate::{Error, Method, Result, Search};

/// How far a search has come, and what it has found. The default is its start.
///
/// A tally outlasts a flipped bit in memory, and [`check`](Self::check) finds one in a saved copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tally(pub(crate) Redundant<State>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    pub done: u128,
    /// The divisors as they were found, so some may be composite.
    pub divisors: BTreeSet<u128>,
    #[serde(rename = "legs")]
    uses: Vec<KernelUse>,
    elapsed: Duration,
    faults: u64,
    checksum: Option<u32>,
}

/// Where a kernel began to work on a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct KernelUse {
    from: u128,
    device: String,
    kernel: String,
}

impl Checksummed for State {
    fn figures(&self) -> Vec<u128> {
        let mut figures = vec![self.done];
        figures.extend(&self.divisors);
        for KernelUse { from, device, kernel } in &self.uses {
            figures.extend(device.bytes().chain(kernel.bytes()).map(u128::from).chain([*from]));
        }
        figures
    }

    fn checksum(&mut self) -> &mut Option<u32> {
        &mut self.checksum
    }
}

impl State {
    fn first_use(&self, device: &str, kernel: &str) -> Option<u128> {
        Some(self.uses.iter().find(|it| it.device == device && it.kernel == kernel)?.from)
    }
}

impl Tally {
    /// The candidates done, of [`Search::candidates`].
    pub fn done(&self) -> u128 {
        self.0.get().done
    }

    /// The divisors so far, which may be composite.
    pub fn divisors(&self) -> impl Iterator<Item = u128> {
        self.0.get().divisors.iter().copied()
    }

    /// The time spent, in this run and earlier ones.
    pub fn elapsed(&self) -> Duration {
        self.0.get().elapsed
    }

    /// The audits that failed.
    pub fn faults(&self) -> u64 {
        self.0.get().faults
    }

    /// The names of the kernels whose work stands, in order of name; `host` is the host's own loop.
    pub fn kernels(&self) -> Vec<&str> {
        Vec::from_iter(BTreeSet::from_iter(self.0.get().uses.iter().map(|it| it.kernel.as_str())))
    }

    /// Checks a tally that was read from somewhere, and confirms each divisor in it afresh.
    pub fn check(&self, search: &Search) -> Result<()> {
        let (State { done, uses, .. }, total) = (self.0.get(), search.candidates());
        let reason = if !self.0.is_sound() {
            "it was damaged in memory or on its way to a file".to_owned()
        } else if let Some(q) = self.divisors().find(|&q| !search.is_answer(q)) {
            format!("{q} is no divisor in its range")
        } else if *done > total {
            format!("it counts {done} candidates of {total}")
        } else if uses.iter().any(|it| it.from > *done) {
            "it names a kernel for work that is not done".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::BadTally(reason))
    }

    /// The search's answer: the prime factors of its divisors, confirmed and in ascending order.
    /// The factors of a composite divisor may lie below the range.
    ///
    /// Fails unless every candidate is accounted for.
    pub fn factors(&self, search: &Search) -> Result<Vec<u128>> {
        self.check(search)?;
        match search.candidates() - self.done() {
            0 => Ok(Vec::from_iter(BTreeSet::from_iter(self.divisors().flat_map(prime_factors)))),
            left => Err(Error::BadTally(format!("{left} candidates are not done"))),
        }
    }

    /// The progress of a search with `total` candidates and this credit, at its speed so far.
    pub(crate) fn progress(&self, total: u128, ghz_days: f64) -> Progress {
        // Rounding must not make an unfinished search look finished.
        let part = (self.done() as f64 / total as f64).min(1_f64.next_down());
        Progress {
            ghz_days: Some(ghz_days),
            divisors: self.divisors().map(|q| q.to_string()).collect(),
            errors: self.faults(),
            ..Progress::steady(if self.done() < total { part } else { 1.0 }, self.elapsed())
        }
    }

    /// Takes in further candidates that are done, and divisors. Gives the divisors that are new.
    pub(crate) fn advance(&mut self, candidates: u128, divisors: &[u128]) -> Vec<u128> {
        self.0.update(|state| {
            state.done += candidates;
            divisors.iter().copied().filter(|&q| state.divisors.insert(q)).collect()
        })
    }

    pub(crate) fn add_time(&mut self, time: Duration) {
        self.0.update(|state| state.elapsed = state.elapsed.saturating_add(time));
    }

    /// Notes which devices do the next candidates, and by which method; with none, by the host.
    pub(crate) fn begin(&mut self, kernels: impl IntoIterator<Item = (String, Option<Method>)>) {
        let kernels = Vec::from_iter(kernels);
        self.0.update(|state| {
            let from = state.done;
            state.uses.retain(|it| it.from < from);
            for (device, method) in &kernels {
                let kernel = method.map_or_else(|| "host".to_owned(), |method| method.to_string());
                if state.first_use(device, &kernel).is_none() {
                    state.uses.push(KernelUse { from, device: device.clone(), kernel });
                }
            }
        });
    }

    pub(crate) fn has_used(&self, device: &str, method: Method) -> bool {
        self.0.get().first_use(device, &method.to_string()).is_some()
    }

    /// Goes back to where a kernel was first used on a device. The audit sees only a sample, so one
    /// fault that it caught stands for many that it did not.
    pub(crate) fn disown(&mut self, device: &str, method: Method) {
        self.0.update(|state| {
            state.faults = state.faults.saturating_add(1);
            if let Some(from) = state.first_use(device, &method.to_string()) {
                state.done = from;
                state.uses.retain(|it| it.from < from);
            }
        });
    }
}
