//! Rings modulo every form and any odd number, against the oracle.

use num_bigint::{BigInt, BigUint};
use residuum_device::testing::gpus;
use residuum_device::{Classify, Cpu, Device, ErrorClass, GpuInfo};
use residuum_dwt::arithmetic::encoding::ROUNDOFF_LIMIT;
use residuum_dwt::backend::{Instruction, Outcome, Product};
use residuum_dwt::cpu::CpuLayout;
use residuum_dwt::gpu::{GpuLayout, Tuning};
use residuum_dwt::plan::Layout;
use residuum_dwt::{
    Engine, Error, ModularRing, Modulus, Operand, Operands, Operation, Plan, Recovery, RingOptions,
    UBig,
};
use residuum_lanes::simd::Level;

use crate::cards;
use crate::oracle::Oracle;

const ENGINES: [Engine; 3] = [Engine::Fft, Engine::Hybrid, Engine::Ntt];

/// k, b and c.
type Family = (u64, u64, i64);

fn cpu(threads: usize) -> Device {
    Device::Cpu(Cpu { threads, memory_bytes: 1 << 32, name: String::new() })
}

fn ours(value: &BigUint) -> UBig {
    UBig::from_le_bytes(&value.to_bytes_le())
}

fn modulus((k, b, c): Family, n: u64) -> Modulus {
    Modulus::of_form(k.into(), b.into(), n, c.into()).unwrap()
}

fn oracle((k, b, c): Family, n: u64) -> Oracle {
    Oracle::modulo((BigInt::from(b).pow(n as u32) * k + c).try_into().unwrap())
}

/// A weighted plan, with an oracle for its modulus.
struct Case {
    plan: Plan,
    oracle: Oracle,
}

/// The greatest value from `fits` on for which `takes` holds.
fn greatest(mut fits: u64, mut too_large: u64, takes: impl Fn(u64) -> bool) -> u64 {
    assert!(takes(fits) && !takes(too_large));
    while too_large - fits > 1 {
        let middle = fits.midpoint(too_large);
        *(if takes(middle) { &mut fits } else { &mut too_large }) = middle;
    }
    fits
}

impl Case {
    /// The family's plan of this length with about the greatest n that it takes.
    fn fullest(
        device: &Device,
        family: Family,
        engine: Engine,
        options: RingOptions,
        words: u32,
    ) -> Option<Self> {
        let plan = |n| Plan::of_length(device, modulus(family, n), engine, options, words);
        let most = (40.0 * f64::from(words) / (family.1 as f64).log2()) as u64;
        // An odd step leaves the words uneven.
        let mut exponents = (2..most).rev().step_by((most as usize / 128) | 1);
        exponents.find_map(|n| Some(Self { plan: plan(n)?, oracle: oracle(family, n) }))
    }

    /// b^`words` + 1 with the greatest b that the length takes.
    fn widest(device: &Device, engine: Engine, options: RingOptions, words: u32) -> Self {
        // Twice an odd number is no perfect power.
        let family = |quarter| (1, 4 * quarter + 2, 1);
        let plan =
            |it| Plan::of_length(device, modulus(family(it), words.into()), engine, options, words);
        let quarter = greatest(if engine == Engine::Ntt { 1 << 12 } else { 10 }, 1 << 40, |it| {
            plan(it).is_some()
        });
        Self { plan: plan(quarter).unwrap(), oracle: oracle(family(quarter), words.into()) }
    }

    /// A random odd number of so many `bits`.
    fn formless(device: &Device, bits: u64, engine: Engine, batch: usize) -> Self {
        let value = Oracle::new(bits).random() | BigUint::from(1_u8);
        let options = RingOptions { engine: Some(engine), batch, ..Operands::Random.into() };
        let plan = Plan::for_modulus(device, &Modulus::new(ours(&value)).unwrap(), &options);
        Self { plan: plan.unwrap(), oracle: Oracle::modulo(value) }
    }

