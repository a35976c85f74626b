//! Number-theoretic transforms.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use residuum::session::{AnyNtt, AnyResident, NttStep, Width};

use crate::array::Array;
use crate::call::detached;

type Object<'py> = Bound<'py, PyAny>;

/// A planned transform, from `Session.ntt`. Threads may share one.
///
/// It takes arrays of values below the modulus, whose last axis is any whole number of transforms.
/// It returns a new array, or `out`, which may be the operand. A `Resident` is changed in place.
#[pyclass(module = "residuum", frozen)]
pub struct Ntt {
    pub plan: Box<dyn AnyNtt>,
    pub width: Width,
    /// The prime.
    #[pyo3(get)]
    pub modulus: u128,
    /// The values in one transform.
    #[pyo3(get)]
    pub length: usize,
}

/// Values that stay on a transform's device from one call to the next, from `Ntt.upload`.
#[pyclass(module = "residuum")]
pub struct Resident {
    values: Box<dyn AnyResident>,
    shape: Vec<usize>,
    width: Width,
}

/// A prime that suits a length, from `Session.ntt_primes`.
#[pyclass(module = "residuum", frozen, get_all)]
pub struct NttPrime {
    /// The prime.
    pub q: u128,
    /// A root of unity of that order; for q = -1 modulo the length, z + 1/z for such a root z.
    pub root: u128,
    /// A root of 2 of that order, if there is one.
    pub root_of_two: Option<u128>,
}

impl Ntt {
    fn batch<'py>(&self, values: &Object<'py>) -> PyResult<Array<'py>> {
        let (values, length) = (Array::operand(values, Some(self.width))?, self.length);
        match values.row() {
            row if row.is_multiple_of(length) => Ok(values),
            row => Err(PyValueError::new_err(format!(
                "rows of {row} values are not a whole number of transforms of length {length}"
            ))),
        }
    }

    fn run<'py>(
        &self,
        values: &Object<'py>,
        step: NttStep<&Object<'py>>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let py = values.py();
        if let Ok(resident) = values.cast::<Resident>() {
            if out.is_some() {
                return Err(PyTypeError::new_err(
                    "a Resident is changed in place, and takes no out",
                ));
            }
            let step =
                step.try_map(|other| PyResult::Ok(other.cast::<Resident>()?.try_borrow()?))?;
            let step = step.map(|other| other.values.as_ref());
            let resident = &mut *resident.try_borrow_mut()?;
            detached(py, || self.plan.run_resident(resident.values.as_mut(), step))?;
            return Ok(values.clone());
        }
        let values = self.batch(values)?;
        let (step, mut out) = (step.try_map(|other| values.partner(other))?, values.result(out)?);
        let step = step.map(|other| other.apart_from(&out)).try_map(|copy| copy)?;
        let work = out.starting_as(&values)?;
        detached(py, || self.plan.run(work, step.map(|other| &**other)))?;
        Ok(out.object)
    }
}

#[pymethods]
impl Ntt {
    /// The root of unity, whose order is the length, or twice that if negacyclic.
    #[getter]
    fn root(&self) -> u128 {
        self.plan.root()
    }

    fn __repr__(&self) -> String {
        format!("<{:?}>", self.plan)
    }

    /// Takes each polynomial's coefficients to its values at the roots.
    #[pyo3(signature = (values, *, out = None))]
    fn forward<'py>(
        &self,
        values: &Object<'py>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        self.run(values, NttStep::Forward, out)
    }

    /// Undoes `forward`, the division by the length included.
    #[pyo3(signature = (values, *, out = None))]
    fn inverse<'py>(
        &self,
        values: &Object<'py>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        self.run(values, NttStep::Inverse, out)
    }

    /// Multiplies each polynomial by the same one of `other`.
    #[pyo3(signature = (values, other, *, out = None))]
    fn convolve<'py>(
        &self,
        values: &Object<'py>,
        other: &Object<'py>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        self.run(values, NttStep::Convolve(other), out)
    }

    /// Multiplies each value by the same one of `other`.
    #[pyo3(signature = (values, other, *, out = None))]
    fn multiply<'py>(
        &self,
        values: &Object<'py>,
        other: &Object<'py>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        self.run(values, NttStep::Multiply(other), out)
    }

    /// Copies an array to the device.
    fn upload(&self, values: &Object<'_>) -> PyResult<Resident> {
        let array = self.batch(values)?;
        let bytes = array.bytes();
        let values = detached(values.py(), || self.plan.upload(bytes))?;
        Ok(Resident { values, shape: array.shape().to_vec(), width: self.width })
    }

    /// One step of Garner's method: from each value subtracts the same one of `digits`, which are
    /// kept modulo a smaller prime p, and divides by p.
    fn lift(&self, py: Python<'_>, values: &mut Resident, digits: &Resident) -> PyResult<()> {
        detached(py, || self.plan.lift_resident(values.values.as_mut(), digits.values.as_ref()))
    }
}

#[pymethods]
impl Resident {
    /// Waits for the work on the values, and gives them as a new array.
    fn download<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let mut array = Array::empty(py, &self.shape, self.width)?;
        let bytes = array.bytes_mut();
        detached(py, || self.values.download(bytes))?;
        Ok(array.object)
    }
}

#[pymethods]
impl NttPrime {
    fn __repr__(&self) -> String {
        let Self { q, root, root_of_two } = self;
        format!(
            "NttPrime(q={q}, root={root}, root_of_two={})",
            crate::session::or_none(root_of_two)
        )
    }
}
