//! The exact channel, modulo a prime q < 2^30 (see [`crate::arithmetic::field`]).
//!
//! Off the cyclic branch, a node with the angle θ is a polynomial in x^−m … x^(m−1) modulo
//! x^m + x^−m = 2·cos θ, and its pair j holds the coefficients of x^(j−m) and x^j.
//!
//! Every value passed between butterflies is in [0, 2q). A sum of two is in [0, 4q) and a
//! difference in (−2q, 2q); since 4q < 2^32, one unsigned minimum brings either back.

mod leaf;
mod negacyclic;
mod odd;

use residuum_lanes::{Lanes, Number, U32Lanes};
use residuum_word::{Multiplier, OneLimb};

pub use self::leaf::MAX_LEAF;
pub use self::odd::{MAX_ODD_CONSTANTS, odd_constant_angles};
use super::{Butterflies, Channel, Pair, precompiled};

/// A number below q with ⌊2^32·number / q⌋, for Shoup's product.
#[derive(Clone, Copy)]
pub struct Factor<L: Lanes> {
    pub value: L::U32,
    pub quotient: L::U32,
}

#[derive(Clone, Copy)]
pub struct Prime<L: Lanes> {
    lanes: L,
    q: L::U32,
    twice: L::U32,
    negated: L::U32,
    /// Kept apart from `twice`, so that a GPU's assembler leaves sums on its three-input adder and
    /// does not move them to the multiplier, which is the busier.
    twice_negated: L::U32,
    /// 1/q modulo 2^32.
    inverse: L::U32,
}

/// What [`Prime::from_words`] takes.
pub fn prime_words(q: u32) -> [u32; 4] {
    // Newton's iteration doubles the 3 bits that q already has right.
    let inverse = (0..4).fold(q, |x, _| x.wrapping_mul(2_u32.wrapping_sub(q.wrapping_mul(x))));
    [q, 2 * q, q.wrapping_neg(), inverse]
}

impl<L: Lanes> Prime<L> {
    #[inline(always)]
    pub fn new(lanes: L, q: u32) -> Self {
        let [q, twice, negated, inverse] = prime_words(q);
        Self::from_words(
            lanes,
            [lanes.u32(q), lanes.u32(twice), lanes.u32(negated), lanes.u32(inverse)],
        )
    }

    #[inline(always)]
    pub fn from_words(lanes: L, [q, twice, negated, inverse]: [L::U32; 4]) -> Self {
        Self { lanes, q, twice, negated, twice_negated: negated.plus(negated), inverse }
    }

    /// The factor with this Shoup quotient: (`quotient` + 1)·q passes 2^32 times it by at most q.
    #[inline(always)]
    pub fn factor(self, quotient: L::U32) -> Factor<L> {
        Factor { value: quotient.plus(self.lanes.u32(1)).mul_high(self.q), quotient }
    }

    /// Two terms whose sum is `x`·`by`, in [0, 2q) for any `x`.
    #[inline(always)]
    fn shoup_terms(self, x: L::U32, by: Factor<L>) -> [L::U32; 2] {
        OneLimb(self.lanes).shoup_terms(x, [by.value, by.quotient], self.negated)
    }

    /// `sum` + `x`·`by`, where the product is in [0, 2q) for any `x`.
    #[inline(always)]
    fn mul_add(self, x: L::U32, by: Factor<L>, sum: L::U32) -> L::U32 {
        precompiled!(self.lanes, {
            let [multiple, product] = self.shoup_terms(x, by);
            multiple.plus(product.plus(sum))
        })
    }

    /// `x`·`by` − `less`, in [0, 2q) for any `x`.
    #[inline(always)]
    fn mul_sub(self, x: L::U32, by: Factor<L>, less: L::U32) -> L::U32 {
        precompiled!(self.lanes, {
            let [multiple, product] = self.shoup_terms(x, by);
            self.raised(multiple.plus(product.minus(less)))
        })
    }

    /// `number` / 2^32 modulo q, less q or not, for any `number` with `high` as its upper half
    /// (Montgomery, 1985): the result is in (`high` − q, `high`].
    #[inline(always)]
    fn divide_out(self, low: L::U32, high: L::U32) -> L::U32 {
        high.minus(low.times(self.inverse).mul_high(self.q))
    }

    /// A signed number / 2^32 modulo q, in (0, 3q), given its halves with |`high`| < q.
    #[inline(always)]
    pub fn residue(self, low: L::U32, high: L::U32) -> L::U32 {
        self.divide_out(low, high.plus(self.twice))
    }

    /// A number less `quotient`·q, in (0, 2q), given the low halves of it and of its rounded
    /// quotient.
    #[inline(always)]
    pub fn remainder(self, low: L::U32, quotient: L::U32) -> L::U32 {
        quotient.times(self.negated).plus(low.plus(self.q))
    }

    /// [0, 4q) to [0, 2q).
    #[inline(always)]
    fn lowered(self, x: L::U32) -> L::U32 {
        x.min(x.plus(self.twice_negated))
    }

