//! Whether the devices compute correctly, and which plans are fastest on them.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::slice;
use std::time::{Duration, Instant};

use super::{Result, Session, devices};
use crate::dwt::{self, KernelCheck, Trial, Tuned};
use crate::primality::{Probe, Workload};
use crate::{Device, factor, ntt, primes};

/// Any device that can run an engine at all has a plan for this exponent.
const SMALL_EXPONENT: u64 = 521;

/// The self-test's verdict on one plan of one device.
#[derive(Clone, Debug)]
pub struct Check {
    /// What was run.
    pub plan: String,
    /// The plan's kernels, where they have names.
    pub kernels: Vec<String>,
    /// What went wrong, if anything.
    pub error: Option<String>,
}

impl Session {
    /// Runs every kernel against known answers, and gives each device's checks. With `auto` it tests
    /// the processor and every card; with an engine, only that engine.
    pub fn selftest(&self) -> Result<Vec<(Device, Vec<Check>)>> {
        let small = self.workload(SMALL_EXPONENT)?;
        let mut tested = Vec::new();
        // Named devices are tested once each, and then all together if they can share a transform.
        for device in
            self.named.iter().cloned().chain(Device::joined(self.named.clone()).ok().flatten())
        {
            if !tested.contains(&device) {
                small.plan(slice::from_ref(&device))?;
                tested.push(device);
            }
        }
        if tested.is_empty() {
            tested.push(Device::cpu(self.options.threads));
            small.plan(&tested)?;
            for device in devices().into_iter().skip(1) {
                let pass_over = |why: &dyn Display| {
                    self.relay.tell(format_args!("passed over {device}: {why}"), false)
                };
                match small.plan(slice::from_ref(&device)) {
                    Err(error) => pass_over(&error),
                    Ok(_) if matches!(&device, Device::Gpu(gpu) if gpu.is_processor) => {
                        pass_over(&"it is no card")
                    }
                    Ok(_) => tested.push(device),
                }
            }
        }
        Ok(tested.into_iter().map(|device| (device.clone(), self.check(&device))).collect())
    }

    fn check(&self, device: &Device) -> Vec<Check> {
        self.relay.tell(format_args!("testing {device}"), false);
        let mut checks = Vec::new();
        let mut add = |plan: String, kernels, error: Option<String>| {
            self.relay.tell(
                format_args!("  {:<7}{plan}", if error.is_some() { "FAILED" } else { "ok" }),
                false,
            );
            checks.push(Check { plan, kernels, error });
        };
        dwt::selftest(device, self.options.engine, |KernelCheck { plan, kernels, outcome }| {
            add(plan.to_string(), kernels, message(outcome));
            ControlFlow::Continue(())
        });
        if self.options.engine.is_none() && device.members().len() == 1 {
            let opened = factor::selftest(device, |method, bits, outcome| {
                add(format!("factoring by {method}, {bits} bits"), Vec::new(), message(outcome));
            });
            message(opened)
                .into_iter()
                .for_each(|it| add("factoring".to_owned(), Vec::new(), Some(it)));
            add("counting primes".to_owned(), Vec::new(), message(primes::selftest(device)));
            if matches!(device, Device::Gpu(_)) {
                let opened = dwt::Multiplier::new(device, &Default::default()).card().map(drop);
                add("sums and shifts of integers".to_owned(), Vec::new(), message(opened));
            }
            ntt::selftest(device, |plan, outcome| add(plan, Vec::new(), message(outcome)));
        }
        checks
    }

    /// Times the plans for each exponent on each named device, or on the one that a test would get,
    /// for up to `time_limit` each. The fastest are remembered for later runs.
    pub fn tune(
        &self,
        exponents: &[u64],
        time_limit: Duration,
    ) -> Result<Vec<(u64, Device, Tuned)>> {
        // Everything is planned first, so that bad input is refused at once.
        let mut tasks = Vec::new();
        for &exponent in exponents {
            let workload = self.workload(exponent)?;
            for device in
                self.timed_devices_for(|it| workload.estimate(it), Some(workload.trial()))?
            {
                workload.plan(slice::from_ref(&device))?;
                tasks.push((exponent, device));
            }
        }
        let note = |line: std::fmt::Arguments| self.relay.tell(line, false);
        let tune = |(exponent, device): (u64, Device)| {
            note(format_args!("tuning M{exponent} on {device}"));
            let start = Instant::now();
            let tuned =
                dwt::tune(&device, exponent, self.options.engine, |Trial { plan, outcome }| {
                    match outcome {
                        Ok(seconds) => note(format_args!("{:>12.2} µs  {plan:#}", 1e6 * seconds)),
                        Err(error) => {
                            note(format_args!("{:>15}  {plan:#}: {error}", "passed over"))
                        }
                    }
                    if start.elapsed() < time_limit {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                })?;
            note(format_args!("kept in {}", tuned.file.display()));
            Ok((exponent, device, tuned))
        };
        tasks.into_iter().map(tune).collect()
    }

    /// The arithmetic of a PRP test of this exponent, with the session's engine.
    fn workload(&self, exponent: u64) -> Result<Workload> {
        let mut probe = Probe::prp(exponent, 1)?;
        probe.options.engine = self.options.engine;
        Ok(probe.workload())
    }
}

fn message(outcome: Result<(), impl Display>) -> Option<String> {
    outcome.err().map(|error| error.to_string())
}
