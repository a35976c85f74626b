//! A ring modulo any odd M, by Montgomery's reduction with R = 2^p − 1 (McLaughlin, 2004).
//!
//! With m = −a·b/M modulo R, the sum a·b + m·M is R·t for a t ≡ a·b/R that is about as large as M.
//! Modulo 2^p + 1 that sum is −2t, which is small enough to be its own balanced digits. So a slot
//! holds x·(−R/2) for x, and a product takes three steps of M's own length:
//!
//! 1. a·b, cyclic;
//! 2. m from that and the kept transform of −1/M, cyclic;
//! 3. a·b + m·M, negacyclic, with M's transform kept and the sum taken before the inverse one.
//!
//! A squaring is thus seven transforms, where a Mersenne number's is two. Both kinds cut a number into
//! the same words with the same weights, so a carry step can end one kind and begin the other.
//! [Paired](DigitBackend) back ends take these steps; this module converts, and bounds the numbers.

use std::sync::Arc;

use dashu_int::ops::{BitTest, RemEuclid};
use dashu_int::{IBig, UBig};
use residuum_word::is_prime;

use super::digits::{Converter, centred};
use super::host::{Host, OpenArithmetic};
use crate::arithmetic::encoding::{Encoding, MIN_BITS};
use crate::arithmetic::form::Form;
use crate::backend::{Backend, DigitBackend, Instruction, Outcome, Product};
use crate::error::Error;

/// The bits of R beyond M's. A product is below 2M in size, times its multiplier of up to 32 bits.
/// A number beyond [`MOST_TERMS`] times 2M is reduced at once. So a factor of two terms is below
/// 2^26·M, and a·b/R below M/2^12.
const SPARE_BITS: u64 = 64;
const MOST_TERMS: u64 = 1 << 24;

/// The least p that fills a length which every device has. A smaller M is replaced by a multiple.
const LEAST_EXPONENT: u64 = MIN_BITS << 10;

/// The time of a squaring, in those of the negacyclic transform.
pub const SQUARINGS: f64 = 3.8;

/// The slots before the caller's: M, −1/M, m, and the residue of 1.
pub const OWN_SLOTS: usize = 4;
pub const MODULUS: usize = 0;
pub const INVERSE: usize = 1;
pub const QUOTIENT: usize = 2;
const ONE: usize = 3;

/// The transforms that a paired back end holds beyond another's: the constants' and the factors'.
pub const TRANSFORMS: u64 = 4;

/// The places of a paired back end's two transforms.
pub const NEGACYCLIC: usize = 0;
pub const CYCLIC: usize = 1;

/// The most inner instructions for one of the caller's.
pub const EXPANSION: usize = 2;

/// The constants of one modulus.
pub struct Reduction {
    /// p.
    pub exponent: u64,
    /// M.
    pub modulus: UBig,
    /// −1/M modulo R.
    inverse: UBig,
    open: Option<OpenArithmetic>,
}

impl Reduction {
    pub fn new(value: &UBig, open: Option<OpenArithmetic>) -> Self {
        let bits = value.bit_len() as u64;
        // 3 divides no R, and has less than 8/5 bits.
        let threes = (LEAST_EXPONENT - SPARE_BITS).saturating_sub(bits) * 5 / 8;
        let modulus = value * UBig::from(3_u8).pow(threes as usize);
        let made = Self::exponents(bits).find_map(|exponent| {
            let radix = UBig::ones(exponent as usize);
            let (gcd, inverse) = Host::new(open).gcd_with_cofactor(&modulus, &radix);
            gcd.is_one().then(|| (exponent, radix - inverse))
        });
        let (exponent, inverse) = made.expect("no two R have a common factor, so M meets only few");
        Self { exponent, modulus, inverse, open }
    }

    /// The p to try for a modulus of so many `bits`. They are primes, so that R has no small factor.
    pub fn exponents(bits: u64) -> impl Iterator<Item = u64> {
        ((bits + SPARE_BITS).max(LEAST_EXPONENT)..).filter(|&exponent| is_prime(exponent.into()))
    }

    /// The residue that a slot holds for `value`.
    fn held(&self, value: UBig) -> IBig {
        let scaled = (&value << self.exponent as usize) - value;
        let twice = centred(Host::new(self.open).div_rem(&scaled, &self.modulus).1, &self.modulus);
        -(if twice.bit(0) { twice + &self.modulus } else { twice } >> 1)
    }

