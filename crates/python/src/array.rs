//! NumPy arrays as bytes, through the buffer protocol, so that any release of NumPy will do.
//!
//! Whatever is not such an array already goes to `_arrays.py`, which converts it and calls again.
#![allow(unsafe_code, reason = "a buffer is a pointer and a length")]

use std::borrow::Cow;
use std::slice;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyTuple};
use residuum::session::Width;

use crate::call::check_room;

/// A contiguous array of words. It holds the buffer, which keeps the memory in place.
///
/// As in NumPy's own functions, a thread that writes to it meanwhile spoils the values.
pub struct Array<'py> {
    pub object: Bound<'py, PyAny>,
    buffer: PyUntypedBuffer,
    pub width: Width,
    pub is_signed: bool,
}

/// A function of `_arrays.py`.
pub fn converting<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import(intern!(py, "residuum._arrays"))?.getattr(name)
}

/// What `__array__` gives for its arguments, from a new array.
pub fn as_asked<'py>(
    array: Bound<'py, PyAny>,
    dtype: Option<Bound<'py, PyAny>>,
    copy: Option<bool>,
) -> PyResult<Bound<'py, PyAny>> {
    match (dtype, copy) {
        (_, Some(false)) => Err(PyValueError::new_err("the array has to be a new one")),
        (Some(dtype), _) => array.call_method1("astype", (dtype,)),
        (None, _) => Ok(array),
    }
}

impl<'py> Array<'py> {
    /// A new array, with values of 128 bits as a last axis of two.
    pub fn empty(py: Python<'py>, shape: &[usize], width: Width) -> PyResult<Self> {
        let dtype = if width == Width::U32 { intern!(py, "u4") } else { intern!(py, "u8") };
        Self::of_type(shape, dtype, width)
    }

    /// A new array of `int64` or `uint64` with one axis.
    pub fn empty_limbs(py: Python<'py>, length: usize, is_signed: bool) -> PyResult<Self> {
        let dtype = if is_signed { intern!(py, "i8") } else { intern!(py, "u8") };
        Self::of_type(&[length], dtype, Width::U64)
    }

    fn of_type(shape: &[usize], dtype: &Bound<'py, PyString>, width: Width) -> PyResult<Self> {
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = dtype.py();
        let object =
            EMPTY.import(py, "numpy", "empty")?.call1((PyTuple::new(py, shape)?, dtype))?;
        Ok(Self::view(&object, Some(width)).expect("NumPy gives what it is asked for"))
    }

    /// An array of unsigned words, if it is one. Without a `width`, its type gives one.
    pub fn exact(object: &Bound<'py, PyAny>, width: Option<Width>) -> Option<Self> {
        Self::view(object, width).filter(|array| !array.is_signed)
    }

    /// An array of `int64` or `uint64` with one axis, if it is one.
    pub fn of_limbs(object: &Bound<'py, PyAny>) -> Option<Self> {
        Self::view(object, Some(Width::U64)).filter(|array| array.shape().len() == 1)
    }

    /// This array with a second operand and the place for the result, if those that are given are like it.
    pub fn with(
        self,
        other: Option<&Bound<'py, PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> Option<(Self, Option<Self>, Option<Self>)> {
        let alike = |object: Option<&Bound<'py, PyAny>>| match object {
            None => Some(None),
            Some(it) => {
                Self::exact(it, Some(self.width)).filter(|it| it.shape() == self.shape()).map(Some)
            }
        };
        let (other, out) = (alike(other)?, alike(out)?);
        Some((self, other, out))
    }

    /// Where a result like this goes: `out`, or a new array.
    pub fn result(&self, out: Option<Self>) -> PyResult<Self> {
        match out {
            None => Self::empty(self.object.py(), self.shape(), self.width),
            Some(out) if out.buffer.readonly() => {
                Err(PyValueError::new_err("out must be writable"))
            }
            Some(out) => Ok(out),
        }
    }

    /// The object, whose memory may move again.
    pub fn release(self) -> Bound<'py, PyAny> {
        self.object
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

    fn view(object: &Bound<'py, PyAny>, width: Option<Width>) -> Option<Self> {
        let buffer = PyUntypedBuffer::get(object).ok().filter(PyUntypedBuffer::is_c_contiguous)?;
        let is_signed = match buffer.format().to_bytes() {
            [code] | [b'@' | b'=' | b'<', code] if b"ILQilq".contains(code) => {
                code.is_ascii_lowercase()
            }
            _ => return None,
        };
        let width = match (width, buffer.item_size(), buffer.shape()) {
            (_, _, []) => return None,
            (None | Some(Width::U32), 4, _) => Width::U32,
            (None | Some(Width::U64), 8, _) => Width::U64,
            (Some(Width::U128), 8, [_, .., 2]) => Width::U128,
            _ => return None,
        };
        Some(Self { object: object.clone(), buffer, width, is_signed })
    }
}
