//! Products, each by dashu, by the CPU's transform or by a GPU's, as its size calls for.

use std::borrow::Cow;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_dwt::Error::{ProductNeedsMemory, ProductTooLarge};
use residuum_dwt::{Error, Multiplier, Prepared, Resident, Shape, reduce};

use crate::context::lacks_room;
use crate::options::are_past;
use crate::worker::Worker;
use crate::{LIMB_BITS, Result};

/// An operand this many times as long as the other is multiplied in pieces.
const UNBALANCED: usize = 8;
/// The product of a piece is about this many times as long as the short operand. A longer one
/// wastes less of its transform on that operand, and fits the caches worse.
const PIECE_RATIO: usize = 6;
/// A host that has no room for a transform of this length has room for none.
const LEAST_HALVED_BITS: usize = 1 << 16;

/// An operand of several products.
pub(crate) enum Factor<'v> {
    Plain(Cow<'v, UBig>),
    /// An operand in the keeping of the multiplier that transformed it.
    Transformed {
        prepared: Prepared,
        on_gpu: bool,
    },
    OnCard {
        value: Resident,
        wrap: usize,
    },
}

impl Worker<'_, '_> {
    pub(crate) fn multiply(&mut self, a: &UBig, b: &UBig) -> Result<UBig> {
        if self.is_for_transform(a.as_words(), b.as_words()) {
            return self.multiply_limbs(a.as_words(), b.as_words(), UBig::from_words);
        }
        self.count(a.bit_len() + b.bit_len())?;
        Ok(a * b)
    }

    pub(crate) fn square(&mut self, a: &UBig) -> Result<UBig> {
        if self.is_for_transform(a.as_words(), a.as_words()) {
            return self.multiply(a, a);
        }
        self.count(2 * a.bit_len())?;
        Ok(a.sqr())
    }

    /// Lends the limbs of a·b to `take`, with no zeros on top.
    pub(crate) fn multiply_limbs<T>(
        &mut self,
        a: &[u64],
        b: &[u64],
        mut take: impl FnMut(&[u64]) -> T,
    ) -> Result<T> {
        let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let bits = (a.len() + b.len()) * LIMB_BITS;
        let product = if !self.is_for_transform(a, b) {
            self.count(bits)?;
            UBig::from_words(a) * UBig::from_words(b)
        } else if long.len() >= UNBALANCED * short.len() {
            self.multiply_in_pieces(long, short)?
        } else {
            while let Some((shape, on_gpu)) = self.shape(bits)? {
                self.count(bits)?;
                let product =
                    self.attempt(on_gpu, |it| it.wrapped_limbs(shape, a, b).map(&mut take))?;
                if let Some(product) = product {
                    return Ok(product);
                }
            }
            self.multiply_in_halves(long, short)?
        };
        Ok(take(product.as_words()))
    }

