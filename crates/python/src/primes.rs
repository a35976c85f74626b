//! The primes in a range.

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PySlice;
use residuum::primes;
use residuum::session::{Width, fill_with_primes, typed_mut};

use crate::array::Array;
use crate::call::exception;

/// The primes between two looks at Ctrl-C.
const SLICE: usize = 1 << 20;

/// An iterator over the primes from `first` to `last`, which are below 2**64.
#[pyclass(module = "residuum", frozen)]
pub struct Primes(Mutex<primes::Primes>);

#[pymethods]
impl Primes {
    #[new]
    #[pyo3(signature = (first = 0, last = u64::MAX))]
    fn new(first: u64, last: u64) -> Self {
        Self(primes::Primes::new(first..=last).into())
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> Option<u64> {
        py.detach(|| self.0.lock().next())
    }

    /// The next `count` as an array, which is shorter only at the end of the range.
    fn take<'py>(&self, py: Python<'py>, count: usize) -> PyResult<Bound<'py, PyAny>> {
        let (mut array, mut taken) = (Array::empty(py, &[count], Width::U64)?, 0);
        for part in typed_mut(array.bytes_mut()).map_err(exception)?.chunks_mut(SLICE) {
            py.check_signals()?;
            let filled = py.detach(|| fill_with_primes(&mut self.0.lock(), part));
            taken += filled;
            if filled < part.len() {
                // A copy, so that the unused memory goes.
                let used = array.object.get_item(PySlice::new(py, 0, taken as isize, 1))?;
                return used.call_method0("copy");
            }
        }
        Ok(array.object)
    }
}
