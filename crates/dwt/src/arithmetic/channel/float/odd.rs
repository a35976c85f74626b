//! The [odd-radix stage](crate::arithmetic::channel::odd) of floats.
//!
//! The 2·`ODD` values are two real sequences of `ODD`: those at the even places, and those `ODD`
//! places on. With E and O their spectra, node k is E_k + (−1)^k·O_k, and the cyclic branch is E_0
//! and O_0. One is made after the other, and every result is stored at once, so little is spilled.
//! A spectrum of 15 is taken as 3 × 5 (Good and Thomas), with 75 operations for 119.
//!
//! Below x^2m + 1, the angles are π/2 + πk/`ODD` for k on both sides of 0. The quarter turn changes
//! the sign of every other two values, and makes that node E_k + i·(−1)^k·O_k.

use std::ops::Neg;

use residuum_lanes::{Lanes, Number};

use super::{Complex, Float};
use crate::arithmetic::channel::format::Format;
use crate::arithmetic::channel::odd::{HALF, OddStage, Pairs};
use crate::arithmetic::channel::{Channel, Pair, unrolled};
use crate::arithmetic::precise::root_of_unity;
use crate::arithmetic::tree::Turn;

/// cos θ and sin θ for θ = πm/`odd` in the first quadrant, at index m − 1.
pub fn odd_constants(odd: u32) -> Vec<[f64; 2]> {
    let denominator = 2 * u64::from(odd);
    (1..=denominator / 4).map(|numerator| root_of_unity(Turn { numerator, denominator })).collect()
}

impl<L: Lanes, F: Format> OddStage for Float<L, F> {
    type Constant = Complex<L, F>;

    #[inline(always)]
    fn odd_stage<const FORWARD: bool, const CYCLIC: bool, const ODD: usize>(
        self,
        pairs: &mut impl Pairs<F::Real<L>>,
        constants: &[Complex<L, F>],
    ) {
        let spectra = Spectra::<L, F, CYCLIC, ODD> { channel: self, constants };
        if FORWARD { spectra.forward(pairs) } else { spectra.inverse(pairs) }
    }
}

/// The frequencies of a real sequence up to half its length. The first has only a real part.
type Spectrum<V> = [Pair<V>; HALF + 1];

/// The real Fourier transforms whose lengths divide `ODD`.
#[derive(Clone, Copy)]
struct Spectra<'a, L: Lanes, F: Format, const CYCLIC: bool, const ODD: usize> {
    channel: Float<L, F>,
    constants: &'a [Complex<L, F>],
}

impl<
    V: Number<L> + Neg<Output = V>,
    L: Lanes,
    F: Format<Real<L> = V>,
    const CYCLIC: bool,
    const ODD: usize,
