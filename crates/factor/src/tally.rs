//! The state of a search.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, Method, Result, Search, host};

/// How far a search has come, and what it has found. The default is its start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub(crate) done: u128,
    /// As found, so some may be composite.
    pub(crate) divisors: BTreeSet<u128>,
    legs: Vec<Leg>,
    pub(crate) elapsed: Duration,
    pub(crate) faults: u64,
}

/// Where a kernel began to work on a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Leg {
    from: u128,
    device: String,
    kernel: String,
}

impl Tally {
    /// The candidates done, of [`Search::candidates`].
    pub fn done(&self) -> u128 {
        self.done
    }

    /// The divisors so far, which may be composite.
    pub fn divisors(&self) -> impl Iterator<Item = u128> {
        self.divisors.iter().copied()
    }

    /// The time spent, in this run and earlier ones.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The audits that failed.
    pub fn faults(&self) -> u64 {
        self.faults
    }

    /// The names of the kernels whose work stands, in order of name; `host` is the host's own loop.
    pub fn kernels(&self) -> Vec<&str> {
        BTreeSet::from_iter(self.legs.iter().map(|leg| leg.kernel.as_str())).into_iter().collect()
    }

    /// Checks a tally that was read from somewhere, and confirms each divisor in it afresh.
    pub fn check(&self, search: &Search) -> Result<()> {
        let total = search.candidates();
        if let Some(q) = self.divisors.iter().find(|&&q| !search.is_answer(q)) {
            Err(Error::BadTally(format!("{q} is no divisor in its range")))
        } else if self.done > total {
            Err(Error::BadTally(format!("it counts {} candidates of {total}", self.done)))
        } else if self.legs.iter().any(|leg| leg.from > self.done) {
            Err(Error::BadTally("it names a kernel for work that is not done".to_owned()))
        } else {
            Ok(())
        }
    }

    /// The search's answer: the prime factors of its divisors, confirmed and in ascending order.
    /// Those of a composite divisor may lie below the range.
    ///
    /// Fails unless every candidate is accounted for.
    pub fn factors(&self, search: &Search) -> Result<Vec<u128>> {
        self.check(search)?;
        match search.candidates() - self.done {
            0 => Ok(Vec::from_iter(BTreeSet::from_iter(self.divisors().flat_map(host::split)))),
            left => Err(Error::BadTally(format!("{left} candidates are not done"))),
        }
    }

    /// Notes which devices do the next candidates, and by which method; with none, by the host.
    pub(crate) fn begin_legs(&mut self, hands: impl IntoIterator<Item = (String, Option<Method>)>) {
        self.legs.retain(|leg| leg.from < self.done);
        for (device, method) in hands {
            let kernel = method.map_or_else(|| "host".to_owned(), |method| method.to_string());
            if self.first_use(&device, &kernel).is_none() {
                self.legs.push(Leg { from: self.done, device, kernel });
            }
        }
    }

    fn first_use(&self, device: &str, kernel: &str) -> Option<u128> {
        Some(self.legs.iter().find(|leg| leg.device == device && leg.kernel == kernel)?.from)
    }

    /// Goes back to where a kernel was first used on a device. The audit sees only a sample, so one
    /// fault that it caught stands for many that it did not.
    pub(crate) fn disown(&mut self, device: &str, method: Method) {
        self.faults = self.faults.saturating_add(1);
        if let Some(from) = self.first_use(device, &method.to_string()) {
            self.done = from;
            self.legs.retain(|leg| leg.from < from);
        }
    }
}
