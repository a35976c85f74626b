//! Between an integer and a slot's digits in any radix, on the host.

use std::collections::HashMap;
use std::ops::Range;

use dashu_int::ops::{BitTest, DivRemAssign};
use dashu_int::{IBig, Sign, UBig};
use residuum_lanes::Scalar;

use super::host::{Host, OpenArithmetic};
use crate::arithmetic::digits::{Packer, Widths, spill};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::wrap::ripple_to_top;

/// Outside binary, so many words are converted one by one. More are cut in two, at a power of the
/// radix.
const LEAF_WORDS: u32 = 32;

pub struct Converter {
    encoding: Encoding,
    open: Option<OpenArithmetic>,
    /// The powers at which words have been cut, by exponent: two at most for each depth.
    powers: HashMap<u64, UBig>,
}

impl Converter {
    pub fn new(encoding: &Encoding, open: Option<OpenArithmetic>) -> Self {
        Self { encoding: encoding.clone(), open, powers: HashMap::new() }
    }

    /// The digits of `value` + `high`·b^n, which is about as large as the modulus at most. All but
    /// the last are balanced.
    pub fn digits(&mut self, value: IBig, high: i64) -> Vec<i64> {
        let (words, (sign, size)) = (self.encoding.words, value.into_parts());
        let mut digits = vec![0; words as usize];
        match self.encoding.modulus.radix {
            2 => self.unpack(&size, &mut digits),
            _ => self.split(&mut Host::new(self.open), size, 0..words, &mut digits),
        }
        if sign == Sign::Negative {
            digits.iter_mut().for_each(|digit| *digit = -*digit);
        }
        let (word, unit) = self.encoding.locate(self.encoding.modulus.n);
        digits[word as usize] += high * unit;
        let (radix, [short, _]) =
            (self.encoding.modulus.radix.cast_signed(), self.encoding.widths());
        let base = radix.pow(short);
        let bases = self.widths().map(|width| if width == short { base } else { base * radix });
        ripple_to_top(digits.iter_mut().zip(bases), 0);
        digits
    }

    /// The number with these digits, which may be of any size.
    pub fn value(&mut self, digits: &[i64]) -> IBig {
        match self.encoding.modulus.radix {
            2 => self.pack(digits),
            _ => self.join(&mut Host::new(self.open), 0..self.encoding.words, digits),
        }
    }

    /// The radix's digits in each word.
    fn widths(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        let (widths, mut phase) = (Widths::of(Scalar, &self.encoding), 0);
        (0..self.encoding.words).map(move |_| widths.advance(Scalar, &mut phase))
    }

    /// The last word takes all that is left.
    fn unpack(&self, value: &UBig, digits: &mut [i64]) {
        let limb = |index| u128::from(value.as_words().get(index).copied().unwrap_or(0));
        let (mut bit, mut window) = (0, 0);
        for (digit, width) in digits.iter_mut().zip(self.widths()) {
            window = ((limb(bit / 64) | limb(bit / 64 + 1) << 64) >> (bit % 64)) as i64;
            (*digit, bit) = (window & ((1 << width) - 1), bit + width as usize);
        }
        digits[digits.len() - 1] = window;
    }

    fn pack(&self, digits: &[i64]) -> IBig {
        let whole = self.encoding.modulus.digits() as usize / 64;
        let (mut limbs, mut packer) =
            (vec![0; whole + 1], Packer { index: 0, limb: 0, filled: 0, carry: 0 });
        for (&digit, width) in digits.iter().zip(self.widths()) {
            let index = packer.index as usize;
            limbs[index] = packer.push(Scalar, digit, width).cast_unsigned();
        }
        let rest = IBig::from(spill(packer.limb, packer.filled, packer.carry));
        (rest << (64 * whole)) + UBig::from_words(&limbs[..whole])
    }

    /// The last word takes all that is left.
    fn split(&mut self, host: &mut Host, mut value: UBig, words: Range<u32>, digits: &mut [i64]) {
        if words.len() <= LEAF_WORDS as usize {
            for word in words.start..words.end - 1 {
                let base = self.encoding.base(word).cast_unsigned();
                digits[word as usize] = value.div_rem_assign(base).cast_signed();
            }
            digits[words.end as usize - 1] = value.try_into().expect("the value fits the words");
            return;
        }
        let (middle, exponent) = self.cut(&words);
        let least_bits = exponent as f64 * self.encoding.modulus.digit_bits() - 1.0;
        if (value.bit_len() as f64) < least_bits {
            return self.split(host, value, words.start..middle, digits);
        }
        let power = self.power(host, exponent);
        let (high, low) = host.div_rem(&value, power);
        drop(value);
        self.split(host, low, words.start..middle, digits);
        self.split(host, high, middle..words.end, digits);
    }

    fn join(&mut self, host: &mut Host, words: Range<u32>, digits: &[i64]) -> IBig {
        if words.len() <= LEAF_WORDS as usize {
            let step = |sum: IBig, word| sum * self.encoding.base(word) + digits[word as usize];
            return words.rev().fold(IBig::ZERO, step);
        }
        let (middle, exponent) = self.cut(&words);
        let (low, high) = (
            self.join(host, words.start..middle, digits),
            self.join(host, middle..words.end, digits),
        );
        if high.is_zero() {
            return low;
        }
        let ((sign, high), power) = (high.into_parts(), self.power(host, exponent));
        low + IBig::from_parts(sign, host.multiply(&high, power))
    }

    /// The middle word, and the radix's digits below it.
    fn cut(&self, words: &Range<u32>) -> (u32, u64) {
        let middle = words.start.midpoint(words.end);
        (middle, self.encoding.start(middle) - self.encoding.start(words.start))
    }

    fn power(&mut self, host: &mut Host, exponent: u64) -> &UBig {
        if !self.powers.contains_key(&exponent) {
            let form = self.encoding.modulus;
            let power = if exponent <= LEAF_WORDS.into() {
                form.power(exponent)
            } else {
                let root = self.power(host, exponent / 2);
                host.multiply(root, root) * form.power(exponent % 2)
            };
            self.powers.insert(exponent, power);
        }
        &self.powers[&exponent]
    }
}

/// The residue of `value` that is nearest zero.
pub fn centred(value: UBig, modulus: &UBig) -> IBig {
    let value = value % modulus;
    if &value << 1 > *modulus { IBig::from(value) - modulus } else { value.into() }
}
