//! Carry chains, each recorded as one statement so that a printer can use the carry flag.

use super::builder;
use super::ir::{Link, Statement, Term, Type};
use super::{Gpu, Val};
use crate::{I64Lanes, U32Lanes, limbs};

type Limb = Val<u32>;

fn is_zero(limb: Limb) -> bool {
    limb.constant() == Some(0)
}

fn are_constant(numbers: &[&[Limb]]) -> bool {
    numbers.iter().copied().flatten().all(|limb| limb.constant().is_some())
}

pub(super) fn add(sum: &mut [Limb], addend: &[Limb]) {
    if are_constant(&[sum, addend]) {
        return limbs::add(Gpu, sum, addend);
    }
    add_terms(sum, addend.iter().map(|&limb| Term::Limb(limb)));
}

pub(super) fn subtract(difference: &mut [Limb], subtrahend: &[Limb]) {
    if are_constant(&[difference, subtrahend]) {
        return limbs::subtract(Gpu, difference, subtrahend);
    }
    let terms = padded(subtrahend.iter().map(|&limb| Term::Limb(limb)), difference.len());
    if let Some(start) = subtrahend.iter().take(terms.len()).position(|&limb| !is_zero(limb)) {
        record(true, &mut difference[start..], &terms[start..]);
    }
}

/// Products at even places and at odd places go to two sums, so that those of a row never overlap.
/// Each is then one wide multiply-add on an aligned pair of registers.
pub(super) fn add_product(sum: &mut [Limb], a: &[Limb], b: &[Limb]) {
    if are_constant(&[sum, a, b]) {
        return limbs::add_product(Gpu, sum, a, b);
    }
    let mut odd = vec![Limb::from(0); sum.len()];
    for (row, &factor) in b.iter().enumerate() {
        for column in 0..2 {
            let place = row + column;
            // A product at the last place has no high half, and so needs no pair.
            let target =
                if place % 2 == 0 || place + 1 == sum.len() { &mut *sum } else { &mut odd[..] };
            let halves = a.iter().skip(column).step_by(2).flat_map(|&limb| halves(limb, factor));
            add_terms(target.get_mut(place..).unwrap_or_default(), halves);
        }
    }
    add(sum, &odd);
}

fn halves(a: Limb, b: Limb) -> [Term<Limb>; 2] {
    match (a.constant(), b.constant()) {
        (Some(0 | 1), _) | (_, Some(0 | 1)) => [a * b, 0.into()].map(Term::Limb),
        (Some(_), Some(_)) => [a * b, a.mul_high(b)].map(Term::Limb),
        _ => [Term::Low(a, b), Term::High(a, b)],
    }
}

fn padded(terms: impl Iterator<Item = Term<Limb>>, len: usize) -> Vec<Term<Limb>> {
    terms.chain(std::iter::repeat(Term::Limb(0.into()))).take(len).collect()
}

/// Adds one term to each limb, in chains that end wherever no carry can arise.
fn add_terms(sum: &mut [Limb], terms: impl Iterator<Item = Term<Limb>>) {
    let terms = padded(terms, sum.len());
    let mut place = 0;
    while place < sum.len() {
        let (limbs, terms) = (&mut sum[place..], &terms[place..]);
        place += match terms[0] {
            Term::Limb(term) if is_zero(term) || is_zero(limbs[0]) => {
                limbs[0] = limbs[0] + term;
                1
            }
            Term::Low(a, b) if limbs.len() > 1 && is_zero(limbs[0]) && is_zero(limbs[1]) => {
                let product = a.mul_wide(b);
                (limbs[0], limbs[1]) = (product.low(), product.high());
                2
            }
            _ => {
                let absorbs = |(&limb, &term): (&Limb, &Term<Limb>)| match term {
                    Term::Limb(term) => is_zero(limb) && is_zero(term),
                    Term::Low(..) => false,
                    // The high half of a product is at most 2^32 − 2.
                    Term::High(..) => is_zero(limb),
                };
                let len = limbs.iter().zip(terms).position(absorbs).map_or(limbs.len(), |i| i + 1);
                record(false, &mut limbs[..len], terms);
                len
            }
        };
    }
}

fn record(subtracts: bool, limbs: &mut [Limb], terms: &[Term<Limb>]) {
    builder::with(|builder| {
        let link = |(limb, term): (&mut Limb, &Term<Limb>)| {
            let term = term.map(|value| builder.operand(value.handle()));
            let (operand, result) = (builder.operand(limb.handle()), builder.fresh(Type::U32));
            *limb = Val::new(builder.handle(result));
            Link { result, limb: operand, term }
        };
        let links = limbs.iter_mut().zip(terms).map(link).collect();
        builder.push(Statement::Chain { subtracts, links });
    });
}
