//! The [odd step](crate::channel::odd) of floats: the values' real Fourier transform. Mirrored
//! inputs are folded first, which leaves about `odd`/2 products a value.

use residuum_lanes::{Lanes, Number};

use super::{Complex, Float};
use crate::channel::format::Format;
use crate::channel::odd::{HALF, MAX_ODD, OddStep};
use crate::channel::unrolled;
use crate::precise::root_of_unity;
use crate::tree::Turn;

/// cos θ and sin θ for θ = πm/`odd` in the first quadrant, at index m − 1.
pub fn odd_constants(odd: u32) -> Vec<[f64; 2]> {
    let denominator = 2 * u64::from(odd);
    (1..=denominator / 4).map(|numerator| root_of_unity(Turn { numerator, denominator })).collect()
}

/// The inputs folded for the frequencies of one parity: the first value, then for each n from 1
/// the factors of cos nθ and of sin nθ.
struct Folded<L: Lanes, F: Format> {
    first: F::Real<L>,
    mirrored: [Complex<L, F>; HALF],
}

impl<L: Lanes, F: Format> OddStep for Float<L, F> {
    type Constant = Complex<L, F>;

    #[inline(always)]
    fn descend_odd(self, pairs: &mut [Complex<L, F>], constants: &[Complex<L, F>]) {
        let odd = pairs.len();
        let ([low, high], constants) = (pairs[0], &constants[..odd / 2]);
        let mut folded = [
            Folded::<L, F> { first: self.add(low, high), mirrored: [pairs[0]; HALF] },
            Folded::<L, F> { first: self.sub(low, high), mirrored: [pairs[0]; HALF] },
        ];
        let mut spine = pairs[0];
        unrolled::<L, HALF>(
            1..odd / 2 + 1,
            #[inline(always)]
            |n| {
                // Values n and 2·odd − n mirror each other, as do odd + n and odd − n.
                let ([a, b], [c, d]) = (pairs[n], pairs[odd - n]);
                let (outer, inner) = (self.sum_and_difference(a, d), self.sum_and_difference(b, c));
                let cosines = self.sum_and_difference(outer[0], inner[0]);
                let sines = self.sum_and_difference(outer[1], inner[1]);
                folded[0].mirrored[n - 1] = [cosines[0], sines[0]];
                folded[1].mirrored[n - 1] = [cosines[1], sines[1]];
                spine[n % 2] = self.add(spine[n % 2], outer[0]);
                spine[1 - n % 2] = self.add(spine[1 - n % 2], inner[0]);
            },
        );
        pairs[0] = spine;
        unrolled::<L, MAX_ODD>(
            1..odd,
            #[inline(always)]
            |turn| {
                // One parity after the other, so that only half the folded inputs need be in registers.
                let k = if 2 * turn < odd { 2 * turn } else { 2 * turn - odd };
                let Folded { first, mirrored } = &folded[k % 2];
                let [cos, sin] = constants[k.min(odd - k) - 1];
                let re = self.accumulate(*first, mirrored[0][0], cos, 2 * k > odd);
                pairs[k] = [re, mirrored[0][1].times(sin)];
                for n in 2..odd / 2 + 1 {
                    pairs[k] = self.accumulate_rotated(pairs[k], mirrored[n - 1], constants, k * n);
                }
            },
        );
    }

    #[inline(always)]
    fn climb_odd(self, pairs: &mut [Complex<L, F>], constants: &[Complex<L, F>]) {
        let odd = pairs.len();
        let (spine, constants) = (pairs[0], &constants[..odd / 2]);
        let mut nodes = [spine; MAX_ODD];
        nodes[..odd].copy_from_slice(pairs);
        let mut firsts = [nodes[2][0], nodes[1][0]];
        for k in 3..odd {
            firsts[k % 2] = self.add(firsts[k % 2], nodes[k][0]);
        }
        let firsts = self.sum_and_difference(firsts[0], firsts[1]);
        pairs[0] = [self.add(spine[0], firsts[0]), self.add(spine[1], firsts[1])];
        unrolled::<L, HALF>(
            1..odd / 2 + 1,
            #[inline(always)]
            |n| {
                let sums =
                    [self.gather(&nodes, constants, n, 2), self.gather(&nodes, constants, n, 1)];
                let cosines = self.sum_and_difference(sums[0][0], sums[1][0]);
                let sines = self.sum_and_difference(sums[0][1], sums[1][1]);
                let [a, d] = self.sum_and_difference(self.add(cosines[0], spine[n % 2]), sines[0]);
                let [b, c] =
                    self.sum_and_difference(self.add(cosines[1], spine[1 - n % 2]), sines[1]);
                (pairs[n], pairs[odd - n]) = ([a, b], [c, d]);
            },
        );
    }
}

impl<L: Lanes, F: Format> Float<L, F> {
    /// What every other frequency from `first` on gives to the values `n` from the start.
    #[inline(always)]
    fn gather(
        self,
        nodes: &[Complex<L, F>; MAX_ODD],
        constants: &[Complex<L, F>],
        n: usize,
        first: usize,
    ) -> Complex<L, F> {
        let (odd, m, [re, im]) = (2 * constants.len() + 1, first * n, nodes[first]);
        let [cos, sin] = constants[m.min(odd - m) - 1];
        let mut sum = [if 2 * m > odd { -re } else { re }.times(cos), im.times(sin)];
        for later in 1..constants.len() {
            let k = first + 2 * later;
            sum = self.accumulate_rotated(sum, nodes[k], constants, k * n);
        }
        sum
    }

    #[inline(always)]
    fn sum_and_difference(self, a: F::Real<L>, b: F::Real<L>) -> [F::Real<L>; 2] {
        [self.add(a, b), self.sub(a, b)]
    }

    /// `sum` + (`x[0]`·cos θ, `x[1]`·sin θ) for θ = πm/`odd`.
    #[inline(always)]
    fn accumulate_rotated(
        self,
        sum: Complex<L, F>,
        x: Complex<L, F>,
        constants: &[Complex<L, F>],
        m: usize,
    ) -> Complex<L, F> {
        let odd = 2 * constants.len() + 1;
        let (half_turn, m) = (m / odd % 2 == 1, m % odd);
        if m == 0 {
            return [
                if half_turn { self.sub(sum[0], x[0]) } else { self.add(sum[0], x[0]) },
                sum[1],
            ];
        }
        let [cos, sin] = constants[m.min(odd - m) - 1];
        [
            self.accumulate(sum[0], x[0], cos, (2 * m > odd) != half_turn),
            self.accumulate(sum[1], x[1], sin, half_turn),
        ]
    }
}
