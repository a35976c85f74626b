//! Residues on a device, with the round-off of every product checked and the product redone if need
//! be.

mod fallback;
pub mod known_answer;
mod list;
mod recovery;
mod slots;
mod table;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_device::Device;

use self::fallback::Check;
use self::list::List;
pub use self::list::Operation;
pub use self::recovery::Recovery;
pub use self::slots::Register;
use self::slots::Slots;
use crate::backend::{MAX_LIST, Outcome, Subtrahend};
use crate::error::Error;
use crate::plan::{Operands, Plan, RingOptions};

/// A round-off this near one half means that the errors are uniform: the operand is far from random,
/// and a slightly longer plan would not help.
const GROSS_ROUNDOFF: f64 = 0.49;

/// The ring's name from when it took only Mersenne numbers.
pub type MersenneRing = ModularRing;

/// Arithmetic modulo an odd number M, on residues that stay on the device.
///
/// Every call returns when its work is done. A product that fails its round-off check is repeated,
/// and then redone on a safer plan; [`take_recoveries`](Self::take_recoveries) tells of it.
///
/// ```
/// use residuum_device::Device;
/// use residuum_dwt::{ModularRing, Operation, RingOptions, UBig};
///
/// let mut ring = ModularRing::new(&Device::cpu(None), 127, &RingOptions::default())?;
/// let x = ring.register()?;
/// ring.write(x, &UBig::from(3_u8))?;
/// ring.square(x, 127)?;
/// assert_eq!(ring.read(x)?, UBig::from(9_u8)); // 3^(M + 1), as M is prime
///
/// let y = ring.register()?;
/// ring.run(&[Operation::square(y, x, 2), Operation::multiply(y, y - x, x)])?;
/// assert_eq!(ring.read(y)?, UBig::from((2 * 81 - 9) * 9_u32));
/// # Ok::<(), residuum_dwt::Error>(())
/// ```
pub struct ModularRing {
    slots: Slots,
    recoveries: Vec<Recovery>,
    /// Whether another plan may replace one whose kernels fail.
    falls_back: bool,
}

impl ModularRing {
    /// Plans and compiles the ring modulo 2^`exponent` − 1, and checks it against a known answer on
    /// this device. For any other modulus, [open](Self::open) a [plan](Plan::for_modulus).
    ///
    /// # Errors
    /// An error of [`Plan::choose`], a failure of the device, or a wrong answer from it.
    pub fn new(device: &Device, exponent: u64, options: &RingOptions) -> Result<Self, Error> {
        Self::open(Plan::choose(device, exponent, options)?)
    }

    /// Opens and checks a ring on a plan that was chosen before. If a GPU's compiler fails on it,
    /// the ring takes another, and [tells](Self::take_recoveries) of that.
    ///
    /// # Errors
    /// A failure of the device, or a wrong answer from every plan that was tried.
    pub fn open(plan: Plan) -> Result<Self, Error> {
        let mut recoveries = Vec::new();
        let (plan, backend) =
            fallback::open(plan, known_answer::SLOTS, Check::Plain, &mut recoveries)?;
        Ok(Self { slots: Slots::new(plan, backend), recoveries, falls_back: true })
    }

    /// Opens and checks a ring on this very plan.
    ///
    /// # Errors
    /// A failure of the device, or a wrong answer from it.
    pub fn with_plan(plan: Plan) -> Result<Self, Error> {
        let backend = known_answer::open_checked(&plan)?;
        Ok(Self { slots: Slots::new(plan, backend), recoveries: Vec::new(), falls_back: false })
    }

    /// The bits of the modulus: the p of 2^p − 1.
    pub fn exponent(&self) -> u64 {
        self.plan().modulus.bits()
    }

    /// The plan in use, which a recovery may change.
    pub fn plan(&self) -> &Plan {
        &self.slots.plan
    }

    /// The device that holds the residues.
    pub fn device(&self) -> &Device {
        &self.plan().device
    }

    /// A new register, which holds zero.
    ///
    /// # Errors
    /// If the device fails or has no memory left.
    pub fn register(&mut self) -> Result<Register, Error> {
        let slots = &mut self.slots;
        let (is_reused, slot) = (!slots.unused.is_empty(), slots.take()?);
        if is_reused {
            slots.fill(slot, &UBig::ZERO)?;
        }
        let registers = &mut slots.registers;
        let index = registers.iter().position(Option::is_none).unwrap_or(registers.len());
        registers.resize(registers.len().max(index + 1), None);
        registers[index] = Some(slot);
        Ok(Register(index))
    }

    /// Gives a register's memory to the next new one.
    pub fn release(&mut self, register: Register) {
        self.slots.unused.extend(self.slots.registers[register.0].take());
    }

    /// Sets a register to `value` modulo M, in every member of the batch.
    ///
    /// # Errors
    /// If the device fails.
    pub fn write(&mut self, register: Register, value: &UBig) -> Result<(), Error> {
        let reduced = self.reduced(value);
        self.slots.fill(self.slots.of(register), reduced.as_ref().unwrap_or(value))
    }

