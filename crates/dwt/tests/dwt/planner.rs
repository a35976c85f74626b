//! The planner's choices, which are plain data.

use residuum_device::{Classify, Device, Fp64, GpuInfo};

use crate::cards;
use residuum_dwt::{Engine, Error, MAX_EXPONENT, Modulus, Operands, Plan, RingOptions};

const RECORD: u64 = 136_279_841;

fn choose(
    card: GpuInfo,
    exponent: u64,
    engine: Option<Engine>,
    operands: Operands,
) -> Result<Plan, Error> {
    Plan::choose(
        &Device::Gpu(card),
        exponent,
        &RingOptions { engine, operands, ..RingOptions::default() },
    )
}

/// From `least` to the limit, each about `1/fraction` above the last.
fn exponents(least: u64, fraction: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(least), move |&p| {
        (p < MAX_EXPONENT).then(|| (p + p.div_ceil(fraction)).min(MAX_EXPONENT))
    })
}

#[test]
fn every_exponent_has_a_plan_on_every_device() {
    let unlimited =
        |card| Device::Gpu(GpuInfo { memory_bytes: u64::MAX, max_buffer_bytes: u64::MAX, ..card });
    let mut cpu = Device::cpu(Some(4));
    if let Device::Cpu(cpu) = &mut cpu {
        cpu.memory_bytes = u64::MAX;
    }
    let devices =
        [cards::data_centre(), cards::gaming(), cards::radeon(), cards::least()].map(unlimited);
    for device in devices.iter().chain([&cpu]) {
        let engines = if device.name() == "least" {
            &[Engine::Ntt, Engine::FftDs, Engine::Hybrid32][..]
        } else {
            &Engine::ALL
        };
        for (&engine, exponent) in
            engines.iter().flat_map(|engine| exponents(2, 3).map(move |p| (engine, p)))
        {
            for operands in [Operands::Random, Operands::Any] {
                // Words of under 7 bits need tiles too wide for a small block, and over 20 GB.
                if (engine, operands) == (Engine::Fft, Operands::Any)
                    && exponent > 1 << 31
                    && device.name().contains("Radeon")
                {
                    continue;
                }
                // Short stages need more padding than the least block has room for.
                if engine == Engine::FftDs && exponent > 800_000_000 && device.name() == "least" {
                    continue;
                }
                let plan = Plan::choose(
                    device,
                    exponent,
                    &RingOptions { engine: Some(engine), operands, ..RingOptions::default() },
                );
                let plan = plan
                    .unwrap_or_else(|error| panic!("{device}, {engine}, {operands:?}: {error}"));
                assert!(plan.is_proved() || operands == Operands::Random);
            }
        }
    }
}

#[test]
fn lengths_follow_the_exponent_closely() {
    for exponent in exponents(1_000_000, 20) {
        let plan =
            choose(cards::data_centre(), exponent, Some(Engine::Fft), Operands::Random).unwrap();
        let shorter = plan.encoding.words / 8 * 6;
        assert!(exponent > 16 * u64::from(shorter), "{exponent}: {plan}");
    }
}

#[test]
fn the_record_exponent_takes_two_passes_and_under_a_gibibyte() {
    for engine in Engine::ALL.into_iter().filter(|&it| it != Engine::FftDs) {
        let plan = choose(cards::data_centre(), RECORD, Some(engine), Operands::Random).unwrap();
        assert!(plan.memory_bytes(4) < 1 << 30, "{plan}");
        assert_eq!(plan.to_string().matches('×').count(), 1, "{plan}");
    }
}

#[test]
fn the_record_exponent_takes_two_passes_in_little_shared_memory() {
    let little = |card| GpuInfo { shared_bytes: 48 << 10, ..card };
    for (card, engine) in [
        (little(cards::gaming()), Engine::Ntt),
        (little(cards::data_centre()), Engine::Hybrid),
        (cards::named("RX 580"), Engine::Hybrid32),
        (cards::least(), Engine::Hybrid32),
    ] {
        let plan = choose(card, RECORD, None, Operands::Random).unwrap();
        assert_eq!((plan.engine(), plan.to_string().matches('×').count()), (engine, 1), "{plan}");
    }
}

#[test]
fn a_card_short_of_memory_gets_a_smaller_layout_of_the_same_length() {
    let plan = |memory_bytes| {
        choose(GpuInfo { memory_bytes, ..cards::least() }, RECORD, None, Operands::Random).unwrap()
    };
    let roomy = plan(1 << 30);
    let in_place = plan(roomy.memory_bytes(4) / 4 * 5);
    let wide = plan(in_place.memory_bytes(4));
    assert!(in_place.memory_bytes(4) < roomy.memory_bytes(4));
    assert_eq!([in_place.words(), wide.words()], [roomy.words(); 2]);
    assert_eq!([in_place, wide].map(|plan| plan.to_string().matches('×').count()), [1, 2]);
}

