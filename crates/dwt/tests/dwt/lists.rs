//! Lists of sums, products, multipliers and kept transforms against the oracle, alone and in batches.

use num_bigint::BigUint;
use residuum_device::{Classify, Cpu, Device, ErrorClass, GpuInfo};
use residuum_dwt::arithmetic::encoding::Growth;
use residuum_dwt::{
    Engine, Error, MAX_BATCH, MersenneRing, Modulus, Operand, Operands, Operation, Plan, Recovery,
    RingOptions, UBig,
};

use crate::oracle::{Oracle, fullest};

fn cpu(threads: usize) -> Device {
    Device::Cpu(Cpu { threads, memory_bytes: 1 << 30, name: String::new() })
}

fn roomy(operands: Operands) -> RingOptions {
    RingOptions { sums: true, max_multiplier: 255, ..operands.into() }
}

/// The plan of this length with the greatest exponent that leaves the room asked for.
pub fn fullest_with(device: &Device, engine: Engine, options: RingOptions, words: u32) -> Plan {
    let most = Plan::capacity(device, engine, options.operands, words).unwrap();
    let plan = |bits| Plan::of_length(device, Modulus::mersenne(bits), engine, options, words);
    (0..=most).rev().step_by(words as usize / 64).find_map(plan).unwrap()
}

#[test]
fn a_sum_of_copies_needs_no_more_room_than_any_other() {
    let options = RingOptions { sums: true, ..Operands::Random.into() };
    let mut ring =
        MersenneRing::with_plan(fullest_with(&cpu(1), Engine::Fft, options, 1024)).unwrap();
    let ([a, b], start) = ([(); 2].map(|()| ring.register().unwrap()), UBig::from(3u8));
    ring.write(a, &start).unwrap();
    ring.run(&[Operation::set(b, a), Operation::square(a, a + b, 1)].repeat(200)).unwrap();
    assert!(ring.take_recoveries().is_empty());
    let modulus = Modulus::mersenne(ring.exponent());
    let expected = (0..200).fold(start, |x, _| modulus.reduce(x.sqr() << 2));
    assert_eq!(ring.read(a).unwrap(), expected);
}

#[test]
fn random_lists_are_right_at_the_first_try_with_and_without_room() {
    for (engine, operands) in
        Engine::ON_CPU.into_iter().flat_map(|it| [(it, Operands::Any), (it, Operands::Random)])
    {
        for (options, words) in [(operands.into(), 1 << 11), (roomy(operands), 3 << 10)] {
            let plan = fullest_with(&cpu(1), engine, options, words);
            assert_eq!(plan.encoding.holds(Growth::new([2, 2], 2, 255)), options.sums, "{plan}");
            let (mut oracle, mut ring) =
                (Oracle::new(plan.modulus().bits()), MersenneRing::with_plan(plan).unwrap());
            (0..4).for_each(|_| oracle.check_random_list(&mut ring, 16));
            assert_eq!(ring.take_recoveries(), [], "{}", ring.plan());
        }
    }
}

#[test]
fn small_exponents_and_batches_of_any_size_are_right() {
    for (exponent, batch, threads) in
        [(2, 1, 1), (3, 2, 3), (61, 5, 2), (127, 7, 3), (9689, 3, 1), (400_009, 2, 4)]
    {
        for options in [RingOptions::default(), roomy(Operands::Random)] {
            let mut ring =
                MersenneRing::new(&cpu(threads), exponent, &RingOptions { batch, ..options })
                    .unwrap();
            Oracle::new(exponent)
                .check_random_list(&mut ring, if exponent < 10_000 { 60 } else { 8 });
        }
    }
}

#[test]
fn proved_plans_take_hostile_sums_and_multipliers() {
    let (sum, difference) = (Operand::sum(0, 1), Operand::difference(0, 2));
    let list = [
        Operation::square(3, sum, 255),
        Operation::Multiply { to: 4, left: sum, right: difference, multiplier: 3 },
        Operation::set(2, difference),
        Operation::set(1, sum),
    ];
    for engine in [Engine::Fft, Engine::Ntt, Engine::Hybrid] {
        let plan = fullest_with(&cpu(1), engine, roomy(Operands::Any), 1 << 10);
        let (mut oracle, mut ring) =
            (Oracle::new(plan.modulus().bits()), MersenneRing::with_plan(plan.clone()).unwrap());
        let modulus = (BigUint::from(1_u8) << plan.modulus().bits()) - 1_u8;
        for x in oracle.hostile(&plan) {
            let values = vec![x.clone(), x.clone(), &modulus - &x, BigUint::ZERO, BigUint::ZERO];
            oracle.check_list(&mut ring, vec![values], &list);
        }
        assert_eq!(ring.take_recoveries(), []);
    }
}

