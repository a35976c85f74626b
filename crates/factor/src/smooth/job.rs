//! P−1 and ECM as one job: which step is next, and what follows a failed check.

use std::time::{Duration, Instant};

use dashu_int::UBig;
use residuum_device::{Device, Queue};
use residuum_dwt::Operands;
use residuum_job::{
    self as job, Error, ErrorClass, Format, Progress, Result, Retention, RoughTime, Run, Status,
    Trial,
};
use serde_json::{Value, json};

use super::context::{Checked, Context, Halt, ZEROS, require};
use super::costs::{Costs, Layout};
use super::number::Number;
use super::request::LEAST_SIGMA;
use super::state::{Find, Member, Phase, Skipped, State, checksum};
use super::{
    Answer, Forecast, Job, Method, Options, ecm, expected_curves, gcd, kept, pairing, pm1,
};
use super::{Form, polynomial, split};

/// How many checks may fail in a row before the hardware is blamed.
const ATTEMPTS: u32 = 4;
/// Devices are timed on a batch of up to this many curves.
const TRIAL_CURVES: u64 = 256;
/// A chosen B2 stands while the rest of its stage 2 takes at most so many times a fresh choice's.
const MOST_SLOWDOWN: f64 = 3.0;
/// Prime95 draws σ below this, and other programs read that much exactly.
const RANDOM_SIGMA_END: u64 = 1 << 53;

fn joined(devices: &[Device]) -> Result<Device> {
    Device::joined(devices.to_vec())?.ok_or_else(|| Error::invalid("factoring needs a device"))
}

impl Job {
    /// The bounds that a fresh run on these devices would take, with their time and chance. It opens
    /// and allocates nothing.
    pub fn forecast(&self, devices: &[Device]) -> Result<Forecast> {
        Costs::new(self, &joined(devices)?).forecast(self.options.b1, self.options.b2)
    }

    fn fresh_state(&self, forecast: &Forecast) -> State {
        let Forecast { b1, b2, seconds: [stage1, stage2], .. } = *forecast;
        State {
            number: self.form().to_string(),
            method: self.method,
            b1,
            b2,
            stage1_part: stage1 / (stage1 + stage2),
            finished: 0,
            members: Vec::new(),
            searched: 0,
            finds: Vec::new(),
            skipped: None,
            ahead: None,
            words: 0,
            stage2: None,
            errors: 0,
            elapsed: Duration::ZERO,
        }
    }

    /// The line that says what is about to be done.
    fn outlook(&self, Forecast { b1, b2, seconds, probability, .. }: Forecast) -> String {
        let time = RoughTime(
            Duration::try_from_secs_f64((seconds[0] + seconds[1]).ceil()).unwrap_or(Duration::MAX),
        );
        let chance = match probability {
            Some(chance) => {
                format!("{:.2}% chance of a factor above 2^{}", 100.0 * chance, self.bits_done())
            }
            None => {
                let sizes = (2..20).map(|fives| (5 * fives, expected_curves(5 * fives, b1, b2)));
                let sizes =
                    sizes.skip_while(|&(digits, curves)| curves < 3.0 && digits < 80).take(3);
                let sizes = sizes.filter(|(_, curves)| *curves < 1e12);
                let sizes = Vec::from_iter(
                    sizes.map(|(digits, curves)| format!("{curves:.0} for {digits} digits")),
                );
                format!(
                    "curves that a factor needs: {}",
                    if sizes.is_empty() { "countless".into() } else { sizes.join(", ") }
                )
            }
        };
        format!("B1 = {b1}, B2 = {b2}, about {time} in all; {chance}")
    }
}

impl job::Job for Job {
    type State = State;
    type Header = State;
    type Answer = Answer;

    const FORMAT: Format = Format { name: "smooth", version: 1 };
    const RETENTION: Retention = Retention::History;

    /// A run of P−1 with another B2 or other known factors goes on from the same state, and so
    /// does ECM with more curves.
    fn name(&self) -> String {
        let (number, Options { b1, b2, known_factors, .. }) =
            (self.form().file_name(), &self.options);
        let or_auto = |value: Option<u64>| value.map_or("auto".into(), |it| it.to_string());
        let start = self.options.b2_start.map(|it| format!("-from-{it}")).unwrap_or_default();
        match self.method {
            Method::Pm1 => format!("{number}-pm1-{}{start}", or_auto(*b1)),
            Method::Ecm { sigma, .. } => {
                let known = checksum(known_factors.iter().map(UBig::as_words));
                let [b1, b2, sigma] = [*b1, *b2, sigma].map(or_auto);
                format!("{number}-ecm-{b1}-{b2}-{sigma}-{known:x}{start}")
            }
        }
    }

