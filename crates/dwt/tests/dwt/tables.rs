//! Convolutions in a ring's table, against sums of products in `num-bigint`.

use std::ops::ControlFlow;

use num_bigint::BigUint;
use residuum_device::testing::gpus;
use residuum_device::{Device, GpuInfo};
use residuum_dwt::backend::{Instruction, Outcome};
use residuum_dwt::cpu::CpuLayout;
use residuum_dwt::gpu::kernels::rows::RowPass;
use residuum_dwt::gpu::kernels::{KernelGenerator, Pass};
use residuum_dwt::gpu::layout::matrix::Kind;
use residuum_dwt::gpu::layout::tables::Tables;
use residuum_dwt::gpu::{GpuLayout, Tuning};
use residuum_dwt::plan::Layout;
use residuum_dwt::{
    Access, Convolution, Engine, Error, ModularRing, Modulus, Operands, Operation, Plan,
    RingOptions, UBig,
};
use residuum_lanes::record::{Kernel, OpenClTarget, PtxTarget};
use residuum_lanes::simd::Level;
use residuum_lanes::testing::{assemble, compile_for_amd};

use crate::cards;
use crate::oracle::Oracle;

/// The plan of so many `words` for nearly the greatest exponent that leaves room for convolutions.
fn fullest(device: &Device, engine: Engine, operands: Operands, words: u32, length: u16) -> Plan {
    let options = RingOptions { convolution: length, ..operands.into() };
    let exponents = (5 * 32..40 * 32).rev().map(|bits| bits * u64::from(words) / 32 - 1);
    let plan =
        |exponent| Plan::of_length(device, Modulus::mersenne(exponent), engine, options, words);
    exponents.filter_map(plan).next().unwrap()
}

/// A convolution whose window wraps round, and the values of all its entries.
fn problem(
    oracle: &mut Oracle,
    [inputs, outputs, degree]: [usize; 3],
) -> (Convolution, Vec<BigUint>) {
    let (cycle, kernel) = (inputs + 1, inputs + 2..inputs + 3 + degree);
    let values = (0..kernel.end).map(|_| oracle.random()).collect();
    (Convolution { first: cycle * 2 / 3, cycle, inputs, outputs, kernel }, values)
}

fn store_all(ring: &mut ModularRing, values: &[BigUint]) {
    let x = ring.register().unwrap();
    for (entry, value) in values.iter().enumerate() {
        ring.write(x, &UBig::from_le_bytes(&value.to_bytes_le())).unwrap();
        ring.run(&[Operation::Table(Access::Store { entry, from: x })]).unwrap();
    }
    ring.release(x);
}

/// Checks convolutions of these inputs, outputs and degrees. One list folds the outputs into
/// x ← x·h(0) + output³, and stores some x in an entry that it has read.
fn check(plan: Plan, shapes: &[[usize; 3]]) {
    let mut oracle = Oracle::modulo(BigUint::from_bytes_le(&plan.modulus().value().to_le_bytes()));
    let mut ring = ModularRing::with_plan(plan).unwrap();
    ring.open_table(shapes.iter().map(|it| it[0] + it[2] + 3).max().unwrap()).unwrap();
    for &shape in shapes {
        let (convolution, values) = problem(&mut oracle, shape);
        store_all(&mut ring, &values);
        ring.convolve(&convolution, 3, || ControlFlow::Continue(())).unwrap();

        let ([x, y, z], centre) =
            ([(); 3].map(|()| ring.register().unwrap()), convolution.kernel.start);
        let (mut list, mut expected, degree) = (Vec::new(), BigUint::ZERO, convolution.degree());
        for output in 0..convolution.outputs {
            let entry = convolution.entry(output);
            list.extend([
                Operation::Table(Access::Multiply { to: x, from: x, entry: centre }),
                Operation::Table(Access::Load { to: y, entry }),
                Operation::multiply(z, y, y),
                Operation::Table(Access::Load { to: y, entry }),
                Operation::multiply(y, y, z),
                Operation::set(x, x + y),
            ]);
            list.extend(
                (output % 3 == 1).then_some(Operation::Table(Access::Store { entry, from: x })),
            );
            let products = (output..convolution.inputs).take(2 * degree + 1).map(|input| {
                &values[convolution.entry(input)]
                    * &values[centre + (input - output).abs_diff(degree)]
            });
            let sum = oracle.reduce(products.sum());
            expected = oracle.reduce(expected * &values[centre] + sum.pow(3));
        }
        ring.run(&list).unwrap();
        let found = BigUint::from_bytes_le(&ring.read(x).unwrap().to_le_bytes());
        assert!(found == expected, "{convolution:?} with {}", ring.plan());
        [x, y, z].into_iter().for_each(|register| ring.release(register));
    }
    assert!(ring.take_recoveries().iter().all(|it| !it.is_roundoff()));
}

