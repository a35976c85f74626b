//! The time and memory that each stage takes on a device, and the layouts and bounds that follow.
//!
//! Times are the planner's estimate for a squaring, times the squarings that each step is worth.

use std::f64::consts::LOG2_E;

use bytesize::ByteSize;
use residuum_device::{Cpu, Device};
use residuum_dwt::{Operands, Plan, RingOptions};
use residuum_job::{Error, ErrorClass, Result};

use super::polynomial::Room;
use super::state::Skipped;
use super::{Job, MAX_B1, MAX_B2, Method, ecm, pairing, polynomial};

/// A ring has about this many words in flight when it fills the largest card.
const FULL_CARD_WORDS: u64 = 1 << 23;
const MOST_CURVES_AT_ONCE: u64 = 1024;
/// A larger batch takes more memory and finds its first factor later, so it must gain this much.
const LEAST_GAIN: f64 = 0.97;
/// A run leaves others a fifth of the memory, but of a card no more than this.
const MOST_LEFT_ON_CARD: u64 = 4 << 30;
/// What a factor saves beside the tests themselves, in tests: their proofs and certification.
const PROOF_WORK: f64 = 0.036;

/// The bounds of a run, and what to expect of it.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    /// Stage 1's bound.
    pub b1: u64,
    /// Stage 2's bound.
    pub b2: u64,
    /// The seconds of stages 1 and 2 over all curves, each with its gcd.
    pub seconds: [f64; 2],
    /// P−1's chance of finding a factor.
    pub probability: Option<f64>,
    /// Whether P−1 should save more time, in tests that a factor makes needless, than it takes.
    pub is_worthwhile: bool,
    /// Whether stage 2 is by polynomials, and not by pairing.
    pub is_by_polynomials: bool,
}

/// A way to do stage 2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    Pairing(pairing::Layout),
    Polynomial(polynomial::Layout),
}

/// One job's costs on one device.
#[derive(Clone, Copy)]
pub(super) struct Costs<'a> {
    pub job: &'a Job,
    pub device: &'a Device,
    pub operands: Operands,
    /// The bytes that may be taken on the device.
    pub memory: u64,
    /// Whether stage 2 may be done by polynomials.
    pub has_polynomials: bool,
    /// The primes that stage 2 has passed over, if there are any.
    pub skipped: Option<Skipped>,
}

impl<'a> Costs<'a> {
    /// A GPU is taken to be idle, since asking it would load its driver.
    pub fn new(job: &'a Job, device: &'a Device) -> Self {
        let free = match device {
            Device::Cpu(_) => Cpu::spare_memory_bytes() / 5 * 4,
            Device::Gpu(_) => {
                device.memory_bytes() - MOST_LEFT_ON_CARD.min(device.memory_bytes() / 5)
            }
        };
        let memory = free.min(job.options.memory.unwrap_or(u64::MAX));
        Self {
            job,
            device,
            operands: Operands::Random,
            memory,
            has_polynomials: true,
            skipped: None,
        }
    }

    /// Whether the host can take a gcd beside a stage, at no cost to that.
    pub fn has_idle_host(&self) -> bool {
        matches!(self.device, Device::Gpu(_))
    }

    fn options(&self) -> RingOptions {
        RingOptions { engine: self.job.options.engine, ..self.operands.into() }
    }

    pub fn plan(&self, batch: usize) -> Result<Plan> {
        let is_ecm = self.job.method != Method::Pm1;
        let max_multiplier = if is_ecm { 2 } else { self.job.number.base() };
        let options = RingOptions { batch, sums: is_ecm, max_multiplier, ..self.options() };
        Ok(Plan::for_modulus(self.device, self.job.number.modulus()?, &options)?)
    }

    /// The plans for polynomials over a range of up to so many `numbers`. A slower one must have
    /// room for more entries.
    fn rooms(&self, numbers: u64) -> Vec<Room> {
        let of_length = |convolution| {
            let options = RingOptions { convolution, ..self.options() };
            let plans =
                Plan::candidates_for(self.device, self.job.number.modulus().ok()?, &options)
                    .ok()?;
            let rooms = plans
                .into_iter()
                .filter_map(|it| Room::new(self.job.method, it, convolution.into(), self.memory));
            let mut most = 0;
            let is_larger = |room: &Room| {
                let before = most;
                most = most.max(room.entries());
                most > before
            };
            Some(Vec::from_iter(rooms.filter(is_larger))).filter(|rooms| !rooms.is_empty())
        };
        Room::lengths(numbers)
            .filter(|_| self.has_polynomials)
            .map_while(of_length)
            .flatten()
            .collect()
    }

