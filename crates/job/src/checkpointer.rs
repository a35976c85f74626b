//! When a running job saves, which state it keeps, and which it falls back on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Background, Folder, Job, Result, Watcher};

/// After a failed save, the next try comes at least this soon.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// Holds a job's last verified state, and saves it beside the computation.
///
/// A state is *verified* once it has passed the job's check, and *pending* while that check is still
/// ahead. Only a state that this run has [accepted](Self::accept) is written as verified, so a bad
/// file can never push a good one off the disk.
pub struct Checkpointer<'a, J: Job> {
    job: &'a J,
    folder: Arc<Folder>,
    watcher: &'a dyn Watcher,
    verified: J::State,
    origin: Origin,
    /// The file that holds the verified state, if any.
    verified_file: Option<String>,
    pending: Option<J::State>,
    has_saved: bool,
    save_every: Duration,
    last_save: Instant,
    last_save_failed: bool,
    writer: Background<Written>,
    /// Whether the save in progress holds the state that is now the verified one.
    is_writing_verified: bool,
}

/// Where the verified state came from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Start,
    File,
    ThisRun,
}

/// How a save ended.
struct Written {
    verified_file: Option<String>,
    /// A line for the log.
    ended: Result<String>,
}

impl<'a, J: Job> Checkpointer<'a, J> {
    /// Loads the newest usable checkpoints, if the folder has been claimed. Without a verified one
    /// it takes the state from `start`. Also gives the name of the newest file.
    pub(crate) fn resume(
        job: &'a J,
        folder: Arc<Folder>,
        save_every: Duration,
        watcher: &'a dyn Watcher,
        start: impl FnOnce() -> Result<J::State>,
    ) -> Result<(Self, Option<String>)> {
        let (pending, verified) = match load(job, &folder, false, watcher)? {
            Some((state, file, false)) => (Some((state, file)), load(job, &folder, true, watcher)?),
            verified => (None, verified),
        };
        let (pending, pending_file) = pending.unzip();
        let (verified, origin, verified_file) = match verified {
            Some((state, file, _)) => (state, Origin::File, Some(file)),
            None => (start()?, Origin::Start, None),
        };
        let newest = pending_file.or(verified_file.clone());
        let checkpointer = Self {
            job,
            folder,
            watcher,
            verified,
            origin,
            verified_file,
            pending,
            has_saved: newest.is_some(),
            save_every,
            last_save: Instant::now(),
            last_save_failed: false,
            writer: Background::default(),
            is_writing_verified: false,
        };
        Ok((checkpointer, newest))
    }

    /// The job's folder, for files of its own.
    pub fn folder(&self) -> &Arc<Folder> {
        &self.folder
    }

    /// The last state that passed its check, or the start.
    pub fn verified(&self) -> &J::State {
        &self.verified
    }

    /// The verified state, for updating figures such as its elapsed time before a save.
    pub fn verified_mut(&mut self) -> &mut J::State {
        &mut self.verified
    }

    /// Whether the verified state is only known from a file, and has not been checked by this run.
    pub fn is_on_trust(&self) -> bool {
        self.origin == Origin::File
    }

    /// The state beyond the verified one: at first the one that was loaded, if any, and later the
    /// one for the next save.
    pub fn pending(&mut self) -> &mut Option<J::State> {
        &mut self.pending
    }

    /// Whether this run or an earlier one has saved the job, or has tried to.
    pub fn has_saved(&self) -> bool {
        self.has_saved
    }

    /// Takes a state that has passed its check as the one to save and to fall back on.
    pub fn accept(&mut self, state: J::State) {
        (self.verified, self.origin, self.verified_file) = (state, Origin::ThisRun, None);
        (self.pending, self.is_writing_verified) = (None, false);
    }

    /// Whether it is time to [`save`](Self::save). A slow disk delays that, and not the computation.
    pub fn is_due(&mut self) -> bool {
        if self.writer.is_busy() {
            return false;
        }
        self.settle();
        let longest = if self.last_save_failed { RETRY_AFTER } else { Duration::MAX };
        self.last_save.elapsed() >= self.save_every.min(longest)
    }

