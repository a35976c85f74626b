//! The `fft` engine: coefficients are rounded floats, and digits stay floats throughout.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::{
    Carrier, Place, ROUNDER, Values, Weight, Widths, float_of, float_risk, float_unweight,
};
use crate::encoding::Encoding;
use crate::engine::Engine;

#[derive(Clone, Copy)]
pub(crate) struct Fft<L: Lanes> {
    lanes: L,
    widths: Widths<L>,
    /// 2^bits for a short and for a long word.
    bases: [L::F64; 2],
    reciprocals: [L::F64; 2],
}

impl<L: Lanes> Fft<L> {
    #[inline(always)]
    fn balance(self, value: L::F64, place: Place<L>, carry: &mut L::F64) -> L::F64 {
        let rounder = self.lanes.f64(ROUNDER);
        let base = self.bases[1].when(place.long, self.bases[0]);
        let reciprocal = self.reciprocals[1].when(place.long, self.reciprocals[0]);
        let sum = value.plus(*carry);
        *carry = sum.mul_add(reciprocal, rounder).minus(rounder);
        (-*carry).mul_add(base, sum)
    }
}

/// The float with this biased exponent and no fraction.
#[inline(always)]
fn power_of_two<L: Lanes>(lanes: L, biased: L::U32) -> L::F64 {
    biased.widen().shift_left(lanes.u32(52)).as_float_bits()
}

impl<L: Lanes> Carrier<L> for Fft<L> {
    const ENGINE: Engine = Engine::Fft;
    type Digit = L::F64;

    #[inline(always)]
    fn new(lanes: L, _: &Encoding, widths: Widths<L>) -> Self {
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
    fn emit(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        carry: &mut L::F64,
        risk: &mut L::U32,
    ) -> L::F64 {
        let place = self.widths.place(weights[0], weights[1]);
        let (rounder, unweight) = (self.lanes.f64(ROUNDER), float_unweight(weights, place));
        let coefficient = values.float.mul_add(unweight, rounder).minus(rounder);
        // The unrounded product keeps a fraction even when it is too large to round.
        *risk = risk.max(float_risk(self.lanes, values.float.mul_add(unweight, -coefficient)));
        self.balance(coefficient, place, carry)
    }

    #[inline(always)]
    fn absorb(self, digit: L::F64, [row, column]: [&Weight<L>; 2], carry: &mut L::F64) -> L::F64 {
        self.balance(digit, self.widths.place(row, column), carry)
    }

    #[inline(always)]
    fn weigh(self, digit: L::F64, [row, column]: [&Weight<L>; 2]) -> Values<L> {
        let within = self.widths.place(row, column).within;
        let weight = row.float.plus(row.float).when(within, row.float).times(column.float);
        Values { float: digit.times(weight), ..Values::zero(self.lanes) }
    }

    #[inline(always)]
    fn integer_of(self, digit: L::F64) -> L::I64 {
        let rounder = self.lanes.f64(ROUNDER);
        digit.plus(rounder).bits().minus(rounder.bits())
    }

    #[inline(always)]
    fn digit_of(self, integer: L::I64) -> L::F64 {
        float_of(self.lanes, integer)
    }
}
