//! The half-gcd, after Möller, "On Schönhage's algorithm and subquadratic integer gcd computation"
//! (2008).
//!
//! Steps take multiples of one number from the other, and keep both at 2^floor or more. Their
//! matrix M has no negative entry and determinant 1, and the old pair is M times the new. If the
//! old numbers have n < 2·floor bits, the entries are below 2^(floor − 1). So with any d bits put
//! below both numbers, the same steps leave more than 2^(d + floor − 1), and are still right.

use std::mem::take;

use dashu_int::UBig;

use super::lehmer;
use super::symbol::Symbol;
use crate::Result;
use crate::divide::divide;
use crate::natural::{Natural, Owned, one};
use crate::worker::Worker;

pub(super) type Pair = [Owned; 2];
/// A 2×2 matrix, by rows.
pub(super) type Matrix = [Pair; 2];

/// A reduction may end this many bits above its floor. The last steps would cost a pass each.
const SLACK: usize = 48;

pub(super) fn bits([a, b]: &Pair) -> Result<usize> {
    Ok(a.bit_len()?.max(b.bit_len()?))
}

pub(super) fn least_bits([a, b]: &Pair) -> Result<usize> {
    Ok(a.bit_len()?.min(b.bit_len()?))
}

/// The side of the greater number.
pub(super) fn greater([a, b]: &[Natural; 2]) -> Result<usize> {
    Ok(a.compare(b)?.is_lt().into())
}

/// The matrix of one step, which takes `quotient` times the other number from the one on `side`.
pub(super) fn step(side: usize, quotient: Owned) -> Matrix {
    let mut step = [[one(), UBig::ZERO.into()], [UBig::ZERO.into(), one()]];
    step[side][1 - side] = quotient;
    step
}

/// Takes `pair` down to about 2^`floor`, or until no step is left. Returns `None` if there was no
/// step, and else the matrix, which has meaning only if it `is_wanted`.
pub(super) fn reduce(
    worker: &mut Worker,
    pair: &mut Pair,
    floor: usize,
    is_wanted: bool,
    symbol: &mut Symbol,
) -> Result<Option<Matrix>> {
    let first_bits = bits(pair)?;
    for number in &mut *pair {
        *number = worker.place(take(number), first_bits / 4 * 3)?;
    }
    // Lehmer's steps need the limbs, and the leading bits show steps only from twice the slack.
    let (slack, most_for_lehmer) = match pair[0].is_on_gpu() {
        true => (2 * SLACK, 0),
        false => (SLACK, worker.crossovers.half_gcd.max(8 * SLACK)),
    };
    // Leading parts of this length take off half each, so that two of them do.
    let longest_part = first_bits.saturating_sub(floor) + 4 * SLACK;
    let mut all = None;
    while least_bits(pair)? > floor {
        let bits = bits(pair)?;
        let (room, earlier) = (bits - floor, all.as_ref().filter(|_| is_wanted));
        let steps = if room <= slack {
            break;
        } else if room < most_for_lehmer {
            worker.count(bits)?;
            let [a, b] = [pair[0].host()?, pair[1].host()?];
            let found = lehmer::reduce([&a, &b], floor, is_wanted, symbol);
            let steps = found.map(|(left, steps)| {
                *pair = left.map(Owned::from);
                steps.map(|row| row.map(Owned::from))
            });
            steps.map(|steps| after(worker, earlier, steps)).transpose()?
        } else {
            let part = (2 * room).min(longest_part).min(bits);
            reduce_by_leading(worker, pair, part, earlier, symbol)?
        };
        all = match steps {
            None => match one_step(worker, pair, floor, symbol)? {
                None => break,
                Some(step) => Some(after(worker, earlier, step)?),
            },
            steps => steps,
        };
    }
    Ok(all)
}

/// Takes off about `part`/2 bits, by the steps that the leading `part` bits show. Gives the matrix of
/// those, [`after`] any `earlier` ones.
fn reduce_by_leading(
    worker: &mut Worker,
    pair: &mut Pair,
    part: usize,
    earlier: Option<&Matrix>,
    symbol: &mut Symbol,
) -> Result<Option<Matrix>> {
    let dropped = bits(pair)? - part;
    let mut leading = [pair[0].shr(dropped)?, pair[1].shr(dropped)?];
    let Some(mut steps) = reduce(worker, &mut leading, part / 2 + 1, true, symbol)? else {
        return Ok(None);
    };
    if dropped == 0 {
        *pair = leading;
        return after(worker, earlier, steps).map(Some);
    }
    let lower = [take(&mut pair[0]).low(dropped)?, take(&mut pair[1]).low(dropped)?];
    let [a, b] = &lower;
    if a.is_on_gpu() {
        for entry in steps.as_flattened_mut() {
            *entry = worker.place(take(entry), usize::MAX)?;
        }
    }
    // The matrices' products go with the numbers', so that more threads have work.
    let [[p, q], [r, s]] = &steps;
    let mut factors = vec![[s, a], [q, b], [p, b], [r, a]];
    factors.extend(earlier.into_iter().flat_map(|earlier| terms(earlier, &steps)));
    let mut products = worker.products(factors)?;
    drop(lower);
    for (side, leading) in leading.into_iter().enumerate() {
        let [gain, loss] = [0, 1].map(|at| take(&mut products[2 * side + at]));
        pair[side] = leading.shl(dropped)?.add(&gain)?.sub(&loss)?;
    }
    Ok(Some(if earlier.is_some() { sums(&mut products[4..])? } else { steps }))
}

/// One step on the whole numbers, for a quotient too large to show in their leading bits.
fn one_step(
    worker: &mut Worker,
    pair: &mut Pair,
    floor: usize,
    symbol: &mut Symbol,
) -> Result<Option<Matrix>> {
    let (side, least) = (greater(pair)?, pair[0].power_of_two_beside(floor)?);
    let (quotient, remainder) = divide(worker, &pair[side].view().sub(&least)?, &pair[1 - side])?;
    if quotient.is_zero()? {
        return Ok(None);
    }
    pair[side] = remainder.add(&least)?;
    symbol.step(side, quotient.limb_at(0)?);
    Ok(Some(step(side, quotient)))
}

/// The matrix of any `earlier` steps and then these.
fn after(worker: &mut Worker, earlier: Option<&Matrix>, steps: Matrix) -> Result<Matrix> {
    let Some(earlier) = earlier else { return Ok(steps) };
    sums(&mut worker.products(terms(earlier, &steps).into())?)
}

/// The factors in a product of matrices, by row, column and term.
fn terms<'m>(left: &'m Matrix, right: &'m Matrix) -> [[&'m Owned; 2]; 8] {
    std::array::from_fn(|at| [&left[at / 4][at % 2], &right[at % 2][at / 2 % 2]])
}

/// The matrix that the products of [`terms`] add up to.
fn sums(products: &mut [Owned]) -> Result<Matrix> {
    let mut sum = |at: usize| take(&mut products[at]).add(&products[at + 1]);
    Ok([[sum(0)?, sum(2)?], [sum(4)?, sum(6)?]])
}
