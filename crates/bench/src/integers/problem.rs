//! The operations that are timed, each with its operands and its check.

use std::cell::RefCell;
use std::f64::consts::LOG10_2;
use std::fmt;

use clap::ValueEnum;
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use residuum_bigint::{Calculator, Coefficients, Error, Natural, Numeral, Task};

/// Results are checked modulo 2^61 − 31. A Mersenne prime would miss a number that is rotated.
const PRIME: u64 = (1 << 61) - 31;
const EXPONENT_BITS: u64 = 256;
const POLYNOMIAL_MODULUS: u64 = 1_000_000_007;
/// Where products of polynomials are checked.
const POINT: u128 = 271_828_183;
/// Limbs that hold a sum of products of two limbs.
const SUM_LIMBS: usize = 3;

/// An operation on huge integers. It displays as its name on the command line.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Operation {
    /// The product of two numbers of SIZE bits
    Mul,
    /// The product of two numbers of SIZE bits into limbs that the caller keeps, as with GMP
    MulInto,
    /// The square of a number of SIZE bits
    Square,
    /// The quotient of twice SIZE bits by SIZE bits, with the remainder
    Div,
    /// The square root of twice SIZE bits, with the remainder
    Sqrt,
    /// As mul, with the operands and the result kept on the device
    MulKept,
    /// As div, with the operands and the results kept on the device
    DivKept,
    /// As sqrt, with the operand and the results kept on the device
    SqrtKept,
    /// A power modulo SIZE bits, with an exponent of 256 bits
    PowMod,
    /// The gcd of two numbers of SIZE bits; the Jacobi symbol takes as long
    Gcd,
    /// 2^SIZE - 1 to decimal
    Digits,
    /// SIZE bits from decimal
    Read,
    /// SIZE decimals of pi
    Pi,
    /// The product of two polynomials of SIZE terms, whose coefficients have 64 bits
    Poly,
    /// The product of two polynomials of SIZE terms modulo 10^9 + 7
    PolyMod,
}

/// Numbers, and for some operations a text or numbers that are kept on a device.
#[derive(Default)]
pub struct Values(Vec<UBig>, String, Vec<Natural<'static>>);

pub struct Problem {
    pub operation: Operation,
    pub size: u64,
    given: Values,
    numeral: Option<Numeral>,
    /// Where `MulInto` and the polynomials put their product.
    limbs: RefCell<Vec<u64>>,
    /// The given numbers on the device of the last run.
    kept: RefCell<Vec<Natural<'static>>>,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no operation is hidden").get_name())
    }
}

impl Operation {
    pub(super) fn is_one_product(self) -> bool {
        matches!(self, Self::Mul | Self::MulInto | Self::Square)
    }

    pub(super) fn is_of_polynomials(self) -> bool {
        matches!(self, Self::Poly | Self::PolyMod)
    }

    pub(super) fn task(self, size: u64) -> Task {
        let double = size.saturating_mul(2);
        match self {
            Self::Mul | Self::MulInto | Self::Square | Self::MulKept => Task::Product(double),
            Self::Div | Self::DivKept => Task::Division { dividend: double, divisor: size },
            Self::Sqrt | Self::SqrtKept => Task::SquareRoot(double),
            Self::PowMod => Task::Power { modulus: size, exponent: EXPONENT_BITS },
            Self::Gcd => Task::Gcd(size),
            Self::Digits => Task::Print(size),
            Self::Read => Task::Read(size),
            Self::Pi => Task::Pi(size),
            Self::Poly => Task::Polynomial { terms: double, bits: 64 * SUM_LIMBS as u64 },
            Self::PolyMod => Task::Polynomial { terms: double, bits: 96 },
        }
    }
}

