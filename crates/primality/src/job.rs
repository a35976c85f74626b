//! What to compute. A `Job` that exists is a valid one.

use std::fmt;
use std::sync::Arc;

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::BitTest;
use residuum_dwt::MAX_EXPONENT;
use serde::{Deserialize, Serialize};
use sha3::{Digest, Sha3_256};

use crate::form_prp::FormTest;
use crate::power::Power;
use crate::proof::Extent;
use crate::{Chains, Cost, FormPrp, Options, ProofPower, TestError, Workload, residue};

type Result<T, E = TestError> = std::result::Result<T, E>;

/// The kinds of job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The Lucas-Lehmer test.
    Ll,
    /// The Fermat test to base 3, of M or of a cofactor.
    Prp,
    /// The squarings that certify someone else's proof.
    Cert,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ll => "LL",
            Self::Prp => "PRP",
            Self::Cert => "Cert",
        })
    }
}

/// A test of one Mersenne number, a Cert, or Prime95's test of another form.
#[derive(Clone, Debug)]
pub struct Job {
    kind: Kind,
    exponent: u64,
    iterations: u64,
    /// The residue at iteration 0.
    pub(crate) start: Arc<UBig>,
    factors: Vec<UBig>,
    /// What the chain computes, unless the modulus is a Mersenne number.
    pub(crate) power: Option<Arc<Power>>,
    /// How the answer follows from that power.
    pub(crate) form: Option<Arc<FormTest>>,
    /// The name of its folder, which holds its state and no other job's.
    pub(crate) name: String,
    /// How the test is done.
    pub options: Options,
}

impl Job {
    /// The Lucas-Lehmer test of 2^`exponent` − 1, for an odd prime exponent.
    pub fn ll(exponent: u64) -> Result<Self> {
        require_odd_prime(exponent)?;
        Ok(Self::new(Kind::Ll, exponent, exponent - 2, UBig::from(4u8), "ll"))
    }

    /// The PRP test of 2^`exponent` − 1 divided by the known `factors`, if any, for an odd prime
    /// exponent.
    pub fn prp(exponent: u64, mut factors: Vec<UBig>) -> Result<Self> {
        require_odd_prime(exponent)?;
        factors.sort();
        require_proper_divisor(exponent, &factors)?;
        let name = prp_name(&factors);
        Ok(Self { factors, ..Self::new(Kind::Prp, exponent, exponent, UBig::from(3u8), &name) })
    }

    /// Prime95's PRP test of k·b^n + c divided by the known `factors`, if any. This computes the
    /// number, which [`FormPrp::check`] does not.
    pub fn prp_of_form(form: FormPrp, mut factors: Vec<UBig>) -> crate::Result<Self> {
        factors.sort();
        let (test, power) = FormTest::new(form, &factors)?;
        let name = format!("{}-{}", form.file_name(&factors), prp_name(&factors));
        Ok(Self { factors, form: Some(test.into()), name, ..Self::of_power(power) })
    }

    /// The chain of a power alone. It has no folder and no answer of its own.
    pub(crate) fn of_power(power: Power) -> Self {
        let (bits, iterations) = (power.modulus.bits(), power.iterations());
        let chain = Self::new(Kind::Prp, bits, iterations, power.base.element(bits), "");
        Self { power: Some(power.into()), ..chain }
    }

    /// `squarings` squarings of the residue in `start`, which holds the bytes of a `.cert` file.
    pub fn cert(exponent: u64, start: &[u8], squarings: u64) -> Result<Self> {
        require_odd_prime(exponent)?;
        if squarings == 0 {
            return Err(TestError::NoIterations);
        }
        let bad = |reason| TestError::BadCertStart { exponent, reason };
        let length = residue::byte_length(exponent);
        if start.len() != length {
            return Err(bad(format!("has {} bytes, not {length}", start.len())));
        }
        let value = residue::from_bytes(start, exponent)
            .filter(|value| !value.is_zero())
            .ok_or_else(|| bad("is 0, or not below the modulus".to_owned()))?;
        let name = format!("cert-{squarings}-{}", fingerprint(start));
        Ok(Self::new(Kind::Cert, exponent, squarings, value, &name))
    }

    fn new(kind: Kind, exponent: u64, iterations: u64, start: UBig, name: &str) -> Self {
        let (name, options) = (format!("M{exponent}-{name}"), Options::default());
        let (start, factors) = (start.into(), Vec::new());
        Self { kind, exponent, iterations, start, factors, power: None, form: None, name, options }
    }

