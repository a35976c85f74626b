//! The limbs of gmpy2's `mpz`, read and written in place.
//!
//! Its object is part of gmpy2's C interface: Python's header, GMP's `mpz_t`, and a hash. That is
//! relied on only once a known number has been read back. gmpy2 is never imported here.
#![allow(unsafe_code, reason = "this reaches into an object of gmpy2's")]

use std::ffi::{c_int, c_ulong, c_void};
use std::num::NonZeroUsize;
use std::{mem, ptr, slice};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyType};
use pyo3::{ffi, intern};
use residuum::job::allocator::{LEAST_ADVISED_BYTES, advised};

/// GMP counts limbs in an `int`, and bits in a `long`.
pub const MOST_LIMBS: usize = if cfg!(windows) { 1 << 25 } else { c_int::MAX as usize - 2 };

#[repr(C)]
struct Fields {
    header: ffi::PyObject,
    allocated: c_int,
    /// The number of limbs, with the number's sign.
    size: c_int,
    limbs: *mut u64,
    hash: ffi::Py_hash_t,
}

/// The start of the table that gmpy2 2.x exports for C: its types, and then `GMPy_MPZ_New`.
#[repr(C)]
struct Interface {
    types: [*mut c_void; 11],
    new: New,
}

type New = unsafe extern "C" fn(context: *mut c_void) -> *mut ffi::PyObject;

/// GMP's `mpz_realloc2`.
type Reserve = unsafe extern "C" fn(number: *mut c_void, bits: c_ulong);

/// The type, by its number 1.
pub struct Mpz {
    one: Py<PyAny>,
    /// Gives a zero, often with the limbs of an object that was freed.
    new: New,
}

static FOUND: PyOnceLock<Option<Mpz>> = PyOnceLock::new();

