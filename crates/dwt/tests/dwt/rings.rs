//! Rings on the CPU against the oracle. The GPU's tests do the same with fewer plans.

use dashu_int::UBig;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use residuum_device::Device;

use crate::oracle::{Oracle, fullest, plan_of};
use residuum_dwt::{Engine, MersenneRing, Operands, RingOptions, reduce};

fn cpu() -> Device {
    Device::cpu(Some(2))
}

#[test]
fn each_length_is_right_at_its_least_and_greatest_exponent() {
    let lengths = (6..=10).flat_map(|log| (8..16).map(move |eighths| eighths << log));
    for engine in Engine::ON_CPU {
        for operands in [Operands::Random, Operands::Any] {
            let mut least = 2;
            for full in lengths.clone().filter_map(|words| fullest(&cpu(), engine, operands, words))
            {
                let sparse = plan_of(&cpu(), least, engine, operands, full.encoding.words);
                least = full.modulus().bits() + 1;
                for plan in sparse.into_iter().chain([full]) {
                    Oracle::new(plan.modulus().bits())
                        .check_random(&mut MersenneRing::with_plan(plan).unwrap());
                }
            }
            assert!(least > 150_000, "{engine} had too few lengths");
        }
    }
}

#[test]
fn hostile_operands_give_the_right_product() {
    for (engine, words) in
        Engine::ON_CPU.into_iter().flat_map(|engine| [(engine, 1 << 12), (engine, 5 << 10)])
    {
        for operands in [Operands::Any, Operands::Random] {
            let plan = fullest(&cpu(), engine, operands, words).unwrap();
            let (mut oracle, mut replanned) = (Oracle::new(plan.modulus().bits()), 0);
            for x in oracle.hostile(&plan) {
                let mut ring = MersenneRing::with_plan(plan.clone()).unwrap();
                oracle.check(&mut ring, &x, &x);
                replanned += ring.take_recoveries().len();
            }
            assert_eq!(replanned == 0, operands == Operands::Any, "{plan}");
        }
    }
}

#[test]
fn a_safer_plan_keeps_the_registers() {
    let options = RingOptions { operands: Operands::Random, ..RingOptions::default() };
    let mut ring = MersenneRing::new(&cpu(), 86_243, &options).unwrap();
    let registers: Vec<_> = (0..5).map(|_| ring.register().unwrap()).collect();
    for (value, &register) in (2_u8..).zip(&registers) {
        ring.write(register, &value.into()).unwrap();
        ring.square(register, 3).unwrap();
    }
    ring.release(registers[1]);
    let words = ring.plan().words();
    ring.make_safer().unwrap();
    assert!(ring.plan().words() > words);
    assert_eq!(ring.read(registers[4]).unwrap(), UBig::from(6_u8).pow(8));
    let reused = ring.register().unwrap();
    assert_eq!(ring.read(reused).unwrap(), UBig::ZERO);
    assert_eq!(ring.read(registers[0]).unwrap(), UBig::from(256_u16));
}

#[test]
fn a_run_longer_than_one_batch_proves_a_prime() {
    let mut ring = MersenneRing::new(&cpu(), 9689, &RingOptions::default()).unwrap();
    let term = ring.register().unwrap();
    ring.write(term, &(UBig::from(4_u8) << 1234)).unwrap();
    ring.lucas(term, 9686, 1234)
        .and_then(|shift| {
            assert!(!ring.read(term)?.is_zero());
            ring.lucas(term, 1, shift)
        })
        .unwrap();
    assert!(ring.read(term).unwrap().is_zero());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_exponent_is_right(
        exponent in prop_oneof![2..70_u64, 70..5000_u64, 5000..200_000_u64],
        engine in prop::sample::select(&Engine::ON_CPU[..]),
        operands in prop::sample::select(&[Operands::Any, Operands::Random][..]),
    ) {
        let mut ring = MersenneRing::new(&cpu(), exponent, &RingOptions { engine: Some(engine), operands, ..RingOptions::default() }).unwrap();
        Oracle::new(exponent).check_random(&mut ring);
    }

    #[test]
    fn reduction_is_the_remainder(bytes in prop::collection::vec(prop_oneof![Just(255), any::<u8>()], 0..90), exponent in 1..200_u64) {
        let value = UBig::from_le_bytes(&bytes);
        prop_assert_eq!(reduce(&value, exponent), value % UBig::ones(exponent as usize));
    }
}
