//! A plan that one card holds whole: its slots, and the order of its launches.

use residuum_device::{Buffer, GpuInfo, Launch, Sequence};

use super::device_plan::DevicePlan;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, MAX_LIST, Outcome, Subtrahend};
use crate::error::Error;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::limbs::{self, LimbPass};
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::layout::matrix::GpuLayout;
use crate::gpu::layout::tables::Tables;

/// The words that one prepared sequence squares, so that it lasts a few milliseconds at most.
const SEQUENCE_WORDS: u32 = 1 << 27;
const MAX_SEQUENCE_STEPS: u32 = 64;

const FIRST_STALL_PENALTY: u64 = 32;

pub struct GpuBackend {
    plan: DevicePlan,
    mailbox: Buffer<i64>,
    slots: Vec<Buffer<i64>>,
    /// The lists still to be run with the column kernels that never wait, and how many the
    /// next stall will cost. One stall may be chance, but a card that keeps stalling soon stays unfused.
    unfused_lists: u64,
    stall_penalty: u64,
    /// A run of fused steps, and their number.
    sequence: Option<(Sequence, usize)>,
}

impl GpuBackend {
    pub fn open(
        encoding: &Encoding,
        layout: &GpuLayout,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        let tables = Tables::build(encoding, layout);
        let plan = DevicePlan::open(encoding, layout, gpu, &tables, roundoff_floor, MAX_LIST)?;
        Ok(Self {
            mailbox: plan.queue.allocate(layout.mailbox_len())?,
            slots: Vec::new(),
            unfused_lists: if layout.tuning.spin_limit > 0 { 0 } else { u64::MAX },
            stall_penalty: FIRST_STALL_PENALTY,
            sequence: None,
            plan,
        })
    }

    pub fn plan(&self) -> &DevicePlan {
        &self.plan
    }

    pub fn slot(&self, slot: usize) -> &Buffer<i64> {
        &self.slots[slot]
    }

    /// Enqueues the square of one slot or the product of two, as the first step of a batch.
    pub fn launch_product(&self, to: usize, factors: &[usize]) -> Result<(), Error> {
        for (operand, &slot) in factors.iter().enumerate() {
            self.columns(ColumnPass::Forward, operand, slot, 0)?;
        }
        let product = if factors.len() == 1 { RowPass::Square } else { RowPass::Multiply };
        self.plan.run(&self.plan.rows(product))?;
        self.columns(ColumnPass::Inverse, 0, to, 0)
    }

    fn columns(
        &self,
        pass: ColumnPass,
        operand: usize,
        slot: usize,
        step: usize,
    ) -> Result<(), Error> {
        let plan = &self.plan;
        plan.run(&plan.columns(pass, &plan.work[operand], &self.slots[slot], step))
    }

    fn fused_step(&self) -> Vec<Launch> {
        let plan = &self.plan;
        let columns = plan.columns(ColumnPass::Fused, &plan.work[0], &self.mailbox, 0);
        [plan.rows(RowPass::Square), columns].concat()
    }

    /// Runs `count` fused steps. They all launch alike, since the tickets tell them apart.
    fn run_fused(&mut self, count: usize) -> Result<(), Error> {
        let (step, DevicePlan { queue, layout, .. }) = (self.fused_step(), &self.plan);
        let length = (SEQUENCE_WORDS / layout.words()).clamp(1, MAX_SEQUENCE_STEPS) as usize;
        if self.sequence.is_none() && count >= length {
            self.sequence = Some((queue.prepare(&vec![step.clone(); length].concat())?, length));
        }
        queue.clear(&self.mailbox)?;
        let mut left = count;
        while let Some((sequence, length)) =
            self.sequence.as_ref().filter(|(_, length)| left >= *length)
        {
            queue.replay(sequence)?;
            left -= length;
        }
        Ok(queue.run(&vec![step; left].concat())?)
    }

    fn end_list(&mut self) -> Result<Outcome, Error> {
        let outcome = DevicePlan::end_list([&self.plan])?;
        if outcome == Outcome::Stalled {
            self.unfused_lists = self.stall_penalty;
            self.stall_penalty = self.stall_penalty.saturating_mul(FIRST_STALL_PENALTY);
        }
        Ok(outcome)
    }
}

impl Backend for GpuBackend {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.slots.push(self.plan.new_slot()?);
        Ok(())
    }

    fn write(&mut self, slot: usize, _member: usize, limbs: &[u64]) -> Result<(), Error> {
        let DevicePlan { queue, encoding, work, .. } = &self.plan;
        let before = [encoding.modulus.limb_before(limbs)];
        let parts = [((0..1).into(), &before[..]), ((1..1 + limbs.len()).into(), limbs)];
        queue
            .write_regions(&work[1], parts.map(|(at, limbs)| (at, bytemuck::cast_slice(limbs))))?;
        self.plan.convert(LimbPass::Unpack, &self.slots[slot], limbs.len())
    }

    fn read(&mut self, slot: usize, _member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let DevicePlan { queue, encoding, work, .. } = &self.plan;
        let [whole, packed] = limbs::packed_lengths(encoding);
        self.plan.convert(LimbPass::Pack, &self.slots[slot], whole)?;
        limbs.resize(packed, 0);
        queue.read(&work[1], 0, bytemuck::cast_slice_mut(limbs))?;
        limbs::add_spills(encoding, limbs);
        Ok(())
    }

    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error> {
        Ok(self.plan.queue.copy(&self.slots[to], &self.slots[from])?)
    }

    fn square(
        &mut self,
        to: usize,
        from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        self.plan.start_list(steps)?;
        let (rows, last) = (self.plan.rows(RowPass::Square), steps.len() - 1);
        let first_split = if self.unfused_lists == 0 { last } else { 0 };
        self.unfused_lists = self.unfused_lists.saturating_sub(1);
        for step in first_split..=last {
            let source = if step == first_split { from } else { to };
            self.columns(ColumnPass::Forward, 0, source, step)?;
            if first_split > 0 {
                self.run_fused(first_split)?;
            }
            self.plan.run(&rows)?;
            self.columns(ColumnPass::Inverse, 0, to, step)?;
        }
        self.end_list()
    }

    fn multiply(&mut self, to: usize, factors: [usize; 2]) -> Result<Outcome, Error> {
        self.plan.start_list(&[None])?;
        self.launch_product(to, &factors)?;
        self.end_list()
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.plan.kernels()
    }
}
