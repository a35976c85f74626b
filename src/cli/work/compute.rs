//! Where a work line meets the arithmetic. A new kind of job needs an arm in [`obstacle`] and in [`run`].

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use residuum::Device;
use residuum::factor::{JobError, Search};
use residuum::gimps::{self, Claim, Folder, Task};
use residuum::mersenne::{self, Error, Event, Observer, Settings, Stage};

use super::diary::Diary;
use super::factoring;
use crate::cli::test::describe_answer;
use crate::cli::watcher::Watcher;

/// Why a job cannot be run, as far as is known without a device.
pub fn obstacle(folder: &Folder, job: &gimps::Assignment) -> Option<String> {
    let unsuitable = || mersenne::Job::ll(job.exponent).err().map(|error| error.to_string());
    match job.task {
        Task::Ll | Task::Prp { .. } => unsuitable(),
        Task::Cert { .. } => {
            unsuitable().or_else(|| Some(folder.check_cert_file(job.exponent).err()?.to_string()))
        }
        Task::Factor { bits_done, bits_to } => {
            Some(Search::bits(job.exponent, bits_done, bits_to).err()?.to_string())
        }
        Task::PMinus1 { .. } => Some("P-1 factoring is not supported".into()),
    }
}

/// What the computing thread shares with the one that minds the folder.
#[derive(Default)]
pub struct Shared {
    progress: Mutex<Option<gimps::Progress>>,
    /// Asks the job to save and stop, for another one's sake.
    pub is_set_aside: AtomicBool,
    /// Where the job runs, once that is known.
    pub chosen_device: OnceLock<Device>,
}

impl Shared {
    pub fn progress(&self) -> Option<gimps::Progress> {
        self.progress.lock().clone()
    }

    pub fn set_progress(&self, progress: gimps::Progress) {
        *self.progress.lock() = Some(progress);
    }
}

/// A finished job, for the results file and for people.
pub struct Computed {
    pub outcome: gimps::Outcome,
    pub sentence: String,
}

/// The device and settings for every job of one seat.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// `None` takes the fastest for each job.
    pub device: Option<&'a Device>,
    pub threads: Option<usize>,
    pub settings: &'a Settings,
}

/// Runs a job that has no [`obstacle`], with its state in the claim's folder.
pub fn run(
    claim: &Claim,
    folder: &Folder,
    setup: &Setup,
    diary: &Diary,
    shared: &Shared,
) -> Result<Computed, JobError> {
    match claim.job().task {
        Task::Factor { bits_done, bits_to } => {
            factoring::run(claim, (bits_done, bits_to), setup, diary, shared)
        }
        _ => Ok(run_squarings(claim, folder, setup, diary, shared)?),
    }
}

fn run_squarings(
    claim: &Claim,
    folder: &Folder,
    setup: &Setup,
    diary: &Diary,
    shared: &Shared,
) -> Result<Computed, Error> {
    let line = claim.job();
    let exponent = line.exponent;
    let job = match &line.task {
        Task::Ll => mersenne::Job::ll(exponent),
        Task::Prp { known_factors } => mersenne::Job::prp(exponent, known_factors.clone()),
        Task::Cert { squarings } => {
            let unreadable = |error| Error::BadCertStart {
                exponent,
                reason: format!("cannot be read: {error}"),
            };
            mersenne::Job::cert(
                exponent,
                &fs::read(folder.cert_file(exponent)).map_err(unreadable)?,
                *squarings,
            )
        }
        Task::Factor { .. } | Task::PMinus1 { .. } => unreachable!("{line} has no squarings"),
    }?;
    let watcher = Watcher::new(&job, diary.console, diary.signal.clone());
    let follower = &mut Follower { job: &job, watcher, diary, shared, plan: String::new() };
    let Setup { device, threads, settings } = *setup;
    let fastest = || mersenne::fastest_device(&job.workload(), settings.engine, threads, follower);
    let device = device.cloned().map_or_else(fastest, Ok)?;
    let device = shared.chosen_device.get_or_init(|| device);
    let settings = Settings { dir: claim.dir().to_owned(), ..settings.clone() };
    let finished = mersenne::run(&job, device, &settings, follower)?;
    // This only checks the proof's MD5 and names it. It reaches `proof/` after the result is written.
    let proof_file = finished.release_proof(claim.dir())?;

    let outcome = finished.outcome();
    let sentence = match &outcome.answer {
        mersenne::Answer::Cert { sha3_hash, .. } => format!("{job} has the hash {sha3_hash}"),
        answer => describe_answer(exponent, answer).0,
    };
    Ok(Computed { outcome: for_results(outcome, proof_file.as_deref()), sentence })
}

