//! DLPack's capsules: reading another library's, and making one for memory on a card.
//!
//! These are the structures before version 1, which every library still takes and gives.
#![allow(unsafe_code, reason = "a capsule is a pointer")]

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::slice;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use residuum::device::{Buffer, Queue};

/// A capsule's name, until a consumer takes it over.
const NAME: &CStr = c"dltensor";
pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
const SIGNED: u8 = 0;
const UNSIGNED: u8 = 1;

/// `DLManagedTensor`, with the fields of its `DLTensor` in line.
#[repr(C)]
struct Managed {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null for a contiguous array.
    strides: *const i64,
    byte_offset: u64,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Managed)>,
}

/// An array of 32-bit or 64-bit integers, as a capsule describes it. It keeps the capsule alive.
#[pyclass(module = "residuum._native", frozen)]
pub struct Tensor {
    _capsule: Py<PyCapsule>,
    /// DLPack's type of device, and its number.
    pub device: [i32; 2],
    #[pyo3(get)]
    pub address: u64,
    #[pyo3(get)]
    pub bytes: usize,
    /// The bits of an element.
    #[pyo3(get)]
    bits: u8,
    #[pyo3(get)]
    is_signed: bool,
    #[pyo3(get)]
    pub shape: Vec<usize>,
    /// Whether kernels can take it as it is: contiguous and aligned.
    #[pyo3(get)]
    pub is_dense: bool,
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(capsule: Bound<'_, PyCapsule>) -> PyResult<Self> {
        // SAFETY: a capsule of this name holds this structure, and the arrays that it points to.
        let managed = unsafe { capsule.pointer_checked(Some(NAME))?.cast::<Managed>().as_ref() };
        let &Managed { code: SIGNED | UNSIGNED, bits: bits @ (32 | 64), lanes: 1, .. } = managed
        else {
            return Err(PyTypeError::new_err(
                "an array on a card must hold integers of 32 or 64 bits",
            ));
        };
        let per_axis = |start: *const i64| match start.is_null() {
            true => &[],
            // SAFETY: as above.
            false => unsafe { slice::from_raw_parts(start, managed.dimensions as usize) },
        };
        let (shape, strides) = (per_axis(managed.shape), per_axis(managed.strides));
        let follows = |step: i64, (&len, &stride): (&i64, &i64)| {
            (len == 1 || stride == step).then_some(step * len)
        };
        let is_contiguous = shape.iter().zip(strides).rev().try_fold(1, follows).is_some();
        let address = managed.data as u64 + managed.byte_offset;
        let bytes = shape.iter().product::<i64>() as usize * usize::from(bits / 8);
        Ok(Self {
            device: managed.device,
            address,
            bytes,
            bits,
            is_signed: managed.code == SIGNED,
            shape: shape.iter().map(|&len| len as usize).collect(),
            is_dense: bytes == 0 || is_contiguous && address.is_multiple_of(Queue::ALIGNMENT),
            _capsule: capsule.unbind(),
        })
    }
}

/// What a capsule of ours owns. The structure comes first, so that its address is that of all.
#[repr(C)]
struct Exported {
    managed: Managed,
    shape: Vec<i64>,
    buffer: Buffer<u32>,
}

/// A capsule for the unsigned elements of `bits` that `buffer` begins with, at `address` on a CUDA card.
pub fn export<'py>(
    py: Python<'py>,
    buffer: &Buffer<u32>,
    (card, address): (i32, u64),
    bits: u8,
    shape: &[usize],
) -> PyResult<Bound<'py, PyCapsule>> {
    unsafe extern "C" fn delete(managed: *mut Managed) {
        // SAFETY: DLPack calls this once, with the pointer that `export` gave.
        drop(unsafe { Box::from_raw(managed.cast::<Exported>()) });
    }
    unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
        // SAFETY: a capsule that still has its name has had no consumer, and so owns the structure.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, NAME.as_ptr()) == 1 {
                delete(ffi::PyCapsule_GetPointer(capsule, NAME.as_ptr()).cast());
            }
        }
    }
    let shape = Vec::from_iter(shape.iter().map(|&len| len as i64));
    let managed = Managed {
        data: address as *mut c_void,
        device: [CUDA, card],
        dimensions: shape.len() as i32,
        code: UNSIGNED,
        bits,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: ptr::null(),
        byte_offset: 0,
        context: ptr::null_mut(),
        deleter: Some(delete),
    };
    let exported =
        NonNull::from(Box::leak(Box::new(Exported { managed, shape, buffer: buffer.clone() })));
    // SAFETY: the pointer is valid until `delete`, which needs no interpreter.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, exported.cast(), NAME, Some(destroy)) }
}
