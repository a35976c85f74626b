//! What each thing that can go wrong means for a job, a device or the whole run.

use residuum_job::{Error, ErrorClass};

use crate::Assignment;

/// Why a job ended without its answer.
pub enum Setback {
    /// The job saved and stopped, as it was asked to.
    Stopped,
    /// The job cannot run on this device now. Another program may give memory back, or a user free disk.
    Refused(Error),
    Failed(Error, Blame),
    /// The folder failed, so no line would fare better, on any device.
    Folder(Error),
}

/// What is known of the cause of a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// The device computed nothing wrongly, and still passes its device check.
    Line,
    /// The job's checks kept failing, though the device check passes, as on a hot card.
    WrongResults,
    /// The device fails its check after the job, which may have done that to it.
    Breakdown,
    /// The device failed its check before the job.
    Device,
}

impl Setback {
    /// Sorts an error. The blame for a failure assumes that the device passes its check.
    pub fn of(job: &Assignment, error: Error) -> Self {
        let named = |class| Error::new(class, format!("{job}: {error}"));
        match error.class() {
            ErrorClass::Stopped => Self::Stopped,
            ErrorClass::Invalid | ErrorClass::TooLarge | ErrorClass::OutOfMemory => {
                Self::Refused(error)
            }
            ErrorClass::DiskFull => Self::Folder(named(ErrorClass::DiskFull)),
            ErrorClass::BadFolder | ErrorClass::Storage => Self::Folder(named(ErrorClass::Storage)),
            class @ ErrorClass::WrongResult => Self::Failed(named(class), Blame::WrongResults),
            class => Self::Failed(named(class), Blame::Line),
        }
    }

    /// Revises the blame, if there is any.
    pub fn blaming(self, revise: impl FnOnce(Blame) -> Blame) -> Self {
        match self {
            Self::Failed(error, blame) => Self::Failed(error, revise(blame)),
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use residuum_device::Error::{OutOfMemory, Unresponsive};

    use super::*;
    use crate::WorkFile;

    #[test]
    fn a_lack_of_memory_is_no_failure_and_a_crash_is() {
        let work = WorkFile::from_bytes(b"Test=521");
        let setbacks = |error: residuum_device::Error| {
            let in_a_search = residuum_factor::Error::from(error.clone());
            [error.into(), in_a_search.into()]
                .map(|it| Setback::of(work.queue().next().unwrap().1, it))
        };
        let full = OutOfMemory { device: String::new(), reason: String::new() };
        assert!(matches!(setbacks(full), [Setback::Refused(_), Setback::Refused(_)]));
        let hung = Unresponsive { device: String::new(), seconds: 60 };
        assert!(matches!(setbacks(hung), [Setback::Failed(..), Setback::Failed(..)]));
    }
}
