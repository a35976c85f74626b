//! What `prp` and `ll` share: their arguments, their running and their output.

use std::path::{Path, PathBuf};
use std::time::Duration;

use residuum::Session;
use residuum::job::{Settings, Speed};
use residuum::primality::{Answer, Arithmetic, Job, Options, Outcome, Probe, TestError};
use residuum::session::Outlook;
use serde_json::{Value, json};

use super::console::{Console, joined};
use super::options::{DeviceOptions, RunOptions};
use super::{Result, numbers, outlook};

#[derive(clap::Args)]
pub struct TestArgs {
    /// The exponent, such as 1257787, M1257787 or 1,257,787
    #[arg(value_name = "P", value_parser = numbers::exponent, allow_negative_numbers = true)]
    pub exponent: u64,

    /// Only time the first N iterations and print their residue; nothing is saved
    #[arg(long, value_name = "N", value_parser = numbers::count)]
    pub iterations: Option<u64>,

    /// The folder for checkpoints, answers and proofs
    #[arg(long, default_value_os_t = Settings::default().dir)]
    pub dir: PathBuf,

    #[command(flatten)]
    device: DeviceOptions,

    #[command(flatten)]
    running: RunOptions,
}

impl TestArgs {
    fn open(&self, title: impl ToString, console: &Console) -> Result<Session> {
        console.stoppable_session(title, &self.running.options(&self.dir, self.device.options()))
    }

    /// Runs the test, or answers without one if the exponent is not an odd prime.
    pub fn whole(
        &self,
        job: Result<Job, TestError>,
        options: Options,
        console: &Console,
    ) -> Result {
        let job = match job {
            Err(TestError::ExponentTwo) => return self.answer_at_once(None, console),
            Err(TestError::CompositeExponent { divisor, .. }) => {
                return self.answer_at_once(Some(divisor), console);
            }
            job => job?.with(options),
        };
        let (outcome, proof) = self.open(&job, console)?.test(job)?;
        print_outcome(&outcome, proof.as_deref(), console)
    }

    pub fn probe(
        &self,
        name: &str,
        mut probe: Probe,
        options: Options,
        console: &Console,
    ) -> Result {
        probe.options = options;
        let title = format!("{name} M{}", self.exponent);
        let probed = self.open(&title, console)?.probe(&probe)?;

        let (iterations, res64) = (probe.iterations(), probed.res64);
        let seconds = probed.seconds_per_iteration;
        let cost = probe.whole_test();
        let whole = Outlook {
            time: Duration::try_from_secs_f64(probe.whole_seconds(&probed)).ok(),
            disk_bytes: cost.disk_bytes(),
            ghz_days: cost.ghz_days(),
            ..Outlook::default()
        };
        let json = joined([
            outlook::fields(&whole),
            json!({
                "exponent": self.exponent,
                "iterations": iterations,
                "res64": res64,
                "us_per_iteration": seconds * 1e6,
            }),
            arithmetic_fields(Some(&probed.arithmetic)),
        ]);
        let manner = match cost.proof_power() {
            0 if cost.squarings() > cost.iterations => " with two chains".into(),
            0 => String::new(),
            power => format!(" with a proof of power {power}"),
        };
        let text = format!(
            "{title} after {iterations} iterations: res64 {res64}, {}\nThe whole test{manner}: {}",
            Speed(seconds),
            outlook::describe_with_end(&whole)
        );
        console.result(text, &json)
    }

    /// Prints the answer for P = 2, or for a P that has a `divisor`.
    fn answer_at_once(&self, divisor: Option<u64>, console: &Console) -> Result {
        // A device that is not there is an error even when it is not needed.
        self.device.named()?;
        let exponent = self.exponent;
        let divisor = divisor.map(|divisor| format!("2^{divisor} - 1"));
        let text = match &divisor {
            Some(divisor) => format!("M{exponent} is composite: it is divisible by {divisor}"),
            None => format!("M{exponent} is prime"),
        };
        let json = joined([
            json!({ "exponent": exponent, "status": status(divisor.is_none()), "res64": null }),
            json!({ "divisor": divisor }),
            arithmetic_fields(None),
        ]);
        console.result(text, &json)
    }
}

fn print_outcome(outcome: &Outcome, proof_path: Option<&Path>, console: &Console) -> Result {
    let (mut text, answer) = describe_answer(outcome.exponent, &outcome.answer);
    let mut json = joined([
        answer,
        arithmetic_fields(Some(&outcome.arithmetic)),
        json!({ "errors": outcome.errors, "seconds": outcome.elapsed.as_secs_f64() }),
    ]);
    if let Some(proof) = &outcome.proof {
        let path = proof_path.map(|path| path.display().to_string());
        text += &format!("\nproof of power {}, MD5 {}", proof.power, proof.md5);
        text.extend(path.iter().map(|path| format!(": {path}")));
        json["proof"] = json!({ "power": proof.power, "md5": proof.md5, "path": path });
    }
    console.result(text, &json)
}

/// An answer as a sentence and as JSON fields.
pub fn describe_answer(exponent: u64, answer: &Answer) -> (String, Value) {
    let is_prime = answer.is_prime() == Some(true);
    let mut json =
        json!({ "exponent": exponent, "status": status(is_prime), "res64": answer.res64() });
    match answer {
        Answer::Ll { shift, .. } => json["shift"] = json!(shift),
        Answer::Prp { factors, .. } if !factors.is_empty() => json["factors"] = json!(factors),
        _ => {}
    }
    (answer.describe(exponent), json)
}

fn status(is_prime: bool) -> &'static str {
    if is_prime { "P" } else { "C" }
}

/// The JSON fields that say what computed an answer.
pub fn arithmetic_fields(arithmetic: Option<&Arithmetic>) -> Value {
    json!({
        "engine": arithmetic.map(|it| &it.engine),
        "device": arithmetic.map(|it| &it.device),
        "device_name": arithmetic.map(|it| &it.device_name),
        "words": arithmetic.map(|it| it.words),
    })
}
