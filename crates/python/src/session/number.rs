//! The argument and the answer of the test of any number.

use pyo3::prelude::*;
use pyo3::types::PyString;
use residuum::primality::number::{Number, Verdict};
use residuum::session::Result;
use residuum::{Session, UBig};

use super::or_none;
use crate::integer::Int;

/// A `str` with an expression, or an `int`.
pub enum Written {
    Expression(String),
    Value(UBig),
}

impl Written {
    pub fn evaluate(self, session: &mut Session) -> Result<Number> {
        match self {
            Self::Expression(text) => session.evaluate(&text.parse()?),
            Self::Value(value) => Number::new(value, session.calculator()?),
        }
    }
}

impl FromPyObject<'_, '_> for Written {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match object.is_instance_of::<PyString>() {
            true => object.extract().map(Self::Expression),
            false => object.extract::<Int>()?.natural("the number").map(Self::Value),
        }
    }
}

/// What the test of any number says of it. It is true for a prime or a probable prime.
#[pyclass(module = "residuum", frozen, eq, get_all)]
#[derive(PartialEq)]
pub struct NumberVerdict {
    /// The number's expression, or its digits.
    number: String,
    /// Whether it is prime, or a probable prime if that is not `proved`.
    is_prime: bool,
    /// Whether it is proved prime.
    proved: bool,
    /// What settled it, such as "divisor", "fermat", "proth" or "n+1".
    evidence: String,
    /// The low bits of 3**(n - 1) % n, or of the residue that was asked for. A long number with a
    /// small divisor has none.
    res64: Option<u64>,
    /// A small prime that divides it.
    divisor: Option<u64>,
}

impl From<Verdict> for NumberVerdict {
    fn from(verdict: Verdict) -> Self {
        let (proved, evidence) = (verdict.is_proved(), verdict.evidence.name());
        let Verdict { number, is_prime, res64, divisor, .. } = verdict;
        Self { number, is_prime, proved, evidence, res64: res64.map(|it| it.0), divisor }
    }
}

#[pymethods]
impl NumberVerdict {
    #[new]
    #[pyo3(signature = (number, is_prime, proved, evidence, res64 = None, divisor = None))]
    fn new(
        number: String,
        is_prime: bool,
        proved: bool,
        evidence: String,
        res64: Option<u64>,
        divisor: Option<u64>,
    ) -> Self {
        Self { number, is_prime, proved, evidence, res64, divisor }
    }

    fn __bool__(&self) -> bool {
        self.is_prime
    }

    /// For `pickle`, so that a pool of processes can return one.
    fn __getnewargs__(&self) -> (&str, bool, bool, &str, Option<u64>, Option<u64>) {
        (&self.number, self.is_prime, self.proved, &self.evidence, self.res64, self.divisor)
    }

    fn __repr__(&self) -> String {
        let Self { number, evidence, res64, divisor, .. } = self;
        let [is_prime, proved] =
            [self.is_prime, self.proved].map(|it| if it { "True" } else { "False" });
        format!(
            "NumberVerdict(number='{number}', is_prime={is_prime}, proved={proved}, \
             evidence='{evidence}', res64={}, divisor={})",
            or_none(&res64.map(|res64| format!("{res64:#018x}"))),
            or_none(divisor),
        )
    }
}
