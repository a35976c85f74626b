//! Arithmetic modulo 2^p − 1 or any other odd number.

use parking_lot::Mutex;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use residuum::dwt::{Modulus, Operand, Operation};
use residuum::session::{self, Result};
use residuum::{IBig, UBig};

use crate::call::detached;
use crate::integer::{Answer, Int};
use crate::named;

/// Arithmetic modulo 2**p - 1 or any other odd number, from `Session.ring` or `Session.ring_modulo`.
/// By default it is right for any operands.
///
/// The registers stay on the device: `ring[0] = 3` sets one in every member of the batch, and
/// `ring[0]` reads it in the first. A ring serves one call at a time, and refuses a second.
#[pyclass(module = "residuum")]
pub struct Ring(pub Mutex<session::Ring>);

impl Ring {
    fn call<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut session::Ring) -> Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || work(&mut self.0.lock()))
    }
}

/// A modulus as it was given: a number, or the k, b, n and c of k·b^n + c.
pub enum Given {
    Number(UBig),
    Form(UBig, UBig, u64, IBig),
}

impl Given {
    pub fn of(item: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !item.is_instance_of::<PyTuple>() {
            return Ok(Self::Number(item.extract::<Int>()?.natural("the modulus")?));
        }
        let (k, b, n, c): (Int, Int, Int, Int) = item.extract()?;
        // Any greater n is as much too large.
        let n = u64::try_from(n.natural("n")?).unwrap_or(u64::MAX);
        Ok(Self::Form(k.natural("k")?, b.natural("b")?, n, c.signed()))
    }

    pub fn modulus(self) -> Result<Modulus> {
        Ok(match self {
            Self::Number(value) => Modulus::new(value)?,
            Self::Form(k, b, n, c) => Modulus::of_form(k, b, n, c)?,
        })
    }
}

/// A number that is congruent to `value` and not negative.
fn natural(ring: &session::Ring, value: &Int) -> UBig {
    let (modulus, magnitude) = (ring.modulus(), value.magnitude());
    if value.is_negative { modulus.value() - modulus.reduce(magnitude) } else { magnitude }
}

fn operand(item: &Bound<'_, PyAny>) -> PyResult<Operand> {
    if !item.is_instance_of::<PyTuple>() {
        return named::register::<usize>(item).map(Operand::from);
    }
    let (a, sign, b): (Bound<PyAny>, String, Bound<PyAny>) = item.extract()?;
    let (a, b): (usize, usize) = (named::register(&a)?, named::register(&b)?);
    match sign.as_str() {
        "+" => Ok(Operand::sum(a, b)),
        "-" => Ok(Operand::difference(a, b)),
        _ => Err(PyValueError::new_err(format!("an operand's sign is '+' or '-', not '{sign}'"))),
    }
}

fn operation(tuple: &Bound<'_, PyTuple>) -> PyResult<Operation<usize>> {
    let items: Vec<_> = tuple.iter().collect();
    let name = items.first().and_then(|name| name.extract::<String>().ok()).unwrap_or_default();
    Ok(match (name.as_str(), &items[..]) {
        ("multiply", [_, to, left, right, multiplier @ ..]) if multiplier.len() <= 1 => {
            let multiplier = multiplier.first().map_or(Ok(1), named::multiplier)?;
            Operation::Multiply {
                to: named::register(to)?,
                left: operand(left)?,
                right: operand(right)?,
                multiplier,
            }
        }
        ("set", [_, to, from]) => Operation::set(named::register(to)?, operand(from)?),
        ("transform", [_, x]) => Operation::Transform(named::register(x)?),
        _ => {
            let forms = "('multiply', to, left, right[, multiplier]), ('set', to, value) or ('transform', x)";
            return Err(PyValueError::new_err(format!("an operation is {forms}, not {tuple}")));
        }
    })
}

#[pymethods]
impl Ring {
    /// The modulus.
    #[getter]
    fn modulus(&self) -> Answer {
        Answer::of(self.0.lock().modulus().value())
    }

    /// The bits of the modulus: the p of 2**p - 1.
    #[getter]
    fn exponent(&self) -> u64 {
        self.0.lock().exponent()
    }

    /// How many independent residues each register holds.
    #[getter]
    fn batch(&self) -> usize {
        self.0.lock().batch()
    }

    fn __len__(&self) -> usize {
        self.0.lock().registers()
    }

    fn __getitem__(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] x: usize,
    ) -> PyResult<Answer> {
        // Iterating over a ring ends at this.
        if x >= self.__len__() {
            return Err(PyIndexError::new_err(format!("there is no register {x}")));
        }
        self.call(py, |ring| ring.read(x).map(Answer::of))
    }

    fn __setitem__(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] x: usize,
        value: Int,
    ) -> PyResult<()> {
        self.call(py, |ring| ring.write(x, &natural(ring, &value)))
    }

    /// Sets register `x` in one member of the batch.
    fn write(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] x: usize,
        #[pyo3(from_py_with = named::member)] member: usize,
        value: Int,
    ) -> PyResult<()> {
        self.call(py, |ring| ring.write_member(x, member, &natural(ring, &value)))
    }

    /// The value of register `x` in one member of the batch.
    fn read(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] x: usize,
        #[pyo3(from_py_with = named::member)] member: usize,
    ) -> PyResult<Answer> {
        self.call(py, |ring| ring.read_member(x, member).map(Answer::of))
    }

    /// Does a list of operations in order: `("multiply", to, left, right)`, with a small multiplier
    /// as a fifth item if wanted; `("set", to, value)`; and `("transform", x)`, which speeds up the
    /// products by `x` until it next changes. A factor or value is a register `a`, or `(a, "+", b)`,
    /// or `(a, "-", b)`.
    ///
    /// An invalid list changes nothing. If it is stopped, some first part of it has been done.
    fn run(&mut self, py: Python<'_>, operations: Vec<Bound<'_, PyTuple>>) -> PyResult<()> {
        let operations = operations.iter().map(operation).collect::<PyResult<Vec<_>>>()?;
        self.call(py, |ring| ring.run(&operations))
    }

    /// Sets register `to` to the value of register `source`.
    fn copy(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] to: usize,
        #[pyo3(from_py_with = named::register)] source: usize,
    ) -> PyResult<()> {
        self.call(py, |ring| ring.copy(to, source))
    }

    /// Multiplies register `x` by register `by`.
    fn multiply(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] x: usize,
        #[pyo3(from_py_with = named::register)] by: usize,
    ) -> PyResult<()> {
        self.call(py, |ring| ring.multiply(x, by))
    }

    /// Squares register `x`, `count` times. If it is stopped, `x` is as it was.
    #[pyo3(signature = (x, count = 1))]
    fn square(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] x: usize,
        #[pyo3(from_py_with = named::count)] count: u64,
    ) -> PyResult<()> {
        self.call(py, |ring| ring.square(x, count))
    }

    /// Takes `count` Lucas-Lehmer steps, x = x**2 - 2. If it is stopped, `x` is as it was.
    #[pyo3(signature = (x, count = 1))]
    fn lucas(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::register)] x: usize,
        #[pyo3(from_py_with = named::count)] count: u64,
    ) -> PyResult<()> {
        self.call(py, |ring| ring.lucas(x, count))
    }
}
