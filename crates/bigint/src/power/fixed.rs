//! Montgomery's products on three to eight limbs, unrolled. dashu's loops take twice as long there.

use std::ops::RangeInclusive;

use dashu_int::UBig;

use super::{Ring, power};
use crate::short::multiply_add;
use crate::{LIMB_BITS, Result};

pub(super) const LIMBS: RangeInclusive<usize> = 3..=8;

/// A number below R, which is 2^64 to the power of the modulus's limbs. It need not be below the modulus.
type Residue = [u64; *LIMBS.end()];

struct FixedRing {
    modulus: Residue,
    /// −1/modulus modulo 2^64.
    negated_inverse: u64,
    product: fn(&Self, &Residue, &Residue) -> Residue,
}

/// `base`^`exponent` modulo an odd `modulus` of [`LIMBS`], for an exponent above 0.
pub(super) fn pow_mod(base: &UBig, exponent: &UBig, modulus: &UBig) -> UBig {
    let padded = |number: &UBig| std::array::from_fn(|at| *number.as_words().get(at).unwrap_or(&0));
    let (len, low) = (modulus.as_words().len(), modulus.as_words()[0]);
    // Each of Newton's steps doubles the right bits, from three.
    let inverse = (0..5).fold(low, |x, _| x.wrapping_mul(2u64.wrapping_sub(low.wrapping_mul(x))));
    let products =
        [product::<3>, product::<4>, product::<5>, product::<6>, product::<7>, product::<8>];
    let ring = &mut FixedRing {
        modulus: padded(modulus),
        negated_inverse: inverse.wrapping_neg(),
        product: products[len - LIMBS.start()],
    };
    let form = padded(&((base << (len * LIMB_BITS)) % modulus));
    let power = power(ring, form, exponent).expect("these products cannot fail");
    // A product by 1 is at most the modulus.
    let plain = (ring.product)(ring, &power, &padded(&UBig::ONE));
    if plain == ring.modulus { UBig::ZERO } else { UBig::from_words(&plain) }
}

/// a·b/R, a limb of b at a time. The sum ends below R + n, so one subtraction brings it below R.
#[allow(clippy::needless_range_loop, reason = "plain loops are unrolled")]
fn product<const N: usize>(ring: &FixedRing, a: &Residue, b: &Residue) -> Residue {
    let (mut sum, mut top, n) = (Residue::default(), 0u64, &ring.modulus);
    for row in 0..N {
        let mut carry = 0;
        for at in 0..N {
            (sum[at], carry) = multiply_add(a[at], b[row], sum[at], carry);
        }
        let (above, multiple) =
            (u128::from(top) + u128::from(carry), sum[0].wrapping_mul(ring.negated_inverse));
        (_, carry) = multiply_add(multiple, n[0], sum[0], 0);
        for at in 1..N {
            (sum[at - 1], carry) = multiply_add(multiple, n[at], sum[at], carry);
        }
        let above = above + u128::from(carry);
        (sum[N - 1], top) = (above as u64, (above >> LIMB_BITS) as u64);
    }
    let mut borrow = 0;
    for at in 0..N {
        let difference = i128::from(sum[at]) - i128::from(n[at] & top.wrapping_neg()) + borrow;
        (sum[at], borrow) = (difference as u64, difference >> LIMB_BITS);
    }
    sum
}

impl Ring for FixedRing {
    type Residue = Residue;
    type Ready = Residue;
    const WIDEST_WINDOW: usize = 6;

    fn ready(&mut self, x: Residue) -> Result<Residue> {
        Ok(x)
    }

    fn chain(&mut self, x: Residue, factors: &[Option<&Residue>]) -> Result<Residue> {
        Ok(factors.iter().fold(x, |x, factor| (self.product)(self, &x, factor.unwrap_or(&x))))
    }
}
