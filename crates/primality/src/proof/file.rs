//! The proof file: five lines of text, then the last residue and the middle ones.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use dashu_int::UBig;
use md5::{Digest, Md5};

use super::MAX_PROOF_POWER;
use crate::{Form, FormPrp, Job, ProofSummary, Result, TestError, residue};

/// Only a list of factors can be long, and the longest known is far below this.
const LONGEST_LINE: u64 = 1 << 16;

/// Why a proof is invalid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Flaw {
    #[error("{0}")]
    Number(String),
    #[error("its residues take {found} bytes, not {expected}")]
    Length { found: u64, expected: u64 },
    #[error("it goes on past the {expected} bytes that its residues take")]
    Endless { expected: u64 },
    #[error("residue {index} is 0, or not below the modulus")]
    Residue { index: usize },
    #[error("its residues do not fit together")]
    Mismatch,
}

/// A PRP proof of the right shape. Whether it holds is for [`Proof::verify`] to say.
#[derive(Debug)]
pub struct Proof {
    pub(super) job: Job,
    power: u32,
    /// The last residue, then the middles.
    body: Vec<u8>,
}

impl Proof {
    pub(super) fn new(job: Job, power: u32, body: Vec<u8>) -> Self {
        Self { job, power, body }
    }

    /// Reads a proof made by any GIMPS program.
    ///
    /// A file of another kind or variant gives [`TestError::NotAProof`], and one that cannot be valid
    /// gives [`TestError::InvalidProof`].
    pub fn read(path: &Path) -> Result<Self, TestError> {
        let unusable = |reason: String| TestError::NotAProof { path: path.to_owned(), reason };
        let unreadable = |error: io::Error| unusable(error.to_string());
        let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
        let Header { power, exponent, form, factors } =
            Header::read(&mut file).map_err(unusable)?;

        let invalid = |flaw| TestError::InvalidProof { exponent, flaw };
        let job = job_of(exponent, form, factors).map_err(|error| match error {
            TestError::ExponentOutOfRange(_) => unusable(error.to_string()),
            _ => invalid(Flaw::Number(error.to_string())),
        })?;
        let expected = u64::from(power + 1) * job.proof_bits().div_ceil(8);
        // A file's length is known before it is read. A pipe's is not.
        let about = file.get_ref().metadata().map_err(unreadable)?;
        if about.is_file() {
            let found = about.len().saturating_sub(file.stream_position().map_err(unreadable)?);
            if found != expected {
                return Err(invalid(Flaw::Length { found, expected }));
            }
        }
        let mut body = Vec::new();
        let fits = expected < 1 << 24 || expected <= residuum_device::Cpu::spare_memory_bytes();
        if !fits || body.try_reserve_exact(expected as usize + 1).is_err() {
            return Err(TestError::ProofTooLarge(expected));
        }
        match file.take(expected + 1).read_to_end(&mut body).map_err(unreadable)? as u64 {
            found if found < expected => Err(invalid(Flaw::Length { found, expected })),
            found if found > expected => Err(invalid(Flaw::Endless { expected })),
            _ => Ok(Self { job, power, body }),
        }
    }

    /// The proof for the cofactor that more known `factors` leave. Its residues do not depend on the
    /// factors, so verifying it settles that cofactor without a new test.
    pub fn with_factors(self, factors: &[UBig]) -> Result<Self, TestError> {
        let earlier = self.job.factors().iter().filter(|factor| !factors.contains(factor));
        let factors = earlier.chain(factors).cloned().collect();
        let job = job_of(self.job.exponent(), self.job.form(), factors)?;
        Ok(Self { job, ..self })
    }

    /// The test that this is a proof of.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The number of middle residues.
    pub fn power(&self) -> u32 {
        self.power
    }

    /// The bytes of the last residue, and then of each middle.
    pub(super) fn residues(&self) -> impl Iterator<Item = &[u8]> {
        self.body.chunks(residue::byte_length(self.job.proof_bits()))
    }

