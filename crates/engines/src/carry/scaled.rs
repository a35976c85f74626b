//! The `fft` engine's [`emit`](super::Carrier::emit) and [`weigh`](super::Carrier::weigh) in one
//! step, with 15 operations for their 22.
//!
//! Where the phases of a row and a column pass the length, the word starts a bit earlier than their
//! starts add up to, and weighs half their weights' product. Here its digit is halved instead, by
//! rounding to halves. Then weights are plain products, and bases depend on the column alone.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::floats::ROUNDER;

/// What a column brings.
#[derive(Clone, Copy)]
pub struct Column<L: Lanes> {
    /// Its shares of the inverse weight, and of twice the weight.
    pub shares: [L::F64; 2],
    /// The base of its word in the first row, and the reciprocal.
    pub base: [L::F64; 2],
    /// The length less the phase of the next column.
    pub room: L::U32,
}

/// What a row brings.
#[derive(Clone, Copy)]
pub struct Row<L: Lanes> {
    /// Its shares of the inverse weight and of the weight.
    pub shares: [L::F64; 2],
    pub phase: L::U32,
}

/// The state between two words of a run.
#[derive(Clone, Copy)]
pub struct Run<L: Lanes> {
    lanes: L,
    /// What rounds the next word, to wholes or to halves.
    rounder: L::F64,
    /// The carry into it, on its scale.
    carry: L::F64,
}

impl<L: Lanes> Run<L> {
    /// Starts at a column whose phase leaves this `room`.
    #[inline(always)]
    pub fn new(lanes: L, row: &Row<L>, room: L::U32, carry: L::I64) -> Self {
        let rounder = rounder(lanes, row, room);
        Self { lanes, rounder, carry: carry.plus(rounder.bits()).as_float_bits().minus(rounder) }
    }

    /// Takes a product's word to the next factor's.
    #[inline(always)]
    pub fn step(&mut self, word: L::F64, row: &Row<L>, column: &Column<L>) -> (L::F64, Risk<L>) {
        let inverse = row.shares[0].times(column.shares[0]);
        let coefficient = word.mul_add(inverse, self.rounder).minus(self.rounder);
        let error = word.mul_add(inverse, -coefficient).bits() & self.lanes.i64(i64::MAX);
        let (risk, sum) = (Risk(error.minus(self.rounder.bits())), coefficient.plus(self.carry));

        self.rounder = rounder(self.lanes, row, column.room);
        self.carry = sum.mul_add(column.base[1], self.rounder).minus(self.rounder);
        let digit = (-self.carry).mul_add(column.base[0], sum);
        (digit.times(row.shares[1].times(column.shares[1])), risk)
    }

    #[inline(always)]
    pub fn carry_out(self) -> L::I64 {
        self.carry.plus(self.rounder).bits().minus(self.rounder.bits())
    }
}

#[inline(always)]
fn rounder<L: Lanes>(lanes: L, row: &Row<L>, room: L::U32) -> L::F64 {
    lanes.f64(ROUNDER).when(row.phase.less(room), lanes.f64(ROUNDER / 2.0))
}

/// A round-off's bits less those of its rounder, which undoes the halving.
#[derive(Clone, Copy)]
pub struct Risk<L: Lanes>(L::I64);

impl<L: Lanes> Risk<L> {
    #[inline(always)]
    pub fn none(lanes: L) -> Self {
        Self(lanes.i64(0).minus(lanes.f64(ROUNDER).bits()))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(other.0.when(self.0.less(other.0), self.0))
    }

    /// As [`super::risk_fraction`] takes it.
    #[inline(always)]
    pub fn word(self, lanes: L) -> L::U32 {
        // Undoing the halving of a NaN carries into the sign.
        self.0.plus(lanes.f64(ROUNDER).bits()).high().min(lanes.u32(u32::MAX >> 1))
    }
}
