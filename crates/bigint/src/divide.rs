//! Division by a reciprocal from Newton's iteration, a block of the quotient at a time (Barrett).

use std::borrow::Cow;

use dashu_int::ops::{BitTest, DivRem};
use dashu_int::{IBig, Sign, UBig};

use crate::options::are_past;
use crate::product::{Factor, limbs_between};
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// Bits kept beyond those that a result needs, so that truncation moves it by far less than 1.
const GUARD: usize = 16;

/// The quotient and remainder of `a` by `d`, which is not zero.
pub(crate) fn div_rem(worker: &mut Worker, a: &UBig, d: &UBig) -> Result<(UBig, UBig)> {
    let quotient_bits = (a.bit_len() + 1).saturating_sub(d.bit_len());
    if !are_past(worker.crossovers.reciprocal, quotient_bits, d.bit_len()) {
        return Ok(a.div_rem(d));
    }
    // A second block halves the reciprocal, and costs one more product with the divisor.
    let fewest_blocks = if 3 * quotient_bits > d.bit_len() { 2 } else { 1 };
    let blocks = quotient_bits.div_ceil(d.bit_len()).max(fewest_blocks);
    let block_limbs = quotient_bits.div_ceil(blocks * LIMB_BITS);
    let divisor = Divisor::new(worker, d, block_limbs * LIMB_BITS)?;

    let mut quotient = vec![0; blocks * block_limbs];
    let mut remainder = a >> (quotient.len() * LIMB_BITS);
    for (index, block) in quotient.chunks_mut(block_limbs).enumerate().rev() {
        let next = limbs_between(a, index * block_limbs, (index + 1) * block_limbs);
        let dividend = (remainder << (block_limbs * LIMB_BITS)) | UBig::from_words(next);
        let part;
        (part, remainder) = divisor.div_rem(worker, dividend)?;
        block[..part.as_words().len()].copy_from_slice(part.as_words());
    }
    Ok((UBig::from_words(&quotient), remainder))
}

/// A divisor and its reciprocal, both ready for many products.
pub(crate) struct Divisor<'d> {
    value: &'d UBig,
    factor: Factor<'d>,
    /// Within 2 of 2^(the divisor's bits + `precision`) over the divisor.
    reciprocal: Factor<'static>,
    precision: usize,
}

impl<'d> Divisor<'d> {
    /// Prepares `value` for dividends with at most `extra_bits` more than it has.
    pub(crate) fn new(worker: &mut Worker, value: &'d UBig, extra_bits: usize) -> Result<Self> {
        let precision = extra_bits + GUARD;
        let reciprocal = reciprocal(worker, value, precision)?;
        let reciprocal = worker.exact_factor(Cow::Owned(reciprocal), precision)?;
        let factor = worker.factor(Cow::Borrowed(value), extra_bits, value.bit_len() + 3)?;
        Ok(Self { value, factor, reciprocal, precision })
    }

    /// The quotient of a·2^`shift`, or a neighbour of it.
    pub(crate) fn estimate(&self, worker: &mut Worker, a: &UBig, shift: usize) -> Result<UBig> {
        let dropped = self.value.bit_len().saturating_sub(GUARD + shift);
        let product = worker.times(&(a >> dropped), &self.reciprocal)?;
        Ok(product >> (self.value.bit_len() + self.precision - shift - dropped))
    }

    pub(crate) fn div_rem(&self, worker: &mut Worker, a: UBig) -> Result<(UBig, UBig)> {
        let mut quotient = self.estimate(worker, &a, 0)?;
        let (sign, size) = worker.shortfall(a, &quotient, &self.factor)?.into_parts();
        let remainder = if sign == Sign::Negative {
            quotient -= 1u8;
            self.value - size
        } else if size >= *self.value {
            quotient += 1u8;
            size - self.value
        } else {
            size
        };
        assert!(remainder < *self.value, "an estimated quotient is off by at most 1");
        Ok((quotient, remainder))
    }
}

/// A number within 2 of 2^(b + `precision`)/d, where d has b bits.
pub(crate) fn reciprocal(worker: &mut Worker, d: &UBig, precision: usize) -> Result<UBig> {
    let d = d >> d.bit_len().saturating_sub(precision + GUARD);
    let bits = d.bit_len();
    if precision < (worker.crossovers.reciprocal / 2).max(4 * GUARD) {
        return Ok((UBig::ONE << (bits + precision)) / d);
    }
    // With x = (1 − ε)/d, the step x + x·ε leaves an error of ε², far below the last bit.
    let half = precision / 2 + GUARD;
    let x = reciprocal(worker, &d, half)?;
    // 2^(bits + half)·ε is below 2^(bits + 2), so its top limbs can wrap around.
    let factor = worker.factor(Cow::Borrowed(&x), half, precision + 2 * GUARD)?;
    let error = worker.shortfall(UBig::ONE << (bits + half), &d, &factor)?;

    let dropped = (bits + half).saturating_sub(precision + GUARD);
    let (sign, size) = error.into_parts();
    let step =
        worker.times(&(size >> dropped), &factor)? >> (bits + 2 * half - precision - dropped);
    let sum = IBig::from(&x << (precision - half)) + IBig::from_parts(sign, step);
    Ok(sum.into_parts().1)
}
