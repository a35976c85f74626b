//! The loop of `work`: give each device a job, mind the folder while they run, put each away as it
//! ends, and wait when idle. Only this thread takes jobs and writes results, so none is taken twice.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use residuum::gimps::{self, Assignment, Claim, Folder, Notice, Worker};
use residuum::mersenne::Settings;
use serde_json::{Value, json};

use super::compute::Computed;
use super::diary::Diary;
use super::queue::Queue;
use super::seat::{Bell, REFUSAL_LASTS, Running, Seat};
use super::trouble::{Blame, Setback, Trouble, rest, stopped, with_room};
use super::{Args, missing_work_file, roster};
use crate::cli::failure::{Failure, Result};

/// How often the folder is looked at. Polling works on network shares too, unlike notification.
const TICK: Duration = Duration::from_millis(500);

/// Serves the work file until a signal, the time limit or a failure; with `--once`, until it is done.
pub fn run(args: &Args, folder: &Folder, settings: &Settings, diary: &Diary) -> Result {
    let notify = |notice: Notice| diary.notice(notice);
    let mut worker = with_room(diary, !args.once, || {
        let opened = Worker::open(folder.clone(), &notify);
        if let Err(gimps::Error::InUse(_)) = opened {
            diary.stop_logging();
        }
        opened
    })?;
    let (version, process) = (env!("CARGO_PKG_VERSION"), std::process::id());
    diary.record(format_args!("Residuum {version} started, process {process}"));
    // A result left by a crash is put away even if the card has not come back.
    with_room(diary, !args.once, || worker.settle())?;
    let devices = args.device.each_named()?;
    if devices.len() > 1 {
        diary.console.stop_drawing_bars();
    }
    missing_work_file(folder).inspect(|missing| diary.note(missing));
    let stale_log = folder.prpll_log_file();
    if stale_log.exists() {
        let name = stale_log.display();
        diary.warn(format_args!(
            "AutoPrimeNet sends no progress while {name} lies unchanged; move it away"
        ));
    }

    let settings = &Settings { jobs_on_disk: devices.len().max(1), ..settings.clone() };
    thread::scope(|scope| {
        let seat = |index| Seat::new(devices.get(index), args.device.threads(), settings);
        let mut shift = Shift {
            waits: !args.once,
            diary,
            folder,
            queue: Queue::new(worker, folder, diary),
            seats: (0..devices.len().max(1)).map(seat).collect(),
            scope,
            bells: mpsc::channel(),
            results: 0,
            failed_jobs: Vec::new(),
        };
        shift.serve().map_err(|failure| shift.wind_down(failure))?;
        shift.sum_up()
    })
}

struct Shift<'a, 'env> {
    /// Whether to wait for more work, and for room on a full disk.
    waits: bool,
    diary: &'a Diary<'a>,
    folder: &'a Folder,
    queue: Queue<'a>,
    seats: Vec<Seat<'a>>,
    scope: &'a Scope<'a, 'env>,
    /// Carries the number of each seat whose job has ended.
    bells: (Sender<usize>, Receiver<usize>),
    results: u64,
    failed_jobs: Vec<Assignment>,
}

impl Shift<'_, '_> {
    fn serve(&mut self) -> Result {
        loop {
            with_room(self.diary, self.waits, || self.queue.refresh())?;
            self.seats.iter_mut().for_each(Seat::forget_old_refusals);
            if !self.fill_seats()? {
                continue;
            } else if self.is_busy() {
                self.mind_jobs()?;
            } else if !with_room(self.diary, self.waits, || self.wait_for_work())? {
                return Ok(());
            }
        }
    }

    fn is_busy(&self) -> bool {
        self.seats.iter().any(|seat| seat.running.is_some())
    }

    /// The first free seat that has a job to take, and that job.
    fn vacancy(&self) -> Option<(usize, &Assignment)> {
        let mut free = self.seats.iter().enumerate().filter(|(_, seat)| seat.is_free());
        free.find_map(|(index, seat)| Some((index, self.queue.next(seat)?)))
    }

