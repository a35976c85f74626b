//! The primes in a range.

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use residuum::session::{Width, fill_with_primes, typed_mut};
use residuum::{primes, word};

use crate::array::Array;
use crate::call::exception;
use crate::named::{self, AtMost};

/// The primes between two looks at Ctrl-C.
const SLICE: usize = 1 << 20;

/// An iterator over the primes from `first` to `last`, which are below 2**64.
///
/// `in` and `numpy.array` look at those that are left, and use none up.
#[pyclass(module = "residuum", frozen)]
pub struct Primes(Mutex<Left>);

struct Left {
    primes: primes::Primes,
    /// No prime below this is left. The last prime is well below 2^64 − 1.
    first: u64,
    last: u64,
}

impl Primes {
    fn with<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Left) -> T + Send) -> T {
        py.detach(|| work(&mut self.0.lock()))
    }

    fn bounds(&self, py: Python<'_>) -> (u64, u64) {
        self.with(py, |left| (left.first, left.last))
    }
}

#[pymethods]
impl Primes {
    #[new]
    #[pyo3(signature = (first = 0, last = u64::MAX))]
    fn new(
        #[pyo3(from_py_with = named::first)] first: u64,
        #[pyo3(from_py_with = named::last)] last: u64,
    ) -> Self {
        Self(Left { primes: primes::Primes::new(first..=last), first, last }.into())
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        // `list` and `sum` do not look for themselves.
        py.check_signals()?;
        Ok(self.with(py, |left| left.primes.next().inspect(|prime| left.first = prime + 1)))
    }

    fn __contains__(&self, number: &Bound<'_, PyAny>) -> bool {
        let (first, last) = self.bounds(number.py());
        number
            .extract()
            .is_ok_and(|it: u64| (first..=last).contains(&it) && word::is_prime(it.into()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (u64, u64)) {
        (py.get_type::<Self>(), self.bounds(py))
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (first, last) = self.bounds(py);
        if last == u64::MAX && last - first > 1 << 40 {
            return Err(PyValueError::new_err("these primes have no end: give last, or use take"));
        }
        crate::array::as_asked(Self::new(first, last).take(py, AtMost(usize::MAX))?, dtype, copy)
    }

    /// The next `count` as an array, which is shorter only at the end of the range.
    fn take<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = named::count)] count: AtMost,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (first, last) = self.bounds(py);
        let count = count.0.min(most_primes(first, last));
        let (mut array, mut taken) = (Array::empty(py, &[count], Width::U64)?, 0);
        for part in typed_mut(array.bytes_mut()).map_err(exception)?.chunks_mut(SLICE) {
            py.check_signals()?;
            let filled = self.with(py, |left| {
                let filled = fill_with_primes(&mut left.primes, part);
                part[..filled].last().into_iter().for_each(|prime| left.first = prime + 1);
                filled
            });
            taken += filled;
            if filled < part.len() {
                break;
            }
        }
        let array = array.release();
        if taken < count {
            let options = PyDict::new(py);
            options.set_item("refcheck", false)?;
            array.call_method("resize", (taken,), Some(&options))?;
        }
        Ok(array)
    }
}

/// A bound on the primes from `first` to `last`: that of Montgomery and Vaughan (1973) for an interval,
/// or that of Rosser and Schoenfeld (1962) from zero.
fn most_primes(first: u64, last: u64) -> usize {
    let [length, end] = [last.saturating_sub(first), last].map(|it| it as f64 + 8.0);
    (2.0 * length / length.ln()).min(1.26 * end / end.ln()) as usize
}
