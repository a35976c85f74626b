//! One device's place at the work file, and the job that it is running.

use std::collections::HashMap;
use std::panic;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Sender;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use residuum::Device;
use residuum::gimps::{Assignment, Claim, Folder, Task};
use residuum::mersenne::Settings;

use super::checkup;
use super::compute::{self, Computed, Setup, Shared};
use super::diary::Diary;
use super::trouble::{Blame, Setback};
use crate::cli::failure::{Failure, Result};
use crate::cli::status;

/// What made a job fail to start may pass: a game gives the card's memory back, or a user frees disk.
pub const REFUSAL_LASTS: Duration = Duration::from_secs(30 * 60);
/// An editor empties the file for a moment when it saves, which must not stop a job.
const TIME_BEFORE_SETTING_ASIDE: Duration = Duration::from_millis(1500);
const LOGGING_INTERVAL: Duration = Duration::from_secs(10 * 60);
/// What a main thread has on Linux, since a driver compiles kernels on the thread that calls it.
const JOB_STACK_BYTES: usize = 8 << 20;

pub struct Seat<'a> {
    setup: Setup<'a>,
    pub running: Option<Running<'a>>,
    pub loss: Option<Loss>,
    /// Whether it was put back in use, and has finished no job since.
    pub is_on_probation: bool,
    /// Each with when it was refused, and for how long. By exponent, since there may be thousands.
    refused: HashMap<u64, Vec<(Assignment, Instant, Duration)>>,
}

/// Why a device is out of use.
pub struct Loss {
    pub job: Assignment,
    pub blame: Blame,
    pub why: String,
}

impl<'a> Seat<'a> {
    /// With no device, each job takes the fastest.
    pub fn new(device: Option<&'a Device>, threads: Option<usize>, settings: &'a Settings) -> Self {
        let setup = Setup { device, threads, settings };
        Self { setup, running: None, loss: None, is_on_probation: false, refused: HashMap::new() }
    }

    pub fn label(&self) -> String {
        self.setup.device.map_or_else(|| "auto".to_owned(), Device::label)
    }

    pub fn is_free(&self) -> bool {
        self.running.is_none() && self.loss.is_none()
    }

    /// Whether it is out of use for what may be this line's fault.
    pub fn was_lost_to(&self, job: &Assignment) -> bool {
        self.loss.as_ref().is_some_and(|it| it.blame != Blame::Device && it.job.is_same_work(job))
    }

    /// Passes over a job for a `time`, and then until the seat is free.
    pub fn refuse(&mut self, job: &Assignment, time: Duration) {
        self.refused.entry(job.exponent).or_default().push((job.clone(), Instant::now(), time));
    }

    /// Not while a job runs, which a hopeless line would otherwise interrupt again and again.
    pub fn forget_old_refusals(&mut self) {
        if self.running.is_none() {
            self.refused.retain(|_, jobs| {
                jobs.retain(|(_, when, time)| when.elapsed() < *time);
                !jobs.is_empty()
            });
        }
    }

    pub fn accepts(&self, job: &Assignment) -> bool {
        let mut refused = self.refused.get(&job.exponent).into_iter().flatten();
        self.loss.is_none() && !refused.any(|(it, ..)| it.is_same_work(job))
    }

    /// The job has a thread of its own, so that a slow folder never leaves the device idle.
    pub fn start(
        &mut self,
        claim: Arc<Claim>,
        is_suspect: bool,
        folder: &'a Folder,
        diary: &'a Diary,
        scope: &'a Scope<'a, '_>,
        bell: Bell,
    ) -> Result {
        let (setup, shared) = (self.setup, Arc::<Shared>::default());
        let (its_claim, its_shared) = (claim.clone(), shared.clone());
        let computer = thread::Builder::new().name("job".into()).stack_size(JOB_STACK_BYTES);
        let thread = computer.spawn_scoped(scope, move || {
            let _rings_on_return_or_panic = bell;
            let work = || compute::run(&its_claim, folder, &setup, diary, &its_shared);
            checkup::run(its_claim.job(), is_suspect, &setup, &its_shared, work)
        });
        let thread =
            thread.map_err(|error| Failure::Failed(format!("cannot start a thread: {error}")))?;
        let now = Instant::now();
        self.running = Some(Running {
            claim,
            shared,
            thread,
            started: now,
            published: now,
            logged: now,
            out_of_turn: None,
            has_lost_its_turn: false,
        });
        Ok(())
    }
}

