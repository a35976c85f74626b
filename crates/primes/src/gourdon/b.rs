//! B = Σ π(x/p) over primes y < p ≤ √x.

use std::ops::{Range, RangeInclusive};

use super::Parameters;
use crate::divide::saturating;
use crate::wheel::SPAN;

/// The word after the last quotient.
pub fn end(parameters: &Parameters) -> u64 {
    saturating(parameters.x(), parameters.y()) / SPAN + 1
}

/// The range of the p whose quotients fall in `words`. It is no longer than they are, since p ≤ √x.
pub fn primes_for(parameters: &Parameters, words: &Range<u64>) -> RangeInclusive<u64> {
    let (x, root) = (parameters.x(), parameters.square_root());
    let above = saturating(x, words.end * SPAN).clamp(parameters.y(), root);
    above + 1..=saturating(x, words.start * SPAN).min(root)
}

#[cfg(test)]
mod tests {
    use super::super::Term;
    use super::super::testing::{Definitions, check_term};

    #[test]
    fn b_agrees_with_its_definition() {
        check_term(Term::B, |it: &Definitions| {
            it.primes(it.y, it.x.isqrt()).map(|p| it.pi(it.x / p)).sum()
        });
    }
}
