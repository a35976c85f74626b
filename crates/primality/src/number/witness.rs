//! From the end of a step's chain to what it shows of the number.
//!
//! Let a base g have g^m = 1 for its order m = N ∓ 1. It is a *witness* for a prime q if
//! g^(m/q) differs from 1 modulo every prime p of N. Then q's whole power in m divides p − 1, or for
//! a Lucas sequence p − (P² − 4 | p). If those powers multiply to F, a composite N has at most two
//! primes once F passes its cube root, and they can be solved for (Brillhart, Lehmer and
//! Selfridge, 1975). With F past the square root this is Pocklington's or Morrison's theorem, and
//! with 2 alone Proth's or Riesel's.

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use residuum_bigint::Calculator;

use super::divisors::{is_enough, valuation};
use super::expression::{product, product_of_words};
use super::step::{Exponents, Shown, is_lucas, is_mostly_twos, symbol};
use super::{Evidence, Number};
use crate::executor::Executor;
use crate::power::{Base, unpack};
use crate::ring::Slot;
use crate::{Res64, Result};

/// What one step shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Prime(Evidence),
    Composite(Evidence),
    /// The number passes, but the base is a witness for too few primes.
    Passed,
}

/// Works out a step's end on its ring. No check covers these products, so each result is computed
/// twice, unless it proves itself.
pub(super) struct Ending<'e> {
    pub(super) number: &'e Number,
    pub(super) exponents: &'e Exponents,
    /// The bits of the ring's modulus.
    pub(super) ring_bits: u64,
    pub(super) calculator: &'e mut Calculator<'static>,
}

/// What the powers g^(m/q) have shown so far.
#[derive(PartialEq)]
struct Witnesses {
    /// The primes whose power is not 1 modulo N.
    primes: Vec<u64>,
    /// The product of their distances from 1, which must be prime to N.
    product: UBig,
    /// Whether each power is what a prime N allows.
    is_sound: bool,
}

impl Ending<'_> {
    /// The residue that the step shows, and whether g^m is 1, given the chain's `last` element.
    pub(super) fn residue(
        &mut self,
        last: &UBig,
        Shown { divisor, addend }: Shown,
        executor: &mut Executor,
    ) -> Result<(Res64, bool)> {
        let left_out = product_of_words(self.exponents.primes.iter().copied(), self.calculator)?;
        let exponent = left_out * self.exponents.further_twos() / divisor;
        let compute = |executor: &mut Executor| {
            let shown = raised(last, &exponent, executor)?;
            Ok([raised(&shown, &divisor.into(), executor)?, shown])
        };
        let [whole, shown] = executor.confirmed(|_| false, compute)?;
        let residue = self.value(&shown)? + addend;
        let res64 = if residue == self.number.value { Res64(0) } else { Res64::of(&residue) };
        Ok((res64, self.value(&whole)? == self.one()))
    }

    /// What the step shows, given the chain's `last` element.
    pub(super) fn finding(&mut self, last: &UBig, executor: &mut Executor) -> Result<Finding> {
        let Exponents { base, primes, .. } = self.exponents;
        // A damaged power would not lead to 1, so only a failure needs confirming.
        let compute = |executor: &mut Executor| {
            let mut found = Witnesses { primes: Vec::new(), product: UBig::ONE, is_sound: true };
            let root = raised(last, &self.exponents.further_twos().into(), executor)?;
            self.descend(&root, primes, &mut found, executor).map(|()| found)
        };
        let found = executor.confirmed(|found: &Witnesses| found.is_sound, compute)?;
        if found.is_sound && self.calculator.gcd(&found.product, &self.number.value)?.is_one() {
            self.conclude(&found.primes)
        } else {
            Ok(Finding::Composite(failure(*base)))
        }
    }

    /// Visits g^(m/q) for each of the `primes`, from the `element` g^(m/their product).
    fn descend(
        &mut self,
        element: &UBig,
        primes: &[u64],
        found: &mut Witnesses,
        executor: &mut Executor,
    ) -> Result<()> {
        let &[q] = primes else {
            let (low, high) = primes.split_at(primes.len() / 2);
            for (half, other) in [(low, high), (high, low)] {
                if found.is_sound {
                    let exponent = product_of_words(other.iter().copied(), self.calculator)?;
                    self.descend(&raised(element, &exponent, executor)?, half, found, executor)?;
                }
            }
            return Ok(());
        };
        let (n, one, value) = (&self.number.value, self.one(), self.value(element)?);
        found.is_sound &= match q {
            2 if symbol(self.number, self.exponents.base) == 1 => value == one,
            2 => &value + &one == *n,
            _ => self.value(&raised(element, &q.into(), executor)?)? == one,
        };
        if value != one {
            found.primes.push(q);
        }
        if value != one && q > 2 {
            let product = self.calculator.multiply(&found.product, &(value + n - one))?;
            found.product = self.calculator.div_rem(&product, n)?.1;
        }
        executor
            .reporter
            .advance_to(found.primes.len() as f64 / self.exponents.primes.len() as f64);
        Ok(())
    }

    /// What follows from the base being a witness for these `primes`.
    fn conclude(&mut self, primes: &[u64]) -> Result<Finding> {
        let Exponents { base, ref order, .. } = *self.exponents;
        let mut powers = Vec::new();
        for &q in primes {
            let count = valuation(order, q, self.calculator)?;
            powers.push(self.calculator.pow(&q.into(), count)?);
        }
        let factored = product(powers, self.calculator)?;
        if !is_enough(factored.bit_len() as f64 - 1.0, self.number.bits()) {
            return Ok(Finding::Passed);
        }
        let is_of_twos = primes[0] == 2 && is_mostly_twos(order);
        let is_fermat = order.trailing_zeros() == Some(order.bit_len() - 1);
        let evidence = match (is_lucas(base), is_of_twos) {
            (false, true) if is_fermat => Evidence::Pepin,
            (false, true) => Evidence::Proth,
            (false, false) => Evidence::NMinusOne,
            (true, true) => Evidence::LucasLehmerRiesel,
            (true, false) => Evidence::NPlusOne,
        };
        Ok(match splits(order, &factored, is_lucas(base), self.calculator)? {
            true => Finding::Composite(evidence),
            false => Finding::Prime(evidence),
        })
    }

    /// An element modulo the number, or the trace of a Lucas sequence's.
    fn value(&mut self, element: &UBig) -> Result<UBig> {
        let n = &self.number.value;
        let mut reduce = |value: &UBig| Ok(self.calculator.div_rem(value, n)?.1);
        let Base::Lucas(p) = self.exponents.base else { return reduce(element) };
        let [next, term] = unpack(element, self.ring_bits);
        let negated = n - reduce(&term)?;
        reduce(&(next * 2u8 + negated * p))
    }

    /// The [`value`](Self::value) of the identity.
    fn one(&self) -> UBig {
        UBig::from(1 + u8::from(is_lucas(self.exponents.base)))
    }
}

