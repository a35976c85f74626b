//! A job that has its answer, and the last steps with its files.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use md5::{Digest, Md5};
use residuum_job::{Folder, Format, Retention, StoreError, Watcher, files};
use serde::{Deserialize, Serialize};

use crate::number::{Verdict, file_name};
use crate::proof::ProofResidues;
use crate::{Answer, Job, Kind, Outcome, ProofPower, Result, TestError};

const FORMAT: Format = Format { name: "answer", version: 1 };
pub(crate) const ANSWER: &str = "answer";
/// Where a verified proof waits to be released.
pub(crate) const STAGED_PROOF: &str = "verified-proof";

#[derive(Serialize, Deserialize)]
struct Record {
    outcome: Outcome,
    /// The proof's power may have ended lower than this, which is no reason to test again.
    proof_power_asked: Option<u32>,
    /// The test was begun again for a proof, so the state beside this answer is that run's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_being_repeated: bool,
    /// An LL test ended with two chains.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    two_chains: bool,
}

/// A job that has its answer, and still holds its folder.
///
/// Nothing has been deleted yet, so a crash now loses nothing. Make the result safe, then call
/// [`release_proof`](Self::release_proof), and last [`discard`](Self::discard) or
/// [`keep_answer`](Self::keep_answer).
#[derive(Debug)]
#[must_use = "the job's files stay until `discard` or `keep_answer` is called"]
pub struct Finished<T = Outcome> {
    outcome: T,
    folder: Arc<Folder>,
    /// The checkpoints are the only record of the answer, or belong to a repeat of the test.
    keeps_state: bool,
}

impl<T> Finished<T> {
    /// The end of a run so short that it keeps no answer.
    pub(crate) fn unrecorded(outcome: T, folder: Arc<Folder>) -> Self {
        Self { outcome, folder, keeps_state: false }
    }

    /// A failure to have `saved` the answer is reported, and does not hold the answer back.
    fn recorded(outcome: T, saved: Result<()>, folder: Arc<Folder>, watcher: &dyn Watcher) -> Self {
        let saved =
            saved.map_err(|error| watcher.warn(format_args!("the answer is not saved: {error}")));
        Self { outcome, folder, keeps_state: saved.is_err() }
    }

    /// What the job found.
    pub fn outcome(&self) -> &T {
        &self.outcome
    }

    /// Deletes the job's state and its answer. Files that were found damaged stay.
    pub fn discard(self) -> Result<()> {
        if self.folder.is_claimed() {
            // The answer goes last, so that a crash here never has the test done again.
            self.folder.remove_where(|name| is_state(name) || name == STAGED_PROOF)?;
            self.folder.remove_where(|name| name == ANSWER)?;
        }
        Ok(())
    }

    /// Deletes the job's state. If the run had saved, its answer stays, and running the job again
    /// returns that at once.
    pub fn keep_answer(self) -> Result<()> {
        let has_state = self.folder.is_claimed() && !self.keeps_state;
        if has_state { self.folder.remove_where(is_state) } else { Ok(()) }
    }
}

impl Finished<Verdict> {
    /// Syncs the verdict to the folder.
    pub(crate) fn record_verdict(
        verdict: Verdict,
        folder: Arc<Folder>,
        watcher: &dyn Watcher,
    ) -> Self {
        let saved = FORMAT.save(&folder, ANSWER, &verdict, &[]);
        Self::recorded(verdict, saved, folder, watcher)
    }

    /// The verdict on a `number` as recorded in the folder.
    pub(crate) fn recall_verdict(
        number: &str,
        folder: &Arc<Folder>,
        watcher: &dyn Watcher,
    ) -> Result<Option<Self>> {
        let ours = |verdict: Verdict, _: &[u8]| {
            (verdict.number == number).then_some(verdict).ok_or("it belongs to another job")
        };
        let verdict = FORMAT.load(folder, ANSWER, watcher, ours)?;
        let verdict = verdict.inspect(|_| note_recall(folder, watcher));
        Ok(verdict.map(|verdict| Self::unrecorded(verdict, Arc::clone(folder))))
    }
}

impl Finished {
    /// Syncs the answer to the folder.
    pub(crate) fn record(
        job: &Job,
        outcome: Outcome,
        folder: Arc<Folder>,
        watcher: &dyn Watcher,
    ) -> Self {
        let record = Record {
            outcome,
            proof_power_asked: exact_power(job),
            is_being_repeated: false,
            two_chains: job.has_two_chains(),
        };
        let saved = FORMAT.save(&folder, ANSWER, &record, &[]);
        Self::recorded(record.outcome, saved, folder, watcher)
    }

