//! `residuum work`: runs the jobs of a GIMPS work file, and waits for more.

mod dry_run;
mod settings;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;
use residuum::gimps::scheduler::{self, FrontEnd, Request};
use residuum::gimps::{Folder, Volunteer};
use residuum::job::priority;
use residuum::job::signals::StopSignal;
use residuum::primality::{Chains, Options, ProofPower};
use serde_json::json;

pub use self::settings::configured;
use super::console::Console;
use super::options::{DeviceOptions, RunOptions};
use super::{Error, Result, ll, prp};

#[derive(clap::Args)]
#[command(
    after_help = "The file residuum.toml in the work folder can set the options too, with lines \
    such as `load = 80` and `device = \"cuda:1\"`. The command line overrules it."
)]
pub struct Args {
    /// The folder that holds the work file
    #[arg(long, default_value = ".")]
    dir: PathBuf,

    /// Use worktodo-N.txt and results-N.txt instead of worktodo.txt and results.txt
    #[arg(long, value_name = "N")]
    worker: Option<u32>,

    /// End when no job is left that can be run, instead of waiting for one
    #[arg(long)]
    once: bool,

    /// Say how each line is read and how long it will take, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// The power of PRP proofs: auto, from 1 to 15, or 0 for none
    #[arg(long, value_name = "N", default_value = "auto", value_parser = prp::proof_power)]
    proof_power: ProofPower,

    /// The chains of every LL test [default: 2 for Test= lines, and 1 for DoubleCheck= lines]
    #[arg(long, value_name = "1|2", value_parser = ll::chains)]
    chains: Option<Chains>,

    /// The most memory for a job's P-1 stage 2 or batch of curves, such as 12G [default: most of what is free]
    #[arg(long, value_name = "SIZE", value_parser = super::numbers::size)]
    memory: Option<u64>,

    /// The most tests that a device runs at a time [default: as many as do the most a day]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    side_by_side: Option<usize>,

    /// The PrimeNet user name to write into results
    #[arg(long, value_name = "NAME")]
    user: Option<String>,

    /// The computer's name to write into results
    #[arg(long, value_name = "NAME")]
    computer: Option<String>,

    /// Whether other programs get the processor first
    #[arg(long, default_value = "low")]
    priority: Priority,

    #[command(flatten)]
    device: DeviceOptions,

    #[command(flatten)]
    running: RunOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Priority {
    Low,
    Normal,
}

impl Args {
    /// What the scheduler is to do. Any time limit counts from this call.
    pub fn request(&self, folder: Folder) -> Request {
        let session = self.running.options(folder.dir(), self.device.options());
        let options = Options {
            engine: session.engine,
            proof: self.proof_power,
            chains: self.chains,
            ..Options::default()
        };
        let given = |name: &Option<String>| name.clone().filter(|name| !name.is_empty());
        let volunteer = Volunteer { user: given(&self.user), computer: given(&self.computer) };
        let (once, settings) = (self.once, session.settings());
        Request {
            folder,
            once,
            settings,
            devices: session.device,
            options,
            volunteer,
            memory: self.memory,
            side_by_side: self.side_by_side,
        }
    }
}

/// `command_line` is all that `args` were parsed from.
pub fn run(args: &Args, command_line: &[OsString], console: &Console) -> Result {
    require_folder(&args.dir)?;
    let folder = Folder::new(&args.dir, args.worker);
    let options = command_line.iter().skip(1).skip_while(|word| *word != "work").skip(1);
    let args = configured(&folder, options.cloned())?;
    let request = args.request(folder);
    if args.dry_run {
        return dry_run::run(&request, console);
    }
    if args.priority == Priority::Low
        && let Err(error) = priority::lower()
    {
        console.note(format_args!("warning: cannot lower the priority: {error}"));
    }

    let stop = StopSignal::install()?;
    let front_end = FrontEnd {
        watcher: &console.watcher("", StopSignal::never()),
        job_watcher: &|job, has_company| {
            // Jobs that run side by side would fight over the one bar.
            let mut console = console.clone();
            console.draws_bars &= !has_company;
            Box::new(console.watcher(job, StopSignal::never()))
        },
        result: &|sentence, json| console.print(if console.json { json } else { sentence }),
        is_stopping: &|| stop.is_raised(),
    };
    let summary = scheduler::run(&request, &front_end)?;
    if console.json {
        console.print(json!({ "results": summary.results, "lines_left": summary.lines_left }))?;
    }
    summary.verdict
}

/// A mistyped folder must not be created and then watched for ever.
pub fn require_folder(dir: &Path) -> Result {
    match dir.read_dir() {
        Ok(_) => Ok(()),
        Err(error) => {
            Err(Error::invalid(format!("cannot use {} as the work folder: {error}", dir.display())))
        }
    }
}
