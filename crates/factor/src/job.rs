//! A search as a job: one that saves, resumes and splits into shards.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::time::Duration;
use std::{fmt, slice};

use residuum_device::Device;
use residuum_job::{
    self as job, Format, Progress, Result, Retention, Run, Shard, Status, Trial, Watcher,
    gather_shards,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::run::{needs_kernel, search_on};
use crate::{Error, Method, Search, Settings, Tally, backend, member};

/// A search, or one shard of it, that saves as it goes.
///
/// ```
/// use residuum_device::Device;
/// use residuum_factor::{Job, Search, Unwatched};
/// use residuum_job::Settings;
///
/// let job = Job::whole(Search::bits(43, 1, 25)?);
/// let answer = job.run(&Device::cpu(None), None, &Settings::default(), &mut Unwatched)?;
/// assert_eq!(answer.factors, [431, 9719, 2_099_863]);
/// # Ok::<(), residuum_factor::JobError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Job {
    whole: Search,
    shard: Option<Shard>,
    part: Search,
    /// The only kernel to use; by default, the fastest at each bit level.
    pub method: Option<Method>,
}

/// What a search keeps on disk.
#[derive(Serialize, Deserialize)]
pub struct Header {
    exponent: u64,
    /// The values of k in the whole search.
    multipliers: Range<u128>,
    #[serde(rename = "share")]
    shard: Option<Shard>,
    tally: Tally,
}

/// What a finished job found.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// The prime factors of the divisors in the range, in ascending order.
    pub factors: Vec<u128>,
    /// The kernels that did the work.
    pub kernels: BTreeSet<String>,
    /// GIMPS's credit for the work.
    pub ghz_days: f64,
    /// The time of all the job's runs, from opening the device on.
    pub elapsed: Duration,
    /// The audits that failed on the way.
    pub faults: u64,
}

impl Answer {
    /// Takes in a finished part of the search.
    fn with_part(mut self, search: &Search, tally: &Tally) -> Result<Self> {
        self.factors.extend(tally.factors(search)?);
        self.factors.sort_unstable();
        self.factors.dedup();
        self.kernels.extend(tally.kernels().into_iter().map(str::to_owned));
        self.ghz_days += search.ghz_days();
        self.elapsed = self.elapsed.saturating_add(tally.elapsed());
        self.faults = self.faults.saturating_add(tally.faults());
        Ok(self)
    }

    /// The speed over all the job's runs.
    pub fn ghz_days_per_day(&self) -> f64 {
        self.ghz_days * 86_400.0 / self.elapsed.as_secs_f64().max(1e-9)
    }

    /// The answer as a sentence. `range` is in words such as "from 2^60 to 2^61".
    pub fn describe(&self, exponent: u64, range: &str) -> String {
        let factors = Vec::from_iter(self.factors.iter().map(u128::to_string)).join(", ");
        match self.factors.len() {
            0 => format!("M{exponent} has no factor {range}"),
            1 => format!("M{exponent} has the factor {factors} (searched {range})"),
            _ => format!("M{exponent} has the factors {factors} (searched {range})"),
        }
    }
}

impl Job {
    /// All of a search.
    pub fn whole(search: Search) -> Self {
        Self { part: search.clone(), whole: search, shard: None, method: None }
    }

    /// All of a search, or a shard that [`merge`] can join to the others.
    pub fn new(whole: Search, shard: Option<Shard>) -> Result<Self, Error> {
        let Some(Shard { index, count }) = shard else { return Ok(Self::whole(whole)) };
        Ok(Self { part: whole.share(index, count)?, whole, shard, method: None })
    }

    /// Runs to the end on one device, as [`residuum_job::run`] runs any job, with the only `method`
    /// to use if one is given.
    pub fn run(
        &self,
        device: &Device,
        method: Option<Method>,
        settings: &job::Settings,
        watcher: &dyn Watcher,
    ) -> Result<Answer> {
        job::run(&Self { method, ..self.clone() }, slice::from_ref(device), settings, watcher)
    }
}

