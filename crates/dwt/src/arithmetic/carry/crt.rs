//! The explicit Chinese remainder theorem, for the engines that join primes in integers.
//!
//! With Q the product of the primes and yᵢ the residues over Q/qᵢ (the inverse weights include that
//! division), a coefficient is Σ yᵢ·Q/qᵢ plus a multiple of Q, which each engine finds its own way.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::integers::width;
use super::{BitOffset, Values, Weight};
use crate::arithmetic::channel::prime::Prime;
use crate::arithmetic::encoding::MAX_PRIMES;
use crate::arithmetic::field::Field;

/// Where a coefficient is cut in two: it is `low` + `high`·2^30.
pub(super) const LIMB_BITS: u32 = 30;

#[derive(Clone, Copy)]
pub(super) struct Crt<L: Lanes> {
    lanes: L,
    /// Places past the last prime repeat it, and are not read.
    primes: [Prime<L>; MAX_PRIMES],
    /// The limbs of each Q/qᵢ. The lower is signed: within ±2^29, or below 2^30 if it is alone.
    cofactors: [[u32; 2]; MAX_PRIMES],
    pub product: u128,
}

impl<L: Lanes> Crt<L> {
    #[inline(always)]
    pub fn new(lanes: L, fields: &[Field]) -> Self {
        let q: [u32; MAX_PRIMES] = std::array::from_fn(|at| fields[at.min(fields.len() - 1)].prime);
        let product: u128 = fields.iter().map(|field| u128::from(field.prime)).product();
        let limbs = |q: u32| {
            let cofactor = (product / u128::from(q)) as u64;
            let half = if cofactor >> LIMB_BITS == 0 { 0 } else { 1 << (LIMB_BITS - 1) };
            let high = (cofactor + half) >> LIMB_BITS;
            [cofactor.wrapping_sub(high << LIMB_BITS) as u32, high as u32]
        };
        let primes = [Prime::new(lanes, q[0]), Prime::new(lanes, q[1]), Prime::new(lanes, q[2])];
        Self { lanes, primes, cofactors: q.map(limbs), product }
    }

    /// One prime's y, in [0, 2q). Its term is added to `limbs`, and all the terms leave |`low`| below
    /// 2^62.
    #[inline(always)]
    pub fn add_term(
        self,
        index: usize,
        values: Values<L>,
        [row, column]: [&Weight<L>; 2],
        start: BitOffset<L>,
        [low, high]: &mut [L::I64; 2],
    ) -> L::U32 {
        let (lanes, prime, cofactor) = (self.lanes, self.primes[index], self.cofactors[index]);
        // Between the two factors a residue is below 2q, which leaves room to double it.
        let y = prime.scale(values.residues[index], column.primes[index]);
        let y = prime.scale(y.shift_left(start.delay ^ lanes.u32(1)), row.primes[index]);
        *low = y.mul_wide_signed(lanes.u32(cofactor[0])).plus(*low);
        *high = y.mul_wide(lanes.u32(cofactor[1])).plus(*high);
        y
    }

    /// The balanced digit of `low` + `high`·2^`cut` + `top`·2^64 + `carry`, leaving the carry out.
    /// Needs |`low`| < 5·2^60, and both carries below 2^61.
    #[inline(always)]
    pub fn balance(
        self,
        [low, high, top]: [L::I64; 3],
        cut: u32,
        offsets: [BitOffset<L>; 2],
        carry: &mut L::I64,
    ) -> L::I64 {
        let (lanes, (bits, half)) = (self.lanes, width(self.lanes, offsets));
        let low = low.plus(*carry).plus(half);
        let bottom = low.plus(high.shift_left(lanes.u32(cut)));
        let high = high.plus(low.shift_right(lanes.u32(cut)));
        let top = top.plus(high.shift_right(lanes.u32(64 - cut)));
        *carry = bottom.shift_right_unsigned(bits) | top.shift_left(lanes.u32(64).minus(bits));
        bottom.minus(half).minus(carry.shift_left(bits))
    }

    /// A digit as the columns' factors take it. They are halved, as for a word that starts early.
    #[inline(always)]
    pub fn doubled(digit: L::I64, start: BitOffset<L>) -> L::I64 {
        digit.shift_left(start.delay)
    }

    /// A [doubled](Self::doubled) digit modulo one prime, weighted.
    #[inline(always)]
    pub fn weighted(self, index: usize, digit: L::I64, [row, column]: [&Weight<L>; 2]) -> L::U32 {
        let prime = self.primes[index];
        let x = prime.scale(prime.residue(digit.low(), digit.high()), column.primes[index]);
        prime.scale(x, row.primes[index])
    }
}
