//! Residues modulo 2^p − 1 on a device, with every product watched and redone if need be.

pub mod known_answer;

use std::fmt;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_device::Device;

use self::known_answer::Failure;
use crate::arithmetic::encoding::ROUNDOFF_LIMIT;
use crate::backend::{Backend, MAX_LIST, Outcome, Subtrahend};
use crate::error::Error;
use crate::modulus::reduce;
use crate::plan::{Operands, Plan, RingOptions};

/// A round-off this near one half means that the errors are uniform: the operand is far from random,
/// and a slightly longer plan would not help.
const GROSS_ROUNDOFF: f64 = 0.49;

/// A residue held by a [`MersenneRing`]. It means nothing to another ring, or once released.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(usize);

/// Something that a ring put right by itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Recovery {
    /// A product failed its round-off check once and passed when repeated, which points to the hardware.
    Repeated {
        /// The round-off, or the coefficient over the product of the primes.
        roundoff: f64,
    },
    /// A product failed its round-off check twice, and the ring moved to a safer plan.
    Replanned {
        /// The round-off, or the coefficient over the product of the primes.
        roundoff: f64,
        /// The new plan.
        plan: String,
    },
    /// The device did not run blocks side by side, and for a while the ring uses kernels that never wait.
    Unfused,
}

impl Recovery {
    /// Whether a product failed its round-off check.
    pub fn is_roundoff(&self) -> bool {
        *self != Self::Unfused
    }
}

impl fmt::Display for Recovery {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Repeated { roundoff } => {
                write!(
                    formatter,
                    "round-off {roundoff:.3} did not recur when the step was repeated"
                )
            }
            Self::Replanned { roundoff, plan } => {
                write!(formatter, "round-off {roundoff:.3}; the step was redone with {plan}")
            }
            Self::Unfused => write!(
                formatter,
                "a block waited too long for its carries; carrying in two kernels for a while"
            ),
        }
    }
}

/// Arithmetic modulo M = 2^p − 1, on residues that stay on the device.
///
/// Every call returns when its work is done. A product that fails its round-off check is repeated, and then
/// redone on a safer plan; [`take_recoveries`](Self::take_recoveries) tells of it.
///
/// ```
/// use residuum_device::Device;
/// use residuum_dwt::{MersenneRing, RingOptions, UBig};
///
/// let mut ring = MersenneRing::new(&Device::cpu(None), 127, &RingOptions::default())?;
/// let x = ring.register()?;
/// ring.write(x, &UBig::from(3_u8))?;
/// ring.square(x, 127)?;
/// assert_eq!(ring.read(x)?, UBig::from(9_u8)); // 3^(M + 1), as M is prime
/// # Ok::<(), residuum_dwt::Error>(())
/// ```
pub struct MersenneRing {
    plan: Plan,
    /// Absent only after a change of plan has failed.
    backend: Option<Box<dyn Backend>>,

    slots: usize,
    /// The slot of each register, or `None` once it is released.
    registers: Vec<Option<usize>>,
    /// The slot that the next product goes to.
    spare: usize,
    unused: Vec<usize>,
    recoveries: Vec<Recovery>,
}

impl MersenneRing {
    /// Plans and compiles the ring, and checks it against a known answer on this device.
    ///
    /// # Errors
    /// Those of [`Plan::choose`], a failure of the device, or a wrong answer from it.
    pub fn new(device: &Device, exponent: u64, options: &RingOptions) -> Result<Self, Error> {
        Self::with_plan(Plan::choose(device, exponent, options)?)
    }

    /// The same with a plan that was chosen before.
    ///
    /// # Errors
    /// A failure of the device, or a wrong answer from it.
    pub fn with_plan(plan: Plan) -> Result<Self, Error> {
        let backend = Some(open_checked(&plan)?);
        let unused = (1..known_answer::SLOTS).collect();
        Ok(Self {
            plan,
            backend,
            slots: known_answer::SLOTS,
            registers: Vec::new(),
            spare: 0,
            unused,
            recoveries: Vec::new(),
        })
    }

    /// The exponent p.
    pub fn exponent(&self) -> u64 {
        self.plan.modulus().bits()
    }

