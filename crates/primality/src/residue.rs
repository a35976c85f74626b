//! Work on residues that the host does. All of it takes linear time.

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_dwt::reduce;

/// The length of a stored residue.
pub(crate) fn byte_length(exponent: u64) -> usize {
    exponent.div_ceil(8) as usize
}

/// A residue in GIMPS's form: `byte_length` bytes, least significant first.
pub(crate) fn to_bytes(residue: &UBig, exponent: u64) -> Vec<u8> {
    let mut bytes = residue.to_le_bytes().into_vec();
    bytes.resize(byte_length(exponent), 0);
    bytes
}

/// The residue in `bytes`, unless they have the wrong length or are not below M.
pub(crate) fn from_bytes(bytes: &[u8], exponent: u64) -> Option<UBig> {
    let value = (bytes.len() == byte_length(exponent)).then(|| UBig::from_le_bytes(bytes))?;
    let bits = exponent as usize;
    (value.bit_len() <= bits && value.trailing_ones() != Some(bits)).then_some(value)
}

pub(crate) fn modulus(exponent: u64) -> UBig {
    UBig::ones(exponent as usize)
}

/// residue · 2^bits mod M.
pub(crate) fn rotate(residue: &UBig, bits: u64, exponent: u64) -> UBig {
    reduce(&(residue << (bits % exponent) as usize), exponent)
}

/// What a shift becomes in so many squarings: shift · 2^`squarings` mod p.
pub(crate) fn doubled_shift(shift: u64, squarings: u64, exponent: u64) -> u64 {
    let double_if = |power: u64, bit: u32| (power << (squarings >> bit & 1)) % exponent;
    let power = (0..u64::BITS).rev().fold(1, |power, bit| double_if(power * power % exponent, bit));
    shift * power % exponent
}

/// residue / 9 mod M, for an odd exponent.
pub(crate) fn divide_by_nine(residue: &UBig, exponent: u64) -> UBig {
    let modulus = modulus(exponent);
    let (remainder, step) = (residue % 9u8, &modulus % 9u8);
    let multiple = (0..9u8)
        .find(|multiple| (remainder + multiple * step) % 9 == 0)
        .expect("3 does not divide M when its exponent is odd");
    (residue + modulus * multiple) / 9u8
}
