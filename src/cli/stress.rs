//! `residuum stress`: the torture test.

use std::time::Duration;

use bytesize::ByteSize;
use residuum::job::RoughTime;
use residuum::primality::Stressed;
use serde_json::json;

use super::console::Console;
use super::options::DeviceOptions;
use super::{Error, Result, numbers};

#[derive(clap::Args)]
#[command(after_help = "Several devices, such as --device cpu,all, are loaded at the same time.")]
pub struct Args {
    /// How long to run: seconds, or a time such as 90m or 12h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = numbers::duration)]
    time_limit: Duration,

    /// The memory to test on each device [default: three quarters of it]
    #[arg(long, value_name = "SIZE", value_parser = numbers::size)]
    memory: Option<u64>,

    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let mut session = console.stoppable_session("stress", &args.device.options())?;
    let reports = session.stress(args.time_limit, args.memory)?;
    let (mut lines, mut devices) = (Vec::new(), Vec::new());
    for Stressed { device, errors, checks, squarings, memory_bytes } in &reports {
        let (time, memory) = (RoughTime(args.time_limit), ByteSize(*memory_bytes).display().si());
        lines.push(match errors.len() {
            0 => format!("{device} is stable: no error in {time}, with {squarings} squarings checked over {memory} of memory"),
            1 => format!("{device} is NOT stable: it made an error"),
            count => format!("{device} is NOT stable: it made {count} errors"),
        });
        lines.extend(errors.iter().map(|error| format!("  {error}")));
        devices.push(json!({
            "device": device.label(), "device_name": device.name(), "errors": errors,
            "checks": checks, "squarings": squarings, "memory_bytes": memory_bytes,
        }));
    }
    let errors: usize = reports.iter().map(|report| report.errors.len()).sum();
    let json = json!({ "passed": errors == 0, "errors": errors, "devices": devices });
    console.result(lines.join("\n"), &json)?;
    let advice = "the hardware computes wrongly; improve its cooling or lower its clocks, and run this again";
    if errors == 0 { Ok(()) } else { Err(Error::failed(advice)) }
}
