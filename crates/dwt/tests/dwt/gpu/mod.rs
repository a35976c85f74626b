//! The GPU's kernels and back ends.

mod compilers;
mod integers;
mod kernels;
mod slabs;

use residuum_dwt::arithmetic::encoding::Encoding;
use residuum_dwt::gpu::GpuLayout;
use residuum_dwt::gpu::kernels::{KernelGenerator, Pass};
use residuum_dwt::gpu::layout::tables::Tables;
use residuum_lanes::record::Kernel;

/// The kernels of some of a plan's passes.
fn kernels_of(encoding: &Encoding, layout: &GpuLayout, passes: &[Pass]) -> Vec<Kernel> {
    let generator = KernelGenerator {
        encoding,
        layout,
        tables: &Tables::build(encoding, layout).0,
        paired: None,
    };
    passes.iter().flat_map(|&pass| generator.kernels(pass)).map(|(kernel, _)| kernel).collect()
}
