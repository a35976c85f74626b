//! Works through a work file: gives each device a job, follows edits while they run, commits each
//! result, and waits when idle. Only one thread takes jobs and writes results, so none is taken twice.
//!
//! | Module | Holds |
//! |---|---|
//! | `queue`, `slot` | Which line is next; each device and its running jobs |
//! | `sharing` | Dividing a processor among tests |
//! | `tasks` | The job that each kind of line asks for |
//! | `takeover` | Continuing a test that another program or command began |
//! | `setback`, `diagnosis`, `fault_policy`, `failed_runs` | Whether the line or the device caused a failure, and what follows |
//! | `messages`, `log` | Telling the user |

mod diagnosis;
mod failed_runs;
mod fault_policy;
mod log;
mod messages;
mod queue;
mod setback;
mod sharing;
mod slot;
mod takeover;
mod tasks;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use residuum_device::{Cpu, Selector};
use residuum_job::{Classify, Error, ErrorClass, Settings};
use residuum_primality::{MOST_SIDE_BY_SIDE, Options};

use self::failed_runs::FailedRuns;
use self::log::Log;
pub use self::messages::FrontEnd;
use self::messages::Messages;
use self::queue::Queue;
pub use self::queue::objection;
use self::setback::{Blame, Setback};
pub use self::sharing::shared_disk_bytes;
use self::slot::{Aside, Completion, Compute, Context, REFUSAL_LASTS, Running, Slot, bits_of_test};
use self::tasks::Computed;
pub use self::tasks::{obstacle, test_cost};
use crate::{Assignment, Claim, Folder, Notice, Volunteer, Worker};

type Result<T = (), E = Error> = std::result::Result<T, E>;

/// How often the folder is looked at. Polling works on network shares too, unlike notification.
const TICK: Duration = Duration::from_millis(500);

/// What the scheduler is to do.
pub struct Request {
    /// The work file and its folder.
    pub folder: Folder,
    /// The devices, each of which runs its own job. With `auto`, one job at a time takes the fastest.
    pub devices: Selector,
    /// Whether to end when no job is left that can be run, instead of waiting for one.
    pub once: bool,
    /// How each job is run. The scheduler chooses the job's folder.
    pub settings: Settings,
    /// How each test is done.
    pub options: Options,
    /// The names that go into the results.
    pub volunteer: Volunteer,
    /// The most memory for each job's P−1 stage 2 or batch of curves; by default, most of what is free.
    pub memory: Option<u64>,
    /// The most tests that a device runs at a time; by default, as many as do the most a day.
    pub side_by_side: Option<usize>,
}

impl Request {
    /// The most tests at a time on any device.
    fn most_on_device(&self) -> usize {
        self.side_by_side.unwrap_or(usize::MAX).max(1)
    }

    /// As that, on a processor that is the only device.
    fn most_on_cpu(&self) -> usize {
        self.most_on_device().min(Cpu::detect(self.settings.threads).threads)
    }
}

/// How a run with [`Request::once`] ended.
pub struct Summary {
    /// The results that were written.
    pub results: u64,
    /// The lines that are left and are not notes.
    pub lines_left: usize,
    /// An error if a device is out of use, or a line that failed remains.
    pub verdict: Result,
}

/// Serves the work file until a stop or a failure, or with [`Request::once`] until it is done.
pub fn run(request: &Request, front_end: &FrontEnd) -> Result<Summary> {
    let messages =
        Messages::new(front_end, Log::new(request.folder.log_file()), request.settings.deadline);
    let ended = serve(request, tasks::compute, &messages);
    match ended.as_ref().and_then(|summary| summary.verdict.as_ref()) {
        Ok(()) => messages.log("", "ended"),
        Err(error) => messages.log(if error.is_stop() { "" } else { "error: " }, error),
    }
    ended
}

/// Says that the work file is missing, and which option finds the one that is there instead.
pub fn missing_work_file(folder: &Folder) -> Option<String> {
    let path = folder.work_file();
    if path.exists() {
        return None;
    }
    let others = Folder::all_in(folder.dir()).unwrap_or_default();
    let hint = others.iter().find(|other| *other != folder).map(|other| {
        let option =
            other.worker().map_or("leave out --worker".into(), |n| format!("add --worker {n}"));
        format!("; for {}, {option}", other.work_file().display())
    });
    Some(format!("there is no {}{}", path.display(), hint.unwrap_or_default()))
}

fn stopped(how: impl Display) -> Error {
    Error::new(ErrorClass::Stopped, format!("{how}; the same command continues"))
}