    /// Residues that a slot holds with every digit at an end of its range, and the residues nearest
    /// 0 and half the modulus.
    fn hostile(&self) -> Vec<BigUint> {
        let (encoding, modulus) = (&self.plan.encoding, BigInt::from(self.oracle.modulus.clone()));
        let held = |sign: fn(u32) -> i64| {
            let step = |sum, word| {
                sum * encoding.base(word) + sign(word) * ((encoding.base(word) - 1) / 2)
            };
            (0..encoding.words).rev().fold(BigInt::ZERO, step) * encoding.modulus.k
        };
        let values = [
            held(|_| 1),
            held(|word| 1 - 2 * i64::from(word % 2)),
            &modulus / 2,
            &modulus / 2 + 1,
            (-1).into(),
            0.into(),
        ];
        values.map(|value| ((value % &modulus + &modulus) % &modulus).try_into().unwrap()).into()
    }

    /// Checks squarings, products, Lucas steps and a list; and hostile operands if the plan is proved.
    fn check(mut self, list: usize) {
        let hostile = if self.plan.is_proved() { self.hostile() } else { Vec::new() };
        let name = format!("{} with {}", self.plan.modulus(), self.plan);
        let mut ring =
            ModularRing::with_plan(self.plan).unwrap_or_else(|error| panic!("{name}: {error}"));
        hostile.iter().for_each(|x| self.oracle.check(&mut ring, x, x));
        if list > 0 {
            self.oracle.check_random_list(&mut ring, list);
            // A power, as a Fermat test takes it.
            let power = (0..2 * list).map(|bit| Operation::square(0, 0, [3, 1, 1, 3, 3][bit % 5]));
            let values = vec![vec![self.oracle.random()]; ring.plan().batch()];
            self.oracle.check_list(&mut ring, values, &Vec::from_iter(power));
        }
        self.oracle.check_random(&mut ring);
    }
}

#[test]
fn negacyclic_transforms_take_every_odd_factor_on_every_level() {
    for odd in (1..16).step_by(2) {
        // Both kinds of channel, with few bits so that the oracle is quick.
        let (family, n) = ((1, 2, 1), 6144 * u64::from(odd) + 1);
        let plan = Plan::of_length(
            &cpu(1),
            modulus(family, n),
            Engine::Hybrid,
            Operands::Any.into(),
            odd << 10,
        )
        .unwrap();
        for level in Level::all() {
            let mut plan = plan.clone();
            plan.layout = Layout::Cpu(CpuLayout::all(&plan.encoding, level, 1).next().unwrap());
            let mut ring = ModularRing::with_plan(plan).unwrap();
            if level.width() == Level::widest().width() {
                oracle(family, n).check_random(&mut ring);
            }
        }
    }
}

#[test]
fn each_family_is_right_at_the_limit_of_each_engine() {
    let families = [
        (1, 2, 1),
        (3, 2, 1),
        (5, 2, -1),
        (1023, 2, -1),
        (1, 2, -7),
        (9, 2, 5),
        (2, 3, -1),
        (4, 5, 1),
        (7, 10, 3),
    ];
    for (family, engine) in families.into_iter().flat_map(|it| ENGINES.map(|engine| (it, engine))) {
        for operands in [Operands::Any, Operands::Random] {
            let case = Case::fullest(&cpu(1), family, engine, operands.into(), 1 << 10);
            case.unwrap_or_else(|| panic!("{family:?} {engine} {operands:?}")).check(12);
        }
    }
}

#[test]
fn the_greatest_base_of_a_generalized_fermat_number_is_right() {
    for engine in ENGINES {
        for operands in [Operands::Any, Operands::Random] {
            Case::widest(&cpu(1), engine, operands.into(), 1 << 10).check(12);
        }
    }
}

