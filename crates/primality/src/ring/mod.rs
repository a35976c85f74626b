//! The arithmetic that the tests need, behind a trait so that this crate's own tests can put
//! faults into it.

mod quadratic;

use dashu_int::UBig;
use residuum_device::{Device, check_room};
use residuum_dwt::{MersenneRing, Operands, Operation, Recovery, Register};

use self::quadratic::QuadraticRing;
use crate::power::Base;
use crate::{Arithmetic, Result, Workload};

/// Names a residue held on the device. Every plan has room for these four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    A,
    B,
    C,
    D,
}

/// Arithmetic modulo a workload's modulus. Most methods are those of [`MersenneRing`].
pub(crate) trait Ring {
    fn describe(&self) -> Arithmetic;
    fn estimated_seconds(&self) -> f64;
    fn write(&mut self, x: Slot, value: &UBig) -> Result<()>;
    fn read(&mut self, x: Slot) -> Result<UBig>;
    fn copy(&mut self, to: Slot, from: Slot) -> Result<()>;
    fn square(&mut self, x: Slot, count: u64) -> Result<()>;
    /// Squares `x` for each of the `bits`, and multiplies it by the workload's base at each one.
    fn raise(&mut self, x: Slot, bits: &[bool]) -> Result<()>;
    fn lucas(&mut self, x: Slot, count: u64, shift: u64) -> Result<u64>;
    fn multiply(&mut self, x: Slot, by: Slot) -> Result<()>;
    fn take_recoveries(&mut self) -> Vec<Recovery>;
    /// Returns whether there was a safer plan to move to.
    fn make_safer(&mut self) -> Result<bool>;
    /// A ring that is right for any operands. What the slots held is lost.
    fn into_proved(self: Box<Self>) -> Result<Box<dyn Ring>>;
}

pub(crate) fn open(devices: &[Device], workload: &Workload) -> Result<Box<dyn Ring>> {
    let ring = DeviceRing::open(devices, workload)?;
    #[cfg(test)]
    let ring = crate::tests::rig::with_faults(ring);
    Ok(ring)
}

/// The memory for the residues that a job keeps on the host, to save, to check and to fall back to.
pub(crate) fn host_copy_bytes(exponent: u64) -> u64 {
    12 * exponent.div_ceil(8)
}

struct DeviceRing {
    ring: MersenneRing,
    workload: Workload,
    /// Allocated on first use: a single LL chain needs only one.
    registers: [Option<Register>; quadratic::REGISTERS],
}

impl DeviceRing {
    fn open(devices: &[Device], workload: &Workload) -> Result<Box<dyn Ring>> {
        let plan = workload.plan(devices)?;
        // A list needs a spare for each register that it writes.
        let is_quadratic = matches!(workload.base, Base::Lucas(_));
        let (registers, width) = if is_quadratic { (quadratic::REGISTERS + 6, 2) } else { (4, 1) };
        let on_host = match plan.device {
            Device::Cpu(_) => plan.memory_bytes(registers),
            Device::Gpu(_) => 0,
        };
        check_room((on_host + width * host_copy_bytes(workload.modulus.bits())) as usize)?;
        let (ring, workload) = (MersenneRing::open(plan)?, workload.clone());
        let ring = Self { ring, workload, registers: Default::default() };
        Ok(if is_quadratic { Box::new(QuadraticRing(ring)) } else { Box::new(ring) })
    }

    fn register(&mut self, slot: Slot) -> Result<Register> {
        self.numbered(slot as usize)
    }

    fn numbered(&mut self, index: usize) -> Result<Register> {
        if let Some(register) = self.registers[index] {
            return Ok(register);
        }
        let register = self.ring.register()?;
        Ok(*self.registers[index].insert(register))
    }
}

impl Ring for DeviceRing {
    fn describe(&self) -> Arithmetic {
        let (device, plan) = (self.ring.device(), self.ring.plan());
        Arithmetic {
            device: device.label(),
            device_name: device.name().to_owned(),
            engine: plan.engine().to_string(),
            words: plan.words(),
            plan: plan.to_string(),
        }
    }

    fn estimated_seconds(&self) -> f64 {
        self.ring.plan().estimated_seconds()
    }

    fn write(&mut self, x: Slot, value: &UBig) -> Result<()> {
        let x = self.register(x)?;
        Ok(self.ring.write(x, value)?)
    }

    fn read(&mut self, x: Slot) -> Result<UBig> {
        let x = self.register(x)?;
        Ok(self.ring.read(x)?)
    }

    fn copy(&mut self, to: Slot, from: Slot) -> Result<()> {
        let (to, from) = (self.register(to)?, self.register(from)?);
        Ok(self.ring.copy(to, from)?)
    }

    fn square(&mut self, x: Slot, count: u64) -> Result<()> {
        let x = self.register(x)?;
        Ok(self.ring.square(x, count)?)
    }

    fn raise(&mut self, x: Slot, bits: &[bool]) -> Result<()> {
        if !bits.contains(&true) {
            return self.square(x, bits.len() as u64);
        }
        let (x, base) = (self.register(x)?, self.workload.base.parameter());
        let steps = bits.iter().map(|&bit| Operation::square(x, x, if bit { base } else { 1 }));
        Ok(self.ring.run(&Vec::from_iter(steps))?)
    }

    fn lucas(&mut self, x: Slot, count: u64, shift: u64) -> Result<u64> {
        let x = self.register(x)?;
        Ok(self.ring.lucas(x, count, shift)?)
    }

    fn multiply(&mut self, x: Slot, by: Slot) -> Result<()> {
        let (x, by) = (self.register(x)?, self.register(by)?);
        Ok(self.ring.multiply(x, by)?)
    }

    fn take_recoveries(&mut self) -> Vec<Recovery> {
        self.ring.take_recoveries()
    }

    fn make_safer(&mut self) -> Result<bool> {
        match self.ring.make_safer() {
            Ok(()) => Ok(true),
            Err(residuum_dwt::Error::NoSaferPlan { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    fn into_proved(self: Box<Self>) -> Result<Box<dyn Ring>> {
        if self.ring.plan().is_proved() {
            return Ok(self);
        }
        let device = self.ring.device().clone();
        let workload = Workload { operands: Operands::Any, ..self.workload.clone() };
        // The device may not have room for both.
        drop(self);
        Self::open(&[device], &workload)
    }
}
