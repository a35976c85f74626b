use std::fmt::Display;
use std::ops::ControlFlow;

use num_integer::Integer;
use residuum_bigint::{Calculator, Crossovers, IBig, Options, Progress, Sign, UBig, Watcher};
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

/// The card's numbers fit its shortest transform too.
#[test]
fn whole_computations_stay_on_a_gpu() {
    for gpu in testing::gpus() {
        let crossovers = Crossovers { gpu: 3000, ..LOW };
        let options = Options { device: Some(Device::Gpu(gpu)), crossovers, ..Options::default() };
        let (ours, mut on_cpu) = (&mut Calculator::new(&options), calculator(LOW, 1));
        ours.set_observer(NoRestart);
        assert_eq!(ours.pi(4000).unwrap(), on_cpu.pi(4000).unwrap());
        assert_eq!(ours.pi_hex(3000).unwrap(), on_cpu.pi_hex(3000).unwrap());
        for seed in 0..12 {
            let numbers = &mut Numbers::new(seed, 15_000);
            let (a, b, common) = (numbers.any(), numbers.positive(), numbers.patterned(3000));
            let (a, b) = if seed % 2 == 0 { (a * &common, b * (common + 1u8)) } else { (a, b) };
            let ([x, y], operands) = ([&a, &b].map(|it| ours.keep(it).unwrap()), [&a, &b]);
            assert!(x.is_on_gpu() && x.compare(&y).unwrap() == a.cmp(&b));
            let (big_a, big_b) = (oracle(&a), oracle(&b));
            let (quotient, remainder) = x.div_rem(&y, ours).unwrap();
            let (root, excess) = x.sqrt_rem(ours).unwrap();
            let (sign, distance) = x.clone().difference(&y).unwrap();
            assert_eq!(sign == Sign::Negative, a < b);
            for (found, expected) in [
                (x.multiply(&y, ours).unwrap(), &big_a * &big_b),
                (distance, big_a.clone().max(big_b.clone()) - big_a.clone().min(big_b.clone())),
                (quotient, &big_a / &big_b),
                (remainder, &big_a % &big_b),
                (root, big_a.sqrt()),
                (excess, &big_a - big_a.sqrt().pow(2)),
                (x.gcd(&y, ours).unwrap(), big_a.gcd(&big_b)),
            ] {
                assert_same(&found.into_ubig().unwrap(), &expected, &operands);
            }
            let text = x.decimal(ours).unwrap();
            assert!(text == big_a.to_string());
            let (a, odd) = (IBig::from(a), b | 1u8);
            assert!(ours.value(&text.parse().unwrap()).unwrap() == a);
            assert_eq!(ours.jacobi(&a, &odd).unwrap(), on_cpu.jacobi(&a, &odd).unwrap());
            let odd = odd.into();
            assert!(ours.extended_gcd(&a, &odd).unwrap() == on_cpu.extended_gcd(&a, &odd).unwrap());
        }
    }
}

/// Work that begins again without the card's numbers would hide their faults.
struct NoRestart;

impl Watcher for NoRestart {
    fn progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn message(&self, line: &dyn Display, _: bool) {
        assert!(line.to_string().starts_with("large products run on"), "{line}");
    }
}

/// The last joins have products for groups of threads, and for single ones.
#[test]
fn long_products_go_side_by_side() {
    let decimals =
        [8, 3].map(|threads| calculator(Crossovers::default(), threads).pi(1_000_000).unwrap());
    assert!(decimals[0] == decimals[1] && decimals[0].ends_with("5779458151"));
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
