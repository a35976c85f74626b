//! `residuum selftest`: whether the devices compute correctly.

use std::ops::ControlFlow;

use residuum::device::discover;
use residuum::transform::{KernelCheck, Plan, selftest};
use residuum::{Device, Engine, RingOptions, factor, ntt, primes};
use serde_json::{Value, json};

use super::console::Console;
use super::failure::{Failure, Result};
use super::options::DeviceOptions;

/// Any device that can run an engine at all has a plan for this exponent.
const SMALL_EXPONENT: u64 = 521;

#[derive(clap::Args)]
#[command(after_help = "With `--device auto`, the processor and every card are tested.")]
pub struct Args {
    #[command(flatten)]
    device: DeviceOptions,
}

/// The verdict on one plan of one device.
struct Check {
    device: String,
    plan: String,
    kernels: Vec<String>,
    error: Option<String>,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let engine = args.device.engine();
    let devices = match args.device.each_named()? {
        named if named.is_empty() => every_device(args.device.threads(), engine, console)?,
        named => alone_and_joined(named),
    };
    devices.iter().try_for_each(|device| can_run(device, engine))?;

    let mut checks = Vec::new();
    for device in &devices {
        console.note(format_args!("testing {device}"));
        selftest(device, engine, |KernelCheck { plan, kernels, outcome }| {
            let error = outcome.err().map(|error| error.to_string());
            console
                .note(format_args!("  {:<7}{plan}", if error.is_some() { "FAILED" } else { "ok" }));
            checks.push(Check { device: device.label(), plan: plan.to_string(), kernels, error });
            ControlFlow::Continue(())
        });
        let is_joined = matches!(device, Device::Gpu(gpu) if !gpu.partners.is_empty());
        if engine.is_none() && !is_joined {
            check_other_work(device, console, &mut checks);
        }
    }

    let summary: Vec<_> = devices.iter().map(|device| summarise(device, &checks)).collect();
    let failed = checks.iter().filter(|check| check.error.is_some()).count();
    let listed: Vec<_> = checks.iter().map(to_json).collect();
    console.result(summary.join("\n"), &json!({ "passed": failed == 0, "checks": listed }))?;
    match failed {
        0 => Ok(()),
        _ => Err(Failure::Failed(format!("{failed} of {} plans failed", checks.len()))),
    }
}

/// Factoring, counting primes and the public transform.
fn check_other_work(device: &Device, console: &Console, checks: &mut Vec<Check>) {
    let mut add = |plan: String, error: Option<String>| {
        console.note(format_args!("  {:<7}{plan}", if error.is_some() { "FAILED" } else { "ok" }));
        checks.push(Check { device: device.label(), plan, kernels: Vec::new(), error });
    };
    let report = |method, bits, outcome: Result<(), factor::Error>| {
        add(format!("factoring by {method}, {bits} bits"), outcome.err().map(|it| it.to_string()));
    };
    if let Err(error) = factor::selftest(device, report) {
        add("factoring".to_owned(), Some(error.to_string()));
    }
    add("counting primes".to_owned(), primes::selftest(device).err().map(|it| it.to_string()));
    ntt::selftest(device, |plan, verdict| add(plan, verdict.err().map(|it| it.to_string())));
}

fn can_run(device: &Device, engine: Option<Engine>) -> Result<(), residuum::transform::Error> {
    Plan::choose(device, SMALL_EXPONENT, &RingOptions { engine, ..Default::default() }).map(drop)
}

/// Each of these once, and then all of them sharing a transform, if they can.
fn alone_and_joined(named: Vec<Device>) -> Vec<Device> {
    let joined = Device::joined(named.clone()).ok().flatten();
    let mut devices = Vec::new();
    for device in named.into_iter().chain(joined) {
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    devices
}

/// The processor, and each card through each driver that reaches it.
fn every_device(
    threads: Option<usize>,
    engine: Option<Engine>,
    to: &Console,
) -> Result<Vec<Device>> {
    let mut devices = vec![Device::cpu(threads)];
    for gpu in discover().gpus {
        let (is_card, device) = (!gpu.is_processor, Device::Gpu(gpu));
        match can_run(&device, engine) {
            Ok(()) if is_card => devices.push(device),
            Ok(()) => to.note(format_args!("passed over {device}: it is no card")),
            Err(error) => to.note(format_args!("passed over {device}: {error}")),
        }
    }
    Ok(devices)
}

fn summarise(device: &Device, checks: &[Check]) -> String {
    let checks: Vec<_> = checks.iter().filter(|check| check.device == device.label()).collect();
    let errors: Vec<_> = checks.iter().filter_map(|check| check.error.as_ref()).collect();
    let mut text =
        format!("{device}: {} of {} plans passed", checks.len() - errors.len(), checks.len());
    text.extend(errors.iter().map(|error| format!("\n  FAILED: {error}")));
    text
}

fn to_json(check: &Check) -> Value {
    json!({
        "device": check.device,
        "plan": check.plan,
        "kernels": check.kernels,
        "passed": check.error.is_none(),
        "error": check.error,
    })
}
