//! Shows a run's progress and events, and stops it on a signal.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use residuum::mersenne::{Event, Observer, Progress, Stage};
use residuum::{Device, bigint, factor, primes};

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
        let details = details(progress);
        self.display(title, (done, total), &details, format_args!("{done} of {total}, {details}"));
    }

    /// Shows `details` beside a bar on a terminal, and otherwise `line`.
    fn display(
        &mut self,
        title: String,
        (done, total): (u64, u64),
        details: &str,
        line: impl Display,
    ) {
        if self.console.draws_bars() {
            self.console.bar(title, done, total, details.to_owned());
        } else {
            self.console.note(format_args!("{title}: {line}"));
            self.interval = (2 * self.interval).min(LONGEST_LINE_INTERVAL);
        }
        self.last_shown = Instant::now();
        self.has_shown_progress = true;
    }

    /// Calls `show` if it is time to, and says whether a signal has come.
    fn tick(&mut self, show: impl FnOnce(&mut Self)) -> ControlFlow<()> {
        if self.last_shown.elapsed() >= self.interval {
            show(self);
        }
        if self.stop.is_raised() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Shows the part that is done of work that has no steps to count, if it is time to.
    pub fn fraction(
        &mut self,
        fraction: f64,
        remark: Option<String>,
        time_left: Option<Duration>,
    ) -> ControlFlow<()> {
        self.tick(|watcher| {
            let mut parts = vec![format!("{:.2}%", 100.0 * fraction)];
            parts.extend(remark);
            parts.extend(time_left.map(|time| format!("{} left", rough_duration(time))));
            let (details, done) = (parts.join(", "), (fraction * 1e4) as u64);
            watcher.display(watcher.title.clone(), (done, 10_000), &details, &details);
        })
    }

    fn tell(&self, event: impl Display, is_warning: bool) {
        let line = format!("{}: {event}", self.title);
        if is_warning { self.console.warn(line) } else { self.console.note(line) }
    }
}

impl Observer for Watcher<'_> {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        self.tick(|watcher| watcher.show(progress))
    }

    fn event(&mut self, event: &Event) {
        // A run that is over in a moment needs no commentary.
        if self.has_shown_progress || !matches!(event, Event::Checked { .. }) {
            self.tell(event, event.is_warning());
        }
    }
}

impl factor::Observer for Watcher<'_> {
    fn progress(&mut self, progress: &factor::Progress) -> ControlFlow<()> {
        let speed = progress.ghz_days_per_day().map(factoring_speed);
        self.fraction(progress.fraction(), speed, progress.time_left())
    }

    fn event(&mut self, event: &factor::Event) {
        self.tell(event, event.is_warning());
    }
}

impl factor::JobObserver for Watcher<'_> {
    fn resumed(&mut self, progress: &factor::Progress, folder: &Path) {
        let (folder, percent) = (folder.display(), 100.0 * progress.fraction());
        if progress.tally.done() == progress.total {
            self.tell(format_args!("finished earlier; to search again, delete {folder}"), false);
        } else {
            self.tell(format_args!("resuming at {percent:.2}% from {folder}"), false);
        }
    }
}

impl primes::JobObserver for Watcher<'_> {
    fn counting(&mut self, progress: &primes::Progress) -> ControlFlow<()> {
        let stage = if progress.is_checking { "checking term" } else { "term" };
        let remark = format!("{stage} {}", progress.term);
        self.fraction(progress.fraction, Some(remark), progress.time_left)
    }

    fn resumed(&mut self, fraction: f64, folder: &Path) {
        let folder = folder.display();
        if fraction < 1.0 {
            self.tell(format_args!("resuming at {:.2}% from {folder}", 100.0 * fraction), false);
        } else {
            self.tell(format_args!("finished earlier; to count again, delete {folder}"), false);
        }
    }

    fn recovering(&mut self, fault: &primes::Fault) {
        self.tell(format_args!("{fault}; {}", fault.remedy()), true);
    }

    fn starting(&mut self, plan: &primes::Parameters, memory: &primes::Memory, device: &Device) {
        let (y, z, needed) = (plan.y(), plan.z(), memory.host.max(memory.gpu).div_ceil(1 << 20));
        self.tell(
            format_args!("running on {device}, y = {y}, z = {z}, within {needed} MiB"),
            false,
        );
    }
}

/// A watcher behind a lock, as a calculator takes it.
pub struct Locked<'a>(pub parking_lot::Mutex<Watcher<'a>>);

impl bigint::Watcher for Locked<'_> {
    fn progress(&self, progress: bigint::Progress) -> ControlFlow<()> {
        self.0.lock().fraction(progress.fraction, None, progress.time_left)
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        self.0.lock().tell(line, is_warning);
    }
}

pub fn factoring_speed(ghz_days_per_day: f64) -> String {
    format!("{ghz_days_per_day:.1} GHz-days a day")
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
