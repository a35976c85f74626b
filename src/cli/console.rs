//! Standard output for results, and standard error for all else.
//!
//! Only a thread of its own writes to standard error, so a full pipe or a paused terminal never
//! holds up a run. What that thread cannot take is dropped.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value;

use super::failure::{Failure, Result};

const QUEUED_MESSAGES: usize = 1024;
/// How long a result or the exit waits for the messages before it.
const PATIENCE: Duration = Duration::from_millis(300);

enum Message {
    Line(String),
    Bar {
        title: String,
        done: u64,
        total: u64,
        details: String,
    },
    /// Removes the bar. The sender is dropped once all earlier messages are written.
    Flush(SyncSender<()>),
}

pub struct Console {
    messages: SyncSender<Message>,
    json: bool,
    draws_bars: AtomicBool,
}

impl Console {
    pub fn open(json: bool) -> Self {
        let (messages, queue) = mpsc::sync_channel(QUEUED_MESSAGES);
        // Without the thread the messages are lost, which is no reason not to compute.
        let _ = thread::Builder::new().name("console".into()).spawn(|| write_messages(queue));
        Self { messages, json, draws_bars: (!ProgressDrawTarget::stderr().is_hidden()).into() }
    }

    /// Whether standard error is a terminal that can show a progress bar.
    pub fn draws_bars(&self) -> bool {
        self.draws_bars.load(Ordering::Relaxed)
    }

    /// For jobs that run side by side, which would fight over the one bar.
    pub fn stop_drawing_bars(&self) {
        self.draws_bars.store(false, Ordering::Relaxed);
    }

    /// Whether `--json` was given.
    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Whether results are to be JSON.
    pub fn wants_json(&self) -> bool {
        self.json
    }

    /// Writes a line to standard error.
    pub fn note(&self, line: impl Display) {
        self.send(Message::Line(line.to_string()));
    }

    pub fn warn(&self, line: impl Display) {
        self.note(format_args!("warning: {line}"));
    }

    /// Shows or updates the progress bar.
    pub fn bar(&self, title: String, done: u64, total: u64, details: String) {
        self.send(Message::Bar { title, done, total, details });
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
                Err(Failure::Failed(format!("cannot write to standard output: {error}: {line}")))
            }
            _ => Ok(()),
        }
    }

    pub fn close(self) {
        self.flush();
    }

    /// Removes the bar, and gives earlier messages a moment to be written.
    pub fn flush(&self) {
        let (sender, flushed) = mpsc::sync_channel(0);
        self.send(Message::Flush(sender));
        let _ = flushed.recv_timeout(PATIENCE);
    }

    fn send(&self, message: Message) {
        let _ = self.messages.try_send(message);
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
            Message::Bar { title, done, total, details } => {
                let bar = shown.get_or_insert_with(new_bar);
                bar.set_prefix(title);
                bar.set_length(total);
                bar.set_position(done);
                bar.set_message(details);
            }
            Message::Flush(_written) => {
                shown.take().inspect(|bar| bar.finish_and_clear());
            }
        }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:.bold} {wide_bar:.cyan} {msg}");
    ProgressBar::new(1).with_style(style.expect("the template is well formed"))
}

/// How a long output ended. A reader that has gone away is no failure.
pub fn written(ended: io::Result<()>) -> Result {
    match ended {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Failed(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
