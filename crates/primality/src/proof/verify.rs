//! Checks a proof.

use dashu_int::UBig;
use residuum_device::Device;
use residuum_dwt::{Engine, Operands};
use residuum_job::{Reporter, Watcher};

use super::{Challenges, Flaw, Proof};
use crate::executor::Executor;
use crate::ring::{self, Slot};
use crate::{Answer, Error, Load, Result, TestError, Workload, residue, verdict};

/// The claim is always that FIRST^(2^n) = LAST.
const FIRST: Slot = Slot::A;
const LAST: Slot = Slot::B;
const MIDDLE: Slot = Slot::C;
const SCRATCH: Slot = Slot::D;

impl Proof {
    /// The arithmetic that verifying needs.
    pub fn workload(&self, engine: Option<Engine>) -> Workload {
        let squarings = self.job.extent().squarings;
        // Each middle costs two powers to 64-bit exponents.
        let iterations = (squarings >> self.power()) + 256 * u64::from(self.power());
        Workload { iterations, operands: Operands::Any, engine, ..self.job.workload() }
    }

    /// The answer that the proof establishes, or [`TestError::InvalidProof`].
    pub fn verify(
        &self,
        device: &Device,
        engine: Option<Engine>,
        load: Load,
        watcher: &dyn Watcher,
    ) -> Result<Answer> {
        let ring = ring::open(std::slice::from_ref(device), &self.workload(engine))?;
        let reporter = &mut Reporter::new(watcher, None);
        let mut executor = Executor::new(ring, reporter, load);
        let last = self.verify_on(&mut executor)?;
        verdict::prp(&self.job, &last, &mut executor)
    }

    /// Returns the residue that the proof vouches for.
    pub(crate) fn verify_on(&self, executor: &mut Executor) -> Result<UBig> {
        // A fault cannot make the two sides agree, unless by zeroing both, but it can make them
        // differ. So a proof is called invalid only after it has failed twice in the same way.
        let holds = |(left, right): &(UBig, UBig)| left == right && !left.is_zero();
        if !holds(&executor.confirmed(holds, |executor| self.both_sides(executor))?) {
            return Err(self.invalid(Flaw::Mismatch));
        }
        self.residue(0)
    }

    fn both_sides(&self, executor: &mut Executor) -> Result<(UBig, UBig)> {
        let mut squarings = self.job.extent().squarings;
        executor.reporter.begin_finishing("verifying the proof");
        executor.ring.write(FIRST, &self.job.start)?;
        if let Some(form) = self.job.form() {
            executor.power(FIRST, &form.number.k.into(), SCRATCH)?;
        }
        executor.ring.write(LAST, &self.residue(0)?)?;

        let mut residues = self.residues();
        let mut challenges = Challenges::new(residues.next().unwrap_or_default());
        for (middle, index) in residues.zip(1..) {
            let challenge = challenges.next(middle);
            if squarings % 2 == 1 {
                executor.square(LAST, 1)?;
            }
            executor.ring.write(MIDDLE, &self.residue(index)?)?;
            executor.power(FIRST, &challenge, SCRATCH)?;
            executor.ring.multiply(FIRST, MIDDLE)?;
            executor.power(MIDDLE, &challenge, SCRATCH)?;
            executor.ring.multiply(LAST, MIDDLE)?;
            squarings = squarings.div_ceil(2);
        }

        executor.reporter.restart_at(0.0);
        let mut done = 0;
        while done < squarings {
            executor.pause()?;
            done += executor.slice(squarings - done, |ring, count| ring.square(FIRST, count))?;
            executor.reporter.advance_to(done as f64 / squarings as f64);
        }
        Ok((executor.ring.read(FIRST)?, executor.ring.read(LAST)?))
    }

    /// With a zero among the residues, both sides would become 0 and anything would pass.
    fn residue(&self, index: usize) -> Result<UBig> {
        self.residues()
            .nth(index)
            .and_then(|bytes| residue::from_bytes(bytes, self.job.proof_bits()))
            .filter(|value| !value.is_zero())
            .filter(|value| self.job.form.as_ref().is_none_or(|test| *value < test.whole))
            .ok_or_else(|| self.invalid(Flaw::Residue { index }))
    }

    fn invalid(&self, flaw: Flaw) -> Error {
        TestError::InvalidProof { exponent: self.job.exponent(), flaw }.into()
    }
}
