//! Shows a run's progress and events, and stops it on a signal.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use residuum::mersenne::{Event, Observer, Progress, Stage};

use super::console::Console;
use super::signals::StopSignal;

const BAR_INTERVAL: Duration = Duration::from_millis(200);
/// Plain lines come soon, to show that all is well, and then less often, to keep a log short.
const FIRST_LINE_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_LINE_INTERVAL: Duration = Duration::from_secs(60);

pub struct Watcher<'a> {
    console: &'a Console,
    stop: StopSignal,
    /// Names the job, such as `PRP M1257787`.
    title: String,
    last_shown: Instant,
    interval: Duration,
    has_shown_progress: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(title: impl ToString, console: &'a Console, stop: StopSignal) -> Self {
        Self {
            console,
            stop,
            title: title.to_string(),
            last_shown: Instant::now(),
            interval: if console.draws_bars() { BAR_INTERVAL } else { FIRST_LINE_INTERVAL },
            has_shown_progress: false,
        }
    }

    fn show(&mut self, progress: &Progress) {
        let Progress { done, total, .. } = *progress;
        let title = match progress.stage {
            Stage::Testing => self.title.clone(),
            Stage::BuildingProof => format!("{}, building the proof", self.title),
            Stage::VerifyingProof => format!("{}, verifying the proof", self.title),
        };
        if self.console.draws_bars() {
            self.console.bar(title, done, total, details(progress));
        } else {
            self.console.note(format_args!("{title}: {done} of {total}, {}", details(progress)));
            self.interval = (2 * self.interval).min(LONGEST_LINE_INTERVAL);
        }
        self.last_shown = Instant::now();
        self.has_shown_progress = true;
    }
}

impl Observer for Watcher<'_> {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        if self.last_shown.elapsed() >= self.interval {
            self.show(progress);
        }
        if self.stop.is_raised() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn event(&mut self, event: &Event) {
        if let Event::Started(_) = event {
            self.last_shown = Instant::now();
        }
        let line = format!("{}: {event}", self.title);
        match event {
            // A run that is over in a moment needs no commentary.
            Event::Checked { .. } if !self.has_shown_progress => {}
            _ if event.is_warning() => self.console.warn(line),
            _ => self.console.note(line),
        }
    }
}

/// The share done, the speed, the time left and any errors.
fn details(progress: &Progress) -> String {
    let percent = 100.0 * progress.done as f64 / progress.total.max(1) as f64;
    let mut parts = vec![format!("{percent:.2}%")];
    if progress.stage != Stage::BuildingProof {
        parts.extend(progress.seconds_per_step.map(speed));
    }
    parts.extend(progress.time_left().map(|time| format!("{} left", rough_duration(time))));
    match progress.errors.total() {
        0 => {}
        1 => parts.push("1 error corrected".to_owned()),
        errors => parts.push(format!("{errors} errors corrected")),
    }
    parts.join(", ")
}

/// The time of one iteration, for people.
pub fn speed(seconds: f64) -> String {
    match seconds {
        ..1e-2 => format!("{:.1} µs/iteration", seconds * 1e6),
        _ => format!("{:.1} ms/iteration", seconds * 1e3),
    }
}

/// A time in its two largest units.
pub fn rough_duration(time: Duration) -> String {
    let seconds = time.as_secs();
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86400);
    match (days, hours, minutes) {
        (1.., ..) => format!("{days}d {}h", hours % 24),
        (_, 1.., _) => format!("{hours}h {}m", minutes % 60),
        (.., 1..) => format!("{minutes}m {}s", seconds % 60),
        _ => format!("{seconds}s"),
    }
}
