//! An open plan, and which of its slots hold registers.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::UBig;

use super::known_answer;
use super::table::Form;
use crate::backend::Backend;
use crate::error::Error;
use crate::plan::Plan;

/// A residue held by a [`ModularRing`](crate::ModularRing), or one for each member of its batch.
/// It means nothing to another ring, or once released.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register(pub(super) usize);

pub(super) struct Slots {
    pub plan: Plan,
    /// Absent only after a change of plan has failed.
    backend: Option<Box<dyn Backend>>,
    pub count: usize,
    /// The slot of each register, or `None` once it is released.
    pub registers: Vec<Option<usize>>,
    pub unused: Vec<usize>,
    /// The slots whose transforms are kept, and the most that there have been at once.
    pub transformed: BTreeSet<usize>,
    most_transformed: usize,
    /// The slots that were copied or are copies, each with a label that its equals share.
    labels: BTreeMap<usize, u64>,
    last_label: u64,
    /// Whether the plan has given the known answer of every instruction.
    pub is_fully_checked: bool,
    /// What each entry of the table holds.
    pub entries: Vec<Form>,
}

impl Slots {
    /// Takes a back end that has the slots of its known answer.
    pub fn new(plan: Plan, backend: Box<dyn Backend>) -> Self {
        Self {
            backend: Some(backend),
            plan,
            count: known_answer::SLOTS,
            registers: Vec::new(),
            unused: (0..known_answer::SLOTS).collect(),
            transformed: BTreeSet::new(),
            most_transformed: 0,
            labels: BTreeMap::new(),
            last_label: 0,
            is_fully_checked: false,
            entries: Vec::new(),
        }
    }

    pub fn backend(&mut self) -> Result<&mut dyn Backend, Error> {
        match &mut self.backend {
            Some(backend) => Ok(backend.as_mut()),
            None => Err(Error::Lost { device: self.plan.device.label() }),
        }
    }

    pub fn of(&self, register: Register) -> usize {
        self.registers[register.0].expect("the register was released")
    }

    /// A slot that no register holds, to be overwritten.
    pub fn take(&mut self) -> Result<usize, Error> {
        if let Some(slot) = self.unused.pop() {
            self.forget(slot);
            return Ok(slot);
        }
        self.check_room(self.count + 1, self.most_transformed)?;
        self.backend()?.add_slot()?;
        self.count += 1;
        Ok(self.count - 1)
    }

    /// Drops what is known of a slot's value, which is about to change.
    pub fn forget(&mut self, slot: usize) {
        self.transformed.remove(&slot);
        self.labels.remove(&slot);
    }

    pub fn note_copy(&mut self, to: usize, from: usize) {
        self.last_label += 1;
        let label = *self.labels.entry(from).or_insert(self.last_label);
        self.labels.insert(to, label);
    }

    /// Whether two slots are one, or hold copies of one value.
    pub fn are_copies(&self, a: usize, b: usize) -> bool {
        a == b || self.labels.get(&a).is_some_and(|label| self.labels.get(&b) == Some(label))
    }

    /// Counts a slot as kept transformed, if the device has room for that.
    pub fn keep_transformed(&mut self, slot: usize) -> bool {
        let count = self.transformed.len() + usize::from(!self.transformed.contains(&slot));
        let has_room = count <= self.most_transformed || self.check_room(self.count, count).is_ok();
        if has_room {
            self.transformed.insert(slot);
            self.most_transformed = self.most_transformed.max(count);
        }
        has_room
    }

    fn check_room(&self, slots: usize, transforms: usize) -> Result<(), Error> {
        let plan = &self.plan;
        plan.check_room(plan.memory_bytes(slots - 1) + transforms as u64 * plan.transform_bytes())
    }

    /// Sets every member of a slot to `value`, which has no more bits than the modulus.
    pub fn fill(&mut self, slot: usize, value: &UBig) -> Result<(), Error> {
        self.forget(slot);
        let (batch, backend) = (self.plan.batch(), self.backend()?);
        (0..batch).try_for_each(|member| backend.write(slot, member, value.as_words()))
    }

    pub fn read(&mut self, slot: usize, member: usize) -> Result<UBig, Error> {
        self.plan.check_host_room(3)?;
        let value = self.backend()?.value(slot, member)?;
        Ok(self.plan.modulus.reduce(value))
    }

    /// Checks the instructions that a primality test never uses, once for each plan.
    pub fn check_fully(&mut self) -> Result<(), Error> {
        if !self.is_fully_checked {
            let mut taken = Vec::new();
            let slots =
                (0..known_answer::ALL_SLOTS).try_for_each(|_| self.take().map(|it| taken.push(it)));
            self.unused.extend(&taken);
            slots?;
            let plan = self.plan.clone();
            known_answer::check_all(self.backend()?, &plan, &taken)?;
            self.is_fully_checked = true;
        }
        Ok(())
    }

    /// Moves every register to another plan, by way of the host. `open` is as for
    /// [`new`](Self::new). Gives the registers that were kept transformed.
    pub fn reopen(
        &mut self,
        open: impl FnOnce() -> Result<(Plan, Box<dyn Backend>), Error>,
    ) -> Result<Vec<Register>, Error> {
        let mut values = Vec::new();
        for slot in self.registers.clone().into_iter().flatten() {
            for member in 0..self.plan.batch() {
                values.push((slot, member, self.read(slot, member)?));
            }
        }
        // The device may not have room for both plans at once.
        self.backend = None;
        self.entries.clear();
        let (plan, mut backend) = open()?;
        (self.plan, self.most_transformed, self.is_fully_checked) = (plan, 0, false);
        (known_answer::SLOTS..self.count).try_for_each(|_| backend.add_slot())?;
        for (slot, member, value) in values {
            backend.write(slot, member, value.as_words())?;
        }
        self.backend = Some(backend);
        let transformed = std::mem::take(&mut self.transformed);
        let was_kept =
            |index: &usize| self.registers[*index].is_some_and(|it| transformed.contains(&it));
        Ok((0..self.registers.len()).filter(was_kept).map(Register).collect())
    }
}
