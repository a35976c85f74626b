//! Counts and lists against published values, another sieve and a primality test.

mod counts;
mod jobs;
mod ranges;

use residuum_device::Device;
use residuum_device::testing::gpus;

fn cpu() -> Device {
    Device::cpu(Some(3))
}

/// The processor, then every GPU.
fn devices() -> Vec<Device> {
    [cpu()].into_iter().chain(gpus().into_iter().map(Device::Gpu)).collect()
}
