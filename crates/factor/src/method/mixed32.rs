//! Squaring modulo q with single precision for the high bits and integers for the low: 14
//! operations in FP32, nine whole products and five low ones. `int32` needs fifteen and three.
//!
//! A step gives r = s·x²/2^64 mod q, where s is 2 if it doubles and otherwise 1. It shortens x² from
//! both ends (Kaihara and Takagi's bipartite product):
//!
//! 1. The lowest word w of x² is replaced by w·c one word higher, where c = 2^−32 mod q.
//! 2. Montgomery's multiple m·q clears the next word. That leaves T = (x² − w)/2^64 + (w·c + m·q)/2^32.
//! 3. Floats choose the k that puts r = s·T − k·q near q.
//!
//! Integers find r modulo 2^64, and floats find r to within 2^63. That settles it.
//!
//! # Bounds
//!
//! Floats count in units of 2^64, so q < Q = 2^16. Let x ≤ 1.6q, and u = 2^−24. Rounding a number below
//! 2^j costs at most 2^(j − 1)·u, and a [`fraction`] is short by less than 2u. The errors of r/s are:
//!
//! | Source | Size of the value | Error, in units of uQ |
//! |---|---|---|
//! | The fraction f of x, in x² | | −6.5 to 0 |
//! | Rounding 2h + f, times f < 2 | 3.2Q | ±4 |
//! | The fractions of w, m and c/q, in `multiples` | | −6 to 0 |
//! | Rounding q; c; `folded`; `multiples` | Q; Q; Q; 3Q | ±1.5; ±0.5; ±0.5; ±2 |
//! | Rounding `small`, `rest` and `whole` | 9.5Q | ±8 each |
//! | The fraction of q, times the quotient | 2.6Q | 0 to 5.2 |
//!
//! So the estimate of r is off by less than 2 · 46uQ < 0.36, where 0.5 would do. The quotient is below
//! 5.2Q with a relative error below 3.1u, so it is off by less than 0.07 before it is rounded. Hence
//! 0.43q < r < 1.57q, and the next step's bound holds.

use std::ops::RangeInclusive;

use residuum_lanes::{F32Lanes, I64Lanes, Lanes, Number, U32Lanes};
use residuum_word::{Montgomery, Precision, Single, Wide};

use super::{Arithmetic, Candidate, join};

/// Shorter candidates fit two limbs of `int32`, which is then faster.
pub(super) const BITS: RangeInclusive<u32> = 61..=80;
pub(super) const RADIX_BITS: u32 = 64;
/// Adding this rounds a number below 2^22 to a whole one, and adds that to the sum's encoding.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

#[derive(Clone, Copy)]
pub(crate) struct Mixed32<L>(L);

#[derive(Clone, Copy)]
pub(crate) struct Modulus<L: Lanes> {
    limbs: [L::U32; 3],
    /// −1/q mod 2^32.
    negated_inverse: L::U32,
    /// c = 2^−32 mod q.
    fold: [L::U32; 3],
    /// −q mod 2^64, as a signed low word and the high word that goes with that.
    negative: [L::U32; 2],
    /// The whole part and the fraction of q, and their rounded sum.
    whole: L::F32,
    fraction: L::F32,
    nearest: L::F32,
    inverse: L::F32,
    /// c as a float.
    nearest_fold: L::F32,
}

impl<L: Lanes> Mixed32<L> {
    /// 1 + `word`/2^32, rounded down. It takes one shift, where a conversion may need a slower unit.
    #[inline(always)]
    fn fraction(self, word: L::U32) -> L::F32 {
        word.funnel_right(self.0.u32(1_f32.to_bits() >> 23), self.0.u32(9)).as_float_bits()
    }
}

impl<L: Lanes> Arithmetic<L> for Mixed32<L> {
    type Modulus = Modulus<L>;
    /// The limbs of x; and x as floats h + f, where h is whole and f is the second limb's fraction.
    type Residue = ([L::U32; 3], [L::F32; 2]);

