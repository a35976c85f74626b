//! Sums, shifts and residues of numbers that a card holds as limbs.
//!
//! A kernel takes each number as a buffer and then its start, its limbs and the pitch between the
//! members of its batch. Its last parameter is the number of the launch's first block.

use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::scan::{ScanPass, Stretch, overflow};

pub const THREADS: u32 = 256;

/// The limbs that one thread adds: one sector of a cache line.
pub const SUM_STRETCH: u32 = 4;

/// What a block of [`summary`] writes: the pieces of its sum, and then its bit length.
pub const SUMMARY_WORDS: u32 = 15;
pub const PIECE_BITS: u32 = 16;

/// One member's limbs.
#[derive(Clone, Copy)]
struct Limbs {
    limbs: Global<i64>,
    len: Val<u32>,
    pitch: Val<u32>,
}

impl Limbs {
    fn declare() -> Self {
        let limbs = Gpu.buffer::<i64>().offset(Gpu.parameter());
        Self { limbs, len: Gpu.parameter(), pitch: Gpu.parameter() }
    }

    fn of(self, member: Val<u32>) -> Self {
        Self { limbs: self.limbs.offset(member * self.pitch), ..self }
    }

    /// Zero past the last limb, which is also where an index below zero wraps round to.
    fn get(self, index: Val<u32>) -> Val<i64> {
        let is_held = index.less(self.len);
        let [limb] = self.limbs.offset(index.when(is_held, Gpu.u32(0))).load(0);
        limb.when(is_held, Gpu.i64(0))
    }
}

/// Declares the members and the first block. Runs `work` with the thread's member and its place among
/// that member's threads.
fn for_each_member(threads: Val<u32>, work: impl FnOnce(Val<u32>, Val<u32>)) {
    let members = Gpu.parameter::<u32>();
    let thread = (Gpu.block() + Gpu.parameter::<u32>()) * THREADS + Gpu.thread();
    let member = thread / threads;
    Gpu.when(member.less(members), || work(member, thread - member * threads));
}

/// Sets the first number to bits of the second, with a thread for each limb. It also takes the limb at
/// which they start, which may be below zero, the place in that, a mask for the top limb, and the members.
pub fn shift() -> Kernel {
    Kernel::record("limbs_shift", THREADS, 1, |_| {
        let [to, from] = [(); 2].map(|()| Limbs::declare());
        let ([first, place], mask) = ([(); 2].map(|()| Gpu.parameter()), Gpu.parameter::<i64>());
        for_each_member(to.len, |member, index| {
            let [low, high] = [0, 1].map(|above| from.of(member).get(index + first + above));
            let high = high.shift_left(Gpu.u32(1)).shift_left(place ^ 63);
            let limb = low.shift_right_unsigned(place) | high;
            let limb = (limb & mask).when((index + 1).equals(to.len), limb);
            to.of(member).limbs.offset(index).store(0, [limb]);
        });
    })
}

/// A pass of the sum or difference of two numbers modulo 2^(64·the result's limbs) − 1, with a thread
/// for each stretch. [`ScanPass::Spill`] stands for the pass that adds.
///
/// It takes the result, the terms, 1 to subtract, a buffer with two tables of rules by their offsets in
/// 32-bit words, the stride, and the members.
pub fn sum(pass: ScanPass) -> Kernel {
    let name = ["sum_stretches", "sum_scan", "sum_carry"][pass as usize];
    Kernel::record(name, THREADS, 1, |_| {
        let [to, a, b] = [(); 3].map(|()| Limbs::declare());
        let (subtracts, rules) = (Gpu.parameter::<u32>().equals(Gpu.u32(1)), Gpu.buffer::<u32>());
        let [read, written, stride] = [(); 3].map(|()| Gpu.parameter::<u32>());
        let count = (to.len + (SUM_STRETCH - 1)) / SUM_STRETCH;
        for_each_member(count, |member, index| {
            let first = index * SUM_STRETCH;
            let stretch = Stretch {
                limbs: to.of(member).limbs,
                range: [first, U32Lanes::min(first + SUM_STRETCH, to.len)],
                tables: [read, written].map(|table| rules.offset(table + member * count)),
                index,
                count,
            };
            match pass {
                ScanPass::Spill => add(stretch, [a.of(member), b.of(member)], subtracts),
                ScanPass::Scan => stretch.scan(stride),
                ScanPass::Carry => stretch.carry(),
            }
        });
    })
}

