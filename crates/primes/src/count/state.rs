//! What a count has done, as it is held in memory and saved.

use std::ops::Range;
use std::time::Duration;

use residuum_job::Checksummed;
use serde::{Deserialize, Serialize};

use crate::Fault;
use crate::gourdon::{Parameters, Tally, Term, decimal};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub parameters: Parameters,
    pub index: u32,
    pub shares: u32,
    /// Made by the first run.
    pub started: Option<Started>,
    #[serde(default)]
    pub faults: Vec<Fault>,
    pub checksum: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Started {
    /// Φ₀ + Σ, or all of a tiny count. Every share has it.
    #[serde(with = "decimal")]
    pub closed: i128,
    /// One for each of [`Term::ALL`]; none in a tiny count.
    pub sweeps: Vec<Sweep>,
    pub preparing: Duration,
    pub fraction: f64,
}

/// One term's part in a count, and how far it has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    pub start: u64,
    /// The words still to do.
    pub left: Range<u64>,
    /// The tally of the words that are done.
    pub tally: Tally,
    pub elapsed: Duration,
}

impl State {
    pub fn sweeps(&self) -> &[Sweep] {
        self.started.as_ref().map_or(&[], |started| &started.sweeps)
    }

    /// The first term that is unfinished, and its words that are left.
    pub fn next_work(&self) -> Option<(Term, Range<u64>)> {
        let left = self.sweeps().iter().map(|sweep| sweep.left.clone());
        Term::ALL.into_iter().zip(left).find(|(_, left)| !left.is_empty())
    }

    pub fn has_failed_audit(&self) -> bool {
        self.faults.iter().any(|fault| matches!(fault, Fault::Audit { .. }))
    }

    /// Whether the parameters and ranges are ones that a run can rely on.
    pub fn is_consistent(&self) -> bool {
        let Self { parameters, index, shares, started, .. } = self;
        let fits = |(sweep, term): (&Sweep, Term)| {
            [sweep.start, sweep.left.start, sweep.left.end, term.end(parameters)].is_sorted()
        };
        let terms = if parameters.is_tiny() || started.is_none() { 0 } else { Term::ALL.len() };
        parameters.is_valid()
            && index < shares
            && self.sweeps().len() == terms
            && self.sweeps().iter().zip(Term::ALL).all(fits)
    }
}

impl Checksummed for State {
    fn figures(&self) -> Vec<u128> {
        let Self { parameters, index, shares, started, .. } = self;
        let mut figures = vec![parameters.x(), parameters.y().into(), parameters.z().into()];
        figures.extend([*index, *shares, self.has_failed_audit().into()].map(u128::from));
        figures.extend(started.as_ref().map(|started| started.closed as u128));
        for Sweep { start, left, tally, .. } in self.sweeps() {
            figures.extend([*start, left.start, left.end].map(u128::from));
            figures.extend(tally.figures());
        }
        figures
    }

    fn checksum(&mut self) -> &mut Option<u32> {
        &mut self.checksum
    }
}
