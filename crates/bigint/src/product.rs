//! Products, each by dashu, by the CPU's transform or by a GPU's, as its size calls for.

use std::borrow::Cow;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use residuum_transform::reduce;

use crate::transform::{Multiplier, Prepared, Shape};
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// An operand this many times as long as the other is multiplied in pieces.
const UNBALANCED: usize = 8;
/// The product of a piece is about this many times as long as the short operand. A longer one
/// wastes less of its transform on that operand, and fits the caches worse.
const PIECE_RATIO: usize = 6;

/// An operand of several products.
pub(crate) enum Factor<'v> {
    Plain(Cow<'v, UBig>),
    /// Held by the multiplier that transformed it. Its products are modulo 2^`wrap` − 1.
    Transformed {
        prepared: Prepared,
        on_gpu: bool,
        wrap: usize,
        bits: usize,
    },
}

impl Worker<'_, '_> {
    pub(crate) fn multiply(&mut self, a: &UBig, b: &UBig) -> Result<UBig> {
        if self.is_for_transform(a.as_words(), b.as_words()) {
            return self.multiply_limbs(a.as_words(), b.as_words());
        }
        self.count(a.bit_len() + b.bit_len())?;
        Ok(a * b)
    }

    pub(crate) fn square(&mut self, a: &UBig) -> Result<UBig> {
        self.count(2 * a.bit_len())?;
        if a.bit_len() < self.crossovers.reused_transform.max(1) {
            return Ok(a.sqr());
        }
        let on_gpu = self.gpu_shape(2 * a.bit_len())?.is_some();
        Ok(self.multiplier(on_gpu).square(a.as_words())?)
    }

    pub(crate) fn multiply_limbs(&mut self, a: &[u64], b: &[u64]) -> Result<UBig> {
        if !self.is_for_transform(a, b) {
            return self.multiply(&UBig::from_words(a), &UBig::from_words(b));
        }
        let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        if long.len() >= UNBALANCED * short.len() {
            return self.multiply_in_pieces(long, short);
        }
        let bits = (a.len() + b.len()) * LIMB_BITS;
        self.count(bits)?;
        let on_gpu = self.gpu_shape(bits)?.is_some();
        let multiplier = self.multiplier(on_gpu);
        Ok(if std::ptr::eq(a, b) { multiplier.square(a) } else { multiplier.multiply(a, b) }?)
    }

