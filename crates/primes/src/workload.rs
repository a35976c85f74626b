//! Rough times, good enough to choose a device by.

use std::time::Instant;

use residuum_device::Device;

use crate::{Error, Parameters, count, gpu};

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

/// How many times as long as its estimate a long count takes on `device`, by timing short ones.
pub(crate) fn measured_slowdown(device: &Device) -> Result<f64, Error> {
    slowdown(|x| {
        let began = Instant::now();
        count(x, device)?;
        Ok([began.elapsed().as_secs_f64(), Workload::Count(x).seconds(device)?])
    })
}

/// `time` gives the seconds that a count took, and its estimate. Start-up is the same for all counts,
/// so the gain from one to the next is compared.
fn slowdown(mut time: impl FnMut(u128) -> Result<[f64; 2], Error>) -> Result<f64, Error> {
    const LEAST_GAIN_SECONDS: f64 = 0.25;
    // A first count may compile kernels, so each is done twice.
    let mut best = |x| time(x).and_then(|[first, _]| time(x).map(|[it, of]| [it.min(first), of]));
    let mut x = 1_000_000_000_000;
    let mut before = best(x)?;
    loop {
        x *= 10;
        let now = best(x)?;
        let [gain, estimated] = [now[0] - before[0], now[1] - before[1]];
        if gain >= LEAST_GAIN_SECONDS {
            return Ok(gain / estimated);
        }
        before = now;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn start_up_and_compiling_do_not_count_as_slowness() {
        let mut last = 0;
        let time = |x: u128| {
            let compiling = if std::mem::replace(&mut last, x) == x { 0.0 } else { 9.0 };
            let estimate = (x as f64).sqrt() * 1e-9;
            Ok([compiling + 0.7 + 3.0 * estimate, estimate])
        };
        assert!((super::slowdown(time).unwrap() - 3.0).abs() < 1e-9);
    }
}
