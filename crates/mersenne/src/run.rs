//! A whole job: from whatever its folder holds to its answer.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::SystemTime;

use residuum_device::Device;
use residuum_dwt::Operands;

use crate::chain::{Chain, Gerbicz, Lucas, State};
use crate::finished::STAGED_PROOF;
use crate::jacobi::{self, Check};
use crate::machine::Machine;
use crate::progress::Reporter;
use crate::proof::{self, ProofResidues};
use crate::ring::{self, Ring};
use crate::runner::Runner;
use crate::saver::{Home, Saver};
use crate::store::{Checkpoint, Disk, RealDisk};
use crate::{
    Error, Event, Finished, Job, Kind, Observer, Outcome, ProofPower, ProofSummary, Res64, Result,
    Settings, Workload, verdict,
};

/// A job expected to end sooner than this touches the disk only if it has to.
const BRIEF_SECONDS: f64 = 1.0;

/// Runs a job to its end, continuing from its checkpoints if it has any.
///
/// When the observer or the deadline stops it, the job is saved and the error is
/// [`Error::Stopped`]. A job that has recorded its answer returns that without opening the device.
pub fn run(
    job: &Job,
    device: &Device,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Finished> {
    let workload = job.workload();
    let plan = workload.plan(device, settings.engine)?;
    if !job.factors().is_empty() || asks_for_proof(asked_proof(job, settings)) {
        // Better to learn now than after the last iteration.
        Workload { operands: Operands::Any, ..workload }.plan(device, settings.engine)?;
    }
    let hardware = Hardware {
        open_ring: &|| ring::open(device, &workload, settings.engine),
        disk: Arc::new(RealDisk),
        jacobi: Arc::new(jacobi::passes),
        estimated_seconds: workload.seconds(&plan),
    };
    run_on(job, hardware, settings, observer)
}

/// All that can fail a job from outside.
pub(crate) struct Hardware<'a> {
    pub(crate) open_ring: &'a dyn Fn() -> Result<Box<dyn Ring>>,
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) jacobi: Check,
    pub(crate) estimated_seconds: f64,
}

