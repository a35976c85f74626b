//! Euclid's algorithm with one cofactor, which gives modular inverses.

use dashu_int::UBig;

use super::half;
use super::symbol::Symbol;
use crate::divide::div_rem;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// The gcd g of `a` and a positive `modulus`, and an s below the modulus with s·a ≡ g.
pub(crate) fn extended(worker: &mut Worker, a: &UBig, modulus: &UBig) -> Result<(UBig, UBig)> {
    let mut unused = Symbol::new(1, 1);
    let mut pair = [div_rem(worker, a, modulus)?.1, modulus.clone()];
    // The pair is (u·a, −v·a) for the cofactors (u, v), so no step makes a cofactor negative.
    let mut cofactors = [UBig::ONE, UBig::ZERO];
    while !pair.iter().any(UBig::is_zero) {
        let side = usize::from(pair[0] < pair[1]);
        let (quotient, remainder) = div_rem(worker, &pair[side], &pair[1 - side])?;
        pair[side] = remainder;
        let gain = worker.multiply(&quotient, &cofactors[1 - side])?;
        cofactors[side] += gain;

        let bits = half::bits(&pair);
        let floor = if bits < worker.crossovers.half_gcd { 0 } else { bits / 2 };
        let steps = half::reduce(worker, &mut pair, floor.max(LIMB_BITS), true, &mut unused)?;
        if let Some([[p, q], [r, s]]) = &steps {
            let [u, v] = &cofactors;
            let [su, qv, pv, ru] = worker.products([(s, u), (q, v), (p, v), (r, u)])?;
            cofactors = [su + qv, pv + ru];
        }
    }
    Ok(match (pair, cofactors) {
        ([gcd, _], [u, _]) if !gcd.is_zero() => (gcd, u),
        ([_, gcd], [_, v]) => (gcd, if v.is_zero() { v } else { modulus - v }),
    })
}
