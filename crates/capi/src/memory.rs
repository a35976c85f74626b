//! What crosses the boundary: the caller's pointers, once checked, and what the caller must free.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::slice;
use std::sync::{LazyLock, Mutex, MutexGuard, TryLockError};

use residuum::UBig;
use residuum::bigint::from_limbs;
use residuum::device::{Cpu, check_room};
use residuum::job::ErrorClass;
use residuum::session::{Error, Result, Width};

use crate::status::{Status, guard};

// What C is given comes from its own allocator, whatever Rust uses.
#[allow(unused_doc_comments, reason = "it is for cbindgen")]
/// cbindgen:ignore
unsafe extern "C" {
    safe fn malloc(bytes: usize) -> *mut c_void;
    fn free(memory: *mut c_void);
}

/// A number of up to 128 bits. An array of them, of `bits` 128, must be aligned to 16 bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct U128 {
    pub low: u64,
    pub high: u64,
}

impl From<U128> for u128 {
    fn from(U128 { low, high }: U128) -> Self {
        Self::from(high) << 64 | Self::from(low)
    }
}

impl From<u128> for U128 {
    fn from(value: u128) -> Self {
        Self { low: value as u64, high: (value >> 64) as u64 }
    }
}

/// Frees a text or an array that the library allocated. It takes NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_free(memory: *mut c_void) {
    // SAFETY: the caller got it from `allocate`.
    unsafe { free(memory) }
}

/// A copy of `values` followed by one `end`, for `residuum_free`.
pub fn allocate<T: Copy>(values: &[T], end: T) -> Result<*mut T> {
    let start = malloc(size_of_val(values) + size_of::<T>()).cast::<T>();
    if start.is_null() {
        return Err(Error::new(ErrorClass::TooLarge, "there is no memory for the result"));
    }
    // SAFETY: the memory is new, long enough, and aligned for any type of C's.
    unsafe {
        start.copy_from_nonoverlapping(values.as_ptr(), values.len());
        start.add(values.len()).write(end);
    }
    Ok(start)
}

pub fn allocate_text(text: impl AsRef<[u8]>) -> Result<*mut c_char> {
    allocate(text.as_ref(), 0).map(<*mut u8>::cast)
}

/// Refuses NULL.
pub fn given<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Error::invalid(format!("{name} is NULL")))
}

/// Runs an exported function that sets `*place` to what `find` gives. `name` is the parameter's.
pub fn give<T>(
    place: Option<&mut MaybeUninit<T>>,
    name: &str,
    find: impl FnOnce() -> Result<T>,
) -> Status {
    guard(|| {
        given(place, name)?.write(find()?);
        Ok(())
    })
}

/// Runs an exported function that sets `*place` to a new object, or to NULL if `make` fails.
pub fn create<T>(
    place: Option<&mut MaybeUninit<Option<Box<T>>>>,
    make: impl FnOnce() -> Result<T>,
) -> Status {
    guard(|| {
        let place = given(place, "the place for the result")?.write(None);
        *place = Some(Box::new(make()?));
        Ok(())
    })
}

/// Takes an object for the length of one call.
pub fn claim<'a, T>(object: Option<&'a Mutex<T>>, name: &str) -> Result<MutexGuard<'a, T>> {
    given(object, name)?.try_lock().map_err(|error| {
        Error::invalid(match error {
            TryLockError::WouldBlock => format!("{name} is in use by another call"),
            TryLockError::Poisoned(_) => format!("{name} was spoilt by an earlier bug"),
        })
    })
}

/// A C string, unless the pointer is NULL.
///
/// # Safety
/// Any other pointer is to a string that lasts for `'a`.
pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Error::invalid(format!("{name} is not UTF-8")))
}

/// An array of the caller's. It is no slice yet, because it may overlap another.
pub struct Array<T> {
    start: NonNull<T>,
    len: usize,
    name: &'static str,
}

/// Turns each pointer, with its length, into an [`Array`] of the same name.
macro_rules! arrays {
    ($($pointer:ident[$len:expr]),+) => {$(
        let len = $len;
        // SAFETY: the header asks this of every pointer and length.
        let $pointer = unsafe { $crate::memory::Array::new($pointer, len, stringify!($pointer)) }?;
    )+};
}
pub(crate) use arrays;

impl<T: Copy> Array<T> {
    /// Refuses what can be seen to be wrong.
    ///
    /// # Safety
    /// Otherwise `start` is valid for `len` values while the array lasts, and is written through only
    /// if the caller of the C function gave it for writing.
    pub unsafe fn new(start: *const T, len: usize, name: &'static str) -> Result<Self> {
        static HOST_BYTES: LazyLock<u64> = LazyLock::new(Cpu::total_memory_bytes);
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        if bytes > 1 << 20 && bytes > *HOST_BYTES {
            let message = format!("{name} is said to be longer than the host's memory");
            return Err(Error::new(ErrorClass::TooLarge, message));
        }
        let start = if len == 0 {
            NonNull::dangling()
        } else {
            given(NonNull::new(start.cast_mut()), name)?
        };
        match start.is_aligned() {
            true => Ok(Self { start, len, name }),
            false => Err(Error::invalid(format!("{name} is not aligned"))),
        }
    }

    pub fn as_slice(&self) -> &[T] {
        // SAFETY: by `new`. The only slices for writing are those of `write`, whose operand this is
        // only if the two are apart.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    /// The values, copied if writing `result` would change them. `malloc` aligns a copy for any width.
    pub fn apart_from(&self, result: &Self) -> Result<Cow<'_, [T]>> {
        if !self.overlaps(result) {
            return Ok(self.as_slice().into());
        }
        check_room(size_of_val(self.as_slice()))?;
        Ok(self.as_slice().to_vec().into())
    }

    /// Lends it for writing. `work` may see another array only through `apart_from`.
    pub fn write<R>(&self, work: impl FnOnce(&mut [T]) -> R) -> R {
        // SAFETY: by `new`, and no other slice of it is alive.
        work(unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) })
    }

    /// Refuses two results that overlap.
    pub fn check_apart(&self, other: &Self) -> Result<()> {
        match self.overlaps(other) {
            true => Err(Error::invalid(format!("{} and {} overlap", self.name, other.name))),
            false => Ok(()),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        let end = |array: &Self| array.start.as_ptr().wrapping_add(array.len);
        self.start.as_ptr() < end(other) && other.start.as_ptr() < end(self)
    }
}

impl Array<u64> {
    /// A copy of the number, if there is room for that and for the same in hex, twice.
    pub fn value(&self) -> Result<UBig> {
        check_room(6 * size_of_val(self.as_slice()))?;
        Ok(from_limbs(self.as_slice()))
    }

    /// Writes each value to its array, or nothing if one does not fit.
    pub fn store<const N: usize>(results: [(&Self, &UBig); N]) -> Result<()> {
        for (index, (Self { name, len, .. }, value)) in results.into_iter().enumerate() {
            let needed = value.as_words().len();
            if needed > *len {
                return Err(Error::invalid(format!("{name} needs {needed} limbs, and has {len}")));
            }
            results[..index]
                .iter()
                .try_for_each(|earlier| earlier.0.check_apart(results[index].0))?;
        }
        for (array, value) in results {
            array.write(|limbs| {
                let (used, above) = limbs.split_at_mut(value.as_words().len());
                used.copy_from_slice(value.as_words());
                above.fill(0);
            });
        }
        Ok(())
    }
}

/// The bytes of `count` values.
pub fn bytes(width: Width, count: usize) -> usize {
    count.saturating_mul(width.bytes())
}
