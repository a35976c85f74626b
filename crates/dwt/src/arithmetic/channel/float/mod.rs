//! The float channel. Off the cyclic branch a pair is a complex number, and a node with the angle θ
//! is a complex polynomial modulo x^m − e^iθ.

mod fused;
mod odd;

use residuum_lanes::{Lanes, Number};

pub use self::odd::odd_constants;
use super::format::{Format, Native};
use super::stage::MAX_RADIX;
use super::{Butterflies, Channel, Pair};
use crate::arithmetic::precise::root_of_unity;
use crate::arithmetic::tree::twiddle_angle;

/// The pairs in a leaf. Squaring two directly takes fewer operations and twiddles than one more
/// level would.
pub const LEAF: usize = 2;

pub type Complex<L, F> = Pair<<F as Format>::Real<L>>;

#[derive(Clone, Copy)]
pub struct Float<L: Lanes, F: Format = Native>(pub L, pub F);

impl<L: Lanes, F: Format> Float<L, F> {
    #[inline(always)]
    pub fn constant(self, [re, im]: [f64; 2]) -> Complex<L, F> {
        [F::constant(self.0, re), F::constant(self.0, im)]
    }

    /// `sum` + `factor`·`x`, or `sum` − `factor`·`x` if `negated`.
    #[inline(always)]
    pub fn accumulate(
        self,
        sum: F::Real<L>,
        x: F::Real<L>,
        factor: F::Real<L>,
        negated: bool,
    ) -> F::Real<L> {
        F::mul_add(self.0, if negated { -x } else { x }, factor, sum)
    }

    /// The complex product.
    #[inline(always)]
    pub fn mul(self, [a, b]: Complex<L, F>, [c, d]: Complex<L, F>) -> Complex<L, F> {
        [
            F::mul_add(self.0, a, c, -F::mul(self.0, b, d)),
            F::mul_add(self.0, a, d, F::mul(self.0, b, c)),
        ]
    }

    /// The real part of a square.
    #[inline(always)]
    fn real_square(self, [a, b]: Complex<L, F>) -> F::Real<L> {
        F::mul_add(self.0, a, a, -F::mul(self.0, b, b))
    }

    /// The twiddles of a stage off the cyclic branch, as [`super::stage`] takes them, from its
    /// node's own and those of the first children. A second child's is i times the first's.
    #[inline(always)]
    pub fn twiddles(self, firsts: &[Complex<L, F>]) -> [Complex<L, F>; MAX_RADIX] {
        let mut heap = [firsts[0]; MAX_RADIX];
        for (at, &[re, im]) in firsts.iter().enumerate().skip(1) {
            [heap[2 * at], heap[2 * at + 1]] = [[re, im], [-im, re]];
        }
        heap
    }

    /// `sum` + `x`·`y`.
    #[inline(always)]
    fn mul_add(
        self,
        [a, b]: Complex<L, F>,
        [c, d]: Complex<L, F>,
        sum: Complex<L, F>,
    ) -> Complex<L, F> {
        [
            F::mul_add(self.0, a, c, F::mul_add(self.0, -b, d, sum[0])),
            F::mul_add(self.0, a, d, F::mul_add(self.0, b, c, sum[1])),
        ]
    }
}

/// The twiddles of a stage on the cyclic branch, which are the same at every depth.
pub fn cyclic_twiddles() -> [[f64; 2]; MAX_RADIX] {
    std::array::from_fn(|at| {
        let depth = at.max(1).ilog2();
        root_of_unity(twiddle_angle(1, depth, at as u32 % (1 << depth)))
    })
}

impl<L: Lanes, F: Format> Butterflies for Float<L, F> {
    type Point = Complex<L, F>;
    type Twiddle = Complex<L, F>;

    /// u + wv, and u − wv as 2u less that: six operations where the plain form has eight.
    #[inline(always)]
    fn butterfly(self, [u, v]: [Complex<L, F>; 2], by: Complex<L, F>) -> [Complex<L, F>; 2] {
        let two = F::constant(self.0, 2.0);
        let sum = self.mul_add(v, by, u);
        [sum, [F::mul_add(self.0, u[0], two, -sum[0]), F::mul_add(self.0, u[1], two, -sum[1])]]
    }

    #[inline(always)]
    fn inverse_butterfly(
        self,
        [u, v]: [Complex<L, F>; 2],
        by: Complex<L, F>,
    ) -> [Complex<L, F>; 2] {
        let difference = [self.sub(u[0], v[0]), self.sub(u[1], v[1])];
        [[self.add(u[0], v[0]), self.add(u[1], v[1])], self.mul(difference, [by[0], -by[1]])]
    }

    #[inline(always)]
    fn cyclic_butterfly(self, [[a, c], [b, d]]: [Complex<L, F>; 2]) -> [Complex<L, F>; 2] {
        [[self.add(a, c), self.add(b, d)], [self.sub(a, c), self.sub(b, d)]]
    }

    #[inline(always)]
    fn inverse_cyclic_butterfly(
        self,
        [[a, b], [re, im]]: [Complex<L, F>; 2],
    ) -> [Complex<L, F>; 2] {
        [[self.add(a, re), self.sub(a, re)], [self.add(b, im), self.sub(b, im)]]
    }
}

impl<L: Lanes, F: Format> Channel for Float<L, F> {
    type Value = F::Real<L>;

    #[inline(always)]
    fn add(self, a: F::Real<L>, b: F::Real<L>) -> F::Real<L> {
        F::add(self.0, a, b)
    }

    #[inline(always)]
    fn sub(self, a: F::Real<L>, b: F::Real<L>) -> F::Real<L> {
        F::sub(self.0, a, b)
    }

    /// (u + vx)(s + tx) modulo x² ∓ `parent`.
    #[inline(always)]
    fn multiply_leaf(
        self,
        x: &mut [Complex<L, F>],
        y: Option<&[Complex<L, F>]>,
        parent: Complex<L, F>,
        second: bool,
    ) {
        let root = if second { [-parent[0], -parent[1]] } else { parent };
        let [u, v] = [x[0], x[1]];
        let (low, middle, high) = if let Some(y) = y {
            (self.mul(u, y[0]), self.mul_add(u, y[1], self.mul(v, y[0])), self.mul(v, y[1]))
        } else {
            let twice = [self.add(u[0], u[0]), self.add(u[1], u[1])];
            let low = [self.real_square(u), F::mul(self.0, twice[0], u[1])];
            let high = [self.real_square(v), F::mul(self.0, self.add(v[0], v[0]), v[1])];
            (low, self.mul(twice, v), high)
        };
        [x[0], x[1]] = [self.mul_add(high, root, low), middle];
    }

    #[inline(always)]
    fn multiply_cyclic_leaf(self, x: &mut [Complex<L, F>], y: Option<&[Complex<L, F>]>) {
        let y = y.unwrap_or(x);
        let (a, b) = ([x[0][0], x[1][0], x[0][1], x[1][1]], [y[0][0], y[1][0], y[0][1], y[1][1]]);
        for k in 0..4 {
            let mut sum = a[0].times(b[k]);
            for i in 1..4 {
                sum = F::mul_add(self.0, a[i], b[(k + 4 - i) % 4], sum);
            }
            x[k % 2][k / 2] = sum;
        }
    }

    #[inline(always)]
    fn dual(self, x: Complex<L, F>, _: Complex<L, F>, _: bool) -> Complex<L, F> {
        x
    }

    #[inline(always)]
    fn over_gain(self, x: F::Real<L>, levels: u32) -> F::Real<L> {
        F::mul(self.0, x, F::constant(self.0, f64::from(1 << levels).recip()))
    }
}
