//! The kernels on every GPU device here, and under Oclgrind.
//!
//! PoCL takes seconds to compile each plan, so a few are chosen to reach every path between them.

use std::process::Command;

use num_bigint::BigUint;
use residuum_device::testing::gpus;
use residuum_device::{Device, GpuInfo, Queue, Vendor};
use residuum_dwt::arithmetic::encoding::Encoding;
use residuum_dwt::backend::{Instruction, Product};
use residuum_dwt::gpu::layout::matrix::GpuLayout;
use residuum_dwt::gpu::layout::tuning::Tuning;
use residuum_dwt::gpu::run::liveness::analyse;
use residuum_dwt::plan::Layout;
use residuum_dwt::{
    Engine, MersenneRing, Modulus, Operand, Operands, Operation, Plan, Recovery, RingOptions,
};
use residuum_lanes::testing::is_installed;

use crate::cards;
use crate::guards::worst_roundoff_of;
use crate::oracle::{Oracle, fullest};

/// Enough for a processor's threads to take turns.
const LONG_SPIN: u32 = 1 << 30;

/// The fullest plan of this length with the shape `[row_length, middle_length, width]`, changed by
/// `adjust`.
fn tuned(
    gpu: &GpuInfo,
    (engine, words, leaf): (Engine, u32, usize),
    shape: [u32; 3],
    batch: u32,
    adjust: impl Fn(&mut Tuning),
) -> Plan {
    let device = Device::Gpu(gpu.clone());
    let most = Plan::capacity(&device, engine, Operands::Random, words).unwrap();
    let modulus = Modulus::mersenne(most - most / 200);
    let options = RingOptions { batch: batch as usize, ..Operands::Random.into() };
    let mut plan = Plan::of_length(&device, modulus, engine, options, words).unwrap();
    let encoding =
        Encoding::fit(engine, plan.encoding.modulus, words, leaf, false, plan.encoding.headroom)
            .unwrap();
    let mut tuning = Tuning::first_guess(&encoding, gpu, batch, shape);
    adjust(&mut tuning);
    let layout = Layout::Gpu(Box::new(GpuLayout::with(&encoding, gpu, tuning).unwrap()));
    (plan.encoding, plan.layout) = (encoding, layout);
    plan
}

/// Checks such a plan's squarings and products. With a `batch`, it also checks lists of every operation.
fn check(
    engine: Engine,
    words: u32,
    leaf: usize,
    shape: [u32; 3],
    batch: Option<u32>,
    adjust: impl Fn(&mut Tuning),
) {
    for gpu in gpus() {
        // Oclgrind has time for the lists of only the shortest plan.
        let is_simulated = gpu.name.contains("Oclgrind");
        let batch = batch.filter(|_| !is_simulated || words == 1 << 10);
        let plan = tuned(&gpu, (engine, words, leaf), shape, batch.unwrap_or(1), &adjust);
        let (mut oracle, mut ring) =
            (Oracle::new(plan.modulus().bits()), MersenneRing::with_plan(plan).unwrap());
        oracle.check_random(&mut ring);
        if batch.is_some() {
            oracle.check_random_list(&mut ring, if is_simulated { 4 } else { 100 });
        }
        if batch.is_some() && !is_simulated {
            check_repeats(&mut oracle, &mut ring);
        }
    }
}

/// Repeats each product often enough for its launches to be replayed, with factors plain and kept.
fn check_repeats(oracle: &mut Oracle, ring: &mut MersenneRing) {
    let products = [
        Operation::square(0, 0, 3),
        Operation::multiply(0, 1, 0),
        Operation::multiply(0, Operand::sum(0, 1), 2),
        Operation::multiply(2, 2, Operand::difference(1, 2)),
        Operation::multiply(2, 0, 1),
    ];
    let mut list = products.map(|product| vec![product; 67]).concat();
    list.extend([0, 1, 2].map(Operation::Transform));
    list.extend(products.map(|product| vec![product; 4]).concat());
    let member = |_| (0..3).map(|_| oracle.random()).collect();
    let values = (0..ring.plan().batch()).map(member).collect();
    oracle.check_list(ring, values, &list);
}

