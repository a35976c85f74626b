//! The sequences that the tests compute, each with the check that guards it.

mod gerbicz;
mod lucas;

use std::borrow::Cow;

use dashu_int::UBig;
pub(crate) use gerbicz::{Gerbicz, block_length};
pub(crate) use lucas::Lucas;

use crate::machine::Machine;
use crate::ring::{Ring, Slot};
use crate::{Fault, Result, residue};

/// Where a chain keeps its current residue.
pub(crate) const RESIDUE: Slot = Slot::A;

/// All that is needed to continue a chain, on any device and plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) iteration: u64,
    /// The term at `iteration`, times 2^`shift`.
    pub(crate) residue: UBig,
    pub(crate) shift: u64,
    /// The Gerbicz product; 0 for LL.
    pub(crate) product: UBig,
    /// The Gerbicz block length; 0 for LL.
    pub(crate) block_length: u64,
}

impl State {
    pub(crate) fn unshifted(&self, exponent: u64) -> Cow<'_, UBig> {
        match self.shift {
            0 => Cow::Borrowed(&self.residue),
            shift => Cow::Owned(residue::rotate(&self.residue, exponent - shift, exponent)),
        }
    }
}

/// A sequence being computed on a ring.
pub(crate) trait Chain {
    /// The state at iteration 0.
    fn start(&self) -> State;

    /// Puts the chain at `state`.
    fn load(&mut self, ring: &mut dyn Ring, state: &State) -> Result<()>;

    /// Does one slice of the iterations after `iteration`, not past `limit`. Returns how many.
    fn advance(&mut self, machine: &mut Machine, iteration: u64, limit: u64) -> Result<u64>;

    /// The state of the chain, which is at `iteration`.
    fn read(&self, ring: &mut dyn Ring, iteration: u64) -> Result<State>;

    /// Where to check next, being at `iteration` and wishing to check at `wished`.
    fn next_check(&self, iteration: u64, wished: u64) -> u64;

    /// Whether the check finds any error. One that does not is free, can be made anywhere, and
    /// leaves a state to the Jacobi check.
    fn has_full_check(&self) -> bool;

    /// Checks `state`, which was just read. The chain stays where it is.
    fn check(&mut self, machine: &mut Machine, state: &State) -> Result<Option<Fault>>;
}