    /// The host's side of [`factor`](Self::factor).
    pub(crate) fn host_factor<'v>(
        &mut self,
        value: Cow<'v, UBig>,
        other_bits: usize,
        wrap: usize,
    ) -> Result<Factor<'v>> {
        if !self.is_worth_wrapping(value.bit_len().min(other_bits), wrap) {
            return Ok(Factor::Plain(value));
        }
        Ok(self.transformed(value.as_words(), wrap)?.unwrap_or(Factor::Plain(value)))
    }

    pub(crate) fn times_prepared(
        &mut self,
        a: &[u64],
        prepared: &Prepared,
        on_gpu: bool,
    ) -> Result<UBig> {
        let (b, wrap) = (prepared.limbs(), prepared.shape().bits());
        let Some(product) = self.attempt(on_gpu, |it| it.times(a, prepared))? else {
            // The CPU may have no room for the GPU's shape, and keeps no plan for it.
            return Ok(reduce(&self.multiply_limbs(a, b, UBig::from_words)?, wrap));
        };
        self.count((a.len() + b.len()) * LIMB_BITS)?;
        Ok(product)
    }

    /// a·b modulo 2^w − 1 for a w of at least `wrap`, and that w; unless the whole product is as quick.
    pub(crate) fn wrapped(
        &mut self,
        a: &UBig,
        b: &UBig,
        wrap: usize,
    ) -> Result<Option<(UBig, u64)>> {
        while self.is_worth_wrapping(a.bit_len().min(b.bit_len()), wrap)
            && let Some((shape, on_gpu)) = self.shape(wrap)?
        {
            self.count(wrap)?;
            let (a, b) = (a.as_words(), b.as_words());
            let product =
                self.attempt(on_gpu, |it| it.wrapped_limbs(shape, a, b).map(UBig::from_words))?;
            if let Some(product) = product {
                return Ok(Some((product, shape.bits())));
            }
        }
        Ok(None)
    }

    /// The GPU's transform for a product of `bits`, if it should go there.
    pub(crate) fn gpu_shape(&mut self, bits: usize) -> Result<Option<Shape>> {
        let Some(gpu) = self.gpu.as_mut().filter(|_| bits >= self.crossovers.gpu) else {
            return Ok(None);
        };
        let shape = gpu.multiplier.shape(bits as u64);
        if gpu.is_named {
            return Ok(Some(shape?));
        }
        let on_cpu = self.cpu.shape(bits as u64).map_or(f64::INFINITY, |shape| shape.seconds());
        Ok(shape.ok().filter(|shape| shape.seconds() < on_cpu))
    }

    /// The transform for a product of `bits`, and whether it is the GPU's. Past the longest
    /// transform there is none.
    fn shape(&mut self, bits: usize) -> Result<Option<(Shape, bool)>> {
        if let Some(shape) = self.gpu_shape(bits)? {
            return Ok(Some((shape, true)));
        }
        match self.cpu.shape(bits as u64) {
            Err(ProductTooLarge { .. } | ProductNeedsMemory { .. })
                if bits >= LEAST_HALVED_BITS =>
            {
                Ok(None)
            }
            shape => Ok(Some((shape?, false))),
        }
    }

    /// Does `work` on the GPU or on the CPU. If a GPU that nobody asked for has no room or fails, it is
    /// dropped, and neither this nor any later work for it has a result.
    pub(crate) fn attempt<T>(
        &mut self,
        on_gpu: bool,
        work: impl FnOnce(&mut Multiplier) -> Result<T, Error>,
    ) -> Result<Option<T>> {
        if !on_gpu {
            return Ok(Some(work(self.cpu)?));
        }
        let Some(gpu) = self.gpu.as_mut() else { return Ok(None) };
        match work(&mut gpu.multiplier) {
            Err(error) if !gpu.is_named => {
                gpu.has_failed = !lacks_room(&error);
                let (line, is_warning) =
                    (format!("passed over {}: {error}", gpu.device), gpu.has_failed);
                self.gpu = None;
                self.log(&line, is_warning);
                Ok(None)
            }
            ended => Ok(Some(ended?)),
        }
    }

    fn is_worth_wrapping(&self, shorter_bits: usize, wrap: usize) -> bool {
        shorter_bits >= self.crossovers.reused_transform && wrap < 2 * UNBALANCED * shorter_bits
    }

    fn is_for_transform(&self, a: &[u64], b: &[u64]) -> bool {
        are_past(self.crossovers.transform, a.len() * LIMB_BITS, b.len() * LIMB_BITS)
    }

    pub(crate) fn transformed(
        &mut self,
        limbs: &[u64],
        wrap: usize,
    ) -> Result<Option<Factor<'static>>> {
        while let Some((shape, on_gpu)) = self.shape(wrap)? {
            if let Some(prepared) = self.attempt(on_gpu, |it| it.prepare(shape, limbs))? {
                return Ok(Some(Factor::Transformed { prepared, on_gpu }));
            }
        }
        Ok(None)
    }

    /// Splits a product that is past the longest transform.
    fn multiply_in_halves(&mut self, long: &[u64], short: &[u64]) -> Result<UBig> {
        let (low, high) = long.split_at(long.len() / 2);
        let upper = self.multiply_limbs(high, short, UBig::from_words)? << (low.len() * LIMB_BITS);
        Ok(upper + self.multiply_limbs(low, short, UBig::from_words)?)
    }

    /// Takes time in proportion to the long operand, and memory for transforms in proportion to
    /// the short one.
    fn multiply_in_pieces(&mut self, long: &[u64], short: &[u64]) -> Result<UBig> {
        let pieces = long.len().div_ceil((PIECE_RATIO - 1) * short.len());
        let piece_limbs = long.len().div_ceil(pieces);
        let bits = (piece_limbs + short.len()) * LIMB_BITS;
        let prepare = |worker: &mut Worker| worker.transformed(short, bits);
        let multiply = |worker: &mut Worker, ready: &Option<Factor>, piece| match ready {
            Some(Factor::Transformed { prepared, on_gpu }) => {
                worker.times_prepared(piece, prepared, *on_gpu)
            }
            _ => worker.multiply_limbs(piece, short, UBig::from_words),
        };
        let products =
            self.map_init(long.chunks(piece_limbs).collect(), bits, prepare, multiply)?;
        Ok(join(products, piece_limbs))
    }
}

/// The sum of `parts`, each shifted by `pitch` limbs more than the one before.
pub(crate) fn join(parts: Vec<UBig>, pitch: usize) -> UBig {
    let top = parts.last().map_or(0, |part| part.as_words().len());
    let (mut limbs, mut carried) = (Vec::with_capacity(parts.len() * pitch + top), UBig::ZERO);
    for part in parts {
        let sum = part + carried;
        carried = &sum >> (pitch * LIMB_BITS);
        extend_padded(&mut limbs, &sum, pitch);
    }
    limbs.extend(carried.as_words());
    UBig::from_words(&limbs)
}

/// Writes `limbs` over `to`, with zeros above them.
pub(crate) fn copy_padded(to: &mut [u64], limbs: &[u64]) {
    let (used, above) = to.split_at_mut(limbs.len());
    used.copy_from_slice(limbs);
    above.fill(0);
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
