//! An expression as a tree: its size, its value, and its form.

use std::f64::consts::LOG2_E;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};
use residuum_bigint::{Calculator, Numeral, Task};
use residuum_job::{Classify, ErrorClass};
use residuum_primes::Primes;
use residuum_word::prime_factors;

use super::sieve_file::read_text;
use super::{Form, Number, host_calculator, parser, short_name};
use crate::{Error, Result};

/// The most bits of a number, and of any part of its expression.
pub const MAX_BITS: u64 = residuum_bigint::Form::MAX_BITS;
/// The bits of all the parts together.
const MOST_WORK: f64 = 8.0 * MAX_BITS as f64;
/// An exponent is computed while the text is read, if its parts have no more bits than this.
const ARGUMENT_WORK: f64 = 65_536.0;
/// The most bits of the c of a form. A number with at most twice as many has no use for one.
const SMALL_BITS: f64 = 64.0;

/// Why a text is not a number that can be tested.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum ExpressionError {
    /// Columns count characters, from 1.
    #[error("the expression is malformed at character {column}: {reason}")]
    Malformed { column: usize, reason: String },
    #[error("the number is too large: it, or a part of it, is past the limit of {MAX_BITS} bits")]
    TooLarge,
    #[error("the number is not whole: a division leaves a remainder")]
    Remainder,
    #[error("the expression divides by zero")]
    DivisionByZero,
    #[error("the number is not whole: {0} is negative")]
    Negative(&'static str),
    #[error("Phi(n,x) needs an n of at least 1, and an x other than -1, 0 and 1")]
    Cyclotomic,
    #[error("the number is below 2, so it is neither prime nor composite")]
    BelowTwo,
}

impl Classify for ExpressionError {
    fn class(&self) -> ErrorClass {
        ErrorClass::Invalid
    }
}

/// A number as people write it, well formed and within [`MAX_BITS`], but not yet computed.
///
/// | Write | For |
/// |---|---|
/// | `+ - * / ^` and parentheses | Arithmetic. A quotient must be whole. |
/// | `1,000,003`, `1_000_003`, `1.5e9`, `0xffff` | Integers |
/// | `6380!`, `99!!`, `99!3`, `23801#` | Factorials, multifactorials and primorials |
/// | `M521`, `F11`, `Phi(3,10^99)` | Mersenne and Fermat numbers, and cyclotomic polynomials |
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    root: Node,
    size: Size,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Value(IBig),
    Numeral(Numeral),
    Negative(Box<Node>),
    Sum(Vec<Node>),
    Product { factors: Vec<Node>, divisors: Vec<Node> },
    Power(Box<Node>, u64),
    Factorial { n: u64, step: u64 },
    Primorial(u64),
    Cyclotomic(u64, Box<Node>),
}

/// Bounds on a tree, as logarithms to base 2.
#[derive(Clone, Copy, Debug, Default)]
struct Size {
    /// Of its value, as if it had no divisors.
    value: f64,
    /// Of its greatest part.
    peak: f64,
    /// The sum over all its parts.
    work: f64,
}

impl FromStr for Expression {
    type Err = ExpressionError;

    fn from_str(text: &str) -> Result<Self, ExpressionError> {
        let (root, text) = parser::parse(text)?;
        let size = root.size();
        let fits = size.peak <= MAX_BITS as f64 + 0.5 && size.work <= MOST_WORK;
        fits.then_some(Self { text, root, size }).ok_or(ExpressionError::TooLarge)
    }
}

