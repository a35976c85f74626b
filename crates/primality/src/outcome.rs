//! What a finished job found: everything that a result line needs.

use std::fmt;
use std::time::{Duration, SystemTime};

use dashu_int::UBig;
use serde::{Deserialize, Serialize};

use crate::Fault;

/// What a finished job found, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The p of 2^p − 1, or the bits of another number.
    pub exponent: u64,
    /// The number without its known factors, unless it is a Mersenne number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<String>,
    /// The result itself.
    pub answer: Answer,
    /// What computed the last iterations.
    pub arithmetic: Arithmetic,
    /// Errors that were caught and corrected.
    pub errors: ErrorCounts,
    /// The verified proof, if one was made.
    pub proof: Option<ProofSummary>,
    /// Time spent on the job, over all its runs.
    pub elapsed: Duration,
    /// When the answer was found.
    pub finished_at: SystemTime,
}

impl Outcome {
    /// The answer as a sentence.
    pub fn describe(&self) -> String {
        match &self.number {
            Some(number) => self.answer.describe_number(number),
            None => self.answer.describe(self.exponent),
        }
    }
}

/// The result of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    /// The result of a Lucas-Lehmer test.
    Ll {
        /// Whether M is prime.
        prime: bool,
        /// The low bits of S(p − 2), unshifted.
        res64: Res64,
        /// The shift after the last iteration.
        shift: u64,
    },
    /// The result of a PRP test: residue type 1, or 5 if there are factors, unless a
    /// [`FormPrp`](crate::FormPrp) asks for another.
    Prp {
        /// Whether M, divided by the known factors, is a probable prime.
        probable_prime: bool,
        /// The low bits of 3^(M − 1) mod M.
        res64: Res64,
        /// The low 2048 bits of the same number, as 512 hex digits.
        res2048: String,
        /// The known factors in decimal, ascending.
        factors: Vec<String>,
    },
    /// The result of a Cert job.
    Cert {
        /// SHA3-256 of the last residue, in hex with its bytes reversed, as PrimeNet wants it.
        sha3_hash: String,
        /// How many squarings were done.
        squarings: u64,
    },
}

impl Answer {
    /// Whether the number is prime or probably so. A Cert does not say.
    pub fn is_prime(&self) -> Option<bool> {
        match *self {
            Self::Ll { prime, .. } | Self::Prp { probable_prime: prime, .. } => Some(prime),
            Self::Cert { .. } => None,
        }
    }

    /// The answer as a sentence about 2^`exponent` − 1.
    pub fn describe(&self, exponent: u64) -> String {
        self.describe_number(&format!("M{exponent}"))
    }

    /// The answer as a sentence about a `number` such as `M521` or `3*2^1030+1`.
    pub fn describe_number(&self, number: &str) -> String {
        let (verdict, res64, factors) = match self {
            Self::Cert { sha3_hash, .. } => {
                return format!("Cert {number} has the hash {sha3_hash}");
            }
            Self::Ll { prime, res64, .. } => (prime.then_some("prime"), res64, &[][..]),
            Self::Prp { probable_prime, res64, factors, .. } => {
                (probable_prime.then_some("a probable prime"), res64, &factors[..])
            }
        };
        let divisors = String::from_iter(factors.iter().map(|factor| format!(" / {factor}")));
        let is_sum = number.contains(['+', '-']) && !factors.is_empty();
        let number = if is_sum { format!("({number})") } else { number.to_owned() };
        format!("{number}{divisors} is {} (res64 {res64})", verdict.unwrap_or("composite"))
    }

    /// The low bits of the final residue. A Cert has none.
    pub fn res64(&self) -> Option<Res64> {
        match *self {
            Self::Ll { res64, .. } | Self::Prp { res64, .. } => Some(res64),
            Self::Cert { .. } => None,
        }
    }
}

/// The low 64 bits of a residue. Shown and stored as 16 lower-case hex digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Res64(pub u64);

impl Res64 {
    pub(crate) fn of(residue: &UBig) -> Self {
        Self(residue & u64::MAX)
    }
}

impl fmt::Display for Res64 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl From<Res64> for String {
    fn from(res64: Res64) -> Self {
        res64.to_string()
    }
}

impl TryFrom<String> for Res64 {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&hex, 16).map(Self)
    }
}

/// The device and plan that do a job's arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arithmetic {
    /// The device as `--device` names it, such as `cuda:0`.
    pub device: String,
    /// The device's model.
    pub device_name: String,
    /// The engine, such as `fft`.
    pub engine: String,
    /// The length of the transform.
    pub words: u64,
    /// The whole plan, for people.
    pub plan: String,
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, device_name, engine, words, .. } = self;
        let length = match words.is_multiple_of(1024) {
            true => format!("{}K", words / 1024),
            false => words.to_string(),
        };
        write!(f, "{device} ({device_name}), FFT {length}, engine {engine}")
    }
}

/// How many errors of each kind were caught and corrected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorCounts {
    /// Failed Gerbicz checks.
    pub gerbicz: u32,
    /// Steps redone for excess round-off.
    pub roundoff: u32,
    /// LL residues that zeroed memory gives.
    pub zeroed: u32,
    /// Failed Jacobi checks.
    #[serde(default)]
    pub jacobi: u32,
    /// Comparisons at which LL's two chains differed.
    #[serde(default)]
    pub mismatch: u32,
}

impl ErrorCounts {
    /// Errors of all kinds.
    pub fn total(&self) -> u64 {
        let Self { gerbicz, roundoff, zeroed, jacobi, mismatch } = *self;
        [gerbicz, roundoff, zeroed, jacobi, mismatch].into_iter().map(u64::from).sum()
    }

    pub(crate) fn count(&mut self, fault: Fault) {
        let count = match fault {
            Fault::Gerbicz { .. } | Fault::Inconsistent => &mut self.gerbicz,
            Fault::Mismatch { .. } => &mut self.mismatch,
            Fault::Jacobi { .. } => &mut self.jacobi,
            Fault::Zeroed { .. } => &mut self.zeroed,
            Fault::Roundoff { .. } => &mut self.roundoff,
        };
        *count = count.saturating_add(1);
    }
}

/// What a result line says of a proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofSummary {
    /// The proof's power.
    pub power: u32,
    /// MD5 of the whole file, in lower-case hex.
    pub md5: String,
}
