//! One device's slot in the scheduler, and the jobs that it is running.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use residuum_device::Device;
use residuum_factor::smooth::GCD_ON_HOST;
use residuum_job::{Error, Load, Progress, Result, Settings, Watcher, publishing_interval};
use residuum_primality::{Options, side_by_side};

use super::diagnosis;
use super::failed_runs::FailedRuns;
use super::messages::Messages;
use super::setback::{Blame, Setback};
use super::sharing::{Sharing, is_alike};
use super::tasks::Computed;
use crate::{Assignment, Claim, Task};

/// What made a job fail to start may pass: a game gives the card's memory back, or a user frees disk.
pub const REFUSAL_LASTS: Duration = Duration::from_secs(30 * 60);
/// An editor empties the file for a moment when it saves, which must not stop a job.
const TIME_BEFORE_SETTING_ASIDE: Duration = Duration::from_millis(1500);
/// A processor is divided afresh only after this long, since AutoPrimeNet may soon add a line.
const TIME_BEFORE_REDIVIDING: Duration = Duration::from_secs(if cfg!(test) { 0 } else { 10 });
/// The watchdog ends the process when a driver hangs, so a job that has stood still for this long
/// counts as having ended the run, until it moves again. A card's shortest deadline is twice as long.
const STALL: Duration = Duration::from_secs(30);
/// A shorter test ends within a second.
const LEAST_SHARING_BITS: u64 = 100_000;
const LOGGING_INTERVAL: Duration = Duration::from_secs(10 * 60);
/// What a main thread has on Linux, since a driver compiles kernels on the thread that calls it.
const JOB_STACK_BYTES: usize = 8 << 20;

/// What a job's thread is given, and shares with the scheduler's.
#[derive(Default)]
pub struct Context {
    pub settings: Settings,
    pub options: Options,
    pub memory: Option<u64>,
    /// Where the job runs: the slot's device, or the fastest once the job has chosen it.
    pub device: OnceLock<Device>,
    /// The lines that could run beside each other with this one, counting it; 0 if it runs alone.
    pub lines_alike: usize,
    /// What each of those lines already keeps on disk.
    pub held_bytes: Vec<u64>,
    /// Whether the job is timing the processor, which is no progress of its own.
    pub is_timing: AtomicBool,
    /// How a processor is divided, once the first of its tests has chosen.
    pub sharing: OnceLock<Sharing>,
    /// Whether another device, or an earlier run, has been lost to this line.
    pub is_suspect: bool,
    pub progress: Mutex<Option<Progress>>,
    /// Asks the job to save and stop, for another one's sake.
    is_set_aside: AtomicBool,
    /// Whether the next job may have the device, and the screen.
    has_left_device: AtomicBool,
}

impl Context {
    pub fn new(settings: Settings, options: Options, is_suspect: bool) -> Self {
        Self { settings, options, is_suspect, ..Self::default() }
    }

    /// Whether nothing but its line can keep the job from having company.
    pub fn is_plain(&self) -> bool {
        !self.is_suspect && self.settings.load == Load::FULL
    }
}

/// Runs the job of a claimed line.
pub type Compute = fn(&Claim, &Context, &dyn Watcher) -> Result<Computed>;

#[derive(Default)]
pub struct Slot<'a> {
    /// With no device, each job takes the fastest.
    device: Option<Device>,
    /// One job, or several tests side by side.
    pub running: Vec<Running<'a>>,
    /// The job that has finished with the device, and ends on the host.
    finishing: Option<Running<'a>>,
    /// Since when the division of a processor has not suited the queue.
    outdated: Option<Instant>,
    pub loss: Option<Loss>,
    /// Whether the device was put back in use, and has finished no job since.
    pub was_reinstated: bool,
    /// The refused jobs, each with when it was refused and for how long. They are kept by
    /// exponent, since there may be thousands.
    refused: HashMap<u64, Vec<(Assignment, Instant, Duration)>>,
}

/// Why a device is out of use.
pub struct Loss {
    pub job: Assignment,
    pub blame: Blame,
    pub why: String,
}

impl<'a> Slot<'a> {
    pub fn new(device: Device) -> Self {
        Self { device: Some(device), ..Self::default() }
    }

    pub fn label(&self) -> String {
        self.device.as_ref().map_or_else(|| "auto".to_owned(), Device::label)
    }

