//! The loop of `work`: take a job, mind the folder while it runs, put it away, and wait when idle.

use std::io::ErrorKind;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use residuum::factor::JobError;
use residuum::gimps::{self, Claim, Folder, Job, Worker};
use residuum::mersenne::{self, Settings};
use residuum::transform;
use serde_json::{Value, json};

use super::compute::{self, Computed, Setup, Shared};
use super::diary::Diary;
use super::queue::Queue;
use super::{Args, missing_work_file};
use crate::cli::failure::{Failure, Result};
use crate::cli::status;

/// How often the folder is looked at. Polling works on network shares too, unlike notification.
const TICK: Duration = Duration::from_millis(500);
/// How soon a signal ends a wait.
const NAP: Duration = Duration::from_millis(50);
const FULL_DISK_PAUSE: Duration = Duration::from_secs(3);
/// An editor empties the file for a moment when it saves, which must not stop a job.
const TICKS_BEFORE_SETTING_ASIDE: u32 = 4;
/// Progress is published at once, and then less often, to spare a disk months of small writes.
const LONGEST_PUBLISHING_INTERVAL: Duration = Duration::from_secs(10);
const LOGGING_INTERVAL: Duration = Duration::from_secs(10 * 60);
/// What a main thread has on Linux, since a driver compiles kernels on the thread that calls it.
const JOB_STACK_BYTES: usize = 8 << 20;

/// Why a step was not taken.
enum Trouble {
    /// The step can be taken again once there is room.
    DiskFull(String),
    Final(Failure),
}

impl From<gimps::Error> for Trouble {
    fn from(error: gimps::Error) -> Self {
        match error {
            gimps::Error::Stopped(_) => Self::Final(stopped(error)),
            _ if error.is_disk_full() => {
                Self::DiskFull(format!("{error}; free 1 MB or more on that disk"))
            }
            _ => Self::Final(Failure::Failed(error.to_string())),
        }
    }
}

fn stopped(how: impl std::fmt::Display) -> Failure {
    Failure::Stopped(format!("{how}; the same command continues"))
}

/// Takes a step, and if `waits`, takes it again for as long as the disk is full.
fn with_room<T>(
    diary: &Diary,
    waits: bool,
    mut step: impl FnMut() -> Result<T, Trouble>,
) -> Result<T> {
    loop {
        let problem = match step() {
            Ok(value) => return Ok(value),
            Err(Trouble::Final(failure)) => return Err(failure),
            Err(Trouble::DiskFull(problem)) => {
                format!("{problem} (`residuum status` lists any state that is no longer needed)")
            }
        };
        if !waits || diary.is_time_to_stop() {
            return Err(Failure::Failed(format!("{problem}; then the same command continues")));
        }
        diary.warn_once(format_args!("{problem}; waiting for room"));
        rest(diary, FULL_DISK_PAUSE);
    }
}

fn rest(diary: &Diary, time: Duration) {
    let started = Instant::now();
    while started.elapsed() < time && !diary.is_time_to_stop() {
        thread::sleep(NAP);
    }
}

/// Serves the work file until a signal, the time limit or a failure; with `--once`, until it is done.
pub fn run(args: &Args, folder: &Folder, settings: Settings, diary: &Diary) -> Result {
    let worker = with_room(diary, !args.once, || {
        let opened = Worker::open(folder.clone(), diary);
        if let Err(gimps::Error::InUse(_)) = opened {
            diary.stop_logging();
        }
        Ok(opened?)
    })?;
    let (version, process) = (env!("CARGO_PKG_VERSION"), std::process::id());
    diary.record(format_args!("Residuum {version} started, process {process}"));
    // A result left by a crash is put away even if the card has not come back.
    with_room(diary, !args.once, || Ok(worker.settle()?))?;
    let setup = &Setup { device: args.device.named()?, threads: args.device.threads(), settings };
    missing_work_file(folder).inspect(|missing| diary.note(missing));
    let stale_log = folder.prpll_log_file();
    if stale_log.exists() {
        let name = stale_log.display();
        diary.warn(format_args!(
            "AutoPrimeNet sends no progress while {name} lies unchanged; move it away"
        ));
    }

    let queue = Queue::new(folder, diary);
    let mut shift = Shift { is_once: args.once, setup, diary, worker, queue, results: 0 };
    while shift.take_turn()? {}

    let (results, left) = (shift.results, shift.queue.lines_left());
    diary.note(format_args!(
        "no job is left to run; results written: {results}, lines passed over: {left}"
    ));
    if diary.console.is_json() {
        diary.console.print(json!({ "results": results, "lines_left": left }))?;
    }
    Ok(())
}