#[test]
fn floats_with_a_fused_carry_over_several_rounds() {
    check(Engine::Fft, 5 << 10, 1, [64, 1, 4], None, |tuning| {
        (tuning.spin_limit, tuning.bands) = (LONG_SPIN, [1, 4]);
        tuning.columns.threads = 32;
    });
}

#[test]
fn floats_with_a_middle_pass_and_the_widest_stages() {
    check(Engine::Fft, 15 << 13, 1, [256, 8, 8], None, |tuning| {
        (tuning.spin_limit, tuning.float_rows.radix) = (LONG_SPIN, 16);
    });
}

#[test]
fn primes_with_a_fused_carry_and_an_odd_factor() {
    check(Engine::Ntt, 3 << 9, 1, [64, 1, 4], None, |tuning| {
        (tuning.spin_limit, tuning.bands, tuning.prime_rows.radix) = (LONG_SPIN, [2, u32::MAX], 4);
    });
}

#[test]
fn both_kinds_with_a_middle_pass() {
    check(Engine::Hybrid, 1 << 11, 2, [64, 4, 4], Some(2), |tuning| {
        (tuning.spin_limit, tuning.prime_rows.radix) = (LONG_SPIN, 4);
        (tuning.prime_rows.low_shared, tuning.bands) = (true, [1, 1]);
    });
}

#[test]
fn narrow_tiles_with_a_middle_pass_between_two_copies() {
    check(Engine::Fft, 1 << 13, 1, [64, 4, 4], None, |tuning| {
        (tuning.spin_limit, tuning.bands) = (LONG_SPIN, [1, 8]);
    });
}

#[test]
fn low_shared_blocks_over_several_rounds() {
    check(Engine::Hybrid, 3 << 10, 1, [256, 1, 4], Some(2), |tuning| {
        (tuning.spin_limit, tuning.bands, tuning.prime_rows.radix) = (LONG_SPIN, [1, 2], 4);
        (tuning.columns.low_shared, tuning.float_rows.low_shared, tuning.prime_rows.low_shared) =
            (true, true, true);
        tuning.float_rows.threads = 32;
    });
}

#[test]
fn low_shared_blocks_of_primes_in_place() {
    check(Engine::Ntt, 1 << 10, 1, [64, 1, 4], Some(1), |tuning| {
        (tuning.spin_limit, tuning.bands, tuning.prime_rows.radix) = (LONG_SPIN, [u32::MAX; 2], 4);
        tuning.columns.low_shared = true;
    });
}

#[test]
fn float_pairs_with_a_fused_carry_and_an_odd_factor() {
    check(Engine::FftDs, 3 << 9, 1, [64, 1, 4], Some(1), |tuning| tuning.spin_limit = LONG_SPIN);
}

/// One plan serves all three checks, since compiling it takes longer than they do.
#[test]
fn single_floats_keep_to_their_model_and_recover_from_hostile_operands() {
    for gpu in gpus() {
        let mut plan = tuned(&gpu, (Engine::Hybrid32, 3 << 9, 1), [64, 1, 4], 1, |tuning| {
            tuning.prime_rows.radix = 4;
        });
        if let Layout::Gpu(layout) = &mut plan.layout {
            layout.vendor = Vendor::Amd;
        }
        let deviations = worst_roundoff_of(&plan, 1 << 20);
        assert!((2.5..5.3).contains(&deviations), "{deviations} deviations with {plan}");

        let mut oracle = Oracle::new(plan.modulus().bits());
        let mut ring = MersenneRing::with_plan(plan.clone()).unwrap();
        oracle.check_random(&mut ring);
        for x in oracle.hostile(&plan) {
            oracle.check(&mut ring, &x, &x);
        }
        let recoveries = ring.take_recoveries();
        assert!(matches!(recoveries[..], [Recovery::Replanned { .. }]), "{recoveries:?}");
        assert!(ring.plan().is_proved());
    }
}

