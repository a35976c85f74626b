//! Checks a plan against plain arithmetic on the host, in time linear in its length.

use std::{array, iter};

use residuum_device::Device;

use crate::evaluation::Evaluator;
use crate::method::GOLDILOCKS;
use crate::tables::Frequencies;
use crate::{Error, Ntt, NttOptions, Order, PrimeSearch, Sign, Value, Wrap};

/// The frequencies of each result that are evaluated directly. Every value enters each of them.
const SAMPLES: usize = 3;
/// 15·2^27 + 1.
const BABY_BEAR: u128 = 0x7800_0001;

/// Runs every operation of a plan on a batch of two, one of them random and one all q − 1.
///
/// Some frequencies of each result are compared with sums on the host, and the rest must agree
/// with each other: the inverse must undo the transform, and take products to the convolution.
pub fn check<T: Value>(ntt: &Ntt<T>) -> Result<(), Error> {
    let (problem, length) = (&ntt.problem, ntt.length());
    let (field, points) = (problem.modulus.field, Frequencies::new(problem, problem.root));
    let expect = |holds, operation| require(ntt, holds, operation);
    let mut random = fastrand::Rng::with_seed(length as u64);
    let [first, second] = [(); 2].map(|()| batch::<T>(field.q, length, random.fork()));
    let samples = [(); SAMPLES].map(|()| {
        let place = random.usize(..length);
        let point = points.at(match problem.order {
            Order::Natural => place,
            Order::BitReversed => problem.frequency_at(place, problem.levels),
        });
        (place, Evaluator::new(field, point, length))
    });
    let evaluated = |all: &[T]| samples.each_ref().map(|(_, point)| point.evaluate(&all[..length]));
    let picked = |all: &[T]| samples.each_ref().map(|&(place, _)| all[place].into());

    // Fresh memory costs more than the arithmetic, so the operands are transformed in place.
    let (mut a, mut b) = (Vec::from_iter(first.clone()), Vec::from_iter(second));
    let (x, y, mut product) = (evaluated(&a), evaluated(&b), a.clone());
    let z: [u128; SAMPLES] = array::from_fn(|index| field.mul(x[index], y[index]));
    ntt.convolve(&mut product, &b)?;
    ntt.forward(&mut a)?;
    ntt.forward(&mut b)?;
    expect([picked(&a), picked(&b)] == [x, y], "forward transform")?;
    ntt.multiply(&mut b, &a)?;
    expect(picked(&b) == z, "pointwise product")?;
    expect(evaluated(&product) == z, "convolution")?;
    ntt.inverse(&mut a)?;
    expect(first.eq(a), "inverse transform")?;
    ntt.inverse(&mut b)?;
    expect(b == product, "convolution")
}

/// `length` random residues, and as many of q − 1.
fn batch<T: Value>(
    q: u128,
    length: usize,
    mut random: fastrand::Rng,
) -> impl Iterator<Item = T> + Clone {
    let residue = move |_| match size_of::<T>() {
        ..=8 => random.u64(..q as u64).into(),
        _ => random.u128(..q),
    };
    (0..length).map(residue).chain(iter::repeat_n(q - 1, length)).map(T::truncated)
}

/// Checks a step of Garner's method from the prime `lower` to a plan's own.
fn check_lift<T: Value>(ntt: &Ntt<T>, lower: &Ntt<T>) -> Result<(), Error> {
    let [p, q]: [u128; 2] = [lower, ntt].map(|plan| plan.modulus().into());
    let (field, count) = (ntt.problem.modulus.field, ntt.length() as u128);
    let digits = |prime: u128| (0..count).map(move |index| prime - 1 - index % prime);
    let values = digits(p).zip(digits(q)).map(|(low, high)| field.add(low, field.mul(p, high)));
    let mut values = ntt.upload(&values.map(T::truncated).collect::<Vec<_>>())?;
    let lower_digits = lower.upload(&Vec::from_iter(digits(p).map(T::truncated)))?;
    ntt.lift_resident(&mut values, &lower_digits)?;
    require(ntt, values.to_vec()?.into_iter().map(T::into).eq(digits(q)), "lift")
}

fn require<T: Value>(ntt: &Ntt<T>, holds: bool, operation: &'static str) -> Result<(), Error> {
    holds.then_some(()).ok_or_else(|| Error::WrongResult { plan: ntt.to_string(), operation })
}

/// Checks every arithmetic, in one pass and in two, with both wraps, both orders and some odd
/// factors. `report` gets each plan and its verdict.
pub fn selftest(device: &Device, mut report: impl FnMut(String, Result<(), Error>)) {
    // Without a type parameter, the host's sums are compiled with this crate's optimisation.
    run_cases(device, &mut report);
}

fn run_cases(device: &Device, report: &mut dyn FnMut(String, Result<(), Error>)) {
    use Order::{BitReversed, Natural};
    use Wrap::{Cyclic, Negacyclic};
    // A card takes its largest tiles only from this length on.
    let long = if matches!(device, Device::Gpu(gpu) if !gpu.is_processor) { 22 } else { 18 };
    let cases = [
        (BABY_BEAR, 2 << long, Cyclic, BitReversed, false),
        (GOLDILOCKS, 1 << long, Cyclic, BitReversed, false),
        (prime(30, 5 << 9), 5 << 8, Negacyclic, Natural, false),
        (prime(32, 7 << 14), 7 << 14, Cyclic, Natural, false),
        (prime(62, 3 << 16), 3 << 15, Negacyclic, BitReversed, false),
        (prime(64, 15 << 5), 15 << 4, Negacyclic, Natural, false),
        (prime(24, 1 << 15), 1 << 15, Cyclic, Natural, true),
        (prime(48, 1 << 11), 1 << 10, Negacyclic, BitReversed, true),
        (prime(72, 3 << 7), 3 << 7, Cyclic, BitReversed, true),
        (prime(96, 1 << 14), 1 << 13, Negacyclic, Natural, true),
    ];
    for (q, length, wrap, order, limbs24) in cases {
        let options = NttOptions { wrap, order, limbs24, root: None };
        let run = match q.ilog2() {
            ..32 => run_case::<u32>,
            32..64 => run_case::<u64>,
            _ => run_case::<u128>,
        };
        let mut name = format!("NTT of {length} modulo {q}");
        let verdict = run(device, q, length, &options, &mut name);
        report(name, verdict);
    }
}

fn prime(bits: u32, order: u64) -> u128 {
    let search = PrimeSearch::new(bits, order, Sign::PlusOne, false);
    search.ok().and_then(|mut primes| primes.next()).map_or(0, |prime| prime.q)
}

fn run_case<T: Value>(
    device: &Device,
    q: u128,
    length: usize,
    options: &NttOptions,
    name: &mut String,
) -> Result<(), Error> {
    let ntt = Ntt::new(device, T::truncated(q), length, options)?;
    *name = ntt.to_string();
    check(&ntt)?;
    // A plan of one value has no transform to compile, and can upload a batch of any size.
    let lower = T::truncated(prime(q.ilog2(), 1));
    check_lift(&ntt, &Ntt::new(device, lower, 1, &NttOptions::default())?)
}
