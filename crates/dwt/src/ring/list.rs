//! From a caller's operations on registers to a back end's instructions on slots.
//!
//! A register moves to an unused slot when a list first writes it. So its old value stays whole
//! until the list has passed its round-off check, and a list that fails can be built again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Sub};

use super::slots::{Register, Slots};
use crate::backend::{Instruction, MAX_LIST, Operand, Outcome, Product, Subtrahend};
use crate::error::Error;
use crate::table::Access;

/// One step of a list for [`ModularRing::run`](crate::ModularRing::run). A result may go to a
/// register that the step reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation<R = Register> {
    /// `to` ← `multiplier`·`left`·`right`. Equal factors make it a squaring, which is faster.
    Multiply {
        /// The register of the result.
        to: R,
        /// One factor.
        left: Operand<R>,
        /// The other factor.
        right: Operand<R>,
        /// A small number, or 1.
        multiplier: u32,
    },
    /// `to` ← `from`: a copy, a sum or a difference.
    Set {
        /// The register of the result.
        to: R,
        /// The value.
        from: Operand<R>,
    },
    /// Keeps a register's forward transform until the register next changes, which speeds up every
    /// product that it is a factor of. It does nothing if the device has no memory left.
    Transform(R),
    /// A step on the ring's [table](crate::ModularRing::open_table).
    Table(Access<R>),
}

impl<R> Operation<R> {
    /// `to` ← `left`·`right`.
    pub fn multiply(to: R, left: impl Into<Operand<R>>, right: impl Into<Operand<R>>) -> Self {
        Self::Multiply { to, left: left.into(), right: right.into(), multiplier: 1 }
    }

    /// `to` ← `multiplier`·`from`².
    pub fn square(to: R, from: impl Into<Operand<R>> + Copy, multiplier: u32) -> Self {
        Self::Multiply { to, left: from.into(), right: from.into(), multiplier }
    }

    /// `to` ← `from`.
    pub fn set(to: R, from: impl Into<Operand<R>>) -> Self {
        Self::Set { to, from: from.into() }
    }

    /// The register that it writes.
    pub fn target(self) -> Option<R> {
        match self {
            Self::Multiply { to, .. } | Self::Set { to, .. } => Some(to),
            Self::Transform(_) => None,
            Self::Table(access) => access.target(),
        }
    }

    /// The operation with each register replaced.
    pub fn map<T>(self, replace: impl Fn(R) -> T) -> Operation<T> {
        match self {
            Self::Multiply { to, left, right, multiplier } => {
                let (left, right) = (left.map(&replace), right.map(&replace));
                Operation::Multiply { to: replace(to), left, right, multiplier }
            }
            Self::Set { to, from } => Operation::Set { to: replace(to), from: from.map(replace) },
            Self::Transform(register) => Operation::Transform(replace(register)),
            Self::Table(access) => Operation::Table(access.map(&replace, &replace)),
        }
    }
}

impl Add for Register {
    type Output = Operand<Self>;

    fn add(self, other: Self) -> Operand<Self> {
        Operand::sum(self, other)
    }
}

impl Sub for Register {
    type Output = Operand<Self>;

    fn sub(self, other: Self) -> Operand<Self> {
        Operand::difference(self, other)
    }
}

/// An operation takes at most two sums and two products.
const MOST_INSTRUCTIONS: usize = 4;

/// Dropping a list that has not passed leaves every register as it was.
pub(super) struct List<'a> {
    slots: &'a mut Slots,
    instructions: Vec<Instruction>,
    /// The new slot of each register that has been written.
    targets: BTreeMap<Register, usize>,
    /// The slots of each factor's carried sum.
    sums: [Option<usize>; 2],
    /// A multiplier that the plan has no room for, and the slot that holds it.
    constant: Option<(u32, usize)>,
    /// The entries that have been read, which must stay as they are until the list has passed.
    entries: BTreeSet<usize>,
}

impl<'a> List<'a> {
    pub fn new(slots: &'a mut Slots) -> Self {
        let (instructions, targets, entries) = Default::default();
        Self { slots, instructions, targets, sums: [None; 2], constant: None, entries }
    }

    /// Squares `x` once for each of `steps`, less its subtrahend if there is one.
    pub fn square(&mut self, x: Register, steps: &[Option<Subtrahend>]) -> Result<(), Error> {
        let (mut from, to) = (self.slot(x), self.target(x)?);
        self.instructions.extend(steps.iter().map(|&subtrahend| {
            let square = Product::square(to, std::mem::replace(&mut from, to));
            Instruction::Product(Product { subtrahend, ..square })
        }));
        Ok(())
    }

    /// Takes as many of the `operations` as fit, which is at least one, and counts them.
    pub fn extend(&mut self, operations: &[Operation]) -> Result<usize, Error> {
        for (count, &operation) in operations.iter().enumerate() {
            if self.instructions.len() + MOST_INSTRUCTIONS > MAX_LIST || !self.push(operation)? {
                return Ok(count);
            }
        }
        Ok(operations.len())
    }

