//! Choosing a device, and being refused by one.

use residuum_device::testing::gpus;
use residuum_device::{Cpu, Device};
use residuum_mersenne::{Event, Job, Observer, Settings, Silent, fastest_device, run};

#[derive(Default)]
struct PassedOver(Vec<String>);

impl Observer for PassedOver {
    fn event(&mut self, event: &Event) {
        if let Event::PassedOver { device, .. } = event {
            self.0.push(device.clone());
        }
    }
}

fn choose(exponent: u64) -> (Device, Vec<String>) {
    let (workload, mut passed_over) =
        (Job::ll(exponent).unwrap().workload(), PassedOver::default());
    (fastest_device(&workload, None, Some(1), &mut passed_over).unwrap(), passed_over.0)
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
        assert!(gpus().iter().all(|gpu| passed_over.contains(&gpu.to_string())), "{passed_over:?}");
    }
}

#[test]
fn an_exponent_past_the_memory_is_refused_before_any_file_is_made() {
    let small = Device::Cpu(Cpu { threads: 1, memory_bytes: 64 << 20, name: "small".to_owned() });
    let dir = tempfile::tempdir().unwrap();
    let settings = Settings { dir: dir.path().join("work"), ..Settings::default() };
    let error = run(&Job::ll(136_279_841).unwrap(), &small, &settings, &mut Silent).unwrap_err();
    assert!(error.is_bad_request() && error.to_string().contains("memory"), "{error}");
    assert!(!settings.dir.exists());
}
