//! π(x) and the nth prime.

use std::io::Write;
use std::ops::ControlFlow;

use residuum_device::Classify;
use residuum_device::{Cpu, Device};
use residuum_primes::{
    Count, Error, MAX_NTH, MAX_X, Memory, Parameters, Primes, count, count_between, nth,
};

use crate::{cpu, devices};

fn count_with(parameters: Parameters, device: &Device) -> u128 {
    let mut count = Count::new(parameters);
    count.run(device, |_, _| ControlFlow::Continue(())).unwrap();
    assert_eq!(count.faults(), []);
    Count::merge(&[count]).unwrap()
}

#[test]
fn small_and_seeded_counts_agree_with_another_sieve() {
    const LIMIT: usize = 300_000_000;
    let (sieve, cpu, mut random) = (primal::Sieve::new(LIMIT), cpu(), fastrand::Rng::with_seed(4));
    let seeded: Vec<_> = (0..200).map(|_| random.usize(..LIMIT) >> random.u32(..12)).collect();
    // The formula's cases change where x is a power of a prime.
    let powers = [(317, 2), (9973, 2), (47, 3), (661, 3), (19, 4), (23, 4), (127, 4), (47, 5)];
    let beside = powers.map(|(prime, power)| usize::pow(prime, power)).map(|x| x - 1..=x + 1);
    for x in (0..500).chain(99_990..100_010).chain(seeded).chain(beside.into_iter().flatten()) {
        assert_eq!(count(x as u128, &cpu).unwrap(), sieve.prime_pi(x) as u128, "π({x})");
    }
}

#[test]
fn any_tuning_gives_the_same_count() {
    let (cpu, mut random) = (cpu(), fastrand::Rng::with_seed(5));
    for _ in 0..40 {
        let x = random.u128(1 << 36..1 << 37) >> random.u32(..16);
        let [alpha_y, alpha_z] = [(); 2].map(|()| (random.f64() * 4.5).exp() * 0.8);
        let parameters = Parameters::with_factors(x, alpha_y, alpha_z).unwrap();
        assert_eq!(count_with(parameters, &cpu), count(x, &cpu).unwrap(), "{parameters:?}");
    }
}

#[test]
fn counts_step_as_the_sieve_does_beside_squares_cubes_and_2_to_the_32() {
    let cpu = cpu();
    for x in [1 << 32, 1_000_003u64.pow(2), 10_007u64.pow(3), 1009u64.pow(4)] {
        let start = count((x - 100).into(), &cpu).unwrap();
        for end in [x - 1, x, x + 1, x + 100] {
            let between = u128::from(count_between(x - 99..=end, &cpu).unwrap());
            assert_eq!(count(end.into(), &cpu).unwrap(), start + between, "π({end})");
        }
    }
}

#[test]
fn every_device_counts_to_10_to_the_13() {
    for device in devices() {
        assert_eq!(count(10u128.pow(13), &device).unwrap(), 346_065_536_839, "{device}");
        residuum_primes::selftest(&device).unwrap();
    }
}

/// `RESIDUUM_COUNT_TO=17` takes the published counts on to 10^17.
#[test]
fn published_counts() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/vectors/prime-counts.csv");
    let Ok(table) = std::fs::read_to_string(path) else {
        let _ = writeln!(std::io::stderr(), "skipped published_counts: there is no {path}");
        return;
    };
    let limit = 10u128.pow(std::env::var("RESIDUUM_COUNT_TO").map_or(15, |it| it.parse().unwrap()));
    for line in table.lines().skip(1) {
        let fields: Vec<u128> = line.split(',').map(|field| field.parse().unwrap()).collect();
        if fields[2] <= limit {
            assert_eq!(count(fields[2], &cpu()).unwrap(), fields[3], "π({})", fields[2]);
        }
    }
}

#[test]
fn a_count_that_cannot_be_done_is_refused_with_the_cause() {
    assert!(matches!(count(MAX_X + 1, &cpu()), Err(Error::PastLimit(_))));
    let small = Device::Cpu(Cpu { threads: 1, memory_bytes: 64 << 20, name: "small".to_owned() });
    let error = count(MAX_X, &small).unwrap_err();
    assert!(matches!(error, Error::Memory { needed: 0x4000_0000.., .. }), "{error}");
    assert!(error.is_bad_request() && error.to_string().contains("which has 64 MiB"));

    // One that fits with smaller tables gets them.
    let [tight, free] = [&small, &cpu()].map(|it| Parameters::tuned(10u128.pow(19), it).unwrap());
    assert!(tight.y() < free.y() && Memory::estimate(&tight, &small).host <= 64 << 20);
    let refused = Count::new(free).run(&small, |_, _| ControlFlow::Continue(()));
    assert!(matches!(refused, Err(Error::Memory { .. })));
}

#[test]
fn the_nth_prime_is_the_nth_of_the_list() {
    let (primes, cpu): (Vec<_>, _) = (Primes::new(0..=20_000_000).collect(), cpu());
    let mut random = fastrand::Rng::with_seed(6);
    for n in (1..100).chain((0..60).map(|_| random.usize(1..=primes.len()))) {
        assert_eq!(nth(n as u64, &cpu).unwrap(), primes[n - 1], "prime number {n}");
    }
    assert_eq!(nth(1_000_000_000_000, &cpu).unwrap(), 29_996_224_275_833);
    for n in [0, MAX_NTH + 1] {
        assert!(matches!(nth(n, &cpu), Err(Error::NoSuchPrime(_))));
    }
}
