//! Unsigned words of one width, however a back end holds them.

use residuum_lanes::{Lanes, Number, U32Lanes};
use residuum_word::Wide;

/// One number below R in each lane. Sums, differences and products wrap.
pub(crate) trait Words: Copy {
    type Lanes: Lanes;
    type Word: Copy;
    /// Whether [`rough_high`](Self::rough_high) may fall short.
    const ROUGH: bool = false;

    fn lanes(self) -> Self::Lanes;
    /// `value` mod R.
    fn constant(self, value: u128) -> Self::Word;
    fn plus(self, a: Self::Word, b: Self::Word) -> Self::Word;
    fn minus(self, a: Self::Word, b: Self::Word) -> Self::Word;
    fn times(self, a: Self::Word, b: Self::Word) -> Self::Word;
    /// ⌊a·b / R⌋.
    fn mul_high(self, a: Self::Word, b: Self::Word) -> Self::Word;
    /// [0, 2·`bound`) to [0, `bound`), for a `bound` of at most R/2.
    fn lowered(self, x: Self::Word, bound: Self::Word) -> Self::Word;
    /// `a − b` mod `q`. Takes and returns [0, `q`), for any `q`.
    fn sub_mod(self, a: Self::Word, b: Self::Word, q: Self::Word) -> Self::Word;
    /// Applies `operation` to the numbers of each lane.
    fn each(
        self,
        a: Self::Word,
        b: Self::Word,
        operation: impl Fn(Wide<Self::Lanes, 3>, Wide<Self::Lanes, 3>) -> Wide<Self::Lanes, 3>,
    ) -> Self::Word;

    /// `a + b` mod `q`. Takes and returns [0, `q`), for any `q`.
    #[inline(always)]
    fn add_mod(self, a: Self::Word, b: Self::Word, q: Self::Word) -> Self::Word {
        self.sub_mod(a, self.minus(q, b), q)
    }

    /// The whole product, as `[low, high]`.
    #[inline(always)]
    fn mul_full(self, a: Self::Word, b: Self::Word) -> [Self::Word; 2] {
        [self.times(a, b), self.mul_high(a, b)]
    }

    /// [`mul_high`](Self::mul_high), or if [`ROUGH`](Self::ROUGH) up to 2 less.
    #[inline(always)]
    fn rough_high(self, a: Self::Word, b: Self::Word) -> Self::Word {
        self.mul_high(a, b)
    }
}

/// Words of `N` 32-bit limbs.
#[derive(Clone, Copy)]
pub(crate) struct Limbs<L, const N: usize>(pub L);

impl<L: Lanes, const N: usize> Words for Limbs<L, N> {
    type Lanes = L;
    type Word = Wide<L, N>;

    #[inline(always)]
    fn lanes(self) -> L {
        self.0
    }

    #[inline(always)]
    fn constant(self, value: u128) -> Wide<L, N> {
        Wide::constant(self.0, value)
    }

    #[inline(always)]
    fn plus(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        a.plus(b)
    }

    #[inline(always)]
    fn minus(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        a.minus(b)
    }

    #[inline(always)]
    fn times(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        a.times(b)
    }

    #[inline(always)]
    fn mul_high(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        if N == 1 { Wide::new(self.0, [a.limbs[0].mul_high(b.limbs[0]); N]) } else { a.mul_high(b) }
    }

    #[inline(always)]
    fn mul_full(self, a: Wide<L, N>, b: Wide<L, N>) -> [Wide<L, N>; 2] {
        a.mul_full(b)
    }

    #[inline(always)]
    fn lowered(self, x: Wide<L, N>, bound: Wide<L, N>) -> Wide<L, N> {
        let less = x.minus(bound);
        if N == 1 {
            return Wide::new(self.0, [x.limbs[0].min(less.limbs[0]); N]);
        }
        less.when(less.limbs[N - 1].less(self.0.u32(1 << 31)), x)
    }

    #[inline(always)]
    fn add_mod(self, a: Wide<L, N>, b: Wide<L, N>, q: Wide<L, N>) -> Wide<L, N> {
        a.add_mod(b, q)
    }

    #[inline(always)]
    fn sub_mod(self, a: Wide<L, N>, b: Wide<L, N>, q: Wide<L, N>) -> Wide<L, N> {
        a.sub_mod(b, q)
    }

    #[inline(always)]
    fn each(
        self,
        a: Wide<L, N>,
        b: Wide<L, N>,
        operation: impl Fn(Wide<L, 3>, Wide<L, 3>) -> Wide<L, 3>,
    ) -> Wide<L, N> {
        operation(a.resize(), b.resize()).resize()
    }
}