fn serve(request: &Request, compute: Compute, messages: &Messages) -> Result<Summary> {
    let (folder, waits) = (&request.folder, !request.once);
    let notify = |notice: Notice| messages.notice(notice);
    let mut worker = messages.retry(waits, || {
        let opened = Worker::open(folder.clone(), &notify);
        if let Err(crate::Error::InUse(_)) = opened {
            messages.stop_logging();
        }
        // A folder that may not be written is a mistake, and not worth waiting for.
        opened.map_err(|error| Error::new(error.class(), error.to_string()))
    })?;
    worker.volunteer = request.volunteer.clone();
    let (version, process) = (env!("CARGO_PKG_VERSION"), std::process::id());
    messages.log("", format_args!("Residuum {version} started, process {process}"));
    // A result left by a crash is written even if the card has not come back.
    messages.retry(waits, || worker.settle())?;
    let devices = request.devices.resolve_each(request.settings.threads)?;
    missing_work_file(folder).inspect(|missing| messages.note(missing));
    let stale_log = folder.prpll_log_file();
    if stale_log.exists() {
        let name = stale_log.display();
        messages.warn(format_args!(
            "AutoPrimeNet sends no progress while {name} lies unchanged; move it away"
        ));
    }

    thread::scope(|scope| {
        let mut slots = Vec::from_iter(devices.into_iter().map(Slot::new));
        slots.resize_with(slots.len().max(1), Slot::default);
        // Beside other devices, a processor must not hold lines that they would end sooner.
        let most_on_cpu = if slots.len() == 1 { request.most_on_cpu() } else { 1 };
        let mut scheduler = Scheduler {
            request,
            compute,
            waits,
            messages,
            queue: Queue::new(worker, folder, messages),
            slots,
            most_on_cpu,
            scope,
            completions: mpsc::channel(),
            started: 0,
            results: 0,
            failed_jobs: Vec::new(),
        };
        scheduler.serve().map_err(|failure| scheduler.shut_down(failure))?;
        Ok(scheduler.summary())
    })
}

struct Scheduler<'a, 'env> {
    request: &'a Request,
    compute: Compute,
    /// Whether to wait for more work, and for room on a full disk.
    waits: bool,
    messages: &'a Messages<'a>,
    queue: Queue<'a>,
    slots: Vec<Slot<'a>>,
    /// The most tests at a time on a processor.
    most_on_cpu: usize,
    scope: &'a Scope<'a, 'env>,
    /// Carries the number of each job that has ended. Jobs are numbered as they start.
    completions: (Sender<usize>, Receiver<usize>),
    started: usize,
    results: u64,
    failed_jobs: Vec<Assignment>,
}

impl Scheduler<'_, '_> {
    fn serve(&mut self) -> Result {
        loop {
            self.messages.retry(self.waits, || self.queue.refresh())?;
            self.slots.iter_mut().for_each(Slot::forget_old_refusals);
            if !self.fill_slots()? {
                continue;
            } else if self.is_busy() {
                self.supervise_jobs()?;
            } else if !self.messages.retry(self.waits, || self.wait_for_work())? {
                return Ok(());
            }
        }
    }

    fn is_busy(&self) -> bool {
        self.slots.iter().flat_map(Slot::jobs).next().is_some()
    }

    /// A slot that has room for its next job, and that job. Idle devices come first.
    fn vacancy(&self) -> Option<(usize, &Assignment)> {
        // Finding the next job takes a look at the disk, so a full slot is ruled out before.
        let open = self.slots.iter().enumerate().filter(|(_, slot)| {
            slot.running.len() < self.request.most_on_device() && slot.may_have_room()
        });
        let vacancies = open.filter_map(|(index, slot)| {
            self.queue
                .next(slot)
                .filter(|job| slot.has_room(self.queue.bits_to_join(job)))
                .map(|job| (index, job))
        });
        vacancies.min_by_key(|&(index, _)| self.slots[index].running.len())
    }

    /// Starts a job on each free slot. Says `false` if the folder must first be read again.
    fn fill_slots(&mut self) -> Result<bool> {
        let (messages, waits) = (self.messages, self.waits);
        while let Some((index, job)) = self.vacancy() {
            let (job, worker) = (&job.clone(), &mut self.queue.worker);
            // The time limit lets the first job start, so that repeating a limited run gets somewhere.
            if (messages.front_end.is_stopping)()
                || (self.results > 0 && messages.is_time_to_stop())
            {
                return Err(stopped("stopped between jobs"));
            } else if messages.retry(waits, || worker.remove_if_answered(job))? {
                return Ok(false);
            }
            let Some(claim) = messages.retry(waits, || worker.claim(job))? else {
                return Ok(false);
            };
            if self.passes_over(&claim) {
                continue;
            }
            messages.log("", format_args!("{job}: taking {}", job.text));
            self.start(index, Arc::new(claim))?;
        }
        Ok(true)
    }