#[test]
fn cards_with_slow_or_no_double_precision_get_single_floats_or_the_exact_engine() {
    // The first is bound by its memory, and `ntt` has fewer bytes at this exponent.
    for (card, expected) in [
        (cards::gaming(), Engine::Ntt),
        (cards::named("RTX 4090"), Engine::Hybrid32),
        (cards::least(), Engine::Hybrid32),
    ] {
        let engine = |operands| choose(card.clone(), RECORD, None, operands).unwrap().engine();
        assert_eq!([Operands::Random, Operands::Any].map(engine), [expected, Engine::Ntt]);
    }
}

/// Each was timed on an H100 beside the other lengths of every engine without FP64.
#[test]
fn the_first_choice_without_double_precision_is_the_plan_that_was_found_fastest() {
    for (exponent, engine, kibiwords) in [
        (20_000_003, Engine::Hybrid32Narrow, 1024),
        (77_232_917, Engine::Hybrid32Wide, 1536),
        (80_000_023, Engine::Ntt, 2048),
        (RECORD, Engine::Hybrid32, 4096),
        (150_900_019, Engine::Hybrid32Wide, 3072),
        (200_000_033, Engine::Hybrid32Wide, 4096),
        (332_220_523, Engine::Hybrid32, 10240),
    ] {
        let card = GpuInfo { fp64: Fp64::Absent, ..cards::data_centre() };
        let plan = choose(card, exponent, None, Operands::Random).unwrap();
        assert_eq!((plan.engine(), plan.encoding.words), (engine, kibiwords << 10), "{plan}");
    }
}

#[test]
fn the_exact_engine_takes_over_what_single_floats_cannot_do() {
    let asked = RingOptions { engine: Some(Engine::Hybrid32), ..Operands::Random.into() };
    let (card, mersenne) = (Device::Gpu(cards::gaming()), Modulus::mersenne(1_257_787));
    let ternary = Modulus::of_form(2_u8.into(), 3_u8.into(), 500_000, 1.into()).unwrap();
    for (device, modulus, options) in [
        (&Device::cpu(Some(1)), &mersenne, asked),
        (&card, &mersenne, RingOptions { operands: Operands::Any, ..asked }),
        (&card, &mersenne, RingOptions { convolution: 64, ..asked }),
        (&card, &ternary, asked),
    ] {
        assert_eq!(Plan::for_modulus(device, modulus, &options).unwrap().engine(), Engine::Ntt);
    }
}

/// Each was timed on an H100 beside the plans that come next by the estimate.
#[test]
fn the_first_choice_is_the_plan_that_was_found_fastest() {
    for (exponent, asked, engine, kibiwords) in [
        (45_000_017, None, Engine::Fft, 2560),
        (57_885_161, None, Engine::Fft, 3072),
        (RECORD, None, Engine::Hybrid, 4096),
        (RECORD, Some(Engine::Ntt), Engine::Ntt, 3584),
        (148_000_033, None, Engine::Hybrid, 4608),
        (200_000_033, None, Engine::Hybrid, 6144),
        (555_000_029, None, Engine::Fft, 30720),
        (900_000_011, None, Engine::Hybrid, 28672),
    ] {
        let plan = choose(cards::data_centre(), exponent, asked, Operands::Random).unwrap();
        assert_eq!((plan.engine(), plan.encoding.words), (engine, kibiwords << 10), "{plan}");
    }
}

#[test]
fn impossible_requests_name_their_cause() {
    let refusal = |card, exponent, engine| {
        let error = choose(card, exponent, engine, Operands::Random).unwrap_err();
        assert!(error.is_bad_request());
        error.to_string()
    };
    assert!(refusal(cards::gaming(), 1, None).contains("between 2 and"));
    assert!(refusal(cards::gaming(), MAX_EXPONENT + 1, None).contains("4294967296"));
    assert!(refusal(cards::least(), RECORD, Some(Engine::Hybrid)).contains("no double precision"));
    assert!(
        refusal(GpuInfo { memory_bytes: 100 << 20, ..cards::gaming() }, RECORD, None)
            .contains("has 100 MiB")
    );
    assert!("fft2".parse::<Engine>().unwrap_err().to_string().contains("`fft2`"));
}