#[test]
fn a_block_that_gives_up_waiting_costs_only_time() {
    check(Engine::Fft, 5 << 10, 1, [64, 1, 4], None, |tuning| {
        (tuning.spin_limit, tuning.bands, tuning.columns.threads) = (1, [1, 4], 32);
    });
}

/// It fills the device, so it runs in a child process in which PoCL has one gibibyte.
#[test]
fn a_list_with_more_live_values_than_fit_runs_unfused() {
    if std::env::var_os("POCL_MEMORY_LIMIT").is_none() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let run = child.arg("more_live_values").env("POCL_MEMORY_LIMIT", "1").output().unwrap();
        let results = String::from_utf8_lossy(&run.stdout);
        return assert!(results.contains("1 passed"), "{results}");
    }
    for gpu in gpus().into_iter().filter(|gpu| gpu.is_processor && gpu.memory_bytes <= 1 << 30) {
        let plan = tuned(&gpu, (Engine::Fft, 5 << 10, 1), [64, 1, 4], 1, |tuning| {
            (tuning.spin_limit, tuning.bands, tuning.columns.threads) = (LONG_SPIN, [1, 4], 32);
        });
        let mut backend = plan.open(0.0).unwrap();
        (0..7).for_each(|_| backend.add_slot().unwrap());
        let x = Oracle::new(plan.modulus().bits()).random();
        backend.write(0, 0, &x.to_u64_digits()).unwrap();
        let queue = Queue::open(&gpu).unwrap();
        let piece = || {
            Some(queue.free_bytes().unwrap().min(gpu.max_buffer_bytes) as usize)
                .filter(|&it| it > 0)
        };
        let rest: Vec<_> =
            std::iter::from_fn(piece).map(|it| queue.allocate::<u8>(it).unwrap()).collect();
        assert!(!rest.is_empty());

        // The product of x², x⁴, … x⁶⁴, which are all made first.
        let squares = (1..7).map(|to| Product::square(to, to - 1));
        let products = (1..6).map(|by| Product { right: Some(by.into()), ..Product::square(6, 6) });
        let list: Vec<_> = squares.chain(products).map(Instruction::Product).collect();
        assert!(backend.run(&list, &[6]).unwrap().passed());
        let modulus = (BigUint::from(1_u8) << plan.modulus().bits()) - 1_u8;
        let fold = |x: BigUint| (&x & &modulus) + (x >> plan.modulus().bits());
        let power = (1..126).fold(x.clone(), |power, _| fold(fold(power * &x)));
        let found = BigUint::from_bytes_le(&backend.value(6, 0).unwrap().to_le_bytes());
        assert!(found == power);
    }
}

