//! A ring modulo any odd M, by Montgomery's reduction with R = 2^p − 1 (McLaughlin, 2004).
//!
//! With m = −a·b/M modulo R, the sum a·b + m·M is R·t for a t ≡ a·b/R that is about as large as M.
//! Modulo 2^p + 1 that sum is −2t, which is small enough to be its own balanced digits. So a product
//! takes two cyclic and two negacyclic ones of M's own length, and a slot holds x·(−R/2) for x.
//!
//! The two transforms cut a number into the same words. Each residue lies in a slot of both, and
//! goes from one to the other as a copy of its digits.

use std::sync::Arc;

use dashu_int::ops::{BitTest, RemEuclid};
use dashu_int::{IBig, UBig};
use residuum_word::is_prime;

use super::digits::{Converter, centred};
use super::host::{Host, OpenArithmetic};
use crate::arithmetic::encoding::{Encoding, MIN_BITS};
use crate::arithmetic::form::Form;
use crate::backend::{
    Backend, DigitBackend, Instruction, MAX_LIST, Operand, Outcome, Product, Sign,
};
use crate::error::Error;

/// The bits of R beyond M's. A product is below 2M in size, so a factor of two sums of
/// [`MOST_TERMS`] is below 2^12·M, and with a multiplier of 32 bits a·b/R is below M/2^7.
const SPARE_BITS: u64 = 64;
const MOST_TERMS: u32 = 1 << 10;

/// The least p that fills a length which every device has. A smaller M is replaced by a multiple.
const LEAST_EXPONENT: u64 = MIN_BITS << 10;

/// The time of a squaring, in those of the negacyclic transform.
pub const SQUARINGS: f64 = 4.8;

/// The pairs of inner slots before the caller's: the constants, m, and the residue of 1.
pub const OWN_PAIRS: usize = 3;
const NEGACYCLIC: usize = 0;
const CYCLIC: usize = 1;
const MODULUS: usize = NEGACYCLIC;
const INVERSE: usize = CYCLIC;
const QUOTIENT: usize = 2;
const ONE: usize = 4;

/// The most inner instructions for one of the caller's.
const EXPANSION: usize = 16;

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
    /// Its even slots are modulo 2^p + 1, and its odd ones modulo 2^p − 1.
    inner: Box<dyn DigitBackend>,
    converter: Converter,
    reduction: Arc<Reduction>,
    /// For each of the caller's slots, how many products or written values its number is a sum of.
    terms: Vec<u32>,
}

/// The first of the two inner slots of a caller's.
fn pair(slot: usize) -> usize {
    2 * (OWN_PAIRS + slot)
}

impl Montgomery {
    pub fn open(
        mut inner: Box<dyn DigitBackend>,
        encoding: &Encoding,
        reduction: &Arc<Reduction>,
        batch: usize,
    ) -> Result<Self, Error> {
        (0..2 * OWN_PAIRS).try_for_each(|_| inner.add_slot())?;
        let mut converter = Converter::new(encoding, reduction.open);
        let radix = UBig::ones(reduction.exponent as usize);
        for (slots, value) in [
            (&[MODULUS][..], reduction.modulus.clone().into()),
            (&[INVERSE], centred(reduction.inverse.clone(), &radix)),
            (&[ONE + NEGACYCLIC, ONE + CYCLIC], reduction.held(UBig::ONE)),
        ] {
            let digits = converter.digits(value, 0);
            for &slot in slots {
                (0..batch).try_for_each(|member| inner.write_digits(slot, member, &digits))?;
            }
        }
        Ok(Self { inner, converter, reduction: Arc::clone(reduction), terms: Vec::new() })
    }

