//! A count as a job: one that saves, resumes, checks itself by a second count, and splits into shards.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;
use std::{fmt, slice};

use residuum_device::Device;
use residuum_job::{
    self as job, ErrorClass, Format, Progress, Result, Retention, Run, Shard, Status, Trial,
    Watcher, gather_shards,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::workload::measured_slowdown;
use crate::{Count, Crew, Error, MAX_X, Memory, Parameters, Term, Workload};

/// π(x), or one shard of it, that saves as it goes.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The bound.
    pub x: u128,
    /// The shard to do, which [`merge`](Self::merge) can join to the others.
    pub share: Option<Shard>,
    /// Whether to count again with other tuning factors.
    pub check: bool,
    /// α_y and α_z for a new count, instead of those that suit the device.
    pub factors: Option<(f64, f64)>,
}

/// What a count keeps on disk.
#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    /// The count, and perhaps the one that checks it.
    counts: Vec<Count>,
}

impl State {
    /// The job that this is the state of, as a shard even if it is the only one. There is none
    /// unless its counts are sound and agree on the job.
    fn job(&self) -> Option<Job> {
        let subject =
            |count: &Count| count.validate().ok().map(|()| (count.parameters().x(), count.place()));
        let (x, (index, count)) = match self.counts.as_slice() {
            [count] => subject(count),
            [count, check] => subject(count).filter(|&it| Some(it) == subject(check)),
            _ => None,
        }?;
        Some(Job { share: Some(Shard { index, count }), ..Job::new(x) })
    }
}

/// What a finished job found.
#[derive(Clone, Debug)]
pub struct Answer {
    /// π(x); `None` for a shard.
    pub count: Option<u128>,
    /// Whether a second count agreed; or for a shard, whether it holds one.
    pub is_checked: bool,
    /// The parameters of the first count.
    pub parameters: Parameters,
    counts: Vec<Count>,
}

impl Answer {
    /// The time of all runs and shards on a term; or, for `None`, on tables and light terms.
    pub fn elapsed(&self, term: Option<Term>) -> Duration {
        self.counts.iter().map(|it| it.elapsed(term)).fold(Duration::ZERO, Duration::saturating_add)
    }

    /// The hardware faults that were caught and corrected.
    pub fn faults(&self) -> u64 {
        self.counts.iter().map(|count| count.faults().len() as u64).sum()
    }

    /// The answer from the shards of one count, or of two.
    fn of(counts: &[Vec<Count>], is_whole: bool) -> Result<Self> {
        let merged = counts.iter().filter(|_| is_whole).map(|shards| Count::merge(shards));
        let merged = merged.collect::<Result<Vec<_>, _>>()?;
        if let [first, second] = merged[..]
            && first != second
        {
            let message = format!(
                "the check failed: two counts gave {first} and {second}, so the hardware may be \
                 faulty; delete any saved state before counting again"
            );
            return Err(job::Error::new(ErrorClass::WrongResult, message));
        }
        let (count, parameters) = (merged.first().copied(), counts[0][0].parameters());
        Ok(Self { count, is_checked: counts.len() > 1, parameters, counts: counts.concat() })
    }
}

impl Job {
    /// All of π(x), counted once.
    pub fn new(x: u128) -> Self {
        Self { x, share: None, check: false, factors: None }
    }

    /// Runs to the end on one device, as [`residuum_job::run`] runs any job. A saved count keeps
    /// the tuning factors that it began with.
    pub fn run(
        &self,
        device: &Device,
        settings: &job::Settings,
        watcher: &dyn Watcher,
    ) -> Result<Answer> {
        job::run(self, slice::from_ref(device), settings, watcher)
    }

    /// The answer from shards that are all in `dir`. It is checked if they all hold a second count,
    /// as [`check`](Self::check) demands.
    pub fn merge(&self, dir: &Path) -> Result<Answer> {
        let shards = gather_shards(&Self::new(self.x), dir, |state| Some((state.job()?, state)))?;
        let has_check =
            |(_, state): &(Self, State)| state.counts.get(1).is_some_and(Count::is_finished);
        let unchecked = shards.iter().position(|shard| !has_check(shard));
        if let Some(index) = unchecked.filter(|_| self.check) {
            let shard = Shard { index: index as u32, count: shards.len() as u32 };
            let message = format!("cannot merge: shard {shard} has not finished a checking count");
            return Err(job::Error::invalid(message));
        }
        let of_each =
            |index: usize| shards.iter().map(|(_, it)| it.counts[index].clone()).collect();
        Answer::of(&Vec::from_iter((0..1 + usize::from(unchecked.is_none())).map(of_each)), true)
    }

    fn place(&self) -> Shard {
        self.share.unwrap_or(Shard { index: 0, count: 1 })
    }

    fn wanted_counts(&self) -> usize {
        1 + usize::from(self.check)
    }

    fn parameters(&self, devices: &[Device]) -> Result<Parameters, Error> {
        match (self.factors, self.share) {
            _ if self.x > MAX_X => Err(Error::PastLimit(self.x)),
            (Some((alpha_y, alpha_z)), _) => Parameters::with_factors(self.x, alpha_y, alpha_z),
            (None, Some(_)) => Parameters::for_shares(self.x),
            (None, None) => Parameters::tuned_together(self.x, devices),
        }
    }

