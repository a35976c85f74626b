//! The moduli that a weighted transform reduces by itself.
//!
//! For k·b^n + c the words share p = n + f digits in base b, with b^f near k, as they share the bits
//! of 2^p − 1. The weight of word j of N gains the factor ρ^(j/N), with ρ = |c|·b^f/k, which makes a
//! term that wraps round worth b^p/ρ = k·b^n/|c| ≡ ±1 (after Percival, 2003). So the convolution is
//! cyclic if c is negative, and otherwise negacyclic. Those terms have k in their denominators, so
//! every coefficient is multiplied by k, and residues are held divided by k.

use std::fmt;

use dashu_int::ops::{BitTest, Gcd, NthRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::digits::ripple;

/// The [wrap](super::wrap) multiplies a remainder by k with b^f, in 62 bits.
const MAX_K: u64 = 1 << 30;
const MAX_SCALE: u64 = 1 << 31;
/// No engine has words of more bits.
const MAX_RADIX: u64 = 1 << 40;

/// k·`radix`^n + c, with a small k and c that have no common factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Form {
    pub k: u32,
    pub radix: u64,
    pub n: u64,
    pub c: i32,
    /// f, the digits that stand for k.
    pub k_digits: u32,
}

impl Form {
    /// 2^`n` − 1.
    pub const fn mersenne(n: u64) -> Self {
        Self { k: 1, radix: 2, n, c: -1, k_digits: 0 }
    }

    /// 2^`n` + 1.
    pub const fn fermat(n: u64) -> Self {
        Self { c: 1, ..Self::mersenne(n) }
    }

    /// k·b^n + c with its least base and least k, if the numbers are small enough.
    pub fn new(mut k: UBig, b: &UBig, mut n: u64, c: &IBig) -> Option<Self> {
        let mut radix = u64::try_from(b).ok().filter(|&b| b >= 2)?;
        for degree in (2..=radix.ilog2()).rev() {
            let root = u64::try_from(NthRoot::nth_root(b, degree as usize)).ok()?;
            if root.pow(degree) == radix {
                (radix, n) = (root, n.checked_mul(degree.into())?);
                break;
            }
        }
        n += k.remove(&radix.into())? as u64;
        let k = u64::try_from(k).ok().filter(|&k| k < MAX_K)?;
        let c = i32::try_from(c).ok().filter(|&c| k.gcd(u64::from(c.unsigned_abs())) == 1)?;
        if c == 0 || radix > MAX_RADIX {
            return None;
        }
        let below = Self { k: k as u32, radix, n, c, k_digits: k.ilog(radix) };
        let above = Self { k_digits: below.k_digits + 1, ..below };
        let can_rise = radix.checked_pow(above.k_digits).is_some_and(|scale| scale <= MAX_SCALE);
        Some(if can_rise && above.growth(true) < below.growth(true) { above } else { below })
    }

    pub fn is_mersenne(self) -> bool {
        self == Self::mersenne(self.n)
    }

    pub fn is_cyclic(self) -> bool {
        self.c < 0
    }

    /// p, the digits that the words share.
    pub fn digits(self) -> u64 {
        self.n + u64::from(self.k_digits)
    }

    /// The bits of those digits: the p of 2^p − 1.
    pub fn bits(self) -> u64 {
        (self.digits() as f64 * self.digit_bits()).ceil() as u64
    }

    pub fn digit_bits(self) -> f64 {
        (self.radix as f64).log2()
    }

    /// b^f.
    pub fn scale(self) -> u64 {
        self.radix.pow(self.k_digits)
    }

    /// ρ.
    pub fn ratio(self) -> f64 {
        f64::from(self.c.unsigned_abs()) * self.scale() as f64 / f64::from(self.k)
    }

    /// k times the mean square weight, over the least weight: what the worst coefficients are
    /// larger by than those of a plain convolution. If the words are `uneven`, their phases spread
    /// the weights by a factor of b, and are taken to rise just as the powers of ρ do.
    pub fn growth(self, uneven: bool) -> f64 {
        let ratio = self.ratio();
        let spread = ratio.max(1.0 / ratio) * if uneven { self.radix as f64 } else { 1.0 };
        let mean = if spread > 1.0 { (spread * spread - 1.0) / (2.0 * spread.ln()) } else { 1.0 };
        f64::from(self.k) * ratio.min(1.0) * mean
    }

    /// What the top word adds to N times the [growth](Self::growth). It keeps the wrap's remainder,
    /// and may lose a Lucas step's 2/k.
    pub fn top_growth(self) -> f64 {
        let (ratio, c) = (self.ratio(), f64::from(self.c.unsigned_abs()));
        let weighted = if self.is_mersenne() { 0.0 } else { ratio + 3.0 * c };
        f64::from(self.k) * weighted * weighted / ratio.min(1.0)
    }

    /// b^`exponent`.
    pub fn power(self, exponent: u64) -> UBig {
        match self.radix {
            2 => UBig::ONE << exponent as usize,
            radix => UBig::from(radix).pow(exponent as usize),
        }
    }

    pub fn value(self) -> UBig {
        if self.is_mersenne() {
            return UBig::ones(self.n as usize);
        }
        (IBig::from(self.power(self.n) * self.k) + self.c).unsigned_abs()
    }

    /// The least residue of `value`; for a Mersenne number, in linear time.
    pub fn reduce(self, mut value: UBig) -> UBig {
        if !self.is_mersenne() {
            return value % self.value();
        }
        let exponent = self.n as usize;
        while value.bit_len() > exponent {
            // Folding at a multiple of the exponent near the middle halves the length each time.
            let middle = (value.bit_len() / 2 / exponent).max(1) * exponent;
            let (low, high) = value.split_bits(middle);
            value = low + high;
        }
        if value.trailing_ones() == Some(exponent) { UBig::ZERO } else { value }
    }

    /// For 2^n ± 1, the least multiple that has the same form and at least so many `bits`.
    pub fn multiple_with_bits(self, bits: u64) -> Self {
        match (self.k, self.radix, self.c) {
            (1, 2, -1) => Self::mersenne(bits.next_multiple_of(self.n)),
            (1, 2, 1) => Self::fermat((bits.div_ceil(self.n) | 1) * self.n),
            _ => self,
        }
    }

    /// The limb that wraps round to below a Mersenne residue's first. Only its top bit is set right.
    pub fn limb_before(self, limbs: &[u64]) -> u64 {
        let top = self.n - 1;
        limbs.get(top as usize / 64).map_or(0, |limb| limb << (63 - top % 64))
    }

    /// Turns `limbs` into the least Mersenne residue of a number whose whole limbs they are, with `rest`
    /// above.
    pub fn wrap_top(self, limbs: &mut Vec<u64>, mut rest: i128) {
        let top_bits = self.n % 64;
        let top_mask = (1 << top_bits) - 1;
        while rest >> top_bits != 0 {
            rest = (rest & top_mask) + ripple(limbs, rest >> top_bits);
        }
        if rest == top_mask && limbs.iter().all(|&limb| limb == u64::MAX) {
            limbs.clear();
        } else if rest != 0 {
            limbs.push(rest as u64);
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { k, radix, n, c, .. } = *self;
        if k > 1 {
            write!(formatter, "{k}·")?;
        }
        write!(formatter, "{radix}^{n} {} {}", if c < 0 { '−' } else { '+' }, c.unsigned_abs())
    }
}
