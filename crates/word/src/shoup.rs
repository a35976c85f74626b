//! Shoup's product, by a factor that is known in advance.

use residuum_lanes::{Lanes, Number};

use crate::{Barrett, Wide};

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

    /// The same from a prepared modulus, which is cheaper for a table of factors.
    #[inline(always)]
    pub fn with_barrett(factor: Wide<L, N>, Barrett { divisor }: Barrett<L, N>) -> Self {
        let quotient = divisor.divide_fitting([factor.like(0), factor]).quotient;
        Self { factor, quotient, modulus: divisor.value() }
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

    /// The same without the last subtraction. Takes any `x` and n < R/2, and returns [0, 2n).
    #[inline(always)]
    pub fn apply_lazy(self, x: Wide<L, N>) -> Wide<L, N> {
        let Wide { limbs, lanes } = self.modulus;
        lanes.require("a modulus below R/2", || limbs[N - 1].less(lanes.u32(1 << 31)));
        x.times(self.factor).minus(x.mul_high(self.quotient).times(self.modulus))
    }
}
