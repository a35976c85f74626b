//! The ring with a root α of x² − Px + 1 adjoined, in which a Lucas sequence is a plain power.
//!
//! A pair (t, s) stands for t − s/α, so α^m is (U(m + 1), U(m)), and
//!
//! ```text
//! (t, s) · (t', s') = (t·t' − s·s', s·t' + t·s' − P·s·s')
//! ```
//!
//! That holds for every pair, a damaged one too, so the Gerbicz-Li check applies as it stands.
//! The cheaper V ← V² − 2 has no such check.

use dashu_int::UBig;
use residuum_dwt::{Operation, Recovery, Register};

use super::{DeviceRing, Ring, Slot};
use crate::power::{pack, unpack};
use crate::{Arithmetic, Error, Result};

/// A pair for each slot, and one of scratch.
pub(super) const REGISTERS: usize = 10;
const SCRATCH: usize = 4;

/// Its values are [packed](pack) pairs.
pub(super) struct QuadraticRing(pub(super) DeviceRing);

impl QuadraticRing {
    fn pair(&mut self, index: usize) -> Result<[Register; 2]> {
        Ok([self.0.numbered(2 * index)?, self.0.numbered(2 * index + 1)?])
    }

    fn bits(&self) -> u64 {
        self.0.workload.modulus.bits()
    }
}

/// `to` ← `multiplier`·`left`·`right`.
fn scaled(to: Register, multiplier: u32, left: Register, right: Register) -> Operation {
    Operation::Multiply { to, left: left.into(), right: right.into(), multiplier }
}

impl Ring for QuadraticRing {
    fn describe(&self) -> Arithmetic {
        self.0.describe()
    }

    fn estimated_seconds(&self) -> f64 {
        self.0.estimated_seconds() * crate::power::LUCAS_STEP_COST as f64
    }

    fn write(&mut self, x: Slot, value: &UBig) -> Result<()> {
        let mut parts = self.pair(x as usize)?.into_iter().zip(unpack(value, self.bits()));
        Ok(parts.try_for_each(|(register, part)| self.0.ring.write(register, &part))?)
    }

    fn read(&mut self, x: Slot) -> Result<UBig> {
        let [t, s] = self.pair(x as usize)?;
        Ok(pack([self.0.ring.read(t)?, self.0.ring.read(s)?], self.bits()))
    }

    fn copy(&mut self, to: Slot, from: Slot) -> Result<()> {
        let ([t, s], [from_t, from_s]) = (self.pair(to as usize)?, self.pair(from as usize)?);
        Ok(self.0.ring.run(&[Operation::set(t, from_t), Operation::set(s, from_s)])?)
    }

    fn square(&mut self, x: Slot, count: u64) -> Result<()> {
        self.raise(x, &vec![false; count as usize])
    }

    /// U(2m + 1) = t² − s², U(2m) = 2st − Ps² and U(2m + 2) = Pt² − 2st.
    fn raise(&mut self, x: Slot, bits: &[bool]) -> Result<()> {
        let ([t, s], [mixed, square]) = (self.pair(x as usize)?, self.pair(SCRATCH)?);
        let p = self.0.workload.base.parameter();
        let step = |&bit: &bool| {
            let (even, odd) = if bit { (t, s) } else { (s, t) };
            [
                Operation::Transform(t),
                Operation::Transform(s),
                scaled(mixed, 2, s, t),
                Operation::square(square, even, p),
                Operation::multiply(odd, t - s, t + s),
                Operation::set(even, if bit { square - mixed } else { mixed - square }),
            ]
        };
        Ok(self.0.ring.run(&Vec::from_iter(bits.iter().flat_map(step)))?)
    }

    fn lucas(&mut self, _: Slot, _: u64, _: u64) -> Result<u64> {
        Err(Error::failed("the Lucas-Lehmer step is not one of a quadratic ring"))
    }

    fn multiply(&mut self, x: Slot, by: Slot) -> Result<()> {
        let ([t, s], [by_t, by_s]) = (self.pair(x as usize)?, self.pair(by as usize)?);
        let ([sum, term], p) = (self.pair(SCRATCH)?, self.0.workload.base.parameter());
        Ok(self.0.ring.run(&[
            Operation::multiply(sum, s, by_t),
            Operation::multiply(term, t, by_s),
            Operation::set(sum, sum + term),
            scaled(term, p, s, by_s),
            Operation::set(sum, sum - term),
            Operation::multiply(term, s, by_s),
            Operation::multiply(t, t, by_t),
            Operation::set(t, t - term),
            Operation::set(s, sum),
        ])?)
    }

    fn take_recoveries(&mut self) -> Vec<Recovery> {
        self.0.take_recoveries()
    }

    fn make_safer(&mut self) -> Result<bool> {
        self.0.make_safer()
    }

    fn into_proved(self: Box<Self>) -> Result<Box<dyn Ring>> {
        match self.0.ring.plan().is_proved() {
            true => Ok(self),
            false => Box::new(self.0).into_proved(),
        }
    }
}
