//! Montgomery's product, with every value kept reduced: for primes that fill their word, and on
//! 24-bit limbs.

use residuum_lanes::Scalar;
use residuum_passes::stage::Butterflies;
use residuum_word::{Limbs24, Montgomery24, Wide};

use super::{Arithmetic, Words};

/// a·b/R modulo q. Takes and returns [0, q).
pub(crate) trait Product<W: Words>: Copy {
    fn new(words: W, q: u128) -> Self;
    fn of(self, words: W, a: W::Word, b: W::Word, q: W::Word) -> W::Word;
}

/// The product on whole words. It holds 1/q modulo R.
#[derive(Clone, Copy)]
pub(crate) struct OnWords<W: Words>(W::Word);

/// 1/`q` modulo 2^128, and so modulo any R.
pub(super) fn inverse_modulo_radix(q: u128) -> u128 {
    Wide::<Scalar, 4>::from(q).wrapping_inverse().to_u128()
}

impl<W: Words> Product<W> for OnWords<W> {
    #[inline(always)]
    fn new(words: W, q: u128) -> Self {
        Self(words.constant(inverse_modulo_radix(q)))
    }

    /// Subtracts the multiple of q that has the same low half, so no sum needs a bit above the word.
    #[inline(always)]
    fn of(self, words: W, a: W::Word, b: W::Word, q: W::Word) -> W::Word {
        let [low, high] = words.mul_full(a, b);
        words.sub_mod(high, words.mul_high(words.times(low, self.0), q), q)
    }
}

/// The product on `N` limbs of 24 bits. Sums stay on whole words, where they carry less often.
#[derive(Clone, Copy)]
pub(crate) struct OnLimbs24<W: Words, const N: usize>(Montgomery24<W::Lanes, N>);

impl<W: Words, const N: usize> Product<W> for OnLimbs24<W, N> {
    #[inline(always)]
    fn new(words: W, q: u128) -> Self {
        Self(Montgomery24::new(Limbs24::from_wide(Wide::<_, 3>::constant(words.lanes(), q))))
    }

    #[inline(always)]
    fn of(self, words: W, a: W::Word, b: W::Word, _: W::Word) -> W::Word {
        words.each(
            a,
            b,
            #[inline(always)]
            |a, b| self.0.mul(Limbs24::from_wide(a), Limbs24::from_wide(b)).to_wide(),
        )
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Exact<W: Words, P> {
    words: W,
    q: W::Word,
    product: P,
}

impl<W: Words, P: Product<W>> Exact<W, P> {
    #[inline(always)]
    pub fn new(words: W, q: u128) -> Self {
        Self { words, q: words.constant(q), product: P::new(words, q) }
    }
}

impl<W: Words, P: Product<W>> Butterflies for Exact<W, P> {
    type Point = W::Word;
    type Twiddle = [W::Word; 2];

    #[inline(always)]
    fn butterfly(self, [u, v]: [W::Word; 2], by: [W::Word; 2]) -> [W::Word; 2] {
        self.cyclic_butterfly([u, self.scale(v, by)])
    }

    #[inline(always)]
    fn inverse_butterfly(self, [u, v]: [W::Word; 2], by: [W::Word; 2]) -> [W::Word; 2] {
        [self.add(u, v), self.scale(self.sub(u, v), by)]
    }

    #[inline(always)]
    fn cyclic_butterfly(self, [u, v]: [W::Word; 2]) -> [W::Word; 2] {
        [self.add(u, v), self.sub(u, v)]
    }

    #[inline(always)]
    fn inverse_cyclic_butterfly(self, points: [W::Word; 2]) -> [W::Word; 2] {
        self.cyclic_butterfly(points)
    }
}

impl<W: Words, P: Product<W>> Arithmetic for Exact<W, P> {
    #[inline(always)]
    fn zero(self) -> W::Word {
        self.words.constant(0)
    }

    #[inline(always)]
    fn reduced(self, x: W::Word) -> W::Word {
        x
    }

    #[inline(always)]
    fn add(self, a: W::Word, b: W::Word) -> W::Word {
        self.words.add_mod(a, b, self.q)
    }

    #[inline(always)]
    fn sub(self, a: W::Word, b: W::Word) -> W::Word {
        self.words.sub_mod(a, b, self.q)
    }

    #[inline(always)]
    fn scale(self, x: W::Word, by: [W::Word; 2]) -> W::Word {
        self.product(x, by[0])
    }

    #[inline(always)]
    fn product(self, a: W::Word, b: W::Word) -> W::Word {
        self.product.of(self.words, a, b, self.q)
    }

    #[inline(always)]
    fn twiddle(self, form: W::Word) -> [W::Word; 2] {
        [form; 2]
    }
}
