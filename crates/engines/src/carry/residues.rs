//! The weights of the prime channels. Between a column's share and a row's, a residue is below 2q,
//! which leaves room to double it where their phases call for that.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::{Place, Weight};
use crate::channel::prime::Prime;

/// One of an engine's primes.
#[derive(Clone, Copy)]
pub(super) struct Residues<L: Lanes> {
    lanes: L,
    prime: Prime<L>,
    index: usize,
}

impl<L: Lanes> Residues<L> {
    #[inline(always)]
    pub fn new(lanes: L, index: usize, q: u32) -> Self {
        Self { lanes, prime: Prime::new(lanes, q), index }
    }

    /// A digit as a weighted word.
    #[inline(always)]
    pub fn weigh(self, digit: L::I64, weights: [&Weight<L>; 2], place: Place<L>) -> L::U32 {
        let doubling = self.lanes.u32(1).when(place.within, self.lanes.u32(0));
        self.scale(self.prime.residue(digit.low(), digit.high()), weights, doubling)
    }

    /// A word times its inverse weight, in [0, 2q).
    #[inline(always)]
    pub fn unweigh(self, word: L::U32, weights: [&Weight<L>; 2], place: Place<L>) -> L::U32 {
        self.scale(word, weights, self.lanes.u32(0).when(place.within, self.lanes.u32(1)))
    }

    #[inline(always)]
    fn scale(self, x: L::U32, [row, column]: [&Weight<L>; 2], doubling: L::U32) -> L::U32 {
        let x = self.prime.scale(x, column.primes[self.index]).shift_left(doubling);
        self.prime.scale(x, row.primes[self.index])
    }
}
