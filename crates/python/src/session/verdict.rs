//! The answer of a test.

use std::fmt::Display;
use std::path::PathBuf;

use pyo3::prelude::*;
use residuum::session;

/// What a test or a proof says of 2**p - 1, or of its cofactor. It is true for a prime.
#[pyclass(module = "residuum", frozen, eq)]
#[derive(PartialEq)]
pub struct Verdict(pub session::Verdict);

#[pymethods]
impl Verdict {
    #[new]
    #[pyo3(signature = (exponent, is_prime, res64 = None, proof = None))]
    fn new(exponent: u64, is_prime: bool, res64: Option<u64>, proof: Option<PathBuf>) -> Self {
        Self(session::Verdict { exponent, is_prime, res64, proof })
    }

    /// The p of 2**p - 1.
    #[getter]
    fn exponent(&self) -> u64 {
        self.0.exponent
    }

    /// Whether it is prime, or after PRP a probable prime.
    #[getter]
    fn is_prime(&self) -> bool {
        self.0.is_prime
    }

    /// The low bits of the last residue; None if p is 2 or composite, which needs no test.
    #[getter]
    fn res64(&self) -> Option<u64> {
        self.0.res64
    }

    /// The proof that was written.
    #[getter]
    fn proof(&self) -> Option<PathBuf> {
        self.0.proof.clone()
    }

    fn __bool__(&self) -> bool {
        self.0.is_prime
    }

    /// For `pickle`, so that a pool of processes can return one.
    fn __getnewargs__(&self) -> (u64, bool, Option<u64>, Option<PathBuf>) {
        (self.exponent(), self.is_prime(), self.res64(), self.proof())
    }

    fn __repr__(&self) -> String {
        let session::Verdict { exponent, is_prime, res64, proof } = &self.0;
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