    /// Holds back a line that has ended several runs, and says whether it did. The line gets another
    /// try when the refusal is over.
    fn passes_over(&mut self, claim: &Claim) -> bool {
        let (job, failed_runs) = (claim.job(), FailedRuns::load(claim));
        if !failed_runs.is_too_many() || self.failed_jobs.iter().any(|it| it.is_same_work(job)) {
            return false;
        }
        self.messages.warn(format_args!(
            "{job} stays, and is not run, since it ended the last {} runs without getting further; \
             to try it again at once, delete {} and restart",
            failed_runs.count,
            FailedRuns::file(claim).display()
        ));
        self.slots.iter_mut().for_each(|slot| slot.refuse(job, REFUSAL_LASTS));
        self.failed_jobs.push(job.clone());
        true
    }

    fn start(&mut self, index: usize, claim: Arc<Claim>) -> Result {
        self.started += 1;
        let completion = Completion(self.started, self.completions.0.clone());
        let on_each = if self.slots[index].running.is_empty() { 1 } else { MOST_SIDE_BY_SIDE };
        let other_jobs_on_disk = self.slots.len() * on_each - 1;
        let options = Options { other_jobs_on_disk, ..self.request.options };
        let is_suspect = fault_policy::is_suspect(&self.slots, claim.job())
            || FailedRuns::load(&claim).count > 0;
        let mut job = (claim, Context::new(self.request.settings.clone(), options, is_suspect));
        job.1.memory = self.request.memory;
        if let Some(bits) = bits_of_test(job.0.job()).filter(|_| job.1.is_plain()) {
            let (slot, first) = (&self.slots[index], job.0.job());
            let lines = self.queue.lines_alike(slot, first, bits, self.most_on_cpu);
            job.1.lines_alike = lines.len();
            if slot.running.is_empty() && lines.len() > 1 {
                let dirs = lines.iter().map(|line| self.request.folder.job_dir(line));
                job.1.held_bytes = dirs.map(|dir| sharing::bytes_in(&dir)).collect();
            }
        }
        self.slots[index].start(job, self.compute, self.messages, self.scope, completion)
    }

    /// Returns when a job can start, or with `false` if `--once` has nothing to wait for.
    fn wait_for_work(&mut self) -> Result<bool> {
        let mut told = String::new();
        loop {
            self.queue.worker.settle()?;
            self.queue.refresh()?;
            self.slots.iter_mut().for_each(Slot::forget_old_refusals);
            if self.vacancy().is_some() {
                return Ok(true);
            }
            let is_wanted = |job: &&Assignment| self.slots.iter().any(|slot| slot.accepts(job));
            let reason = match self.queue.runnable().find(is_wanted) {
                Some(job) => {
                    format!("{job}: waiting, since another worker is running the same test")
                }
                // The worker says for itself what holds it up.
                None if self.queue.worker.is_waiting() => told.clone(),
                None if !self.waits => return Ok(false),
                None => {
                    format!("waiting for work in {}", self.request.folder.work_file().display())
                }
            };
            if reason != told {
                self.messages.note(&reason);
                told = reason;
            }
            self.messages.sleep(TICK);
            if self.messages.is_time_to_stop() {
                return Err(stopped("stopped while waiting for work"));
            }
        }
    }

    /// Returns when a job has ended, or a free slot has one to take.
    fn supervise_jobs(&mut self) -> Result {
        while self.vacancy().is_none() {
            let ended = self.completions.1.recv_timeout(TICK);
            let concluded = ended.map(|number| self.conclude(number));
            self.slots.iter_mut().for_each(Slot::free_device);
            self.take_in_edits();
            self.review_sharing();
            let turns = self.queue.turns(&self.slots);
            for (slot, turns) in self.slots.iter_mut().zip(turns) {
                slot.forget_old_refusals();
                for (running, is_in_turn) in slot.running.iter_mut().zip(turns) {
                    running.report(self.messages);
                    running.keep_to_turn(is_in_turn, self.messages);
                }
            }
            if let Ok(concluded) = concluded {
                return concluded;
            }
        }
        Ok(())
    }

    /// Has a processor divided afresh once its division no longer suits the queue.
    fn review_sharing(&mut self) {
        for slot in &mut self.slots {
            let is_outdated = slot.sharing().is_some_and(|(first, sharing)| {
                let lines = self.queue.lines_alike(slot, first, sharing.bits, self.most_on_cpu);
                sharing.is_outdated_by(lines.len())
            });
            slot.keep_sharing_current(is_outdated, self.messages);
        }
    }

    /// Takes in edits and add files while jobs run. No trouble with them is a reason to stop one.
    fn take_in_edits(&mut self) {
        if self.is_busy()
            && let Err(error) = self.queue.refresh()
        {
            self.messages.warn_once(error);
        }
    }

