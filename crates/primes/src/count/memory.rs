//! The memory that a count takes, known before any is allocated, and the parameters that fit.

use std::{iter, slice};

use residuum_device::Device;

use crate::gourdon::{Parameters, Run, Term, cube_root};
use crate::host::{gpus, spare_memory};
use crate::sieve::{Sieve, most_primes, root};
use crate::{Error, gpu};

/// Upper estimates, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// The memory of the host.
    pub host: u64,
    /// The memory of the GPU; 0 if there is none.
    pub gpu: u64,
    largest_buffer: u64,
    /// The part of `host` that serves all the devices of a count.
    tables: u64,
}

impl Memory {
    /// The needs of a count with these parameters on `device`.
    pub fn estimate(parameters: &Parameters, device: &Device) -> Self {
        if parameters.is_tiny() {
            return Self { host: 1 << 20, tables: 1 << 20, ..Self::default() };
        }
        let (y, z, end) = (parameters.y(), parameters.z(), Term::B.end(parameters));
        // Under 0.13 of all numbers up to 2^32 are in the first tier, and all are 5/3 of that.
        let composites = z * 22 / 100;
        let runs = most_primes(cube_root(parameters.x())) * size_of::<Run>() as u64;
        // A stage is 32 bytes, and has 16 in each of the count's fifteen or so tallies.
        let stages = most_primes(parameters.square_root().isqrt());
        let tables = 6 * composites + 4 * most_primes(y) + y / 15 + runs + 288 * stages;
        let tables = tables + u64::from(root(end)) / 30 + (4 << 20);
        match device {
            Device::Cpu(cpu) => {
                // B has two sieves, counts for one and a copy of the other. D has tallies waiting.
                let per_thread = 4 * Sieve::footprint(end) + 200 * stages + (2 << 20);
                Self { host: tables + cpu.threads as u64 * per_thread, tables, ..Self::default() }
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
        Self::check(parameters, devices, |needed| needed)
    }

    /// `padded` gives the bytes to ask of the host, from those that the count needs.
    fn check(
        parameters: &Parameters,
        devices: &[Device],
        padded: fn(u64) -> u64,
    ) -> Result<(), Error> {
        let (mut tables, mut own) = (0, 0);
        for device in devices {
            let memory = Self::estimate(parameters, device);
            (tables, own) = (memory.tables, own + memory.host - memory.tables);
            if let Device::Gpu(info) = device {
                Error::unless_fits(memory.gpu, info.memory_bytes, info)?;
                let place = format_args!("{info} in one buffer");
                Error::unless_fits(memory.largest_buffer, info.max_buffer_bytes, place)?;
            }
        }
        let needed = padded(tables + own);
        Error::unless_fits(needed, spare_memory(devices, needed), "the host")
    }
}

impl Parameters {
    /// The fastest parameters for `device` that fit its memory and the host's.
    pub fn tuned(x: u128, device: &Device) -> Result<Self, Error> {
        Self::tuned_together(x, slice::from_ref(device))
    }

    /// The fastest parameters that fit all the devices of one count. They suit a GPU if there is one.
    pub fn tuned_together(x: u128, devices: &[Device]) -> Result<Self, Error> {
        let best = gpus(devices).next().map_or(Self::for_host(x), |_| Self::for_shares(x))?;
        let candidates = || iter::successors(Some(best), Self::smaller);
        // The host may have a little less to spare when the count starts, or resumes.
        let is_roomy = |it: &Self| Memory::check(it, devices, |needed| needed + needed / 8).is_ok();
        // Smaller tables mean longer sieves, so the last candidate need not take the least.
        let needs = |it: &Self| {
            let each = devices.iter().map(|device| Memory::estimate(it, device));
            each.map(|memory| memory.host + memory.gpu).sum::<u64>()
        };
        let least = || candidates().min_by_key(needs).unwrap_or(best);
        let chosen = candidates().find(is_roomy).unwrap_or_else(least);
        Memory::check_together(&chosen, devices).map(|()| chosen)
    }
}
