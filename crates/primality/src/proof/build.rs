//! Folds the saved residues into a proof.

use dashu_int::UBig;
use residuum_job::{ErrorClass, Folder};

use super::{Challenges, Proof, ProofResidues, spans};
use crate::executor::Executor;
use crate::ring::Slot;
use crate::{Job, Result, residue};

/// Partial products wait in these, and on the host when the tree is deeper.
const STACK: [Slot; 3] = [Slot::A, Slot::B, Slot::C];
const SCRATCH: Slot = Slot::D;

/// The proof of the highest power that the saved residues give and that verifies, if any does.
/// `last` is the residue after the last squaring.
pub(crate) fn build_verified(
    job: &Job,
    last: &UBig,
    residues: &mut ProofResidues,
    folder: &Folder,
    executor: &mut Executor,
) -> Result<Option<Proof>> {
    let mut has_failed = false;
    while residues.power() > 0 {
        let spans = spans(job.extent().squarings).take(residues.power() as usize).collect();
        let builder =
            Builder { residues, folder, executor, spans, challenges: Vec::new(), loaded: 0 };
        let Some(proof) = builder.build(job, last)? else { return Ok(None) };
        match proof.verify_on(executor) {
            Ok(_) => return Ok(Some(proof)),
            Err(error) if error.class() != ErrorClass::InvalidProof => return Err(error),
            // One failure may be a fault in the building. Two mean that a saved residue is wrong.
            Err(_) if !has_failed => has_failed = true,
            Err(_) => {
                residues.lower(&"the proof failed its verification", executor.reporter.watcher)
            }
        }
    }
    Ok(None)
}

struct Builder<'a, 'r, 'o> {
    residues: &'a mut ProofResidues,
    folder: &'a Folder,
    executor: &'a mut Executor<'r, 'o>,
    spans: Vec<u64>,
    /// h(0), h(1), … for the middles built so far.
    challenges: Vec<UBig>,
    /// The saved residues that have been folded in.
    loaded: u32,
}

impl Builder<'_, '_, '_> {
    /// A proof of lower power is a prefix of this one, so a lost residue only ends it early.
    fn build(mut self, job: &Job, last: &UBig) -> Result<Option<Proof>> {
        self.executor.reporter.begin_finishing("building the proof");
        let mut body = residue::to_bytes(last, job.proof_bits());
        let mut hashes = Challenges::new(&body);
        for level in 0..self.spans.len() {
            if !self.fold(0, job.extent().first + self.spans[level], &STACK)? {
                break;
            }
            let middle = residue::to_bytes(&self.executor.ring.read(STACK[0])?, job.proof_bits());
            self.challenges.push(hashes.next(&middle));
            body.extend(middle);
        }
        let power = self.residues.power();
        body.truncate((power as usize + 1) * residue::byte_length(job.proof_bits()));
        Ok((power > 0).then(|| Proof::new(job.clone(), power, body)))
    }

    /// Leaves in `stack[0]` the subtree at `depth` whose leftmost leaf is the residue at
    /// `iteration`: left^h(depth) · right. Returns false if a leaf is lost.
    fn fold(&mut self, depth: usize, iteration: u64, stack: &[Slot]) -> Result<bool> {
        let height = self.challenges.len() - depth;
        if height == 0 {
            return self.load(iteration, stack[0]);
        }
        if !self.fold(depth + 1, iteration, stack)? {
            return Ok(false);
        }
        self.executor.power(stack[0], &self.challenges[depth], SCRATCH)?;

        // A subtree of height n needs n + 1 slots to stay on the device.
        let parked =
            (height >= stack.len()).then(|| self.executor.ring.read(stack[0])).transpose()?;
        let right_stack = if parked.is_some() { stack } else { &stack[1..] };
        if !self.fold(depth + 1, iteration + self.spans[depth], right_stack)? {
            return Ok(false);
        }
        if let Some(left) = parked {
            self.executor.ring.write(stack[1], &left)?;
        }
        self.executor.ring.multiply(stack[0], stack[1])?;
        Ok(true)
    }

    fn load(&mut self, iteration: u64, slot: Slot) -> Result<bool> {
        self.executor.pause()?;
        let Some(value) =
            self.residues.load(iteration, self.folder, self.executor.reporter.watcher)?
        else {
            return Ok(false);
        };
        self.executor.ring.write(slot, &value)?;
        self.loaded += 1;
        self.executor
            .reporter
            .advance_to(f64::from(self.loaded) / f64::from(1 << self.spans.len()));
        Ok(true)
    }
}