impl Expression {
    /// The one number in a file: an expression, or digits that may run over many lines.
    pub fn read(path: &Path) -> Result<Self> {
        let mut text = read_text(path)?;
        if text.parse::<Numeral>().is_ok() {
            text.retain(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '−'));
        }
        text.parse().map_err(|error| Error::invalid(format!("{}: {error}", path.display())))
    }

    /// The expression without spaces and separators.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// About the bits of the number, or of the multiple from which it is divided.
    pub fn bits(&self) -> u64 {
        self.size.value as u64 + 1
    }

    /// Computes the number.
    pub fn evaluate(&self, calculator: &mut Calculator) -> Result<Number> {
        calculator.check(Task::Product(self.size.peak as u64))?;
        let value = UBig::try_from(self.root.value(calculator)?).ok().filter(|it| it.bit_len() > 1);
        let value = value.ok_or(ExpressionError::BelowTwo)?;
        let bits = value.bit_len() as f64;
        if bits > MAX_BITS as f64 {
            return Err(ExpressionError::TooLarge.into());
        }
        // Modulo a multiple that is over twice as long, a form gains nothing.
        let has_use = bits > 2.0 * SMALL_BITS && self.size.value <= 2.0 * bits;
        let form = if has_use { self.root.form(calculator)? } else { None };
        let mut number =
            Number { text: self.text.clone(), value, form, literals: vec![], reach: 0 };
        self.root.note_parts(&mut number);
        Ok(number)
    }

    /// Whether [`evaluate`](Self::evaluate) might find that this is no whole number above 1.
    pub(super) fn may_fail(&self) -> bool {
        let is_small = |c: &Node| match c {
            Node::Negative(c) => c.is_monomial() && c.size().value <= SMALL_BITS,
            c => c.is_monomial(),
        };
        let is_safe = match &self.root {
            Node::Sum(terms) => matches!(&terms[..], [a, c] if a.is_monomial() && is_small(c)),
            root => root.is_monomial(),
        };
        !is_safe || self.size.value <= 8.0 * SMALL_BITS
    }
}

/// The expression, of which a long one is cut.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&short_name(&self.text))
    }
}

impl Node {
    /// The value of a tree that serves as `what`, such as an exponent.
    pub(super) fn argument(self, what: &'static str) -> Result<u64, ExpressionError> {
        let value = match self {
            Self::Value(value) => value,
            _ if self.size().work > ARGUMENT_WORK => return Err(ExpressionError::TooLarge),
            _ => ARGUMENTS.with_borrow_mut(|it| self.value(it)).map_err(|error| {
                error.downcast_ref().cloned().unwrap_or(ExpressionError::TooLarge)
            })?,
        };
        let value = UBig::try_from(value).map_err(|_| ExpressionError::Negative(what))?;
        value.try_into().map_err(|_| ExpressionError::TooLarge)
    }

