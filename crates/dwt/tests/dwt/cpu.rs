//! Every instruction set, layout and number of threads, against an independent big integer.

use num_bigint::BigUint;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use residuum_device::Cpu;
use residuum_lanes::simd::Level;

use residuum_dwt::backend::{Backend, Instruction, Operand, Outcome, Product, Sign, Subtrahend};
use residuum_dwt::cpu::{CpuBackend, CpuLayout, LEAF};

use residuum_dwt::Engine;
use residuum_dwt::arithmetic::encoding::{Encoding, Growth, ROUNDOFF_LIMIT};
use residuum_dwt::arithmetic::form::Form;

/// An encoding of this length with about `bits` bits a word.
fn encoding(engine: Engine, words: u32, bits: f64) -> Encoding {
    Encoding::fit(
        engine,
        Form::mersenne((f64::from(words) * bits) as u64 | 1),
        words,
        LEAF,
        false,
        Growth::SQUARE,
    )
    .unwrap()
}

fn full(engine: Engine, words: u32) -> Encoding {
    let bits = match engine {
        Engine::Fft => 18.6,
        Engine::FftDs => 16.0,
        _ => 33.3,
    };
    encoding(engine, words, bits)
}

fn open(encoding: &Encoding, layout: &CpuLayout, slots: usize) -> Box<dyn Backend> {
    let mut backend = CpuBackend::open(encoding, layout).unwrap();
    (0..slots).for_each(|_| backend.add_slot().unwrap());
    Box::new(backend)
}

/// Squarings from slot `from` to slot `to`, each with its subtrahend.
fn squarings(to: usize, mut from: usize, steps: &[Option<Subtrahend>]) -> Vec<Instruction> {
    let square = |&subtrahend| Product {
        subtrahend,
        ..Product::square(to, std::mem::replace(&mut from, to))
    };
    steps.iter().map(square).map(Instruction::Product).collect()
}

/// Three squarings, two of them with a subtraction; a product; and a product of kept transforms.
fn check(encoding: &Encoding, layouts: impl IntoIterator<Item = CpuLayout>) {
    let exponent = encoding.modulus.bits();
    let modulus = (BigUint::from(1_u8) << exponent) - 1_u8;
    let reduced = |x: BigUint| ((&x & &modulus) + (x >> exponent)) % &modulus;
    let mut bytes = vec![0; exponent as usize / 8];
    TestRng::deterministic_rng(RngAlgorithm::ChaCha).fill_bytes(&mut bytes);
    let bits = [Some(exponent / 7 * 5), Some(1), None];
    let start = BigUint::from_bytes_le(&bytes);
    let squared = bits.iter().fold(start.clone(), |x, bit| {
        reduced(&x * &x + bit.map_or(BigUint::ZERO, |bit| &modulus - (BigUint::from(1_u8) << bit)))
    });
    let product = reduced(&squared * &start);
    let steps = bits.map(|bit| {
        bit.map(|bit| encoding.locate(bit)).map(|(word, value)| Subtrahend { word, value })
    });

    let kept = reduced(reduced(&squared * (&start + &modulus - &squared) * 2_u8) + &start);
    let right = Some(Operand::difference(1, 2));
    let lists = [
        squarings(2, 1, &steps),
        vec![
            Instruction::Product(Product { right: Some(1.into()), ..Product::square(0, 2) }),
            Instruction::Copy { to: 3, from: 0 },
            Instruction::Transform { slot: 1 },
            Instruction::Transform { slot: 2 },
            Instruction::Product(Product { right, multiplier: 2, ..Product::square(0, 2) }),
            Instruction::Sum { to: 0, a: 1, sign: Sign::Plus, b: 0 },
        ],
    ];

    let mut checked = 0;
    for layout in layouts {
        let mut backend = open(encoding, &layout, 4);
        backend.write(1, 0, &start.to_u64_digits()).unwrap();
        for list in &lists {
            let outcome = backend.run(list, &[0, 2, 3]).unwrap();
            assert!(outcome.passed(), "{outcome:?}");
        }
        for (slot, expected) in [(1, &start), (2, &squared), (3, &product), (0, &kept)] {
            let found = BigUint::from_bytes_le(&backend.value(slot, 0).unwrap().to_le_bytes());
            assert!(found == *expected, "slot {slot} of {} at {layout}", encoding.engine);
        }
        checked += 1;
    }
    assert!(checked > 0);
}

