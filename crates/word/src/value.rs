//! How operands and results travel: as limbs through memory, and as members of structures in C.

use std::slice;

use residuum_lanes::{F32Lanes, F64Lanes, I64Lanes, Lanes, Scalar, U32Lanes};

use crate::{
    Barrett, Division, Divisor, Limbs24, Montgomery, Montgomery24, Pair, Precision, Shoup, Wide,
};

/// A type that an [`Operation`](crate::operation::Operation) can take or return, named by its form
/// on [`Scalar`] lanes.
pub trait Value: Copy + 'static {
    /// This type on other lanes.
    type On<L: Lanes>: Copy;
    /// The size in 32-bit limbs.
    const LIMBS: usize;

    /// The parts, in the order in which they travel.
    fn shape() -> Shape;
    /// Takes a value from `source`.
    fn read<L: Lanes>(lanes: L, source: &mut (impl Source<L> + ?Sized)) -> Self::On<L>;
    /// Gives a value to `sink`.
    fn write<L: Lanes>(lanes: L, value: Self::On<L>, sink: &mut (impl Sink<L> + ?Sized));
}

/// The parts of a [`Value`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A number in limbs, lowest first.
    Integer {
        /// How many.
        limbs: usize,
        /// The bits of each: 24 or 32.
        bits: usize,
    },
    /// An `f32`.
    Single,
    /// An `f64`.
    Double,
    /// A structure's name, and its members.
    Structure(String, Vec<(&'static str, Shape)>),
    /// Several parameters or results.
    Tuple(Vec<Shape>),
}

/// Where operands come from. All but limbs are made of limbs, unless the source knows better.
pub trait Source<L: Lanes> {
    /// The next limb.
    fn limb(&mut self) -> L::U32;
    /// The next 64-bit word.
    #[inline(always)]
    fn long(&mut self) -> [L::U32; 2] {
        [self.limb(), self.limb()]
    }
    /// The next `f32`.
    #[inline(always)]
    fn single(&mut self) -> L::F32 {
        self.limb().as_float_bits()
    }
    /// The next `f64`.
    #[inline(always)]
    fn double(&mut self, lanes: L) -> L::F64 {
        Wide::new(lanes, self.long()).to_i64().as_float_bits()
    }
}

/// Where results go, as [`Source`] is where operands come from.
pub trait Sink<L: Lanes> {
    /// Takes a limb.
    fn limb(&mut self, limb: L::U32);
    /// Takes a 64-bit word.
    #[inline(always)]
    fn long(&mut self, [low, high]: [L::U32; 2]) {
        self.limb(low);
        self.limb(high);
    }
    /// Takes an `f32`.
    #[inline(always)]
    fn single(&mut self, value: L::F32) {
        self.limb(value.bits());
    }
    /// Takes an `f64`.
    #[inline(always)]
    fn double(&mut self, value: L::F64) {
        self.long([value.bits().low(), value.bits().high()]);
    }
}

impl<L: Lanes> Source<L> for slice::Iter<'_, L::U32> {
    #[inline(always)]
    fn limb(&mut self) -> L::U32 {
        *self.next().expect("a source holds as many limbs as its value")
    }
}

impl<L: Lanes> Sink<L> for slice::IterMut<'_, L::U32> {
    #[inline(always)]
    fn limb(&mut self, limb: L::U32) {
        *self.next().expect("a sink holds as many limbs as its value") = limb;
    }
}

/// Implements [`Value`] from the three expressions that differ between types.
macro_rules! value {
    ($([$($generics:tt)*] $type:ty, $on:ty, $limbs:expr, $shape:expr,
       |$lanes:ident, $source:ident| $read:expr, |$value:pat_param, $sink:ident| $write:expr;)*) => {$(
        impl<$($generics)*> Value for $type {
            type On<L: Lanes> = $on;
            const LIMBS: usize = $limbs;

            fn shape() -> Shape {
                $shape
            }
            #[inline(always)]
            fn read<L: Lanes>($lanes: L, $source: &mut (impl Source<L> + ?Sized)) -> $on {
                $read
            }
            #[inline(always)]
            #[allow(unused_variables, reason = "only types with members need the lanes")]
            fn write<L: Lanes>($lanes: L, $value: $on, $sink: &mut (impl Sink<L> + ?Sized)) {
                $write;
            }
        }
    )*};
}

