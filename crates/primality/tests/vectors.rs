//! Published residues, from `shared/vectors` beside the checkout if it is there, on every engine.
//!
//! Rows are run up to a limit on exponent × iterations, which `RESIDUUM_VECTOR_WORK` overrides.

use std::io::Write;
use std::path::Path;

use residuum_device::Device;
use residuum_device::testing::gpus;
use residuum_dwt::Engine;
use residuum_primality::number::{self, Expression, Number, Test};
use residuum_primality::{Job, Options, Probe, Settings, Silent, run};

/// Limits that keep each test to seconds where the GPU is only a driver on the CPU.
const CPU_WORK: f64 = 6e7;
const GPU_WORK: f64 = 3e5;

fn rows(file: &str) -> Vec<Vec<String>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors").join(file);
    let Ok(text) = std::fs::read_to_string(&path) else {
        // The test harness would swallow `eprintln!`.
        let _ = writeln!(std::io::stderr(), "skipped {file}: {} is not there", path.display());
        return Vec::new();
    };
    text.lines().skip(1).map(|row| row.split(',').map(str::to_lowercase).collect()).collect()
}

fn most_work(default_work: f64) -> f64 {
    std::env::var("RESIDUUM_VECTOR_WORK").map_or(default_work, |it| it.parse().unwrap())
}

fn check_rows(device: &Device, default_work: f64) {
    let most_work = most_work(default_work);
    let number = |text: &String| text.parse::<u64>().unwrap();

    let (interim, whole) = (rows("residues.csv"), rows("final-residues.csv"));
    let dir = tempfile::tempdir().unwrap();
    let mut checked = 0;

    // PoCL would take minutes to compile the rest, whose kernels the transform's tests run there.
    let is_card = matches!(device, Device::Gpu(gpu) if !gpu.is_processor);
    for &engine in if is_card { &Engine::ALL[..] } else { &Engine::ON_CPU } {
        // Float pairs take about ten times as long.
        let most_work = if engine == Engine::FftDs { most_work / 10.0 } else { most_work };
        let is_small = |exponent: u64, iterations: u64| {
            exponent <= u64::from(u32::MAX) && exponent as f64 * iterations as f64 <= most_work
        };
        let settings = Settings { dir: dir.path().to_owned(), ..Settings::default() };
        let options = Options { engine: Some(engine), ..Options::default() };
        for row in &interim {
            let [kind, exponent, iterations, res64] = &row[..] else { panic!("{row:?}") };
            let (exponent, iterations) = (number(exponent), number(iterations));
            if is_small(exponent, iterations) {
                let probe = if kind == "ll" { Probe::ll } else { Probe::prp }(exponent, iterations);
                let mut probe = probe.unwrap();
                probe.options = options;
                let probed = probe.run(device, &settings, &Silent).unwrap();
                assert_eq!(probed.res64.to_string(), *res64, "{device}, {engine}: {row:?}");
                checked += 1;
            }
        }
        for row in &whole {
            let [kind, exponent, factors, status, res64] = &row[..] else { panic!("{row:?}") };
            let exponent = number(exponent);
            if is_small(exponent, exponent) {
                let factors = factors.split_terminator(';').map(|it| it.parse().unwrap()).collect();
                let job =
                    if kind == "ll" { Job::ll(exponent) } else { Job::prp(exponent, factors) };
                let finished =
                    run(&job.unwrap().with(options), device, &settings, &Silent).unwrap();
                let outcome = finished.outcome();
                let found = (outcome.answer.is_prime(), outcome.answer.res64().map(String::from));
                let expected = (Some(status == "p"), Some(res64.clone()));
                assert_eq!(found, expected, "{device}, {engine}: {row:?}");
                assert_eq!(outcome.errors.total(), 0, "{device}, {engine}: {row:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 0 || whole.is_empty());
    let _ = writeln!(std::io::stderr(), "{device}: {checked} runs gave the published residue");
}

/// The rows for other numbers, on the planner's engine.
fn check_forms(device: &Device, default_work: f64) {
    let (dir, devices) = (tempfile::tempdir().unwrap(), std::slice::from_ref(device));
    let settings = Settings { dir: dir.path().to_owned(), ..Settings::default() };
    let small = |text: &str, iterations: Option<u64>| {
        let bits = text.parse::<Expression>().unwrap().bits();
        let work = bits as f64 * iterations.unwrap_or(bits) as f64;
        (work <= most_work(default_work)).then(|| text.parse::<Number>().unwrap())
    };
    for row in rows("forms.csv") {
        let Some(number) = small(&row[0], None) else { continue };
        let test = Test::new(number, Default::default()).unwrap();
        let finished = residuum_job::run(&test, devices, &settings, &Silent).unwrap();
        let verdict = finished.outcome();
        let found = (verdict.is_prime, verdict.res64.map(String::from), verdict.errors.total());
        assert_eq!(found, (row[1] == "p", Some(row[2].clone()), 0), "{device}: {row:?}");
    }
    for row in rows("forms-interim.csv") {
        let iterations = row[1].parse().unwrap();
        let Some(number) = small(&row[0], Some(iterations)) else { continue };
        let probe = number::Probe::new(number, iterations, None).unwrap();
        let probed = probe.run(devices, &settings, &Silent).unwrap();
        assert_eq!(probed.res64.to_string(), row[2], "{device}: {row:?}");
    }
}

#[test]
fn published_forms_on_the_cpu() {
    check_forms(&Device::cpu(None), 4.0 * CPU_WORK);
}

#[test]
fn published_forms_on_each_gpu() {
    for gpu in gpus() {
        check_forms(&Device::Gpu(gpu), GPU_WORK);
    }
}

#[test]
fn published_residues_on_the_cpu() {
    check_rows(&Device::cpu(None), CPU_WORK);
}

#[test]
fn published_residues_on_each_gpu() {
    for gpu in gpus() {
        check_rows(&Device::Gpu(gpu), GPU_WORK);
    }
}
