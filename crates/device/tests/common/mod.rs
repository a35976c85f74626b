//! A kernel for the tests to run.

use residuum_lanes::record::Kernel;

pub const THREADS: u32 = 32;

/// Takes a buffer and `addend`, and replaces each x by `factor` × x + `addend`.
pub fn affine(factor: u32) -> Kernel {
    Kernel::record("affine", THREADS, 1, |gpu| {
        let data = gpu.buffer::<u32>().offset(gpu.block() * THREADS + gpu.thread());
        let addend = gpu.parameter::<u32>();
        gpu.release_successor();
        gpu.await_predecessor();
        let [x] = data.load(0);
        data.store(0, [x * factor + addend]);
    })
}