    /// Sets a register to `value` modulo M, in one member of the batch.
    ///
    /// # Errors
    /// If the batch has no such member, or the device fails.
    pub fn write_member(
        &mut self,
        register: Register,
        member: usize,
        value: &UBig,
    ) -> Result<(), Error> {
        let (slot, reduced) = (self.slot_with_member(register, member)?, self.reduced(value));
        self.slots.forget(slot);
        self.slots.backend()?.write(slot, member, reduced.as_ref().unwrap_or(value).as_words())
    }

    /// A register's value, from 0 to M − 1, in the first member of the batch.
    ///
    /// # Errors
    /// If the device fails.
    pub fn read(&mut self, register: Register) -> Result<UBig, Error> {
        self.read_member(register, 0)
    }

    /// A register's value, from 0 to M − 1, in one member of the batch.
    ///
    /// # Errors
    /// If the batch has no such member, or the device fails.
    pub fn read_member(&mut self, register: Register, member: usize) -> Result<UBig, Error> {
        self.slots.read(self.slot_with_member(register, member)?, member)
    }

    /// Sets `to` to the value of `from`.
    ///
    /// # Errors
    /// If the device fails.
    pub fn copy(&mut self, to: Register, from: Register) -> Result<(), Error> {
        self.checked(|slots| run(slots, &[Operation::set(to, from)])).map(drop)
    }

    /// Squares `x`, `count` times.
    ///
    /// # Errors
    /// If the device fails, or no plan passes the round-off check. Some of the squarings may be
    /// done by then.
    pub fn square(&mut self, x: Register, count: u64) -> Result<(), Error> {
        (0..count).step_by(MAX_LIST).try_for_each(|done| {
            self.iterate(x, |_| vec![None; (done..count).take(MAX_LIST).count()]).map(drop)
        })
    }

    /// Takes `count` Lucas–Lehmer steps S ← S² − 2, where `x` holds S·2^`shift`, and returns the
    /// new shift, which each step doubles modulo p. Any modulus but 2^p − 1 takes the shift 0.
    ///
    /// # Errors
    /// As for [`square`](Self::square).
    pub fn lucas(&mut self, x: Register, count: u64, shift: u64) -> Result<u64, Error> {
        let Some(exponent) = self.plan().modulus.mersenne_exponent() else {
            return if shift == 0 {
                self.unshifted_lucas(x, count).map(|()| 0)
            } else {
                Err(Error::Shift)
            };
        };
        let mut shift = shift % exponent;
        for done in (0..count).step_by(MAX_LIST) {
            let next_bit = |_| {
                shift = 2 * shift % exponent;
                (shift + 1) % exponent
            };
            let bits: Vec<_> = (done..count).take(MAX_LIST).map(next_bit).collect();
            let of_bit = |plan: &Plan, bit| Some(Subtrahend::of_bit(&plan.encoding, bit));
            self.iterate(x, |plan| bits.iter().map(|&bit| of_bit(plan, bit)).collect())?;
        }
        Ok(shift)
    }

    /// Where the carry step cannot subtract 2, a sum does.
    fn unshifted_lucas(&mut self, x: Register, mut count: u64) -> Result<(), Error> {
        let subtrahend = |plan: &Plan| plan.subtracting(Subtrahend::two(&plan.encoding));
        while count > 0 && subtrahend(self.plan()).is_some() {
            // A safer plan may take no subtrahend, and then takes no step here.
            let steps = count.min(MAX_LIST as u64) as usize;
            count -= self.iterate(x, |plan| {
                subtrahend(plan).map_or_else(Vec::new, |it| vec![Some(it); steps])
            })? as u64;
        }
        if count == 0 {
            return Ok(());
        }
        let two = self.register()?;
        let step = [Operation::square(x, x, 1), Operation::set(x, x - two)];
        let ended = self.write(two, &2_u8.into()).and_then(|()| {
            (0..count)
                .step_by(MAX_LIST)
                .try_for_each(|done| self.run(&step.repeat((done..count).take(MAX_LIST).count())))
        });
        self.release(two);
        ended
    }

    /// Multiplies `x` by `by`, which may be the same register.
    ///
    /// # Errors
    /// If the device fails, or no plan passes the round-off check.
    pub fn multiply(&mut self, x: Register, by: Register) -> Result<(), Error> {
        self.checked(|slots| run(slots, &[Operation::multiply(x, x, by)])).map(drop)
    }

    /// Does the operations in order, on every member of the batch. The host waits for the device
    /// once for up to some 4,000 of them.
    ///
    /// Each register that is written takes twice its memory meanwhile, so that the list can be
    /// redone. The first call checks the further kernels against a known answer.
    ///
    /// # Errors
    /// If the device fails or has no memory left, or no plan passes the round-off check. The
    /// registers are then as they were after some first part of the operations.
    pub fn run(&mut self, mut operations: &[Operation]) -> Result<(), Error> {
        while !operations.is_empty() {
            let attempt =
                |slots: &mut Slots| slots.check_fully().and_then(|()| run(slots, operations));
            let done = match self.checked(attempt) {
                Err(error) if self.falls_back && fallback::may_help(self.plan(), &error) => {
                    let told = self.recoveries.len();
                    self.move_to(self.plan().clone(), Check::Every)?;
                    // The same plan has passed this time, which points to the hardware.
                    if self.recoveries.len() == told {
                        let (fault, plan) = (error.to_string(), format!("{:#}", self.plan()));
                        self.recoveries.push(Recovery::FellBack { fault, plan });
                    }
                    self.checked(attempt)?
                }
                ended => ended?,
            };
            operations = &operations[done..];
        }
        Ok(())
    }

