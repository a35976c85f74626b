//! Number-theoretic transforms.

mod resident;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use residuum::Device;
use residuum::ntt::{NttOptions, Order, Wrap};
use residuum::session::{AnyNtt, NttStep, Result, Width, any_ntt_on};

pub use self::resident::Resident;
use crate::array::{Array, converting};
use crate::call::{detached, remade_by};
use crate::named;
use crate::session::Session;

type Object<'py> = Bound<'py, PyAny>;

/// A planned transform, from `Session.ntt`. Threads may share one.
///
/// It takes arrays or lists whose last axis is any whole number of transforms, and broadcasts two
/// operands. It returns a new array, or `out`, which may be the operand. A `Resident` is changed in place.
///
/// An array of the plan's own unsigned type must hold values below the modulus, and any other is
/// reduced. One on a CUDA card is transformed there, in its library's current stream; `check=False`
/// spares the wait for the check of its values.
#[pyclass(module = "residuum", frozen)]
pub struct Ntt {
    pub plan: Arc<dyn AnyNtt>,
    /// Plans for the cards that arrays have come from, by label.
    pub on_cards: Mutex<HashMap<String, Arc<dyn AnyNtt>>>,
    pub session: Py<Session>,
    pub options: NttOptions,
    pub width: Width,
    /// The prime.
    #[pyo3(get)]
    pub modulus: u128,
    /// The values in one transform.
    #[pyo3(get)]
    pub length: usize,
}

/// A prime that suits a length, from `Session.ntt_primes`.
#[pyclass(module = "residuum", frozen, eq, hash, get_all)]
#[derive(PartialEq, Hash)]
pub struct NttPrime {
    /// The prime.
    pub q: u128,
    /// A root of unity of that order; for q = -1 modulo the length, z + 1/z for such a root z.
    pub root: u128,
    /// A root of 2 of that order, if there is one.
    pub root_of_two: Option<u128>,
}

impl Ntt {
    /// This transform on a card.
    pub fn plan_on(&self, device: &Device) -> Result<Arc<dyn AnyNtt>> {
        if self.plan.queue().is_some_and(|queue| queue.info().label() == device.label()) {
            return Ok(self.plan.clone());
        }
        let mut plans = self.on_cards.lock();
        if let Some(plan) = plans.get(&device.label()) {
            return Ok(plan.clone());
        }
        let plan = any_ntt_on(device, self.width, self.modulus, self.length, &self.options)?;
        Ok(plans.entry(device.label()).or_insert(plan.into()).clone())
    }

    /// An array that needs no conversion.
    fn batch<'py>(&self, values: &Object<'py>) -> Option<Array<'py>> {
        Array::exact(values, Some(self.width)).filter(|it| it.row().is_multiple_of(self.length))
    }

    fn run<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        step: NttStep<&Object<'py>>,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        let (py, ntt) = (values.py(), this.get());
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
            detached(py, || ntt.plan.run_resident(resident.values.as_mut(), step))?;
            return Ok(values.clone());
        }
        let other = step.other().copied();
        let Some((values, other, out)) = ntt.batch(values).and_then(|it| it.with(other, out))
        else {
            return converting(py, "transform")?.call1((
                this,
                step.name(),
                values,
                other,
                out,
                check,
            ));
        };
        let mut out = values.result(out)?;
        let other =
            other.as_ref().map(|other| other.apart_from(&out)).transpose()?.unwrap_or_default();
        let (work, step) = (out.starting_as(&values)?, step.map(|_| &*other));
        detached(py, || ntt.plan.run(work, step))?;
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

    /// The bits of a value: 32, 64 or 128.
    #[getter]
    fn bits(&self) -> u32 {
        self.width as u32
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let (keywords, NttOptions { wrap, order, root, limbs24 }) = (PyDict::new(py), self.options);
        keywords.set_item("modulus", self.modulus)?;
        keywords.set_item("length", self.length)?;
        keywords.set_item("negacyclic", wrap == Wrap::Negacyclic)?;
        keywords.set_item("bit_reversed", order == Order::BitReversed)?;
        keywords.set_item("root", root)?;
        keywords.set_item("bits", self.bits())?;
        keywords.set_item("limbs24", limbs24)?;
        remade_by(self.session.bind(py).getattr("ntt")?, &keywords)
    }

    fn __repr__(&self) -> String {
        format!("<{:?}>", self.plan)
    }

    /// Takes each polynomial's coefficients to its values at the roots.
    #[pyo3(signature = (values, *, out = None, check = true))]
    fn forward<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        Self::run(this, values, NttStep::Forward, out, check)
    }

    /// Undoes `forward`, the division by the length included.
    #[pyo3(signature = (values, *, out = None, check = true))]
    fn inverse<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        Self::run(this, values, NttStep::Inverse, out, check)
    }

    /// Multiplies each polynomial by the same one of `other`.
    #[pyo3(signature = (values, other, *, out = None, check = true))]
    fn convolve<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        other: &Object<'py>,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        Self::run(this, values, NttStep::Convolve(other), out, check)
    }

    /// Multiplies each value by the same one of `other`.
    #[pyo3(signature = (values, other, *, out = None, check = true))]
    fn multiply<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        other: &Object<'py>,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        Self::run(this, values, NttStep::Multiply(other), out, check)
    }

    /// Copies an array to the device.
    #[pyo3(signature = (values, *, check = true))]
    fn upload<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        check: bool,
    ) -> PyResult<Bound<'py, Resident>> {
        let (py, ntt) = (this.py(), this.get());
        let Some(array) = ntt.batch(values) else {
            return Ok(converting(py, "upload")?.call1((this, values, check))?.cast_into()?);
        };
        let bytes = array.bytes();
        Bound::new(py, Resident::new(this, detached(py, || ntt.plan.upload(bytes))?, array.shape()))
    }

    /// One step of Garner's method: from each value subtracts the same one of `digits`, which are
    /// kept modulo a smaller prime p, and divides by p.
    fn lift(&self, py: Python<'_>, values: &mut Resident, digits: &Resident) -> PyResult<()> {
        detached(py, || self.plan.lift_resident(values.values.as_mut(), digits.values.as_ref()))
    }
}

#[pymethods]
impl NttPrime {
    #[new]
    #[pyo3(signature = (q, root, root_of_two = None))]
    fn new(
        #[pyo3(from_py_with = named::q)] q: u128,
        #[pyo3(from_py_with = named::root)] root: u128,
        #[pyo3(from_py_with = named::root_of_two)] root_of_two: Option<u128>,
    ) -> Self {
        Self { q, root, root_of_two }
    }

    fn __getnewargs__(&self) -> (u128, u128, Option<u128>) {
        (self.q, self.root, self.root_of_two)
    }

    fn __repr__(&self) -> String {
        let Self { q, root, root_of_two } = self;
        format!(
            "NttPrime(q={q}, root={root}, root_of_two={})",
            crate::session::or_none(root_of_two)
        )
    }
}