    /// Whether a job may start now that is a test of so many `bits`, or else any job.
    pub fn has_room(&self, bits: Option<u64>) -> bool {
        let beside = |first: &Running| {
            let Device::Gpu(card) = first.context.device.get()? else {
                let sharing = first.context.sharing.get()?;
                let is_open = self.running.iter().all(|it| it.aside != Some(Aside::Redivided));
                return Some(
                    is_open && self.running.len() < sharing.tests && is_alike(sharing.bits, bits?),
                );
            };
            let most_bits = self.running.iter().try_fold(bits?, |most, it| {
                bits_of_test(it.job()).filter(|_| it.context.is_plain()).map(|bits| bits.max(most))
            });
            Some(self.running.len() < side_by_side(card, most_bits?))
        };
        self.loss.is_none() && self.running.first().is_none_or(|first| beside(first) == Some(true))
    }

    /// Whether any job could start now.
    pub fn may_have_room(&self) -> bool {
        self.has_room(Some(self.sharing().map_or(0, |(_, sharing)| sharing.bits)))
    }

    /// The first job on a processor that tests may share, and how it is divided.
    pub fn sharing(&self) -> Option<(&Assignment, Sharing)> {
        let first = self.running.first()?;
        Some((first.job(), *first.context.sharing.get()?))
    }

    /// Sets every test aside once the division has been outdated for a while, if all can be saved.
    /// They then start again, with a new one.
    pub fn keep_sharing_current(&mut self, is_outdated: bool, messages: &Messages) {
        self.outdated = is_outdated.then(|| self.outdated.unwrap_or_else(Instant::now));
        // Work on a proof would go on, on its few threads, and the others would wait for it.
        let can_stop = |it: &Running| {
            it.context.progress.lock().as_ref().is_some_and(|progress| !progress.is_finishing)
        };
        if self.outdated.is_some_and(|since| since.elapsed() >= TIME_BEFORE_REDIVIDING)
            && self.running.iter().all(|it| can_stop(it) && it.has_room_to_save(messages))
        {
            self.running.iter_mut().for_each(|it| it.set_aside_for(Aside::Redivided));
        }
    }

    /// The jobs on the device, and the one that ends on the host.
    pub fn jobs(&self) -> impl Iterator<Item = &Running<'a>> {
        self.running.iter().chain(&self.finishing)
    }

    /// Frees the device if its job is a line of P−1 that has only its last gcd left. A test's P−1
    /// keeps it, since the test would take it back at once. So does any while an earlier gcd runs,
    /// or they could pile up.
    pub fn free_device(&mut self) {
        let has_left = |running: &mut Running| {
            let stage = running.context.progress.lock().as_ref().and_then(|it| it.stage.clone());
            stage.as_deref() == Some(GCD_ON_HOST) && !running.job().is_test()
        };
        if self.finishing.is_none()
            && let Some(running) = self.running.pop_if(has_left)
        {
            running.context.has_left_device.store(true, Ordering::Relaxed);
            self.finishing = Some(running);
        }
    }

    /// Takes away the job with this `number`, if it is here.
    pub fn take(&mut self, number: usize) -> Option<Running<'a>> {
        let finishing = self.finishing.take_if(|it| it.number == number);
        finishing.or_else(|| self.running.extract_if(.., |it| it.number == number).next())
    }

    /// Whether the device is out of use for what may be this line's fault.
    pub fn was_lost_to(&self, job: &Assignment) -> bool {
        self.loss.as_ref().is_some_and(|it| it.blame != Blame::Device && it.job.is_same_work(job))
    }

    /// Passes over a job for a `time`, and then until the slot is free.
    pub fn refuse(&mut self, job: &Assignment, time: Duration) {
        self.refused.entry(job.exponent).or_default().push((job.clone(), Instant::now(), time));
    }

    /// Ends the refusals whose time is over, but not while a job runs, which a hopeless line
    /// would otherwise interrupt again and again.
    pub fn forget_old_refusals(&mut self) {
        if self.running.is_empty() {
            self.refused.retain(|_, jobs| {
                jobs.retain(|(_, when, time)| when.elapsed() < *time);
                !jobs.is_empty()
            });
        }
    }

    pub fn accepts(&self, job: &Assignment) -> bool {
        let mut refused = self.refused.get(&job.exponent).into_iter().flatten();
        self.loss.is_none() && !refused.any(|(it, ..)| it.is_same_work(job))
    }

    /// Starts a job on a thread of its own, so that a slow folder never leaves the device idle.
    pub fn start(
        &mut self,
        (claim, context): (Arc<Claim>, Context),
        compute: Compute,
        messages: &'a Messages,
        scope: &'a Scope<'a, '_>,
        completion: Completion,
    ) -> Result<()> {
        let device = self.device.as_ref().or_else(|| self.running.first()?.context.device.get());
        device.into_iter().for_each(|device| drop(context.device.set(device.clone())));
        match self.sharing() {
            Some((_, sharing)) => drop(context.sharing.set(sharing)),
            None => self.outdated = None,
        }
        let context = Arc::new(context);
        let has_company = context.options.other_jobs_on_disk > 0;
        let inner = (messages.front_end.job_watcher)(claim.job(), has_company);
        let watcher =
            JobWatcher { claim: claim.clone(), context: context.clone(), inner, messages };
        let number = completion.0;
        let builder = thread::Builder::new().name("job".into()).stack_size(JOB_STACK_BYTES);
        let thread = builder.spawn_scoped(scope, move || {
            let _signals_on_return_or_panic = completion;
            let JobWatcher { claim, context, .. } = &watcher;
            diagnosis::run(claim.job(), context, || compute(claim, context, &watcher))
        });
        let thread =
            thread.map_err(|error| Error::failed(format!("cannot start a thread: {error}")))?;
        let now = Instant::now();
        self.running.push(Running {
            number,
            failed_runs: FailedRuns::load(&claim),
            claim,
            context,
            thread,
            started: now,
            published: now,
            logged: now,
            advanced: (0.0, now),
            is_stalled: false,
            out_of_turn: None,
            aside: None,
        });
        Ok(())
    }
}

