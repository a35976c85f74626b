//! The check of a product whose round-off has no proof: its value at a random point.
//!
//! Each line of N whole numbers is read from its first term as a polynomial with the highest power
//! first, modulo a prime p near 2^50. A wrong line passes for at most N of the p points.

use residuum_lanes::simd::{Grid, Simd};
use residuum_lanes::{F64Lanes, Number};

use super::butterflies::{Complex, Vector, load};
use super::join::ROUNDER;
use super::layout::Layout;
use crate::field::Field;

const PRIME: i64 = (1 << 50) - 27;
const FIELD: Field = Field { q: PRIME as u128 };

/// A residue of a size up to p/2, and that over p.
type Factor = [f64; 2];

pub(super) struct Check {
    layout: Layout,
    lanes: usize,
    point: u128,
    /// What a column's value is multiplied by from one row to the next, and from one tile's last
    /// row to the next tile's first.
    steps: [Factor; 2],
    scale: f64,
    /// A sum must be of a size below 2 to this power.
    limit_bits: u32,
}

/// One thread's share of a line's value: that of each column of its tiles, by Horner's rule.
#[derive(Clone)]
pub(super) struct Partial<S: Simd> {
    columns: Vec<Complex<S>>,
    /// Has high bits if a sum passed the limit.
    excess: S::I64,
}

impl Check {
    pub fn new(layout: Layout, lanes: usize, limit_bits: u32) -> Self {
        let point = fastrand::u128(1..FIELD.q);
        let power = |vectors: usize| FIELD.pow(point, (vectors * lanes) as u128);
        let back = FIELD.inverse(power((layout.rows - 1) * layout.row));
        let steps = [power(layout.row), FIELD.mul(power(layout.run), back)].map(factor);
        let scale = ((layout.rows * layout.row * lanes) as f64).recip();
        Self { layout, lanes, point, steps, scale, limit_bits }
    }

    pub fn start<S: Simd>(&self, simd: S) -> Partial<S> {
        Partial { columns: vec![[simd.f64(0.0); 2]; self.layout.run], excess: simd.i64(0) }
    }

    /// Takes in the thread's next tile: of digits, or of `SUMS` that are yet to be scaled and rounded.
    /// Imaginary parts are left out unless there are two `PARTS`.
    #[inline(never)]
    pub fn add<S: Simd, const SUMS: bool, const PARTS: usize>(
        &self,
        simd: S,
        partial: &mut Partial<S>,
        tile: &mut Grid<Vector<S>>,
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let (mut excess, scale) = (partial.excess, simd.f64(self.scale));
                let rounder = simd.f64(ROUNDER + (1_u64 << self.limit_bits) as f64);
                for row in 0..self.layout.rows {
                    let step = self.steps[usize::from(row == 0)];
                    for (column, vector) in partial.columns.iter_mut().zip(tile.tile(row)) {
                        for part in 0..PARTS {
                            let mut term = load(simd, vector)[part];
                            if SUMS {
                                // This differs from the join's rounder by an even number, so it rounds alike.
                                let rounded = term.mul_add(scale, rounder);
                                excess = excess | (rounded.bits() ^ simd.f64(ROUNDER).bits());
                                term = rounded.minus(rounder);
                            }
                            column[part] = horner(simd, column[part], step, term);
                        }
                    }
                }
                partial.excess = excess;
            },
        );
    }

    /// Adds to the lines' `values` the shares of a thread whose tiles ended at the column `end`.
    /// Returns whether all their sums were within the limit.
    pub fn collect<S: Simd>(
        &self,
        simd: S,
        partials: &[Partial<S>],
        end: usize,
        values: &mut [u128],
    ) -> bool {
        let power = |vectors: usize| FIELD.pow(self.point, (vectors * self.lanes) as u128);
        let Layout { rows, row, .. } = self.layout;
        let (step, part_step, rest) =
            (factor(power(1)), factor(power(rows * row)), power(row - end));
        partials.iter().zip(values).all(|(partial, value)| {
            let lanes = simd.vectorize(
                #[inline(always)]
                || {
                    let mut sum = [simd.f64(0.0); 2];
                    for column in &partial.columns {
                        for part in 0..2 {
                            let term = horner(simd, column[part], factor(1), simd.f64(0.0));
                            sum[part] = horner(simd, sum[part], step, term);
                        }
                    }
                    let term = horner(simd, sum[1], factor(1), simd.f64(0.0));
                    simd.slots(horner(simd, sum[0], part_step, term).bits())
                },
            );
            let residue =
                |&bits: &i64| (f64::from_bits(bits.cast_unsigned()) as i64).rem_euclid(PRIME);
            let share = (lanes.as_ref().iter().map(residue))
                .fold(0, |sum, lane| FIELD.add(FIELD.mul(sum, self.point), lane as u128));
            *value = FIELD.add(*value, FIELD.mul(share, rest));
            simd.slots(partial.excess).as_ref().iter().all(|it| it >> (self.limit_bits + 1) == 0)
        })
    }

    /// Whether the values of the `sums` are those of the products of the digits.
    pub fn holds(&self, a: &[u128], b: &[u128], fold: i32, sums: &[u128]) -> bool {
        let terms = 2 * self.layout.rows * self.layout.row * self.lanes;
        let shift = FIELD.pow(self.point, terms as u128 - 1);
        let expected = |k: usize| {
            let products = (0..=k).filter_map(|i| Some(FIELD.mul(*a.get(i)?, *b.get(k - i)?)));
            products.fold(0, |total, product| FIELD.add(total, product))
        };
        let fold = i64::from(fold).rem_euclid(PRIME) as u128;
        sums.iter().enumerate().all(|(k, &sum)| {
            FIELD.add(expected(k), FIELD.mul(expected(k + sums.len()), fold))
                == FIELD.mul(sum, shift)
        })
    }
}

#[inline(always)]
fn factor(residue: u128) -> Factor {
    let balanced = if residue as i64 > PRIME / 2 { residue as i64 - PRIME } else { residue as i64 };
    [balanced as f64, balanced as f64 / PRIME as f64]
}

/// x·`by` + `term` modulo p, exactly. For whole numbers with |x| ≤ 2^51 and |`term`| ≤ 2^50, the
/// quotient is within 5/8, so the result's size is below 2^51 again.
#[inline(always)]
fn horner<S: Simd>(simd: S, x: S::F64, [by, fraction]: Factor, term: S::F64) -> S::F64 {
    let (by, rounder) = (simd.f64(by), simd.f64(ROUNDER));
    let (high, quotient) = (x.times(by), x.mul_add(simd.f64(fraction), rounder).minus(rounder));
    let low = x.mul_add(by, -high);
    quotient.mul_add(simd.f64(-PRIME as f64), high).plus(low.plus(term))
}
