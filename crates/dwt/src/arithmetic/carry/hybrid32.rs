//! The `hybrid32` engines: FP32 for a coefficient's high bits, and primes for the low.
//!
//! The coefficient is Σ yᵢ·Q/qᵢ + n·Q, as in `crt`, with n the integer nearest estimate/Q − Σ yᵢ/qᵢ.
//! The float channel may therefore be wrong by almost Q/2, and what the rounding of n leaves is
//! checked as round-off. So is the estimate's size: it passes the limit before n outgrows its
//! rounder, or a carry its 61 bits.

use residuum_lanes::{F32Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::crt::{Crt, LIMB_BITS};
use super::integers::{integer_digits, width};
use super::singles::{PIECE, ROUNDER, raise_roundoff};
use super::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::channel::format::{Format, Single};
use crate::arithmetic::constants::Constants;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES, ROUNDOFF_LIMIT};
use crate::arithmetic::engine::Engine;
use crate::arithmetic::weights::Direction;

/// The float whose last bit is worth 1 and whose fraction is empty.
const UNIT: f32 = (1 << PIECE) as f32;

/// The bits that a y loses to fit a float's fraction.
const Y_SHIFT: u32 = 31 - PIECE;

/// Weighted digits are scaled down by so many bits, so that products stay within FP32's range.
const SCALE_BITS: i32 = 32;

/// The bits of a carry that a GPU's blocks can trade.
const CARRY_BITS: u32 = 61;
/// With three primes, a word of b bits has room for the carry of an n below 2^(b − this).
const WIDE_EXCESS: u32 = 3 * LIMB_BITS - CARRY_BITS;

#[derive(Clone, Copy)]
pub struct Hybrid32<L: Lanes> {
    lanes: L,
    crt: Crt<L>,
    primes: usize,
    /// 2^Y_SHIFT / qᵢ.
    reciprocals: [f32; MAX_PRIMES],
    /// Q in signed limbs of 32 bits.
    product: [i32; 3],
}

/// The low bits of a doubled digit that its float goes without. Two pieces then reach 2^54 for the
/// widest words, whose floats have no room for those bits anyway.
fn dropped_bits(primes: usize) -> u32 {
    if primes == MAX_PRIMES { 32 - PIECE } else { 0 }
}

/// What a column's float factor takes in. Digits come doubled, and estimates leave over Q.
pub fn column_scale(encoding: &Encoding, direction: Direction) -> f64 {
    match direction {
        Direction::Forward => {
            2_f64.powi(dropped_bits(encoding.fields.len()) as i32 - 1 - SCALE_BITS)
        }
        Direction::Inverse => 2_f64.powi(2 * SCALE_BITS) / encoding.prime_product(),
    }
}

/// The round-off that an estimate of Q counts as, in a word of so many `bits`.
pub fn size_roundoff(primes: usize, bits: f64) -> f64 {
    let room =
        if primes == MAX_PRIMES { bits - f64::from(WIDE_EXCESS) } else { (PIECE - 1).into() };
    ROUNDOFF_LIMIT / room.exp2()
}

impl<L: Lanes> Hybrid32<L> {
    #[inline(always)]
    fn weight(self, [row, column]: [&Weight<L>; 2]) -> L::F32 {
        Single::from_bits(self.lanes, row.float).times(Single::from_bits(self.lanes, column.float))
    }

    /// `x`·2^`exponent`, for an `x` that is normal and stays so.
    #[inline(always)]
    fn scaled(self, x: L::F32, exponent: L::U32) -> L::F32 {
        x.bits().plus(exponent.shift_left(self.lanes.u32(PIECE))).as_float_bits()
    }

    /// [`size_roundoff`] for the word between `offsets`.
    #[inline(always)]
    fn size_roundoff(self, offsets: [BitOffset<L>; 2]) -> L::F32 {
        let (lanes, bits) = (self.lanes, width(self.lanes, offsets).0);
        let roundoff = lanes.f32(size_roundoff(self.primes, 0.0) as f32);
        if self.primes == MAX_PRIMES {
            self.scaled(roundoff, lanes.u32(0).minus(bits))
        } else {
            roundoff
        }
    }

