//! Several levels of the tree at once, on the 2, 4, 8 or 16 points that one lane holds.
//!
//! The points are evenly spaced in one node. `twiddles` is that node's subtree as a heap: its own
//! twiddle at 1, its children's at 2 and 3, and so on. `spine` says that the node is the spine.
//! Lengths must be known when these are inlined, so that every loop unrolls.

/// The most points that a lane holds.
pub const MAX_RADIX: usize = 16;

/// One level of a tree, in some arithmetic. Going down a level and up again doubles the result.
pub trait Butterflies: Copy {
    /// What a butterfly takes two of.
    type Point: Copy;
    /// What a node splits by.
    type Twiddle: Copy;

    /// Takes the points j and m/2 + j of a node of m points to the point j of each child.
    fn split(self, points: [Self::Point; 2], by: Self::Twiddle) -> [Self::Point; 2];
    /// The way back.
    fn join(self, points: [Self::Point; 2], by: Self::Twiddle) -> [Self::Point; 2];
    /// The same for the spine, whose children are x^m − 1 and x^m + 1. It takes no product.
    fn split_spine(self, points: [Self::Point; 2]) -> [Self::Point; 2];
    /// The way back.
    fn join_spine(self, points: [Self::Point; 2]) -> [Self::Point; 2];
}

/// Splits the node until its descendants have `leaf` of these points each.
#[inline(always)]
pub fn descend<B: Butterflies>(
    butterflies: B,
    points: &mut [B::Point],
    twiddles: &[B::Twiddle],
    leaf: usize,
    spine: bool,
) {
    level::<B, 8, true>(butterflies, points, twiddles, leaf, spine);
    level::<B, 4, true>(butterflies, points, twiddles, leaf, spine);
    level::<B, 2, true>(butterflies, points, twiddles, leaf, spine);
    level::<B, 1, true>(butterflies, points, twiddles, leaf, spine);
}

/// The way back from [`descend`].
#[inline(always)]
pub fn climb<B: Butterflies>(
    butterflies: B,
    points: &mut [B::Point],
    twiddles: &[B::Twiddle],
    leaf: usize,
    spine: bool,
) {
    level::<B, 1, false>(butterflies, points, twiddles, leaf, spine);
    level::<B, 2, false>(butterflies, points, twiddles, leaf, spine);
    level::<B, 4, false>(butterflies, points, twiddles, leaf, spine);
    level::<B, 8, false>(butterflies, points, twiddles, leaf, spine);
}

/// The level whose butterflies reach across `HALF` points, if the stage has one.
#[inline(always)]
fn level<B: Butterflies, const HALF: usize, const DOWN: bool>(
    butterflies: B,
    points: &mut [B::Point],
    twiddles: &[B::Twiddle],
    leaf: usize,
    spine: bool,
) {
    if HALF >= points.len() || HALF < leaf {
        return;
    }
    let nodes = points.len() / (2 * HALF);
    for butterfly in 0..points.len() / 2 {
        let node = butterfly / HALF;
        let first = butterfly + node * HALF;
        let inputs = [points[first], points[first + HALF]];
        [points[first], points[first + HALF]] = match (DOWN, spine && node == 0) {
            (true, true) => butterflies.split_spine(inputs),
            (true, false) => butterflies.split(inputs, twiddles[nodes + node]),
            (false, true) => butterflies.join_spine(inputs),
            (false, false) => butterflies.join(inputs, twiddles[nodes + node]),
        };
    }
}
