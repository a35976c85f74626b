//! Complex stages in FP64, and the bounds of their round-off.
//!
//! With u = 2^−53, a sum is within u of its value and a product by fused operations within 2u
//! (Jeannerod, Kornerup, Louvet and Muller, 2017), both relative to the complex modulus. A twiddle
//! is within 0.71u. The Mersenne test's forward butterfly takes 2a − (a + wb) for a − wb, which has no such bound.

use residuum_lanes::simd::Simd;
use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number};

/// The real and the imaginary part.
pub(super) type Complex<L> = [<L as Lanes>::F64; 2];
/// A [`Complex`] in memory.
pub(super) type Vector<S> = [<S as Simd>::Slots; 2];

/// The round-off of a level, in u: a stage of radix 4 has one product and two sums.
pub(super) const LEVEL_ERROR: f64 = (2.71 + 2.0) / 2.0;
/// What a stage of radix 2 adds to that.
pub(super) const LONE_LEVEL_ERROR: f64 = 2.71 + 1.0 - LEVEL_ERROR;

/// The round-off of [`odd_stage`], in u. A value is folded, meets a rounded constant, and passes
/// (`odd` + 1)/2 sums. By Cauchy's inequality the terms of a sum add up to √(`odd` + 1) norms.
pub(super) fn odd_stage_error(odd: usize) -> f64 {
    if odd == 1 { 0.0 } else { (odd + 5) as f64 / 2.0 * ((odd + 1) as f64).sqrt() }
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, [re, im]: &Vector<S>) -> Complex<S> {
    [simd.load(re).as_float_bits(), simd.load(im).as_float_bits()]
}

#[inline(always)]
pub(super) fn stored<S: Simd>(simd: S, [re, im]: Complex<S>) -> Vector<S> {
    [simd.slots(re.bits()), simd.slots(im.bits())]
}

#[inline(always)]
pub(super) fn times<L: Lanes>([a, b]: Complex<L>, [c, d]: Complex<L>) -> Complex<L> {
    [a.mul_add(c, -b.times(d)), a.mul_add(d, b.times(c))]
}

/// `sum` + x·y.
#[inline(always)]
pub(super) fn mul_add<L: Lanes>(
    [a, b]: Complex<L>,
    [c, d]: Complex<L>,
    sum: Complex<L>,
) -> Complex<L> {
    [a.mul_add(c, (-b).mul_add(d, sum[0])), a.mul_add(d, b.mul_add(c, sum[1]))]
}

/// The quotient by a root of unity.
#[inline(always)]
fn over<L: Lanes>([a, b]: Complex<L>, [cos, sin]: Complex<L>) -> Complex<L> {
    [a.mul_add(cos, b.times(sin)), b.mul_add(cos, -a.times(sin))]
}

/// x ± y.
#[inline(always)]
fn sums<L: Lanes>([a, b]: Complex<L>, [c, d]: Complex<L>) -> [Complex<L>; 2] {
    [[a.plus(c), b.plus(d)], [a.minus(c), b.minus(d)]]
}

/// x ± iy.
#[inline(always)]
fn turned_sums<L: Lanes>([a, b]: Complex<L>, [c, d]: Complex<L>) -> [Complex<L>; 2] {
    [[a.minus(d), b.plus(c)], [a.plus(d), b.minus(c)]]
}

/// Takes 2, 4 or 8 evenly spaced points of a node to one of each descendant, or back but for a
/// factor of their number. The twiddles are those of [`twiddle_angle`].
#[inline(always)]
pub(super) fn stage<L: Lanes, const FORWARD: bool>(x: &mut [Complex<L>], by: &[Complex<L>]) {
    if x.len() == 4 {
        return radix_4::<L, FORWARD>(x, by);
    }
    if FORWARD {
        radix_2::<L, FORWARD>(x, by[0]);
    }
    if x.len() == 8 {
        radix_4::<L, FORWARD>(&mut x[..4], &by[1..4]);
        radix_4::<L, FORWARD>(&mut x[4..], &by[4..]);
    }
    if !FORWARD {
        radix_2::<L, FORWARD>(x, by[0]);
    }
}

