//! Arithmetic modulo 2^p − 1.

use parking_lot::Mutex;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use residuum::UBig;
use residuum::session::{self, Result};

use crate::call::detached;
use crate::integer::{Answer, Int};

/// Arithmetic modulo 2**p - 1, right for any operands, from `Session.ring`.
///
/// Its registers stay on the device: `ring[0] = 3` sets one, and `ring[0]` reads it. A ring serves
/// one call at a time, and refuses a second.
#[pyclass(module = "residuum")]
pub struct Ring(pub Mutex<session::Ring>);

impl Ring {
    fn run<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut session::Ring) -> Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || work(&mut self.0.lock()))
    }
}

#[pymethods]
impl Ring {
    /// The p of 2**p - 1.
    #[getter]
    fn exponent(&self) -> u64 {
        self.0.lock().exponent()
    }

    fn __len__(&self) -> usize {
        self.0.lock().registers()
    }

    fn __getitem__(&mut self, py: Python<'_>, x: usize) -> PyResult<Answer> {
        // Iterating over a ring ends at this.
        if x >= self.__len__() {
            return Err(PyIndexError::new_err(format!("there is no register {x}")));
        }
        self.run(py, |ring| ring.read(x).map(Answer::of))
    }

    fn __setitem__(&mut self, py: Python<'_>, x: usize, value: Int) -> PyResult<()> {
        self.run(py, |ring| {
            let (mut residue, exponent) = (value.magnitude(), ring.exponent());
            if value.is_negative {
                residue =
                    UBig::ones(exponent as usize) - residuum::transform::reduce(&residue, exponent);
            }
            ring.write(x, &residue)
        })
    }

    /// Sets register `to` to the value of register `source`.
    fn copy(&mut self, py: Python<'_>, to: usize, source: usize) -> PyResult<()> {
        self.run(py, |ring| ring.copy(to, source))
    }

    /// Multiplies register `x` by register `by`.
    fn multiply(&mut self, py: Python<'_>, x: usize, by: usize) -> PyResult<()> {
        self.run(py, |ring| ring.multiply(x, by))
    }

    /// Squares register `x`, `count` times. If it is stopped, `x` is as it was.
    #[pyo3(signature = (x, count = 1))]
    fn square(&mut self, py: Python<'_>, x: usize, count: u64) -> PyResult<()> {
        self.run(py, |ring| ring.square(x, count))
    }

    /// The same with Lucas-Lehmer steps, x = x**2 - 2.
    #[pyo3(signature = (x, count = 1))]
    fn lucas(&mut self, py: Python<'_>, x: usize, count: u64) -> PyResult<()> {
        self.run(py, |ring| ring.lucas(x, count))
    }
}
