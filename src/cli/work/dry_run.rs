//! `residuum work --dry-run`: how each line of the work file is read, and how long it will take.

use residuum::gimps::scheduler::{Request, missing_work_file, objection, obstacle};
use residuum::gimps::{Assignment, Folder, Line, Task};
use residuum::session::{Forecast, Outlook};
use serde_json::{Value, json};

use crate::cli::console::{Console, joined};
use crate::cli::{Error, Result, outlook};

pub fn run(request: &Request, console: &Console) -> Result {
    let folder = &request.folder;
    for add in folder.add_files().iter().filter(|add| add.exists()) {
        console.note(format_args!("{} is not shown; its lines will go below these", add.display()));
    }
    if let Some(missing) = missing_work_file(folder) {
        return Err(Error::invalid(missing));
    }
    let work = folder.read_work().map_err(|error| Error::invalid(error.to_string()))?;
    let forecast = Forecast::new(request, &work);
    let is_refused = |line| forecast.jobs.get(&line).is_some_and(|it| it.refusal.is_some());
    let mut runnable = work.queue().filter(|(_, job)| obstacle(folder, job).is_none());
    let first = runnable.find_map(|(line, _)| (!is_refused(line)).then_some(line));
    let lines = work.lines().map(|line| (line, forecast.jobs.get(&line.number)));
    let (summary, queue) = outlook::summary(&forecast);
    // Each line becomes text at once: a million JSON values would take a gigabyte.
    let mut output = String::new();
    if console.json {
        output.extend(lines.map(|(line, ahead)| format!("{},", line_fields(folder, line, ahead))));
        let (lines, first) = (output.trim_end_matches(','), json!(first));
        return console
            .print(format_args!(r#"{{"lines":[{lines}],"first":{first},"queue":{queue}}}"#));
    }
    output.extend(lines.map(|(line, ahead)| describe(folder, line, ahead) + "\n"));
    output.extend(summary.map(|summary| summary + "\n"));
    output +=
        &first.map_or("No job can be run.".into(), |line| format!("Line {line} would run first."));
    console.print(output)
}

fn describe(folder: &Folder, line: &Line, ahead: Option<&Outlook>) -> String {
    let mut details = Vec::from_iter(line.job().map(Assignment::to_string));
    details.extend(line.job().and_then(|job| Some(format!("assignment {}", job.aid?))));
    details.extend(objection(folder, line).map(|reason| format!("not run: {reason}")));
    details.extend(ahead.map(outlook::describe).filter(|text| !text.is_empty()));
    let text = format!("{:>4}  {:<7}  {}", line.number, line.reading.name(), details.join(", "));
    text.trim_end().to_owned()
}

fn line_fields(folder: &Folder, line: &Line, ahead: Option<&Outlook>) -> Value {
    without_nulls(joined([
        json!({ "line": line.number, "reading": line.reading.name() }),
        line.job().map(job_fields).unwrap_or_default(),
        ahead.map(outlook::fields).unwrap_or_default(),
        json!({ "reason": objection(folder, line).or_else(|| ahead?.refusal.clone()) }),
    ]))
}

/// The fields that a line gives; for PRP, also the base and residue type that are in force.
fn job_fields(job: &Assignment) -> Value {
    let factors: Vec<_> = job.known_factors().iter().map(ToString::to_string).collect();
    let task = match job.task {
        Task::Prp { .. } => {
            json!({ "base": 3, "residue_type": job.residue_type() })
        }
        Task::FormPrp { test, .. } => {
            json!({ "base": test.base, "residue_type": job.residue_type() })
        }
        Task::Cert { squarings } => json!({ "squarings": exact(squarings) }),
        Task::Factor { bits_done, bits_to } => {
            json!({ "bits_done": bits_done, "bits_to": bits_to })
        }
        Task::Ecm { curves, sigma, .. } => {
            json!({ "curves": exact(curves), "sigma": sigma.map(exact) })
        }
        Task::Ll | Task::PMinus1 { .. } => Value::Null,
    };
    let common = json!({
        "kind": job.keyword.name(),
        "exponent": exact(job.exponent),
        "number": job.form.map(|form| form.to_string()),
        "aid": job.aid.map(|aid| aid.to_string()),
        "bits_done": job.hints.bits_done.map(as_written),
        "tests_saved": job.hints.tests_saved.map(as_written),
        "known_factors": (!factors.is_empty()).then_some(factors),
        "b1": job.hints.b1.map(exact),
        "b2": job.hints.b2.map(exact),
    });
    joined([common, task])
}

/// A string from 2^53 up, where a reader's floating point would round the number.
fn exact(number: u64) -> Value {
    if number < 1 << 53 { number.into() } else { number.to_string().into() }
}

/// 78 rather than 78.0.
fn as_written(number: f64) -> Value {
    if number == f64::from(number as u32) { (number as u32).into() } else { number.into() }
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
