//! Modular powers by sliding windows.

mod fixed;
mod weighted;

use std::borrow::Cow;
use std::ops::RangeInclusive;

use dashu_int::monty::{Montgomery, MontgomeryRepr};
use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use residuum_dwt::ChainModulus;

use crate::divide::{Divisor, div_rem, reciprocal};
use crate::product::Factor;
use crate::worker::Worker;
use crate::{Crossovers, Result};

/// The products that a GPU takes between two checks, and the bits of products that it aims
/// for. A chain must outweigh the transfers at its ends, and cannot be stopped.
const CHAIN_PRODUCTS: RangeInclusive<usize> = 16..=256;
const CHAIN_BITS: usize = 1 << 30;

/// A product and its reduction are three products of twice the modulus's length.
const WORK_PER_BIT: usize = 6;

/// A power with no more than these limbs² times bits of exponent takes under 0.1 s, and is not stopped.
const MOST_UNCOUNTED_WORK: usize = 1 << 25;

/// Residues modulo one number.
trait Ring {
    type Residue: Clone;
    /// A residue that is ready for many products.
    type Ready;
    /// The most bits of the exponent to take at once. Each further bit doubles the table of powers.
    const WIDEST_WINDOW: usize;

    fn ready(&mut self, x: Self::Residue) -> Result<Self::Ready>;
    /// Multiplies `x` by each factor in turn, or squares it for `None`.
    fn chain(
        &mut self,
        x: Self::Residue,
        factors: &[Option<&Self::Ready>],
    ) -> Result<Self::Residue>;
}

/// `base`^`exponent` modulo `modulus`, which is not zero.
pub(crate) fn pow_mod(
    worker: &mut Worker,
    base: &UBig,
    exponent: &UBig,
    modulus: &UBig,
) -> Result<UBig> {
    if exponent.is_zero() || modulus.is_one() {
        return Ok(UBig::ONE % modulus);
    }
    let (bits, (_, base)) = (modulus.bit_len(), div_rem(worker, base, modulus)?);
    if let Some(power) = weighted::pow_mod(worker, &base, exponent, modulus)? {
        return Ok(power);
    } else if !is_for_montgomery(worker.crossovers, modulus) {
        return power(&mut BarrettRing::new(worker, modulus)?, base, exponent);
    }
    let twos = modulus.trailing_zeros().unwrap_or(0);
    if twos == 0 {
        if is_uncounted(&base, exponent, modulus) {
            return Ok(by_montgomery(&base, exponent, modulus));
        }
        let ring = MontgomeryRepr::new(modulus.clone());
        let base = ring.reduce(base);
        return Ok(power(&mut MontgomeryRing { worker, bits }, base, exponent)?.residue());
    }
    // The powers modulo the odd part and modulo the power of two, joined by the Chinese remainder theorem.
    let (odd, mask) = (modulus >> twos, UBig::ones(twos));
    let low = pow_mod(worker, &base, exponent, &odd)?;
    let high = power_in_bits(worker, base & &mask, exponent, twos)?;
    // Each of Newton's steps doubles the right bits of 1/odd, from three.
    let inverse = (0..twos.div_ceil(3).next_power_of_two().ilog2())
        .fold(&odd & &mask, |x, _| ((IBig::from(2) - (&odd & &mask) * &x) * x) & &mask);
    Ok((((IBig::from(high) - &low) * inverse) & mask) * odd + low)
}

pub(crate) fn is_for_montgomery(crossovers: Crossovers, modulus: &UBig) -> bool {
    modulus.bit_len() / 2 < crossovers.reused_transform
}

/// What [`pow_mod`] gives, if it is too little work to need a worker.
#[inline]
pub(crate) fn short_pow_mod(
    crossovers: Crossovers,
    base: &UBig,
    exponent: &UBig,
    modulus: &UBig,
) -> Option<UBig> {
    let is_short = modulus.bit(0)
        && (2..crossovers.reused_transform).contains(&modulus.bit_len())
        && is_uncounted(base, exponent, modulus);
    is_short.then(|| by_montgomery(base, exponent, modulus))
}