    fn subject(&self) -> Value {
        let (kind, form) = (if self.method == Method::Pm1 { "pm1" } else { "ecm" }, self.form());
        json!({ "kind": kind, "exponent": form.mersenne_exponent(), "number": form.to_string() })
    }

    fn estimate(&self, devices: &[Device]) -> Result<f64> {
        Ok(self.forecast(devices)?.seconds.iter().sum())
    }

    fn trial(&self) -> Option<Trial<'_>> {
        let method = if self.method == Method::Pm1 { "P-1" } else { "ECM" };
        let engine = self.options.engine.map_or_else(String::new, |it| format!(" by {it}"));
        let name =
            format!("{method}{engine} for numbers with bits from 2^{}", self.number.bits().ilog2());
        Some(Trial::new(name, |device| {
            let plan = Costs::new(self, device).stage1(TRIAL_CURVES)?;
            Ok(plan.measured_seconds()? / plan.estimated_seconds())
        }))
    }

    fn start(&self, devices: &[Device]) -> Result<State> {
        Ok(self.fresh_state(&self.forecast(devices)?))
    }

    fn compute(&self, run: Run<'_, '_, Self>) -> Result<Answer> {
        let (device, state) = (joined(run.devices)?, run.checkpointer.verified().clone());
        let mut costs = Costs::new(self, &device);
        let described = Default::default();
        let mut context =
            Context { job: self, run, state, failures: 0, is_stopping: false, described };
        let phase = context.state.members.first().map(|member| member.phase);
        if self.options.keep_stage1
            && matches!((self.method, phase), (Method::Pm1, Some(Phase::Stage2 { .. })))
        {
            kept::save(self, &context.state, context.run.settings, context.run.reporter.watcher)?;
        }
        if is_finished(&context) {
            let (watcher, folder) =
                (context.run.reporter.watcher, context.run.checkpointer.folder());
            let folder = folder.path().display();
            watcher.note(format_args!("finished earlier; to start afresh, delete {folder}"));
        } else {
            show_outlook(&mut context, &costs)?;
        }
        while !is_finished(&context) {
            match step(&mut context, &costs) {
                Ok(()) => {}
                Err(Halt::Fault(check)) => recover(&mut context, &mut costs, check)?,
                Err(Halt::NoTable(error)) => {
                    costs.has_polynomials = false;
                    context.run.reporter.watcher.warn(format_args!("{error}; going on by pairing"));
                    show_outlook(&mut context, &costs)?;
                }
                Err(Halt::Error(error)) => shrink(&mut context, &mut costs, error)?,
            }
        }
        answer(&mut context)
    }

    fn progress(&self, state: &State) -> Progress {
        let State { errors, elapsed, .. } = *state;
        Progress { fraction: state.fraction(0, None), errors, elapsed, ..Progress::default() }
    }

    fn encode(&self, state: &State, _: bool) -> (State, Vec<u8>) {
        (state.clone(), state.body())
    }

    fn decode(&self, header: State, body: &[u8], _: bool) -> Result<State, &'static str> {
        let state =
            header.with_body(body, self).filter(|it| self.options.b1.is_none_or(|b1| b1 == it.b1));
        let state = state.ok_or("what it says does not hold for this job")?;
        Ok(State {
            method: self.method,
            b2: self.options.b2.unwrap_or(state.b2).max(state.b1),
            ..state
        })
    }

    fn describe(header: State) -> Option<Status> {
        let options = Options { b1: Some(header.b1), b2: Some(header.b2), ..Options::default() };
        let job = Self {
            number: Number::new(Form::named(&header.number)?),
            method: header.method,
            options,
        };
        header.is_in_range().then_some(())?;
        Some(Status::new(&job, job.progress(&header)))
    }
}

/// Says what is about to be done. A B2 that was chosen for a far faster stage 2 is chosen again.
fn show_outlook(context: &mut Context, costs: &Costs) -> Result<()> {
    let Context { job, state, run, .. } = context;
    let covered = state.members.first().map_or(state.b1, |it| it.phase.bounds()[1]);
    if job.options.b2.is_none() && covered < state.b2 {
        let fresh = costs.forecast(Some(state.b1), None)?;
        let with_skipped = Costs { skipped: state.skipped, ..*costs };
        let left = with_skipped.stage2(1, [covered, state.b2]).map_or(f64::INFINITY, |it| it.0);
        if left > MOST_SLOWDOWN * fresh.seconds[1] {
            state.b2 = state.b2.min(fresh.b2);
        }
    }
    run.reporter.watcher.note(job.outlook(costs.forecast(Some(state.b1), Some(state.b2))?));
    Ok(())
}

/// The finds that hold more than known factors, each with its new part.
fn new_divisors(Context { job, state, .. }: &Context) -> Vec<(Find, UBig)> {
    let new_part = |find: &Find| Some(gcd::new_part(job, &find.divisor.parse().ok()?));
    let finds = state.finds.iter().filter_map(|find| Some((find.clone(), new_part(find)?)));
    finds.filter(|(_, divisor)| !divisor.is_one()).collect()
}

