//! Between an integer and a slot's digits in any radix, on the host.

use std::collections::HashMap;
use std::ops::Range;

use dashu_int::ops::{BitTest, DivRem, DivRemAssign};
use dashu_int::{IBig, Sign, UBig};

use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::wrap::ripple_to_top;

/// So many words are converted one by one. More are cut in two, at a power of the radix.
const LEAF_WORDS: u32 = 32;

pub struct Converter {
    encoding: Encoding,
    /// The powers at which words have been cut, by exponent: two at most for each depth.
    powers: HashMap<u64, UBig>,
}

impl Converter {
    pub fn new(encoding: &Encoding) -> Self {
        Self { encoding: encoding.clone(), powers: HashMap::new() }
    }

    /// The digits of `value` + `high`·b^n, which is about as large as the modulus at most. All but
    /// the last are balanced.
    pub fn digits(&mut self, value: IBig, high: i64) -> Vec<i64> {
        let (words, (sign, size)) = (self.encoding.words, value.into_parts());
        let mut digits = vec![0; words as usize];
        self.split(size, 0..words, &mut digits);
        if sign == Sign::Negative {
            digits.iter_mut().for_each(|digit| *digit = -*digit);
        }
        let (word, unit) = self.encoding.locate(self.encoding.modulus.n);
        digits[word as usize] += high * unit;
        ripple_to_top(digits.iter_mut().zip((0..words).map(|word| self.encoding.base(word))), 0);
        digits
    }

    /// The number with these digits, which may be of any size.
    pub fn value(&mut self, digits: &[i64]) -> IBig {
        self.join(0..self.encoding.words, digits)
    }

    /// The last word takes all that is left.
    fn split(&mut self, mut value: UBig, words: Range<u32>, digits: &mut [i64]) {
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
            return self.split(value, words.start..middle, digits);
        }
        let (high, low) = if self.encoding.modulus.radix == 2 {
            let (low, high) = value.split_bits(exponent as usize);
            (high, low)
        } else {
            value.div_rem(self.power(exponent))
        };
        self.split(low, words.start..middle, digits);
        self.split(high, middle..words.end, digits);
    }

    fn join(&mut self, words: Range<u32>, digits: &[i64]) -> IBig {
        if words.len() <= LEAF_WORDS as usize {
            let step = |sum: IBig, word| sum * self.encoding.base(word) + digits[word as usize];
            return words.rev().fold(IBig::ZERO, step);
        }
        let (middle, exponent) = self.cut(&words);
        let (low, high) =
            (self.join(words.start..middle, digits), self.join(middle..words.end, digits));
        if self.encoding.modulus.radix == 2 || high.is_zero() {
            low + (high << exponent as usize)
        } else {
            low + high * self.power(exponent)
        }
    }

    /// The middle word, and the radix's digits below it.
    fn cut(&self, words: &Range<u32>) -> (u32, u64) {
        let middle = words.start.midpoint(words.end);
        (middle, self.encoding.start(middle) - self.encoding.start(words.start))
    }

    fn power(&mut self, exponent: u64) -> &UBig {
        self.powers.entry(exponent).or_insert_with(|| self.encoding.modulus.power(exponent))
    }
}

/// The residue of `value` that is nearest zero.
pub fn centred(value: UBig, modulus: &UBig) -> IBig {
    let value = value % modulus;
    if &value << 1 > *modulus { IBig::from(value) - modulus } else { value.into() }
}
