//! What a run of P−1 or ECM is asked for, and what it answers.

use std::fmt;
use std::time::Duration;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_bigint::Form;
use residuum_dwt::{Engine, MAX_EXPONENT};
use residuum_job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::model::pm1_chance;
use super::number::Number;

/// The greatest B1. E is held whole, in 1.44·B1 bits.
pub const MAX_B1: u64 = 4_000_000_000;
/// The greatest B2.
pub const MAX_B2: u64 = 1_000_000_000_000_000;
/// Suyama's curves for smaller σ are singular or repeat others.
pub(super) const LEAST_SIGMA: u64 = 6;

/// The group that is worked in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Pollard's P−1.
    Pm1,
    /// Lenstra's ECM, on Suyama's curves.
    Ecm {
        /// How many curves to try. The first factor ends the run.
        curves: u64,
        /// The first curve's σ, from which the others count up. With `None` each is random.
        sigma: Option<u64>,
    },
}

impl Method {
    pub(super) fn members(self) -> u64 {
        match self {
            Self::Pm1 => 1,
            Self::Ecm { curves, .. } => curves,
        }
    }
}

/// The bounds and limits of a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Stage 1's bound, from 2 to [`MAX_B1`]. P−1 can choose it, and ECM needs it.
    pub b1: Option<u64>,
    /// Stage 2's bound, from B1 to [`MAX_B2`]. By default P−1 chooses it, and ECM takes 100·B1.
    pub b2: Option<u64>,
    /// Where stage 2 begins, if an earlier run with this B1, and these curves, has covered the
    /// primes up to there.
    pub b2_start: Option<u64>,
    /// Factors that are known, and are not to be reported again.
    pub known_factors: Vec<UBig>,
    /// How far trial factoring has gone; by default, as far as is usual for the number.
    pub bits_done: Option<f64>,
    /// How many primality tests a factor would save; by default 1.
    pub tests_saved: Option<f64>,
    /// The most bytes for stage 2 and for a batch of curves; by default, most of what is free.
    pub memory: Option<u64>,
    /// The engine, or `None` for the planner's choice.
    pub engine: Option<Engine>,
    /// Whether P−1 keeps its finished stage 1 on disk, for a later run with greater bounds.
    pub keep_stage1: bool,
}

/// A run of P−1 or ECM on one number. A `Job` that exists is a valid one.
#[derive(Clone, Debug)]
pub struct Job {
    pub(super) number: Number,
    pub(super) method: Method,
    pub(super) options: Options,
}

impl Job {
    /// P−1 on 2^`exponent` − 1.
    pub fn pm1(exponent: u64, options: Options) -> Result<Self> {
        Self::new(exponent, Method::Pm1, options)
    }

    /// Either method on 2^`exponent` − 1, for an odd prime exponent.
    pub fn new(exponent: u64, method: Method, options: Options) -> Result<Self> {
        if exponent <= MAX_EXPONENT && (exponent == 2 || !residuum_word::is_prime(exponent.into()))
        {
            return Err(Error::invalid(format!("the exponent {exponent} is not an odd prime")));
        }
        Self::of_form(Form::mersenne(exponent), method, options)
    }

    /// Either method on k·b^n + c. What its known factors leave must be odd.
    pub fn of_form(form: Form, method: Method, mut options: Options) -> Result<Self> {
        options.known_factors.sort();
        if method != Method::Pm1 {
            options.b2 = options.b2.or(options.b1.map(|b1| b1.saturating_mul(100)));
        }
        let job = Self { number: Number::new(form), method, options };
        job.objection().map_or(Ok(job), |objection| Err(Error::invalid(objection)))
    }

    /// The number that is searched.
    pub fn form(&self) -> Form {
        self.number.form
    }

    fn objection(&self) -> Option<String> {
        let Options { b1, b2, bits_done, tests_saved, .. } = &self.options;
        let least_b2 = b1.unwrap_or(2);
        Some(match self.method {
            _ if b1.is_some_and(|b1| !(2..=MAX_B1).contains(&b1)) => {
                format!("B1 must be from 2 to {MAX_B1}, not {least_b2}")
            }
            _ if b2.is_some_and(|b2| !(least_b2..=MAX_B2).contains(&b2)) => {
                format!("B2 must be from B1 = {least_b2} to {MAX_B2}, not {}", (*b2)?)
            }
            _ if self.options.b2_start.is_some_and(|start| start > b2.unwrap_or(0)) => {
                "the start of stage 2 needs a B2, and must not be above it".into()
            }
            _ if bits_done.is_some_and(|bits| !(0.0..=1000.0).contains(&bits)) => {
                "the bits done by trial factoring must be from 0 to 1000".into()
            }
            _ if tests_saved.is_some_and(|tests| !(0.0..=1e6).contains(&tests)) => {
                "the tests saved by a factor must be from 0 to 1000000".into()
            }
            Method::Ecm { .. } if b1.is_none() => "ECM needs a B1".into(),
            Method::Ecm { curves: 0, .. } => "ECM needs at least one curve".into(),
            Method::Ecm { curves, sigma: Some(sigma) }
                if sigma < LEAST_SIGMA || sigma.checked_add(curves - 1).is_none() =>
            {
                format!("each curve's sigma must be from {LEAST_SIGMA} to 2^64 - 1")
            }
            _ => return self.objection_to_number(),
        })
    }

