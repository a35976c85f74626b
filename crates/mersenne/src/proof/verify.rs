//! Checks a proof.

use dashu_int::UBig;
use residuum_device::Device;
use residuum_dwt::{Engine, Operands};

use super::{Challenges, Flaw, Proof};
use crate::machine::Machine;
use crate::progress::Reporter;
use crate::ring::{self, Slot};
use crate::{Answer, Error, Load, Observer, Result, Stage, Workload, residue, verdict};

/// The claim is always that FIRST^(2^n) = LAST.
const FIRST: Slot = Slot::A;
const LAST: Slot = Slot::B;
const MIDDLE: Slot = Slot::C;
const SCRATCH: Slot = Slot::D;

impl Proof {
    /// The arithmetic that verifying needs.
    pub fn workload(&self) -> Workload {
        let exponent = self.job.exponent();
        // Each middle costs two powers to 64-bit exponents.
        let iterations = (exponent >> self.power()) + 256 * u64::from(self.power());
        Workload { exponent, iterations, operands: Operands::Any }
    }

    /// The answer that the proof establishes, or [`Error::InvalidProof`].
    pub fn verify(
        &self,
        device: &Device,
        engine: Option<Engine>,
        load: Load,
        observer: &mut dyn Observer,
    ) -> Result<Answer> {
        let ring = ring::open(device, &self.workload(), engine)?;
        let mut machine = Machine::new(ring, Reporter::new(observer, None), load);
        let last = self.verify_on(&mut machine)?;
        verdict::prp(&self.job, &last, &mut machine)
    }

    /// Returns the residue that the proof vouches for.
    pub(crate) fn verify_on(&self, machine: &mut Machine) -> Result<UBig> {
        // A fault cannot make the two sides agree, unless by zeroing both, but it can make them
        // differ. So a proof is called invalid only after it has failed twice in the same way.
        let holds = |(left, right): &(UBig, UBig)| left == right && !left.is_zero();
        if !holds(&machine.confirmed(holds, |machine| self.both_sides(machine))?) {
            return Err(self.invalid(Flaw::Mismatch));
        }
        self.residue(0)
    }

    fn both_sides(&self, machine: &mut Machine) -> Result<(UBig, UBig)> {
        let mut squarings = self.job.exponent();
        machine.reporter.begin(Stage::VerifyingProof, 0, squarings.div_ceil(1 << self.power()));
        machine.ring.write(FIRST, &self.job.start)?;
        machine.ring.write(LAST, &self.residue(0)?)?;

        let mut residues = self.residues();
        let mut challenges = Challenges::new(residues.next().unwrap_or_default());
        for (middle, index) in residues.zip(1..) {
            let challenge = challenges.next(middle);
            if squarings % 2 == 1 {
                machine.square(LAST, 1)?;
            }
            machine.ring.write(MIDDLE, &self.residue(index)?)?;
            machine.power(FIRST, &challenge, SCRATCH)?;
            machine.ring.multiply(FIRST, MIDDLE)?;
            machine.power(MIDDLE, &challenge, SCRATCH)?;
            machine.ring.multiply(LAST, MIDDLE)?;
            squarings = squarings.div_ceil(2);
        }

        machine.reporter.begin(Stage::VerifyingProof, 0, squarings);
        while squarings > 0 {
            machine.pause()?;
            let count = machine.slice(squarings, |ring, count| ring.square(FIRST, count))?;
            machine.reporter.advance(count);
            squarings -= count;
        }
        Ok((machine.ring.read(FIRST)?, machine.ring.read(LAST)?))
    }

    /// With a zero among the residues, both sides would become 0 and anything would pass.
    fn residue(&self, index: usize) -> Result<UBig> {
        self.residues()
            .nth(index)
            .and_then(|bytes| residue::from_bytes(bytes, self.job.exponent()))
            .filter(|value| !value.is_zero())
            .ok_or_else(|| self.invalid(Flaw::Residue { index }))
    }

    fn invalid(&self, flaw: Flaw) -> Error {
        Error::InvalidProof { exponent: self.job.exponent(), flaw }
    }
}
