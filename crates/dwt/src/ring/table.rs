//! A ring's [table](crate::table): what each entry holds, its known answer, and its convolutions.

use std::ops::ControlFlow;

use super::slots::Slots;
use super::{ModularRing, Operation, Register};
use crate::error::Error;
use crate::plan::{Layout, Plan};
use crate::table::{Access, Convolution, LEAST_LENGTH, Table};

/// The entries that the known answer takes.
const LEAST_ENTRIES: usize = 5;

/// What an entry holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Nothing,
    /// The transform of digits, which can be a factor.
    Stored,
    /// A sum of products, which must be carried.
    Output,
}

fn require(holds: bool, fault: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Table(fault)) }
}

impl Plan {
    /// The further memory of a [table](ModularRing::open_table) with so many `entries`, or `None`
    /// if the plan cannot have it: for a batch, on several cards, by Montgomery's method, or if the longest
    /// [convolution](crate::RingOptions::convolution) does not fit the device's blocks.
    pub fn table_bytes(&self, entries: usize) -> Option<u64> {
        let (length, entries) =
            (self.encoding.headroom.convolution as usize, entries.max(LEAST_ENTRIES));
        match (&self.layout, &self.device) {
            _ if length == 0 || self.batch() > 1 || self.is_montgomery() => None,
            (Layout::Cpu(layout), _) => layout.table_bytes(entries, length),
            (Layout::Gpu(layout), residuum_device::Device::Gpu(card)) => {
                layout.table_bytes(card, entries, length)
            }
            _ => None,
        }
    }
}

impl Slots {
    fn table(&mut self) -> Result<&mut dyn Table, Error> {
        self.backend()?.table().ok_or(Error::Table("this plan has none"))
    }

    /// Refuses an access that its entry is not fit for, and notes a store.
    pub(super) fn admit(&mut self, access: Access<Register>) -> Result<(), Error> {
        let form = self.entries.get_mut(access.entry());
        let form = form.ok_or(Error::Table("it has no such entry"))?;
        match access {
            Access::Store { .. } => *form = Form::Stored,
            Access::Multiply { .. } => require(*form == Form::Stored, "a factor was not stored")?,
            Access::Load { .. } => require(*form == Form::Output, "only outputs can be loaded")?,
        }
        Ok(())
    }
}

impl ModularRing {
    /// Gives the ring a table of so many `entries`, for [`Operation::Table`] and
    /// [`convolve`](Self::convolve), and checks those against a known answer.
    ///
    /// A table cannot move to another plan. So from now on a product that fails its round-off check
    /// twice is the error [`Error::Roundoff`], and the caller must redo its work.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use residuum_device::Device;
    /// use residuum_dwt::{Access, Convolution, ModularRing, Operation, RingOptions, UBig};
    ///
    /// let options = RingOptions { convolution: 8, ..RingOptions::default() };
    /// let mut ring = ModularRing::new(&Device::cpu(None), 127, &options)?;
    /// ring.open_table(5)?;
    /// let x = ring.register()?;
    /// for (entry, value) in [1_u8, 2, 3, 100, 10].into_iter().enumerate() {
    ///     ring.write(x, &value.into())?;
    ///     ring.run(&[Operation::Table(Access::Store { entry, from: x })])?;
    /// }
    /// let sum = Convolution { first: 0, cycle: 3, inputs: 3, outputs: 1, kernel: 3..5 };
    /// ring.convolve(&sum, 1, || ControlFlow::Continue(()))?;
    /// ring.run(&[Operation::Table(Access::Load { to: x, entry: 0 })])?;
    /// assert_eq!(ring.read(x)?, UBig::from(10 * 1 + 100 * 2 + 10 * 3_u32));
    /// # Ok::<(), residuum_dwt::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the plan [cannot have](Plan::table_bytes) the table, the device fails or has no memory
    /// for it, or the answer is wrong.
    pub fn open_table(&mut self, entries: usize) -> Result<(), Error> {
        let registers = [self.register()?, self.register()?, self.register()?, self.register()?];
        let opened = self.open_checked_table(entries, registers);
        registers.into_iter().for_each(|register| self.release(register));
        self.slots.entries = vec![Form::Nothing; if opened.is_ok() { entries } else { 0 }];
        opened
    }

