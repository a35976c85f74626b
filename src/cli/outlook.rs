//! Prints how long jobs will take, and what they need and earn.

use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use residuum::gimps::timestamp;
use residuum::job::RoughTime;
use residuum::session::{Forecast, Outlook};
use serde_json::{Value, json};

/// Past this, a date says less than the number of years does.
const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Such as "about 2d 4h, 18.0 GB of disk, 731 GHz-days".
pub fn describe(outlook: &Outlook) -> String {
    let mut parts = Vec::from_iter(outlook.time.map(about));
    parts.extend(outlook.refusal.iter().map(|reason| format!("not run: {reason}")));
    parts.extend(outlook.p_minus_1.map(|time| format!("with P-1 first for {}", about(time))));
    if outlook.disk_bytes > 0 {
        parts.push(format!("{} of disk", ByteSize(outlook.disk_bytes).display().si()));
    }
    parts.extend((outlook.ghz_days > 0.0).then(|| match outlook.ghz_days {
        ..0.001 => "under 0.001 GHz-days".into(),
        credit @ ..1.0 => format!("{credit:.3} GHz-days"),
        credit @ ..100.0 => format!("{credit:.1} GHz-days"),
        credit => format!("{credit:.0} GHz-days"),
    }));
    parts.extend(
        outlook.save.iter().map(|save| {
            format!("from {}'s save at iteration {}", save.peer.name(), save.iteration)
        }),
    );
    parts.join(", ")
}

fn about(time: Duration) -> String {
    if time.as_secs() == 0 { "under 1s".into() } else { format!("about {}", RoughTime(time)) }
}

/// The JSON fields of an outlook.
pub fn fields(outlook: &Outlook) -> Value {
    json!({
        "estimated_seconds": outlook.time.map(|time| time.as_secs_f64()),
        "disk_bytes": outlook.disk_bytes,
        "ghz_days": outlook.ghz_days,
    })
}

/// When work that starts now would end, in UTC.
pub fn end(outlook: &Outlook) -> Option<String> {
    outlook.time.filter(|&time| time < CENTURY).map(|time| timestamp(SystemTime::now() + time))
}

/// An outlook as [`describe`] gives it, and the day of its end.
pub fn describe_with_end(outlook: &Outlook) -> String {
    let ending = end(outlook).map(|end| format!("; ends {} UTC", &end[.."2026-01-02 03:04".len()]));
    describe(outlook) + &ending.unwrap_or_default()
}

/// A line about a whole queue if it has a job, and its JSON object.
pub fn summary(Forecast { jobs, total }: &Forecast) -> (Option<String>, Value) {
    let (mut json, jobs) = (fields(total), jobs.values().filter(|it| it.refusal.is_none()).count());
    (json["jobs"], json["ends"]) = (jobs.into(), end(total).into());
    let count = if jobs == 1 { "1 job".into() } else { format!("{jobs} jobs") };
    ((jobs > 0).then(|| format!("{count}: {}", describe_with_end(total))), json)
}
