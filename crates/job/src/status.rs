//! What other processes can see of a job: its status file while it runs, and else its checkpoint.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Folder, Job, Progress};

/// A job that ends sooner never touches the disk for its status.
const FIRST_WRITE: Duration = Duration::from_secs(1);
const FRESH_ENOUGH: Duration = Duration::from_millis(100);

/// A job at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// The job's name for people, such as `PRP M1257787`.
    pub title: String,
    /// The JSON fields that say which job it is.
    pub subject: Value,
    /// How far it had come.
    pub progress: Progress,
    /// When that was true.
    pub time: SystemTime,
}

impl Status {
    /// The status of `job` now.
    pub fn new(job: &impl Job, progress: Progress) -> Self {
        Self { title: job.to_string(), subject: job.subject(), progress, time: SystemTime::now() }
    }

    /// What the job in a folder last showed, if a process is running it.
    pub fn of_running(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&Folder::read_status(folder)?).ok()
    }

    /// The status at the newest whole checkpoint in a folder, if that is of a job of this kind.
    pub fn of_saved<J: Job>(folder: &Path) -> Option<Self> {
        let (header, time) = J::RETENTION.peek(J::FORMAT, folder)?;
        Some(Self { time, ..J::describe(header)? })
    }
}

/// Progress is published soon, and then less often, to spare a disk months of small writes.
pub fn publishing_interval(started: Instant) -> Duration {
    (started.elapsed() / 8).clamp(Duration::from_millis(400), Duration::from_secs(10))
}

/// Writes a running job's status file, on a thread of its own so that a slow disk never holds up
/// the job. Dropping it removes the file.
pub(crate) struct Publisher {
    folder: Arc<Folder>,
    status: Status,
    started: Instant,
    /// When the next progress is worth passing on.
    due: Instant,
    writer: Option<(Sender<Status>, JoinHandle<()>)>,
}

impl Publisher {
    /// Unless the job `is_long`, no thread starts before it has run for a moment.
    pub fn new(folder: Arc<Folder>, status: Status, is_long: bool) -> Self {
        let started = Instant::now();
        let due = if is_long { started } else { started + FRESH_ENOUGH };
        Self { folder, status, started, due, writer: None }
    }

    pub fn show(&mut self, progress: &Progress) {
        if Instant::now() < self.due {
            return;
        }
        self.due = Instant::now() + FRESH_ENOUGH;
        let status =
            Status { progress: progress.clone(), time: SystemTime::now(), ..self.status.clone() };
        match &self.writer {
            Some((sender, _)) => drop(sender.send(status)),
            None => {
                let (folder, started) = (Arc::clone(&self.folder), self.started);
                let (sender, updates) = mpsc::channel();
                let writer = thread::Builder::new().name("status".into());
                let writer = writer.spawn(move || publish(&folder, status, started, &updates));
                self.writer = writer.ok().map(|thread| (sender, thread));
            }
        }
    }
}

fn publish(folder: &Folder, mut latest: Status, started: Instant, updates: &Receiver<Status>) {
    let mut due = started + FIRST_WRITE;
    loop {
        match updates.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(status) => latest = status,
            Err(RecvTimeoutError::Disconnected) => return folder.show_status(None),
            Err(RecvTimeoutError::Timeout) => {
                folder.show_status(serde_json::to_vec(&latest).ok().as_deref());
                due = Instant::now() + publishing_interval(started);
            }
        }
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
