//! How far a job has come, for `status` and for AutoPrimeNet.
//!
//! Neither file is synced: each is soon written again, and no job resumes from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use residuum_job::files;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::assignment::{Assignment, Task};
use crate::claim::Claim;
use crate::disk;
use crate::error::{Context, Error};
use crate::folder::Folder;
use crate::result::{ErrorCounts, PROGRAM_NAME};

pub(crate) const STATUS_FILE: &str = "status.json";

/// Trial factoring counts its progress in this many equal steps.
pub const FACTORING_STEPS: u64 = 10_000;

/// A running job at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The squarings done, or the steps of trial factoring.
    pub iteration: u64,
    /// Whether the squarings are over, and the proof is being built or verified.
    pub is_proving: bool,
    /// The recent speed, once there is one.
    pub seconds_per_iteration: Option<f64>,
    /// The low 64 bits of the latest residue that was read out, or 0.
    pub res64: u64,
    /// The block length of the Gerbicz check, or 0.
    pub block: u64,
    /// The errors so far.
    pub errors: ErrorCounts,
    /// The device, engine and length, in words.
    pub plan: String,
    /// When this was true.
    pub time: SystemTime,
    /// The rest, for trial factoring.
    pub factoring: Option<Factoring>,
}

/// What only trial factoring has to tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factoring {
    /// The recent speed, once there is one.
    pub ghz_days_per_day: Option<f64>,
    /// The divisors so far, in decimal.
    pub divisors: Vec<String>,
    /// The time spent.
    pub elapsed: Duration,
    /// The audits that failed.
    pub faults: u64,
}

impl Progress {
    /// The errors of every kind.
    pub fn error_count(&self) -> u64 {
        self.errors.total().saturating_add(self.factoring.as_ref().map_or(0, |it| it.faults))
    }
}

impl Claim {
    /// Records the job's progress where [`Folder::progress`] and AutoPrimeNet look for it.
    pub fn publish(&self, progress: &Progress) -> Result<(), Error> {
        write_status(self.dir(), progress)?;

        let job = self.job();
        if let Some((file, line)) =
            factoring_file(&self.folder, job).zip(factoring_line(job, progress))
        {
            return replace_unsynced(&file, &disk::draft_of(&file), line.as_bytes());
        }
        let (Some(ending), Some(header)) = (ending(job), header(job, progress)) else {
            return remove_files(&self.folder, job, None);
        };
        let dir = autoprimenet_dir(&self.folder, job);
        let file = dir.join(format!("{}-{}.{ending}", job.exponent, progress.iteration));
        fs::create_dir_all(&dir).to("create", &dir)?;
        replace_unsynced(&file, &dir.join(format!("draft.{ending}")), header.as_bytes())?;
        // AutoPrimeNet believes the highest iteration, which is wrong after a rollback.
        remove_files(&self.folder, job, Some(&file))
    }
}

impl Folder {
    /// What the job last published; `None` if it has not begun, or a power cut spoilt the record.
    pub fn progress(&self, job: &Assignment) -> Option<Progress> {
        read_status(&self.job_dir(job))
    }
}

pub(crate) fn write_status(dir: &Path, status: &impl Serialize) -> Result<(), Error> {
    let path = dir.join(STATUS_FILE);
    let json = serde_json::to_vec(status).map_err(std::io::Error::from).to("write", &path)?;
    replace_unsynced(&path, &disk::draft_of(&path), &json)
}

pub(crate) fn read_status<T: DeserializeOwned>(dir: &Path) -> Option<T> {
    serde_json::from_slice(&disk::read(&dir.join(STATUS_FILE)).ok()?).ok()
}

fn replace_unsynced(path: &Path, draft: &Path, bytes: &[u8]) -> Result<(), Error> {
    let written = files::remove(draft).and_then(|()| fs::write(draft, bytes));
    written.and_then(|()| files::rename(draft, path)).to("write", path)
}

/// AutoPrimeNet searches every folder whose name ends in p. PRPLL's own are `<p>` and `ll-<p>`.
fn autoprimenet_dir(folder: &Folder, job: &Assignment) -> PathBuf {
    folder.dir().join(format!("progress-{}", job.exponent))
}

fn ending(job: &Assignment) -> Option<&'static str> {
    match job.task {
        Task::Ll => Some("ll"),
        Task::Prp { .. } => Some("prp"),
        _ => None,
    }
}

/// The line that AutoPrimeNet's `parse_work_unit_prpll` reads. It divides the time by k for the speed, so
/// k must not be 0, and the time is what k iterations take at today's speed.
fn header(job: &Assignment, progress: &Progress) -> Option<String> {
    let Progress {
        iteration: k @ 1..,
        seconds_per_iteration: Some(pace),
        block,
        res64,
        errors,
        ..
    } = progress
    else {
        return None;
    };
    let (p, time, errors) = (job.exponent, *k as f64 * pace, errors.total());
    Some(match job.task {
        Task::Ll => format!("OWL LL 13 N=1*2^{p}-1 k={k} time={time:.6}\n"),
        _ => format!(
            "OWL PRP 13 N=1*2^{p}-1 k={k} block={block} res64={res64:016x} err={errors} time={time:.6}\n"
        ),
    })
}

/// The name has mfaktc's form, with a count of classes that none of mfaktc's own files has.
fn factoring_file(folder: &Folder, job: &Assignment) -> Option<PathBuf> {
    let Task::Factor { bits_done, bits_to } = job.task else { return None };
    Some(
        folder.dir().join(format!("M{}_{bits_done}-{bits_to}_{FACTORING_STEPS}.ckp", job.exponent)),
    )
}

/// The line that AutoPrimeNet's `parse_work_unit_mfaktc` reads. It takes the steps for classes.
fn factoring_line(job: &Assignment, progress: &Progress) -> Option<String> {
    let Task::Factor { bits_done, bits_to } = job.task else { return None };
    let Factoring { divisors, elapsed, .. } = progress.factoring.as_ref()?;
    let (p, last, count) = (job.exponent, progress.iteration.checked_sub(1)?, divisors.len());
    let list = if divisors.is_empty() { "0".to_owned() } else { divisors.join(",") };
    let text = format!(
        "M{p} {bits_done} {bits_to} {FACTORING_STEPS} {PROGRAM_NAME}: {last} {count} {list} {}",
        elapsed.as_millis()
    );
    Some(format!("{text} {:08X}", crc32fast::hash(text.as_bytes())))
}

/// Removes the job's files for AutoPrimeNet but `keep`, and their folder once it is empty.
pub(crate) fn remove_files(
    folder: &Folder,
    job: &Assignment,
    keep: Option<&Path>,
) -> Result<(), Error> {
    if let Some(file) = factoring_file(folder, job) {
        return disk::remove(&file);
    }
    let Some(ending) = ending(job) else { return Ok(()) };
    let dir = autoprimenet_dir(folder, job);
    for file in disk::list(&dir)? {
        if file.extension().is_some_and(|e| e == ending) && Some(file.as_path()) != keep {
            disk::remove(&file)?;
        }
    }
    let _ = fs::remove_dir(&dir);
    Ok(())
}