    fn open_checked_table(&mut self, entries: usize, at: [Register; 4]) -> Result<(), Error> {
        // A fraction of the modulus has digits that look random.
        for (register, divisor) in at.into_iter().zip([u64::MAX - 58, u64::MAX - 82]) {
            self.write(register, &(self.plan().modulus().value() / divisor + 2_u8))?;
        }
        // The first list may change the plan.
        self.run(&[Operation::multiply(at[0], at[0], at[1])])?;
        let (plan, entries) = (self.plan().clone(), entries.max(LEAST_ENTRIES));
        let bytes = plan.table_bytes(entries).ok_or(Error::Table("this plan has none"))?;
        plan.check_room(bytes.saturating_add(plan.memory_bytes(self.slots.count)))?;
        self.slots.table()?.reserve(entries)?;
        self.slots.entries = vec![Form::Nothing; entries];

        // A GPU has a kernel for each length, and a processor runs the same loops for all.
        let longest = match (&plan.layout, plan.encoding.headroom.convolution as usize) {
            (Layout::Cpu(_), length) => length.min(2 * LEAST_LENGTH),
            (_, length) => length,
        };
        for log in LEAST_LENGTH.ilog2()..=longest.ilog2() {
            match self.table_agrees(1 << log, at) {
                Ok(true) => {}
                Ok(false) | Err(Error::Roundoff { .. }) => {
                    let names = [format!("convolve_{}", 1 << log), "the table's rows".into()];
                    return Err(plan.wrong_answer(names.into()));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Whether the window (a, b) and the kernel (a, b, a) give what plain products do.
    fn table_agrees(&mut self, length: usize, [a, b, x, y]: [Register; 4]) -> Result<bool, Error> {
        let stores = [(2, a), (0, b), (3, b), (4, a)];
        self.run(&stores.map(|(entry, from)| Operation::Table(Access::Store { entry, from })))?;
        let convolution = Convolution { first: 2, cycle: 3, inputs: 2, outputs: 2, kernel: 3..5 };
        self.slots.table()?.convolve(&convolution, length, [0, 1])?;
        [2, 0].into_iter().for_each(|entry| self.slots.entries[entry] = Form::Output);
        // The outputs are a² + b² and ab.
        self.run(&[
            // A second load takes a shorter way than the first.
            Operation::Table(Access::Load { to: y, entry: 2 }),
            Operation::Table(Access::Load { to: x, entry: 2 }),
            Operation::square(y, a, 1),
            Operation::set(x, x - y),
            Operation::Table(Access::Multiply { to: x, from: x, entry: 4 }),
            Operation::Table(Access::Load { to: y, entry: 0 }),
            Operation::multiply(y, y, b),
            Operation::set(x, x - y),
        ])?;
        Ok(self.read(x)?.is_zero())
    }

    /// Does a convolution in the table, in so many `parts`. After each it calls `between`, and if
    /// that breaks off, the outputs hold nothing.
    ///
    /// # Errors
    /// If the convolution does not fit the table or the plan, an input was not stored, or the device
    /// fails.
    pub fn convolve(
        &mut self,
        convolution: &Convolution,
        parts: usize,
        mut between: impl FnMut() -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let Convolution { first, cycle, inputs, outputs, .. } = *convolution;
        let forms = &self.slots.entries;
        let kernel = forms.get(convolution.kernel.clone()).unwrap_or_default();
        let is_within = first < cycle && inputs <= cycle && cycle <= forms.len();
        require(is_within && !kernel.is_empty(), "a convolution lies outside it")?;
        let is_balanced = outputs <= inputs && inputs <= outputs + 2 * convolution.degree();
        require(is_balanced, "a convolution's inputs do not match its outputs")?;
        let length = convolution.length();
        let has_room = length <= self.plan().encoding.headroom.convolution as usize;
        require(has_room, "a convolution is longer than the ring's options allow")?;
        let window = (0..inputs).map(|index| &forms[convolution.entry(index)]);
        let is_stored = window.chain(kernel).all(|form| *form == Form::Stored);
        require(is_stored, "a factor was not stored")?;

        let mark = |slots: &mut Slots, form| {
            (0..outputs).for_each(|index| slots.entries[convolution.entry(index)] = form);
        };
        mark(&mut self.slots, Form::Nothing);
        let parts = parts.clamp(1, self.plan().words() as usize);
        for part in 0..parts {
            self.slots.table()?.convolve(convolution, length, [part, parts])?;
            if between().is_break() {
                return Ok(());
            }
        }
        mark(&mut self.slots, Form::Output);
        Ok(())
    }

    /// Flips the bit of the table that `seed` chooses, and tells whether there is a table.
    #[doc(hidden)]
    pub fn damage_table(&mut self, seed: u64) -> bool {
        !self.slots.entries.is_empty() && self.slots.table().and_then(|it| it.damage(seed)).is_ok()
    }
}
