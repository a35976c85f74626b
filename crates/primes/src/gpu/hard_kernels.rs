//! The kernels of D.
//!
//! A block holds one segment in shared memory, under a tree of counters, and takes it through a
//! batch of stages. Segments know nothing of each other: each writes a count and a weight for every
//! stage, and a second kernel joins those as [`Tally`](crate::gourdon::Tally) does.

use residuum_lanes::record::{Global, Gpu, Kernel, Shared, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::block::{self, element, exclusive_sum, locate, residue, signed, sum_before};
use super::easy::Primes;
use super::quotient::{Divider, Limbs, remainder, saturating};
use super::sizes::BlockSizes;
use super::totals::{Slots, Total};
use crate::gourdon::{PATTERN_PRIMES, PRESIEVED};
use crate::wheel::HALF_SPAN;
use crate::wheel::first_multiple;

/// The threads of a block, and the stages of a launch: each thread prepares one.
pub const BATCH: u32 = 128;
/// Eight threads, one for each bit, cross off in each slice of the segment.
const SLICES: u32 = BATCH / 8;
/// The fan-out of the tree of counters, on its two lowest levels.
pub const FAN: u32 = 8;
/// The segments that a thread of the joining kernel takes.
const JOINED: u32 = 16;
pub const MOST_SEGMENTS: u32 = JOINED * block::THREADS;
/// The words of a stage's record in shared memory, and the places of its count and its weight.
const RECORD: u32 = 12;
const COUNT: u32 = 10;
const WEIGHT: u32 = 11;

pub fn shared_bytes(halves: u32) -> u32 {
    4 * (halves + halves / FAN + halves / (FAN * FAN) + SLICES + BATCH * RECORD)
}

pub fn all(sizes: &BlockSizes, divider: Divider) -> [Kernel; 3] {
    [start(), stages(sizes.hard_halves, divider), join()]
}

/// Copies the presieved pattern into the segments, which lie end to end, and zeros from `len` on.
fn start() -> Kernel {
    Kernel::record("hard_start", block::THREADS, 0, |gpu| {
        let (segments, pattern) = (gpu.buffer::<u32>(), gpu.input::<u32>());
        let (phase, len, index) = (gpu.parameter(), gpu.parameter(), block::position(gpu));
        let bits = element(pattern, (index + phase) % PATTERN_PRIMES.iter().product::<u32>());
        segments.offset(index).store(0, [bits.when(index.less(len), gpu.u32(0))]);
    })
}

/// A segment and its three levels of counters.
#[derive(Clone, Copy)]
struct Tree {
    gpu: Gpu,
    bits: Shared<u32>,
    low: Shared<u32>,
    middle: Shared<u32>,
    top: Shared<u32>,
    /// The half words of a slice, which has one counter at the top.
    slice: u32,
}

impl Tree {
    /// Loads `len` half words, a multiple of [`FAN`], into room for `halves`.
    fn load(gpu: Gpu, halves: u32, from: Global<u32>, len: Val<u32>) -> Self {
        let lens = [halves, halves / FAN, halves / (FAN * FAN), SLICES];
        let [bits, low, middle, top] = lens.map(|len| gpu.shared::<u32>(len));
        let slice = halves / SLICES;
        for (level, len) in [(middle, lens[2]), (top, SLICES)] {
            let clear = |at| level.offset(at).store(0, [gpu.u32(0)]);
            gpu.repeat(gpu.thread(), gpu.u32(len), BATCH, clear);
        }
        gpu.barrier();
        gpu.repeat(gpu.thread(), len / FAN, BATCH, |group| {
            let halves: [_; FAN as usize] = from.offset(group * FAN).load(0);
            let count = halves.iter().fold(gpu.u32(0), |count, half| count + half.count_ones());
            bits.offset(group * FAN).store(0, halves);
            low.offset(group).store(0, [count]);
            middle.offset(group / FAN).atomic_add(count);
            top.offset(group / (slice / FAN)).atomic_add(count);
        });
        Self { gpu, bits, low, middle, top, slice }
    }

    /// Each thread writes just what it read, since barriers do not order global memory.
    fn save(self, to: Global<u32>, len: Val<u32>) {
        self.gpu.repeat(self.gpu.thread() * FAN, len, FAN * BATCH, |at| {
            to.offset(at).store(0, self.bits.offset(at).load::<{ FAN as usize }>(0));
        });
    }

    /// The bits set for numbers up to `number`.
    fn rank(self, number: Val<u32>) -> Val<u32> {
        let (gpu, (half, mask)) = (self.gpu, locate(self.gpu, number));
        let siblings = |level: Shared<u32>, index: Val<u32>, len: u32| {
            sum_before(gpu, level.offset(index & !(len - 1)), len, index % len)
        };
        let group: [_; FAN as usize] = self.bits.offset(half & !(FAN - 1)).load(0);
        let whole = (0..FAN - 1)
            .zip(group)
            .map(|(at, bits)| bits.count_ones().when(gpu.u32(at).less(half % FAN), gpu.u32(0)));
        whole.fold((element(self.bits, half) & mask).count_ones(), |sum, count| sum + count)
            + siblings(self.low, half / FAN, FAN)
            + siblings(self.middle, half / (FAN * FAN), self.slice / (FAN * FAN))
            + sum_before(gpu, self.top, SLICES, half / self.slice)
    }

    fn total(self) -> Val<u32> {
        sum_before(self.gpu, self.top, SLICES, self.gpu.u32(SLICES))
    }

    /// This thread's first hit of `prime`, as a place among the segment's bits.
    fn first_hit(self, prime: Val<u32>, phase: Val<u32>) -> Val<u32> {
        let (gpu, start) = (self.gpu, self.gpu.thread() / 8 * (4 * self.slice));
        let class = residue(gpu, gpu.thread() % 8);
        let (byte, bit) = first_multiple(gpu, prime, class, (phase + start) % prime);
        (start + byte) * 8 + bit
    }

    /// Crosses off this thread's hits in the first `len` half words.
    fn cross(self, prime: Val<u32>, first_hit: Val<u32>, len: Val<u32>) {
        let (gpu, slice) = (self.gpu, self.gpu.thread() / 8);
        let end = ((slice + 1) * self.slice).min(len) * 32;
        let (at, change) = (gpu.variable(first_hit), gpu.variable(gpu.u32(0)));
        gpu.repeat_while(
            || at.get().less(end),
            || {
                let (half, mask) = (at.get() >> 5, gpu.u32(1) << (at.get() & 31));
                let old = self.bits.offset(half).atomic_and(mask ^ u32::MAX);
                gpu.when(!(old & mask).equals(gpu.u32(0)), || {
                    self.low.offset(half / FAN).atomic_add(gpu.u32(u32::MAX));
                    self.middle.offset(half / (FAN * FAN)).atomic_add(gpu.u32(u32::MAX));
                    change.set(change.get() - 1);
                });
                at.set(at.get() + prime * 8);
            },
        );
        gpu.when(!change.get().equals(gpu.u32(0)), || {
            self.top.offset(slice).atomic_add(change.get());
        });
    }
}

/// The place, from `start` to `end`, of the first of the ascending `numbers` that is above `bound`.
fn above(gpu: Gpu, numbers: Global<u32>, [start, end]: [Val<u32>; 2], bound: Val<u32>) -> Val<u32> {
    let (low, high) = (gpu.variable(start), gpu.variable(end));
    gpu.repeat_while(
        || low.get().less(high.get()),
        || {
            let middle = low.get() + (high.get() - low.get()) / 2;
            let is_above = bound.less(element(numbers, middle));
            low.set(low.get().when(is_above, middle + 1));
            high.set(middle.when(is_above, high.get()));
        },
    );
    low.get()
}

/// The sign of the leaf of the composite in `place`, at the prime in place `rank`; or 0.
fn weight(gpu: Gpu, keys: Global<u32>, place: Val<u32>, rank: Val<u32>) -> Val<u32> {
    let key = element(keys, place / 2) >> (place % 2 * 16) & 0xffff;
    let is_positive = key.less(gpu.u32(0x8000));
    let least_factor = key.when(is_positive, gpu.u32(0x1_0000) - key);
    gpu.u32(1).when(is_positive, gpu.u32(u32::MAX)).when(rank.less(least_factor), gpu.u32(0))
}

fn stages(halves: u32, divider: Divider) -> Kernel {
    Kernel::record("hard_leaves", BATCH, 0, |gpu| {
        let (primes, totals) = (Primes::declare(gpu), Slots::declare(gpu));
        let [composites, keys, stages] = [(); 3].map(|()| gpu.input::<u32>());
        let (segments, rows) = (gpu.buffer::<u32>(), gpu.buffer::<u32>());
        let [first_half, end_half] = [(); 2].map(|()| gpu.parameter::<i64>());
        let [len, first_stage, batch] = [(); 3].map(|()| gpu.parameter::<u32>());

        let segment = segments.offset(gpu.block() * len);
        let first_half = first_half.plus((gpu.block() * len).widen());
        let next_half = first_half.plus(len.widen());
        let edges = [first_half, next_half.when(next_half.less(end_half), end_half)];
        let [low, high] = edges.map(|half| half.times(gpu.i64(HALF_SPAN.into())));
        let tree = Tree::load(gpu, halves, segment, len);

        let records = gpu.shared::<u32>(BATCH * RECORD);
        let own_record = records.offset(gpu.thread() * RECORD);
        gpu.when(gpu.thread().less(batch), || {
            let stage = stages.offset((first_stage + gpu.thread()) * 8);
            let [n0, n1, n2, prime, first, end, tier_first, tier_end] = stage.load(0);
            let n: Limbs = [n0, n1, n2];
            let [first, end] = primes.dividing_into(gpu, n, [low, high], [first, end]);
            let last = above(gpu, composites, [tier_first, tier_end], saturating(gpu, n, low));
            let start = above(gpu, composites, [tier_first, last], saturating(gpu, n, high));
            let phase = remainder(gpu, first_half.shift_left(gpu.u32(2)), prime);
            own_record.store(0, [n0, n1, n2, prime, first, end, start, last]);
            own_record.store(8, [phase, gpu.u32(0), gpu.u32(0), end - first]);
        });
        gpu.barrier();

        let sum = gpu.variable(gpu.i64(0));
        gpu.repeat(gpu.u32(0), batch, 1, |stage| {
            let record = records.offset(stage * RECORD);
            let [n0, n1, n2, prime, first, end, start, last] = record.load(0);
            let first_hit = tree.first_hit(prime, element(record, gpu.u32(8)));
            // Where leaves are few, the first warp has the primes and the last the composites.
            let (first, start) = (first + gpu.thread(), start + (gpu.thread() ^ (BATCH - 32)));
            gpu.when(first.less(end) | start.less(last), || {
                let over = divider.of(gpu, [n0, n1, n2]);
                let rank = |divisor| tree.rank(over(divisor) - low.low());
                gpu.repeat(first, end, BATCH, |place| {
                    sum.set(sum.get().plus(rank(element(primes.list, place)).widen()));
                });
                let signs = gpu.variable(gpu.u32(0));
                gpu.repeat(start, last, BATCH, |place| {
                    let sign = weight(gpu, keys, place, first_stage + stage + PRESIEVED as u32);
                    sum.set(sum.get().plus(rank(element(composites, place)).mul_wide_signed(sign)));
                    signs.set(signs.get() + sign);
                });
                gpu.when(!signs.get().equals(gpu.u32(0)), || {
                    record.offset(gpu.u32(WEIGHT)).atomic_add(signs.get());
                });
            });
            gpu.when(gpu.thread().equals(gpu.u32(32)), || record.store(COUNT, [tree.total()]));
            gpu.barrier();
            tree.cross(prime, first_hit, len);
            gpu.barrier();
        });

        tree.save(segment, len);
        gpu.when(gpu.thread().less(batch), || {
            let row = rows.offset((gpu.thread() * MOST_SEGMENTS + gpu.block()) * 2);
            row.store(0, own_record.load::<2>(COUNT));
        });
        totals.add(gpu, Total::Sum, sum.get());
    })
}

/// Joins the segments of a pass, with a block for each stage of a batch.
fn join() -> Kernel {
    Kernel::record("hard_join", block::THREADS, 0, |gpu| {
        let (rows, results, totals) =
            (gpu.input::<u32>(), gpu.buffer::<u32>(), Slots::declare(gpu));
        let [segments, first_stage] = [(); 2].map(|()| gpu.parameter::<u32>());
        let row = rows.offset(gpu.block() * (2 * MOST_SEGMENTS));
        let [count, weight] = [(); 2].map(|()| gpu.variable(gpu.u32(0)));
        let (sum, first) = (gpu.variable(gpu.i64(0)), gpu.thread() * JOINED);
        gpu.repeat(first, (first + JOINED).min(segments), 1, |segment| {
            let [next_count, next_weight] = row.offset(segment * 2).load(0);
            sum.set(sum.get().plus(count.get().mul_wide_signed(next_weight)));
            count.set(count.get() + next_count);
            weight.set(weight.get() + next_weight);
        });
        let before = exclusive_sum(gpu, count.get());
        totals.add(
            gpu,
            Total::Sum,
            sum.get().plus(before.widen().times(signed(gpu, weight.get()))),
        );
        gpu.when(first.less(segments), || {
            let result = results.offset((first_stage + gpu.block()) * 2);
            result.atomic_add(count.get());
            result.offset(gpu.u32(1)).atomic_add(weight.get());
        });
    })
}
