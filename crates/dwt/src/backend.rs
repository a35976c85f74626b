//! What a device must do for a ring. All checking and recovery lies above this.

use std::any::Any;

use dashu_int::UBig;

use crate::arithmetic::encoding::Encoding;
use crate::error::Error;

/// What one Lucas–Lehmer step takes from a square: `value` from the digit of `word`.
#[derive(Clone, Copy, Debug)]
pub struct Subtrahend {
    pub word: u32,
    pub value: i64,
}

impl Subtrahend {
    /// 2^`bit`.
    pub fn of_bit(encoding: &Encoding, bit: u64) -> Self {
        let (word, value) = encoding.locate(bit);
        Self { word, value }
    }
}

/// How a run of products went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The greatest [round-off](crate::arithmetic::carry::decode_roundoff) of any word. A back end may give 0 for
    /// round-offs below the floor that it was opened with.
    Done { roundoff: f64 },
    /// A block gave up waiting for its neighbour's carries, so the result is worthless. The back
    /// end does at least the next batch with kernels that never wait.
    Stalled,
}

/// What a device keeps of a factor, in a form of its own.
pub type Kept = Box<dyn Any + Send>;

/// The second factor of a product.
pub enum Second<'a> {
    /// The first again.
    Same,
    Limbs(&'a [u64]),
    /// Limbs, and what the device kept of them for the same plan.
    Kept(&'a [u64], &'a mut Kept),
}

/// The most squarings in one call of [`Backend::square`].
pub const MAX_BATCH: usize = 4096;

/// Residues on a device, in numbered slots, and the products between them.
///
/// A product leaves its operands whole, so that it can be redone; `to` is never one of them.
pub trait Backend: Send {
    /// Adds a slot that holds zero. Slots are numbered from 0 in the order they were added.
    fn add_slot(&mut self) -> Result<(), Error>;
    /// Takes a number below 2^exponent, from its lowest limb up.
    fn write(&mut self, slot: usize, limbs: &[u64]) -> Result<(), Error>;
    /// Sets `limbs` to the residue, below the modulus. Its top limbs may be zeros.
    fn read(&mut self, slot: usize, limbs: &mut Vec<u64>) -> Result<(), Error>;
    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error>;
    /// One squaring for each step, of which there is at least one.
    fn square(
        &mut self,
        to: usize,
        from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error>;
    fn multiply(&mut self, to: usize, factors: [usize; 2]) -> Result<Outcome, Error>;
    /// The names of the kernels that `square` runs, and of those that only `multiply` runs.
    fn kernels(&self) -> [Vec<String>; 2];
}

impl dyn Backend + '_ {
    /// A slot's value, below the encoding's modulus.
    pub fn value(&mut self, slot: usize) -> Result<UBig, Error> {
        let mut limbs = Vec::new();
        self.read(slot, &mut limbs)?;
        Ok(UBig::from_words(&limbs))
    }
}
