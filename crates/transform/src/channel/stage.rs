//! Several levels of the tree at once, on the 2, 4, 8 or 16 pairs that one lane holds.
//!
//! The pairs are evenly spaced in one node. `twiddles` is that node's subtree as a heap: its own
//! twiddle at 1, its children's at 2 and 3, and so on. `spine` says that the node is the spine.
//! Lengths must be known when these are inlined, so that every loop unrolls.

use super::{Channel, Pair};

/// The most pairs that a lane holds.
pub(crate) const MAX_RADIX: usize = 16;

/// Splits the node until its descendants have `leaf` of these pairs each.
#[inline(always)]
pub(crate) fn descend<C: Channel>(
    channel: C,
    pairs: &mut [Pair<C::Value>],
    twiddles: &[C::Twiddle],
    leaf: usize,
    spine: bool,
) {
    level::<C, 8, true>(channel, pairs, twiddles, leaf, spine);
    level::<C, 4, true>(channel, pairs, twiddles, leaf, spine);
    level::<C, 2, true>(channel, pairs, twiddles, leaf, spine);
    level::<C, 1, true>(channel, pairs, twiddles, leaf, spine);
}

/// The way back from [`descend`].
#[inline(always)]
pub(crate) fn climb<C: Channel>(
    channel: C,
    pairs: &mut [Pair<C::Value>],
    twiddles: &[C::Twiddle],
    leaf: usize,
    spine: bool,
) {
    level::<C, 1, false>(channel, pairs, twiddles, leaf, spine);
    level::<C, 2, false>(channel, pairs, twiddles, leaf, spine);
    level::<C, 4, false>(channel, pairs, twiddles, leaf, spine);
    level::<C, 8, false>(channel, pairs, twiddles, leaf, spine);
}

/// Multiplies the leaves that [`descend`] left by those of `other`, or squares them.
/// There must be at least two.
#[inline(always)]
pub(crate) fn multiply_leaves<C: Channel>(
    channel: C,
    pairs: &mut [Pair<C::Value>],
    other: Option<&[Pair<C::Value>]>,
    twiddles: &[C::Twiddle],
    leaf: usize,
    spine: bool,
) {
    let leaves = pairs.len() / leaf;
    for index in 0..leaves {
        let x = &mut pairs[index * leaf..][..leaf];
        let y = other.map(|other| &other[index * leaf..][..leaf]);
        if spine && index == 0 {
            channel.multiply_spine_leaf(x, y);
        } else {
            channel.multiply_leaf(x, y, twiddles[(leaves + index) / 2], index % 2 == 1);
        }
    }
}

/// The level whose butterflies reach across `HALF` pairs, if the stage has one.
#[inline(always)]
fn level<C: Channel, const HALF: usize, const DOWN: bool>(
    channel: C,
    pairs: &mut [Pair<C::Value>],
    twiddles: &[C::Twiddle],
    leaf: usize,
    spine: bool,
) {
    if HALF >= pairs.len() || HALF < leaf {
        return;
    }
    let nodes = pairs.len() / (2 * HALF);
    for butterfly in 0..pairs.len() / 2 {
        let node = butterfly / HALF;
        let first = butterfly + node * HALF;
        let inputs = [pairs[first], pairs[first + HALF]];
        [pairs[first], pairs[first + HALF]] = match (DOWN, spine && node == 0) {
            (true, true) => channel.split_spine(inputs),
            (true, false) => channel.split(inputs, twiddles[nodes + node]),
            (false, true) => channel.join_spine(inputs),
            (false, false) => channel.join(inputs, twiddles[nodes + node]),
        };
    }
}
