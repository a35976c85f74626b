//! C: the look-ups of the easy leaves whose prime p is at most x*.
//!
//! Gourdon's C is these leaves whole. Here their closed forms go to Σ, and those past √(x/p) are
//! reflected as in A, so that one loop serves both terms. The few with a composite m go to D.

use std::ops::Range;

use super::primes::PrimeTable;
use super::{PRESIEVED, Parameters, a};

/// The places of the primes p.
pub fn places(parameters: &Parameters, primes: &PrimeTable) -> Range<usize> {
    PRESIEVED..a::places(parameters, primes).start
}

#[cfg(test)]
mod tests {
    use super::super::testing::{Definitions, check_term};
    use super::super::{Term, easy};

    #[test]
    fn c_and_its_closed_forms_add_up_to_its_leaves() {
        check_term(Term::C, |it: &Definitions| {
            let places = super::places(&it.parameters, &it.leaves.primes);
            let (_, closed) = easy::split_all(&it.parameters, &it.leaves.primes, places, &it.host);
            it.sum_of_leaves(|p, is_easy| is_easy && p <= it.x_star) - closed
        });
    }
}