    /// Moves to the next longer plan, keeping every register.
    ///
    /// # Errors
    /// [`Error::NoSaferPlan`] if none fits the device, which leaves the ring as it was. After any
    /// other error the registers may be lost, and every later call then fails.
    pub fn make_safer(&mut self) -> Result<(), Error> {
        self.replan(Operands::Random)
    }

    /// What the ring has put right since this was last called.
    pub fn take_recoveries(&mut self) -> Vec<Recovery> {
        std::mem::take(&mut self.recoveries)
    }

    /// Squares once for each of the subtrahends that `steps` gives for the plan, which one list must
    /// hold, and counts them.
    fn iterate(
        &mut self,
        x: Register,
        steps: impl Fn(&Plan) -> Vec<Option<Subtrahend>>,
    ) -> Result<usize, Error> {
        self.checked(|slots| {
            let (steps, mut list) = (steps(&slots.plan), List::new(slots));
            if !steps.is_empty() {
                list.square(x, &steps)?;
            }
            Ok((list.run()?, steps.len()))
        })
    }

    /// Builds and runs a list until it passes the round-off check, and gives the steps that it took.
    fn checked(
        &mut self,
        attempt: impl Fn(&mut Slots) -> Result<(Outcome, usize), Error>,
    ) -> Result<usize, Error> {
        let mut failed_once = None;
        loop {
            let (outcome, done) = attempt(&mut self.slots)?;
            match (outcome, failed_once) {
                _ if outcome.passed() => {
                    self.recoveries
                        .extend(failed_once.map(|roundoff| Recovery::Repeated { roundoff }));
                    return Ok(done);
                }
                (Outcome::Stalled, _) => self.recoveries.push(Recovery::Unfused),
                (Outcome::Done { roundoff }, None) => failed_once = Some(roundoff),
                (Outcome::Done { roundoff }, Some(_)) if !self.slots.entries.is_empty() => {
                    return Err(Error::Roundoff { device: self.device().label(), roundoff });
                }
                (Outcome::Done { .. }, Some(_)) if self.plan().is_proved() => {
                    return Err(self.plan().faulty());
                }
                (Outcome::Done { roundoff }, Some(_)) => {
                    let is_gross = roundoff >= GROSS_ROUNDOFF;
                    self.replan(if is_gross { Operands::Any } else { Operands::Random })?;
                    self.recoveries
                        .push(Recovery::Replanned { roundoff, plan: self.plan().to_string() });
                    failed_once = None;
                }
            }
        }
    }

    fn replan(&mut self, operands: Operands) -> Result<(), Error> {
        let safer = |operands| self.plan().safer(operands, self.slots.count - 1);
        let plan = safer(operands).or_else(|| safer(Operands::Random));
        let plan = plan.ok_or_else(|| Error::NoSaferPlan {
            device: self.device().label(),
            plan: self.plan().to_string(),
        })?;
        // Another engine's shortest plan would be no safer.
        let options = RingOptions { engine: Some(plan.engine()), ..plan.options };
        self.move_to(Plan { options, ..plan }, Check::Plain)
    }

    /// Moves every register to `plan`, or to the plan that it falls back on.
    fn move_to(&mut self, plan: Plan, check: Check) -> Result<(), Error> {
        let slots = self.slots.count;
        let transformed = self.slots.reopen(|| match self.falls_back {
            true => fallback::open(plan, slots, check, &mut self.recoveries),
            false => known_answer::open_checked(&plan).map(|backend| (plan, backend)),
        })?;
        self.slots.is_fully_checked = check == Check::Every;
        self.run(&transformed.into_iter().map(Operation::Transform).collect::<Vec<_>>())
    }

    /// The residue of a `value` that has more bits than the modulus.
    fn reduced(&self, value: &UBig) -> Option<UBig> {
        let modulus = self.plan().modulus();
        (value.bit_len() as u64 > modulus.bits()).then(|| modulus.reduce(value.clone()))
    }

    fn slot_with_member(&self, register: Register, member: usize) -> Result<usize, Error> {
        let batch = self.plan().batch();
        if member < batch {
            Ok(self.slots.of(register))
        } else {
            Err(Error::Member { member, batch })
        }
    }
}

/// Runs as many of the `operations` as one list takes, and counts them.
fn run(slots: &mut Slots, operations: &[Operation]) -> Result<(Outcome, usize), Error> {
    let mut list = List::new(slots);
    let count = list.extend(operations)?;
    Ok((list.run()?, count))
}
