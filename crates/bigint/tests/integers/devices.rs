use residuum_bigint::{Calculator, Crossovers, Options, UBig};
use residuum_device::{Classify, Cpu, Device, testing};
use residuum_dwt::{ModularRing, Modulus, Plan};

use super::{LOW, Numbers, assert_same, calculator, oracle};

/// Products on both sides of the GPU's crossover, in chains that keep operands there. All fit the
/// card's shortest transform, because each length takes seconds to compile.
#[test]
fn a_named_gpu_takes_the_large_products() {
    for gpu in testing::gpus() {
        let (device, crossovers) = (Device::Gpu(gpu), Crossovers { gpu: 3000, ..LOW });
        let options = Options { device: Some(device.clone()), crossovers, ..Options::default() };
        let (mut ours, mut on_cpu) = (Calculator::new(&options), calculator(LOW, 1));
        assert_eq!(ours.gpu(), Some(&device));

        let numbers = &mut Numbers::new(5, 0);
        let [a, b, exponent] = [3000, 1500, 6].map(|bits| numbers.uniform(bits));
        assert_same(&ours.multiply(&a, &b).unwrap(), &(oracle(&a) * oracle(&b)), &[&a, &b]);
        let power = oracle(&b).modpow(&oracle(&exponent), &oracle(&a));
        assert_same(&ours.pow_mod(&b, &exponent, &a).unwrap(), &power, &[&a]);
        assert_eq!(ours.pi(600).unwrap(), on_cpu.pi(600).unwrap());

        // With no memory there it can do only what stays on the CPU.
        let mut starved = Calculator::new(&Options { device_memory: Some(1), ..options });
        assert!(starved.multiply(&b, &exponent).is_ok());
        assert!(starved.multiply(&a, &b).unwrap_err().is_bad_request());
    }
}

#[test]
fn products_past_the_longest_transform_are_split() {
    let device = Some(Device::Cpu(Cpu { memory_bytes: 600_000, ..Cpu::detect(Some(1)) }));
    let options = Options { device, host_memory: Some(u64::MAX), ..Options::default() };
    let mut calculator = Calculator::new(&options);
    let a = Numbers::new(6, 0).uniform(1_500_000);
    let square = calculator.square(&a).unwrap();
    assert_same(&square, &oracle(&a).pow(2), &[&a]);
    assert!(calculator.div_rem(&square, &a).unwrap() == (a, UBig::ZERO));
}

#[test]
fn a_ring_converts_long_numbers_with_the_calculator() {
    let numbers = &mut Numbers::new(6, 0);
    let general = Modulus::new(numbers.uniform(100_000) | UBig::ONE);
    for modulus in [Modulus::of_form(2u8.into(), 3u8.into(), 100_001, 1.into()), general] {
        let modulus = modulus.unwrap().with_arithmetic(residuum_bigint::arithmetic_for_rings);
        let plan = Plan::for_modulus(&Device::cpu(Some(1)), &modulus, &Default::default());
        let (mut ring, x) = (ModularRing::open(plan.unwrap()).unwrap(), numbers.uniform(99_000));
        let register = ring.register().unwrap();
        ring.write(register, &x).unwrap();
        ring.square(register, 2).unwrap();
        let power = oracle(&x).modpow(&4u8.into(), &oracle(&modulus.value()));
        assert_same(&ring.read(register).unwrap(), &power, &[&x]);
    }
}
