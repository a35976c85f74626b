//! Schoolbook arithmetic on a few limbs, where an allocation takes longer than the work.
//!
//! Limbs run from the least significant. Operands of a quotient or a root have no zeros on top, and
//! results may have some.

use num_modular::{Normalized2by1Divisor, Normalized3by2Divisor};

/// The most limbs of a dividend, or of a number whose root is taken. Past that dashu is faster.
pub const MOST_LIMBS: usize = 40;
/// Up to so many products of limbs, it is faster not to copy the operands for dashu.
pub const MOST_PRODUCTS: usize = 4400;

/// Writes a·b over `product`.
///
/// # Panics
/// Unless that is as long as both together.
#[inline(always)]
pub fn multiply(product: &mut [u64], a: &[u64], b: &[u64]) {
    match (product, a, b) {
        ([low, high], &[a], &[b]) => (*low, *high) = multiply_add(a, b, 0, 0),
        (product @ [_, _, _, _], [_, _], &[p, q]) => rows::<2, false>(product, a, [p, q]),
        (product, ..) => multiply_by_rows(product, a, b),
    }
}

fn multiply_by_rows(product: &mut [u64], a: &[u64], b: &[u64]) {
    assert!(product.len() == a.len() + b.len());
    let (a, b) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let (first, rest) = b.split_at(b.len() - b.len().saturating_sub(1) / 4 * 4);
    match *first {
        [] => product.fill(0),
        [p] => rows::<1, false>(product, a, [p]),
        [p, q] => rows::<2, false>(product, a, [p, q]),
        [p, q, r] => rows::<3, false>(product, a, [p, q, r]),
        [p, q, r, s, ..] => rows::<4, false>(product, a, [p, q, r, s]),
    }
    for (index, &four) in rest.as_chunks().0.iter().enumerate() {
        rows::<4, true>(&mut product[first.len() + 4 * index..], a, four);
    }
}

/// Sets `to` to a·b, plus its limbs beside those of `a` if `ADDS`. The carries stay in registers.
#[inline(always)]
fn rows<const N: usize, const ADDS: bool>(to: &mut [u64], a: &[u64], b: [u64; N]) {
    let ((low, high), mut window) = (to.split_at_mut(a.len()), [0; N]);
    for (to, &limb) in low.iter_mut().zip(a) {
        let mut carry;
        (*to, carry) = multiply_add(limb, b[0], window[0], if ADDS { *to } else { 0 });
        for at in 1..N {
            (window[at - 1], carry) = multiply_add(limb, b[at], window[at], carry);
        }
        window[N - 1] = carry;
    }
    high[..N].copy_from_slice(&window);
}

/// Lends the quotient and the remainder to `take`, unless `d` is zero or either is too long.
#[inline]
pub fn div_rem<T>(a: &[u64], d: &[u64], take: impl FnOnce(&[u64], &[u64]) -> T) -> Option<T> {
    if a.len() > MOST_LIMBS || *d.last()? == 0 {
        return None;
    } else if a.len() < d.len() {
        return Some(take(&[], a));
    }
    if let (&[low, high], &[d]) = (a, d) {
        let quotient = pair(&[low, high], 0) / u128::from(d);
        let remainder = low.wrapping_sub((quotient as u64).wrapping_mul(d));
        return Some(take(&[quotient as u64, (quotient >> 64) as u64], &[remainder]));
    }
    let limbs = &mut [0; MOST_LIMBS + 1][..=a.len()];
    divide(limbs, a, d);
    let (remainder, quotient) = limbs.split_at(d.len());
    Some(take(quotient, remainder))
}

