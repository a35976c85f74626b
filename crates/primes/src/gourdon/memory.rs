//! The memory that a count takes, known before any is allocated.

use residuum_device::{Cpu, Device};

use super::parameters::cube_root;
use super::{Parameters, Run, Term};
use crate::cpu::Sieve;
use crate::{Error, gpu, sieving};

/// Upper estimates, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    /// On the host.
    pub host: u64,
    /// On the GPU; 0 if there is none.
    pub gpu: u64,
    largest_buffer: u64,
    /// The part of `host` that several devices share.
    tables: u64,
}

/// At least π(n): Rosser and Schoenfeld's bound is 1.26·n/ln n, or 1.82·n/log₂ n.
fn most_primes(n: u64) -> u64 {
    2 * n / u64::from(n.max(2).ilog2())
}

impl Memory {
    /// For a count with these parameters on `device`.
    pub fn estimate(parameters: &Parameters, device: &Device) -> Self {
        if parameters.is_tiny() {
            return Self { host: 1 << 20, gpu: 0, largest_buffer: 0, tables: 1 << 20 };
        }
        let (y, z, end) = (parameters.y(), parameters.z(), Term::B.end(parameters));
        // Under 0.13 of all numbers up to 2^32 are in the first tier, and all are 5/3 of that.
        let composites = z * 22 / 100;
        let runs = most_primes(cube_root(parameters.x())) * size_of::<Run>() as u64;
        let stages = most_primes(parameters.square_root().isqrt());
        let tables = 6 * composites + 4 * most_primes(y) + y / 15 + runs + 64 * stages;
        let tables = tables + u64::from(sieving::root(end)) / 30 + (4 << 20);
        match device {
            Device::Cpu(cpu) => {
                // B has two sieves, counts for one and a copy of the other. D has tallies waiting.
                let per_thread = 4 * Sieve::footprint(end) + 160 * stages + (2 << 20);
                let host = tables + cpu.threads as u64 * per_thread;
                Self { host, gpu: 0, largest_buffer: 0, tables }
            }
            Device::Gpu(info) => Self {
                host: tables + y / 15 + (64 << 20),
                gpu: tables + gpu::working_bytes(info, end),
                largest_buffer: (4 * composites).max(runs),
                tables,
            },
        }
    }

    /// Refuses a count that would not fit each of `devices`, or the host of them all.
    pub fn check_together(parameters: &Parameters, devices: &[Device]) -> Result<(), Error> {
        let each: Vec<_> =
            devices.iter().map(|device| Self::estimate(parameters, device)).collect();
        let own: u64 = each.iter().map(|memory| memory.host - memory.tables).sum();
        let check = |(memory, device): (&Self, _)| {
            Self { host: memory.tables + own, ..*memory }.check(device)
        };
        each.iter().zip(devices).try_for_each(check)
    }

    /// Refuses a count that would not fit `device` and its host.
    pub fn check(&self, device: &Device) -> Result<(), Error> {
        let fits =
            |place: &dyn Fn() -> String, needed: u64, available: u64| match needed <= available {
                true => Ok(()),
                false => Err(Error::Memory { place: place(), needed, available }),
            };
        let host = |cpu: &Cpu| fits(&|| "the host".to_owned(), self.host, cpu.memory_bytes);
        match device {
            Device::Cpu(cpu) => host(cpu),
            Device::Gpu(info) => {
                fits(&|| info.to_string(), self.gpu, info.memory_bytes)?;
                let one_buffer = || format!("{info} in one buffer");
                fits(&one_buffer, self.largest_buffer, info.max_buffer_bytes)?;
                fits(&|| "the host".to_owned(), self.host, Device::cpu(None).memory_bytes())
            }
        }
    }
}
