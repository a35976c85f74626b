//! The test of any number: small divisors, a Fermat test, and then a proof if its form allows one.
//!
//! ```
//! use residuum_device::Device;
//! use residuum_primality::number::{Evidence, Number, Test};
//! use residuum_primality::{Settings, Silent};
//!
//! let test = Test::new("3*2^534 + 1".parse::<Number>()?, Default::default())?;
//! let finished = residuum_job::run(&test, &[Device::cpu(None)], &Settings::default(), &Silent)?;
//! let verdict = finished.outcome();
//! assert!(verdict.is_prime && verdict.is_proved());
//! assert_eq!(verdict.evidence, Evidence::Proth);
//! # Ok::<(), residuum_primality::Error>(())
//! ```
//!
//! | Module | Holds |
//! |---|---|
//! | `parser`, `expression` | From text to a tree of bounded size, and from that to a [`Number`] |
//! | `divisors` | Small divisors of N, and the known factors of N − 1 and N + 1 |
//! | `step`, `witness` | Which power comes next, and what it shows |
//! | `test`, `checkpoint`, `verdict` | The [`Test`] as a job, its saved states and its answer |
//! | `options`, `probe` | Which residue it gives; a timed run that saves nothing |
//! | `sieve_file`, `list`, `workers`, `results` | Files of [`Candidates`], and the [`List`] that tests them side by side |

mod checkpoint;
mod divisors;
mod expression;
mod list;
mod options;
mod parser;
mod probe;
mod results;
mod sieve_file;
mod step;
mod test;
mod verdict;
mod witness;
mod workers;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use residuum_bigint::Calculator;
use residuum_device::Device;
use residuum_dwt::Modulus;

pub(crate) use self::divisors::divides_a_power;
pub use self::expression::{Expression, ExpressionError, MAX_BITS};
pub use self::list::{List, Listed};
pub use self::options::{Options, Residue};
pub use self::probe::Probe;
pub use self::sieve_file::Candidates;
pub(crate) use self::step::Step;
pub use self::test::Test;
pub use self::verdict::{Evidence, Verdict};
use crate::{Error, Result};

/// A longer name is cut in the middle for people.
const LONGEST_NAME: usize = 60;

/// A whole number above 1, with what its [`Expression`] shows of its form.
#[derive(Clone, Debug)]
pub struct Number {
    text: String,
    value: UBig,
    /// The number itself, or the multiple from which it was divided.
    form: Option<Form>,
    /// The small numbers in the expression, whose prime factors may divide N − 1 or N + 1.
    literals: Vec<u64>,
    /// The greatest argument of a factorial or primorial in it.
    reach: u64,
}

/// k·b^n + c.
#[derive(Clone, Debug)]
struct Form {
    k: UBig,
    b: UBig,
    n: u64,
    c: IBig,
    /// Whether the number is only a divisor of this.
    is_multiple: bool,
}

impl Number {
    /// The number `value`, which is named by its digits.
    pub fn new(value: UBig, calculator: &mut Calculator) -> Result<Self> {
        let text = match value.bit_len() as u64 {
            ..2 => return Err(ExpressionError::BelowTwo.into()),
            2..=MAX_BITS => calculator.decimal(&value)?,
            _ => return Err(ExpressionError::TooLarge.into()),
        };
        Ok(Self { text, value, form: None, literals: Vec::new(), reach: 0 })
    }

    /// Its expression, without spaces and separators.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its value.
    pub fn value(&self) -> &UBig {
        &self.value
    }

    /// Its length.
    pub fn bits(&self) -> u64 {
        self.value.bit_len() as u64
    }

    /// What to compute modulo: the number, or a multiple with a faster form. It fails if the number
    /// is even.
    pub fn modulus(&self) -> Result<Modulus> {
        let is_odd = |Form { k, b, c, .. }: &&Form| (k.bit(0) && b.bit(0)) != (c % 2 != 0);
        let modulus = match self.form.as_ref().filter(is_odd).cloned() {
            Some(Form { k, b, n, c, .. }) => Modulus::of_form(k, b, n, c)?,
            None => Modulus::new(self.value.clone())?,
        };
        Ok(modulus.with_arithmetic(residuum_bigint::arithmetic_for_rings))
    }

    /// The b of a number that is k·b^n + `c` itself.
    fn base_of_form(&self, c: i8) -> Option<&UBig> {
        self.form.as_ref().filter(|it| !it.is_multiple && it.c == c.into()).map(|it| &it.b)
    }
}

impl FromStr for Number {
    type Err = Error;

    /// Reads an [`Expression`], and computes it on the processor.
    fn from_str(text: &str) -> Result<Self> {
        text.parse::<Expression>()?.evaluate(&mut host_calculator(None))
    }
}

/// Its expression, of which a long one is cut.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&short_name(&self.text))
    }
}

/// An expression's `text`, which is ASCII, cut to a length for people.
fn short_name(text: &str) -> Cow<'_, str> {
    let ends = text.get(..20).zip(text.get(text.len().saturating_sub(20)..));
    let Some((start, end)) = ends.filter(|_| text.len() > LONGEST_NAME) else { return text.into() };
    let unit = if text.bytes().all(|it| it.is_ascii_digit()) { "digits" } else { "characters" };
    format!("{start}...{end} ({} {unit})", text.len()).into()
}

/// The start of a `text`, in characters that any file system and shell take.
pub(crate) fn file_name(text: &str) -> String {
    let plain = |character: char| match character {
        '*' => 'x',
        '0'..='9' | 'a'..='z' | 'A'..='Z' | '+' | '-' | '.' => character,
        _ => '_',
    };
    text.chars().take(LONGEST_NAME + 20).map(plain).collect()
}

/// A calculator that leaves the cards to the tests.
pub(crate) fn host_calculator<'o>(threads: Option<usize>) -> Calculator<'o> {
    let device = Some(Device::cpu(threads));
    Calculator::new(&residuum_bigint::Options { device, ..Default::default() })
}