impl Problem {
    /// `calculator` makes what the check needs.
    pub fn new(
        operation: Operation,
        size: u64,
        calculator: &mut Calculator,
    ) -> Result<Self, Error> {
        let mut source = fastrand::Rng::with_seed(size);
        let mut random = |bits: u64| {
            let mut limbs = vec![0; bits.div_ceil(64).max(1) as usize];
            limbs.fill_with(|| source.u64(..));
            limbs.last_mut().into_iter().for_each(|top| *top |= 1 << 63);
            UBig::from_words(&limbs) >> (bits.wrapping_neg() % 64) as usize
        };
        let mut given = Values::default();
        match operation {
            Operation::Mul | Operation::MulInto | Operation::MulKept => {
                given.0 = vec![random(size), random(size)]
            }
            Operation::Square => given.0 = vec![random(size)],
            Operation::Div | Operation::DivKept => given.0 = vec![random(2 * size), random(size)],
            Operation::Sqrt | Operation::SqrtKept => given.0 = vec![random(2 * size)],
            Operation::PowMod => {
                let modulus = (random(size.saturating_sub(61)) | 1u8) * PRIME;
                given.0 = vec![random(size), random(EXPONENT_BITS), modulus];
            }
            Operation::Gcd => {
                given.0 = [(); 2].map(|()| random(size.saturating_sub(61)) * PRIME).into()
            }
            Operation::Digits => given.0 = vec![UBig::ones(size as usize)],
            Operation::Read => {
                given.1 = (0..=(size as f64 * LOG10_2) as u64).map(|_| source.digit(10)).collect();
            }
            // A number's limbs are the coefficients.
            Operation::Poly => given.0 = vec![random(64 * size), random(64 * size)],
            Operation::PolyMod => {
                let residue = |limb: &u64| limb % (POLYNOMIAL_MODULUS - 1) + 1;
                let residues = |it: UBig| Vec::from_iter(it.as_words().iter().map(residue));
                given.0 = [(); 2].map(|()| UBig::from_words(&residues(random(64 * size)))).into();
            }
            // More decimals come from other terms, products and trees.
            Operation::Pi => given.1 = calculator.pi(size + size / 64 + 100)?,
        }
        let numeral = (operation == Operation::Read).then(|| given.1.parse().expect("digits"));
        Ok(Self {
            operation,
            size,
            given,
            numeral,
            limbs: RefCell::default(),
            kept: RefCell::default(),
        })
    }

    pub fn solve(&self, calculator: &mut Calculator) -> Result<Values, Error> {
        let (given, mut found) = (&self.given.0, Values::default());
        match self.operation {
            Operation::Mul => found.0.push(calculator.multiply(&given[0], &given[1])?),
            Operation::MulInto => {
                let (a, b, mut limbs) =
                    (given[0].as_words(), given[1].as_words(), self.limbs.borrow_mut());
                limbs.resize(a.len() + b.len(), 0);
                calculator.multiply_into(&mut limbs, a, b)?;
            }
            Operation::Poly | Operation::PolyMod => {
                let (a, b, mut limbs) =
                    (given[0].as_words(), given[1].as_words(), self.limbs.borrow_mut());
                if self.operation == Operation::PolyMod {
                    limbs.resize(a.len() + b.len() - 1, 0);
                    calculator.poly_multiply_mod_into(&mut limbs, a, b, &[POLYNOMIAL_MODULUS])?;
                } else {
                    limbs.resize((a.len() + b.len() - 1) * SUM_LIMBS, 0);
                    let (a, b) = (Coefficients::unsigned(a, 1)?, Coefficients::unsigned(b, 1)?);
                    calculator.poly_multiply_into(&mut limbs, a, b)?;
                }
            }
            Operation::Square => found.0.push(calculator.square(&given[0])?),
            Operation::Div => {
                found.0.extend(<[_; 2]>::from(calculator.div_rem(&given[0], &given[1])?))
            }
            Operation::Sqrt => found.0.extend(<[_; 2]>::from(calculator.sqrt_rem(&given[0])?)),
            Operation::MulKept | Operation::DivKept | Operation::SqrtKept => {
                found.2 = self.solve_kept(calculator)?;
            }
            Operation::PowMod => found.0.push(calculator.pow_mod(&given[0], &given[1], &given[2])?),
            Operation::Gcd => found.0.push(calculator.gcd(&given[0], &given[1])?),
            Operation::Digits => found.1 = calculator.decimal(&given[0])?,
            Operation::Read => {
                let value = self.numeral.as_ref().map(|numeral| calculator.value(numeral));
                found.0.extend(value.transpose()?.map(|value| value.into_parts().1));
            }
            Operation::Pi => found.1 = calculator.pi(self.size)?,
        }
        Ok(found)
    }

