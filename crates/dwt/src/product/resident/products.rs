//! Products of numbers on a card, and the transforms that they take.
//!
//! Every length costs time to compile and to load, and a card has time to spare for padding. So lengths
//! are powers of two, from the least that fills the card. Only batches take shorter ones.

use std::iter::successors;
use std::ops::RangeInclusive;
use std::sync::Arc;

use num_modular::ModularCoreOps;
use residuum_device::{Device, GpuInfo};

use super::{Card, Resident};
use crate::backend;
use crate::error::Error;
use crate::gpu::run::linear::Span;
use crate::plan::{MAX_WORDS, Plan};
use crate::product::shape::device_bytes;
use crate::product::shapes::MIN_WORDS;
use crate::product::slots::SlotProducts;
use crate::product::{Multiplier, open};

/// With fewer words for each compute unit, a product takes as long as its launches do.
const LEAST_WORDS_PER_UNIT: u32 = 2048;
/// A processor has no such length. It takes one that is quick to compile.
const PROCESSOR_WORDS: u32 = 1024;
/// Each length for batches is this many times the one before.
const BATCH_LENGTH_RATIO: u32 = 4;
/// One launch takes so many members that they make this many times the least length for one number.
const BATCH_FILL: u32 = 8;
/// Numbers may take one part in so many of the card's memory, and transforms the rest.
const NUMBERS_SHARE: u64 = 3;
/// The longest transform may take this part of that rest. All the shorter ones take about as much again.
const LONGEST_SHARE: f64 = 0.4;
/// A product may be this many times as long as the longest transform. Its parts take quadratic time.
const MOST_PARTS: u64 = 4;

impl Multiplier {
    /// Gets ready for numbers that stay on the card, of `held_bits` in all, and for products with bits in
    /// this range. Those of batches will have `shortest_batched` or more. Tells whether all that fits one card.
    ///
    /// The transforms are compiled and loaded in the background, while the caller does its own share.
    pub fn expect(
        &mut self,
        held_bits: u64,
        products: RangeInclusive<u64>,
        shortest_batched: Option<u64>,
    ) -> bool {
        let (shortest, longest) = products.into_inner();
        let shortest = self.plan_for(shortest, false).map_or(0, |_| shortest);
        let mut plans: Vec<Arc<Plan>> = Vec::new();
        for (is_for_batches, least) in [(true, shortest_batched), (false, Some(shortest))] {
            let mut bits = least.unwrap_or(u64::MAX);
            while bits <= longest
                && let Some(plan) = self.plan_for(bits, is_for_batches)
            {
                if is_for_batches && plan.batch() == 1 {
                    break;
                }
                bits = plan.modulus().bits() + 1;
                plans.push(plan);
            }
        }
        let bytes: u64 = plans.iter().map(|plan| device_bytes(plan)).sum();
        let fits = plans.last().is_some_and(|it| it.modulus().bits() >= longest / MOST_PARTS)
            && held_bits / 8 <= self.number_bytes()
            && bytes <= self.transform_bytes();
        fits && self.slots().map(|slots| slots.open_ahead(&plans)).is_some()
    }

    /// Waits for the transforms that [`expect`](Self::expect) began to open.
    pub fn finish_opening(&mut self) {
        if let Some(slots) = self.products.as_mut().and_then(|products| products.slots()) {
            slots.finish_opening();
        }
    }

    /// The device, as a place for numbers.
    ///
    /// # Errors
    /// If it is not one GPU, cannot be opened, or does not give a known answer.
    pub fn card(&mut self) -> Result<Card, Error> {
        let card = match (self.last_card.upgrade(), self.gpu()) {
            (Some(card), _) => card,
            (None, Some(gpu)) => Card::open(gpu, self.number_bytes(), &self.copy_threads)?,
            (None, None) => return Err(self.too_large(0)),
        };
        self.last_card = card.downgrade();
        Ok(self.card.insert(card).clone())
    }

    /// `a`·`b`, member by member. Past the longest transform that the card holds, it is taken in parts.
    ///
    /// # Errors
    /// If the card is full, or fails.
    ///
    /// # Panics
    /// If the batches differ in size.
    pub fn multiply_resident(&mut self, a: &Resident, b: &Resident) -> Result<Resident, Error> {
        assert_eq!(a.members(), b.members());
        let card = self.card()?;
        let (a, b, prime) = (&card.adopt(a)?, &card.adopt(b)?, card.prime());
        let bits = a.most_bits().max(1) + b.most_bits().max(1);
        let product = card.allocate(bits, a.members())?;
        self.product_into(
            &card,
            &product.span,
            [a, b].map(|it| (it.span(), it.most_bits().max(1))),
        )?;
        card.follow(&product, [a, b], move |[a, b]| {
            a.iter().zip(b).map(|(a, b)| a.mulm(b, &prime)).collect()
        });
        Ok(product)
    }

