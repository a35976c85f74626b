//! A test as a job for the runner: from its checkpoints to its recorded answer.

use std::slice;
use std::sync::Arc;
use std::time::SystemTime;

use residuum_device::Device;
use residuum_dwt::Operands;
use residuum_job::{ErrorClass, Folder, Format, Progress, Retention, Run, Status, Trial, Watcher};
use serde_json::{Value, json};

use crate::chain::{self, State};
use crate::checkpoint::{Checkpoint, Header};
use crate::executor::Executor;
use crate::finished::STAGED_PROOF;
use crate::proof::{self, ProofResidues};
use crate::saver::Saver;
use crate::test_loop::TestLoop;
use crate::{
    Finished, Job, Kind, Outcome, ProofPower, ProofSummary, Result, Settings, Workload, ring,
    verdict,
};

/// Runs a test to its end on one device, as [`residuum_job::run`] runs any job.
pub fn run(
    job: &Job,
    device: &Device,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<Finished> {
    residuum_job::run(job, slice::from_ref(device), settings, watcher)
}

impl residuum_job::Job for Job {
    type State = Checkpoint;
    type Header = Header;
    type Answer = Finished;

    const FORMAT: Format = Format { name: "checkpoint", version: 2 };
    const RETENTION: Retention = Retention::History;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn subject(&self) -> Value {
        subject(self.kind(), self.exponent(), self.form().map(|form| form.number.to_string()))
    }

    fn needs_folder(&self) -> bool {
        matches!(self.proof_power(), ProofPower::Auto | ProofPower::Exactly(1..))
    }

    fn estimate(&self, devices: &[Device]) -> Result<f64> {
        chain::of(self)?;
        if let ProofPower::Exactly(power) = self.proof_power() {
            ProofResidues::check_power(self.extent(), power)?;
        }
        let seconds = self.workload().estimate(devices)?;
        if self.needs_proved_plan() || self.needs_folder() {
            // A proof or a cofactor needs a proved plan: better to learn now than at the end.
            Workload { operands: Operands::Any, ..self.workload() }.estimate(devices)?;
        }
        Ok(seconds)
    }

    fn trial(&self) -> Option<Trial<'_>> {
        Some(self.workload().trial())
    }

    fn recall(&self, folder: &Arc<Folder>, watcher: &dyn Watcher) -> Result<Option<Finished>> {
        Finished::recall(self, folder, watcher)
    }

    fn start(&self, _: &[Device]) -> Result<Checkpoint> {
        Ok(Checkpoint { state: Arc::new(chain::of(self)?.start()), ..Checkpoint::default() })
    }

    fn compute(&self, run: Run<'_, '_, Self>) -> Result<Finished> {
        let Run { devices, settings, checkpointer, reporter } = run;
        let newest =
            checkpointer.pending().take().unwrap_or_else(|| checkpointer.verified().clone());
        let resumed = checkpointer.has_saved().then_some(&newest);
        let proof = ProofResidues::plan(self, resumed, checkpointer.folder(), reporter.watcher)?;
        let mut saver = Saver::new(checkpointer, proof, reporter.watcher);

        let ring = ring::open(devices, &self.workload())?;
        let mut executor = Executor::new(ring, reporter, settings.load);
        executor.errors = newest.errors;
        let ended = TestLoop::run(self, newest.state, &mut executor, &mut saver);
        saver.settle_residues(0);
        saver.update(&mut executor);
        ended.and_then(|()| finish(self, executor, &mut saver))
    }

    fn progress(&self, checkpoint: &Checkpoint) -> Progress {
        Header::new(self, checkpoint, false).progress()
    }

    fn encode(&self, checkpoint: &Checkpoint, is_verified: bool) -> (Header, Vec<u8>) {
        (Header::new(self, checkpoint, is_verified), checkpoint.body(self))
    }

    fn decode(
        &self,
        header: Header,
        body: &[u8],
        is_verified: bool,
    ) -> Result<Checkpoint, &'static str> {
        Checkpoint::decode(self, header, body, is_verified)
    }

    fn describe(header: Header) -> Option<Status> {
        let Header { kind, exponent, .. } = header;
        let number = header.number.clone().unwrap_or_else(|| format!("M{exponent}"));
        let (title, subject) =
            (format!("{kind} {number}"), subject(kind, exponent, header.number.clone()));
        Some(Status { title, subject, progress: header.progress(), time: SystemTime::now() })
    }
}

fn subject(kind: Kind, exponent: u64, number: Option<String>) -> Value {
    match number {
        Some(number) => json!({ "kind": kind, "number": number }),
        None => json!({ "kind": kind, "exponent": exponent }),
    }
}

/// From the verified last state to the recorded answer.
fn finish(job: &Job, mut executor: Executor, saver: &mut Saver<Job>) -> Result<Finished> {
    let has_saved = saver.checkpointer.has_saved();
    saver.save_last();
    // The result describes the test, not the making of its proof.
    let (arithmetic, errors) = (executor.ring.describe(), executor.errors);
    if saver.proof.power() > 0 || job.needs_proved_plan() {
        executor = executor.into_proved()?;
    }

    let (last, folder) = (saver.verified(), Arc::clone(saver.checkpointer.folder()));
    let answer = verdict::answer(job, &last, &mut executor)?;
    let proof = stage_proof(job, &last, &mut executor, &mut saver.proof, &folder)?;
    executor.reporter.restart_at(1.0);
    let (exponent, elapsed) = (job.exponent(), executor.reporter.progress.elapsed);
    let (finished_at, number) = (SystemTime::now(), job.form().map(|form| form.number.to_string()));
    let outcome =
        Outcome { exponent, number, answer, arithmetic, errors, proof, elapsed, finished_at };
    Ok(match has_saved {
        true => Finished::record(job, outcome, folder, executor.reporter.watcher),
        false => Finished::unrecorded(outcome, folder),
    })
}

/// Builds and verifies the proof, if one is wanted, and leaves it in the job's folder.
fn stage_proof(
    job: &Job,
    last: &State,
    executor: &mut Executor,
    residues: &mut ProofResidues,
    folder: &Folder,
) -> Result<Option<ProofSummary>> {
    let Some(proof) = proof::build_verified(job, &last.residue, residues, folder, executor)? else {
        return Ok(None);
    };
    let write = || proof.write(|parts| folder.write(STAGED_PROOF, parts));
    let written = match write() {
        // The residues have served, and take far more room than the proof does.
        Err(error) if error.class() == ErrorClass::DiskFull => {
            folder.remove_where(ProofResidues::is_named).and_then(|()| write())
        }
        written => written,
    };
    match written {
        Err(error) if error.class() == ErrorClass::DiskFull => {
            proof::warn_of_lowering(proof.power(), 0, &error, executor.reporter.watcher);
            Ok(None)
        }
        written => written.map(Some),
    }
}
