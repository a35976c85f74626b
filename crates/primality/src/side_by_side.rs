//! How many small tests a card should run at a time, each on a queue of its own.

use residuum_device::GpuInfo;

/// More queues than this gain nothing on an H100.
pub const MOST_SIDE_BY_SIDE: usize = 8;
/// A compute unit is kept busy by tests of so many bits in all. An H100 gains from two tests at
/// 21 million bits, and loses from two at 77 million.
const BITS_PER_UNIT: u64 = 350_000;

/// How many tests of so many `bits` fill a `card`: from 1 to [`MOST_SIDE_BY_SIDE`].
pub fn side_by_side(card: &GpuInfo, bits: u64) -> usize {
    let count = BITS_PER_UNIT * u64::from(card.compute_units) / bits.max(1);
    count.clamp(1, MOST_SIDE_BY_SIDE as u64) as usize
}