fn add(stretch: Stretch, terms: [Limbs; 2], subtracts: Val<bool>) {
    let [carry, all, any] = [0, -1, 0].map(|value| Gpu.variable(Gpu.i64(value)));
    Gpu.repeat(stretch.range[0], stretch.range[1], 1, |at| {
        let ([a, b], added) = (terms.map(|term| term.get(at)), carry.get());
        let limb = a.minus(b).when(subtracts, a.plus(b));
        let out = Gpu.i64(0).minus(overflow(b, a)).when(subtracts, overflow(a, limb));
        let sum = limb.plus(added);
        stretch.limbs.offset(at).store(0, [sum]);
        carry.set(out.plus(added.shift_right(Gpu.u32(63))).plus(overflow(limb, sum)));
        all.set(all.get() & sum);
        any.set(any.get() | sum);
    });
    stretch.write_rule([carry, all, any].map(|variable| variable.get()));
}

/// Each block takes `rounds` × [`THREADS`] limbs of one number, and writes their bit length and something
/// congruent to them modulo a prime below 2^61.
///
/// It takes the number, masks for its first and last limbs, the rounds, the powers of 2^64 that
/// weight each thread and then each round, and a buffer for the summaries with an offset.
pub fn summary() -> Kernel {
    Kernel::record("limbs_summary", THREADS, 1, |_| {
        let (number, masks) = (Limbs::declare(), [(); 2].map(|()| Gpu.parameter::<i64>()));
        let (rounds, powers) = (Gpu.parameter::<u32>(), Gpu.input::<i64>());
        let summaries = Gpu.buffer::<u32>().offset(Gpu.parameter());
        let (block, thread) = (Gpu.block() + Gpu.parameter::<u32>(), Gpu.thread());
        let halves = |limb: Val<i64>| [limb.low(), limb.high()];
        let power = |at| halves(powers.offset(at).load::<1>(0)[0]);

        let (shared, is_writer) =
            (Gpu.shared::<u32>(SUMMARY_WORDS), thread.less(Gpu.u32(SUMMARY_WORDS)));
        Gpu.when(is_writer, || shared.offset(thread).store(0, [Gpu.u32(0)]));
        // Each round adds less than 2^125.
        let (sum, bits) = ([(); 5].map(|()| Gpu.variable(Gpu.u32(0))), Gpu.variable(Gpu.u32(0)));
        Gpu.repeat(Gpu.u32(0), rounds, 1, |round| {
            let in_block = round * THREADS + thread;
            let index = block * rounds * THREADS + in_block;
            let limb = number.get(index);
            let limb = (limb & masks[0]).when(index.equals(Gpu.u32(0)), limb);
            let [low, high] = halves((limb & masks[1]).when((index + 1).equals(number.len), limb));
            let mut total = sum.map(|limb| limb.get());
            Gpu.add_limb_product(&mut total, &[low, high], &power(round + THREADS));
            sum.iter().zip(total).for_each(|(limb, value)| limb.set(value));

            let is_zero = |half: Val<u32>| half.equals(Gpu.u32(0));
            let zeros = (low.leading_zeros() + 32).when(is_zero(high), high.leading_zeros());
            bits.set(bits.get().when(is_zero(low | high), (in_block + 1) * 64 - zeros));
        });
        let mut weighted = [Gpu.u32(0); SUMMARY_WORDS as usize / 2];
        Gpu.add_limb_product(&mut weighted, &sum.map(|limb| limb.get()), &power(thread));

        Gpu.barrier();
        let pieces = weighted.into_iter().flat_map(|limb| [limb & 0xffff, limb >> PIECE_BITS]);
        for (at, piece) in (0..).zip(pieces) {
            shared.offset(Gpu.u32(at)).atomic_add(piece);
        }
        shared.offset(Gpu.u32(SUMMARY_WORDS - 1)).atomic_max(bits.get());
        Gpu.barrier();
        Gpu.when(is_writer, || {
            let word = shared.offset(thread).load::<1>(0);
            summaries.offset(block * SUMMARY_WORDS + thread).store(0, word);
        });
    })
}
