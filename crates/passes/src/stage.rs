//! Several levels of the tree at once, on the 2, 4, 8 or 16 points that one lane holds.
//!
//! The points are evenly spaced in one node. `twiddles` is that node's subtree as a heap: its own
//! twiddle at 1, its children's at 2 and 3, and so on. `cyclic` says that the node is x^m − 1.
//! Lengths must be known when these are inlined, so that every loop unrolls.

/// The most points that a lane holds.
pub const MAX_RADIX: usize = 16;

/// One level of a tree, in some arithmetic. A butterfly and then its inverse double the points.
pub trait Butterflies: Copy {
    /// What a butterfly takes two of.
    type Point: Copy;
    /// The constant of a node's butterflies.
    type Twiddle: Copy;

    /// Takes the points j and m/2 + j of a node of m points to the point j of each child.
    fn butterfly(self, points: [Self::Point; 2], by: Self::Twiddle) -> [Self::Point; 2];
    /// Takes the point j of each child back to the node's two.
    fn inverse_butterfly(self, points: [Self::Point; 2], by: Self::Twiddle) -> [Self::Point; 2];
    /// The butterfly of a cyclic node, whose children are x^m − 1 and x^m + 1. It takes no product.
    fn cyclic_butterfly(self, points: [Self::Point; 2]) -> [Self::Point; 2];
    /// The inverse butterfly of a cyclic node.
    fn inverse_cyclic_butterfly(self, points: [Self::Point; 2]) -> [Self::Point; 2];
}

/// Transforms the node until its descendants have `leaf` of these points each.
#[inline(always)]
pub fn forward<B: Butterflies>(
    butterflies: B,
    points: &mut [B::Point],
    twiddles: &[B::Twiddle],
    leaf: usize,
    cyclic: bool,
) {
    level::<B, 8, true>(butterflies, points, twiddles, leaf, cyclic);
    level::<B, 4, true>(butterflies, points, twiddles, leaf, cyclic);
    level::<B, 2, true>(butterflies, points, twiddles, leaf, cyclic);
    level::<B, 1, true>(butterflies, points, twiddles, leaf, cyclic);
}

/// Undoes [`forward`], but for a factor of two in each level.
#[inline(always)]
pub fn inverse<B: Butterflies>(
    butterflies: B,
    points: &mut [B::Point],
    twiddles: &[B::Twiddle],
    leaf: usize,
    cyclic: bool,
) {
    level::<B, 1, false>(butterflies, points, twiddles, leaf, cyclic);
    level::<B, 2, false>(butterflies, points, twiddles, leaf, cyclic);
    level::<B, 4, false>(butterflies, points, twiddles, leaf, cyclic);
    level::<B, 8, false>(butterflies, points, twiddles, leaf, cyclic);
}

/// The level whose butterflies reach across `HALF` points, if the stage has one.
#[inline(always)]
fn level<B: Butterflies, const HALF: usize, const FORWARD: bool>(
    butterflies: B,
    points: &mut [B::Point],
    twiddles: &[B::Twiddle],
    leaf: usize,
    cyclic: bool,
) {
    if HALF >= points.len() || HALF < leaf {
        return;
    }
    let nodes = points.len() / (2 * HALF);
    for butterfly in 0..points.len() / 2 {
        let node = butterfly / HALF;
        let first = butterfly + node * HALF;
        let inputs = [points[first], points[first + HALF]];
        [points[first], points[first + HALF]] = match (FORWARD, cyclic && node == 0) {
            (true, true) => butterflies.cyclic_butterfly(inputs),
            (true, false) => butterflies.butterfly(inputs, twiddles[nodes + node]),
            (false, true) => butterflies.inverse_cyclic_butterfly(inputs),
            (false, false) => butterflies.inverse_butterfly(inputs, twiddles[nodes + node]),
        };
    }
}
