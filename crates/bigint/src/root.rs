//! The square root with its remainder, by Zimmermann's "Karatsuba square root" (1999).

use dashu_int::UBig;
use dashu_int::ops::{BitTest, SquareRootRem};

use crate::Result;
use crate::divide::div_rem;
use crate::worker::Worker;

pub(crate) fn sqrt_rem(worker: &mut Worker, a: &UBig) -> Result<(UBig, UBig)> {
    let quarter = a.bit_len() / 4;
    if quarter < (worker.crossovers.reciprocal / 2).max(1) {
        return Ok(a.sqrt_rem());
    }
    // The upper half's root has at least `quarter` bits, so one Newton step ends at most 1 above.
    let (lower, upper) = a.clone().split_bits(2 * quarter);
    let (root, remainder) = sqrt_rem(worker, &upper)?;
    let (lowest, second) = lower.split_bits(quarter);
    let (step, remainder) = div_rem(worker, &(remainder << quarter | second), &(&root << 1))?;

    let excess = worker.square(&step)?;
    let (mut root, mut remainder) = ((root << quarter) + step, remainder << quarter | lowest);
    if remainder < excess {
        remainder += (&root << 1) - 1u8;
        root -= 1u8;
    }
    Ok((root, remainder - excess))
}
