//! The sequences that the tests compute, each with the check that guards it.

mod gerbicz;
mod lucas;

use std::borrow::Cow;
use std::sync::Arc;

use dashu_int::UBig;
pub(crate) use gerbicz::{Gerbicz, block_length};
pub(crate) use lucas::{Lucas, chains_agree};

use crate::executor::Executor;
use crate::ring::{Ring, Slot};
use crate::{Fault, Job, Kind, Result, residue};

/// Where a chain keeps its current residue.
pub(crate) const RESIDUE: Slot = Slot::A;

/// All that is needed to continue a chain, on any device and plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) iteration: u64,
    /// The term at `iteration`, times 2^`shift`.
    pub(crate) residue: UBig,
    pub(crate) shift: u64,
    /// The term at `iteration` with another shift, if LL runs two chains.
    pub(crate) second_chain: Option<UBig>,
    /// The Gerbicz product; 0 for LL.
    pub(crate) product: UBig,
    /// The Gerbicz block length; 0 for LL.
    pub(crate) block_length: u64,
    /// Where the Gerbicz product begins, if another program did the iterations before.
    pub(crate) origin: Option<Origin>,
}

/// The term from which the Gerbicz check covers a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) iteration: u64,
    pub(crate) residue: Arc<UBig>,
}

impl State {
    pub(crate) fn unshifted(&self, exponent: u64) -> Cow<'_, UBig> {
        match self.shift {
            0 => Cow::Borrowed(&self.residue),
            shift => Cow::Owned(residue::rotate(&self.residue, exponent - shift, exponent)),
        }
    }
}

/// A failed check.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) fault: Fault,
    /// Tells a failure that repeats exactly from one that does not.
    fingerprint: [u64; 2],
}

impl Failure {
    /// `compared` are the two values that should have matched.
    fn new(fault: Fault, compared: [&UBig; 2]) -> Self {
        const PRIME: u64 = (1 << 63) - 25;
        Self { fault, fingerprint: compared.map(|value| value % PRIME) }
    }
}

/// The sequence that a job computes.
pub(crate) fn of(job: &Job) -> Result<Box<dyn Chain>> {
    Ok(match job.kind() {
        Kind::Ll => Box::new(Lucas::new(job.exponent(), job.options.shift, job.chains())?),
        Kind::Prp | Kind::Cert => {
            Box::new(Gerbicz::new(job.start.clone(), job.iterations()).with(job.power.clone()))
        }
    })
}

/// A sequence being computed on a ring.
pub(crate) trait Chain {
    /// The state at iteration 0.
    fn start(&self) -> State;

    /// A copy of `state` with the second chain that follows from it, if this is LL with two chains.
    fn with_second_chain(&self, _state: &State) -> Option<State> {
        None
    }

    /// Puts the chain at `state`.
    fn load(&mut self, ring: &mut dyn Ring, state: &State) -> Result<()>;

    /// Does one slice of the iterations after `iteration`, not past `limit`. Returns how many.
    fn advance(&mut self, executor: &mut Executor, iteration: u64, limit: u64) -> Result<u64>;

    /// The state of the chain, which is at `iteration`.
    fn read(&self, ring: &mut dyn Ring, iteration: u64) -> Result<State>;

    /// Where to check next, being at `iteration` and wishing to check at `wished`.
    fn next_check(&self, iteration: u64, wished: u64) -> u64;

    /// Whether the check finds any error. If not, states are left to the Jacobi check.
    fn has_full_check(&self) -> bool;

    /// Checks `state`, which was just read. The chain stays where it is.
    fn check(&mut self, executor: &mut Executor, state: &State) -> Result<Option<Failure>>;
}
