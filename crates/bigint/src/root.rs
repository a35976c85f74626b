//! Square roots, by Newton's iteration for the reciprocal root. Its last step gives the root itself
//! (Karp and Markstein, 1997). As in [division](crate::divide), every estimate is from below.

use dashu_int::UBig;
use dashu_int::ops::{SquareRoot, SquareRootRem};

use crate::Result;
use crate::divide::{GUARD, from_below, least_newton_bits};
use crate::natural::{Natural, Owned, one};
use crate::worker::Worker;

pub(crate) fn sqrt_rem(worker: &mut Worker, a: &Natural) -> Result<(Owned, Owned)> {
    let bits = a.bit_len()?.div_ceil(2);
    if bits < 4 * least_newton_bits(worker) {
        let (root, remainder) = a.host()?.sqrt_rem();
        return Ok((root.into(), remainder.into()));
    }
    let a = worker.place(a, bits)?;
    let root = estimate(worker, &a, bits)?;
    let remainder = worker.shortfall_once(a, [&root; 2], bits + 5)?;
    let twice = root.shl(1)?;
    if remainder.compare(&twice)?.is_le() {
        return Ok((root, remainder));
    }
    let (root, remainder) = (root.add(&one())?, remainder.sub(&twice.add(&one())?)?);
    assert!(remainder.compare(&root.shl(1)?)?.is_le(), "an estimate is off by at most 1");
    Ok((root, remainder))
}

/// The root of `a`, which has so many `bits`, or 1 less.
fn estimate(worker: &mut Worker, a: &Natural, bits: usize) -> Result<Owned> {
    let half = bits / 2 + GUARD;
    let (x, low) = (from_below(reciprocal_root(worker, a, half)?)?, bits - half);
    let x = worker.exact_factor(x, half + GUARD)?;
    // The root's leading `half` bits, or up to 5 less.
    let dropped = 2 * bits - half - GUARD;
    let high = worker.times(&a.shr(dropped)?, &x)?.high(half + GUARD)?;
    let error = worker.shortfall_once(a.shr(2 * low)?, [&high; 2], half + 8)?;
    let step = worker.times(&error, &x)?.high(bits + half + 1 - 2 * low)?;
    high.shl(low)?.add(&step)
}

/// A number within 2 of 2^(b + `precision`)/√a, where the root has b bits.
pub(crate) fn reciprocal_root(worker: &mut Worker, a: &Natural, precision: usize) -> Result<Owned> {
    worker.iterate(precision, |worker| reciprocal_root_by_steps(worker, a, precision))
}

fn reciprocal_root_by_steps(worker: &mut Worker, a: &Natural, precision: usize) -> Result<Owned> {
    let a = a.shr(2 * a.bit_len()?.div_ceil(2).saturating_sub(precision / 2 + GUARD))?;
    let scale = a.bit_len()?.next_multiple_of(2);
    if precision < least_newton_bits(worker) {
        return Ok(((UBig::ONE << (scale + 2 * precision)) / a.into_ubig()?).sqrt().into());
    }
    // With a·x² = 1 − ε, the step x + x·ε/2 leaves an error of about ε², far below the last bit.
    let half = precision / 2 + GUARD;
    let a = worker.place(a, precision)?;
    let x = from_below(reciprocal_root_by_steps(worker, &a, half)?)?;
    let x = worker.place(x, precision)?;
    // 2^(scale + 2·half)·ε is below 2^(scale + half + 3), so its top limbs can wrap around.
    let (unit, wrap) = (x.power_of_two_beside(scale + 2 * half)?, scale + half + 6);
    let [first, second, last] = if scale < half { [&a, &x, &x] } else { [&x, &x, &a] };
    let product = worker.mul(first, second)?;
    let error = worker.shortfall_once(unit, [&product, last], wrap)?;
    drop(product);

    let dropped = (scale + 2 * half).saturating_sub(precision + GUARD);
    let step = worker.mul(&error.high(dropped)?, &x)?;
    x.shl(precision - half)?.add(&step.high(scale + 3 * half + 1 - precision - dropped)?)
}