    fn objection_to_number(&self) -> Option<String> {
        let (form, factors, product) = (self.form(), &self.options.known_factors, self.known());
        let Some(p) = form.mersenne_exponent() else {
            let is_even = || self.is_divisor(&(product << 1));
            let even = || is_even().then(|| "it is even; list its twos as known factors".into());
            return form.objection(factors).or_else(even).map(|why| format!("{form}: {why}"));
        };
        if !(3..=MAX_EXPONENT).contains(&p) {
            return Some(format!("the exponent {p} is not from 3 to the limit of {MAX_EXPONENT}"));
        }
        if let Some(factor) = factors.iter().find(|factor| !self.is_divisor(factor)) {
            return Some(format!("{factor} is not a factor of M{p}"));
        }
        let is_proper = self.is_divisor(&product) && (product.bit_len() as u64) < p;
        (!factors.is_empty() && !is_proper)
            .then(|| format!("the product of the known factors is not a proper divisor of M{p}"))
    }

    /// Whether a number above 1 divides M, by arithmetic that shares nothing with the ring's.
    pub(super) fn is_divisor(&self, number: &UBig) -> bool {
        self.form().has_divisor(number)
    }

    /// The bound that stage 2 starts from, after this B1.
    pub(super) fn stage2_start(&self, b1: u64) -> u64 {
        b1.max(self.options.b2_start.unwrap_or(0))
    }

    /// The product of the known factors.
    pub(super) fn known(&self) -> UBig {
        self.options.known_factors.iter().product()
    }

    /// The chance that P−1 with these bounds finds a factor. ECM has none.
    pub(super) fn probability(&self, b1: u64, b2: u64) -> Option<f64> {
        let (order, bits) = (self.number.known_order(), self.number.bits());
        (self.method == Method::Pm1)
            .then(|| pm1_chance(order, [self.bits_done(), bits as f64], b1, b2))
    }

    pub(super) fn bits_done(&self) -> f64 {
        self.options.bits_done.unwrap_or_else(|| self.number.usual_bits_done())
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = if self.method == Method::Pm1 { "P-1" } else { "ECM" };
        write!(f, "{method} {}", self.form())
    }
}

/// How stage 2 was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage2Shape {
    /// The distance D between giant steps.
    pub step: u64,
    /// The coefficients of the two polynomials, or `None` for pairing.
    pub polynomials: Option<[u64; 2]>,
    /// The length of its transform.
    pub words: u64,
}

/// What a finished run found.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The new prime factors, ascending.
    pub factors: Vec<UBig>,
    /// Stage 1's bound.
    pub b1: u64,
    /// The bound that stage 2 wholly covered. It is B1 if stage 1 found the factor.
    pub b2: u64,
    /// The curves that were tried, or the number of the first that found a factor; 1 for P−1.
    pub curves: u64,
    /// The σ of the first curve that found a factor.
    pub sigma: Option<u64>,
    /// The chance that P−1 with these bounds had of finding a factor.
    pub probability: Option<f64>,
    /// The length of stage 1's transform.
    pub words: u64,
    /// How stage 2 was last done, if it was.
    pub stage2: Option<Stage2Shape>,
    /// The errors that were caught and corrected.
    pub errors: u64,
    /// The time of all the job's runs.
    pub elapsed: Duration,
}

impl Answer {
    /// The stage that found the factors, if there are any.
    pub fn stage(&self) -> Option<u8> {
        (!self.factors.is_empty()).then_some(if self.b2 > self.b1 { 2 } else { 1 })
    }

    /// The answer as a sentence.
    pub fn describe(&self, job: &Job) -> String {
        let (number, Self { b1, b2, curves, .. }) = (job.form(), self);
        let method = match (job.method, self.sigma) {
            (Method::Pm1, _) => "P-1".to_owned(),
            (_, Some(sigma)) => format!("ECM, curve {curves}, sigma {sigma}"),
            _ => format!("ECM, {curves} curve{}", if *curves == 1 { "" } else { "s" }),
        };
        let factors = Vec::from_iter(self.factors.iter().map(UBig::to_string)).join(", ");
        let finding = match self.factors.len() {
            0 => format!("no factor of {number} was found"),
            1 => format!("{number} has the factor {factors}"),
            _ => format!("{number} has the factors {factors}"),
        };
        let start = Some(job.stage2_start(*b1)).filter(|start| start > b1 && b2 > b1);
        let start = start.map(|start| format!(" from {start}")).unwrap_or_default();
        format!("{finding} ({method}, B1 = {b1}, B2 = {b2}{start})")
    }
}
