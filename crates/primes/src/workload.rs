//! Rough times, good enough to choose a device by.

use residuum_device::Device;

use crate::{Error, Parameters, gpu};

/// Some work, as far as its time depends on it.
#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// π(x).
    Count(u128),
    /// Counting by sieve the primes among this many numbers.
    Sieve(u64),
}

impl Workload {
    /// About how long the work takes on `device`, or why it cannot be done there.
    pub fn seconds(self, device: &Device) -> Result<f64, Error> {
        let threads = match device {
            Device::Cpu(cpu) => cpu.threads as f64,
            Device::Gpu(info) => {
                gpu::check_suitable(info)?;
                gpu::threads_worth(info)
            }
        };
        let of_one_thread = match self {
            Self::Count(x) => {
                Parameters::tuned(x, device)?;
                // Each factor of ten takes about four times as long.
                (x as f64 / 2.5e15).powf(0.61)
            }
            Self::Sieve(numbers) => numbers as f64 / 8e9,
        };
        Ok(of_one_thread / threads)
    }
}
