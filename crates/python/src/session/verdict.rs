//! The answer of a test.

use std::fmt::Display;
use std::path::PathBuf;

use pyo3::prelude::*;
use residuum::{UBig, session};

use crate::named;

/// What a test or a proof says of 2**p - 1, or of its cofactor. It is true for a prime.
#[pyclass(module = "residuum", frozen, eq, hash, get_all)]
#[derive(PartialEq, Hash)]
pub struct Verdict {
    /// What was tested, as Python writes it.
    number: String,
    /// The p of 2**p - 1.
    exponent: u64,
    /// Whether it is prime, or after PRP a probable prime.
    is_prime: bool,
    /// The low bits of the last residue; None if p is 2 or composite, which needs no test.
    res64: Option<u64>,
    /// The proof that was written.
    proof: Option<PathBuf>,
}

impl Verdict {
    /// The verdict on what the known `factors` leave.
    pub fn of(verdict: session::Verdict, factors: &[UBig]) -> Self {
        let session::Verdict { exponent, is_prime, res64, proof } = verdict;
        let number = match factors {
            [] => None,
            _ => Some(
                factors
                    .iter()
                    .fold(format!("(2**{exponent} - 1)"), |it, by| format!("{it} // {by}")),
            ),
        };
        Self::new(exponent, is_prime, res64, proof, number)
    }
}

#[pymethods]
impl Verdict {
    #[new]
    #[pyo3(signature = (exponent, is_prime, res64 = None, proof = None, number = None))]
    fn new(
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        is_prime: bool,
        #[pyo3(from_py_with = named::res64)] res64: Option<u64>,
        proof: Option<PathBuf>,
        number: Option<String>,
    ) -> Self {
        let number = number.unwrap_or_else(|| format!("2**{exponent} - 1"));
        Self { number, exponent, is_prime, res64, proof }
    }

    fn __bool__(&self) -> bool {
        self.is_prime
    }

    /// For `pickle`, so that a pool of processes can return one.
    fn __getnewargs__(&self) -> (u64, bool, Option<u64>, Option<PathBuf>, &str) {
        (self.exponent, self.is_prime, self.res64, self.proof.clone(), &self.number)
    }

    fn __repr__(&self) -> String {
        let Self { number, exponent, is_prime, res64, proof } = self;
        format!(
            "Verdict(number='{number}', exponent={exponent}, is_prime={}, res64={}, proof={})",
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
