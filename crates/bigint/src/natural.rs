//! The number that the algorithms are written on, which is on the host or on a GPU.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use dashu_int::ops::BitTest;
use dashu_int::{Sign, UBig};
use residuum_device::{Classify, Cpu, ErrorClass};
use residuum_dwt::{Card, Resident};

use crate::product::{join, limbs_between};
use crate::{Error, LIMB_BITS, Result, from_limbs};

/// Up to so many parts are joined by shifts and sums, which take quadratic time.
pub(crate) const FEW_PARTS: usize = 4;
/// Up to this size a shift is not compared with the host's memory, which takes a call to the system.
const ANY_HOST_BYTES: u64 = 1 << 28;

/// A natural number that is on the host, or that [stays on a GPU](crate::Calculator::keep).
///
/// An operation runs on the card if any operand is there, and leaves its result there if there is room. The host waits
/// only when it asks for something: the number, its length, or a sign. That is also when a residue
/// checks every operation that led to the number, so a fault of the card is an error and never a
/// wrong answer.
///
/// ```
/// use residuum_bigint::{Calculator, UBig};
///
/// let mut calculator = Calculator::default();
/// let x = calculator.keep(&UBig::ones(100_000))?;
/// let square = x.multiply(&x, &mut calculator)?;
/// let next = square.add(&x.shl(1)?)?.add(&UBig::ONE.into())?;
/// assert_eq!(next.shr(199_999)?.into_ubig()?, UBig::from(2u8));
/// # Ok::<(), residuum_bigint::Error>(())
/// ```
#[derive(Clone)]
pub struct Natural<'a>(pub(crate) Place<'a>);

#[derive(Clone)]
pub(crate) enum Place<'a> {
    Host(Cow<'a, UBig>),
    /// Inside this crate it may be a batch.
    Card(Resident),
}

/// A number that borrows nothing.
pub(crate) type Owned = Natural<'static>;

impl Default for Natural<'_> {
    fn default() -> Self {
        UBig::ZERO.into()
    }
}

impl From<UBig> for Natural<'_> {
    fn from(value: UBig) -> Self {
        Self(Place::Host(Cow::Owned(value)))
    }
}

impl<'a> From<&'a UBig> for Natural<'a> {
    fn from(value: &'a UBig) -> Self {
        Self(Place::Host(Cow::Borrowed(value)))
    }
}

/// A view, which copies nothing.
impl<'a> From<&'a Natural<'_>> for Natural<'a> {
    fn from(value: &'a Natural) -> Self {
        match &value.0 {
            Place::Host(value) => value.as_ref().into(),
            Place::Card(value) => value.clone().into(),
        }
    }
}

impl From<Resident> for Natural<'_> {
    fn from(value: Resident) -> Self {
        Self(Place::Card(value))
    }
}

impl fmt::Debug for Natural<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Natural");
        fields.field("most_bits", &self.most_bits()).field("card", &self.card()).finish()
    }
}

#[allow(clippy::should_implement_trait, reason = "an operator could not return an error")]
impl<'a> Natural<'a> {
    /// Whether it is on a GPU.
    pub fn is_on_gpu(&self) -> bool {
        self.card().is_some()
    }

    /// Brings it to the host.
    pub fn into_ubig(self) -> Result<UBig> {
        self.into_host().map(Cow::into_owned)
    }

    /// The length, which is 0 for zero.
    pub fn bit_len(&self) -> Result<usize> {
        Ok(match &self.0 {
            Place::Host(value) => value.bit_len(),
            Place::Card(value) => value.bit_len()? as usize,
        })
    }

    /// How it compares with `other`.
    pub fn compare(&self, other: &Natural) -> Result<Ordering> {
        // Two numbers on a card tell their order in one wait, and lengths may spare a transfer.
        let are_on_card = self.is_on_gpu() && other.is_on_gpu();
        if !are_on_card && self.bit_len()? != other.bit_len()? {
            return Ok(self.bit_len()?.cmp(&other.bit_len()?));
        }
        Ok(match self.on_card(other, Resident::compare)? {
            Some(order) => order,
            None => self.host()?.cmp(&other.host()?),
        })
    }

