//! `residuum tune`: finds a device's fastest plans, and has them remembered.

use std::time::Duration;

use residuum::dwt::{Plan, Tuned};
use serde_json::{Value, json};

use super::Result;
use super::console::Console;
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
    let tuned =
        console.session("", &args.device.options())?.tune(&args.exponents, args.time_limit)?;
    let (mut lines, mut listed) = (Vec::new(), Vec::new());
    for (exponent, device, Tuned { first_choice, best, .. }) in tuned {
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
