//! The gcd and the Jacobi symbol, which one run of Euclid's algorithm gives.

mod extended;
mod half;
mod lehmer;
mod short;
mod symbol;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

pub(crate) use self::extended::extended;
use self::symbol::Symbol;
use crate::divide::div_rem;
use crate::worker::Worker;
use crate::{Crossovers, LIMB_BITS, Result};

/// Numbers up to these bits take under a millisecond, so their work need not be counted.
fn short_bits(crossovers: Crossovers) -> usize {
    crossovers.half_gcd.clamp(2 * LIMB_BITS, 1 << 14)
}

/// What [`euclid`] gives, if the numbers are too short to need a worker.
#[inline]
pub(crate) fn short_euclid(crossovers: Crossovers, a: &UBig, b: &UBig) -> Option<(UBig, i8)> {
    let is_short = a.bit_len().max(b.bit_len()) <= short_bits(crossovers);
    is_short.then(|| short::euclid([a, b], symbol_of(a, b)))
}

fn symbol_of(a: &UBig, b: &UBig) -> Symbol {
    let [x, y] = [a, b].map(|number| number.as_words().first().map_or(0, |&low| low as u8));
    Symbol::new(x, y)
}

/// The gcd of `a` and `b`, and (a | b), which has meaning only for an odd `b`.
pub(crate) fn euclid(worker: &mut Worker, a: &UBig, b: &UBig) -> Result<(UBig, i8)> {
    let mut symbol = symbol_of(a, b);
    let mut pair = [a.clone(), b.clone()];
    while half::bits(&pair) > short_bits(worker.crossovers) && !pair.iter().any(UBig::is_zero) {
        let side = usize::from(pair[0] < pair[1]);
        let (quotient, remainder) = div_rem(worker, &pair[side], &pair[1 - side])?;
        pair[side] = remainder;
        symbol.step(side, &quotient & 3u64);

        let bits = half::bits(&pair);
        let floor = if bits < worker.crossovers.half_gcd { 0 } else { bits / 2 };
        half::reduce(worker, &mut pair, floor.max(LIMB_BITS), false, &mut symbol)?;
    }
    Ok(short::euclid(pair.each_ref(), symbol))
}
