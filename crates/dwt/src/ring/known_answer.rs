//! A known answer for any exponent, checked in linear time.
//!
//! With M the modulus and d a 64-bit prime, x = ⌊M/d⌋ has digits that look random, and d·x ≡ −r for
//! the remainder r. So any polynomial in x, times a power of d, is a small number that the host can
//! compute; and since d is prime to M, nothing else gives that number.

use dashu_int::{IBig, UBig};

use crate::arithmetic::encoding::{Encoding, ROUNDOFF_LIMIT};
use crate::backend::{Backend, Outcome, Subtrahend};
use crate::error::Error;

/// The greatest prime below 2^64. The order of 2 modulo it is above 2^32, so it divides no modulus.
const DIVISOR: u64 = u64::MAX - 58;

/// The slots that a check overwrites.
pub const SLOTS: usize = 3;

/// Which of a back end's operations went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Square,
    Multiply,
}

/// Computes ((x² − 2^a)⁴ − 2^b)·x with every kernel of the back end. So one squaring subtracts
/// nothing, as in PRP, and both one in the middle of a batch and its last subtract, as in LL.
pub fn check(backend: &mut dyn Backend, encoding: &Encoding) -> Result<Option<Failure>, Error> {
    let exponent = encoding.modulus.bits();
    let (x, remainder) = dashu_int::ops::DivRem::div_rem(UBig::ones(exponent as usize), DIVISOR);
    // The host raises 2^a to a power, so a is small.
    let [a, b] = [(exponent / 3).min(4099), exponent / 3 * 2];
    let steps =
        [Some(a), None, Some(b)].map(|bit| bit.map(|bit| Subtrahend::of_bit(encoding, bit)));
    backend.write(0, 0, x.as_words())?;
    let mut squared = backend.square(1, 0, &steps)?;
    if squared == Outcome::Stalled {
        squared = backend.square(1, 0, &steps)?;
    }
    let multiplied = backend.multiply(2, [1, 0])?;

    let (d, r) = (UBig::from(DIVISOR), UBig::from(remainder));
    let first = IBig::from(r.pow(2)) - IBig::from(d.pow(2) << a as usize);
    let square = first.pow(4) - IBig::from(d.pow(8) << b as usize);
    let product = -IBig::from(r) * &square;
    let mut holds = |outcome, slot, power, expected: IBig| -> Result<bool, Error> {
        let difference = IBig::from(backend.value(slot, 0)? * d.pow(power)) - expected;
        let watched = matches!(outcome, Outcome::Done { roundoff } if roundoff < ROUNDOFF_LIMIT);
        Ok(watched && encoding.modulus.reduce(difference.into_parts().1).is_zero())
    };
    // The product depends on the square, which is therefore read only to place the blame.
    let passed = matches!(squared, Outcome::Done { roundoff } if roundoff < ROUNDOFF_LIMIT)
        && holds(multiplied, 2, 9, product)?;
    Ok(match passed {
        true => None,
        false if holds(squared, 1, 8, square)? => Some(Failure::Multiply),
        false => Some(Failure::Square),
    })
}

#[cfg(test)]
mod tests {
    use num_modular::ModularPow;
    use num_prime::nt_funcs::{factorize64, is_prime64};

    use super::*;

    #[test]
    fn the_divisor_divides_no_modulus() {
        assert!(is_prime64(DIVISOR));
        let mut order = DIVISOR - 1;
        for (factor, _) in factorize64(DIVISOR - 1) {
            while order.is_multiple_of(factor) && 2_u64.powm(order / factor, &DIVISOR) == 1 {
                order /= factor;
            }
        }
        assert!(order > 1 << 40);
    }
}
