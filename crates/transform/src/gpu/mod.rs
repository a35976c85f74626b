//! The passes on a GPU: their kernels, recorded for one plan, and the launches that run them.

mod assembly;
mod columns;
#[cfg(test)]
mod compiler_tests;
mod estimate;
mod exchange;
mod geometry;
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
mod tuning;
mod twiddles;
mod variants;

pub(crate) use geometry::Geometry;
pub(crate) use integers::IntegerBackend;
pub(crate) use joined::{Joined, JoinedBackend};
pub(crate) use launches::GpuBackend;
pub(crate) use streamed::{Streamed, StreamedBackend};

use geometry::Extent;
use residuum_lanes::record::{Global, Gpu, Shared, Val};
use residuum_passes::tile;
use sweep::Track;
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

    /// The track of the prime `index`. In a transformed residue the floats come first.
    fn prime_track(
        &self,
        slab: Extent,
        tables: Global<u32>,
        index: Val<u32>,
        root: Val<u32>,
        shared: Shared<u32>,
        operands: [Global<u32>; 2],
    ) -> Track<Residues> {
        let fields = &self.encoding.fields;
        let index = if fields.len() == 1 { 0.into() } else { index };
        let tables = tables.offset(index * self.tables.prime_stride + self.tables.primes);
        let prime = match index.constant() {
            Some(index) => Prime::new(Gpu, fields[index as usize].prime),
            None => Prime::from_words(Gpu, tables.load(0)),
        };
        let (pairs, step) = (self.geometry.stored_pairs(slab), self.geometry.prime_step(slab));
        let floats = if self.encoding.engine.has_float() { 2 * pairs } else { 0 };
        let [stored, other] =
            operands.map(|work| work.cast::<i64>().offset(index * step + floats).cast());
        Track {
            twiddles: Residues {
                prime,
                tables,
                stored_twiddles: self.tables.stored_twiddles,
                leaf: self.encoding.leaf,
                root,
            },
            shared,
            stored,
            other,
            defers: false,
        }
    }
}