#[test]
fn the_greatest_k_is_right() {
    for (engine, c) in ENGINES.into_iter().flat_map(|it| [(it, 1), (it, -1)]) {
        for operands in [Operands::Any, Operands::Random] {
            let (n, family) = (7 * 1024 + 5, |half| (2 * half + 1, 2, c));
            let plan = |half| {
                Plan::of_length(&cpu(1), modulus(family(half), n), engine, operands.into(), 1 << 10)
            };
            let half = greatest(1, 1 << 30, |half| plan(half).is_some());
            assert!(half > 1 << 8, "{engine} {operands:?}");
            Case { plan: plan(half).unwrap(), oracle: oracle(family(half), n) }.check(12);
        }
    }
}

#[test]
fn the_wrap_is_right_on_any_number_of_threads() {
    for family in [(10223, 2, 1), (6, 5, -1)] {
        let full =
            Case::fullest(&cpu(1), family, Engine::Fft, Operands::Random.into(), 1 << 12).unwrap();
        let layouts = CpuLayout::all(&full.plan.encoding, Level::widest(), 2);
        for layout in layouts.filter(|it| it.threads == 2 || it.tiling.tiles == 1) {
            let mut plan = full.plan.clone();
            plan.layout = Layout::Cpu(layout);
            Case { plan, oracle: Oracle::modulo(full.oracle.modulus.clone()) }.check(0);
        }
    }
}

#[test]
fn round_off_keeps_to_its_model() {
    let (options, words) = (Operands::Random.into(), 1 << 12);
    for engine in ENGINES {
        let families = [(1, 2, 1), (3, 2, 1), (10223, 2, -1), (1, 2, 15), (4, 5, 1)];
        let cases = families.map(|it| Case::fullest(&cpu(1), it, engine, options, words).unwrap());
        for mut case in cases.into_iter().chain([Case::widest(&cpu(1), engine, options, words)]) {
            let mut backend = case.plan.open(0.0).unwrap();
            backend.add_slot().unwrap();
            backend.write(0, 0, &case.oracle.random().to_u64_digits()).unwrap();
            let squarings = [Instruction::Product(Product::square(0, 0)); 16];
            let Outcome::Done { roundoff } = backend.run(&squarings, &[0]).unwrap() else {
                panic!()
            };
            // The worst of 2^16 normal values lies about 4.3 deviations out.
            let deviations = roundoff / case.plan.encoding.roundoff_deviation();
            assert!(
                (0.5..5.5).contains(&deviations) && roundoff < ROUNDOFF_LIMIT,
                "{}: {deviations}",
                case.plan
            );
        }
    }
}

#[test]
fn any_odd_number_is_right() {
    let mut random = Oracle::new(20_000);
    let values = [
        5_u8.into(),
        11_u8.into(),
        BigUint::from(3_u8).pow(4000),
        random.random() | BigUint::from(1_u8),
    ];
    for (value, engine) in values.iter().flat_map(|it| ENGINES.map(|engine| (it, engine))) {
        for (operands, batch) in [(Operands::Any, 1), (Operands::Random, 2)] {
            let options = RingOptions { engine: Some(engine), batch, ..operands.into() };
            let plan =
                Plan::for_modulus(&cpu(2), &Modulus::new(ours(value)).unwrap(), &options).unwrap();
            let (mut ring, mut oracle) =
                (ModularRing::open(plan).unwrap(), Oracle::modulo(value.clone()));
            oracle.check(&mut ring, &(value - 1_u8), &(value / 2_u8));
            oracle.check_random_list(&mut ring, 24);
            oracle.check_random(&mut ring);
        }
    }
}

#[test]
fn montgomerys_method_is_right_on_any_number_of_threads() {
    for (engine, bits) in [(Engine::Fft, 72_000), (Engine::Hybrid, 200_000)] {
        let mut case = Case::formless(&cpu(1), bits, engine, 1);
        let layout =
            CpuLayout::all(&case.plan.encoding, Level::widest(), 2).find(|it| it.threads == 2);
        case.plan.layout = Layout::Cpu(layout.unwrap());
        case.check(12);
    }
}

