//! A job that has its answer, and the last steps with its files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use crate::progress::Reporter;
use crate::proof::ProofResidues;
use crate::store::{Checkpoint, Folder, Format, RealDisk, sync_folder};
use crate::{Error, Event, Observer, Outcome, ProofPower, Result};

const FORMAT: Format = Format { name: "answer", version: 1 };
const ANSWER: &str = "answer";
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
}

/// A job that has its answer, and still holds its folder.
///
/// Nothing has been deleted yet, so a crash now loses nothing. Make the result safe, then call
/// [`release_proof`](Self::release_proof), and last [`discard`](Self::discard) or
/// [`keep_answer`](Self::keep_answer).
#[must_use = "the job's files stay until `discard` or `keep_answer` is called"]
pub struct Finished {
    outcome: Outcome,
    folder: Option<Arc<Folder>>,
    /// The checkpoints are the only record of the answer, or belong to a repeat of the test.
    keeps_state: bool,
}

impl Finished {
    /// The end of a run so short that it keeps no answer.
    pub(crate) fn brief(outcome: Outcome, folder: Option<Arc<Folder>>) -> Self {
        Self { outcome, folder, keeps_state: false }
    }

    /// Syncs the answer to the folder. A failure is reported, and does not hold the answer back.
    pub(crate) fn record(
        outcome: Outcome,
        asked: ProofPower,
        folder: Result<Arc<Folder>>,
        reporter: &mut Reporter,
    ) -> Self {
        let record =
            Record { outcome, proof_power_asked: exact_power(asked), is_being_repeated: false };
        let (folder, saved) = match folder {
            Ok(folder) => (Some(folder.clone()), FORMAT.save(&folder, ANSWER, &record, &[])),
            Err(error) => (None, Err(error)),
        };
        let is_unrecorded = saved.map_err(|error| reporter.event(Event::NotSaved(error))).is_err();
        Self { outcome: record.outcome, folder, keeps_state: is_unrecorded }
    }

    /// The answer recorded in the folder, unless it lacks the proof that is now asked for. Then it
    /// stays on record until a repeat of the test replaces it.
    pub(crate) fn recall(
        folder: &Arc<Folder>,
        asked: ProofPower,
        reporter: &mut Reporter,
    ) -> Result<Option<Self>> {
        let Some(record) = FORMAT.load(folder, ANSWER, reporter, |it: Record, _| Ok(it))? else {
            return Ok(None);
        };
        let made = record.outcome.proof.as_ref().map(|proof| proof.power);
        let suffices = exact_power(asked)
            .is_none_or(|power| [made, record.proof_power_asked].contains(&Some(power)));
        if !suffices {
            if !record.is_being_repeated {
                FORMAT.save(folder, ANSWER, &Record { is_being_repeated: true, ..record }, &[])?;
            }
            reporter.event(Event::RepeatedForProof);
            return Ok(None);
        }

        let Record { outcome, is_being_repeated: keeps_state, .. } = record;
        let finished = Self { outcome, folder: Some(Arc::clone(folder)), keeps_state };
        match finished.staged_proof() {
            Err(Error::ProofDamaged { .. }) => {
                folder.set_aside(STAGED_PROOF, "wrong MD5".to_owned(), reporter)?;
                folder.remove_where(|name| name == ANSWER).map(|()| None)
            }
            staged => {
                staged?;
                reporter.event(Event::Recalled { path: folder.file(ANSWER) });
                Ok(Some(finished))
            }
        }
    }

    /// Takes up the job in `folder` (see [`Job::folder`](crate::Job::folder)) if it had recorded
    /// its answer when a crash came, so that the last steps can be done without the job itself.
    pub fn reopen(folder: &Path, observer: &mut dyn Observer) -> Result<Option<Self>> {
        if !folder.join(ANSWER).exists() {
            return Ok(None);
        }
        let folder = Arc::new(Folder::claim(folder, Arc::new(RealDisk))?);
        Self::recall(&folder, ProofPower::AsBegun, &mut Reporter::new(observer, None))
    }

    /// What the job found.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// Renames the proof, if there is one, to `<exponent>-<power>.proof` in `proof_dir`, which
    /// must be on the same disk as the job's folder. Returns where the proof is, unless it was
    /// released before and has since been taken away.
    ///
    /// A different file of that name is left alone, and the proof gets a longer name.
    pub fn release_proof(&self, proof_dir: &Path) -> Result<Option<PathBuf>> {
        let Some(proof) = &self.outcome.proof else { return Ok(None) };
        let stem = format!("{}-{}", self.outcome.exponent, proof.power);
        let mut path = proof_dir.join(format!("{stem}.proof"));
        if md5_of(&path)?.is_some_and(|md5| md5 != proof.md5) {
            path = proof_dir.join(format!("{stem}-{}.proof", proof.md5));
        }
        if let Some(staged) = self.staged_proof()? {
            fs::create_dir_all(proof_dir)
                .and_then(|()| fs::rename(staged, &path))
                .and_then(|()| sync_folder(proof_dir))
                .and_then(|()| sync_folder(&proof_dir.join("..")))
                .map_err(Error::io("move the proof to", &path))?;
        }
        Ok(path.exists().then_some(path))
    }

    /// Deletes the job's state and its answer. Files that were found damaged stay.
    pub fn discard(self) -> Result<()> {
        let Some(folder) = self.folder else { return Ok(()) };
        // The answer goes last, so that `reopen` can finish what a crash interrupts.
        folder.remove_where(|name| is_state(name) || name == STAGED_PROOF)?;
        folder.remove_where(|name| name == ANSWER)
    }

    /// Deletes the job's state. If the run had saved, its answer stays, and running the job again
    /// returns that at once.
    pub fn keep_answer(self) -> Result<()> {
        match self.folder {
            Some(folder) if !self.keeps_state => folder.remove_where(is_state),
            _ => Ok(()),
        }
    }

    /// The proof, if it still waits in the folder. It must be the very file that was verified.
    fn staged_proof(&self) -> Result<Option<PathBuf>> {
        let (Some(folder), Some(proof)) = (&self.folder, &self.outcome.proof) else {
            return Ok(None);
        };
        let path = folder.file(STAGED_PROOF);
        match md5_of(&path)? {
            Some(md5) if md5 != proof.md5 => Err(Error::ProofDamaged { path }),
            found => Ok(found.map(|_| path)),
        }
    }
}

impl std::fmt::Debug for Finished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Finished").field("outcome", &self.outcome).finish_non_exhaustive()
    }
}

fn exact_power(asked: ProofPower) -> Option<u32> {
    match asked {
        ProofPower::Exactly(power @ 1..) => Some(power),
        _ => None,
    }
}

fn is_state(name: &str) -> bool {
    Checkpoint::is_named(name) || ProofResidues::is_named(name)
}

/// The MD5 of a file, or `None` if there is no such file.
fn md5_of(path: &Path) -> Result<Option<String>> {
    let hash = || -> io::Result<String> {
        let (mut file, mut md5) =
            (BufReader::with_capacity(1 << 20, File::open(path)?), Md5::new());
        while let chunk @ [_, ..] = file.fill_buf()? {
            md5.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
        Ok(hex::encode(md5.finalize()))
    };
    match hash() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        md5 => md5.map(Some).map_err(Error::io("read", path)),
    }
}
