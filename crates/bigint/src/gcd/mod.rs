//! The gcd and the Jacobi symbol, which one run of Euclid's algorithm gives.

mod extended;
mod half;
mod lehmer;
mod short;
mod symbol;

use dashu_int::ops::{BitTest, ExtendedGcd, UnsignedAbs};
use dashu_int::{IBig, UBig};

pub(crate) use self::extended::extended;
use self::half::{Matrix, Pair};
use self::symbol::Symbol;
use crate::divide::divide;
use crate::natural::{Natural, Owned};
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

/// What [`extended()`] gives, if the numbers are too short to need a worker.
#[inline]
pub(crate) fn short_extended(
    crossovers: Crossovers,
    a: &UBig,
    modulus: &UBig,
) -> Option<(UBig, UBig)> {
    are_for_dashu(crossovers, a, modulus).then(|| short::extended(a, modulus))
}

/// The gcd g of `a` and a positive `b`, and the s and t with s·a + t·b = g and |s| < b/2g, if the numbers
/// are short and there are such.
#[inline]
pub(crate) fn short_bezout(
    crossovers: Crossovers,
    a: &UBig,
    b: &UBig,
) -> Option<(UBig, IBig, IBig)> {
    let found = are_for_dashu(crossovers, a, b).then(|| a.gcd_ext(b));
    found.filter(|(gcd, s, _)| (s.unsigned_abs() * gcd) << 1 < *b)
}

/// Past this length, our Lehmer steps give a cofactor sooner than dashu's.
#[inline]
fn are_for_dashu(crossovers: Crossovers, a: &UBig, b: &UBig) -> bool {
    a.bit_len().max(b.bit_len()) <= short_bits(crossovers).min(4096)
}

fn symbol_of(a: &UBig, b: &UBig) -> Symbol {
    let [x, y] = [a, b].map(|number| number.as_words().first().map_or(0, |&low| low as u8));
    Symbol::new(x, y)
}

/// The gcd of a pair (a, b), and (a | b), which has meaning only for an odd b.
pub(crate) fn euclid(worker: &mut Worker, [a, b]: [Natural; 2]) -> Result<(Owned, i8)> {
    let mut symbol = Symbol::new(a.limb_at(0)? as u8, b.limb_at(0)? as u8);
    let mut pair = owned(worker, [a, b])?;
    while half::bits(&pair)? > short_bits(worker.crossovers) && half::least_bits(&pair)? > 0 {
        halve(worker, &mut pair, false, &mut symbol)?;
    }
    let (gcd, symbol) = short::euclid([pair[0].host()?.as_ref(), pair[1].host()?.as_ref()], symbol);
    Ok((gcd.into(), symbol))
}

/// Copies of both numbers, where the first steps will want them.
fn owned(worker: &mut Worker, [a, b]: [Natural; 2]) -> Result<Pair> {
    let bits = a.most_bits().min(b.most_bits()) / 4 * 3;
    Ok([worker.place(a, bits)?.into_owned(), worker.place(b, bits)?.into_owned()])
}

/// One division, and then a half-gcd. Gives the matrices of both, with meaning only if they `are_wanted`.
fn halve(
    worker: &mut Worker,
    pair: &mut Pair,
    are_wanted: bool,
    symbol: &mut Symbol,
) -> Result<[Option<Matrix>; 2]> {
    let side = half::greater(pair)?;
    let (quotient, remainder) = divide(worker, &pair[side], &pair[1 - side])?;
    pair[side] = remainder;
    symbol.step(side, quotient.limb_at(0)?);

    let bits = half::bits(pair)?;
    let floor = if bits < worker.crossovers.half_gcd { 0 } else { bits / 2 };
    let steps = half::reduce(worker, pair, floor.max(LIMB_BITS), are_wanted, symbol)?;
    Ok([Some(half::step(side, quotient)), steps])
}