fn for_results(outcome: &mersenne::Outcome, proof_file: Option<&Path>) -> gimps::Outcome {
    let proof = outcome.proof.clone().zip(proof_file.and_then(Path::file_name));
    let proof = proof.map(|(proof, name)| gimps::Proof {
        file: name.into(),
        power: proof.power,
        md5: proof.md5,
    });
    let (answer, shift) = match outcome.answer.clone() {
        mersenne::Answer::Ll { prime, res64, shift } => {
            (gimps::Answer::Ll { is_prime: prime, res64: res64.0 }, shift)
        }
        mersenne::Answer::Prp { probable_prime: is_probable_prime, res64, res2048, .. } => {
            (gimps::Answer::Prp { is_probable_prime, res64: res64.0, res2048, proof }, 0)
        }
        mersenne::Answer::Cert { sha3_hash, .. } => (gimps::Answer::Cert { sha3_hash }, 0),
    };
    gimps::Outcome {
        answer,
        shift,
        fft_length: outcome.arithmetic.words,
        errors: error_counts(outcome.errors),
    }
}

pub fn error_counts(errors: mersenne::ErrorCounts) -> gimps::ErrorCounts {
    // No `..`, so that a new kind of error cannot go unreported.
    let mersenne::ErrorCounts { gerbicz, roundoff, zeroed, jacobi } = errors;
    gimps::ErrorCounts {
        gerbicz: gerbicz.into(),
        round_off: roundoff.into(),
        zeroed: zeroed.into(),
        jacobi: jacobi.into(),
    }
}

/// The progress of a test of this many `iterations`, in the terms of a work folder.
pub fn test_for_status(
    iterations: u64,
    progress: &mersenne::Progress,
    plan: String,
) -> gimps::Progress {
    let is_proving = progress.stage != Stage::Testing;
    gimps::Progress {
        iteration: if is_proving { iterations } else { progress.done },
        is_proving,
        // A step of the proof is no iteration.
        seconds_per_iteration: progress.seconds_per_step.filter(|_| !is_proving),
        res64: progress.checked_res64.0,
        block: progress.block_length,
        errors: error_counts(progress.errors),
        factoring: None,
        plan,
        time: SystemTime::now(),
    }
}

/// The usual watcher, and also the log and the shared progress.
struct Follower<'a> {
    job: &'a mersenne::Job,
    watcher: Watcher<'a>,
    diary: &'a Diary<'a>,
    shared: &'a Shared,
    plan: String,
}

impl Observer for Follower<'_> {
    fn progress(&mut self, progress: &mersenne::Progress) -> ControlFlow<()> {
        let mut now = test_for_status(self.job.iterations(), progress, self.plan.clone());
        let is_proving = now.is_proving;
        // After a rollback there is no speed for a moment.
        let earlier_speed = || self.shared.progress()?.seconds_per_iteration;
        now.seconds_per_iteration = now.seconds_per_iteration.or_else(earlier_speed);
        self.shared.set_progress(now);
        // Work on a proof cannot be saved, and is over in minutes.
        if self.shared.is_set_aside.load(Ordering::Relaxed) && !is_proving {
            return ControlFlow::Break(());
        }
        self.watcher.progress(progress)
    }

    fn event(&mut self, event: &Event) {
        if let Event::Started(arithmetic) | Event::SaferPlan(arithmetic) = event {
            self.plan = arithmetic.to_string();
        }
        self.watcher.event(event);
        self.diary.record_event(self.job, event, event.is_warning());
    }
}
