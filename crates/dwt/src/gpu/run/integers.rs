//! Integer products on a card that holds their plan whole. Only reading a result waits for the card.
//!
//! The plans are proved and the caller checks every result, so no round-off is read back.

use residuum_device::{CopyThreads, GpuInfo};

use super::device_plan::LIMBS;
use super::single::GpuBackend;
use crate::arithmetic::encoding::{Encoding, ROUNDOFF_LIMIT};
use crate::backend::{Instruction, Product, Sign};
use crate::error::Error;
use crate::gpu::kernels::Pass;
use crate::gpu::kernels::limbs::{LimbPass, packed_lengths};
use crate::gpu::kernels::scan::{SCAN_RADIX, ScanPass};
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
        let plan = &self.slots.plan;
        let [whole, packed] = packed_lengths(&plan.encoding);
        plan.pack(slot, 0, whole)?;

        let stretches = plan.encoding.words / LimbPass::Pack.stretch();
        assert!(packed + stretches as usize <= plan.matrices[LIMBS].len());
        let strides = std::iter::successors(Some(1), |stride| Some(stride * SCAN_RADIX));
        let scans = strides.take_while(|&stride| stride < stretches).map(|it| (ScanPass::Scan, it));
        let mut tables = [0, stretches].map(|offset| 2 * packed as u32 + offset);
        for (pass, stride) in
            [(ScanPass::Spill, 0)].into_iter().chain(scans).chain([(ScanPass::Carry, 0)])
        {
            let args = [tables[0], tables[1], stride].map(Into::into);
            plan.on_limbs(Pass::Scan(pass), LimbPass::Pack, &args, whole)?;
            tables.reverse();
        }
        Ok(())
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
        self.slots.plan.unpack(to, 0, Some(first), count)
    }
}
