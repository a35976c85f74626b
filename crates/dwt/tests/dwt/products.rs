//! Products against `num-bigint`, and the checks that guard them.

use num_bigint::BigUint;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use residuum_device::testing::gpus;

use crate::cards;
use crate::oracle::Oracle;
use residuum_device::Error::OutOfMemory;
use residuum_device::{Classify, Device};
use residuum_dwt::backend::Outcome;
use residuum_dwt::product::cpu::CpuProducts;
use residuum_dwt::product::device::{Kept, Products, Second};
use residuum_dwt::product::{oversize, shape};
use residuum_dwt::{ChainModulus, Error, Multiplier, Plan, ProductOptions, Shape, UBig};

fn random(rng: &mut TestRng, bits: u64) -> BigUint {
    let mut bytes = vec![0; bits.div_ceil(8) as usize];
    rng.fill_bytes(&mut bytes);
    BigUint::from_bytes_le(&bytes) >> (8 * bytes.len() as u64 - bits)
}

fn on(device: &Device) -> Multiplier {
    Multiplier::new(device, &ProductOptions::default())
}

/// Every way to multiply `a` by `b` in this shape.
fn check(multiplier: &mut Multiplier, shape: Shape, a: &BigUint, b: &BigUint) {
    let modulus = (BigUint::from(1_u8) << shape.bits()) - 1_u8;
    let expect = |found: Result<UBig, Error>, expected: BigUint| {
        let folded = (&expected & &modulus) + (expected >> shape.bits());
        assert!(
            BigUint::from_bytes_le(&found.unwrap().to_le_bytes()) == folded % &modulus,
            "{shape:?}"
        );
    };
    let (x, y, product) = (a.to_u64_digits(), b.to_u64_digits(), a * b);
    expect(multiplier.wrapped_limbs(shape, &x, &y).map(UBig::from_words), product.clone());
    expect(multiplier.wrapped_limbs(shape, &x, &x).map(UBig::from_words), a * a);
    let prepared = multiplier.prepare(shape, &y).unwrap();
    for _ in 0..2 {
        expect(multiplier.times(&x, &prepared), product.clone());
    }
}

#[test]
fn random_products_of_every_size_are_right_at_the_first_try() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for threads in [1, 3] {
        let mut multiplier = on(&Device::cpu(Some(threads)));
        for round in 0..60 {
            let bits = rng.next_u64() % (1 << (4 + round % 18));
            let (split, shape) = (rng.next_u64() % (bits + 1), multiplier.shape(bits).unwrap());
            let [a, b] = [split, bits - split].map(|bits| random(&mut rng, bits));
            let found = multiplier.multiply(&a.to_u64_digits(), &b.to_u64_digits()).unwrap();
            assert!(
                BigUint::from_bytes_le(&found.to_le_bytes()) == &a * &b,
                "{split} of {bits} bits"
            );
            if bits < 1 << 19 {
                let [a, b] = [0, 200].map(|more| random(&mut rng, shape.bits() + more));
                check(&mut multiplier, shape, &a, &b);
            }
        }
        assert_eq!(multiplier.redone(), 0);
    }
}

#[test]
fn hostile_operands_are_redone_and_right() {
    let mut multiplier = on(&Device::cpu(Some(2)));
    let shape = multiplier.shape(200_000).unwrap();
    let hostile = Oracle::new(shape.bits()).hostile(&multiplier.shapes.plan(shape).unwrap());
    for (a, b) in hostile.iter().zip(hostile.iter().cycle().skip(1)) {
        check(&mut multiplier, shape, a, b);
        check(&mut multiplier, shape, a, &1_u8.into());
        check(&mut multiplier, shape, &(a >> (shape.bits() / 2)), &(b >> (shape.bits() / 2)));
    }
    assert!(multiplier.redone() > 0);
}

#[test]
fn gpus_multiply_within_their_cap_and_take_any_prepared_factor() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for device in gpus().into_iter().map(Device::Gpu) {
        let shape = on(&device).shape(30_000).unwrap();
        let needed = shape::device_bytes(&on(&device).shapes.plan(shape).unwrap());
        let [a, b] = [shape.bits(); 2].map(|bits| random(&mut rng, bits));
        for cap in [None, Some(needed)] {
            let mut multiplier = Multiplier::new(&device, &ProductOptions { device_memory: cap });
            check(&mut multiplier, shape, &a, &b);
            assert_eq!(multiplier.redone(), 0);
        }
        let (x, y) = (a.to_u64_digits(), b.to_u64_digits());
        let (mut gpu, mut cpu) = (on(&device), on(&Device::cpu(Some(1))));
        let prepared = gpu.prepare(shape, &y).unwrap();
        assert_eq!(cpu.times(&x, &prepared).unwrap(), gpu.times(&x, &prepared).unwrap());
    }
}

