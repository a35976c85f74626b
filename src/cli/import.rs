//! `residuum import`: takes over the unfinished tests of PRPLL or Prime95.

use std::path::PathBuf;

use residuum::job::Settings;
use residuum::primality::import::Taken;
use residuum::session::{Imports, Options};
use serde_json::json;

use super::console::Console;
use super::options::DeviceOptions;
use super::{Error, Result};

#[derive(clap::Args)]
#[command(
    after_help = "The other program's files are only read. Stop that program first. `prp` and \
    `ll` continue the tests with the same --dir, and so does `work` in the folder above it."
)]
pub struct Args {
    /// The other program's folder, or one of its save files
    path: PathBuf,

    /// The folder for checkpoints, answers and proofs
    #[arg(long, default_value_os_t = Settings::default().dir)]
    dir: PathBuf,

    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let options = Options { dir: Some(args.dir.clone()), ..args.device.options() };
    let Imports { tests, unusable } =
        console.stoppable_session("import", &options)?.import(&args.path)?;
    let (mut lines, mut imported, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    for (job, taken) in &tests {
        lines.push(format!("{job}: {taken}"));
        let (kind, exponent) = (job.kind(), job.exponent());
        let factors = Vec::from_iter(job.factors().iter().map(ToString::to_string));
        match taken {
            Taken::Imported { save, proof_power } => imported.push(json!({
                "kind": kind, "exponent": exponent, "iteration": save.iteration, "factors": factors,
                "proof_power": proof_power, "program": save.peer.name(), "file": save.path.display().to_string(),
            })),
            _ => skipped.push(json!({ "kind": kind, "exponent": exponent, "reason": taken.to_string() })),
        }
    }
    let files = unusable
        .iter()
        .map(|it| json!({ "file": it.path.display().to_string(), "reason": it.reason }));
    skipped.extend(files);
    if console.json || !lines.is_empty() {
        console.result(lines.join("\n"), &json!({ "imported": imported, "skipped": skipped }))?;
    }
    let path = args.path.display();
    if tests.is_empty() {
        Err(Error::invalid(format!(
            "{path} holds no PRP or LL save of PRPLL or Prime95 that can be read"
        )))
    } else if tests.iter().any(|(_, taken)| *taken == Taken::Nothing) {
        Err(Error::failed(format!("a test in {path} has no sound save")))
    } else {
        Ok(())
    }
}
