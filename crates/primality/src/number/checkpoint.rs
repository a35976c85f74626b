//! What a checkpoint of a number's test holds.

use std::sync::Arc;
use std::time::Duration;

use dashu_int::UBig;
use residuum_job::{Iterations, Progress};
use serde::{Deserialize, Serialize};

use super::{Number, Step};
use crate::ErrorCounts;
use crate::chain::State;
use crate::checkpoint::{Checkpoint, steady_progress};
use crate::power::Base;

/// A checkpoint's line of JSON. Its body is the chain's element and then its Gerbicz product, each
/// with its least significant byte first.
#[derive(Serialize, Deserialize)]
pub struct Header {
    /// The number's name for people. The folder's name, which the file carries, tells it exactly.
    pub(super) number: String,
    step: Option<Step>,
    iteration: u64,
    /// A chain of plain squarings passes its check at the end of any block.
    iterations_left: u64,
    verified: bool,
    block_length: u64,
    element_bytes: usize,
    elapsed: Duration,
    errors: ErrorCounts,
}

impl Header {
    pub(super) fn new(number: &Number, checkpoint: &Checkpoint, verified: bool) -> Self {
        let Checkpoint { ref state, step, elapsed, errors, .. } = *checkpoint;
        let State { iteration, block_length, .. } = **state;
        Self {
            number: number.to_string(),
            step,
            iteration,
            iterations_left: step.map_or(0, |step| step.iterations - iteration),
            verified,
            block_length,
            element_bytes: 0,
            elapsed,
            errors,
        }
    }

    pub(super) fn encode(
        number: &Number,
        checkpoint: &Checkpoint,
        verified: bool,
    ) -> (Self, Vec<u8>) {
        let parts = [&checkpoint.state.residue, &checkpoint.state.product].map(UBig::to_le_bytes);
        let header = Self::new(number, checkpoint, verified);
        (Self { element_bytes: parts[0].len(), ..header }, parts.concat())
    }

    pub(super) fn decode(
        self,
        number: &Number,
        body: &[u8],
        is_verified: bool,
    ) -> Result<Checkpoint, &'static str> {
        let Self { step, iteration, block_length, elapsed, errors, .. } = self;
        let is_sound = |step: Step| {
            let least = if let Base::Lucas(_) = step.base { 3 } else { 2 };
            iteration.checked_add(self.iterations_left) == Some(step.iterations)
                && (1..=step.iterations).contains(&block_length)
                && step.base.parameter() >= least
                && (step.index == 0) == step.res64.is_none()
        };
        if self.number != number.to_string() {
            return Err("it belongs to another job");
        } else if self.verified != is_verified {
            return Err("its name disagrees with its header");
        } else if !step.is_some_and(is_sound) {
            return Err("a number in its header is out of range");
        }
        let parts = body.split_at_checked(self.element_bytes).ok_or("a residue is malformed")?;
        let [residue, product] = <[_; 2]>::from(parts).map(UBig::from_le_bytes);
        let state = State { iteration, residue, product, block_length, ..State::default() };
        Ok(Checkpoint { state: Arc::new(state), step, proof_power: 0, elapsed, errors })
    }

    /// How far the step had come.
    pub(super) fn progress(&self) -> Progress {
        let Some(step) = self.step else { return Progress::default() };
        let Self { iteration: done, block_length, .. } = *self;
        let at = Iterations { done, total: step.iterations, res64: 0, block_length };
        let progress = steady_progress(at, self.elapsed, self.errors);
        match step.stage() {
            None => progress,
            // The time so far is mostly that of earlier steps.
            stage => Progress { stage, pace: None, time_left: None, ..progress },
        }
    }
}
