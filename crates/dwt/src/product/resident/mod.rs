//! Natural numbers that stay on a card from one operation to the next.
//!
//! The host follows each number's residue modulo the checksum's prime through every sum, shift and
//! product. Whenever it learns anything of a number, be it the limbs, the length or a sign, that number
//! must have this residue. So one comparison checks all the operations that led to it.

mod card;
mod products;

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dashu_int::{Sign, UBig};
use num_modular::{ModularCoreOps, ModularUnaryOps};
use residuum_device::Error::InvalidRequest;

pub use self::card::Card;
pub(super) use self::card::WeakCard;
use crate::backend;
use crate::error::Error;
use crate::gpu::run::arena::Block;
use crate::gpu::run::linear::{Span, Summary};

/// So many bits are less than the prime, so their residue tells them to the host.
const LEADING_BITS: u64 = 60;

/// A natural number on a [`Card`], or a batch of them. Clones share the limbs.
///
/// Sums, left shifts and [products](super::Multiplier::multiply_resident) take a batch member by member,
/// and the other operations take one number. Only those that tell the host something wait for the card.
/// They give [`Error::Faulty`] if the number, or any that it was made from, is wrong. Any operation
/// may find the card's memory full.
#[derive(Clone)]
pub struct Resident {
    card: Card,
    _block: Arc<Block>,
    span: Span,
    most_bits: u64,
    known: Arc<Known>,
}

/// What the host has learnt of a batch.
#[derive(Default)]
struct Known {
    /// What each member's residue must be. It stays unset if an earlier check has failed.
    residues: OnceLock<Vec<u64>>,
    bits: OnceLock<u64>,
    /// The length as the card gave it. It serves as a bound, since one too low would fail the next check.
    reported_bits: OnceLock<u64>,
}

impl Resident {
    /// The card that holds it.
    pub fn card(&self) -> &Card {
        &self.card
    }

    /// The numbers in the batch.
    pub fn members(&self) -> usize {
        self.span.members
    }

    /// A bound on every member's length, which takes no wait.
    pub fn most_bits(&self) -> u64 {
        self.known.bits.get().or(self.known.reported_bits.get()).copied().unwrap_or(self.most_bits)
    }

    /// The length.
    pub fn bit_len(&self) -> Result<u64, Error> {
        if let Some(&bits) = self.known.bits.get() {
            return Ok(bits);
        }
        let (span, prime) = (self.single()?.span(), &self.card.prime());
        let Some(&bits) = self.known.reported_bits.get() else {
            let top = self.most_bits;
            self.leading(top, self.card.summaries(cut(&span, top))?)?;
            return self.bit_len();
        };
        // A number of this length is its top bit and the bits below that.
        let residue = match bits.min(64 * span.limbs as u64).checked_sub(1) {
            Some(top) if top + 1 == bits => {
                let [below] = self.card.summaries([(&span, 0..top)])?;
                below.residue.addm(self.card.weight(top), prime)
            }
            Some(_) => return Err(self.card.faulty()),
            None => 0,
        };
        self.check(residue).map(|()| *self.known.bits.get_or_init(|| bits))
    }

    /// The [`LEADING_BITS`] below `top`, from the summaries of that [`cut`]. Notes the length that they show.
    fn leading(&self, top: u64, [low, high]: [Summary; 2]) -> Result<u64, Error> {
        let (start, prime) = (top.saturating_sub(LEADING_BITS), &self.card.prime());
        self.check(low.residue.addm(high.residue, prime))?;
        let leading = high.residue.mulm(self.card.inverse_weight(start), prime);
        match leading.checked_ilog2().map(|log| start + u64::from(log) + 1) {
            Some(bits) if bits != high.bits => return Err(self.card.faulty()),
            Some(bits) => self.known.bits.get_or_init(|| bits),
            None => self.known.reported_bits.get_or_init(|| low.bits),
        };
        Ok(leading)
    }

    /// Brings the number to the host.
    pub fn download(&self) -> Result<UBig, Error> {
        let (number, residue) = self.card.read(&self.single()?.span())?;
        self.check(residue).map(|()| number)
    }

