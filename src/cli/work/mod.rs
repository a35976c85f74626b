//! `residuum work`: runs the jobs of a GIMPS work file, and waits for more.

mod dry_run;

use std::path::{Path, PathBuf};

use residuum::gimps::Folder;
use residuum::gimps::scheduler::{self, FrontEnd, Request};
use residuum::job::signals::StopSignal;
use residuum::primality::{Chains, Options, ProofPower};
use serde_json::json;

use super::console::Console;
use super::options::{DeviceOptions, RunOptions};
use super::{Error, Result, ll, prp};

#[derive(clap::Args)]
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

    /// Say how each line is read, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// The power of PRP proofs: auto, from 1 to 15, or 0 for none
    #[arg(long, value_name = "N", default_value = "auto", value_parser = prp::proof_power)]
    proof_power: ProofPower,

    /// The chains of every LL test [default: 2 for Test= lines, and 1 for DoubleCheck= lines]
    #[arg(long, value_name = "1|2", value_parser = ll::chains)]
    chains: Option<Chains>,

    #[command(flatten)]
    device: DeviceOptions,

    #[command(flatten)]
    running: RunOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    require_folder(&args.dir)?;
    let folder = Folder::new(&args.dir, args.worker);
    if args.dry_run {
        return dry_run::run(&folder, console);
    }
    let session = args.running.options(&args.dir, args.device.options());
    let options = Options {
        engine: session.engine,
        proof: args.proof_power,
        chains: args.chains,
        ..Options::default()
    };
    let request = Request {
        folder,
        once: args.once,
        settings: session.settings(),
        devices: session.device,
        options,
    };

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
