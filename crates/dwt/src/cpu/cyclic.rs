//! A channel for nodes that are the cyclic branch in only some lanes.

use residuum_lanes::{Lanes, Number};

use crate::arithmetic::channel::prime::MAX_LEAF;
use crate::arithmetic::channel::{Channel, Pair};

/// Takes both graphs through a node whose twiddle is marked `true`, and keeps the cyclic branch's in
/// `lanes`. Marks and masks that are constants leave only the graph that is wanted.
#[derive(Clone, Copy)]
pub(super) struct PartlyCyclic<L: Lanes, C> {
    pub channel: C,
    pub lanes: L::Mask,
}

impl<L: Lanes, C: Channel<Value: Number<L>>> PartlyCyclic<L, C> {
    #[inline(always)]
    fn blend(self, cyclic: Pair<C::Value>, other: Pair<C::Value>) -> Pair<C::Value> {
        [cyclic[0].when(self.lanes, other[0]), cyclic[1].when(self.lanes, other[1])]
    }
}

impl<L: Lanes, C: Channel<Value: Number<L>>> Channel for PartlyCyclic<L, C> {
    type Value = C::Value;
    type Twiddle = (C::Twiddle, bool);

    #[inline(always)]
    fn add(self, a: C::Value, b: C::Value) -> C::Value {
        self.channel.add(a, b)
    }

    #[inline(always)]
    fn sub(self, a: C::Value, b: C::Value) -> C::Value {
        self.channel.sub(a, b)
    }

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
        let cyclic = self.cyclic_butterfly(pairs);
        [self.blend(cyclic[0], other[0]), self.blend(cyclic[1], other[1])]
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
        let cyclic = self.inverse_cyclic_butterfly(pairs);
        [self.blend(cyclic[0], other[0]), self.blend(cyclic[1], other[1])]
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
    fn multiply_cyclic_leaf(self, x: &mut [Pair<C::Value>], y: Option<&[Pair<C::Value>]>) {
        self.channel.multiply_cyclic_leaf(x, y);
    }

    #[inline(always)]
    fn multiply_leaf(
        self,
        x: &mut [Pair<C::Value>],
        y: Option<&[Pair<C::Value>]>,
        (parent, marked): Self::Twiddle,
        second: bool,
    ) {
        let mut cyclic = [x[0]; MAX_LEAF];
        let cyclic = &mut cyclic[..x.len()];
        cyclic.copy_from_slice(x);
        self.channel.multiply_leaf(x, y, parent, second);
        if marked && !second {
            self.multiply_cyclic_leaf(cyclic, y);
            for (pair, cyclic) in x.iter_mut().zip(cyclic) {
                *pair = self.blend(*cyclic, *pair);
            }
        }
    }
}
