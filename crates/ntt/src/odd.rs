//! The odd-radix stage at the top of the tree: from x^N ∓ 1 to its `odd` nodes.
//!
//! A lane holds `odd` evenly spaced values, and the stage is their Fourier transform. Mirrored
//! inputs are folded first, which leaves about `odd`/2 products a value. The Mersenne test's stage
//! is for real numbers, and keeps conjugate frequencies together; here each frequency is a node.

use crate::arithmetic::Arithmetic;
use crate::options::{MAX_ODD, Wrap};

/// Takes `points` of the whole, which are reduced, to one of each top node. The inverse takes
/// them back, but for a factor of `odd`. The results are reduced.
///
/// `constants` are the cosine and i times the sine of each multiple of this direction's angle.
#[inline(always)]
pub(crate) fn stage<A: Arithmetic>(
    arithmetic: A,
    points: &mut [A::Point],
    constants: &[[A::Twiddle; 2]],
    wrap: Wrap,
    is_forward: bool,
) {
    let odd = points.len();
    // The roots of x^odd + 1 are those of x^odd − 1 negated, and in their order they start halfway.
    let turn = if wrap == Wrap::Negacyclic { odd / 2 } else { 0 };
    let (turn_in, turn_out) = if is_forward { (0, turn) } else { (turn, 0) };
    if is_forward {
        alternate(arithmetic, points, wrap);
    } else {
        for point in points.iter_mut() {
            *point = arithmetic.reduced(*point);
        }
    }
    let first = points[turn_in];
    let (mut folded, mut total) = ([[first; 2]; MAX_ODD / 2], first);
    for j in 1..odd / 2 + 1 {
        let (a, b) = (points[wrapped(j + turn_in, odd)], points[wrapped(odd - j + turn_in, odd)]);
        folded[j - 1] = [arithmetic.add(a, b), arithmetic.sub(a, b)];
        total = arithmetic.add(total, folded[j - 1][0]);
    }
    points[turn_out] = total;
    for k in 1..odd / 2 + 1 {
        let (mut sums, mut angle) = ([first, arithmetic.zero()], 0);
        for j in 0..odd / 2 {
            angle = wrapped(angle + k, odd);
            for part in 0..2 {
                let term = arithmetic.scale(folded[j][part], constants[angle][part]);
                sums[part] = arithmetic.add(sums[part], term);
            }
        }
        points[wrapped(k + turn_out, odd)] = arithmetic.add(sums[0], sums[1]);
        points[wrapped(odd - k + turn_out, odd)] = arithmetic.sub(sums[0], sums[1]);
    }
    if !is_forward {
        alternate(arithmetic, points, wrap);
    }
}

/// Puts −x for x, if the transform is negacyclic.
#[inline(always)]
fn alternate<A: Arithmetic>(arithmetic: A, points: &mut [A::Point], wrap: Wrap) {
    if wrap == Wrap::Negacyclic {
        for j in 0..points.len() / 2 {
            points[2 * j + 1] = arithmetic.sub(arithmetic.zero(), points[2 * j + 1]);
        }
    }
}

#[inline(always)]
fn wrapped(index: usize, odd: usize) -> usize {
    if index < odd { index } else { index - odd }
}
