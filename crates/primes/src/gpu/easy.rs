//! A and C: a block takes a run, or a slice of one. Its threads take neighbouring primes q, whose
//! leaves lie close together in the table.

use std::ops::Range;

use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::GpuWorker;
use super::block::element;
use super::kernels::Name;
use super::quotient::{Divider, Limbs, saturating};
use super::table::rank;
use super::totals::{Slots, Total};
use crate::Error;
use crate::gourdon::Term;
use crate::wheel::{SPAN, WHEEL_PRIMES};

const THREADS: u32 = 64;
/// The leaves that a thread has in flight.
const UNROLLED: u32 = 4;
/// Runs are sliced until a launch has this many blocks for each compute unit.
const BLOCKS_PER_UNIT: u32 = 1024;

/// A kernel's parameters for the primes up to y.
#[derive(Clone, Copy)]
pub struct Primes {
    pub list: Global<u32>,
    table: Global<u32>,
    y: Val<u32>,
}

impl Primes {
    pub fn declare(gpu: Gpu) -> Self {
        Self { list: gpu.input(), table: gpu.input(), y: gpu.parameter() }
    }

    /// The places, from `first` to `end`, of the primes q with `low` ≤ `n`/q < `high`.
    pub fn dividing_into(
        self,
        gpu: Gpu,
        n: Limbs,
        [low, high]: [Val<i64>; 2],
        [first, end]: [Val<u32>; 2],
    ) -> [Val<u32>; 2] {
        let pi = |edge| {
            rank(gpu, self.table, saturating(gpu, n, edge).min(self.y)) + WHEEL_PRIMES.len() as u32
        };
        let end = pi(low).min(end);
        [pi(high).max(first).min(end), end]
    }
}

pub fn kernel(divider: Divider) -> Kernel {
    Kernel::record("easy_leaves", THREADS, 0, |gpu| {
        let (primes, totals) = (Primes::declare(gpu), Slots::declare(gpu));
        let (table, runs) = (gpu.input::<u32>(), gpu.input::<u32>());
        let [low, high] = [(); 2].map(|()| gpu.parameter::<i64>());
        let [first_run, stride, slices] = [(); 3].map(|()| gpu.parameter::<u32>());
        let (run, slice) = (first_run + gpu.block() / slices * stride, gpu.block() % slices);
        let [n0, n1, n2, _, first, twice, end, _] = runs.offset(run * 8).load(0);
        let [start, end] = primes.dividing_into(gpu, [n0, n1, n2], [low, high], [first, end]);
        let twice = twice.max(start).min(end);

        let over = divider.of(gpu, [n0, n1, n2]);
        let sum = gpu.variable(gpu.i64(0));
        let next = gpu.variable(start + slice * (UNROLLED * THREADS) + gpu.thread());
        gpu.repeat_while(
            || next.get().less(end),
            || {
                // Ranks in a window are below 2^27, so these add up in 32 bits.
                let leaves = (0..UNROLLED).map(|step| {
                    let place = next.get() + step * THREADS;
                    let divisor = element(primes.list, place.min(end - 1));
                    let count = rank(gpu, table, over(divisor) - low.low());
                    count.when(place.less(twice), count * 2).when(place.less(end), gpu.u32(0))
                });
                sum.set(sum.get().plus(leaves.fold(gpu.u32(0), |sum, it| sum + it).widen()));
                next.set(next.get() + slices * (UNROLLED * THREADS));
            },
        );
        totals.add(gpu, Total::Sum, sum.get());
        gpu.when((slice | gpu.thread()).equals(gpu.u32(0)), || {
            totals.add(gpu, Total::Weight, ((end - start) + (end - twice)).widen());
        });
    })
}

impl GpuWorker<'_> {
    /// Adds up the leaves in the table's window, which are about `leaves`.
    pub(super) fn easy(&self, term: Term, words: &Range<u64>, leaves: u64) -> Result<(), Error> {
        let runs = self.leaves.runs_from(term, words.start).len() as u32;
        let first = self.leaves.first_run(term) as u32;
        // A run costs as much as several hundred leaves even if it has none.
        let cost = leaves + 512 * u64::from(runs);
        let launches = (cost / self.kernels.sizes.leaves_per_launch).max(1).min(runs.into()) as u32;
        for launch in 0..launches {
            let runs = (runs - launch).div_ceil(launches);
            let worth = leaves / u64::from(launches * runs) / u64::from(16 * UNROLLED * THREADS);
            let wanted = BLOCKS_PER_UNIT * self.kernels.sizes.units / runs;
            let slices = worth.min(wanted.into()).max(1) as u32;
            let [low, high] = [words.start, words.end].map(|word| (word * SPAN) as i64);
            let own = args![&self.table, &self.runs, low, high, first + launch, launches, slices];
            self.kernels.run(Name::Easy, runs * slices, &[&self.leaf_args()[..], &own].concat())?;
        }
        Ok(())
    }
}
