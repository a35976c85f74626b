//! What becomes of the carry out of the top word, modulo k·b^n + c.
//!
//! It is worth b^f·b^n. With carry·b^f = q·k + r, that is −c·q in the first word and r·b^n in the
//! top ones. For 2^p − 1 it only moves to the first word, which takes no [`Wrap`].

use residuum_lanes::{Lanes, Number};

use super::constants::Constants;
use super::divisor::Divisor;
use super::encoding::Encoding;

#[derive(Clone, Copy)]
pub struct Wrap<L: Lanes> {
    lanes: L,
    negated_c: L::I64,
    /// Absent if k is 1.
    by_k: Option<ByK<L>>,
}

#[derive(Clone, Copy)]
struct ByK<L: Lanes> {
    k: Divisor<L>,
    /// b^f.
    scale: L::I64,
    /// The worth of b^n in the word that holds it, and the words from there to the top.
    unit: L::I64,
    words: L::U32,
}

/// A carry into one of the top words, to be rippled up to the last, which keeps what is left.
pub struct Remainder<L: Lanes> {
    pub carry: L::I64,
    /// The words that it reaches, counted from the top.
    pub words: L::U32,
}

impl<L: Lanes> Wrap<L> {
    pub fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Option<Self> {
        let form = Some(encoding.modulus).filter(|form| !form.is_mersenne())?;
        let (word, unit) = encoding.locate(form.n);
        let by_k = (form.k > 1).then(|| ByK {
            k: Divisor::new(constants, form.k.into()),
            scale: constants.i64(form.scale().cast_signed()),
            unit: constants.i64(unit),
            words: constants.u32(encoding.words - word),
        });
        Some(Self { lanes: constants.lanes, negated_c: constants.i64(-i64::from(form.c)), by_k })
    }

    pub fn has_remainder(&self) -> bool {
        self.by_k.is_some()
    }

    /// The carry into the first word, and what stays at the top.
    pub fn split(self, carry: L::I64) -> (L::I64, Option<Remainder<L>>) {
        let Some(ByK { k, scale, unit, words }) = self.by_k else {
            return (carry.times(self.negated_c), None);
        };
        // The carry times b^f might not fit, so it is divided first.
        let [quotient, rest] = k.divide(self.lanes, [self.lanes.i64(0), carry]);
        let scaled = k.divide(self.lanes, [quotient.times(scale), rest.times(scale)]);
        let [quotient, rest] = k.refine(self.lanes, scaled);
        (quotient.times(self.negated_c), Some(Remainder { carry: rest.times(unit), words }))
    }
}

/// Adds `carry` to the first of the top words' `digits`, and balances all but the last in their
/// `bases`.
pub fn ripple_to_top<'a>(
    digits: impl ExactSizeIterator<Item = (&'a mut i64, i64)>,
    mut carry: i64,
) {
    let last = digits.len() - 1;
    for (at, (digit, base)) in digits.enumerate() {
        // After a failed product the digits may hold anything.
        let sum = digit.wrapping_add(carry);
        carry = if at < last { sum.wrapping_add(base / 2).div_euclid(base) } else { 0 };
        *digit = sum.wrapping_sub(carry.wrapping_mul(base));
    }
}