    /// Deals with a job that has ended.
    fn conclude(&mut self, number: usize) -> Result {
        let mut slots = self.slots.iter_mut().enumerate();
        let found = slots.find_map(|(index, slot)| Some((index, slot.take(number)?)));
        // A job whose thread could not be started signals too, and is in no slot.
        let Some((index, running)) = found else { return Ok(()) };
        let (aside, fraction) = (running.aside, running.fraction());
        let (claim, ended) = running.join(self.messages);
        let job = claim.job();
        match ended {
            Ok(computed) => {
                self.slots[index].was_reinstated = false;
                self.commit(claim, &computed)?;
            }
            Err(Setback::Stopped) if aside.is_some() => {
                let why = match (self.queue.has(job), aside) {
                    (false, _) => "its line has gone",
                    (true, Some(Aside::Redivided)) => "the threads are divided afresh",
                    (true, _) => "another job goes first",
                };
                let state = claim.dir().display();
                self.messages.note(format_args!(
                    "{job}: set aside, since {why}; its state stays in {state}"
                ));
            }
            Err(Setback::Stopped) => return Err(stopped(format_args!("{job}: stopped and saved"))),
            Err(Setback::Refused(error)) => {
                self.messages.warn(format_args!("{job} stays, and is not run: {error}"));
                self.slots[index].refuse(job, REFUSAL_LASTS);
            }
            Err(Setback::Failed(failure, blame)) => {
                self.judge(index, job, failure, blame).inspect_err(|_| {
                    // A device that was broken before the job says nothing of the line.
                    if blame != Blame::Device {
                        FailedRuns::load(&claim).and_one_at(fraction).save(&claim);
                    }
                })?
            }
            Err(Setback::Folder(error)) => {
                self.messages.wait_to_retry(error, self.waits)?;
                // A job that had left its device waits for its turn again.
                if self.slots[index].has_room(bits_of_test(job)) {
                    self.start(index, claim)?;
                }
            }
        }
        Ok(())
    }

    /// Holds back a line or a device, or both. With no device left the run fails.
    fn judge(&mut self, index: usize, job: &Assignment, failure: Error, blame: Blame) -> Result {
        let warnings =
            fault_policy::judge(&mut self.slots, index, job, blame, &failure.to_string());
        if self.slots.iter().all(|slot| slot.loss.is_some()) {
            return Err(failure);
        }
        warnings.iter().for_each(|warning| self.messages.warn(warning));
        self.failed_jobs.retain(|other| !other.is_same_work(job));
        self.failed_jobs.push(job.clone());
        Ok(())
    }

    fn commit(&mut self, claim: Arc<Claim>, computed: &Computed) -> Result {
        // Even `--once` waits for room here, since the answer may be nowhere but in memory.
        let committed =
            self.messages.retry(true, || self.queue.worker.commit(&claim, &computed.outcome));
        let result = committed.inspect_err(|_| {
            self.messages
                .warn(format_args!("{}, but that could not be written down", computed.sentence));
        })?;
        drop(claim);
        self.results += 1;
        self.messages.forget_warnings();
        // The result goes to the results file, so the other jobs need not suffer for a broken standard output.
        if let Err(problem) = (self.messages.front_end.result)(&computed.sentence, &result) {
            self.messages.warn(problem);
        }
        Ok(())
    }

    /// Waits until every job has saved or ended, and gives the gravest reason why the run ends.
    fn shut_down(&mut self, mut reason: Error) -> Error {
        self.waits = false;
        // A signal and the time limit reach the jobs by themselves.
        if !reason.is_stop() {
            self.slots.iter().flat_map(Slot::jobs).for_each(Running::set_aside);
        }
        while self.is_busy() {
            let number = self.completions.1.recv().expect("the scheduler holds a sender");
            if let Err(mut other) = self.conclude(number) {
                if reason.is_stop() {
                    std::mem::swap(&mut reason, &mut other);
                }
                self.messages.note(other);
            }
        }
        match self.queue.worker.settle() {
            Err(error) if reason.is_stop() => error.into(),
            _ => reason,
        }
    }

    fn summary(&self) -> Summary {
        let (results, left) = (self.results, self.queue.lines_left());
        self.messages.note(format_args!(
            "no job is left to run; results written: {results}, lines passed over: {left}"
        ));
        let lost =
            |slot: &Slot| Some(format!("{} failed: {}", slot.label(), slot.loss.as_ref()?.why));
        let mut failures = Vec::from_iter(self.slots.iter().filter_map(lost));
        let unanswered = self.failed_jobs.iter().filter(|job| self.queue.has(job));
        failures.extend(unanswered.map(|job| format!("{job} failed, and its line stays")));
        let verdict =
            if failures.is_empty() { Ok(()) } else { Err(Error::failed(failures.join("; "))) };
        Summary { results, lines_left: left, verdict }
    }
}