/// The bits of a line's test, if it can share a device. P−1 would size itself to the free memory.
pub fn bits_of_test(job: &Assignment) -> Option<u64> {
    let is_test = job.is_test() || matches!(job.task, Task::FormPrp { .. });
    (is_test && !job.wants_p_minus_1_first())
        .then(|| job.bits())
        .filter(|&it| it >= LEAST_SHARING_BITS)
}

/// Tells the scheduler that a job has ended, by sending the job's number when it is dropped.
pub struct Completion(pub usize, pub Sender<usize>);

impl Drop for Completion {
    fn drop(&mut self) {
        let _ = self.1.send(self.0);
    }
}

pub struct Running<'a> {
    number: usize,
    claim: Arc<Claim>,
    context: Arc<Context>,
    thread: ScopedJoinHandle<'a, Result<Computed, Setback>>,
    started: Instant,
    published: Instant,
    logged: Instant,
    /// The fraction that the job has reached, and when it did.
    advanced: (f64, Instant),
    failed_runs: FailedRuns,
    /// Whether the record on disk counts this run too, since the job stands still.
    is_stalled: bool,
    /// Since when another job should have had its slot.
    out_of_turn: Option<Instant>,
    pub aside: Option<Aside>,
}

/// Why a job was asked to stop, in a run that goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aside {
    OutOfTurn,
    Redivided,
}

