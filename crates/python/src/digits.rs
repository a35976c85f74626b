//! CPython's own digits, read and written in place.
//!
//! The stable interface before 3.15 has only `to_bytes` and `from_bytes`, which go byte by byte and
//! would take a good part of a product's time. An `int` keeps its magnitude in 30-bit digits, from
//! the lowest, at the offset `int.__basicsize__`, after a word with their count and the sign. That is
//! relied on only in releases of CPython that are known to do so.
#![allow(unsafe_code, reason = "this reaches into an object of the interpreter's")]

use std::mem::MaybeUninit;
use std::slice;

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyInt;
use pyo3::{PyTypeInfo, ffi};

const DIGIT_BITS: usize = 30;
const LIMB_BITS: usize = 64;
/// This many digits make a whole number of limbs.
const BLOCK_DIGITS: usize = 32;
const BLOCK_LIMBS: usize = BLOCK_DIGITS * DIGIT_BITS / LIMB_BITS;
/// Numbers of up to so many limbs need no allocation, and go a digit at a time.
pub const SHORT_LIMBS: usize = 5;
const NEWEST_KNOWN: (u8, u8) = (3, 13);

/// Where this interpreter's `int` has its digits.
#[derive(Clone, Copy)]
pub struct Layout {
    offset: usize,
    /// From 3.12 the word is 8 times the count, plus 2 if negative. Before, it is the count with the sign.
    is_tagged: bool,
}

impl Layout {
    /// `None` for an interpreter that is not known, or if `RESIDUUM_PORTABLE_INTS` is set.
    #[inline]
    pub fn of(py: Python<'_>) -> PyResult<Option<Self>> {
        static LAYOUT: PyOnceLock<Option<Layout>> = PyOnceLock::new();
        let find = || {
            let (sys, version) = (py.import("sys")?, py.version_info());
            let is_known = sys.getattr("implementation")?.getattr("name")?.eq("cpython")?
                && (version.major, version.minor) <= NEWEST_KNOWN
                && sys.getattr("int_info")?.getattr("bits_per_digit")?.eq(DIGIT_BITS)?
                && std::env::var_os("RESIDUUM_PORTABLE_INTS").is_none();
            let offset = || py.get_type::<PyInt>().getattr("__basicsize__")?.extract();
            let is_tagged = version >= (3, 12);
            is_known.then(|| offset().map(|offset| Self { offset, is_tagged })).transpose()
        };
        LAYOUT.get_or_try_init(py, find).copied()
    }

    /// Whether `int` is negative, and its digits.
    #[inline]
    pub fn read<'a>(self, int: &'a Bound<'_, PyInt>) -> (bool, &'a [u32]) {
        let start = int.as_ptr().wrapping_byte_add(self.offset);
        // SAFETY: every int has this word.
        let word = unsafe { start.cast::<isize>().sub(1).read() };
        let (is_negative, count) = match self.is_tagged {
            true => (word & 3 == 2, word as usize >> 3),
            false => (word < 0, word.unsigned_abs()),
        };
        // SAFETY: it has these digits, and never changes.
        (is_negative, unsafe { slice::from_raw_parts(start.cast(), count) })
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
        let count = bits.div_ceil(DIGIT_BITS);
        let word = match (self.is_tagged, is_negative) {
            (true, _) => (count << 3 | usize::from(is_negative) << 1) as isize,
            (false, true) => -(count as isize),
            (false, false) => count as isize,
        };
        // SAFETY: this is how CPython makes an int. It is an object only once every digit is written.
        unsafe {
            let int = ffi::PyObject_Malloc(self.offset + count * size_of::<u32>());
            if int.is_null() {
                return Err(PyMemoryError::new_err("there is no memory for the result"));
            }
            let start = int.byte_add(self.offset);
            start.cast::<isize>().sub(1).write(word);
            to_digits(slice::from_raw_parts_mut(start.cast(), count), limbs);
            Ok(Bound::from_owned_ptr(
                py,
                ffi::PyObject_Init(int.cast(), PyInt::type_object_raw(py)),
            ))
        }
    }
}

/// Writes the limbs of a short number, and tells how many it has, unless they may not fit.
#[inline]
pub fn to_few_limbs(limbs: &mut [u64], digits: &[u32]) -> Option<usize> {
    let bits =
        digits.last().map_or(0, |top| DIGIT_BITS * (digits.len() - 1) + top.ilog2() as usize + 1);
    (digits.len() * DIGIT_BITS < limbs.len() * LIMB_BITS).then(|| {
        join_few(limbs, digits);
        bits.div_ceil(LIMB_BITS)
    })
}

/// The limbs, with no zeros on top.
pub fn to_limbs(digits: &[u32]) -> Vec<u64> {
    let (blocks, rest) = digits.as_chunks();
    let mut limbs = Vec::with_capacity(blocks.len() + 1);
    limbs.extend(blocks.iter().map(join));
    limbs.push([0; BLOCK_LIMBS]);
    join_few(&mut limbs[blocks.len()], rest);
    let mut limbs = limbs.into_flattened();
    limbs.truncate(limbs.iter().rposition(|&limb| limb != 0).map_or(0, |top| top + 1));
    limbs
}

/// `limbs` have room for more bits than the digits have.
#[inline]
fn join_few(limbs: &mut [u64], digits: &[u32]) {
    let (mut limb, mut at, mut shift) = (0, 0, 0);
    for &digit in digits {
        limb |= u64::from(digit) << shift;
        shift += DIGIT_BITS;
        if shift >= LIMB_BITS {
            (limbs[at], at, shift) = (limb, at + 1, shift - LIMB_BITS);
            limb = u64::from(digit) >> (DIGIT_BITS - shift);
        }
    }
    limbs[at] = limb;
}

/// Writes every one of `digits`.
fn to_digits(digits: &mut [MaybeUninit<u32>], limbs: &[u64]) {
    let (blocks, rest) = digits.as_chunks_mut();
    let (whole, last) = limbs.split_at(blocks.len() * BLOCK_LIMBS);
    for (block, from) in blocks.iter_mut().zip(whole.as_chunks().0) {
        *block = split(from).map(MaybeUninit::new);
    }
    for (index, digit) in rest.iter_mut().enumerate() {
        digit.write(digit_at(last, index * DIGIT_BITS / LIMB_BITS, index * DIGIT_BITS % LIMB_BITS));
    }
}

#[inline(always)]
fn digit_at(limbs: &[u64], limb: usize, shift: usize) -> u32 {
    let above = limbs.get(limb + 1).copied().unwrap_or(0);
    let bits = u128::from(above) << LIMB_BITS | u128::from(limbs[limb]);
    (bits >> shift) as u32 & ((1 << DIGIT_BITS) - 1)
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
        digits[index] = digit_at(limbs, limb, shift);
    });
    digits
}