impl Mpz {
    /// The type of `object`, if that is `mpz` itself and has the known layout.
    #[inline(always)]
    pub fn of(object: &Bound<'_, PyAny>) -> Option<&'static Self> {
        let py = object.py();
        let found = FOUND.get(py).or_else(|| Self::look_at(object))?;
        found.as_ref().filter(|it| it.one.bind(py).get_type_ptr() == object.get_type_ptr())
    }

    #[inline(never)]
    fn look_at(object: &Bound<'_, PyAny>) -> Option<&'static Option<Self>> {
        let class =
            Some(object.get_type()).filter(|it| it.name().is_ok_and(|name| name == "mpz"))?;
        Some(FOUND.get_or_init(object.py(), || Self::probe(&class).ok().flatten()))
    }

    #[cold]
    fn probe(class: &Bound<'_, PyType>) -> PyResult<Option<Self>> {
        let py = class.py();
        let module = py.import("sys")?.getattr("modules")?.get_item("gmpy2")?;
        let is_known = module.getattr("mpz")?.is(class)
            && module.call_method0("version")?.extract::<String>()?.starts_with("2.")
            && module.call_method0("mp_limbsize")?.eq(u64::BITS)?
            && class.getattr(intern!(py, "__basicsize__"))?.eq(size_of::<Fields>())?;
        if !is_known {
            return Ok(None);
        }
        let capsule = module.getattr("_C_API")?.cast_into::<PyCapsule>()?;
        let table = capsule.pointer_checked(Some(c"gmpy2._C_API"))?.cast::<Interface>();
        // SAFETY: the table of a known version begins so, and lasts as long as the process.
        let table = unsafe { table.as_ref() };
        if table.types[0] != class.as_ptr().cast() {
            return Ok(None);
        }
        let mpz = Self { one: class.call1((1,))?.unbind(), new: table.new };
        let sample = class.call1((-(3 << 64) - 5i128,))?;
        // SAFETY: the object is long enough, and the limbs are read only if their count is right.
        let is_known =
            unsafe { (*fields(&sample)).size == -2 && mpz.read(&sample) == (true, &[5, 3]) };
        Ok(is_known.then_some(mpz))
    }

    /// Whether it is negative, and its limbs.
    ///
    /// # Safety
    /// It is of this type, and lives for `'a`. An `mpz` never changes.
    #[inline]
    pub unsafe fn read<'a>(&self, object: &Bound<'_, PyAny>) -> (bool, &'a [u64]) {
        // SAFETY: the caller's promise. GMP gives even zero a pointer.
        unsafe {
            let Fields { size, limbs, .. } = *fields(object);
            (size < 0, slice::from_raw_parts(limbs, size.unsigned_abs() as usize))
        }
    }

    /// A new number, whose `len` limbs `fill` writes: up to [`MOST_LIMBS`]. GMP ends the process if
    /// there is no memory for them.
    #[inline(always)]
    pub fn make<'py>(
        &self,
        py: Python<'py>,
        is_negative: bool,
        len: usize,
        fill: impl FnOnce(&mut [u64]) -> PyResult<()>,
    ) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: it takes a null context, and gives a new reference or sets an exception.
        let mut object = unsafe { Bound::from_owned_ptr_or_err(py, (self.new)(ptr::null_mut())) }?;
        // SAFETY: it is an `mpz`.
        if (unsafe { (*fields(&object)).allocated } as usize) < len {
            object = self.grown(object, len)?;
        }
        // SAFETY: it is still an `mpz`, and nothing else has seen it.
        let fields = unsafe { &mut *fields(&object) };
        assert!(fields.allocated as usize >= len);
        // SAFETY: it has these limbs.
        let limbs = unsafe { slice::from_raw_parts_mut(fields.limbs, len) };
        fields.size = 0;
        fill(limbs)?;
        let size = limbs.iter().rposition(|&limb| limb != 0).map_or(0, |top| top + 1) as c_int;
        fields.size = if is_negative { -size } else { size };
        Ok(object)
    }

    /// A new `object`, or another that has no hash yet, with room for `len` limbs.
    #[inline(never)]
    fn grown<'py>(&self, object: Bound<'py, PyAny>, len: usize) -> PyResult<Bound<'py, PyAny>> {
        static RESERVE: PyOnceLock<Option<Reserve>> = PyOnceLock::new();
        let (py, bytes) = (object.py(), len * size_of::<u64>());
        let find = || *RESERVE.get_or_init(py, || find_reserve(py).ok());
        let Some(reserve) = (bytes >= LEAST_ADVISED_BYTES).then(find).flatten() else {
            // A shift has GMP allocate the limbs too, but it touches them in small pages.
            return self.one.bind(py).lshift(64 * (len - 1));
        };
        // SAFETY: the `mpz_t` begins at `allocated`, and the bits of `MOST_LIMBS` fit a `long`.
        unsafe {
            reserve((&raw mut (*fields(&object)).allocated).cast(), 64 * len as c_ulong);
            advised((*fields(&object)).limbs.cast(), bytes);
        }
        Ok(object)
    }
}

/// Asks the loader for the function of gmpy2's own GMP, which not every system will give.
fn find_reserve(py: Python<'_>) -> PyResult<Reserve> {
    let (ctypes, modules) = (py.import("ctypes")?, py.import("sys")?.getattr("modules")?);
    let path = modules.get_item("gmpy2.gmpy2")?.getattr("__file__")?;
    let function = ctypes.call_method1("CDLL", (path,))?.get_item("__gmpz_realloc2")?;
    let pointer = ctypes.call_method1("cast", (function, ctypes.getattr("c_void_p")?))?;
    let address: NonZeroUsize = pointer.getattr("value")?.extract()?;
    // SAFETY: GMP's function of that name has this type, and an extension is never unloaded.
    Ok(unsafe {
        mem::transmute::<*const c_void, Reserve>(ptr::with_exposed_provenance(address.get()))
    })
}

fn fields(object: &Bound<'_, PyAny>) -> *mut Fields {
    object.as_ptr().cast()
}
