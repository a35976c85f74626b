//! Stage 2 by pairing, for both methods.
//!
//! Let v(i) be a coordinate of i times stage 1's result that is the same for −i: x^i + x^−i for
//! P−1, and the Edwards y for ECM. A factor divides v(gD) − v(j) if the order divides gD ± j. So one
//! term covers a pair of numbers, and the terms of all primes are multiplied together.
//!
//! The *babies* B = v(j) for j ≤ D/2 are made once, and the *giants* G = v(gD) a tile at a time. A
//! curve's coordinates are fractions, and each table is brought to a common denominator.
//!
//! # The check
//!
//! Each term takes the product from P to P′ = P·(G − B). Let S be 1 plus the sum of the P that met
//! a giant, and T the same for a baby. Adding up P′ − P over all terms gives
//!
//! ```text
//! Σ S·(G − 1) − Σ T·B = (last P − first P) + Σ (G − 1) − Σ B
//! ```
//!
//! The sums on the right come from a *witness*, a second making of both tables that shares nothing
//! with the first. So the equation fails after any error in a product or a table, and costs two additions a
//! term.

use std::iter::Peekable;

use dashu_int::UBig;
use residuum_device::Device;
use residuum_dwt::{Plan, Register, Sign};
use residuum_primes::Primes;

use super::context::{Checked, Context, require};
use super::costs::squaring_seconds;
use super::group::{CURVE_SCRATCH, Group, Point};
use super::machine::{Machine, RING_SLOTS};
use super::state::{Member, Phase};
use super::{Method, Stage2Shape};

/// The steps D that leave the fewest numbers for their size, each with φ(D).
#[rustfmt::skip]
const STEPS: [(u64, u64); 16] = [
    (6, 2), (12, 4), (30, 8), (60, 16), (90, 24), (120, 32), (210, 48), (420, 96), (630, 144), (840, 192),
    (1260, 288), (1680, 384), (2310, 480), (4620, 960), (6930, 1440), (9240, 1920),
];
const ODD_PRIMES: [u64; 4] = [3, 5, 7, 11];

/// Whether an odd `offset` from a multiple of `step` can be a prime above `covered`.
pub(super) fn is_baby(offset: u64, step: u64, covered: u64) -> bool {
    let shared = ODD_PRIMES
        .into_iter()
        .find(|&prime| step.is_multiple_of(prime) && offset.is_multiple_of(prime));
    shared.is_none_or(|prime| prime == offset && prime > covered)
}

/// The g whose terms cover a `number`, as gD ± j for the `step` D.
pub(super) fn giant_of(number: u64, step: u64) -> u64 {
    (number + step / 2 - 1) / step
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    step: u64,
    /// φ(D)/2. A B1 below 11 adds up to four, which the spare slots allow for.
    babies: usize,
    /// The giants in a tile.
    giants: usize,
}

impl Layout {
    pub const LEAST: Self = Self { step: 6, babies: 1, giants: 1 };

    /// The layouts, roughly from the smallest.
    pub fn all() -> impl Iterator<Item = Self> {
        STEPS.into_iter().flat_map(|(step, totient)| {
            [1, 3, 8, 16, 32, 64].map(|giants| Self { step, babies: totient as usize / 2, giants })
        })
    }

    /// A list can take a baby's terms with every giant.
    fn spares(self, method: Method) -> usize {
        self.giants + if method == Method::Pm1 { 4 } else { CURVE_SCRATCH + 4 }
    }

    pub fn memory_bytes(self, method: Method, plan: &Plan) -> u64 {
        let Self { babies, giants, .. } = self;
        let (registers, transforms) = match method {
            Method::Pm1 => (babies + 2 * giants + 15, giants + 4),
            Method::Ecm { .. } => (babies + giants + babies.max(giants) + 39, giants + 32),
        };
        let slots = registers + self.spares(method) + RING_SLOTS + ODD_PRIMES.len().min(babies);
        plan.memory_bytes(slots) + transforms as u64 * plan.transform_bytes()
    }

