//! From the sums of products of digits to coefficients.

use residuum_lanes::simd::{Grid, Simd, prefetch};
use residuum_lanes::{F64Lanes, I64Lanes, Number, U32Lanes};

use super::butterflies::{Vector, load};
use super::layout::Layout;
use super::plan::{Plan, balanced_power};
use crate::polynomial::crt::Finish;

/// Adding this rounds a float of a size below 2^51, and adds that whole number to this one's bits.
pub(super) const ROUNDER: f64 = (3_u64 << 51) as f64;
/// The vectors of terms that go through the sums together: both parts of two columns.
const WAYS: usize = 4;

/// Some of the product's terms, and the place in the line of the first.
pub(super) struct Window<'a> {
    pub first: usize,
    pub limbs: &'a mut [u64],
}

pub(super) struct Join {
    finish: Finish,
    base: u32,
    /// The limbs of a coefficient.
    width: usize,
    scale: f64,
    /// For each sum, a number that is congruent to its power of the base and at most half the
    /// modulus in size, and that over the modulus.
    weights: Vec<(i64, f64)>,
    /// The sums whose weights are the powers themselves.
    shifted: usize,
}

impl Join {
    pub fn new(plan: &Plan, finish: Finish, width: usize) -> Self {
        let (base, mut weights, mut shifted) = (plan.base, Vec::new(), 0);
        if let Finish::Modulo(modulus) = finish {
            for exponent in (0..plan.sums() as u32).map(|place| base * place) {
                let weight = balanced_power(exponent, modulus);
                weights.push((weight, weight as f64 / modulus as f64));
                shifted += usize::from(exponent < 63 && weight == 1 << exponent);
            }
        }
        Self { finish, base, width, scale: (plan.length.points() as f64).recip(), weights, shifted }
    }

    /// Writes the terms of the tiles that start at this `column`. There is one window for each row
    /// and part, or one for all.
    #[inline(never)]
    pub fn write<S: Simd>(
        &self,
        simd: S,
        layout: Layout,
        column: usize,
        tiles: &mut [Grid<Vector<S>>],
        windows: &mut [Window],
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                for row in 0..layout.rows {
                    for at in (0..layout.run).step_by(2) {
                        let rows = [row, row + layout.rows];
                        let terms = &mut Terms {
                            simd,
                            join: self,
                            tiles,
                            windows,
                            rows,
                            at,
                            row: layout.row,
                            run: layout.run,
                            column,
                        };
                        match self.finish {
                            Finish::Signed if self.width == 1 => terms.wrapping(),
                            Finish::Signed => terms.carried(),
                            Finish::Modulo(modulus @ ..=0x8000_0000) => {
                                terms.reduced::<true>(modulus)
                            }
                            Finish::Modulo(modulus) => terms.reduced::<false>(modulus),
                        }
                    }
                }
            },
        );
    }
}

/// [`WAYS`] vectors of terms.
struct Terms<'a, 'g, 'w, S: Simd> {
    simd: S,
    join: &'a Join,
    tiles: &'a mut [Grid<'g, Vector<S>>],
    windows: &'a mut [Window<'w>],
    /// The row in the tiles, and the row that its imaginary part stands for.
    rows: [usize; 2],
    /// The first column in the tiles.
    at: usize,
    row: usize,
    run: usize,
    column: usize,
}

