//! `residuum status`: how each job in a folder is doing. It changes nothing and waits for no lock.

mod herald;
mod single;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use residuum::gimps::{self, Assignment, Folder, Progress};
use serde_json::{Value, json};

pub use self::herald::Herald;
pub use self::single::Entry;
use super::console::Console;
use super::failure::{Failure, Result};
use super::test::joined;
use super::watcher::{factoring_speed, rough_duration, speed};
use super::work::{obstacle, require_folder};

const SILENCE_WORTH_MENTIONING: Duration = Duration::from_secs(60);

/// Progress is published soon, and then less often, to spare a disk months of small writes.
pub fn publishing_interval(started: Instant) -> Duration {
    (started.elapsed() / 8).clamp(Duration::from_millis(400), Duration::from_secs(10))
}

#[derive(clap::Args)]
pub struct Args {
    /// The folder of `work`, or the --dir of `prp`, `ll`, `factor` and `count-primes`
    #[arg(long, default_value = ".")]
    dir: PathBuf,

    /// Show this worker alone
    #[arg(long, value_name = "N")]
    worker: Option<u32>,
}

/// What is printed, in both forms.
#[derive(Default)]
struct Report {
    lines: Vec<String>,
    workers: Vec<Value>,
    jobs: Vec<Value>,
    /// The state folders of the jobs in the work files.
    queued: Vec<PathBuf>,
}

pub fn run(args: &Args, console: &Console) -> Result {
    require_folder(&args.dir)?;
    let mut report = Report::default();
    let unqueued = report.fill(args).map_err(|error| Failure::Failed(error.to_string()))?;
    if report.lines.is_empty() {
        report.lines.push(format!("There is no work file or job in {}.", args.dir.display()));
    }
    let json = json!({ "workers": report.workers, "jobs": report.jobs, "unqueued": unqueued });
    console.result(report.lines.join("\n"), &json)
}

impl Report {
    /// Returns the state folders that no work file refers to.
    fn fill(&mut self, args: &Args) -> Result<Vec<String>, gimps::Error> {
        for folder in Folder::all_in(&args.dir)? {
            if args.worker.is_none() || args.worker == folder.worker() {
                self.add_worker(&folder)?;
            }
        }
        if args.worker.is_some() {
            return Ok(Vec::new());
        }
        let folder = Folder::new(&args.dir, None);
        for dir in [folder.dir(), &folder.state_dir()] {
            self.add_single_jobs(dir);
        }
        let unqueued = folder.job_dirs()?.into_iter().filter(|dir| !self.queued.contains(dir));
        let unqueued: Vec<_> = unqueued.map(|dir| dir.display().to_string()).collect();
        if !unqueued.is_empty() {
            self.lines
                .push("In no work file; delete these unless their lines will come back:".into());
            self.lines.extend(unqueued.iter().map(|dir| format!("  {dir}")));
        }
        Ok(unqueued)
    }

    fn add_worker(&mut self, folder: &Folder) -> Result<(), gimps::Error> {
        let (file, is_running) = (folder.work_file().display().to_string(), folder.is_running());
        let work = folder.read_work()?;
        let activity = if is_running { "a worker is running" } else { "no worker is running" };
        self.lines.push(format!("{file}: {activity}"));
        let is_finishing = folder.is_finishing()?;
        if is_finishing {
            let log = folder.log_file();
            self.lines
                .push(format!("  a finished job has yet to be put away; see {}", log.display()));
        }
        self.workers.push(json!({
            "worker": folder.worker(), "work_file": file, "running": is_running, "finishing": is_finishing,
        }));

        let queue = Vec::from_iter(work.queue());
        for &(line, job) in &queue {
            let state = folder.job_dir(job);
            // A worker runs the first of equal lines.
            let is_first =
                || !queue.iter().any(|&(earlier, other)| earlier < line && other.is_same_work(job));
            let (text, fields) =
                describe_job(folder, job, is_running && folder.is_claimed(job) && is_first());
            self.lines.push(format!("  {job}: {text}"));
            let (kind, aid) = (job.keyword.name(), job.aid.map(|aid| aid.to_string()));
            let name = json!({ "worker": folder.worker(), "line": line, "kind": kind, "exponent": job.exponent, "aid": aid });
            self.jobs.push(joined([name, fields]));
            self.queued.push(state);
        }
        let others =
            work.lines().filter(|line| line.reading != gimps::Reading::Note).count() - queue.len();
        if others > 0 {
            self.lines
                .push(format!("  lines that are no jobs: {others}; `work --dry-run` says why"));
        } else if queue.is_empty() {
            self.lines.push("  no jobs".into());
        }
        Ok(())
    }

