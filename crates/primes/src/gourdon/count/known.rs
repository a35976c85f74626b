//! Known answers, which a GPU must reproduce before it is trusted with a count.

use std::ops::ControlFlow;
use std::time::Instant;

use residuum_device::{Device, GpuInfo};

use super::{Count, count};
use crate::Error;
use crate::gourdon::{Leaves, Parameters};
use crate::gpu::{GpuWorker, Kernels};
use crate::sieving::Host;

/// An x at which every term has leaves of every kind, and its π(x).
const KNOWN: (u128, u128) = (1 << 36, 2_874_398_515);

/// The kernels for a count, once they have reproduced a known one.
pub fn proved_kernels(
    gpu: &GpuInfo,
    parameters: &Parameters,
    host: Host,
) -> Result<Kernels, Error> {
    let kernels = Kernels::open(gpu, parameters)?;
    let mut count = Count::new(Parameters::for_shares(KNOWN.0)?);
    let leaves = Leaves::new(count.parameters, host);
    let (profiles, worker) = (count.prepare(&leaves, host), GpuWorker::new(&kernels, &leaves)?);
    let observe = &mut |_: &Count, _| ControlFlow::Continue(());
    count.sweep(&profiles, &mut [Box::new(worker)], (Instant::now(), 0.0), observe)?;
    expect_known(Count::merge(&[count]).ok(), gpu).map(|()| kernels)
}

fn expect_known(found: Option<u128>, device: &impl ToString) -> Result<(), Error> {
    let wrong = || Error::KnownAnswer { device: device.to_string(), what: "a count" };
    (found == Some(KNOWN.1)).then_some(()).ok_or_else(wrong)
}

/// Runs every kernel that `device` would use against known answers.
pub fn selftest(device: &Device) -> Result<(), Error> {
    expect_known(Some(count(KNOWN.0, device)?), device)?;
    // This far out the sieve has large primes. The first prime past 2^44 is 2^44 + 7.
    let found = crate::count_between(1 << 44..=(1 << 44) + 7, device)?;
    let wrong = || Error::KnownAnswer { device: device.to_string(), what: "a sieve" };
    (found == 1).then_some(()).ok_or_else(wrong)
}
