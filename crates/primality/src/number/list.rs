//! The test of a file of candidates, as a job. Each candidate is a job of its own inside its folder.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use residuum_device::Device;
use residuum_dwt::Operands;
use residuum_job::{Format, Job, Progress, Retention, Run, Shard, Status, Trial, Watcher};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::results::{FILE_NAME, Results, Verdicts};
use super::sieve_file::Entry;
use super::{Candidates, Options, Verdict, file_name};
use crate::job::fingerprint;
use crate::{Error, Result, Workload};

/// The tests of a file's candidates, or of every N-th of them for one of N shards.
///
/// Its results are kept under the file's name and by number, so a file that has been edited or
/// sieved further goes on where it was.
#[derive(Clone, Debug)]
pub struct List {
    candidates: Arc<Candidates>,
    /// Of all the candidates, in order.
    fingerprint: String,
    shard: Option<Shard>,
    /// How each number is tested.
    pub options: Options,
    /// The tests at a time on each device, or `None` for as many as fill it.
    pub side_by_side: Option<usize>,
}

/// What a [`List`] found.
#[derive(Clone, Debug)]
pub struct Listed {
    /// The verdicts, in the order of the file.
    pub verdicts: Vec<Verdict>,
    /// The files that hold them, in the order in which they were found: one for each shard.
    pub files: Vec<PathBuf>,
}

/// How far a list has come. It serves `status` and merging; the results themselves say what is done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tally {
    title: String,
    fingerprint: String,
    shard: Option<Shard>,
    fraction: f64,
    elapsed: Duration,
}

impl List {
    /// The tests of all the `candidates`, or of one `shard` of them.
    pub fn new(candidates: Candidates, options: Options, shard: Option<Shard>) -> Result<Self> {
        if let Some(shard) = shard.filter(|shard| shard.index >= shard.count) {
            return Err(Error::invalid(format!("there is no shard {shard}: they count from 0")));
        }
        let fingerprint = fingerprint(Vec::from_iter(candidates.rows()).join("\n").as_bytes());
        Ok(Self { candidates: candidates.into(), fingerprint, shard, options, side_by_side: None })
    }

    /// Joins the finished shards of this list in `dir`. One that is missing, repeated or of other
    /// candidates is refused.
    pub fn merge(&self, dir: &Path, watcher: &dyn Watcher) -> Result<Listed> {
        let (whole, mut verdicts) = (Self { shard: None, ..self.clone() }, Verdicts::new());
        let read = |tally: Tally| {
            let is_ours = tally.fingerprint == self.fingerprint;
            is_ours.then(|| (Self { shard: tally.shard, ..self.clone() }, tally))
        };
        let shards = residuum_job::gather_shards(&whole, dir, read)?;
        let folders = Vec::from_iter(shards.iter().map(|(shard, _)| dir.join(shard.name())));
        for folder in &folders {
            verdicts.extend(Results::read(folder, watcher)?.verdicts);
        }
        match whole.entries().find_map(|entry| next_untested(entry, &verdicts)) {
            Some(number) => Err(Error::invalid(format!("cannot merge: {number} has no result"))),
            None => Ok(whole.listed(verdicts, &folders)),
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 0, count: 1 });
        self.candidates.entries.iter().skip(index as usize).step_by(count as usize)
    }

    fn listed(&self, mut verdicts: Verdicts, folders: &[PathBuf]) -> Listed {
        let numbers = self.entries().flat_map(|entry| entry.text.split('&'));
        let verdicts = numbers.filter_map(|number| verdicts.remove(number)).collect();
        Listed { verdicts, files: folders.iter().map(|folder| folder.join(FILE_NAME)).collect() }
    }

    /// A Mersenne test that is as long as all the candidates' together.
    fn workload(&self) -> Workload {
        let bits =
            self.entries().map(|entry| entry.bits).max().unwrap_or(0).clamp(64, super::MAX_BITS);
        let iterations = self.entries().map(weight).sum::<f64>() / bits as f64;
        Workload::mersenne(bits, iterations as u64, Operands::Random, self.options.engine)
    }

    pub(super) fn tally(&self, fraction: f64, elapsed: Duration) -> Tally {
        let (title, fingerprint) = (self.to_string(), self.fingerprint.clone());
        Tally { title, fingerprint, shard: self.shard, fraction, elapsed }
    }
}