/// Full lengths, a tree's products, and the least.
const SHAPES: [[usize; 3]; 5] = [[32, 10, 11], [17, 1, 8], [8, 8, 3], [3, 3, 1], [1, 1, 0]];

#[test]
fn convolutions_are_right_on_every_instruction_set() {
    for engine in Engine::ON_CPU {
        for (level, words) in Level::all().into_iter().zip([3 << 11, 1 << 11].into_iter().cycle()) {
            let mut plan = fullest(&Device::cpu(Some(1)), engine, Operands::Random, words, 32);
            let layouts = CpuLayout::all(&plan.encoding, level, 2);
            plan.layout = Layout::Cpu(layouts.max_by_key(|layout| layout.threads).unwrap());
            check(plan, &SHAPES[..if words % 3 == 0 { 1 } else { 5 }]);
        }
    }
}

#[test]
fn long_convolutions_are_right_on_proved_and_short_plans() {
    for (engine, operands) in [(Engine::Fft, Operands::Any), (Engine::Ntt, Operands::Random)] {
        check(fullest(&Device::cpu(Some(1)), engine, operands, 1 << 10, 512), &[[500, 4, 248]]);
    }
}

/// The plan for k·b^n + c that the planner takes for short convolutions.
fn of_form(device: &Device, engine: Engine, (k, b, n, c): (u8, u8, u64, i8)) -> Plan {
    let modulus = Modulus::of_form(k.into(), b.into(), n, c.into()).unwrap();
    let options = RingOptions { engine: Some(engine), convolution: 32, ..Operands::Random.into() };
    Plan::for_modulus(device, &modulus, &options).unwrap()
}

#[test]
fn other_forms_convolve_too() {
    for engine in [Engine::Fft, Engine::Ntt] {
        for form in [(1, 2, 1 << 14, 1), (3, 2, 20_909, -1), (2, 3, 12_345, 1)] {
            check(of_form(&Device::cpu(Some(1)), engine, form), &SHAPES[2..4]);
        }
    }
}

#[test]
fn a_full_convolution_has_the_round_off_of_the_model() {
    for engine in [Engine::Fft, Engine::Hybrid, Engine::Ntt] {
        let plan = fullest(&Device::cpu(Some(1)), engine, Operands::Random, 1 << 11, 256);
        let (convolution, values) =
            problem(&mut Oracle::new(plan.modulus().bits()), [256, 16, 120]);
        let mut backend = plan.open(0.0).unwrap();
        backend.add_slot().unwrap();
        backend.table().unwrap().reserve(values.len()).unwrap();
        for (entry, value) in values.iter().enumerate() {
            backend.write(0, 0, &value.to_u64_digits()).unwrap();
            backend.run(&[Instruction::Table(Access::Store { entry, from: 0 })], &[]).unwrap();
        }
        backend.table().unwrap().convolve(&convolution, 256, [0, 1]).unwrap();
        let load = |at| Instruction::Table(Access::Load { to: 0, entry: convolution.entry(at) });
        let outcome = backend.run(&Vec::from_iter((0..16).map(load)), &[0]).unwrap();
        let Outcome::Done { roundoff } = outcome else { panic!("{outcome:?}") };
        // The worst of 2^15 words lies about 4 of their deviations out.
        let deviations = roundoff / plan.encoding.roundoff_deviation();
        assert!((2.0..4.5).contains(&deviations), "{engine}: {deviations}");
    }
}

