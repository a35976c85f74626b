//! The kernels of a plan, recorded from the shared arithmetic.

pub mod carry;
pub mod channel;
pub mod column_channels;
pub mod columns;
pub mod convolution;
pub mod halves;
pub mod handoff;
pub mod limbs;
pub mod linear;
pub mod rows;
pub mod scan;
pub mod table;
pub mod twiddles;
pub mod weights;

use residuum_lanes::record::{Element, Global, Gpu, Kernel, Val};

use self::columns::ColumnPass;
use self::limbs::LimbPass;
use self::rows::RowPass;
use self::scan::ScanPass;
use self::twiddles::Residues;
use super::layout::matrix::{Extent, GpuLayout};
use super::layout::tables::Tables;
use crate::arithmetic::channel::prime::Prime;
use crate::arithmetic::encoding::Encoding;

/// One trip over a plan's data, by one kernel or by one for each kind of channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Columns(ColumnPass),
    Rows(RowPass),
    Limbs(LimbPass),
    Scan(ScanPass),
}

impl GpuLayout {
    /// The passes that plain squarings and products take.
    pub fn plain_passes(&self) -> Vec<Pass> {
        let fused = (self.tuning.spin_limit > 0).then_some(ColumnPass::Fused);
        let columns = fused.into_iter().chain([ColumnPass::Forward, ColumnPass::Inverse]);
        let middle = self.has_middle().then_some([RowPass::MiddleForward, RowPass::MiddleInverse]);
        let rows =
            [RowPass::Multiply, RowPass::Square].into_iter().chain(middle.into_iter().flatten());
        let limbs = [LimbPass::Unpack, LimbPass::Pack].map(Pass::Limbs);
        columns.map(Pass::Columns).chain(rows.map(Pass::Rows)).chain(limbs).collect()
    }

    /// The further passes that sums, multipliers and kept transforms take.
    pub fn ring_passes(&self) -> Vec<Pass> {
        let fused = (self.tuning.spin_limit > 0).then_some(ColumnPass::FusedScaled);
        let columns = fused.into_iter().chain([ColumnPass::Sum]).map(Pass::Columns);
        let rows = [RowPass::MultiplyKept, RowPass::SquareSum, RowPass::Transform];
        columns.chain(rows.map(Pass::Rows)).collect()
    }
}

/// What a plan's kernels are specialised to.
pub struct KernelGenerator<'a> {
    pub encoding: &'a Encoding,
    pub layout: &'a GpuLayout,
    pub tables: &'a Tables,
    /// The encoding and tables of the other transform, if the plan is paired.
    pub paired: Option<(&'a Encoding, &'a Tables)>,
}

impl KernelGenerator<'_> {
    /// The kernels of a pass in their order, each with its blocks.
    pub fn kernels(&self, pass: Pass) -> Vec<(Kernel, u32)> {
        match pass {
            Pass::Columns(pass) => vec![self.column_kernel(pass)],
            Pass::Rows(pass) => self.row_kernels(pass).collect(),
            Pass::Limbs(pass) => vec![(pass.kernel(), pass.blocks(self.layout))],
            Pass::Scan(pass) => vec![(pass.kernel(), LimbPass::Pack.blocks(self.layout))],
        }
    }

    /// Declares the last parameter, the number of the launch's first block. Gives the member of the
    /// batch that this block works on, and the block's number among the `blocks` of that member.
    fn member(&self, blocks: u32) -> (Member, Val<u32>) {
        let block = Gpu.block() + Gpu.parameter::<u32>();
        match self.layout.tuning.batch {
            1 => (Member(0.into()), block),
            _ => (Member(block / blocks), block % blocks),
        }
    }

    /// The first row or tile of the slab. It is a parameter only if the matrix is split.
    fn slab_start(&self) -> Val<u32> {
        if self.layout.is_split() { Gpu.parameter() } else { 0.into() }
    }

    /// The twiddles of the prime `index`.
    fn residues(&self, tables: Global<u32>, index: Val<u32>, root: Val<u32>) -> Residues {
        let index = self.prime_index(index);
        let tables = tables.offset(index * self.tables.prime_stride + self.tables.primes);
        let prime = match index.constant() {
            Some(index) => Prime::new(Gpu, self.encoding.fields[index as usize].prime),
            None => Prime::from_words(Gpu, tables.load(0)),
        };
        let Tables { stored_twiddles, odd_constants, .. } = *self.tables;
        let (tree, leaf) = (self.encoding.tree(), self.encoding.leaf);
        Residues { prime, tables, stored_twiddles, odd_constants, tree, leaf, root }
    }

    /// The pairs of the prime `index` in a matrix, where the floats come first.
    fn stored_prime(&self, slab: Extent, matrix: Global<u32>, index: Val<u32>) -> Global<u32> {
        let (pairs, step) = (self.layout.stored_pairs(slab), self.layout.prime_step(slab));
        let floats = match self.encoding.engine.float_bytes() {
            8 => 2 * pairs,
            4 => step,
            _ => 0,
        };
        matrix.cast::<i64>().offset(self.prime_index(index) * step + floats).cast()
    }

    /// The index, as a constant if there is only one prime.
    fn prime_index(&self, index: Val<u32>) -> Val<u32> {
        if self.encoding.fields.len() == 1 { 0.into() } else { index }
    }
}

/// One residue of a batch. A buffer holds the members one after another.
#[derive(Clone, Copy)]
struct Member(Val<u32>);

impl Member {
    /// This member's part of a buffer that has `len` 64-bit words for each.
    fn of<E: Element>(self, buffer: Global<E>, len: usize) -> Global<E> {
        buffer.cast::<i64>().offset(self.0 * len as u32).cast()
    }
}