    /// The float nearest a doubled digit without its [`dropped_bits`]. Each of two pieces becomes a
    /// float's fraction, and their sum is the only rounding.
    #[inline(always)]
    fn float_of(self, digit: L::I64) -> L::F32 {
        let (lanes, dropped) = (self.lanes, dropped_bits(self.primes));
        let low = digit.low().shift_right(lanes.u32(dropped)) & lanes.u32((1 << PIECE) - 1);
        let high = digit.shift_right(lanes.u32(dropped + PIECE)).low();
        let low = (low | lanes.f32(UNIT).bits()).as_float_bits();
        let high = high.plus(lanes.f32(ROUNDER * UNIT).bits()).as_float_bits();
        high.minus(lanes.f32((ROUNDER + 1.0) * UNIT)).plus(low)
    }
}

impl<L: Lanes> Carrier<L> for Hybrid32<L> {
    const ENGINE: Engine = Engine::Hybrid32;
    integer_digits!();

    #[inline(always)]
    fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Self {
        let (lanes, fields) = (constants.lanes, &encoding.fields);
        let mut reciprocals = [0.0; MAX_PRIMES];
        for (reciprocal, field) in reciprocals.iter_mut().zip(fields) {
            *reciprocal = (f64::from(1 << Y_SHIFT) / f64::from(field.prime)) as f32;
        }
        let crt = Crt::new(lanes, fields);
        let mut rest = crt.product.cast_signed();
        let product = [(); 3].map(|()| {
            let limb = rest as i32;
            rest = (rest - i128::from(limb)) >> 32;
            limb
        });
        Self { lanes, crt, primes: fields.len(), reciprocals, product }
    }

    #[inline(always)]
    fn carry_out(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        offsets: [BitOffset<L>; 2],
        carry: &mut L::I64,
        roundoff: &mut L::U32,
    ) -> L::I64 {
        let Self { lanes, crt, reciprocals, .. } = self;
        // A shift puts y into the fraction of UNIT, and the sum starts without those.
        let mut sum = lanes.f32(-UNIT * reciprocals.iter().sum::<f32>());
        let mut limbs = [lanes.i64(0); 2];
        for (index, &reciprocal) in reciprocals[..self.primes].iter().enumerate() {
            let y = crt.add_term(index, values, weights, offsets[0], &mut limbs);
            let y = y.funnel_right(lanes.u32(UNIT.to_bits() >> (32 - Y_SHIFT)), lanes.u32(Y_SHIFT));
            sum = y.as_float_bits().mul_add(lanes.f32(reciprocal), sum);
        }
        let weight = self.scaled(self.weight(weights), offsets[0].delay ^ lanes.u32(1));
        let (float, rounder) = (Single::from_bits(lanes, values.float), lanes.f32(ROUNDER));
        let biased = float.mul_add(weight, -sum).plus(rounder);
        // The estimate is not rounded here, so it has a fraction however large it is.
        raise_roundoff(lanes, roundoff, float.mul_add(weight, rounder.minus(biased)).minus(sum));
        raise_roundoff(lanes, roundoff, float.times(weight).times(self.size_roundoff(offsets)));

        let limb = |at: usize| lanes.u32(self.product[at].cast_unsigned());
        let n = biased.bits().minus(rounder.bits());
        let low = n.mul_wide_signed(limb(0)).plus(limbs[0]);
        // With fewer primes the terms have no upper limb, and a cut between registers saves shifts.
        let cut = if self.primes == MAX_PRIMES { LIMB_BITS } else { 32 };
        let high = n.shift_left(lanes.u32(32 - cut)).mul_wide_signed(limb(1)).plus(limbs[1]);
        crt.balance([low, high, n.mul_wide_signed(limb(2))], cut, offsets, carry)
    }

