//! Between Python's integers and limbs, in linear time.
#![allow(unsafe_code, reason = "see `digits` and `mpz`")]

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyInt};
use pyo3::{ffi, intern};
use residuum::bigint::{Sign, from_limbs, short};
use residuum::{IBig, UBig};

use crate::call::check_room;
use crate::digits::{self, Layout, SHORT_LIMBS};
use crate::mpz::{self, Mpz};

type Object<'py> = Bound<'py, PyAny>;

/// An `int`, an `mpz`, or anything with `__index__`, as its sign and magnitude.
pub struct Int {
    pub is_negative: bool,
    pub kind: Kind,
    limbs: Limbs,
}

enum Limbs {
    Short([u64; SHORT_LIMBS], usize),
    Long(Vec<u64>),
    /// Those of an `mpz`, which is kept alive.
    Lent {
        limbs: &'static [u64],
        _owner: Py<PyAny>,
    },
}

/// The type of a result: `mpz` if any operand was one, and else `int`.
#[derive(Clone, Copy, Default)]
pub struct Kind(Option<&'static Mpz>);

impl Int {
    /// The magnitude, with no zeros on top.
    #[inline]
    pub fn limbs(&self) -> &[u64] {
        match &self.limbs {
            Limbs::Short(limbs, len) => &limbs[..*len],
            Limbs::Long(limbs) => limbs,
            Limbs::Lent { limbs, .. } => limbs,
        }
    }

    #[inline]
    pub fn magnitude(&self) -> UBig {
        from_limbs(self.limbs())
    }

    #[inline]
    pub fn signed(&self) -> IBig {
        IBig::from_parts(self.is_negative.into(), self.magnitude())
    }

    /// Refuses a negative one.
    #[inline]
    pub fn natural(&self, name: &str) -> PyResult<UBig> {
        match self.is_negative {
            true => Err(negative(name)),
            false => Ok(self.magnitude()),
        }
    }

    /// Any object but an `mpz` or a short `int`.
    fn copied(object: &Object<'_>) -> PyResult<(bool, Vec<u64>)> {
        static INDEX: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = object.py();
        // A subclass could override the methods below. `index` gives a plain int.
        let int = match object.cast_exact::<PyInt>() {
            Ok(int) => int.to_owned(),
            Err(_) => INDEX.import(py, "operator", "index")?.call1((object,))?.cast_into_exact()?,
        };
        if let Some(layout) = Layout::of(py)? {
            let (is_negative, digits) = layout.read(&int);
            check_copies(size_of_val(digits))?;
            return Ok((is_negative, digits::to_limbs(digits)));
        }
        let bits: usize = int.call_method0(intern!(py, "bit_length"))?.extract()?;
        check_copies(bits / 8)?;
        let bytes = int.abs()?.call_method1("to_bytes", (8 * bits.div_ceil(64), "little"))?;
        let limbs = bytes.cast::<PyBytes>()?.as_bytes().as_chunks().0;
        Ok((int.lt(0)?, limbs.iter().map(|&limb| u64::from_le_bytes(limb)).collect()))
    }
}

#[cold]
pub fn negative(name: &str) -> PyErr {
    PyValueError::new_err(format!("{name} must not be negative"))
}

/// Up to three operands are each copied twice before an operation checks its own memory.
#[inline]
fn check_copies(bytes: usize) -> PyResult<()> {
    if bytes < 1 << 16 { Ok(()) } else { check_room(6 * bytes) }
}

impl FromPyObject<'_, '_> for Int {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let kind = Kind::default();
        if let Ok(int) = object.cast_exact::<PyInt>() {
            let mut limbs = [0; SHORT_LIMBS];
            if let Some((is_negative, digits)) = Layout::of(object.py())?.map(|it| it.read(&int))
                && let Some(len) = digits::to_few_limbs(&mut limbs, digits)
            {
                return Ok(Self { is_negative, kind, limbs: Limbs::Short(limbs, len) });
            }
        } else if let Some(mpz) = Mpz::of(&object) {
            // SAFETY: it is of that type, and is kept beside its limbs.
            let (is_negative, limbs) = unsafe { mpz.read(&object) };
            check_copies(size_of_val(limbs))?;
            let limbs = Limbs::Lent { limbs, _owner: object.to_owned().unbind() };
            return Ok(Self { is_negative, kind: Kind(Some(mpz)), limbs });
        }
        let (is_negative, limbs) = Self::copied(&object)?;
        Ok(Self { is_negative, kind, limbs: Limbs::Long(limbs) })
    }
}

/// An argument that is still to be read. Making an [`Int`] takes as long as a short product does.
#[derive(Clone, Copy)]
pub struct Operand<'a, 'py> {
    object: Borrowed<'a, 'py, PyAny>,
    pub kind: Kind,
}

/// Where the limbs of a short `int` go.
pub type Room = Option<[u64; short::MOST_LIMBS + 1]>;

impl<'a, 'py> FromPyObject<'a, 'py> for Operand<'a, 'py> {
    type Error = PyErr;

