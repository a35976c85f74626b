//! `residuum prp`: the probable-prime test.

use residuum::UBig;
use residuum::primality::{Job, MAX_PROOF_POWER, Options, Probe, ProofPower};

use super::Result;
use super::console::Console;
use super::mersenne::TestArgs;
use super::numbers;

#[derive(clap::Args)]
pub struct Args {
    /// Test the cofactor that is left after dividing by these known factors
    #[arg(long, value_name = "F,...", value_delimiter = ',', value_parser = numbers::integer)]
    #[arg(conflicts_with = "iterations")]
    factors: Vec<UBig>,

    /// Write a proof to DIR/proof/P-N.proof. N is from 1 to 15, or auto
    #[arg(long, value_name = "N", value_parser = proof_power, conflicts_with = "iterations")]
    proof_power: Option<ProofPower>,

    #[command(flatten)]
    test: TestArgs,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let test = &args.test;
    let options = Options { proof: args.proof_power.unwrap_or_default(), ..Options::default() };
    match test.iterations {
        Some(count) => test.probe("PRP", Probe::prp(test.exponent, count)?, options, console),
        None => match Job::prp(test.exponent, args.factors.clone()) {
            // What the exponent alone says of the number, it does not say of a cofactor.
            Err(error) if !args.factors.is_empty() => Err(error.into()),
            job => {
                if !args.factors.is_empty() {
                    suggest_proof(test, console);
                }
                test.whole(job, options, console)
            }
        },
    }
}

/// Points to an earlier test's proof, which settles a cofactor with no new test.
fn suggest_proof(test: &TestArgs, console: &Console) {
    let folder = test.dir.join("proof");
    let mut paths =
        (1..=MAX_PROOF_POWER).map(|it| folder.join(format!("{}-{it}.proof", test.exponent)));
    if let Some(path) = paths.find(|path| path.exists()) {
        let path = path.display();
        console.note(format_args!(
            "`residuum verify {path} --factors F,...` gives this verdict far sooner"
        ));
    }
}

/// Reads the value of `--proof-power`.
pub fn proof_power(text: &str) -> Result<ProofPower, String> {
    match text.parse() {
        _ if text.eq_ignore_ascii_case("auto") => Ok(ProofPower::Auto),
        Ok(power @ ..=MAX_PROOF_POWER) => Ok(ProofPower::Exactly(power)),
        _ => Err(format!("write auto, a power from 1 to {MAX_PROOF_POWER}, or 0 for no proof")),
    }
}
