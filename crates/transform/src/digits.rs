//! Between a residue as an integer and as balanced digits.

use dashu_int::ops::BitTest;
use dashu_int::{UBig, Word};

use crate::backend::Backend;
use crate::encoding::Encoding;
use crate::error::Error;

/// `value` modulo 2^`exponent` − 1, in linear time.
pub fn reduce(value: &UBig, exponent: u64) -> UBig {
    fold(value.clone(), exponent)
}

/// [`reduce`] without a copy.
pub(crate) fn fold(mut value: UBig, exponent: u64) -> UBig {
    let exponent = exponent as usize;
    while value.bit_len() > exponent {
        // Folding at a multiple of the exponent near the middle halves the length each time.
        let middle = (value.bit_len() / 2 / exponent).max(1) * exponent;
        let (low, high) = value.split_bits(middle);
        value = low + high;
    }
    if value.trailing_ones() == Some(exponent) { UBig::ZERO } else { value }
}

/// Room for one residue's digits on the host. Mapping it afresh would take longer than filling it.
#[derive(Default)]
pub(crate) struct Staging(Vec<i64>);

impl Staging {
    /// Sets a slot to `value`, which is below 2^exponent.
    pub fn write(
        &mut self,
        backend: &mut dyn Backend,
        encoding: &Encoding,
        slot: usize,
        value: &UBig,
    ) -> Result<(), Error> {
        split(encoding, value, &mut self.0);
        backend.write(slot, &self.0)
    }

    /// A slot's value, below the encoding's modulus.
    pub fn read(
        &mut self,
        backend: &mut dyn Backend,
        encoding: &Encoding,
        slot: usize,
    ) -> Result<UBig, Error> {
        backend.read(slot, &mut self.0)?;
        Ok(join(encoding, &self.0))
    }
}

/// The bits of each word, in order.
fn widths(encoding: &Encoding) -> impl Iterator<Item = u32> {
    let ([bits, long_words], words) = (encoding.widths(), encoding.words);
    (0..words).scan(0, move |phase: &mut u32, _| {
        let long = *phase < long_words;
        *phase = *phase + if long { words } else { 0 } - long_words;
        Some(bits + u32::from(long))
    })
}

/// Fills `digits` with the balanced digits of `value`, which is below 2^exponent. The first may be
/// one too large.
fn split(encoding: &Encoding, value: &UBig, digits: &mut Vec<i64>) {
    // A short value, such as a test's first, fills only so many words and carries into one more.
    let filled = value.bit_len().div_ceil(encoding.widths()[0] as usize) + 1;
    let mut words = value.as_words().iter();
    let (mut pending, mut pending_bits, mut carry) = (0_u128, 0, 0);
    digits.clear();
    digits.extend(widths(encoding).take(filled).map(|bits| {
        while pending_bits < bits {
            pending |= u128::from(words.next().copied().unwrap_or(0)) << pending_bits;
            pending_bits += Word::BITS;
        }
        let plain = (pending as i64 & ((1 << bits) - 1)) + carry;
        (pending, pending_bits) = (pending >> bits, pending_bits - bits);
        carry = (plain + (1 << (bits - 1))) >> bits;
        plain - (carry << bits)
    }));
    digits.resize(encoding.words as usize, 0);
    digits[0] += carry;
}

/// The residue in [0, 2^exponent − 1) that has these digits, each of any size below 2^62.
fn join(encoding: &Encoding, digits: &[i64]) -> UBig {
    let mut bytes = vec![0; encoding.exponent as usize / 8 + 8];
    let (mut filled, mut pending, mut pending_bits, mut carry) = (0, 0_u64, 0, 0_i64);
    for (digit, bits) in digits.iter().zip(widths(encoding)) {
        let sum = carry.wrapping_add(*digit);
        carry = sum >> bits;
        pending |= ((sum & ((1 << bits) - 1)) as u64) << pending_bits;
        pending_bits += bits;
        bytes[filled..filled + 8].copy_from_slice(&pending.to_le_bytes());
        filled += pending_bits as usize / 8;
        (pending, pending_bits) = (pending >> (pending_bits & !7), pending_bits % 8);
    }
    // The last carry wraps round to the bottom. A word has several bits and there are many, so
    // the modulus is larger than any carry.
    let (value, wrapped) = (UBig::from_le_bytes(&bytes), UBig::from(carry.unsigned_abs()));
    let value = if carry >= 0 {
        value + wrapped
    } else if value >= wrapped {
        value - wrapped
    } else {
        UBig::ones(encoding.exponent as usize) + value - wrapped
    };
    fold(value, encoding.exponent)
}
