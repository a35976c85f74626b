//! The answer of a test.

use std::fmt::Display;
use std::path::PathBuf;

use pyo3::prelude::*;
use residuum::session;

/// What a test or a proof says of 2**p - 1, or of its cofactor. It is true for a prime.
#[pyclass(module = "residuum", frozen, eq, get_all)]
#[derive(PartialEq)]
pub struct Verdict {
    /// The p of 2**p - 1.
    exponent: u64,
    /// Whether it is prime, or after PRP a probable prime.
    is_prime: bool,
    /// The low bits of the last residue; None if p is 2 or composite, which needs no test.
    res64: Option<u64>,
    /// The proof that was written.
    proof: Option<PathBuf>,
}

impl From<session::Verdict> for Verdict {
    fn from(session::Verdict { exponent, is_prime, res64, proof }: session::Verdict) -> Self {
        Self { exponent, is_prime, res64, proof }
    }
}

#[pymethods]
impl Verdict {
    #[new]
    #[pyo3(signature = (exponent, is_prime, res64 = None, proof = None))]
    fn new(exponent: u64, is_prime: bool, res64: Option<u64>, proof: Option<PathBuf>) -> Self {
        Self { exponent, is_prime, res64, proof }
    }

    fn __bool__(&self) -> bool {
        self.is_prime
    }

    /// For `pickle`, so that a pool of processes can return one.
    fn __getnewargs__(&self) -> (u64, bool, Option<u64>, Option<PathBuf>) {
        (self.exponent, self.is_prime, self.res64, self.proof.clone())
    }

    fn __repr__(&self) -> String {
        let Self { exponent, is_prime, res64, proof } = self;
        format!(
            "Verdict(exponent={exponent}, is_prime={}, res64={}, proof={})",
            if *is_prime { "True" } else { "False" },
            or_none(&res64.map(|res64| format!("{res64:#018x}"))),
            or_none(&proof.as_ref().map(|path| format!("{path:?}"))),
        )
    }
}

/// An optional value as Python shows it.
pub fn or_none(value: &Option<impl Display>) -> String {
    value.as_ref().map_or_else(|| "None".to_owned(), ToString::to_string)
}
