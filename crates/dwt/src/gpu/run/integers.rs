//! Integer products on a card that holds their plan whole. Only reading a result waits for the card.
//!
//! The plans are proved and the caller checks every result, so no round-off is read back.

use residuum_device::{Arg, CopyThreads, GpuInfo, Program};
use residuum_lanes::Number;
use residuum_lanes::record::{Gpu, Kernel};

use super::single::GpuBackend;
use crate::arithmetic::encoding::{Encoding, ROUNDOFF_LIMIT};
use crate::error::Error;
use crate::gpu::kernels::limbs::{LimbPass, THREADS, packed_lengths, shifting_kernel};
use crate::gpu::kernels::scan::{SCAN_RADIX, ScanPass};
use crate::gpu::layout::matrix::GpuLayout;

pub struct IntegerBackend {
    pub slots: GpuBackend,
    /// By [`ScanPass`].
    settling: Vec<Program>,
    /// The kernels of [`add`](Self::add) and [`take`](Self::take), once a chain has needed them.
    linking: Vec<Program>,
}

pub fn linking_kernels() -> [Kernel; 2] {
    let add = Kernel::record("slots_add", THREADS, 1, |_| {
        let (sum, term) = (Gpu.buffer::<i64>(), Gpu.input::<i64>());
        let [len, first_block] = [(); 2].map(|()| Gpu.parameter::<u32>());
        let at = (Gpu.block() + first_block) * THREADS + Gpu.thread();
        Gpu.when(at.less(len), || {
            let [[a], [b]] = [sum, term].map(|slot| slot.offset(at).load(0));
            sum.offset(at).store(0, [a.plus(b)]);
        });
    });
    [add, shifting_kernel()]
}

impl IntegerBackend {
    /// The exponent is a multiple of 64.
    pub fn open(
        encoding: &Encoding,
        layout: &GpuLayout,
        gpu: &GpuInfo,
        copy_threads: &CopyThreads,
    ) -> Result<Self, Error> {
        assert!(encoding.modulus.bits().is_multiple_of(64) && encoding.is_proved());
        // Only a run of squarings has a use for the fused kernel, which is the slowest to compile.
        let mut layout = layout.clone();
        layout.tuning.spin_limit = 0;
        let slots = GpuBackend::open(encoding, &layout, gpu, ROUNDOFF_LIMIT)?;
        let plan = slots.plan();
        plan.queue.copy_on(copy_threads);
        plan.start_list(&[None])?;
        let settling = plan.queue.compile(&ScanPass::ALL.map(ScanPass::kernel))?;
        Ok(Self { slots, settling, linking: Vec::new() })
    }

    /// Sets a slot to the product of two others, which may be the same.
    pub fn multiply(&self, to: usize, factors: [usize; 2]) -> Result<(), Error> {
        self.slots.launch_product(to, &factors[usize::from(factors[0] == factors[1])..])
    }

    /// Makes the limbs of a slot's residue, which last until the next product or write.
    pub fn settle(&self, slot: usize) -> Result<(), Error> {
        let plan = self.slots.plan();
        let [whole, packed] = packed_lengths(&plan.encoding);
        plan.convert(LimbPass::Pack, self.slots.slot(slot), whole)?;

        let stretches = plan.encoding.words / LimbPass::Pack.stretch();
        assert!(packed + stretches as usize <= plan.work[1].len());
        let strides = std::iter::successors(Some(1), |stride| Some(stride * SCAN_RADIX));
        let scans = strides.take_while(|&stride| stride < stretches).map(|it| (ScanPass::Scan, it));
        let mut tables = [0, stretches].map(|offset| 2 * packed as u32 + offset);
        for (pass, stride) in
            [(ScanPass::Spill, 0)].into_iter().chain(scans).chain([(ScanPass::Carry, 0)])
        {
            let args = [(&plan.work[1]).into(), tables[0].into(), tables[1].into(), stride.into()];
            self.launch(&self.settling[pass as usize], LimbPass::Pack, &args, whole)?;
            tables.reverse();
        }
        Ok(())
    }

    /// Waits, and sets `limbs` to the lowest `count` of those that were settled last.
    pub fn read(&self, count: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let plan = self.slots.plan();
        let count = count.min(packed_lengths(&plan.encoding)[0]);
        if limbs.capacity() < count {
            // Fresh pages need no zeroing, and the threads that fill them share their faults.
            *limbs = vec![0; count];
        }
        limbs.resize(count, 0);
        Ok(plan.queue.read(&plan.work[1], 0, bytemuck::cast_slice_mut(limbs))?)
    }

    /// Makes [`add`](Self::add) and [`take`](Self::take) ready.
    pub fn allow_chains(&mut self) -> Result<(), Error> {
        if self.linking.is_empty() {
            self.linking = self.slots.plan().queue.compile(&linking_kernels())?;
        }
        Ok(())
    }

    /// Adds one slot to another. The sum can be settled, but its digits are too large for a product.
    pub fn add(&self, to: usize, term: usize) -> Result<(), Error> {
        let (plan, [to, term]) = (self.slots.plan(), [to, term].map(|it| self.slots.slot(it)));
        let (len, program) = (to.len() as u32, &self.linking[0]);
        let args = [to.into(), term.into(), len.into()];
        plan.run(&plan.spread(program, len.div_ceil(THREADS), &args))
    }

    /// Sets a slot to `count` of the limbs that were settled last, from the one numbered `first`.
    /// They must be fewer than the modulus has.
    pub fn take(&self, to: usize, first: usize, count: usize) -> Result<(), Error> {
        let (plan, slot) = (self.slots.plan(), self.slots.slot(to));
        plan.queue.clear(slot)?;
        let args = [(&plan.work[1]).into(), slot.into(), (first as u32).into()];
        self.launch(&self.linking[1], LimbPass::Unpack, &args, count)
    }

    /// Runs a kernel that has the blocks of a pass, and takes its numbers after `args`.
    fn launch(
        &self,
        program: &Program,
        like: LimbPass,
        args: &[Arg],
        count: usize,
    ) -> Result<(), Error> {
        let plan = self.slots.plan();
        let numbers = like.numbers(&plan.encoding, &plan.layout, 0, count);
        let blocks = like.blocks(&plan.layout);
        plan.run(&plan.spread(program, blocks, &[args, &numbers].concat()))
    }
}
