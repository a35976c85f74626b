//! The sizes of a stage 2 by polynomials, and their time and memory.

use std::ops::Range;
use std::sync::LazyLock;

use dashu_int::ops::Gcd;
use residuum_device::Device;
use residuum_dwt::Plan;

use super::chirp;
use super::resultant::{BLOCKS_PER_OVERHEAD, ROUND};
use crate::smooth::Method;
use crate::smooth::group::CURVE_SCRATCH;
use crate::smooth::machine::RING_SLOTS;
use crate::smooth::state::Skipped;

/// The degree of the least step, 30.
const LEAST_DEGREE: usize = 4;
/// The degree of the greatest step fills nearly half of the longest convolution.
const GREATEST_STEP: u64 = 150_150;
/// The primes that steps are made of.
const PRIMES: [u64; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
/// ECM's work is saved only when a round ends, so a stop waits for that. A service gets 90 s.
const LONGEST_ENDING_SECONDS: f64 = 40.0;
/// ECM's short lists on a GPU are bound by their launches. On an H100 a squaring's worth takes this long.
const LAUNCH_SECONDS: f64 = 25e-6;

/// The most registers that a list writes.
pub(super) fn spares(method: Method) -> usize {
    if method == Method::Pm1 { 3 } else { CURVE_SCRATCH + 6 }
}

/// The memory beside the table: the registers for polynomials of this `degree`, and the transforms
/// that a ring keeps or on a GPU has half made.
fn ring_bytes(method: Method, plan: &Plan, degree: usize) -> u64 {
    let (registers, transforms) = match method {
        Method::Pm1 => (chirp::REGISTERS, 4),
        // The babies take 2n, F and its reciprocal 2n, and a multiple of H 2n.
        Method::Ecm { .. } => (6 * degree + 60, 32),
    };
    plan.memory_bytes(registers + spares(method) + RING_SLOTS) + transforms * plan.transform_bytes()
}

/// The steps D for which no greater one has as low a degree, each with its degree φ(D)/2.
static STEPS: LazyLock<Vec<(u64, usize)>> = LazyLock::new(|| {
    let degree = |step: u64| {
        let primes = PRIMES.into_iter().filter(|&it| step.is_multiple_of(it));
        let (rest, totient) = primes.fold((step, step), |(mut rest, totient), prime| {
            while rest.is_multiple_of(prime) {
                rest /= prime;
            }
            (rest, totient / prime * (prime - 1))
        });
        (rest == 1).then_some((step, totient as usize / 2))
    };
    let (mut least, steps) = (usize::MAX, (5..=GREATEST_STEP / 6).rev().map(|sixth| 6 * sixth));
    let is_record = |&(_, degree): &(u64, usize)| {
        let before = least;
        least = least.min(degree);
        degree < before
    };
    steps.filter_map(degree).filter(is_record).collect()
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::smooth) struct Layout {
    /// D.
    pub step: u64,
    /// n.
    pub degree: usize,
    /// The terms in a block, which for ECM are giants.
    pub terms: usize,
}

/// The seconds of the steps on one plan.
#[derive(Clone, Copy)]
struct Prices {
    squaring: f64,
    /// In squarings: making a g, taking a term into both products, and one level of a convolution
    /// for each of its length.
    chirp: f64,
    term: f64,
    level: f64,
    /// The squarings for clearing an entry, and the seconds for finding the kernels.
    entry: f64,
    opening: f64,
    launch: f64,
}

/// The squarings for adding two points, and for taking the sum into a value.
const ADDITION: f64 = 16.0;

impl Prices {
    /// A GPU's are counted from the times of its kernels on an H100, and a CPU's were timed on a Zen 5.
    fn of(plan: &Plan) -> Self {
        let squaring = plan.estimated_seconds();
        match plan.device {
            Device::Gpu(_) => Self {
                squaring,
                chirp: 2.7,
                term: 4.8,
                level: 0.07,
                entry: 0.2,
                opening: 0.5,
                launch: LAUNCH_SECONDS,
            },
            Device::Cpu(_) => Self {
                squaring,
                chirp: 2.9,
                term: 5.0,
                level: 0.16,
                entry: 1.5,
                opening: 0.0,
                launch: 0.0,
            },
        }
    }

    /// The squarings for a convolution, with the stores of its kernel and inputs and the loads.
    fn convolution(self, degree: usize, inputs: usize, outputs: usize) -> f64 {
        let length = (outputs + 2 * degree).next_power_of_two().max(8);
        let levels = (length * length.ilog2() as usize) as f64;
        0.25 * self.term * (degree + 1 + inputs + outputs) as f64 + self.level * levels
    }

    /// The sum of a `cost` over the inner nodes of a tree, by the leaves below each.
    fn over_halves(self, leaves: usize, cost: impl Fn(usize) -> f64) -> f64 {
        let levels = 0..leaves.next_power_of_two().ilog2();
        levels
            .map(|level| {
                (leaves - (1 << level)).min(1 << level) as f64 * cost(leaves.div_ceil(1 << level))
            })
            .sum()
    }
}

impl Layout {
    /// The entries for P−1's g, which come first in the table.
    pub fn window(self) -> usize {
        2 * self.degree + self.terms
    }

    /// The entries for h.
    pub fn kernel(self) -> Range<usize> {
        self.window()..self.window() + self.degree + 1
    }

    pub fn entries(self, method: Method) -> usize {
        if method == Method::Pm1 { self.kernel().end } else { 3 * self.degree + 1 }
    }

    /// The least prime that does not divide D. Stage 2 can [skip](crate::smooth::state::Skipped) to
    /// B2 over this.
    pub fn multiplier(self) -> u64 {
        multiplier(self.step)
    }

    /// For each j of f, the steps of 2 to it from the one before, or from 1.
    pub fn gaps(self) -> impl Iterator<Item = u64> {
        let offsets = (1..self.step / 2).step_by(2).filter(move |&it| it.gcd(self.step) == 1);
        offsets.scan(1, |last, offset| Some((offset - std::mem::replace(last, offset)) / 2))
    }

    /// The seconds before the first block, of a block, and of a check or the ending of a round.
    pub fn parts(self, method: Method, plan: &Plan) -> [f64; 3] {
        self.priced(method, Prices::of(plan))
    }

    fn priced(self, method: Method, prices: Prices) -> [f64; 3] {
        if method == Method::Pm1 { self.of_chirp(prices) } else { self.of_resultant(prices) }
    }

    fn of_resultant(self, prices: Prices) -> [f64; 3] {
        let Self { step, degree, terms } = self;
        let squaring = prices.squaring.max(prices.launch);
        let tree = |count: usize| prices.over_halves(count, |n| prices.convolution(n / 2, n, n));
        let reciprocal = |terms: usize| 2.0 * prices.convolution(terms, 2 * terms, terms / 2);
        let remainder = |n: usize, m: usize| {
            prices.convolution(m, m, m) + prices.convolution(m, n + m, n) + 2.5 * n as f64 + 6.0
        };
        let first = ADDITION * step as f64 / 4.0 + tree(degree) + reciprocal(terms);
        let block = ADDITION * terms as f64
            + tree(terms)
            + prices.convolution(terms, degree + terms, degree + terms)
            + remainder(degree, terms);
        let halve = |n: usize| 2.0 * (tree(n / 2) + reciprocal(n / 2) + remainder(n / 2, n / 2));
        let clearing = 9.0 * degree as f64 * prices.entry;
        [
            prices.opening + (first + clearing + 1000.0) * squaring,
            block * squaring,
            prices.over_halves(degree, halve) * squaring,
        ]
    }

    fn of_chirp(self, prices: Prices) -> [f64; 3] {
        let Prices { squaring, chirp, term, level, entry, opening, .. } = prices;
        let (walk, degree, terms) = (0.3 * self.step as f64, self.degree as f64, self.terms as f64);
        let length = self.window().next_power_of_two();
        let (length, levels) = (length as f64, f64::from(length.ilog2()));
        let tree = degree * (levels - 1.0) * (3.5 + 1.5 * levels * level);
        let first = walk + tree + degree * (10.0 + 2.0 * chirp) + self.kernel().end as f64 * entry;
        let block = terms * (chirp + term) + length * levels * level;
        [
            opening + (first + 300.0) * squaring,
            block * squaring,
            (walk + 5.0 * degree + 300.0) * squaring,
        ]
    }
}

fn multiplier(step: u64) -> u64 {
    PRIMES.into_iter().find(|&prime| !step.is_multiple_of(prime)).expect("no step has them all")
}

/// A plan for convolutions of one length, and the entries that fit the memory beside its ring.
pub(in crate::smooth) struct Room {
    pub plan: Plan,
    length: usize,
    entries: usize,
    method: Method,
    prices: Prices,
}

impl Room {
    /// The lengths that may pay for a range of so many numbers.
    pub fn lengths(range: u64) -> impl Iterator<Item = u16> {
        (4..u16::BITS)
            .take_while(move |&log| log == 4 || 1 << (2 * log) <= range)
            .map(|log| 1 << log)
    }

    /// The room in so much `memory`, unless it has too few entries to need this `length`.
    pub fn new(method: Method, plan: Plan, length: usize, memory: u64) -> Option<Self> {
        // No layout has more entries than half as many again as its length.
        let (mut entries, mut too_many) = (0, length / 2 * 3 + 1);
        while too_many - entries > 1 {
            let middle = entries.midpoint(too_many);
            let ring = ring_bytes(method, &plan, middle / 3);
            let fits = plan.table_bytes(middle).is_some_and(|it| it.saturating_add(ring) <= memory);
            *(if fits { &mut entries } else { &mut too_many }) = middle;
        }
        let prices = Prices::of(&plan);
        // ECM's longest convolution is a third longer than its table.
        let half_used = if method == Method::Pm1 { length / 2 } else { length * 3 / 8 };
        let is_useful = entries > half_used.max(3 * LEAST_DEGREE + 1);
        is_useful.then_some(Self { plan, length, entries, method, prices })
    }

    pub fn entries(&self) -> usize {
        self.entries
    }

    /// The fastest layout for the numbers in a range, with its seconds. If primes have been skipped,
    /// its step is prime to them and to their multiplier, and it skips no more.
    pub fn layout(&self, [from, to]: [u64; 2], skipped: Option<Skipped>) -> Option<(f64, Layout)> {
        let steps = STEPS.iter().filter(|&&(step, _)| match skipped {
            Some(it) => step / 2 <= it.from && !step.is_multiple_of(it.multiplier),
            None => step / 2 < to,
        });
        let layouts = steps.filter_map(|&(step, degree)| {
            let (free, spare) =
                (self.length.checked_sub(2 * degree)?, self.entries.checked_sub(3 * degree + 1)?);
            let most = match self.method {
                Method::Pm1 => free.min(spare),
                Method::Ecm { .. } if free == 0 => 0,
                Method::Ecm { .. } => degree.min((free + degree) / 3),
            };
            let from = if skipped.is_some() { from } else { from.max(to / multiplier(step)) };
            let terms = (to - from).div_ceil(step) + 1;
            let blocks = terms.div_ceil(Some(most as u64).filter(|&most| most > 0)?);
            let layout = Layout { step, degree, terms: terms.div_ceil(blocks) as usize };
            let [start_up, block, check] = layout.priced(self.method, self.prices);
            let all = blocks as f64 * block;
            let overhead = match self.method {
                // Checks come at least every two minutes.
                Method::Pm1 => start_up + (1.0 + all / 120.0) * check,
                Method::Ecm { .. } if block + check > LONGEST_ENDING_SECONDS => return None,
                Method::Ecm { .. } => {
                    let round = ROUND.as_secs_f64().max(BLOCKS_PER_OVERHEAD * (start_up + check));
                    (all / round).ceil() * (start_up + check)
                }
            };
            Some((all + overhead, layout))
        });
        layouts.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
