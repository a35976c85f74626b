//! The products of a prime's leaves, each divided by 2^32.
//!
//! A leaf of n pairs is a polynomial modulo x^n − w, with w + 1/w = t. Its coefficient j is the pair
//! (a, b), standing for a/w + b. The product is left in the dual basis, which the transposed
//! butterflies need: as the traces of w and of 1 times each coefficient. That doubles it.
//!
//! The trace of (a/w + b)·y is a·Tr(y/w) + b·Tr(y). So with the traces of one factor's
//! coefficients at hand, every result is a single sum of 64-bit products.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::{Factor, Prime};
use crate::arithmetic::channel::{Channel, Pair, unrolled};

/// The most pairs in a leaf: its sums of 16 products just fit 64 bits.
pub const MAX_LEAF: usize = 8;

type Leaf<L> = [Pair<<L as Lanes>::U32>; MAX_LEAF];

impl<L: Lanes> Prime<L> {
    #[inline(always)]
    pub(super) fn multiply_modulo(
        self,
        x: &mut [Pair<L::U32>],
        y: Option<&[Pair<L::U32>]>,
        t: Factor<L>,
    ) {
        let (len, own) = (x.len(), self.least(x));
        let other = if let Some(y) = y { self.least(y) } else { own };
        let mut traces = [[self.q; 4]; MAX_LEAF];
        unrolled::<L, MAX_LEAF, 1>(
            0..len,
            #[inline(always)]
            |j| traces[j] = self.traces(other[j], t, len),
        );
        unrolled::<L, { 2 * MAX_LEAF }, 1>(
            0..2 * len,
            #[inline(always)]
            |turn| {
                let (degree, half, mut sum) = (turn / 2, turn % 2, self.lanes.i64(0));
                unrolled::<L, MAX_LEAF, 1>(
                    0..len,
                    #[inline(always)]
                    |i| {
                        let (j, wraps) = ((degree + len - i) % len, i > degree);
                        // Of two equal terms, a square keeps the one that leaves each y only three
                        // traces.
                        let [a, b] = match y {
                            None if i != j && wraps != (i < j) => return,
                            None if i != j => {
                                [own[i][0].plus(own[i][0]), own[i][1].plus(own[i][1])]
                            }
                            _ => own[i],
                        };
                        let first = 1 - half + usize::from(wraps);
                        sum = a.mul_wide(traces[j][first]).plus(sum);
                        sum = b.mul_wide(traces[j][first + 1]).plus(sum);
                    },
                );
                x[degree][half] = self.divide_sum(sum);
            },
        );
    }

    /// A cyclic convolution, doubled.
    #[inline(always)]
    pub(super) fn multiply_cyclically(self, x: &mut [Pair<L::U32>], y: Option<&[Pair<L::U32>]>) {
        let (len, own, other) = (x.len(), self.least(x), self.least(y.unwrap_or(x)));
        for degree in 0..2 * len {
            let mut sum = self.lanes.i64(0);
            for i in 0..2 * len {
                let j = (degree + 2 * len - i) % (2 * len);
                sum = own[i % len][i / len].mul_wide(other[j % len][j / len]).plus(sum);
            }
            let once = self.divide_sum(sum);
            x[degree % len][degree / len] = self.add(once, once);
        }
    }

    /// The traces of y/w, y, y·w and y·w². They are below 2q, and for the longest leaves below q.
    #[inline(always)]
    fn traces(self, [a, b]: Pair<L::U32>, t: Factor<L>, len: usize) -> [L::U32; 4] {
        let second = self.lowered(self.mul_add(a, t, b.plus(b)));
        let third = self.lowered(self.mul_add(b, t, a.plus(a)));
        let mut traces =
            [self.mul_sub(second, t, third), second, third, self.mul_sub(third, t, second)];
        if len == MAX_LEAF {
            for trace in &mut traces {
                *trace = self.below_q(*trace);
            }
        }
        traces
    }

    /// The leaf with every value in [0, q).
    #[inline(always)]
    fn least(self, leaf: &[Pair<L::U32>]) -> Leaf<L> {
        let mut least = [leaf[0]; MAX_LEAF];
        for (least, [a, b]) in least.iter_mut().zip(leaf) {
            *least = [self.below_q(*a), self.below_q(*b)];
        }
        least
    }

    #[inline(always)]
    fn below_q(self, x: L::U32) -> L::U32 {
        x.min(x.plus(self.negated))
    }

    /// `sum` / 2^32 in [0, 2q), for a `sum` below 16q², whose upper half is then below 4q.
    #[inline(always)]
    fn divide_sum(self, sum: L::I64) -> L::U32 {
        self.raised(self.divide_out(sum.low(), self.lowered(sum.high())))
    }
}
