//! The kernels as a large card gets them, which no device here may be able to run.

use residuum_lanes::record::{Kernel, OpenClTarget, PtxTarget};
use residuum_lanes::testing::{compile_for_amd, run};

use super::hard_kernels;
use super::kernels::record;
use super::quotient::Divider;
use super::sizes::BlockSizes;

const H100: BlockSizes = BlockSizes {
    units: 132,
    sieve_threads: 1024,
    sieve_halves: 24_576,
    hard_halves: 8192,
    hard_resident: 660,
    leaves_per_launch: 1 << 31,
};

#[test]
fn kernels_assemble_without_spills() {
    let mut kernels = record(&H100, Divider::Wide, Divider::Wide);
    assert!(!kernels.iter().any(Kernel::uses_f64));
    kernels
        .extend(record(&H100, Divider::Float, Divider::Float).into_iter().filter(Kernel::uses_f64));
    for kernel in kernels {
        if kernel.name() == "hard_leaves" {
            assert_eq!(kernel.shared_bytes(), hard_kernels::shared_bytes(H100.hard_halves));
        }
        let ptx = kernel.to_ptx(PtxTarget { sm: 90, version: (8, 0) });
        run(&["ptxas"], "--warning-as-error --warn-on-spills -arch=sm_90 -o output", ptx);
    }
}

#[test]
fn kernels_compile_for_amd() {
    let radeon = BlockSizes { sieve_threads: 256, sieve_halves: 6144, hard_halves: 4096, ..H100 };
    for (chip, divider) in [("gfx906", Divider::Float), ("gfx1100", Divider::Wide)] {
        for kernel in record(&radeon, divider, divider) {
            assert!(kernel.shared_bytes() <= 32 << 10);
            compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), chip);
        }
    }
}