    /// Runs the list, and moves the registers to their new slots if it passes.
    pub fn run(mut self) -> Result<Outcome, Error> {
        let outputs: Vec<_> = self.targets.values().copied().collect();
        let backend = self.slots.backend()?;
        if self.instructions.is_empty() {
            return Ok(Outcome::Done { roundoff: 0.0 });
        }
        let outcome = backend.run(&self.instructions, &outputs)?;
        if outcome.passed() {
            for (register, slot) in &mut self.targets {
                *slot = self.slots.registers[register.0].replace(*slot).unwrap_or(*slot);
            }
        }
        Ok(outcome)
    }

    /// Tells whether the operation could join the list.
    fn push(&mut self, operation: Operation) -> Result<bool, Error> {
        match operation {
            Operation::Multiply { to, left, right, multiplier } => {
                let [left, right] = [left, right].map(|factor| factor.map(|it| self.slot(it)));
                let right = Some(right).filter(|&right| right != left);
                return self
                    .multiply(to, Product { to: 0, left, right, multiplier, subtrahend: None });
            }
            Operation::Set { to, from } if from != to.into() => {
                let from = from.map(|it| self.slot(it));
                let to = self.target(to)?;
                self.set(to, from);
            }
            Operation::Set { .. } => {}
            Operation::Transform(register) => {
                let slot = self.slot(register);
                if self.slots.keep_transformed(slot) {
                    self.instructions.push(Instruction::Transform { slot });
                }
            }
            Operation::Table(Access::Store { entry, .. }) if self.entries.contains(&entry) => {
                return Ok(false);
            }
            Operation::Table(access) => {
                self.slots.admit(access)?;
                let from = access.source().map_or(0, |from| self.slot(from));
                let to = access.target().map_or(Ok(0), |to| self.target(to))?;
                self.entries.extend(access.target().map(|_| access.entry()));
                self.instructions.push(Instruction::Table(access.map(|_| from, |_| to)));
            }
        }
        Ok(true)
    }

    /// Adds a product, and does apart whatever in it the plan has no room for.
    fn multiply(&mut self, to: Register, mut product: Product) -> Result<bool, Error> {
        let (multiplier, carried) = (product.multiplier, |factor: Operand| factor.slot.into());
        let plain =
            Product { left: carried(product.left), right: product.right.map(carried), ..product };
        if !self.slots.plan.takes(plain.growth()) {
            product.multiplier = 1;
            match self.constant {
                Some((held, _)) if held != multiplier => return Ok(false),
                Some(_) => {}
                None => {
                    let (_, slot) = *self.constant.insert((multiplier, self.slots.take()?));
                    self.slots.fill(slot, &multiplier.into())?;
                }
            }
        }
        for side in 0..2 {
            let has_room = self.slots.plan.takes(product.growth());
            let factor = if side == 0 { Some(&mut product.left) } else { product.right.as_mut() };
            // The model of round-off takes the two terms of a sum to be unrelated.
            if let Some(factor) = factor
                && factor.other.is_some_and(|(_, other)| {
                    !has_room || self.slots.are_copies(other, factor.slot)
                })
            {
                let slot = self.sums[side].map_or_else(|| self.slots.take(), Ok)?;
                self.sums[side] = Some(slot);
                self.set(slot, std::mem::replace(factor, slot.into()));
            }
        }
        product.to = self.target(to)?;
        self.instructions.push(Instruction::Product(product));
        if let Some((_, slot)) = self.constant.filter(|_| product.multiplier != multiplier) {
            let scaled =
                Product { right: Some(slot.into()), ..Product::square(product.to, product.to) };
            self.instructions.push(Instruction::Product(scaled));
        }
        Ok(true)
    }

    fn set(&mut self, to: usize, from: Operand) {
        self.instructions.push(match from.other {
            Some((sign, b)) => Instruction::Sum { to, a: from.slot, sign, b },
            None => {
                self.slots.note_copy(to, from.slot);
                Instruction::Copy { to, from: from.slot }
            }
        });
    }

    fn slot(&self, register: Register) -> usize {
        self.targets.get(&register).copied().unwrap_or_else(|| self.slots.of(register))
    }

    /// The slot to which a register is written.
    fn target(&mut self, register: Register) -> Result<usize, Error> {
        let slot = self.slot(register);
        if self.targets.contains_key(&register) {
            self.slots.forget(slot);
            return Ok(slot);
        }
        let slot = self.slots.take()?;
        self.targets.insert(register, slot);
        Ok(slot)
    }
}

impl Drop for List<'_> {
    fn drop(&mut self) {
        let scratch = self.sums.into_iter().flatten().chain(self.constant.map(|(_, slot)| slot));
        self.slots.unused.extend(scratch.chain(self.targets.values().copied()));
    }
}