> Spectra<'_, L, F, CYCLIC, ODD>
{
    /// The node that has the frequency 0 of both sequences.
    const REAL_NODE: usize = if CYCLIC { 0 } else { ODD / 2 };

    /// Takes `ODD` pairs of the whole to one pair of each top node.
    #[inline(always)]
    fn forward(self, pairs: &mut impl Pairs<V>) {
        let (c, mut even) = (self.channel, [[pairs.get(0, 0); 2]; HALF + 1]);
        self.analyse(
            Self::sequence(pairs, 0),
            #[inline(always)]
            |k, z| even[k] = z,
        );
        self.analyse(
            Self::sequence(pairs, 1),
            #[inline(always)]
            |k, [re, im]| {
                let own = even[k];
                if k == 0 {
                    return pairs.set_pair(Self::REAL_NODE, [own[0], re]);
                }
                // Past the middle a frequency is the conjugate of its mirror.
                let [re, im] = if k % 2 == 0 { [re, im] } else { [-re, -im] };
                if CYCLIC {
                    pairs.set_pair(k, [c.add(own[0], re), c.add(own[1], im)]);
                    pairs.set_pair(ODD - k, [c.sub(own[0], re), c.sub(im, own[1])]);
                } else {
                    pairs.set_pair(ODD / 2 + k, [c.sub(own[0], im), c.add(own[1], re)]);
                    pairs.set_pair(ODD / 2 - k, [c.add(own[0], im), c.sub(re, own[1])]);
                }
            },
        );
    }

    /// The transpose of [`forward`](Self::forward).
    #[inline(always)]
    fn inverse(self, pairs: &mut impl Pairs<V>) {
        let c = self.channel;
        let (mut even, mut other) = (
            [[pairs.get(Self::REAL_NODE, 0); 2]; HALF + 1],
            [[pairs.get(Self::REAL_NODE, 1); 2]; HALF + 1],
        );
        for k in 1..ODD / 2 + 1 {
            let nodes = if CYCLIC { [k, ODD - k] } else { [ODD / 2 + k, ODD / 2 - k] };
            let (near, far) = (pairs.get_pair(nodes[0]), pairs.get_pair(nodes[1]));
            let [re, im] = if CYCLIC {
                [c.sub(near[0], far[0]), c.add(near[1], far[1])]
            } else {
                [c.add(near[1], far[1]), c.sub(far[0], near[0])]
            };
            even[k] = [c.add(near[0], far[0]), c.sub(near[1], far[1])];
            other[k] = if k % 2 == 0 { [re, im] } else { [-re, -im] };
        }
        unrolled::<L, 2, 1>(
            0..2,
            #[inline(always)]
            |which| {
                self.synthesise(
                    [&even, &other][which],
                    #[inline(always)]
                    |n, value| {
                        let (pair, part) = Self::place(which, n);
                        pairs.set(pair, part, Self::signed(pair, part, value));
                    },
                );
            },
        );
    }

    /// The pair and part that hold value `n` of a sequence.
    #[inline(always)]
    fn place(sequence: usize, n: usize) -> (usize, usize) {
        (2 * n % ODD, (2 * n / ODD + sequence) % 2)
    }

    /// The value in this pair and part, with the sign that the quarter turn gives it.
    #[inline(always)]
    fn signed(pair: usize, part: usize, value: V) -> V {
        if CYCLIC || (pair + ODD * part) % 4 < 2 { value } else { -value }
    }

    #[inline(always)]
    fn sequence(pairs: &mut impl Pairs<V>, which: usize) -> [V; ODD] {
        let mut values = [pairs.get(0, which); ODD];
        unrolled::<L, ODD, 1>(
            0..ODD,
            #[inline(always)]
            |n| {
                let (pair, part) = Self::place(which, n);
                values[n] = Self::signed(pair, part, pairs.get(pair, part));
            },
        );
        values
    }

    /// Gives each frequency of `x` to `take`.
    #[inline(always)]
    fn analyse(self, x: [V; ODD], mut take: impl FnMut(usize, Pair<V>)) {
        if const { ODD != 15 } {
            return self.analyse_directly(x, take);
        }
        // Three sequences of five: the sums of three, and the parts of their frequency 1.
        let (c, mut fives) = (self.channel, [[x[0]; 5]; 3]);
        unrolled::<L, 5, 1>(
            0..5,
            #[inline(always)]
            |n| {
                let three = [x[3 * n], x[(3 * n + 5) % 15], x[(3 * n + 10) % 15]];
                self.analyse_directly(
                    three,
                    #[inline(always)]
                    |k, z| match k {
                        0 => fives[0][n] = z[0],
                        _ => [fives[1][n], fives[2][n]] = z,
                    },
                );
            },
        );
        // A frequency that is a modulo 3 and b modulo 5 is 10a + 6b.
        let mut real = [[x[0]; 2]; 3];
        self.analyse_directly(
            fives[0],
            #[inline(always)]
            |k, z| {
                let (k, z) = mirrored(6 * k, z);
                take(k, z);
            },
        );
        self.analyse_directly(
            fives[1],
            #[inline(always)]
            |k, z| real[k] = z,
        );
        self.analyse_directly(
            fives[2],
            #[inline(always)]
            |k, [re, im]| {
                let [a, b] = real[k];
                if k == 0 {
                    return take(5, [a, -re]);
                }
                let (above, z) = mirrored(10 + 6 * k, [c.sub(a, im), c.add(b, re)]);
                take(above, z);
                let (below, z) = mirrored(10 + 9 * k, [c.add(a, im), c.sub(re, b)]);
                take(below, z);
            },
        );
    }

    /// The transpose of [`analyse`](Self::analyse).
    #[inline(always)]
    fn synthesise(self, spectrum: &Spectrum<V>, mut take: impl FnMut(usize, V)) {
        if const { ODD != 15 } {
            return self.synthesise_directly::<ODD>(spectrum, take);
        }
        let (c, [mut sums, mut real, mut imaginary]) = (self.channel, [*spectrum; 3]);
        [real[0][0], imaginary[0][0]] = frequency(spectrum, 10);
        for k in 1..3 {
            let (above, below) = (frequency(spectrum, 10 + 6 * k), frequency(spectrum, 10 + 9 * k));
            sums[k] = frequency(spectrum, 6 * k);
            real[k] = [c.add(above[0], below[0]), c.sub(above[1], below[1])];
            imaginary[k] = [c.add(above[1], below[1]), c.sub(below[0], above[0])];
        }
        let mut threes = [*spectrum; 5];
        self.synthesise_directly::<5>(
            &sums,
            #[inline(always)]
            |n, value| threes[n][0][0] = value,
        );
        self.synthesise_directly::<5>(
            &real,
            #[inline(always)]
            |n, value| threes[n][1][0] = value,
        );
        self.synthesise_directly::<5>(
            &imaginary,
            #[inline(always)]
            |n, value| threes[n][1][1] = value,
        );
        unrolled::<L, 5, 1>(
            0..5,
            #[inline(always)]
            |n| {
                self.synthesise_directly::<3>(
                    &threes[n],
                    #[inline(always)]
                    |m, value| take((3 * n + 5 * m) % 15, value),
                );
            },
        );
    }

    #[inline(always)]
    fn analyse_directly<const N: usize>(self, x: [V; N], mut take: impl FnMut(usize, Pair<V>)) {
        let (c, mut sum, mut folded) = (self.channel, x[0], [[x[0]; 2]; HALF + 1]);
        for n in 1..N / 2 + 1 {
            folded[n] = [c.add(x[n], x[N - n]), c.sub(x[n], x[N - n])];
            sum = c.add(sum, folded[n][0]);
        }
        take(0, [sum; 2]);
        unrolled::<L, N, 2>(
            1..N / 2 + 1,
            #[inline(always)]
            |k| take(k, self.rotated_sums::<N>(&folded, k)),
        );
    }

    #[inline(always)]
    fn synthesise_directly<const N: usize>(
        self,
        spectrum: &Spectrum<V>,
        mut take: impl FnMut(usize, V),
    ) {
        let (c, mut sum) = (self.channel, spectrum[0][0]);
        for z in &spectrum[1..N / 2 + 1] {
            sum = c.add(sum, z[0]);
        }
        take(0, sum);
        unrolled::<L, N, 2>(
            1..N / 2 + 1,
            #[inline(always)]
            |n| {
                let [cosines, sines] = self.rotated_sums::<N>(spectrum, n);
                take(n, c.add(cosines, sines));
                take(N - n, c.sub(cosines, sines));
            },
        );
    }

    /// The sums over n of `x[n][0]`·cos θ and of `x[n][1]`·sin θ, for θ = 2π·n·`k`/`N`.
    #[inline(always)]
    fn rotated_sums<const N: usize>(self, x: &Spectrum<V>, k: usize) -> Pair<V> {
        let (c, ([cos, sin], obtuse)) = (self.channel, self.root::<N>(k));
        let mut sums = [c.accumulate(x[0][0], x[1][0], cos, obtuse), x[1][1].times(sin)];
        for (n, x) in x[..=N / 2].iter().enumerate().skip(2) {
            let turn = n * k % N;
            if turn == 0 {
                sums[0] = c.add(sums[0], x[0]);
            } else {
                let ([cos, sin], obtuse) = self.root::<N>(turn.min(N - turn));
                sums = [
                    c.accumulate(sums[0], x[0], cos, obtuse),
                    c.accumulate(sums[1], x[1], sin, 2 * turn > N),
                ];
            }
        }
        sums
    }

    /// |cos θ| and sin θ for θ = 2π·`turn`/`N` below π, and whether the cosine is negative.
    #[inline(always)]
    fn root<const N: usize>(self, turn: usize) -> (Pair<V>, bool) {
        let m = 2 * turn * (ODD / N);
        (self.constants[m.min(ODD - m) - 1], 2 * m > ODD)
    }
}

/// Frequency `k` of 15 values as one that a spectrum holds.
#[inline(always)]
fn mirrored<V: Neg<Output = V>>(k: usize, [re, im]: Pair<V>) -> (usize, Pair<V>) {
    if k % 15 <= HALF { (k % 15, [re, im]) } else { (15 - k % 15, [re, -im]) }
}

/// Any frequency of 15 values.
#[inline(always)]
fn frequency<V: Copy + Neg<Output = V>>(spectrum: &Spectrum<V>, k: usize) -> Pair<V> {
    mirrored(k, spectrum[(k % 15).min(15 - k % 15)]).1
}