    #[inline(always)]
    fn new(lanes: L, _: L::U32) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn modulus(self, q: Candidate<L>) -> Modulus<L> {
        let Self(lanes) = self;
        let (one, rounder) = (lanes.f32(1.0), lanes.f32(ROUNDER));
        let limbs = [q.low, q.high.low(), q.high.high()];
        let negated_inverse = Montgomery::new(Wide::new(lanes, limbs)).negated_inverse;
        let mut fold = [1, 0, 0, 0].map(|limb| lanes.u32(limb));
        lanes.add_limb_product(&mut fold, &limbs, &[negated_inverse]);

        let whole = limbs[2].plus(rounder.bits()).as_float_bits().minus(rounder);
        let fraction = self.fraction(limbs[1]).minus(one);
        let nearest = whole.plus(fraction);
        let mut inverse = Single::reciprocal_seed(lanes, nearest);
        for _ in 0..Single::STEPS {
            inverse = inverse.mul_add((-nearest).mul_add(inverse, one), inverse);
        }
        // Shifting the negated word would be plainer, but ptxas 13.0 miscompiles that.
        let minus_low = lanes.u32(0).minus(q.low);
        let minus_high = lanes.u32(0).minus(limbs[1]).minus(q.low.shift_right(lanes.u32(31)));
        Modulus {
            limbs,
            negated_inverse,
            fold: [fold[1], fold[2], fold[3]],
            negative: [minus_low, minus_high],
            whole,
            fraction,
            nearest,
            inverse,
            nearest_fold: self.fraction(negated_inverse).mul_add(nearest, -nearest),
        }
    }

    /// A ladder starts below the square root of its radix.
    #[inline(always)]
    fn start(self, exponent: L::U32) -> Self::Residue {
        let Self(lanes) = self;
        let limbs = [lanes.u32(1).shift_left(exponent), lanes.u32(0), lanes.u32(0)];
        (limbs, [lanes.f32(-1.0), lanes.f32(1.0)])
    }

    #[inline(always)]
    fn square(self, q: &Modulus<L>, x: Self::Residue, doubles: bool) -> Self::Residue {
        let (Self(lanes), ([x0, x1, x2], [h, f])) = (self, x);
        let (zero, one) = (lanes.u32(0), lanes.u32(1));
        let (twice_x1, twice_x2) = (x1.plus(x1), x2.funnel_left(x1, one));

        // Words 1 to 3 of x² + (w·c + m·q)·2^32. The last two are T mod 2^64.
        let lowest = x0.mul_wide(x0);
        let w = lowest.low();
        // Word 1 comes to zero, so 2^32 − 1 in place of the high word of `lowest` gives the same
        // carry. A constant needs no pair of registers.
        let second = x0.mul_wide(twice_x1).plus(lanes.i64(u32::MAX.into()));
        // The rows' middle limbs come last, so that each carry is taken up by a product.
        let outer = |[low, _, high]: [L::U32; 3]| [low, zero, high];
        let mut sum = [second.low(), second.high(), zero];
        lanes.add_limb_product(&mut sum, &outer(q.fold), &[w]);
        let m = sum[0].plus(lowest.high()).plus(one).times(q.negated_inverse);
        lanes.add_limb_product(&mut sum, &outer(q.limbs), &[m]);
        let t = join(lanes, twice_x1.times(x2).plus(sum[2]), sum[1]);
        let t = w.mul_wide(q.fold[1]).plus(m.mul_wide(q.limbs[1]).plus(t));
        let t = x1.mul_wide(x1).plus(x0.mul_wide(twice_x2).plus(t));

        // h² + `small` is T + q, as the fraction of m counts from 1. Sums with `rounder` are rounded to
        // multiples of 1/s, so `quotient` is (k + s)/s.
        let s = if doubles { 2.0 } else { 1.0 };
        let rounder = lanes.f32(ROUNDER / s);
        let folded = self.fraction(w).mul_add(q.nearest_fold, -q.nearest_fold);
        let multiples = self.fraction(m).mul_add(q.nearest, folded);
        let small = f.mul_add(h.mul_add(lanes.f32(2.0), f), multiples);
        let digits = h.mul_add(h, small).mul_add(q.inverse, rounder);
        let minus_quotient = lanes.f32((ROUNDER + 1.0) / s).minus(digits);
        let k = digits.bits().minus(rounder.bits().plus(lanes.u32(s as u32 + 1)));

        let low = k.mul_wide_signed(q.negative[0]).plus(if doubles { t.plus(t) } else { t });
        let r1 = k.times(q.negative[1]).plus(low.high());
        let f = self.fraction(r1);

        // `lost` and `first` are exact multiples of 1/s, within 2^20 of `rounder` and of its negative.
        let top = h.mul_add(h, -rounder);
        let lost = h.mul_add(h, -top);
        let first = minus_quotient.mul_add(q.whole, top);
        let rest = minus_quotient.mul_add(q.fraction, small);
        let whole = f.mul_add(lanes.f32(-1.0 / s), rest);
        let second = whole.plus(lost);
        let r2 = second.bits().minus(first.bits()).plus(lanes.u32((1 << 31) + 1));
        let h = first.plus(second);
        ([low.low(), r1, r2], [if doubles { h.plus(h) } else { h }, f])
    }