/// Knuth's algorithm D. Each limb of the quotient takes the place that it clears in `limbs`.
fn divide(limbs: &mut [u64], a: &[u64], d: &[u64]) {
    let (len, shift) = (d.len(), d[d.len() - 1].leading_zeros());
    shift_left(limbs, a, shift);
    if let [d] = d {
        let divisor = Normalized2by1Divisor::<u64>::new(d << shift);
        for at in (0..a.len()).rev() {
            (limbs[at + 1], limbs[at]) = divisor.div_rem_2by1(pair(limbs, at));
        }
    } else {
        let shifted = &mut [0; MOST_LIMBS + 1][..=len];
        shift_left(shifted, d, shift);
        let (d, top) = (&shifted[..len], Leading::new(pair(shifted, len - 2)));
        // The top two limbs of the remainder stay in registers.
        let mut high = pair(limbs, a.len() - 1);
        for at in (0..=a.len() - len).rev() {
            let window = &mut limbs[at..=at + len];
            let (mut limb, rest) = top.div_rem(window[len - 2], high);
            let (low, d) = (&mut window[..len - 2], &d[..len - 2]);
            let borrows;
            (high, borrows) = rest.0.overflowing_sub(subtract_multiple(low, d, limb).into());
            if borrows && !rest.1 {
                high = high.wrapping_add(top.0).wrapping_add(add_multiple(low, d, 1).into());
                limb -= 1;
            }
            window[len] = limb;
        }
        (limbs[len - 2], limbs[len - 1]) = (high as u64, (high >> 64) as u64);
    }
    shift_right(&mut limbs[..len], shift);
}

/// Lends the square root and the remainder to `take`, unless `a` is zero or too long.
#[inline]
pub fn sqrt_rem<T>(a: &[u64], take: impl FnOnce(&[u64], &[u64]) -> T) -> Option<T> {
    if a.len() > MOST_LIMBS || *a.last()? == 0 {
        return None;
    } else if let [_] | [_, _] = a {
        let a = u128::from(a.get(1).copied().unwrap_or(0)) << 64 | u128::from(a[0]);
        let (root, rest) = root_of_pair(a);
        return Some(take(&[root], &[rest as u64, (rest >> 64) as u64]));
    }
    let (len, mut root, mut rest) =
        (a.len().div_ceil(2), [0; MOST_LIMBS / 2 + 1], [0; MOST_LIMBS + 1]);
    extract_root(&mut root[..=len], &mut rest[..=2 * len], a);
    Some(take(&root[..len], &rest[a.len() % 2..len + 2]))
}

/// A limb of the root at a time. With s the root so far, the next is the greatest q for which
/// q·(2s·2^64 + q) is within the remainder. `root` holds 2s until the end.
fn extract_root(root: &mut [u64], rest: &mut [u64], a: &[u64]) {
    let (len, padding, shift) = (root.len() - 1, a.len() % 2, a[a.len() - 1].leading_zeros() & !1);
    shift_left(&mut rest[padding..], a, shift);
    let (first, left) = root_of_pair(pair(rest, 2 * len - 2));
    (root[len - 1], root[len]) = (first << 1, 1);
    (rest[2 * len - 2], rest[2 * len - 1]) = (left as u64, (left >> 64) as u64);
    let halved = |limbs: &[u64], at| pair(limbs, at) >> 1 | u128::from(limbs[at + 2]) << 127;
    let mut top = Leading::new(halved(root, len - 2));
    for at in (0..len - 1).rev() {
        if at + 3 == len {
            top = Leading::new(halved(root, len - 2));
        }
        let (twice, window) = (&mut root[at..], &mut rest[2 * at..=at + len + 1]);
        let last = twice.len();
        let (limb, _) = top.div_rem((pair(window, last - 3) >> 1) as u64, halved(window, last - 2));
        twice[0] = limb;
        let mut above = window[last].wrapping_sub(subtract_multiple(window, twice, limb));
        twice[0] = limb << 1;
        twice[1] |= limb >> 63;
        while above != 0 {
            // (s − 1)² is 2s − 1 less than s².
            decrement(twice);
            above = above.wrapping_add(add_multiple(window, twice, 1));
            twice[0] -= 1;
        }
        window[last] = 0;
    }
    // If the scaled root s is r·2^c + e, then (a − r²)·4^c is its remainder plus 2s·e, less e² < 4^c.
    let scale = 32 * padding as u32 + shift / 2;
    if scale > 0 {
        rest[len + 1] = add_multiple(rest, root, root[0] >> 1 & ((1 << scale) - 1));
        shift_right(&mut rest[padding..len + 2], shift);
        shift_right(root, scale);
    }
    shift_right(root, 1);
}

