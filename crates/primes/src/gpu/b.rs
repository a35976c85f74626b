//! B: the primes p of a window are sieved too, and a thread takes those of one half word.

use std::ops::Range;

use residuum_lanes::record::Kernel;
use residuum_lanes::{Lanes, Number, U32Lanes};

use super::GpuWorker;
use super::block::{THREADS, blocks_for, for_each_number, position};
use super::kernels::Name;
use super::quotient::low_quotient;
use super::table::rank;
use super::totals::{Slots, Total};
use crate::Error;
use crate::divide::limbs;
use crate::gourdon::b::primes_for;
use crate::wheel::SPAN;

pub fn kernel() -> Kernel {
    Kernel::record("two_factor_leaves", THREADS, 0, |gpu| {
        let (table, divisors, totals) = (gpu.input(), gpu.input(), Slots::declare(gpu));
        let x = [(); 3].map(|()| gpu.parameter::<u32>());
        let [low, halves] = [(); 2].map(|()| gpu.parameter::<u32>());
        let [base, least, greatest] = [(); 3].map(|()| gpu.parameter::<i64>());
        gpu.when(position(gpu).less(halves), || {
            let (sum, weight) = (gpu.variable(gpu.i64(0)), gpu.variable(gpu.u32(0)));
            for_each_number(gpu, divisors, position(gpu), |number| {
                let prime = base.plus(number);
                gpu.when(!prime.less(least) & !greatest.less(prime), || {
                    let count = rank(gpu, table, low_quotient(gpu, x, prime) - low);
                    sum.set(sum.get().plus(count.widen()));
                    weight.set(weight.get() + 1);
                });
            });
            totals.add(gpu, Total::Sum, sum.get());
            totals.add(gpu, Total::Weight, weight.get().widen());
        });
    })
}

impl GpuWorker<'_> {
    /// Adds up the leaves in the table's window.
    pub(super) fn b(&self, words: &Range<u64>) -> Result<(), Error> {
        let (least, greatest) = primes_for(&self.leaves.parameters, words).into_inner();
        if least > greatest {
            return Ok(());
        }
        let sieved = least / SPAN..greatest / SPAN + 1;
        self.sieve.sieve_into(&self.divisors, &sieved)?;
        let halves = 2 * (sieved.end - sieved.start);
        let ([x0, x1, x2], low) = (limbs(self.leaves.parameters.x()), (words.start * SPAN) as u32);
        let buffers = args![&self.table, &self.divisors, self.sieve.totals.arg()];
        let bounds = args![(sieved.start * SPAN) as i64, least as i64, greatest as i64];
        let args = [&buffers[..], &args![x0, x1, x2, low, halves as u32], &bounds].concat();
        self.kernels.run(Name::B, blocks_for(halves), &args)
    }
}
