//! A search with a folder: resuming it, saving it as it goes, and keeping its answer.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::state::State;
use super::{Error, Event, Method, Observer, Progress, Search, Settings, Share, Tally};
use crate::keeper::{Ending, Keeper};
use crate::{Device, mersenne, shares};
use residuum_device::Classify;

/// A search, or one share of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub(super) whole: Search,
    pub(super) share: Option<Share>,
    part: Search,
}

/// Why a job ended without its answer.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// The search was refused, failed, or was stopped and saved.
    #[error(transparent)]
    Search(#[from] Error),
    /// What can befall a test too, such as a folder that cannot be used.
    #[error(transparent)]
    Common(#[from] mersenne::Error),
    /// The shares do not make up the search.
    #[error("cannot merge: {0}")]
    Shares(String),
}

/// Follows a job: its search, and what becomes of its files.
pub trait JobObserver: Observer + mersenne::Observer {
    /// The job continues from this state in this folder, or has been finished there.
    fn resumed(&mut self, _progress: &Progress, _folder: &Path) {}
}

/// A [`JobObserver`] that ignores everything and never stops a job.
#[derive(Clone, Copy, Debug)]
pub struct Unwatched;

impl Observer for Unwatched {}
impl mersenne::Observer for Unwatched {}
impl JobObserver for Unwatched {}

/// What a finished job found.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// The prime factors of the divisors in the range, in ascending order.
    pub factors: Vec<u128>,
    /// The kernels that did the work.
    pub kernels: BTreeSet<String>,
    /// GIMPS's credit for it.
    pub ghz_days: f64,
    /// The time of all its runs, from opening the device on.
    pub elapsed: Duration,
    /// The audits that failed on the way.
    pub faults: u64,
}

impl Answer {
    /// Takes in a finished part of the search.
    pub(super) fn add(&mut self, search: &Search, tally: &Tally) -> Result<(), Error> {
        self.factors.extend(tally.factors(search)?);
        self.factors.sort_unstable();
        self.factors.dedup();
        self.kernels.extend(tally.kernels().into_iter().map(str::to_owned));
        self.ghz_days += search.ghz_days();
        self.elapsed = self.elapsed.saturating_add(tally.elapsed());
        self.faults = self.faults.saturating_add(tally.faults());
        Ok(())
    }

    /// The speed over all its runs.
    pub fn ghz_days_per_day(&self) -> f64 {
        self.ghz_days * 86_400.0 / self.elapsed.as_secs_f64().max(1e-9)
    }
}

impl Job {
    /// All of a search.
    pub fn whole(search: Search) -> Self {
        Self { part: search.clone(), whole: search, share: None }
    }

    /// All of a search, or a share that [`merge`](super::merge) can join to the others.
    pub fn new(whole: Search, share: Option<Share>) -> Result<Self, Error> {
        let Some(Share { index, count }) = share else { return Ok(Self::whole(whole)) };
        Ok(Self { part: whole.share(index, count)?, whole, share })
    }

    /// The candidates that are this job's own.
    pub fn search(&self) -> &Search {
        &self.part
    }

    /// The folder of its state under `dir`.
    pub fn folder(&self, dir: &Path) -> PathBuf {
        shares::folder(dir, &folder_name(&self.whole), self.share)
    }

    /// The device expected to finish first. Short work stays on the CPU, and loads no driver.
    pub fn fastest_device(
        &self,
        threads: Option<usize>,
        observer: &mut dyn mersenne::Observer,
    ) -> Result<Device, JobError> {
        let seconds_on = |device: &Device| Ok(self.part.estimated_seconds(device));
        mersenne::fastest_device_by(seconds_on, threads, observer)
    }

    /// Runs to the end, from any saved state, with the only `method` to use if one is given.
    ///
    /// Of `settings` it follows the folder, the time between saves, the load and the deadline. A job
    /// that has saved keeps its answer in its folder, and so does a share.
    pub fn run(
        &self,
        device: &Device,
        method: Option<Method>,
        settings: &mersenne::Settings,
        observer: &mut impl JobObserver,
    ) -> Result<Answer, JobError> {
        self.run_shared(&device.members(), method, settings, observer)
    }

    /// As [`run`](Self::run), on one or more devices that share the work by their speed.
    pub fn run_shared(
        &self,
        devices: &[Device],
        method: Option<Method>,
        settings: &mersenne::Settings,
        observer: &mut impl JobObserver,
    ) -> Result<Answer, JobError> {
        let (path, search) = (self.folder(&settings.dir), &self.part);
        let mut keeper = Keeper::new(path.clone(), self.share.is_some(), settings);
        let is_ours = |state: &State| match state.job() {
            Some(job) if job == *self => Ok(()),
            _ => Err("what it says does not hold for this search"),
        };
        let saved = keeper.load(is_ours, observer)?.map(|state| state.tally);
        if let Some(tally) = &saved {
            observer.resumed(&Progress::at_rest(search, tally), &path);
        }
        keeper.begin(devices.iter().map(|device| search.estimated_seconds(device)))?;

        let mut tally = saved.unwrap_or_default();
        if !keeper.has_state() || tally.done() < search.candidates() {
            let mut saver = Saver { job: self, keeper, faults: tally.faults(), observer };
            let rest = 1.0 / settings.load.fraction() - 1.0;
            let running = Settings { method, rest, geometry: None };
            let ended = super::run_shared(search, &mut tally, devices, &running, &mut saver);
            saver.finish(&tally, ended)?;
        }
        let mut answer = Answer::default();
        answer.add(search, &tally)?;
        Ok(answer)
    }
}

pub(super) fn folder_name(search: &Search) -> String {
    let (exponent, multipliers) = (search.exponent(), search.multiplier_range());
    match search.bit_range() {
        Some((from, to)) => format!("factor-{exponent}-{from}-{to}"),
        None => format!("factor-{exponent}-k{}-{}", multipliers.start, multipliers.end - 1),
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TF {}", self.whole)?;
        self.share.iter().try_for_each(|share| write!(f, ", shard {share}"))
    }
}

/// Stands between a search and the job's observer.
struct Saver<'a, O> {
    job: &'a Job,
    keeper: Keeper<'a>,
    /// The failed audits at the last report.
    faults: u64,
    observer: &'a mut O,
}

impl<O: JobObserver> Saver<'_, O> {
    fn finish(&mut self, tally: &Tally, ended: Result<(), Error>) -> Result<(), JobError> {
        let ending = match &ended {
            Ok(()) => Ending::Done,
            Err(Error::Stopped) => Ending::Stopped,
            Err(error) if error.is_bad_request() => Ending::Refused,
            Err(_) => Ending::Failed { has_progress: tally.done() > 0 },
        };
        self.keeper.end(ending, &State::new(self.job, tally.clone()), self.observer)?;
        Ok(ended?)
    }
}

impl<O: JobObserver> Observer for Saver<'_, O> {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        let tally = progress.tally;
        // Work that a failed audit took back must not come back after a crash.
        let has_failed = std::mem::replace(&mut self.faults, tally.faults()) != tally.faults();
        if has_failed && self.keeper.has_state() || self.keeper.is_due() {
            self.keeper.save_or_warn(&State::new(self.job, tally.clone()), self.observer);
        }
        Observer::progress(self.observer, progress)?;
        self.keeper.go_on()
    }

    fn event(&mut self, event: &Event) {
        Observer::event(self.observer, event);
    }
}