impl Running<'_> {
    pub fn job(&self) -> &Assignment {
        self.claim.job()
    }

    /// How far the job has come, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        self.context.progress.lock().as_ref().map_or(0.0, |progress| progress.fraction)
    }

    fn update_failed_runs(&mut self) {
        let fraction = self.fraction();
        if self.context.is_timing.load(Ordering::Relaxed) {
            self.advanced.1 = Instant::now();
        } else if fraction != self.advanced.0 {
            self.advanced = (fraction, Instant::now());
            let is_cleared = self.failed_runs.clear_if_past(fraction);
            if std::mem::take(&mut self.is_stalled) || is_cleared {
                self.failed_runs.save(&self.claim);
            }
        } else if self.advanced.1.elapsed() >= STALL && !self.is_stalled {
            self.is_stalled = true;
            self.failed_runs.and_one_at(fraction).save(&self.claim);
        }
    }

    /// Publishes and logs the job's progress, if it is time to.
    pub fn report(&mut self, messages: &Messages) {
        self.update_failed_runs();
        if self.published.elapsed() >= publishing_interval(self.started) {
            self.published = Instant::now();
            publish(&self.claim, &self.context, messages);
        }
        if self.logged.elapsed() >= LOGGING_INTERVAL
            && let Some(progress) = self.context.progress.lock().clone()
        {
            self.logged = Instant::now();
            messages.log("", format_args!("{}: {progress}", self.job()));
        }
    }

    /// Sets the job aside once it has been out of turn for a while, and can be saved.
    pub fn keep_to_turn(&mut self, is_in_turn: bool, messages: &Messages) {
        self.out_of_turn = (!is_in_turn).then(|| self.out_of_turn.unwrap_or_else(Instant::now));
        if self.out_of_turn.is_some_and(|since| since.elapsed() >= TIME_BEFORE_SETTING_ASIDE)
            && self.has_room_to_save(messages)
        {
            self.set_aside_for(Aside::OutOfTurn);
        }
    }

    fn has_room_to_save(&self, messages: &Messages) -> bool {
        let (job, needed) = (self.job(), bytes_to_save(self.job()));
        // On a full disk, hours of its work may be nowhere but in memory.
        if fs4::available_space(self.claim.dir()).is_ok_and(|free| free < needed) {
            let megabytes = needed.div_ceil(1_000_000);
            messages.warn_once(format_args!(
                "{job}: going on out of turn, until its disk has {megabytes} MB free to save it"
            ));
            return false;
        }
        true
    }

    fn set_aside_for(&mut self, why: Aside) {
        self.aside.get_or_insert(why);
        self.set_aside();
    }

    /// Asks the job to save and stop.
    pub fn set_aside(&self) {
        self.context.is_set_aside.store(true, Ordering::Relaxed);
    }

    /// Waits for the job's thread.
    pub fn join(self, messages: &Messages) -> (Arc<Claim>, Result<Computed, Setback>) {
        let ended = self.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        if self.is_stalled {
            self.failed_runs.save(&self.claim);
        }
        if ended.is_err() {
            publish(&self.claim, &self.context, messages);
        }
        (self.claim, ended)
    }
}

/// A stop writes up to two checkpoints of two residues each, and a few small files.
fn bytes_to_save(job: &Assignment) -> u64 {
    let residues = if matches!(job.task, Task::Factor { .. }) { 0 } else { 4 };
    residues * job.bits().div_ceil(8) + 100_000
}

/// Work on a proof has no iterations to publish, so the test's last figures stay.
fn publish(claim: &Claim, context: &Context, messages: &Messages) {
    let progress = context.progress.lock().clone().filter(|progress| !progress.is_finishing);
    if let Some(Err(error)) = progress.map(|progress| claim.publish(&progress)) {
        messages.warn_once(format_args!(
            "the progress that AutoPrimeNet reads is out of date: {error}"
        ));
    }
}

/// The front end's watcher of a job, and also the log and the shared progress.
struct JobWatcher<'a> {
    claim: Arc<Claim>,
    context: Arc<Context>,
    inner: Box<dyn Watcher>,
    messages: &'a Messages<'a>,
}

impl Watcher for JobWatcher<'_> {
    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        let is_timing = self.context.is_timing.load(Ordering::Relaxed);
        if !is_timing {
            *self.context.progress.lock() = Some(progress.clone());
        }
        // Work on a proof cannot be saved, and is over in minutes.
        let gives_way = self.context.is_set_aside.load(Ordering::Relaxed) && !progress.is_finishing;
        if gives_way || (self.messages.front_end.is_stopping)() {
            return ControlFlow::Break(());
        } else if is_timing || self.context.has_left_device.load(Ordering::Relaxed) {
            return ControlFlow::Continue(());
        }
        self.inner.progress(progress)
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        self.inner.message(line, is_warning);
        let level = if is_warning { "warning: " } else { "" };
        self.messages.log(level, format_args!("{}: {line}", self.claim.job()));
    }
}

#[cfg(test)]
mod tests {
    use crate::WorkFile;

    use super::*;

    #[test]
    fn a_refusal_holds_for_its_own_work_and_time_only() {
        let work = WorkFile::from_bytes(b"Factor=67,1,30\nFactor=67,30,31\nTest=67\nTest=61");
        let jobs = Vec::from_iter(work.queue());
        let accepted = |slot: &Slot| [0, 1, 2, 3].map(|line| slot.accepts(jobs[line].1));
        let mut slot = Slot::default();
        slot.refuse(jobs[0].1, Duration::ZERO);
        slot.refuse(jobs[1].1, Duration::MAX);
        assert_eq!(accepted(&slot), [false, false, true, true]);
        slot.forget_old_refusals();
        assert_eq!(accepted(&slot), [true, false, true, true]);
    }
}
