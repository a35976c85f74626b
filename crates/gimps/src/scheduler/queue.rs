//! Which job of the work file is next, and warnings about the lines that are passed over.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::{Assignment, Error, Folder, Line, Reading, Worker};

use super::failed_runs::FailedRuns;
use super::messages::Messages;
use super::sharing::is_alike;
use super::slot::{Slot, bits_of_test};
use super::tasks::obstacle;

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
    pub worker: Worker<'a>,
    folder: &'a Folder,
    messages: &'a Messages<'a>,
    /// The lines already warned of, by a hash of text and reason, since their numbers change.
    warned: HashSet<u64>,
}

impl<'a> Queue<'a> {
    pub fn new(worker: Worker<'a>, folder: &'a Folder, messages: &'a Messages<'a>) -> Self {
        Self { worker, folder, messages, warned: HashSet::new() }
    }

    /// Takes in edits and add files, and puts finished jobs away when that is due.
    pub fn refresh(&mut self) -> Result<(), Error> {
        if self.worker.refresh()? {
            self.warn_of_new_objections();
        }
        self.worker.pass_over(|job| obstacle(self.folder, job).is_some());
        Ok(())
    }

    fn warn_of_new_objections(&mut self) {
        let (path, earlier) = (self.folder.work_file(), std::mem::take(&mut self.warned));
        let mut new = 0;
        for line in self.worker.work().lines() {
            let Some(reason) = objection(self.folder, line) else { continue };
            let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((line.text(), &reason));
            if !earlier.contains(&key) {
                new += 1;
                if new <= MOST_WARNINGS {
                    self.messages.warn(format_args!(
                        "{} line {} stays, and is not run: {reason}",
                        path.display(),
                        line.number
                    ));
                }
            }
            self.warned.insert(key);
        }
        if new > MOST_WARNINGS {
            let more = new - MOST_WARNINGS;
            self.messages
                .warn(format_args!("{more} more lines are not run; `work --dry-run` says why"));
        }
    }

    /// The jobs that could run, in order, including any that are running.
    pub fn runnable(&self) -> impl Iterator<Item = &Assignment> {
        self.worker.queue().filter(|job| obstacle(self.folder, job).is_none())
    }

    /// The first job that a slot accepts, and that nobody is running.
    pub fn next(&self, slot: &Slot) -> Option<&Assignment> {
        self.waiting_for(slot).next()
    }

    fn waiting_for<'q>(&'q self, slot: &Slot) -> impl Iterator<Item = &'q Assignment> {
        self.runnable().filter(|job| slot.accepts(job) && !self.folder.is_claimed(job))
    }

    /// The bits of a queued line's test, if it may join others on a device.
    pub fn bits_to_join(&self, job: &Assignment) -> Option<u64> {
        bits_of_test(job).filter(|_| !FailedRuns::is_recorded(self.folder, job))
    }

    /// The tests of about so many `bits` that a slot could run together, up to `most`: the `first`,
    /// the others that it runs, and those that it would take next.
    pub fn lines_alike<'j>(
        &'j self,
        slot: &'j Slot,
        first: &'j Assignment,
        bits: u64,
        most: usize,
    ) -> Vec<&'j Assignment> {
        let mut lines = vec![first];
        let next = self
            .waiting_for(slot)
            .take_while(|job| self.bits_to_join(job).is_some_and(|it| is_alike(bits, it)));
        for job in slot.running.iter().map(|it| it.job()).chain(next) {
            if lines.len() >= most {
                break;
            } else if !lines.iter().any(|it| it.is_same_work(job)) {
                lines.push(job);
            }
        }
        lines
    }

    /// Whether each job of each slot may go on. Only the last in the queue gives way to an earlier one.
    pub fn turns(&self, slots: &[Slot]) -> Vec<Vec<bool>> {
        let place_of = |job: &Assignment| self.runnable().position(|other| other.is_same_work(job));
        let places = |slot: &Slot| Vec::from_iter(slot.running.iter().map(|it| place_of(it.job())));
        let places = Vec::from_iter(slots.iter().map(places));
        let last = places.iter().flatten().copied().max().flatten();
        let turns_of = |(slot, places): (&Slot, Vec<Option<usize>>)| {
            let is_first = || self.next(slot).is_none_or(|next| place_of(next) > last);
            places.into_iter().map(|it| it.is_some() && (it != last || is_first())).collect()
        };
        slots.iter().zip(places).map(turns_of).collect()
    }

    pub fn has(&self, job: &Assignment) -> bool {
        self.worker.work().find(job).is_some()
    }

    /// How many lines are not notes.
    pub fn lines_left(&self) -> usize {
        self.worker.work().lines().filter(|line| line.reading != Reading::Note).count()
    }
}
