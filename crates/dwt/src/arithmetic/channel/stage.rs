//! The [stages](residuum_passes::stage) of a channel, whose points are pairs, and its leaves.

pub use residuum_passes::stage::MAX_RADIX;
use residuum_passes::stage::{self, Butterflies};

use super::{Channel, Pair};

/// Splits the node until its descendants have `leaf` of these pairs each.
#[inline(always)]
pub fn forward<C: Channel>(
    channel: C,
    pairs: &mut [Pair<C::Value>],
    twiddles: &[C::Twiddle],
    leaf: usize,
    cyclic: bool,
) {
    stage::forward(OnPairs(channel), pairs, twiddles, leaf, cyclic);
}

/// The inverse of [`forward`].
#[inline(always)]
pub fn inverse<C: Channel>(
    channel: C,
    pairs: &mut [Pair<C::Value>],
    twiddles: &[C::Twiddle],
    leaf: usize,
    cyclic: bool,
) {
    stage::inverse(OnPairs(channel), pairs, twiddles, leaf, cyclic);
}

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

#[derive(Clone, Copy)]
struct OnPairs<C>(C);

impl<C: Channel> Butterflies for OnPairs<C> {
    type Point = Pair<C::Value>;
    type Twiddle = C::Twiddle;

    #[inline(always)]
    fn butterfly(self, pairs: [Self::Point; 2], by: C::Twiddle) -> [Self::Point; 2] {
        self.0.butterfly(pairs, by)
    }

    #[inline(always)]
    fn inverse_butterfly(self, pairs: [Self::Point; 2], by: C::Twiddle) -> [Self::Point; 2] {
        self.0.inverse_butterfly(pairs, by)
    }

    #[inline(always)]
    fn cyclic_butterfly(self, pairs: [Self::Point; 2]) -> [Self::Point; 2] {
        self.0.cyclic_butterfly(pairs)
    }

    #[inline(always)]
    fn inverse_cyclic_butterfly(self, pairs: [Self::Point; 2]) -> [Self::Point; 2] {
        self.0.inverse_cyclic_butterfly(pairs)
    }
}
