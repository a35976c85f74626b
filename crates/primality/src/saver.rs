//! Saves a test's checkpoints and its proof residues, in an order that a crash cannot spoil.

use std::collections::BTreeMap;
use std::sync::Arc;

use dashu_int::UBig;
use residuum_job::{Background, Checkpointer, Job, Watcher};

use crate::Result;
use crate::chain::State;
use crate::checkpoint::Checkpoint;
use crate::executor::Executor;
use crate::number::Step;
use crate::proof::ProofResidues;

/// Proof residues that the disk refuses wait in memory, up to this many.
const MOST_UNWRITTEN: usize = 8;

pub(crate) struct Saver<'r, 'a, J: Job> {
    pub(crate) checkpointer: &'r mut Checkpointer<'a, J>,
    /// The step whose chain is running, in a test that has steps.
    step: Option<Step>,
    pub(crate) proof: ProofResidues,
    watcher: &'a dyn Watcher,
    /// Gives back a proof residue that it could not write, with its iteration.
    writer: Background<Option<(u64, UBig)>>,
    unwritten: BTreeMap<u64, UBig>,
}

impl<'r, 'a, J: Job<State = Checkpoint>> Saver<'r, 'a, J> {
    pub(crate) fn new(
        checkpointer: &'r mut Checkpointer<'a, J>,
        proof: ProofResidues,
        watcher: &'a dyn Watcher,
    ) -> Self {
        Self {
            step: checkpointer.verified().step,
            checkpointer,
            proof,
            watcher,
            writer: Background::default(),
            unwritten: BTreeMap::new(),
        }
    }

    /// The last state that passed its check.
    pub(crate) fn verified(&self) -> Arc<State> {
        Arc::clone(&self.checkpointer.verified().state)
    }

    /// Takes a state that has passed its check as the one to save and to fall back on.
    pub(crate) fn accept(&mut self, state: Arc<State>) {
        self.checkpointer.accept(self.checkpoint(state));
    }

    /// Moves on to the `start` of another step's chain.
    pub(crate) fn begin(&mut self, step: Step, start: State) {
        self.step = Some(step);
        self.accept(Arc::new(start));
    }

    /// Gives up the verified state for the one before it in this chain, or else for its `start`.
    pub(crate) fn fall_back(&mut self, reason: &str, start: State) -> Result<()> {
        let start = Arc::new(start);
        self.checkpointer.fall_back(reason, self.checkpoint(Arc::clone(&start)))?;
        if self.checkpointer.verified().step != self.step {
            self.accept(start);
        }
        Ok(())
    }

    fn checkpoint(&self, state: Arc<State>) -> Checkpoint {
        Checkpoint { state, step: self.step, ..Checkpoint::default() }
    }

    /// Whether it is time for a checkpoint. A slow disk delays it, and not the computation.
    pub(crate) fn is_due(&mut self) -> bool {
        !self.writer.is_busy() && self.checkpointer.is_due()
    }

    /// Puts the state at the chain's end on disk, unless the run has been too short to save.
    pub(crate) fn save_last(&mut self) {
        if self.checkpointer.has_saved() {
            self.checkpointer.save();
            self.checkpointer.settle();
        }
    }

    /// Has the next save include `state`, whose check is still ahead.
    pub(crate) fn set_pending(&mut self, state: Option<Arc<State>>) {
        *self.checkpointer.pending() = state.map(|state| self.checkpoint(state));
    }

    /// Makes ready for a save: waits until the proof residues so far are on disk, and brings the
    /// figures of both states up to date.
    pub(crate) fn update(&mut self, executor: &mut Executor) {
        self.settle_residues(MOST_UNWRITTEN);
        executor.note_recoveries();
        let figures = (self.proof.power(), executor.reporter.progress.elapsed, executor.errors);
        let set = |it: &mut Checkpoint| (it.proof_power, it.elapsed, it.errors) = figures;
        set(self.checkpointer.verified_mut());
        self.checkpointer.pending().iter_mut().for_each(set);
    }

    /// Starts to write a residue that the proof needs.
    pub(crate) fn save_proof_residue(&mut self, iteration: u64, residue: UBig) {
        self.settle_residues(MOST_UNWRITTEN);
        // After a rollback, the residue that waits for this iteration may be wrong.
        self.unwritten.remove(&iteration);
        let (folder, exponent) = (Arc::clone(self.checkpointer.folder()), self.proof.extent.bits);
        self.writer.start(move || {
            ProofResidues::save(&folder, exponent, iteration, &residue)
                .err()
                .map(|_| (iteration, residue))
        });
    }

    /// Waits for the writer, and tries again the residues that could not be written. If more than
    /// `most_waiting` are still refused, the proof does without the first of them.
    pub(crate) fn settle_residues(&mut self, most_waiting: usize) {
        self.unwritten.extend(self.writer.wait().flatten());
        while let Some((&iteration, residue)) = self.unwritten.first_key_value() {
            match self.proof.save_by_making_room(
                iteration,
                residue,
                self.checkpointer.folder(),
                self.watcher,
            ) {
                Err(_) if self.unwritten.len() <= most_waiting => return,
                Err(error) => self.proof.lose(iteration, &error, self.watcher),
                Ok(()) => {}
            }
            self.unwritten.remove(&iteration);
        }
    }
}
