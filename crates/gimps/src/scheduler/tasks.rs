//! The job that each kind of work line asks for. A new kind needs an arm in each function here.

use std::io::Read;
use std::sync::atomic::Ordering;
use std::time::Instant;
use std::{io, slice};

use residuum_device::{Cpu, Device};
use residuum_factor::{self as factor, Search, Tally, smooth};
use residuum_job::{self as job, Job, Progress, Result, Settings, Silent, Watcher, files};
use residuum_primality::{
    self as primality, Chains, Cost, Kind, Options, Probe, ProofPower, TestError,
};

use super::sharing::{Sharing, end_of_timing, fit_disk};
use super::slot::Context;
use super::takeover::take_over;
use crate::{Answer, Assignment, Claim, ErrorCounts, Folder, Outcome, Proof, Task};

/// A finished job, for the results file and for people.
pub struct Computed {
    pub outcome: Outcome,
    pub sentence: String,
}

/// Why a job cannot be run, as far as is known without a device.
pub fn obstacle(folder: &Folder, line: &Assignment) -> Option<String> {
    // The line's exponent is prime, and proving that again for each line of a long queue is slow.
    let is_in_range = (3..=u64::from(u32::MAX)).contains(&line.exponent);
    let refusal = || primality::Job::ll(line.exponent).err().map(|error| error.to_string());
    let unsuitable = || if is_in_range { None } else { refusal() };
    match line.task {
        Task::Ll | Task::Prp { .. } => unsuitable(),
        // Reading the line has checked it.
        Task::FormPrp { .. } => None,
        Task::Cert { .. } => {
            unsuitable().or_else(|| Some(folder.check_cert_file(line.exponent).err()?.to_string()))
        }
        Task::Factor { bits_done, bits_to } => {
            Some(Search::bits(line.exponent, bits_done, bits_to).err()?.to_string())
        }
        Task::PMinus1 { .. } | Task::Ecm { .. } => {
            Some(line.smooth_job(Default::default()).err()?.to_string())
        }
    }
}

/// Runs a claimed line that has no [`obstacle`], with its state in the claim's folder.
pub fn compute(claim: &Claim, context: &Context, watcher: &dyn Watcher) -> Result<Computed> {
    let (line, exponent) = (claim.job(), claim.job().exponent);
    let test = match line.task {
        Task::Ll => primality::Job::ll(exponent),
        Task::Prp { .. } => primality::Job::prp(exponent, line.known_factors().to_vec()),
        Task::FormPrp { test, .. } => {
            Ok(primality::Job::prp_of_form(test, line.known_factors().to_vec())?)
        }
        Task::Cert { squarings } => primality::Job::cert(exponent, &cert_start(claim)?, squarings),
        Task::Factor { bits_done, bits_to } => {
            let job = factor::Job::whole(Search::bits(exponent, bits_done, bits_to)?);
            let (answer, device) = run(&job, claim, context, watcher)?;
            let sentence = answer.describe(exponent, &format!("from 2^{bits_done} to 2^{bits_to}"));
            let kernel = Vec::from_iter(answer.kernels).join("+");
            let answer =
                Answer::Factor { factors: answer.factors, kernel, details: device.label() };
            let outcome = Outcome { answer, fft_length: 0, shift: 0, errors: Default::default() };
            return Ok(Computed { outcome, sentence });
        }
        Task::PMinus1 { .. } | Task::Ecm { .. } => return compute_smooth(claim, context, watcher),
    };
    let mut test = test?.with(test_options(line, context.options));
    let mut device = device_for(&test, context, watcher)?.clone();
    let mut settings = settings_for(claim, context);
    if let Device::Cpu(cpu) = &mut device
        && let Some(Sharing { tests: 2.., threads, .. }) =
            sharing(&test, cpu, claim, context, watcher)?
    {
        (cpu.threads, settings.threads) = (threads, Some(threads));
        // The division has left room for every proof.
        test.options.other_jobs_on_disk = 0;
    }
    take_over(&test, &claim.folder, &device, &settings, watcher)?;
    // A test that is under way has had its P−1, or has gone without.
    if line.wants_p_minus_1_first()
        && !primality::import::is_begun(&test, claim.dir())
        && is_p_minus_1_next(claim, context, watcher)?
    {
        return compute_smooth(claim, context, watcher);
    }
    let finished = job::run(&test, &[device], &settings, watcher)?;
    let sentence = finished.outcome().describe();
    Ok(Computed { outcome: test_outcome(&finished, claim)?, sentence })
}

