//! Integer products on a card that holds their plan whole. Only reading a result waits for the card.
//!
//! The plans are proved and the caller checks every result, so no round-off is read back.

use std::sync::Arc;

use residuum_device::{Arg, Buffer, CopyThreads, GpuInfo, Queue};

use super::device_plan::LIMBS;
use super::linear::{Span, launch};
use super::single::GpuBackend;
use crate::arithmetic::encoding::{Encoding, ROUNDOFF_LIMIT};
use crate::backend::{Instruction, Product, Sign};
use crate::error::Error;
use crate::gpu::kernels::Pass;
use crate::gpu::kernels::limbs::{LimbPass, THREADS, packed_lengths};
use crate::gpu::kernels::scan::ScanPass;
use crate::gpu::layout::matrix::GpuLayout;

pub struct IntegerBackend {
    pub slots: GpuBackend,
}

impl IntegerBackend {
    /// Opens a proved plan whose modulus has whole limbs.
    pub fn open(
        encoding: &Encoding,
        layout: &GpuLayout,
        gpu: &GpuInfo,
        copy_threads: &CopyThreads,
    ) -> Result<Self, Error> {
        assert!(encoding.modulus.bits().is_multiple_of(64) && encoding.is_proved());
        // Only a chain of products has a use for the fused kernel, which is the slowest to compile.
        let mut layout = layout.clone();
        layout.tuning.spin_limit = 0;
        let mut slots = GpuBackend::open(encoding, &layout, gpu, ROUNDOFF_LIMIT)?;
        slots.plan.queue.copy_on(copy_threads);
        slots.plan.compile(&ScanPass::ALL.map(Pass::Scan))?;
        Ok(Self { slots })
    }

    /// Sets a slot to the product of two others, which may be the same.
    pub fn multiply(&mut self, to: usize, [a, b]: [usize; 2]) -> Result<(), Error> {
        let product = Product { right: (a != b).then(|| b.into()), ..Product::square(to, a) };
        self.slots.enqueue(&[Instruction::Product(product)], &[to], false)
    }

    /// Sets a slot to the sum of two others.
    pub fn add(&mut self, to: usize, [a, b]: [usize; 2]) -> Result<(), Error> {
        self.slots.plan.sum(to, a, Sign::Plus, b)
    }

    /// Makes the limbs of a slot's residue, which last until the next product or write.
    pub fn settle(&self, slot: usize) -> Result<(), Error> {
        self.settle_members(slot, 1).map(drop)
    }

    /// [`settle`](Self::settle) for the first so many members of a batch. Gives their limbs.
    pub fn settle_members(&self, slot: usize, members: usize) -> Result<Span, Error> {
        let plan = &self.slots.plan;
        let [limbs, packed] = packed_lengths(&plan.encoding);
        let (buffer, pitch) = (plan.matrices[LIMBS].clone(), plan.layout.matrix_len());
        let span = Span { buffer, start: 0, limbs, pitch, members };
        let pack = LimbPass::Pack;
        self.on_limbs(Pass::Limbs(pack), pack, &span, &[self.slot(slot).into(), 0_u32.into()])?;

        let stretches = plan.encoding.words / pack.stretch();
        assert!(packed + stretches as usize <= pitch);
        let mut tables = [0, stretches].map(|offset| 2 * packed as u32 + offset);
        for (pass, stride) in ScanPass::sequence(stretches) {
            let args = [tables[0], tables[1], stride].map(Into::into);
            self.on_limbs(Pass::Scan(pass), pack, &span, &args)?;
            tables.reverse();
        }
        Ok(span)
    }

    /// Sets the first members of a slot to numbers that are shorter than the modulus.
    pub fn load(&self, to: usize, span: &Span) -> Result<(), Error> {
        let numbers = [0, self.slots.plan.layout.slot_len() as u32, span.start as u32, 1];
        let args = [self.slot(to).into()].into_iter().chain(numbers.map(Arg::from));
        self.on_limbs(Pass::Limbs(LimbPass::Unpack), LimbPass::Unpack, span, &Vec::from_iter(args))
    }

    /// Moves the plan's later work to `queue`, which is on the same card.
    pub fn move_to(&mut self, queue: &Arc<Queue>) -> Result<(), Error> {
        let own = &mut self.slots.plan.queue;
        if !Arc::ptr_eq(own, queue) {
            own.finish()?;
            *own = Arc::clone(queue);
        }
        Ok(())
    }

    fn slot(&self, slot: usize) -> &Buffer<i64> {
        &self.slots.plan.slots[slot]
    }

    /// Runs a kernel that has the threads of `like` for each member of `span`.
    fn on_limbs(&self, pass: Pass, like: LimbPass, span: &Span, args: &[Arg]) -> Result<(), Error> {
        let plan = &self.slots.plan;
        let batch = [span.members as u32, span.pitch as u32];
        let numbers = like.batch_numbers(&plan.encoding, &plan.layout, 0, span.limbs, batch);
        let threads = span.members * (plan.encoding.words / like.stretch()) as usize;
        let (program, _) = plan.programs(pass).next().expect("`open` compiled it");
        let args = [&[(&span.buffer).into()], args, &numbers].concat();
        launch(&plan.queue, program, threads.div_ceil(THREADS as usize), &args)
    }

    /// Waits, and sets `limbs` to the lowest `count` of those that were settled last.
    pub fn read(&self, count: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let count = count.min(packed_lengths(&self.slots.plan.encoding)[0]);
        if limbs.capacity() < count {
            // Fresh pages need no zeroing, and the threads that fill them share their faults.
            *limbs = vec![0; count];
        }
        limbs.resize(count, 0);
        self.slots.plan.read_limbs(limbs)
    }

    /// Sets a slot to `count` of the limbs that were settled last, from the one numbered `first`.
    /// They must be fewer than the modulus has.
    pub fn take(&self, to: usize, first: usize, count: usize) -> Result<(), Error> {
        let buffer = self.slots.plan.matrices[LIMBS].clone();
        self.load(to, &Span { buffer, start: first, limbs: count, pitch: 0, members: 1 })
    }
}
