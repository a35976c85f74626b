//! Queues a ring's operations, and runs them in slices short enough to report between.

use std::ops::ControlFlow;
use std::thread;
use std::time::{Duration, Instant};

use dashu_int::UBig;
use residuum_device::{Classify, Device};
use residuum_dwt::{
    self as dwt, Access, Convolution, MersenneRing, Operand, Operation, Plan, Register,
};
use residuum_job::{ErrorClass, Load, RecentSpeed};

use super::context::{Checked, Context, Halt};

const SLICE_SECONDS: f64 = 0.2;
/// Under a partial load the device should come free often enough for a desktop to feel it.
const SHARED_SLICE_SECONDS: f64 = 0.04;
/// Work between checks lasts this many times as long as a check, and at least the shortest time.
const WORK_PER_CHECK: u32 = 200;
const SHORTEST_WORK: Duration = Duration::from_millis(500);
const LONGEST_WORK: Duration = Duration::from_secs(120);

/// The slots that a ring takes for itself, beyond the one that [`Plan::memory_bytes`] counts.
pub(super) const RING_SLOTS: usize = 2;

pub(super) struct Machine<'c, 'r, 'a> {
    pub context: &'c mut Context<'r, 'a>,
    pub(super) ring: MersenneRing,
    queued: Vec<Operation>,
    /// The most registers that one list may write, since each needs a spare slot.
    spares: usize,
    /// Whether a stop may end the work between slices, as little would be lost.
    pub may_stop: bool,
    /// Whether a stop will have to wait long for a check, and is still to be told so.
    is_slow_to_stop: bool,
    speed: RecentSpeed,
    /// When the last check ended, and how long it took.
    last_check: (Instant, Duration),
    #[cfg(test)]
    pub(super) allocated: Vec<Register>,
}

impl<'c, 'r, 'a> Machine<'c, 'r, 'a> {
    pub fn open(
        context: &'c mut Context<'r, 'a>,
        stage: &str,
        plan: Plan,
        spares: usize,
        details: &str,
    ) -> Checked<Self> {
        let ring = MersenneRing::open(plan)?;
        let batch = Some(ring.plan().batch()).filter(|&batch| batch > 1);
        let curves = batch.map(|batch| format!("; {batch} curves at once")).unwrap_or_default();
        let description = format!("{}: {}{curves}{details}", ring.device(), ring.plan());
        match context.described.insert(description.clone()) {
            true => context.run.reporter.start_on(description),
            false => context.run.reporter.progress.plan = description,
        }
        context.begin(stage);
        context.report();
        Ok(Self {
            context,
            ring,
            queued: Vec::new(),
            spares,
            may_stop: false,
            is_slow_to_stop: false,
            speed: RecentSpeed::new(1.0),
            last_check: (Instant::now(), Duration::ZERO),
            #[cfg(test)]
            allocated: Vec::new(),
        })
    }

    pub fn batch(&self) -> usize {
        self.ring.plan().batch()
    }

    pub fn open_table(&mut self, entries: usize) -> Checked {
        self.ring.open_table(entries).map_err(|error| match error.class() {
            ErrorClass::OutOfMemory | ErrorClass::TooLarge => error.into(),
            _ => Halt::NoTable(error.into()),
        })
    }

    /// A new register, which holds zero.
    pub fn register(&mut self) -> Checked<Register> {
        let register = self.ring.register()?;
        #[cfg(test)]
        self.allocated.push(register);
        Ok(register)
    }

    pub fn table(&mut self, count: usize) -> Checked<Vec<Register>> {
        (0..count).map(|_| self.register()).collect()
    }

    pub fn registers<const N: usize>(&mut self) -> Checked<[Register; N]> {
        self.table(N).map(|table| std::array::from_fn(|index| table[index]))
    }

    /// Queues `to` ← `left`·`right`.
    pub fn multiply(
        &mut self,
        to: Register,
        left: impl Into<Operand<Register>>,
        right: impl Into<Operand<Register>>,
    ) {
        self.push(Operation::multiply(to, left, right));
    }

    /// Queues `to` ← `from`.
    pub fn set(&mut self, to: Register, from: impl Into<Operand<Register>>) {
        self.push(Operation::set(to, from));
    }

    /// Queues `entry` ← `from`.
    pub fn store(&mut self, entry: usize, from: Register) {
        self.push(Operation::Table(Access::Store { entry, from }));
    }

    /// Queues `to` ← `entry`, an output of a convolution.
    pub fn load(&mut self, to: Register, entry: usize) {
        self.push(Operation::Table(Access::Load { to, entry }));
    }

    /// Readies registers to be factors, or terms of one, in several products. A GPU's lists do
    /// that by themselves, and cannot add kept transforms.
    pub fn share(&mut self, registers: impl IntoIterator<Item = Register>) {
        if let Device::Cpu(_) = self.ring.device() {
            self.queued.extend(registers.into_iter().map(Operation::Transform));
        }
    }

    pub fn push(&mut self, operation: Operation) {
        self.queued.push(operation);
    }

    /// Sets a register in every member, after all that is queued.
    pub fn fill(&mut self, register: Register, value: &UBig) -> Checked {
        self.flush()?;
        Ok(self.ring.write(register, value)?)
    }