    /// The members at even places, and those at odd places. Nothing is copied.
    ///
    /// # Panics
    /// If their count is odd.
    pub fn unzip(&self) -> [Self; 2] {
        assert!(self.members().is_multiple_of(2));
        [0, 1].map(|first| {
            let span = self.span.members(first, self.members() / 2);
            let span = Span { pitch: 2 * span.pitch, ..span };
            let half = Self { span, known: Arc::default(), ..self.clone() };
            self.card.follow(&half, [self], move |[all]| {
                all[first..].iter().step_by(2).copied().collect()
            });
            half
        })
    }

    /// The sum.
    ///
    /// # Panics
    /// If the batches differ in size.
    pub fn add(&self, other: &Self) -> Result<Self, Error> {
        self.sum(backend::Sign::Plus, other)
    }

    /// This number less `other`, with no wait. If that is the greater, the result fails its check.
    pub fn sub(&self, other: &Self) -> Result<Self, Error> {
        self.sum(backend::Sign::Minus, other)
    }

    fn sum(&self, sign: backend::Sign, other: &Self) -> Result<Self, Error> {
        assert_eq!(self.members(), other.members());
        let (other, prime) = (self.card.adopt(other)?, self.card.prime());
        let sum =
            self.card.allocate(self.most_bits().max(other.most_bits()) + 1, self.members())?;
        self.card.linear().sum(&sum.span, &self.span(), sign, &other.span())?;
        self.card.follow(&sum, [self, &other], move |[a, b]| {
            let term = |b: &u64| if sign == backend::Sign::Plus { *b } else { b.negm(&prime) };
            a.iter().zip(b).map(|(a, b)| a.addm(term(b), &prime)).collect()
        });
        Ok(sum)
    }

    /// This number less `other`, as a sign and a size. Zero is positive.
    pub fn difference(&self, other: &Self) -> Result<(Sign, Self), Error> {
        let other = self.single()?.card.adopt(other.single()?)?;
        let most_bits = self.most_bits().max(other.most_bits());
        let difference = self.card.allocate(most_bits + 1, 1)?;
        let [a, b] = [self, &other].map(Self::span);
        self.card.linear().sum(&difference.span, &a, backend::Sign::Minus, &b)?;

        // The limbs hold it modulo 2^`all_bits` − 1, so their top bit is its sign.
        let (Self { card, span, known, .. }, prime) = (&difference, &self.card.prime());
        let all_bits = 64 * span.limbs as u64;
        let [summary] = card.summaries([(span, 0..all_bits)])?;
        let expected = self.residue()?.subm(other.residue()?, prime);
        let (sign, size, held) = if summary.bits < all_bits {
            known.reported_bits.get_or_init(|| summary.bits);
            (Sign::Positive, expected, expected)
        } else {
            card.linear().sum(span, &span.limbs(0, 0), backend::Sign::Minus, span)?;
            let modulus = card.weight(all_bits).subm(1, prime);
            (Sign::Negative, expected.negm(prime), expected.addm(modulus, prime))
        };
        if summary.residue != held {
            return Err(card.faulty());
        }
        known.residues.get_or_init(|| vec![size]);
        Ok((sign, Self { most_bits, ..difference }))
    }

    /// How this number compares with `other`.
    pub fn compare(&self, other: &Self) -> Result<Ordering, Error> {
        let other = self.single()?.card.adopt(other.single()?)?;
        let (top, [a, b]) =
            (self.most_bits().max(other.most_bits()), [self, &other].map(Self::span));
        let ([p, q], [r, s]) = (cut(&a, top), cut(&b, top));
        let [p, q, r, s] = self.card.summaries([p, q, r, s])?;
        let order = self.leading(top, [p, q])?.cmp(&other.leading(top, [r, s])?);
        if order.is_ne() {
            return Ok(order);
        }
        Ok(match self.difference(&other)? {
            (Sign::Negative, _) => Ordering::Less,
            (Sign::Positive, size) => size.bit_len()?.cmp(&0),
        })
    }