/// Sends a seat's number when it is dropped.
pub struct Bell(pub usize, pub Sender<usize>);

impl Drop for Bell {
    fn drop(&mut self) {
        let _ = self.1.send(self.0);
    }
}

pub struct Running<'a> {
    claim: Arc<Claim>,
    shared: Arc<Shared>,
    thread: ScopedJoinHandle<'a, Result<Computed, Setback>>,
    started: Instant,
    published: Instant,
    logged: Instant,
    /// Since when another job should have had its seat.
    out_of_turn: Option<Instant>,
    pub has_lost_its_turn: bool,
}

impl Running<'_> {
    pub fn job(&self) -> &Assignment {
        self.claim.job()
    }

    /// Publishes and logs its progress, if it is time to.
    pub fn report(&mut self, diary: &Diary) {
        if self.published.elapsed() >= status::publishing_interval(self.started) {
            self.published = Instant::now();
            publish(&self.claim, &self.shared, diary);
        }
        if self.logged.elapsed() >= LOGGING_INTERVAL
            && let Some(progress) = self.shared.progress()
        {
            self.logged = Instant::now();
            let job = self.job();
            diary.record(format_args!("{job}: {}", status::describe(job.steps(), &progress)));
        }
    }

    /// Sets the job aside once it has been out of turn for a while, and can be saved.
    pub fn keep_to_turn(&mut self, is_in_turn: bool, diary: &Diary) {
        self.out_of_turn = (!is_in_turn).then(|| self.out_of_turn.unwrap_or_else(Instant::now));
        if self.out_of_turn.is_none_or(|since| since.elapsed() < TIME_BEFORE_SETTING_ASIDE) {
            return;
        }
        let (job, needed) = (self.job(), bytes_to_save(self.job()));
        // On a full disk, hours of its work may be nowhere but in memory.
        if fs4::available_space(self.claim.dir()).is_ok_and(|free| free < needed) {
            let megabytes = needed.div_ceil(1_000_000);
            return diary.warn_once(format_args!(
                "{job}: going on out of turn, until its disk has {megabytes} MB free to save it"
            ));
        }
        self.has_lost_its_turn = true;
        self.set_aside();
    }

    /// Asks the job to save and stop.
    pub fn set_aside(&self) {
        self.shared.is_set_aside.store(true, Ordering::Relaxed);
    }

    /// Waits for its thread.
    pub fn join(self, diary: &Diary) -> (Arc<Claim>, Result<Computed, Setback>) {
        let ended = self.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        if ended.is_err() {
            publish(&self.claim, &self.shared, diary);
        }
        (self.claim, ended)
    }
}

/// A stop writes up to two checkpoints of two residues each, and a few small files.
fn bytes_to_save(job: &Assignment) -> u64 {
    let residues = if matches!(job.task, Task::Factor { .. }) { 0 } else { 4 };
    residues * job.exponent.div_ceil(8) + 100_000
}

fn publish(claim: &Claim, shared: &Shared, diary: &Diary) {
    if let Some(Err(error)) = shared.progress().map(|progress| claim.publish(&progress)) {
        diary.warn_once(format_args!("`status` will be out of date: {error}"));
    }
}

#[cfg(test)]
mod tests {
    use residuum::gimps::WorkFile;

    use super::*;

    #[test]
    fn a_refusal_holds_for_its_own_work_and_time_only() {
        let work = WorkFile::from_bytes(b"Factor=67,1,30\nFactor=67,30,31\nTest=67\nTest=61");
        let (jobs, settings) = (Vec::from_iter(work.queue()), Settings::default());
        let accepted = |seat: &Seat| [0, 1, 2, 3].map(|line| seat.accepts(jobs[line].1));
        let mut seat = Seat::new(None, None, &settings);
        seat.refuse(jobs[0].1, Duration::ZERO);
        seat.refuse(jobs[1].1, Duration::MAX);
        assert_eq!(accepted(&seat), [false, false, true, true]);
        seat.forget_old_refusals();
        assert_eq!(accepted(&seat), [true, false, true, true]);
    }
}
