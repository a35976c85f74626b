//! `residuum pm1` and `residuum ecm`.

use std::path::PathBuf;

use residuum::UBig;
use residuum::factor::smooth::{Form, Job, Method, Options};
use residuum::job::Settings;
use serde_json::json;

use super::console::{Console, joined};
use super::options::{DeviceOptions, RunOptions};
use super::{Result, numbers};

#[derive(clap::Args)]
pub struct Pm1Args {
    /// Stage 1's bound, from 2 [default: the one that saves the most time]
    #[arg(long, value_name = "B", value_parser = numbers::count)]
    b1: Option<u64>,

    /// Stage 2's bound; B1 for no stage 2 [default: the one that saves the most time]
    #[arg(long, value_name = "B", value_parser = numbers::count)]
    b2: Option<u64>,

    /// Where stage 2 begins, if an earlier run with this B1 has covered the primes up to there
    #[arg(long, value_name = "B", value_parser = numbers::count, requires_all = ["b1", "b2"])]
    b2_start: Option<u64>,

    /// There is no factor below 2^N [default: as far as is usual for the number]
    #[arg(long, value_name = "N")]
    bits_done: Option<f64>,

    /// How many primality tests a factor would save [default: 1]
    #[arg(long, value_name = "N")]
    tests_saved: Option<f64>,

    /// Keep the finished stage 1 under --dir, for later runs with greater bounds to start from
    #[arg(long)]
    keep_stage1: bool,

    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
pub struct EcmArgs {
    /// Stage 1's bound: 50000, 250000, 1e6 and 3e6 suit factors of 25, 30, 35 and 40 digits
    #[arg(long, value_name = "B", value_parser = numbers::count)]
    b1: u64,

    /// Stage 2's bound; B1 for no stage 2 [default: 100 times B1]
    #[arg(long, value_name = "B", value_parser = numbers::count)]
    b2: Option<u64>,

    /// How many curves to try; the first factor ends the run
    #[arg(long, value_name = "N", default_value = "1", value_parser = numbers::count)]
    curves: u64,

    /// Take Suyama's curves for S, S + 1 and so on, instead of random ones
    #[arg(long, value_name = "S", value_parser = numbers::count)]
    sigma: Option<u64>,

    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
struct Shared {
    /// The exponent, an odd prime; or another number, such as F12, "3*2^1030+1" or "2^1000-1"
    #[arg(value_name = "P", value_parser = number, allow_negative_numbers = true)]
    number: Number,

    /// Known factors, which are not reported again
    #[arg(long, value_name = "F,...", value_delimiter = ',', value_parser = numbers::integer)]
    factors: Vec<UBig>,

    /// The most memory for stage 2 and for a batch of curves, such as 12G [default: most of what is free]
    #[arg(long, value_name = "SIZE", value_parser = numbers::size)]
    memory: Option<u64>,

    /// The folder for checkpoints and answers
    #[arg(long, default_value_os_t = Settings::default().dir)]
    dir: PathBuf,

    #[command(flatten)]
    device: DeviceOptions,

    #[command(flatten)]
    running: RunOptions,
}

#[derive(Clone, Copy)]
enum Number {
    Exponent(u64),
    Form(Form),
}

fn number(text: &str) -> Result<Number, String> {
    let name = text.replace(' ', "");
    match numbers::exponent(text) {
        Err(error) if name.contains(['^', '!', '#']) || name.starts_with(['F', 'f']) => {
            Form::named(&name).map(Number::Form).ok_or_else(|| {
                format!("it is not k*b^n+c in plain digits, and as an exponent, {error}")
            })
        }
        exponent => exponent.map(Number::Exponent),
    }
}

pub fn pm1(args: &Pm1Args, console: &Console) -> Result {
    let Pm1Args { b1, b2, b2_start, bits_done, tests_saved, keep_stage1, .. } = *args;
    let options =
        Options { b1, b2, b2_start, bits_done, tests_saved, keep_stage1, ..Options::default() };
    args.shared.run(Method::Pm1, options, console)
}

pub fn ecm(args: &EcmArgs, console: &Console) -> Result {
    let EcmArgs { b1, b2, curves, sigma, .. } = *args;
    let options = Options { b1: Some(b1), b2, ..Options::default() };
    args.shared.run(Method::Ecm { curves, sigma }, options, console)
}

impl Shared {
    fn run(&self, method: Method, options: Options, console: &Console) -> Result {
        let (known_factors, memory, engine) =
            (self.factors.clone(), self.memory, self.device.engine);
        let options = Options { known_factors, memory, engine, ..options };
        let job = match self.number {
            Number::Exponent(exponent) => Job::new(exponent, method, options),
            Number::Form(form) => Job::of_form(form, method, options),
        }?;
        let session = self.running.options(&self.dir, self.device.options());
        let answer = console.stoppable_session(&job, &session)?.run(&job)?;
        let both = json!({
            "exponent": job.form().mersenne_exponent(),
            "number": job.form().to_string(),
            "factors": Vec::from_iter(answer.factors.iter().map(UBig::to_string)),
            "stage": answer.stage(),
            "b1": answer.b1,
            "b2": answer.b2,
            "seconds": answer.elapsed.as_secs_f64(),
            "errors": answer.errors,
        });
        let own = match method {
            Method::Pm1 => json!({ "probability": answer.probability }),
            _ => json!({ "curves": answer.curves, "sigma": answer.sigma.map(|it| it.to_string()) }),
        };
        console.result(answer.describe(&job), &joined([both, own]))
    }
}