#[test]
fn montgomerys_method_takes_endless_sums_and_shuns_a_common_factor() {
    // It has 5105 bits, so the first R to be tried is 2^5171 − 1, a multiple of 10343.
    let value = BigUint::from(3_u8).pow(3212) * 10343_u32;
    let plan =
        Plan::for_modulus(&cpu(1), &Modulus::new(ours(&value)).unwrap(), &RingOptions::default())
            .unwrap();
    assert!(plan.is_montgomery() && plan.encoding.modulus.n == 5179 && value.bits() == 5105);
    let mut oracle = Oracle::modulo(value);
    let fibonacci = [0, 1].map(|to| Operation::set(to, Operand::sum(0, 1))).repeat(100);
    let list = [&fibonacci[..], &[Operation::square(2, Operand::sum(0, 1), u32::MAX)]].concat();
    let values = vec![(0..3).map(|_| oracle.random()).collect()];
    oracle.check_list(&mut ModularRing::open(plan).unwrap(), values, &list);
}

#[test]
fn a_statistical_plan_gives_way_with_nothing_lost() {
    let options = Operands::Random.into();
    let proth = Case::fullest(&cpu(1), (3, 2, 1), Engine::Fft, options, 1 << 10).unwrap();
    for mut case in [proth, Case::widest(&cpu(1), Engine::Fft, options, 1 << 10)] {
        let x = case.hostile().swap_remove(0);
        let mut ring = ModularRing::with_plan(case.plan).unwrap();
        case.oracle.check(&mut ring, &x, &x);
        assert!(matches!(ring.take_recoveries()[..], [Recovery::Replanned { .. }]));
        assert!(ring.plan().is_proved() && !ring.plan().is_montgomery(), "{}", ring.plan());
    }
}

#[test]
fn the_planner_takes_the_fastest_method() {
    let (card, options) = (Device::Gpu(cards::data_centre()), Operands::Random.into());
    for device in [cpu(1), card, Device::Gpu(cards::gaming())] {
        for (family, n, most) in [
            ((1, 2, 1), 1 << 20, 1.2),
            ((3, 2, -1), 1_033_641, 1.25),
            ((1, 1534, 1), 1 << 14, 2.5),
            ((1 << 40 | 1, 2, 1), 100_000, 6.0),
        ] {
            let modulus = modulus(family, n);
            let plan = Plan::for_modulus(&device, &modulus, &options).unwrap();
            let mersenne = Plan::choose(&device, modulus.bits(), &options).unwrap();
            assert_eq!(plan.is_montgomery(), most > 5.0, "{modulus}: {plan}");
            assert!(
                plan.estimated_seconds() < most * mersenne.estimated_seconds(),
                "{modulus}: {plan}"
            );
        }
    }
    let card = cards::gaming();
    let joined = Device::Gpu(GpuInfo { partners: vec![card.clone()], ..card.clone() });
    assert!(
        Plan::for_modulus(&joined, &modulus((3, 2, 1), 20909), &options).unwrap().device
            == Device::Gpu(card)
    );
}

#[test]
fn a_modulus_finds_its_plainest_form_or_names_its_fault() {
    for (family, n, text) in [
        ((12, 8, 1), 100, "3·2^302 + 1"),
        ((18, 9, -1), 50, "2·3^102 − 1"),
        ((2, 4, -1), 63, "2^127 − 1"),
        ((1 << 40 | 1, 2, 1), 200, "a number of 241 bits"),
    ] {
        assert_eq!(modulus(family, n).to_string(), text);
    }
    assert_eq!(Modulus::new(UBig::ones(127)).unwrap().mersenne_exponent(), Some(127));
    assert_eq!(
        Modulus::new((UBig::from(5_u8) << 600) - 77_u8).unwrap().to_string(),
        "5·2^600 − 77"
    );
    let fault =
        |k: u8, b: u8, n, c: i8| Modulus::of_form(k.into(), b.into(), n, c.into()).unwrap_err();
    assert!(matches!(fault(1, 3, 9, 1), Error::EvenModulus));
    assert!(matches!(fault(1, 2, 3, -9), Error::SmallModulus));
    assert!(matches!(fault(0, 7, u64::MAX, 1), Error::SmallModulus));
    assert!(matches!(fault(3, 10, u64::MAX, 1), Error::LargeModulus));
    assert_eq!(fault(1, 2, 1 << 32, 1).class(), ErrorClass::Invalid);
}

