//! The methods and widths to measure.

use std::fmt;

use residuum_lanes::simd::Level;
use residuum_lanes::{Lanes, Number, Scalar};
use residuum_word::operation::{Host, Operation, Recipe};
use residuum_word::value::Value;
use residuum_word::{Barrett, Divisor, Limbs24, Montgomery, Montgomery24, Shoup, Wide, ops};

use super::cpu::{self, Schedule, native};

/// The method of the compiler's own `%` or `/`.
pub const COMPILER: &str = "compiler";

type Word<const N: usize> = Wide<Scalar, N>;
/// Runs chains from one tile into another, and gives how many it ran.
type OnCpu = fn(Level, Schedule, &[u32], &mut [u32]) -> usize;

/// What a step computes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// x·y mod n.
    Product,
    /// The quotient and remainder of twice the width by the width.
    Division,
}

impl Work {
    pub fn name(self) -> &'static str {
        if self == Self::Product { "product" } else { "division" }
    }
}

/// A step takes x, y and n in some form, and its results replace its first operands.
pub struct Case {
    pub work: Work,
    pub method: &'static str,
    pub bits: u32,
    /// The step for a GPU. For the compiler's operators, only its sizes count.
    pub recipe: Recipe,
    /// The limbs of the operands.
    pub prepare: Box<dyn Fn([u128; 3]) -> Vec<u32>>,
    pub on_cpu: OnCpu,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-bit {}, {}", self.bits, self.work.name(), self.method)
    }
}

struct DivideAfresh<const N: usize>;

impl<const N: usize> Operation for DivideAfresh<N> {
    type Input = (Word<N>, Word<N>, Word<N>);
    type Output = Self::Input;

    const DOC: &'static str =
        "A division that moves its divisor on, so no compiler can prepare it.";
    const PARAMETERS: &'static [&'static str] = &["x", "y", "n"];
    const RESULTS: &'static [&'static str] = Self::PARAMETERS;

    fn name() -> String {
        format!("division{}", 32 * N)
    }

    fn accepts(_: Host<Self::Input>) -> bool {
        true
    }

    #[inline(always)]
    fn apply<L: Lanes>(
        lanes: L,
        (x, y, n): <Self::Input as Value>::On<L>,
    ) -> <Self::Output as Value>::On<L> {
        let division = Wide::divide([x, y], n);
        (division.quotient, division.remainder, n.plus(Wide::constant(lanes, 1)))
    }
}

/// Every case, by work and then by width. The compiler's comes first at its width.
pub fn all() -> Vec<Case> {
    let mut cases = vec![
        compiler::<1>(Work::Product, |_, s, from, to| native(s, from, to, cpu::product32)),
        compiler::<2>(Work::Product, |_, s, from, to| native(s, from, to, cpu::product64)),
        compiler::<1>(Work::Division, |_, s, from, to| native(s, from, to, cpu::division32)),
        compiler::<2>(Work::Division, |_, s, from, to| native(s, from, to, cpu::division64)),
    ];
    cases.extend(
        [products::<1>(), products::<2>(), products::<3>(), products::<4>()].into_iter().flatten(),
    );
    cases.extend([narrow::<2>(), narrow::<3>(), narrow::<4>()].into_iter().flatten());
    cases.extend([divisions::<1>(), divisions::<2>(), divisions::<4>()].into_iter().flatten());
    cases.sort_by_key(|case| (case.work, case.bits));
    cases
}

fn words<const N: usize>(numbers: [u128; 3]) -> [Word<N>; 3] {
    numbers.map(|number| Wide::constant(Scalar, number))
}

fn case<O: Operation>(
    (work, method, bits): (Work, &'static str, usize),
    operands: fn([u128; 3]) -> Host<O::Input>,
) -> Case {
    let prepare = Box::new(move |numbers| {
        let mut limbs = vec![0; O::Input::LIMBS];
        O::Input::write(Scalar, operands(numbers), &mut limbs.iter_mut());
        limbs
    });
    let (bits, recipe) = (bits as u32, Recipe::of::<O>());
    Case { work, method, bits, recipe, prepare, on_cpu: cpu::lanes::<O> }
}

/// With y in Montgomery's form, x stays plain.
fn products<const N: usize>() -> [Case; 3] {
    let label = |method| (Work::Product, method, 32 * N);
    [
        case::<ops::MontgomeryMul<N>>(label("montgomery"), |numbers| {
            let [x, y, n] = words(numbers);
            let ring = Montgomery::new(n);
            (x, ring.to_form(y), ring)
        }),
        case::<ops::BarrettMul<N>>(label("barrett"), |numbers| {
            let [x, y, n] = words(numbers);
            (x, y, Barrett::new(n))
        }),
        case::<ops::ShoupMul<N>>(label("shoup"), |numbers| {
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
        case::<ops::Montgomery24Mul<N>>(label("montgomery24"), operands),
        case::<ops::Montgomery24Karatsuba<N>>(label("karatsuba24"), operands),
    ]
}

fn divisions<const N: usize>() -> [Case; 2] {
    let label = |method| (Work::Division, method, 32 * N);
    [
        case::<DivideAfresh<N>>(label("plain"), |numbers| words(numbers).into()),
        case::<ops::DivisorDivide<N>>(label("prepared"), |numbers| {
            let [x, y, n] = words(numbers);
            (x, y, Divisor::new(n))
        }),
    ]
}

fn compiler<const N: usize>(work: Work, on_cpu: OnCpu) -> Case {
    let label = (work, COMPILER, 32 * N);
    let mut case = case::<DivideAfresh<N>>(label, |numbers| words(numbers).into());
    if work == Work::Product {
        case.recipe.limbs[1] = N;
    }
    Case { on_cpu, ..case }
}
