//! The kernels of the plain sieve. No prime keeps state, so all the blocks of a window are alike.

use residuum_lanes::record::{Gpu, Kernel, Pointer, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::block::{THREADS, element, for_each_number, position, residue};
use super::quotient::remainder;
use super::sizes::BlockSizes;
use super::totals::{Slots, Total};
use crate::sieve::LARGE;
use crate::wheel::{RESIDUES, first_multiple};

/// The primes of each pattern. One costs a load for each half word, where a prime costs 32/p atomics.
pub const PATTERNS: [&[u32]; 7] = [
    &[7, 11, 13, 17],
    &[19, 23, 29],
    &[31, 37, 41],
    &[43, 47, 53],
    &[59, 61, 67],
    &[71, 73],
    &[79, 83],
];
/// The threads that share a prime that has many hits: four for each bit.
const TEAM: u32 = 32;
/// The half words that one block counts.
pub const COUNTED: u32 = 8 * THREADS;

pub fn all(sizes: &BlockSizes) -> [Kernel; 4] {
    [phases(), cross(sizes), large(), count()]
}

/// Crosses off bit `bit` of byte `byte` and of every `step`th byte after it, below byte `end`.
fn cross_off<Space: Copy>(
    gpu: Gpu,
    sieve: Pointer<u32, Space>,
    (byte, bit): (Val<u32>, Val<u32>),
    step: Val<u32>,
    end: Val<u32>,
) {
    let (at, step, end) = (gpu.variable(byte * 8 + bit), step * 8, end * 8);
    gpu.repeat_while(
        || at.get().less(end),
        || {
            let place = at.get();
            sieve.offset(place >> 5).atomic_and((gpu.u32(1) << (place & 31)) ^ u32::MAX);
            at.set(place + step);
        },
    );
}

/// Puts the window's first byte, modulo each listed prime, beside that prime.
fn phases() -> Kernel {
    Kernel::record("sieve_phases", THREADS, 0, |gpu| {
        let (pairs, len) = (gpu.buffer::<u32>(), gpu.parameter::<u32>());
        let first_byte = gpu.parameter::<i64>();
        gpu.when(position(gpu).less(len), || {
            let pair = pairs.offset(position(gpu) * 2);
            let [prime] = pair.load(0);
            pair.store(1, [remainder(gpu, first_byte, prime)]);
        });
    })
}

/// Sieves a segment for each block in shared memory, with the patterns and the listed primes.
fn cross(&BlockSizes { sieve_threads: threads, sieve_halves: halves, .. }: &BlockSizes) -> Kernel {
    Kernel::record("sieve_cross", threads, if threads > THREADS { 2 } else { 0 }, |gpu| {
        let (output, len) = (gpu.buffer::<u32>(), gpu.parameter::<u32>());
        let (pairs, patterns) = (gpu.input::<u32>(), gpu.input::<u32>());
        let (frequent, listed) = (gpu.parameter::<u32>(), gpu.parameter::<u32>());
        let (segment, start) = (gpu.shared::<u32>(halves), gpu.block() * halves);

        let mut offset = 0;
        let patterns = PATTERNS.map(|primes| {
            let (period, phase) = (primes.iter().product::<u32>(), gpu.parameter::<u32>());
            let pattern = patterns.offset((phase + start) % period + offset);
            offset += period + halves;
            pattern
        });
        gpu.repeat(gpu.thread(), gpu.u32(halves), threads, |index| {
            let marks = patterns.iter().map(|&pattern| element(pattern, index));
            segment.offset(index).store(0, [marks.fold(gpu.u32(u32::MAX), |all, it| all & it)]);
        });
        gpu.barrier();

        let end = gpu.u32(4 * halves);
        let prime_and_phase = |index: Val<u32>| {
            let [prime, phase] = pairs.offset(index * 2).load(0);
            (prime, (phase + start * 4) % prime)
        };
        let (class, turn) = (residue(gpu, gpu.thread() % 8), gpu.thread() % TEAM / 8);
        gpu.repeat(gpu.thread() / TEAM, frequent, threads / TEAM, |index| {
            let (prime, phase) = prime_and_phase(index);
            let (byte, bit) = first_multiple(gpu, prime, class, phase);
            // Four turns are a whole number of half words, so the mask never changes.
            let byte = byte + turn * prime;
            let mask = (gpu.u32(1) << ((byte & 3) * 8 + bit)) ^ u32::MAX;
            let at = gpu.variable(byte >> 2);
            gpu.repeat_while(
                || at.get().less(gpu.u32(halves)),
                || {
                    segment.offset(at.get()).atomic_and(mask);
                    at.set(at.get() + prime);
                },
            );
        });
        gpu.repeat(frequent + gpu.thread(), listed, threads, |index| {
            let (prime, phase) = prime_and_phase(index);
            for class in RESIDUES {
                let first = first_multiple(gpu, prime, gpu.u32(class), phase);
                cross_off(gpu, segment, first, prime, end);
            }
        });
        gpu.barrier();

        gpu.repeat(gpu.thread(), (len - start).min(gpu.u32(halves)), threads, |index| {
            output.offset(start + index).store(0, [element(segment, index)]);
        });
    })
}

/// Crosses off the large primes in the window itself. A thread takes a half word of their table.
fn large() -> Kernel {
    Kernel::record("sieve_large", THREADS, 0, |gpu| {
        let (window, bytes) = (gpu.buffer::<u32>(), gpu.parameter::<u32>());
        let (table, first_byte) = (gpu.input::<u32>(), gpu.parameter::<i64>());
        let (from, to) = (gpu.parameter::<u32>(), gpu.parameter::<u32>());
        let (greatest, index) = (gpu.parameter::<i64>(), from + position(gpu));
        gpu.when(index.less(to), || {
            for_each_number(gpu, table, index, |prime| {
                gpu.when(gpu.i64(LARGE.into()).less(prime) & !greatest.less(prime), || {
                    let (prime, phase) = (prime.low(), remainder(gpu, first_byte, prime.low()));
                    gpu.repeat(gpu.u32(0), gpu.u32(8), 1, |bit| {
                        let (byte, bit) = first_multiple(gpu, prime, residue(gpu, bit), phase);
                        // Past the window's end all places are alike, and these cannot overflow.
                        cross_off(gpu, window, (byte.min(bytes), bit), prime.min(bytes), bytes);
                    });
                });
            });
        });
    })
}

/// Counts the bits of a window, for each block and in all.
fn count() -> Kernel {
    Kernel::record("sieve_count", THREADS, 0, |gpu| {
        let (window, len) = (gpu.input::<u32>(), gpu.parameter::<u32>());
        let (counts, totals) = (gpu.buffer::<u32>(), Slots::declare(gpu));
        let count =
            own_halves(gpu, window, len).iter().fold(gpu.u32(0), |n, it| n + it.count_ones());
        let through = super::block::exclusive_sum(gpu, count) + count;
        gpu.when(gpu.thread().equals(gpu.u32(THREADS - 1)), || {
            counts.offset(gpu.block()).store(0, [through]);
            totals.add(gpu, Total::Count, through.widen());
        });
    })
}

/// This thread's eight half words of a window that is padded to whole blocks; zero from `len` on.
pub fn own_halves<Space: Copy>(
    gpu: Gpu,
    window: Pointer<u32, Space>,
    len: Val<u32>,
) -> [Val<u32>; 8] {
    let first = position(gpu) * 8;
    let halves: [_; 8] = window.offset(first).load(0);
    std::array::from_fn(|at| halves[at].when((first + at as u32).less(len), gpu.u32(0)))
}
