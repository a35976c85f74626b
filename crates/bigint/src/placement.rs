//! Which numbers stay on the card, and the products of numbers wherever they are.

use std::borrow::Cow;
use std::ptr;

use dashu_int::UBig;
use residuum_dwt::{Multiplier, reduce};

use crate::Result;
use crate::natural::{Natural, Owned, Place};
use crate::product::Factor;
use crate::worker::Worker;

/// Factors that are on the card stay there down to this far below its crossover, since fetching them
/// takes a wait.
const STAYING_RATIO: usize = 8;
/// A step of Newton's iteration takes no wait, so the card is ahead from this far below its crossover.
const NEWTON_RATIO: usize = 8;

impl Worker<'_, '_> {
    /// Whether products of `bits` are taken on numbers that stay on the card.
    pub(crate) fn is_for_card(&self, bits: usize) -> bool {
        self.keeps_numbers && self.gpu.is_some() && bits >= self.crossovers.gpu
    }

    /// Does the `steps` of Newton's iteration. If the last has `bits` enough for the card, so have shorter ones.
    pub(crate) fn iterate<T>(&mut self, bits: usize, steps: impl FnOnce(&mut Self) -> T) -> T {
        let usual = self.crossovers.gpu;
        if self.is_for_card(bits) {
            self.crossovers.gpu /= NEWTON_RATIO;
        }
        let found = steps(self);
        self.crossovers.gpu = usual;
        found
    }

    /// Moves a number to where its products of `bits` will be taken.
    pub(crate) fn place<'v>(
        &mut self,
        value: impl Into<Natural<'v>>,
        bits: usize,
    ) -> Result<Natural<'v>> {
        Ok(match self.card_for(bits) {
            Some(multiplier) => value.into().to_card(&multiplier.card()?)?.into(),
            None => Natural(Place::Host(value.into().into_host()?)),
        })
    }

    /// Sends rows of `pitch` limbs to the card as one batch, which products, sums and left shifts then
    /// take as they do one number. The worker [keeps numbers](Self::is_for_card) there.
    pub(crate) fn batch(&mut self, limbs: &[u64], pitch: usize) -> Result<Owned> {
        let multiplier = self.card_for(usize::MAX).expect("only a card takes batches");
        Ok(multiplier.card()?.upload_batch(limbs, pitch)?.into())
    }

    /// a·b, which is a square if both are the same.
    pub(crate) fn mul(&mut self, a: &Natural, b: &Natural) -> Result<Owned> {
        let is_square = ptr::eq(a, b);
        if let Some(multiplier) = self.card_for(bits_to_place(a, b)) {
            let card = multiplier.card()?;
            let a = a.to_card(&card)?;
            let b = if is_square { a.clone() } else { b.to_card(&card)? };
            let product = multiplier.multiply_resident(&a, &b)?;
            return self
                .count(product.members() * product.most_bits() as usize)
                .map(|()| product.into());
        }
        let a = a.host()?;
        Ok(if is_square { self.square(&a)? } else { self.multiply(&a, b.host()?.as_ref())? }.into())
    }

    /// Products of about one size, in parallel if that is faster.
    pub(crate) fn products(&mut self, factors: Vec<[&Owned; 2]>) -> Result<Vec<Owned>> {
        let bits = factors.first().map_or(0, |[a, b]| bits_to_place(a, b));
        self.map(factors, bits, |worker, [a, b]| worker.mul(a, b))
    }

    /// Readies `value` for products with numbers of up to `other_bits`. They will be right modulo
    /// 2^w − 1, for some w of at least `wrap`.
    pub(crate) fn factor<'v>(
        &mut self,
        value: impl Into<Natural<'v>>,
        other_bits: usize,
        wrap: usize,
    ) -> Result<Factor<'v>> {
        match self.place(value, wrap)?.0 {
            Place::Host(value) => self.host_factor(value, other_bits, wrap),
            Place::Card(value) => Ok(Factor::OnCard { value, wrap }),
        }
    }

    /// Readies `value` for whole products with numbers of up to `other_bits`.
    pub(crate) fn exact_factor<'v>(
        &mut self,
        value: impl Into<Natural<'v>>,
        other_bits: usize,
    ) -> Result<Factor<'v>> {
        let value = value.into();
        let wrap = value.most_bits() + other_bits;
        self.factor(value, other_bits, wrap)
    }

    pub(crate) fn times(&mut self, a: &Natural, factor: &Factor) -> Result<Owned> {
        match factor {
            // Only a whole product has a residue that the host can follow.
            Factor::OnCard { value, .. } => self.mul(a, &value.clone().into()),
            Factor::Plain(b) => self.mul(a, &b.as_ref().into()),
            Factor::Transformed { prepared, on_gpu } => {
                Ok(self.times_prepared(a.host()?.as_words(), prepared, *on_gpu)?.into())
            }
        }
    }

    /// `near` − a·factor with no wait. It must not be negative, and must have fewer bits than the factor's `wrap`.
    pub(crate) fn shortfall(
        &mut self,
        near: Natural,
        a: &Natural,
        factor: &Factor,
    ) -> Result<Owned> {
        match factor {
            Factor::OnCard { value, wrap } => {
                self.shortfall_once(near, [a, &value.clone().into()], *wrap)
            }
            Factor::Plain(_) => near.sub(&self.times(a, factor)?),
            Factor::Transformed { prepared, .. } => {
                let product = self.times(a, factor)?.into_ubig()?;
                Ok(wrapped_difference(near.host()?.as_ref(), product, prepared.shape().bits()))
            }
        }
    }

    /// A [`shortfall`](Self::shortfall) for factors that serve no other product.
    pub(crate) fn shortfall_once(
        &mut self,
        near: Natural,
        [a, b]: [&Natural; 2],
        wrap: usize,
    ) -> Result<Owned> {
        let is_square = ptr::eq(a, b);
        if let Some(multiplier) = self.card_for(wrap) {
            let card = multiplier.card()?;
            let (near, a) = (near.to_card(&card)?, a.to_card(&card)?);
            let b = if is_square { a.clone() } else { b.to_card(&card)? };
            let shortfall = multiplier.shortfall(&near, [&a, &b], wrap as u64)?;
            return self.count(wrap).map(|()| shortfall.into());
        }
        let first = a.host()?;
        let second = if is_square { Cow::Borrowed(first.as_ref()) } else { b.host()? };
        match self.wrapped(&first, &second, wrap)? {
            Some((product, bits)) => Ok(wrapped_difference(near.host()?.as_ref(), product, bits)),
            None => near.sub(&self.mul(a, b)?),
        }
    }

    fn card_for(&mut self, bits: usize) -> Option<&mut Multiplier> {
        let is_for_card = self.is_for_card(bits);
        self.gpu.as_mut().filter(|_| is_for_card).map(|gpu| &mut gpu.multiplier)
    }
}

/// The length by which a product is given to the host or to the card.
fn bits_to_place(a: &Natural, b: &Natural) -> usize {
    let bits = a.most_bits() + b.most_bits();
    match (a.resident(), b.resident()) {
        (Some(batch), _) if batch.members() > 1 => usize::MAX,
        (Some(_), Some(_)) => STAYING_RATIO * bits,
        _ => bits,
    }
}

/// `near` − `product` modulo 2^`bits` − 1, of which `product` is a residue.
fn wrapped_difference(near: &UBig, product: UBig, bits: u64) -> Owned {
    let near = reduce(near, bits);
    if near >= product { near - product } else { near + (UBig::ones(bits as usize) - product) }
        .into()
}
