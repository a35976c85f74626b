//! A = Σ χ·π(x/pq) over primes x* < p ≤ x^(1/3) and p < q ≤ √(x/p), where χ is 2 if x/pq < y and
//! otherwise 1.

use std::ops::Range;

use super::parameters::cube_root;
use super::primes::PrimeTable;
use super::{PRESIEVED, Parameters};

/// The places of the primes p.
pub fn places(parameters: &Parameters, primes: &PrimeTable) -> Range<usize> {
    primes.pi(parameters.x_star()).max(PRESIEVED)..primes.pi(cube_root(parameters.x()))
}

#[cfg(test)]
mod tests {
    use super::super::Term;
    use super::super::testing::{Definitions, check_term};

    #[test]
    fn a_agrees_with_its_definition() {
        check_term(Term::A, |it: &Definitions| {
            let mut sum = 0;
            for p in it.primes(it.x_star.max(19), it.cube_root) {
                for q in it.primes(p, (it.x / p).isqrt()) {
                    let quotient = it.x / (p * q);
                    sum += it.pi(quotient) * if quotient < it.y { 2 } else { 1 };
                }
            }
            sum
        });
    }
}
