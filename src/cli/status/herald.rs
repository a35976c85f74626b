//! Tells `status` of a job that a single command is running, long before its first save.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use residuum::gimps::{Beacon, FACTORING_STEPS};
use residuum::{Device, factor, mersenne, primes};

use super::publishing_interval;
use super::single::Entry;
use crate::cli::watcher::Watcher;
use crate::cli::work::{for_status, test_for_status};

/// A job that ends sooner never touches the disk for this.
const FIRST_NEWS: Duration = Duration::from_secs(1);
const FRESH_ENOUGH: Duration = Duration::from_millis(100);

/// The usual watcher, and also news in the job's folder. It must outlive the job's own hold on that
/// folder, so that it can remove an empty one.
pub struct Herald<'a> {
    watcher: Watcher<'a>,
    subject: Entry,
    /// Those of a test.
    iterations: u64,
    told: Instant,
    /// A thread does the writing, so that a slow disk never holds up the job.
    writer: Option<(Sender<Entry>, JoinHandle<()>)>,
}

impl<'a> Herald<'a> {
    pub fn new(subject: Entry, folder: PathBuf, watcher: Watcher<'a>) -> Self {
        let (beacon, first, (sender, news)) =
            (Beacon::new(folder), subject.clone(), mpsc::channel());
        let writer = thread::Builder::new().name("status".into());
        let writer = writer.spawn(move || publish(beacon, first, &news)).ok();
        let writer = writer.map(|thread| (sender, thread));
        Self { watcher, subject, iterations: 0, told: Instant::now(), writer }
    }

    pub fn of_test(job: &mersenne::Job, dir: &Path, watcher: Watcher<'a>) -> Self {
        let subject = Entry::of_test(job.kind(), job.exponent());
        let mut herald = Self::new(subject, job.folder(dir), watcher);
        herald.iterations = job.iterations();
        herald
    }

    fn tell(&mut self, news: impl FnOnce(&Entry) -> Entry) {
        if let Some((sender, _)) = &self.writer
            && self.told.elapsed() >= FRESH_ENOUGH
        {
            self.told = Instant::now();
            let _ = sender.send(news(&self.subject));
        }
    }
}

fn publish(mut beacon: Beacon, mut latest: Entry, news: &Receiver<Entry>) {
    let started = Instant::now();
    let mut due = started + FIRST_NEWS;
    loop {
        match news.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(entry) => latest = entry,
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                // The job itself complains of a folder that cannot be written.
                let _ = beacon.show(&latest);
                due = Instant::now() + publishing_interval(started);
            }
        }
    }
}

impl Drop for Herald<'_> {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl mersenne::Observer for Herald<'_> {
    fn progress(&mut self, progress: &mersenne::Progress) -> ControlFlow<()> {
        let total = self.iterations;
        self.tell(|test| test.at(total, &test_for_status(total, progress, String::new())));
        mersenne::Observer::progress(&mut self.watcher, progress)
    }

    fn event(&mut self, event: &mersenne::Event) {
        mersenne::Observer::event(&mut self.watcher, event);
    }
}

impl factor::Observer for Herald<'_> {
    fn progress(&mut self, progress: &factor::Progress) -> ControlFlow<()> {
        let now = || for_status(progress, String::new(), SystemTime::now());
        self.tell(|search| search.at(FACTORING_STEPS, &now()));
        factor::Observer::progress(&mut self.watcher, progress)
    }

    fn event(&mut self, event: &factor::Event) {
        factor::Observer::event(&mut self.watcher, event);
    }
}

impl factor::JobObserver for Herald<'_> {
    fn resumed(&mut self, progress: &factor::Progress, folder: &Path) {
        factor::JobObserver::resumed(&mut self.watcher, progress, folder);
    }
}

impl primes::JobObserver for Herald<'_> {
    fn counting(&mut self, progress: &primes::Progress) -> ControlFlow<()> {
        let primes::Progress { fraction, time_left, .. } = *progress;
        self.tell(|count| count.at_fraction(fraction, time_left, SystemTime::now()));
        self.watcher.counting(progress)
    }

    fn resumed(&mut self, fraction: f64, folder: &Path) {
        primes::JobObserver::resumed(&mut self.watcher, fraction, folder);
    }

    fn recovering(&mut self, fault: &primes::Fault) {
        self.watcher.recovering(fault);
    }

    fn starting(&mut self, plan: &primes::Parameters, memory: &primes::Memory, device: &Device) {
        self.watcher.starting(plan, memory, device);
    }
}
