//! Bruun's factorisation of x^N − 1, a tree that every channel's forward transform follows from the
//! root to the leaves.
//!
//! A node of 2m real values is stored as m *pairs*. The tree's top has `odd` nodes, and every
//! node n splits into the nodes 2n and 2n + 1 of the next depth. Node 0 of each depth is on the
//! *cyclic branch*: it is x^2m − 1, whose pair j holds the coefficients of x^j and x^(m+j). Any
//! other node is x^2m − 2·cos θ·x^m + 1 for its own angle θ. For `odd` = 1 the angles are:
//!
//! ```text
//! depth 0   cyclic
//! depth 1   cyclic             π/2
//! depth 2   cyclic   π/2       π/4       5π/4
//! ```
//!
//! The tree of x^N + 1 has no cyclic branch: its top node k has the angle π·(2k + 1)/(2·`odd`).

use residuum_passes::bit_reversed;

/// An angle, as an exact fraction of a full turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub numerator: u64,
    pub denominator: u64,
}

/// The tree of x^N − 1 or of x^N + 1, for a length N with this odd factor.
#[derive(Clone, Copy, Debug)]
pub struct Tree {
    pub odd: u32,
    pub is_cyclic: bool,
}

impl Tree {
    /// The tree of x^N − 1 for a power of two.
    pub const BINARY: Self = Self { odd: 1, is_cyclic: true };

    /// The half angle θ/2 by which `node` splits, among the `odd`·2^`depth` nodes of its depth.
    /// The children have the angles θ/2 and θ/2 + π.
    pub fn twiddle_angle(self, depth: u32, node: u32) -> Turn {
        if self.is_cyclic {
            return twiddle_angle(self.odd, depth, node);
        }
        let (odd, node) = (u64::from(self.odd), u64::from(node));
        let numerator = 2 * (node >> depth) + 1 + 4 * odd * bit_reversed(node, depth);
        Turn { numerator, denominator: (8 * odd) << depth }
    }

    /// The order of the roots of unity that the leaves have, if they have so many `roots` in all.
    pub fn order(self, roots: u32) -> u32 {
        if self.is_cyclic { roots } else { 2 * roots }
    }
}

/// [`Tree::twiddle_angle`] for x^N − 1. The cyclic branch needs no twiddle; it is given −π/2, so
/// that the rule holds for its second child too.
pub fn twiddle_angle(odd: u32, depth: u32, node: u32) -> Turn {
    let (odd, node) = (u64::from(odd), u64::from(node));
    let nodes = odd << depth;
    let numerator = match (node >> depth, node.checked_ilog2()) {
        (_, None) => 3 * nodes,
        // The node left the cyclic branch `age` levels ago, at the angle π/2.
        (0, Some(age)) => (nodes >> (age + 1)) * (1 + 4 * bit_reversed(node, age)),
        (top, _) => top + 2 * odd * bit_reversed(node, depth),
    };
    Turn { numerator, denominator: 4 * nodes }
}

/// What the path from a root off the cyclic branch to its descendant `node` adds to the twiddle's
/// angle.
///
/// That twiddle's angle is this plus the angle of the root's first descendant at the same depth,
/// so one table of these serves every row.
pub fn path_angle(depth: u32, node: u32) -> Turn {
    Turn { numerator: bit_reversed(node.into(), depth), denominator: 2 << depth }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn children_split_by_half_their_angle() {
        for (odd, depth) in [(1, 1), (1, 5), (3, 0), (15, 4)] {
            for node in 0..odd << depth {
                let parent = twiddle_angle(odd, depth, node);
                for side in u32::from(node == 0)..2 {
                    let child = twiddle_angle(odd, depth + 1, 2 * node + side);
                    let angle = parent.numerator + u64::from(side) * parent.denominator / 2;
                    assert_eq!(child.denominator, 2 * parent.denominator);
                    assert_eq!(child.numerator, angle % parent.denominator);
                }
            }
        }
    }

    #[test]
    fn a_path_adds_to_the_first_descendant() {
        let (odd, root, depth) = (5, 7, 3);
        let first = twiddle_angle(odd, 1 + depth, root << depth);
        for node in 0..1 << depth {
            let path = path_angle(depth, node);
            let sum = first.numerator + path.numerator * first.denominator / path.denominator;
            assert_eq!(twiddle_angle(odd, 1 + depth, (root << depth) + node).numerator, sum);
        }
    }
}