/// The case in a layout with rows of 64 pairs, whose column pass is fused even on a processor.
fn laid_out(mut case: Case, gpu: &GpuInfo, change: fn(&mut Tuning)) -> Case {
    let (encoding, batch) = (&case.plan.encoding, case.plan.batch() as u32);
    let width = encoding.carry_run().next_power_of_two().max(4);
    let mut tuning = Tuning {
        spin_limit: 1 << 30,
        ..Tuning::first_guess(encoding, gpu, batch, [16 * width, 1, width])
    };
    change(&mut tuning);
    case.plan.layout = Layout::Gpu(Box::new(GpuLayout::with(encoding, gpu, tuning).unwrap()));
    case
}

fn check_on_gpus(list: usize, case: impl Fn(&Device) -> Case) {
    for gpu in gpus().into_iter().take(1) {
        laid_out(case(&Device::Gpu(gpu.clone())), &gpu, |_| ()).check(list);
    }
}

#[test]
fn kernels_wrap_round_with_a_k() {
    let options = RingOptions { batch: 2, ..Operands::Random.into() };
    check_on_gpus(30, |gpu| {
        Case::fullest(gpu, (10223, 2, 1), Engine::Hybrid, options, 3 << 9).unwrap()
    });
}

#[test]
fn kernels_with_single_floats_wrap_round_with_a_k() {
    let options = Operands::Random.into();
    check_on_gpus(0, |gpu| {
        Case::fullest(gpu, (10223, 2, 1), Engine::Hybrid32, options, 1 << 9).unwrap()
    });
}

#[test]
fn kernels_divide_by_a_base() {
    check_on_gpus(0, |gpu| Case::widest(gpu, Engine::Ntt, Operands::Any.into(), 1 << 9));
}

#[test]
fn kernels_cross_between_transforms_for_montgomerys_method() {
    check_on_gpus(10, |gpu| Case::formless(gpu, 8000, Engine::Fft, 1));
}

#[test]
#[ignore = "compiles hundreds of kernels; run it on a real card"]
fn montgomerys_kernels_take_every_engine_and_layout() {
    let changes: [fn(&mut Tuning); 5] = [
        |tuning| tuning.bands = [1, 8],
        |tuning| tuning.columns.low_shared = true,
        |tuning| (tuning.columns.low_shared, tuning.bands) = (true, [1, 8]),
        |tuning| (tuning.middle_length, tuning.bands) = (4, [1, 8]),
        |tuning| tuning.spin_limit = 0,
    ];
    let engines = [Engine::Hybrid, Engine::Ntt, Engine::Hybrid, Engine::Fft, Engine::Ntt];
    for gpu in gpus().into_iter().take(1) {
        for ((change, engine), batch) in changes.iter().zip(engines).zip([1, 2].into_iter().cycle())
        {
            let case = Case::formless(&Device::Gpu(gpu.clone()), 100_000, engine, batch);
            laid_out(case, &gpu, *change).check(40);
        }
    }
}

#[test]
#[ignore = "compiles hundreds of kernels; run it on a real card"]
fn kernels_take_every_family_engine_and_odd_factor() {
    let (families, options) =
        ([(1, 2, 1), (5, 2, -1), (4, 5, 1), (9, 2, 5)], Operands::Random.into());
    for (at, engine) in ENGINES.into_iter().enumerate() {
        check_on_gpus(20, |gpu| Case::widest(gpu, engine, options, 1 << 10));
        for (odd, &family) in (1..16).step_by(2).zip(families.iter().cycle().skip(at)) {
            check_on_gpus(20, |gpu| Case::fullest(gpu, family, engine, options, odd << 9).unwrap());
        }
    }
}
