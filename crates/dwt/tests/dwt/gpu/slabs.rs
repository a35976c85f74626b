//! Transforms in slabs: over several contexts of one device, and streamed through one.

use residuum_device::testing::gpus;
use residuum_device::{Classify, Device, GpuInfo, Queue};
use residuum_dwt::backend::{Instruction, Product, Sign};
use residuum_dwt::gpu::layout::matrix::Extent;
use residuum_dwt::gpu::layout::matrix::GpuLayout;
use residuum_dwt::gpu::layout::tuning::Tuning;
use residuum_dwt::gpu::multi::joined::Joined;
use residuum_dwt::gpu::multi::slabs::Slabs;
use residuum_dwt::plan::Layout;
use residuum_dwt::{Engine, MAX_EXPONENT, MersenneRing, Modulus, Operands, Plan, RingOptions};
use residuum_lanes::record::{OpenClTarget, PtxTarget};
use residuum_lanes::testing::{assemble, compile_for_amd};

use crate::cards;
use crate::oracle::{Oracle, fullest};

fn joined(gpu: &GpuInfo, count: usize) -> Device {
    Device::joined(vec![Device::Gpu(gpu.clone()); count]).unwrap().unwrap()
}

/// Distinct cards of one model.
fn several(card: &GpuInfo, count: usize) -> Device {
    let card = |index| GpuInfo { index, identifier: format!("cuda-{index}"), ..card.clone() };
    Device::joined((0..count).map(card).map(Device::Gpu).collect()).unwrap().unwrap()
}

/// Checks random operands, and then those with the longest carries and a list if the plan is proved.
fn check(plan: Plan) {
    let (mut oracle, mut ring) =
        (Oracle::new(plan.modulus().bits()), MersenneRing::with_plan(plan.clone()).unwrap());
    oracle.check_random(&mut ring);
    // Oclgrind has no time for them.
    if plan.is_proved() && !plan.device.name().contains("Oclgrind") {
        oracle.hostile(&plan).iter().for_each(|x| oracle.check(&mut ring, x, x));
        oracle.check_random_list(&mut ring, 40);
        assert!(ring.take_recoveries().is_empty());
    }
}

/// Any operands, unless the engine leaves those to another.
fn operands_of(engine: Engine) -> Operands {
    if engine.needs_gpu() { Operands::Random } else { Operands::Any }
}

/// The plan for `device` with the shape `[row_length, middle_length, width]` and bands of two rows.
/// The primes wait outside the column blocks.
fn shaped(device: &Device, engine: Engine, words: u32, shape: [u32; 3]) -> Plan {
    let Device::Gpu(gpus) = device else { panic!("{device}") };
    let (gpu, count) = (gpus.weakest(), gpus.members().len() as u32);
    let mut plan = fullest(&Device::Gpu(gpu.clone()), engine, operands_of(engine), words).unwrap();
    let mut guess = Tuning::first_guess(&plan.encoding, &gpu, 1, shape);
    guess.columns.low_shared = engine.primes() > 0;
    let layout =
        GpuLayout::with(&plan.encoding, &gpu, Tuning { bands: [2, 2], spin_limit: 0, ..guess });
    let split = Slabs::new(layout.unwrap(), Extent { rows: count, columns: count }, &gpu);
    (plan.device, plan.layout) = (device.clone(), Layout::Joined(Box::new(Joined(split.unwrap()))));
    plan
}

#[test]
fn unequal_slabs_on_three_contexts() {
    for gpu in gpus() {
        check(shaped(&joined(&gpu, 3), Engine::Fft, 1 << 12, [256, 1, 8]));
    }
}

/// Queues of one context are connected under every driver.
#[test]
fn direct_copies_of_floats_and_a_prime_with_a_middle_pass() {
    for gpu in gpus() {
        let device = Device::Gpu(GpuInfo { partners: vec![gpu.clone()], ..gpu });
        check(shaped(&device, Engine::Hybrid, 1 << 12, [64, 4, 4]));
    }
}

#[test]
fn single_floats_take_turns_with_three_primes() {
    for gpu in gpus() {
        check(shaped(&joined(&gpu, 2), Engine::Hybrid32Wide, 1 << 12, [128, 1, 4]));
    }
}

