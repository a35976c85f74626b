//! Numbers k·b^n + c as work files name them, and plain powers.

use std::fmt;

use dashu_int::fast_div::ConstDivisor;
use dashu_int::{IBig, UBig};
use residuum_dwt::Modulus;

use crate::{Calculator, Result};

/// The number k·b^n + c, not yet computed. It displays as Prime95 names it.
///
/// ```
/// use residuum_bigint::Form;
///
/// let fermat = Form::named("2^2048+1").unwrap();
/// assert_eq!((fermat.to_string().as_str(), fermat.bits()), ("F11", 2049));
/// assert!(fermat.has_divisor(&319_489_u32.into()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the fields are the symbols above")]
pub struct Form {
    pub k: u64,
    pub b: u64,
    pub n: u64,
    pub c: i64,
}

impl Form {
    /// The most bits of a form that is tested or factored. F30 fits, with its 2^30 + 1.
    pub const MAX_BITS: u64 = 1_200_000_000;

    /// 2^`exponent` − 1.
    pub const fn mersenne(exponent: u64) -> Self {
        Self { k: 1, b: 2, n: exponent, c: -1 }
    }

    /// The n of 2^n − 1, if it is such a number.
    pub fn mersenne_exponent(&self) -> Option<u64> {
        (*self == Self::mersenne(self.n)).then_some(self.n)
    }

    /// Reads `M521`, `F11`, `2^1009+1` or `3*2^1030+1`.
    pub fn named(name: &str) -> Option<Self> {
        if let Some(exponent) = name.strip_prefix(['M', 'm']) {
            return exponent.parse().ok().map(Self::mersenne);
        } else if let Some(index) = name.strip_prefix(['F', 'f']) {
            return Some(Self { k: 1, b: 2, n: 1u64.checked_shl(index.parse().ok()?)?, c: 1 });
        }
        let (k, rest) = name.split_once('*').unwrap_or(("1", name));
        let (b, rest) = rest.split_once('^')?;
        let (n, c) = rest.split_at(rest.find(['+', '-'])?);
        let [k, b, n] = [k, b, n].map(|digits| digits.parse().ok());
        Some(Self { k: k?, b: b?, n: n?, c: c.parse().ok()? })
    }

    /// About its bits: those of k·b^n.
    pub fn bits(&self) -> u64 {
        ((self.k as f64).log2() + self.n as f64 * (self.b as f64).log2() + 1.0) as u64
    }

    /// Its name in characters that any file system and shell take.
    pub fn file_name(&self) -> String {
        self.to_string().replace('*', "x").replace('^', "_")
    }

    /// The number modulo a positive `divisor`.
    pub fn remainder(&self, divisor: &UBig) -> UBig {
        let ring = ConstDivisor::new(divisor.clone());
        let product = ring.reduce(self.b).pow(&self.n.into()) * ring.reduce(self.k);
        (product + ring.reduce(self.c)).residue()
    }

    /// Whether `divisor` is above 1 and divides the number.
    pub fn has_divisor(&self, divisor: &UBig) -> bool {
        *divisor > UBig::ONE && self.remainder(divisor).is_zero()
    }

    /// Why nothing can be done with the number and these known `factors`, if that is so.
    pub fn objection(&self, factors: &[UBig]) -> Option<String> {
        let Self { k, b, n, c } = *self;
        let bits_of = |factor| dashu_int::ops::BitTest::bit_len(factor).saturating_sub(1) as u64;
        let factor_bits = factors.iter().map(bits_of).sum();
        Some(if k == 0 || b < 2 || n == 0 || c == 0 {
            "k and n must be at least 1, b at least 2, and c not 0".to_owned()
        } else if self.bits() > Self::MAX_BITS {
            format!("it is past the limit of {} bits", Self::MAX_BITS)
        } else if self.bits() <= u64::max(factor_bits, c.unsigned_abs().ilog2().into()) + 2 {
            "it is too small, or nothing is left after its known factors".to_owned()
        } else if let Some(factor) = factors.iter().find(|factor| !self.has_divisor(factor)) {
            format!("{factor} is not a factor")
        } else if !factors.is_empty() && !self.has_divisor(&factors.iter().product()) {
            "the product of the known factors does not divide it; is one listed twice?".to_owned()
        } else {
            return None;
        })
    }

    /// The magnitude of the number.
    pub fn value(&self, calculator: &mut Calculator) -> Result<UBig> {
        Ok((IBig::from(calculator.pow(&self.b.into(), self.n)? * self.k) + self.c).into_parts().1)
    }

    /// The number as a ring's modulus. Of an even one, that is its odd part.
    pub fn modulus(&self, calculator: &mut Calculator) -> Result<Modulus> {
        let Self { k, b, n, c } = *self;
        let modulus = if self.has_divisor(&2u8.into()) {
            let value = self.value(calculator)?;
            Modulus::new(&value >> value.trailing_zeros().unwrap_or(0))
        } else {
            Modulus::of_form(k.into(), b.into(), n, c.into())
        };
        Ok(modulus?.with_arithmetic(crate::arithmetic_for_rings))
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { k: 1, b: 2, n, c: 1 } if n.is_power_of_two() => write!(f, "F{}", n.ilog2()),
            Self { k: 1, b: 2, n, c: -1 } => write!(f, "M{n}"),
            Self { k: 1, b, n, c } => write!(f, "{b}^{n}{c:+}"),
            Self { k, b, n, c } => write!(f, "{k}*{b}^{n}{c:+}"),
        }
    }
}

impl Calculator<'_> {
    /// `base`^`n`, with 0^0 = 1. The twos of the base cost only a shift.
    pub fn pow(&mut self, base: &UBig, n: u64) -> Result<UBig> {
        let twos = base.trailing_zeros().unwrap_or(0);
        let (odd, mut power) = (base >> twos, UBig::ONE);
        for bit in (0..u64::BITS - n.leading_zeros()).rev().filter(|_| !odd.is_one()) {
            power = self.square(&power)?;
            if n >> bit & 1 == 1 {
                power = self.multiply(&power, &odd)?;
            }
        }
        let shift = (twos as u64).saturating_mul(n);
        self.check(crate::Task::Copy(shift))?;
        Ok(power << shift as usize)
    }
}
