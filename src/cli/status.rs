//! `residuum status`: how each job in a folder is doing. It changes nothing and waits for no lock.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use residuum::gimps::scheduler::obstacle;
use residuum::gimps::{self, Assignment, Folder};
use residuum::job::{RoughTime, Status};
use residuum::session::{Forecast, Outlook, statuses_in};
use serde_json::{Value, json};

use super::console::{Console, joined};
use super::work::{configured, require_folder};
use super::{Result, outlook};

const SILENCE_WORTH_MENTIONING: Duration = Duration::from_secs(60);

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
    /// Each job as JSON text if that is asked for, since a long queue would fill the memory with values.
    jobs: Option<Vec<String>>,
    /// The state folders of the jobs in the work files.
    queued: Vec<PathBuf>,
}

pub fn run(args: &Args, console: &Console) -> Result {
    require_folder(&args.dir)?;
    let mut report = Report { jobs: console.json.then(Vec::new), ..Report::default() };
    let unqueued = report.fill(args)?;
    if report.lines.is_empty() {
        let dir = std::path::absolute(&args.dir).unwrap_or_else(|_| args.dir.clone());
        report.lines.push(format!("No work file or job was found in the folder {}", dir.display()));
        report.lines.push("Run this in your work folder, or name that with --dir.".into());
    }
    let Some(jobs) = report.jobs else { return console.print(report.lines.join("\n")) };
    let (workers, jobs, unqueued) = (json!(report.workers), jobs.join(","), json!(unqueued));
    console.print(format_args!(r#"{{"workers":{workers},"jobs":[{jobs}],"unqueued":{unqueued}}}"#))
}

impl Report {
    /// Returns the state folders that no work file refers to.
    fn fill(&mut self, args: &Args) -> Result<Vec<String>> {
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

    fn add_worker(&mut self, folder: &Folder) -> Result {
        let (file, is_running) = (folder.work_file().display().to_string(), folder.is_running());
        let work = folder.read_work()?;
        let activity = if is_running { "a worker is running" } else { "no worker is running" };
        self.lines.push(format!("{file}: {activity}"));
        let is_finishing = folder.is_finishing()?;
        if is_finishing {
            let log = folder.log_file();
            self.lines.push(format!(
                "  a finished job is still being moved to the results file; see {}",
                log.display()
            ));
        }
        let unsent = folder.unsent_proofs()?;
        let (proofs, bytes) = (unsent.len(), unsent.iter().map(|(_, bytes)| bytes).sum::<u64>());
        if proofs > 0 {
            let (size, dir) = (ByteSize(bytes).display().si(), folder.unsent_dir());
            self.lines.push(format!(
                "  proofs waiting for their results to be sent: {proofs}, {size} in {}",
                dir.display()
            ));
        }
        // A mistake in the settings, which `work` refuses, must not hide the jobs.
        let forecast = match configured(folder, []) {
            Ok(args) => Forecast::new(&args.request(folder.clone()), &work),
            Err(error) => {
                self.lines.push(format!("  {error}"));
                Forecast::default()
            }
        };
        let (summary, queue) = outlook::summary(&forecast);
        self.workers.push(json!({
            "worker": folder.worker(), "work_file": file, "running": is_running, "finishing": is_finishing,
            "unsent_proofs": proofs, "unsent_bytes": bytes, "queue": queue,
        }));

        let (queue, begun) = (Vec::from_iter(work.queue()), folder.job_dirs()?);
        let begun = HashSet::<_>::from_iter(begun);
        for &(line, job) in &queue {
            let state = folder.job_dir(job);
            // A worker runs the first of equal lines.
            let is_first =
                || !queue.iter().any(|&(earlier, other)| earlier < line && other.is_same_work(job));
            let (ahead, is_begun) = (forecast.jobs.get(&line), begun.contains(&state));
            let is_running = is_running && is_begun && folder.is_claimed(job) && is_first();
            let (text, fields) = describe_job(folder, job, is_begun, is_running, ahead);
            self.lines.push(format!("  {job}: {text}"));
            let (kind, aid) = (job.keyword.name(), job.aid.map(|aid| aid.to_string()));
            let name = json!({ "worker": folder.worker(), "line": line, "kind": kind, "exponent": job.exponent, "aid": aid });
            if let Some(jobs) = &mut self.jobs {
                jobs.push(
                    joined([name, fields, ahead.map(outlook::fields).unwrap_or_default()])
                        .to_string(),
                );
            }
            self.queued.extend(is_begun.then_some(state));
        }
        self.lines.extend(summary.map(|summary| format!("  {summary}")));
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
        for (folder, status, is_running) in statuses_in(dir) {
            let (state, text) = match is_running {
                true => ("running", format!("running, {}{}", status.progress, silence(&status))),
                false => (
                    "saved",
                    format!("saved {} ago at {}", RoughTime(age(&status)), status.progress),
                ),
            };
            self.lines.push(format!("{} in {}: {text}", status.title, folder.display()));
            let json = joined([status.subject.clone(), json!({ "state": state }), fields(&status)]);
            self.jobs.iter_mut().for_each(|jobs| jobs.push(json.to_string()));
        }
    }
}

fn describe_job(
    folder: &Folder,
    job: &Assignment,
    is_begun: bool,
    is_running: bool,
    ahead: Option<&Outlook>,
) -> (String, Value) {
    let statuses = is_begun.then(|| statuses_in(&folder.job_dir(job))).into_iter().flatten();
    let newest = statuses.max_by_key(|(_, status, _)| status.time);
    let Some((_, status, _)) = newest.filter(|(.., is_live)| *is_live || !is_running) else {
        return match obstacle(folder, job) {
            _ if is_running => ("starting".into(), json!({ "state": "running" })),
            Some(reason) => {
                (format!("not run: {reason}"), json!({ "state": "held", "reason": reason }))
            }
            None => {
                let ahead = ahead.map(|ahead| format!(", {}", outlook::describe(ahead)));
                (format!("queued{}", ahead.unwrap_or_default()), json!({ "state": "queued" }))
            }
        };
    };
    let (progress, plan) = (&status.progress, &status.progress.plan);
    let (state, text) = match is_running {
        true if plan.is_empty() => ("running", format!("starting{}", silence(&status))),
        true => ("running", format!("{progress}\n    on {plan}{}", silence(&status))),
        false => ("paused", format!("paused {} ago at {progress}", RoughTime(age(&status)))),
    };
    let is_preliminary = job.is_test() && status.subject["kind"] == "pm1";
    let text = if is_preliminary { format!("P-1 first, {text}") } else { text };
    let own =
        json!({ "state": state, "plan": is_running.then_some(plan), "pm1_first": is_preliminary });
    (text, joined([own, fields(&status)]))
}

fn fields(Status { progress, time, .. }: &Status) -> Value {
    let iterations = progress.iterations.map(|it| {
        let microseconds = progress.seconds_per_iteration().map(|seconds| seconds * 1e6);
        json!({ "iteration": it.done, "iterations": it.total, "us_per_iteration": microseconds })
    });
    let credit = progress.ghz_days.map(|_| json!({ "ghz_days_per_day": progress.ghz_days_per_day(), "divisors": progress.divisors }));
    let common = json!({
        "percent": if progress.is_finishing { 100.0 } else { 100.0 * progress.fraction },
        "seconds_left": progress.time_left.map(|time| time.as_secs_f64()),
        "errors": progress.errors,
        "updated": gimps::timestamp(*time),
    });
    joined([iterations.unwrap_or_default(), credit.unwrap_or_default(), common])
}

/// A remark on a running job whose status is old.
fn silence(status: &Status) -> String {
    let is_long = age(status) >= SILENCE_WORTH_MENTIONING;
    if is_long { format!(", but silent for {}", RoughTime(age(status))) } else { String::new() }
}

fn age(status: &Status) -> Duration {
    status.time.elapsed().unwrap_or_default()
}
