//! `Factor=` lines.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use residuum::factor::{self, Event, Job, JobError, JobObserver, Observer, Search};
use residuum::gimps::{self, Claim, FACTORING_STEPS};
use residuum::mersenne::{self, Settings};

use super::compute::{Computed, Setup, Shared};
use super::diary::Diary;
use crate::cli::factor::sentence;
use crate::cli::watcher::Watcher;

/// Searches the bit levels `from` to `to` of a claimed line.
pub fn run(
    claim: &Claim,
    (from, to): (u32, u32),
    setup: &Setup,
    diary: &Diary,
    shared: &Shared,
) -> Result<Computed, JobError> {
    let line = claim.job();
    let job = Job::whole(Search::bits(line.exponent, from, to)?);
    let watcher = Watcher::new(line, diary.console, diary.signal.clone());
    let follower = &mut Follower { line, watcher, diary, shared, device: String::new() };
    let device = match setup.device {
        Some(device) => device.clone(),
        None => job.fastest_device(setup.threads, follower)?,
    };
    let device = shared.chosen_device.get_or_init(|| device);
    follower.device = device.to_string();
    diary.note(format_args!("{line}: running on {device}"));
    let settings = Settings { dir: claim.dir().to_owned(), ..setup.settings.clone() };
    let answer = job.run(device, None, &settings, follower).map_err(|error| match error {
        JobError::Search(factor::Error::Stopped) => mersenne::Error::Stopped.into(),
        error => error,
    })?;

    let sentence = sentence(line.exponent, &format!("from 2^{from} to 2^{to}"), &answer);
    let kernel = Vec::from_iter(answer.kernels).join("+");
    let answer = gimps::Answer::Factor { factors: answer.factors, kernel, details: device.label() };
    let outcome = gimps::Outcome { answer, fft_length: 0, shift: 0, errors: Default::default() };
    Ok(Computed { outcome, sentence })
}

/// A search's progress in the terms of a work folder.
pub fn for_status(progress: &factor::Progress, plan: String, time: SystemTime) -> gimps::Progress {
    let steps = FACTORING_STEPS as f64;
    gimps::Progress {
        iteration: (progress.fraction() * steps) as u64,
        seconds_per_iteration: progress
            .candidates_per_second
            .map(|it| progress.total as f64 / steps / it),
        factoring: Some(gimps::Factoring {
            ghz_days_per_day: progress.ghz_days_per_day(),
            divisors: progress.tally.divisors().map(|q| q.to_string()).collect(),
            elapsed: progress.tally.elapsed(),
            faults: progress.tally.faults(),
        }),
        is_proving: false,
        res64: 0,
        block: 0,
        errors: Default::default(),
        plan,
        time,
    }
}

/// The usual watcher, and also the log and the shared progress.
struct Follower<'a> {
    line: &'a gimps::Assignment,
    watcher: Watcher<'a>,
    diary: &'a Diary<'a>,
    shared: &'a Shared,
    device: String,
}

impl Observer for Follower<'_> {
    fn progress(&mut self, progress: &factor::Progress) -> ControlFlow<()> {
        self.shared.set_progress(for_status(progress, self.device.clone(), SystemTime::now()));
        if self.shared.is_set_aside.load(Ordering::Relaxed) {
            return ControlFlow::Break(());
        }
        Observer::progress(&mut self.watcher, progress)
    }

    fn event(&mut self, event: &Event) {
        Observer::event(&mut self.watcher, event);
        self.diary.record_event(self.line, event, event.is_warning());
    }
}

impl mersenne::Observer for Follower<'_> {
    fn event(&mut self, event: &mersenne::Event) {
        mersenne::Observer::event(&mut self.watcher, event);
        self.diary.record_event(self.line, event, event.is_warning());
    }
}

impl JobObserver for Follower<'_> {
    fn resumed(&mut self, progress: &factor::Progress, folder: &Path) {
        self.watcher.resumed(progress, folder);
    }
}