    /// The jobs that single commands keep under `dir`.
    fn add_single_jobs(&mut self, dir: &Path) {
        let mut folders: Vec<_> =
            dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        folders.sort();
        for (line, json) in folders.iter().filter_map(|folder| single::find(folder)) {
            self.lines.push(line);
            self.jobs.push(json);
        }
    }
}

fn describe_job(folder: &Folder, job: &Assignment, is_running: bool) -> (String, Value) {
    let Some(progress) = folder.progress(job) else {
        return match obstacle(folder, job) {
            _ if is_running => ("starting".into(), json!({ "state": "running" })),
            Some(reason) => {
                (format!("not run: {reason}"), json!({ "state": "held", "reason": reason }))
            }
            None => ("queued".into(), json!({ "state": "queued" })),
        };
    };
    let total = job.steps();
    let (summary, age) = (describe(total, &progress), age(&progress));
    let text = match is_running {
        true => format!("{summary}\n    on {}{}", progress.plan, silence(age)),
        false => format!("paused {} ago at {summary}", rough_duration(age)),
    };
    let state =
        json!({ "state": if is_running { "running" } else { "paused" }, "plan": progress.plan });
    (text, joined([state, progress_fields(total, &progress)]))
}

/// The share done, the speed, the time left and the errors, for a job of `total` iterations.
pub fn describe(total: u64, progress: &Progress) -> String {
    let done = progress.iteration;
    let mut parts = vec![format!("{:.2}%", percent(done, total))];
    if let Some(factoring) = &progress.factoring {
        parts.extend(factoring.ghz_days_per_day.map(factoring_speed));
    } else {
        parts[0] += &format!(" ({done} of {total})");
        parts.extend(progress.seconds_per_iteration.map(speed));
    }
    if progress.is_proving {
        parts.push("making the proof".into());
    } else {
        parts.extend(
            time_left(total, progress).map(|time| format!("{} left", rough_duration(time))),
        );
    }
    parts.push(match progress.error_count() {
        0 => "no errors".into(),
        1 => "1 error".into(),
        errors => format!("{errors} errors"),
    });
    parts.join(", ")
}

fn progress_fields(total: u64, progress: &Progress) -> Value {
    let particular = match &progress.factoring {
        Some(it) => json!({ "ghz_days_per_day": it.ghz_days_per_day, "divisors": it.divisors }),
        None => json!({
            "iteration": progress.iteration,
            "iterations": total,
            "us_per_iteration": progress.seconds_per_iteration.map(|seconds| seconds * 1e6),
        }),
    };
    let common = json!({
        "percent": percent(progress.iteration, total),
        "seconds_left": time_left(total, progress).map(|time| time.as_secs_f64()),
        "errors": progress.error_count(),
        "updated": gimps::timestamp(progress.time),
    });
    joined([particular, common])
}

fn percent(done: u64, total: u64) -> f64 {
    100.0 * done as f64 / total.max(1) as f64
}

fn time_left(total: u64, progress: &Progress) -> Option<Duration> {
    let iterations = total.saturating_sub(progress.iteration) as f64;
    Duration::try_from_secs_f64(progress.seconds_per_iteration? * iterations).ok()
}

/// A remark on a running job whose news is old.
fn silence(age: Duration) -> String {
    let is_long = age >= SILENCE_WORTH_MENTIONING;
    if is_long { format!(", but silent for {}", rough_duration(age)) } else { String::new() }
}

fn age(progress: &Progress) -> Duration {
    progress.time.elapsed().unwrap_or_default()
}