    /// Gives the file, in parts, to `write`.
    pub(crate) fn write(&self, write: impl FnOnce(&[&[u8]]) -> Result<()>) -> Result<ProofSummary> {
        let (power, job) = (self.power, &self.job);
        let mut head = format!("PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER={power}\n");
        head.extend(job.form().filter(|it| it.base != 3).map(|it| format!("BASE={}\n", it.base)));
        head += &match job.form().is_some() && !job.factors().is_empty() {
            true => format!("NUMBER=({})", job.number()),
            false => format!("NUMBER={}", job.number()),
        };
        for factor in self.job.factors() {
            write!(head, "/{factor}").expect("writing to a string cannot fail");
        }
        head.push('\n');
        write(&[head.as_bytes(), &self.body])?;
        let md5 = Md5::new().chain_update(head).chain_update(&self.body).finalize();
        Ok(ProofSummary { power, md5: hex::encode(md5) })
    }
}

fn job_of(exponent: u64, form: Option<FormPrp>, factors: Vec<UBig>) -> Result<Job, TestError> {
    let Some(form) = form else { return Job::prp(exponent, factors) };
    let form = FormPrp { residue_type: 5, ..form };
    form.check(&factors)?;
    if !form.has_proof(&factors) {
        return Err(form.refusal("only k*2^n+c has proofs, in a base that is prime to it"));
    }
    Job::prp_of_form(form, factors).map_err(|error| form.refusal(error))
}

struct Header {
    power: u32,
    /// The p of 2^p − 1, or the n of another `form`.
    exponent: u64,
    form: Option<FormPrp>,
    factors: Vec<UBig>,
}

impl Header {
    fn read(file: &mut impl BufRead) -> Result<Self, String> {
        let mut line = || {
            let mut bytes = Vec::new();
            file.take(LONGEST_LINE).read_until(b'\n', &mut bytes).map_err(|it| it.to_string())?;
            let text = bytes.strip_suffix(b"\n").and_then(|text| str::from_utf8(text).ok());
            Ok::<_, String>(text.unwrap_or_default().to_owned())
        };
        let refuse = |line: &str, wanted: &str| {
            let start: String = line.chars().take(40).collect();
            format!("the line {start:?} is not supported; it should be {wanted}")
        };

        if line()? != "PRP PROOF" {
            return Err("it does not begin with the line \"PRP PROOF\"".to_owned());
        }
        for wanted in ["VERSION=2", "HASHSIZE=64"] {
            let found = line()?;
            if found != wanted {
                return Err(refuse(&found, wanted));
            }
        }
        let found = line()?;
        let power = found
            .strip_prefix("POWER=")
            .and_then(decimal)
            .filter(|power| (1..=MAX_PROOF_POWER).contains(power))
            .ok_or_else(|| {
                refuse(&found, &format!("POWER= and one number up to {MAX_PROOF_POWER}"))
            })?;

        let first = line()?;
        let base = first.strip_prefix("BASE=").and_then(decimal);
        let found = if base.is_some() { line()? } else { first.clone() };
        let header = || {
            let mut parts = found.strip_prefix("NUMBER=")?.split('/');
            let number = parts.next()?;
            let factors = parts.map(decimal).collect::<Option<_>>()?;
            if let Some(exponent) = number.strip_prefix('M') {
                let exponent = decimal(exponent).filter(|_| base.is_none())?;
                return Some(Self { power, exponent, form: None, factors });
            }
            let inner = number.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
            // A program wrote the header, so any other spelling of the number is damage.
            let text = inner.unwrap_or(number);
            let number = Form::named(text).filter(|form| form.to_string() == text)?;
            let form = FormPrp { base: base.unwrap_or(3), ..FormPrp::new(number) };
            Some(Self { power, exponent: form.number.n, form: Some(form), factors })
        };
        header().ok_or_else(|| {
            refuse(&first, "NUMBER=, then M and the exponent or k*2^n+c, and any factors")
        })
    }
}

fn decimal<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}
