//! Every arithmetic over recording lanes as one type, so that the kernels' source is compiled once.

use residuum_lanes::record::{Gpu, Val};
use residuum_passes::stage::Butterflies;
use residuum_word::Wide;

use crate::arithmetic::{
    Arithmetic, Exact, Goldilocks, Lazy, Limbs, OnLimbs24, OnWords, Over, Product,
};
use crate::method::{Factor, Method, Modulus};

/// A residue, with zeros in the limbs that it does not need.
pub(super) type Number = Wide<Gpu, 3>;
pub(super) type Twiddle = [Number; 2];

pub(super) fn number(words: &[Val<u32>]) -> Number {
    Wide::from_limbs(Gpu, words)
}

/// The four words of a value in memory, of which a narrow one has the first.
pub(super) fn words(number: Number) -> [Val<u32>; 4] {
    number.resize().limbs
}

pub(super) fn constant(factor: Factor) -> Twiddle {
    factor.map(|part| Wide::constant(Gpu, part))
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Split,
    Join,
    SplitSpine,
    JoinSpine,
    Reduce,
    Add,
    Subtract,
    Scale,
    Product,
    Twiddle,
}

/// Applies an operation to as many of two values and a twiddle as it takes.
pub(super) type Recorder = Box<dyn Fn(Operation, [Number; 2], Twiddle) -> [Number; 2]>;

pub(super) fn recorder(modulus: &Modulus) -> Recorder {
    let q = modulus.field.q;
    match (modulus.size, modulus.method) {
        (1, Method::Shoup { spare: 1 }) => erased::<1>(Lazy::<_, 1>::new(Limbs(Gpu), q)),
        (1, Method::Shoup { .. }) => erased::<1>(Lazy::<_, 2>::new(Limbs(Gpu), q)),
        (_, Method::Shoup { .. }) => erased::<2>(Lazy::<_, 2>::new(Limbs(Gpu), q)),
        (1, Method::Montgomery) => exact::<1, OnWords<_>>(q),
        (_, Method::Montgomery) => exact::<2, OnWords<_>>(q),
        (_, Method::Goldilocks) => erased::<2>(Goldilocks(Gpu)),
        (_, Method::Limbs24(1)) => exact::<1, OnLimbs24<_, 1>>(q),
        (_, Method::Limbs24(2)) => exact::<2, OnLimbs24<_, 2>>(q),
        (_, Method::Limbs24(3)) => exact::<3, OnLimbs24<_, 3>>(q),
        (_, Method::Limbs24(_)) => exact::<3, OnLimbs24<_, 4>>(q),
    }
}

/// A product that is called and not inlined, since the code that records it is long.
#[derive(Clone, Copy)]
struct Called<P>(P);

impl<const N: usize, P: Product<Limbs<Gpu, N>>> Product<Limbs<Gpu, N>> for Called<P> {
    fn new(words: Limbs<Gpu, N>, q: u128) -> Self {
        Self(P::new(words, q))
    }

    #[inline(never)]
    fn of(
        self,
        words: Limbs<Gpu, N>,
        a: Wide<Gpu, N>,
        b: Wide<Gpu, N>,
        q: Wide<Gpu, N>,
    ) -> Wide<Gpu, N> {
        self.0.of(words, a, b, q)
    }
}

fn exact<const N: usize, P: Product<Limbs<Gpu, N>> + 'static>(q: u128) -> Recorder {
    erased::<N>(Exact::<_, Called<P>>::new(Limbs(Gpu), q))
}

fn erased<const N: usize>(arithmetic: impl Over<Limbs<Gpu, N>> + 'static) -> Recorder {
    Box::new(move |operation, values, by| {
        let ([a, b], by) = (values.map(Wide::resize), by.map(Wide::resize));
        let results = match operation {
            Operation::Split => arithmetic.butterfly([a, b], by),
            Operation::Join => arithmetic.inverse_butterfly([a, b], by),
            Operation::SplitSpine => arithmetic.cyclic_butterfly([a, b]),
            Operation::JoinSpine => arithmetic.inverse_cyclic_butterfly([a, b]),
            Operation::Reduce => [arithmetic.reduced(a); 2],
            Operation::Add => [arithmetic.add(a, b); 2],
            Operation::Subtract => [arithmetic.sub(a, b); 2],
            Operation::Scale => [arithmetic.scale(a, by); 2],
            Operation::Product => [arithmetic.product(a, b); 2],
            Operation::Twiddle => arithmetic.twiddle(a),
        };
        results.map(Wide::resize)
    })
}

#[derive(Clone, Copy)]
pub(super) struct Recorded<'a>(pub &'a Recorder);

impl Recorded<'_> {
    fn plain(self, operation: Operation, a: Number, b: Number) -> [Number; 2] {
        (self.0)(operation, [a, b], [a, b])
    }
}

impl Butterflies for Recorded<'_> {
    type Point = Number;
    type Twiddle = Twiddle;

    fn butterfly(self, points: [Number; 2], by: Twiddle) -> [Number; 2] {
        (self.0)(Operation::Split, points, by)
    }

    fn inverse_butterfly(self, points: [Number; 2], by: Twiddle) -> [Number; 2] {
        (self.0)(Operation::Join, points, by)
    }

    fn cyclic_butterfly(self, [u, v]: [Number; 2]) -> [Number; 2] {
        self.plain(Operation::SplitSpine, u, v)
    }

    fn inverse_cyclic_butterfly(self, [u, v]: [Number; 2]) -> [Number; 2] {
        self.plain(Operation::JoinSpine, u, v)
    }
}

impl Arithmetic for Recorded<'_> {
    fn zero(self) -> Number {
        number(&[])
    }

    fn reduced(self, x: Number) -> Number {
        self.plain(Operation::Reduce, x, x)[0]
    }

    fn add(self, a: Number, b: Number) -> Number {
        self.plain(Operation::Add, a, b)[0]
    }

    fn sub(self, a: Number, b: Number) -> Number {
        self.plain(Operation::Subtract, a, b)[0]
    }

    fn scale(self, x: Number, by: Twiddle) -> Number {
        (self.0)(Operation::Scale, [x, x], by)[0]
    }

    fn product(self, a: Number, b: Number) -> Number {
        self.plain(Operation::Product, a, b)[0]
    }

    fn twiddle(self, form: Number) -> Twiddle {
        self.plain(Operation::Twiddle, form, form)
    }
}
