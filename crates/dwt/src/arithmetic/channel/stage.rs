//! The [stages](residuum_passes::stage) of a channel, whose points are pairs, and its leaves.

pub use residuum_passes::stage::{MAX_RADIX, forward, inverse};

use super::{Channel, Pair};

/// Multiplies the leaves that [`forward`] left by the leaves of `other`, or squares them.
/// There must be at least two.
#[inline(always)]
pub fn multiply_leaves<C: Channel>(
    channel: C,
    pairs: &mut [Pair<C::Value>],
    other: Option<&[Pair<C::Value>]>,
    twiddles: &[C::Twiddle],
    leaf: usize,
    cyclic: bool,
) {
    let leaves = pairs.len() / leaf;
    for index in 0..leaves {
        let x = &mut pairs[index * leaf..][..leaf];
        let y = other.map(|other| &other[index * leaf..][..leaf]);
        if cyclic && index == 0 {
            channel.multiply_cyclic_leaf(x, y);
        } else {
            channel.multiply_leaf(x, y, twiddles[parent_of_leaf(leaves, index)], index % 2 == 1);
        }
    }
}

/// The place in a stage's heap of the twiddle that one of its `leaves` came from.
#[inline(always)]
pub const fn parent_of_leaf(leaves: usize, leaf: usize) -> usize {
    (leaves + leaf) / 2
}