    /// Starts a job on each free seat. Says `false` if the folder must first be read again.
    fn fill_seats(&mut self) -> Result<bool> {
        let (diary, waits) = (self.diary, self.waits);
        while let Some((index, job)) = self.vacancy() {
            let (job, worker) = (&job.clone(), &mut self.queue.worker);
            // The time limit lets the first job start, so that repeating a limited run gets somewhere.
            if diary.signal.is_raised() || (self.results > 0 && diary.is_time_to_stop()) {
                return Err(stopped("stopped between jobs"));
            } else if with_room(diary, waits, || worker.remove_if_answered(job))? {
                return Ok(false);
            }
            let Some(claim) = with_room(diary, waits, || worker.claim(job))? else {
                return Ok(false);
            };
            diary.record(format_args!("{job}: taking {}", job.text));
            if job.wants_p_minus_1_first() {
                diary.warn(format_args!("{job}: the line asks for P-1 factoring first, which is not supported; testing without it"));
            }
            self.start(index, Arc::new(claim))?;
        }
        Ok(true)
    }

    fn start(&mut self, index: usize, claim: Arc<Claim>) -> Result {
        let bell = Bell(index, self.bells.0.clone());
        let (is_suspect, folder) = (roster::is_suspect(&self.seats, claim.job()), self.folder);
        self.seats[index].start(claim, is_suspect, folder, self.diary, self.scope, bell)
    }

    /// Returns when a job can start, or with `false` if `--once` has nothing to wait for.
    fn wait_for_work(&mut self) -> Result<bool, Trouble> {
        let mut told = String::new();
        loop {
            self.queue.worker.settle()?;
            self.queue.refresh()?;
            self.seats.iter_mut().for_each(Seat::forget_old_refusals);
            if self.vacancy().is_some() {
                return Ok(true);
            }
            let is_wanted = |job: &&Assignment| self.seats.iter().any(|seat| seat.accepts(job));
            let reason = match self.queue.runnable().find(is_wanted) {
                Some(job) => {
                    format!("{job}: waiting, since another worker is running the same test")
                }
                // The worker says for itself what holds it up.
                None if self.queue.worker.is_waiting() => told.clone(),
                None if !self.waits => return Ok(false),
                None => format!("waiting for work in {}", self.folder.work_file().display()),
            };
            if reason != told {
                self.diary.note(&reason);
                told = reason;
            }
            rest(self.diary, TICK);
            if self.diary.is_time_to_stop() {
                return Err(Trouble::Final(stopped("stopped while waiting for work")));
            }
        }
    }

    /// Returns when a job has ended, or a free seat has one to take.
    fn mind_jobs(&mut self) -> Result {
        while self.vacancy().is_none() {
            let ended = self.bells.1.recv_timeout(TICK);
            let concluded = ended.map(|index| self.conclude(index));
            self.take_in_edits();
            let turns = self.queue.turns(&self.seats);
            for (seat, is_in_turn) in self.seats.iter_mut().zip(turns) {
                seat.forget_old_refusals();
                if let Some(running) = &mut seat.running {
                    running.report(self.diary);
                    running.keep_to_turn(is_in_turn, self.diary);
                }
            }
            if let Ok(concluded) = concluded {
                return concluded;
            }
        }
        Ok(())
    }

    /// Takes in edits and add files while jobs run. No trouble with them is a reason to stop one.
    fn take_in_edits(&mut self) {
        if self.is_busy()
            && let Err(error) = self.queue.refresh()
        {
            self.diary.warn_once(error);
        }
    }

