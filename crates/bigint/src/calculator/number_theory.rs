//! The public operations on primes, factorials and lists of numbers.

use dashu_int::UBig;

use super::{Calculator, bits};
use crate::{Error, Result, Task, factorial, prime, tree};

/// The bits that a number takes in a list, besides its digits.
const NUMBER_BITS: u64 = 8 * size_of::<UBig>() as u64;

impl Calculator<'_> {
    /// Whether `n` passes the Baillie-PSW test. No composite below 2^64 does, and none is known.
    pub fn is_probable_prime(&mut self, n: &UBig) -> Result<bool> {
        let task = Task::Power { modulus: bits(n), exponent: 3 * bits(n) };
        self.run(task, |worker| prime::is_probable_prime(worker, n))
    }

    /// The least number above `n` that [is a probable prime](Self::is_probable_prime).
    pub fn next_prime(&mut self, n: &UBig) -> Result<UBig> {
        // The sieve leaves about one number for every 40 bits before the first prime.
        let exponent = bits(n).saturating_mul(3 + bits(n) / 40);
        self.run(Task::Power { modulus: bits(n), exponent }, |worker| prime::next_prime(worker, n))
    }

    /// n!.
    pub fn factorial(&mut self, n: u64) -> Result<UBig> {
        let task = Task::Tree { bits: factorial::bits(n), levels: 1 };
        self.run(task, |worker| factorial::factorial(worker, n))
    }

    /// The product of all the `factors`, or 1 if there are none.
    pub fn product(&mut self, factors: &[UBig]) -> Result<UBig> {
        self.run(tree_task(factors, 1), |worker| tree::product(worker, factors))
    }

    /// The levels of a product tree, from the `leaves` themselves to the root. Each has the products of
    /// neighbouring pairs in the one before, and a last number that has no neighbour as it is.
    pub fn product_tree(&mut self, leaves: &[UBig]) -> Result<Vec<Vec<UBig>>> {
        self.run(tree_task(leaves, height(leaves)), |worker| {
            Ok([leaves.to_vec()]
                .into_iter()
                .chain(tree::levels(worker, leaves, usize::MAX)?)
                .collect())
        })
    }

    /// `x` modulo each of the `moduli`, by a remainder tree.
    pub fn remainders(&mut self, x: &UBig, moduli: &[UBig]) -> Result<Vec<UBig>> {
        if moduli.iter().any(UBig::is_zero) {
            return Err(Error::DivisionByZero);
        }
        let divisor = bits(x).min(tree::total_bits(moduli) as u64);
        self.check(Task::Division { dividend: bits(x), divisor })?;
        self.run(tree_task(moduli, height(moduli)), |worker| tree::remainders(worker, x, moduli))
    }
}

fn height(leaves: &[UBig]) -> u32 {
    leaves.len().next_power_of_two().ilog2() + 1
}

/// The nodes above the leaves are as many again, and each is in a list or two.
fn tree_task(leaves: &[UBig], levels: u32) -> Task {
    let overhead = 2 * NUMBER_BITS * leaves.len() as u64 / u64::from(levels + 12);
    Task::Tree { bits: tree::total_bits(leaves) as u64 + overhead, levels }
}