/// The root and the remainder of two limbs that are not both zero.
#[inline]
fn root_of_pair(a: u128) -> (u64, u128) {
    let limb = 2f64.powi(64);
    let float = ((a >> 64) as u64 as f64 * limb + a as u64 as f64).sqrt();
    // That is within 2^13, so the error is below 2^79. One of Newton's steps leaves far less than 2^−10.
    let guess = float as u64;
    let error = a.wrapping_sub(u128::from(guess).pow(2)).cast_signed();
    let error = (error >> 32) as i64 as f64 * 2f64.powi(32) + f64::from(error as u32);
    let raised = error / (2.0 * float) + (2f64.powi(14) + 2f64.powi(-10));
    let mut root = guess.saturating_add_signed(raised as i64 - (1 << 14));
    loop {
        match a.checked_sub(u128::from(root).pow(2)) {
            Some(rest) => return (root, rest),
            None => root -= 1,
        }
    }
}

/// The leading two limbs of a divisor whose top bit is set.
struct Leading(u128, Normalized3by2Divisor<u64, u128>);

impl Leading {
    fn new(limbs: u128) -> Self {
        Self(limbs, Normalized3by2Divisor::<u64, u128>::new(limbs))
    }

    /// A limb of the quotient from three of the dividend, which is never too small and seldom too large.
    /// If it is cut to fit a limb, the remainder may have a carry.
    #[inline]
    fn div_rem(&self, low: u64, high: u128) -> (u64, (u128, bool)) {
        if high < self.0 {
            let (quotient, remainder) = self.1.div_rem_3by2(low, high);
            return (quotient, (remainder, false));
        }
        (u64::MAX, self.0.overflowing_add(low.into()))
    }
}

/// x·y + z + `carry`, as its low and high limb.
#[inline(always)]
pub(crate) fn multiply_add(x: u64, y: u64, z: u64, carry: u64) -> (u64, u64) {
    // In one sum the compiler would add the carry first, which doubles the chain from limb to limb.
    let sum = u128::from(x) * u128::from(y) + u128::from(z);
    let (low, overflows) = (sum as u64).overflowing_add(carry);
    (low, (sum >> 64) as u64 + u64::from(overflows))
}

#[inline]
fn pair(limbs: &[u64], low: usize) -> u128 {
    u128::from(limbs[low + 1]) << 64 | u128::from(limbs[low])
}

/// Gives the carry out of as many limbs as `a` has.
fn add_multiple(to: &mut [u64], a: &[u64], factor: u64) -> u64 {
    let mut carry = 0;
    for (to, &limb) in to.iter_mut().zip(a) {
        (*to, carry) = multiply_add(limb, factor, *to, carry);
    }
    carry
}

/// Gives the borrow. The complement of x − y is that of x, plus y.
#[inline]
fn subtract_multiple(from: &mut [u64], a: &[u64], factor: u64) -> u64 {
    from.iter_mut().zip(a).fold(0, |borrow, (from, &limb)| {
        let (low, high) = multiply_add(limb, factor, !*from, borrow);
        *from = !low;
        high
    })
}

fn decrement(limbs: &mut [u64]) {
    for limb in limbs {
        *limb = limb.wrapping_sub(1);
        if *limb != u64::MAX {
            break;
        }
    }
}

/// `to` has one limb more than `from`.
#[inline]
fn shift_left(to: &mut [u64], from: &[u64], shift: u32) {
    let mut below = 0;
    for (to, &limb) in to.iter_mut().zip(from) {
        (*to, below) = (limb << shift | below, limb >> 1 >> (63 - shift));
    }
    to[from.len()] = below;
}

#[inline]
fn shift_right(limbs: &mut [u64], shift: u32) {
    let mut above = 0;
    for limb in limbs.iter_mut().rev() {
        (*limb, above) = (*limb >> shift | above, *limb << 1 << (63 - shift));
    }
}