    /// The plan in use, which a recovery may change.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The device that holds the residues.
    pub fn device(&self) -> &Device {
        &self.plan.device
    }

    /// A new register, which holds zero.
    ///
    /// # Errors
    /// If the device fails or has no memory left.
    pub fn register(&mut self) -> Result<Register, Error> {
        let slot = match self.unused.pop() {
            Some(slot) => {
                self.write_slot(slot, &UBig::ZERO)?;
                slot
            }
            None => {
                self.backend()?.add_slot()?;
                self.slots += 1;
                self.slots - 1
            }
        };
        let index = self.registers.iter().position(Option::is_none).unwrap_or(self.registers.len());
        self.registers.resize(self.registers.len().max(index + 1), None);
        self.registers[index] = Some(slot);
        Ok(Register(index))
    }

    /// Gives a register's memory to the next new one.
    pub fn release(&mut self, register: Register) {
        self.unused.extend(self.registers[register.0].take());
    }

    /// Sets a register to `value` modulo M.
    ///
    /// # Errors
    /// If the device fails.
    pub fn write(&mut self, register: Register, value: &UBig) -> Result<(), Error> {
        let slot = self.slot(register);
        if value.bit_len() as u64 <= self.exponent() {
            return self.write_slot(slot, value);
        }
        self.write_slot(slot, &reduce(value, self.exponent()))
    }

    /// A register's value, from 0 to M − 1.
    ///
    /// # Errors
    /// If the device fails.
    pub fn read(&mut self, register: Register) -> Result<UBig, Error> {
        let slot = self.slot(register);
        Ok(self.plan.modulus.reduce(self.backend()?.value(slot, 0)?))
    }

    /// Sets `to` to the value of `from`.
    ///
    /// # Errors
    /// If the device fails.
    pub fn copy(&mut self, to: Register, from: Register) -> Result<(), Error> {
        let (to, from) = (self.slot(to), self.slot(from));
        if to == from { Ok(()) } else { self.backend()?.copy(to, from) }
    }

    /// Squares `x`, `count` times.
    ///
    /// # Errors
    /// If the device fails, or no plan passes the round-off check. Some of the squarings may be done by then.
    pub fn square(&mut self, x: Register, count: u64) -> Result<(), Error> {
        self.iterate(x, count, || None)
    }

    /// Takes `count` Lucas–Lehmer steps S ← S² − 2, where `x` holds S·2^`shift`, and returns the
    /// new shift, which each step doubles modulo p.
    ///
    /// # Errors
    /// As for [`square`](Self::square).
    pub fn lucas(&mut self, x: Register, count: u64, shift: u64) -> Result<u64, Error> {
        let exponent = self.exponent();
        let mut shift = shift % exponent;
        self.iterate(x, count, || {
            shift = 2 * shift % exponent;
            Some((shift + 1) % exponent)
        })?;
        Ok(shift)
    }

    /// Multiplies `x` by `by`, which may be the same register.
    ///
    /// # Errors
    /// If the device fails, or no plan passes the round-off check.
    pub fn multiply(&mut self, x: Register, by: Register) -> Result<(), Error> {
        self.watched(x, |ring| {
            let (to, factors) = (ring.spare, [ring.slot(x), ring.slot(by)]);
            ring.backend()?.multiply(to, factors)
        })
    }

    /// Moves to the next longer plan, keeping every register.
    ///
    /// # Errors
    /// [`Error::NoSaferPlan`] if none fits the device, which leaves the ring as it was. After any
    /// other error the registers are lost, and every later call fails.
    pub fn make_safer(&mut self) -> Result<(), Error> {
        self.replan(Operands::Random)
    }

    /// What the ring has put right since this was last called.
    pub fn take_recoveries(&mut self) -> Vec<Recovery> {
        std::mem::take(&mut self.recoveries)
    }

