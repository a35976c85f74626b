//! The sieve on a GPU: a kernel that finds where each prime strikes, and a block's striking.
//!
//! Each inner loop runs equally often in all 32 threads of a team. NVIDIA's compiler takes a loop
//! with an atomic for a possible lock, and lets threads that leave it early run on alone.

use residuum_lanes::record::{Global, Gpu, Kernel, Shared, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use crate::sieve::{advance, pattern};

/// Large primes are loaded in fours, so each table's parts begin and end at multiples of this.
pub(super) const QUAD: usize = 4;
/// The threads that strike for one middling prime. Each takes every 32nd strike, so it keeps one mask.
pub(super) const TEAM: u32 = 32;
pub(super) const ANCHOR_THREADS: u32 = 32;

/// Writes each prime's anchor: the greatest index below 2^32 at which it divides a candidate.
///
/// The arguments are the primes, their multipliers, the anchors, and the words of the first q.
pub(crate) fn anchor_kernel() -> Kernel {
    Kernel::record("anchors", ANCHOR_THREADS, 0, |gpu| {
        let at = gpu.block() * ANCHOR_THREADS + gpu.thread();
        let [prime] = gpu.input::<u32>().offset(at).load(0);
        let [multiplier] = gpu.input::<u32>().offset(at).load(0);
        let anchor = gpu.buffer::<u32>().offset(at);
        let first = [(); 3].map(|()| gpu.parameter::<u32>());
        // Horner's rule on the bytes of q, as a prime has at most 24 bits.
        let bytes = first.iter().rev().flat_map(|&word| [24, 16, 8, 0].map(|at| word >> at & 0xff));
        let root = bytes.fold(gpu.u32(0), |root, byte| {
            (root * 256 % prime + byte * multiplier % prime) % prime
        });
        anchor.store(0, [root + (gpu.u32(u32::MAX) - root) / prime * prime]);
    })
}

/// A kernel's view of the sieving primes.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    primes: Global<u32>,
    /// ⌊2^32 / prime⌋.
    reciprocals: Global<u32>,
    anchors: Global<u32>,
    /// Where the primes end that a team takes, those that may strike a segment twice, and all.
    ends: [Val<u32>; 3],
}

impl Tables {
    pub fn declare(gpu: Gpu) -> Self {
        let [primes, reciprocals, anchors] = [(); 3].map(|()| gpu.input());
        Self { primes, reciprocals, anchors, ends: [(); 3].map(|()| gpu.parameter()) }
    }

    /// `N` primes from `at` on, each with its first strike from the index `start` on.
    fn load<const N: usize>(self, at: Val<u32>, start: Val<u32>) -> [[Val<u32>; 2]; N] {
        let [primes, reciprocals, anchors] =
            [self.primes, self.reciprocals, self.anchors].map(|it| it.offset(at).load::<N>(0));
        std::array::from_fn(|i| {
            let distance = anchors[i] - start;
            // Barrett's quotient is short by one at most.
            let rest = distance - distance.mul_high(reciprocals[i]) * primes[i];
            [primes[i], rest.min(rest - primes[i])]
        })
    }
}

/// One block's part of a batch.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub gpu: Gpu,
    pub threads: u32,
    /// A set bit for each candidate that is struck out, and then a spare word for each thread of a team.
    pub struck: Shared<u32>,
    /// The index of the segment's first candidate.
    pub start: Val<u32>,
    pub length: Val<u32>,
    pub words: Val<u32>,
}

impl Segment {
    /// Sieves. The tables begin with the `patterned` primes.
    pub fn sieve(self, tables: Tables, patterned: &[u32]) {
        let [teams_end, repeaters_end, end] = tables.ends;
        self.lay_patterns(tables, patterned);
        self.gpu.barrier();
        self.strike_in_teams(tables, patterned.len() as u32, teams_end);
        self.strike_repeatedly(tables, teams_end, repeaters_end);
        self.for_each_quad(repeaters_end, end, |at| {
            tables.load::<QUAD>(at, self.start).into_iter().for_each(|[_, bit]| self.strike(bit));
        });
        self.gpu.barrier();
    }

    fn lay_patterns(self, tables: Tables, primes: &[u32]) {
        let Self { gpu, threads, .. } = self;
        let own_start = self.start + gpu.thread() * 32;
        let first = |(at, &prime)| (tables.anchors.load::<1>(at)[0] - own_start) % prime;
        let offsets: Vec<_> = (0..).zip(primes).map(|it| gpu.variable(first(it))).collect();
        gpu.repeat(gpu.thread(), self.words, threads, |word| {
            let past_the_end = gpu.i64(-1).shift_left((self.length - word * 32).min(32.into()));
            let mut bits = past_the_end.low();
            for (&prime, offset) in primes.iter().zip(&offsets) {
                bits = bits | gpu.i64(pattern(prime) as i64).shift_left(offset.get()).low();
                let distance = 32 * threads % prime;
                offset.set(advance::<Gpu>(offset.get(), distance.into(), prime.into()));
            }
            self.struck.offset(word).store(0, [bits]);
        });
    }

    fn strike_in_teams(self, tables: Tables, from: u32, to: Val<u32>) {
        let gpu = self.gpu;
        gpu.repeat(gpu.thread() / TEAM + from, to, self.threads / TEAM, |at| {
            let [[prime, first]] = tables.load(at, self.start);
            let bit = first + gpu.thread() % TEAM * prime;
            let (word, mask) = (gpu.variable(bit / 32), gpu.u32(1) << (bit % 32));
            // Every thread starts below word `prime`, so all have ⌊words / prime⌋ strikes in hand.
            let end = bit / 32 + self.words;
            let strike_and_step = || {
                self.struck.offset(word.get()).atomic_or(mask);
                word.set(word.get() + prime);
                word.get().less(end - prime + 1)
            };
            gpu.when(prime.less(self.words + 1), || gpu.repeat_while(strike_and_step, || {}));
            self.strike(word.get() * 32 + bit % 32);
        });
    }

    fn strike_repeatedly(self, tables: Tables, from: Val<u32>, to: Val<u32>) {
        let gpu = self.gpu;
        self.for_each_quad(from, to, |at| {
            let quad = tables.load::<QUAD>(at, self.start);
            let bits = quad.map(|[prime, first]| (prime, gpu.variable(first)));
            // The team's least prime strikes most often, and sets the number of rounds.
            let [least] = tables.primes.offset(at - gpu.thread() % TEAM * QUAD as u32).load(0);
            let reach = gpu.variable(gpu.u32(0));
            let round = || {
                for (prime, bit) in bits {
                    self.strike(bit.get());
                    bit.set(bit.get() + prime);
                }
                reach.set(reach.get() + least);
                reach.get().less(self.length)
            };
            gpu.repeat_while(round, || {});
        });
    }

    /// Deals out the primes in fours, and calls `visit` with the place of each four.
    fn for_each_quad(self, from: Val<u32>, to: Val<u32>, visit: impl FnOnce(Val<u32>)) {
        let quad = QUAD as u32;
        self.gpu.repeat(self.gpu.thread() * quad + from, to, self.threads * quad, visit);
    }

    /// Strikes a candidate out. A strike past the segment may go to the thread's spare word instead,
    /// which is cheaper than a branch.
    fn strike(self, bit: Val<u32>) {
        let bit = bit.min((self.words + self.gpu.thread() % TEAM) * 32);
        self.struck.offset(bit / 32).atomic_or(self.gpu.u32(1) << (bit % 32));
    }
}
