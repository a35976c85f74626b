//! From coefficients to residues and back, written once for SIMD lanes and GPU threads.
//!
//! Primes are below 2^31. Each function reads its constants in the order in which [`Table::new`]
//! writes them, so a kernel serves any primes and any modulus.

use residuum_lanes::{I64Lanes, Lanes, Number, Scalar, U32Lanes};
use residuum_word::value::{Source, Value};
use residuum_word::{Barrett, Multiplier, OneLimb, Wide};

use crate::field::Field;

/// Garner's method takes time as the square of this, and beyond it a product of integers is faster.
pub(super) const MOST_PRIMES: usize = 16;

/// The low 32-bit words of a coefficient that hold its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Form {
    pub words: usize,
    pub is_signed: bool,
}

/// What becomes of a coefficient of the product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Finish {
    Signed,
    Modulo(u64),
}

impl Finish {
    /// The words of the modulus, or 0.
    pub fn words(self) -> usize {
        match self {
            Self::Signed => 0,
            Self::Modulo(modulus) => 1 + usize::from(modulus >> 32 != 0),
        }
    }
}

pub(super) struct Table {
    /// In ascending order, so that each of Garner's digits is reduced modulo the later primes.
    pub primes: Vec<u32>,
    pub forms: [Form; 2],
    pub finish: Finish,
    /// Those of [`join`], and then those of [`split`].
    pub constants: Vec<u32>,
    /// For each prime and operand, where the constants of [`split`] begin.
    pub starts: Vec<[usize; 2]>,
}

impl Table {
    pub fn new(primes: Vec<u32>, forms: [Form; 2], finish: Finish) -> Self {
        let prepared =
            |factor: u128, q: u32| [factor as u32, ((factor << 32) / u128::from(q)) as u32];
        // With P the primes' product, (P − 1)/2 is (q − 1)/2 modulo each, and those are also its digits.
        let biases =
            Vec::from_iter(primes.iter().map(|q| if finish == Finish::Signed { q / 2 } else { 0 }));
        let mut constants = Vec::new();
        for (index, &q) in primes.iter().enumerate() {
            let inverse =
                |&earlier: &u32| prepared(Field { q: q.into() }.inverse(earlier.into()), q);
            constants.extend([q, biases[index]]);
            constants.extend(primes[..index].iter().flat_map(inverse));
        }
        let radices = Vec::from_iter(primes.iter().rev().skip(1).copied());
        constants.extend(&radices);
        match (finish, finish.words()) {
            (Finish::Modulo(modulus), 1) => push_modulus::<1>(&mut constants, modulus),
            (Finish::Modulo(modulus), _) => push_modulus::<2>(&mut constants, modulus),
            (Finish::Signed, _) => {
                let mut bias = vec![0; primes.len()];
                evaluate::<Scalar>(&mut radices.iter(), &biases, &mut bias);
                constants.extend(bias);
            }
        }

        let mut push_split = |q: u32, Form { words, is_signed }| {
            let (field, start) = (Field { q: q.into() }, constants.len());
            let power = |bits: usize| field.pow(2, bits as u128);
            // Flipping the sign bit adds its weight, and leaves a number that is not negative.
            let excess = if is_signed { power(32 * words - 1) } else { 0 };
            constants.extend([q, field.sub(0, excess) as u32]);
            for word in 0..words {
                constants.push(u32::from(is_signed && word == words - 1) << 31);
                constants.extend(prepared(power(32 * word), q));
            }
            start
        };
        let starts = primes.iter().map(|&q| forms.map(|form| push_split(q, form))).collect();
        Self { primes, forms, finish, constants, starts }
    }

    pub fn is_for(&self, primes: &[u32], forms: [Form; 2], finish: Finish) -> bool {
        (&self.primes[..], self.forms, self.finish) == (primes, forms, finish)
    }
}

fn push_modulus<const N: usize>(constants: &mut Vec<u32>, modulus: u64) {
    let (start, ring) = (constants.len(), Barrett::new(Wide::constant(Scalar, modulus.into())));
    constants.resize(start + Barrett::<Scalar, N>::LIMBS, 0);
    Barrett::<Scalar, N>::write(Scalar, ring, &mut constants[start..].iter_mut());
}