    /// One member's time for the primes in a range.
    pub fn seconds(self, method: Method, plan: &Plan, [from, to]: [u64; 2]) -> f64 {
        let (step, babies) = (self.step as f64, self.babies as f64);
        // The squarings that a term is worth with its two sums, as on an H100 and on a Zen 5.
        let term = if matches!(plan.device, Device::Gpu(_)) { 3.7 } else { 2.4 };
        // The squarings for adding two points, for a table's entry, and for a baby in each tile.
        let (addition, entry, visit) =
            if method == Method::Pm1 { (3.0, 0.6, 2.4) } else { (16.0, 6.5, 3.7) };
        let giants = ((to - from) as f64 / step).ceil();
        let is_prime = (step / (2.0 * babies) / (0.5 * to as f64).ln().max(1.0)).min(1.0);
        let terms = giants * babies * is_prime * (2.0 - is_prime);
        let tables = 2.0 * ((giants + step / 4.0 + 24.0) * addition + (giants + babies) * entry);
        let tiles = (giants / self.giants as f64).ceil() * babies * visit + 2.0 * giants;
        (terms * term + tables + tiles) * squaring_seconds(plan)
    }
}

/// One of the two makings of the tables.
struct Walk {
    group: Group,
    point: Point,
    /// What the point moves by.
    stride: Point,
    /// A curve's common denominators, of the babies and of the tile's giants.
    denominators: Option<[Register; 2]>,
}

/// The registers that both walks and the terms use.
struct Registers {
    zero: Register,
    one: Register,
    product: Register,
    /// The check's left side less the sums on its right.
    balance: Register,
    /// A baby over the tile's denominator, and its T.
    baby: Register,
    baby_weight: Register,
    /// The j of each baby.
    offsets: Vec<u64>,
    babies: Vec<Register>,
    giants: Vec<Register>,
    /// Each giant's S. While a curve's table is made, each entry's denominator.
    weights: Vec<Register>,
}

impl Walk {
    /// Sets `table` to the coordinates at the wanted `moves`. A curve's `fraction` has a scale for
    /// all entries, and the register that gets their common denominator.
    fn tabulate(
        &self,
        machine: &mut Machine,
        at: &Registers,
        table: &[Register],
        fraction: Option<(Register, Register)>,
        moves: impl Iterator<Item = Move>,
    ) -> Checked {
        let mut entries = table.iter().enumerate();
        fraction.inspect(|&(scale, running)| machine.set(running, scale));
        for Move { is_wanted, is_at_stride } in moves {
            match (is_wanted.then(|| entries.next()).flatten(), fraction) {
                (Some((index, &entry)), Some((_, running))) => {
                    machine.multiply(entry, self.point[1], running);
                    machine.multiply(running, running, self.point[2]);
                    machine.set(at.weights[index], self.point[2]);
                }
                (Some((_, &entry)), None) => machine.set(entry, self.point[0] + self.point[1]),
                (None, _) => {}
            }
            match is_at_stride {
                true => self.group.double(machine, &self.point, true),
                false => self.group.add(machine, &self.point, Sign::Plus, &self.stride, true),
            }
            machine.pump()?;
        }
        if let Some((_, denominator)) = fraction {
            machine.set(denominator, at.one);
            for (&entry, &own_denominator) in table.iter().zip(&at.weights).rev() {
                machine.multiply(entry, entry, denominator);
                machine.multiply(denominator, denominator, own_denominator);
            }
        }
        Ok(())
    }
}

/// One position of a walk.
struct Move {
    is_wanted: bool,
    /// Whether the point equals the stride, which a curve's addition cannot take.
    is_at_stride: bool,
}

