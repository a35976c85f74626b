//! Finds many leaves in a sieve: SIMD lanes divide, and then plain loads look up.

use residuum_lanes::simd::Simd;
use residuum_lanes::{I64Lanes, Lanes, Number, Scalar, U32Lanes};

use crate::divide::Dividend;
use crate::ranks::Ranks;
use crate::wheel::{self, SPAN};

/// The leaves that are divided before any is looked up.
const BATCH: usize = 256;

/// The word of a leaf times 256, plus its offset in that word. `low` is the sieve's first number.
#[inline(always)]
fn place<L: Lanes>(lanes: L, dividend: Dividend<L>, divisor: L::U32, low: u64) -> L::I64 {
    let number = dividend.over(divisor).minus(lanes.u32(low as u32));
    let word = wheel::split(lanes, number).0.shift_right(lanes.u32(3));
    number.widen().plus(word.mul_wide(lanes.u32(256 - SPAN as u32)))
}

/// A sieve in which to look up leaves. It ends below the limit of [`Dividend`].
pub struct Lookup<'a, S> {
    simd: S,
    ranks: Ranks<'a>,
    low: u64,
    places: [i64; BATCH],
}

impl<'a, S: Simd> Lookup<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, ranks: Ranks<'a>, first: u64) -> Self {
        Self { simd, ranks, low: first * SPAN, places: [0; BATCH] }
    }

    /// The sum of the ranks of `n` over each divisor.
    #[inline(always)]
    pub fn sum(&mut self, n: [u32; 3], divisors: &[u32]) -> u64 {
        let mut sum = 0;
        for divisors in divisors.chunks(BATCH) {
            for rank in self.ranks(n, divisors) {
                sum += u64::from(rank);
            }
        }
        sum
    }

    /// The sum of the ranks times a weight for each divisor, which `weight` reads from its key.
    #[inline(always)]
    pub fn weighted_sum(
        &mut self,
        n: [u32; 3],
        divisors: &[u32],
        keys: &[i16],
        weight: impl Fn(i16) -> i16,
    ) -> i64 {
        let mut sum = 0;
        let mut weights = [0; BATCH];
        for (divisors, keys) in divisors.chunks(BATCH).zip(keys.chunks(BATCH)) {
            for (slot, &key) in weights.iter_mut().zip(keys) {
                *slot = weight(key);
            }
            for (rank, &weight) in self.ranks(n, divisors).zip(&weights) {
                sum += i64::from(rank) * i64::from(weight);
            }
        }
        sum
    }

    #[inline(always)]
    fn ranks(&mut self, n: [u32; 3], divisors: &[u32]) -> impl Iterator<Item = u32> {
        let (simd, low) = (self.simd, self.low);
        let places = &mut self.places[..divisors.len()];
        if divisors.len() < S::WIDTH {
            let dividend = Dividend::new(Scalar, n);
            for (slot, &divisor) in places.iter_mut().zip(divisors) {
                *slot = place(Scalar, dividend, divisor, low);
            }
        } else {
            let dividend = Dividend::new(simd, [simd.u32(n[0]), simd.u32(n[1]), simd.u32(n[2])]);
            let whole = places.chunks_exact_mut(S::WIDTH).zip(divisors.chunks_exact(S::WIDTH));
            for (places, divisors) in whole {
                fill(simd, dividend, low, divisors, places);
            }
            // The last register overlaps the one before.
            let last = divisors.len() - S::WIDTH;
            fill(simd, dividend, low, &divisors[last..], &mut places[last..]);
        }
        let Ranks { words, before } = self.ranks;
        // Equal lengths leave one bounds check for both loads.
        let ranks = Ranks { words, before: &before[..words.len()] };
        places.iter().map(
            #[inline(always)]
            move |&place| ranks.at(place as usize >> 8, place as u8),
        )
    }
}

#[inline(always)]
fn fill<S: Simd>(simd: S, dividend: Dividend<S>, low: u64, divisors: &[u32], places: &mut [i64]) {
    let mut slots: S::Slots = bytemuck::Zeroable::zeroed();
    for (slot, &divisor) in slots.as_mut().iter_mut().zip(&divisors[..S::WIDTH]) {
        *slot = divisor.into();
    }
    let found = place(simd, dividend, simd.load(&slots).low(), low);
    places[..S::WIDTH].copy_from_slice(simd.slots(found).as_ref());
}
