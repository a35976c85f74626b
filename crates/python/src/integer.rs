//! Between `int` and limbs, in linear time.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyInt};
use residuum::bigint::Sign;
use residuum::{IBig, UBig};

use crate::call::check_room;
use crate::digits::Layout;

/// An `int`, or anything with `__index__`, as its sign and magnitude.
pub struct Int {
    pub is_negative: bool,
    pub limbs: Vec<u64>,
}

impl Int {
    pub fn magnitude(&self) -> UBig {
        UBig::from_words(&self.limbs)
    }

    pub fn signed(&self) -> IBig {
        IBig::from_parts(self.is_negative.into(), self.magnitude())
    }

    /// Refuses a negative one.
    pub fn natural(self, name: &str) -> PyResult<UBig> {
        match self.is_negative {
            true => Err(PyValueError::new_err(format!("{name} must not be negative"))),
            false => Ok(self.magnitude()),
        }
    }
}

impl FromPyObject<'_, '_> for Int {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        static INDEX: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = object.py();
        // A subclass could override the methods below. `index` gives a plain int.
        let int = match object.cast_exact::<PyInt>() {
            Ok(int) => int.to_owned(),
            Err(_) => INDEX.import(py, "operator", "index")?.call1((object,))?.cast_into_exact()?,
        };
        let bits: usize = int.call_method0(intern!(py, "bit_length"))?.extract()?;
        // Up to three operands are each copied twice before an operation checks its own memory.
        check_room(6 * bits.div_ceil(8))?;
        let limbs = match Layout::of(py)? {
            // SAFETY: those are its bits.
            #[allow(unsafe_code, reason = "see `digits`")]
            Some(layout) => unsafe { layout.read(&int, bits) },
            None => {
                let bytes =
                    int.abs()?.call_method1("to_bytes", (8 * bits.div_ceil(64), "little"))?;
                let limbs = bytes.cast::<PyBytes>()?.as_bytes().as_chunks().0;
                limbs.iter().map(|&limb| u64::from_le_bytes(limb)).collect()
            }
        };
        Ok(Self { is_negative: int.lt(0)?, limbs })
    }
}

/// A result, which becomes an `int`.
pub enum Answer {
    Limbs(Int),
    Number(IBig),
}

impl Answer {
    pub fn of(number: impl Into<IBig>) -> Self {
        Self::Number(number.into())
    }
}

impl<'py> IntoPyObject<'py> for Answer {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let (is_negative, limbs) = match &self {
            Self::Limbs(Int { is_negative, limbs }) => (*is_negative, &limbs[..]),
            Self::Number(number) => (number.sign() == Sign::Negative, number.as_sign_words().1),
        };
        let limbs = &limbs[..limbs.iter().rposition(|&limb| limb != 0).map_or(0, |top| top + 1)];
        let magnitude = match (limbs, Layout::of(py)?) {
            ([] | [_], _) => PyInt::new(py, limbs.first().unwrap_or(&0)).into_any(),
            (_, Some(layout)) => return layout.write(py, is_negative, limbs),
            (_, None) => {
                let bytes = Vec::from_iter(limbs.iter().map(|limb| limb.to_le_bytes()));
                let bytes = PyBytes::new(py, bytes.as_flattened());
                py.get_type::<PyInt>().call_method1("from_bytes", (bytes, "little"))?
            }
        };
        if is_negative { magnitude.neg() } else { Ok(magnitude) }
    }
}
