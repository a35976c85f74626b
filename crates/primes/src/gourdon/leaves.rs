//! The tables that describe every leaf of a count. They are made on the host, for any device.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::composites::Composites;
use super::primes::PrimeTable;
use super::{PATTERN_PRIMES, Parameters, Run, Stage, a, b, c, d, easy};
use crate::cpu::Stencil;
use crate::divide::saturating;
use crate::sieving::{Host, SievingPrimes};
use crate::wheel::{SPAN, WHEEL_PRIMES};

/// A heavy term of the formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term {
    /// The easy leaves of the larger primes.
    A,
    /// The numbers that have two prime factors above y.
    B,
    /// The easy leaves of the smaller primes.
    C,
    /// The hard leaves.
    D,
}

impl Term {
    /// All four, in the order in which a count takes them.
    pub const ALL: [Self; 4] = [Self::A, Self::B, Self::C, Self::D];

    /// What its counts have before the sieve starts: the primes that have no bit, or nothing.
    pub(super) fn head_start(self) -> u64 {
        if self == Self::D { 0 } else { WHEEL_PRIMES.len() as u64 }
    }

    /// The word after its last leaf.
    pub(crate) fn end(self, parameters: &Parameters) -> u64 {
        match self {
            Self::A | Self::C => parameters.square_root() / SPAN + 1,
            Self::B => b::end(parameters),
            Self::D => d::end(parameters),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

pub struct Leaves {
    pub parameters: Parameters,
    pub sieving: SievingPrimes,
    pub primes: PrimeTable,
    pub composites: Composites,
    pub presieved: Stencil,
    pub stages: Vec<Stage>,
    /// The runs of C, then those of A.
    pub runs: Vec<Run>,
    first_of_a: usize,
    pub(super) easy_closed_forms: i128,
}

impl Leaves {
    pub fn new(parameters: Parameters, host: Host) -> Self {
        let primes = PrimeTable::new(parameters.y(), host);
        let composites = Composites::new(&primes, parameters.z(), host.threads);
        let of_c = c::places(&parameters, &primes);
        let places = of_c.start..a::places(&parameters, &primes).end;
        let (runs, easy_closed_forms) = easy::split_all(&parameters, &primes, places, host.threads);
        Self {
            sieving: SievingPrimes::new(Term::B.end(&parameters), host),
            presieved: Stencil::new(&PATTERN_PRIMES),
            stages: d::stages(&parameters, &primes, &composites),
            first_of_a: of_c.len(),
            parameters,
            primes,
            composites,
            runs,
            easy_closed_forms,
        }
    }

    pub fn end(&self, term: Term) -> u64 {
        term.end(&self.parameters)
    }

    /// The runs or stages that every piece of `term` may have to visit.
    pub fn families(&self, term: Term) -> usize {
        match term {
            Term::A | Term::C => self.runs_from(term, 0).len(),
            Term::B => 0,
            Term::D => self.stages.len(),
        }
    }

    /// No greater prime p has a leaf from word `first` on, because its m are greater than p.
    fn last_prime(&self, first: u64) -> u64 {
        saturating(self.parameters.x(), first * SPAN).isqrt()
    }

    /// Where the runs of A or C start.
    pub fn first_run(&self, term: Term) -> usize {
        if term == Term::A { self.first_of_a } else { 0 }
    }

    /// The runs of A or C that may have leaves from word `first` on.
    pub fn runs_from(&self, term: Term, first: u64) -> &[Run] {
        let (of_c, of_a) = self.runs.split_at(self.first_of_a);
        let (runs, last) = (if term == Term::A { of_a } else { of_c }, self.last_prime(first));
        &runs[..runs.partition_point(|run| u64::from(run.prime) <= last)]
    }

    /// The stages that may have leaves from word `first` on.
    pub fn stages_from(&self, first: u64) -> &[Stage] {
        let last = self.last_prime(first);
        &self.stages[..self.stages.partition_point(|stage| u64::from(stage.prime) <= last)]
    }
}
