//! The passes on a GPU: their kernels, recorded for one plan, and the launches that run them.

mod columns;
mod geometry;
mod handoff;
mod launches;
mod rows;
mod runs;
mod sweep;
mod tables;
mod tile;
mod tuning;
mod twiddles;

pub(crate) use geometry::Geometry;
pub(crate) use launches::GpuBackend;
use residuum_lanes::record::{Global, Gpu, Val};
use tables::Tables;
pub(crate) use tuning::{LEAF, Tuning};

use crate::encoding::Encoding;

/// What a plan's kernels are specialised to.
struct Design<'a> {
    encoding: &'a Encoding,
    geometry: &'a Geometry,
    tables: &'a Tables,
}

impl Design<'_> {
    /// The pairs of a prime channel in a transformed residue. The floats come first.
    fn prime_channel(&self, work: Global<u32>, index: Val<u32>) -> Global<u32> {
        let pairs = self.geometry.stored_pairs();
        let floats = if self.encoding.engine.has_float() { 2 * pairs } else { 0 };
        work.cast::<i64>().offset(index * pairs + floats).cast()
    }

    /// Waits for the previous kernel's results, where this one may have started before its end.
    ///
    /// The next kernel is released only afterwards, so it never overlaps the one before this.
    fn follow_predecessor(&self) {
        if self.geometry.tuning.overlap {
            Gpu.await_predecessor();
            Gpu.release_successor();
        }
    }
}
