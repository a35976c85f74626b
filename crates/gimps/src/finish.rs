//! Putting a finished job away so that its result appears exactly once.
//!
//! First a journal with the result's exact text is written into the job's folder, and that folder is
//! renamed into the worker's `finishing` folder. From that rename on the job is done, and the steps below
//! can be repeated after any failure until they have all been taken:
//!
//! 1. append and sync the result;
//! 2. remove the work line;
//! 3. rename the proof into `proof/`, or delete the Cert's start value;
//! 4. delete the journal, and then the checkpoints.
//!
//! A file may hold equal lines, so the journal counts them before steps 1 and 2. A count that has
//! changed shows that the step was taken.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::claim::Claim;
use crate::error::{Context, Error};
use crate::folder::Folder;
use crate::job::{Job, Task};
use crate::line::{Reading, read_line};
use crate::lock::SharedLock;
use crate::result::{Answer, Outcome};
use crate::work_file::{Line, WorkFile};
use crate::worker::{Notice, Observer};
use crate::{disk, progress, results_file};

const JOURNAL_FILE: &str = "journal";

#[derive(Serialize, Deserialize)]
struct Journal {
    work_line: String,
    result: String,
    /// The name in the job's folder, and the CRC-32 that the file had when it was known to be good.
    proof: Option<(PathBuf, u32)>,
    /// Tells this Cert's start value from the next one, which has the same name.
    cert_modified: Option<SystemTime>,
    stage: Stage,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Stage {
    AppendResult { earlier_copies: usize },
    RemoveLine { lines_before: Option<usize> },
}

impl Journal {
    /// One line of JSON, and its CRC-32 on the next.
    fn save(&self, dir: &Path) -> Result<(), Error> {
        let path = dir.join(JOURNAL_FILE);
        let json = serde_json::to_string(self).map_err(std::io::Error::from).to("write", &path)?;
        disk::replace(&path, format!("{json}\n{}", checksum_line(&json)).as_bytes())
    }

