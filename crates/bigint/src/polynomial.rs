//! Polynomials as arrays of limbs: to and from lists of numbers, and their product as one of integers.

mod devices;

use bytemuck::{cast_slice, cast_slice_mut};
use dashu_int::ops::BitTest;
use dashu_int::{IBig, Sign, UBig};
use residuum_ntt::Coefficients;

pub(crate) use self::devices::{Devices, Multiply, Size};
use crate::divide::div_rem;
use crate::product::{copy_padded, extend_padded};
use crate::worker::Worker;
use crate::{LIMB_BITS, Result, short};

/// A thread reduces this many limbs of short coefficients at a time.
const BATCH_LIMBS: usize = 256;

/// Limbs that hold any of these with its sign.
pub(crate) fn width(numbers: &[IBig]) -> usize {
    numbers.iter().map(IBig::bit_len).max().unwrap_or(0) / LIMB_BITS + 1
}

/// The numbers in two's complement.
pub(crate) fn to_limbs(numbers: &[IBig], width: usize) -> Vec<u64> {
    let mut limbs = vec![0; numbers.len() * width];
    for (to, number) in limbs.chunks_exact_mut(width).zip(numbers) {
        let (sign, size) = number.as_sign_words();
        to.iter_mut().zip(size).for_each(|(to, from)| *to = *from);
        if sign == Sign::Negative {
            negate(to);
        }
    }
    limbs
}

/// The number that has these limbs in two's complement. They are spoilt.
pub(crate) fn number(limbs: &mut [u64]) -> IBig {
    match *limbs {
        [low] => low.cast_signed().into(),
        [low, high] => (i128::from(high.cast_signed()) << 64 | i128::from(low)).into(),
        [.., top] if top >> 63 == 1 => {
            negate(limbs);
            -IBig::from(UBig::from_words(limbs))
        }
        _ => UBig::from_words(limbs).into(),
    }
}

fn negate(limbs: &mut [u64]) {
    let mut carry = true;
    limbs.iter_mut().for_each(|limb| (*limb, carry) = (!*limb).overflowing_add(carry.into()));
}

/// The least residues of `numbers`, in as many limbs as the modulus has.
pub(crate) fn to_residues(
    worker: &mut Worker,
    numbers: &[IBig],
    modulus: &UBig,
) -> Result<Vec<u64>> {
    let width = modulus.as_words().len();
    let mut limbs = Vec::with_capacity(numbers.len() * width);
    for number in numbers {
        let (sign, mut size) = number.clone().into_parts();
        if size >= *modulus {
            size = div_rem(worker, &size, modulus)?.1;
        }
        let residue = if sign == Sign::Negative && !size.is_zero() { modulus - size } else { size };
        extend_padded(&mut limbs, &residue, width);
    }
    Ok(limbs)
}

/// Reduces each of so many `terms`, none of them negative, into its place in `to`.
pub(crate) fn reduce(
    worker: &mut Worker,
    to: &mut [u64],
    from: &[u64],
    terms: usize,
    modulus: &UBig,
) -> Result<()> {
    let (width, whole) = (to.len() / terms, from.len() / terms);
    let each = (BATCH_LIMBS / whole).max(1);
    let batches = to.chunks_mut(each * width).zip(from.chunks(each * whole)).collect();
    let reduced = worker.map(batches, 2 * each * modulus.bit_len(), |worker, (to, from)| {
        for (to, from) in to.chunks_mut(width).zip(from.chunks(whole)) {
            let from = &from[..from.iter().rposition(|&limb| limb != 0).map_or(0, |top| top + 1)];
            if short::div_rem(from, modulus.as_words(), |_, residue| copy_padded(to, residue))
                .is_none()
            {
                copy_padded(to, div_rem(worker, &UBig::from_words(from), modulus)?.1.as_words());
            }
        }
        Ok(())
    });
    reduced.map(drop)
}

/// Writes a·b in two's complement, by Kronecker's substitution of a power of 256 for the variable.
///
/// With S the sign bits of all the fields, flipping them adds S to the number that the signed fields
/// stand for. So no borrow has to pass from one field to the next.
pub(crate) fn multiply(
    worker: &mut Worker,
    to: &mut [u64],
    a: Coefficients,
    b: Coefficients,
) -> Result<()> {
    let (terms, field) = (a.product_terms(&b), a.product_bits(&b).div_ceil(8) as usize);
    let signs = |terms: usize| {
        let mut bytes = vec![0; terms * field];
        bytes.chunks_mut(field).for_each(|field| field[field.len() - 1] = 0x80);
        UBig::from_le_bytes(&bytes)
    };
    let pack = |it: Coefficients| {
        let mut bytes = vec![0; it.terms() * field];
        copy_fields(&mut bytes, cast_slice(it.limbs()), it.terms(), it.is_signed());
        let signs = signs(it.terms());
        (IBig::from(UBig::from_le_bytes(&bytes) ^ &signs) - signs).into_parts()
    };
    let (first, second) = (pack(a), (!a.is(&b)).then(|| pack(b)));
    let other = second.as_ref().unwrap_or(&first);
    let product = IBig::from_parts(first.0 * other.0, worker.multiply(&first.1, &other.1)?);
    drop((first, second));
    let signs = signs(terms);
    let mut bytes = ((product + &signs).into_parts().1 ^ signs).to_le_bytes().into_vec();
    bytes.resize(terms * field, 0);
    copy_fields(cast_slice_mut(to), &bytes, terms, true);
    Ok(())
}

/// Copies `count` numbers to fields of another length, which cuts or extends them.
fn copy_fields(to: &mut [u8], from: &[u8], count: usize, is_signed: bool) {
    for (to, from) in to.chunks_mut(to.len() / count).zip(from.chunks(from.len() / count)) {
        let (kept, above) = to.split_at_mut(to.len().min(from.len()));
        kept.copy_from_slice(&from[..kept.len()]);
        above.fill(if is_signed && from[from.len() - 1] >= 0x80 { 0xff } else { 0 });
    }
}
