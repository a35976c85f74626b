//! What a device must do for a ring. All checking and recovery lies above this.

use dashu_int::UBig;

use crate::arithmetic::encoding::{Encoding, Growth, ROUNDOFF_LIMIT};
use crate::arithmetic::form::Form;
use crate::error::Error;
use crate::table::{Access, Table};

/// What one Lucas–Lehmer step takes from a square: `value`, a power of two, from the digit of `word`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtrahend {
    pub word: u32,
    pub value: i64,
}

impl Subtrahend {
    /// 2^`bit`, or in another radix some small number near that digit.
    pub fn of_bit(encoding: &Encoding, bit: u64) -> Self {
        let (word, value) = encoding.locate(bit);
        Self { word, value: 1 << value.ilog2() }
    }

    /// The one that takes 2 from a residue, if what a slot holds for 2 is such a power.
    pub fn two(encoding: &Encoding) -> Option<Self> {
        match encoding.modulus {
            Form { k: 1, .. } => Some(Self { word: 0, value: 2 }),
            Form { radix: 2, n, c: -1, .. } => Some(Self::of_bit(encoding, n + 1)),
            _ => None,
        }
    }

    /// What it takes from a residue.
    pub fn worth(self, encoding: &Encoding) -> UBig {
        let form = encoding.modulus;
        form.power(encoding.start(self.word)) * form.k * self.value.cast_unsigned()
    }
}

/// How a run of products went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The greatest [round-off](crate::arithmetic::carry::decode_roundoff) of any word. A back end
    /// may give 0 for round-offs below the floor that it was opened with.
    Done { roundoff: f64 },
    /// A block gave up waiting for its neighbour's carries, so the result is worthless. The back
    /// end does at least the next list with kernels that never wait.
    Stalled,
}

impl Outcome {
    /// Whether the results passed the round-off check.
    pub fn passed(self) -> bool {
        matches!(self, Self::Done { roundoff } if roundoff < ROUNDOFF_LIMIT)
    }
}

/// The most instructions in one call of [`Backend::run`].
pub const MAX_LIST: usize = 4096;

/// Whether a term is added or subtracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// It is added.
    Plus,
    /// It is subtracted.
    Minus,
}

/// A register, or the sum or difference of two. Registers give one with `+` and `-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<R = usize> {
    /// The first term.
    pub slot: R,
    /// The second term, if there is one.
    pub other: Option<(Sign, R)>,
}

impl<R> From<R> for Operand<R> {
    fn from(slot: R) -> Self {
        Self { slot, other: None }
    }
}

impl<R> Operand<R> {
    /// `a` + `b`.
    pub fn sum(a: R, b: R) -> Self {
        Self { slot: a, other: Some((Sign::Plus, b)) }
    }

    /// `a` − `b`.
    pub fn difference(a: R, b: R) -> Self {
        Self { slot: a, other: Some((Sign::Minus, b)) }
    }

    /// The one or two terms.
    pub fn slots(self) -> impl Iterator<Item = R> {
        [self.slot].into_iter().chain(self.other.map(|(_, slot)| slot))
    }

    /// The operand with each term replaced.
    pub fn map<T>(self, replace: impl Fn(R) -> T) -> Operand<T> {
        let other = self.other.map(|(sign, slot)| (sign, replace(slot)));
        Operand { slot: replace(self.slot), other }
    }
}

/// `to` ← `multiplier`·`left`·`right` − `subtrahend`. A sum in a factor is of two different slots,
/// and is not carried. The encoding [holds](Encoding::holds) the product's [growth](Self::growth).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub to: usize,
    pub left: Operand,
    /// `None` squares `left`.
    pub right: Option<Operand>,
    pub multiplier: u32,
    pub subtrahend: Option<Subtrahend>,
}

impl Product {
    /// The square of one slot, with nothing else.
    pub fn square(to: usize, from: usize) -> Self {
        Self { to, left: from.into(), right: None, multiplier: 1, subtrahend: None }
    }

    pub fn growth(&self) -> Growth {
        let factors = [self.left, self.right.unwrap_or(self.left)];
        let shared = factors[0].slots().filter(|&slot| factors[1].slots().any(|it| it == slot));
        let terms = factors.map(|factor| factor.slots().count() as u32);
        Growth::new(terms, shared.count() as u32, self.multiplier)
    }
}

/// One step of a list. A result may go to the slot of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Product(Product),
    /// `to` ← `a` ± `b`, carried: its digits are as small as a product's.
    Sum {
        to: usize,
        a: usize,
        sign: Sign,
        b: usize,
    },
    /// The slots differ.
    Copy {
        to: usize,
        from: usize,
    },
    /// A hint to keep the slot's forward transform beside its digits, until it is next written.
    Transform {
        slot: usize,
    },
    /// Only for a back end whose [table](Backend::table) has been reserved.
    Table(Access),
}

impl Instruction {
    /// The slot that it writes.
    pub fn target(self) -> Option<usize> {
        match self {
            Self::Product(Product { to, .. }) | Self::Sum { to, .. } | Self::Copy { to, .. } => {
                Some(to)
            }
            Self::Transform { .. } => None,
            Self::Table(access) => access.target(),
        }
    }
}

/// Numbered slots on a device, and the arithmetic between them. Each slot holds one residue for
/// each *member* of the plan's batch, and every instruction applies to all members.
pub trait Backend: Send {
    /// Adds a slot that holds zero. Slots are numbered from 0 in the order they were added.
    fn add_slot(&mut self) -> Result<(), Error>;
    /// Takes a number with no more bits than the modulus, from its lowest limb up.
    fn write(&mut self, slot: usize, member: usize, limbs: &[u64]) -> Result<(), Error>;
    /// Sets `limbs` to the residue, below the modulus. Its top limbs may be zeros.
    fn read(&mut self, slot: usize, member: usize, limbs: &mut Vec<u64>) -> Result<(), Error>;
    /// Runs a list, and waits for the device once. Of the slots that it writes, only `outputs` need
    /// hold their values afterwards.
    fn run(&mut self, list: &[Instruction], outputs: &[usize]) -> Result<Outcome, Error>;
    /// The names of the kernels that plain squarings run, and the names of all the others.
    fn kernels(&self) -> [Vec<String>; 2];
    /// Its table, if it can have one.
    fn table(&mut self) -> Option<&mut dyn Table> {
        None
    }
}

/// A back end whose slots the host can reach as digits, for the forms that
/// [`write`](Backend::write) and [`read`](Backend::read) do not take: all but 2^p − 1.
///
/// It may be *paired*: it then has the transforms modulo 2^p + 1 and 2^p − 1, and each of its
/// products is Montgomery's.
pub trait DigitBackend: Backend {
    /// Transforms a paired back end's constants, once they are in their slots.
    fn keep_constants(&mut self) -> Result<(), Error>;
    /// Takes a balanced digit for each word.
    fn write_digits(&mut self, slot: usize, member: usize, digits: &[i64]) -> Result<(), Error>;
    /// A digit for each word, which need not be balanced.
    fn read_digits(&mut self, slot: usize, member: usize) -> Result<Vec<i64>, Error>;
}

impl dyn Backend + '_ {
    /// A slot's value, below the encoding's modulus.
    pub fn value(&mut self, slot: usize, member: usize) -> Result<UBig, Error> {
        let mut limbs = Vec::new();
        self.read(slot, member, &mut limbs)?;
        Ok(UBig::from_words(&limbs))
    }
}
