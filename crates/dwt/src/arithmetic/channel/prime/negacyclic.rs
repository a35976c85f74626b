//! The [odd-radix stage](super::odd) of a prime, below x^2m + 1.
//!
//! There U(2·`odd` − n) is U(n), so each half of a node's pair is a sum of U(n) times a sum of two
//! values, for n up to `odd`. The nodes k and `odd` − 1 − k differ only in the sign of the terms with
//! an even n, and the node between them has no products.
//!
//! A length with no odd factor has this stage too, since the root's pair holds the coefficients of
//! x^(j−m) and x^j.

use residuum_lanes::Lanes;

use super::{Factor, Prime};
use crate::arithmetic::channel::odd::MAX_ODD;
use crate::arithmetic::channel::{Channel, Pair};

/// The pair and part of each value whose sum U(`n`) multiplies, in this half of a pair. The last
/// U(n) has only the first.
#[inline(always)]
fn mirrored(odd: usize, half: usize, n: usize) -> [(usize, usize); 2] {
    [n - half, 2 * odd - n - half]
        .map(|value| if value < odd { (value, 0) } else { (value - odd, 1) })
}

impl<L: Lanes> Prime<L> {
    #[inline(always)]
    pub fn negacyclic_stage<const FORWARD: bool>(
        self,
        pairs: &mut [Pair<L::U32>],
        constants: &[Factor<L>],
    ) {
        let (odd, zero) = (pairs.len(), self.lanes.u32(0));
        let mut results = [[zero; 2]; MAX_ODD];
        for half in 0..2 {
            let signed = |x| if half == 0 { self.sub(zero, x) } else { x };
            // By n, from 1 on.
            let mut terms = [zero; MAX_ODD];
            if FORWARD {
                for (n, term) in (1..=odd).zip(&mut terms) {
                    let [(a, i), (b, j)] = mirrored(odd, half, n);
                    *term = signed(if n < odd {
                        self.add(pairs[a][i], pairs[b][j])
                    } else {
                        pairs[a][i]
                    });
                }
                self.nodes_of_terms(&terms[..odd], constants, &mut results, half);
            } else {
                self.terms_of_nodes(&mut terms[..odd], constants, pairs, half);
                for (n, &term) in (1..=odd).zip(&terms) {
                    for &(pair, part) in &mirrored(odd, half, n)[..1 + usize::from(n < odd)] {
                        let sum = &mut results[pair][part];
                        *sum = if half == 0 { self.sub(zero, term) } else { self.add(*sum, term) };
                    }
                }
            }
        }
        pairs.copy_from_slice(&results[..odd]);
    }

    /// Sets this half of every node.
    #[inline(always)]
    fn nodes_of_terms(
        self,
        terms: &[L::U32],
        constants: &[Factor<L>],
        nodes: &mut [Pair<L::U32>],
        half: usize,
    ) {
        let (odd, mut middle) = (terms.len(), terms[0]);
        for k in 0..odd / 2 {
            let ratios = &constants[k * (odd - 1)..][..odd - 1];
            let (mut even, mut other) = (self.scale(terms[1], ratios[0]), terms[0]);
            for at in (2..odd).step_by(2) {
                other = self.lowered(self.mul_add(terms[at], ratios[at - 1], other));
                if at + 1 < odd {
                    even = self.lowered(self.mul_add(terms[at + 1], ratios[at], even));
                }
            }
            (nodes[k][half], nodes[odd - 1 - k][half]) =
                (self.add(other, even), self.sub(other, even));
            let term = terms[2 * k + 2];
            middle = if k % 2 == 0 { self.sub(middle, term) } else { self.add(middle, term) };
        }
        nodes[odd / 2][half] = middle;
    }

    /// The transpose of [`nodes_of_terms`](Self::nodes_of_terms). The terms start as zeros.
    #[inline(always)]
    fn terms_of_nodes(
        self,
        terms: &mut [L::U32],
        constants: &[Factor<L>],
        nodes: &[Pair<L::U32>],
        half: usize,
    ) {
        let (odd, middle) = (terms.len(), nodes[terms.len() / 2][half]);
        let negated = self.sub(self.lanes.u32(0), middle);
        for at in (0..odd).step_by(2) {
            terms[at] = if at % 4 == 0 { middle } else { negated };
        }
        for k in 0..odd / 2 {
            let ratios = &constants[k * (odd - 1)..][..odd - 1];
            let (near, far) = (nodes[k][half], nodes[odd - 1 - k][half]);
            let (sum, difference) = (self.add(near, far), self.sub(near, far));
            terms[0] = self.add(terms[0], sum);
            for at in (1..odd).step_by(2) {
                terms[at] = self.lowered(self.mul_add(difference, ratios[at - 1], terms[at]));
                terms[at + 1] = self.lowered(self.mul_add(sum, ratios[at], terms[at + 1]));
            }
        }
    }
}
