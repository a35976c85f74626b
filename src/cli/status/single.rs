//! The jobs that `prp`, `ll`, `factor` and `count-primes` run by themselves, each in its own folder.

use std::fmt::Display;
use std::path::Path;
use std::time::{Duration, SystemTime};

use residuum::gimps::{self, Beacon, FACTORING_STEPS, Progress};
use residuum::{factor, mersenne, primes};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{describe, progress_fields, silence};
use crate::cli::test::joined;
use crate::cli::watcher::rough_duration;
use crate::cli::work::{error_counts, for_status};

/// A job at one moment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    title: String,
    /// The JSON fields that say which job it is.
    name: Value,
    summary: String,
    fields: Value,
    time: SystemTime,
}

impl Entry {
    fn starting(title: impl Display, name: Value) -> Self {
        let (title, summary) = (title.to_string(), "starting".to_owned());
        Self { title, name, summary, fields: Value::Null, time: SystemTime::now() }
    }

    pub fn of_test(kind: mersenne::Kind, exponent: u64) -> Self {
        let name = json!({ "kind": kind, "exponent": exponent });
        Self::starting(format_args!("{kind} M{exponent}"), name)
    }

    pub fn of_search(job: &factor::Job) -> Self {
        Self::starting(job, json!({ "kind": "factor", "exponent": job.search().exponent() }))
    }

    pub fn of_count(job: &primes::Job) -> Self {
        Self::starting(job, json!({ "kind": "count-primes", "x": job.x.to_string() }))
    }

    /// A test or a search, of `total` steps, that has come this far.
    pub(super) fn at(&self, total: u64, progress: &Progress) -> Self {
        let (summary, fields) = (describe(total, progress), progress_fields(total, progress));
        Self { summary, fields, time: progress.time, ..self.clone() }
    }

    /// A count that has come this far.
    pub(super) fn at_fraction(&self, done: f64, left: Option<Duration>, time: SystemTime) -> Self {
        let percent = 100.0 * done;
        let mut summary = format!("{percent:.2}%");
        summary.extend(left.map(|left| format!(", {} left", rough_duration(left))));
        let fields = json!({
            "percent": percent,
            "seconds_left": left.map(|left| left.as_secs_f64()),
            "updated": gimps::timestamp(time),
        });
        Self { summary, fields, time, ..self.clone() }
    }
}

/// The job in a folder, as a line and as JSON: what it last told if it is running, or else what it
/// last saved.
pub fn find(folder: &Path) -> Option<(String, Value)> {
    let running = Beacon::read::<Entry>(folder);
    let is_running = running.is_some();
    let Entry { title, name, summary, fields, time } = running
        .or_else(|| saved_search(folder))
        .or_else(|| saved_count(folder))
        .or_else(|| saved_test(folder))?;
    let (place, age) = (folder.display(), time.elapsed().unwrap_or_default());
    let (state, text) = match is_running {
        true => ("running", format!("running, {summary}{}", silence(age))),
        false => ("saved", format!("saved {} ago at {summary}", rough_duration(age))),
    };
    Some((format!("{title} in {place}: {text}"), joined([name, json!({ "state": state }), fields])))
}

fn saved_search(folder: &Path) -> Option<Entry> {
    let factor::Saved { job, tally, time } = factor::Saved::find(folder)?;
    let progress = factor::Progress::at_rest(job.search(), &tally);
    Some(Entry::of_search(&job).at(FACTORING_STEPS, &for_status(&progress, String::new(), time)))
}

fn saved_count(folder: &Path) -> Option<Entry> {
    let saved = primes::Saved::find(folder)?;
    let share = Some(saved.share).filter(|share| share.count > 1);
    let job = primes::Job { share, ..primes::Job::new(saved.x) };
    Some(Entry::of_count(&job).at_fraction(saved.fraction(), None, saved.time))
}

fn saved_test(folder: &Path) -> Option<Entry> {
    let saved = mersenne::Saved::find(folder)?;
    let progress = Progress {
        iteration: saved.iteration,
        seconds_per_iteration: (saved.iteration > 0)
            .then(|| saved.elapsed.as_secs_f64() / saved.iteration as f64),
        errors: error_counts(saved.errors),
        time: saved.time,
        is_proving: false,
        factoring: None,
        res64: 0,
        block: 0,
        plan: String::new(),
    };
    Some(Entry::of_test(saved.kind, saved.exponent).at(saved.iterations, &progress))
}
