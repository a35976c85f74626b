//! Finds a device's fastest plan for an exponent by timing, and has the planner remember it.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use dashu_int::UBig;
use residuum_device::Device;

use crate::arithmetic::engine::Engine;
use crate::error::Error;
use crate::plan::timings::{Timing, Timings};
use crate::plan::{Layout, Operands, Plan, RingOptions};
use crate::ring::MersenneRing;

/// Lengths and engines estimated to take longer than this, beside the first choice, are not timed.
const WORTH_TIMING: f64 = 1.6;
/// How many of the fastest have their layouts varied.
const REFINED: usize = 2;
/// A variant must take less than this fraction of the time, or the gain may be noise.
const CLEAR_GAIN: f64 = 0.99;

const ROUNDS: usize = 3;
const ROUND_SECONDS: f64 = 0.1;
/// The first and last squarings of a call cost more than the others.
const LEAST_SQUARINGS: u64 = 16;

/// One plan that was tried.
#[derive(Debug)]
pub struct Trial {
    /// The plan.
    pub plan: Plan,
    /// The seconds of a squaring, or why the plan is of no use.
    pub outcome: Result<f64, Error>,
}

/// What [`tune`] found, with the seconds of a squaring, timed one after the other at the end.
#[derive(Clone, Debug)]
pub struct Tuned {
    /// What the planner takes without tuning.
    pub first_choice: (Plan, f64),
    /// What it takes from now on.
    pub best: (Plan, f64),
    /// Where that is stored.
    pub file: PathBuf,
}

/// Times the engines and lengths that could serve `exponent`, and then variants of the fastest
/// layouts until none gains. Every one must give the same residue as the first.
///
/// The times are stored for this model of device and this driver, and from then on guide
/// [`Plan::choose`] for every exponent that takes those lengths. `report` gets each trial, and may
/// end the search early; what was found by then is kept.
///
/// # Errors
/// An error of [`MersenneRing::new`] for the first choice, or [`Error::Tuning`] if the file cannot
/// be kept.
pub fn tune(
    device: &Device,
    exponent: u64,
    engine: Option<Engine>,
    report: impl FnMut(&Trial) -> ControlFlow<()>,
) -> Result<Tuned, Error> {
    let file = Timings::file().ok_or_else(|| Error::Tuning {
        file: PathBuf::new(),
        reason: "this user has no cache folder; name one in RESIDUUM_CACHE_DIR".to_owned(),
    })?;
    tune_into(file, ROUND_SECONDS, device, exponent, engine, report)
}

/// Tunes with rounds of about `round_seconds`, and stores the times in `file`.
pub fn tune_into(
    file: PathBuf,
    round_seconds: f64,
    device: &Device,
    exponent: u64,
    engine: Option<Engine>,
    mut report: impl FnMut(&Trial) -> ControlFlow<()>,
) -> Result<Tuned, Error> {
    let mut plans = Plan::candidates(
        device,
        exponent,
        &RingOptions { engine, operands: Operands::Random, ..RingOptions::default() },
    )?;
    let first_choice = plans[0].clone();
    plans
        .retain(|plan| plan.estimated_seconds() <= WORTH_TIMING * first_choice.estimated_seconds());
    // Minutes of work must not end in finding that they cannot be kept.
    Timings::add(&file, &[])?;

    let mut stopwatch = Stopwatch::new(&first_choice, round_seconds);
    let seconds = stopwatch.time(&first_choice)?;
    let _ = report(&Trial { plan: first_choice.clone(), outcome: Ok(seconds) });
    let first_choice = (first_choice, seconds);
    let mut timed = vec![first_choice.clone()];
    let mut attempt = |plan: Plan| {
        let trial = Trial { outcome: stopwatch.time(&plan), plan };
        report(&trial).map_continue(|()| trial.outcome.ok().map(|seconds| (trial.plan, seconds)))
    };
    let _ = search(&mut timed, plans.split_off(1), &mut attempt);

    // The fastest of many noisy times flatters its plan, so the two that matter are timed afresh.
    timed.sort_by(|a, b| a.1.total_cmp(&b.1));
    // If a variant has brought the card down, the earlier times are still worth keeping.
    let mut afresh =
        |(plan, seconds): &(Plan, f64)| (plan.clone(), stopwatch.time(plan).unwrap_or(*seconds));
    let (first_choice, rival) = (afresh(&first_choice), afresh(&timed[0]));
    let best = if rival.1 < CLEAR_GAIN * first_choice.1 { rival } else { first_choice.clone() };
    let others = timed.iter().map(|(plan, seconds)| (plan, seconds.max(best.1 / CLEAR_GAIN)));
    let timings: Vec<_> = others
        .chain([(&best.0, best.1)])
        .filter_map(|(plan, seconds)| Timing::of(plan, seconds))
        .collect();
    Timings::add(&file, &timings)?;
    Ok(Tuned { first_choice, best, file })
}