    /// (−2q, 2q) to [0, 2q).
    #[inline(always)]
    fn raised(self, x: L::U32) -> L::U32 {
        x.min(x.plus(self.twice))
    }

    /// `centre` ± `x`·`by`.
    #[inline(always)]
    fn spread(self, centre: L::U32, x: L::U32, by: Factor<L>) -> [L::U32; 2] {
        let sum = self.mul_add(x, by, centre);
        [self.lowered(sum), self.raised(centre.minus(sum).plus(centre))]
    }

    /// `x`·`by`, in [0, 2q) for any `x`.
    #[inline(always)]
    pub fn scale(self, x: L::U32, by: Factor<L>) -> L::U32 {
        precompiled!(self.lanes, {
            let [multiple, product] = self.shoup_terms(x, by);
            multiple.plus(product)
        })
    }

    /// −`factor`. For 0 that has the value q, with which a product is still in [0, 2q).
    #[inline(always)]
    pub fn negative(self, factor: Factor<L>) -> Factor<L> {
        let quotient = factor.quotient ^ self.lanes.u32(u32::MAX);
        Factor { value: self.q.minus(factor.value), quotient }
    }
}

impl<L: Lanes> Butterflies for Prime<L> {
    type Point = Pair<L::U32>;
    type Twiddle = Factor<L>;

    /// With z = x^(m/2), reduces a/z² + b/z + c + dz modulo z + 1/z = ±f.
    #[inline(always)]
    fn butterfly(self, [[a, c], [b, d]]: [Pair<L::U32>; 2], by: Factor<L>) -> [Pair<L::U32>; 2] {
        let (low, high) = (self.spread(self.sub(b, d), a, by), self.spread(self.sub(c, a), d, by));
        [[low[0], high[0]], [low[1], high[1]]]
    }

    #[inline(always)]
    fn inverse_butterfly(self, [u, v]: [Pair<L::U32>; 2], by: Factor<L>) -> [Pair<L::U32>; 2] {
        let (b, c) = (self.add(u[0], v[0]), self.add(u[1], v[1]));
        let a = self.mul_sub(u[0].minus(v[0]).plus(self.twice), by, c);
        let d = self.mul_sub(u[1].minus(v[1]).plus(self.twice), by, b);
        [[a, c], [b, d]]
    }

    /// Modulo z² + 1, z is −1/z.
    #[inline(always)]
    fn cyclic_butterfly(self, [[a, c], [b, d]]: [Pair<L::U32>; 2]) -> [Pair<L::U32>; 2] {
        [[self.add(a, c), self.add(b, d)], [self.sub(d, b), self.sub(a, c)]]
    }

    #[inline(always)]
    fn inverse_cyclic_butterfly(
        self,
        [[a, b], [low, high]]: [Pair<L::U32>; 2],
    ) -> [Pair<L::U32>; 2] {
        [[self.add(a, high), self.sub(a, high)], [self.sub(b, low), self.add(b, low)]]
    }
}

impl<L: Lanes> Channel for Prime<L> {
    type Value = L::U32;

    #[inline(always)]
    fn add(self, a: L::U32, b: L::U32) -> L::U32 {
        precompiled!(self.lanes, self.raised(a.plus(b).plus(self.twice_negated)))
    }

    #[inline(always)]
    fn sub(self, a: L::U32, b: L::U32) -> L::U32 {
        precompiled!(self.lanes, self.lowered(a.minus(b).plus(self.twice)))
    }

    #[inline(always)]
    fn multiply_leaf(
        self,
        x: &mut [Pair<L::U32>],
        y: Option<&[Pair<L::U32>]>,
        parent: Factor<L>,
        second: bool,
    ) {
        self.multiply_modulo(x, y, if second { self.negative(parent) } else { parent });
    }

    #[inline(always)]
    fn multiply_cyclic_leaf(self, x: &mut [Pair<L::U32>], y: Option<&[Pair<L::U32>]>) {
        self.multiply_cyclically(x, y);
    }

    /// The traces of w and of 1 times a/w + b, where w + 1/w = t.
    #[inline(always)]
    fn dual(self, [a, b]: Pair<L::U32>, parent: Factor<L>, second: bool) -> Pair<L::U32> {
        let t = if second { self.negative(parent) } else { parent };
        [
            self.lowered(self.mul_add(b, t, self.add(a, a))),
            self.lowered(self.mul_add(a, t, self.add(b, b))),
        ]
    }

    /// The gain 2^k divides q + 1, so its inverse is (q + 1)/2^k.
    #[inline(always)]
    fn over_gain(self, x: L::U32, levels: u32) -> L::U32 {
        let (lanes, shift) = (self.lanes, self.lanes.u32(levels + 1));
        let inverse = self.q.plus(lanes.u32(1)).shift_right(shift);
        (x & lanes.u32((2 << levels) - 1)).times(inverse).plus(x.shift_right(shift))
    }
}
