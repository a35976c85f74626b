//! The IBDWT's weights, each as a row's factor times a column's.
//!
//! Phases add: the word at index r + c has the phase of r plus that of c, less N if that is too
//! large, and then half the product of their weights. The columns' factors also take in every
//! constant that the transform leaves, and in FP64 the worth of their words within a run. The
//! powers of a [form](crate::arithmetic::form)'s ρ simply multiply.

use residuum_lanes::Number;

use crate::arithmetic::carry::hybrid32;
use crate::arithmetic::channel::float;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES};
use crate::arithmetic::engine::Precision;
use crate::arithmetic::precise::{Precise, RootPowers, logarithm};

/// What [`crate::arithmetic::carry::Weight`] holds in lanes. Channels that the engine lacks have
/// zeros.
#[derive(Clone, Copy, Debug, Default)]
pub struct WeightFactor {
    /// As the bits of the engine's format.
    pub float: i64,
    /// For each prime, the value and its Shoup quotient.
    pub primes: [[u32; 2]; MAX_PRIMES],
}

/// Whether a factor serves to weight digits or to unweight coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Inverse,
}

pub struct Weights<'a> {
    encoding: &'a Encoding,
    /// For each direction: the powers of the roots of the radix and of ρ, and the columns' constant factor.
    floats: [([RootPowers; 2], Precise); 2],
    /// For each prime and direction: their roots, and the columns' constant factor.
    primes: Vec<[[u32; 3]; 2]>,
}

impl<'a> Weights<'a> {
    pub fn new(encoding: &'a Encoding) -> Self {
        let form = encoding.modulus;
        let primes = encoding.fields.iter().map(|&field| {
            let [root, ratio] = encoding.radicands(field).map(|it| field.root(it, encoding.words));
            // A leaf's product loses 2^32, the transform gains N/leaf, and the Chinese remainder
            // step wants residues over the other primes.
            let others = encoding.fields.iter().filter(|&&other| other != field);
            let gain = others.fold(encoding.words / encoding.leaf as u32, |gain, other| {
                field.mul(gain, other.prime)
            });
            let inverse_factor =
                field.mul(field.reduce(u64::from(form.k) << 32), field.inverse(gain));
            // Digits come doubled, and lose 2^32 as well unless FP64 reduces them.
            let factor =
                if encoding.engine.needs_fp64() { field.inverse(2) } else { field.pow(2, 31) };
            [[root, ratio, factor], [field.inverse(root), field.inverse(ratio), inverse_factor]]
        });
        let [radix, scale, c, k] =
            [form.radix, form.scale(), form.c.unsigned_abs().into(), form.k.into()].map(logarithm);
        let logarithms = [radix, scale.plus(c).minus(k)];
        let powers = |logarithm: Precise| RootPowers::new(logarithm, encoding.words);
        // The inverse transform of floats leaves a gain, which the columns' factors divide out.
        let gain = f64::from((encoding.words / (2 * float::LEAF as u32)).max(1));
        let inverse_factor = Precise::from(f64::from(form.k)).over(gain.into());
        let floats = [
            (logarithms.map(powers), 1.0.into()),
            (logarithms.map(|it| powers(-it)), inverse_factor),
        ];
        Self { encoding, floats, primes: primes.collect() }
    }

    /// The factor of the row that starts at `word`.
    pub fn row(&self, word: u32, direction: Direction) -> WeightFactor {
        self.factor(word, direction, false)
    }

    /// The factor of the column that lies `offset` words after its row's start, in a run from
    /// `first` on. The second row of a pair counts as more columns, from N/2 on.
    pub fn column(&self, first: u32, offset: u32, direction: Direction) -> WeightFactor {
        let mut factor = self.factor(offset, direction, true);
        if self.encoding.engine.needs_fp64() && self.encoding.modulus.radix == 2 {
            let exponent = i64::from(self.bit_in_run(first, offset)) << 52;
            factor.float += if direction == Direction::Forward { -exponent } else { exponent };
        }
        factor
    }

    /// The bit of the run from `first` on at which the word of the column at `offset` starts if it
    /// is [early](crate::arithmetic::carry::BitOffset), and the least phase of a row that makes it
    /// so.
    pub fn bit_offset(&self, first: u32, offset: u32) -> [u32; 2] {
        let room = self.encoding.words - self.encoding.phase(offset);
        [self.bit_in_run(first, offset).wrapping_sub(1), room]
    }

    fn bit_in_run(&self, first: u32, offset: u32) -> u32 {
        (self.encoding.start(offset) - self.encoding.start(first)) as u32
    }

    fn factor(&self, word: u32, direction: Direction, is_column: bool) -> WeightFactor {
        let Encoding { engine, ref fields, .. } = *self.encoding;
        let (mut factor, phase) = (WeightFactor::default(), self.encoding.phase(word));
        if engine.has_float() {
            let ([radix, ratio], constant) = &self.floats[direction as usize];
            let constant = if is_column { *constant } else { 1.0.into() };
            let mut root = ratio.times(radix.times(constant, phase), word).high;
            if is_column && engine.precision() == Some(Precision::Single) {
                root *= hybrid32::column_scale(self.encoding, direction);
            }
            factor.float = engine.encode(root);
        }
        for ((entry, field), constants) in factor.primes.iter_mut().zip(fields).zip(&self.primes) {
            let [root, ratio, constant] = constants[direction as usize];
            let power = field
                .mul(field.pow(root, phase), if ratio == 1 { 1 } else { field.pow(ratio, word) });
            let value = field.mul(power, if is_column { constant } else { 1 });
            *entry = [value, field.quotient(value)];
        }
        factor
    }
}