/// Spoils its first so many products, in two bits that cancel modulo 2^64 − 1.
struct Faulty(Box<dyn Products>, u32);

impl Products for Faulty {
    fn keep(&mut self, plan: &Plan, limbs: &[u64]) -> Result<Kept, Error> {
        self.0.keep(plan, limbs)
    }

    fn multiply(
        &mut self,
        plan: &Plan,
        first: &[u64],
        second: Second,
        product: &mut Vec<u64>,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<Outcome, Error> {
        let outcome = self.0.multiply(plan, first, second, product, meanwhile);
        if self.1 > 0 {
            let other = (0..99).find(|&at| (product[at] ^ product[99]) >> 17 & 1 == 1).unwrap();
            [other, 99].into_iter().for_each(|at| product[at] ^= 1 << 17);
        }
        self.1 = self.1.saturating_sub(1);
        outcome
    }
}

#[test]
fn a_fault_is_redone_and_a_lasting_one_is_an_error() {
    let mut multiplier = on(&Device::cpu(Some(1)));
    let shape = multiplier.shape(50_000).unwrap();
    for bits in [shape.bits() / 3, shape.bits()] {
        let x = random(&mut TestRng::deterministic_rng(RngAlgorithm::ChaCha), bits);
        multiplier.products = Some(Box::new(Faulty(Box::<CpuProducts>::default(), 2)));
        check(&mut multiplier, shape, &x, &x);
        multiplier.products = Some(Box::new(Faulty(Box::<CpuProducts>::default(), 3)));
        let limbs = x.to_u64_digits();
        assert!(matches!(
            multiplier.wrapped_limbs(shape, &limbs, &limbs).map(UBig::from_words),
            Err(Error::Faulty { .. })
        ));
    }
}

fn modulus_on(multiplier: &mut Multiplier, shape: Shape, value: &UBig, error: i8) -> ChainModulus {
    let reciprocal = (UBig::ONE << ChainModulus::reciprocal_scale(value)) / value;
    multiplier.modulus(shape, value, &(reciprocal + 1_u8 - (1 - error) as u8)).unwrap()
}

fn ours(x: &BigUint) -> UBig {
    UBig::from_words(&x.to_u64_digits())
}

#[test]
fn chains_are_right_at_the_first_try_for_any_modulus() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for device in gpus().into_iter().map(Device::Gpu) {
        let (mut multiplier, one) = (on(&device), BigUint::from(1_u8));
        let shape = multiplier.shape(30_000).unwrap();
        let most = (shape.bits() / 64 - 6) / 2 * 64;
        let top = |bits: u64| &one << (bits - 1);
        let moduli = [
            (&one << most) - 1_u8,
            top(most - 63),
            top(most - 63) + 1_u8,
            random(&mut rng, most) | top(most),
            random(&mut rng, 5000) | top(5000),
            3_u8.into(),
        ];
        for (m, error) in moduli.iter().zip([1, -1, 0].into_iter().cycle()) {
            let modulus = modulus_on(&mut multiplier, shape, &ours(m), error);
            let values = [m - 1_u8, random(&mut rng, most) % m, 2_u8.into(), BigUint::ZERO];
            for (x, y) in values.iter().zip([0, 0, 1, 1].map(|at| &values[at])) {
                let prepared = multiplier.prepare(shape, &y.to_u64_digits()).unwrap();
                let factors = [None, Some(&prepared), None, None, Some(&prepared)];
                let found = multiplier.chain(&ours(x), &factors, &modulus).unwrap();
                let expected = x.modpow(&8_u8.into(), m) * y.modpow(&5_u8.into(), m) % m;
                assert!(found == Some(ours(&expected)), "{} bits", m.bits());
            }
        }
    }
}