#[test]
fn a_list_that_fails_its_check_is_replanned_with_nothing_lost() {
    let options = RingOptions { batch: 2, ..Operands::Random.into() };
    let plan = fullest_with(&cpu(2), Engine::Fft, options, 1 << 11);
    let (mut oracle, mut ring) =
        (Oracle::new(plan.modulus().bits()), MersenneRing::with_plan(plan.clone()).unwrap());
    let mut values: Vec<Vec<_>> =
        (0..2).map(|_| (0..4).map(|_| oracle.random()).collect()).collect();
    values[1][3] = oracle.hostile(&plan).swap_remove(3);
    let list = [
        Operation::Transform(1),
        Operation::multiply(0, 0, 1),
        Operation::set(2, Operand::sum(2, 0)),
        // The second call fails here, after it has overwritten a register.
        Operation::multiply(0, Operand::difference(0, 2), 1),
        Operation::square(3, 3, 1),
        Operation::multiply(2, 3, 1),
    ];
    oracle.check_list(&mut ring, values, &list);
    assert!(matches!(ring.take_recoveries()[..], [Recovery::Replanned { .. }]));
    assert!(ring.plan().words() > plan.words() && ring.plan().batch() == 2);
}

#[test]
fn a_list_longer_than_one_wait_raises_to_a_power() {
    let (exponent, power) = (521, BigUint::from(7_u8).pow(2000));
    let mut ring = MersenneRing::new(&cpu(1), exponent, &RingOptions::default()).unwrap();
    let x = ring.register().unwrap();
    ring.write(x, &UBig::ONE).unwrap();
    let step = |bit| Operation::square(x, x, if power.bit(bit) { 3 } else { 1 });
    ring.run(&(0..power.bits()).rev().map(step).collect::<Vec<_>>()).unwrap();
    let expected = BigUint::from(3_u8).modpow(&power, &((BigUint::from(1_u8) << exponent) - 1_u8));
    assert_eq!(ring.read(x).unwrap().to_le_bytes()[..], expected.to_bytes_le());
}

#[test]
fn a_write_ends_a_kept_transform() {
    let mut ring =
        MersenneRing::new(&cpu(1), 127, &RingOptions { batch: 2, ..Default::default() }).unwrap();
    let [x, y] = [(); 2].map(|()| ring.register().unwrap());
    ring.write(x, &5_u8.into()).unwrap();
    ring.run(&[Operation::Transform(x)]).unwrap();
    ring.write_member(x, 1, &7_u8.into()).unwrap();
    ring.run(&[Operation::square(y, x, 1)]).unwrap();
    assert_eq!(
        [0, 1].map(|member| ring.read_member(y, member).unwrap()),
        [25_u8, 49].map(UBig::from)
    );
}

#[test]
fn a_full_device_refuses_a_list_whole_and_skips_transforms() {
    let plan = fullest(&cpu(1), Engine::Fft, Operands::Any, 1 << 10).unwrap();
    let device =
        Device::Cpu(Cpu { threads: 1, memory_bytes: plan.memory_bytes(7), name: String::new() });
    let plan = fullest(&device, Engine::Fft, Operands::Any, 1 << 10).unwrap();
    let mut ring = MersenneRing::with_plan(plan).unwrap();
    let mut registers: Vec<_> = (0..4).map(|_| ring.register().unwrap()).collect();
    ring.run(&[Operation::Transform(registers[0])]).unwrap();
    registers.extend((0..2).map(|_| ring.register().unwrap()));
    registers.iter().for_each(|&x| ring.write(x, &3_u8.into()).unwrap());
    let squares: Vec<_> = registers.iter().map(|&x| Operation::square(x, x, 1)).collect();
    assert_eq!(ring.run(&squares).unwrap_err().class(), ErrorClass::TooLarge);
    ring.run(&squares[..2]).unwrap();
    let values: Vec<_> = registers.iter().map(|&x| ring.read(x).unwrap()).collect();
    assert_eq!(values, [9_u8, 9, 3, 3, 3, 3].map(UBig::from));
}

#[test]
fn impossible_batches_name_their_cause() {
    let choose = |device: &Device, batch| {
        Plan::choose(device, 1_257_787, &RingOptions { batch, ..Default::default() })
    };
    for batch in [0, MAX_BATCH + 1] {
        assert!(matches!(choose(&cpu(1), batch), Err(Error::Batch(_))));
    }
    assert!(matches!(choose(&cpu(1), MAX_BATCH), Err(Error::TooLarge { .. })));
    let card = crate::cards::gaming();
    let joined = Device::Gpu(GpuInfo { partners: vec![card.clone()], ..card });
    assert!(matches!(choose(&joined, 2), Err(Error::BatchOnJoined { .. })));
    let mut ring = MersenneRing::new(&cpu(1), 127, &RingOptions::default()).unwrap();
    let x = ring.register().unwrap();
    assert!(ring.read_member(x, 1).unwrap_err().to_string().contains("no member 1"));
}

#[test]
fn the_record_plans_have_room_for_a_sum_and_a_three() {
    for engine in [Engine::Hybrid, Engine::Ntt, Engine::Fft] {
        let options = RingOptions { engine: Some(engine), ..Operands::Random.into() };
        let plan =
            Plan::choose(&Device::Gpu(crate::cards::data_centre()), 136_279_841, &options).unwrap();
        for growth in [Growth::new([1, 1], 1, 3), Growth::new([2, 1], 0, 1)] {
            assert!(plan.encoding.holds(growth), "{growth:?} with {plan}");
        }
    }
}
