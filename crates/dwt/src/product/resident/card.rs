//! A card's side of its numbers: the way there and back, and the checks that wait for its work.

use std::ops::Range;
use std::sync::{Arc, Weak};
use std::{fmt, mem};

use dashu_int::{Sign, UBig};
use num_modular::ModularPow;
use parking_lot::Mutex;
use residuum_device::{CopyThreads, GpuInfo};

use super::{Resident, limbs_for};
use crate::error::Error;
use crate::gpu::run::linear::{Linear, Request, Span, Summary};
use crate::product::bit_len;
use crate::product::checksum::Checksum;

/// What errors name in place of a plan.
const PLAN: &str = "the numbers in its memory";
/// The host waits for the card before more residues than this are waiting to be followed.
const MOST_STEPS: usize = 1024;
/// The known answer's number takes two passes of the scan.
const KNOWN_BITS: usize = 70_001;

/// A GPU that holds [`Resident`] numbers. [`Multiplier::card`](crate::Multiplier::card) gives one, and
/// clones are the same card.
#[derive(Clone)]
pub struct Card(Arc<Open>);

/// A card for as long as anything else holds it.
#[derive(Default)]
pub(in crate::product) struct WeakCard(Weak<Open>);

impl WeakCard {
    pub fn upgrade(&self) -> Option<Card> {
        self.0.upgrade().map(Card)
    }
}

struct Open {
    linear: Linear,
    checksum: Checksum,
    copy_threads: CopyThreads,
    pending: Mutex<Pending>,
    /// Limbs on their way back, kept because fresh pages take longer than the bus.
    limbs: Mutex<Vec<u64>>,
}

/// The summaries that have not been read, and in order the residues that follow from them.
#[derive(Default)]
struct Pending {
    requests: Vec<Request>,
    steps: Vec<Step>,
}

type Step = Box<dyn FnOnce(&[Summary]) + Send>;

impl Card {
    pub(super) fn open(
        gpu: &GpuInfo,
        most_bytes: u64,
        copy_threads: &CopyThreads,
    ) -> Result<Self, Error> {
        let (checksum, copy_threads) = (Checksum::prime(), copy_threads.clone());
        let linear = Linear::open(gpu, most_bytes, checksum.modulus())?;
        linear.queue.copy_on(&copy_threads);
        let (pending, limbs) = Default::default();
        let card = Self(Arc::new(Open { linear, checksum, copy_threads, pending, limbs }));
        match card.gives_known_answer() {
            Ok(false) | Err(Error::Faulty { .. }) => Err(Error::WrongAnswer {
                device: card.label(),
                plan: PLAN.to_owned(),
                kernels: card.linear().kernels(),
            }),
            other => other.map(|_| card),
        }
    }

    /// Runs every kernel, with carries and borrows that cross a long run of ones, against the host.
    fn gives_known_answer(&self) -> Result<bool, Error> {
        let a = UBig::ones(KNOWN_BITS) - UBig::ones(KNOWN_BITS / 8) / 1_000_003_u32;
        let (x, expected) = (self.upload(a.as_words())?, (&a << 77) + &a);
        let (sign, size) = x.difference(&x.shl(77)?.add(&x)?.slice(70..u64::MAX)?)?;
        let expected = (expected >> 70) - a;
        Ok(sign == Sign::Negative
            && self.power_of_two(777)?.download()? == UBig::ONE << 777
            && size.bit_len()? == bit_len(expected.as_words())
            && size.download()? == expected)
    }

    pub(super) fn downgrade(&self) -> WeakCard {
        WeakCard(Arc::downgrade(&self.0))
    }

    /// Sends a number to the card.
    pub fn upload(&self, limbs: &[u64]) -> Result<Resident, Error> {
        let Open { checksum, copy_threads, .. } = &*self.0;
        let number = self.allocate(bit_len(limbs), 1)?;
        let limbs = limbs.get(..number.span.limbs).unwrap_or(&[0]);
        match *limbs {
            [limb] => self.linear().set_top(&number.span, limb)?,
            _ => self.write(&number.span, limbs)?,
        }
        number.known.residues.get_or_init(|| vec![checksum.of(limbs, copy_threads)[0]]);
        number.known.bits.get_or_init(|| number.most_bits);
        Ok(number)
    }

    /// 2^`exponent`, with no transfer.
    pub fn power_of_two(&self, exponent: u64) -> Result<Resident, Error> {
        let number = self.allocate(exponent.saturating_add(1), 1)?;
        self.linear().set_top(&number.span, 1 << (exponent % 64))?;
        number.known.residues.get_or_init(|| vec![self.weight(exponent)]);
        number.known.bits.get_or_init(|| number.most_bits);
        Ok(number)
    }

    /// Sends a batch to the card, whose members are the rows of `limbs`, of `pitch` limbs each.
    ///
    /// # Panics
    /// Unless there are whole rows, and at least one.
    pub fn upload_batch(&self, limbs: &[u64], pitch: usize) -> Result<Resident, Error> {
        assert!(!limbs.is_empty() && limbs.len().is_multiple_of(pitch));
        let (Open { checksum, copy_threads, .. }, alone) = (&*self.0, CopyThreads::default());
        let batch = self.allocate(64 * pitch as u64, limbs.len() / pitch)?;
        self.write(&batch.span, limbs)?;
        let found =
            copy_threads.map_rows(limbs, pitch, |row| (checksum.of(row, &alone)[0], bit_len(row)));
        let (residues, bits): (_, Vec<_>) = found.into_iter().unzip();
        batch.known.residues.get_or_init(|| residues);
        Ok(Resident { most_bits: bits.into_iter().fold(0, u64::max), ..batch })
    }

