//! Putting finished jobs away so that each result appears exactly once.
//!
//! A journal with the result's exact text is written into the job's folder, and that folder is renamed
//! into the worker's `finishing` folder. From that rename on the job is done, and the steps below can
//! be repeated after any failure until they have all been taken:
//!
//! 1. append and sync the result;
//! 2. remove the work line, which is the worker's part;
//! 3. move the proof out, or delete the Cert's start value;
//! 4. delete the journal, and then the checkpoints.
//!
//! These steps take about twenty syncs, so short jobs ride along in a later job's journal.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::assignment::Assignment;
use crate::error::Error;
use crate::folder::Folder;
use crate::line::{Reading, read_line};
use crate::lock::SharedLock;
use crate::notice::{Notice, Reporter};
use crate::results_file::{self, Position};
use crate::work_file::WorkFile;
use crate::{disk, progress, proofs};

const JOURNAL_FILE: &str = "journal";

/// A job and its result line, which is empty for a test that a factor made needless.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    #[serde(rename = "work_line", with = "as_line")]
    pub job: Assignment,
    pub result: String,
    /// Whether the job was the P−1 before a test, which has no line of its own to remove.
    #[serde(default)]
    pub has_no_line: bool,
}

/// Stores an assignment as the text of its line.
mod as_line {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Assignment, Reading, read_line};

    pub fn serialize<S: Serializer>(job: &Assignment, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&job.text)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Assignment, D::Error> {
        match read_line(&String::deserialize(from)?) {
            Reading::Job(job) => Ok(*job),
            _ => Err(D::Error::custom("not a job")),
        }
    }
}

/// What remains to be done for the job in one folder of `finishing`.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    #[serde(skip)]
    dir: PathBuf,
    /// The short jobs that finished before the folder's own.
    #[serde(default)]
    short_jobs: Vec<Finished>,
    #[serde(flatten)]
    own: Finished,
    /// The name in the job's folder, and the CRC-32 that the file had when it was known to be good.
    pub proof: Option<(PathBuf, u32)>,
    /// When the Cert's start value was written.
    pub cert_modified: Option<SystemTime>,
    #[serde(rename = "stage")]
    step: Step,
}

/// The step that is under way. Two jobs can have equal results and equal lines, so a step notes
/// what was there before it.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Step {
    Begin,
    AppendResult {
        /// Where the results file ended.
        start: Option<Position>,
        /// How often the result was on record, in a journal that has no `start`.
        earlier_copies: usize,
    },
    RemoveLine {
        /// How many lines had the job's work, if the journal's writer counted them.
        lines_before: Option<usize>,
    },
}

impl Journal {
    pub fn new(short_jobs: Vec<Finished>, own: Finished) -> Self {
        let (dir, step) = (PathBuf::new(), Step::Begin);
        Self { dir, short_jobs, own, proof: None, cert_modified: None, step }
    }

    /// Reads the journals that earlier runs left, oldest first.
    pub fn load_all(folder: &Folder, reporter: &Reporter) -> Result<Vec<Self>, Error> {
        disk::remove_tree(&disk::draft_of(&folder.finishing_dir()))?;
        let mut dirs = disk::list(&folder.finishing_dir())?;
        dirs.sort_by_key(|dir| serial_number(dir));
        let mut journals = Vec::new();
        for dir in dirs.into_iter().filter(|path| path.is_dir()) {
            let path = dir.join(JOURNAL_FILE);
            if !disk::exists(&path)? {
                disk::remove_tree(&dir)?;
                continue;
            }
            let json = if path.is_file() { disk::read_checksummed(&path)? } else { None };
            match json.and_then(|json| serde_json::from_slice::<Self>(&json).ok()) {
                Some(it) if dir.file_stem() == Some(it.own.job.state_name().as_ref()) => {
                    journals.push(Self { dir, ..it });
                }
                _ => reopen(folder, &dir, reporter)?,
            }
        }
        Ok(journals)
    }

    /// Makes the jobs done: saves the journal in `job_dir` and moves that folder into `finishing`, after
    /// `previous`. Short jobs have no folder, and get an empty one.
    pub fn commit(
        mut self,
        job_dir: Option<&Path>,
        previous: Option<&Self>,
        folder: &Folder,
    ) -> Result<Self, Error> {
        // The clock keeps the names apart in `unsent`, where they last longer.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let serial = now.max(previous.map_or(0, |it| serial_number(&it.dir) + 1));
        let target = folder.finishing_dir().join(format!("{}.{serial}", self.own.job.state_name()));
        let draft = disk::draft_of(&folder.finishing_dir());
        self.dir = job_dir.unwrap_or(&draft).to_owned();
        disk::create_dir(&folder.finishing_dir())?;
        disk::create_dir(&self.dir)?;
        self.save()?;
        disk::rename(&self.dir, &target)?;
        Ok(Self { dir: target, ..self })
    }