    #[inline(always)]
    fn apply_weights(
        self,
        digit: L::I64,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
    ) -> Values<L> {
        let (lanes, digit) = (self.lanes, Crt::doubled(digit, start));
        let float = Single::bits(lanes, self.float_of(digit).times(self.weight(weights)));
        let mut values = Values { float, ..Values::zero(lanes) };
        for index in 0..self.primes {
            values.residues[index] = self.crt.weighted(index, digit, weights);
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use residuum_lanes::Scalar;

    use super::*;
    use crate::arithmetic::carry::decode_roundoff;
    use crate::arithmetic::channel::prime::Factor;
    use crate::arithmetic::constants::carry_step;
    use crate::arithmetic::encoding::Growth;
    use crate::arithmetic::form::Form;

    /// Carries `coefficient` in a word of so many `bits`, with unit weights and an estimate that is
    /// wrong by `error` times Q. Gives the sum that comes out, and the round-off.
    fn carry(engine: Engine, bits: u32, coefficient: i128, error: f64) -> (i128, f64) {
        let form = Form::mersenne(9941);
        let encoding = Encoding::fit(engine, form, 1 << 10, 4, false, Growth::SQUARE).unwrap();
        let carrier: Hybrid32<Scalar> = carry_step(Scalar, &encoding, &mut |it| it).0;
        let estimate = coefficient as f64 / encoding.prime_product() + error;
        let mut values = Values { float: Single::encode(estimate), ..Values::zero(Scalar) };
        let one = Factor { value: 1, quotient: 0 };
        let mut unit = Weight::<Scalar> { float: Single::encode(1.0), primes: [one; MAX_PRIMES] };
        for (index, field) in encoding.fields.iter().enumerate() {
            let cofactor = field.reduce((carrier.crt.product / u128::from(field.prime)) as u64);
            let residue = coefficient.rem_euclid(field.prime.into()) as u32;
            values.residues[index] = field.mul(residue, field.inverse(cofactor));
            unit.primes[index].quotient = field.quotient(1);
        }
        let offsets = [0, bits].map(|bit| BitOffset::new(Scalar, 0, [bit.wrapping_sub(1), 1]));
        let (mut carry, mut roundoff) = (0, 0);
        let digit = carrier.carry_out(values, [&unit; 2], offsets, &mut carry, &mut roundoff);
        assert!(digit.abs() <= 1 << (bits - 1));
        // What a GPU's blocks would hand on.
        let carry = carry << (63 - CARRY_BITS) >> (63 - CARRY_BITS);
        (i128::from(digit) + (i128::from(carry) << bits), decode_roundoff(engine, roundoff))
    }

    /// Each engine with a word's bits, and the bits of a coefficient that it has room for.
    const CASES: [(Engine, u32, u32); 5] = [
        (Engine::Hybrid32Narrow, 19, 51),
        (Engine::Hybrid32, 31, 81),
        (Engine::Hybrid32, 35, 81),
        (Engine::Hybrid32Wide, 46, 106),
        (Engine::Hybrid32Wide, 50, 110),
    ];

    proptest! {
        #[test]
        fn a_coefficient_is_exact_if_its_estimate_is_near(random: i128, error in -0.3..0.3) {
            for (engine, bits, room) in CASES {
                let coefficient = random >> (127 - room);
                let (found, roundoff) = carry(engine, bits, coefficient, error);
                prop_assert_eq!(found, coefficient);
                // The greatest estimates are themselves rounded to eighths.
                prop_assert!((f64::abs(error) - 0.126..ROUNDOFF_LIMIT).contains(&roundoff));
            }
        }

        #[test]
        fn a_coefficient_that_is_too_large_fails_the_check(random: i128, excess in 1_u32..12) {
            for (engine, bits, room) in CASES {
                let coefficient = random >> (127 - room - excess);
                let (found, roundoff) = carry(engine, bits, coefficient, 0.0);
                prop_assert!(found == coefficient || roundoff >= ROUNDOFF_LIMIT);
            }
        }
    }

    #[test]
    fn a_lost_estimate_fails_the_check() {
        for error in [f64::NAN, f64::INFINITY, 0.5] {
            assert!(carry(Engine::Hybrid32, 33, 12345, error).1 >= ROUNDOFF_LIMIT);
        }
    }
}
