//! From coefficients to balanced digits.

use residuum_lanes::simd::{Grid, Simd, prefetch};
use residuum_lanes::{F64Lanes, I64Lanes, Number};

use super::butterflies::Vector;
use super::layout::Layout;
use crate::polynomial::Coefficients;

/// The floats from here to twice as much are the whole numbers.
const WHOLE: f64 = (1_u64 << 52) as f64;

/// One digit of every coefficient of an operand.
#[derive(Clone, Copy)]
pub(super) struct Digit<'a> {
    pub coefficients: Coefficients<'a>,
    /// Coefficients above half of this are taken less it. 0 leaves them as they are.
    pub modulus: u64,
    /// The term that starts the line. It wraps below zero, where coefficients are zeros.
    pub first: usize,
    /// The digit's lowest bit, and the bit above its highest.
    pub low: u32,
    pub top: u32,
}

impl Digit<'_> {
    /// Fills the tile that starts at this `column`.
    #[inline(never)]
    pub fn fill<S: Simd>(self, simd: S, layout: Layout, column: usize, tile: &mut Grid<Vector<S>>) {
        let (limbs, terms) = (self.coefficients.limbs(), self.coefficients.terms());
        let is_narrow = self.coefficients.width() == 1 && self.top <= 64;
        let tile = tile.reborrow();
        simd.vectorize(
            #[inline(always)]
            move || {
                let (mut tile, run) = (tile, layout.run * S::WIDTH);
                let (modulus, half) =
                    (self.modulus.cast_signed(), (self.modulus / 2).cast_signed());
                let shift = simd.u32(64_u32.saturating_sub(self.top));
                for (row, part) in (0..2 * layout.rows).map(|at| (at / 2, at % 2)) {
                    let place = ((row + part * layout.rows) * layout.row + column) * S::WIDTH;
                    let (first, vectors) = (self.first.wrapping_add(place), tile.tile(row));
                    if first >= terms && first.wrapping_neg() >= run {
                        vectors.iter_mut().for_each(|it| it[part] = simd.slots(simd.i64(0)));
                        continue;
                    }
                    let whole = limbs.get(first..).filter(|_| is_narrow).unwrap_or_default();
                    let whole: &[S::Slots] =
                        bytemuck::cast_slice(&whole[..whole.len().min(run) / S::WIDTH * S::WIDTH]);
                    for (vector, slots) in vectors.iter_mut().zip(whole) {
                        if self.low == 0 {
                            prefetch(std::ptr::from_ref(slots).wrapping_add(layout.run));
                        }
                        let value = simd.load(slots);
                        let is_high = simd.i64(half).minus(value).less(simd.i64(0));
                        let value = value.minus(simd.i64(modulus).when(is_high, simd.i64(0)));
                        vector[part] = self.of(simd, value.shift_left(shift));
                    }
                    for at in whole.len()..vectors.len() {
                        let mut slots = simd.slots(simd.i64(0));
                        self.gather(first.wrapping_add(at * S::WIDTH), terms, slots.as_mut());
                        vectors[at][part] = self.of(simd, simd.load(&slots));
                    }
                }
            },
        );
    }

    /// The digit, given the 64 bits below its top. By Booth's recoding it is its own bits with their
    /// sign, plus the bit below them: no carry passes on, and its size is at most half its base.
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, bits: S::I64) -> S::Slots {
        let width = self.top - self.low;
        let unsigned = (bits ^ simd.i64(i64::MIN)).shift_right_unsigned(simd.u32(63 - width));
        let rounding = simd.i64((WHOLE.to_bits() << 1 | 1).cast_signed());
        let biased = unsigned.plus(rounding).shift_right_unsigned(simd.u32(1)).as_float_bits();
        simd.slots(biased.minus(simd.f64(WHOLE + (1_u64 << (width - 1)) as f64)).bits())
    }

    /// The 64 bits below the digit's top, of each term from `first` on that the operand has.
    #[inline(always)]
    fn gather(self, first: usize, terms: usize, slots: &mut [i64]) {
        let (width, above) = (self.coefficients.width(), self.top as usize / 64);
        for (lane, slot) in slots.iter_mut().enumerate() {
            let term = first.wrapping_add(lane);
            if term < terms {
                let number = &self.coefficients.limbs()[term * width..][..width];
                let excess = if number[0] > self.modulus / 2 { self.modulus } else { 0 };
                let limb = |at: usize| number.get(at).map_or(0, |it| it.wrapping_sub(excess));
                let pair = u128::from(limb(above)) << 64 | u128::from(limb(above.wrapping_sub(1)));
                *slot = (pair >> (self.top % 64)) as i64;
            }
        }
    }
}
