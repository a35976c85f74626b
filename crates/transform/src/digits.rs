//! Between a residue as an integer and as balanced digits.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use crate::encoding::Encoding;

/// `value` modulo 2^`exponent` − 1, in linear time.
pub fn reduce(value: &UBig, exponent: u64) -> UBig {
    let exponent = exponent as usize;
    let mut value = value.clone();
    while value.bit_len() > exponent {
        // Folding at a multiple of the exponent near the middle halves the length each time.
        let fold = (value.bit_len() / 2 / exponent).max(1) * exponent;
        let (low, high) = value.split_bits(fold);
        value = low + high;
    }
    if value.trailing_ones() == Some(exponent) { UBig::ZERO } else { value }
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

/// The balanced digits of `value`, which is below 2^exponent. The first may be one too large.
pub(crate) fn split(encoding: &Encoding, value: &UBig) -> Vec<i64> {
    let mut bytes = value.to_le_bytes().into_vec();
    // A short value, such as a test's first, fills only so many words and carries into one more.
    let filled = (value.bit_len() as u64).div_ceil(encoding.widths()[0].into()) as usize + 1;
    let mut digits = vec![0; encoding.words as usize];
    bytes.resize(encoding.start(filled.min(digits.len()) as u32) as usize / 8 + 8, 0);
    let (mut position, mut carry) = (0, 0);
    for (digit, bits) in digits.iter_mut().zip(widths(encoding)).take(filled) {
        let window = bytes[position / 8..].first_chunk().expect("the bytes are padded");
        let plain = ((i64::from_le_bytes(*window) >> (position % 8)) & ((1 << bits) - 1)) + carry;
        position += bits as usize;
        carry = (plain + (1 << (bits - 1))) >> bits;
        *digit = plain - (carry << bits);
    }
    digits[0] += carry;
    digits
}

/// The residue in [0, 2^exponent − 1) that has these digits, each of any size below 2^62.
pub(crate) fn join(encoding: &Encoding, digits: &[i64]) -> UBig {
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
    reduce(&value, encoding.exponent)
}
