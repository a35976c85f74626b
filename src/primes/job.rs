//! A count with a folder: resuming it, saving it as it goes, checking it, and joining its shares.

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::slice;
use std::time::{Duration, Instant};

use super::state::{State, fraction};
use super::{Count, Crew, Error, Fault, MAX_X, Memory, Parameters, Saved, Share, Term, Workload};
use crate::keeper::{Ending, Keeper};
use crate::shares::{self, Held};
use crate::{Device, mersenne};
use residuum_device::Classify;

/// π(x), or one share of it.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The bound.
    pub x: u128,
    /// The share to do, which [`merge`](Self::merge) can join to the others.
    pub share: Option<Share>,
    /// Whether to count again with other tuning factors.
    pub check: bool,
    /// α_y and α_z for a new count, instead of those that suit the device.
    pub factors: Option<(f64, f64)>,
}

/// Why a job ended without its answer.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// The count was refused, failed, or was stopped and saved.
    #[error(transparent)]
    Count(#[from] Error),
    /// What can befall a test too, such as a folder that cannot be used.
    #[error(transparent)]
    Common(#[from] mersenne::Error),
    /// The shares do not make up the count.
    #[error("cannot merge: {0}")]
    Shares(String),
    /// The check failed.
    #[error(
        "the check failed: two counts gave {0} and {1}, so the hardware may be faulty; \
         delete any saved state before counting again"
    )]
    Disagreement(u128, u128),
}

/// A job at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The term under way.
    pub term: Term,
    /// Whether that is in the second count.
    pub is_checking: bool,
    /// The part that is done, from 0 to 1.
    pub fraction: f64,
    /// At the speed of this run so far.
    pub time_left: Option<Duration>,
}

/// Follows a job, and what becomes of its files.
pub trait JobObserver: mersenne::Observer {
    /// Called many times a second. `Break` saves, and ends the run with [`Error::Stopped`].
    fn counting(&mut self, _progress: &Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The job continues from this part done in this folder, or has been finished there.
    fn resumed(&mut self, _fraction: f64, _folder: &Path) {}

    /// The count has caught a hardware fault, and goes on.
    fn recovering(&mut self, _fault: &Fault) {}

    /// A count is about to make its tables. Called for each of its devices.
    fn starting(&mut self, _parameters: &Parameters, _memory: &Memory, _device: &Device) {}
}

impl JobObserver for mersenne::Silent {}

/// What a finished job found.
#[derive(Clone, Debug)]
pub struct Answer {
    /// π(x); `None` for a share.
    pub count: Option<u128>,
    /// Whether a second count agreed; or for a share, whether it holds one.
    pub is_checked: bool,
    /// Those of the first count.
    pub parameters: Parameters,
    counts: Vec<Count>,
}

impl Answer {
    /// The time of all its runs and shares on a term; or, for `None`, on tables and light terms.
    pub fn elapsed(&self, term: Option<Term>) -> Duration {
        self.counts.iter().map(|it| it.elapsed(term)).fold(Duration::ZERO, Duration::saturating_add)
    }

    /// From the shares of one count, or of two.
    fn of(counts: &[Vec<Count>], is_whole: bool) -> Result<Self, JobError> {
        let merged = counts.iter().filter(|_| is_whole).map(|shares| Count::merge(shares));
        let merged = merged.collect::<Result<Vec<_>, _>>()?;
        match merged[..] {
            [first, second] if first != second => Err(JobError::Disagreement(first, second)),
            _ => Ok(Self {
                count: merged.first().copied(),
                is_checked: counts.len() > 1,
                parameters: counts[0][0].parameters(),
                counts: counts.concat(),
            }),
        }
    }
}

impl Job {
    /// All of π(x), unchecked.
    pub fn new(x: u128) -> Self {
        Self { x, share: None, check: false, factors: None }
    }

    fn name(&self) -> String {
        format!("count-primes-{}", self.x)
    }

    /// The folder of its state under `dir`.
    pub fn folder(&self, dir: &Path) -> PathBuf {
        shares::folder(dir, &self.name(), self.share)
    }

    fn place(&self) -> Share {
        self.share.unwrap_or(Share { index: 0, count: 1 })
    }

    fn parameters(&self, devices: &[Device]) -> Result<Parameters, Error> {
        match (self.factors, self.share) {
            (Some((alpha_y, alpha_z)), _) => Parameters::with_factors(self.x, alpha_y, alpha_z),
            (None, Some(_)) => Parameters::for_shares(self.x),
            (None, None) => Parameters::tuned_together(self.x, devices),
        }
    }

    fn seconds(&self, device: &Device) -> Result<f64, Error> {
        let counts = if self.check { 2.0 } else { 1.0 };
        Ok(Workload::Count(self.x).seconds(device)? * counts / f64::from(self.place().count))
    }

    /// The device expected to finish first. Short work stays on the CPU, and loads no driver.
    pub fn fastest_device(
        &self,
        threads: Option<usize>,
        observer: &mut dyn mersenne::Observer,
    ) -> Result<Device, Error> {
        if self.x > MAX_X {
            return Err(Error::PastLimit(self.x));
        }
        let seconds_on = |device: &Device| {
            let devices = slice::from_ref(device);
            Memory::check_together(&self.parameters(devices)?, devices)?;
            self.seconds(device)
        };
        mersenne::fastest_device_by(seconds_on, threads, observer)
    }

    /// Runs to the end, from any saved state, which keeps the tuning factors that it began with.
    ///
    /// Of `settings` it follows the folder, the time between saves, the load and the deadline. A job
    /// that has saved keeps its answer in its folder, and so does a share.
    pub fn run(
        &self,
        device: &Device,
        settings: &mersenne::Settings,
        observer: &mut impl JobObserver,
    ) -> Result<Answer, JobError> {
        self.run_shared(&device.members(), settings, observer)
    }

