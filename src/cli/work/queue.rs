//! Which job of the work file is next, and warnings about the lines that are passed over.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use residuum::gimps::{Error, Folder, Job, Line, Reading, WorkFile};

use super::compute::obstacle;
use super::diary::Diary;

/// What made a job fail to start may pass: a game gives the card's memory back, or a user frees disk.
const REFUSAL_LASTS: Duration = Duration::from_secs(30 * 60);
/// A file meant for mfaktc can have thousands of lines.
const MOST_WARNINGS: usize = 20;

/// Why a line will not be run, if it is not a note.
pub fn objection(folder: &Folder, line: &Line) -> Option<String> {
    match &line.reading {
        Reading::Note => None,
        Reading::Job(job) => obstacle(folder, job),
        Reading::Foreign(reason) => Some(reason.to_string()),
        Reading::Bad(reason) => Some(reason.to_string()),
    }
}

pub struct Queue<'a> {
    folder: &'a Folder,
    diary: &'a Diary<'a>,
    work: WorkFile,
    /// By text and reason, since a line's number changes whenever a job above it is done.
    warned: HashSet<(String, String)>,
    refused: Vec<(Job, Instant)>,
}

impl<'a> Queue<'a> {
    pub fn new(folder: &'a Folder, diary: &'a Diary<'a>) -> Self {
        Self {
            folder,
            diary,
            work: WorkFile::default(),
            warned: HashSet::new(),
            refused: Vec::new(),
        }
    }

    pub fn set(&mut self, work: WorkFile) {
        self.work = work;
        self.warn_of_new_objections();
    }

    /// Looks at the work file without its lock, and says whether it has changed.
    pub fn reread(&mut self) -> Result<bool, Error> {
        let has_changed = self.work.reread(&self.folder.work_file())?;
        if has_changed {
            self.warn_of_new_objections();
        }
        Ok(has_changed)
    }

    fn warn_of_new_objections(&mut self) {
        let (path, earlier) = (self.folder.work_file(), std::mem::take(&mut self.warned));
        let mut new = 0;
        for line in self.work.lines() {
            let Some(reason) = objection(self.folder, line) else { continue };
            let key = (line.text(), reason);
            if !earlier.contains(&key) {
                new += 1;
                if new <= MOST_WARNINGS {
                    self.diary.warn(format_args!(
                        "{} line {} stays, and is not run: {}",
                        path.display(),
                        line.number,
                        key.1
                    ));
                }
            }
            self.warned.insert(key);
        }
        if new > MOST_WARNINGS {
            let more = new - MOST_WARNINGS;
            self.diary
                .warn(format_args!("{more} more lines are not run; `work --dry-run` says why"));
        }
    }

    /// Passes over a job that failed to start, for a while.
    pub fn refuse(&mut self, job: &Job) {
        self.refused.push((job.clone(), Instant::now()));
    }

    /// Not called while a job runs, which a hopeless line would otherwise interrupt again and again.
    pub fn forget_old_refusals(&mut self) {
        self.refused.retain(|(_, when)| when.elapsed() < REFUSAL_LASTS);
    }

    /// The jobs that could run, in order, including any that another worker has at present.
    pub fn runnable(&self) -> impl Iterator<Item = &Job> {
        let is_refused =
            |job: &Job| self.refused.iter().any(|(refused, _)| refused.is_same_work(job));
        let jobs = self.work.queue().into_iter().map(|(_, job)| job);
        jobs.filter(move |job| !is_refused(job) && obstacle(self.folder, job).is_none())
    }

    /// The job that should be running, given the one that is.
    pub fn next(&self, running: Option<&Job>) -> Option<&Job> {
        self.runnable().find(|job| {
            running.is_some_and(|ours| ours.is_same_work(job)) || !self.folder.is_claimed(job)
        })
    }

    pub fn has(&self, job: &Job) -> bool {
        self.work.find(job).is_some()
    }

    /// How many lines are not notes.
    pub fn lines_left(&self) -> usize {
        self.work.lines().iter().filter(|line| line.reading != Reading::Note).count()
    }
}
