//! Montgomery's product modulo q = 2^64 − 2^32 + 1, which reduces by sums alone.
//!
//! In the forward transform a value is any 64-bit word; in the inverse it is reduced. Past 2^64 a
//! sum gains ε = 2^32 − 1, and below 0 it loses ε. Neither can wrap again if the second operand is
//! at most q.

use residuum_lanes::{Lanes, Number, U32Lanes};
use residuum_passes::stage::Butterflies;
use residuum_word::Wide;

use super::Arithmetic;
use crate::method::GOLDILOCKS;

#[derive(Clone, Copy)]
pub(crate) struct Goldilocks<L>(pub L);

type Word<L> = Wide<L, 2>;

impl<L: Lanes> Goldilocks<L> {
    /// Any word plus and minus a reduced one.
    #[inline(always)]
    fn sum_and_difference(self, u: Word<L>, v: Word<L>) -> [Word<L>; 2] {
        let (sum, carry) = u.overflowing_add(v);
        // One wide product, since the multiplier has less to do than the adder.
        let sum = carry.mul_wide(self.0.u32(u32::MAX)).plus(sum.to_i64());
        [Wide::from_i64(self.0, sum), self.sub(u, v)]
    }
}

impl<L: Lanes> Butterflies for Goldilocks<L> {
    type Point = Word<L>;
    type Twiddle = [Word<L>; 2];

    #[inline(always)]
    fn butterfly(self, [u, v]: [Word<L>; 2], by: [Word<L>; 2]) -> [Word<L>; 2] {
        self.sum_and_difference(u, self.scale(v, by))
    }

    #[inline(always)]
    fn inverse_butterfly(self, [u, v]: [Word<L>; 2], by: [Word<L>; 2]) -> [Word<L>; 2] {
        [self.add(u, v), self.scale(self.sub(u, v), by)]
    }

    #[inline(always)]
    fn cyclic_butterfly(self, [u, v]: [Word<L>; 2]) -> [Word<L>; 2] {
        self.sum_and_difference(u, self.reduced(v))
    }

    #[inline(always)]
    fn inverse_cyclic_butterfly(self, [u, v]: [Word<L>; 2]) -> [Word<L>; 2] {
        [self.add(u, v), self.sub(u, v)]
    }
}

impl<L: Lanes> Arithmetic for Goldilocks<L> {
    #[inline(always)]
    fn zero(self) -> Word<L> {
        Wide::constant(self.0, 0)
    }

    #[inline(always)]
    fn reduced(self, x: Word<L>) -> Word<L> {
        self.sub(x, Wide::constant(self.0, GOLDILOCKS))
    }

    #[inline(always)]
    fn add(self, a: Word<L>, b: Word<L>) -> Word<L> {
        self.sub(a, Wide::constant(self.0, GOLDILOCKS).minus(b))
    }

    /// A borrow leaves all ones above the difference, and that is ε.
    #[inline(always)]
    fn sub(self, a: Word<L>, b: Word<L>) -> Word<L> {
        let (difference, borrow) = a.overflowing_sub(b);
        difference.minus(Wide::from_limbs(self.0, &[borrow]))
    }

    #[inline(always)]
    fn scale(self, x: Word<L>, by: [Word<L>; 2]) -> Word<L> {
        self.product(x, by[0])
    }

    /// Takes any `a`. With the product's low limbs x₀ and x₁, let x₀ + x₁ = m + e·2^32. Dividing by
    /// 2^64 then adds x₁ + e − (m + e)·2^32 to the high half, which is at most q − 2. Only the
    /// subtraction can wrap.
    #[inline(always)]
    fn product(self, a: Word<L>, b: Word<L>) -> Word<L> {
        let (lanes, [low, high]) = (self.0, a.mul_full(b));
        let mut sum = [low.limbs[1], high.limbs[0], high.limbs[1]];
        lanes.add_limbs(&mut sum, &low.limbs);
        let mut folded = [low.limbs[1], sum[0]];
        lanes.add_limbs(&mut folded, &low.limbs[..1]);
        self.sub(Wide::new(lanes, [sum[1], sum[2]]), Wide::new(lanes, [lanes.u32(0), folded[1]]))
    }

    #[inline(always)]
    fn twiddle(self, form: Word<L>) -> [Word<L>; 2] {
        [form; 2]
    }
}
