//! Each kernel as a card gets it, which no device here may be able to run.

use residuum_lanes::record::{Kernel, OpenClTarget, PtxTarget};
use residuum_lanes::testing::{compile_for_amd, run};

use crate::gpu::{BlockShape, KernelSpec, anchor_kernel};
use crate::sieve::Sieve;
use crate::{Method, Search};

const H100: BlockShape =
    BlockShape { threads: 512, blocks_per_unit: 2, segment_words: 28_416, depth: 8, queues: 1 };

fn record(method: Method, shape: BlockShape, is_straight: bool) -> Kernel {
    let level = Search::bits(140_000_041, 75, 76).unwrap().levels().next().unwrap();
    let sieve = Sieve::for_level(&level, 256, &mut None);
    let patterned = sieve.patterned();
    KernelSpec { method, ladder: method.ladder(&level), is_straight, shape, patterned }.record()
}

#[test]
fn kernels_assemble_without_spills() {
    for method in Method::ALL {
        let kernel = record(method, H100, true);
        assert_eq!(kernel.uses_f64(), matches!(method, Method::Mixed | Method::Fp64));
        let ptx = kernel.to_ptx(PtxTarget { sm: 90, version: (8, 0) });
        let options = "--warning-as-error --warn-on-spills -arch=sm_90 -o output";
        let listing = run(&["ptxas"], options, ptx).and_then(|code| run(&["nvdisasm"], "-c", code));
        // ptxas 13.0 folds (−a >> n) + b into this instruction, which an H100 computes otherwise.
        let is_miscompiled = |line: &&str| line.contains("LEA.HI") && line.contains(", -R");
        let listing = String::from_utf8(listing.unwrap_or_default()).unwrap();
        assert_eq!(listing.lines().find(is_miscompiled), None, "{method}");
    }
}

#[test]
fn kernels_compile_for_amd() {
    let radeon = BlockShape { threads: 256, segment_words: 7680, ..H100 };
    for (chip, is_straight) in [("gfx906", false), ("gfx1100", true)] {
        let testers = Method::ALL.map(|method| record(method, radeon, is_straight));
        for kernel in testers.into_iter().chain([anchor_kernel()]) {
            compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), chip);
        }
    }
}
