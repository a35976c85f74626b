//! The length of a product's transforms, and their primes.

use std::collections::HashMap;

use residuum_lanes::simd::Level;
use residuum_word::is_prime;

use super::Coefficients;
use super::crt::{Finish, MOST_PRIMES};

/// The least power of two in a length, which fills the registers of any instruction set.
const LEAST_POWER: usize = 256;
/// A block of a long operand is this many times the short one, so little of it overlaps the next.
const BLOCK_RATIO: usize = 8;
const LEAST_BLOCK: usize = 4096;
/// Covers the rounding of sums of logarithms.
const MARGIN_BITS: f64 = 1e-6;

/// What each prime costs at any length.
const START_WORK: f64 = 2000.0;

/// A cyclic convolution of `length` gives all but the first `overlap` of its terms as a linear one
/// would. So a long operand can go in overlapping blocks, each against one transform of the short one.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub length: usize,
    pub overlap: usize,
    /// The modulus, if it is itself a prime for this length.
    pub own_prime: Option<u32>,
}

impl Shape {
    /// `prime` is the modulus, if it is a prime that the transforms can take.
    pub fn of([long, short]: &[Coefficients; 2], prime: Option<u32>, takes_blocks: bool) -> Self {
        let own_prime = |length: usize| prime.filter(|&q| q as usize % length == 1);
        let terms = long.product_terms(short);
        // Other odd factors have no codelets of their own.
        let with_factor = |odd| odd * terms.div_ceil(odd).next_power_of_two().max(LEAST_POWER);
        // One prime at up to twice the length is less work than two.
        let lengths = [1, 3, 5].map(with_factor).into_iter();
        let work = |&length: &usize| length * (1 + usize::from(own_prime(length).is_none()));
        let whole = lengths.min_by_key(work).unwrap_or_default();
        match (BLOCK_RATIO * short.terms()).next_power_of_two().max(LEAST_BLOCK) {
            length if takes_blocks && whole > 2 * length => {
                Self { length, overlap: short.terms() - 1, own_prime: own_prime(length) }
            }
            _ => Self { length: whole, overlap: 0, own_prime: own_prime(whole) },
        }
    }

    /// A processor's work, in the unit of the transforms in FP64. The factors were measured on Zen 5.
    pub fn work(self, operands: &[Coefficients; 2], level: Level) -> f64 {
        let ([long, short], Self { length, overlap, own_prime }) = (operands, self);
        let primes = (long.product_bits(short) - 1).div_ceil(31).max(1) as f64;
        // Conversions and Garner's method count as further levels.
        let (primes, levels) =
            if own_prime.is_some() { (1.0, -1.0) } else { (primes, 2.0 + primes) };
        let blocks = long.product_terms(short).div_ceil(length - overlap);
        let points = (2 * blocks + usize::from(!long.is(short))) as f64 * length as f64;
        let each = if level.width() >= 8 { 0.7 } else { 0.95 };

        primes * (each * points * (f64::from(length.ilog2()) + levels) + START_WORK)
    }
}

#[derive(Default)]
pub(super) struct Primes {
    /// For each length, its greatest primes below 2^30 and below 2^31. The narrower are faster.
    lists: HashMap<usize, [Vec<u32>; 2]>,
    /// The last modulus that was tested, and whether it is prime.
    tested: (u64, bool),
}

impl Primes {
    /// The modulus, if it is a prime that suits some length.
    pub fn modulus(&mut self, finish: Finish) -> Option<u32> {
        let Finish::Modulo(q @ ..0x8000_0000) = finish else { return None };
        if self.tested.0 != q {
            self.tested = (q, q % LEAST_POWER as u64 == 1 && is_prime(q.into()));
        }
        self.tested.1.then_some(q as u32)
    }
    /// The fewest primes whose product tells the result's coefficients apart, in ascending order.
    pub fn choose(
        &mut self,
        Shape { length, own_prime, .. }: Shape,
        [long, short]: &[Coefficients; 2],
        finish: Finish,
    ) -> Option<Vec<u32>> {
        if let Some(q) = own_prime {
            return Some(vec![q]);
        }
        let bits = long.bits() + short.bits() + u64::from(finish == Finish::Signed);
        let needed = bits as f64 + (short.terms() as f64).log2() + MARGIN_BITS;
        let below = |bits: u32| {
            let candidates = (1..=((1 << bits) - 2) / length as u64).rev();
            let primes = candidates.map(|k| k * length as u64 + 1).filter(|&q| is_prime(q.into()));
            primes.take(MOST_PRIMES).map(|q| q as u32).collect()
        };
        let enough = |primes: &Vec<u32>| {
            let mut held = 0.0;
            let last = primes.iter().position(|&q| {
                held += f64::from(q).log2();
                held > needed
            })?;
            Some(Vec::from_iter(primes[..=last].iter().rev().copied()))
        };
        let lists = self.lists.entry(length).or_insert_with(|| [30, 31].map(below));
        lists.iter().filter_map(enough).min_by_key(Vec::len)
    }
}
