//! `residuum verify`: checks a PRP proof.

use std::path::PathBuf;

use residuum::primality::{Proof, TestError};
use residuum::session::Options;
use serde_json::json;

use super::console::{Console, joined};
use super::mersenne::describe_answer;
use super::options::{DeviceOptions, LoadOption};
use super::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A proof made by Residuum, PRPLL, Prime95 or another GIMPS program
    file: PathBuf,

    /// Give the verdict on the cofactor that is left after dividing by these factors too
    #[arg(long, value_name = "F,...", value_delimiter = ',', value_parser = super::numbers::integer)]
    factors: Vec<residuum::UBig>,

    #[command(flatten)]
    load: LoadOption,

    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let proof = Proof::read(&args.file).map_err(|error| refuse(error.into(), console))?;
    let proof = proof.with_factors(&args.factors)?;
    let options = Options { load: args.load.load, ..args.device.options() };
    let answer = console.stoppable_session(proof.job(), &options)?.verify_proof(&proof);
    let answer = answer.map_err(|error| refuse(error, console))?;

    let (mut text, mut json) = describe_answer(proof.job().exponent(), &answer);
    if let Some(form) = proof.job().form() {
        text = answer.describe_number(&form.number.to_string());
        (json["number"], json["exponent"]) = (form.number.to_string().into(), form.number.n.into());
    }
    let json = joined([json!({ "valid": true }), json, json!({ "power": proof.power() })]);
    console.result(format_args!("the proof is valid: {text}"), &json)
}

/// An invalid proof is a result as well as a failure.
fn refuse(error: Error, console: &Console) -> Error {
    if let Some(TestError::InvalidProof { exponent, flaw }) = error.downcast_ref() {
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
    error
}
