//! Digits and carries as floats, for the engines that have FP64.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::{Place, Weight, Widths};

/// Adding this rounds a float below 2^51 to an integer, and leaves that in the low bits.
pub(super) const ROUNDER: f64 = (3_u64 << 51) as f64;

#[derive(Clone, Copy)]
pub(super) struct FloatDigits<L: Lanes> {
    pub lanes: L,
    widths: Widths<L>,
    /// 2^bits for a short and for a long word.
    bases: [L::F64; 2],
    reciprocals: [L::F64; 2],
}

impl<L: Lanes> FloatDigits<L> {
    #[inline(always)]
    pub fn new(lanes: L, widths: Widths<L>) -> Self {
        let bits = widths.bits;
        Self {
            lanes,
            widths,
            bases: [
                power_of_two(lanes, lanes.u32(1023).plus(bits)),
                power_of_two(lanes, lanes.u32(1024).plus(bits)),
            ],
            reciprocals: [
                power_of_two(lanes, lanes.u32(1023).minus(bits)),
                power_of_two(lanes, lanes.u32(1022).minus(bits)),
            ],
        }
    }

    #[inline(always)]
    pub fn place(self, [row, column]: [&Weight<L>; 2]) -> Place<L> {
        self.widths.place(row, column)
    }

    /// The integer nearest `x`·`factor`, with `risk` raised to what the rounding left.
    ///
    /// The risk is the error's upper half without its sign, which orders errors as integers and puts
    /// NaN above them all. The product is never rounded, so it has a fraction however large it is.
    #[inline(always)]
    pub fn round(self, x: L::F64, factor: L::F64, risk: &mut L::U32) -> L::F64 {
        let nearest = self.nearest(x, factor);
        *risk = risk.max(x.mul_add(factor, -nearest).bits().high() & self.lanes.u32(u32::MAX >> 1));
        nearest
    }

    /// The carry out of a word that holds `sum`, and the word's base.
    #[inline(always)]
    pub fn carry(self, sum: L::F64, place: Place<L>) -> (L::F64, L::F64) {
        let reciprocal = self.reciprocals[1].when_scaled(place.long, self.reciprocals[0]);
        (self.nearest(sum, reciprocal), self.bases[1].when_scaled(place.long, self.bases[0]))
    }

    /// The balanced digit of `value` + `carry`, leaving the carry out.
    #[inline(always)]
    pub fn balance(self, value: L::F64, place: Place<L>, carry: &mut L::F64) -> L::F64 {
        let sum = value.plus(*carry);
        let base;
        (*carry, base) = self.carry(sum, place);
        (-*carry).mul_add(base, sum)
    }

    /// Exact below 2^51, as is its inverse.
    #[inline(always)]
    pub fn integer_of(self, digit: L::F64) -> L::I64 {
        let rounder = self.lanes.f64(ROUNDER);
        digit.plus(rounder).bits().minus(rounder.bits())
    }

    #[inline(always)]
    pub fn digit_of(self, integer: L::I64) -> L::F64 {
        let rounder = self.lanes.f64(ROUNDER);
        integer.plus(rounder.bits()).as_float_bits().minus(rounder)
    }

    #[inline(always)]
    fn nearest(self, x: L::F64, factor: L::F64) -> L::F64 {
        let rounder = self.lanes.f64(ROUNDER);
        x.mul_add(factor, rounder).minus(rounder)
    }
}

/// A word's weight in the float channel. The columns' shares are halved.
#[inline(always)]
pub(super) fn weight<L: Lanes>([row, column]: [&Weight<L>; 2], place: Place<L>) -> L::F64 {
    let (row, column) = (row.float.as_float_bits(), column.float.as_float_bits());
    row.plus(row).when_scaled(place.within, row).times(column)
}

#[inline(always)]
pub(super) fn inverse_weight<L: Lanes>([row, column]: [&Weight<L>; 2], place: Place<L>) -> L::F64 {
    let (row, column) = (row.float.as_float_bits(), column.float.as_float_bits());
    row.when_scaled(place.within, row.plus(row)).times(column)
}

/// The float with this biased exponent and no fraction.
#[inline(always)]
fn power_of_two<L: Lanes>(lanes: L, biased: L::U32) -> L::F64 {
    biased.widen().shift_left(lanes.u32(52)).as_float_bits()
}
