//! The arguments and answers of P−1 and ECM.

use pyo3::prelude::*;
use residuum::UBig;
use residuum::factor::smooth;

use crate::integer::{Answer, Int};

/// A run's answer, which Python gets as a dict.
#[derive(IntoPyObject)]
pub struct Found {
    /// The p of the 2**p - 1 that was searched.
    exponent: u64,
    factors: Vec<Answer>,
    b1: u64,
    b2: u64,
    curves: u64,
    sigma: Option<u64>,
    probability: Option<f64>,
}

impl Found {
    pub fn new(exponent: u64, answer: smooth::Answer) -> Self {
        let smooth::Answer { factors, b1, b2, curves, sigma, probability, .. } = answer;
        Self {
            exponent,
            factors: factors.into_iter().map(Answer::of).collect(),
            b1,
            b2,
            curves,
            sigma,
            probability,
        }
    }
}

pub fn known(factors: Option<Vec<Int>>) -> PyResult<Vec<UBig>> {
    factors.into_iter().flatten().map(|it| it.natural("a factor")).collect()
}
