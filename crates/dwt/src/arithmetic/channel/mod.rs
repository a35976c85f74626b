//! The arithmetic that a transform runs in, written once for SIMD lanes and GPU threads.
//!
//! A [`Channel`] supplies the butterflies of Bruun's factorisation (see
//! [`crate::arithmetic::tree`]); [`stage`] composes them into the codelets that one lane runs on
//! the pairs it holds, below the [`odd`]-radix stage.

pub mod float;
pub mod format;
pub mod odd;
pub mod prime;
pub mod stage;

use std::ops::Range;

use residuum_lanes::Lanes;
pub use residuum_passes::stage::Butterflies;

/// Two values that travel together: a complex number, or its counterpart modulo a prime.
pub type Pair<V> = [V; 2];

/// The butterflies and leaf products of one arithmetic.
///
/// An inverse butterfly is the transpose of its forward one, and takes the same twiddle.
pub trait Channel: Butterflies<Point = Pair<Self::Value>> {
    /// One coefficient.
    type Value: Copy;

    /// `a` + `b`, in the range that the butterflies take.
    fn add(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// `a` − `b`, in the range that the butterflies take.
    fn sub(self, a: Self::Value, b: Self::Value) -> Self::Value;

    /// Multiplies the leaf `x` by `y`, or squares it. It is the first or `second` child of a node
    /// with the twiddle `parent`.
    fn multiply_leaf(
        self,
        x: &mut [Pair<Self::Value>],
        y: Option<&[Pair<Self::Value>]>,
        parent: Self::Twiddle,
        second: bool,
    );
    /// The product of the cyclic branch's leaf: a cyclic convolution, scaled as the other leaves
    /// are.
    fn multiply_cyclic_leaf(self, x: &mut [Pair<Self::Value>], y: Option<&[Pair<Self::Value>]>);

    /// A node of one pair, in the basis that the inverse butterflies take. It is the first or
    /// `second` child of a node with the twiddle `parent`.
    fn dual(self, x: Pair<Self::Value>, parent: Self::Twiddle, second: bool) -> Pair<Self::Value>;
    /// `x` over what so many `levels` of butterflies, [`dual`](Self::dual) and the inverse
    /// butterflies multiply by. A prime must have roots of that order.
    fn over_gain(self, x: Self::Value, levels: u32) -> Self::Value;
}

/// Evaluates `$body` through [`Lanes::precompiled`].
macro_rules! precompiled {
    ($lanes:expr, $body:expr) => {
        $lanes.precompiled(
            #[inline(always)]
            move || $body,
        )
    };
}
use precompiled;

/// A loop of at most `MOST` / `DIVISOR` turns that is too long for the compiler to unroll by itself.
/// Every turn up to that bound is compiled, whether it is taken or not.
#[inline(always)]
pub(crate) fn unrolled<L: Lanes, const MOST: usize, const DIVISOR: usize>(
    range: Range<usize>,
    mut body: impl FnMut(usize),
) {
    const { assert!(MOST / DIVISOR <= 16) };
    debug_assert!(range.len() <= MOST / DIVISOR);
    macro_rules! turns {
        ($($turn:literal)*) => {$(
            if const { $turn < MOST / DIVISOR } && range.start + $turn < range.end {
                body(range.start + $turn);
            }
        )*};
    }
    // Unoptimised, every turn would keep its own values on the stack, and overflow it.
    if const { L::WANTS_UNROLLING && !cfg!(debug_assertions) } {
        turns!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    } else {
        for index in range {
            body(index);
        }
    }
}