    /// Squares `count` times, subtracting the power of two that `next_bit` gives for each.
    fn iterate(
        &mut self,
        x: Register,
        count: u64,
        mut next_bit: impl FnMut() -> Option<u64>,
    ) -> Result<(), Error> {
        for done in (0..count).step_by(MAX_LIST) {
            let bits: Vec<_> = (done..count).take(MAX_LIST).map(|_| next_bit()).collect();
            self.watched(x, |ring| {
                let locate = |bit| Subtrahend::of_bit(&ring.plan.encoding, bit);
                let steps: Vec<_> = bits.iter().map(|bit| bit.map(locate)).collect();
                let (to, from) = (ring.spare, ring.slot(x));
                ring.backend()?.square(to, from, &steps)
            })?;
        }
        Ok(())
    }

    /// Runs `product` into the spare slot until it passes the round-off check, and gives that slot to `x`.
    fn watched(
        &mut self,
        x: Register,
        product: impl Fn(&mut Self) -> Result<Outcome, Error>,
    ) -> Result<(), Error> {
        let mut failed_once = None;
        loop {
            match (product(self)?, failed_once) {
                (Outcome::Stalled, _) => self.recoveries.push(Recovery::Unfused),
                (Outcome::Done { roundoff }, _) if roundoff < ROUNDOFF_LIMIT => break,
                (Outcome::Done { roundoff }, None) => failed_once = Some(roundoff),
                (Outcome::Done { .. }, Some(_)) if self.plan.is_proved() => {
                    return Err(Error::Faulty {
                        device: self.device().label(),
                        plan: self.plan.to_string(),
                    });
                }
                (Outcome::Done { roundoff }, Some(_)) => {
                    self.replan(if roundoff < GROSS_ROUNDOFF {
                        Operands::Random
                    } else {
                        Operands::Any
                    })?;
                    self.recoveries
                        .push(Recovery::Replanned { roundoff, plan: self.plan.to_string() });
                    failed_once = None;
                }
            }
        }
        self.recoveries.extend(failed_once.map(|roundoff| Recovery::Repeated { roundoff }));
        let old = self.slot(x);
        self.registers[x.0] = Some(std::mem::replace(&mut self.spare, old));
        Ok(())
    }

    fn replan(&mut self, operands: Operands) -> Result<(), Error> {
        let safer = |operands| self.plan.safer(operands, self.slots - 1);
        let plan = safer(operands).or_else(|| safer(Operands::Random));
        let plan = plan.ok_or_else(|| Error::NoSaferPlan {
            device: self.device().label(),
            plan: self.plan.to_string(),
        })?;
        let live = (0..self.registers.len()).filter(|&index| self.registers[index].is_some());
        let live: Vec<_> = live.map(Register).collect();
        let values =
            live.iter().map(|&register| self.read(register)).collect::<Result<Vec<_>, _>>()?;
        // The device may not have room for both plans at once.
        self.backend = None;
        self.plan = plan;
        let mut backend = open_checked(&self.plan)?;
        (known_answer::SLOTS..self.slots).try_for_each(|_| backend.add_slot())?;
        for (register, value) in live.into_iter().zip(&values) {
            backend.write(self.slot(register), 0, value.as_words())?;
        }
        self.backend = Some(backend);
        Ok(())
    }

    fn slot(&self, register: Register) -> usize {
        self.registers[register.0].expect("the register was released")
    }

    fn write_slot(&mut self, slot: usize, value: &UBig) -> Result<(), Error> {
        self.backend()?.write(slot, 0, value.as_words())
    }

    fn backend(&mut self) -> Result<&mut dyn Backend, Error> {
        match &mut self.backend {
            Some(backend) => Ok(backend.as_mut()),
            None => Err(Error::Lost { device: self.plan.device.label() }),
        }
    }
}

/// Opens a plan with the slots of the known answer, which it must reproduce.
pub(crate) fn open_checked(plan: &Plan) -> Result<Box<dyn Backend>, Error> {
    let mut backend = plan.open_with_slots(known_answer::SLOTS)?;
    match known_answer::check(backend.as_mut(), &plan.encoding)? {
        None => Ok(backend),
        Some(failure) => {
            let [squaring, multiplying] = backend.kernels();
            let kernels = if failure == Failure::Square { squaring } else { multiplying };
            Err(Error::WrongAnswer { device: plan.device.label(), plan: plan.to_string(), kernels })
        }
    }
}
