//! A polynomial as an array of limbs.

use super::crt::Form;
use crate::Error;

/// A polynomial's coefficients from the constant term up, each in the same number of 64-bit limbs
/// from the lowest.
#[derive(Clone, Copy, Debug)]
pub struct Coefficients<'a> {
    limbs: &'a [u64],
    width: usize,
    is_signed: bool,
    has_negative: bool,
    bits: u64,
}

impl<'a> Coefficients<'a> {
    /// Coefficients of `width` limbs in two's complement. This reads them all, to find their size.
    pub fn signed(limbs: &'a [u64], width: usize) -> Result<Self, Error> {
        Self::new(limbs, width, true)
    }

    /// Coefficients of `width` limbs, none of which is negative.
    pub fn unsigned(limbs: &'a [u64], width: usize) -> Result<Self, Error> {
        Self::new(limbs, width, false)
    }

    fn new(limbs: &'a [u64], width: usize, is_signed: bool) -> Result<Self, Error> {
        if width == 0 || !limbs.len().is_multiple_of(width) {
            return Err(Error::PartialCoefficient { limbs: limbs.len(), width });
        }
        let sign = |top: u64| if is_signed { (top.cast_signed() >> 63).cast_unsigned() } else { 0 };
        let (bits, tops) = if width == 1 {
            // A signed limb's size ends below the highest bit that differs from the one under it.
            let scan = |(all, changes), &limb: &u64| (all | limb, changes | (limb ^ limb << 1));
            let (all, changes) = limbs.iter().fold((0, 0), scan);
            (bit_length(if is_signed { changes >> 1 } else { all }), all)
        } else {
            let bits_of = |number: &[u64]| {
                let sign = sign(number[width - 1]);
                let top = number.iter().rposition(|&limb| limb != sign)?;
                Some(64 * top as u64 + bit_length(number[top] ^ sign))
            };
            let scan = |(bits, tops), number: &[u64]| {
                (bits_of(number).unwrap_or(0).max(bits), tops | number[width - 1])
            };
            limbs.chunks_exact(width).fold((0, 0), scan)
        };
        Ok(Self { limbs, width, is_signed, has_negative: sign(tops) != 0, bits })
    }

    pub(super) fn up_to(limbs: &'a [u64], greatest: u64) -> Self {
        Self { limbs, width: 1, is_signed: false, has_negative: false, bits: bit_length(greatest) }
    }

    /// All the limbs.
    pub fn limbs(&self) -> &'a [u64] {
        self.limbs
    }

    /// The limbs of each coefficient.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether a coefficient's top bit is its sign.
    pub fn is_signed(&self) -> bool {
        self.is_signed
    }

    /// The number of coefficients.
    pub fn terms(&self) -> usize {
        self.limbs.len() / self.width
    }

    /// The terms of the product with `other`: none if either has none.
    pub fn product_terms(&self, other: &Self) -> usize {
        if self.terms().min(other.terms()) == 0 { 0 } else { self.terms() + other.terms() - 1 }
    }

    /// Bits that hold every coefficient of the product with `other`, its sign included.
    pub fn product_bits(&self, other: &Self) -> u64 {
        self.bits + other.bits + bit_length(self.terms().min(other.terms()) as u64) + 1
    }

    /// Whether `other` is this very array, so that their product is a square.
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.limbs, other.limbs)
            && (self.width, self.is_signed) == (other.width, other.is_signed)
    }

    /// Every coefficient is in [−2^bits, 2^bits).
    pub(super) fn bits(&self) -> u64 {
        self.bits
    }

    /// Whether any coefficient is below zero.
    pub fn has_negative(&self) -> bool {
        self.has_negative
    }

    pub(super) fn form(&self) -> Form {
        let words = (self.bits + u64::from(self.is_signed)).div_ceil(32).max(1) as usize;
        Form { words, is_signed: self.is_signed }
    }
}

fn bit_length(value: u64) -> u64 {
    (u64::BITS - value.leading_zeros()).into()
}
