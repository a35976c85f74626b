//! The butterflies modulo a caller's prime q, written once for SIMD lanes and GPU threads.
//!
//! A node x^2m − w² splits into x^m − w and x^m + w, by the butterfly u ± w·v. The inverse
//! butterfly is (u + v, (u − v)/w). R is 2 to the power of the bits that the arithmetic multiplies in.

mod exact;
mod goldilocks;
mod lazy;
mod packed;
mod words;

pub(crate) use exact::{Exact, OnLimbs24, OnWords, Product};
pub(crate) use goldilocks::Goldilocks;
pub(crate) use lazy::Lazy;
pub(crate) use packed::{Halves, Slots};
use residuum_passes::stage::Butterflies;
pub(crate) use words::{Limbs, Words};

/// What a transform needs besides its butterflies.
///
/// Butterflies may leave a value *loose*: congruent, but in a wider range that the arithmetic
/// states. A *reduced* value is in [0, q), and any butterfly takes it.
pub(crate) trait Arithmetic: Butterflies {
    fn zero(self) -> Self::Point;
    /// Reduces a loose value.
    fn reduced(self, x: Self::Point) -> Self::Point;
    /// Takes and returns reduced values.
    fn add(self, a: Self::Point, b: Self::Point) -> Self::Point;
    /// Takes and returns reduced values.
    fn sub(self, a: Self::Point, b: Self::Point) -> Self::Point;
    /// A loose value times a factor, reduced.
    fn scale(self, x: Self::Point, by: Self::Twiddle) -> Self::Point;
    /// a·b/R. Takes and returns reduced values.
    fn product(self, a: Self::Point, b: Self::Point) -> Self::Point;
    /// The factor `form`/R, for a reduced `form`.
    fn twiddle(self, form: Self::Point) -> Self::Twiddle;
}

/// An arithmetic on these words, whose twiddles are laid out as a [`Factor`](crate::method::Factor).
pub(crate) trait Over<W: Words>:
    Arithmetic<Point = W::Word, Twiddle = [W::Word; 2]>
{
}

impl<W: Words, A: Arithmetic<Point = W::Word, Twiddle = [W::Word; 2]>> Over<W> for A {}
