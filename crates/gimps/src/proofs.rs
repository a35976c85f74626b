//! Keeping each proof until its result has been sent.
//!
//! AutoPrimeNet uploads and deletes whatever is in `proof/`, even when it skips the result that gives
//! the proof its worth. So a proof stays in the worker's `unsent` folder until its result is in
//! `results_sent.txt`, and is then moved to `proof/`. A folder without AutoPrimeNet gets the proof in
//! `proof/` at once, as a second name for the same file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::folder::Folder;
use crate::notice::{Notice, Reporter};
use crate::{disk, results_file};

const RECORD_FILE: &str = "result";

/// A proof's file name, and the result that it belongs to.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub result: String,
    pub file: PathBuf,
    /// The CRC-32 that the proof had when it was verified.
    pub crc: u32,
}

impl Record {
    /// The proof in `dir`; `None` if it has gone, or was damaged and is now set aside.
    fn sound_proof(
        &self,
        dir: &Path,
        folder: &Folder,
        reporter: &Reporter,
    ) -> Result<Option<PathBuf>, Error> {
        let proof = dir.join(&self.file);
        let crc = disk::checksum(&proof)?;
        if crc.is_some_and(|crc| crc != self.crc) {
            let kept = disk::suffixed(&folder.state_dir().join(&self.file), ".damaged");
            disk::move_file(&proof, &kept)?;
            reporter.tell(Notice::DamagedProof(&kept));
        }
        Ok((crc == Some(self.crc)).then_some(proof))
    }

    /// Moves the proof out of a finished job's folder. The call may be repeated after a failure.
    pub fn keep(&self, job_dir: &Path, folder: &Folder, reporter: &Reporter) -> Result<(), Error> {
        let Some(proof) = self.sound_proof(job_dir, folder, reporter)? else { return Ok(()) };
        let dir = folder.unsent_dir().join(job_dir.file_name().unwrap_or_default());
        disk::create_dir(&folder.unsent_dir())?;
        disk::create_dir(&dir)?;
        let json = serde_json::to_vec(self).expect("a proof's name is text");
        disk::write_checksummed(&dir.join(RECORD_FILE), &json)?;
        let kept = dir.join(&self.file);
        if folder.has_autoprimenet() {
            reporter.tell(Notice::ProofHeld(&kept));
        } else {
            self.release(&proof, folder, reporter)?;
        }
        disk::move_file(&proof, &kept)
    }

    /// Puts the proof into `proof/`, unless it is there. AutoPrimeNet notices only a file that is
    /// renamed into that folder, and must never see part of one.
    fn release(&self, proof: &Path, folder: &Folder, reporter: &Reporter) -> Result<(), Error> {
        disk::create_dir(&folder.proof_dir())?;
        let wanted = folder.proof_dir().join(&self.file);
        let draft = disk::draft_of(&wanted);
        disk::link_or_copy(proof, &draft)?;
        let (mut name, mut number) = (wanted.clone(), 1);
        // A file of the wanted name may be another program's proof, or be for another cofactor.
        while !disk::rename_if_free(&draft, &name)? {
            if disk::checksum(&name).is_ok_and(|crc| crc == Some(self.crc)) {
                return disk::remove(&draft).and_then(|()| disk::sync_parent(&name));
            }
            number += 1;
            name = wanted.with_extension(format!("{number}.proof"));
        }
        reporter.tell(Notice::ProofReleased(&name));
        disk::sync_parent(&name)
    }
}

/// Moves the proofs whose results have been sent to `proof/`.
pub fn release_sent(folder: &Folder, reporter: &Reporter) -> Result<(), Error> {
    let mut unsent = std::collections::HashMap::<Vec<u8>, Vec<(PathBuf, Record)>>::new();
    for dir in disk::list(&folder.unsent_dir())? {
        // A folder without a sound record stays, for the user to deal with.
        let json = disk::read_checksummed(&dir.join(RECORD_FILE)).ok().flatten();
        if let Some(record) = json.and_then(|json| serde_json::from_slice::<Record>(&json).ok()) {
            unsent.entry(record.result.clone().into()).or_default().push((dir, record));
        }
    }
    let mut sent = Vec::new();
    if !unsent.is_empty() {
        results_file::scan(&folder.sent_file(), 0, |line| sent.extend(unsent.remove(line)))?;
    }
    for (dir, record) in sent.iter().flatten() {
        if let Some(proof) = record.sound_proof(dir, folder, reporter)? {
            record.release(&proof, folder, reporter)?;
        }
        disk::remove_tree(dir)?;
    }
    Ok(())
}

impl Folder {
    /// The proofs that are kept because their results are not known to have been sent, with their
    /// sizes in bytes.
    pub fn unsent_proofs(&self) -> Result<Vec<(PathBuf, u64)>, Error> {
        let dirs = disk::list(&self.unsent_dir())?;
        let files = dirs.iter().flat_map(|dir| disk::list(dir).unwrap_or_default());
        let proofs = files.filter(|file| file.extension().is_some_and(|ending| ending == "proof"));
        Ok(proofs.filter_map(|file| Some((file.clone(), file.metadata().ok()?.len()))).collect())
    }
}
