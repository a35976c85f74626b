//! `residuum verify`: checks a PRP proof.

use std::path::PathBuf;

use residuum::mersenne::{Error, Proof};
use serde_json::json;

use super::console::Console;
use super::failure::{Failure, Result};
use super::options::{DeviceOptions, LoadOption};
use super::signals::StopSignal;
use super::test::{describe_answer, joined};
use super::watcher::Watcher;

#[derive(clap::Args)]
pub struct Args {
    /// A proof made by Residuum, PRPLL, Prime95 or another GIMPS program
    file: PathBuf,

    #[command(flatten)]
    load: LoadOption,

    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let proof = Proof::read(&args.file).map_err(|error| refuse(error, console))?;
    let watcher = &mut Watcher::new(proof.job(), console, StopSignal::install()?);
    let device = args.device.choose(&proof.workload(), watcher)?;
    let answer = proof
        .verify(&device, args.device.engine(), args.load.load, watcher)
        .map_err(|error| refuse(error, console))?;

    let (text, json) = describe_answer(proof.job().exponent(), &answer);
    let json = joined([json!({ "valid": true }), json, json!({ "power": proof.power() })]);
    console.result(format_args!("the proof is valid: {text}"), &json)
}

/// That a proof is invalid is a result as well as a failure.
fn refuse(error: Error, console: &Console) -> Failure {
    if let Error::InvalidProof { exponent, flaw } = &error {
        let json = json!({
            "valid": false,
            "exponent": exponent,
            "status": null,
            "res64": null,
            "reason": flaw.to_string(),
        });
        if let Err(failure) = console.result("the proof is invalid", &json) {
            return failure;
        }
    }
    error.into()
}
