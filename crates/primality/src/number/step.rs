//! The steps of a test. Each raises a base to N − 1, or the root of a Lucas sequence to N + 1.
//!
//! The first step gives the residue. Later ones are only for a number that has passed it: tries at
//! a proof, or else one test of the other kind.

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_bigint::Calculator;
use serde::{Deserialize, Serialize};

use super::divisors::{jacobi, primes_of, proof_primes};
use super::expression::product_of_words;
use super::{Number, Residue};
use crate::power::{Base, Power};
use crate::{Res64, Result};

/// A try at a proof fails at worst one time in three, or for a few forms one in two.
const MOST_TRIES: u32 = 40;

/// Where a test stands among its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Step {
    /// From 0.
    pub(super) index: u32,
    pub(super) base: Base,
    /// Whether the number has passed a step with the other kind of base.
    pub(super) is_confirming: bool,
    /// The first step's residue, once that is over.
    pub(super) res64: Option<Res64>,
    /// The length of its chain.
    pub(super) iterations: u64,
}

/// The residue that the first step shows: the power to the order over `divisor`, plus `addend`. For
/// a Lucas sequence the power's trace takes its place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shown {
    /// 1, 2 or 4.
    pub(super) divisor: u64,
    pub(super) addend: u8,
}

/// What a step computes. Its chain stops short of the order, by the product of the `primes` and
/// any further 2 that is `shown`, so that the powers for a proof come almost free.
pub(super) struct Exponents {
    pub(super) base: Base,
    pub(super) order: UBig,
    /// Distinct primes that divide the order, from 2.
    pub(super) primes: Vec<u64>,
    pub(super) shown: Option<Shown>,
}

impl Exponents {
    /// The first step of an odd number of over 64 bits.
    pub(super) fn first(
        number: &Number,
        residue: Residue,
        calculator: &mut Calculator,
    ) -> Result<Self> {
        let of_peer = match residue {
            Residue::Llr | Residue::Prst if !is_square(number, calculator)? => {
                peer_step(number, residue == Residue::Llr)
            }
            _ => None,
        };
        let (base, divisor, addend) = of_peer.unwrap_or((Base::Integer(residue.base()), 1, 0));
        let order = order(number, base);
        let c = if matches!(base, Base::Integer(_)) { 1 } else { -1 };
        let b = number.base_of_form(c).filter(|_| !is_mostly_twos(&order));
        let odd = b.and_then(|b| b.try_into().ok()).into_iter().flat_map(primes_of);
        let primes = [2].into_iter().chain(odd.filter(|&q| q > 2)).collect();
        Ok(Self { base, order, primes, shown: Some(Shown { divisor, addend }) })
    }

    /// A later step with this `base`.
    pub(super) fn later(number: &Number, base: Base, calculator: &mut Calculator) -> Result<Self> {
        let order = order(number, base);
        let primes = proof_primes(number, &order, calculator)?.unwrap_or_else(|| vec![2]);
        Ok(Self { base, order, primes, shown: None })
    }

    /// The 2 that the chain leaves out beyond its primes, or 1.
    pub(super) fn further_twos(&self) -> u64 {
        self.shown.map_or(1, |shown| shown.divisor.div_ceil(2))
    }

    /// The power that the step's chain computes.
    pub(super) fn power(&self, number: &Number, calculator: &mut Calculator) -> Result<Power> {
        let left_out = product_of_words(self.primes.iter().copied(), calculator)?;
        let (exponent, _) = calculator.div_rem(&self.order, &(left_out * self.further_twos()))?;
        Ok(Power { modulus: number.modulus()?, base: self.base, exponent })
    }
}

impl Step {
    /// What is under way, for people, after the first step.
    pub(super) fn stage(&self) -> Option<String> {
        (self.index > 0).then(|| format!("step {}, with {}", self.index + 1, self.base))
    }

