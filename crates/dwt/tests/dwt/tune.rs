//! Searching, remembering, and files that cannot be trusted.

use std::fs;
use std::ops::ControlFlow;

use residuum_device::testing::gpus;
use residuum_device::{Device, GpuInfo};

use crate::cards;
use residuum_dwt::plan::Layout;
use residuum_dwt::plan::timings::Timings;
use residuum_dwt::tune::{search, tune_into, variants};
use residuum_dwt::{Engine, MersenneRing, Operands, Plan, RingOptions};

/// Written by the first release, with made-up times. Every later one must read it.
const SAMPLE: &str = include_str!("tuning.json");

fn options() -> RingOptions {
    Operands::Random.into()
}

fn chosen_by(text: &str, card: GpuInfo, exponent: u64) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tuning.json");
    fs::write(&file, text).unwrap();
    let plans = Plan::candidates(&Device::Gpu(card), exponent, &options()).unwrap();
    Some(Timings::read(&file).ok()?.choose(&plans)?.to_string())
}

#[test]
fn the_sample_guides_its_own_device_and_lengths_only() {
    let plan = chosen_by(SAMPLE, cards::data_centre(), 136_279_841).unwrap();
    assert!(plan.starts_with("fft, 7864320 words (960 × 8192)"), "{plan}");
    assert_eq!(chosen_by(SAMPLE, cards::data_centre(), 20_996_011), None);
    assert_eq!(chosen_by(SAMPLE, cards::gaming(), 136_279_841), None);
    let updated = GpuInfo { driver: "600".into(), ..cards::data_centre() };
    assert_eq!(chosen_by(SAMPLE, updated, 136_279_841), None);
}

#[test]
fn senseless_settings_are_passed_over() {
    for (good, bad) in [
        ("8192", "0"),
        ("8192", "8191"),
        ("[8, 8]", "[0, 3]"),
        ("512", "0"),
        ("\"width\": 8", "\"width\": 4294967295"),
    ] {
        let plan =
            chosen_by(&SAMPLE.replace(good, bad), cards::data_centre(), 136_279_841).unwrap();
        assert!(plan.starts_with("hybrid"), "{plan}");
    }
    for damaged in [&SAMPLE[..400], &SAMPLE.replace("\"version\": 1", "\"version\": 2")] {
        assert_eq!(chosen_by(damaged, cards::data_centre(), 136_279_841), None);
    }
}

#[test]
fn a_search_climbs_to_the_fastest_layout() {
    let plans =
        Plan::candidates(&Device::Gpu(cards::data_centre()), 20_996_011, &options()).unwrap();
    // A made-up card, which wants two changes.
    let seconds = |plan: &Plan| {
        let Layout::Gpu(geometry) = &plan.layout else { panic!("{plan}") };
        let tuning = geometry.tuning;
        1.0 + f64::from(u8::from(tuning.width != 8) + u8::from(tuning.bands != [4, 4]))
    };
    let (mut timed, mut trials) = (vec![(plans[0].clone(), seconds(&plans[0]))], 0);
    assert_eq!(timed[0].1, 3.0);
    let _ = search(&mut timed, Vec::new(), &mut |plan| {
        trials += 1;
        ControlFlow::Continue(Some((plan.clone(), seconds(&plan))))
    });
    assert!(timed[0].1 == 1.0 && trials < 100, "{} after {trials} trials", timed[0].1);
}

#[test]
fn what_is_found_is_chosen_from_then_on() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tuning.json");
    fs::write(&file, SAMPLE).unwrap();
    let (device, mut trials) = (Device::cpu(Some(1)), 0);
    let tuned = tune_into(file.clone(), 0.001, &device, 86_243, None, |trial| {
        assert!(trial.outcome.is_ok(), "{trial:?}");
        trials += 1;
        if trials < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let (best, plans) =
        (tuned.unwrap().best.0, Plan::candidates(&device, 86_243, &options()).unwrap());
    assert_eq!(Timings::read(&file).unwrap().choose(&plans).unwrap().to_string(), best.to_string());
    assert!(
        chosen_by(&fs::read_to_string(&file).unwrap(), cards::data_centre(), 136_279_841).is_some()
    );

    fs::write(&file, "{").unwrap();
    let refused = tune_into(file.clone(), 0.001, &device, 86_243, None, |_| panic!("it went on"));
    assert!(refused.unwrap_err().to_string().contains("tuning.json"));
    assert_eq!(fs::read(&file).unwrap(), b"{");
}

#[test]
#[ignore = "compiles a hundred kernels; run it on a real card"]
fn every_variant_gives_the_known_answer() {
    for gpu in gpus().into_iter().take(1) {
        let options = RingOptions { engine: Some(Engine::Hybrid), ..options() };
        let plan = Plan::candidates(&Device::Gpu(gpu), 756_839, &options).unwrap().remove(0);
        for variant in variants(&plan) {
            MersenneRing::with_plan(variant).unwrap();
        }
    }
}
