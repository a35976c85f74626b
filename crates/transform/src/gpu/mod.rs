//! The passes on a GPU: their kernels, recorded for one plan, and the launches that run them.

mod assembly;
mod columns;
#[cfg(test)]
mod compiler_tests;
mod estimate;
mod exchange;
mod geometry;
mod halves;
mod handoff;
mod integers;
mod joined;
mod launches;
mod limbs;
mod rows;
mod runs;
mod settle;
mod shares;
mod split;
#[cfg(test)]
mod split_tests;
mod station;
mod streamed;
mod sweep;
mod tables;
#[cfg(test)]
mod tests;
mod tracks;
mod tuning;
mod twiddles;
mod variants;

pub(crate) use geometry::Geometry;
pub(crate) use integers::IntegerBackend;
pub(crate) use joined::{Joined, JoinedBackend};
pub(crate) use launches::GpuBackend;
pub(crate) use streamed::{Streamed, StreamedBackend};

use geometry::Extent;
use residuum_lanes::record::{Global, Gpu, Val};
use residuum_passes::tile;
use tables::Tables;
pub(crate) use tuning::{LEAF, Tuning};
use twiddles::Residues;

use crate::channel::prime::Prime;
use crate::encoding::Encoding;

/// What a plan's kernels are specialised to.
struct Design<'a> {
    encoding: &'a Encoding,
    geometry: &'a Geometry,
    tables: &'a Tables,
}

impl Design<'_> {
    /// The first row or tile of the slab. Only the kernels of a split take it, as a parameter.
    fn slab_start(&self) -> Val<u32> {
        if self.geometry.is_split() { Gpu.parameter() } else { 0.into() }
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

    /// Its pairs in a transformed residue, where the floats come first.
    fn stored_prime(&self, slab: Extent, work: Global<u32>, index: Val<u32>) -> Global<u32> {
        let (pairs, step) = (self.geometry.stored_pairs(slab), self.geometry.prime_step(slab));
        let floats = if self.encoding.engine.has_float() { 2 * pairs } else { 0 };
        work.cast::<i64>().offset(self.prime_index(index) * step + floats).cast()
    }

    /// A lone prime's is a constant.
    fn prime_index(&self, index: Val<u32>) -> Val<u32> {
        if self.encoding.fields.len() == 1 { 0.into() } else { index }
    }
}
