//! CPython's own digits, read and written in place.
//!
//! The stable interface before 3.15 has only `to_bytes` and `from_bytes`, which go byte by byte and
//! would take a good part of a product's time. An `int` keeps its magnitude in 30-bit digits, from
//! the lowest, at the offset `int.__basicsize__`. That is relied on only in releases of CPython that
//! are known to do so.
#![allow(unsafe_code, reason = "this reaches into an object of the interpreter's")]

use std::slice;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyInt;

const DIGIT_BITS: usize = 30;
const LIMB_BITS: usize = 64;
/// This many digits make a whole number of limbs.
const BLOCK_DIGITS: usize = 32;
const BLOCK_LIMBS: usize = BLOCK_DIGITS * DIGIT_BITS / LIMB_BITS;
const NEWEST_KNOWN: (u8, u8) = (3, 13);

/// Where this interpreter's `int` has its digits.
#[derive(Clone, Copy)]
pub struct Layout {
    offset: usize,
}

impl Layout {
    /// `None` for an interpreter that is not known, or if `RESIDUUM_PORTABLE_INTS` is set.
    pub fn of(py: Python<'_>) -> PyResult<Option<Self>> {
        static LAYOUT: PyOnceLock<Option<Layout>> = PyOnceLock::new();
        let find = || {
            let (sys, version) = (py.import("sys")?, py.version_info());
            let is_known = sys.getattr("implementation")?.getattr("name")?.eq("cpython")?
                && (version.major, version.minor) <= NEWEST_KNOWN
                && sys.getattr("int_info")?.getattr("bits_per_digit")?.eq(DIGIT_BITS)?
                && std::env::var_os("RESIDUUM_PORTABLE_INTS").is_none();
            let offset = || py.get_type::<PyInt>().getattr("__basicsize__")?.extract();
            is_known.then(|| offset().map(|offset| Self { offset })).transpose()
        };
        LAYOUT.get_or_try_init(py, find).copied()
    }

    /// The limbs of the magnitude of `int`.
    ///
    /// # Safety
    /// It has `bits`.
    pub unsafe fn read(self, int: &Bound<'_, PyInt>, bits: usize) -> Vec<u64> {
        // SAFETY: an int of these bits has these digits, and never changes.
        let digits = unsafe { slice::from_raw_parts(self.digits(int), bits.div_ceil(DIGIT_BITS)) };
        let (blocks, rest) = digits.as_chunks();
        let mut limbs = Vec::with_capacity(blocks.len() + 1);
        limbs.extend(blocks.iter().map(join));
        limbs.push(join(&padded(rest)));
        let mut limbs = limbs.into_flattened();
        limbs.truncate(bits.div_ceil(LIMB_BITS));
        limbs
    }

    /// The int with this sign and these limbs, of which the last is not zero and not the only one.
    pub fn write<'py>(
        self,
        py: Python<'py>,
        is_negative: bool,
        limbs: &[u64],
    ) -> PyResult<Bound<'py, PyAny>> {
        let [_, .., top @ (1..)] = limbs else { unreachable!("the caller converts short numbers") };
        let bits = limbs.len() * LIMB_BITS - top.leading_zeros() as usize;
        // This makes an int of the right sign and length without knowing how those are kept.
        let int = PyInt::new(py, if is_negative { -1 } else { 1 }).lshift(bits - 1)?;
        // SAFETY: it has these digits, and is new: only ints of a few bits are ever shared.
        let digits =
            unsafe { slice::from_raw_parts_mut(self.digits(&int), bits.div_ceil(DIGIT_BITS)) };
        let (blocks, rest) = digits.as_chunks_mut();
        let (whole, last) = limbs.split_at(blocks.len() * BLOCK_LIMBS);
        blocks.iter_mut().zip(whole.as_chunks().0).for_each(|(block, from)| *block = split(from));
        rest.copy_from_slice(&split(&padded(last))[..rest.len()]);
        Ok(int)
    }

    fn digits(self, int: &Bound<'_, PyAny>) -> *mut u32 {
        int.as_ptr().wrapping_byte_add(self.offset).cast()
    }
}

fn padded<T: Copy + Default, const N: usize>(values: &[T]) -> [T; N] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or_default())
}

/// Repeats `body` for each digit of a block, with the limb and the bit where it starts as constants.
macro_rules! for_each_digit {
    (|$index:ident, $limb:ident, $shift:ident| $body:block) => {
        for_each_digit!(
            $index $limb $shift $body
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        )
    };
    ($index:ident $limb:ident $shift:ident $body:block $($number:literal)+) => {$({
        let $index: usize = $number;
        let ($limb, $shift) = ($index * DIGIT_BITS / LIMB_BITS, $index * DIGIT_BITS % LIMB_BITS);
        $body
    })+};
}

#[inline]
fn join(digits: &[u32; BLOCK_DIGITS]) -> [u64; BLOCK_LIMBS] {
    let mut limbs = [0; BLOCK_LIMBS];
    for_each_digit!(|index, limb, shift| {
        let bits = u128::from(digits[index]) << shift;
        limbs[limb] |= bits as u64;
        if let Some(above) = limbs.get_mut(limb + 1).filter(|_| shift + DIGIT_BITS > LIMB_BITS) {
            *above |= (bits >> LIMB_BITS) as u64;
        }
    });
    limbs
}

#[inline]
fn split(limbs: &[u64; BLOCK_LIMBS]) -> [u32; BLOCK_DIGITS] {
    let mut digits = [0; BLOCK_DIGITS];
    for_each_digit!(|index, limb, shift| {
        let above = limbs.get(limb + 1).copied().unwrap_or(0);
        let bits = u128::from(above) << LIMB_BITS | u128::from(limbs[limb]);
        digits[index] = (bits >> shift) as u32 & ((1 << DIGIT_BITS) - 1);
    });
    digits
}