/// [0, 2q) to [0, q).
#[inline(always)]
fn lowered<L: Lanes>(x: L::U32, q: L::U32) -> L::U32 {
    x.min(x.minus(q))
}

/// Any `x` times the next factor, in [0, q).
#[inline(always)]
fn scaled<L: Lanes>(lanes: L, constants: &mut impl Source<L>, x: L::U32, q: L::U32) -> L::U32 {
    let [multiple, product] = OneLimb(lanes).shoup_terms(x, constants.long(), q);
    lowered::<L>(product.minus(multiple), q)
}

/// The residue of the coefficient that has these `words`.
#[inline(always)]
pub(super) fn split<L: Lanes>(
    lanes: L,
    constants: &mut impl Source<L>,
    words: usize,
    word: impl Fn(usize) -> L::U32,
) -> L::U32 {
    let [q, mut sum] = constants.long();
    for place in 0..words {
        let unsigned = word(place) ^ constants.limb();
        sum = lowered::<L>(sum.plus(scaled(lanes, constants, unsigned, q)), q);
    }
    sum
}

/// Puts the coefficient that has these `residues` in `words`, whose others must be zero: a word for
/// each prime, in two's complement, if the modulus has `N` = 0 words, and else its remainder.
/// The residues are spoilt.
#[inline(always)]
pub(super) fn join<L: Lanes, const N: usize>(
    lanes: L,
    constants: &mut impl Source<L>,
    residues: &mut [L::U32],
    words: &mut [L::U32; MOST_PRIMES],
) {
    for index in 0..residues.len() {
        let [q, bias] = constants.long();
        let mut digit = lowered::<L>(residues[index].plus(bias), q);
        for earlier in 0..index {
            digit = scaled(lanes, constants, digit.plus(q).minus(residues[earlier]), q);
        }
        residues[index] = digit;
    }
    evaluate::<L>(constants, residues, words);
    if const { N == 0 } {
        let mut borrow = lanes.i64(0);
        for place in 0..residues.len() {
            let difference = words[place].widen().minus(constants.limb().widen()).minus(borrow);
            words[place] = difference.low();
            borrow = difference.shift_right_unsigned(lanes.u32(63));
        }
    } else {
        // A sum of under 2^32 products of residues is below R²·n, so its third part is reduced.
        let ring = Barrett::<Scalar, N>::read(lanes, constants);
        let mut remainder = Wide::from_limbs(lanes, &words[2 * N..3 * N]);
        if residues.len() > N {
            remainder = ring.reduce([Wide::from_limbs(lanes, &words[N..2 * N]), remainder]);
        }
        remainder = ring.reduce([Wide::from_limbs(lanes, &words[..N]), remainder]);
        words[..N].copy_from_slice(&remainder.limbs);
    }
}

/// The words of d₀ + p₀·(d₁ + p₁·(d₂ + …)), one for each digit. The constants are the p, from the last.
#[inline(always)]
fn evaluate<L: Lanes>(constants: &mut impl Source<L>, digits: &[L::U32], words: &mut [L::U32]) {
    let last = digits.len() - 1;
    words[0] = digits[last];
    for len in 1..digits.len() {
        let (radix, mut carry) = (constants.limb(), digits[last - len]);
        for place in 0..len {
            let sum = words[place].mul_wide(radix).plus(carry.widen());
            (words[place], carry) = (sum.low(), sum.high());
        }
        words[len] = carry;
    }
}

/// Word `place` of a coefficient that [`join`] has made from so many `primes`.
#[inline(always)]
pub(super) fn word_at<L: Lanes, const N: usize>(
    lanes: L,
    words: &[L::U32; MOST_PRIMES],
    primes: usize,
    place: usize,
) -> L::U32 {
    match N {
        0 if place < primes => words[place],
        0 => lanes.u32(0).minus(words[primes - 1].shift_right(lanes.u32(31))),
        _ if place < N => words[place],
        _ => lanes.u32(0),
    }
}
