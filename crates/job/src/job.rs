//! What a kind of long work must say for the runner to do the rest.

use std::fmt::Display;
use std::sync::Arc;

use residuum_device::Device;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Checkpointer, Folder, Format, Progress, Reporter, Result, Retention, Settings, Shard, Status,
    Trial, Watcher,
};

/// Long work that can be stopped, saved and continued. It displays as its name for people.
///
/// A job says how to start, compute and save. [`run`](crate::run) does the rest: it locks the
/// folder, resumes, shows the status, and saves what a stopped or failed run leaves.
pub trait Job: Clone + Display + Send + 'static {
    /// All that is needed to continue, on any device. A large one should be cheap to clone.
    type State: Clone + Send + 'static;
    /// The part of a checkpoint that is stored as JSON.
    type Header: Serialize + DeserializeOwned;
    /// What the finished job gives.
    type Answer;

    /// The format of its checkpoints.
    const FORMAT: Format;
    /// Which of its checkpoints stay on disk.
    const RETENTION: Retention;

    /// The name of its folder, which each of its files carries. Different work has different names.
    fn name(&self) -> String;

    /// The JSON fields, `kind` among them, that say which job it is in `status`.
    fn subject(&self) -> Value;

    /// Which part of a larger job it is, if any. A shard is always saved, to be merged later.
    fn shard(&self) -> Option<Shard> {
        None
    }

    /// Whether it writes files even in a run too short to save.
    fn needs_folder(&self) -> bool {
        self.shard().is_some()
    }

    /// About how many seconds all of it takes on these devices together, or why they cannot do it.
    /// It opens and allocates nothing.
    fn estimate(&self, devices: &[Device]) -> Result<f64>;

    /// How to time a device for this job. Without that, estimates alone choose the device.
    fn trial(&self) -> Option<Trial<'_>> {
        None
    }

    /// The answer, if an earlier run recorded it in a file of the job's own.
    fn recall(
        &self,
        _folder: &Arc<Folder>,
        _watcher: &dyn Watcher,
    ) -> Result<Option<Self::Answer>> {
        Ok(None)
    }

    /// The state before any work.
    fn start(&self, devices: &[Device]) -> Result<Self::State>;

    /// Goes from the checkpointer's state to the answer.
    ///
    /// About five times a second it [reports](Reporter::report), and [saves](Checkpointer::save) if
    /// that [is due](Checkpointer::is_due). However it ends, it leaves the work worth keeping with
    /// the checkpointer.
    fn compute(&self, run: Run<'_, '_, Self>) -> Result<Self::Answer>;

    /// How far a state has come.
    fn progress(&self, state: &Self::State) -> Progress;

    /// A checkpoint's header and body.
    fn encode(&self, state: &Self::State, is_verified: bool) -> (Self::Header, Vec<u8>);

    /// The state in a checkpoint, or why it is no sound state of this very job.
    fn decode(
        &self,
        header: Self::Header,
        body: &[u8],
        is_verified: bool,
    ) -> Result<Self::State, &'static str>;

    /// Which job of this kind a checkpoint is of, and how far it had come.
    fn describe(header: Self::Header) -> Option<Status>;
}

/// What a running job works with.
pub struct Run<'r, 'a, J: Job> {
    /// One or more devices.
    pub devices: &'a [Device],
    /// The caller's settings.
    pub settings: &'a Settings,
    /// The state to go on from, and its saving.
    pub checkpointer: &'r mut Checkpointer<'a, J>,
    /// The progress, and the watcher.
    pub reporter: &'r mut Reporter<'a>,
}

impl<J: Job> Run<'_, '_, J> {
    /// Reports, saves and stops for a job whose every state is verified. `now` is how far the job
    /// has come, with its pace if it knows that, and `state` is called only if it is to be saved.
    ///
    /// When `now` counts a new error, the state is saved at once, so that work which the error took
    /// back does not return after a crash.
    pub fn update(&mut self, now: Progress, state: impl FnOnce() -> J::State) -> Result<()> {
        let has_new_error = now.errors != self.reporter.progress.errors;
        self.reporter.advance_to(now.fraction);
        let Progress { pace, elapsed, plan, .. } = std::mem::take(&mut self.reporter.progress);
        let pace = now.pace.or(pace);
        self.reporter.progress = Progress { elapsed, plan, ..now };
        self.reporter.progress.set_pace(pace);
        let reported = self.reporter.report();
        if has_new_error && self.checkpointer.has_saved() || self.checkpointer.is_due() {
            self.checkpointer.accept(state());
            self.checkpointer.save();
        } else if reported.is_err() {
            self.checkpointer.accept(state());
        }
        reported
    }
}
