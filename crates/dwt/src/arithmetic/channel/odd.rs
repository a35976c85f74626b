//! The odd-radix stage at the top of the tree: from x^2m ∓ 1 to its `odd` nodes, in one step.
//!
//! A lane holds `odd` evenly spaced pairs, which are 2·`odd` real values: the pair n has the values
//! n and `odd` + n. Below x^2m − 1, node k has the angle θ = πk/`odd`, and the cyclic branch gets the
//! sums of the even and of the odd values. Below x^2m + 1 each angle is π/(2·`odd`) greater.

use super::{Channel, Pair};

/// The greatest odd factor of a length.
pub const MAX_ODD: usize = 15;
/// The most mirrored pairs.
pub(super) const HALF: usize = MAX_ODD / 2;

/// The pairs of a step, which may lie in memory.
pub trait Pairs<V: Copy> {
    fn get(&mut self, pair: usize, part: usize) -> V;
    fn set(&mut self, pair: usize, part: usize, value: V);

    #[inline(always)]
    fn get_pair(&mut self, pair: usize) -> Pair<V> {
        [self.get(pair, 0), self.get(pair, 1)]
    }

    #[inline(always)]
    fn set_pair(&mut self, pair: usize, [first, second]: Pair<V>) {
        self.set(pair, 0, first);
        self.set(pair, 1, second);
    }

    /// The first `COUNT` pairs.
    #[inline(always)]
    fn get_all<const COUNT: usize>(&mut self) -> [Pair<V>; COUNT] {
        let mut pairs = [self.get_pair(0); COUNT];
        for (index, pair) in pairs.iter_mut().enumerate() {
            *pair = self.get_pair(index);
        }
        pairs
    }

    #[inline(always)]
    fn set_all(&mut self, pairs: &[Pair<V>]) {
        for (index, pair) in pairs.iter().enumerate() {
            self.set_pair(index, *pair);
        }
    }
}

impl<V: Copy> Pairs<V> for Vec<Pair<V>> {
    fn get(&mut self, pair: usize, part: usize) -> V {
        self[pair][part]
    }

    fn set(&mut self, pair: usize, part: usize, value: V) {
        self[pair][part] = value;
    }
}

pub trait OddStage: Channel {
    /// An entry of the channel's table for one odd factor.
    type Constant: Copy;

    /// `FORWARD` takes `ODD` pairs of the whole to one pair of each top node. The inverse is the
    /// transpose, which undoes that but for a factor of `ODD`.
    fn odd_stage<const FORWARD: bool, const CYCLIC: bool, const ODD: usize>(
        self,
        pairs: &mut impl Pairs<Self::Value>,
        constants: &[Self::Constant],
    );
}