#[test]
fn a_chain_with_a_wrong_product_or_a_lost_factor_gives_nothing() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let [m, x, y] = [14_000, 13_900, 13_900].map(|bits| ours(&random(&mut rng, bits)));
    for device in gpus().into_iter().map(Device::Gpu) {
        let mut multiplier = on(&device);
        let shape = multiplier.shape(30_000).unwrap();
        // The card holds a factor, the reciprocal or the modulus with one bit changed.
        for wrong in 0..3 {
            let mut modulus = modulus_on(&mut multiplier, shape, &m, 0);
            let mut factor = multiplier.prepare(shape, y.as_words()).unwrap();
            let spoilt = modulus.factors.get_mut(wrong).unwrap_or(&mut factor);
            let mut limbs = spoilt.limbs.clone();
            limbs[99] ^= 1;
            spoilt.kept = multiplier.prepare(shape, &limbs).unwrap().kept;
            let factors = [None, Some(&factor), None, None];
            assert_eq!(multiplier.chain(&x, &factors, &modulus).unwrap(), None);
            assert_eq!(multiplier.redone(), wrong as u64 + 1);
        }
        let modulus = modulus_on(&mut multiplier, shape, &m, 0);
        let foreign = on(&Device::cpu(Some(1))).prepare(shape, y.as_words()).unwrap();
        assert_eq!(multiplier.chain(&x, &[Some(&foreign)], &modulus).unwrap(), None);
        assert_eq!(multiplier.redone(), 3);
    }
}

#[test]
fn every_size_has_a_close_shape_until_memory_runs_out() {
    let mut cpu = residuum_device::Cpu { threads: 1, memory_bytes: 64 << 30, name: String::new() };
    for (device, slack) in
        [(Device::Cpu(cpu.clone()), 1.4), (Device::Gpu(cards::data_centre()), 2.1)]
    {
        let mut multiplier = on(&device);
        for bits in std::iter::successors(Some(1 << 17), |bits| Some(bits + bits / 3)).take(39) {
            let shape = multiplier.shape(bits).unwrap();
            assert!(
                (bits..(slack * bits as f64) as u64).contains(&shape.bits()),
                "{bits}: {shape:?}"
            );
            assert_eq!(shape.bits() % 128, 64);
        }
        assert!(multiplier.shape(u64::MAX).unwrap_err().is_bad_request());
    }
    cpu.memory_bytes = 1 << 28;
    assert!(on(&Device::Cpu(cpu)).shape(1 << 30).unwrap_err().is_bad_request());
}

#[test]
fn a_product_just_past_the_largest_shape_is_refused() {
    let mut too_large = 0;
    for memory_bytes in (1..=24).map(|step| step << 16) {
        let cpu = residuum_device::Cpu { threads: 1, memory_bytes, name: String::new() };
        let (mut multiplier, mut bits) = (on(&Device::Cpu(cpu)), 0);
        while let Ok(shape) = multiplier.shape(bits + 1) {
            bits = shape.bits();
        }
        for past in 1..=64 {
            match multiplier.shape(bits + past) {
                Err(Error::ProductTooLarge { .. }) => too_large += 1,
                other => assert!(matches!(other, Err(Error::ProductNeedsMemory { .. }))),
            }
        }
    }
    assert!(too_large > 0);
}

/// An H100 was measured ahead of 1 and of 16 cores at all these sizes but the first.
#[test]
fn the_estimates_put_a_card_ahead_where_it_is() {
    for threads in [1, 16] {
        let cpu = residuum_device::Cpu { threads, memory_bytes: 64 << 30, name: String::new() };
        let mut both = [Device::Cpu(cpu), Device::Gpu(cards::data_centre())].map(|it| on(&it));
        for bits in [30_000, 1_660_965, 4_000_000, 1 << 24, 1 << 27] {
            let [cpu, gpu] = both.each_mut().map(|it| it.shape(2 * bits).unwrap().seconds());
            assert_eq!(gpu < cpu, bits > 500_000, "{bits} bits on {threads} threads");
        }
    }
}

/// Two tests stream at this size, in half the memory of its whole plan, and so share their kernels.
const STREAMED_BITS: u64 = 1_190_000;

#[test]
fn a_product_past_the_cap_streams() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for device in gpus().into_iter().map(Device::Gpu) {
        let mut uncapped = on(&device);
        let whole = uncapped.shape(STREAMED_BITS).unwrap();
        let cap = shape::device_bytes(&uncapped.shapes.plan(whole).unwrap()) / 2;
        let mut multiplier = Multiplier::new(&device, &ProductOptions { device_memory: Some(cap) });
        let shape = multiplier.shape(STREAMED_BITS).unwrap();
        let plan = multiplier.shapes.plan(shape).unwrap();
        assert!(plan.is_streamed() && plan.memory_bytes(0) <= cap, "{plan}");
        let hostile = Oracle::new(shape.bits()).hostile(&plan);
        check(&mut multiplier, shape, &random(&mut rng, 500_000), &random(&mut rng, 690_000));
        check(&mut multiplier, shape, &hostile[3], &hostile[1]);
        assert_eq!(multiplier.multiply(&[], &[1; 18_000]).unwrap(), UBig::ZERO);
        assert_eq!(multiplier.redone(), 0);
    }
}

