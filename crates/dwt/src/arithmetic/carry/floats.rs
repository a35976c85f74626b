//! Digits and carries as floats, for the engines that have FP64.
//!
//! Each is held at its worth within the run: times 2^b, if its word starts at the run's bit b. So a
//! carry passes on with no product. And a word that starts a bit early is halved just as its weight
//! is, so the plain product of its row's factor and its column's serves for every word.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::{BitOffset, Weight};

/// The bits of a run, short enough for any coefficient in it to stay finite.
pub const MAX_RUN_BITS: u32 = 900;

/// The upper half of 3·2^51, whose last bit is worth 1.
const UNIT_ROUNDER: u32 = 0x4338_0000;
const EXPONENT_SHIFT: u32 = 20;
/// The fraction of every rounder: the top bit alone.
const FRACTION: i64 = 1 << 51;
const SIGN: u32 = 1 << 31;

/// Rounds to multiples of one power of two, for values up to 2^51 times that. Adding it leaves the
/// multiple in the low bits.
#[derive(Clone, Copy)]
pub(super) struct Rounder<L: Lanes> {
    lanes: L,
    bits: L::I64,
    /// The upper half of `bits`, where that comes free.
    upper: Option<L::U32>,
}

impl<L: Lanes> Rounder<L> {
    /// To multiples of 2^`bit`.
    #[inline(always)]
    pub fn at(lanes: L, bit: L::U32) -> Self {
        let upper = bit.shift_left(lanes.u32(EXPONENT_SHIFT)).plus(lanes.u32(UNIT_ROUNDER));
        Self { lanes, bits: upper.widen().shift_left(lanes.u32(32)), upper: Some(upper) }
    }

    /// What [`below`](Self::below) takes to give this one for phases below `room`, and otherwise
    /// the one for half the multiples.
    pub fn ceiling(self, room: L::U32) -> L::I64 {
        self.bits.minus(self.lanes.i64(FRACTION + 1)).plus(room.widen())
    }

    /// A `phase` that reaches the room borrows from the exponent.
    #[inline(always)]
    pub fn below(lanes: L, ceiling: L::I64, phase: L::U32) -> Self {
        let bits = ceiling.minus(phase.widen()) & lanes.i64(-2 * FRACTION) | lanes.i64(FRACTION);
        Self { lanes, bits, upper: None }
    }

    #[inline(always)]
    pub fn nearest(self, x: L::F64) -> L::F64 {
        let rounder = self.bits.as_float_bits();
        x.plus(rounder).minus(rounder)
    }

    #[inline(always)]
    pub fn nearest_product(self, x: L::F64, factor: L::F64) -> L::F64 {
        let rounder = self.bits.as_float_bits();
        x.mul_add(factor, rounder).minus(rounder)
    }

    /// The multiple nearest `x`·`factor`, with `roundoff` raised to what the rounding left.
    ///
    /// The product is never rounded, so it has a fraction however large it is. Upper halves order
    /// errors as integers, with NaN above them all, and subtracting the rounder's takes its scale
    /// away.
    #[inline(always)]
    pub fn round(self, x: L::F64, factor: L::F64, roundoff: &mut L::U32) -> L::F64 {
        let nearest = self.nearest_product(x, factor);
        let error = x.mul_add(factor, -nearest).bits();
        *roundoff = roundoff.max(match self.upper {
            Some(upper) => (error.high() | self.lanes.u32(SIGN)).minus(upper),
            None => (error | self.lanes.i64(i64::MIN)).minus(self.bits).high(),
        });
        nearest
    }

    /// The low 32 bits of the multiple nearest `x`·`factor`.
    #[inline(always)]
    pub fn low_count(self, x: L::F64, factor: L::F64) -> L::U32 {
        x.mul_add(factor, self.bits.as_float_bits()).bits().low()
    }

    /// The float that is this multiple.
    #[inline(always)]
    pub fn small_multiple(self, count: L::U32) -> L::F64 {
        (count.widen() | self.bits).as_float_bits().minus(self.bits.as_float_bits())
    }