    #[inline(always)]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let is_int = object.is_exact_instance_of::<PyInt>();
        let mpz = if is_int { None } else { Mpz::of(&object) };
        // SAFETY: it takes any object.
        if !is_int && mpz.is_none() && unsafe { ffi::PyIndex_Check(object.as_ptr()) } == 0 {
            // The error is raised here, where it gets the argument's name.
            Int::copied(&object)?;
        }
        Ok(Self { object, kind: Kind(mpz) })
    }
}

impl Operand<'_, '_> {
    /// Whether it is negative, and its limbs, if it is an `mpz` or an `int` that fits the `room`.
    #[inline(always)]
    pub fn limbs<'r>(&'r self, room: &'r mut Room) -> Option<(bool, &'r [u64])> {
        if let Some(mpz) = self.kind.0 {
            // SAFETY: it is of that type, and is borrowed for longer.
            return Some(unsafe { mpz.read(&self.object) });
        }
        let int = self.object.cast_exact::<PyInt>().ok()?;
        let (is_negative, digits) = Layout::of(int.py()).ok()??.read(&int);
        let limbs = room.insert([0; _]);
        digits::to_few_limbs(limbs, digits).map(|len| (is_negative, &limbs[..len]))
    }

    #[inline(always)]
    pub fn signed(self) -> PyResult<IBig> {
        match self.limbs(&mut None) {
            Some((is_negative, limbs)) if limbs.len() <= short::MOST_LIMBS => {
                Ok(IBig::from_parts(is_negative.into(), from_limbs(limbs)))
            }
            _ => Ok(self.int()?.signed()),
        }
    }

    pub fn is(self, other: Operand) -> bool {
        self.object.as_ptr() == other.object.as_ptr()
    }

    pub fn int(self) -> PyResult<Int> {
        self.object.extract()
    }
}

/// The numbers of any iterable, each as `convert` makes it, and the kind of a result from them.
pub fn list<T>(
    numbers: &Object<'_>,
    convert: impl Fn(&Int) -> PyResult<T>,
) -> PyResult<(Vec<T>, Kind)> {
    let (mut list, mut kind) = (Vec::new(), Kind::default());
    for number in numbers.try_iter()? {
        if list.len() % (1 << 16) == (1 << 16) - 1 {
            numbers.py().check_signals()?;
            check_room(2 * size_of_val(&list[..]))?;
        }
        let number: Int = number?.extract()?;
        kind = kind.or(number.kind);
        list.push(convert(&number)?);
    }
    Ok((list, kind))
}

impl Kind {
    #[inline]
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    #[inline]
    pub fn answer(self, number: impl Into<IBig>) -> Answer {
        Answer(number.into(), self)
    }

    pub fn answers<T: Into<IBig>>(self, numbers: Vec<T>) -> Vec<Answer> {
        numbers.into_iter().map(|number| self.answer(number)).collect()
    }

    /// The number with this sign and these limbs. There must be memory for it.
    #[inline(always)]
    pub fn copy<'py>(
        self,
        py: Python<'py>,
        is_negative: bool,
        limbs: &[u64],
    ) -> PyResult<Object<'py>> {
        if self.0.is_none() {
            return to_int(py, is_negative, limbs);
        }
        self.make(py, is_negative, limbs.len(), |to| {
            to.copy_from_slice(limbs);
            Ok(())
        })
    }

    /// The number with this sign, whose `len` limbs `fill` writes. There must be memory for them.
    #[inline(always)]
    pub fn make<'py>(
        self,
        py: Python<'py>,
        is_negative: bool,
        len: usize,
        fill: impl FnOnce(&mut [u64]) -> PyResult<()>,
    ) -> PyResult<Object<'py>> {
        if let Some(mpz) = self.0.filter(|_| len <= mpz::MOST_LIMBS) {
            return mpz.make(py, is_negative, len, fill);
        }
        let (mut on_stack, mut on_heap) = ([0; 2 * SHORT_LIMBS], Vec::new());
        let limbs = on_stack.get_mut(..len).unwrap_or_else(|| {
            on_heap = vec![0; len];
            &mut on_heap
        });
        fill(limbs)?;
        to_int(py, is_negative, limbs)
    }
}

/// A result, which becomes an `int` or an `mpz`.
pub struct Answer(IBig, Kind);

impl Answer {
    /// An `int`.
    pub fn of(number: impl Into<IBig>) -> Self {
        Kind::default().answer(number)
    }
}

impl<'py> IntoPyObject<'py> for Answer {
    type Target = PyAny;
    type Output = Object<'py>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let (sign, limbs) = self.0.as_sign_words();
        if self.1.0.is_some() {
            check_copies(size_of_val(limbs) / 6)?;
        }
        self.1.copy(py, sign == Sign::Negative, limbs)
    }
}

fn to_int<'py>(py: Python<'py>, is_negative: bool, limbs: &[u64]) -> PyResult<Object<'py>> {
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