    /// The number itself if it is on this card, and otherwise a copy that is. A batch cannot be copied.
    pub fn adopt(&self, number: &Resident) -> Result<Resident, Error> {
        match Arc::ptr_eq(&self.0, &number.card.0) {
            true => Ok(number.clone()),
            false => self.upload(number.download()?.as_words()),
        }
    }

    pub(super) fn linear(&self) -> &Linear {
        &self.0.linear
    }

    pub(super) fn prime(&self) -> u64 {
        self.0.checksum.modulus()
    }

    /// What this bit of a number adds to its residue.
    pub(super) fn weight(&self, bit: u64) -> u64 {
        2.powm(bit, &self.prime())
    }

    /// The inverse of a bit's [weight](Self::weight).
    pub(super) fn inverse_weight(&self, bit: u64) -> u64 {
        self.prime().div_ceil(2).powm(bit, &self.prime())
    }

    pub(super) fn label(&self) -> String {
        self.linear().queue.info().label()
    }

    pub(super) fn faulty(&self) -> Error {
        Error::Faulty { device: self.label(), plan: PLAN.to_owned() }
    }

    /// A batch whose limbs and residues are still to be set.
    pub(super) fn allocate(&self, most_bits: u64, members: usize) -> Result<Resident, Error> {
        if let Some(mut pending) =
            Some(self.0.pending.lock()).filter(|it| it.steps.len() >= MOST_STEPS)
        {
            self.catch_up(&mut pending)?;
        }
        let (block, span) = self.linear().allocate(limbs_for(most_bits), members)?;
        Ok(Resident {
            card: self.clone(),
            _block: Arc::new(block),
            span,
            most_bits,
            known: Arc::default(),
        })
    }

    /// Gives `result` the residues that follow by a `rule` from those of `operands`, once they are known.
    pub(super) fn follow<const N: usize>(
        &self,
        result: &Resident,
        operands: [&Resident; N],
        rule: impl FnOnce([&[u64]; N]) -> Vec<u64> + Send + 'static,
    ) {
        let (result, operands) = (result.known.clone(), operands.map(|it| it.known.clone()));
        let mut pending = self.0.pending.lock();
        let is_due = operands.iter().all(|it| it.residues.get().is_some());
        let step = move |_: &[Summary]| {
            let known = operands.iter().filter_map(|it| it.residues.get().map(Vec::as_slice));
            if let Ok(residues) = Vec::from_iter(known).try_into() {
                result.residues.get_or_init(|| rule(residues));
            }
        };
        if is_due { step(&[]) } else { pending.steps.push(Box::new(step)) }
    }

    /// Asks for a summary of some bits of each number. `then` gets them at the next wait.
    pub(super) fn request<const N: usize>(
        &self,
        parts: [(&Span, Range<u64>); N],
        then: impl FnOnce([Summary; N]) + Send + 'static,
    ) -> Result<(), Error> {
        let mut pending = self.0.pending.lock();
        let first = self.add_requests(&mut pending, parts)?;
        pending.steps.push(Box::new(move |all| then(std::array::from_fn(|at| all[first + at]))));
        Ok(())
    }

    /// Waits for a summary of some bits of each number.
    pub(super) fn summaries<const N: usize>(
        &self,
        parts: [(&Span, Range<u64>); N],
    ) -> Result<[Summary; N], Error> {
        let mut pending = self.0.pending.lock();
        let first = self.add_requests(&mut pending, parts)?;
        self.catch_up(&mut pending).map(|all| std::array::from_fn(|at| all[first + at]))
    }

    /// Gives the place of the first among all that are pending.
    fn add_requests<const N: usize>(
        &self,
        pending: &mut Pending,
        parts: [(&Span, Range<u64>); N],
    ) -> Result<usize, Error> {
        if !Linear::has_room(&pending.requests, N) {
            self.catch_up(pending)?;
        }
        let first = pending.requests.len();
        for (number, bits) in parts {
            self.linear().request(&mut pending.requests, number, bits)?;
        }
        Ok(first)
    }

    /// Waits for a number, and gives its residue too.
    pub(super) fn read(&self, span: &Span) -> Result<(UBig, u64), Error> {
        let Open { linear, checksum, copy_threads, pending, limbs } = &*self.0;
        let mut limbs = limbs.lock();
        if limbs.len() < span.limbs {
            // Fresh pages need no zeroing, and the threads that fill them share their faults.
            *limbs = vec![0; span.limbs];
        }
        let limbs = &mut limbs[..span.limbs];
        linear.queue.read(&span.buffer, span.start, bytemuck::cast_slice_mut(limbs))?;
        self.catch_up(&mut pending.lock())?;
        Ok((UBig::from_words(limbs), checksum.of(limbs, copy_threads)[0]))
    }

    fn write(&self, to: &Span, limbs: &[u64]) -> Result<(), Error> {
        Ok(self.linear().queue.write(&to.buffer, to.start, bytemuck::cast_slice(limbs))?)
    }

    fn catch_up(&self, pending: &mut Pending) -> Result<Vec<Summary>, Error> {
        let Pending { requests, steps } = mem::take(pending);
        let summaries = self.linear().answer(&requests)?;
        steps.into_iter().for_each(|step| step(&summaries));
        Ok(summaries)
    }
}

impl fmt::Debug for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Card").field(&self.label()).finish()
    }
}