    #[inline(always)]
    fn word(self, q: &Modulus<L>, (limbs, _): Self::Residue) -> L::U32 {
        limbs[0].minus(q.limbs[0])
    }
}

#[cfg(test)]
mod tests {
    use dashu_int::UBig;
    use fastrand::Rng;
    use residuum_lanes::Scalar;

    use super::*;

    const ARITHMETIC: Mixed32<Scalar> = Mixed32(Scalar);

    fn residue(x: u128) -> <Mixed32<Scalar> as Arithmetic<Scalar>>::Residue {
        let limbs = [0, 32, 64].map(|at| (x >> at) as u32);
        (limbs, [limbs[2] as f32 - 1.0, ARITHMETIC.fraction(limbs[1])])
    }

    /// A number up to `most`, often close to it, whose low words are often at an edge of their range
    /// or lose the most to a fraction.
    fn awkward(random: &mut Rng, least: u128, most: u128) -> u128 {
        loop {
            let mut number =
                most - (random.u128(..=most - least) >> [0, 0, 5, 40][random.usize(..4)]);
            for at in [0, 32] {
                let word = (number >> at) as u32;
                let edges =
                    [word, word, word | 511, word & !511, 0, 1, 1 << 31, u32::MAX >> 1, u32::MAX];
                number ^= u128::from(word ^ edges[random.usize(..edges.len())]) << at;
            }
            if (least..=most).contains(&number) {
                return number;
            }
        }
    }

    #[test]
    fn a_step_is_exact_and_keeps_its_bounds_at_the_edges() {
        let mut random = Rng::with_seed(32);
        for bits in BITS.chain([*BITS.end(); 20]) {
            for _ in 0..2000 {
                let q = awkward(&mut random, 1 << (bits - 1), (1 << bits) - 1) | 1;
                let (x, doubles) = (awkward(&mut random, 0, q * 8 / 5), random.bool());
                let modulus = ARITHMETIC.modulus(Candidate::new(Scalar, q));
                let result = ARITHMETIC.square(&modulus, residue(x), doubles);
                let r = result.0.iter().rev().fold(0, |r, &limb| r << 32 | u128::from(limb));
                let case = || format!("{x} modulo {q}, doubled: {doubles}");
                assert_eq!(result, residue(r), "{}", case());
                assert!(43 * q < 100 * r && 100 * r < 157 * q, "{}", case());
                let square = UBig::from(x).sqr() << usize::from(doubles);
                assert_eq!((UBig::from(r) << 64) % q, square % q, "{}", case());
            }
        }
    }
}
