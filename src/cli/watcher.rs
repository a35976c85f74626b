//! Shows a run's progress and messages, and stops it on a signal.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use residuum::job::signals::StopSignal;
use residuum::job::{Progress, Watcher};

use super::console::Console;

const BAR_INTERVAL: Duration = Duration::from_millis(200);
/// Plain lines come soon, to show that all is well, and then less often, to keep a log short.
const FIRST_LINE_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_LINE_INTERVAL: Duration = Duration::from_secs(60);

pub struct ConsoleWatcher {
    console: Console,
    stop: StopSignal,
    /// Names the job, such as `PRP M1257787`; empty for messages that stand alone.
    title: String,
    /// When progress was last shown, and how long after that it is shown again.
    shown: Mutex<(Instant, Duration)>,
}

impl ConsoleWatcher {
    pub fn new(title: impl ToString, console: Console, stop: StopSignal) -> Self {
        let interval = if console.draws_bars { BAR_INTERVAL } else { FIRST_LINE_INTERVAL };
        Self {
            console,
            stop,
            title: title.to_string(),
            shown: Mutex::new((Instant::now(), interval)),
        }
    }
}

impl Watcher for ConsoleWatcher {
    fn progress(&self, progress: Progress) -> ControlFlow<()> {
        let (last, interval) = &mut *self.shown.lock();
        if last.elapsed() >= *interval && !self.title.is_empty() {
            *last = Instant::now();
            if self.console.draws_bars {
                self.console.bar(self.title.clone(), progress);
            } else {
                self.message(&progress, false);
                *interval = (2 * *interval).min(LONGEST_LINE_INTERVAL);
            }
        }
        if self.stop.is_raised() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        let warning = if is_warning { "warning: " } else { "" };
        let colon = if self.title.is_empty() { "" } else { ": " };
        self.console.note(format_args!("{warning}{}{colon}{line}", self.title));
    }
}
