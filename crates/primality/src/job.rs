//! What to compute. A `Job` that exists is a valid one.

use std::fmt;
use std::sync::Arc;

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::BitTest;
use residuum_device::Device;
use residuum_dwt::{Engine, MAX_EXPONENT, Operands, Plan, RingOptions};
use residuum_job::Trial;
use serde::{Deserialize, Serialize};
use sha3::{Digest, Sha3_256};

use crate::{Chains, Cost, Options, ProofPower, TestError, residue};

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

/// The arithmetic that a piece of work needs: enough to choose a device and a plan for it.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub(crate) exponent: u64,
    pub(crate) iterations: u64,
    pub(crate) operands: Operands,
    pub(crate) engine: Option<Engine>,
}

impl Workload {
    /// About how many seconds the work takes on these devices, joined if they are several, or why
    /// they cannot do it. Opens and allocates nothing.
    pub fn estimate(&self, devices: &[Device]) -> crate::Result<f64> {
        Ok(self.plan(devices)?.estimated_seconds() * self.iterations as f64)
    }

    /// A few squarings, which stand for those of any exponent of as many bits.
    pub fn trial(self) -> Trial<'static> {
        let engine = self.engine.map_or_else(String::new, |engine| format!(" by {engine}"));
        let kind = if self.operands == Operands::Any { "proved " } else { "" };
        let name =
            format!("{kind}squarings{engine} for exponents from 2^{}", self.exponent.ilog2());
        Trial::new(name, move |device| {
            let plan = self.plan(std::slice::from_ref(device))?;
            Ok(plan.measured_seconds()? / plan.estimated_seconds())
        })
    }

    /// The plan for the work on these devices.
    pub fn plan(&self, devices: &[Device]) -> crate::Result<Plan> {
        let device = Device::joined(devices.to_vec())?;
        let device = device.ok_or_else(|| crate::Error::invalid("a test needs a device"))?;
        let options =
            RingOptions { engine: self.engine, operands: self.operands, ..RingOptions::default() };
        Ok(Plan::choose(&device, self.exponent, &options)?)
    }
}

/// A test of one Mersenne number, or a Cert.
#[derive(Clone, Debug)]
pub struct Job {
    kind: Kind,
    exponent: u64,
    iterations: u64,
    /// The residue at iteration 0.
    pub(crate) start: Arc<UBig>,
    factors: Vec<UBig>,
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
        let name = match factors.as_slice() {
            [] => "prp".to_owned(),
            _ => {
                let listed: Vec<_> = factors.iter().map(UBig::to_string).collect();
                format!("cofactor-{}", fingerprint(listed.join(",").as_bytes()))
            }
        };
        Ok(Self { factors, ..Self::new(Kind::Prp, exponent, exponent, UBig::from(3u8), &name) })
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
        Self { kind, exponent, iterations, start: start.into(), factors: Vec::new(), name, options }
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

    /// The p of 2^p − 1.
    pub fn exponent(&self) -> u64 {
        self.exponent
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

    /// The proof that is asked for. Only a PRP test has one.
    pub(crate) fn proof_power(&self) -> ProofPower {
        if self.kind == Kind::Prp { self.options.proof } else { ProofPower::Exactly(0) }
    }

    /// The arithmetic that the job needs.
    pub(crate) fn workload(&self) -> Workload {
        let Self { kind, exponent, iterations, options, .. } = *self;
        Cost { kind, exponent, iterations, options }.workload()
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cofactor = if self.factors.is_empty() { "" } else { " cofactor" };
        write!(f, "{} M{}{cofactor}", self.kind, self.exponent)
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

/// Tells apart, in a folder's name, jobs that differ in something too long to spell out.
fn fingerprint(bytes: &[u8]) -> String {
    hex::encode(&Sha3_256::digest(bytes)[..8])
}