fn is_finished(context: &Context) -> bool {
    let state = &context.state;
    !new_divisors(context).is_empty()
        || match context.job.method {
            Method::Pm1 => state.searched >= state.b2,
            Method::Ecm { curves, .. } => state.finished >= curves,
        }
}

/// Takes the first members through the rest of their phase, or starts some.
fn step(context: &mut Context, costs: &Costs) -> Checked {
    let (job, State { b1, b2, finished, .. }) = (context.job, &context.state);
    let (b1, b2, finished, settings) = (*b1, *b2, *finished, context.run.settings);
    let watcher = context.run.reporter.watcher;
    let count = (context.state.leading_members() as u64).min(job.method.members() - finished);
    if let Some(skipped) = context.state.skipped.filter(|skipped| b2 < skipped.due) {
        return context.go_back(skipped);
    }
    let covered = context.state.members.first().map_or(0, |member| member.phase.bounds()[1]);
    if let Some([_, to]) = context.state.ahead.take_if(|&mut [from, _]| covered >= from.min(b2)) {
        return context.move_to(covered.max(to.min(b2)), None);
    }
    match (context.state.members.first().map(|member| member.phase), job.method) {
        (None, Method::Pm1) => {
            let fresh = || pm1::start(UBig::from(job.number.base()).into(), 0, b1);
            context
                .state
                .members
                .push(kept::load(job, b1, settings, watcher)?.unwrap_or_else(fresh));
            context.state.words = costs.stage1(1)?.words();
            Ok(())
        }
        (None, Method::Ecm { curves, sigma }) => {
            let plan = costs.stage1(curves - finished)?;
            let random = || fastrand::u64(LEAST_SIGMA..RANDOM_SIGMA_END);
            let start = |curve| ecm::start(sigma.map_or_else(random, |first| first + curve), b1);
            context.state.members.extend((finished..finished + plan.batch() as u64).map(start));
            context.state.words = plan.words();
            Ok(())
        }
        (Some(Phase::Stage1 { from, b1, bits }), Method::Pm1) => {
            pm1::run(context, costs.stage1(1)?, [from, b1, bits])
        }
        (Some(Phase::Stage1 { b1, bits, .. }), _) => {
            ecm::run(context, costs.stage1(count)?, b1, bits)
        }
        (Some(Phase::Powered { .. }), Method::Pm1) => {
            let next = context.state.members[0].at_stage2(job)?;
            let is_sound = context.state.members[0].is_sound();
            require(is_sound, "the checksum of the residues on the host")?;
            if job.options.keep_stage1 {
                kept::save(job, &context.state, settings, watcher)?;
            }
            context.accept(vec![next])
        }
        (Some(Phase::Stage2 { covered, .. }), _) if covered < b2 => {
            let end = context.state.ahead.map_or(b2, |[from, _]| from.min(b2));
            stage2(context, *costs, count, [covered, end])
        }
        (Some(Phase::Stage2 { .. }), Method::Pm1) if context.state.searched == 0 => {
            gcd::take_first(context)
        }
        _ => gcd::take(context, count as usize),
    }
}

/// Takes the first members through a `range` of stage 2, or through what must come before that.
fn stage2(context: &mut Context, mut costs: Costs, count: u64, range: [u64; 2]) -> Checked {
    if let Device::Gpu(card) = costs.device {
        let free = Queue::open(&card.members()[0])?.free_bytes()?;
        costs.memory = costs.memory.min(free / 20 * 19);
    }
    let owes_gcd = context.job.method == Method::Pm1 && context.state.searched == 0;
    let (skipped, [covered, b2]) = (context.state.skipped, range);
    costs.skipped = skipped;
    let (plan, layout) = costs.stage2(count, range)?.1;
    match (layout, skipped) {
        (Layout::Pairing(_), Some(skipped)) => return context.go_back(skipped),
        // The polynomial f has no factors for the numbers below D/2 that are not prime to D.
        (Layout::Polynomial(layout), _) if covered < layout.step / 2 => {
            let pairing = Costs { has_polynomials: false, ..costs };
            return stage2(context, pairing, count, [covered, layout.step / 2]);
        }
        (Layout::Polynomial(layout), None) if covered < b2 / layout.multiplier() => {
            let (multiplier, to) = (layout.multiplier(), b2 / layout.multiplier());
            return context
                .move_to(to, Some(Skipped { from: covered, multiplier, due: to * multiplier }));
        }
        _ => {}
    }
    match (plan, layout) {
        (plan, Layout::Polynomial(layout)) if owes_gcd && costs.has_idle_host() => {
            gcd::take_first_beside(context, |context, is_needless| {
                polynomial::run(context, (plan, layout), range, is_needless)
            })
        }
        _ if owes_gcd => gcd::take_first(context),
        (plan, Layout::Polynomial(layout)) => {
            polynomial::run(context, (plan, layout), range, &|| false)
        }
        (plan, Layout::Pairing(layout)) => pairing::run(context, plan, layout, range),
    }
}

