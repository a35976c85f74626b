//! What each thing that can go wrong means for a job, a device or the whole run.

use std::fmt::Display;
use std::io::ErrorKind;
use std::thread;
use std::time::{Duration, Instant};

use residuum::factor::{self, JobError};
use residuum::gimps::{self, Assignment};
use residuum::{mersenne, transform};
use residuum_device::Error::OutOfMemory;

use super::diary::Diary;
use crate::cli::failure::{Failure, Result};

/// How soon a signal ends a wait.
const NAP: Duration = Duration::from_millis(50);
const FULL_DISK_PAUSE: Duration = Duration::from_secs(3);

/// Why a step was not taken.
pub enum Trouble {
    /// The step can be taken again once there is room.
    DiskFull(String),
    Final(Failure),
}

impl From<gimps::Error> for Trouble {
    fn from(error: gimps::Error) -> Self {
        match error.is_disk_full() {
            true => Self::DiskFull(format!("{error}; free 1 MB or more on that disk")),
            false => Self::Final(Failure::Failed(error.to_string())),
        }
    }
}

impl Trouble {
    /// Returns when the step is worth taking again, which is only for a full disk, and if `waits`.
    pub fn sit_out(self, diary: &Diary, waits: bool) -> Result {
        let problem = match self {
            Self::Final(failure) => return Err(failure),
            Self::DiskFull(problem) => {
                format!("{problem} (`residuum status` lists any state that is no longer needed)")
            }
        };
        if !waits || diary.is_time_to_stop() {
            return Err(Failure::Failed(format!("{problem}; then the same command continues")));
        }
        diary.warn_once(format_args!("{problem}; waiting for room"));
        rest(diary, FULL_DISK_PAUSE);
        Ok(())
    }
}

/// Why a job ended without its answer.
pub enum Setback {
    /// It saved and stopped, as it was asked to.
    Stopped,
    /// It cannot run on this device now.
    Refused(String),
    Failed(Failure, Blame),
    /// No line would fare better, on any device.
    Folder(Trouble),
}

/// What is known of the cause of a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// The device computed nothing wrongly, and still passes its checkup.
    Line,
    /// The job's checks failed, though the checkup passes: a hot card, or a bad saved state.
    WrongResults,
    /// The device fails its checkup after the job, which may have done that to it.
    Breakdown,
    /// The device failed its checkup before the job.
    Device,
}

impl Setback {
    /// The blame for a failure is as if the device had passed its checkup.
    pub fn of(job: &Assignment, error: JobError) -> Self {
        use mersenne::Error;
        use transform::Error::{Device, Faulty, Host, NeedsDoublePrecision, Simd, WrongAnswer};
        let error = match error {
            JobError::Common(error) => error,
            JobError::Search(factor::Error::Device(OutOfMemory { .. })) => {
                return Self::Refused(error.to_string());
            }
            JobError::Search(ref search) if has_failed_audit(search) => {
                return Self::Failed(error.into(), Blame::WrongResults);
            }
            _ => return Self::Failed(error.into(), Blame::Line),
        };
        let message = format!("{job}: {error}");
        match &error {
            Error::Stopped => Self::Stopped,
            Error::DiskFull { .. } => Self::Folder(Trouble::DiskFull(message)),
            Error::BadFolder { source, .. } | Error::Io { source, .. }
                if matches!(source.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
            {
                Self::Folder(Trouble::DiskFull(message))
            }
            Error::BadFolder { .. } | Error::Io { .. } | Error::Busy { .. } => {
                Self::Folder(Trouble::Final(Failure::Failed(message)))
            }
            Error::Arithmetic(NeedsDoublePrecision { .. } | Simd(_)) => {
                Self::Failed(error.into(), Blame::Line)
            }
            Error::Unreliable { .. } | Error::Arithmetic(Faulty { .. } | WrongAnswer { .. }) => {
                Self::Failed(Failure::Failed(message), Blame::WrongResults)
            }
            // Another program may give the memory back, and a smaller job may fit meanwhile.
            Error::Arithmetic(Device(OutOfMemory { .. }) | Host { .. }) => {
                Self::Refused(error.to_string())
            }
            _ if error.is_bad_request() => Self::Refused(error.to_string()),
            _ => Self::Failed(Failure::Failed(message), Blame::Line),
        }
    }

    /// Revises the blame, if there is any.
    pub fn blaming(self, revise: impl FnOnce(Blame) -> Blame) -> Self {
        match self {
            Self::Failed(failure, blame) => Self::Failed(failure, revise(blame)),
            other => other,
        }
    }
}

fn has_failed_audit(error: &factor::Error) -> bool {
    match error {
        factor::Error::NoKernel { last, .. } => has_failed_audit(last),
        _ => matches!(error, factor::Error::Audit { .. }),
    }
}

pub fn stopped(how: impl Display) -> Failure {
    Failure::Stopped(format!("{how}; the same command continues"))
}

/// Takes a step, and if `waits`, takes it again for as long as the disk is full.
pub fn with_room<T, E: Into<Trouble>>(
    diary: &Diary,
    waits: bool,
    mut step: impl FnMut() -> Result<T, E>,
) -> Result<T> {
    loop {
        match step() {
            Ok(value) => return Ok(value),
            Err(trouble) => trouble.into().sit_out(diary, waits)?,
        }
    }
}

/// Sleeps for `time`, unless it is time to stop.
pub fn rest(diary: &Diary, time: Duration) {
    let started = Instant::now();
    while started.elapsed() < time && !diary.is_time_to_stop() {
        thread::sleep(NAP);
    }
}

#[cfg(test)]
mod tests {
    use residuum::gimps::WorkFile;

    use super::*;

    #[test]
    fn a_lack_of_memory_is_no_failure_and_a_crash_is() {
        let work = WorkFile::from_bytes(b"Test=521");
        let setbacks = |error: residuum_device::Error| {
            let in_a_test = JobError::Common(mersenne::Error::Arithmetic(error.clone().into()));
            let errors = [in_a_test, JobError::Search(error.into())];
            errors.map(|error| Setback::of(work.queue().next().unwrap().1, error))
        };
        let full = OutOfMemory { device: String::new(), reason: String::new() };
        assert!(matches!(setbacks(full), [Setback::Refused(_), Setback::Refused(_)]));
        let hung = residuum_device::Error::Unresponsive { device: String::new(), seconds: 60 };
        assert!(matches!(setbacks(hung), [Setback::Failed(..), Setback::Failed(..)]));
    }
}
