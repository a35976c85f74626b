//! Euclid's algorithm with one cofactor, which gives modular inverses.

use dashu_int::UBig;

use super::symbol::Symbol;
use super::{half, halve, owned};
use crate::Result;
use crate::divide::divide;
use crate::natural::one;
use crate::worker::Worker;

/// The gcd g of `a` and a positive `modulus`, and an s below the modulus with s·a ≡ g.
pub(crate) fn extended(worker: &mut Worker, a: &UBig, modulus: &UBig) -> Result<(UBig, UBig)> {
    let (mut unused, mut all) = (Symbol::new(1, 1), Vec::new());
    let reduced = divide(worker, &a.into(), &modulus.into())?.1;
    let mut pair = owned(worker, [reduced, modulus.into()])?;
    while half::least_bits(&pair)? > 0 {
        all.extend(halve(worker, &mut pair, true, &mut unused)?.into_iter().flatten());
    }
    // The gcd is ±(u·x − v·y) for each pair (x, y) on the way. Going back from the last, the
    // cofactors are about as long as each matrix.
    let side = usize::from(pair[0].is_zero()?);
    let mut cofactors = [one(), UBig::ZERO.into()];
    cofactors.rotate_left(side);
    while let Some([[p, q], [r, s]]) = &all.pop() {
        let [u, v] = &cofactors;
        let count = if all.is_empty() { 2 } else { 4 };
        let mut products = worker.products([[s, u], [r, v], [q, u], [p, v]][..count].into())?;
        for cofactor in cofactors[..count / 2].iter_mut().rev() {
            let [first, second] = [(); 2].map(|()| products.pop().unwrap_or_default());
            *cofactor = first.add(&second)?;
        }
    }
    let ([u, _], gcd) = (cofactors, std::mem::take(&mut pair[side]).into_ubig()?);
    let u = u.into_ubig()?;
    Ok((gcd, if side == 0 || u.is_zero() { u } else { modulus - u }))
}