    /// Deals with the job that has ended on a seat.
    fn conclude(&mut self, index: usize) -> Result {
        // A thread that could not be started rings too.
        let Some(running) = self.seats[index].running.take() else { return Ok(()) };
        let has_lost_its_turn = running.has_lost_its_turn;
        let (claim, ended) = running.join(self.diary);
        let job = claim.job();
        match ended {
            Ok(computed) => {
                self.seats[index].is_on_probation = false;
                self.put_away(claim, &computed)?;
            }
            Err(Setback::Stopped) if has_lost_its_turn => {
                let why = match self.queue.has(job) {
                    true => "another job goes first",
                    false => "its line has gone",
                };
                let state = claim.dir().display();
                self.diary.note(format_args!(
                    "{job}: set aside, since {why}; its state stays in {state}"
                ));
            }
            Err(Setback::Stopped) => return Err(stopped(format_args!("{job}: stopped and saved"))),
            Err(Setback::Refused(error)) => {
                self.diary.warn(format_args!("{job} stays, and is not run: {error}"));
                self.seats[index].refuse(job, REFUSAL_LASTS);
            }
            Err(Setback::Failed(failure, blame)) => self.judge(index, job, failure, blame)?,
            Err(Setback::Folder(trouble)) => {
                trouble.sit_out(self.diary, self.waits)?;
                self.start(index, claim)?;
            }
        }
        Ok(())
    }

    /// Holds back a line or a device, or both. With no device left the run fails.
    fn judge(&mut self, index: usize, job: &Assignment, failure: Failure, blame: Blame) -> Result {
        let warnings = roster::judge(&mut self.seats, index, job, blame, failure.message());
        if self.seats.iter().all(|seat| seat.loss.is_some()) {
            return Err(failure);
        }
        warnings.iter().for_each(|warning| self.diary.warn(warning));
        self.failed_jobs.retain(|other| !other.is_same_work(job));
        self.failed_jobs.push(job.clone());
        Ok(())
    }

    fn put_away(&mut self, claim: Arc<Claim>, computed: &Computed) -> Result {
        // Even `--once` waits for room here, since the answer may be nowhere but in memory.
        let committed =
            with_room(self.diary, true, || self.queue.worker.commit(&claim, &computed.outcome));
        let result = committed.inspect_err(|_| {
            self.diary
                .warn(format_args!("{}, but that could not be written down", computed.sentence));
        })?;
        drop(claim);
        self.results += 1;
        self.diary.forget_warnings();
        let json: Value = serde_json::from_str(&result).unwrap_or_default();
        // The results file has it, so the other jobs need not suffer for a broken standard output.
        if let Err(Failure::Failed(problem)) = self.diary.console.result(&computed.sentence, &json)
        {
            self.diary.warn(problem);
        }
        Ok(())
    }

    /// Waits until every job has saved or ended, and gives the gravest reason why the run ends.
    fn wind_down(&mut self, mut reason: Failure) -> Failure {
        self.waits = false;
        // A signal and the time limit reach the jobs by themselves.
        if !matches!(reason, Failure::Stopped(_)) {
            self.seats.iter().flat_map(|seat| &seat.running).for_each(Running::set_aside);
        }
        while self.is_busy() {
            let index = self.bells.1.recv().expect("the shift holds a sender");
            if let Err(mut other) = self.conclude(index) {
                if matches!(reason, Failure::Stopped(_)) {
                    std::mem::swap(&mut reason, &mut other);
                }
                self.diary.note(other.message());
            }
        }
        match (self.queue.worker.settle(), reason) {
            (Err(error), Failure::Stopped(_)) => Failure::Failed(error.to_string()),
            (_, reason) => reason,
        }
    }

    /// The end of `--once`.
    fn sum_up(&self) -> Result {
        let (results, left) = (self.results, self.queue.lines_left());
        self.diary.note(format_args!(
            "no job is left to run; results written: {results}, lines passed over: {left}"
        ));
        if self.diary.console.is_json() {
            self.diary.console.print(json!({ "results": results, "lines_left": left }))?;
        }
        let lost =
            |seat: &Seat| Some(format!("{} failed: {}", seat.label(), seat.loss.as_ref()?.why));
        let mut failures = Vec::from_iter(self.seats.iter().filter_map(lost));
        let unanswered = self.failed_jobs.iter().filter(|job| self.queue.has(job));
        failures.extend(unanswered.map(|job| format!("{job} failed, and its line stays")));
        if failures.is_empty() { Ok(()) } else { Err(Failure::Failed(failures.join("; "))) }
    }
}
