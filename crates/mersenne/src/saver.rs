//! What a running job saves, and when. Files are encoded and written beside the computation.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use dashu_int::UBig;

use crate::chain::State;
use crate::progress::Reporter;
use crate::proof::ProofResidues;
use crate::store::{Checkpoint, Disk, Folder};
use crate::{Error, Event, Job, Result};

/// After a failed save, the next try comes at least this soon.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// A job's folder, which is made only once something needs it.
pub(crate) struct Home {
    pub(crate) path: PathBuf,
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) folder: Option<Arc<Folder>>,
}

impl Home {
    /// A folder that was deleted during the run is made again, or no later save could succeed.
    pub(crate) fn claim(&mut self) -> Result<Arc<Folder>> {
        if let Some(folder) = self.folder.as_ref().filter(|folder| !folder.is_lost()) {
            return Ok(Arc::clone(folder));
        }
        let folder = Folder::claim(&self.path, Arc::clone(&self.disk))?;
        Ok(Arc::clone(self.folder.insert(Arc::new(folder))))
    }

    fn is_lost(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.is_lost())
    }
}

/// How a background write ended.
enum Written {
    Checkpoint { iteration: u64, path: PathBuf },
    ProofResidue,
    NoCheckpoint { error: Error, lacks_verified: bool },
    NoProofResidue { iteration: u64, residue: UBig },
}

pub(crate) struct Saver {
    job: Job,
    pub(crate) home: Home,
    pub(crate) proof: ProofResidues,
    verified: Arc<State>,
    verified_is_saved: bool,
    has_checkpoint: bool,
    save_every: Duration,
    last_save: Instant,
    last_save_failed: bool,
    /// One write at a time keeps the files in order, and memory bounded.
    writing: Option<JoinHandle<Written>>,
}

impl Saver {
    /// `verified` is on disk already, or is the state at iteration 0.
    pub(crate) fn new(
        job: &Job,
        home: Home,
        proof: ProofResidues,
        verified: Arc<State>,
        has_checkpoint: bool,
        save_every: Duration,
    ) -> Self {
        Self {
            job: job.clone(),
            home,
            proof,
            verified,
            verified_is_saved: true,
            has_checkpoint,
            save_every,
            last_save: Instant::now(),
            last_save_failed: false,
            writing: None,
        }
    }

    /// The last state that passed its check.
    pub(crate) fn verified(&self) -> &Arc<State> {
        &self.verified
    }

    pub(crate) fn set_verified(&mut self, state: Arc<State>) {
        self.verified = state;
        self.verified_is_saved = false;
    }

    /// Sets aside the checkpoint that the verified state came from, and falls back on the one
    /// before it, or else on `start`.
    pub(crate) fn disown_verified(&mut self, start: State, to: &mut Reporter) -> Result<()> {
        self.settle(to);
        let folder = self.home.claim()?;
        Checkpoint::set_aside_newest_verified(&folder, "it fails the Jacobi check", to)?;
        let older = Checkpoint::newest(&folder, &self.job, true, to)?;
        self.verified = older.map_or_else(|| Arc::new(start), |(older, _)| older.state);
        self.verified_is_saved = true;
        Ok(())
    }

    /// Whether the job has run long enough to save, or to try to.
    pub(crate) fn has_checkpoint(&self) -> bool {
        self.has_checkpoint
    }

    pub(crate) fn next_proof_point(&self, iteration: u64) -> Option<u64> {
        self.proof.next_point(iteration)
    }

    /// Whether it is time for a checkpoint. A slow disk delays it, and not the computation.
    pub(crate) fn is_due(&mut self, reporter: &mut Reporter) -> bool {
        if self.writing.as_ref().is_some_and(|write| !write.is_finished()) {
            return false;
        }
        self.settle(reporter);
        let longest = if self.last_save_failed { RETRY_AFTER } else { Duration::MAX };
        self.last_save.elapsed() >= self.save_every.min(longest)
    }

    /// Starts to save the verified state, if it is new, and the `pending` one beyond it.
    pub(crate) fn save(&mut self, pending: Option<State>, reporter: &mut Reporter) {
        if let Err(error) = self.start_checkpoints(pending, reporter) {
            self.last_save_failed = true;
            reporter.event(Event::NotSaved(error));
        }
    }