#[test]
#[ignore = "compiles for minutes on a processor; run it on a real card"]
fn every_engine_as_the_planner_splits_it() {
    for (gpu, engine) in
        gpus().iter().take(1).flat_map(|gpu| Engine::ALL.map(|engine| (gpu, engine)))
    {
        for (count, exponent) in [(2, 1_257_787), (3, 216_091)] {
            let options = RingOptions {
                engine: Some(engine),
                operands: operands_of(engine),
                ..RingOptions::default()
            };
            check(Plan::choose(&joined(gpu, count), exponent, &options).unwrap());
        }
    }
}

#[test]
fn a_streamed_plan_takes_no_more_of_the_card_than_it_says() {
    for gpu in gpus() {
        // Under OpenCL a context of its own has an exact count of its memory.
        let gpu = GpuInfo { context: 3, ..gpu };
        let plan = Plan::streamed(&gpu, Modulus::mersenne(1_650_011), 3 << 14, 0).unwrap();
        let queue = Queue::open(&gpu).unwrap();
        let (before, mut backend) = (queue.free_bytes().unwrap(), plan.open(0.0).unwrap());
        let taken = before - queue.free_bytes().unwrap();
        assert!(!gpu.is_processor || taken <= plan.memory_bytes(0), "{taken} bytes for {plan}");

        // 3·(x − 2x)², without the long known answer that a ring takes before its first list.
        (0..2).for_each(|_| backend.add_slot().unwrap());
        backend.write(0, 0, &[5, 1]).unwrap();
        let list = [
            Instruction::Sum { to: 1, a: 0, sign: Sign::Plus, b: 0 },
            Instruction::Sum { to: 1, a: 0, sign: Sign::Minus, b: 1 },
            Instruction::Product(Product { multiplier: 3, ..Product::square(1, 1) }),
        ];
        assert!(backend.run(&list, &[1]).unwrap().passed());
        assert_eq!(backend.value(1, 0).unwrap().as_words(), [75, 30, 3]);
        drop(backend);
        Oracle::new(plan.modulus().bits())
            .check_random(&mut MersenneRing::with_plan(plan).unwrap());
    }
}

#[test]
fn several_cards_hold_an_exponent_that_one_cannot() {
    let options = RingOptions { operands: Operands::Random, ..RingOptions::default() };
    let card = GpuInfo { memory_bytes: 6 << 30, max_buffer_bytes: 3 << 29, ..cards::radeon() };
    let choose = |device: Device| Plan::choose(&device, MAX_EXPONENT, &options);
    assert!(choose(Device::Gpu(card.clone())).unwrap_err().is_bad_request());
    assert!(choose(joined(&card, 2)).unwrap_err().is_bad_request());
    let [two, eight] = [2, 8].map(|count| choose(several(&card, count)).unwrap().memory_bytes(4));
    assert!(two <= card.memory_bytes && 2 * eight < two, "{two} and {eight} bytes");
}

#[test]
fn every_exponent_has_a_plan_on_any_number_of_cards() {
    for (card, count) in [cards::data_centre(), cards::least()].into_iter().zip([2..9, 2..4]) {
        for device in count.map(|count| several(&card, count)) {
            for exponent in [2, 521, 86_243, 6_972_593, 136_279_841, MAX_EXPONENT] {
                Plan::choose(&device, exponent, &RingOptions::default())
                    .unwrap_or_else(|error| panic!("{device}: {error}"));
            }
        }
    }
}

#[test]
fn the_kernels_of_a_slab_compile_for_cards() {
    let options = RingOptions {
        engine: Some(Engine::Fft),
        operands: Operands::Random,
        ..RingOptions::default()
    };
    let plan = Plan::choose(&several(&cards::radeon(), 3), 86_243, &options).unwrap();
    let Layout::Joined(joined) = &plan.layout else { panic!("{plan}") };
    let layout = joined.0.layout_of(2);
    for kernel in super::kernels_of(&plan.encoding, &layout, &layout.plain_passes()) {
        assemble(kernel.to_ptx(PtxTarget { sm: 90, version: (7, 8) }), 90);
        compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), "gfx906");
    }
}
