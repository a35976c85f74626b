//! Known answers, which a GPU must reproduce before it is trusted with a count.

use std::ops::ControlFlow;

use residuum_device::{Device, GpuInfo};

use super::audit::Auditor;
use super::run::prepare;
use super::sweep::Sweeper;
use super::{Count, count};
use crate::Error;
use crate::gourdon::{Leaves, Parameters};
use crate::gpu::{GpuWorker, Kernels};
use crate::host::Host;
use crate::range::count_between;

/// An x at which every term has leaves of every kind, and its π(x).
const KNOWN: (u128, u128) = (1 << 36, 2_874_398_515);

/// The kernels for a count, once they have reproduced a known one.
pub fn proved_kernels(
    gpu: &GpuInfo,
    parameters: &Parameters,
    host: &Host,
) -> Result<Kernels, Error> {
    let kernels = Kernels::for_count(gpu, parameters)?;
    let mut count = Count::new(Parameters::for_shares(KNOWN.0)?);
    let leaves = &Leaves::new(count.parameters(), host);
    let sweeper =
        Sweeper { leaves, profiles: &prepare(&mut count, leaves, host)?, host, rest: 0.0 };
    let worker = Auditor::on_gpu(GpuWorker::new(kernels.clone(), leaves, host)?, gpu);
    sweeper.run(&mut count, &mut [worker], &mut |_, _| ControlFlow::Continue(()))?;
    Error::unless_known(Count::merge(&[count]).ok() == Some(KNOWN.1), gpu, "a count")?;
    Ok(kernels)
}

/// Runs every kernel that `device` would use against known answers.
pub fn selftest(device: &Device) -> Result<(), Error> {
    Error::unless_known(count(KNOWN.0, device)? == KNOWN.1, device, "a count")?;
    // This far out the sieve has large primes. The first prime past 2^44 is 2^44 + 7.
    Error::unless_known(count_between(1 << 44..=(1 << 44) + 7, device)? == 1, device, "a sieve")
}
