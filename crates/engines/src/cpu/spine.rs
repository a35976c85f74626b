//! A channel for nodes that are the spine in only some lanes.

use residuum_lanes::{Lanes, Number};

use crate::channel::prime::MAX_LEAF;
use crate::channel::{Channel, Pair};

/// Takes both graphs through a node whose twiddle is marked `true`, and keeps the spine's in
/// `lanes`. Marks and masks that are constants leave only the graph that is wanted.
#[derive(Clone, Copy)]
pub(super) struct PartlySpine<L: Lanes, C> {
    pub channel: C,
    pub lanes: L::Mask,
}

impl<L: Lanes, C: Channel<Value: Number<L>>> PartlySpine<L, C> {
    #[inline(always)]
    fn blend(self, spine: Pair<C::Value>, other: Pair<C::Value>) -> Pair<C::Value> {
        [spine[0].when(self.lanes, other[0]), spine[1].when(self.lanes, other[1])]
    }
}

impl<L: Lanes, C: Channel<Value: Number<L>>> Channel for PartlySpine<L, C> {
    type Value = C::Value;
    type Twiddle = (C::Twiddle, bool);

    #[inline(always)]
    fn butterfly(
        self,
        pairs: [Pair<C::Value>; 2],
        (by, marked): Self::Twiddle,
    ) -> [Pair<C::Value>; 2] {
        let other = self.channel.butterfly(pairs, by);
        if !marked {
            return other;
        }
        let spine = self.cyclic_butterfly(pairs);
        [self.blend(spine[0], other[0]), self.blend(spine[1], other[1])]
    }

    #[inline(always)]
    fn inverse_butterfly(
        self,
        pairs: [Pair<C::Value>; 2],
        (by, marked): Self::Twiddle,
    ) -> [Pair<C::Value>; 2] {
        let other = self.channel.inverse_butterfly(pairs, by);
        if !marked {
            return other;
        }
        let spine = self.inverse_cyclic_butterfly(pairs);
        [self.blend(spine[0], other[0]), self.blend(spine[1], other[1])]
    }

    #[inline(always)]
    fn cyclic_butterfly(self, pairs: [Pair<C::Value>; 2]) -> [Pair<C::Value>; 2] {
        self.channel.cyclic_butterfly(pairs)
    }

    #[inline(always)]
    fn inverse_cyclic_butterfly(self, pairs: [Pair<C::Value>; 2]) -> [Pair<C::Value>; 2] {
        self.channel.inverse_cyclic_butterfly(pairs)
    }

    #[inline(always)]
    fn multiply_spine_leaf(self, x: &mut [Pair<C::Value>], y: Option<&[Pair<C::Value>]>) {
        self.channel.multiply_spine_leaf(x, y);
    }

    #[inline(always)]
    fn multiply_leaf(
        self,
        x: &mut [Pair<C::Value>],
        y: Option<&[Pair<C::Value>]>,
        (parent, marked): Self::Twiddle,
        second: bool,
    ) {
        let mut spine = [x[0]; MAX_LEAF];
        let spine = &mut spine[..x.len()];
        spine.copy_from_slice(x);
        self.channel.multiply_leaf(x, y, parent, second);
        if marked && !second {
            self.multiply_spine_leaf(spine, y);
            for (pair, spine) in x.iter_mut().zip(spine) {
                *pair = self.blend(*spine, *pair);
            }
        }
    }
}