    /// Sets a register to one value for each member, after all that is queued.
    pub fn write<'v>(
        &mut self,
        register: Register,
        values: impl IntoIterator<Item = &'v UBig>,
    ) -> Checked {
        self.flush()?;
        let mut values = values.into_iter().enumerate();
        Ok(values
            .try_for_each(|(member, value)| self.ring.write_member(register, member, value))?)
    }

    /// A register's value in each member, after all that is queued.
    pub fn read_all(&mut self, register: Register) -> Checked<Vec<UBig>> {
        self.flush()?;
        (0..self.batch()).map(|member| Ok(self.ring.read_member(register, member)?)).collect()
    }

    /// A register's value in the first member, after all that is queued.
    pub fn read(&mut self, register: Register) -> Checked<UBig> {
        self.flush()?;
        Ok(self.ring.read(register)?)
    }

    /// About the time of an operation on the whole batch.
    pub fn operation_seconds(&self) -> f64 {
        // The estimate may be ten times too low.
        self.speed.seconds_per_unit().unwrap_or(10.0 * self.ring.plan().estimated_seconds())
    }

    fn slice_seconds(&self) -> f64 {
        let is_full = self.context.run.settings.load == Load::FULL;
        if is_full { SLICE_SECONDS } else { SHARED_SLICE_SECONDS }
    }

    fn slice_length(&self) -> usize {
        ((self.slice_seconds() / self.operation_seconds()) as usize).clamp(1, 4000)
    }

    /// Makes a stop wait for the next check, which `is_far` if that takes more than a few seconds.
    pub fn put_off_stops(&mut self, is_far: bool) {
        (self.may_stop, self.is_slow_to_stop) = (false, is_far && !self.context.is_stopping);
    }

    /// Runs what is queued once that fills half a slice, and says whether it did.
    pub fn pump(&mut self) -> Checked<bool> {
        if 2 * self.queued.len() < self.slice_length() {
            return Ok(false);
        }
        self.flush()?;
        if self.context.is_stopping && std::mem::take(&mut self.is_slow_to_stop) {
            let run = &mut self.context.run;
            run.reporter.watcher.note("stopping once this round of stage 2 can be saved");
            // The process may be killed before then.
            run.checkpointer.save();
        }
        if self.may_stop { self.context.stop_if_asked().map(|()| true) } else { Ok(true) }
    }

    /// Runs all that is queued.
    pub fn flush(&mut self) -> Checked {
        let queued = std::mem::take(&mut self.queued);
        let mut rest = &queued[..];
        while !rest.is_empty() {
            let list = self.next_list(rest);
            rest = &rest[list.len()..];
            let started = Instant::now();
            #[cfg(test)]
            let list = super::tests::tamper(self, list);
            self.ring.run(list).map_err(|error| match error {
                dwt::Error::Roundoff { .. } => Halt::Fault("the round-off check"),
                error => error.into(),
            })?;
            let time = started.elapsed();
            self.speed.record(list.len().max(1) as f64, time);
            for recovery in self.ring.take_recoveries() {
                self.context.state.errors += u64::from(recovery.is_roundoff());
                self.context.run.reporter.watcher.warn(recovery);
            }
            rest_and_report(self.context, time);
        }
        Ok(())
    }

    /// Does a convolution in slices, after all that is queued.
    pub fn convolve(&mut self, convolution: &Convolution) -> Checked {
        self.flush()?;
        // It takes about an operation for each of its length.
        let parts = convolution.length().div_ceil(self.slice_length());
        let (Self { context, ring, may_stop, .. }, mut started) = (self, Instant::now());
        ring.convolve(convolution, parts, || {
            rest_and_report(context, started.elapsed());
            started = Instant::now();
            if *may_stop && context.is_stopping {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        if *may_stop { context.stop_if_asked() } else { Ok(()) }
    }

    /// The first of the `operations`, as many as fit a slice and the spare slots.
    fn next_list<'o>(&self, operations: &'o [Operation]) -> &'o [Operation] {
        let mut written = Vec::new();
        let fits = |operation: &&Operation| {
            let to = operation.target().filter(|to| !written.contains(to));
            written.extend(to);
            written.len() <= self.spares
        };
        &operations[..operations.iter().take(self.slice_length()).take_while(fits).count()]
    }

    /// Whether enough work has been done to pay for a check, or the state is wanted.
    pub fn is_check_due(&self) -> bool {
        let (ended, time) = self.last_check;
        let work = (time * WORK_PER_CHECK).clamp(SHORTEST_WORK, LONGEST_WORK);
        self.context.is_stopping
            || ended.elapsed() >= work.min(self.context.run.settings.save_every)
    }

    /// Lets the first check come no sooner than the later ones, which take about so many `seconds`.
    pub fn expect_checks_of(&mut self, seconds: f64) {
        self.last_check = (Instant::now(), Duration::from_secs_f64(seconds));
    }

    /// Runs all that is queued, and gives the time for [`end_check`](Self::end_check).
    pub fn begin_check(&mut self) -> Checked<Instant> {
        self.flush().map(|()| Instant::now())
    }

    /// Ends a check, whose length sets the time of the next.
    pub fn end_check(&mut self, began: Instant) {
        self.last_check = (Instant::now(), began.elapsed());
    }
}

/// Rests as long as the load asks after work of this `time`, and reports.
fn rest_and_report(context: &mut Context, time: Duration) {
    let mut owed = time.mul_f64(context.run.settings.load.rest());
    while !owed.is_zero() && !context.is_stopping {
        let rest = owed.min(Duration::from_secs_f64(SLICE_SECONDS));
        thread::sleep(rest);
        owed -= rest;
        context.report();
    }
    context.report();
}
