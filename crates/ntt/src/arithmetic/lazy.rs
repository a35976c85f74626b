//! Shoup's product with lazy sums (Harvey, "Faster arithmetic for number-theoretic transforms",
//! 2014), for a prime that leaves `SPARE` bits of its word: 1 or 2.
//!
//! With the bound B = `SPARE`·q ≤ R/2, values are in [0, 2B) in the forward transform and in [0, B)
//! in the inverse. Every product is brought into [0, B), so no sum reaches R.

use residuum_passes::stage::Butterflies;
use residuum_word::Multiplier;

use super::exact::inverse_modulo_radix;
use super::{Arithmetic, Words};

#[derive(Clone, Copy)]
pub(crate) struct Lazy<W: Words, const SPARE: u32> {
    words: W,
    q: W::Word,
    bound: W::Word,
    negated: W::Word,
    /// 1/q modulo R.
    inverse: W::Word,
}

impl<W: Words, const SPARE: u32> Lazy<W, SPARE> {
    #[inline(always)]
    pub fn new(words: W, q: u128) -> Self {
        const { assert!(SPARE == 2 || SPARE == 1 && !W::ROUGH) };
        Self {
            words,
            q: words.constant(q),
            bound: words.constant(q * u128::from(SPARE)),
            negated: words.constant(q.wrapping_neg()),
            inverse: words.constant(inverse_modulo_radix(q)),
        }
    }

    /// Any `x` times a factor, in [0, B). Shoup's remainder is below 2q, and below 4q if the
    /// quotient is rough.
    #[inline(always)]
    fn times(self, x: W::Word, by: [W::Word; 2]) -> W::Word {
        let [multiple, product] = self.shoup_terms(x, by, self.negated);
        let remainder = self.words.plus(multiple, product);
        if SPARE == 1 || W::ROUGH { self.bounded(remainder) } else { remainder }
    }

    /// [0, 2B) to [0, B).
    #[inline(always)]
    fn bounded(self, x: W::Word) -> W::Word {
        self.words.lowered(x, self.bound)
    }

    /// [0, B) to [0, q).
    #[inline(always)]
    fn finished(self, x: W::Word) -> W::Word {
        if SPARE == 1 { x } else { self.words.lowered(x, self.q) }
    }

    /// Takes [0, B), and returns [0, 2B).
    #[inline(always)]
    fn sum_and_difference(self, u: W::Word, v: W::Word) -> [W::Word; 2] {
        let words = self.words;
        [words.plus(u, v), words.minus(words.plus(u, self.bound), v)]
    }
}

impl<W: Words, const SPARE: u32> Multiplier for Lazy<W, SPARE> {
    type Word = W::Word;

    #[inline(always)]
    fn low(self, a: W::Word, b: W::Word) -> W::Word {
        self.words.times(a, b)
    }
    #[inline(always)]
    fn high(self, a: W::Word, b: W::Word) -> W::Word {
        self.words.rough_high(a, b)
    }
}

impl<W: Words, const SPARE: u32> Butterflies for Lazy<W, SPARE> {
    type Point = W::Word;
    type Twiddle = [W::Word; 2];

    #[inline(always)]
    fn butterfly(self, [u, v]: [W::Word; 2], by: [W::Word; 2]) -> [W::Word; 2] {
        self.sum_and_difference(self.bounded(u), self.times(v, by))
    }

    #[inline(always)]
    fn inverse_butterfly(self, [u, v]: [W::Word; 2], by: [W::Word; 2]) -> [W::Word; 2] {
        let [sum, difference] = self.sum_and_difference(u, v);
        [self.bounded(sum), self.times(difference, by)]
    }

    #[inline(always)]
    fn cyclic_butterfly(self, [u, v]: [W::Word; 2]) -> [W::Word; 2] {
        self.sum_and_difference(self.bounded(u), self.bounded(v))
    }

    #[inline(always)]
    fn inverse_cyclic_butterfly(self, [u, v]: [W::Word; 2]) -> [W::Word; 2] {
        let [sum, difference] = self.sum_and_difference(u, v);
        [self.bounded(sum), self.bounded(difference)]
    }
}

impl<W: Words, const SPARE: u32> Arithmetic for Lazy<W, SPARE> {
    #[inline(always)]
    fn zero(self) -> W::Word {
        self.words.constant(0)
    }

    #[inline(always)]
    fn reduced(self, x: W::Word) -> W::Word {
        self.finished(self.bounded(x))
    }

    #[inline(always)]
    fn add(self, a: W::Word, b: W::Word) -> W::Word {
        self.words.lowered(self.words.plus(a, b), self.q)
    }

    #[inline(always)]
    fn sub(self, a: W::Word, b: W::Word) -> W::Word {
        self.add(self.words.minus(a, b), self.q)
    }

    #[inline(always)]
    fn scale(self, x: W::Word, by: [W::Word; 2]) -> W::Word {
        self.finished(self.times(x, by))
    }

    #[inline(always)]
    fn product(self, a: W::Word, b: W::Word) -> W::Word {
        let (words, [low, high]) = (self.words, self.words.mul_full(a, b));
        self.sub(high, words.mul_high(words.times(low, self.inverse), self.q))
    }

    /// The factor w has w·R = quotient·q + `form`, so (quotient + 1)·q passes w·R by at most q.
    #[inline(always)]
    fn twiddle(self, form: W::Word) -> [W::Word; 2] {
        let words = self.words;
        let quotient = words.times(form, words.minus(self.zero(), self.inverse));
        [words.mul_high(words.plus(quotient, words.constant(1)), self.q), quotient]
    }
}
