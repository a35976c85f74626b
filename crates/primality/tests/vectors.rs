//! Published residues, from `shared/vectors` beside the checkout if it is there, on every engine.
//!
//! Rows are run up to a limit on exponent × iterations, which `RESIDUUM_VECTOR_WORK` overrides.

use std::io::Write;
use std::path::Path;

use residuum_device::Device;
use residuum_device::testing::gpus;
use residuum_dwt::Engine;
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

fn check_rows(device: &Device, default_work: f64) {
    let most_work =
        std::env::var("RESIDUUM_VECTOR_WORK").map_or(default_work, |it| it.parse().unwrap());
    let number = |text: &String| text.parse::<u64>().unwrap();

    let (interim, whole) = (rows("residues.csv"), rows("final-residues.csv"));
    let dir = tempfile::tempdir().unwrap();
    let mut checked = 0;

    for engine in Engine::ALL {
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