struct Shift<'a> {
    is_once: bool,
    setup: &'a Setup,
    diary: &'a Diary<'a>,
    worker: Worker<'a>,
    queue: Queue<'a>,
    results: u64,
}

impl Shift<'_> {
    /// Runs one job, or waits for one. Says whether there may be more to do.
    fn take_turn(&mut self) -> Result<bool> {
        let (diary, waits) = (self.diary, !self.is_once);
        self.queue.set(with_room(diary, waits, || Ok(self.worker.refresh()?))?);
        self.queue.forget_old_refusals();
        let Some(job) = self.queue.next(None).cloned() else {
            return with_room(diary, waits, || self.wait_for_work());
        };
        // The time limit lets the first job start, so that repeating a limited run gets somewhere.
        if diary.signal.is_raised() || (self.results > 0 && diary.is_time_to_stop()) {
            return Err(stopped("stopped between jobs"));
        }
        if !with_room(diary, waits, || Ok(self.worker.remove_if_answered(&job)?))?
            && let Some(claim) = with_room(diary, waits, || Ok(self.worker.claim(&job)?))?
        {
            diary.record(format_args!("{job}: taking {}", job.text));
            if job.wants_p_minus_1_first() {
                diary.warn(format_args!("{job}: the line asks for P-1 factoring first, which is not supported; testing without it"));
            }
            if let Some(computed) = with_room(diary, waits, || self.compute(&claim))? {
                self.put_away(claim, &computed)?;
            }
        }
        Ok(true)
    }

    /// Returns when the folder is worth another look, or with `false` if `--once` has nothing to wait for.
    fn wait_for_work(&mut self) -> Result<bool, Trouble> {
        match self.queue.runnable().next() {
            Some(job) => self.diary.note(format_args!(
                "{job}: waiting, since another worker is running the same test"
            )),
            None if self.is_once => return Ok(false),
            None => {
                let path = self.worker.folder().work_file();
                self.diary.note(format_args!("waiting for work in {}", path.display()));
            }
        }
        loop {
            rest(self.diary, TICK);
            if self.diary.is_time_to_stop() {
                return Err(Trouble::Final(stopped("stopped while waiting for work")));
            }
            self.queue.forget_old_refusals();
            if self.queue.reread()?
                || self.worker.has_lines_to_add()?
                || self.queue.next(None).is_some()
            {
                return Ok(true);
            }
        }
    }

    /// The job's answer, or `None` if it was set aside or could not start.
    fn compute(&mut self, claim: &Claim) -> Result<Option<Computed>, Trouble> {
        use mersenne::Error;
        use transform::Error::{NeedsDoublePrecision, Simd};
        let (job, shared) = (claim.job(), Shared::default());
        let error = match self.compute_and_mind_folder(claim, &shared) {
            Ok(computed) => return Ok(Some(computed)),
            Err(error) => error,
        };
        self.publish(claim, &shared);
        // `obstacle` has held back every search that is at fault itself.
        let JobError::Common(error) = error else { return Err(Trouble::Final(error.into())) };
        match &error {
            Error::Stopped if shared.is_set_aside.load(Ordering::Relaxed) => {
                let why = if self.queue.has(job) {
                    "it is no longer the first job"
                } else {
                    "its line has gone"
                };
                self.diary.note(format_args!(
                    "{job}: set aside, since {why}; its state stays in {}",
                    claim.dir().display()
                ));
                Ok(None)
            }
            Error::Stopped => {
                Err(Trouble::Final(stopped(format_args!("{job}: stopped and saved"))))
            }
            Error::DiskFull { .. } => Err(Trouble::DiskFull(format!("{job}: {error}"))),
            Error::BadFolder { source, .. } | Error::Io { source, .. }
                if matches!(source.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
            {
                Err(Trouble::DiskFull(format!("{job}: {error}")))
            }
            Error::Arithmetic(NeedsDoublePrecision { .. } | Simd(_)) => {
                Err(Trouble::Final(error.into()))
            }
            // The next line would fare no better with this folder, or with faulty hardware.
            _ if matches!(error, Error::BadFolder { .. }) || !error.is_bad_request() => {
                Err(Trouble::Final(Failure::Failed(format!("{job}: {error}"))))
            }
            _ => {
                self.diary.warn(format_args!("{job} stays, and is not run: {error}"));
                self.queue.refuse(job);
                Ok(None)
            }
        }
    }

    /// The job has a thread of its own, so that a slow folder never leaves the device idle.
    fn compute_and_mind_folder(
        &mut self,
        claim: &Claim,
        shared: &Shared,
    ) -> Result<Computed, JobError> {
        let (folder, setup, diary) = (self.worker.folder().clone(), self.setup, self.diary);
        let (is_computing, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let computer = thread::Builder::new().name("job".into()).stack_size(JOB_STACK_BYTES);
            let computing = computer.spawn_scoped(scope, move || {
                let _until_return_or_panic = is_computing;
                compute::run(claim, &folder, setup, diary, shared)
            });
            let computing = computing
                .map_err(|source| transform::Error::Host { wanted: "a thread".into(), source })
                .map_err(mersenne::Error::from)?;
            let started = Instant::now();
            let (mut published, mut logged, mut ticks_out_of_turn) = (started, started, 0);
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if published.elapsed() >= (started.elapsed() / 8).min(LONGEST_PUBLISHING_INTERVAL) {
                    published = Instant::now();
                    self.publish(claim, shared);
                }
                if let Some(progress) =
                    shared.progress().filter(|_| logged.elapsed() >= LOGGING_INTERVAL)
                {
                    logged = Instant::now();
                    let total = claim.job().steps();
                    diary.record(format_args!(
                        "{}: {}",
                        claim.job(),
                        status::describe(total, &progress)
                    ));
                }
                ticks_out_of_turn =
                    if self.is_still_next(claim.job()) { 0 } else { ticks_out_of_turn + 1 };
                if ticks_out_of_turn >= TICKS_BEFORE_SETTING_ASIDE {
                    shared.is_set_aside.store(true, Ordering::Relaxed);
                }
            }
            computing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Takes in edits and add files. No trouble with them is a reason to stop a job.
    fn is_still_next(&mut self, job: &Job) -> bool {
        let refreshed = self.worker.has_lines_to_add().and_then(|has_lines| {
            let has_changed = self.queue.reread()?;
            // Refreshing after an edit also gives the file its last line end back.
            if has_lines || has_changed {
                self.queue.set(self.diary.without_waiting(|| self.worker.refresh())?);
            }
            Ok(())
        });
        match refreshed {
            Ok(()) | Err(gimps::Error::Stopped(_)) => {}
            Err(error) => self.diary.warn_once(error),
        }
        self.queue.next(Some(job)).is_some_and(|next| next.is_same_work(job))
    }

    fn publish(&self, claim: &Claim, shared: &Shared) {
        if let Some(Err(error)) = shared.progress().map(|progress| claim.publish(&progress)) {
            self.diary.warn_once(format_args!("`status` will be out of date: {error}"));
        }
    }

    fn put_away(&mut self, claim: Claim, computed: &Computed) -> Result {
        // Even `--once` waits for room here, since the answer may be nowhere but in memory.
        let committed =
            with_room(self.diary, true, || Ok(self.worker.commit(&claim, &computed.outcome)?));
        let result = committed.inspect_err(|_| {
            self.diary
                .warn(format_args!("{}, but that could not be written down", computed.sentence));
        })?;
        drop(claim);
        with_room(self.diary, !self.is_once, || Ok(self.worker.settle()?))?;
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
}
