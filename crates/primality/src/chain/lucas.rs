//! The Lucas-Lehmer sequence S(0) = 4, S(n+1) = S(n)² − 2, held with a shift, once or twice.
//!
//! Two chains with different shifts work on different data, so no error changes both alike, and
//! comparing them is a full check. A single chain is left to `jacobi`. Both ways, the check also sees
//! zeroed memory, which leads through 0 and −2 to the fixed point 2, and which on the last iteration
//! would look like a prime.

use dashu_int::UBig;

use super::{Chain, Failure, RESIDUE, State};
use crate::executor::Executor;
use crate::ring::{Ring, Slot};
use crate::{Chains, Fault, Result, TestError, residue};

const SECOND: Slot = Slot::B;

pub(crate) struct Lucas {
    exponent: u64,
    chains: Chains,
    first_shift: u64,
    shift: u64,
    /// Whether S(p−3) was a square root of 2, if the chain has stopped there.
    leads_to_zero: Option<bool>,
}

impl Lucas {
    /// A random shift makes a double check work on other data than the first test did.
    pub(crate) fn new(exponent: u64, shift: Option<u64>, chains: Chains) -> Result<Self> {
        let shift = shift.unwrap_or_else(|| fastrand::u64(1..exponent));
        if shift >= exponent {
            return Err(TestError::BadShift { exponent, shift }.into());
        }
        Ok(Self { exponent, chains, first_shift: shift, shift, leads_to_zero: None })
    }

    /// If `state` is at S(p−3), notes whether it is one of ±2^((p+1)/2), the only square roots of
    /// 2 modulo a prime M.
    fn note_penultimate(&mut self, state: &State) {
        if state.iteration + 3 == self.exponent {
            let root = UBig::ONE << self.exponent.div_ceil(2) as usize;
            let term = state.unshifted(self.exponent);
            self.leads_to_zero =
                Some(*term == root || &*term + root == residue::modulus(self.exponent));
        }
    }
}

/// The second chain's shift at iteration n: ⌊3p/8⌋·2^n modulo p, which doubles as a shift does, or 0
/// if the first chain has that very shift. It comes from n and not from the first chain's shift, so
/// the comparison also sees a wrong n or a wrong first shift.
fn second_shift(iteration: u64, first_shift: u64, exponent: u64) -> u64 {
    let shift = residue::doubled_shift(3 * exponent / 8, iteration, exponent);
    if shift == first_shift { 0 } else { shift }
}

/// The second chain's residue, if the first is right.
fn second_from_first(state: &State, exponent: u64) -> UBig {
    let shift = second_shift(state.iteration, state.shift, exponent);
    residue::rotate(&state.unshifted(exponent), shift, exponent)
}

/// Whether both chains of a state hold the same term. A state with no second chain passes.
pub(crate) fn chains_agree(state: &State, exponent: u64) -> bool {
    state.second_chain.as_ref().is_none_or(|second| *second == second_from_first(state, exponent))
}

impl Chain for Lucas {
    fn start(&self) -> State {
        let residue = residue::rotate(&UBig::from(4u8), self.first_shift, self.exponent);
        let state = State { residue, shift: self.first_shift, ..State::default() };
        self.with_second_chain(&state).unwrap_or(state)
    }

    fn with_second_chain(&self, state: &State) -> Option<State> {
        let second_chain = || Some(second_from_first(state, self.exponent));
        self.has_full_check().then(|| State { second_chain: second_chain(), ..state.clone() })
    }

    fn load(&mut self, ring: &mut dyn Ring, state: &State) -> Result<()> {
        self.shift = state.shift;
        self.note_penultimate(state);
        ring.write(RESIDUE, &state.residue)?;
        let second = state.second_chain.as_ref().filter(|_| self.has_full_check());
        second.map_or(Ok(()), |second| ring.write(SECOND, second))
    }

    fn advance(&mut self, executor: &mut Executor, iteration: u64, limit: u64) -> Result<u64> {
        executor.slice(limit - iteration, |ring, count| {
            let second_shift = second_shift(iteration, self.shift, self.exponent);
            self.shift = ring.lucas(RESIDUE, count, self.shift)?;
            if self.has_full_check() {
                ring.lucas(SECOND, count, second_shift)?;
            }
            Ok(())
        })
    }

    fn read(&self, ring: &mut dyn Ring, iteration: u64) -> Result<State> {
        let (residue, shift) = (ring.read(RESIDUE)?, self.shift);
        let second_chain = self.has_full_check().then(|| ring.read(SECOND)).transpose()?;
        Ok(State { iteration, residue, shift, second_chain, ..State::default() })
    }

    fn next_check(&self, iteration: u64, wished: u64) -> u64 {
        let penultimate = self.exponent - 3;
        if iteration < penultimate { wished.min(penultimate) } else { wished }
    }

    fn has_full_check(&self) -> bool {
        self.chains == Chains::Two
    }

    fn check(&mut self, _executor: &mut Executor, state: &State) -> Result<Option<Failure>> {
        self.note_penultimate(state);
        let (term, iteration) = (state.unshifted(self.exponent), state.iteration);
        let two = UBig::from(2u8);
        let is_zeroed = if term.is_zero() {
            iteration + 2 < self.exponent || self.leads_to_zero == Some(false)
        } else {
            *term == two || &*term + two == residue::modulus(self.exponent)
        };
        let fault = match is_zeroed {
            true => Some(Fault::Zeroed { iteration }),
            false => (!chains_agree(state, self.exponent)).then_some(Fault::Mismatch { iteration }),
        };
        let second = state.second_chain.as_ref().unwrap_or(&state.residue);
        Ok(fault.map(|fault| Failure::new(fault, [&state.residue, second])))
    }
}