#[inline]
fn is_uncounted(base: &UBig, exponent: &UBig, modulus: &UBig) -> bool {
    let limbs = modulus.as_words().len().max(base.as_words().len() / 2) + 2;
    limbs.saturating_mul(limbs).saturating_mul(exponent.bit_len() + 1) <= MOST_UNCOUNTED_WORK
}

/// For an odd modulus above 1.
fn by_montgomery(base: &UBig, exponent: &UBig, modulus: &UBig) -> UBig {
    match fixed::LIMBS.contains(&modulus.as_words().len()) && !exponent.is_zero() {
        true => fixed::pow_mod(base, exponent, modulus),
        false => MontgomeryRepr::new(modulus.clone()).reduce(base.clone()).pow(exponent).residue(),
    }
}

/// `base`^`exponent` modulo 2^`bits`, for an exponent above 0.
fn power_in_bits(worker: &mut Worker, base: UBig, exponent: &UBig, bits: usize) -> Result<UBig> {
    // The order of an odd number divides 2^bits, and an even one has no bits left after so many factors.
    let exponent = match base.bit(0) {
        true => exponent & UBig::ones(bits),
        false if *exponent >= bits.into() => return Ok(UBig::ZERO),
        false => exponent.clone(),
    };
    if exponent.is_zero() {
        Ok(UBig::ONE)
    } else {
        power(&mut LowBitsRing { worker, bits }, base, &exponent)
    }
}

fn power<R: Ring>(ring: &mut R, base: R::Residue, exponent: &UBig) -> Result<R::Residue> {
    let products = |width: &usize| (1 << (width - 1)) + exponent.bit_len() / (width + 1);
    let width = (1..=R::WIDEST_WINDOW).min_by_key(products).unwrap_or(1);
    let mut odd_powers = vec![base];
    if width > 1 {
        let square = ring.chain(odd_powers[0].clone(), &[None])?;
        let square = ring.ready(square)?;
        for last in 0..(1 << (width - 1)) - 1 {
            odd_powers.push(ring.chain(odd_powers[last].clone(), &[Some(&square)])?);
        }
    }

    // The odd value and the lowest place of the window that begins below `top`.
    let window = |top: usize| {
        let places = top.saturating_sub(width)..top;
        let low = places.into_iter().find(|&place| exponent.bit(place)).unwrap_or(0);
        ((low..top).rev().fold(0, |sum, place| 2 * sum + usize::from(exponent.bit(place))), low)
    };
    let (value, mut left) = window(exponent.bit_len());
    let mut x = odd_powers[value / 2].clone();
    let table =
        odd_powers.into_iter().map(|power| ring.ready(power)).collect::<Result<Vec<_>>>()?;
    let mut factors = Vec::with_capacity((2 * left).min(*CHAIN_PRODUCTS.end() + 2));
    while left > 0 {
        let (value, low) = if exponent.bit(left - 1) { window(left) } else { (0, left - 1) };
        factors.extend((low..left).map(|_| None));
        if value > 0 {
            factors.push(Some(&table[value / 2]));
        }
        left = low;
        if left == 0 || factors.len() + width >= *CHAIN_PRODUCTS.end() {
            x = ring.chain(x, &factors)?;
            factors.clear();
        }
    }
    Ok(x)
}

/// The most products modulo a number of `bits` to do with no chance of a stop.
fn chain_length(bits: usize) -> usize {
    (CHAIN_BITS / (2 * bits)).max(*CHAIN_PRODUCTS.start())
}

/// Barrett's reduction, with the modulus, its reciprocal and the table kept transformed.
struct BarrettRing<'w, 'a, 'o> {
    worker: &'w mut Worker<'a, 'o>,
    modulus: &'w UBig,
    /// The modulus as a GPU keeps it, for whole chains.
    on_gpu: Option<ChainModulus>,
    /// The modulus for single products, made at the first of them.
    divisor: Option<Divisor<'w>>,
}