/// The answer to a search whose shards are all in `dir`. Each divisor is confirmed afresh.
pub fn merge(search: &Search, dir: &Path) -> Result<Answer> {
    let shards = gather_shards(&Job::whole(search.clone()), dir, Header::open)?;
    shards
        .iter()
        .try_fold(Answer::default(), |answer, (job, tally)| answer.with_part(&job.part, tally))
}

impl Header {
    /// The job and its tally, if that job bears out the tally and every divisor in it.
    fn open(self) -> Option<(Job, Tally)> {
        let job =
            Job::new(Search::within(self.exponent, self.multipliers).ok()?, self.shard).ok()?;
        self.tally.check(&job.part).is_ok().then_some((job, self.tally))
    }
}

impl job::Job for Job {
    type State = Tally;
    type Header = Header;
    type Answer = Answer;

    const FORMAT: Format = Format { name: "factoring", version: 1 };
    const RETENTION: Retention = Retention::TwoCopies;

    fn name(&self) -> String {
        let (exponent, Range { start, end }) =
            (self.whole.exponent(), self.whole.multiplier_range());
        let whole = match self.whole.bit_range() {
            Some((from, to)) => format!("factor-{exponent}-{from}-{to}"),
            None => format!("factor-{exponent}-k{start}-{}", end - 1),
        };
        Shard::name(self.shard, whole)
    }

    fn subject(&self) -> Value {
        json!({ "kind": "factor", "exponent": self.whole.exponent() })
    }

    fn shard(&self) -> Option<Shard> {
        self.shard
    }

    fn estimate(&self, devices: &[Device]) -> Result<f64> {
        let members = devices.iter().flat_map(Device::members);
        Ok(members.map(|device| self.part.estimated_seconds(&device).recip()).sum::<f64>().recip())
    }

    fn trial(&self) -> Option<Trial<'_>> {
        let level =
            self.part.levels().max_by_key(|level| level.class_length()).filter(needs_kernel)?;
        Some(Trial::new(format!("trial factoring at {} bits", level.bits), move |device| {
            Ok(backend::estimated_rate(device) / member::measured_rate(device, &level)?)
        }))
    }

    fn start(&self, _: &[Device]) -> Result<Tally> {
        Ok(Tally::default())
    }

    fn compute(&self, mut run: Run<'_, '_, Self>) -> Result<Answer> {
        let mut tally = run.checkpointer.verified().clone();
        if !run.checkpointer.has_saved() || tally.done() < self.part.candidates() {
            let devices = Vec::from_iter(run.devices.iter().flat_map(Device::members));
            let watcher = run.reporter.watcher;
            run.reporter.start_on(Vec::from_iter(devices.iter().map(Device::to_string)).join(", "));
            let settings = Settings { method: self.method, rest: run.settings.load.rest() };
            let report = &mut |tally: &Tally, now| match run.update(now, || tally.clone()) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            };
            let ended = search_on(&self.part, &mut tally, &devices, &settings, watcher, report);
            run.checkpointer.accept(tally.clone());
            ended?;
        }
        Answer::default().with_part(&self.part, &tally)
    }

    fn progress(&self, tally: &Tally) -> Progress {
        tally.progress(self.part.candidates(), self.part.ghz_days())
    }

    fn encode(&self, tally: &Tally, _: bool) -> (Header, Vec<u8>) {
        let (exponent, multipliers) = (self.whole.exponent(), self.whole.multiplier_range());
        (Header { exponent, multipliers, shard: self.shard, tally: tally.clone() }, Vec::new())
    }

    fn decode(&self, header: Header, _: &[u8], _: bool) -> Result<Tally, &'static str> {
        let ours =
            header.open().filter(|(job, _)| job.whole == self.whole && job.shard == self.shard);
        ours.map(|(_, tally)| tally).ok_or("what it says does not hold for this search")
    }

    fn describe(header: Header) -> Option<Status> {
        header.open().map(|(job, tally)| Status::new(&job, job.progress(&tally)))
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TF {}", self.whole)?;
        self.shard.iter().try_for_each(|shard| write!(f, ", shard {shard}"))
    }
}
