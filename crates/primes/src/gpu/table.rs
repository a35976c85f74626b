//! A table of π on the device: each half word of a sieve beside the count of the bits before it.

use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{Lanes, Number};

use super::block::{THREADS, element, exclusive_sum, locate, position};
use super::sieve_kernels::own_halves;
use crate::ranks::Ranks;

/// The bits set in `table` for numbers up to `number`.
pub fn rank(gpu: Gpu, table: Global<u32>, number: Val<u32>) -> Val<u32> {
    let (half, mask) = locate(gpu, number);
    let [bits, before] = table.cast::<i64>().offset(half).cast::<u32>().load(0);
    before + (bits & mask).count_ones()
}

/// A device's table of π, from the host's.
pub fn entries(ranks: Ranks<'_>) -> Vec<u32> {
    let entry = |(&bits, &before): (&u64, &u32)| {
        [bits as u32, before, (bits >> 32) as u32, before + (bits as u32).count_ones()]
    };
    ranks.words.iter().zip(ranks.before).flat_map(entry).collect()
}

/// Makes the table of a window whose runs have been counted.
pub fn kernel() -> Kernel {
    Kernel::record("make_table", THREADS, 0, |gpu| {
        let (window, len) = (gpu.input::<u32>(), gpu.parameter::<u32>());
        let (counts, table) = (gpu.input::<u32>(), gpu.buffer::<u32>());
        let earlier = gpu.variable(gpu.u32(0));
        gpu.repeat(gpu.thread(), gpu.block(), THREADS, |run| {
            earlier.set(earlier.get() + element(counts, run));
        });
        let base = gpu.shared::<u32>(1);
        let all_earlier = exclusive_sum(gpu, earlier.get()) + earlier.get();
        gpu.when(gpu.thread().equals(gpu.u32(THREADS - 1)), || base.store(0, [all_earlier]));

        let halves = own_halves(gpu, window, len);
        let own = halves.iter().fold(gpu.u32(0), |count, half| count + half.count_ones());
        let mut before = exclusive_sum(gpu, own) + element(base, gpu.u32(0));
        let entries = table.offset(position(gpu) * 16);
        for (at, &[first, second]) in (0..).step_by(4).zip(halves.as_chunks().0) {
            let between = before + first.count_ones();
            entries.store(at, [first, before, second, between]);
            before = between + second.count_ones();
        }
    })
}