/// The evidence of a `base` whose power is not what a prime allows.
pub(super) fn failure(base: Base) -> Evidence {
    if is_lucas(base) { Evidence::Lucas } else { Evidence::Fermat }
}

fn raised(element: &UBig, exponent: &UBig, executor: &mut Executor) -> Result<UBig> {
    if exponent.is_one() {
        return Ok(element.clone());
    }
    executor.ring.write(Slot::A, element)?;
    executor.power(Slot::A, exponent, Slot::B)?;
    executor.ring.read(Slot::A)
}

/// Whether N = `order` + 1 is (aF + 1)(bF + 1), or if `is_plus` whether N = `order` − 1 is
/// (aF + 1)(bF − 1), for positive a and b and a divisor F of the order above the cube root.
///
/// Then order/F is abF + a + b, or abF + b − a. Its digits in base F give ab and a + b, or for a
/// negative b − a, one less than ab. So (a − b)², or (a + b)², is known, and must be a square.
pub(super) fn splits(
    order: &UBig,
    factored: &UBig,
    is_plus: bool,
    calculator: &mut Calculator,
) -> Result<bool> {
    let (rest, _) = calculator.div_rem(order, factored)?;
    let (high, low) = calculator.div_rem(&rest, factored)?;
    let borrowed = is_plus.then(|| (&high + 1u8, factored - &low));
    for (ab, linear) in [(high, low)].into_iter().chain(borrowed).filter(|(ab, _)| !ab.is_zero()) {
        let (square, four_ab) = (IBig::from(calculator.square(&linear)?), IBig::from(ab << 2));
        let other = UBig::try_from(if is_plus { square + four_ab } else { square - four_ab });
        if other
            .ok()
            .map(|it| calculator.sqrt_rem(&it))
            .transpose()?
            .is_some_and(|it| it.1.is_zero())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::host_calculator;

    #[test]
    fn a_number_splits_exactly_when_two_such_factors_exist() {
        let calculator = &mut host_calculator(Some(1));
        for (f, is_plus) in [(32u64, false), (32, true), (45, false), (45, true)] {
            for order in (f..f.pow(3) / 16).step_by(f as usize) {
                let (n, other) = if is_plus { (order - 1, f - 1) } else { (order + 1, 1) };
                let mut divisors = (f + 1..n).step_by(f as usize);
                let exists = divisors.any(|it| n % it == 0 && n / it % f == other);
                assert_eq!(
                    splits(&order.into(), &f.into(), is_plus, calculator).unwrap(),
                    exists,
                    "{n}"
                );
            }
        }
    }
}