    /// `near` − `a`·`b` with no wait, given that it is not negative and has fewer bits than `wrap`. Otherwise
    /// the result fails its check. The product is taken modulo 2^w − 1 for a w of at least `wrap`, so
    /// the transform can be shorter than it is.
    ///
    /// # Errors
    /// As for [`multiply_resident`](Self::multiply_resident).
    pub fn shortfall(
        &mut self,
        near: &Resident,
        [a, b]: [&Resident; 2],
        wrap: u64,
    ) -> Result<Resident, Error> {
        let card = self.card()?;
        let (near, a, b) =
            (card.adopt(near.single()?)?, card.adopt(a.single()?)?, card.adopt(b.single()?)?);
        let most_bits = wrap.saturating_sub(1);
        let Some(plan) = self.plan_for(wrap.max(a.most_bits().max(b.most_bits()) + 1), false)
        else {
            let whole = near.sub(&self.multiply_resident(&a, &b)?)?;
            return Ok(Resident { most_bits: whole.most_bits.min(most_bits), ..whole });
        };
        let unwrapped = near.most_bits().max(a.most_bits() + b.most_bits()) + 1;
        let (sum, whole) = (card.allocate(plan.modulus().bits().min(unwrapped), 1)?, near.span());
        let mut term = (backend::Sign::Minus, self.wrapped(&card, &plan, &a.span(), &b.span())?);
        for first in (0..whole.limbs).step_by(sum.span.limbs) {
            card.linear().sum(&sum.span, &whole.limbs(first, sum.span.limbs), term.0, &term.1)?;
            term = (backend::Sign::Plus, sum.span.clone());
        }
        let prime = card.prime();
        card.follow(&sum, [&near, &a, &b], move |[near, a, b]| {
            vec![near[0].subm(a[0].mulm(b[0], &prime), &prime)]
        });
        Ok(Resident { most_bits: sum.most_bits.min(most_bits), ..sum })
    }

    /// Sets `to` to the product of two batches, each with a bound on its length.
    fn product_into(
        &mut self,
        card: &Card,
        to: &Span,
        mut factors: [(Span, u64); 2],
    ) -> Result<(), Error> {
        factors.sort_by_key(|&(_, bits)| bits);
        let [(short, short_bits), (long, long_bits)] = factors;
        if let Some(plan) = self.plan_for(short_bits + long_bits, to.members > 1) {
            return (0..to.members).step_by(plan.batch()).try_for_each(|first| {
                let members = plan.batch().min(to.members - first);
                let [a, b, to] = [&short, &long, to].map(|it| it.members(first, members));
                card.linear().shift(
                    &to,
                    &self.wrapped(card, &plan, &a, &b)?,
                    0,
                    64 * to.limbs as u64,
                )
            });
        }
        let half = Some(long.limbs / 2)
            .filter(|&half| half > 0)
            .ok_or_else(|| self.too_large(long_bits))?;
        let (upper, low_bits) = (to.limbs(half, usize::MAX), 64 * half as u64);
        self.product_into(
            card,
            to,
            [(short.clone(), short_bits), (long.limbs(0, half), low_bits)],
        )?;
        let (_block, term) = card.linear().allocate(upper.limbs, to.members)?;
        let high = (long.limbs(half, usize::MAX), long_bits - low_bits);
        self.product_into(card, &term, [(short, short_bits), high])?;
        // The upper limbs of a product are never all ones, which this sum would take for zero.
        card.linear().sum(&upper, &upper, backend::Sign::Plus, &term)
    }

    /// The limbs of a·b modulo the plan's modulus. They last until its next product.
    fn wrapped(&mut self, card: &Card, plan: &Plan, a: &Span, b: &Span) -> Result<Span, Error> {
        let too_large = self.too_large(plan.modulus().bits());
        let backend = self.slots().ok_or(too_large)?.whole(plan)?;
        backend.move_to(&card.linear().queue)?;
        backend.load(0, a)?;
        let is_square = a.is_same_as(b);
        if !is_square {
            backend.load(1, b)?;
        }
        backend.multiply(2, [0, usize::from(!is_square)])?;
        backend.settle_members(2, a.members)
    }

    /// The shortest plan with at least `bits`.
    fn plan_for(&mut self, bits: u64, is_for_batch: bool) -> Option<Arc<Plan>> {
        let least = match self.gpu()? {
            GpuInfo { is_processor: true, .. } => PROCESSOR_WORDS,
            gpu => 1 << (LEAST_WORDS_PER_UNIT * gpu.compute_units.max(1)).ilog2(),
        };
        let batched = successors(Some(least), |words| Some(words / BATCH_LENGTH_RATIO));
        let batched = batched.take_while(|&words| is_for_batch && u64::from(words) >= MIN_WORDS);
        let batched = Vec::from_iter(batched.map(|words| (words, BATCH_FILL * least / words)));
        let single = (least.ilog2()..=MAX_WORDS.ilog2()).map(|log| (1 << log, 1));
        let most_bytes = LONGEST_SHARE * self.transform_bytes() as f64;
        batched.into_iter().rev().chain(single).find_map(|(words, batch)| {
            self.shapes.whole(words, batch, bits).filter(|it| device_bytes(it) as f64 <= most_bytes)
        })
    }

    fn gpu(&self) -> Option<&GpuInfo> {
        match self.device() {
            Device::Gpu(gpu) if gpu.partners.is_empty() => Some(gpu),
            _ => None,
        }
    }

    fn slots(&mut self) -> Option<&mut SlotProducts> {
        let number_bytes = self.number_bytes();
        let slots = open(&mut self.products, &self.shapes, &self.copy_threads).slots()?;
        slots.number_bytes = number_bytes;
        Some(slots)
    }

    fn number_bytes(&self) -> u64 {
        self.shapes.memory_bytes / NUMBERS_SHARE
    }

    /// What transforms may take while there are numbers on the card.
    pub(in crate::product) fn transform_bytes(&self) -> u64 {
        self.shapes.memory_bytes - self.number_bytes()
    }

    fn too_large(&self, bits: u64) -> Error {
        Error::ProductTooLarge { device: self.device().label(), bits }
    }
}
