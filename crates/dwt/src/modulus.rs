//! The modulus of a ring, and all that follows from its form.

use std::fmt;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

/// The greatest exponent that a ring takes.
pub const MAX_EXPONENT: u64 = u32::MAX as u64;

/// What a ring's residues are taken modulo. So far that is always a Mersenne number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Modulus {
    exponent: u64,
}

impl Modulus {
    /// 2^`exponent` − 1.
    pub const fn mersenne(exponent: u64) -> Self {
        Self { exponent }
    }

    /// The bits that the transform's words share among them: the p of 2^p − 1.
    pub const fn bits(self) -> u64 {
        self.exponent
    }

    /// The modulus as a number.
    pub fn value(self) -> UBig {
        UBig::ones(self.exponent as usize)
    }

    /// The least residue of `value`, in linear time.
    ///
    /// # Panics
    /// If the modulus is zero.
    pub fn reduce(self, mut value: UBig) -> UBig {
        let exponent = self.exponent as usize;
        while value.bit_len() > exponent {
            // Folding at a multiple of the exponent near the middle halves the length each time.
            let middle = (value.bit_len() / 2 / exponent).max(1) * exponent;
            let (low, high) = value.split_bits(middle);
            value = low + high;
        }
        if value.trailing_ones() == Some(exponent) { UBig::ZERO } else { value }
    }

    /// The least multiple that has the same form and at least so many `bits`.
    pub(crate) fn multiple_with_bits(self, bits: u64) -> Self {
        Self::mersenne(bits.next_multiple_of(self.exponent))
    }

    /// The limb that wraps round to below a residue's first. Only its top bit is set right.
    pub(crate) fn limb_before(self, limbs: &[u64]) -> u64 {
        let top = self.exponent - 1;
        limbs.get(top as usize / 64).map_or(0, |limb| limb << (63 - top % 64))
    }

    /// Turns `limbs` into the least residue of a number whose whole limbs they are, with `rest`
    /// above.
    pub(crate) fn wrap_top(self, limbs: &mut Vec<u64>, mut rest: i128) {
        let top_bits = self.exponent % 64;
        let top_mask = (1 << top_bits) - 1;
        while rest >> top_bits != 0 {
            rest = (rest & top_mask) + ripple(limbs, rest >> top_bits);
        }
        if rest == top_mask && limbs.iter().all(|&limb| limb == u64::MAX) {
            limbs.clear();
        } else if rest != 0 {
            limbs.push(rest as u64);
        }
    }
}

impl fmt::Display for Modulus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "2^{} − 1", self.exponent)
    }
}

/// `value` modulo 2^`exponent` − 1, in linear time.
pub fn reduce(value: &UBig, exponent: u64) -> UBig {
    Modulus::mersenne(exponent).reduce(value.clone())
}

/// Adds `carry` to `limbs`, and gives the carry out.
#[inline(always)]
pub(crate) fn ripple(limbs: &mut [u64], mut carry: i128) -> i128 {
    for limb in limbs {
        carry += i128::from(*limb);
        (*limb, carry) = (carry as u64, carry >> 64);
        if carry == 0 {
            break;
        }
    }
    carry
}
