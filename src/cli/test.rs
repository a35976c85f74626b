//! `residuum test`: any number, or a file of candidates.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ArgGroup;
use clap::builder::RangedU64ValueParser;
use residuum::Session;
use residuum::job::signals::StopSignal;
use residuum::job::{RoughTime, Settings, Speed};
use residuum::primality::number::{Candidates, Expression, List, Listed, Options, Residue};
use serde_json::json;

use super::console::{Console, joined};
use super::mersenne::arithmetic_fields;
use super::options::{DeviceOptions, RunOptions, ShardOptions};
use super::{Error, Result, numbers};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("input").required(true)), after_help = AFTER_HELP)]
pub struct Args {
    /// An expression in quotes, or the name of a file that holds one number
    #[arg(value_name = "N", group = "input", allow_negative_numbers = true)]
    #[arg(conflicts_with_all = ["shard", "merge", "side_by_side"])]
    number: Option<String>,

    /// Test each candidate of a NewPGen, ABC or ABCD file, or of a list; - for standard input
    #[arg(long, value_name = "F", group = "input")]
    file: Option<PathBuf>,

    /// Only time N squarings of 3 and print their residue; nothing is saved
    #[arg(long, value_name = "N", value_parser = numbers::count, conflicts_with_all = ["file", "residue"])]
    iterations: Option<u64>,

    /// Print the residue that llr, prst or genefer prints, or Fermat's to a base; quick skips the
    /// test of any number with a small divisor, and fermat never does
    #[arg(long, value_name = "KIND", default_value = "auto")]
    residue: Residue,

    /// How many of a file's candidates each device tests at a time [default: as many as fill it]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    side_by_side: Option<usize>,

    #[command(flatten)]
    shards: ShardOptions,

    /// The folder for checkpoints and results
    #[arg(long, default_value_os_t = Settings::default().dir)]
    dir: PathBuf,

    #[command(flatten)]
    device: DeviceOptions,

    #[command(flatten)]
    running: RunOptions,
}

const AFTER_HELP: &str = "\
Examples of N: \"3*2^20909+1\", \"(2^14479+1)/3\", \"1534^4096+1\", \"6380!+1\", \"23801#+1\", \
\"Phi(3,3*2^2057)\", F14.";

pub fn run(args: &Args, console: &Console) -> Result {
    match (&args.number, &args.file) {
        (Some(number), _) => args.test_number(&expression(number)?, console),
        (_, Some(file)) => args.test_file(file, console),
        (None, None) => unreachable!("clap requires an input"),
    }
}

/// The expression in an argument, or else in the file that it names.
fn expression(argument: &str) -> Result<Expression> {
    let path = Path::new(argument);
    match argument.parse() {
        Err(_) if argument == "-" || path.exists() => Expression::read(path),
        Err(error) if path.extension().is_some_and(is_word) => {
            Err(Error::invalid(format!("there is no file {argument}, and {error}")))
        }
        parsed => Ok(parsed?),
    }
}

fn is_word(text: &std::ffi::OsStr) -> bool {
    text.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic)
}

impl Args {
    fn open(&self, title: impl ToString, console: &Console) -> Result<Session> {
        console.stoppable_session(title, &self.running.options(&self.dir, self.device.options()))
    }

    fn test_number(&self, expression: &Expression, console: &Console) -> Result {
        // The title echoes the number as it was read, since a shell may have changed it.
        let mut session = self.open(format_args!("test {expression}"), console)?;
        let number = session.evaluate(expression)?;
        let Some(iterations) = self.iterations else {
            let verdict = session.test_number_with(number, self.residue)?;
            return console.result(&verdict, &joined([arithmetic_fields(None), json!(verdict)]));
        };

        let bits = number.bits();
        let probed = session.probe_number(number, iterations)?;
        let (res64, seconds) = (probed.res64, probed.seconds_per_iteration);
        let whole = seconds * bits as f64;
        let fields = json!({
            "number": expression.text(),
            "bits": bits,
            "iterations": iterations,
            "res64": res64,
            "us_per_iteration": seconds * 1e6,
            "estimated_seconds": whole,
        });
        let text = format!(
            "{expression} after {iterations} iterations: res64 {res64}, {}\nThe whole test: about {}",
            Speed(seconds),
            RoughTime(Duration::try_from_secs_f64(whole.ceil()).unwrap_or(Duration::MAX))
        );
        console.result(text, &joined([fields, arithmetic_fields(Some(&probed.arithmetic))]))
    }

    fn test_file(&self, file: &Path, console: &Console) -> Result {
        let candidates = Candidates::read(file)?;
        if candidates.look_wrapped() {
            let advice = "if they are the digits of one, leave out --file";
            console.note(format_args!("each line is read as a number of its own; {advice}"));
        }
        let options = Options { residue: self.residue, ..Options::default() };
        let mut list = List::new(candidates, options, self.shards.shard)?;
        list.side_by_side = self.side_by_side;
        let listed = match self.shards.merge {
            true => list.merge(&self.dir, &console.watcher(&list, StopSignal::never())),
            false => self.open(&list, console)?.test_list(list),
        };
        self.print_list(&listed?, console)
    }

    /// A line for each candidate, and one for them all.
    fn print_list(&self, Listed { verdicts, files }: &Listed, console: &Console) -> Result {
        let primes = Vec::from_iter(verdicts.iter().filter(|it| it.is_prime).map(|it| &it.number));
        let files = Vec::from_iter(files.iter().map(|file| file.display().to_string()));
        let shard = self.shards.shard.map(|shard| shard.to_string());
        let summary =
            json!({ "tested": verdicts.len(), "primes": primes, "shard": shard, "files": files });
        if let [verdict] = &verdicts[..] {
            return console.result(verdict, &joined([json!(verdict), summary]));
        }
        let mut output = String::new();
        for verdict in verdicts {
            output += &if console.json { json!(verdict).to_string() } else { verdict.to_string() };
            output.push('\n');
        }
        output += &match console.json {
            true => summary.to_string(),
            false => format!(
                "{} tested, {} prime or probably prime; the results are in {}",
                verdicts.len(),
                primes.len(),
                files.join(", ")
            ),
        };
        console.print(output)
    }
}
