//! Shoup's product, by a factor that is known in advance.

use residuum_lanes::{Lanes, Number, U32Lanes};

use crate::Wide;

/// A factor w, prepared for products of plain numbers modulo any n from 1 to R − 1.
#[derive(Clone, Copy)]
pub struct Shoup<L: Lanes, const N: usize> {
    /// w.
    pub factor: Wide<L, N>,
    /// ⌊w·R / n⌋.
    pub quotient: Wide<L, N>,
    /// n.
    pub modulus: Wide<L, N>,
}

impl<L: Lanes, const N: usize> Shoup<L, N> {
    /// Prepares a factor in [0, n), for the price of one division.
    #[inline(always)]
    pub fn new(factor: Wide<L, N>, modulus: Wide<L, N>) -> Self {
        let quotient = Wide::divide_fitting([factor.like(0), factor], modulus).quotient;
        Self { factor, quotient, modulus }
    }

    /// `x`·w mod n. Takes any `x`, and returns [0, n).
    #[inline(always)]
    pub fn apply(self, x: Wide<L, N>) -> Wide<L, N> {
        // With f the estimate's fraction, the remainder r lies in [f·n/R, f·n/R + n). So r − n
        // mod R is above f just when r < n, and no spare bit is needed.
        let [fraction, estimate] = x.mul_full(self.quotient);
        let remainder = x.times(self.factor).minus(estimate.times(self.modulus));
        let reduced = remainder.minus(self.modulus);
        remainder.when(fraction.less(reduced), reduced)
    }

    /// `x`·w mod n without the last subtraction. Takes any `x` and n < R/2, and returns [0, 2n).
    #[inline(always)]
    pub fn apply_lazy(self, x: Wide<L, N>) -> Wide<L, N> {
        let Wide { limbs, lanes } = self.modulus;
        lanes.require("a modulus below R/2", || limbs[N - 1].less(lanes.u32(1 << 31)));
        let [multiple, product] = self.shoup_terms(x, [self.factor, self.quotient], self.modulus);
        product.minus(multiple)
    }
}

/// Products of words below some R, however a back end holds them.
pub trait Multiplier: Copy {
    /// One number below R in each lane.
    type Word: Copy;

    /// `a · b` mod R.
    fn low(self, a: Self::Word, b: Self::Word) -> Self::Word;
    /// ⌊`a · b` / R⌋. If it is up to k less, Shoup's remainder is up to k·n more.
    fn high(self, a: Self::Word, b: Self::Word) -> Self::Word;

    /// The two terms of Shoup's product of any `x` by a factor w < n, whose quotient is ⌊w·R / n⌋:
    /// a multiple of n, and x·w, each mod R. The second less the first is x·w mod n, in [0, 2n).
    ///
    /// Given R − n as the `modulus`, the terms are to be added, which lets each product take a sum
    /// into its multiply-add.
    #[inline(always)]
    fn shoup_terms(
        self,
        x: Self::Word,
        [factor, quotient]: [Self::Word; 2],
        modulus: Self::Word,
    ) -> [Self::Word; 2] {
        [self.low(self.high(x, quotient), modulus), self.low(x, factor)]
    }
}

impl<L: Lanes, const N: usize> Multiplier for Shoup<L, N> {
    type Word = Wide<L, N>;

    #[inline(always)]
    fn low(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        a.times(b)
    }
    #[inline(always)]
    fn high(self, a: Wide<L, N>, b: Wide<L, N>) -> Wide<L, N> {
        a.mul_high(b)
    }
}

/// The [`Multiplier`] of bare 32-bit lanes.
#[derive(Clone, Copy)]
pub struct OneLimb<L>(pub L);

impl<L: Lanes> Multiplier for OneLimb<L> {
    type Word = L::U32;

    #[inline(always)]
    fn low(self, a: L::U32, b: L::U32) -> L::U32 {
        a.times(b)
    }
    #[inline(always)]
    fn high(self, a: L::U32, b: L::U32) -> L::U32 {
        a.mul_high(b)
    }
}
