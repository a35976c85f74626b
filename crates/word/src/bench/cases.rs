//! The methods and widths to measure.

use residuum_lanes::simd::Level;
use residuum_lanes::{Number, Scalar};

use super::cpu::{self, Schedule};
use super::{Method, Work};
use crate::operation::{Host, Operation, Recipe, operations};
use crate::value::Value;
use crate::{Barrett, Divisor, Limbs24, Montgomery, Montgomery24, Shoup, Wide, ops};

type Word<const N: usize> = Wide<Scalar, N>;

/// A step takes x, y and n in some form, and its results replace its first operands.
pub(super) struct Case {
    pub work: Work,
    pub method: Method,
    pub bits: u32,
    /// For the compiler's operators, only its sizes count.
    pub recipe: Recipe,
    /// The limbs of the operands.
    pub prepare: Box<dyn Fn([u128; 3]) -> Vec<u32>>,
    /// Runs chains from one tile into another, and gives how many it ran.
    pub on_cpu: fn(Level, Schedule, &[u32], &mut [u32]) -> usize,
}

operations! {
    #[expect(dead_code, reason = "cases name their operations one by one")]
    fn steps [const N: usize] N [(); N], 32 * N, |lanes|;

    /// A division that moves the divisor on, so that no compiler can prepare it.
    DivideAfresh "division{}" (x: Word<N>, y: Word<N>, n: Word<N>)
        -> (x: Word<N>, y: Word<N>, n: Word<N>) => {
        let division = Wide::divide([x, y], n);
        (division.quotient, division.remainder, n.plus(n.like(1)))
    };
}

pub(super) fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    cases.extend(
        [products::<1>(), products::<2>(), products::<3>(), products::<4>()].into_iter().flatten(),
    );
    cases.extend([narrow::<2>(), narrow::<3>(), narrow::<4>()].into_iter().flatten());
    cases.extend([divisions::<1>(), divisions::<2>(), divisions::<4>()].into_iter().flatten());
    cases.extend([
        compiler::<1>(Work::Product, |_, s, from, to| cpu::native(s, from, to, cpu::product32)),
        compiler::<2>(Work::Product, |_, s, from, to| cpu::native(s, from, to, cpu::product64)),
        compiler::<1>(Work::Division, |_, s, from, to| cpu::native(s, from, to, cpu::division32)),
        compiler::<2>(Work::Division, |_, s, from, to| cpu::native(s, from, to, cpu::division64)),
    ]);
    cases
}

fn words<const N: usize>(numbers: [u128; 3]) -> [Word<N>; 3] {
    numbers.map(|number| Wide::constant(Scalar, number))
}

fn case<O: Operation>(
    (work, method, bits): (Work, Method, usize),
    operands: fn([u128; 3]) -> Host<O::Input>,
) -> Case {
    let prepare = Box::new(move |numbers| {
        let mut limbs = vec![0; O::Input::LIMBS];
        O::Input::write(Scalar, operands(numbers), &mut limbs.iter_mut());
        limbs
    });
    Case {
        work,
        method,
        bits: bits as u32,
        recipe: Recipe::of::<O>(),
        prepare,
        on_cpu: cpu::lanes::<O>,
    }
}

/// With y in Montgomery's form, x stays plain.
fn products<const N: usize>() -> [Case; 3] {
    let label = |method| (Work::Product, method, 32 * N);
    [
        case::<ops::MontgomeryMul<N>>(label(Method::Montgomery), |numbers| {
            let [x, y, n] = words(numbers);
            let ring = Montgomery::new(n);
            (x, ring.to_form(y), ring)
        }),
        case::<ops::BarrettMul<N>>(label(Method::Barrett), |numbers| {
            let [x, y, n] = words(numbers);
            (x, y, Barrett::new(n))
        }),
        case::<ops::ShoupMul<N>>(label(Method::Shoup), |numbers| {
            let [x, y, n] = words(numbers);
            (x, Shoup::new(y, n))
        }),
    ]
}

fn narrow<const N: usize>() -> [Case; 2] {
    let label = |method| (Work::Product, method, 24 * N);
    let operands = |numbers| {
        let [x, y, n] = words::<3>(numbers).map(Limbs24::from_wide);
        let ring = Montgomery24::new(n);
        (x, ring.to_form(y), ring)
    };
    [
        case::<ops::Montgomery24Mul<N>>(label(Method::Montgomery24), operands),
        case::<ops::Montgomery24Karatsuba<N>>(label(Method::Karatsuba24), operands),
    ]
}

fn divisions<const N: usize>() -> [Case; 2] {
    let label = |method| (Work::Division, method, 32 * N);
    [
        case::<DivideAfresh<N>>(label(Method::Plain), |numbers| words(numbers).into()),
        case::<ops::DivisorDivide<N>>(label(Method::Prepared), |numbers| {
            let [x, y, n] = words(numbers);
            (x, y, Divisor::new(n))
        }),
    ]
}

fn compiler<const N: usize>(
    work: Work,
    on_cpu: fn(Level, Schedule, &[u32], &mut [u32]) -> usize,
) -> Case {
    let label = (work, Method::Compiler, 32 * N);
    let mut case = case::<DivideAfresh<N>>(label, |numbers| words(numbers).into());
    if work == Work::Product {
        case.recipe.limbs[1] = N;
    }
    Case { on_cpu, ..case }
}