impl<'w, 'a, 'o> BarrettRing<'w, 'a, 'o> {
    fn new(worker: &'w mut Worker<'a, 'o>, modulus: &'w UBig) -> Result<Self> {
        let (shape, mut on_gpu) =
            (worker.gpu_shape(ChainModulus::product_bits(modulus) as usize)?, None);
        if let Some(shape) = shape.filter(|shape| shape.takes_chains()) {
            let precision = ChainModulus::reciprocal_scale(modulus) - modulus.bit_len();
            let reciprocal = reciprocal(worker, &modulus.into(), precision)?.into_ubig()?;
            on_gpu = worker.attempt(true, |gpu| gpu.modulus(shape, modulus, &reciprocal))?;
        }
        Ok(Self { worker, modulus, on_gpu, divisor: None })
    }

    /// The result of a whole chain, if the GPU holds its factors and gets it right.
    fn chain_on_gpu(&mut self, x: &UBig, factors: &[Option<&Factor>]) -> Result<Option<UBig>> {
        let prepared = factors.iter().map(|factor| match factor {
            None => Some(None),
            Some(Factor::Transformed { prepared, .. }) => Some(Some(prepared)),
            Some(_) => None,
        });
        let Some(modulus) = &self.on_gpu else { return Ok(None) };
        let Some(factors) = prepared.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let found = self.worker.attempt(true, |gpu| gpu.chain(x, &factors, modulus))?.flatten();
        if found.is_some() {
            self.worker.count(factors.len() * WORK_PER_BIT * self.modulus.bit_len())?;
        }
        Ok(found)
    }

    fn product(&mut self, x: &UBig, factor: Option<&Factor>) -> Result<UBig> {
        let divisor = match &mut self.divisor {
            Some(divisor) => divisor,
            none => none.insert(Divisor::new(self.worker, self.modulus, self.modulus.bit_len())?),
        };
        let product = match factor {
            Some(factor) => self.worker.times(&x.into(), factor)?,
            None => self.worker.square(x)?.into(),
        };
        divisor.remainder(self.worker, product)
    }
}

impl Ring for BarrettRing<'_, '_, '_> {
    type Residue = UBig;
    type Ready = Factor<'static>;
    const WIDEST_WINDOW: usize = 4;

    fn ready(&mut self, x: UBig) -> Result<Self::Ready> {
        if self.on_gpu.is_none() {
            return self.worker.exact_factor(x, self.modulus.bit_len());
        }
        // Even a short factor is transformed, or the chain would have to leave the GPU for it.
        let bits = ChainModulus::product_bits(self.modulus) as usize;
        Ok(self.worker.transformed(x.as_words(), bits)?.unwrap_or(Factor::Plain(Cow::Owned(x))))
    }

    fn chain(&mut self, mut x: UBig, factors: &[Option<&Self::Ready>]) -> Result<UBig> {
        for factors in factors.chunks(chain_length(self.modulus.bit_len())) {
            x = match self.chain_on_gpu(&x, factors)? {
                Some(found) => found,
                None => factors.iter().try_fold(x, |x, &factor| self.product(&x, factor))?,
            };
        }
        Ok(x)
    }
}

/// dashu's Montgomery products. dashu's own `pow` could not be stopped.
struct MontgomeryRing<'w, 'a, 'o> {
    worker: &'w mut Worker<'a, 'o>,
    bits: usize,
}

impl<'w> Ring for MontgomeryRing<'w, '_, '_> {
    type Residue = Montgomery<'w>;
    type Ready = Montgomery<'w>;
    const WIDEST_WINDOW: usize = 7;

    fn ready(&mut self, x: Self::Residue) -> Result<Self::Ready> {
        Ok(x)
    }

