//! How far a job has come, in the files that AutoPrimeNet reads for PRPLL and mfaktc.
//!
//! They are not synced: each is soon written again, and no job resumes from it.

use std::fs;
use std::path::{Path, PathBuf};

use residuum_job::{Iterations, Progress, files};

use crate::assignment::{Assignment, Task};
use crate::claim::Claim;
use crate::disk;
use crate::error::{Context, Error};
use crate::folder::Folder;
use crate::result::PROGRAM_NAME;

/// Trial factoring counts its progress in this many equal steps.
const FACTORING_STEPS: u64 = 10_000;

impl Claim {
    /// Records the job's progress where AutoPrimeNet looks for it.
    pub fn publish(&self, progress: &Progress) -> Result<(), Error> {
        let job = self.job();
        if let Some((file, line)) =
            factoring_file(&self.folder, job).zip(factoring_line(job, progress))
        {
            return files::replace_unsynced(&file, line.as_bytes()).to("write", &file);
        }
        let (Some(ending), Some((iteration, header))) = (ending(job), header(job, progress)) else {
            return remove_files(&self.folder, job, None);
        };
        let dir = autoprimenet_dir(&self.folder, job);
        let file = dir.join(format!("{}-{iteration}.{ending}", job.exponent));
        fs::create_dir_all(&dir).to("create", &dir)?;
        files::replace_unsynced(&file, header.as_bytes()).to("write", &file)?;
        // AutoPrimeNet believes the highest iteration, which is wrong after a rollback.
        remove_files(&self.folder, job, Some(&file))
    }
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
fn header(job: &Assignment, progress: &Progress) -> Option<(u64, String)> {
    let Iterations { done: k @ 1.., res64, block_length: block, .. } = progress.iterations? else {
        return None;
    };
    let (p, time, errors) =
        (job.exponent, k as f64 * progress.seconds_per_iteration()?, progress.errors);
    let header = match job.task {
        Task::Ll => format!("OWL LL 13 N=1*2^{p}-1 k={k} time={time:.6}\n"),
        _ => format!(
            "OWL PRP 13 N=1*2^{p}-1 k={k} block={block} res64={res64:016x} err={errors} time={time:.6}\n"
        ),
    };
    Some((k, header))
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
    let Progress { divisors, elapsed, fraction, .. } = progress;
    let steps = (fraction * FACTORING_STEPS as f64) as u64;
    let (p, last, count) = (job.exponent, steps.checked_sub(1)?, divisors.len());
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
        let is_ours = file.extension().is_some_and(|e| e == ending || e == "draft");
        if is_ours && Some(file.as_path()) != keep {
            disk::remove(&file)?;
        }
    }
    let _ = fs::remove_dir(&dir);
    Ok(())
}
