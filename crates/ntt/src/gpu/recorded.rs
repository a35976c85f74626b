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

/// The four words of a value in memory, of which a narrow value has only the first.
pub(super) fn words(number: Number) -> [Val<u32>; 4] {
    number.resize().limbs
}

pub(super) fn constant(factor: Factor) -> Twiddle {
    factor.map(|part| Wide::constant(Gpu, part))
}

#[derive(Clone, Copy)]
pub(super) enum Primitive {
    Butterfly,
    InverseButterfly,
    Cyclic,
    InverseCyclic,
    Reduce,
    Add,
    Subtract,
    Scale,
    Product,
    Twiddle,
}

/// Applies a primitive to as many of two values and a twiddle as it takes.
pub(super) type Recorder =
    Box<dyn Fn(Primitive, [Number; 2], Twiddle) -> [Number; 2] + Send + Sync>;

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

fn exact<const N: usize, P: Product<Limbs<Gpu, N>> + Send + Sync + 'static>(q: u128) -> Recorder {
    erased::<N>(Exact::<_, Called<P>>::new(Limbs(Gpu), q))
}

fn erased<const N: usize>(
    arithmetic: impl Over<Limbs<Gpu, N>> + Send + Sync + 'static,
) -> Recorder {
    Box::new(move |primitive, values, by| {
        let ([a, b], by) = (values.map(Wide::resize), by.map(Wide::resize));
        let results = match primitive {
            Primitive::Butterfly => arithmetic.butterfly([a, b], by),
            Primitive::InverseButterfly => arithmetic.inverse_butterfly([a, b], by),
            Primitive::Cyclic => arithmetic.cyclic_butterfly([a, b]),
            Primitive::InverseCyclic => arithmetic.inverse_cyclic_butterfly([a, b]),
            Primitive::Reduce => [arithmetic.reduced(a); 2],
            Primitive::Add => [arithmetic.add(a, b); 2],
            Primitive::Subtract => [arithmetic.sub(a, b); 2],
            Primitive::Scale => [arithmetic.scale(a, by); 2],
            Primitive::Product => [arithmetic.product(a, b); 2],
            Primitive::Twiddle => arithmetic.twiddle(a),
        };
        results.map(Wide::resize)
    })
}

#[derive(Clone, Copy)]
pub(super) struct Recorded<'a>(pub &'a Recorder);

/// Defines methods that each apply one primitive to two values and a twiddle. `=> [0]` takes the
/// first of its two results.
macro_rules! primitives {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty =
       $primitive:ident($values:expr, $by:expr) $(=> [$index:literal])?;)*) => {$(
        fn $name(self, $($argument: $type),*) -> $result {
            (self.0)(Primitive::$primitive, $values, $by)$([$index])?
        }
    )*};
}

type Two = [Number; 2];

impl Butterflies for Recorded<'_> {
    type Point = Number;
    type Twiddle = Twiddle;

    primitives! {
        fn butterfly(points: Two, by: Twiddle) -> Two = Butterfly(points, by);
        fn inverse_butterfly(points: Two, by: Twiddle) -> Two = InverseButterfly(points, by);
        fn cyclic_butterfly(points: Two) -> Two = Cyclic(points, points);
        fn inverse_cyclic_butterfly(points: Two) -> Two = InverseCyclic(points, points);
    }
}

impl Arithmetic for Recorded<'_> {
    fn zero(self) -> Number {
        number(&[])
    }

    primitives! {
        fn reduced(x: Number) -> Number = Reduce([x; 2], [x; 2]) => [0];
        fn add(a: Number, b: Number) -> Number = Add([a, b], [a, b]) => [0];
        fn sub(a: Number, b: Number) -> Number = Subtract([a, b], [a, b]) => [0];
        fn scale(x: Number, by: Twiddle) -> Number = Scale([x; 2], by) => [0];
        fn product(a: Number, b: Number) -> Number = Product([a, b], [a, b]) => [0];
        fn twiddle(form: Number) -> Twiddle = Twiddle([form; 2], [form; 2]);
    }
}
