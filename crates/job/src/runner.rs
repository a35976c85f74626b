//! Runs any job: from whatever its folder holds to its answer.

use std::io::ErrorKind;
use std::sync::Arc;

use residuum_device::Device;

use crate::status::Publisher;
use crate::{
    Checkpointer, Error, ErrorClass, Folder, Job, Reporter, Result, Retention, Run, Settings,
    Status, Watcher,
};

/// A job expected to end sooner than this touches the disk only if it has to.
const BRIEF_SECONDS: f64 = 1.0;

/// Runs a job to its end on one or more devices, continuing from its checkpoints if it has any.
///
/// When the watcher or the deadline stops it, the job is saved and the error
/// [is a stop](Error::is_stop). A run too short to save leaves no files.
pub fn run<J: Job>(
    job: &J,
    devices: &[Device],
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<J::Answer> {
    let seconds = job.estimate(devices)? * (1.0 + settings.load.rest());
    let folder = Arc::new(Folder::new(job.name(), settings));
    claim_if_useful(job, &folder, seconds, settings, watcher)?;
    if folder.is_claimed()
        && let Some(answer) = job.recall(&folder, watcher)?
    {
        return Ok(answer);
    }

    let start = || job.start(devices);
    let (mut checkpointer, newest) =
        Checkpointer::resume(job, Arc::clone(&folder), settings.save_every, watcher, start)?;
    let mut reporter = Reporter::new(watcher, settings.deadline);
    reporter.progress = match checkpointer.pending() {
        Some(pending) => job.progress(pending),
        None => job.progress(checkpointer.verified()),
    };
    match newest {
        Some(_) if J::RETENTION == Retention::TwoCopies && reporter.progress.fraction >= 1.0 => {
            let folder = folder.path().display();
            watcher.note(format_args!("finished earlier; to do it again, delete {folder}"));
        }
        Some(file) => {
            let (position, path) = (reporter.progress.position(), folder.file(&file));
            watcher.note(format_args!("resuming at {position} from {}", path.display()));
        }
        None => {}
    }
    let status = Status::new(job, Default::default());
    reporter.publisher = Some(Publisher::new(folder, status, seconds >= BRIEF_SECONDS));
    reporter.publish();

    let ended = job.compute(Run {
        devices,
        settings,
        checkpointer: &mut checkpointer,
        reporter: &mut reporter,
    });
    save_what_is_left(job, &ended, &mut checkpointer)?;
    ended.map_err(|error| match error.class() {
        class @ ErrorClass::Stopped => {
            Error::new(class, format!("{job}: stopped and saved; running it again continues it"))
        }
        _ => error,
    })
}

/// Claims the folder now, so that a long run learns at once if it cannot save.
fn claim_if_useful(
    job: &impl Job,
    folder: &Folder,
    seconds: f64,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<()> {
    let is_absent =
        folder.path().metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let is_needed =
        !is_absent || job.needs_folder() || seconds >= settings.save_every.as_secs_f64();
    match (is_needed || seconds >= BRIEF_SECONDS).then(|| folder.claim()) {
        Some(Err(error)) if is_needed || error.class() == ErrorClass::Storage => return Err(error),
        Some(Err(error)) => watcher.warn(format_args!("not saved, but carrying on: {error}")),
        _ => {}
    }
    Ok(())
}

/// A stop and a finished shard are of no use unless they reach the disk, so they fail otherwise.
fn save_what_is_left<J: Job>(
    job: &J,
    ended: &Result<J::Answer>,
    checkpointer: &mut Checkpointer<J>,
) -> Result<()> {
    let (must_save, may_save) = match ended {
        Ok(_) => (job.shard().is_some(), checkpointer.has_saved()),
        Err(error) if error.is_stop() => (true, true),
        Err(_) => (
            false,
            checkpointer.has_saved() || job.progress(checkpointer.verified()).fraction > 0.0,
        ),
    };
    if must_save || may_save {
        checkpointer.save();
    }
    if !must_save {
        checkpointer.settle();
        return Ok(());
    }
    checkpointer.wait().map_err(|error| match error.class() {
        // By now it is the run that has failed, and not the request.
        ErrorClass::BadFolder => Error::new(ErrorClass::Storage, error),
        _ => error,
    })
}