/// How the processor is divided, if the test may share it. The first test there chooses.
fn sharing(
    test: &primality::Job,
    cpu: &Cpu,
    claim: &Claim,
    context: &Context,
    watcher: &dyn Watcher,
) -> Result<Option<Sharing>> {
    if context.sharing.get().is_some() || context.lines_alike == 0 {
        return Ok(context.sharing.get().copied());
    }
    let needed = test_cost(claim.job(), context.options).map_or(0, |cost| cost.disk_bytes());
    let free = fs4::available_space(claim.dir()).unwrap_or(0);
    let has_room = |tests| fit_disk(tests, needed, free, &context.held_bytes);
    let end = context.settings.deadline.map(|deadline| end_of_timing(Instant::now(), deadline));
    let go_on = || {
        watcher.progress(Progress::default()).is_continue()
            && end.is_none_or(|end| Instant::now() < end)
    };
    context.is_timing.store(true, Ordering::Relaxed);
    let sharing = Sharing::choose(test, cpu, context.lines_alike, has_room, &go_on, watcher);
    context.is_timing.store(false, Ordering::Relaxed);
    let sharing = sharing?;
    Ok(Some(*context.sharing.get_or_init(|| sharing)))
}

/// The size of a line's test or Cert under the scheduler's `options`, if it asks for one.
pub fn test_cost(line: &Assignment, options: Options) -> Option<Cost> {
    let (kind, iterations) = match line.task {
        Task::Ll => (Kind::Ll, line.exponent - 2),
        Task::Prp { .. } => (Kind::Prp, line.exponent),
        // A Mersenne number of as many bits stands in for it.
        Task::FormPrp { .. } => (Kind::Prp, line.bits() - 1),
        Task::Cert { squarings } => (Kind::Cert, squarings),
        _ => return None,
    };
    let mut options = test_options(line, options);
    if matches!(&line.task, Task::FormPrp { test, known_factors } if !test.has_proof(known_factors))
    {
        options.proof = ProofPower::Exactly(0);
    }
    Some(Cost { kind, exponent: line.bits(), iterations, options })
}

/// A double check is itself the second chain.
fn test_options(line: &Assignment, options: Options) -> Options {
    Options { chains: options.chains.or(line.is_double_check().then_some(Chains::One)), ..options }
}

fn smooth_job(claim: &Claim, context: &Context) -> Result<smooth::Job> {
    let (memory, engine) = (context.memory, context.options.engine);
    claim.job().smooth_job(smooth::Options { memory, engine, ..Default::default() })
}

fn compute_smooth(claim: &Claim, context: &Context, watcher: &dyn Watcher) -> Result<Computed> {
    let job = smooth_job(claim, context)?;
    let (answer, _) = run(&job, claim, context, watcher)?;
    let (sentence, fft_length) = (answer.describe(&job), answer.words);
    let gerbicz = answer.errors.try_into().unwrap_or(u32::MAX);
    let errors = ErrorCounts { gerbicz, ..Default::default() };
    Ok(Computed {
        outcome: Outcome { answer: Answer::Smooth(answer), fft_length, shift: 0, errors },
        sentence,
    })
}

/// Whether a test's P−1 is still to be done.
fn is_p_minus_1_next(claim: &Claim, context: &Context, watcher: &dyn Watcher) -> Result<bool> {
    if let Some(is_unfinished) = claim.is_p_minus_1_unfinished()? {
        if is_unfinished {
            claim.begin_p_minus_1()?;
        }
        return Ok(is_unfinished);
    }
    let device =
        context.device.get().cloned().unwrap_or_else(|| Device::cpu(context.settings.threads));
    if claim.job().leaves_out_p_minus_1(&smooth_job(claim, context)?.forecast(&[device])?) {
        watcher.note("P-1 would take more time than it is likely to save, so the test goes ahead");
        return Ok(false);
    }
    watcher.note("P-1 comes first, as the line asks");
    claim.begin_p_minus_1()?;
    Ok(true)
}

