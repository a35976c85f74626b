//! The tables that describe every leaf of a count. They are made on the host, for any device.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::composites::Composites;
use super::primes::PrimeTable;
use super::{PATTERN_PRIMES, Parameters, Run, SieveStage, a, b, c, d, easy};
use crate::divide::saturating;
use crate::host::Host;
use crate::sieve::{SievingPrimes, Stencil};
use crate::wheel::{SPAN, WHEEL_PRIMES};
use crate::{Error, Fault};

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
    /// The four terms, in the order in which a count takes them.
    pub const ALL: [Self; 4] = [Self::A, Self::B, Self::C, Self::D];

    /// What the term's counts have before the sieve starts: the primes that have no bit, or nothing.
    pub(crate) fn head_start(self) -> u64 {
        if self == Self::D { 0 } else { WHEEL_PRIMES.len() as u64 }
    }

    /// The word after the term's last leaf.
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
    pub stages: Vec<SieveStage>,
    /// The runs of C, then the runs of A.
    pub runs: Vec<Run>,
    first_of_a: usize,
    pub(super) easy_closed_forms: i128,
    checksum: u64,
}

impl Leaves {
    pub fn new(parameters: Parameters, host: &Host) -> Self {
        let primes = PrimeTable::new(parameters.y(), host);
        let composites = Composites::new(&primes, parameters.z(), host);
        let of_c = c::places(&parameters, &primes);
        let places = of_c.start..a::places(&parameters, &primes).end;
        let (runs, easy_closed_forms) = easy::split_all(&parameters, &primes, places, host);
        let mut leaves = Self {
            sieving: SievingPrimes::new(Term::B.end(&parameters), host),
            presieved: Stencil::new(&PATTERN_PRIMES),
            stages: d::stages(&parameters, &primes, &composites),
            first_of_a: of_c.len(),
            parameters,
            primes,
            composites,
            runs,
            easy_closed_forms,
            checksum: 0,
        };
        leaves.checksum = leaves.sum_of_tables(host);
        leaves
    }

    /// Fails if a bit of any table has flipped since the tables were made.
    pub fn check(&self, host: &Host) -> Result<(), Error> {
        Fault::unless_intact(self.sum_of_tables(host) == self.checksum, "the host")
    }

    fn sum_of_tables(&self, host: &Host) -> u64 {
        use bytemuck::cast_slice as bytes;
        let Self { parameters, sieving, primes, composites, presieved, stages, runs, .. } = self;
        let wide = [parameters.x(), self.easy_closed_forms as u128];
        let narrow = [parameters.y(), parameters.z(), primes.y, self.first_of_a as u64];
        let mut tables = vec![bytes(&wide), bytes(&narrow), bytes(stages), bytes(runs)];
        tables.extend([
            bytes(&primes.list),
            bytes(primes.ranks().words),
            bytes(primes.ranks().before),
        ]);
        tables.extend([bytes(&composites.numbers), bytes(&composites.keys), presieved.bytes()]);
        tables.extend([bytes(&sieving.table), bytes(&sieving.listed)]);
        tables.extend(sieving.presieve.stencils.iter().map(Stencil::bytes));
        tables.iter().map(|table| host.checksum(table)).fold(0, u64::wrapping_add)
    }

    /// How many counts of a tally the leaves from word `first` on rely on.
    pub fn counts_needed(&self, term: Term, first: u64) -> usize {
        if term == Term::D { self.stages_from(first).len() } else { 1 }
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
    pub fn stages_from(&self, first: u64) -> &[SieveStage] {
        let last = self.last_prime(first);
        &self.stages[..self.stages.partition_point(|stage| u64::from(stage.prime) <= last)]
    }
}
