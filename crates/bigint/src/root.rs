//! Square roots, by Newton's iteration for the reciprocal root. Its last step gives the root itself
//! (Karp and Markstein, 1997).

use dashu_int::ops::{SquareRoot, SquareRootRem};
use dashu_int::{Sign, UBig};

use crate::Result;
use crate::divide::{GUARD, least_newton_bits};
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
    let odd = |root: &Natural| root.shl(1)?.add(&one());
    let (root, remainder) = match worker.shortfall_once(a, [&root; 2], bits + 5)? {
        (Sign::Negative, size) => {
            let root = root.sub(&one())?;
            let remainder = odd(&root)?.sub(&size)?;
            (root, remainder)
        }
        (_, size) => match odd(&root)? {
            odd if size.compare(&odd)?.is_lt() => return Ok((root, size)),
            odd => (root.add(&one())?, size.sub(&odd)?),
        },
    };
    assert!(remainder.compare(&odd(&root)?)?.is_lt(), "an estimate is off by at most 1");
    Ok((root, remainder))
}

/// The root of `a`, which has so many `bits`, or a neighbour of it.
fn estimate(worker: &mut Worker, a: &Natural, bits: usize) -> Result<Owned> {
    let half = bits / 2 + GUARD;
    let (x, low) = (reciprocal_root(worker, a, half)?, bits - half);
    let x = worker.exact_factor(x, half + GUARD)?;
    // The root's leading `half` bits, to within 4.
    let dropped = 2 * bits - half - GUARD;
    let high = worker.times(&a.shr(dropped)?, &x)?.shr(half + GUARD)?;
    let (sign, error) = worker.shortfall_once(a.shr(2 * low)?, [&high; 2], half + 8)?;
    let step = worker.times(&error, &x)?.shr(bits + half + 1 - 2 * low)?;
    // A step of either sign is rounded down.
    let step = if sign == Sign::Negative { step.add(&one())? } else { step };
    high.shl(low)?.add_signed(sign, &step)
}

/// A number within 2 of 2^(b + `precision`)/√a, where the root has b bits.
pub(crate) fn reciprocal_root(worker: &mut Worker, a: &Natural, precision: usize) -> Result<Owned> {
    let a = a.shr(2 * a.bit_len()?.div_ceil(2).saturating_sub(precision / 2 + GUARD))?;
    let scale = a.bit_len()?.next_multiple_of(2);
    if precision < least_newton_bits(worker) {
        return Ok(((UBig::ONE << (scale + 2 * precision)) / a.into_ubig()?).sqrt().into());
    }
    // With a·x² = 1 − ε, the step x + x·ε/2 leaves an error of about ε², far below the last bit.
    let half = precision / 2 + GUARD;
    let a = worker.place(a, precision)?;
    let x = reciprocal_root(worker, &a, half)?;
    let x = worker.place(x, precision)?;
    // 2^(scale + 2·half)·ε is below 2^(scale + half + 3), so its top limbs can wrap around.
    let (unit, wrap) = (x.power_of_two_beside(scale + 2 * half)?, scale + half + 6);
    let [first, second, last] = if scale < half { [&a, &x, &x] } else { [&x, &x, &a] };
    let product = worker.mul(first, second)?;
    let (sign, error) = worker.shortfall_once(unit, [&product, last], wrap)?;
    drop(product);

    let dropped = (scale + 2 * half).saturating_sub(precision + GUARD);
    let step = worker.mul(&error.shr(dropped)?, &x)?;
    x.shl(precision - half)?
        .add_signed(sign, &step.shr(scale + 3 * half + 1 - precision - dropped)?)
}
