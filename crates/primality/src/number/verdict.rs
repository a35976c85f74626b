//! What the test of a number found, and on what evidence.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::short_name;
use crate::{Arithmetic, ErrorCounts, Res64};

/// What a [`Test`](super::Test) found. It displays as a sentence, and its JSON is a line of a
/// [`List`](super::List)'s results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Record", try_from = "Record")]
pub struct Verdict {
    /// The number's expression.
    pub number: String,
    /// The number's length.
    pub bits: u64,
    /// Whether it is prime, or a probable prime if that is not [proved](Self::is_proved).
    pub is_prime: bool,
    /// What settled that.
    pub evidence: Evidence,
    /// A prime that divides a composite number, if a small one does.
    pub divisor: Option<u64>,
    /// The low bits of 3^(N − 1) mod N, or of the [`Residue`](super::Residue) that was asked for.
    /// A long number with a small divisor has none.
    pub res64: Option<Res64>,
    /// What computed the last iterations, unless the host's own arithmetic was enough.
    pub arithmetic: Option<Arithmetic>,
    /// Errors that were caught and corrected.
    pub errors: ErrorCounts,
    /// Time spent on the test, over all its runs.
    pub elapsed: Duration,
}

/// What a [`Verdict`] rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Evidence {
    /// Trial division found a divisor.
    Divisor,
    /// The number is below 2^64, where Miller and Rabin's test with fixed bases is a proof.
    MillerRabin,
    /// A power of an integer is not what it is modulo a prime.
    Fermat,
    /// A term of a Lucas sequence is not what it is modulo a prime.
    Lucas,
    /// The number is a square.
    Square,
    /// It has passed a Fermat test and a Lucas test, which no known composite does. This alone is
    /// no proof.
    FermatAndLucas,
    /// Pépin's test of a Fermat number.
    Pepin,
    /// Proth's theorem, for k·2^n + 1 with k < 2^n.
    Proth,
    /// The Lucas-Lehmer-Riesel test, for k·2^n − 1 with k < 2^n.
    LucasLehmerRiesel,
    /// Known factors of N − 1, by Pocklington, or by Brillhart, Lehmer and Selfridge.
    #[serde(rename = "n-1")]
    NMinusOne,
    /// Known factors of N + 1, by Morrison, or by Brillhart, Lehmer and Selfridge.
    #[serde(rename = "n+1")]
    NPlusOne,
}

impl Evidence {
    /// Its name in JSON and in the bindings, such as `proth` or `n-1`.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().expect("a variant without fields is a string").to_owned()
    }
}

impl Verdict {
    /// Whether the number is proved prime. It is false of a composite number.
    pub fn is_proved(&self) -> bool {
        self.is_prime && self.evidence != Evidence::FermatAndLucas
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is ", short_name(&self.number))?;
        let proof = match self.evidence {
            Evidence::Pepin => "Pépin's test",
            Evidence::Proth => "Proth's theorem",
            Evidence::LucasLehmerRiesel => "the Lucas-Lehmer-Riesel test",
            Evidence::NMinusOne => "the factors of N-1",
            Evidence::NPlusOne => "the factors of N+1",
            _ => "the Miller-Rabin test, which is exact below 2^64",
        };
        match (self.is_prime, self.is_proved(), self.divisor) {
            (true, true, _) => write!(f, "prime, proved by {proof}"),
            (true, ..) => f.write_str("a probable prime by Fermat and Lucas tests, not proved"),
            (.., Some(divisor)) => write!(f, "composite: it is divisible by {divisor}"),
            _ if self.res64 == Some(Res64(1)) => f.write_str("composite, and a pseudoprime"),
            _ => f.write_str("composite"),
        }?;
        self.res64.iter().try_for_each(|res64| write!(f, " (res64 {res64})"))
    }
}

/// A [`Verdict`] in JSON.
#[derive(Serialize, Deserialize)]
struct Record {
    number: String,
    status: String,
    proved: bool,
    res64: Option<Res64>,
    evidence: Evidence,
    divisor: Option<String>,
    bits: u64,
    #[serde(flatten)]
    arithmetic: Option<Arithmetic>,
    errors: ErrorCounts,
    seconds: f64,
}

impl From<Verdict> for Record {
    fn from(verdict: Verdict) -> Self {
        let (proved, status) =
            (verdict.is_proved(), if verdict.is_prime { "P" } else { "C" }.into());
        let Verdict { number, bits, evidence, divisor, res64, arithmetic, errors, elapsed, .. } =
            verdict;
        let (divisor, seconds) = (divisor.map(|it| it.to_string()), elapsed.as_secs_f64());
        Self { number, status, proved, res64, evidence, divisor, bits, arithmetic, errors, seconds }
    }
}

impl TryFrom<Record> for Verdict {
    type Error = Box<dyn std::error::Error>;

    fn try_from(record: Record) -> Result<Self, Self::Error> {
        let Record { number, bits, evidence, res64, arithmetic, errors, .. } = record;
        let is_prime = match &*record.status {
            "P" => true,
            "C" => false,
            _ => return Err("the status is neither P nor C".into()),
        };
        let divisor = record.divisor.map(|divisor| divisor.parse()).transpose()?;
        let elapsed = Duration::try_from_secs_f64(record.seconds)?;
        Ok(Self { number, bits, is_prime, evidence, divisor, res64, arithmetic, errors, elapsed })
    }
}
