//! What a checkpoint of a test holds.

use std::sync::Arc;
use std::time::Duration;

use residuum_job::{Iterations, Progress};
use serde::{Deserialize, Serialize};

use crate::chain::{Origin, State, chains_agree};
use crate::number::Step;
use crate::{ErrorCounts, Job, Kind, MAX_PROOF_POWER, residue};

/// A state of a test, with what its result will say of the way there.
#[derive(Clone, Debug, Default)]
pub struct Checkpoint {
    pub(crate) state: Arc<State>,
    /// Whose state it is, in a test of any number, which may have several chains.
    pub(crate) step: Option<Step>,
    pub(crate) proof_power: u32,
    pub(crate) elapsed: Duration,
    pub(crate) errors: ErrorCounts,
}

/// A checkpoint's line of JSON. Version 1 lacks the fields that have a default.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub(crate) kind: Kind,
    pub(crate) exponent: u64,
    /// The number, unless it is 2^`exponent` − 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) number: Option<String>,
    iterations: u64,
    iteration: u64,
    /// The Gerbicz check holds at the end of every block, so it cannot see a wrong `iteration`.
    #[serde(default)]
    iterations_left: Option<u64>,
    verified: bool,
    shift: u64,
    #[serde(default)]
    two_chains: bool,
    block_length: u64,
    /// The iteration of a third residue, from which the Gerbicz check of an imported test starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    imported_at: Option<u64>,
    pub(crate) proof_power: u32,
    elapsed_ms: u64,
    errors: ErrorCounts,
}

impl Header {
    pub(crate) fn new(job: &Job, checkpoint: &Checkpoint, verified: bool) -> Self {
        let State { iteration, shift, block_length, ref second_chain, .. } = *checkpoint.state;
        Self {
            kind: job.kind(),
            exponent: job.exponent(),
            number: job.form().map(|form| form.number.to_string()),
            iterations: job.iterations(),
            iteration,
            iterations_left: job.iterations().checked_sub(iteration),
            verified,
            shift,
            two_chains: second_chain.is_some(),
            block_length,
            imported_at: checkpoint.state.origin.as_ref().map(|origin| origin.iteration),
            proof_power: checkpoint.proof_power,
            elapsed_ms: checkpoint.elapsed.as_millis().try_into().unwrap_or(u64::MAX),
            errors: checkpoint.errors,
        }
    }

    /// How far the test had come, with its speed over all its runs.
    pub(crate) fn progress(&self) -> Progress {
        let Self { iteration: done, iterations: total, block_length, .. } = *self;
        let iterations = Iterations { done, total, res64: 0, block_length };
        steady_progress(iterations, Duration::from_millis(self.elapsed_ms), self.errors)
    }
}

/// The progress of a chain that has come so far at an even speed.
pub(crate) fn steady_progress(at: Iterations, elapsed: Duration, errors: ErrorCounts) -> Progress {
    let progress = Progress::steady(at.done as f64 / at.total.max(1) as f64, elapsed);
    Progress { iterations: Some(at), errors: errors.total(), ..progress }
}

impl Checkpoint {
    /// The residue, and then the Gerbicz product or the second chain's residue, if there is one.
    /// An imported PRP test's origin comes last.
    pub(crate) fn body(&self, job: &Job) -> Vec<u8> {
        let State { residue, product, second_chain, origin, .. } = &*self.state;
        let exponent = job.exponent();
        let second = if job.kind() == Kind::Ll { second_chain.as_ref() } else { Some(product) };
        let residues = [Some(residue), second, origin.as_ref().map(|origin| &*origin.residue)];
        Vec::from_iter(residues.into_iter().flatten().map(|it| residue::to_bytes(it, exponent)))
            .concat()
    }

    pub(crate) fn decode(
        job: &Job,
        header: Header,
        body: &[u8],
        is_verified: bool,
    ) -> Result<Self, &'static str> {
        let Header { kind, exponent, iterations, iteration, shift, block_length, .. } = header;
        if (kind, exponent, iterations) != (job.kind(), job.exponent(), job.iterations()) {
            return Err("it belongs to another job");
        } else if header.verified != is_verified {
            return Err("its name disagrees with its header");
        }
        let suits_kind = match kind {
            Kind::Ll => shift < exponent && block_length == 0,
            Kind::Prp | Kind::Cert => shift == 0 && (1..=iterations).contains(&block_length),
        };
        let left = iterations.checked_sub(iteration);
        let adds_up = left.is_some() && header.iterations_left.or(left) == left;
        if !suits_kind || !adds_up || header.proof_power > MAX_PROOF_POWER {
            return Err("a number in its header is out of range");
        }

        let read = |bytes| residue::from_bytes(bytes, exponent).ok_or("a residue is malformed");
        let mut state = State { iteration, shift, block_length, ..State::default() };
        let (body, third) = body.split_at(match header.imported_at {
            Some(at) if kind == Kind::Prp && at <= iteration && at < iterations => {
                body.len() / 3 * 2
            }
            Some(_) => return Err("a number in its header is out of range"),
            None => body.len(),
        });
        if let Some(iteration) = header.imported_at {
            state.origin = Some(Origin { iteration, residue: Arc::new(read(third)?) });
        }
        let (first, second) = body.split_at(body.len() / 2);
        match kind {
            Kind::Ll if !header.two_chains => state.residue = read(body)?,
            Kind::Ll => (state.residue, state.second_chain) = (read(first)?, Some(read(second)?)),
            Kind::Prp | Kind::Cert => {
                (state.residue, state.product) = (read(first)?, read(second)?)
            }
        }
        if !chains_agree(&state, exponent) {
            return Err("its two LL chains differ");
        }
        Ok(Self {
            state: Arc::new(state),
            step: None,
            proof_power: header.proof_power,
            elapsed: Duration::from_millis(header.elapsed_ms),
            errors: header.errors,
        })
    }
}