#[test]
fn a_chain_stores_digits_only_where_they_are_needed() {
    let times = |to, by: usize| {
        Instruction::Product(Product { right: Some(by.into()), ..Product::square(to, 1) })
    };
    let list = [
        times(1, 0),
        times(1, 0),
        times(2, 0),
        times(1, 2),
        Instruction::Copy { to: 3, from: 1 },
        times(1, 2),
    ];
    let found = analyse(&list, &[1, 3], 4)
        .into_iter()
        .map(|it| (it.earlier.len(), it.stays_transformed, it.last_uses));
    let expected = [
        (1, true, vec![1]),
        (0, true, vec![0]),
        (0, false, vec![1]),
        (0, false, vec![]),
        (0, false, vec![1, 2]),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn hostile_operands_give_the_right_product() {
    let engines = [Engine::Fft, Engine::Ntt, Engine::Hybrid];
    for (gpu, engine) in gpus().iter().flat_map(|gpu| engines.map(|engine| (gpu, engine))) {
        let device = Device::Gpu(gpu.clone());
        let shortest = Plan::choose(
            &device,
            2,
            &RingOptions {
                engine: Some(engine),
                operands: Operands::Any,
                ..RingOptions::default()
            },
        )
        .unwrap();
        let plan = fullest(&device, engine, Operands::Any, shortest.encoding.words).unwrap();
        let (mut oracle, mut ring) =
            (Oracle::new(plan.modulus().bits()), MersenneRing::with_plan(plan.clone()).unwrap());
        for x in oracle.hostile(&plan) {
            oracle.check(&mut ring, &x, &x);
        }
        assert!(ring.take_recoveries().is_empty());
    }
}

/// What a real card can afford: both ends of every length's range, as the planner lays them out.
#[test]
#[ignore = "compiles hundreds of kernels; run it on a real card"]
fn each_length_is_right_at_its_least_and_greatest_exponent() {
    for (gpu, engine) in
        gpus().iter().take(1).flat_map(|gpu| Engine::ALL.map(|engine| (gpu, engine)))
    {
        let (device, mut least) = (Device::Gpu(gpu.clone()), 2);
        let has = |words: &u32| (words >> words.trailing_zeros()) as usize <= engine.max_odd();
        for words in (8..16).map(|eighths| eighths << 10).filter(has) {
            let full = fullest(&device, engine, Operands::Random, words).unwrap();
            let sparse = crate::oracle::plan_of(&device, least, engine, Operands::Random, words);
            least = full.modulus().bits() + 1;
            for plan in sparse.into_iter().chain([full]) {
                let mut oracle = Oracle::new(plan.modulus().bits());
                let mut ring = MersenneRing::with_plan(plan).unwrap();
                oracle.check_random(&mut ring);
                oracle.check_random_list(&mut ring, 40);
            }
        }
    }
}

/// The plans of the cards that people own, held to their limits on a card that is here.
#[test]
#[ignore = "squares at the record exponent; run it on a real card"]
fn the_plans_of_home_cards_give_the_published_residue() {
    let names = [
        "GTX 1080 Ti",
        "RTX 2060",
        "RTX 3090",
        "RTX 4080",
        "RX 580",
        "Radeon VII",
        "7900 XTX",
        "A770",
    ];
    for home in names.map(cards::named).into_iter().chain([cards::least()]) {
        for gpu in gpus().into_iter().filter(|gpu| gpu.api == home.api).take(1) {
            let shared_bytes = home.shared_bytes.min(gpu.shared_bytes);
            let card = GpuInfo { identifier: gpu.identifier, shared_bytes, ..home.clone() };
            let options = RingOptions { operands: Operands::Random, ..RingOptions::default() };
            let mut ring = MersenneRing::new(&Device::Gpu(card), 136_279_841, &options).unwrap();
            let x = ring.register().unwrap();
            ring.write(x, &3_u8.into()).unwrap();
            ring.square(x, 2000).unwrap();
            assert_eq!(
                ring.read(x).unwrap().as_words()[0],
                0x05d6_515c_416b_83e2,
                "{}",
                ring.plan()
            );
            assert!(ring.take_recoveries().is_empty());
        }
    }
}

/// Runs the small cases above in a child process, with Oclgrind as its only device.
#[test]
fn oclgrind_finds_no_race() {
    const LIBRARY: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";
    if !is_installed("Oclgrind", std::path::Path::new(LIBRARY).exists()) {
        return;
    }
    let cases = [
        "floats_with_a_fused_carry",
        "primes_with_a_fused_carry",
        "both_kinds_with_a_middle",
        "low_shared_blocks",
        "unequal_slabs",
    ];
    let run = Command::new(std::env::current_exe().unwrap())
        .args(cases)
        .arg("--test-threads=1")
        .envs([
            ("OPENCL_DYLIB_PATH", LIBRARY),
            ("OCLGRIND_DATA_RACES", "1"),
            ("OCLGRIND_BUILD_OPTIONS", "-DVOLATILE_PEEKS=0"),
            ("OCLGRIND_UNIFORM_WRITES", "1"),
        ])
        .envs([
            ("RESIDUUM_REQUIRE_TOOLS", "1"),
            ("RESIDUUM_KERNEL_CACHE", "0"),
            ("CUDA_VISIBLE_DEVICES", ""),
        ])
        .output()
        .unwrap();
    let (results, complaints) =
        (String::from_utf8_lossy(&run.stdout), String::from_utf8_lossy(&run.stderr));
    assert!(run.status.success() && results.contains("6 passed"), "{results}{complaints}");
    assert!(complaints.is_empty(), "{complaints}");
}