/// Takes the first members, as many as the plan's batch, from `covered` to `b2`.
pub(super) fn run(
    context: &mut Context,
    plan: Plan,
    layout: Layout,
    [mut covered, b2]: [u64; 2],
) -> Checked {
    let (step, method) = (layout.step, context.job.method);
    let odd = (1..=step / 2).step_by(2);
    let offsets = Vec::from_iter(odd.clone().filter(|&offset| is_baby(offset, step, covered)));
    let mut members = context.state.members[..plan.batch()].to_vec();
    context.state.stage2 = Some(Stage2Shape { step, polynomials: None, words: plan.words() });
    let machine = &mut Machine::open(context, "stage 2", plan, layout.spares(method), "")?;
    machine.may_stop = true;

    let [zero, one, product, balance, baby_sum, baby, baby_weight] = machine.registers()?;
    let (babies, giants) = (machine.table(offsets.len())?, machine.table(layout.giants)?);
    let weights =
        machine.table(giants.len().max(if method == Method::Pm1 { 0 } else { babies.len() }))?;
    let at = Registers {
        zero,
        one,
        product,
        balance,
        baby,
        baby_weight,
        offsets,
        babies,
        giants,
        weights,
    };
    machine.fill(one, &UBig::ONE)?;
    machine.write(product, members.iter().map(Member::product))?;
    let start = if method == Method::Pm1 { vec![baby, baby_weight] } else { machine.table(4)? };

    let mut first = giant_of(covered + 1, step);
    let mut walks: Vec<Walk> = Vec::new();
    for is_witness in [true, false] {
        let group = Group::open(machine, &members, walks.first().map(|walk| walk.group))?;
        let denominators = (method != Method::Pm1).then(|| machine.registers()).transpose()?;
        let walk = Walk {
            group,
            point: group.point(machine)?,
            stride: group.point(machine)?,
            denominators,
        };
        group.load(machine, &start, &members)?;
        group.copy(machine, &walk.point, &start);
        group.multiple(machine, &walk.stride, &start, 2)?;
        let moves = odd.clone().map(|it| Move {
            is_wanted: at.offsets.binary_search(&it).is_ok(),
            is_at_stride: false,
        });
        walk.tabulate(machine, &at, &at.babies, denominators.map(|[own, _]| (one, own)), moves)?;
        if is_witness {
            at.babies.iter().for_each(|&entry| machine.set(baby_sum, baby_sum + entry));
        }
        group.multiple(machine, &walk.stride, &start, step)?;
        group.multiple(machine, &walk.point, &walk.stride, first)?;
        walks.push(walk);
    }

    let mut sieve = Sieve::new(covered, b2);
    while covered < b2 {
        let count = layout.giants.min((giant_of(b2, step) + 1 - first) as usize);
        let (indices, giants) = (first..first + count as u64, &at.giants[..count]);
        let end = b2.min((indices.end - 1) * step + step / 2);
        for (walk, is_witness) in walks.iter().zip([true, false]) {
            let moves =
                indices.clone().map(|index| Move { is_wanted: true, is_at_stride: index == 1 });
            walk.tabulate(machine, &at, giants, walk.denominators.map(Into::into), moves)?;
            if is_witness {
                at.scale_baby(machine, walk, baby_sum);
                machine.set(balance, balance + baby);
                for &giant in giants {
                    machine.set(balance, balance - giant);
                    machine.set(balance, balance + one);
                }
            }
        }
        sieve.begin(covered, end);
        let is_paired =
            |giant: usize, offset| sieve.take_pair((first + giant as u64) * step, offset);
        at.multiply_tile(machine, &walks[1], count, is_paired)?;
        sieve.check(end)?;

        (first, covered) = (indices.end, end);
        let phase = Phase::Stage2 { b1: members[0].phase.bounds()[0], covered };
        machine.context.advance(members.len(), phase);
        let is_long = machine.operation_seconds() * (count * at.offsets.len()) as f64 > 1.0;
        // A stop gives up a tile only if no earlier one would be lost with it.
        machine.may_stop = covered == b2 || is_long || machine.is_check_due();
        if machine.may_stop {
            let began = machine.begin_check()?;
            members = at.check(machine, &members, covered)?;
            machine.end_check(began);
            machine.context.accept(members.clone())?;
        }
    }
    Ok(())
}

impl Registers {
    /// Sets `self.baby` to `from` over the denominator of the walk's giants.
    fn scale_baby(&self, machine: &mut Machine, walk: &Walk, from: Register) {
        match walk.denominators {
            Some([_, of_giants]) => machine.multiply(self.baby, from, of_giants),
            None => machine.set(self.baby, from),
        }
    }