    fn parse(bytes: &[u8]) -> Option<(Self, Job)> {
        let (json, checksum) = str::from_utf8(bytes).ok()?.split_once('\n')?;
        let journal: Self =
            serde_json::from_str(json).ok().filter(|_| checksum == checksum_line(json))?;
        let Reading::Job(job) = read_line(&journal.work_line) else { return None };
        Some((journal, *job))
    }
}

fn checksum_line(json: &str) -> String {
    format!("{:08x}\n", crc32fast::hash(json.as_bytes()))
}

/// Makes the job done, and returns its result line. The same call may follow a failure.
pub fn commit(claim: &Claim, outcome: &Outcome) -> Result<String, Error> {
    let folder = &claim.folder;
    let target = folder.finishing_dir().join(claim.job().state_name());
    if let Some((journal, _)) = Journal::parse(&disk::read(&target.join(JOURNAL_FILE))?) {
        // Only the sync after the rename had failed.
        return disk::sync_parent(&target).map(|()| journal.result);
    }
    // The line may have gained its AID while the job ran. If it has gone, the result is still worth having.
    let work = folder.read_work().unwrap_or_default();
    let job = work.find(claim.job()).and_then(Line::job).unwrap_or(claim.job());
    let result = outcome.result_line(job, SystemTime::now());
    let journal = Journal {
        work_line: job.text.clone(),
        stage: Stage::AppendResult {
            earlier_copies: results_file::copies(folder, &result).unwrap_or(0),
        },
        result,
        proof: match &outcome.answer {
            Answer::Prp { proof: Some(proof), .. } => {
                disk::checksum(&claim.dir().join(&proof.file))?.map(|crc| (proof.file.clone(), crc))
            }
            _ => None,
        },
        cert_modified: cert_modified(folder, job),
    };
    disk::create_dir(claim.dir())?;
    journal.save(claim.dir())?;
    disk::create_dir(&folder.finishing_dir())?;
    disk::rename(claim.dir(), &target)?;
    Ok(journal.result)
}

/// Takes the remaining steps for every committed job.
pub fn settle(folder: &Folder, observer: &dyn Observer) -> Result<(), Error> {
    for dir in disk::list(&folder.finishing_dir())?.iter().filter(|path| path.is_dir()) {
        let path = dir.join(JOURNAL_FILE);
        if disk::exists(&path)? {
            let Some((journal, job)) = Journal::parse(&disk::read(&path)?) else {
                reopen(folder, dir, observer)?;
                continue;
            };
            put_away(folder, dir, journal, &job, observer)?;
            disk::remove(&path)?;
            disk::sync_parent(&path)?;
        }
        disk::remove_tree(dir)?;
    }
    Ok(())
}

/// A damaged journal cannot be trusted with a result, but the state beside it has checksums of its own.
fn reopen(folder: &Folder, dir: &Path, observer: &dyn Observer) -> Result<(), Error> {
    let job_dir = folder.jobs_dir().join(dir.file_name().unwrap_or_default());
    disk::rename(dir, &job_dir)?;
    observer.notice(Notice::DamagedJournal(&job_dir.join(JOURNAL_FILE)));
    Ok(())
}

fn put_away(
    folder: &Folder,
    dir: &Path,
    mut journal: Journal,
    job: &Job,
    observer: &dyn Observer,
) -> Result<(), Error> {
    if let Stage::AppendResult { earlier_copies } = journal.stage {
        results_file::record(folder, &journal.result, earlier_copies, observer)?;
        // Saved before the wait for the next lock, during which a user may take the results away.
        journal.stage = Stage::RemoveLine { lines_before: None };
        journal.save(dir)?;
        observer.notice(Notice::Recorded { job, result: &journal.result });
    }
    {
        let lock = SharedLock::take(&folder.work_file(), observer)?;
        let lines = folder.read_work()?.same_work(job).count();
        if let Stage::RemoveLine { lines_before: None } = journal.stage {
            journal.stage = Stage::RemoveLine { lines_before: Some(lines) };
            journal.save(dir)?;
        }
        if matches!(journal.stage, Stage::RemoveLine { lines_before: Some(before @ 1..) } if lines >= before)
        {
            remove_line(folder, job, &lock)?;
        }
    }
    if let Some((name, good_crc)) = &journal.proof {
        let proof = dir.join(name);
        match disk::checksum(&proof)? {
            None => {}
            Some(crc) if crc == *good_crc => release_proof(folder, &proof, observer)?,
            Some(_) => {
                let kept = disk::suffixed(&folder.state_dir().join(name), ".damaged");
                disk::rename(&proof, &kept)?;
                observer.notice(Notice::DamagedProof(&kept));
            }
        }
    }
    // AutoPrimeNet leaves the start value, and would take it for that of the exponent's next Cert.
    if journal.cert_modified.is_some() && journal.cert_modified == cert_modified(folder, job) {
        let cert = folder.cert_file(job.exponent);
        disk::remove(&cert)?;
        disk::sync_parent(&cert)?;
    }
    progress::remove_files(folder, job, None)
}

/// Removes the one line that stands for `job`.
pub fn remove_line(folder: &Folder, job: &Job, _work_lock: &SharedLock) -> Result<(), Error> {
    let path = folder.real_work_file()?;
    disk::rewrite(&path, &disk::draft_of(&path), |bytes| {
        let work = WorkFile::from_bytes(bytes);
        Ok(work.find(job).map_or_else(|| bytes.to_vec(), |line| work.bytes_without(line.number)))
    })
}

fn cert_modified(folder: &Folder, job: &Job) -> Option<SystemTime> {
    let Task::Cert { .. } = job.task else { return None };
    fs::metadata(folder.cert_file(job.exponent)).ok()?.modified().ok()
}

/// AutoPrimeNet notices only a file that is renamed into `proof/`, and must never see part of one.
fn release_proof(folder: &Folder, proof: &Path, observer: &dyn Observer) -> Result<(), Error> {
    disk::create_dir(&folder.proof_dir())?;
    let wanted = folder.proof_dir().join(proof.file_name().unwrap_or_default());
    let released = match rename_to_free_name(proof, &wanted) {
        // A user has linked one of the folders to a larger disk.
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let draft = disk::draft_of(&wanted);
            disk::copy(proof, &draft)?;
            rename_to_free_name(&draft, &wanted)
        }
        other => other,
    };
    let released = released.to("write", &wanted)?;
    disk::sync_parent(&released)?;
    disk::remove(proof)?;
    observer.notice(Notice::ProofReleased(&released));
    Ok(())
}

/// A proof of the wanted name may be another program's, or be for another cofactor, so it stays.
fn rename_to_free_name(proof: &Path, wanted: &Path) -> std::io::Result<PathBuf> {
    let (mut name, mut number) = (wanted.to_owned(), 1);
    while !disk::rename_if_free(proof, &name)? {
        number += 1;
        name = wanted.with_extension(format!("{number}.proof"));
    }
    Ok(name)
}