/// Adds the `others` to the plans that are `timed`, then improves the fastest one step at a time.
pub fn search(
    timed: &mut Vec<(Plan, f64)>,
    others: Vec<Plan>,
    attempt: &mut impl FnMut(Plan) -> ControlFlow<(), Option<(Plan, f64)>>,
) -> ControlFlow<()> {
    for plan in others {
        timed.extend(attempt(plan)?);
    }
    timed.sort_by(|a, b| a.1.total_cmp(&b.1));
    for best in timed.iter_mut().take(REFINED) {
        let mut tried = vec![best.0.settings()];
        while let Some(variant) =
            variants(&best.0).into_iter().find(|plan| !tried.contains(&plan.settings()))
        {
            tried.push(variant.settings());
            if let Some(faster) = attempt(variant)?.filter(|trial| trial.1 < CLEAR_GAIN * best.1) {
                *best = faster;
            }
        }
    }
    ControlFlow::Continue(())
}

/// The plans that differ from this one in one choice of its layout.
pub fn variants(plan: &Plan) -> Vec<Plan> {
    let layouts: Vec<_> = match (&plan.layout, &plan.device) {
        (Layout::Cpu(layout), Device::Cpu(cpu)) => {
            layout.variants(&plan.encoding, cpu).map(Layout::Cpu).collect()
        }
        (Layout::Gpu(geometry), Device::Gpu(card)) => geometry
            .variants(&plan.encoding, card)
            .map(|geometry| Layout::Gpu(Box::new(geometry)))
            .collect(),
        _ => Vec::new(),
    };
    layouts
        .into_iter()
        .map(|layout| Plan { layout, ..plan.clone() })
        .filter(Plan::is_admitted)
        .collect()
}

impl Plan {
    /// The measured time of one squaring of the whole batch, on this plan or the one that it
    /// [falls back on](MersenneRing::open). It is the least of three rounds, of about 0.1 s each.
    ///
    /// # Errors
    /// A failure of the device, or a wrong answer from it.
    pub fn measured_seconds(&self) -> Result<f64, Error> {
        Stopwatch::new(self, ROUND_SECONDS).time_ring(MersenneRing::open(self.clone())?)
    }
}

/// Times plans on the same squarings.
struct Stopwatch {
    squarings: u64,
    /// What the first plan gave.
    residue: Option<UBig>,
}

impl Stopwatch {
    fn new(plan: &Plan, round_seconds: f64) -> Self {
        Self { squarings: (round_seconds / plan.estimated_seconds()) as u64, residue: None }
    }

    fn time(&mut self, plan: &Plan) -> Result<f64, Error> {
        self.time_ring(MersenneRing::with_plan(plan.clone())?)
    }

    fn time_ring(&mut self, mut ring: MersenneRing) -> Result<f64, Error> {
        let plan = ring.plan().clone();
        let x = ring.register()?;
        // A residue full of digits draws the power that a test does.
        ring.write(x, &UBig::from(3_u8))?;
        let (start, filling) = (Instant::now(), u64::from(plan.modulus().bits().ilog2()) + 2);
        ring.square(x, filling)?;
        if self.residue.is_none() {
            // An unknown card may be far slower than its estimate.
            let bearable = 10.0 * ROUND_SECONDS * filling as f64 / start.elapsed().as_secs_f64();
            self.squarings = self.squarings.min(bearable as u64).max(LEAST_SQUARINGS);
        }
        let mut least = f64::INFINITY;
        for _ in 0..ROUNDS {
            let start = Instant::now();
            ring.square(x, self.squarings)?;
            least = least.min(start.elapsed().as_secs_f64());
        }
        let residue = ring.read(x)?;
        let in_trouble = ring.take_recoveries().iter().any(|recovery| recovery.is_roundoff());
        if in_trouble || *self.residue.get_or_insert_with(|| residue.clone()) != residue {
            return Err(plan.wrong_answer(vec!["a run of squarings".to_owned()]));
        }
        Ok(least / self.squarings as f64)
    }
}
