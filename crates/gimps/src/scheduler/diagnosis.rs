//! Tells a bad device from a bad line, by a short job of the line's kind that any sound device passes.

use std::panic::{self, AssertUnwindSafe};

use residuum_device::Device;
use residuum_job::{Error, Result};

use super::setback::{Blame, Setback};
use super::slot::Context;
use super::tasks::check_device;
use crate::Assignment;

/// Does the `work` of a job, and says what is to blame if it fails. For a suspect line the device is
/// checked first too, so that one that was broken already does not count against the line.
pub fn run<T>(
    job: &Assignment,
    context: &Context,
    work: impl FnOnce() -> Result<T>,
) -> Result<T, Setback> {
    let device_check = || {
        let device =
            context.device.get().cloned().unwrap_or_else(|| Device::cpu(context.settings.threads));
        guarded(job, context, || check_device(job, &device, context))
    };
    if context.is_suspect {
        device_check().map_err(|setback| setback.blaming(|_| Blame::Device))?;
    }
    guarded(job, context, work).map_err(|setback| {
        setback.blaming(|blame| match device_check() {
            Err(Setback::Failed(..)) => Blame::Breakdown,
            _ => blame,
        })
    })
}

/// Turns the work's error or panic into a setback.
fn guarded<T>(
    job: &Assignment,
    context: &Context,
    work: impl FnOnce() -> Result<T>,
) -> Result<T, Setback> {
    let ended = panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::failed("it panicked")));
    ended.map_err(|error| match Setback::of(job, error) {
        // No memory that comes free would help: only a new process can use the device again.
        Setback::Refused(why) if context.device.get().is_some_and(Device::has_failed) => {
            Setback::Failed(Error::failed(format!("{job}: {why}")), Blame::Breakdown)
        }
        setback => setback,
    })
}

#[cfg(test)]
mod tests {
    use crate::WorkFile;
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
        let work = WorkFile::from_bytes(line.as_bytes());
        let options =
            residuum_primality::Options { engine: "fft".parse().ok(), ..Default::default() };
        let context = Context::new(Default::default(), options, is_suspect);
        context.device.set(device.clone()).unwrap();
        let ended = run::<()>(work.queue().next().unwrap().1, &context, || Err(error.into()));
        match ended {
            Err(Setback::Failed(_, blame)) => Some(blame),
            Err(Setback::Refused(_)) => None,
            _ => panic!("{line} neither failed nor was refused"),
        }
    }

    #[test]
    fn a_device_check_that_lacks_memory_is_no_breakdown() {
        let small = Device::Cpu(Cpu { memory_bytes: 1, ..Cpu::detect(Some(1)) });
        assert_eq!(blame(LINES[0], true, &small, crash()), None);
        assert_eq!(blame(LINES[0], false, &small, crash()), Some(Blame::Line));
    }

    #[test]
    fn the_engine_of_tests_has_no_part_in_the_device_check_for_a_search() {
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
