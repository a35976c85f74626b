//! Opening a plan, or another in its place if a GPU's compiler fails on it.

use std::collections::HashSet;

use residuum_device::Error::{Compile, Driver, Unsupported};
use residuum_device::{Device, Queue};

use super::Recovery;
use super::known_answer::{self, ALL_SLOTS};
use crate::arithmetic::engine::Engine;
use crate::backend::Backend;
use crate::error::Error;
use crate::plan::{Layout, Plan};

/// The kernels that must give their known answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    /// Those of a primality test.
    Plain,
    Every,
}

/// Whether other kernels could do better. A processor runs the same code for every plan.
pub(super) fn may_help(plan: &Plan, error: &Error) -> bool {
    let is_kernels = matches!(
        error,
        Error::WrongAnswer { .. }
            | Error::Device(Compile { .. } | Unsupported { .. } | Driver { .. })
    );
    let opens = |member| matches!(member, Device::Gpu(gpu) if Queue::open(&gpu).is_ok());
    is_kernels && plan.device.members().into_iter().all(opens)
}

/// Opens `first`, or else the first of its [`replacements`] that passes the check and has room for
/// `slots`. The back end has [`known_answer::SLOTS`] of them.
///
/// The plans that failed are remembered, and later runs try them last. Nothing is remembered
/// unless a plan passes, because the fault may otherwise be the card's. The error is the first one.
pub(super) fn open(
    first: Plan,
    slots: usize,
    check: Check,
    recoveries: &mut Vec<Recovery>,
) -> Result<(Plan, Box<dyn Backend>), Error> {
    let known = recall(&first, check);
    let mut failed = Vec::new();
    if known.is_none() {
        match attempt(&first, check) {
            Err(error) if may_help(&first, &error) => failed.push((first.clone(), error)),
            ended => return ended.map(|backend| (first, backend)),
        }
    }

    // A wrong answer that does not recur was the hardware's, so the first plan gets another try.
    let mut plans = replacements(&first, slots);
    plans.sort_by_cached_key(|plan| recall(plan, check).is_some());
    for plan in plans {
        match attempt(&plan, check) {
            Ok(backend) => {
                let error = failed.first().map(|(_, error)| error.to_string());
                let fault = known.map(|it| format!("in an earlier run {it}")).or(error);
                let fault = fault.expect("the first plan has failed, now or earlier");
                for (bad, error) in
                    failed.iter().filter(|it| topic(&it.0, check) != topic(&plan, check))
                {
                    let error = error.to_string();
                    bad.device
                        .remember(&topic(bad, check), error.lines().next().unwrap_or_default());
                }
                recoveries.push(Recovery::FellBack { fault, plan: format!("{plan:#}") });
                return Ok((plan, backend));
            }
            Err(error) if failed.is_empty() || may_help(&plan, &error) => {
                failed.push((plan, error))
            }
            Err(_) => {}
        }
        if first.device.has_failed() {
            break;
        }
    }
    Err(failed.swap_remove(0).1)
}

fn attempt(plan: &Plan, check: Check) -> Result<Box<dyn Backend>, Error> {
    if check == Check::Every {
        let mut backend = plan.open_with_slots(ALL_SLOTS)?;
        known_answer::check_all(backend.as_mut(), plan, &Vec::from_iter(0..ALL_SLOTS))?;
    }
    known_answer::open_checked(plan)
}

/// The plans to try, in order: `first`, its plainer layouts, another length, and each other engine
/// that the options allow, as planned and at its plainest.
fn replacements(first: &Plan, slots: usize) -> Vec<Plan> {
    let Plan { device, modulus, options, .. } = first;
    let has_room = |plan: &Plan| plan.is_admitted() && plan.has_room_for(slots - 1);
    let fastest = |engine, above| loop {
        let plans = Plan::shortest(device, modulus, engine, *options, above);
        let plan = Plan::fastest(plans.filter(has_room));
        if plan.as_ref().is_none_or(Plan::settles) {
            break plan;
        }
    };
    let mut plans = [vec![first.clone()], plainer(first)].concat();
    let longer = fastest(first.engine(), first.encoding.words);
    plans.extend(longer.map(|plan| plainer(&plan).into_iter().next().unwrap_or(plan)));

    let is_allowed = |engine: &Engine| options.engine.is_none() && *engine != first.engine();
    let mut others: Vec<_> = Engine::ALL
        .into_iter()
        .filter(is_allowed)
        .filter_map(|engine| fastest(engine, 0))
        .collect();
    others.sort_by(|a, b| a.estimated_seconds().total_cmp(&b.estimated_seconds()));
    // The engines that the planner takes only when asked come last.
    others.sort_by_key(|plan| !options.engines(device, modulus).any(|it| it == plan.engine()));
    for plan in others {
        let plainest = plainer(&plan).pop();
        plans.extend([plan].into_iter().chain(plainest));
    }

    let mut topics = HashSet::new();
    let fits =
        |plan: &Plan| topic(plan, Check::Plain) == topic(first, Check::Plain) || has_room(plan);
    plans.retain(|plan| fits(plan) && topics.insert(topic(plan, Check::Plain)));
    plans
}

fn plainer(plan: &Plan) -> Vec<Plan> {
    let (Layout::Gpu(layout), Device::Gpu(card)) = (&plan.layout, &plan.device) else {
        return Vec::new();
    };
    let laid_out = |layout| Plan { layout: Layout::Gpu(Box::new(layout)), ..plan.clone() };
    layout.plainer(&plan.encoding, card).into_iter().map(laid_out).collect()
}

/// Why the plan failed in an earlier run, if it did.
fn recall(plan: &Plan, check: Check) -> Option<String> {
    let recall = |check| plan.device.recall(&topic(plan, check));
    matches!(plan.device, Device::Gpu(_))
        .then(|| recall(Check::Plain).or_else(|| recall(check)))
        .flatten()
}

/// Exponents that share a length and a layout have nearly the same kernels, and share a note.
fn topic(plan: &Plan, check: Check) -> String {
    let kernels = if check == Check::Plain { "plain" } else { "all" };
    let form = plan.encoding.modulus;
    let traits = (plan.method, form.is_cyclic(), form.radix == 2, form.k == 1);
    let variant = if form.is_mersenne() { String::new() } else { format!(" {traits:?}") };
    format!(
        "failure of {kernels} kernels: {} {} {:?}{variant}",
        plan.engine(),
        plan.words(),
        plan.settings()
    )
}
