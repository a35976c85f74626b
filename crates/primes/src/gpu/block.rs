//! Small pieces that several kernels share.

use residuum_lanes::record::{Global, Gpu, Pointer, Shared, Val};
use residuum_lanes::{Lanes, Number, U32Lanes};

use crate::wheel::HALF_SPAN;
use crate::wheel::RESIDUES;

/// The threads of most blocks: as many as every device allows.
pub const THREADS: u32 = 256;

/// The blocks that give a thread to each of `items`.
pub fn blocks_for(items: u64) -> u32 {
    items.div_ceil(THREADS.into()).max(1) as u32
}

/// This thread's number in a launch of blocks of [`THREADS`].
pub fn position(gpu: Gpu) -> Val<u32> {
    gpu.block() * THREADS + gpu.thread()
}

pub fn element<Space: Copy>(array: Pointer<u32, Space>, index: Val<u32>) -> Val<u32> {
    array.offset(index).load::<1>(0)[0]
}

/// The residue modulo 30 of bit `bit` of a byte.
pub fn residue(gpu: Gpu, bit: Val<u32>) -> Val<u32> {
    // The residues are odd, so their halves fit four bits each.
    let halves = RESIDUES.iter().rfold(0, |packed, residue| packed << 4 | residue >> 1);
    (gpu.u32(halves) >> (bit * 4) & 15) * 2 + 1
}

/// Runs `body` on each number that is set in half word `index` of `sieve`, counted from its start.
pub fn for_each_number(gpu: Gpu, sieve: Global<u32>, index: Val<u32>, body: impl FnOnce(Val<i64>)) {
    let left = gpu.variable(element(sieve, index));
    gpu.repeat_while(
        || !left.get().equals(gpu.u32(0)),
        || {
            let bits = left.get();
            let rest = bits & (bits - 1);
            let bit = ((bits ^ rest) - 1).count_ones();
            left.set(rest);
            let offset = (bit >> 3) * 30 + residue(gpu, bit & 7);
            body(index.mul_wide(gpu.u32(HALF_SPAN)).plus(offset.widen()));
        },
    );
}

/// The half word that holds `number`, and its bits for the numbers up to that one.
pub fn locate(gpu: Gpu, number: Val<u32>) -> (Val<u32>, Val<u32>) {
    let (byte, rest) = crate::wheel::split(gpu, number);
    let residues = RESIDUES.iter().map(|residue| 1 << residue).sum();
    let bits = (gpu.u32(residues) << (rest ^ 31)).count_ones();
    // Two shifts, since together they may reach 32.
    (byte >> 2, ((gpu.u32(1) << bits) << ((byte & 3) * 8)) - 1)
}

/// The sum of the first `count` of the `len` elements at `group`. `len` is a multiple of 4.
pub fn sum_before(gpu: Gpu, group: Shared<u32>, len: u32, count: Val<u32>) -> Val<u32> {
    let values = (0..len).step_by(4).flat_map(|at| group.load::<4>(at));
    let terms = (0..).zip(values).map(|(at, value)| value.when(gpu.u32(at).less(count), 0.into()));
    terms.fold(gpu.u32(0), |sum, term| sum + term)
}

/// The sum of `value` over the threads before this one, in a block of [`THREADS`].
pub fn exclusive_sum(gpu: Gpu, value: Val<u32>) -> Val<u32> {
    const GROUP: u32 = THREADS.isqrt();
    let (values, groups) = (gpu.shared::<u32>(THREADS), gpu.shared::<u32>(GROUP));
    let (group, member) = (gpu.thread() / GROUP, gpu.thread() % GROUP);
    values.offset(gpu.thread()).store(0, [value]);
    gpu.barrier();
    let within = sum_before(gpu, values.offset(group * GROUP), GROUP, member);
    gpu.when(member.equals(gpu.u32(GROUP - 1)), || groups.offset(group).store(0, [within + value]));
    gpu.barrier();
    within + sum_before(gpu, groups, GROUP, group)
}

/// `value`, read as signed, in 64 bits.
pub fn signed(gpu: Gpu, value: Val<u32>) -> Val<i64> {
    value.mul_wide_signed(gpu.u32(1))
}
