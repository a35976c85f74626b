//! The division of every leaf, ⌊n/m⌋, in double precision.
//!
//! [`Dividend`] serves SIMD lanes and cards with fast FP64. Other cards, and quotients that are too
//! long, use the 128-by-64-bit division of [`residuum_word`].

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};
use residuum_word::Wide;

/// Quotients must stay below this.
pub const QUOTIENT_LIMIT: u64 = 1 << 50;

/// From here to its double, a float's last place is 1 and its low bits are an integer.
const UNITS: f64 = (1u64 << 52) as f64;

/// A number below 2^92, as the nearest float and the rest.
#[derive(Clone, Copy)]
pub struct Dividend<L: Lanes> {
    nearest: L::F64,
    rest: L::F64,
    lanes: L,
}

/// Converts a number below 2^52.
#[inline(always)]
fn to_float<L: Lanes>(lanes: L, number: L::I64) -> L::F64 {
    (number | lanes.f64(UNITS).bits()).as_float_bits().minus(lanes.f64(UNITS))
}

impl<L: Lanes> Dividend<L> {
    #[inline(always)]
    pub fn new(lanes: L, [low, middle, high]: [L::U32; 3]) -> Self {
        let top = Wide::new(lanes, [middle, high]).to_i64().shift_right_unsigned(lanes.u32(8));
        let top = to_float(lanes, top).times(lanes.f64((1u64 << 40) as f64));
        let bottom = to_float(lanes, Wide::new(lanes, [low, middle & lanes.u32(0xff)]).to_i64());
        let nearest = top.plus(bottom);
        Self { nearest, rest: top.minus(nearest).plus(bottom), lanes }
    }

    /// The low 32 bits of the quotient, which must be below [`QUOTIENT_LIMIT`].
    ///
    /// Two roundings of 2^−53 leave the float quotient within 1/4 of the true one, so the nearest
    /// integer is the floor or one more. The remainder tells which. It is exact, because the fused
    /// product and the rest are integers below 2^41.
    #[inline(always)]
    pub fn over(self, divisor: L::U32) -> L::U32 {
        let lanes = self.lanes;
        let divisor = to_float(lanes, divisor.widen());
        let rounded = self.nearest.over(divisor).plus(lanes.f64(UNITS));
        let remainder = lanes.f64(UNITS).minus(rounded).mul_add(divisor, self.nearest);
        let estimate = rounded.bits().low();
        estimate.minus(lanes.u32(1)).when(remainder.less(-self.rest), estimate)
    }
}

/// The limbs of a number below 2^96, lowest first.
pub fn limbs(number: u128) -> [u32; 3] {
    [0, 32, 64].map(|shift| (number >> shift) as u32)
}

/// A number from its [`limbs`].
#[inline(always)]
pub fn joined([low, middle, high]: [u32; 3]) -> u128 {
    u128::from(low) | u128::from(middle) << 32 | u128::from(high) << 64
}

/// ⌊`dividend` / `divisor`⌋ by the host's own divider, or the greatest `u64` if that is less or the
/// divisor is zero.
#[inline(always)]
pub fn saturating(dividend: u128, divisor: u64) -> u64 {
    match u64::try_from(dividend) {
        _ if (dividend >> 64) as u64 >= divisor => u64::MAX,
        Ok(dividend) => dividend / divisor,
        Err(_) => (dividend / u128::from(divisor)) as u64,
    }
}

#[cfg(test)]
mod tests {
    use residuum_lanes::Scalar;

    use super::*;

    #[test]
    fn quotients_are_exact_beside_every_kind_of_multiple() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200_000 {
            let divisor = random.u32(..) >> random.u32(..32) | 1;
            let quotient = match random.u8(..8) {
                0 => QUOTIENT_LIMIT - 1,
                _ => random.u64(..QUOTIENT_LIMIT) >> random.u32(..50),
            };
            for remainder in [0, divisor / 2, divisor - 1] {
                let dividend = u128::from(quotient) * u128::from(divisor) + u128::from(remainder);
                assert_eq!(Dividend::new(Scalar, limbs(dividend)).over(divisor), quotient as u32);
                assert_eq!(saturating(dividend, divisor.into()), quotient);
            }
        }
        assert_eq!([saturating(0, 0), saturating(5 << 64, 5)], [u64::MAX; 2]);
    }
}