    fn chain(
        &mut self,
        x: Self::Residue,
        factors: &[Option<&Self::Ready>],
    ) -> Result<Self::Residue> {
        factors.iter().try_fold(x, |x, factor| {
            self.worker.count(WORK_PER_BIT * self.bits)?;
            Ok(factor.map_or_else(|| x.sqr(), |factor| &x * factor))
        })
    }
}

/// Products modulo 2^`bits`.
struct LowBitsRing<'w, 'a, 'o> {
    worker: &'w mut Worker<'a, 'o>,
    bits: usize,
}

impl Ring for LowBitsRing<'_, '_, '_> {
    type Residue = UBig;
    type Ready = UBig;
    const WIDEST_WINDOW: usize = 7;

    fn ready(&mut self, x: UBig) -> Result<UBig> {
        Ok(x)
    }

    fn chain(&mut self, x: UBig, factors: &[Option<&UBig>]) -> Result<UBig> {
        factors.iter().try_fold(x, |x, factor| {
            let mut product = self.worker.multiply(&x, factor.unwrap_or(&x))?;
            product.clear_high_bits(self.bits);
            Ok(product)
        })
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use residuum_device::{Device, GpuInfo, testing};

    use super::*;
    use crate::context::Context;
    use crate::progress::{Meter, Reporter};
    use crate::{Crossovers, Options, Silent};

    #[test]
    fn a_power_stays_on_the_gpu_and_a_wrong_chain_is_redone() {
        let mut source = fastrand::Rng::with_seed(1);
        let [modulus, base, long] =
            [94, 93, 8].map(|len| BigUint::new((0..len).map(|_| source.u32(..)).collect()));
        let ours = |x: &BigUint| UBig::from_words(&x.to_u64_digits());
        for gpu in testing::gpus() {
            let crossovers = Crossovers { gpu: 6000, reciprocal: 100, ..Crossovers::default() };
            let options =
                Options { device: Some(Device::Gpu(gpu)), crossovers, ..Options::default() };
            let (mut context, meter, mut reporter) =
                (Context::new(&options), Meter::new(1.0), Reporter::new(Silent));
            let (mut worker, value) =
                (Worker::new(&mut context, &meter, &mut reporter, false), ours(&modulus));
            let mut ring = BarrettRing::new(&mut worker, &value).unwrap();
            let check = |ring: &mut BarrettRing, base: &BigUint, exponent: &BigUint| {
                let found = power(ring, ours(base), &ours(exponent)).unwrap();
                assert!(found == ours(&base.modpow(exponent, &modulus)));
            };
            check(&mut ring, &3u8.into(), &long);
            check(&mut ring, &base, &45_678u32.into());
            assert!(ring.divisor.is_none());

            let gpu = &mut ring.worker.gpu.as_mut().unwrap().multiplier;
            let shape = gpu.shape(ChainModulus::product_bits(&value)).unwrap();
            ring.on_gpu = Some(gpu.modulus(shape, &value, &value).unwrap());
            check(&mut ring, &base, &45_678u32.into());
            assert!(ring.worker.gpu.as_ref().unwrap().multiplier.redone() > 0);
        }
    }

    #[test]
    fn no_chain_is_readied_once_the_reciprocal_has_lost_the_card() {
        for gpu in testing::gpus() {
            // So fast by the estimates that it is given the work.
            let gpu = GpuInfo { context: 102, compute_units: 1000, clock_mhz: 2000, ..gpu };
            testing::exhaust(&gpu);
            let crossovers = Crossovers { gpu: 1 << 20, ..Crossovers::default() };
            let options = Options { threads: Some(1), crossovers, ..Options::default() };
            let (mut context, meter, mut reporter) =
                (Context::new(&options), Meter::new(1.0), Reporter::new(Silent));
            context.adopt(Device::Gpu(gpu), false);
            let mut worker = Worker::new(&mut context, &meter, &mut reporter, false);
            let modulus = UBig::from(3u8).pow(1_400_000);
            let ring = BarrettRing::new(&mut worker, &modulus).unwrap();
            assert!(ring.worker.gpu.is_none() && ring.on_gpu.is_none());
        }
    }
}
