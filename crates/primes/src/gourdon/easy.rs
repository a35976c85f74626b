//! The easy leaves of one prime p, as look-ups in a table of π and a closed form.
//!
//! With n = x/p, the leaf of a prime q is 1 plus the number of primes r with p ≤ r ≤ n/q. So the
//! leaves count pairs (q, r) under a hyperbola, and those with q > √n are counted from the side of r,
//! where there are fewer terms. Where both sides need π(n/q), it is looked up once and counts twice.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Parameters;
use super::primes::PrimeTable;
use crate::divide::{joined, limbs, saturating};
use crate::host::Host;

/// The sum of π(n/q) over the primes q in places `first..end`, doubled from place `twice` on.
/// Kernels read it as it lies.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub n: [u32; 3],
    pub prime: u32,
    pub first: u32,
    pub twice: u32,
    pub end: u32,
    padding: u32,
}

impl Run {
    /// The places of the primes whose leaves fall in `words`, with the times that they count.
    #[inline(always)]
    pub fn within(&self, primes: &PrimeTable, words: &Range<u64>) -> [(Range<usize>, u64); 2] {
        let Range { start, end } =
            primes.dividing_into(joined(self.n), words, self.first..self.end);
        let twice = (self.twice as usize).clamp(start, end);
        [(start..twice, 1), (twice..end, 2)]
    }
}

/// The leaves of `prime` with a prime q are hard for q in this range, and easy from there to y.
/// Both ends are places among the primes.
pub fn hard_places(parameters: &Parameters, primes: &PrimeTable, prime: u64) -> Range<usize> {
    let first = primes.pi(prime.max(parameters.z() / prime));
    let last_hard = saturating(parameters.x() / u128::from(prime), prime * prime);
    first..primes.pi(last_hard).max(first)
}

/// The run of the prime in `place`, which is at most x^(1/3), and what its easy leaves add beyond.
pub fn split(parameters: &Parameters, primes: &PrimeTable, place: usize) -> (Run, i128) {
    let prime = u64::from(primes.list[place]);
    let n = parameters.x() / u128::from(prime);
    let (all, pi_over) = (primes.list.len(), |divisor: u64| primes.pi(saturating(n, divisor)));

    // The easy q are in places `easy..all`, and are taken from their own side up to place `turn`.
    let easy = hard_places(parameters, primes, prime).end;
    let root = primes.pi(n.isqrt() as u64);
    let turn = root.max(easy);
    let mut closed = (all - easy) as i128 - place as i128 * (turn - easy) as i128;
    let mut reflected = turn..turn;
    if turn < all {
        // Each r adds the number of q from place `turn` on with q ≤ n/r: all of them while r ≤ n/y.
        // Past the last r that adds any, the terms up to √n are zero, and let the two sides merge.
        let end = if root >= easy { root } else { pi_over(primes.list[turn].into()) };
        let end = end.max(place + 1);
        reflected = pi_over(parameters.y()).clamp(place + 1, end)..end;
        closed += pi_over(prime).saturating_sub(turn) as i128;
        closed += (reflected.start - place - 1) as i128 * (all - turn) as i128;
        closed -= reflected.len() as i128 * turn as i128;
    }
    let places = match root >= easy {
        true => [easy.min(reflected.start), easy.max(reflected.start), turn],
        false => [reflected.start, reflected.end, reflected.end],
    };
    let [first, twice, end] = places.map(|place| place as u32);
    (Run { n: limbs(n), prime: prime as u32, first, twice, end, padding: 0 }, closed)
}

/// The runs of the primes in `places`, and the sum of their closed forms.
pub fn split_all(
    parameters: &Parameters,
    primes: &PrimeTable,
    places: Range<usize>,
    host: &Host,
) -> (Vec<Run>, i128) {
    const PART: usize = 1 << 13;
    let mut runs = vec![Run::zeroed(); places.len()];
    let fill = |(first, runs): (usize, &mut [Run])| {
        let split = (first..).map(|place| split(parameters, primes, place));
        let store = |(slot, (run, closed)): (&mut Run, _)| {
            *slot = run;
            closed
        };
        runs.iter_mut().zip(split).map(store).sum::<i128>()
    };
    let parts = places.step_by(PART).zip(runs.chunks_mut(PART));
    let closed = host.map(parts, fill).into_iter().sum();
    (runs, closed)
}
