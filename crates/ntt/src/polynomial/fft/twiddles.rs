//! The twiddles of one length.
//!
//! Angles are counted in 1/4M of a turn. The tree of x^M − i has `odd` top nodes. Node n of depth d
//! under a top node of angle θ has the angle (θ + n's d bits reversed, in turns)/2^d.

use residuum_lanes::simd::{Pages, Simd};
use residuum_lanes::{I64Lanes, Number, Scalar};
use residuum_passes::{bit_reversed, roots};
use residuum_word::{Double, Pair};

use super::butterflies::{Complex, Vector, stored, twiddle_angle};
use super::plan::Length;
use crate::Error;
use crate::cpu::Threads;
use crate::resident::pages;

pub(super) struct Twiddles {
    pub length: Length,
    /// The powers of the root of order `odd`.
    pub odd: Vec<[f64; 2]>,
    /// Those of a stage of radix 4, for each node above the units, as a heap.
    stages: Vec<[[f64; 2]; 3]>,
    /// For each unit, a vector that has those of its stage across vectors, and then one for each
    /// twiddle of the stage within them.
    units: Pages,
}

impl Twiddles {
    pub fn new<S: Simd>(simd: S, length: Length, threads: &mut Threads) -> Result<Self, Error> {
        let (roots, depth) = (&Roots::new(length), length.levels - 2 * S::WIDTH.ilog2());
        let mut stages = vec![[[0.0; 2]; 3]; length.odd << depth];
        let each = threads.part(stages.len(), 1);
        threads.run(stages.chunks_mut(each).enumerate(), |(part, stages)| {
            simd.vectorize(
                #[inline(always)]
                || {
                    for (place, stage) in (*part * each..).zip(stages.iter_mut()) {
                        let Some(depth) = (place / length.odd).checked_ilog2() else { continue };
                        let angle = roots.angle(depth, place - (length.odd << depth));
                        for index in 0..3 {
                            stage[index] = roots.at(Scalar, |_| roots.twiddle(4, index, angle));
                        }
                    }
                },
            );
        });
        let mut units = pages(16 * length.points())?;
        let each = threads.part(length.odd << depth, 1);
        threads.run(units.view_mut().chunks_mut(each * S::WIDTH).enumerate(), |(part, units)| {
            simd.vectorize(
                #[inline(always)]
                || {
                    for (node, unit) in (*part * each..).zip(units.chunks_exact_mut(S::WIDTH)) {
                        roots.fill_unit(simd, depth, node, unit);
                    }
                },
            );
        });
        let root = |power| roots::root_of_unity(power, length.odd as u64).map(|part| part.high);
        Ok(Self { length, odd: (0..length.odd as u64).map(root).collect(), stages, units })
    }

    /// For `count` nodes of this depth, from `first` on. A stage of radix 2 takes the middle one.
    #[inline(always)]
    pub fn stages(&self, depth: u32, first: usize, count: usize) -> &[[[f64; 2]; 3]] {
        &self.stages[(self.length.odd << depth) + first..][..count]
    }

    #[inline(always)]
    pub fn units<S: Simd>(&self, first: usize, count: usize) -> &[Vector<S>] {
        &self.units.view()[first * S::WIDTH..][..count * S::WIDTH]
    }
}

/// Each root as the product of two from short tables, in double-double, so that it is rounded once.
struct Roots {
    length: Length,
    low_bits: u32,
    /// For the low and the high bits of an angle: the cosine's two floats, and the sine's.
    tables: [Vec<[f64; 4]>; 2],
}

impl Roots {
    fn new(length: Length) -> Self {
        let turn = 4 * length.points() as u64;
        let (low_bits, root) = (turn.ilog2() / 2, |angle| {
            let [cos, sin] = roots::root_of_unity(angle, turn);
            [cos.high, cos.low, sin.high, sin.low]
        });
        let high = (0..turn).step_by(1 << low_bits).map(root).collect();
        Self { length, low_bits, tables: [(0..1 << low_bits).map(root).collect(), high] }
    }

    #[inline(always)]
    fn angle(&self, depth: u32, node: usize) -> usize {
        let Length { odd, levels } = self.length;
        let top = odd % 4 * odd + 4 * (node >> depth);
        let top = if top < 4 * odd { top } else { top - 4 * odd };
        (top + 4 * odd * bit_reversed(node as u64, depth) as usize) << (levels - depth)
    }

    #[inline(always)]
    fn twiddle(&self, radix: usize, index: usize, angle: usize) -> usize {
        twiddle_angle(radix, index, angle, 4 * self.length.points())
    }

    #[inline(always)]
    fn fill_unit<S: Simd>(&self, simd: S, depth: u32, node: usize, unit: &mut [Vector<S>]) {
        let angle = self.angle(depth, node);
        let across = |lane: usize| self.twiddle(S::WIDTH, lane % (S::WIDTH - 1), angle);
        unit[0] = stored(simd, self.at(simd, across));
        let mut angles = simd.slots(simd.i64(0));
        for lane in 0..S::WIDTH {
            angles.as_mut()[lane] =
                self.angle(depth + S::WIDTH.ilog2(), node * S::WIDTH + lane) as i64;
        }
        for index in 0..S::WIDTH - 1 {
            let within =
                |lane: usize| self.twiddle(S::WIDTH, index, angles.as_ref()[lane] as usize);
            unit[index + 1] = stored(simd, self.at(simd, within));
        }
    }

    /// The root at each lane's angle.
    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, angle: impl Fn(usize) -> usize) -> Complex<S> {
        let mut floats = [simd.slots(simd.i64(0)); 8];
        for lane in 0..S::WIDTH {
            let high = angle(lane) >> self.low_bits;
            let roots =
                [self.tables[0][angle(lane) - (high << self.low_bits)], self.tables[1][high]];
            for at in 0..8 {
                floats[at].as_mut()[lane] = roots[at / 4][at % 4].to_bits().cast_signed();
            }
        }
        let mut pairs = [Pair::<S, Double>::constant(simd, 0.0); 4];
        for at in 0..4 {
            let [high, low] = [simd.load(&floats[2 * at]), simd.load(&floats[2 * at + 1])];
            pairs[at] = Pair::new(simd, high.as_float_bits(), low.as_float_bits());
        }
        let [a, b, c, d] = pairs;
        [a.rough_mul_add(c, -b.times(d)).high, a.rough_mul_add(d, b.times(c)).high]
    }
}