#[test]
fn a_flipped_bit_in_the_table_is_caught_or_harmless() {
    for engine in [Engine::Fft, Engine::Ntt] {
        let plan = fullest(&Device::cpu(Some(1)), engine, Operands::Random, 1 << 10, 8);
        let (convolution, values) = problem(&mut Oracle::new(plan.modulus().bits()), [7, 3, 2]);
        let mut ring = ModularRing::with_plan(plan).unwrap();
        ring.open_table(values.len()).unwrap();
        let x = ring.register().unwrap();
        let mut outputs = |seed: Option<u64>| {
            store_all(&mut ring, &values);
            assert!(
                seed.is_none_or(|seed| ring.damage_table(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
            );
            ring.convolve(&convolution, 1, || ControlFlow::Continue(())).unwrap();
            let output = |at| {
                ring.run(&[Operation::Table(Access::Load {
                    to: x,
                    entry: convolution.entry(at),
                })])?;
                ring.read(x)
            };
            (0..3).map(output).collect::<Result<Vec<_>, _>>()
        };
        let (right, mut caught) = (outputs(None).unwrap(), 0);
        for seed in 0..64 {
            match outputs(Some(seed)) {
                Ok(found) => assert!(found == right, "{engine}, {seed}"),
                Err(Error::Roundoff { .. }) => caught += 1,
                Err(error) => panic!("{error}"),
            }
        }
        assert!(caught > 10, "{engine}: {caught}");
    }
}

#[test]
fn a_misuse_of_the_table_is_refused() {
    let ring = |convolution, batch| {
        let options = RingOptions { convolution, batch, ..RingOptions::default() };
        ModularRing::new(&Device::cpu(Some(1)), 127, &options).unwrap()
    };
    let is_refused = |ended: Result<(), Error>| matches!(ended, Err(Error::Table(_)));
    assert!(is_refused(ring(0, 1).open_table(9)) && is_refused(ring(8, 2).open_table(9)));
    assert!(ring(8, 1).open_table(usize::MAX / 3).is_err());

    let mut ring = ring(8, 1);
    ring.open_table(12).unwrap();
    store_all(&mut ring, &vec![BigUint::from(5_u8); 11]);
    let sound = Convolution { first: 0, cycle: 9, inputs: 3, outputs: 1, kernel: 9..11 };
    for convolution in [
        Convolution { cycle: 13, ..sound.clone() },
        Convolution { kernel: 9..12, ..sound.clone() },
        Convolution { kernel: 9..9, ..sound.clone() },
        Convolution { inputs: 4, ..sound.clone() },
        Convolution { inputs: 9, outputs: 7, ..sound.clone() },
    ] {
        assert!(is_refused(ring.convolve(&convolution, 1, || ControlFlow::Continue(()))));
    }
    ring.convolve(&sound, 2, || ControlFlow::Break(())).unwrap();
    let x = ring.register().unwrap();
    for access in [
        Access::Load { to: x, entry: 0 },
        Access::Load { to: x, entry: 1 },
        Access::Multiply { to: x, from: x, entry: 11 },
        Access::Store { entry: 12, from: x },
    ] {
        assert!(is_refused(ring.run(&[Operation::Table(access)])), "{access:?}");
    }
}

/// Checks a plan with the shape `[row_length, middle_length, width]` on every GPU device here.
fn check_gpus(
    (engine, words, length): (Engine, u32, u16),
    shape: [u32; 3],
    shapes: &[[usize; 3]],
    adjust: impl Fn(&mut Tuning, &mut GpuInfo),
) {
    for mut gpu in gpus() {
        let mut plan = fullest(&Device::Gpu(gpu.clone()), engine, Operands::Random, words, length);
        let mut tuning = Tuning::first_guess(&plan.encoding, &gpu, 1, shape);
        adjust(&mut tuning, &mut gpu);
        plan.layout = Layout::Gpu(Box::new(GpuLayout::with(&plan.encoding, &gpu, tuning).unwrap()));
        plan.device = Device::Gpu(gpu);
        check(plan, shapes);
    }
}

#[test]
#[ignore = "PoCL takes a minute to compile it"]
fn both_kinds_convolve_between_two_copies_in_several_buffers() {
    let shapes = [[1000, 6, 497], [128, 40, 44], [32, 10, 11], [3, 3, 1]];
    check_gpus((Engine::Hybrid, 3 << 10, 1024), [256, 1, 4], &shapes, |tuning, gpu| {
        (tuning.spin_limit, tuning.bands, tuning.float_rows.radix) = (1 << 30, [1, 2], 16);
        (tuning.prime_rows.radix, gpu.max_buffer_bytes) = (16, 12 << 20);
    });
}

#[test]
#[ignore = "PoCL takes a minute to compile it"]
fn an_entry_loads_twice_through_low_shared_columns() {
    check_gpus((Engine::Ntt, 1 << 11, 32), [64, 1, 4], &SHAPES, |tuning, _| {
        (tuning.spin_limit, tuning.bands, tuning.columns.low_shared) = (1 << 30, [1, 2], true);
    });
}

#[test]
#[ignore = "PoCL takes a minute to compile them"]
fn every_engine_convolves_in_place_with_a_middle_pass() {
    for engine in [Engine::Ntt, Engine::FftDs] {
        check_gpus((engine, 1 << 11, 32), [64, 4, 4], &SHAPES, |tuning, _| {
            (tuning.spin_limit, tuning.bands, tuning.prime_rows.low_shared) =
                (1 << 30, [1, 1], true);
        });
    }
}

#[test]
#[ignore = "PoCL takes a minute to compile it"]
fn a_negacyclic_plan_convolves_on_a_gpu() {
    for gpu in gpus() {
        check(of_form(&Device::Gpu(gpu), Engine::Hybrid, (3, 2, 20_909, 1)), &SHAPES[2..4]);
    }
}

/// The table's kernels for the longest convolution at the record exponent.
fn record_kernels(card: &GpuInfo, engine: Engine, length: u16) -> Vec<Kernel> {
    let options =
        RingOptions { engine: Some(engine), convolution: length, ..Operands::Random.into() };
    let plan = Plan::choose(&Device::Gpu(card.clone()), 136_279_841, &options).unwrap();
    let (Layout::Gpu(layout), encoding) = (&plan.layout, &plan.encoding) else { panic!("{plan}") };
    assert!(plan.table_bytes(200).is_some());
    let generator = KernelGenerator {
        encoding,
        layout,
        tables: &Tables::build(encoding, layout).0,
        paired: None,
    };
    let rows = RowPass::OF_TABLE.into_iter().flat_map(|pass| generator.kernels(Pass::Rows(pass)));
    let convolution = |kind| generator.convolution_kernel(kind, length.into(), card);
    let kernels = Vec::from_iter(Kind::all_of(engine).map(convolution).chain(rows).map(|it| it.0));
    assert!(kernels.iter().all(|kernel| kernel.shared_bytes() <= card.shared_bytes));
    kernels
}

#[test]
fn the_record_convolutions_compile_for_nvidia_and_amd() {
    for kernel in &record_kernels(&cards::data_centre(), Engine::Hybrid, 1024)[..2] {
        assemble(kernel.to_ptx(PtxTarget { sm: 90, version: (7, 8) }), 90);
    }
    let kernel = &record_kernels(&cards::least(), Engine::Ntt, 256)[0];
    compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), "gfx1100");
}
