//! Support for the tests of this workspace.

pub mod cards;

use std::io::{self, Write};
use std::{env, thread};

use crate::error::Fault;
use crate::open_gpu::OpenGpu;
use crate::{GpuInfo, discover};

/// Every GPU device here. With none, the calling test is reported as skipped.
///
/// # Panics
///
/// If there is none and `RESIDUUM_REQUIRE_TOOLS` is set.
pub fn gpus() -> Vec<GpuInfo> {
    let found = discover();
    if found.gpus.is_empty() {
        let why = found.problems.join("; ");
        assert!(env::var_os("RESIDUUM_REQUIRE_TOOLS").is_none(), "no device to test on: {why}");
        let test = thread::current();
        // The test harness would swallow `eprintln!`.
        let _ = writeln!(io::stderr(), "skipped {}: {why}", test.name().unwrap_or("a test"));
    }
    found.gpus
}

/// Fails this context of a device for good, as work that runs out of memory under way does. No
/// other test may use it.
///
/// # Panics
///
/// If it cannot be opened.
pub fn exhaust(gpu: &GpuInfo) {
    let device = OpenGpu::open(gpu).expect("the context opens");
    device.fail(device.error(Fault::OutOfMemory("a test has taken it".to_owned())));
}