    #[inline(always)]
    pub fn multiple(self, count: L::I64) -> L::F64 {
        count.plus(self.bits).as_float_bits().minus(self.bits.as_float_bits())
    }

    #[inline(always)]
    pub fn count(self, multiple: L::F64) -> L::I64 {
        multiple.plus(self.bits.as_float_bits()).bits().minus(self.bits)
    }
}

/// The items of a [`Carrier`](super::Carrier) that depend only on its digits being floats. It needs
/// a field `lanes`.
macro_rules! float_digits {
    () => {
        type Digit = L::F64;

        #[inline(always)]
        fn no_carry(self) -> L::F64 {
            self.lanes.f64(-0.0)
        }

        #[inline(always)]
        fn carry_in(self, digit: L::F64, ends: [BitOffset<L>; 2], carry: &mut L::F64) -> L::F64 {
            super::floats::balance(digit, ends[1], carry)
        }

        #[inline(always)]
        fn times(self, digit: L::F64, multiplier: L::U32) -> L::F64 {
            let unit = super::floats::Rounder::at(self.lanes, self.lanes.u32(0));
            digit.times(unit.small_multiple(multiplier))
        }

        #[inline(always)]
        fn integer_of(self, digit: L::F64, start: BitOffset<L>) -> L::I64 {
            start.rounder.count(digit)
        }

        #[inline(always)]
        fn digit_of(self, integer: L::I64, start: BitOffset<L>) -> L::F64 {
            start.rounder.multiple(integer)
        }
    };
}
pub(super) use float_digits;

/// The balanced digit of `value` + `carry` in a word that stops at `end`, leaving the carry out.
#[inline(always)]
pub(super) fn balance<L: Lanes>(value: L::F64, end: BitOffset<L>, carry: &mut L::F64) -> L::F64 {
    let sum = value.plus(*carry);
    *carry = end.rounder.nearest(sum);
    sum.minus(*carry)
}

#[inline(always)]
pub(super) fn weight<L: Lanes>([row, column]: [&Weight<L>; 2]) -> L::F64 {
    row.float.as_float_bits().times(column.float.as_float_bits())
}

/// The round-off that [`Rounder::round`] reports as this word.
pub(super) fn decode(roundoff: u32) -> f64 {
    let upper = roundoff.saturating_sub(SIGN - UNIT_ROUNDER);
    // Taking its scale from a NaN or an infinity leaves a huge number.
    if upper >> EXPONENT_SHIFT >= 2047 - MAX_RUN_BITS {
        f64::INFINITY
    } else {
        f64::from_bits(u64::from(upper) << 32)
    }
}

/// The inverse of [`decode`].
pub(super) fn encode(round_off: f64) -> u32 {
    (round_off.to_bits() >> 32) as u32 + (SIGN - UNIT_ROUNDER)
}

#[cfg(test)]
mod tests {
    use residuum_lanes::Scalar;

    use super::*;

    #[test]
    fn a_round_off_is_reported_on_its_own_scale() {
        for bit in [-1, 0, 19, MAX_RUN_BITS as i32] {
            for (x, expected) in [
                (7.25, 0.25),
                (-2.625, 0.375),
                (f64::NAN, f64::INFINITY),
                (f64::INFINITY, f64::INFINITY),
            ] {
                // The same rounder, as a GPU makes it and as a CPU does for an early word.
                let ceiling = Rounder::at(Scalar, (bit + 1) as u32).ceiling(5);
                for rounder in [Rounder::at(Scalar, bit as u32), Rounder::below(Scalar, ceiling, 5)]
                {
                    let mut found = 0;
                    rounder.round(x, 2_f64.powi(bit), &mut found);
                    assert_eq!(decode(found), expected, "{x} at bit {bit}");
                    assert!(found >= encode(expected.min(0.5)));
                }
            }
        }
    }
}