    /// The inverse of [`held`](Self::held).
    fn value(&self, held: IBig) -> UBig {
        let (held, radix): (UBig, _) =
            (held.rem_euclid(self.modulus.as_ibig()), Form::mersenne(self.exponent));
        if held.is_zero() {
            return held;
        }
        let host = &mut Host::new(self.open);
        let quotient = radix.reduce(host.multiply(&held, &self.inverse));
        let multiple = host.multiply(&quotient, &self.modulus) + held;
        let over_radix = (multiple >> self.exponent as usize) + 1_u8;
        (IBig::from(over_radix) * -2_i8).rem_euclid(self.modulus.as_ibig())
    }
}

pub struct Montgomery {
    inner: Box<dyn DigitBackend>,
    converter: Converter,
    reduction: Arc<Reduction>,
    /// For each inner slot, how many products or written values its number is a sum of.
    terms: Vec<u64>,
}

impl Montgomery {
    /// `inner` is paired, and has no slots yet.
    pub fn open(
        mut inner: Box<dyn DigitBackend>,
        encoding: &Encoding,
        reduction: &Arc<Reduction>,
        batch: usize,
    ) -> Result<Self, Error> {
        (0..OWN_SLOTS).try_for_each(|_| inner.add_slot())?;
        let mut converter = Converter::new(encoding, reduction.open);
        let radix = UBig::ones(reduction.exponent as usize);
        for (slot, value) in [
            (MODULUS, reduction.modulus.clone().into()),
            (INVERSE, centred(reduction.inverse.clone(), &radix)),
            (ONE, reduction.held(UBig::ONE)),
        ] {
            let digits = converter.digits(value, 0);
            (0..batch).try_for_each(|member| inner.write_digits(slot, member, &digits))?;
        }
        inner.keep_constants()?;
        Ok(Self { inner, converter, reduction: Arc::clone(reduction), terms: vec![1; OWN_SLOTS] })
    }

    /// Adds an instruction on inner slots, and a product by 1 if its result could be too large.
    fn push(&mut self, instruction: Instruction, list: &mut Vec<Instruction>) {
        list.push(instruction);
        let (to, terms) = match instruction {
            Instruction::Product(Product { to, multiplier, .. }) => (to, multiplier.max(1).into()),
            Instruction::Sum { to, a, b, .. } => (to, self.terms[a] + self.terms[b]),
            Instruction::Copy { to, from } => (to, self.terms[from]),
            Instruction::Transform { .. } | Instruction::Table(_) => return,
        };
        self.terms[to] = terms;
        if terms > MOST_TERMS {
            let product = Product { right: Some(ONE.into()), ..Product::square(to, to) };
            self.push(Instruction::Product(product), list);
        }
    }
}

/// The inner slot of a caller's.
fn inner(slot: usize) -> usize {
    OWN_SLOTS + slot
}

/// A caller's instruction, on the inner slots.
fn moved(instruction: Instruction) -> Instruction {
    match instruction {
        Instruction::Product(product @ Product { to, left, right, .. }) => {
            let (left, right) = (left.map(inner), right.map(|right| right.map(inner)));
            Instruction::Product(Product { to: inner(to), left, right, ..product })
        }
        Instruction::Sum { to, a, sign, b } => {
            Instruction::Sum { to: inner(to), a: inner(a), sign, b: inner(b) }
        }
        Instruction::Copy { to, from } => Instruction::Copy { to: inner(to), from: inner(from) },
        Instruction::Transform { slot } => Instruction::Transform { slot: inner(slot) },
        Instruction::Table(_) => unreachable!("Montgomery's method has no table"),
    }
}

impl Backend for Montgomery {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.inner.add_slot()?;
        self.terms.push(1);
        Ok(())
    }

    fn write(&mut self, slot: usize, member: usize, limbs: &[u64]) -> Result<(), Error> {
        let digits = self.converter.digits(self.reduction.held(UBig::from_words(limbs)), 0);
        self.inner.write_digits(inner(slot), member, &digits)
    }

    fn read(&mut self, slot: usize, member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let held = self.converter.value(&self.inner.read_digits(inner(slot), member)?);
        self.reduction.value(held).as_words().clone_into(limbs);
        Ok(())
    }

    fn run(&mut self, list: &[Instruction], outputs: &[usize]) -> Result<Outcome, Error> {
        let mut expanded = Vec::with_capacity(list.len());
        list.iter().for_each(|&instruction| self.push(moved(instruction), &mut expanded));
        self.inner.run(&expanded, &Vec::from_iter(outputs.iter().copied().map(inner)))
    }

    /// A squaring runs them all.
    fn kernels(&self) -> [Vec<String>; 2] {
        let all = self.inner.kernels().concat();
        [all.clone(), all]
    }
}