    /// Readies `value` for products with numbers of up to `other_bits`. They will be right modulo
    /// 2^w − 1, for some w of at least `wrap`.
    pub(crate) fn factor<'v>(
        &mut self,
        value: Cow<'v, UBig>,
        other_bits: usize,
        wrap: usize,
    ) -> Result<Factor<'v>> {
        let bits = value.bit_len();
        let shorter = bits.min(other_bits);
        if shorter < self.crossovers.reused_transform || wrap >= 2 * UNBALANCED * shorter {
            return Ok(Factor::Plain(value));
        }
        let (shape, on_gpu) = self.shape(wrap)?;
        self.transformed(value.as_words(), shape, on_gpu)
    }

    /// Readies `value` for whole products with numbers of up to `other_bits`.
    pub(crate) fn exact_factor<'v>(
        &mut self,
        value: Cow<'v, UBig>,
        other_bits: usize,
    ) -> Result<Factor<'v>> {
        let wrap = value.bit_len() + other_bits;
        self.factor(value, other_bits, wrap)
    }

    pub(crate) fn times(&mut self, a: &UBig, factor: &Factor) -> Result<UBig> {
        match factor {
            Factor::Plain(b) => self.multiply(a, b),
            Factor::Transformed { .. } => self.limbs_times(a.as_words(), factor),
        }
    }

    pub(crate) fn limbs_times(&mut self, a: &[u64], factor: &Factor) -> Result<UBig> {
        match *factor {
            Factor::Plain(ref b) => self.multiply(&UBig::from_words(a), b),
            Factor::Transformed { ref prepared, on_gpu, wrap, bits } => {
                self.count(a.len() * LIMB_BITS + bits)?;
                Ok(self.multiplier(on_gpu).times(&folded(a, wrap), prepared)?)
            }
        }
    }

    /// `near` − a·factor, which must be within 2^(wrap − 2) of zero for the factor's `wrap`.
    pub(crate) fn shortfall(&mut self, near: UBig, a: &UBig, factor: &Factor) -> Result<IBig> {
        let product = self.times(a, factor)?;
        let Factor::Transformed { wrap, .. } = *factor else {
            return Ok(IBig::from(near) - product);
        };
        let difference = IBig::from(reduce(&near, wrap as u64)) - product;
        let (sign, size) = difference.into_parts();
        Ok(match size.bit_len() < wrap {
            true => IBig::from_parts(sign, size),
            false => IBig::from_parts(-sign, UBig::ones(wrap) - size),
        })
    }

    /// The GPU's transform for a product of `bits`, if it should go there.
    pub(crate) fn gpu_shape(&self, bits: usize) -> Result<Option<Shape>> {
        let Some(gpu) = self.gpu.as_ref().filter(|_| bits >= self.crossovers.gpu) else {
            return Ok(None);
        };
        let shape = gpu.multiplier.shape(bits as u64);
        if gpu.is_named {
            return Ok(Some(shape?));
        }
        let on_cpu = self.cpu.shape(bits as u64).map_or(f64::INFINITY, |shape| shape.seconds());
        Ok(shape.ok().filter(|shape| shape.seconds() < on_cpu))
    }

    fn shape(&self, bits: usize) -> Result<(Shape, bool)> {
        Ok(match self.gpu_shape(bits)? {
            Some(shape) => (shape, true),
            None => (self.cpu.shape(bits as u64)?, false),
        })
    }

    fn multiplier(&mut self, on_gpu: bool) -> &mut Multiplier {
        match &mut self.gpu {
            Some(gpu) if on_gpu => &mut gpu.multiplier,
            _ => self.cpu,
        }
    }

    fn is_for_transform(&self, a: &[u64], b: &[u64]) -> bool {
        let (short, long) = (a.len().min(b.len()), a.len().max(b.len()));
        let Self { crossovers, .. } = self;
        // A long operand shares the cost of the short one's transform among its parts.
        let least =
            if long >= 2 * short { crossovers.reused_transform } else { crossovers.transform };
        short * LIMB_BITS >= least.max(1)
    }

    fn transformed(
        &mut self,
        limbs: &[u64],
        shape: Shape,
        on_gpu: bool,
    ) -> Result<Factor<'static>> {
        let (wrap, bits) = (shape.bits() as usize, limbs.len() * LIMB_BITS);
        let prepared = self.multiplier(on_gpu).prepare(shape, &folded(limbs, wrap))?;
        Ok(Factor::Transformed { prepared, on_gpu, wrap, bits })
    }

    /// Takes time in proportion to the long operand, and memory for transforms in proportion to
    /// the short one.
    fn multiply_in_pieces(&mut self, long: &[u64], short: &[u64]) -> Result<UBig> {
        let pieces = long.len().div_ceil((PIECE_RATIO - 1) * short.len());
        let piece_limbs = long.len().div_ceil(pieces);
        let bits = (piece_limbs + short.len()) * LIMB_BITS;
        let prepare = |worker: &mut Worker| {
            let (shape, on_gpu) = worker.shape(bits)?;
            worker.transformed(short, shape, on_gpu)
        };
        let multiply =
            |worker: &mut Worker, short: &Factor, piece| worker.limbs_times(piece, short);
        let products =
            self.each_with(long.chunks(piece_limbs).collect(), bits, prepare, multiply)?;

        let mut limbs = Vec::with_capacity(pieces * piece_limbs + short.len());
        let mut carried = UBig::ZERO;
        for product in products {
            let sum = product + carried;
            carried = &sum >> (piece_limbs * LIMB_BITS);
            extend_padded(&mut limbs, &sum, piece_limbs);
        }
        limbs.extend(carried.as_words());
        Ok(UBig::from_words(&limbs))
    }
}

/// Appends the lowest `count` limbs of `value`.
pub(crate) fn extend_padded(limbs: &mut Vec<u64>, value: &UBig, count: usize) {
    let end = limbs.len() + count;
    limbs.extend(limbs_between(value, 0, count));
    limbs.resize(end, 0);
}

/// The limbs of `value` from `start` to before `end`, less any zeros on top.
pub(crate) fn limbs_between(value: &UBig, start: usize, end: usize) -> &[u64] {
    let limbs = value.as_words();
    &limbs[start.min(limbs.len())..end.min(limbs.len())]
}

/// A number of at most `wrap` bits with the same remainder modulo 2^`wrap` − 1.
fn folded(limbs: &[u64], wrap: usize) -> Cow<'_, [u64]> {
    if limbs.len() * LIMB_BITS <= wrap {
        return Cow::Borrowed(limbs);
    }
    Cow::Owned(reduce(&UBig::from_words(limbs), wrap as u64).as_words().to_vec())
}