#[inline(always)]
fn read_limbs<L: Lanes, const N: usize>(source: &mut (impl Source<L> + ?Sized)) -> [L::U32; N] {
    let mut limbs = [source.limb(); N];
    for place in 1..N {
        limbs[place] = source.limb();
    }
    limbs
}

#[inline(always)]
fn write_limbs<L: Lanes>(limbs: &[L::U32], sink: &mut (impl Sink<L> + ?Sized)) {
    for &limb in limbs {
        sink.limb(limb);
    }
}

value! {
    [] u32, L::U32, 1, Shape::Integer { limbs: 1, bits: 32 },
    |_lanes, source| source.limb(), |limb, sink| sink.limb(limb);

    [const N: usize] Wide<Scalar, N>, Wide<L, N>, N, Shape::Integer { limbs: N, bits: 32 },
    |lanes, source| match N {
        2 => Wide::from_limbs(lanes, &source.long()),
        _ => Wide::new(lanes, read_limbs(source)),
    },
    |word, sink| match N {
        2 => sink.long(word.resize().limbs),
        _ => write_limbs(&word.limbs, sink),
    };

    [const N: usize] Limbs24<Scalar, N>, Limbs24<L, N>, N, Shape::Integer { limbs: N, bits: 24 },
    |lanes, source| Limbs24::new(lanes, read_limbs(source)),
    |word, sink| write_limbs(&word.limbs, sink);

    [P: Precision] Pair<Scalar, P>, Pair<L, P>, 2 * P::DIGITS.div_ceil(32) as usize,
    Shape::Structure(P::PAIR_NAME.into(), vec![("high", P::SHAPE), ("low", P::SHAPE)]),
    |lanes, source| Pair::new(lanes, P::read(lanes, source), P::read(lanes, source)),
    |pair, sink| { P::write(pair.high, sink); P::write(pair.low, sink) };
}

macro_rules! structures {
    ($($type:ident $name:literal $bits:literal { $($member:ident: $of:ty),* })*) => {$(
        value! {
            [const N: usize] $type<Scalar, N>, $type<L, N>, 0 $(+ <$of>::LIMBS)*,
            Shape::Structure(
                format!($name, $bits * N),
                vec![$((stringify!($member), <$of>::shape())),*],
            ),
            |lanes, source| $type { $($member: <$of>::read(lanes, source)),* },
            |value, sink| { $(<$of>::write(lanes, value.$member, sink);)* };
        }
    )*};
}

type Word<const N: usize> = Wide<Scalar, N>;

structures! {
    Division "division{}" 32 { quotient: Word<N>, remainder: Word<N> }
    Divisor "divisor{}" 32 { normalised: Word<N>, reciprocal: Word<N>, shift: u32 }
    Barrett "barrett{}" 32 { divisor: Divisor<Scalar, N> }
    Montgomery "montgomery{}" 32 { modulus: Word<N>, negated_inverse: u32 }
    Montgomery24 "montgomery_n{}" 24 { modulus: Limbs24<Scalar, N>, negated_inverse: u32 }
    Shoup "shoup{}" 32 { factor: Word<N>, quotient: Word<N>, modulus: Word<N> }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        value! {
            [$($member: Value),*] ($($member,)*), ($($member::On<L>,)*), 0 $(+ $member::LIMBS)*,
            Shape::Tuple(vec![$($member::shape()),*]),
            |lanes, source| ($($member::read(lanes, source),)*),
            |value, sink| { $($member::write(lanes, value.$index, sink);)* };
        }
    )*};
}

tuples! { (A 0, B 1) (A 0, B 1, C 2) }