    /// Adds the inner instructions of one of the caller's.
    fn expand(&mut self, instruction: Instruction, list: &mut Vec<Instruction>) {
        match instruction {
            Instruction::Product(product @ Product { to, left, right, .. }) => {
                let (left, right) = (left.map(pair), right.map(|right| right.map(pair)));
                multiply(Product { to: pair(to), left, right, ..product }, list);
                self.terms[to] = 1;
            }
            Instruction::Sum { to, a, sign, b } => {
                add(pair(to), pair(a), sign, pair(b), list);
                self.terms[to] = self.terms[a] + self.terms[b];
                if self.terms[to] > MOST_TERMS {
                    let square = Product::square(pair(to), pair(to));
                    multiply(Product { right: Some(ONE.into()), ..square }, list);
                    self.terms[to] = 1;
                }
            }
            Instruction::Copy { to, from } => {
                let copy =
                    |side| Instruction::Copy { to: pair(to) + side, from: pair(from) + side };
                list.extend([NEGACYCLIC, CYCLIC].map(copy));
                self.terms[to] = self.terms[from];
            }
            Instruction::Transform { slot } => {
                list.extend(
                    [NEGACYCLIC, CYCLIC]
                        .map(|side| Instruction::Transform { slot: pair(slot) + side }),
                );
            }
            Instruction::Table(_) => unreachable!("Montgomery's method has no table"),
        }
    }
}

/// Adds the instructions of a product on pairs of slots.
fn multiply(product: Product, list: &mut Vec<Instruction>) {
    let on = |side, to| {
        let own = |factor: Operand| factor.map(|slot| slot + side);
        let (left, right) = (own(product.left), product.right.map(own));
        Instruction::Product(Product { to: to + side, left, right, ..product })
    };
    let times = |side, constant: usize| {
        let square = Product::square(QUOTIENT + side, QUOTIENT + side);
        Instruction::Product(Product { right: Some(constant.into()), ..square })
    };
    list.extend([
        on(CYCLIC, QUOTIENT),
        times(CYCLIC, INVERSE),
        Instruction::Copy { to: QUOTIENT + NEGACYCLIC, from: QUOTIENT + CYCLIC },
        times(NEGACYCLIC, MODULUS),
        on(NEGACYCLIC, product.to),
    ]);
    add(product.to, product.to, Sign::Plus, QUOTIENT, list);
}

/// Adds the instructions of a sum of the negacyclic slots of two pairs.
fn add(to: usize, a: usize, sign: Sign, b: usize, list: &mut Vec<Instruction>) {
    list.extend([
        Instruction::Sum { to: to + CYCLIC, a, sign, b },
        Instruction::Copy { to: to + NEGACYCLIC, from: to + CYCLIC },
    ]);
}

impl Backend for Montgomery {
    fn add_slot(&mut self) -> Result<(), Error> {
        // If only one of a pair finds memory, the next call goes on from there.
        while self.inner.slots() < pair(self.terms.len() + 1) {
            self.inner.add_slot()?;
        }
        self.terms.push(1);
        Ok(())
    }

    fn write(&mut self, slot: usize, member: usize, limbs: &[u64]) -> Result<(), Error> {
        let digits = self.converter.digits(self.reduction.held(UBig::from_words(limbs)), 0);
        let mut sides = [NEGACYCLIC, CYCLIC].into_iter();
        sides.try_for_each(|side| self.inner.write_digits(pair(slot) + side, member, &digits))
    }

    fn read(&mut self, slot: usize, member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let held = self.converter.value(&self.inner.read_digits(pair(slot), member)?);
        self.reduction.value(held).as_words().clone_into(limbs);
        Ok(())
    }

    fn run(&mut self, list: &[Instruction], _: &[usize]) -> Result<Outcome, Error> {
        let mut greatest = 0.0_f64;
        for part in list.chunks(MAX_LIST / EXPANSION) {
            let mut inner =
                Vec::from([MODULUS, INVERSE].map(|slot| Instruction::Transform { slot }));
            part.iter().for_each(|&instruction| self.expand(instruction, &mut inner));
            // Every result comes from a sum or a copy, and so is digits unasked.
            match self.inner.run(&inner, &[])? {
                outcome @ Outcome::Done { roundoff } if outcome.passed() => {
                    greatest = greatest.max(roundoff)
                }
                failed => return Ok(failed),
            }
        }
        Ok(Outcome::Done { roundoff: greatest })
    }

    /// A squaring runs them all.
    fn kernels(&self) -> [Vec<String>; 2] {
        let all = self.inner.kernels().concat();
        [all.clone(), all]
    }
}