    fn fresh_count(&self, parameters: Parameters) -> Result<Count, Error> {
        Count::share(parameters, self.place().index, self.place().count)
    }

    /// How far the job has come with these counts.
    fn progress_of<'c>(&self, counts: impl Iterator<Item = &'c Count>) -> Progress {
        let mut progress = Progress::default();
        for count in counts.take(self.wanted_counts()) {
            // The fraction comes from a model, and only a finished count may reach 1.
            let fraction = if count.is_finished() { 1.0 } else { count.fraction().min(0.9999) };
            progress.fraction += fraction / self.wanted_counts() as f64;
            progress.errors += count.faults().len() as u64;
        }
        progress
    }

    /// Finishes the count of this `index` in `state`.
    fn finish_count(
        &self,
        state: &mut State,
        index: usize,
        run: &mut Run<'_, '_, Self>,
    ) -> Result<()> {
        let (mut count, devices) = (state.counts[index].clone(), members(run.devices));
        let (parameters, watcher) = (count.parameters(), run.reporter.watcher);
        let describe = |device: &Device| {
            let memory = Memory::estimate(&parameters, device);
            format!("{device} within {} MiB", memory.host.max(memory.gpu).div_ceil(1 << 20))
        };
        let places = Vec::from_iter(devices.iter().map(describe)).join(", ");
        run.reporter.start_on(format!("{places}, y = {}, z = {}", parameters.y(), parameters.z()));

        let (crew, mut faults) =
            (Crew { devices: &devices, threads: run.settings.threads }, count.faults().len());
        let ended = count.run_by(crew, run.settings.load.rest(), |count, term| {
            for fault in &count.faults()[std::mem::replace(&mut faults, count.faults().len())..] {
                watcher.warn(format_args!("{fault}; {}", fault.remedy()));
            }
            let counts = || {
                state.counts.iter().enumerate().map(|(at, it)| if at == index { count } else { it })
            };
            let stage = Some(format!("{}term {term}", if index > 0 { "checking " } else { "" }));
            let now = Progress { stage, ..self.progress_of(counts()) };
            match run.update(now, || State { counts: counts().cloned().collect() }) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        });
        state.counts[index] = count;
        run.checkpointer.accept(state.clone());
        Ok(ended?)
    }
}

fn members(devices: &[Device]) -> Vec<Device> {
    devices.iter().flat_map(Device::members).collect()
}

impl job::Job for Job {
    type State = State;
    type Header = State;
    type Answer = Answer;

    const FORMAT: Format = Format { name: "prime-count", version: 1 };
    const RETENTION: Retention = Retention::TwoCopies;

    fn name(&self) -> String {
        Shard::name(self.share, format!("count-primes-{}", self.x))
    }

    fn subject(&self) -> Value {
        json!({ "kind": "count-primes", "x": self.x.to_string() })
    }

    fn shard(&self) -> Option<Shard> {
        self.share
    }

    fn estimate(&self, devices: &[Device]) -> Result<f64> {
        let devices = members(devices);
        Memory::check_together(&self.parameters(&devices)?, &devices)?;
        let rates =
            devices.iter().map(|device| Workload::Count(self.x).seconds(device).map(f64::recip));
        let rate: f64 = rates.sum::<Result<_, _>>()?;
        Ok(self.wanted_counts() as f64 / f64::from(self.place().count.max(1)) / rate)
    }

    fn trial(&self) -> Option<Trial<'_>> {
        Some(Trial::new("counting primes".into(), |device| Ok(measured_slowdown(device)?)))
    }

    fn start(&self, devices: &[Device]) -> Result<State> {
        Ok(State { counts: vec![self.fresh_count(self.parameters(&members(devices))?)?] })
    }

    fn compute(&self, mut run: Run<'_, '_, Self>) -> Result<Answer> {
        let mut state = run.checkpointer.verified().clone();
        if state.counts.len() < self.wanted_counts() {
            state.counts.push(self.fresh_count(state.counts[0].parameters().other())?);
        }
        for index in 0..self.wanted_counts() {
            if !state.counts[index].is_finished() {
                self.finish_count(&mut state, index, &mut run)?;
            }
        }
        // A check that was finished earlier still counts.
        let finished = state.counts.into_iter().filter(Count::is_finished);
        Answer::of(&Vec::from_iter(finished.map(|count| vec![count])), self.share.is_none())
    }

    fn progress(&self, state: &State) -> Progress {
        self.progress_of(state.counts.iter())
    }

    fn encode(&self, state: &State, _: bool) -> (State, Vec<u8>) {
        (state.clone(), Vec::new())
    }

    fn decode(&self, state: State, _: &[u8], _: bool) -> Result<State, &'static str> {
        let is_ours = state.job().is_some_and(|job| job.x == self.x && job.place() == self.place());
        is_ours.then_some(state).ok_or("what it says does not hold for this count")
    }

    fn describe(state: State) -> Option<Status> {
        let job = state.job()?;
        let job = Self {
            share: job.share.filter(|it| it.count > 1),
            check: state.counts.len() > 1,
            ..job
        };
        Some(Status::new(&job, job.progress(&state)))
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pi({})", self.x)?;
        self.share.iter().try_for_each(|shard| write!(f, ", shard {shard}"))
    }
}
