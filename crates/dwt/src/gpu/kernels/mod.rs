//! The kernels of a plan, recorded from the shared arithmetic.

pub mod carry;
pub mod channel;
pub mod column_channels;
pub mod columns;
pub mod halves;
pub mod handoff;
pub mod limbs;
pub mod rows;
pub mod scan;
pub mod twiddles;
pub mod weights;

use residuum_lanes::record::{Global, Gpu, Val};

use self::twiddles::Residues;
use super::layout::matrix::{Extent, GpuLayout};
use super::layout::tables::Tables;
use crate::arithmetic::channel::prime::Prime;
use crate::arithmetic::encoding::Encoding;

/// What a plan's kernels are specialised to.
pub struct KernelGenerator<'a> {
    pub encoding: &'a Encoding,
    pub layout: &'a GpuLayout,
    pub tables: &'a Tables,
}

impl KernelGenerator<'_> {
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
        let (stored_twiddles, leaf) = (self.tables.stored_twiddles, self.encoding.leaf);
        Residues { prime, tables, stored_twiddles, leaf, root }
    }

    /// The pairs of the prime `index` in a matrix, where the floats come first.
    fn stored_prime(&self, slab: Extent, work: Global<u32>, index: Val<u32>) -> Global<u32> {
        let (pairs, step) = (self.layout.stored_pairs(slab), self.layout.prime_step(slab));
        let floats = if self.encoding.engine.has_float() { 2 * pairs } else { 0 };
        work.cast::<i64>().offset(self.prime_index(index) * step + floats).cast()
    }

    /// The index, as a constant if there is only one prime.
    fn prime_index(&self, index: Val<u32>) -> Val<u32> {
        if self.encoding.fields.len() == 1 { 0.into() } else { index }
    }
}
