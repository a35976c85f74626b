//! A ring with numbered registers, whose long runs can be followed and stopped.

use std::cell::Cell;

use super::watch::Relay;
use super::{Error, Result, Session};
use crate::dwt::{self, ModularRing, Modulus, Operation, Plan, Recovery, Register};
use crate::{Device, RingOptions, UBig};

/// About how long the squarings between two looks at the watcher take.
const SLICE_SECONDS: f64 = 0.02;
/// How long a ring will be used is unknown, so `auto` chooses its device for this many squarings.
const EXPECTED_SQUARINGS: f64 = 10_000.0;
/// Each register is an allocation of its own, however small the exponent.
const MOST_REGISTERS: usize = 1 << 16;

/// Arithmetic modulo 2^p − 1 or any other odd number, on registers that stay on the device. By
/// default it is right for any operands.
///
/// ```
/// use residuum::{Session, UBig};
///
/// let mut ring = Session::open(&Default::default())?.ring(521, 1)?;
/// ring.write(0, &UBig::from(4u8))?;
/// ring.lucas(0, 519)?;
/// assert_eq!(ring.read(0)?, UBig::ZERO);
/// # Ok::<(), residuum::Error>(())
/// ```
pub struct Ring {
    ring: ModularRing,
    registers: Vec<Register>,
    /// Takes a long run, so that stopping it leaves the caller's register as it was.
    scratch: Register,
    relay: Relay,
}

impl Session {
    /// A ring modulo 2^`exponent` − 1, with `registers` that are numbered from 0 and hold zero.
    pub fn ring(&mut self, exponent: u64, registers: usize) -> Result<Ring> {
        self.ring_with(exponent, registers, &RingOptions::default())
    }

    /// Makes a [ring](Self::ring) for a batch, for operands that look random, or with room for sums
    /// and multipliers. If `options` name no engine, the session's is used.
    pub fn ring_with(
        &mut self,
        exponent: u64,
        registers: usize,
        options: &RingOptions,
    ) -> Result<Ring> {
        self.ring_modulo(&Modulus::mersenne(exponent), registers, options)
    }

    /// Makes a ring as [`ring_with`](Self::ring_with) does, modulo any odd number. Of several
    /// named cards, all moduli but 2^p − 1 take only the first.
    ///
    /// ```
    /// use residuum::dwt::Modulus;
    /// use residuum::{Session, UBig};
    ///
    /// // Pépin's test of 2^16 + 1.
    /// let fermat = Modulus::new(UBig::from(65537_u32))?;
    /// let mut ring = Session::open(&Default::default())?.ring_modulo(&fermat, 1, &Default::default())?;
    /// ring.write(0, &UBig::from(3_u8))?;
    /// ring.square(0, 15)?;
    /// assert_eq!(ring.read(0)?, UBig::from(65536_u32));
    /// # Ok::<(), residuum::Error>(())
    /// ```
    pub fn ring_modulo(
        &mut self,
        modulus: &Modulus,
        registers: usize,
        options: &RingOptions,
    ) -> Result<Ring> {
        if !(1..=MOST_REGISTERS).contains(&registers) {
            let message = format!("a ring has 1 to {MOST_REGISTERS} registers, not {registers}");
            return Err(Error::invalid(message));
        }
        let options = RingOptions { engine: options.engine.or(self.options.engine), ..*options };
        let modulus = modulus.clone().with_arithmetic(crate::bigint::arithmetic_for_rings);
        let plan_on = |device: &Device| {
            let plan = Plan::for_modulus(device, &modulus, &options)?;
            plan.check_room(plan.memory_bytes(registers + 1)).map(|()| plan)
        };
        let device = self.joined_device_for(|devices| {
            Ok(plan_on(&devices[0])?.estimated_seconds() * EXPECTED_SQUARINGS)
        })?;

        let mut ring = ModularRing::open(plan_on(&device)?)?;
        let registers = (0..registers).map(|_| ring.register()).collect::<Result<_, _>>()?;
        Ok(Ring { scratch: ring.register()?, ring, registers, relay: self.relay.clone() })
    }
}

impl Ring {
    /// The bits of the modulus: the p of 2^p − 1.
    pub fn exponent(&self) -> u64 {
        self.ring.exponent()
    }

    /// The modulus.
    pub fn modulus(&self) -> &Modulus {
        self.ring.plan().modulus()
    }

