//! The gcd and the Jacobi symbol, which one run of Euclid's algorithm gives.

mod extended;
mod half;
mod lehmer;
mod symbol;

use dashu_int::UBig;

pub(crate) use self::extended::extended;
use self::symbol::Symbol;
use crate::divide::div_rem;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// The gcd of `a` and `b`, and (a | b), which has meaning only for an odd `b`.
pub(crate) fn euclid(worker: &mut Worker, a: &UBig, b: &UBig) -> Result<(UBig, i8)> {
    let mut symbol = Symbol::new(a & 3u8, b & 3u8);
    let mut pair = [a.clone(), b.clone()];
    while !pair.iter().any(UBig::is_zero) {
        let side = usize::from(pair[0] < pair[1]);
        let (quotient, remainder) = div_rem(worker, &pair[side], &pair[1 - side])?;
        pair[side] = remainder;
        symbol.step(side, &quotient & 3u64);

        let bits = half::bits(&pair);
        let floor = if bits < worker.crossovers.half_gcd { 0 } else { bits / 2 };
        half::reduce(worker, &mut pair, floor.max(LIMB_BITS), false, &mut symbol)?;
    }
    let [a, b] = pair;
    let gcd = a + b;
    let symbol = if gcd.is_one() { symbol.sign() } else { 0 };
    Ok((gcd, symbol))
}
