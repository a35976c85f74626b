//! Σ: all that has a closed form.

use super::Leaves;
use super::a;

/// `pi_root` is π(√x).
pub fn sigma(leaves: &Leaves, pi_root: u64) -> i128 {
    let pairs = |n: i128| n * (n - 1) / 2;
    let pi_y = leaves.primes.list.len() as i128;
    let pi_cube_root = a::places(&leaves.parameters, &leaves.primes).end as i128;
    // π(x) = φ(x, π(y)) + π(y) − 1 − P₂, where P₂ is B less π(p) − 1 for each of its primes.
    let meissel = pi_y - 1 + pairs(pi_root.into()) - pairs(pi_y);
    // Past x^(1/3), every pair p < q is a leaf of value 1.
    meissel + pairs(pi_y - pi_cube_root) + leaves.easy_closed_forms
}

#[cfg(test)]
mod tests {
    use super::super::Term;
    use super::super::testing::cases;

    #[test]
    fn sigma_is_what_the_look_ups_leave_over() {
        for it in cases() {
            let beside_b: i128 = it.primes(it.y, it.x.isqrt()).map(|p| it.pi(p) - 1).sum();
            let look_ups = it.on_cpu(Term::A) + it.on_cpu(Term::C);
            let easy = it.sum_of_leaves(|_, is_easy| is_easy);
            let found = super::sigma(&it.leaves, it.pi(it.x.isqrt()) as u64);
            assert_eq!(found, it.pi(it.y) - 1 + beside_b + easy - look_ups, "{:?}", it.parameters);
        }
    }
}
