//! Which arithmetic serves a prime, and the form that it wants its factors in.

use std::fmt;

use crate::Error;
use crate::field::Field;

/// 2^64 − 2^32 + 1.
pub(crate) const GOLDILOCKS: u128 = 0xffff_ffff_0000_0001;

/// A residue prepared for multiplying by: Shoup's value and quotient, or Montgomery's form and 0.
pub(crate) type Factor = [u128; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// Shoup's product and lazy sums, for a prime that leaves so many bits of its word spare.
    Shoup {
        spare: u32,
    },
    Montgomery,
    /// Montgomery's product for [`GOLDILOCKS`], which reduces by sums. It pays where there is a
    /// carry flag.
    Goldilocks,
    /// Montgomery's product on so many 24-bit limbs.
    Limbs24(u32),
}

impl Method {
    /// The method for values of `size` 32-bit words.
    pub fn choose(q: u128, size: usize, limbs24: bool, on_gpu: bool) -> Result<Self, Error> {
        let (bits, size) = (q.ilog2() + 1, size as u32);
        if limbs24 || size == 4 {
            return match bits.div_ceil(24) {
                limbs if limbs > size => Err(Error::TooWide { modulus: q, bits: 24 * size }),
                limbs => Ok(Self::Limbs24(limbs.max(size.min(3)))),
            };
        }
        Ok(match 32 * size - bits {
            2.. => Self::Shoup { spare: 2 },
            1 if size == 1 => Self::Shoup { spare: 1 },
            _ if q == GOLDILOCKS && on_gpu => Self::Goldilocks,
            _ => Self::Montgomery,
        })
    }

    /// The numbers in a [`Factor`] that count.
    pub fn parts(self) -> usize {
        if matches!(self, Self::Shoup { .. }) { 2 } else { 1 }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Shoup { .. } => "shoup",
            Self::Montgomery => "montgomery",
            Self::Goldilocks => "goldilocks",
            Self::Limbs24(_) => "montgomery24",
        })
    }
}

/// A prime with its method.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Modulus {
    pub field: Field,
    pub method: Method,
    /// The 32-bit words of a value in memory.
    pub size: usize,
    /// R modulo q, which the arithmetic's products divide by.
    pub radix: u128,
}

impl Modulus {
    pub fn new(field: Field, method: Method, size: usize) -> Self {
        let bits = if let Method::Limbs24(limbs) = method { 24 * limbs } else { 32 * size as u32 };
        Self { field, method, size, radix: (1 << bits) % field.q }
    }

    /// Montgomery's form of `value`.
    pub fn form(&self, value: u128) -> u128 {
        self.field.mul(value, self.radix)
    }

    pub fn factor(&self, value: u128) -> Factor {
        match self.method {
            Method::Shoup { .. } => [value, (value << (32 * self.size)) / self.field.q],
            _ => [self.form(value), 0],
        }
    }

    /// The words that hold `value` in memory.
    pub fn words(&self, value: u128) -> impl Iterator<Item = u32> + use<> {
        (0..self.size).map(move |place| (value >> (32 * place)) as u32)
    }
}