    /// As [`run`](Self::run), on one or more devices that share the work by their speed.
    pub fn run_shared(
        &self,
        devices: &[Device],
        settings: &mersenne::Settings,
        observer: &mut impl JobObserver,
    ) -> Result<Answer, JobError> {
        self.run_by(Crew { devices, threads: None }, settings, observer)
    }

    /// The same with a limit on the host's threads.
    pub fn run_by(
        &self,
        crew @ Crew { devices, .. }: Crew,
        settings: &mersenne::Settings,
        observer: &mut impl JobObserver,
    ) -> Result<Answer, JobError> {
        let (path, share) = (self.folder(&settings.dir), self.place());
        let mut keeper = Keeper::new(path.clone(), self.share.is_some(), settings);
        let is_ours = |state: &State| match state.subject() {
            Some(subject) if subject == (self.x, share) => Ok(()),
            _ => Err("what it says does not hold for this count"),
        };
        let fresh = |parameters| Count::share(parameters, share.index, share.count);
        let mut state = match keeper.load(is_ours, observer)? {
            Some(state) => state,
            None => State { counts: vec![fresh(self.parameters(devices)?)?] },
        };
        let wanted = 1 + usize::from(self.check);
        if state.counts.len() < wanted {
            state.counts.push(fresh(state.counts[0].parameters().other())?);
        }
        if keeper.has_state() {
            observer.resumed(fraction(&state.counts[..wanted]), &path);
        }

        if !state.counts[..wanted].iter().all(Count::is_finished) {
            Memory::check_together(&state.counts[0].parameters(), devices)?;
            let seconds = devices.iter().map(|device| self.seconds(device));
            keeper.begin(seconds.collect::<Result<Vec<_>, _>>()?)?;
            let rest = 1.0 / settings.load.fraction() - 1.0;
            let ended = advance(&mut state, wanted, (crew, rest), &mut keeper, observer);
            let ending = match &ended {
                Ok(()) => Ending::Done,
                Err(Error::Stopped) => Ending::Stopped,
                Err(error) if error.is_bad_request() => Ending::Refused,
                Err(_) => Ending::Failed { has_progress: fraction(&state.counts) > 0.0 },
            };
            keeper.end(ending, &state, observer)?;
            ended?;
        }
        // A check that was finished earlier still counts.
        let finished = state.counts.into_iter().filter(Count::is_finished);
        Answer::of(&Vec::from_iter(finished.map(|count| vec![count])), self.share.is_none())
    }

    /// The answer from shares that are all in `dir`. It is checked if they all hold a second count,
    /// as [`check`](Self::check) demands.
    ///
    /// A share that is missing, unfinished, damaged, repeated or of another split is refused.
    pub fn merge(&self, dir: &Path) -> Result<Answer, JobError> {
        let read = |path: &Path| {
            let Saved { x, share, mut counts, .. } = Saved::find(path)?;
            let is_finished = counts[0].is_finished();
            counts.retain(Count::is_finished);
            Some(match x == self.x {
                true => Held::Ours { share, is_finished, state: counts },
                false => Held::Foreign(Self::new(x).to_string()),
            })
        };
        let shares = shares::gather(dir, &self.name(), self, read).map_err(JobError::Shares)?;
        let unchecked = shares.iter().position(|counts| counts.len() < 2);
        if let Some(index) = unchecked.filter(|_| self.check) {
            let share = format!("shard {index}/{}", shares.len());
            return Err(JobError::Shares(format!("{share} has not finished a checking count")));
        }
        let of_each = |index: usize| shares.iter().map(|counts| counts[index].clone()).collect();
        Answer::of(&Vec::from_iter((0..1 + usize::from(unchecked.is_none())).map(of_each)), true)
    }
}

/// Runs the first `wanted` counts of `state`.
fn advance(
    state: &mut State,
    wanted: usize,
    (crew, rest): (Crew, f64),
    keeper: &mut Keeper<'_>,
    observer: &mut impl JobObserver,
) -> Result<(), Error> {
    let mut first_seen = None;
    for index in 0..wanted {
        let mut count = state.counts[index].clone();
        if count.is_finished() {
            continue;
        }
        let parameters = count.parameters();
        for device in crew.devices {
            observer.starting(&parameters, &Memory::estimate(&parameters, device), device);
        }
        let others = fraction(&state.counts[..wanted]) - count.fraction() / wanted as f64;
        let mut faults = count.faults().len();
        let ended = count.run_by(crew, rest, |count, term| {
            let new = &count.faults()[std::mem::replace(&mut faults, count.faults().len())..];
            new.iter().for_each(|fault| observer.recovering(fault));
            // Work that a fault took back must not come back after a crash.
            if keeper.is_due() || !new.is_empty() && keeper.has_state() {
                state.counts[index] = count.clone();
                keeper.save_or_warn(state, observer);
            }
            let fraction = others + count.fraction() / wanted as f64;
            let (since, from) = *first_seen.get_or_insert((Instant::now(), fraction));
            let left = since.elapsed().as_secs_f64() * (1.0 - fraction) / (fraction - from);
            let time_left = Duration::try_from_secs_f64(left).ok();
            observer.counting(&Progress { term, is_checking: index > 0, fraction, time_left })?;
            keeper.go_on()
        });
        state.counts[index] = count;
        ended?;
    }
    Ok(())
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pi({})", self.x)?;
        self.share.iter().try_for_each(|share| write!(f, ", shard {share}"))
    }
}
