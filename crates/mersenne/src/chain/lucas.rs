//! The Lucas-Lehmer sequence S(0) = 4, S(n+1) = S(n)² − 2, held with a shift.
//!
//! It has no full check. The one here sees zeroed memory, which leads through 0 and −2 to the fixed
//! point 2, and which on the last iteration would look like a prime. `jacobi` has the other.

use dashu_int::UBig;

use super::{Chain, RESIDUE, State};
use crate::machine::Machine;
use crate::ring::Ring;
use crate::{Error, Fault, Result, residue};

pub(crate) struct Lucas {
    exponent: u64,
    first_shift: u64,
    shift: u64,
    /// Whether S(p−3) was a square root of 2, if the chain has stopped there.
    leads_to_zero: Option<bool>,
}

impl Lucas {
    /// A random shift makes a double check work on other data than the first test did.
    pub(crate) fn new(exponent: u64, shift: Option<u64>) -> Result<Self> {
        let shift = shift.unwrap_or_else(|| fastrand::u64(1..exponent));
        if shift >= exponent {
            return Err(Error::BadShift { exponent, shift });
        }
        Ok(Self { exponent, first_shift: shift, shift, leads_to_zero: None })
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

impl Chain for Lucas {
    fn start(&self) -> State {
        let residue = residue::rotate(&UBig::from(4u8), self.first_shift, self.exponent);
        State { residue, shift: self.first_shift, ..State::default() }
    }

    fn load(&mut self, ring: &mut dyn Ring, state: &State) -> Result<()> {
        self.shift = state.shift;
        self.note_penultimate(state);
        ring.write(RESIDUE, &state.residue)
    }

    fn advance(&mut self, machine: &mut Machine, iteration: u64, limit: u64) -> Result<u64> {
        machine.slice(limit - iteration, |ring, count| {
            self.shift = ring.lucas(RESIDUE, count, self.shift)?;
            Ok(())
        })
    }

    fn read(&self, ring: &mut dyn Ring, iteration: u64) -> Result<State> {
        Ok(State { iteration, residue: ring.read(RESIDUE)?, shift: self.shift, ..State::default() })
    }

    fn next_check(&self, iteration: u64, wished: u64) -> u64 {
        let penultimate = self.exponent - 3;
        if iteration < penultimate { wished.min(penultimate) } else { wished }
    }

    fn has_full_check(&self) -> bool {
        false
    }

    fn check(&mut self, _machine: &mut Machine, state: &State) -> Result<Option<Fault>> {
        self.note_penultimate(state);
        let term = state.unshifted(self.exponent);
        let two = UBig::from(2u8);
        let zeroed = if term.is_zero() {
            state.iteration + 2 < self.exponent || self.leads_to_zero == Some(false)
        } else {
            *term == two || &*term + two == residue::modulus(self.exponent)
        };
        Ok(zeroed.then_some(Fault::Zeroed { iteration: state.iteration }))
    }
}