    /// The product by 2^`shift`.
    pub fn shl(&self, shift: u64) -> Result<Self, Error> {
        let shifted = self.card.allocate(self.most_bits().saturating_add(shift), self.members())?;
        self.card.linear().shift(
            &shifted.span,
            &self.span(),
            -(shift as i64),
            shifted.most_bits,
        )?;
        if let Some(&bits @ 1..) = self.known.bits.get() {
            shifted.known.bits.get_or_init(|| bits + shift);
        }
        let (power, prime) = (self.card.weight(shift), self.card.prime());
        self.card.follow(&shifted, [self], move |[all]| {
            all.iter().map(|residue| residue.mulm(power, &prime)).collect()
        });
        Ok(shifted)
    }

    /// The number that these `bits` make. They may reach past the top.
    pub fn slice(&self, bits: Range<u64>) -> Result<Self, Error> {
        let top = self.single()?.most_bits();
        let (start, end) = (bits.start.min(top), bits.end.max(bits.start).min(top));
        if (start, end) == (0, top) {
            return Ok(self.clone());
        }
        let (slice, whole) =
            (self.card.allocate(end - start, 1)?, self.span.limbs(0, limbs_for(top)));
        self.card.linear().shift(&slice.span, &whole, start as i64, end - start)?;
        if self.known.bits.get() == Some(&end) {
            slice.known.bits.get_or_init(|| end - start);
        }
        // The slice must make up the whole with the bits on either side, so a fault in any of them stays.
        let (inverse, prime) = (self.card.inverse_weight(start), self.card.prime());
        let [from, to] = [self, &slice].map(|it| Arc::clone(&it.known));
        self.card.request([(&whole, 0..start), (&whole, end..top)], move |[low, high]| {
            if let Some(all) = from.residues.get() {
                let own = all[0].subm(low.residue + high.residue, &prime);
                to.residues.get_or_init(|| vec![own.mulm(inverse, &prime)]);
            }
        })?;
        Ok(slice)
    }

    /// The limbs that may not be zero.
    fn span(&self) -> Span {
        self.span.limbs(0, limbs_for(self.most_bits()))
    }

    /// The residue that it must have, once the card has caught up.
    fn residue(&self) -> Result<u64, Error> {
        Ok(self.single()?.known.residues.get().ok_or_else(|| self.card.faulty())?[0])
    }

    fn single(&self) -> Result<&Self, Error> {
        if self.members() == 1 {
            return Ok(self);
        }
        let (device, reason) = (self.card.label(), "that is not done on a batch".to_owned());
        Err(InvalidRequest { device, reason }.into())
    }

    fn check(&self, found: u64) -> Result<(), Error> {
        if self.residue()? == found { Ok(()) } else { Err(self.card.faulty()) }
    }

    /// Takes it that the card gave this length, as a faulty one might.
    #[doc(hidden)]
    pub fn misreport(&self, bits: u64) {
        self.known.reported_bits.get_or_init(|| bits);
    }

    /// Changes one bit behind the host's back, as faulty memory would.
    #[doc(hidden)]
    pub fn damage(&self, bit: u64) -> Result<(), Error> {
        let (queue, at) = (&self.card.linear().queue, self.span.start + (bit / 64) as usize);
        let mut limb = [0];
        queue.read(&self.span.buffer, at, &mut limb)?;
        Ok(queue.write(&self.span.buffer, at, &[limb[0] ^ 1 << (bit % 64)])?)
    }
}

/// A number of up to `top` bits, as those below its [`LEADING_BITS`] and the others.
fn cut(span: &Span, top: u64) -> [(&Span, Range<u64>); 2] {
    let (start, end) = (top.saturating_sub(LEADING_BITS), 64 * span.limbs as u64);
    [(span, 0..start.min(end)), (span, start..end)]
}

fn limbs_for(bits: u64) -> usize {
    bits.div_ceil(64).max(1) as usize
}
