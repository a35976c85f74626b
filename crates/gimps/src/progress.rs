//! How far a job has come, for `status` and for AutoPrimeNet.
//!
//! Neither file is synced: each is soon written again, and no job resumes from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::claim::Claim;
use crate::disk;
use crate::error::{Context, Error};
use crate::folder::Folder;
use crate::job::{Job, Task};
use crate::result::ErrorCounts;

const STATUS_FILE: &str = "status.json";

/// A running job at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The squarings done.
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
}

impl Claim {
    /// Records the job's progress where [`Folder::progress`] and AutoPrimeNet look for it.
    pub fn publish(&self, progress: &Progress) -> Result<(), Error> {
        let status = self.dir().join(STATUS_FILE);
        let json =
            serde_json::to_vec(progress).map_err(std::io::Error::from).to("write", &status)?;
        replace_unsynced(&status, &disk::draft_of(&status), &json)?;

        let job = self.job();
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
    pub fn progress(&self, job: &Job) -> Option<Progress> {
        serde_json::from_slice(&disk::read(&self.job_dir(job).join(STATUS_FILE)).ok()?).ok()
    }
}

fn replace_unsynced(path: &Path, draft: &Path, bytes: &[u8]) -> Result<(), Error> {
    fs::write(draft, bytes).and_then(|()| fs::rename(draft, path)).to("write", path)
}

/// AutoPrimeNet searches every folder whose name ends in p. PRPLL's own are `<p>` and `ll-<p>`.
fn autoprimenet_dir(folder: &Folder, job: &Job) -> PathBuf {
    folder.dir().join(format!("progress-{}", job.exponent))
}

fn ending(job: &Job) -> Option<&'static str> {
    match job.task {
        Task::Ll => Some("ll"),
        Task::Prp { .. } => Some("prp"),
        _ => None,
    }
}

/// The line that AutoPrimeNet's `parse_work_unit_prpll` reads. It divides the time by k for the speed, so
/// k must not be 0, and the time is what k iterations take at today's speed.
fn header(job: &Job, progress: &Progress) -> Option<String> {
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

/// Removes the job's files for AutoPrimeNet but `keep`, and their folder once it is empty.
pub(crate) fn remove_files(folder: &Folder, job: &Job, keep: Option<&Path>) -> Result<(), Error> {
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
