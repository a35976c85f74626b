//! A run of a count: it makes the tables, sweeps the terms, and starts again after a fault.

use std::ops::ControlFlow;
use std::time::Instant;
use std::{panic, thread};

use residuum_device::Device;

use super::Count;
use super::audit::{self, Auditor};
use super::known::proved_kernels;
use super::state::{Started, Sweep};
use super::sweep::Sweeper;
use crate::cpu::CpuWorker;
use crate::gourdon::{Leaves, Parameters, Profile, Term, phi0, sigma};
use crate::gpu::GpuWorker;
use crate::host::{Host, gpus};
use crate::range::count_on_host;
use crate::{Error, Fault};

/// A run gives up after this many faults with no checked work between them.
const MOST_FAULTS: u32 = 3;

pub type Observe<'a> = dyn FnMut(&Count, Term) -> ControlFlow<()> + 'a;

/// Finishes `count` on `devices`, or with none on the host.
pub fn to_the_end(
    count: &mut Count,
    host: &Host,
    devices: &[Device],
    rest: f64,
    observe: &mut Observe,
) -> Result<(), Error> {
    retrying(count, observe, &mut |count, observe| attempt(count, host, devices, rest, observe))
}

/// Repeats `attempt` for as long as it ends in a fault that redoing the work may cure.
pub fn retrying(
    count: &mut Count,
    observe: &mut Observe,
    attempt: &mut dyn FnMut(&mut Count, &mut Observe) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut faults, mut stuck_at) = (0, None);
    loop {
        let fault = match attempt(count, observe) {
            Err(Error::Faulty(fault)) => fault,
            ended => return ended,
        };
        let next = count.0.get().next_work();
        faults = if next == stuck_at { faults + 1 } else { 1 };
        let mut is_hopeless = faults == MOST_FAULTS;
        if let Fault::Audit { device, .. } = &fault {
            audit::distrust(device);
            // A fault in the sample stands for many outside it. After the first, no piece is outside.
            match count.0.get().has_failed_audit() {
                true => is_hopeless = true,
                false => count.0.update(|state| state.started = None),
            }
        }
        count.0.update(|state| state.faults.push(fault.clone()));
        if is_hopeless {
            return Err(Error::Faulty(fault));
        } else if observe(count, next.as_ref().map_or(Term::A, |next| next.0)).is_break() {
            return Err(Error::Stopped);
        }
        stuck_at = next;
    }
}

fn attempt(
    count: &mut Count,
    host: &Host,
    devices: &[Device],
    rest: f64,
    observe: &mut Observe,
) -> Result<(), Error> {
    let (began, parameters) = (Instant::now(), count.parameters());
    if parameters.is_tiny() {
        let closed = count_on_host(0..=parameters.x() as u64, host).into();
        let started = Started { closed, preparing: began.elapsed(), ..Started::default() };
        count.0.update(|state| state.started = Some(started.clone()));
        return Ok(());
    }
    // A driver takes as long to start as the tables do to make.
    let (kernels, leaves, profiles) = thread::scope(|scope| {
        let open = |gpu| scope.spawn(move || proved_kernels(gpu, &parameters, host));
        let opening: Vec<_> = gpus(devices).map(open).collect();
        let leaves = Leaves::new(parameters, host);
        let profiles = prepare(count, &leaves, host);
        let opened = opening.into_iter().map(|thread| thread.join());
        let opened = opened.map(|it| it.unwrap_or_else(|payload| panic::resume_unwind(payload)));
        (opened.collect::<Result<Vec<_>, _>>(), leaves, profiles)
    });
    let mut workers = Vec::new();
    for (kernels, gpu) in kernels?.into_iter().zip(gpus(devices)) {
        workers.push(Auditor::on_gpu(GpuWorker::new(kernels, &leaves, host)?, gpu));
    }
    if workers.len() < devices.len().max(1) {
        workers.extend((0..host.threads).map(|_| Auditor::on_host(CpuWorker(&leaves))));
    }
    let preparing = began.elapsed();
    count.update(|started| started.preparing += preparing);
    Sweeper { leaves: &leaves, profiles: &profiles?, host, rest }.run(count, &mut workers, observe)
}

/// Finds where each term's work lies; and on a count's first run, the light terms and its share.
pub fn prepare(count: &mut Count, leaves: &Leaves, host: &Host) -> Result<[Profile; 4], Error> {
    let profiles = Term::ALL.map(|term| Profile::new(leaves, term));
    if count.0.get().started.is_none() {
        let mut of_root = Count::new(Parameters::for_host(leaves.parameters.x().isqrt())?);
        to_the_end(&mut of_root, host, &[], 0.0, &mut |_, _| ControlFlow::Continue(()))?;
        let closed = phi0(leaves, host) + sigma(leaves, Count::merge(&[of_root])? as u64);
        let (index, shares) = count.place();
        let sweeps = profiles.iter().map(|profile| profile.share(index, shares));
        let sweeps = sweeps.map(|left| Sweep { start: left.start, left, ..Sweep::default() });
        let started = Started { closed, sweeps: sweeps.collect(), ..Started::default() };
        leaves.check(host)?;
        count.0.update(|state| state.started = Some(started.clone()));
    }
    Ok(profiles)
}