    fn save(&self) -> Result<(), Error> {
        let json = serde_json::to_vec(self).expect("a proof's name is text");
        disk::write_checksummed(&self.dir.join(JOURNAL_FILE), &json)
    }

    /// The name of the journal's folder.
    pub fn name(&self) -> String {
        self.dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The finished jobs, in order.
    pub fn jobs(&self) -> impl Iterator<Item = &Finished> {
        self.short_jobs.iter().chain([&self.own])
    }

    fn answered(&self) -> impl Iterator<Item = &Finished> {
        self.jobs().filter(|finished| !finished.result.is_empty())
    }

    /// Whether the results are in the results file.
    pub fn is_recorded(&self) -> bool {
        matches!(self.step, Step::RemoveLine { .. })
    }

    /// Appends the results that are not on record yet. The caller holds the results file's lock.
    pub fn record(
        &mut self,
        folder: &Folder,
        _results_lock: &SharedLock,
        reporter: &Reporter,
    ) -> Result<(), Error> {
        let (path, step) = (folder.results_file(), self.step);
        // The rename into `finishing` must outlast a power cut on both of its sides.
        disk::sync_parent(&self.dir)?;
        disk::sync_parent(&folder.job_dir(&self.own.job))?;
        if let Step::Begin = step {
            let start = Some(Position::of_end(&path)?);
            self.advance(Step::AppendResult { start, earlier_copies: 0 })?;
        }
        let mut results = Vec::from_iter(self.answered().map(|finished| finished.result.as_str()));
        if let Step::AppendResult { start, earlier_copies } = step {
            results = results_file::not_yet_appended(folder, &results, start, earlier_copies)?;
        }
        // Appending nothing still syncs what a killed run wrote.
        results_file::append(&path, &results, reporter)?;
        // A user may take the results away while the work file is awaited.
        self.advance(Step::RemoveLine { lines_before: None })?;
        self.answered().for_each(|Finished { job, result, .. }| {
            reporter.tell(Notice::Recorded { job, result })
        });
        Ok(())
    }

    fn advance(&mut self, step: Step) -> Result<(), Error> {
        let previous = std::mem::replace(&mut self.step, step);
        self.save().inspect_err(|_| self.step = previous)
    }

    /// Drops the jobs' lines from a work file that has just been read.
    pub fn remove_lines(&self, work: &mut WorkFile) {
        if let Step::RemoveLine { lines_before: Some(lines) } = self.step
            && (lines == 0 || work.same_work(&self.own.job).count() < lines)
        {
            return;
        }
        self.jobs().filter(|it| !it.has_no_line).for_each(|finished| work.remove(&finished.job));
    }

    /// Takes the steps that follow the removal of the lines.
    pub fn close(&self, folder: &Folder, reporter: &Reporter) -> Result<(), Error> {
        let Finished { job, result, .. } = &self.own;
        if let Some((file, crc)) = self.proof.clone() {
            proofs::Record { result: result.clone(), file, crc }
                .keep(&self.dir, folder, reporter)?;
        }
        // AutoPrimeNet leaves the start value, and would take it for that of the exponent's next Cert.
        if self.cert_modified.is_some() && self.cert_modified == folder.cert_modified(job) {
            let cert = folder.cert_file(job.exponent);
            disk::remove(&cert)?;
            disk::sync_parent(&cert)?;
        }
        progress::remove_files(folder, job, None)?;
        if disk::exists(&self.dir)? {
            let path = self.dir.join(JOURNAL_FILE);
            disk::remove(&path)?;
            disk::sync_parent(&path)?;
        }
        disk::remove_tree(&self.dir)
    }
}

/// The number after the job's name in the name of a folder in `finishing`, or 0.
fn serial_number(dir: &Path) -> u128 {
    dir.extension().and_then(|number| number.to_str()?.parse().ok()).unwrap_or(0)
}

/// Gives a folder back to its job. Its journal cannot be trusted with a result, but the checkpoints
/// beside the journal have checksums of their own.
fn reopen(folder: &Folder, dir: &Path, reporter: &Reporter) -> Result<(), Error> {
    let mut job_dir = folder.jobs_dir().join(dir.file_stem().unwrap_or_default());
    if disk::exists(&job_dir)? {
        // The job has been started again, so `status` lists these files as unused.
        job_dir.set_extension(format!("{}.damaged", serial_number(dir)));
    }
    disk::rename(dir, &job_dir)?;
    reporter.tell(Notice::DamagedJournal(&job_dir.join(JOURNAL_FILE)));
    disk::sync_parent(&job_dir)
}
