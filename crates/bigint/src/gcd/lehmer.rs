//! Lehmer's steps: about 60 bits of Euclid's algorithm from the top two limbs, in one pass.
//!
//! The bounds are those of `half`, taken twice: from one limb to two, and from two to all.

use dashu_int::UBig;

use super::symbol::Symbol;
use crate::{LIMB_BITS, from_limbs};

type Pair = [UBig; 2];
/// A matrix as in `half`, with entries below 2^63.
type Small = [[u64; 2]; 2];

const IDENTITY: Small = [[1, 0], [0, 1]];

/// Reduces `pair` towards 2^`floor` for as long as its top limbs show how. Returns the new pair
/// and the steps' matrix, which is left as the identity unless `is_wanted`, or `None` if there were no steps.
pub(super) fn reduce(
    pair: [&UBig; 2],
    floor: usize,
    is_wanted: bool,
    symbol: &mut Symbol,
) -> Option<(Pair, [Pair; 2])> {
    let length = pair[0].as_words().len().max(pair[1].as_words().len()).max(2);
    let [mut a, mut b] = pair.map(|number| {
        let mut limbs = number.as_words().to_vec();
        limbs.resize(length, 0);
        limbs
    });
    let mut rows = IDENTITY.map(|row| row.map(|entry| vec![entry]));
    let follow = |steps: &Small| {
        if is_wanted {
            rows.iter_mut().for_each(|row| multiply_row(row, steps));
        }
    };
    let pair = take_steps([&mut a, &mut b], 2, floor, symbol, follow)?;
    Some((pair, rows.map(|row| row.map(|entry| UBig::from_words(&entry)))))
}

/// Takes `pair` towards two limbs for as long as its top limbs show how. Returns `None` if there were
/// no steps.
pub(super) fn shorten(pair: [&UBig; 2], symbol: &mut Symbol) -> Option<Pair> {
    let [a, b] = pair.map(UBig::as_words);
    let (length, mut on_stack, mut on_heap) = (a.len().max(b.len()), [0; 32], Vec::new());
    let limbs = on_stack.get_mut(..2 * length).unwrap_or_else(|| {
        on_heap.resize(2 * length, 0);
        &mut on_heap
    });
    let (x, y) = limbs.split_at_mut(length);
    x[..a.len()].copy_from_slice(a);
    y[..b.len()].copy_from_slice(b);
    take_steps([x, y], 3, 0, symbol, |_| ())
}

/// Takes steps while the longer number has `least_limbs`, and gives what they leave, if there were any.
#[inline]
fn take_steps(
    [a, b]: [&mut [u64]; 2],
    least_limbs: usize,
    floor: usize,
    symbol: &mut Symbol,
    mut follow: impl FnMut(&Small),
) -> Option<Pair> {
    let (mut length, mut has_stepped) = (a.len(), false);
    while length >= least_limbs
        && let Some(steps) = steps_from_top(&a[..length], &b[..length], floor, symbol)
    {
        has_stepped = true;
        apply_inverse(&steps, &mut a[..length], &mut b[..length]);
        while length > 2 && a[length - 1] | b[length - 1] == 0 {
            length -= 1;
        }
        follow(&steps);
    }
    has_stepped.then(|| [from_limbs(&a[..length]), from_limbs(&b[..length])])
}

fn steps_from_top(a: &[u64], b: &[u64], floor: usize, symbol: &mut Symbol) -> Option<Small> {
    let last = a.len() - 1;
    let shift = if last > 1 { (a[last] | b[last]).leading_zeros() } else { 0 };
    let [mut x, mut y] = [a, b].map(|limbs| {
        let top = u128::from(limbs[last]) << 64 | u128::from(limbs[last - 1]);
        if shift == 0 { top } else { top << shift | u128::from(limbs[last - 2] >> (64 - shift)) }
    });
    let dropped = (last - 1) * LIMB_BITS - shift as usize;
    let floor = (floor + 1).saturating_sub(dropped).max(65);

    let mut all = IDENTITY;
    for _ in 0..2 {
        let dropped = 64u32.saturating_sub((x | y).leading_zeros());
        let floor = (floor + 1 - dropped as usize).max(33);
        let top = [x, y].map(|number| (number >> dropped) as u64);
        let Some([[p, q], [r, s]]) = steps_in_limb(top, floor, symbol) else { break };
        let times = |number: u128, entry: u64| number.wrapping_mul(entry.into());
        (x, y) = (times(x, s).wrapping_sub(times(y, q)), times(y, p).wrapping_sub(times(x, r)));
        all = all.map(|[u, v]| [u * p + v * r, u * q + v * s]);
    }
    (all != IDENTITY).then_some(all)
}

/// Euclid's steps that keep both numbers at 2^`floor` or more.
fn steps_in_limb([mut x, mut y]: [u64; 2], floor: usize, symbol: &mut Symbol) -> Option<Small> {
    let least = 1u64.checked_shl(floor.try_into().ok()?).filter(|&least| least <= x.min(y))?;
    let [[mut p, mut q], [mut r, mut s]] = IDENTITY;
    loop {
        let quotient = (x - least) / y;
        (x, q, s) = ((x - least) % y + least, q + quotient * p, s + quotient * r);
        symbol.step(0, quotient);
        let quotient = (y - least) / x;
        if quotient == 0 {
            return (q | r != 0).then_some([[p, q], [r, s]]);
        }
        (y, p, r) = ((y - least) % x + least, p + quotient * q, r + quotient * s);
        symbol.step(1, quotient);
    }
}

fn wide(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

fn apply_inverse(&[[p, q], [r, s]]: &Small, a: &mut [u64], b: &mut [u64]) {
    let (mut carry_a, mut carry_b) = (0i128, 0i128);
    for (a, b) in a.iter_mut().zip(b) {
        carry_a += wide(*a, s) as i128 - wide(*b, q) as i128;
        carry_b += wide(*b, p) as i128 - wide(*a, r) as i128;
        (*a, *b) = (carry_a as u64, carry_b as u64);
        (carry_a, carry_b) = (carry_a >> 64, carry_b >> 64);
    }
}

fn multiply_row([u, v]: &mut [Vec<u64>; 2], &[[p, q], [r, s]]: &Small) {
    let (mut carry_u, mut carry_v) = (0u128, 0u128);
    for (u, v) in u.iter_mut().zip(v.iter_mut()) {
        carry_u += wide(*u, p) + wide(*v, r);
        carry_v += wide(*u, q) + wide(*v, s);
        (*u, *v) = (carry_u as u64, carry_v as u64);
        (carry_u, carry_v) = (carry_u >> 64, carry_v >> 64);
    }
    if carry_u | carry_v != 0 {
        u.push(carry_u as u64);
        v.push(carry_v as u64);
    }
}