    /// Only the first run on a device sends the operands.
    fn solve_kept(&self, calculator: &mut Calculator) -> Result<Vec<Natural<'static>>, Error> {
        let mut kept = self.kept.borrow_mut();
        if kept.first().map(Natural::is_on_gpu) != Some(calculator.gpu().is_some()) {
            *kept = self.given.0.iter().map(|it| calculator.keep(it)).collect::<Result<_, _>>()?;
        }
        let found = match self.operation {
            Operation::MulKept => vec![kept[0].multiply(&kept[1], calculator)?],
            Operation::DivKept => <[_; 2]>::from(kept[0].div_rem(&kept[1], calculator)?).into(),
            _ => <[_; 2]>::from(kept[0].sqrt_rem(calculator)?).into(),
        };
        // A length waits for the card, and checks the number.
        found.iter().try_for_each(|number| number.bit_len().map(drop))?;
        Ok(found)
    }

    pub fn is_solved_by(&self, Values(found, text, kept): &Values) -> bool {
        let Values(given, given_text, _) = &self.given;
        let fetched = kept.iter().map(|number| number.clone().into_ubig());
        let Ok(fetched) = fetched.collect::<Result<Vec<_>, _>>() else { return false };
        let found = if kept.is_empty() { found } else { &fetched };
        let [x, y] = [given, found].map(|numbers| Vec::from_iter(numbers.iter().map(residue)));
        let agree = |a: u128, b: u128| a % u128::from(PRIME) == b % u128::from(PRIME);
        match self.operation {
            Operation::Mul | Operation::MulKept => agree(x[0] * x[1], y[0]),
            Operation::MulInto => {
                let product = residue(&UBig::from_words(&self.limbs.borrow()));
                // No later run may pass on this one's result.
                self.limbs.borrow_mut().fill(0);
                agree(x[0] * x[1], product)
            }
            Operation::Poly | Operation::PolyMod => {
                let (prime, width) = match self.operation {
                    Operation::Poly => (PRIME.into(), SUM_LIMBS),
                    _ => (POLYNOMIAL_MODULUS.into(), 1),
                };
                let [a, b] = [0, 1].map(|side| value_at_point(given[side].as_words(), 1, prime));
                let product = value_at_point(&self.limbs.borrow(), width, prime);
                self.limbs.borrow_mut().fill(0);
                a * b % prime == product
            }
            Operation::Square => agree(x[0] * x[0], y[0]),
            Operation::Div | Operation::DivKept => {
                agree(x[0], y[0] * x[1] + y[1]) && found[1] < given[1]
            }
            Operation::Sqrt | Operation::SqrtKept => {
                agree(x[0], y[0] * y[0] + y[1]) && found[1] <= &found[0] << 1
            }
            Operation::PowMod => agree(power(x[0], &given[1]), y[0]),
            Operation::Gcd => {
                y[0] == 0
                    && !found[0].is_zero()
                    && given.iter().all(|it| (it % &found[0]).is_zero())
            }
            Operation::Digits => agree(x[0], residue_of_text(text)),
            Operation::Read => agree(residue_of_text(given_text), y[0]),
            Operation::Pi => text.len() as u64 == self.size + 2 && given_text.starts_with(text),
        }
    }
}

fn residue(number: &UBig) -> u128 {
    (number % PRIME).into()
}

/// A polynomial's value at [`POINT`], if each coefficient has `width` limbs.
fn value_at_point(limbs: &[u64], width: usize, prime: u128) -> u128 {
    limbs.chunks(width).rev().fold(0, |above, number| {
        let push = |sum: u128, &limb: &u64| (sum << 64 | u128::from(limb)) % prime;
        (above * POINT + number.iter().rev().fold(0, push)) % prime
    })
}

fn residue_of_text(digits: &str) -> u128 {
    digits.as_bytes().chunks(18).fold(0, |above, group| {
        let push = |sum, digit: &u8| 10 * sum + u128::from(digit - b'0');
        group.iter().fold(above, push) % u128::from(PRIME)
    })
}

fn power(base: u128, exponent: &UBig) -> u128 {
    residue(&ConstDivisor::new(PRIME.into()).reduce(base).pow(exponent).residue())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_check_passes_the_result_and_fails_a_changed_one() {
        let calculator = &mut Calculator::default();
        for (&operation, size) in
            Operation::value_variants().iter().flat_map(|it| [(it, 1), (it, 3000)])
        {
            let problem = Problem::new(operation, size, calculator).unwrap();
            let mut found = problem.solve(calculator).unwrap();
            assert!(problem.is_solved_by(&found));
            found.0.iter_mut().for_each(|number| *number += 1u8);
            found.1.push('1');
            found.2 = found.2.into_iter().map(|it| it.add(&UBig::ONE.into()).unwrap()).collect();
            assert!(!problem.is_solved_by(&found));
        }
    }
}