    /// Saves as `save` does and waits. Returns why the run ends: the stop, or a failure to save.
    pub(crate) fn stop(&mut self, pending: Option<State>, reporter: &mut Reporter) -> Error {
        let saved = self.start_checkpoints(pending, reporter).and_then(|()| self.wait(reporter));
        match saved {
            Ok(()) => Error::Stopped,
            // By now it is the run that has failed, not the request.
            Err(Error::BadFolder { folder, source }) => Error::io("save in", &folder)(source),
            Err(error) => error,
        }
    }

    /// After a failed check, makes the verified state the newest on disk again, so that a restart
    /// neither repeats the error nor forgets to count it.
    pub(crate) fn supersede_pending(&mut self, reporter: &mut Reporter) {
        if self.has_checkpoint {
            self.verified_is_saved = false;
            self.save(None, reporter);
        }
    }

    pub(crate) fn save_proof_residue(&mut self, iteration: u64, residue: UBig, to: &mut Reporter) {
        self.settle(to);
        self.verified_is_saved &= !self.home.is_lost();
        let started = self.start(move |folder, job| {
            match ProofResidues::save(folder, job.exponent(), iteration, &residue) {
                Ok(()) => Written::ProofResidue,
                Err(_) => Written::NoProofResidue { iteration, residue },
            }
        });
        if let Err(error) = started {
            self.proof.lose(iteration, &error, to);
        }
    }

    /// Waits for the write in progress, and reports how it ended.
    pub(crate) fn settle(&mut self, reporter: &mut Reporter) {
        if let Err(error) = self.wait(reporter) {
            reporter.event(Event::NotSaved(error));
        }
    }

    fn start_checkpoints(&mut self, pending: Option<State>, reporter: &mut Reporter) -> Result<()> {
        self.settle(reporter);
        self.last_save = Instant::now();
        self.verified_is_saved &= !self.home.is_lost();
        let checkpoint = |state, verified| Checkpoint {
            state,
            verified,
            proof_power: self.proof.power(),
            elapsed: reporter.progress.elapsed,
            errors: reporter.progress.errors,
        };
        let verified = (!self.verified_is_saved).then(|| checkpoint(self.verified.clone(), true));
        let pending = pending.map(|state| checkpoint(Arc::new(state), false));
        let mut checkpoints: Vec<_> = verified.into_iter().chain(pending).collect();
        let Some(newest) = checkpoints.pop() else { return Ok(()) };

        self.has_checkpoint = true;
        self.start(move |folder, job| {
            let save = |checkpoint: &Checkpoint| match checkpoint.save(folder, job) {
                Ok(path) => Written::Checkpoint { iteration: checkpoint.state.iteration, path },
                Err(error) => Written::NoCheckpoint { error, lacks_verified: checkpoint.verified },
            };
            let mut older = checkpoints.iter().map(save);
            let failure = older.find(|written| matches!(written, Written::NoCheckpoint { .. }));
            failure.unwrap_or_else(|| save(&newest))
        })?;
        self.verified_is_saved = true;
        self.last_save_failed = false;
        Ok(())
    }

    fn start(
        &mut self,
        write: impl FnOnce(&Folder, &Job) -> Written + Send + 'static,
    ) -> Result<()> {
        let (folder, job) = (self.home.claim()?, self.job.clone());
        let writer = thread::Builder::new().name("saver".into());
        let writing = writer.spawn(move || write(&folder, &job));
        self.writing = Some(writing.map_err(Error::io("start writing to", &self.home.path))?);
        Ok(())
    }

    /// Fails if the write in progress was of a checkpoint, and failed.
    fn wait(&mut self, reporter: &mut Reporter) -> Result<()> {
        let Some(writing) = self.writing.take() else { return Ok(()) };
        match writing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Written::Checkpoint { iteration, path } => {
                reporter.event(Event::Saved { iteration, path });
            }
            Written::ProofResidue => {}
            Written::NoCheckpoint { error, lacks_verified } => {
                // Writing it needlessly would put it above a further state, which could then be pruned.
                self.verified_is_saved &= !lacks_verified;
                self.last_save_failed = true;
                return Err(error);
            }
            Written::NoProofResidue { iteration, residue } => {
                let folder = self.home.claim()?;
                self.proof.save_by_making_room(iteration, &residue, &folder, reporter);
            }
        }
        Ok(())
    }
}

impl Drop for Saver {
    /// Whatever ended the run, a write that has begun is finished before the folder is unlocked.
    fn drop(&mut self) {
        if let Some(writing) = self.writing.take() {
            let _ = writing.join();
        }
    }
}