    /// This job with other options.
    #[must_use]
    pub fn with(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The kind of job.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The p of 2^p − 1, or the bits of another number.
    pub fn exponent(&self) -> u64 {
        self.exponent
    }

    /// The number's form, unless it is a Mersenne number.
    pub fn form(&self) -> Option<FormPrp> {
        self.form.as_ref().map(|test| test.form)
    }

    /// The number without its known factors, such as `M521` or `3*2^1030+1`.
    pub fn number(&self) -> String {
        self.form().map_or_else(|| format!("M{}", self.exponent), |form| form.number.to_string())
    }

    /// How many iterations the whole job has.
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// The known factors, ascending.
    pub fn factors(&self) -> &[UBig] {
        &self.factors
    }

    pub(crate) fn chains(&self) -> Chains {
        self.options.chains.unwrap_or(Chains::Two)
    }

    pub(crate) fn has_two_chains(&self) -> bool {
        self.kind == Kind::Ll && self.chains() == Chains::Two
    }

    /// The proof that is asked for. Only a PRP test that ends in plain squarings has one.
    pub(crate) fn proof_power(&self) -> ProofPower {
        let is_provable = self.form().is_none_or(|form| form.has_proof(&self.factors));
        if self.kind == Kind::Prp && is_provable {
            self.options.proof
        } else {
            ProofPower::Exactly(0)
        }
    }

    /// Whether its verdict takes products of numbers that need not look random.
    pub(crate) fn needs_proved_plan(&self) -> bool {
        // A negative c takes the inverse of the base, whose digits are periodic.
        !self.factors.is_empty() || self.form().is_some_and(|form| form.number.c < 0)
    }

    /// The squarings that a proof of this job covers.
    pub(crate) fn extent(&self) -> Extent {
        let squarings =
            self.form().map_or(self.iterations, |form| form.number.n.min(self.iterations));
        Extent { first: self.iterations - squarings, squarings, bits: self.exponent }
    }

    /// The width of a residue in a proof file.
    pub(crate) fn proof_bits(&self) -> u64 {
        self.form().map_or(self.exponent, |form| form.proof_bits())
    }

    /// The arithmetic that the job needs.
    pub(crate) fn workload(&self) -> Workload {
        let Self { kind, exponent, iterations, options, .. } = *self;
        match &self.power {
            Some(power) => power.workload(options.engine),
            None => Cost { kind, exponent, iterations, options }.workload(),
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cofactor = if self.factors.is_empty() { "" } else { " cofactor" };
        write!(f, "{} {}{cofactor}", self.kind, self.number())
    }
}

/// The least prime that divides a composite `exponent`, or `None` for a prime one. With such a
/// divisor d, 2^d − 1 divides the Mersenne number and no test is needed.
pub fn smallest_divisor(exponent: u64) -> Result<Option<u64>> {
    if !(2..=MAX_EXPONENT).contains(&exponent) {
        return Err(TestError::ExponentOutOfRange(exponent));
    }
    Ok((2..=exponent.isqrt()).find(|&divisor| exponent.is_multiple_of(divisor)))
}

fn require_odd_prime(exponent: u64) -> Result<()> {
    match smallest_divisor(exponent)? {
        Some(divisor) => Err(TestError::CompositeExponent { exponent, divisor }),
        None if exponent == 2 => Err(TestError::ExponentTwo),
        None => Ok(()),
    }
}

fn require_proper_divisor(exponent: u64, factors: &[UBig]) -> Result<()> {
    let bad = |reason| Err(TestError::BadFactors { exponent, reason });
    let divides = |divisor: &UBig| {
        let ring = ConstDivisor::new(divisor.clone());
        ring.reduce(2u8).pow(&exponent.into()).residue().is_one()
    };
    if let Some(factor) = factors.iter().find(|&factor| *factor <= UBig::ONE || !divides(factor)) {
        return bad(format!("{factor} is not a factor"));
    }
    let product: UBig = factors.iter().product();
    if !factors.is_empty() && !divides(&product) {
        return bad("their product does not divide it; is one listed twice?".to_owned());
    }
    // A proper divisor of the odd number M is at most a third of it.
    if product.bit_len() as u64 >= exponent {
        return bad("their product is the whole number, which leaves no cofactor".to_owned());
    }
    Ok(())
}

fn prp_name(factors: &[UBig]) -> String {
    let listed = Vec::from_iter(factors.iter().map(UBig::to_string)).join(",");
    match factors {
        [] => "prp".to_owned(),
        _ => format!("cofactor-{}", fingerprint(listed.as_bytes())),
    }
}

/// Tells apart, in a folder's name, jobs that differ in something too long to spell out.
pub(crate) fn fingerprint(bytes: &[u8]) -> String {
    hex::encode(&Sha3_256::digest(bytes)[..8])
}
