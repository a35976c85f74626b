//! Standard output for results, and standard error for all else.
//!
//! Only a thread of its own writes to standard error, so a full pipe or a paused terminal never
//! holds up a run. What that thread cannot take is dropped.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use residuum::job::Progress;
use residuum::job::signals::StopSignal;
use residuum::session::{Options, Session};
use serde_json::Value;

use super::watcher::ConsoleWatcher;
use super::{Error, Result};

const BAR_STEPS: u64 = 10_000;
const QUEUED_MESSAGES: usize = 1024;
/// How long a result or the exit waits for the messages before it.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(300);

enum Message {
    Line(String),
    /// The title of the progress bar, and what it shows.
    Bar(String, Progress),
    /// Removes the bar. The sender is dropped once all earlier messages are written.
    Flush(SyncSender<()>),
}

#[derive(Clone)]
pub struct Console {
    messages: SyncSender<Message>,
    /// Whether `--json` was given.
    pub json: bool,
    /// Whether progress is shown as a bar, which needs a terminal.
    pub draws_bars: bool,
}

impl Console {
    pub fn open(json: bool) -> Self {
        let (messages, queue) = mpsc::sync_channel(QUEUED_MESSAGES);
        let _ = thread::Builder::new().name("console".into()).spawn(|| write_messages(queue));
        Self { messages, json, draws_bars: !ProgressDrawTarget::stderr().is_hidden() }
    }

    /// A session that reports here under `title`. It has nothing to save, so a signal ends the process.
    pub fn session(&self, title: impl ToString, options: &Options) -> Result<Session> {
        let mut session = Session::open(options)?;
        session.watch(self.watcher(title, StopSignal::never()));
        Ok(session)
    }

    /// A session that reports here under `title`, and whose work a signal stops.
    pub fn stoppable_session(&self, title: impl ToString, options: &Options) -> Result<Session> {
        let watcher = self.watcher(title, StopSignal::install()?);
        let mut session = Session::open(options)?;
        session.watch(watcher);
        Ok(session)
    }

    pub fn watcher(&self, title: impl ToString, stop: StopSignal) -> ConsoleWatcher {
        ConsoleWatcher::new(title, self.clone(), stop)
    }

    /// Writes a line to standard error.
    pub fn note(&self, line: impl Display) {
        self.send(Message::Line(line.to_string()));
    }

    /// Shows or updates the progress bar.
    pub fn bar(&self, title: String, progress: Progress) {
        self.send(Message::Bar(title, progress));
    }

    /// Writes a command's result to standard output: `json` if that was asked for, else `text`.
    pub fn result(&self, text: impl Display, json: &Value) -> Result {
        if self.json { self.print(json) } else { self.print(text) }
    }

    /// Writes a line to standard output. A reader that has gone away is no error.
    pub fn print(&self, line: impl Display) -> Result {
        self.flush();
        match writeln!(io::stdout(), "{line}") {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::failed(format!("cannot write to standard output: {error}: {line}")))
            }
            _ => Ok(()),
        }
    }

    /// Removes the bar, and gives earlier messages a moment to be written.
    pub fn flush(&self) {
        let (sender, flushed) = mpsc::sync_channel(0);
        self.send(Message::Flush(sender));
        let _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }

    fn send(&self, message: Message) {
        // If the system gave no thread, this one has to write.
        if let Err(TrySendError::Disconnected(Message::Line(line))) =
            self.messages.try_send(message)
        {
            let _ = writeln!(io::stderr(), "{line}");
        }
    }
}

fn write_messages(queue: Receiver<Message>) {
    let mut shown: Option<ProgressBar> = None;
    for message in queue {
        match message {
            Message::Line(line) => {
                let write = || drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
                shown.as_ref().map_or_else(write, |bar| bar.suspend(write));
            }
            Message::Bar(title, progress) => {
                let bar = shown.get_or_insert_with(new_bar);
                bar.set_prefix(title);
                bar.set_position((progress.fraction * BAR_STEPS as f64) as u64);
                bar.set_message(progress.to_string());
            }
            Message::Flush(_written) => {
                shown.take().inspect(|bar| bar.finish_and_clear());
            }
        }
    }
}

fn new_bar() -> ProgressBar {
    // The figures fill 80 columns by themselves, so they have a line of their own.
    let style = ProgressStyle::with_template("{prefix:.bold} {wide_bar:.cyan}\n{msg}");
    ProgressBar::new(BAR_STEPS).with_style(style.expect("the template is well formed"))
}

/// How a long output ended. A reader that has gone away is no failure.
pub fn written(ended: io::Result<()>) -> Result {
    match ended {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// One JSON object with the fields of all these.
pub fn joined<const N: usize>(objects: [Value; N]) -> Value {
    Value::Object(objects.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect())
}
