//! `residuum selftest`: whether the devices compute correctly.

use residuum::Error;
use residuum::session::Check;
use serde_json::json;

use super::Result;
use super::console::Console;
use super::options::DeviceOptions;

#[derive(clap::Args)]
#[command(after_help = "With `--device auto`, the processor and every card are tested.")]
pub struct Args {
    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let (mut lines, mut listed, mut failed) = (Vec::new(), Vec::new(), 0);
    for (device, checks) in console.session("", &args.device.options())?.selftest()? {
        let errors = Vec::from_iter(checks.iter().filter_map(|check| check.error.as_ref()));
        lines.push(format!(
            "{device}: {} of {} plans passed",
            checks.len() - errors.len(),
            checks.len()
        ));
        lines.extend(errors.iter().map(|error| format!("  FAILED: {error}")));
        failed += errors.len();
        listed.extend(checks.iter().map(|Check { plan, kernels, error }| {
            json!({
                "device": device.label(), "plan": plan, "kernels": kernels, "passed": error.is_none(), "error": error,
            })
        }));
    }
    console.result(lines.join("\n"), &json!({ "passed": failed == 0, "checks": listed }))?;
    match failed {
        0 => Ok(()),
        _ => Err(Error::failed(format!("{failed} of {} plans failed", listed.len()))),
    }
}
