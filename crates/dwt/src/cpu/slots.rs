//! The memory of a ring on the CPU, and the order of its passes.

use std::sync::Arc;

use residuum_lanes::simd::Pages;

use super::balance::Partition;
use super::layout::CpuLayout;
use super::passes::{Finish, RowPass};
use super::threads::{Threads, Transform, allocate, transform};
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, Instruction, Outcome, Product};
use crate::error::Error;

/// A product's first channel is worked in the slot that will hold its digits.
pub struct CpuBackend {
    layout: CpuLayout,
    transform: Arc<dyn Transform>,
    threads: Threads,
    /// How each product of a list divided its tiles. That can decide a digit at a tie, and so all
    /// the next round-offs. A list that fails its round-off check leaves these, so that it repeats
    /// exactly.
    partitions: Vec<Partition>,
    /// A slot is absent while it is lent to `work`.
    slots: Vec<Option<Pages>>,
    /// The channels after the first.
    work: Vec<Pages>,
    /// Every channel of a second factor.
    second: Vec<Pages>,
}

impl CpuBackend {
    pub fn open(encoding: &Encoding, layout: &CpuLayout) -> Result<Self, Error> {
        let buffers =
            |count| (0..count).map(|_| allocate(layout.tiling.bytes())).collect::<Result<_, _>>();
        let (channels, mut threads) = (encoding.engine.channels(), Threads::default());
        threads.prepare(layout)?;
        Ok(Self {
            layout: layout.clone(),
            transform: transform(encoding, layout)?,
            threads,
            partitions: Vec::new(),
            slots: Vec::new(),
            work: buffers(channels - 1)?,
            second: buffers(channels)?,
        })
    }
}

impl Backend for CpuBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.slots.push(Some(allocate(self.layout.tiling.bytes())?));
        Ok(())
    }

    fn write(&mut self, slot: usize, _: usize, limbs: &[u64]) -> Result<(), Error> {
        self.transform.unpack(&mut self.threads, self.slots[slot].as_mut().expect(AT_HOME), limbs);
        Ok(())
    }

    fn read(&mut self, slot: usize, _: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        self.transform.pack(&mut self.threads, self.slots[slot].as_mut().expect(AT_HOME), limbs);
        Ok(())
    }

    fn run(&mut self, list: &[Instruction], _: &[usize]) -> Result<Outcome, Error> {
        let Self { transform, threads, partitions, slots, work, second, .. } = self;
        let (mut roundoff, mut onward) = (0.0_f64, false);
        for (index, &instruction) in list.iter().enumerate() {
            if index == partitions.len() {
                partitions.push(threads.partition_tiles());
            }
            let Instruction::Product(Product { to, left, right, subtrahend, .. }) = instruction
            else {
                if let Instruction::Copy { to, from } = instruction
                    && let Ok([Some(to), Some(from)]) = slots.get_disjoint_mut([to, from])
                {
                    to.view_mut::<i64>().copy_from_slice(from.view());
                }
                continue;
            };
            if let Some(right) = right {
                transform.begin(threads, second, slots[right.slot].as_ref());
            }
            work.insert(0, slots[to].take().expect(AT_HOME));
            if !onward {
                transform.begin(threads, work, slots[left.slot].as_ref());
            }
            transform.rows(
                threads,
                work,
                second,
                right.map_or(RowPass::Square, |_| RowPass::Multiply),
            );
            onward = matches!(list.get(index + 1), Some(&Instruction::Product(next))
                if Product { subtrahend: None, ..next } == Product::square(to, to));
            let finish = Finish { subtrahend, onward };
            roundoff = roundoff.max(transform.finish(threads, work, &partitions[index], finish));
            slots[to] = Some(work.remove(0));
        }
        let outcome = Outcome::Done { roundoff };
        if outcome.passed() {
            partitions.clear();
        }
        Ok(outcome)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        let name = |pass| format!("{} {} {pass}", self.layout.level, self.layout.engine);
        [vec![name("columns"), name("square rows")], vec![name("multiply rows")]]
    }
}

const AT_HOME: &str = "a slot is lent for one instruction only";