    /// The plans for batches of up to `members`, from the smallest. There is at least one.
    fn plans(&self, members: u64) -> Result<Vec<Plan>> {
        let single = self.plan(1)?;
        let most = match self.device {
            Device::Cpu(cpu) => cpu.threads as u64,
            Device::Gpu(_) => (FULL_CARD_WORDS / single.words()).clamp(1, MOST_CURVES_AT_ONCE),
        };
        // Equal batches leave no small one for the end.
        let even = |size: u64| members.div_ceil(members.div_ceil(size));
        let mut sizes = Vec::from_iter((0..=most.ilog2()).rev().map(|log| even(most >> log)));
        sizes.dedup();
        let larger = sizes.into_iter().filter(|&size| size > 1);
        Ok([single]
            .into_iter()
            .chain(larger.filter_map(|size| self.plan(size as usize).ok()))
            .collect())
    }

    /// The plan for stage 1 of up to `members`.
    pub fn stage1(&self, members: u64) -> Result<Plan> {
        if self.job.method == Method::Pm1 {
            return self.plan(1);
        }
        let plans = self.plans(members)?;
        let least = ecm::memory_bytes(&plans[0]);
        let fitting = plans.into_iter().filter(|plan| ecm::memory_bytes(plan) <= self.memory);
        let fastest = cheapest(fitting.map(|plan| (squaring_seconds(&plan), plan)));
        fastest.map(|(_, plan)| plan).ok_or_else(|| self.too_large("stage 1", least))
    }

    /// The plan and layout for stage 2 of up to `members` over `range`, and each member's seconds.
    pub fn stage2(&self, members: u64, range: [u64; 2]) -> Result<(f64, (Plan, Layout))> {
        let plans = self.plans(members)?;
        let least = pairing::Layout::LEAST.memory_bytes(self.job.method, &plans[0]);
        let rooms = self.rooms(range[1] - range[0]);
        let best = self.layout(&plans, &rooms, range);
        let best = best.map(|(seconds, (plan, layout))| (seconds, (plan.clone(), layout)));
        best.ok_or_else(|| self.too_large("stage 2", least))
    }

