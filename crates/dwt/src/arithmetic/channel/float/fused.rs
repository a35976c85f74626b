//! Float stages off the cyclic branch that take their first two levels in one step.
//!
//! They replace a [stage](crate::arithmetic::channel::stage)'s and give the same nodes. With w the
//! second level's first twiddle, the first level's is w² and the other is iw, so four pairs need
//! three products, by w, w² and w³, and not four. That saves an eighth of the work of the inverse.
//! In the forward transform it turns a third into plain sums, for which processors have spare
//! units.
//!
//! No twiddle is ever negated here: the compiler would keep the negative in a register of its own.

use residuum_lanes::{Lanes, Number};

use super::{Complex, Float};
use crate::arithmetic::channel::format::Format;
use crate::arithmetic::channel::{Butterflies, Channel};

impl<L: Lanes, F: Format> Float<L, F> {
    /// The [forward stage](crate::arithmetic::channel::stage::forward) of two or three levels. It
    /// reads the twiddles at 1, 2, 4 and 6.
    #[inline(always)]
    pub fn forward_fused<const RADIX: usize>(
        self,
        x: &mut [Complex<L, F>; RADIX],
        twiddles: &[Complex<L, F>],
    ) {
        let (step, [square, root]) = (RADIX / 4, [twiddles[1], twiddles[2]]);
        let cube = self.mul(root, square);
        for at in 0..step {
            let [p, m] = self.butterfly([x[at], x[at + 2 * step]], square);
            let [q, n] = self.butterfly([self.times(x[at + step], root), x[at + 3 * step]], cube);
            [x[at], x[at + step]] = self.sum_and_difference(p, q);
            [x[at + 2 * step], x[at + 3 * step]] = self.sum_and_difference(m, [-n[1], n[0]]);
        }
        if const { RADIX > 4 } {
            for at in [0, 4] {
                let (by, [re, im]) = (twiddles[4 + at / 2], x[at + 3]);
                [x[at], x[at + 1]] = self.butterfly([x[at], x[at + 1]], by);
                [x[at + 2], x[at + 3]] = self.butterfly([x[at + 2], [-im, re]], by);
            }
        }
    }

    /// The inverse of [`forward_fused`](Self::forward_fused).
    #[inline(always)]
    pub fn inverse_fused<const RADIX: usize>(
        self,
        x: &mut [Complex<L, F>; RADIX],
        twiddles: &[Complex<L, F>],
    ) {
        let (step, [square, root]) = (RADIX / 4, [twiddles[1], twiddles[2]]);
        let cube = self.mul(root, square);
        if const { RADIX > 4 } {
            for at in [0, 4] {
                let by = twiddles[4 + at / 2];
                let ([p, q], [m, n]) = (
                    self.sum_and_difference(x[at], x[at + 1]),
                    self.turned_butterfly(x[at + 2], x[at + 3]),
                );
                [x[at], x[at + 1], x[at + 2], x[at + 3]] =
                    [p, self.over(q, by), m, self.over(n, by)];
            }
        }
        for at in 0..step {
            let [p, q] = self.sum_and_difference(x[at], x[at + step]);
            let [m, n] = self.turned_butterfly(x[at + 2 * step], x[at + 3 * step]);
            let ([a, c], [b, d]) = (self.sum_and_difference(p, m), self.sum_and_difference(q, n));
            [x[at], x[at + step]] = [a, self.over(b, root)];
            [x[at + 2 * step], x[at + 3 * step]] = [self.over(c, square), self.over(d, cube)];
        }
    }

    /// u + v and u − v.
    #[inline(always)]
    fn sum_and_difference(self, u: Complex<L, F>, v: Complex<L, F>) -> [Complex<L, F>; 2] {
        [[self.add(u[0], v[0]), self.add(u[1], v[1])], [self.sub(u[0], v[0]), self.sub(u[1], v[1])]]
    }

    /// u + v and (u − v)/i.
    #[inline(always)]
    fn turned_butterfly(self, u: Complex<L, F>, v: Complex<L, F>) -> [Complex<L, F>; 2] {
        [[self.add(u[0], v[0]), self.add(u[1], v[1])], [self.sub(u[1], v[1]), self.sub(v[0], u[0])]]
    }

    #[inline(always)]
    fn times(self, [re, im]: Complex<L, F>, [cos, sin]: Complex<L, F>) -> Complex<L, F> {
        [
            self.accumulate(re.times(cos), im, sin, true),
            self.accumulate(im.times(cos), re, sin, false),
        ]
    }

    /// The quotient by a root of unity.
    #[inline(always)]
    fn over(self, [re, im]: Complex<L, F>, [cos, sin]: Complex<L, F>) -> Complex<L, F> {
        [
            self.accumulate(re.times(cos), im, sin, false),
            self.accumulate(im.times(cos), re, sin, true),
        ]
    }
}