    /// Starts to save the verified state, unless it is on disk, and then the pending one.
    pub fn save(&mut self) {
        self.settle();
        self.last_save = Instant::now();
        // The folder may have been deleted. Writing a saved state again would put it above a further
        // one, which could then be pruned.
        let is_on_disk =
            self.verified_file.as_ref().is_some_and(|it| self.folder.file(it).exists());
        let is_new = self.origin != Origin::Start && !is_on_disk;
        let verified = is_new.then(|| (self.verified.clone(), true));
        let states =
            Vec::from_iter(verified.into_iter().chain(self.pending.take().map(|it| (it, false))));
        if states.is_empty() {
            return;
        }
        self.has_saved = true;
        self.is_writing_verified = is_new;
        let (job, folder) = (self.job.clone(), Arc::clone(&self.folder));
        self.writer.start(move || write(&job, &folder, &states));
    }

    /// After a failed check, makes the verified state the newest on disk again and waits for that,
    /// so that a restart neither repeats the error nor forgets to count it.
    pub fn withdraw_pending(&mut self) {
        if self.has_saved {
            self.settle();
            let is_unsaved = self.origin == Origin::ThisRun && self.verified_file.is_none();
            self.pending = (!is_unsaved).then(|| self.verified.clone());
            self.save();
            self.settle();
        }
    }

    /// Gives up the verified state, which has proved wrong, and sets its file aside. The newest
    /// other verified checkpoint takes its place, or else `start`.
    pub fn fall_back(&mut self, reason: &str, start: J::State) -> Result<()> {
        self.settle();
        if let Some(file) = self.verified_file.take().filter(|it| self.folder.file(it).exists()) {
            self.folder.set_aside(&file, reason, self.watcher)?;
        }
        (self.verified, self.origin, self.verified_file) =
            match load(self.job, &self.folder, true, self.watcher)? {
                Some((state, file, _)) => (state, Origin::File, Some(file)),
                None => (start, Origin::Start, None),
            };
        Ok(())
    }

    /// Waits for the save in progress, and warns if it failed.
    pub fn settle(&mut self) {
        if let Err(error) = self.wait() {
            self.watcher.warn(format_args!("not saved, but carrying on: {error}"));
        }
    }

    /// Waits for the save in progress, and fails if it failed.
    pub(crate) fn wait(&mut self) -> Result<()> {
        let Some(Written { verified_file, ended }) = self.writer.wait() else { return Ok(()) };
        if self.is_writing_verified {
            self.verified_file = verified_file;
        }
        self.last_save_failed = ended.is_err();
        ended.map(|line| self.watcher.note(line))
    }
}

/// The newest checkpoint that is whole and, if asked, verified: its state, its name, and whether it
/// is verified.
fn load<J: Job>(
    job: &J,
    folder: &Folder,
    verified_only: bool,
    watcher: &dyn Watcher,
) -> Result<Option<(J::State, String, bool)>> {
    let names = if folder.is_claimed() { folder.names()? } else { Vec::new() };
    for entry in J::RETENTION.newest_first(&names) {
        let decode = |header, body: &[u8]| job.decode(header, body, entry.is_verified);
        if (entry.is_verified || !verified_only)
            && let Some(state) = J::FORMAT.load(folder, &entry.name, watcher, decode)?
        {
            return Ok(Some((state, entry.name, entry.is_verified)));
        }
    }
    Ok(None)
}

/// Writes a state that has been checked outside any run as the job's newest checkpoint.
pub fn save_verified<J: Job>(job: &J, folder: &Folder, state: &J::State) -> Result<()> {
    write(job, folder, &[(state.clone(), true)]).ended.map(drop)
}

/// Writes the states in order, each with whether it is verified, up to the first failure.
fn write<J: Job>(job: &J, folder: &Folder, states: &[(J::State, bool)]) -> Written {
    let mut verified_file = None;
    let ended = states.iter().try_fold(String::new(), |_, &(ref state, is_verified)| {
        let (header, body) = job.encode(state, is_verified);
        let write = |file: &str| J::FORMAT.save(folder, file, &header, &body);
        let file = J::RETENTION.save(folder, is_verified, write)?;
        let line =
            format!("saved {} in {}", job.progress(state).position(), folder.file(&file).display());
        verified_file = verified_file.take().or(is_verified.then_some(file));
        Ok(line)
    });
    Written { verified_file, ended }
}
