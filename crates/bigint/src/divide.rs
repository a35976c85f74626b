//! Division by a reciprocal from Newton's iteration, a block of the quotient at a time (Barrett).
//!
//! Every estimate is from below, so every error has a known sign. A card then need not be asked for one.

use dashu_int::UBig;
use dashu_int::ops::DivRem;

use crate::natural::{FEW_PARTS, Natural, Owned, one};
use crate::options::are_past;
use crate::product::Factor;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// Bits kept beyond those that a result needs, so that truncation moves it by far less than 1.
pub(crate) const GUARD: usize = 16;

/// [`divide`], for numbers on the host.
pub(crate) fn div_rem(worker: &mut Worker, a: &UBig, d: &UBig) -> Result<(UBig, UBig)> {
    let (quotient, remainder) = divide(worker, &a.into(), &d.into())?;
    Ok((quotient.into_ubig()?, remainder.into_ubig()?))
}

/// The quotient and remainder of `a` by `d`, which is not zero.
pub(crate) fn divide(worker: &mut Worker, a: &Natural, d: &Natural) -> Result<(Owned, Owned)> {
    let divisor_bits = d.bit_len()?;
    let quotient_bits = (a.bit_len()? + 1).saturating_sub(divisor_bits);
    let is_on_card = d.is_on_gpu() && worker.is_for_card(divisor_bits);
    if !is_on_card && !are_past(worker.crossovers.reciprocal, quotient_bits, divisor_bits) {
        let (quotient, remainder) = a.host()?.as_ref().div_rem(d.host()?.as_ref());
        return Ok((quotient.into(), remainder.into()));
    }
    // A second block halves the reciprocal, and costs one more product with the divisor.
    let fewest_blocks = if 3 * quotient_bits > divisor_bits { 2 } else { 1 };
    let blocks = quotient_bits.div_ceil(divisor_bits).max(fewest_blocks);
    let block_limbs = quotient_bits.div_ceil(blocks * LIMB_BITS).max(1);
    let block_bits = block_limbs * LIMB_BITS;
    // Only the last block is corrected. The others may leave up to twice the divisor.
    let divisor = Divisor::new(worker, d, block_bits + 1)?;

    // A card reads all of a number to check a part of it.
    let a = worker.place(a, if blocks <= FEW_PARTS { divisor_bits } else { 0 })?;
    let (mut parts, mut dividend) = (Vec::with_capacity(blocks), a.shr((blocks - 1) * block_bits)?);
    for start in (0..blocks - 1).rev().map(|block| block * block_bits) {
        let (part, remainder) = divisor.nearly_div_rem(worker, dividend)?;
        dividend = remainder.shl(block_bits)?.add(&a.bits(start..start + block_bits)?)?;
        parts.push(part);
    }
    let (last, remainder) = divisor.div_rem(worker, dividend)?;
    parts.push(last);
    Ok((Natural::from_parts(parts, block_limbs)?, remainder))
}

/// a·2^`shift`/d to within 2, for a quotient about as long as d. It saves the last remainder.
pub(crate) fn ratio(worker: &mut Worker, a: &Natural, shift: usize, d: &Natural) -> Result<Owned> {
    let quotient_bits = (a.bit_len()? + shift + 1).saturating_sub(d.bit_len()?);
    if !d.is_on_gpu() && !are_past(worker.crossovers.reciprocal, quotient_bits, d.most_bits()) {
        return Ok(divide(worker, &a.shl(shift)?, d)?.0);
    }
    let low_bits = (quotient_bits / 2).min(shift);
    let divisor = Divisor::new(worker, d, quotient_bits - low_bits + 1)?;
    let (high, remainder) = divisor.nearly_div_rem(worker, a.shl(shift - low_bits)?)?;
    let low = divisor.estimate(worker, &remainder, low_bits)?;
    high.shl(low_bits)?.add(&low)
}

/// A divisor and its reciprocal, both ready for many products.
pub(crate) struct Divisor<'d> {
    value: Natural<'d>,
    bits: usize,
    factor: Factor<'d>,
    /// Up to 4 less than 2^(`bits` + `precision`) over the divisor.
    reciprocal: Factor<'static>,
    precision: usize,
}

