//! The weights, each as a row's share times a column's.
//!
//! Phases add: the word at index r + c has the phase of r plus that of c, less N if that is too
//! large, and then half the product of their weights. The columns' shares also take in every
//! constant factor that the transform leaves, and in FP64 the worth of their words within a run.

use crate::arithmetic::channel::float;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES};
use crate::arithmetic::precise::power_of_two;

/// What [`crate::arithmetic::carry::Weight`] holds in lanes. Channels that the engine lacks have zeros.
#[derive(Clone, Copy, Debug, Default)]
pub struct WeightFactor {
    /// As the bits of the engine's format.
    pub float: i64,
    /// For each prime, the value and its Shoup quotient.
    pub primes: [[u32; 2]; MAX_PRIMES],
}

/// Whether a share serves to weight digits or to unweight coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Inverse,
}

pub struct Weights<'a> {
    encoding: &'a Encoding,
    /// For each prime and direction: the root of two, and the columns' constant factor.
    primes: Vec<[[u32; 2]; 2]>,
}

impl<'a> Weights<'a> {
    pub fn new(encoding: &'a Encoding) -> Self {
        let primes = encoding.fields.iter().map(|&field| {
            let root = field.root_of_two(encoding.words);
            // A leaf's product loses 2^32, the tree gains N/leaf, and the Chinese remainder step wants
            // residues over the other primes.
            let others = encoding.fields.iter().filter(|&&other| other != field);
            let gain = others.fold(encoding.words / encoding.leaf as u32, |gain, other| {
                field.mul(gain, other.prime)
            });
            let inverse_factor = field.mul(field.pow(2, 32), field.inverse(gain));
            // Digits come doubled, and lose 2^32 as well unless floats reduce them.
            let factor =
                if encoding.engine.has_float() { field.inverse(2) } else { field.pow(2, 31) };
            [[root, factor], [field.inverse(root), inverse_factor]]
        });
        Self { encoding, primes: primes.collect() }
    }

    /// The share of the row that starts at `word`.
    pub fn row(&self, word: u32, direction: Direction) -> WeightFactor {
        self.share(word, direction, false)
    }

    /// The share of the column that lies `offset` words after its row's start, in a run from `first`
    /// on. The second row of a pair counts as more columns, from N/2 on.
    pub fn column(&self, first: u32, offset: u32, direction: Direction) -> WeightFactor {
        let mut share = self.share(offset, direction, true);
        if self.encoding.engine.needs_fp64() {
            let exponent =
                ((self.encoding.start(offset) - self.encoding.start(first)) << 52) as i64;
            share.float += if direction == Direction::Forward { -exponent } else { exponent };
        }
        share
    }

    /// The bit of that run at which the column's word starts if it is [early](crate::arithmetic::carry::BitOffset),
    /// and the least phase of a row that makes it so.
    pub fn bit_offset(&self, first: u32, offset: u32) -> [u32; 2] {
        let encoding = self.encoding;
        let bit = encoding.start(offset) - encoding.start(first);
        [(bit as u32).wrapping_sub(1), encoding.words - encoding.phase(offset)]
    }

    fn share(&self, word: u32, direction: Direction, is_column: bool) -> WeightFactor {
        let Encoding { engine, words, ref fields, .. } = *self.encoding;
        let (mut share, phase) = (WeightFactor::default(), self.encoding.phase(word));
        if engine.has_float() {
            let (sign, divisor) = match direction {
                Direction::Forward => (1, 1),
                Direction::Inverse => (-1, words / (2 * float::LEAF as u32)),
            };
            let divisor = if is_column { divisor } else { 1 };
            share.float = engine.encode(power_of_two(sign * i64::from(phase), words, divisor));
        }
        for ((entry, field), constants) in share.primes.iter_mut().zip(fields).zip(&self.primes) {
            let [root, factor] = constants[direction as usize];
            let value = field.mul(field.pow(root, phase), if is_column { factor } else { 1 });
            *entry = [value, field.quotient(value)];
        }
        share
    }
}