/// The angle of each of a [`stage`]'s `radix` − 1 twiddles, on the node x^m − e^(i·`angle`).
#[inline(always)]
pub(super) fn twiddle_angle(radix: usize, index: usize, angle: usize, turn: usize) -> usize {
    match (radix, index) {
        (4, _) => angle / 4 * (index + 1),
        (_, 0) => angle / 2,
        (_, 1..4) => angle / 8 * index,
        _ => (angle + turn) / 8 * (index - 3),
    }
}

#[inline(always)]
fn radix_2<L: Lanes, const FORWARD: bool>(x: &mut [Complex<L>], by: Complex<L>) {
    let half = x.len() / 2;
    for at in 0..half {
        [x[at], x[at + half]] = if FORWARD {
            sums::<L>(x[at], times::<L>(x[at + half], by))
        } else {
            let [sum, difference] = sums::<L>(x[at], x[at + half]);
            [sum, over::<L>(difference, by)]
        };
    }
}

#[inline(always)]
fn radix_4<L: Lanes, const FORWARD: bool>(x: &mut [Complex<L>], by: &[Complex<L>]) {
    if FORWARD {
        let [p, m] = sums::<L>(x[0], times::<L>(x[2], by[1]));
        let [q, n] = sums::<L>(times::<L>(x[1], by[0]), times::<L>(x[3], by[2]));
        [x[0], x[1]] = sums::<L>(p, q);
        [x[2], x[3]] = turned_sums::<L>(m, n);
    } else {
        let ([p, q], [m, n]) = (sums::<L>(x[0], x[1]), sums::<L>(x[2], x[3]));
        let ([a, c], [d, b]) = (sums::<L>(p, m), turned_sums::<L>(q, n));
        [x[0], x[1], x[2], x[3]] =
            [a, over::<L>(b, by[0]), over::<L>(c, by[1]), over::<L>(d, by[2])];
    }
}

/// Takes `ODD` evenly spaced points of x^M − i to one of each top node x^(M/`ODD`) − i^`ODD`·ω^t, or
/// back but for a factor of `ODD`. `roots` are the powers of ω, whose order is `ODD`.
#[inline(always)]
pub(super) fn odd_stage<L: Lanes, const FORWARD: bool, const ODD: usize>(
    lanes: L,
    x: &mut [Complex<L>; ODD],
    roots: &[[f64; 2]; ODD],
) {
    if FORWARD {
        quarter_turns::<L>(x, ODD);
    }
    let (mut folded, first) = (*x, x[0]);
    for j in 1..ODD / 2 + 1 {
        [folded[j], folded[ODD - j]] = sums::<L>(x[j], x[ODD - j]);
        x[0] = sums::<L>(x[0], folded[j])[0];
    }
    for k in 1..ODD / 2 + 1 {
        let (mut even, mut odd) = (first, first);
        for j in 1..ODD / 2 + 1 {
            let [cos, sin] = roots[j * k % ODD];
            for part in 0..2 {
                even[part] = folded[j][part].mul_add(lanes.f64(cos), even[part]);
                let (term, sin) = (folded[ODD - j][part], lanes.f64(sin));
                odd[part] = if j == 1 { term.times(sin) } else { term.mul_add(sin, odd[part]) };
            }
        }
        let [plus, minus] = turned_sums::<L>(even, odd);
        [x[k], x[ODD - k]] = if FORWARD { [plus, minus] } else { [minus, plus] };
    }
    if !FORWARD {
        quarter_turns::<L>(x, 3 * ODD);
    }
}

/// Multiplies point j by i^(j·`step`).
#[inline(always)]
fn quarter_turns<L: Lanes>(x: &mut [Complex<L>], step: usize) {
    for j in 1..x.len() {
        let [re, im] = x[j];
        x[j] = [[re, im], [-im, re], [-re, -im], [im, -re]][j * step % 4];
    }
}
