//! Each kernel as a card gets it, which no device here may be able to run.

use residuum_lanes::record::{Kernel, OpenClTarget, PtxTarget};
use residuum_lanes::testing::{compile_for_amd, run};

use crate::gpu::{BlockShape, KernelSpec, anchor_kernel, span_kernel};
use crate::sieve::Sieve;
use crate::{Method, Search};

const H100: BlockShape = BlockShape {
    threads: 512,
    blocks_per_unit: 2,
    segment_words: 28_416,
    depth: 8,
    region_segments: 83,
    span_regions: 4,
    queues: 1,
};

fn record(method: Method, shape: BlockShape, is_straight: bool) -> Kernel {
    let level = Search::bits(140_000_041, 75, 76).unwrap().levels().next().unwrap();
    let sieve = Sieve::for_level(&level, 256, &mut None);
    // Deep kernels have all the code of the others.
    let (patterned, is_deep) = (sieve.patterned(), is_straight);
    KernelSpec { method, ladder: method.ladder(&level), is_straight, is_deep, shape, patterned }
        .record()
}

#[test]
fn kernels_assemble_without_spills() {
    for method in Method::ALL {
        let kernel = record(method, H100, true);
        assert_eq!(kernel.uses_f64(), matches!(method, Method::Mixed | Method::Fp64));
        let ptx = kernel.to_ptx(PtxTarget { sm: 90, version: (8, 0) });
        run(&["ptxas"], "--warning-as-error --warn-on-spills -arch=sm_90 -o output", ptx);
    }
}

#[test]
fn kernels_compile_for_amd() {
    let radeon = BlockShape { threads: 256, segment_words: 7680, ..H100 };
    for (chip, is_straight) in [("gfx906", false), ("gfx1100", true)] {
        let testers = Method::ALL.map(|method| record(method, radeon, is_straight));
        for kernel in testers.into_iter().chain([anchor_kernel(), span_kernel(radeon)]) {
            compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), chip);
        }
    }
}