    /// The job's answer as recorded in the folder, unless it lacks the proof that is now asked for.
    /// Then it stays on record until a repeat of the test replaces it.
    pub(crate) fn recall(
        job: &Job,
        folder: &Arc<Folder>,
        watcher: &dyn Watcher,
    ) -> Result<Option<Self>> {
        let ours = |record: Record, _: &[u8]| {
            is_of(job, &record.outcome).then_some(record).ok_or("it belongs to another job")
        };
        let Some(record) = FORMAT.load(folder, ANSWER, watcher, ours)? else { return Ok(None) };
        let made = record.outcome.proof.as_ref().map(|proof| proof.power);
        let suffices = exact_power(job)
            .is_none_or(|power| [made, record.proof_power_asked].contains(&Some(power)));
        if !suffices {
            if !record.is_being_repeated {
                FORMAT.save(folder, ANSWER, &Record { is_being_repeated: true, ..record }, &[])?;
            }
            watcher.note("finished earlier, but this proof needs the whole test again");
            return Ok(None);
        }

        let Record { outcome, is_being_repeated: keeps_state, two_chains, .. } = record;
        let finished = Self { outcome, folder: Arc::clone(folder), keeps_state };
        match finished.staged_proof() {
            Err(error) if matches!(error.downcast_ref(), Some(TestError::ProofDamaged { .. })) => {
                folder.set_aside(STAGED_PROOF, "wrong MD5", watcher)?;
                folder.remove_where(|name| name == ANSWER).map(|()| None)
            }
            staged => {
                staged?;
                note_recall(folder, watcher);
                if job.has_two_chains() && !two_chains {
                    watcher.note(
                        "that answer came from one chain, whose check misses half of all errors",
                    );
                }
                Ok(Some(finished))
            }
        }
    }

    /// Moves the proof, if there is one, to `<exponent or number>-<power>.proof` in `proof_dir`. Returns where
    /// the proof is, unless it was released before and has since been taken away.
    ///
    /// A different file of that name is left alone, and the proof gets a longer name.
    pub fn release_proof(&self, proof_dir: &Path) -> Result<Option<PathBuf>> {
        let Some(proof) = &self.outcome.proof else { return Ok(None) };
        let Outcome { exponent, number, .. } = &self.outcome;
        let number = number.as_deref().map_or_else(|| exponent.to_string(), file_name);
        let stem = format!("{number}-{}", proof.power);
        let mut path = proof_dir.join(format!("{stem}.proof"));
        if md5_of(&path)?.is_some_and(|md5| md5 != proof.md5) {
            path = proof_dir.join(format!("{stem}-{}.proof", proof.md5));
        }
        if let Some(staged) = self.staged_proof()? {
            fs::create_dir_all(proof_dir)
                .and_then(|()| files::sync_folder(&proof_dir.join("..")))
                .and_then(|()| files::move_file(&staged, &path))
                .map_err(StoreError::io("move the proof to", &path))?;
        }
        Ok(path.exists().then_some(path))
    }

    /// The proof, if it still waits in the folder. It must be the very file that was verified.
    fn staged_proof(&self) -> Result<Option<PathBuf>> {
        let Some(proof) = &self.outcome.proof else { return Ok(None) };
        let path = self.folder.file(STAGED_PROOF);
        match md5_of(&path)? {
            Some(md5) if md5 != proof.md5 => Err(TestError::ProofDamaged { path }.into()),
            found => Ok(found.map(|_| path)),
        }
    }
}

fn note_recall(folder: &Folder, watcher: &dyn Watcher) {
    let path = folder.file(ANSWER);
    watcher.note(format_args!("finished earlier; to test again, delete {}", path.display()));
}

/// Whether an outcome is this job's. An answer from release 0.1 has only its contents to show that.
fn is_of(job: &Job, outcome: &Outcome) -> bool {
    let is_same_work = match (&outcome.answer, job.kind()) {
        (Answer::Ll { .. }, Kind::Ll) => true,
        (Answer::Prp { factors, .. }, Kind::Prp) => {
            factors.iter().cloned().eq(job.factors().iter().map(ToString::to_string))
        }
        (Answer::Cert { squarings, .. }, Kind::Cert) => *squarings == job.iterations(),
        _ => false,
    };
    is_same_work && outcome.exponent == job.exponent()
}

fn exact_power(job: &Job) -> Option<u32> {
    match job.proof_power() {
        ProofPower::Exactly(power @ 1..) => Some(power),
        _ => None,
    }
}

fn is_state(name: &str) -> bool {
    Retention::History.is_checkpoint(name) || ProofResidues::is_named(name)
}

/// The MD5 of a file, or `None` if there is no such file.
fn md5_of(path: &Path) -> Result<Option<String>> {
    let hash = || -> io::Result<String> {
        let (mut file, mut md5) =
            (BufReader::with_capacity(1 << 20, files::open_regular(path)?), Md5::new());
        while let chunk @ [_, ..] = file.fill_buf()? {
            md5.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
        Ok(hex::encode(md5.finalize()))
    };
    Ok(files::if_present(hash()).map_err(StoreError::io("read", path))?)
}