#[test]
fn every_odd_factor_on_every_level() {
    for engine in Engine::ON_CPU {
        for odd in (1..=engine.max_odd() as u32).step_by(2) {
            let encoding = full(engine, odd << 10);
            let narrowest = |level| CpuLayout::all(&encoding, level, 1).next().unwrap();
            check(&encoding, Level::all().into_iter().map(narrowest));
        }
    }
}

#[test]
fn every_layout_on_every_level() {
    for (engine, words) in [(Engine::Fft, 1 << 15), (Engine::Hybrid, 3 << 12)] {
        let encoding = full(engine, words);
        check(
            &encoding,
            Level::all().into_iter().flat_map(|level| CpuLayout::all(&encoding, level, 1)),
        );
    }
}

#[test]
fn any_number_of_threads() {
    // With few bits a word, a carry runs furthest.
    let sparse = encoding(Engine::Fft, 1 << 16, 6.1);
    for encoding in [full(Engine::Fft, 1 << 18), full(Engine::Ntt, 5 << 13), sparse] {
        let with = |threads| {
            CpuLayout::all(&encoding, Level::widest(), threads)
                .find(|layout| layout.threads == threads)
        };
        let many = (encoding.words > 1 << 16).then_some(16);
        check(&encoding, (2..=5).chain(many).map(|threads| with(threads).unwrap()));
    }
}

#[test]
fn overflow_shows_as_roundoff() {
    for engine in Engine::ON_CPU {
        let mut encoding = full(engine, 1 << 12);
        encoding.modulus = Form::mersenne(encoding.modulus.bits() + (10 << 12));
        let layout = CpuLayout::all(&encoding, Level::widest(), 2).last().unwrap();
        let mut backend = open(&encoding, &layout, 2);
        backend.write(0, 0, &[3]).unwrap();
        let outcome = backend.run(&squarings(1, 0, &[None; 20]), &[1]).unwrap();
        assert!(
            matches!(outcome, Outcome::Done { roundoff } if roundoff > ROUNDOFF_LIMIT),
            "{engine}: {outcome:?}"
        );
    }
}

#[test]
fn a_failed_batch_repeats_exactly_on_several_threads() {
    let mut encoding = full(Engine::Fft, 1 << 16);
    encoding.modulus = Form::mersenne(encoding.modulus.bits() + (3 << 16));
    // With the most tiles, the threads' shares change most often.
    // With AVX-512, five threads have too few tiles to steal.
    for threads in [2, 4, 5] {
        let mut layouts = CpuLayout::all(&encoding, Level::widest(), threads);
        let layout = layouts.find(|layout| layout.threads == threads).unwrap();
        let mut backend = open(&encoding, &layout, 2);
        backend.write(0, 0, &[3]).unwrap();
        let mut batch = || {
            (
                backend.run(&squarings(1, 0, &[None; 200]), &[1]).unwrap(),
                backend.value(1, 0).unwrap(),
            )
        };
        let first = batch();
        assert!(matches!(first.0, Outcome::Done { roundoff } if roundoff > ROUNDOFF_LIMIT));
        assert!(first == batch());
    }
}

#[test]
fn threads_are_used_only_where_they_pay() {
    let cpu = Cpu { threads: 16, memory_bytes: u64::MAX, name: String::new() };
    let threads =
        |words| CpuLayout::new(&encoding(Engine::Fft, words, 15.0), &cpu, 1).unwrap().threads;
    assert_eq!(threads(1 << 10), 1);
    assert_eq!(threads(1 << 23), 16);
}