/// Readies another try after a failed `check`: from the disk if the host's state is damaged, and
/// on a proved plan if the step has failed twice.
fn recover(context: &mut Context, costs: &mut Costs, check: &str) -> Result<()> {
    let watcher = context.run.reporter.watcher;
    context.failures += 1;
    if context.failures >= ATTEMPTS {
        let (job, device) = (context.job, costs.device);
        let message = format!(
            "{job}: {check} failed {ATTEMPTS} times in a row on {device}; its hardware or driver is faulty"
        );
        return Err(Error::new(ErrorClass::WrongResult, message));
    } else if check == ZEROS {
        return Ok(());
    }
    watcher.warn(format_args!("{check} failed; redoing the work since the last passed check"));
    let errors = context.state.errors + 1;
    if !context.state.members.iter().all(Member::is_sound) {
        let start = job::Job::start(context.job, context.run.devices)?;
        context.run.checkpointer.fall_back("its copy in memory was damaged", start)?;
        context.state = context.run.checkpointer.verified().clone();
    }
    context.state.errors = errors;
    let proved = Costs { operands: Operands::Any, ..*costs };
    if context.failures == 2
        && proved.forecast(Some(context.state.b1), Some(context.state.b2)).is_ok()
    {
        *costs = proved;
    }
    if context.is_stopping { Err(Error::stopped()) } else { Ok(()) }
}

/// Readies another try with less memory, if that is what ran out and less will do.
fn shrink(context: &mut Context, costs: &mut Costs, error: Error) -> Result<()> {
    costs.memory = costs.memory / 4 * 3;
    let State { b1, b2, .. } = context.state;
    let is_in_stage2 =
        matches!(context.state.members.first().map(|it| it.phase), Some(Phase::Stage2 { .. }));
    let is_sized = is_in_stage2 || context.job.method != Method::Pm1;
    let is_short = matches!(error.class(), ErrorClass::OutOfMemory | ErrorClass::TooLarge);
    if !(is_short && is_sized && costs.forecast(Some(b1), Some(b2)).is_ok() && costs.memory > 0) {
        return Err(error);
    }
    context.run.reporter.watcher.warn(format_args!("{error}; trying with less memory"));
    Ok(())
}

fn answer(context: &mut Context) -> Result<Answer> {
    let (job, divisors) = (context.job, new_divisors(context));
    context.begin("splitting the factors");
    let (Context { state, run, .. }, mut reported) = (context, Instant::now());
    let mut carry_on = || match reported.elapsed() > Duration::from_millis(200) {
        true => run.reporter.report().inspect(|()| reported = Instant::now()),
        false => Ok(()),
    };
    let mut factors: Vec<UBig> = Vec::new();
    for (find, divisor) in &divisors {
        let rest = factors
            .iter()
            .fold(divisor.clone(), |it, q| if (&it % q).is_zero() { it / q } else { it });
        factors.extend(split::primes_of(
            rest,
            &job.number,
            state.members[find.member].sigma,
            &mut carry_on,
        )?);
    }
    // A prime M or cofactor is its own gcd if its group's order is smooth.
    let known = job.known();
    let (odd_known, modulus) =
        (&known >> known.trailing_zeros().unwrap_or(0), job.number.modulus()?);
    factors.retain(|factor| factor * &odd_known != modulus.value());
    factors.sort();
    factors.dedup();
    if let Some(factor) = factors.iter().find(|factor| !job.is_divisor(factor)) {
        return Err(Error::new(
            ErrorClass::WrongResult,
            format!("{job}: {factor} is no factor; the host's memory is faulty"),
        ));
    }
    let lucky = divisors.first().map(|(find, _)| find.member).filter(|_| !factors.is_empty());
    let is_pm1 = job.method == Method::Pm1;
    let found_at = lucky.and(divisors.iter().map(|(find, _)| find.searched).max());
    let b2 = found_at.unwrap_or(if is_pm1 { state.searched } else { state.b2 });
    let tried = lucky.map_or(state.finished.max(1), |member| state.finished + member as u64 + 1);
    Ok(Answer {
        factors,
        b1: state.b1,
        b2,
        curves: tried,
        sigma: lucky.map(|member| state.members[member].sigma).filter(|_| !is_pm1),
        probability: job.probability(state.b1, b2),
        words: state.words,
        stage2: state.stage2.filter(|_| b2 > state.b1),
        errors: state.errors,
        elapsed: run.reporter.progress.elapsed,
    })
}