    /// How many independent residues each register holds.
    pub fn batch(&self) -> usize {
        self.ring.plan().batch()
    }

    /// How many registers it has.
    pub fn registers(&self) -> usize {
        self.registers.len()
    }

    /// Sets register `x` to `value`, reduced, in every member of the batch.
    pub fn write(&mut self, x: usize, value: &UBig) -> Result<()> {
        Ok(self.ring.write(self.register(x)?, value)?)
    }

    /// The value of register `x`, below the modulus, in the first member of the batch.
    pub fn read(&mut self, x: usize) -> Result<UBig> {
        Ok(self.ring.read(self.register(x)?)?)
    }

    /// Sets register `x` in one member of the batch.
    pub fn write_member(&mut self, x: usize, member: usize, value: &UBig) -> Result<()> {
        Ok(self.ring.write_member(self.register(x)?, member, value)?)
    }

    /// The value of register `x` in one member of the batch.
    pub fn read_member(&mut self, x: usize, member: usize) -> Result<UBig> {
        Ok(self.ring.read_member(self.register(x)?, member)?)
    }

    /// Does the `operations` in order. A list that names a missing register changes nothing. If it
    /// is stopped or fails, the registers are as they were after some first part of it.
    #[inline]
    pub fn run(&mut self, operations: &[Operation<usize>]) -> Result<()> {
        let highest = Cell::new(0);
        operations.iter().for_each(|it| _ = it.map(|x| highest.set(x.max(highest.get()))));
        self.register(highest.get())?;
        let (slice, Self { ring, registers, relay, .. }) = (self.slice(), &mut *self);
        let ended = relay.in_slices(operations.len() as u64, slice, |first, count| {
            let part = operations[first as usize..][..count as usize].iter();
            Ok(ring.run(&part.map(|it| it.map(|x| registers[x])).collect::<Vec<_>>())?)
        });
        self.tell_of_recoveries();
        ended
    }

    /// Sets register `to` to the value of register `from`.
    #[inline]
    pub fn copy(&mut self, to: usize, from: usize) -> Result<()> {
        Ok(self.ring.copy(self.register(to)?, self.register(from)?)?)
    }

    /// Multiplies register `x` by register `by`.
    #[inline]
    pub fn multiply(&mut self, x: usize, by: usize) -> Result<()> {
        let ended = self.ring.multiply(self.register(x)?, self.register(by)?);
        self.tell_of_recoveries();
        Ok(ended?)
    }

    /// Squares register `x`, `count` times. If it is stopped, `x` is as it was.
    #[inline]
    pub fn square(&mut self, x: usize, count: u64) -> Result<()> {
        self.iterate(x, count, ModularRing::square)
    }

    /// Takes `count` Lucas-Lehmer steps S ← S² − 2, as [`square`](Self::square) takes its own.
    #[inline]
    pub fn lucas(&mut self, x: usize, count: u64) -> Result<()> {
        self.iterate(x, count, |ring, x, count| ring.lucas(x, count, 0).map(drop))
    }

    #[inline]
    fn iterate(
        &mut self,
        x: usize,
        count: u64,
        step: fn(&mut ModularRing, Register, u64) -> Result<(), dwt::Error>,
    ) -> Result<()> {
        let (register, slice) = (self.register(x)?, self.slice());
        let Self { ring, registers, scratch, relay } = self;
        let ended = if count <= slice {
            step(ring, register, count).map_err(Error::from)
        } else {
            ring.copy(*scratch, register)?;
            let ended = relay.in_slices(count, slice, |_, count| Ok(step(ring, *scratch, count)?));
            ended.map(|()| std::mem::swap(&mut registers[x], scratch))
        };
        self.tell_of_recoveries();
        ended
    }

    /// The squarings between two looks at the watcher.
    #[inline]
    fn slice(&self) -> u64 {
        ((SLICE_SECONDS / self.ring.plan().estimated_seconds()) as u64).max(1)
    }

    #[inline]
    fn tell_of_recoveries(&mut self) {
        for recovery in self.ring.take_recoveries() {
            self.relay.tell(&recovery, recovery != Recovery::Unfused);
        }
    }

    #[inline]
    fn register(&self, index: usize) -> Result<Register> {
        let last = self.registers.len() - 1;
        self.registers.get(index).copied().ok_or_else(|| {
            Error::invalid(format!("there is no register {index}: they are numbered 0 to {last}"))
        })
    }
}