    fn parts(&self) -> impl Iterator<Item = &Self> {
        let (first, second): (&[Self], &[Self]) = match self {
            Self::Negative(it) | Self::Power(it, _) | Self::Cyclotomic(_, it) => {
                (std::slice::from_ref(it), &[])
            }
            Self::Sum(terms) => (terms, &[]),
            Self::Product { factors, divisors } => (factors, divisors),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }

    fn size(&self) -> Size {
        let parts = Vec::from_iter(self.parts().map(Self::size));
        let values = || parts.iter().map(|part| part.value);
        let (mut peak, first) = (0.0, values().next().unwrap_or_default());
        let value = match *self {
            Self::Value(ref value) => log2(&value.unsigned_abs()),
            Self::Numeral(ref numeral) => numeral.bits() as f64 + 1.0,
            Self::Negative(_) => first,
            Self::Sum(_) => {
                let greatest = values().fold(0.0, f64::max);
                greatest + values().map(|it| (it - greatest).exp2()).sum::<f64>().log2()
            }
            Self::Product { ref factors, .. } => {
                peak = values().skip(factors.len()).sum();
                values().take(factors.len()).sum()
            }
            Self::Power(_, n) => first * n as f64,
            // Stirling's formula, with a factor to spare.
            Self::Factorial { n, step } => {
                let log = (n.max(3) as f64).log2();
                (n / step) as f64 * (log - LOG2_E) + 2.0 * log
            }
            // The primes up to n multiply to less than e^(1.01624·n) (Rosser and Schoenfeld, 1962).
            Self::Primorial(n) => 1.02 * LOG2_E * n as f64,
            Self::Cyclotomic(n, _) => {
                let degree: f64 = cyclotomic_degrees(n)[0].iter().map(|&it| it as f64).sum();
                degree * (first + (-first).exp2().ln_1p() * LOG2_E)
            }
        };
        // A tower of powers can pass the range of a float, and infinity less itself is no number.
        let value = value.min(1e100);
        let whole = Size { value, peak: value.max(peak), work: value + peak };
        let join =
            |a: Size, b: &Size| Size { peak: a.peak.max(b.peak), work: a.work + b.work, ..a };
        parts.iter().fold(whole, join)
    }

    fn value(&self, calculator: &mut Calculator) -> Result<IBig> {
        let values = |nodes: &[Self], calculator: &mut Calculator| -> Result<Vec<IBig>> {
            nodes.iter().map(|node| node.value(calculator)).collect()
        };
        Ok(match *self {
            Self::Value(ref value) => value.clone(),
            Self::Numeral(ref numeral) => calculator.value(numeral)?,
            Self::Negative(ref node) => -node.value(calculator)?,
            Self::Sum(ref terms) => {
                terms.iter().map(|it| it.value(calculator)).sum::<Result<_>>()?
            }
            Self::Product { ref factors, ref divisors } => {
                quotient(values(factors, calculator)?, values(divisors, calculator)?, calculator)?
            }
            Self::Power(ref base, n) => signed_power(base.value(calculator)?, n, calculator)?,
            Self::Factorial { n, step } => {
                product_of_words((1..=n).rev().step_by(step as usize), calculator)?.into()
            }
            Self::Primorial(n) => product_of_words(Primes::new(0..=n), calculator)?.into(),
            Self::Cyclotomic(n, ref x) => {
                let x = x.value(calculator)?;
                if n == 0 || (&x).unsigned_abs() <= UBig::ONE {
                    return Err(ExpressionError::Cyclotomic.into());
                }
                let [factors, divisors] = cyclotomic_degrees(n).map(|degrees| {
                    let term = |degree| Ok(signed_power(x.clone(), degree, calculator)? - 1u8);
                    degrees.into_iter().map(term).collect::<Result<_>>()
                });
                quotient(factors?, divisors?, calculator)?
            }
        })
    }

    /// The k·b^n + c that this is, or is divided from, if k is shorter than b^n.
    fn form(&self, calculator: &mut Calculator) -> Result<Option<Form>> {
        let terms = match self {
            Self::Sum(terms) => terms,
            Self::Product { factors, .. } if factors.len() == 1 => {
                let form = factors[0].form(calculator)?;
                return Ok(form.map(|form| Form { is_multiple: true, ..form }));
            }
            _ => return Ok(None),
        };
        let (small, large): (Vec<_>, Vec<_>) =
            terms.iter().partition(|term| term.size().value <= SMALL_BITS);
        let (mut factors, divisors) = match large[..] {
            [Self::Product { factors, divisors }] => (factors.clone(), divisors.clone()),
            [power] => (vec![power.clone()], Vec::new()),
            _ => return Ok(None),
        };
        factors.sort_by_cached_key(|factor| factor.size().value as u64);
        let Some(power @ Self::Power(..)) = factors.pop() else { return Ok(None) };
        let k = Self::Product { factors, divisors };
        let (Self::Power(b, n), true) = (&power, k.size().value < power.size().value) else {
            return Ok(None);
        };
        let c = small.iter().map(|term| term.value(calculator)).sum::<Result<_>>()?;
        // A k that is a fraction or negative makes no form.
        let [k, b] = [&k, b].map(|it| UBig::try_from(it.value(calculator).ok()?).ok());
        let pair = k.zip(b).filter(|(k, b)| !k.is_zero() && *b > UBig::ONE);
        Ok(pair.map(|(k, b)| Form { k, b, n: *n, c, is_multiple: false }))
    }

    fn note_parts(&self, number: &mut Number) {
        match *self {
            Self::Value(ref value) => number.literals.extend(u64::try_from(value)),
            Self::Factorial { n, .. } | Self::Primorial(n) => number.reach = number.reach.max(n),
            _ => self.parts().for_each(|part| part.note_parts(number)),
        }
    }

    /// Whether this is made of positive numbers by products and powers alone.
    fn is_monomial(&self) -> bool {
        match self {
            Self::Value(value) => *value > IBig::ZERO,
            Self::Product { factors, divisors } => {
                divisors.is_empty() && factors.iter().all(Self::is_monomial)
            }
            Self::Power(base, _) => base.is_monomial(),
            Self::Factorial { .. } | Self::Primorial(_) => true,
            _ => false,
        }
    }
}

thread_local! {
    /// Computes exponents. A file can have one on each line, and a new calculator takes a millisecond.
    static ARGUMENTS: std::cell::RefCell<Calculator<'static>> = host_calculator(Some(1)).into();
}

fn log2(value: &UBig) -> f64 {
    let dropped = value.bit_len().saturating_sub(64);
    (((value >> dropped) & u64::MAX).max(1) as f64).log2() + dropped as f64
}

/// The d whose x^d − 1 multiply to the cyclotomic polynomial of order `n`, and those that divide it.
fn cyclotomic_degrees(n: u64) -> [Vec<u64>; 2] {
    let [mut above, mut below] = [vec![n], Vec::new()];
    for prime in prime_factors(n.max(1).into()) {
        let divided = |degrees: &[u64]| Vec::from_iter(degrees.iter().map(|d| d / prime as u64));
        let (new_below, new_above) = (divided(&above), divided(&below));
        above.extend(new_above);
        below.extend(new_below);
    }
    [above, below]
}

fn quotient(factors: Vec<IBig>, divisors: Vec<IBig>, calculator: &mut Calculator) -> Result<IBig> {
    let negatives =
        factors.iter().chain(&divisors).filter(|it| it.sign() == Sign::Negative).count();
    let [dividend, divisor] = [factors, divisors]
        .map(|it| product(it.into_iter().map(UnsignedAbs::unsigned_abs).collect(), calculator));
    let size = match (dividend?, divisor?) {
        (_, divisor) if divisor.is_zero() => return Err(ExpressionError::DivisionByZero.into()),
        (dividend, divisor) if divisor.is_one() => dividend,
        (dividend, divisor) => match calculator.div_rem(&dividend, &divisor)? {
            (quotient, remainder) if remainder.is_zero() => quotient,
            _ => return Err(ExpressionError::Remainder.into()),
        },
    };
    Ok(IBig::from_parts(Sign::from(negatives % 2 == 1), size))
}

/// The product of the `factors`, by a balanced tree.
pub(super) fn product(mut factors: Vec<UBig>, calculator: &mut Calculator) -> Result<UBig> {
    if factors.len() < 2 {
        return Ok(factors.pop().unwrap_or(UBig::ONE));
    }
    let right = product(factors.split_off(factors.len() / 2), calculator)?;
    let left = product(factors, calculator)?;
    Ok(calculator.multiply(&left, &right)?)
}

pub(super) fn product_of_words(
    words: impl Iterator<Item = u64>,
    calculator: &mut Calculator,
) -> Result<UBig> {
    let mut factors = vec![UBig::ONE];
    for word in words {
        match factors.last_mut() {
            Some(last) if last.bit_len() < 2048 => *last *= word,
            _ => factors.push(word.into()),
        }
    }
    product(factors, calculator)
}

fn signed_power(base: IBig, n: u64, calculator: &mut Calculator) -> Result<IBig> {
    let (sign, size) = base.into_parts();
    let sign = if n % 2 == 1 { sign } else { Sign::Positive };
    Ok(IBig::from_parts(sign, calculator.pow(&size, n)?))
}