/// A card whose memory another program holds.
struct Full;

impl Products for Full {
    fn keep(&mut self, _: &Plan, _: &[u64]) -> Result<Kept, Error> {
        Err(OutOfMemory { device: String::new(), reason: String::new() }.into())
    }

    fn multiply(
        &mut self,
        plan: &Plan,
        _: &[u64],
        _: Second,
        _: &mut Vec<u64>,
        _: &mut dyn FnMut(),
    ) -> Result<Outcome, Error> {
        Err(self.keep(plan, &[]).err().unwrap())
    }
}

#[test]
fn a_product_streams_when_others_hold_the_memory() {
    let x = random(&mut TestRng::deterministic_rng(RngAlgorithm::ChaCha), STREAMED_BITS / 2);
    for device in gpus().into_iter().map(Device::Gpu) {
        let mut multiplier = on(&device);
        multiplier.products = Some(Box::new(Full));
        let square = multiplier.square(&x.to_u64_digits()).unwrap();
        assert!(BigUint::from_bytes_le(&square.to_le_bytes()) == &x * &x);
        let shape = multiplier.shape(STREAMED_BITS).unwrap();
        assert!(multiplier.shapes.plan(shape).unwrap().is_streamed());
    }
}

#[test]
fn a_billion_digits_each_stream_through_a_gibibyte() {
    const BITS: u64 = 2 * 3_321_928_095;
    for device in
        [cards::data_centre(), cards::gaming(), cards::radeon(), cards::least()].map(Device::Gpu)
    {
        let plan = |bits, device_bytes, host_bytes| {
            oversize::Oversize { device: &device, device_bytes, host_bytes }.at_least(bits)
        };
        // The host has 12 times the result, at this size and at those below it.
        for bits in std::iter::successors(Some(BITS), |bits| Some(bits - bits / 7)).take(12) {
            let plan = plan(bits, 1 << 30, 12 * bits / 8).unwrap();
            assert!(
                plan.is_proved()
                    && plan.modulus().bits() >= bits
                    && plan.memory_bytes(0) <= 1 << 30
            );
        }
        for (device_bytes, host_bytes, place) in
            [(1 << 30, 4 << 30, "the host"), (1 << 20, u64::MAX, &device.label())]
        {
            let error = plan(BITS, device_bytes, host_bytes).unwrap_err();
            assert!(error.is_bad_request() && error.to_string().contains(place), "{error}");
            let Error::ProductNeedsMemory { needed, .. } = error else { panic!("{error}") };
            plan(BITS, device_bytes.max(needed.min(1 << 30)), host_bytes.max(needed)).unwrap();
        }
    }
}

#[test]
#[ignore = "takes 8 GB of the host; run it on a real card"]
fn a_billion_digits_each_are_multiplied_within_a_gibibyte() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let [a, b] = [(); 2].map(|()| (0..51_905_127).map(|_| rng.next_u64()).collect::<Vec<_>>());
    for device in gpus().into_iter().take(1).map(Device::Gpu) {
        let options = ProductOptions { device_memory: Some(1 << 30) };
        let mut multiplier = Multiplier::new(&device, &options);
        let product = multiplier.multiply(&a, &b).unwrap();
        let modulus = (UBig::ONE << 127) - 39_u8;
        let [a, b] = [&a, &b].map(|limbs| UBig::from_words(limbs) % &modulus);
        assert_eq!((product % &modulus, multiplier.redone()), (a * b % &modulus, 0));
    }
}

#[test]
fn a_product_takes_a_smaller_layout_before_it_streams() {
    let device = Device::Gpu(cards::data_centre());
    let plan_within = |device_memory| {
        let mut multiplier = Multiplier::new(&device, &ProductOptions { device_memory });
        let shape = multiplier.shape(1 << 27).unwrap();
        multiplier.shapes.plan(shape).unwrap()
    };
    let roomy = plan_within(None);
    let tight = plan_within(Some(shape::device_bytes(&roomy) - 1));
    assert!(!tight.is_streamed() && tight.words() == roomy.words(), "{tight} after {roomy}");
}
