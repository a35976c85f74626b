//! Chains of products modulo any number, which stay on a card from the first to the last.
//!
//! They work modulo M, that number times the checksum's prime. So the result is known beforehand
//! modulo the prime, and a wrong product anywhere in the chain changes it.
//!
//! Barrett's reduction is by whole limbs, with β = 2^64 and n limbs in the number. A product t is
//! below β^(2n + 2), and β^(n − 1) < M. Its quotient is taken as ⌊⌊t/β^(n − 1)⌋·μ/β^(n + 3)⌋ for a
//! μ up to 2 below β^(2n + 2)/M, and so is less than 4 short. The remainder is below 4M < β^(n +
//! 1).

use dashu_int::UBig;

use super::checksum::Checksum;
use super::device::Chain;
use super::{Multiplier, Prepared, Shape, open};
use crate::error::Error;

/// A modulus for [`Multiplier::chain`].
pub struct ChainModulus {
    value: UBig,
    /// μ, and −M modulo the shape's own modulus.
    #[doc(hidden)]
    pub factors: [Prepared; 2],
}

impl ChainModulus {
    /// The least bits of a shape for this modulus.
    pub fn product_bits(value: &UBig) -> u64 {
        64 * (2 * value.as_words().len() as u64 + 6)
    }

    /// The power of two that its reciprocal is scaled by.
    pub fn reciprocal_scale(value: &UBig) -> usize {
        64 * (2 * value.as_words().len() + 2)
    }
}

impl Multiplier {
    /// Makes `value` ready for [`chain`](Self::chain), with the errors of
    /// [`multiply`](Self::multiply). `reciprocal` is within 2 of
    /// 2^[`reciprocal_scale`](ChainModulus::reciprocal_scale) over `value`.
    ///
    /// # Panics
    /// If `value` is zero, or the shape has less than [`ChainModulus::product_bits`].
    pub fn modulus(
        &mut self,
        shape: Shape,
        value: &UBig,
        reciprocal: &UBig,
    ) -> Result<ChainModulus, Error> {
        assert!(!value.is_zero() && shape.bits() >= ChainModulus::product_bits(value));
        let prime = Checksum::prime();
        let reciprocal = self.prepare(shape, ((reciprocal - 2_u8) / prime.modulus()).as_words())?;
        let negative = UBig::ones(shape.bits() as usize) - value * prime.modulus();
        let factors = [reciprocal, self.prepare(shape, negative.as_words())?];
        Ok(ChainModulus { value: value.clone(), factors })
    }

    /// Multiplies `x` by each factor in turn, or squares it for `None`, and gives the remainder by
    /// the modulus. `x` and the factors are below that, and are prepared in its shape.
    ///
    /// With no result the caller must take the products one by one: either no card holds all the
    /// factors, or the chain failed its check.
    ///
    /// # Errors
    /// If the device fails.
    pub fn chain(
        &mut self,
        x: &UBig,
        factors: &[Option<&Prepared>],
        modulus: &ChainModulus,
    ) -> Result<Option<UBig>, Error> {
        let plan = self.shapes.plan(modulus.factors[0].shape)?;
        let products = open(&mut self.products, &self.shapes, &self.copy_threads);
        let chain = Chain {
            factors: factors.iter().map(|factor| factor.map(|it| &it.kept)).collect(),
            limbs: modulus.value.as_words().len(),
            constants: modulus.factors.each_ref().map(|it| &it.kept),
        };
        if factors.is_empty() || !products.chain(&plan, x.as_words(), &chain, &mut self.limbs)? {
            return Ok(None);
        }
        let (prime, copy_threads) = (Checksum::prime(), &self.copy_threads);
        let expected = factors.iter().fold(prime.of(x.as_words(), copy_threads), |x, factor| {
            prime.of_product([x, factor.map_or(x, |factor| factor.residues(prime, copy_threads))])
        });
        let is_right = prime.of(&self.limbs, copy_threads) == expected;
        self.redone += u64::from(!is_right);
        Ok(is_right.then(|| UBig::from_words(&self.limbs) % &modulus.value))
    }
}
