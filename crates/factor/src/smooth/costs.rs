//! The time and memory that each stage takes on a device, and the layouts and bounds that follow.
//!
//! Times are the planner's estimate for a squaring, times the squarings that each step is worth.

use std::f64::consts::LOG2_E;

use bytesize::ByteSize;
use residuum_device::{Cpu, Device};
use residuum_dwt::{Operands, Plan, RingOptions};
use residuum_job::{Error, ErrorClass, Result};

use super::{Job, MAX_B1, MAX_B2, Method, ecm, pairing, pm1_probability, polynomial};

/// A ring has about this many words in flight when it fills the largest card.
const FULL_CARD_WORDS: u64 = 1 << 23;
const MOST_CURVES_AT_ONCE: u64 = 1024;
/// A larger batch takes more memory and finds its first factor later, so it must gain this much.
const LEAST_GAIN: f64 = 0.97;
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
    /// The bytes that may be taken on the device, and on the host.
    pub memory: u64,
    pub host_memory: u64,
}

impl<'a> Costs<'a> {
    /// A GPU is taken to be idle, since asking it would load its driver.
    pub fn new(job: &'a Job, device: &'a Device) -> Self {
        let capped = |free: u64| (free / 5 * 4).min(job.options.memory.unwrap_or(u64::MAX));
        let host_memory = capped(Cpu::spare_memory_bytes());
        let is_gpu = matches!(device, Device::Gpu(_));
        let memory = if is_gpu { capped(device.memory_bytes()) } else { host_memory };
        Self { job, device, operands: Operands::Random, memory, host_memory }
    }

    pub fn plan(&self, batch: usize) -> Result<Plan> {
        let (Self { job, operands, .. }, is_ecm) = (*self, self.job.method != Method::Pm1);
        let (engine, max_multiplier) = (job.options.engine, if is_ecm { 2 } else { 3 });
        let options = RingOptions { engine, operands, batch, sums: is_ecm, max_multiplier };
        Ok(Plan::choose(self.device, job.exponent, &options)?)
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
        let laid_out = plans.into_iter().filter_map(|plan| {
            self.layout(&plan, range).map(|(seconds, layout)| (seconds, (plan, layout)))
        });
        cheapest(laid_out).ok_or_else(|| self.too_large("stage 2", least))
    }

    fn layout(&self, plan: &Plan, range: [u64; 2]) -> Option<(f64, Layout)> {
        let method = self.job.method;
        let pairings = pairing::Layout::all()
            .filter(|layout| layout.memory_bytes(method, plan) <= self.memory)
            .map(|layout| (layout.seconds(method, plan, range), Layout::Pairing(layout)));
        let polynomials = polynomial::Layout::all()
            .filter(|layout| {
                method == Method::Pm1 && layout.fits(plan, self.memory, self.host_memory)
            })
            .map(|layout| (layout.seconds(plan, range), Layout::Polynomial(layout)));
        #[cfg(test)]
        let polynomials = polynomials.map(super::tests::reprice_polynomials);
        cheapest(pairings.chain(polynomials))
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
        let gcd = gcd_seconds(job.exponent, self.device) / plan.batch() as f64;
        let squarings_per_bit =
            if job.method == Method::Pm1 { 1.0 } else { ecm::SQUARINGS_PER_BIT };
        let per_bit = squarings_per_bit * squaring_seconds(&plan);
        let saving =
            (job.options.tests_saved.unwrap_or(1.0) + PROOF_WORK) * job.exponent as f64 * per_bit;
        let forecast = |b1: u64, b2: u64, stage2: f64| {
            let stages =
                [LOG2_E * b1 as f64 * per_bit + gcd, if b2 > b1 { stage2 + gcd } else { 0.0 }];
            let seconds = stages.map(|seconds| seconds * members as f64);
            let probability = (job.method == Method::Pm1)
                .then(|| pm1_probability(job.exponent, job.bits_done(), b1, b2));
            let gain = probability.unwrap_or(0.0) * saving - seconds[0] - seconds[1];
            (gain, Forecast { b1, b2, seconds, probability, is_worthwhile: gain > 0.0 })
        };
        if let (Some(b1), Some(b2)) = (b1, b2) {
            let stage2 = if b2 > b1 { self.stage2(members, [b1, b2])?.0 } else { 0.0 };
            return Ok(forecast(b1, b2, stage2).1);
        }

        // No bound is worth more time than a factor saves.
        let most_b1 =
            ((saving / per_bit / 8.0) as u64).clamp(100, MAX_B1).min(b2.unwrap_or(MAX_B1));
        let some_b1 = |b1| round_numbers((most_b1 / 400).max(most_b1.min(100)), b1);
        let b1s =
            b1.map_or_else(|| Vec::from_iter(some_b1(most_b1).chain([most_b1])), |b1| vec![b1]);
        let forecasts = b1s.into_iter().flat_map(|b1| {
            let chosen = round_numbers(2 * b1, MAX_B2.min(b1 * 100_000)).step_by(2);
            let b2s =
                b2.map_or_else(|| Vec::from_iter([b1].into_iter().chain(chosen)), |b2| vec![b2]);
            let seconds =
                |b2| if b2 > b1 { Some(self.layout(&plan, [b1, b2])?.0) } else { Some(0.0) };
            let is_affordable =
                |&(_, seconds): &(u64, f64)| b2.is_some() || seconds <= saving / 8.0;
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

/// About the time of a gcd with its cofactor: 40 s for 136 million bits with an H100, which takes
/// over only the longest products.
fn gcd_seconds(exponent: u64, device: &Device) -> f64 {
    let (bits, threads) =
        (exponent as f64, if let Device::Cpu(cpu) = device { cpu.threads } else { 16 });
    let levels = (bits / 4096.0).log2().max(1.0);
    bits * (1e-7 + 5e-8 * levels / (threads as f64).sqrt())
}