    /// Multiplies in the terms of `count` giants with the babies, and adds the tile's
    /// part of the check's left side to the balance.
    fn multiply_tile(
        &self,
        machine: &mut Machine,
        walk: &Walk,
        count: usize,
        mut is_paired: impl FnMut(usize, u64) -> bool,
    ) -> Checked {
        let Self { one, product, balance, baby, baby_weight, .. } = *self;
        let giants = Vec::from_iter(
            self.giants.iter().copied().zip(self.weights.iter().copied()).take(count),
        );
        for &(giant, weight) in &giants {
            machine.set(weight, one);
            machine.share([giant]);
        }
        for (&offset, &entry) in self.offsets.iter().zip(&self.babies) {
            self.scale_baby(machine, walk, entry);
            machine.share([baby]);
            let mut so_far = one;
            for (_, &(giant, weight)) in
                giants.iter().enumerate().filter(|it| is_paired(it.0, offset))
            {
                machine.set(baby_weight, std::mem::replace(&mut so_far, baby_weight) + product);
                machine.set(weight, weight + product);
                machine.multiply(product, product, giant - baby);
            }
            machine.multiply(baby_weight, so_far, baby);
            machine.set(balance, balance - baby_weight);
            machine.pump()?;
        }
        for (giant, weight) in giants {
            machine.multiply(baby_weight, weight, giant - one);
            machine.set(balance, balance + baby_weight);
        }
        Ok(())
    }

    /// Reads the products, and checks the host's copies against those of the verified `members`.
    fn check(
        &self,
        machine: &mut Machine,
        members: &[Member],
        covered: u64,
    ) -> Checked<Vec<Member>> {
        let Self { zero, product, balance, .. } = *self;
        let products = members.iter().zip(machine.read_all(product)?);
        let next =
            Vec::from_iter(products.map(|(member, product)| member.with_product(covered, product)));
        machine.write(product, next.iter().map(Member::product))?;
        machine.set(balance, product - balance);
        let holds = machine.read_all(balance)?.iter().eq(members.iter().map(Member::product));
        machine.set(balance, zero);
        require(holds, "the check of stage 2's product").map(|()| next)
    }
}

/// The primes of stage 2, with a second sieve to show that each has had its term.
struct Sieve {
    primes: [Peekable<Primes>; 2],
    /// For each number of the tile, from `start`, whether it is a prime that still needs a term.
    marks: Vec<bool>,
    start: u64,
    /// The sum of the tile's primes that have had a term.
    sum: u64,
}

impl Sieve {
    fn new(covered: u64, b2: u64) -> Self {
        let primes = [(); 2].map(|()| Primes::new(covered + 1..=b2).peekable());
        Self { primes, marks: Vec::new(), start: 0, sum: 0 }
    }

    /// Begins the tile of the numbers above `covered`, up to `end`.
    fn begin(&mut self, covered: u64, end: u64) {
        (self.marks, self.start, self.sum) =
            (vec![false; (end - covered) as usize], covered + 1, 0);
        while let Some(prime) = self.primes[0].next_if(|&prime| prime <= end) {
            self.mark(prime).into_iter().for_each(|mark| *mark = true);
        }
    }

    fn mark(&mut self, number: u64) -> Option<&mut bool> {
        self.marks.get_mut(usize::try_from(number.checked_sub(self.start)?).ok()?)
    }

    /// Whether `middle` ± `offset` needs a term, which it then counts as having had.
    fn take_pair(&mut self, middle: u64, offset: u64) -> bool {
        let before = self.sum;
        for number in [middle.saturating_sub(offset), middle + offset] {
            if self.mark(number).is_some_and(std::mem::take) {
                self.sum = self.sum.wrapping_add(number);
            }
        }
        self.sum != before
    }

    fn check(&mut self, end: u64) -> Checked {
        let primes = std::iter::from_fn(|| self.primes[1].next_if(|&prime| prime <= end));
        require(primes.fold(0, u64::wrapping_add) == self.sum, "the check of stage 2's primes")
    }
}