impl<S: Simd> Terms<'_, '_, '_, S> {
    /// One sum of each, plus [`ROUNDER`].
    #[inline(always)]
    fn rounded(&mut self, place: usize) -> [S::F64; WAYS] {
        let (simd, vectors) = (self.simd, &self.tiles[place].tile(self.rows[0])[self.at..][..2]);
        let mut sums = [simd.f64(ROUNDER); WAYS];
        for way in 0..WAYS {
            let sum = load(simd, &vectors[way % 2])[way / 2];
            sums[way] = sum.mul_add(simd.f64(self.join.scale), sums[way]);
        }
        sums
    }

    #[inline(always)]
    fn whole(&self, rounded: S::F64) -> S::I64 {
        rounded.bits().minus(self.simd.f64(ROUNDER).bits())
    }

    /// Coefficients of one limb, by Horner's rule.
    #[inline(always)]
    fn wrapping(&mut self) {
        let (mut limbs, base) = ([self.simd.i64(0); WAYS], self.simd.u32(self.join.base));
        for place in (0..self.tiles.len()).rev() {
            let sums = self.rounded(place);
            for way in 0..WAYS {
                limbs[way] = limbs[way].shift_left(base).plus(self.whole(sums[way]));
            }
        }
        self.store(limbs, 0, 1);
    }

    /// Coefficients of any width: a carry passes from each sum to the next, and leaves a digit.
    #[inline(always)]
    fn carried(&mut self) {
        let (simd, &Join { base, width, .. }) = (self.simd, self.join);
        let [mut carries, mut limbs] = [[simd.i64(0); WAYS]; 2];
        let (mut limb, mut filled) = (0, 0);
        for place in 0.. {
            let is_past = place >= self.tiles.len();
            let sums = if is_past { [simd.f64(ROUNDER); WAYS] } else { self.rounded(place) };
            // After the last sum, the carry goes out as fast as the limbs can take it.
            let bits = if place + 1 >= self.tiles.len() { 63 } else { base };
            let mut digits = limbs;
            for way in 0..WAYS {
                let sum = carries[way].plus(self.whole(sums[way]));
                digits[way] = sum & simd.i64(i64::MAX >> (63 - bits));
                carries[way] = sum.shift_right(simd.u32(bits));
                limbs[way] = limbs[way] | digits[way].shift_left(simd.u32(filled));
            }
            filled += bits;
            if filled >= 64 {
                self.store(limbs, limb, width);
                (limb, filled) = (limb + 1, filled - 64);
                if limb == width {
                    return;
                }
                for way in 0..WAYS {
                    limbs[way] = digits[way].shift_right_unsigned(simd.u32(bits - filled));
                }
            }
        }
    }

    /// Residues modulo m, which is `NARROW` if at most 2^31.
    ///
    /// The weighted sum V is taken modulo 2^64 in integers, and V/m − 1/4 in floats. For n sums of a size
    /// up to L, that is within n(n + 7)/4·L·2^−53 < 1/4. With q its nearest whole number, V − qm lies
    /// in (−m/2, m), and what the rounding left of the estimate tells whether its top bit is a sign.
    #[inline(always)]
    fn reduced<const NARROW: bool>(&mut self, modulus: u64) {
        let (simd, join) = (self.simd, self.join);
        let (rounder, modulus) = (simd.f64(ROUNDER), simd.i64(modulus.cast_signed()));
        let (mut totals, mut estimates) = ([simd.i64(0); WAYS], [simd.f64(-0.25); WAYS]);
        for (place, &(weight, fraction)) in join.weights.iter().enumerate() {
            let (sums, weight) = (self.rounded(place), simd.i64(weight));
            let mut terms = totals;
            for way in 0..WAYS {
                estimates[way] =
                    sums[way].minus(rounder).mul_add(simd.f64(fraction), estimates[way]);
                terms[way] = self.whole(sums[way]);
            }
            if NARROW {
                for way in 0..WAYS {
                    terms[way] = sums[way].bits().low().mul_wide(weight.low());
                }
            } else if place < join.shifted {
                for term in &mut terms {
                    *term = term.shift_left(simd.u32(join.base * place as u32));
                }
            } else {
                for term in &mut terms {
                    *term = term.times(weight);
                }
            }
            for way in 0..WAYS {
                totals[way] = totals[way].plus(terms[way]);
            }
        }
        for way in 0..WAYS {
            let quotient = estimates[way].plus(rounder);
            totals[way] = if NARROW {
                let residue =
                    totals[way].minus(quotient.bits().low().mul_wide(modulus.low())).low();
                residue.min(residue.plus(modulus.low())).widen()
            } else {
                let residue = totals[way].minus(self.whole(quotient).times(modulus));
                let is_small = estimates[way].less(quotient.minus(rounder));
                residue.plus(modulus).when(is_small & residue.less(simd.i64(0)), residue)
            };
        }
        self.store(totals, 0, 1);
    }

    /// Writes one limb of the terms that the windows have.
    #[inline(always)]
    fn store(&mut self, values: [S::I64; WAYS], limb: usize, width: usize) {
        for part in 0..2 {
            let last = self.windows.len() - 1;
            let window = &mut self.windows[self.rows[part].min(last)];
            let place = (self.rows[part] * self.row + self.column + self.at) * S::WIDTH;
            let first = place.wrapping_sub(window.first);
            let slots = [self.simd.slots(values[2 * part]), self.simd.slots(values[2 * part + 1])];
            let values: &[u64] = bytemuck::cast_slice(&slots);
            let rest = window.limbs.get_mut(first.saturating_mul(width)..).unwrap_or_default();
            if let Some(limbs) = rest.get_mut(..values.len() * width) {
                if width == 1 {
                    prefetch(
                        limbs.as_ptr().wrapping_add(self.run * S::WIDTH).cast::<[S::Slots; 2]>(),
                    );
                }
                for lane in 0..values.len() {
                    limbs[lane * width + limb] = values[lane];
                }
            } else if !rest.is_empty() || first.wrapping_neg() < values.len() {
                window.store_some(first, slots, limb, width);
            }
        }
    }
}

impl Window<'_> {
    #[cold]
    fn store_some(
        &mut self,
        first: usize,
        slots: [impl bytemuck::Pod; 2],
        limb: usize,
        width: usize,
    ) {
        for (lane, &value) in bytemuck::cast_slice(&slots).iter().enumerate() {
            if let Some(number) = self.limbs.chunks_exact_mut(width).nth(first.wrapping_add(lane)) {
                number[limb] = value;
            }
        }
    }
}
