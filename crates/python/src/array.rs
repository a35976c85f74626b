//! NumPy arrays as bytes, through the buffer protocol, so that any release of NumPy will do.
#![allow(unsafe_code, reason = "a buffer is a pointer and a length")]

use std::borrow::Cow;
use std::slice;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use residuum::session::Width;

use crate::call::check_room;

/// A contiguous array of unsigned words. It holds the buffer, which keeps the memory in place.
///
/// As in NumPy's own functions, a thread that writes to it meanwhile spoils the values.
pub struct Array<'py> {
    pub object: Bound<'py, PyAny>,
    buffer: PyUntypedBuffer,
    pub width: Width,
}

impl<'py> Array<'py> {
    /// A new array, with values of 128 bits as a last axis of two.
    pub fn empty(py: Python<'py>, shape: &[usize], width: Width) -> PyResult<Self> {
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let dtype = if width == Width::U32 { intern!(py, "u4") } else { intern!(py, "u8") };
        let object =
            EMPTY.import(py, "numpy", "empty")?.call1((PyTuple::new(py, shape)?, dtype))?;
        Self::view(object, Some(width))
    }

    /// An operand, copied only if it is not contiguous. Without a `width`, its type gives one.
    pub fn operand(object: &Bound<'py, PyAny>, width: Option<Width>) -> PyResult<Self> {
        static CONTIGUOUS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let array = Self::view(object.clone(), width)?;
        if array.buffer.is_c_contiguous() {
            return Ok(array);
        }
        let copy =
            CONTIGUOUS.import(object.py(), "numpy", "ascontiguousarray")?.call1((object,))?;
        Self::view(copy, width)
    }

    /// A second operand, which must be like this one.
    pub fn partner(&self, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        self.check_shape(Self::operand(object, Some(self.width))?)
    }

    /// Where a result like this goes: `out`, or a new array.
    pub fn result(&self, out: Option<&Bound<'py, PyAny>>) -> PyResult<Self> {
        let Some(out) = out else { return Self::empty(self.object.py(), self.shape(), self.width) };
        let out = self.check_shape(Self::view(out.clone(), Some(self.width))?)?;
        match out.buffer.readonly() || !out.buffer.is_c_contiguous() {
            true => Err(PyValueError::new_err("out must be writable and C-contiguous")),
            false => Ok(out),
        }
    }

    pub fn shape(&self) -> &[usize] {
        self.buffer.shape()
    }

    /// The values along the last axis, which for 128 bits is the one before the pairs.
    pub fn row(&self) -> usize {
        self.shape().iter().rev().nth(usize::from(self.width == Width::U128)).copied().unwrap_or(1)
    }

    pub fn bytes(&self) -> &[u8] {
        match self.buffer.len_bytes() {
            0 => &[],
            // SAFETY: every array that leaves this module is contiguous.
            len => unsafe { slice::from_raw_parts(self.buffer.buf_ptr().cast(), len) },
        }
    }

    /// The bytes, copied if writing `result` would change them.
    pub fn apart_from(&self, result: &Self) -> PyResult<Cow<'_, [u8]>> {
        let [ours, theirs] = [self, result].map(|array| array.bytes().as_ptr_range());
        if ours.end <= theirs.start || theirs.end <= ours.start {
            return Ok(self.bytes().into());
        }
        check_room(self.bytes().len())?;
        Ok(self.bytes().to_vec().into())
    }

    /// The bytes of an array from `empty` or `result`. While they are lent, see others only through
    /// `apart_from`.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self.buffer.len_bytes() {
            0 => &mut [],
            // SAFETY: those functions give contiguous and writable arrays.
            len => unsafe { slice::from_raw_parts_mut(self.buffer.buf_ptr().cast(), len) },
        }
    }

    /// The bytes to write, once they hold the values of `source`, for work in place.
    pub fn starting_as(&mut self, source: &Self) -> PyResult<&mut [u8]> {
        if self.buffer.buf_ptr() != source.buffer.buf_ptr() {
            let from = source.apart_from(self)?;
            let (py, to) = (self.object.py(), self.bytes_mut());
            py.detach(|| to.copy_from_slice(&from));
        }
        Ok(self.bytes_mut())
    }

    fn view(object: Bound<'py, PyAny>, width: Option<Width>) -> PyResult<Self> {
        let wrong_type = || {
            let wanted = match width {
                None => "uint32 or uint64",
                Some(Width::U32) => "uint32",
                Some(Width::U64) => "uint64",
                Some(Width::U128) => "uint64, with a last axis of two for the low and high halves",
            };
            let found = object.getattr("dtype").unwrap_or_else(|_| object.get_type().into_any());
            PyTypeError::new_err(format!("expected an array of {wanted}, not {found}"))
        };
        let buffer = PyUntypedBuffer::get(&object).map_err(|_| wrong_type())?;
        let is_unsigned = matches!(
            buffer.format().to_bytes(),
            [b'I' | b'L' | b'Q'] | [b'@' | b'=' | b'<', b'I' | b'L' | b'Q']
        );
        let width = match (width, buffer.item_size(), buffer.shape()) {
            (_, _, []) => None,
            (None | Some(Width::U32), 4, _) => Some(Width::U32),
            (None | Some(Width::U64), 8, _) => Some(Width::U64),
            (Some(Width::U128), 8, [_, .., 2]) => Some(Width::U128),
            _ => None,
        };
        let width = width.filter(|_| is_unsigned).ok_or_else(wrong_type)?;
        Ok(Self { object, buffer, width })
    }

    fn check_shape(&self, other: Self) -> PyResult<Self> {
        let (ours, theirs) = (self.shape(), other.shape());
        match ours == theirs {
            true => Ok(other),
            false => {
                Err(PyValueError::new_err(format!("the shapes {ours:?} and {theirs:?} differ")))
            }
        }
    }
}