/// A short job of the line's kind that any sound device passes.
pub fn check_device(line: &Assignment, device: &Device, context: &Context) -> Result<()> {
    if matches!(line.task, Task::Factor { .. }) {
        return find_known_divisor(device);
    }
    let mut probe = Probe::prp(4423, 200)?;
    probe.options.engine = context.options.engine;
    probe.run(device, &Settings::default(), &Silent).map(drop)
}

/// Runs any job on the slot's device, or else on the fastest, and says which that was.
fn run<'c, J: Job>(
    job: &J,
    claim: &Claim,
    context: &'c Context,
    watcher: &dyn Watcher,
) -> Result<(J::Answer, &'c Device)> {
    let (device, settings) = (device_for(job, context, watcher)?, settings_for(claim, context));
    Ok((job::run(job, slice::from_ref(device), &settings, watcher)?, device))
}

fn settings_for(claim: &Claim, context: &Context) -> Settings {
    Settings { dir: claim.dir().to_owned(), ..context.settings.clone() }
}

fn device_for<'c>(
    job: &impl Job,
    context: &'c Context,
    watcher: &dyn Watcher,
) -> Result<&'c Device> {
    let threads = context.settings.threads;
    let fastest = || job::fastest_in_trial(|it| job.estimate(it), job.trial(), threads, watcher);
    let device = context.device.get().cloned().map_or_else(fastest, Ok)?;
    Ok(context.device.get_or_init(|| device))
}

fn cert_start(claim: &Claim) -> Result<Vec<u8>, TestError> {
    let (exponent, mut bytes) = (claim.job().exponent, Vec::new());
    let read = |file: std::fs::File| file.take(exponent.div_ceil(8) + 1).read_to_end(&mut bytes);
    let unreadable = |error: io::Error| TestError::BadCertStart {
        exponent,
        reason: format!("cannot be read: {error}"),
    };
    files::open_regular(&claim.folder.cert_file(exponent)).and_then(read).map_err(unreadable)?;
    Ok(bytes)
}

fn test_outcome(finished: &primality::Finished, claim: &Claim) -> Result<Outcome> {
    let outcome = finished.outcome().clone();
    // The proof only leaves the job's folder after the result is written.
    let file = finished.release_proof(claim.dir())?.and_then(|path| Some(path.file_name()?.into()));
    let proof =
        outcome.proof.zip(file).map(|(it, file)| Proof { file, power: it.power, md5: it.md5 });
    let (answer, shift) = match outcome.answer {
        primality::Answer::Ll { prime, res64, shift } => {
            (Answer::Ll { is_prime: prime, res64: res64.0 }, shift)
        }
        primality::Answer::Prp { probable_prime: is_probable_prime, res64, res2048, .. } => {
            (Answer::Prp { is_probable_prime, res64: res64.0, res2048, proof }, 0)
        }
        primality::Answer::Cert { sha3_hash, .. } => (Answer::Cert { sha3_hash }, 0),
    };
    Ok(Outcome { answer, shift, fft_length: outcome.arithmetic.words, errors: outcome.errors })
}

fn find_known_divisor(device: &Device) -> Result<()> {
    /// An exponent and its divisor of 77 bits, a size that GIMPS hands out.
    const KNOWN_DIVISOR: (u64, u128) = (51_703_507, 92_214_280_064_374_038_353_417);
    /// The values of k on either side of the divisor's. The host would keep much fewer for itself.
    const REACH: u128 = 600_000;

    let ((exponent, q), mut tally) = (KNOWN_DIVISOR, Tally::default());
    let k = q / u128::from(2 * exponent);
    let search = Search::multipliers(exponent, k - REACH, k + REACH)?;
    factor::run(&search, &mut tally, device, &factor::Settings::default(), &Silent)?;
    let missed = || factor::Error::MissedDivisor { device: device.label(), divisor: q }.into();
    tally.divisors().eq([q]).then_some(()).ok_or_else(missed)
}