    /// The fastest way through a `range`: by pairing on one of the `plans`, or in one of the `rooms`.
    fn layout<'p>(
        &self,
        plans: &'p [Plan],
        rooms: &'p [Room],
        range: [u64; 2],
    ) -> Option<(f64, (&'p Plan, Layout))> {
        let method = self.job.method;
        let pairings = plans.iter().filter_map(|plan| {
            let fitting =
                pairing::Layout::all().filter(|it| it.memory_bytes(method, plan) <= self.memory);
            // Pairing has to go back for skipped primes.
            let ranges = [range].into_iter().chain(self.skipped.map(|it| [it.from, it.end()]));
            let seconds = |it: pairing::Layout| {
                ranges.clone().map(|range| it.seconds(method, plan, range)).sum()
            };
            cheapest(fitting.map(|it| (seconds(it), (plan, Layout::Pairing(it)))))
        });
        // Pairing takes the numbers below D/2, and any that a faulty table leaves.
        let pairing = cheapest(pairings)?;
        let polynomials = rooms.iter().filter_map(|room| {
            let (seconds, layout) = room.layout(range, self.skipped)?;
            #[cfg(test)]
            let seconds = super::tests::reprice_polynomials(seconds)?;
            Some((seconds, (&room.plan, Layout::Polynomial(layout))))
        });
        let polynomials = polynomials.min_by(|a, b| a.0.total_cmp(&b.0));
        cheapest([pairing].into_iter().chain(polynomials))
    }

    fn too_large(&self, stage: &str, needed: u64) -> Error {
        let [needed, allowed] = [needed, self.memory].map(ByteSize);
        let (job, device) = (self.job, self.device.label());
        let message = format!(
            "{stage} of {job} needs {needed} of memory on {device}, and may have {allowed}"
        );
        Error::new(ErrorClass::TooLarge, message)
    }

    /// The forecast for the bounds that are given, and for the best where none is.
    pub fn forecast(&self, b1: Option<u64>, b2: Option<u64>) -> Result<Forecast> {
        let (job, members) = (self.job, self.job.method.members());
        let plan = self.stage1(members)?;
        let gcd = gcd_seconds(job.number.bits(), self.device) / plan.batch() as f64;
        let squarings_per_bit =
            if job.method == Method::Pm1 { 1.0 } else { ecm::SQUARINGS_PER_BIT };
        let per_bit = squarings_per_bit * squaring_seconds(&plan);
        let saving = (job.options.tests_saved.unwrap_or(1.0) + PROOF_WORK)
            * job.number.bits() as f64
            * per_bit;
        let forecast = |b1: u64, b2: u64, (stage2, layout): (f64, Option<Layout>)| {
            let is_by_polynomials = matches!(layout, Some(Layout::Polynomial(_)));
            let is_beside = job.method == Method::Pm1 && self.has_idle_host() && is_by_polynomials;
            let first_gcd = if is_beside { (gcd - stage2).max(0.0) } else { gcd };
            let stage1 = LOG2_E * b1 as f64 * per_bit + first_gcd;
            let stages = [stage1, if b2 > b1 { stage2 + gcd } else { 0.0 }];
            let seconds = stages.map(|seconds| seconds * members as f64);
            let probability = job.probability(b1, b2);
            let gain = probability.unwrap_or(0.0) * saving - seconds[0] - seconds[1];
            let is_worthwhile = gain > 0.0;
            (gain, Forecast { b1, b2, seconds, probability, is_worthwhile, is_by_polynomials })
        };
        if let (Some(b1), Some(b2)) = (b1, b2) {
            let start = job.stage2_start(b1);
            let stage2 = (b2 > start).then(|| self.stage2(members, [start, b2])).transpose()?;
            let stage2 =
                stage2.map_or((0.0, None), |(seconds, (_, layout))| (seconds, Some(layout)));
            return Ok(forecast(b1, b2, stage2).1);
        }

        // No bound is worth more time than a factor saves.
        let most_b1 =
            ((saving / per_bit / 8.0) as u64).clamp(100, MAX_B1).min(b2.unwrap_or(MAX_B1));
        let some_b1 = |b1| round_numbers((most_b1 / 400).max(most_b1.min(100)), b1);
        let b1s =
            b1.map_or_else(|| Vec::from_iter(some_b1(most_b1).chain([most_b1])), |b1| vec![b1]);
        let (plans, rooms) = (std::slice::from_ref(&plan), self.rooms(b2.unwrap_or(MAX_B2)));
        let forecasts = b1s.into_iter().flat_map(|b1| {
            let chosen = round_numbers(2 * b1, MAX_B2.min(b1 * 100_000));
            let b2s =
                b2.map_or_else(|| Vec::from_iter([b1].into_iter().chain(chosen)), |b2| vec![b2]);
            let start = job.stage2_start(b1);
            let seconds = |b2| match b2 > start {
                true => self.layout(plans, &rooms, [start, b2]).map(|it| (it.0, Some(it.1.1))),
                false => Some((0.0, None)),
            };
            let is_affordable =
                |&(_, (seconds, _)): &(u64, (f64, _))| b2.is_some() || seconds <= saving / 8.0;
            let priced = b2s.into_iter().map_while(|b2| Some((b2, seconds(b2)?)));
            Vec::from_iter(
                priced.take_while(is_affordable).map(|(b2, seconds)| forecast(b1, b2, seconds)),
            )
        });
        let best = forecasts.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, forecast)| forecast);
        let least = pairing::Layout::LEAST.memory_bytes(job.method, &plan);
        best.ok_or_else(|| self.too_large("stage 2", least))
    }
}

/// Of choices that come from the smallest up, the last to gain enough on all before it.
fn cheapest<T>(choices: impl Iterator<Item = (f64, T)>) -> Option<(f64, T)> {
    choices.reduce(|best, next| if next.0 < LEAST_GAIN * best.0 { next } else { best })
}

/// Six round numbers in each decade of a range.
fn round_numbers(least: u64, most: u64) -> impl Iterator<Item = u64> {
    let decades = (0..=MAX_B2.ilog10()).map(|log| 10u64.pow(log));
    let numbers = decades.flat_map(|decade| [10, 15, 20, 30, 50, 70].map(|it| it * decade));
    numbers.filter(move |number| (least..=most).contains(number))
}

/// The time of one member's squaring.
pub(super) fn squaring_seconds(plan: &Plan) -> f64 {
    plan.estimated_seconds() / plan.batch() as f64
}

/// About the time of a gcd with its cofactor: 9 s for 136 million bits on 16 threads of a Xeon, which
/// a card hardly shortens, and twice that on one.
fn gcd_seconds(bits: u64, device: &Device) -> f64 {
    let (bits, threads) =
        (bits as f64, if let Device::Cpu(cpu) = device { cpu.threads } else { 16 });
    let levels = (bits / 4096.0).log2().max(1.0);
    bits * (1.8e-8 + levels * (1.5e-9 + 6.4e-9 / (threads as f64).sqrt()))
}
