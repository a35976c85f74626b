//! A power of a small base modulo any odd number: what one chain of its test computes.

use std::fmt;
use std::ops::Range;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_dwt::{Engine, Modulus, Operands};
use serde::{Deserialize, Serialize};

use crate::Workload;

/// The time of a step of a Lucas sequence, in squarings: three products and a sum.
pub(crate) const LUCAS_STEP_COST: u64 = 4;
/// With fewer ones than one in so many bits, a multiplier that takes a product of its own is cheap.
const SPARSE: usize = 256;

/// What is raised to a power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Base {
    Integer(u32),
    /// A root α of x² − Px + 1 for this P. The trace of α^m is the Lucas number V(m).
    Lucas(u32),
}

impl Base {
    /// The integer itself, or P.
    pub(crate) fn parameter(self) -> u32 {
        let (Self::Integer(parameter) | Self::Lucas(parameter)) = self;
        parameter
    }

    /// The base as an element of its ring, modulo a number of so many `bits`.
    pub(crate) fn element(self, bits: u64) -> UBig {
        match self {
            Self::Integer(base) => base.into(),
            Self::Lucas(p) => pack([p.into(), UBig::ONE], bits),
        }
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(base) => write!(f, "base {base}"),
            Self::Lucas(p) => write!(f, "the Lucas sequence with P = {p}"),
        }
    }
}

/// The pair (U(m + 1), U(m)) that stands for α^m, as one number. The identity becomes 1.
pub(crate) fn pack([next, term]: [UBig; 2], bits: u64) -> UBig {
    next + (term << bits as usize)
}

/// The inverse of [`pack`].
pub(crate) fn unpack(element: &UBig, bits: u64) -> [UBig; 2] {
    element.clone().split_bits(bits as usize).into()
}

/// `base`^`exponent` modulo `modulus`, for an exponent of at least 2.
#[derive(Debug)]
pub(crate) struct Power {
    pub(crate) modulus: Modulus,
    pub(crate) base: Base,
    pub(crate) exponent: UBig,
}

impl Power {
    /// One for each bit of the exponent below its first.
    pub(crate) fn iterations(&self) -> u64 {
        self.exponent.bit_len() as u64 - 1
    }

    pub(crate) fn workload(&self, engine: Option<Engine>) -> Workload {
        let (base, small) = (self.base, u8::try_from(self.base.parameter()));
        let is_sparse = || self.exponent.count_ones() * SPARSE < self.exponent.bit_len();
        let (cost, max_multiplier) = match base {
            Base::Lucas(_) => (LUCAS_STEP_COST, small.unwrap_or(2)),
            Base::Integer(_) => (1, small.ok().filter(|_| !is_sparse()).unwrap_or(1)),
        };
        let (modulus, iterations) = (self.modulus.clone(), cost * self.iterations());
        Workload { modulus, iterations, operands: Operands::Random, engine, base, max_multiplier }
    }

    /// The sum of the exponent's blocks of `length` bits, as far as the chain has taken them at
    /// `iteration`, the end of a block. The exponent's first bit is in none.
    pub(crate) fn sum_of_blocks(&self, iteration: u64, length: u64) -> UBig {
        let (words, top) = (self.exponent.as_words(), self.iterations() as usize);
        let block = |low: usize| {
            let high = top.min(low + length as usize);
            let around = UBig::from_words(&words[low / 64..high.div_ceil(64)]);
            (around >> (low % 64)).split_bits(high - low).0
        };
        (top - iteration as usize..top).step_by(length as usize).map(block).sum()
    }
}

/// These bits of an exponent, the highest first.
pub(crate) fn bits_of(exponent: &UBig, bits: Range<usize>) -> Vec<bool> {
    bits.rev().map(|bit| exponent.bit(bit)).collect()
}
