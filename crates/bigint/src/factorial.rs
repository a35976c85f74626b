//! n! from the exponents of its primes, by one chain of squarings for all (Schönhage, 1994).

use std::f64::consts::E;
use std::iter::successors;

use dashu_int::UBig;

use crate::prime::odd_primes_to;
use crate::worker::Worker;
use crate::{Result, tree};

/// A leaf of a product tree grows a word at a time, up to this many.
const LEAF_LIMBS: usize = 16;

/// At least the bits of n!, since n! ≤ e·√n·(n/e)^n.
pub(crate) fn bits(n: u64) -> u64 {
    let n = n.max(1) as f64;
    (n * (n / E).log2() + (E * n.sqrt()).log2() + 2.0) as u64
}

pub(crate) fn factorial(worker: &mut Worker, n: u64) -> Result<UBig> {
    let exponent = |p: u64| successors(Some(n / p), |&it| (it >= p).then(|| it / p)).sum::<u64>();
    let mut odd_part = UBig::ONE;
    for place in (0..u64::BITS - exponent(3).leading_zeros()).rev() {
        // The exponent of p is below n/(p − 1).
        let primes = odd_primes_to((n >> place) + 1).filter(|&p| exponent(p) >> place & 1 == 1);
        let (primes, square) = (product_of_words(worker, primes)?, worker.square(&odd_part)?);
        odd_part = worker.multiply(&square, &primes)?;
    }
    Ok(odd_part << exponent(2) as usize)
}

fn product_of_words(worker: &mut Worker, factors: impl Iterator<Item = u64>) -> Result<UBig> {
    let (mut leaves, mut leaf, mut word) = (Vec::new(), UBig::ONE, 1u64);
    for factor in factors {
        word = word.checked_mul(factor).unwrap_or_else(|| {
            leaf *= word;
            factor
        });
        if leaf.as_words().len() >= LEAF_LIMBS {
            leaves.push(std::mem::replace(&mut leaf, UBig::ONE));
        }
    }
    leaves.push(leaf * word);
    tree::product(worker, &leaves)
}
