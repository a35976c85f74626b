//! Tells a bad device from a bad line, by a short job of the line's kind that any sound device passes.

use std::panic::{self, AssertUnwindSafe};

use residuum::Device;
use residuum::factor::{self, JobError, Search, Tally};
use residuum::gimps::{Assignment, Task};
use residuum::mersenne::{Probe, Settings, Silent};

use super::compute::{Setup, Shared};
use super::trouble::{Blame, Setback};
use crate::cli::failure::Failure;

const EXPONENT: u64 = 4423;
const ITERATIONS: u64 = 200;

/// An exponent and its divisor of 77 bits, a size that GIMPS hands out.
const KNOWN_DIVISOR: (u64, u128) = (51_703_507, 92_214_280_064_374_038_353_417);
/// The values of k on either side of the divisor's. The host would keep much fewer for itself.
const REACH: u128 = 600_000;

/// Does the `work` of a job, and says what is to blame if it fails. For a line that `is_suspect` the
/// device is tested first too, so that one that was broken already does not count against it.
pub fn run<T>(
    job: &Assignment,
    is_suspect: bool,
    setup: &Setup,
    shared: &Shared,
    work: impl FnOnce() -> Result<T, JobError>,
) -> Result<T, Setback> {
    let device = || setup.device.or(shared.chosen_device.get());
    let checkup = || {
        let device = device().cloned().unwrap_or_else(|| Device::cpu(setup.threads));
        guarded(job, || Some(&device), || probe(job, &device, setup.settings))
    };
    if is_suspect {
        checkup().map_err(|setback| setback.blaming(|_| Blame::Device))?;
    }
    guarded(job, device, work).map_err(|setback| {
        setback.blaming(|blame| match checkup() {
            Err(Setback::Failed(..)) => Blame::Breakdown,
            _ => blame,
        })
    })
}

/// Asks for the `device` afterwards, since the work may choose it.
fn guarded<'a, T>(
    job: &Assignment,
    device: impl FnOnce() -> Option<&'a Device>,
    work: impl FnOnce() -> Result<T, JobError>,
) -> Result<T, Setback> {
    let failed =
        |why: &str, blame| Setback::Failed(Failure::Failed(format!("{job}: {why}")), blame);
    let ended = panic::catch_unwind(AssertUnwindSafe(work));
    let ended = ended.map_err(|_| failed("it panicked", Blame::Line))?;
    ended.map_err(|error| match Setback::of(job, error) {
        // No memory that comes free would help: only a new process can use the device again.
        Setback::Refused(why) if device().is_some_and(Device::has_failed) => {
            failed(&why, Blame::Breakdown)
        }
        setback => setback,
    })
}

fn probe(job: &Assignment, device: &Device, settings: &Settings) -> Result<(), JobError> {
    if matches!(job.task, Task::Factor { .. }) {
        return Ok(find_known_divisor(device)?);
    }
    let settings = Settings { engine: settings.engine, ..Settings::default() };
    Probe::prp(EXPONENT, ITERATIONS)?.run(device, &settings, &mut Silent)?;
    Ok(())
}

fn find_known_divisor(device: &Device) -> Result<(), factor::Error> {
    let ((exponent, q), mut tally) = (KNOWN_DIVISOR, Tally::default());
    let k = q / u128::from(2 * exponent);
    let (search, settings) =
        (Search::multipliers(exponent, k - REACH, k + REACH)?, factor::Settings::default());
    factor::run_shared(&search, &mut tally, &device.members(), &settings, &mut factor::Silent)?;
    if tally.divisors().eq([q]) {
        return Ok(());
    }
    Err(factor::Error::MissedDivisor { device: device.label(), divisor: q })
}

#[cfg(test)]
mod tests {
    use residuum::Engine;
    use residuum::gimps::WorkFile;
    use residuum_device::testing::{exhaust, gpus};
    use residuum_device::{Cpu, Error, Fp64, GpuInfo};

    use super::*;

    const LINES: [&str; 2] = ["Test=521", "Factor=67,1,30"];

    fn crash() -> Error {
        Error::Driver { device: String::new(), message: String::new() }
    }

    fn no_memory() -> Error {
        Error::OutOfMemory { device: String::new(), reason: String::new() }
    }

    /// The blame when a line's work ends in `error`, or `None` if the line is only refused.
    fn blame(line: &str, is_suspect: bool, device: &Device, error: Error) -> Option<Blame> {
        let (work, shared) = (WorkFile::from_bytes(line.as_bytes()), Shared::default());
        let settings = Settings { engine: Some(Engine::Fft), ..Settings::default() };
        // A suspect line comes only to a device that was named.
        let setup =
            Setup { device: is_suspect.then_some(device), threads: None, settings: &settings };
        let ended = run::<()>(work.queue().next().unwrap().1, is_suspect, &setup, &shared, || {
            shared.chosen_device.get_or_init(|| device.clone());
            Err(JobError::Search(error.into()))
        });
        match ended {
            Err(Setback::Failed(_, blame)) => Some(blame),
            Err(Setback::Refused(_)) => None,
            _ => panic!("{line} neither failed nor was refused"),
        }
    }

    #[test]
    fn a_checkup_that_lacks_memory_is_no_breakdown() {
        let small = Device::Cpu(Cpu { memory_bytes: 1, ..Cpu::detect(Some(1)) });
        assert_eq!(blame(LINES[0], true, &small, crash()), None);
        assert_eq!(blame(LINES[0], false, &small, crash()), Some(Blame::Line));
    }

    #[test]
    fn the_engine_of_tests_has_no_part_in_the_checkup_for_a_search() {
        for gpu in gpus().into_iter().take(1) {
            let device = Device::Gpu(GpuInfo { fp64: Fp64::Absent, ..gpu });
            let blames = LINES.map(|line| blame(line, false, &device, crash()));
            assert_eq!(blames, [Some(Blame::Breakdown), Some(Blame::Line)]);
        }
    }

    #[test]
    fn a_lack_of_memory_that_has_failed_the_device_is_a_breakdown() {
        for gpu in gpus().into_iter().map(|gpu| GpuInfo { context: 100, ..gpu }) {
            let device = Device::Gpu(gpu.clone());
            assert_eq!(blame(LINES[0], false, &device, no_memory()), None);
            exhaust(&gpu);
            for line in LINES {
                assert_eq!(blame(line, false, &device, no_memory()), Some(Blame::Breakdown));
                assert_eq!(blame(line, true, &device, no_memory()), Some(Blame::Device));
            }
        }
    }
}