pub(crate) fn run_on(
    job: &Job,
    hardware: Hardware,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Finished> {
    let asked = asked_proof(job, settings);
    if let ProofPower::Exactly(power) = asked {
        ProofResidues::check_power(job.exponent(), power)?;
    }
    let chain: Box<dyn Chain> = match job.kind() {
        Kind::Ll => Box::new(Lucas::new(job.exponent(), settings.shift)?),
        Kind::Prp | Kind::Cert => Box::new(Gerbicz::new(job.start.clone(), job.iterations())),
    };
    let mut reporter = Reporter::new(observer, settings.deadline);
    let home = find_home(job, &hardware, settings, &mut reporter)?;
    if let Some(folder) = &home.folder
        && let Some(finished) = Finished::recall(folder, asked, &mut reporter)?
    {
        return Ok(finished);
    }

    let (from, mut saver) = resume(job, chain.start(), home, settings, &mut reporter)?;
    let mut machine = Machine::new((hardware.open_ring)()?, reporter, settings.load);
    Runner::run(job, chain, hardware.jacobi, from, &mut machine, &mut saver)?;
    finish(job, machine, &mut saver, settings)
}

fn asked_proof(job: &Job, settings: &Settings) -> ProofPower {
    if job.kind() == Kind::Prp { settings.proof } else { ProofPower::Exactly(0) }
}

fn asks_for_proof(asked: ProofPower) -> bool {
    matches!(asked, ProofPower::Auto | ProofPower::Exactly(1..))
}

/// Claims the job's folder now, unless the job is brief and has no use for it.
fn find_home(
    job: &Job,
    hardware: &Hardware,
    settings: &Settings,
    reporter: &mut Reporter,
) -> Result<Home> {
    let mut home =
        Home { path: job.folder(&settings.dir), disk: hardware.disk.clone(), folder: None };
    let is_absent = home.path.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let is_needed = !is_absent
        || asks_for_proof(asked_proof(job, settings))
        || hardware.estimated_seconds >= settings.save_every.as_secs_f64();
    if is_needed || hardware.estimated_seconds >= BRIEF_SECONDS {
        match home.claim() {
            Err(error @ Error::BadFolder { .. }) if !is_needed => {
                reporter.event(Event::NotSaved(error));
            }
            claimed => drop(claimed?),
        }
    }
    Ok(home)
}

/// The state to go on from, and a saver that knows the state to fall back on.
fn resume(
    job: &Job,
    start: State,
    home: Home,
    settings: &Settings,
    reporter: &mut Reporter,
) -> Result<(Arc<State>, Saver)> {
    let mut verified = Arc::new(start);
    let mut proof = ProofResidues::new(job.exponent(), 0);
    let mut resumed = None;
    if let Some(folder) = &home.folder {
        if let Some((newest, path)) = Checkpoint::newest(folder, job, false, reporter)? {
            if newest.verified {
                verified = newest.state.clone();
            } else if let Some((older, _)) = Checkpoint::newest(folder, job, true, reporter)? {
                verified = older.state;
            }
            reporter.progress.elapsed = newest.elapsed;
            reporter.progress.errors = newest.errors;
            reporter.progress.checked_res64 = Res64::of(&verified.unshifted(job.exponent()));
            reporter.event(Event::Resumed { iteration: newest.state.iteration, path });
            resumed = Some(newest);
        }
        let (asked, jobs) = (asked_proof(job, settings), settings.jobs_on_disk.max(1) as u64);
        proof =
            ProofResidues::plan(job.exponent(), asked, jobs, resumed.as_ref(), folder, reporter)?;
    }
    let has_checkpoint = resumed.is_some();
    let from = resumed.map_or_else(|| verified.clone(), |checkpoint| checkpoint.state);
    Ok((from, Saver::new(job, home, proof, verified, has_checkpoint, settings.save_every)))
}

/// From the verified last state to the recorded answer.
fn finish(
    job: &Job,
    mut machine: Machine,
    saver: &mut Saver,
    settings: &Settings,
) -> Result<Finished> {
    if saver.has_checkpoint() {
        saver.save(None, &mut machine.reporter);
    }
    saver.settle(&mut machine.reporter);
    machine.note_recoveries();
    // The result describes the test, not the making of its proof.
    let (arithmetic, errors) = (machine.ring.describe(), machine.reporter.progress.errors);
    if saver.proof.power() > 0 || !job.factors().is_empty() {
        machine = machine.into_proved()?;
    }

    let last = Arc::clone(saver.verified());
    let concluded = verdict::answer(job, &last, &mut machine)
        .and_then(|answer| Ok((answer, stage_proof(job, &last, &mut machine, saver)?)));
    let reporter = &mut machine.reporter;
    let (answer, proof) = match concluded {
        Err(Error::Stopped) => Err(saver.stop(None, reporter)),
        concluded => concluded,
    }?;

    reporter.advance(0);
    let (exponent, elapsed) = (job.exponent(), reporter.progress.elapsed);
    let finished_at = SystemTime::now();
    let outcome = Outcome { exponent, answer, arithmetic, errors, proof, elapsed, finished_at };
    Ok(if saver.has_checkpoint() || settings.always_record {
        Finished::record(outcome, asked_proof(job, settings), saver.home.claim(), reporter)
    } else {
        Finished::brief(outcome, saver.home.folder.clone())
    })
}

/// Builds and verifies the proof, if one is wanted, and leaves it in the job's folder.
fn stage_proof(
    job: &Job,
    last: &State,
    machine: &mut Machine,
    saver: &mut Saver,
) -> Result<Option<ProofSummary>> {
    if saver.proof.power() == 0 {
        return Ok(None);
    }
    let folder = saver.home.claim()?;
    let built = proof::build_verified(job, &last.residue, &mut saver.proof, &folder, machine)?;
    let Some(proof) = built else { return Ok(None) };

    let write = || proof.write(|parts| folder.write(STAGED_PROOF, parts).map(drop));
    let written = match write() {
        // The residues have served, and take far more room than the proof does.
        Err(Error::DiskFull { .. }) => {
            folder.remove_where(ProofResidues::is_named).and_then(|()| write())
        }
        written => written,
    };
    match written {
        Err(error @ Error::DiskFull { .. }) => {
            let reason = error.to_string();
            machine.reporter.event(Event::ProofLowered { from: proof.power(), to: 0, reason });
            Ok(None)
        }
        written => written.map(Some),
    }
}
