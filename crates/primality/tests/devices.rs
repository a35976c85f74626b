//! Choosing a device, and being refused by one.

use std::fmt::Display;
use std::ops::ControlFlow;

use parking_lot::Mutex;
use residuum_device::testing::gpus;
use residuum_device::{Cpu, Device};
use residuum_job::{Job as _, Progress, Watcher, fastest_device};
use residuum_primality::{Job, Settings, Silent, run};

#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Watcher for Notes {
    fn progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn message(&self, line: &dyn Display, _: bool) {
        self.0.lock().push(line.to_string());
    }
}

fn choose(exponent: u64) -> (Device, Vec<String>) {
    let (job, notes) = (Job::ll(exponent).unwrap(), Notes::default());
    (
        fastest_device(|devices| job.estimate(devices), Some(1), &notes).unwrap(),
        notes.0.into_inner(),
    )
}

#[test]
fn short_work_stays_on_the_processor() {
    assert_eq!(choose(9689), (Device::cpu(Some(1)), vec![]));
}

#[test]
fn a_driver_on_the_processor_is_passed_over_by_name() {
    let (chosen, passed_over) = choose(57_885_161);
    assert!(!matches!(&chosen, Device::Gpu(gpu) if gpu.is_processor), "{chosen}");
    // With a card present, OpenCL may not have been asked at all.
    if gpus().iter().all(|gpu| gpu.is_processor) {
        assert!(
            gpus().iter().all(|gpu| passed_over
                .iter()
                .any(|it| it.starts_with(&format!("passed over {gpu}:")))),
            "{passed_over:?}"
        );
    }
}

#[test]
fn an_exponent_past_the_memory_is_refused_before_any_file_is_made() {
    let small = Device::Cpu(Cpu { threads: 1, memory_bytes: 64 << 20, name: "small".to_owned() });
    let dir = tempfile::tempdir().unwrap();
    let settings = Settings { dir: dir.path().join("work"), ..Settings::default() };
    let error = run(&Job::ll(136_279_841).unwrap(), &small, &settings, &Silent).unwrap_err();
    assert!(error.is_bad_request() && error.to_string().contains("memory"), "{error}");
    assert!(!settings.dir.exists());
}