    /// The sum.
    pub fn add(self, other: &Natural) -> Result<Natural<'static>> {
        Ok(match self.on_card(other, Resident::add)? {
            Some(found) => found.into(),
            None => (self.into_ubig()? + other.host()?.as_ref()).into(),
        })
    }

    /// This number less `other`, as a sign and a size. Zero is positive.
    pub fn difference(self, other: &Natural) -> Result<(Sign, Natural<'static>)> {
        if let Some((sign, size)) = self.on_card(other, Resident::difference)? {
            return Ok((sign, size.into()));
        }
        let (a, b) = (self.into_ubig()?, other.host()?);
        Ok(match a >= *b {
            true => (Sign::Positive, (a - b.as_ref()).into()),
            false => (Sign::Negative, (b.as_ref() - a).into()),
        })
    }

    /// The product by 2^`shift`.
    pub fn shl(&self, shift: usize) -> Result<Natural<'static>> {
        if let Some(found) = self.on_card(self, |it, _| it.shl(shift as u64))? {
            return Ok(found.into());
        }
        let needed = shift as u64 / 8;
        if needed > ANY_HOST_BYTES && needed > Cpu::total_memory_bytes() {
            return Err(Error::TooLarge { needed, available: Cpu::total_memory_bytes() });
        }
        Ok((self.host()?.as_ref() << shift).into())
    }

    /// The quotient by 2^`shift`, rounded down.
    pub fn shr(&self, shift: usize) -> Result<Natural<'static>> {
        self.bits(shift..usize::MAX)
    }

    /// The number that these bits make. They may reach past the top.
    pub fn bits(&self, Range { start, end }: Range<usize>) -> Result<Natural<'static>> {
        if let Some(found) = self.on_card(self, |it, _| it.slice(start as u64..end as u64))? {
            return Ok(found.into());
        }
        let value = self.host()?;
        if end >= value.bit_len() {
            return Ok((value.as_ref() >> start).into());
        }
        let limbs = limbs_between(&value, start.min(end) / LIMB_BITS, end.div_ceil(LIMB_BITS));
        Self::from(from_limbs(limbs) >> (start % LIMB_BITS)).low(end.saturating_sub(start))
    }

    /// The remainder by 2^`bits`.
    pub(crate) fn low(self, bits: usize) -> Result<Owned> {
        self.into_bits(0..bits)
    }

    /// As [`shr`](Self::shr), in the same pages if it can.
    pub(crate) fn high(self, shift: usize) -> Result<Owned> {
        self.into_bits(shift..usize::MAX)
    }

    /// As [`bits`](Self::bits), in the same pages if it can.
    pub(crate) fn into_bits(self, bits: Range<usize>) -> Result<Owned> {
        let Place::Host(Cow::Owned(mut value)) = self.0 else { return self.bits(bits) };
        if bits.end < value.bit_len() {
            value.clear_high_bits(bits.end);
        }
        Ok(if bits.start == 0 { value } else { value >> bits.start }.into())
    }

    /// The difference, which is known not to be negative.
    pub(crate) fn sub(self, other: &Natural) -> Result<Owned> {
        Ok(match self.on_card(other, Resident::sub)? {
            Some(found) => found.into(),
            None => (self.into_ubig()? - other.host()?.as_ref()).into(),
        })
    }

    /// The number whose digits in base 2^(64·`limbs`) are `parts`, from the highest down. They may pass the base.
    pub(crate) fn from_parts(parts: Vec<Owned>, limbs: usize) -> Result<Owned> {
        if parts.len() <= FEW_PARTS && parts.iter().any(Natural::is_on_gpu) {
            let append = |above: Owned, part: &Owned| above.shl(limbs * LIMB_BITS)?.add(part);
            return parts[1..].iter().try_fold(parts[0].clone(), append);
        }
        let parts: Result<_> = parts.into_iter().rev().map(Natural::into_ubig).collect();
        Ok(join(parts?, limbs).into())
    }

    /// A bound on the length, which takes no wait. It is exact on the host.
    pub(crate) fn most_bits(&self) -> usize {
        match &self.0 {
            Place::Host(value) => value.bit_len(),
            Place::Card(value) => value.most_bits() as usize,
        }
    }

    pub(crate) fn is_zero(&self) -> Result<bool> {
        Ok(self.bit_len()? == 0)
    }

    /// The 64 bits from `start` on.
    pub(crate) fn limb_at(&self, start: usize) -> Result<u64> {
        Ok(self.bits(start..start + LIMB_BITS)?.into_ubig()? & u64::MAX)
    }

    pub(crate) fn view(&self) -> Natural<'_> {
        self.into()
    }

    pub(crate) fn into_owned(self) -> Owned {
        match self.0 {
            Place::Host(value) => value.into_owned().into(),
            Place::Card(value) => value.into(),
        }
    }

    pub(crate) fn host(&self) -> Result<Cow<'_, UBig>> {
        self.view().into_host()
    }

    pub(crate) fn into_host(self) -> Result<Cow<'a, UBig>> {
        Ok(match self.0 {
            Place::Host(value) => value,
            Place::Card(value) => Cow::Owned(value.download()?),
        })
    }

    pub(crate) fn resident(&self) -> Option<&Resident> {
        if let Place::Card(value) = &self.0 { Some(value) } else { None }
    }

    pub(crate) fn to_card(&self, card: &Card) -> Result<Resident> {
        Ok(match &self.0 {
            Place::Host(value) => card.upload(value.as_words())?,
            Place::Card(value) => card.adopt(value)?,
        })
    }

    /// 2^`exponent`, made where this number is.
    pub(crate) fn power_of_two_beside(&self, exponent: usize) -> Result<Owned> {
        match self.card() {
            Some(card) => Ok(card.power_of_two(exponent as u64)?.into()),
            None => Ok((UBig::ONE << exponent).into()),
        }
    }

    fn card(&self) -> Option<&Card> {
        self.resident().map(Resident::card)
    }

    /// Does `work` on both numbers on a card, if either is on one and that has room.
    #[inline]
    fn on_card<T>(
        &self,
        other: &Natural,
        work: impl FnOnce(&Resident, &Resident) -> Result<T, residuum_dwt::Error>,
    ) -> Result<Option<T>> {
        let Some(first) = self.resident().or(other.resident()) else { return Ok(None) };
        let card = first.card();
        let found = self.to_card(card).and_then(|a| Ok(work(&a, &other.to_card(card)?)?));
        // The host has no batches.
        match found {
            Err(error) if error.class() == ErrorClass::OutOfMemory && first.members() == 1 => {
                Ok(None)
            }
            found => found.map(Some),
        }
    }
}

pub(crate) fn one() -> Owned {
    UBig::ONE.into()
}
