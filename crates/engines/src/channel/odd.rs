//! The top of the tree: from x^2m − 1 to its `odd` nodes, in one step.
//!
//! A lane holds `odd` evenly spaced pairs, which are 2·`odd` real values: the pair n has the values
//! n and `odd` + n. Node k has the angle θ = πk/`odd`, and the spine gets the sums of the even and of
//! the odd values.

use super::{Channel, Pair};

/// The greatest odd factor of a length.
pub const MAX_ODD: usize = 15;
/// The most mirrored pairs.
pub(super) const HALF: usize = MAX_ODD / 2;

pub trait OddStep: Channel {
    /// An entry of the channel's table for one odd factor.
    type Constant: Copy;

    /// Takes `odd` pairs of the whole to one pair of each top node.
    fn descend_odd(self, pairs: &mut [Pair<Self::Value>], constants: &[Self::Constant]);
    /// The transpose, which undoes that but for a factor of `odd`.
    fn climb_odd(self, pairs: &mut [Pair<Self::Value>], constants: &[Self::Constant]);
}
