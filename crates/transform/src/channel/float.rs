//! The FP64 channel. Off the spine a pair is a complex number, and a node with the angle θ is a
//! complex polynomial modulo x^m − e^iθ.

use std::f64::consts::FRAC_1_SQRT_2;

use residuum_lanes::{F64Lanes, Lanes, Number};

use super::stage::MAX_RADIX;
use super::{Channel, Pair};
use crate::precise::root_of_unity;
use crate::tree::{Turn, twiddle_angle};

/// The pairs in a leaf. Squaring two directly takes fewer operations and twiddles than one more
/// level would.
pub(crate) const LEAF: usize = 2;

const COS_PI_8: f64 = 0.923_879_532_511_286_7;
const SIN_PI_8: f64 = 0.382_683_432_365_089_8;

#[derive(Clone, Copy)]
pub(crate) struct Float<L: Lanes>(pub L);

impl<L: Lanes> Float<L> {
    #[inline(always)]
    pub fn constant(self, [re, im]: [f64; 2]) -> Pair<L::F64> {
        [self.0.f64(re), self.0.f64(im)]
    }

    /// The complex product.
    #[inline(always)]
    pub fn mul(self, [a, b]: Pair<L::F64>, [c, d]: Pair<L::F64>) -> Pair<L::F64> {
        [a.mul_add(c, -b.times(d)), a.mul_add(d, b.times(c))]
    }

    /// The twiddles of a stage off the spine, as [`super::stage`] takes them, from the first of
    /// each level. The others differ from that by fixed angles.
    #[inline(always)]
    pub fn twiddles(self, firsts: &[Pair<L::F64>]) -> [Pair<L::F64>; MAX_RADIX] {
        let turns = [[FRAC_1_SQRT_2; 2], [COS_PI_8, SIN_PI_8], [SIN_PI_8, COS_PI_8]];
        let mut heap = [firsts[0]; MAX_RADIX];
        for at in 1..1 << (firsts.len() - 1) {
            let level = usize::ilog2(at);
            let first = firsts[level as usize + 1];
            let [re, im] = match at - (1 << level) {
                0 => first,
                sibling => self.mul(first, self.constant(turns[sibling - 1])),
            };
            [heap[2 * at], heap[2 * at + 1]] = [[re, im], [-im, re]];
        }
        heap
    }

    /// `sum` + `x`·`y`.
    #[inline(always)]
    fn mul_add(
        self,
        [a, b]: Pair<L::F64>,
        [c, d]: Pair<L::F64>,
        sum: Pair<L::F64>,
    ) -> Pair<L::F64> {
        [a.mul_add(c, (-b).mul_add(d, sum[0])), a.mul_add(d, b.mul_add(c, sum[1]))]
    }
}

/// The twiddles of a stage on the spine, which are the same at every depth.
pub(crate) fn spine_twiddles() -> [[f64; 2]; MAX_RADIX] {
    std::array::from_fn(|at| {
        let depth = at.max(1).ilog2();
        root_of_unity(twiddle_angle(1, depth, at as u32 % (1 << depth)))
    })
}

/// The constants of [`super::odd`]. This channel has no use for the last two.
pub(crate) fn odd_constants(odd: u32) -> Vec<[f64; 4]> {
    (1..u64::from(odd))
        .map(|numerator| root_of_unity(Turn { numerator, denominator: 2 * u64::from(odd) }))
        .map(|[cos, sin]| [cos, sin, 0.0, 0.0])
        .collect()
}

impl<L: Lanes> Channel for Float<L> {
    type Value = L::F64;
    type Constant = L::F64;
    type Twiddle = Pair<L::F64>;

    const WANTS_UNROLLING: bool = L::WANTS_UNROLLING;

    #[inline(always)]
    fn add(self, a: L::F64, b: L::F64) -> L::F64 {
        a.plus(b)
    }

    #[inline(always)]
    fn sub(self, a: L::F64, b: L::F64) -> L::F64 {
        a.minus(b)
    }

    #[inline(always)]
    fn scale(self, x: L::F64, factor: L::F64) -> L::F64 {
        x.times(factor)
    }

    #[inline(always)]
    fn accumulate(self, sum: L::F64, x: L::F64, factor: L::F64, negated: bool) -> L::F64 {
        (if negated { -x } else { x }).mul_add(factor, sum)
    }

    /// u + wv, and u − wv as 2u less that: six operations where the plain form has eight.
    #[inline(always)]
    fn split(self, [u, v]: [Pair<L::F64>; 2], by: Pair<L::F64>) -> [Pair<L::F64>; 2] {
        let two = self.0.f64(2.0);
        let sum = self.mul_add(v, by, u);
        [sum, [u[0].mul_add(two, -sum[0]), u[1].mul_add(two, -sum[1])]]
    }

    #[inline(always)]
    fn join(self, [u, v]: [Pair<L::F64>; 2], by: Pair<L::F64>) -> [Pair<L::F64>; 2] {
        let difference = [u[0].minus(v[0]), u[1].minus(v[1])];
        [[u[0].plus(v[0]), u[1].plus(v[1])], self.mul(difference, [by[0], -by[1]])]
    }

    #[inline(always)]
    fn split_spine(self, [[a, c], [b, d]]: [Pair<L::F64>; 2]) -> [Pair<L::F64>; 2] {
        [[a.plus(c), b.plus(d)], [a.minus(c), b.minus(d)]]
    }

    #[inline(always)]
    fn join_spine(self, [[a, b], [re, im]]: [Pair<L::F64>; 2]) -> [Pair<L::F64>; 2] {
        [[a.plus(re), a.minus(re)], [b.plus(im), b.minus(im)]]
    }

    #[inline(always)]
    fn enter_node(self, z: Pair<L::F64>, _: [L::F64; 2]) -> Pair<L::F64> {
        z
    }

    #[inline(always)]
    fn leave_node(self, pair: Pair<L::F64>, _: [L::F64; 2]) -> Pair<L::F64> {
        pair
    }

    /// (u + vx)(s + tx) modulo x² ∓ `parent`.
    #[inline(always)]
    fn multiply_leaf(
        self,
        x: &mut [Pair<L::F64>],
        y: Option<&[Pair<L::F64>]>,
        parent: Pair<L::F64>,
        second: bool,
    ) {
        let root = if second { [-parent[0], -parent[1]] } else { parent };
        let [u, v] = [x[0], x[1]];
        let (low, middle, high) = if let Some(y) = y {
            (self.mul(u, y[0]), self.mul_add(u, y[1], self.mul(v, y[0])), self.mul(v, y[1]))
        } else {
            let twice = [u[0].plus(u[0]), u[1].plus(u[1])];
            let low = [u[0].mul_add(u[0], -u[1].times(u[1])), twice[0].times(u[1])];
            let high = [v[0].mul_add(v[0], -v[1].times(v[1])), v[0].plus(v[0]).times(v[1])];
            (low, self.mul(twice, v), high)
        };
        [x[0], x[1]] = [self.mul_add(high, root, low), middle];
    }

    #[inline(always)]
    fn multiply_spine_leaf(self, x: &mut [Pair<L::F64>], y: Option<&[Pair<L::F64>]>) {
        let y = y.unwrap_or(x);
        let (a, b) = ([x[0][0], x[1][0], x[0][1], x[1][1]], [y[0][0], y[1][0], y[0][1], y[1][1]]);
        for k in 0..4 {
            let mut sum = a[0].times(b[k]);
            for i in 1..4 {
                sum = a[i].mul_add(b[(k + 4 - i) % 4], sum);
            }
            x[k % 2][k / 2] = sum;
        }
    }
}