impl<'d> Divisor<'d> {
    /// Prepares `value` for dividends with at most `extra_bits` more than it has.
    pub(crate) fn new(
        worker: &mut Worker,
        value: impl Into<Natural<'d>>,
        extra_bits: usize,
    ) -> Result<Self> {
        let (value, precision) = (value.into(), extra_bits + GUARD);
        let bits = value.bit_len()?;
        let value = worker.place(value, bits + 3)?;
        let reciprocal = from_below(reciprocal(worker, &value, precision)?)?;
        let reciprocal = worker.exact_factor(reciprocal, precision)?;
        let factor = worker.factor(value.clone(), extra_bits, bits + 3)?;
        Ok(Self { value, bits, factor, reciprocal, precision })
    }

    /// The quotient of a·2^`shift`, or 1 less.
    pub(crate) fn estimate(&self, worker: &mut Worker, a: &Natural, shift: usize) -> Result<Owned> {
        let dropped = self.bits.saturating_sub(GUARD + shift);
        let product = worker.times(&a.shr(dropped)?, &self.reciprocal)?;
        product.high(self.bits + self.precision - shift - dropped)
    }

    /// The quotient or 1 less, and what that leaves.
    fn nearly_div_rem(&self, worker: &mut Worker, a: Natural) -> Result<(Owned, Owned)> {
        let quotient = self.estimate(worker, &a, 0)?;
        let remainder = worker.shortfall(a, &quotient, &self.factor)?;
        Ok((quotient, remainder))
    }

    pub(crate) fn div_rem(&self, worker: &mut Worker, a: Natural) -> Result<(Owned, Owned)> {
        let (quotient, remainder) = self.nearly_div_rem(worker, a)?;
        if remainder.compare(&self.value)?.is_lt() {
            return Ok((quotient, remainder));
        }
        let (quotient, remainder) = (quotient.add(&one())?, remainder.sub(&self.value)?);
        assert!(remainder.compare(&self.value)?.is_lt(), "an estimate is off by at most 1");
        Ok((quotient, remainder))
    }

    pub(crate) fn remainder(&self, worker: &mut Worker, a: Natural) -> Result<UBig> {
        self.div_rem(worker, a)?.1.into_ubig()
    }
}

/// The precision below which dashu's methods replace a step of Newton's iteration.
pub(crate) fn least_newton_bits(worker: &Worker) -> usize {
    (worker.crossovers.reciprocal / 2).max(4 * GUARD)
}

/// A number up to 4 below the value that `x` is within 2 of.
pub(crate) fn from_below(x: Owned) -> Result<Owned> {
    x.sub(&UBig::from(2u8).into())
}

/// A number within 2 of 2^(b + `precision`)/d, where d has b bits.
pub(crate) fn reciprocal(worker: &mut Worker, d: &Natural, precision: usize) -> Result<Owned> {
    worker.iterate(precision, |worker| reciprocal_by_steps(worker, d, precision))
}

fn reciprocal_by_steps(worker: &mut Worker, d: &Natural, precision: usize) -> Result<Owned> {
    let (d, wrap) = (d.shr(d.bit_len()?.saturating_sub(precision + GUARD))?, precision + 2 * GUARD);
    let (bits, d) = (d.bit_len()?, worker.place(d, wrap)?);
    if precision < least_newton_bits(worker) {
        return Ok(((UBig::ONE << (bits + precision)) / d.into_ubig()?).into());
    }
    // With x = (1 − ε)/d, the step x + x·ε leaves an error of ε², far below the last bit.
    let half = precision / 2 + GUARD;
    let x = from_below(reciprocal_by_steps(worker, &d, half)?)?;
    let x = worker.place(x, wrap)?;
    // 2^(bits + half)·ε is below 2^(bits + 2), so its top limbs can wrap around.
    let factor = worker.factor(&x, half, wrap)?;
    let error = worker.shortfall(d.power_of_two_beside(bits + half)?, &d, &factor)?;

    let dropped = (bits + half).saturating_sub(precision + GUARD);
    let step = worker.times(&error.high(dropped)?, &factor)?;
    x.shl(precision - half)?.add(&step.high(bits + 2 * half - precision - dropped)?)
}
