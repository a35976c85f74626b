//! The half-gcd, after Möller, "On Schönhage's algorithm and subquadratic integer gcd computation"
//! (2008).
//!
//! Steps take multiples of one number from the other, and keep both at 2^floor or more. Their
//! matrix M has no negative entry and determinant 1, and the old pair is M times the new. If the
//! old numbers have n < 2·floor bits, the entries are below 2^(floor − 1). So with any d bits put
//! below both numbers, the same steps leave more than 2^(d + floor − 1), and are still right.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::lehmer;
use super::symbol::Symbol;
use crate::Result;
use crate::divide::div_rem;
use crate::worker::Worker;

pub(super) type Pair = [UBig; 2];
/// A 2×2 matrix, by rows.
pub(super) type Matrix = [Pair; 2];

/// A reduction may end this many bits above its floor. The last steps would cost a pass each.
const SLACK: usize = 48;

pub(super) fn bits([a, b]: &Pair) -> usize {
    a.bit_len().max(b.bit_len())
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
    // Leading parts of this length take off half each, so that two of them do.
    let longest_part = bits(pair).saturating_sub(floor) + 4 * SLACK;
    let mut all = None;
    while pair.iter().all(|number| number.bit_len() > floor) {
        let room = bits(pair) - floor;
        let steps = if room <= SLACK {
            break;
        } else if room < worker.crossovers.half_gcd.max(8 * SLACK) {
            worker.count(bits(pair))?;
            lehmer::reduce(pair, floor, is_wanted, symbol)
        } else {
            let part = (2 * room).min(longest_part).min(bits(pair));
            reduce_by_leading(worker, pair, part, symbol)?
        };
        let steps = match steps {
            None => divide(worker, pair, floor, symbol)?,
            steps => steps,
        };
        all = match (all, steps) {
            (all, None) => return Ok(all),
            (Some(all), Some(steps)) if is_wanted => Some(product(worker, &all, &steps)?),
            (_, steps) => steps,
        };
    }
    Ok(all)
}

/// Takes off about `part`/2 bits, by the steps that the leading `part` bits show.
fn reduce_by_leading(
    worker: &mut Worker,
    pair: &mut Pair,
    part: usize,
    symbol: &mut Symbol,
) -> Result<Option<Matrix>> {
    let dropped = bits(pair) - part;
    let mut leading = pair.each_ref().map(|number| number >> dropped);
    let Some(steps) = reduce(worker, &mut leading, part / 2 + 1, true, symbol)? else {
        return Ok(None);
    };
    pair.iter_mut().for_each(|number| number.clear_high_bits(dropped));
    let [[p, q], [r, s]] = &steps;
    let [a, b] = &*pair;
    let [sa, qb, pb, ra] = worker.products([(s, a), (q, b), (p, b), (r, a)])?;
    let [a, b] = leading;
    *pair = [(a << dropped) + sa - qb, (b << dropped) + pb - ra];
    Ok(Some(steps))
}

/// One step on the whole numbers, for a quotient too large to show in their leading bits.
fn divide(
    worker: &mut Worker,
    pair: &mut Pair,
    floor: usize,
    symbol: &mut Symbol,
) -> Result<Option<Matrix>> {
    let (side, least) = (usize::from(pair[0] < pair[1]), UBig::ONE << floor);
    let (quotient, remainder) = div_rem(worker, &(&pair[side] - &least), &pair[1 - side])?;
    if quotient.is_zero() {
        return Ok(None);
    }
    pair[side] = remainder + least;
    symbol.step(side, &quotient & 3u64);
    let mut step = [[UBig::ONE, UBig::ZERO], [UBig::ZERO, UBig::ONE]];
    step[side][1 - side] = quotient;
    Ok(Some(step))
}

fn product(worker: &mut Worker, left: &Matrix, right: &Matrix) -> Result<Matrix> {
    // The factors are ordered by row, column and term.
    let factors = std::array::from_fn(|at| (&left[at / 4][at % 2], &right[at % 2][at / 2 % 2]));
    let [a, b, c, d, e, f, g, h] = worker.products(factors)?;
    Ok([[a + b, c + d], [e + f, g + h]])
}