/// A test takes about the square of its bits.
pub(super) fn weight(entry: &Entry) -> f64 {
    (entry.bits as f64).powi(2)
}

/// The first number of an entry that still needs its test.
pub(super) fn next_untested<'e>(entry: &'e Entry, verdicts: &Verdicts) -> Option<&'e str> {
    let is_prime = |number: &&str| verdicts.get(*number).is_some_and(|verdict| verdict.is_prime);
    entry.text.split('&').find(|it| !is_prime(it)).filter(|it| !verdicts.contains_key(*it))
}

impl Job for List {
    type State = Tally;
    type Header = Tally;
    type Answer = Listed;

    const FORMAT: Format = Format { name: "list", version: 1 };
    const RETENTION: Retention = Retention::TwoCopies;

    fn name(&self) -> String {
        let (file, suffix) = (file_name(&self.candidates.name), self.options.residue.suffix());
        // Windows drops a point at the end of a name.
        Shard::name(self.shard, format!("list-{}{suffix}", file.trim_end_matches('.')))
    }

    fn subject(&self) -> Value {
        subject(self.shard)
    }

    fn shard(&self) -> Option<Shard> {
        self.shard
    }

    fn needs_folder(&self) -> bool {
        true
    }

    fn estimate(&self, devices: &[Device]) -> Result<f64> {
        let workload = self.workload();
        let speed = |device| Ok(workload.estimate(slice::from_ref(device))?.recip());
        match devices {
            [] => Err(Error::invalid("a test needs a device")),
            _ => Ok(devices.iter().map(speed).sum::<Result<f64>>()?.recip()),
        }
    }

    fn trial(&self) -> Option<Trial<'_>> {
        Some(self.workload().trial())
    }

    fn start(&self, _: &[Device]) -> Result<Tally> {
        Ok(self.tally(0.0, Duration::ZERO))
    }

    fn compute(&self, mut run: Run<'_, '_, Self>) -> Result<Listed> {
        let folder = run.checkpointer.folder().path().to_owned();
        let results = Results::read(&folder, run.reporter.watcher)?;
        results.mend()?;
        let is_left = |entry: &&Entry| next_untested(entry, &results.verdicts).is_some();
        let left = Vec::from_iter(self.entries().filter(is_left));
        let results = Mutex::new(results);
        let ended = if left.is_empty() { Ok(()) } else { self.test_all(&left, &results, &mut run) };

        let mut results = results.into_inner();
        let ended = results.sync().and(ended);
        let Progress { fraction, elapsed, .. } = run.reporter.progress;
        run.checkpointer.accept(self.tally(if ended.is_ok() { 1.0 } else { fraction }, elapsed));
        ended.map(|()| self.listed(results.verdicts, &[folder]))
    }

    fn progress(&self, tally: &Tally) -> Progress {
        Progress::steady(tally.fraction, tally.elapsed)
    }

    fn encode(&self, tally: &Tally, _: bool) -> (Tally, Vec<u8>) {
        (tally.clone(), Vec::new())
    }

    fn decode(&self, tally: Tally, _: &[u8], _: bool) -> Result<Tally, &'static str> {
        let is_current = tally.fingerprint == self.fingerprint;
        Ok(if is_current { tally } else { self.tally(0.0, Duration::ZERO) })
    }

    fn describe(Tally { title, shard, fraction, elapsed, .. }: Tally) -> Option<Status> {
        let progress = Progress::steady(fraction, elapsed);
        Some(Status { title, subject: subject(shard), progress, time: SystemTime::now() })
    }
}

fn subject(shard: Option<Shard>) -> Value {
    json!({ "kind": "list", "shard": shard.map(|shard| shard.to_string()) })
}

impl Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "test {}", self.candidates.name)?;
        self.shard.iter().try_for_each(|shard| write!(f, ", shard {shard}"))
    }
}