    /// The base of the step after this one, which a `number` that is no square has passed without
    /// a proof. There is none if no proof is to be had, and it has passed both kinds of test.
    pub(super) fn next_base(
        &self,
        number: &Number,
        calculator: &mut Calculator,
    ) -> Result<Option<Base>> {
        let (integers, sequences) = (Base::Integer(2), Base::Lucas(2));
        let after = |first: Base| {
            let is_same_kind = is_lucas(first) == is_lucas(self.base);
            // The first step's base is the caller's, and may be far above the least.
            let last = if is_same_kind && self.index > 0 { self.base } else { first };
            let next = next_nonresidue(number, last);
            if next == self.base { next_nonresidue(number, next) } else { next }
        };
        for first in [integers, sequences].into_iter().filter(|_| self.index < MOST_TRIES) {
            if proof_primes(number, &order(number, first), calculator)?.is_some() {
                return Ok(Some(after(first)));
            }
        }
        let other_kind = if is_lucas(self.base) { integers } else { sequences };
        Ok((!self.is_confirming).then(|| after(other_kind)))
    }
}

pub(super) fn is_lucas(base: Base) -> bool {
    matches!(base, Base::Lucas(_))
}

/// Modulo a square every symbol is 1 or 0, so that a search for a base would never end.
pub(super) fn is_square(number: &Number, calculator: &mut Calculator) -> Result<bool> {
    Ok(&number.value & 7u8 == 1 && calculator.sqrt_rem(&number.value)?.1.is_zero())
}

/// What the `base` to half its order is, 1 or −1, modulo a prime `number`.
pub(super) fn symbol(number: &Number, base: Base) -> i8 {
    jacobi(u64::from(base.parameter()) + if is_lucas(base) { 2 } else { 0 }, &number.value)
}

/// Whether an `order` is k·2^n with k < 2^n.
pub(super) fn is_mostly_twos(order: &UBig) -> bool {
    2 * order.trailing_zeros().unwrap_or(0) >= order.bit_len()
}

/// The order of the group that `base` lies in, if the `number` is prime.
fn order(number: &Number, base: Base) -> UBig {
    if is_lucas(base) { &number.value + 1u8 } else { &number.value - 1u8 }
}

/// Whether `base` is no square in its group, as a proof needs. For a Lucas sequence this is Rödseth's
/// condition (1994), which also makes P² − 4 no square modulo the number.
fn is_nonresidue(number: &Number, base: Base) -> bool {
    let is_lucas_root = |p: u32| jacobi((p - 2).into(), &number.value) == 1;
    symbol(number, base) == -1 && (!is_lucas(base) || is_lucas_root(base.parameter()))
}

/// The least such base above `last`, and of its kind. An integer base is a prime.
fn next_nonresidue(number: &Number, last: Base) -> Base {
    let candidate = |parameter: u32| match last {
        Base::Integer(_) => {
            residuum_word::is_prime(parameter.into()).then_some(Base::Integer(parameter))
        }
        Base::Lucas(_) => Some(Base::Lucas(parameter)),
    };
    let mut candidates = (last.parameter() + 1..).filter_map(candidate);
    candidates.find(|&base| is_nonresidue(number, base)).expect("the number is no square")
}

/// The base, divisor and addend of the residue that LLR prints, or else PRST, unless that is the
/// Fermat residue to base 3.
fn peer_step(number: &Number, is_llr: bool) -> Option<(Base, u64, u8)> {
    let (n, proth_base) = (&number.value, || next_nonresidue(number, Base::Integer(2)));
    let (below, above) = (n - 1u8, n + 1u8);
    if is_mostly_twos(&below) {
        return Some((proth_base(), 2, 1));
    } else if is_llr {
        let k_bits = above.bit_len() - above.trailing_zeros()?;
        let root = || Some(Base::Lucas(4)).filter(|&four| is_nonresidue(number, four));
        let root = || root().unwrap_or_else(|| next_nonresidue(number, Base::Lucas(2)));
        return (10 * k_bits <= above.bit_len()).then(|| (root(), 4, 0));
    } else if let Some(b) = number.base_of_form(1) {
        return (!b.bit(0)).then(|| (proth_base(), 1, 0));
    }
    let least_p = |from: u32, discriminant: fn(u64) -> u64| {
        (from..).find(|&p| jacobi(discriminant(p.into()), n) == -1)
    };
    match (number.base_of_form(-1).is_some() || is_mostly_twos(&above), n.bit(1)) {
        (false, _) => None,
        // With Q = −1, V(2m) for P is V(m) for P² + 2 and Q = 1.
        (true, true) => {
            let p = least_p(1, |p| p * p + 4)?;
            Some((Base::Lucas(p.checked_mul(p)?.checked_add(2)?), 4, 0))
        }
        (true, false) => Some((Base::Lucas(least_p(3, |p| p * p - 4)?), 1, 0)),
    }
}
