//! `residuum tune`: finds a device's fastest plans, and has them remembered.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use residuum::mersenne::{Probe, Silent};
use residuum::transform::{Plan, Trial, Tuned, tune};
use serde_json::{Value, json};

use super::console::Console;
use super::failure::Result;
use super::numbers;
use super::options::DeviceOptions;

#[derive(clap::Args)]
pub struct Args {
    /// The exponents to tune for. Others that take the same lengths gain too
    #[arg(value_name = "P", default_value = "136279841", value_parser = numbers::exponent)]
    #[arg(allow_negative_numbers = true)]
    exponents: Vec<u64>,

    /// Keep what was found after this long on each exponent and device
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = numbers::duration)]
    time_limit: Duration,

    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    // Everything is planned first, so that bad input is refused at once.
    let (named, mut tasks) = (args.device.each_named()?, Vec::new());
    for &exponent in &args.exponents {
        let workload = Probe::prp(exponent, 1)?.workload();
        let devices = match &named[..] {
            [] => vec![args.device.choose(&workload, &mut Silent)?],
            named => named.to_vec(),
        };
        for device in devices {
            workload.plan(&device, args.device.engine())?;
            tasks.push((exponent, device));
        }
    }

    let (mut lines, mut listed) = (Vec::new(), Vec::new());
    for (exponent, device) in tasks {
        console.note(format_args!("tuning M{exponent} on {device}"));
        let start = Instant::now();
        residuum_job::watchdog::set_time_limit(Some(args.time_limit));
        let report = |Trial { plan, outcome }: &Trial| {
            match outcome {
                Ok(seconds) => console.note(format_args!("{:>12.2} µs  {plan:#}", 1e6 * seconds)),
                Err(error) => {
                    console.note(format_args!("{:>15}  {plan:#}: {error}", "passed over"))
                }
            }
            if start.elapsed() < args.time_limit {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let Tuned { first_choice, best, file } =
            tune(&device, exponent, args.device.engine(), report)?;
        console.note(format_args!("kept in {}", file.display()));
        lines.push(format!(
            "M{exponent} on {device}: {:.2} µs an iteration, from {:.2} untuned, with {}",
            1e6 * best.1,
            1e6 * first_choice.1,
            best.0
        ));
        listed.push(json!({
            "exponent": exponent,
            "device": device.label(),
            "first_choice": to_json(&first_choice),
            "best": to_json(&best),
        }));
    }
    console.result(lines.join("\n"), &json!({ "tuned": listed }))
}

fn to_json((plan, seconds): &(Plan, f64)) -> Value {
    json!({
        "engine": plan.engine().name(),
        "words": plan.words(),
        "plan": format!("{plan:#}"),
        "us_per_iteration": 1e6 * seconds,
    })
}
