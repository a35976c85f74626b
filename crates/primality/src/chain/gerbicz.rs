//! Powers of a start value a, under the Gerbicz-Li check.
//!
//! Blocks of L squarings are counted back from the end, so that the last ends on the final
//! iteration and only the first is short: it has r squarings, 1 ≤ r ≤ L. Let u(i) be the residue
//! after block i, and D = u(1)···u(t−1). Since u(1) = a^(2^r) and u(i+1) = u(i)^(2^L),
//!
//! ```text
//! D · u(t) = a^(2^r) · D^(2^L) = (D^(2^(L−r)) · a)^(2^r)
//! ```
//!
//! D is never reset, so a check covers every squaring since iteration 0, and a state carries its
//! own pending check wherever it is saved. For an imported test, a is the imported residue, and the
//! first block starts at its iteration.
//!
//! For an exponent that is no power of two, a squaring is followed by a product with a wherever the
//! exponent has a one. If block i holds the bits e(i), the right side is a^S · D^(2^L) with
//! S = 2^r + e(1) + … + e(t), which has only a few bits more than a block.

use std::sync::Arc;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::{Chain, Failure, Origin, RESIDUE, State};
use crate::executor::Executor;
use crate::power::{Power, bits_of};
use crate::ring::{Ring, Slot};
use crate::{Fault, Result};

const PRODUCT: Slot = Slot::B;
const LEFT: Slot = Slot::C;
const RIGHT: Slot = Slot::D;

/// A block costs one product and a check costs one block, so L near √iterations is cheapest.
/// Past 2000 the products cost about 0.1%, and longer blocks would only delay the checks.
pub(crate) fn block_length(iterations: u64) -> u64 {
    (2 * iterations.isqrt()).min(iterations / 2).clamp(1, 2000)
}

pub(crate) struct Gerbicz {
    start: Arc<UBig>,
    iterations: u64,
    block_length: u64,
    origin: Option<Origin>,
    /// Without it, the exponent is 2^`iterations`.
    power: Option<Arc<Power>>,
}

impl Gerbicz {
    pub(crate) fn new(start: Arc<UBig>, iterations: u64) -> Self {
        let block_length = block_length(iterations);
        Self { start, iterations, block_length, origin: None, power: None }
    }

    /// This chain with the exponent of `power`, whose base is the start value.
    pub(crate) fn with(self, power: Option<Arc<Power>>) -> Self {
        Self { power, ..self }
    }

    /// The iteration at which the first block starts, and the residue a there.
    fn first(&self) -> (u64, &UBig) {
        self.origin.as_ref().map_or((0, &self.start), |origin| (origin.iteration, &origin.residue))
    }

    /// The first end of a block at or after `iteration`.
    fn block_end(&self, iteration: u64) -> u64 {
        let iteration = iteration.max(self.first().0 + 1);
        iteration + (self.iterations - iteration) % self.block_length
    }

    /// Checks what the ring holds, which must be at `iteration`, the end of a block.
    fn check_ring(&self, executor: &mut Executor, iteration: u64) -> Result<Option<Failure>> {
        let (origin, start) = self.first();
        let first_block = self.block_end(0) - origin;
        if let Some(power) = &self.power {
            let sum = power.sum_of_blocks(iteration, self.block_length)
                + (UBig::ONE << first_block as usize);
            let length = self.block_length as usize;
            executor.ring.write(RIGHT, &UBig::ONE)?;
            executor.raise(RIGHT, &sum, length..sum.bit_len().max(length))?;
            executor.ring.multiply(RIGHT, PRODUCT)?;
            executor.raise(RIGHT, &sum, 0..length)?;
        } else {
            executor.ring.copy(RIGHT, PRODUCT)?;
            executor.square(RIGHT, self.block_length - first_block)?;
            executor.ring.write(LEFT, start)?;
            executor.ring.multiply(RIGHT, LEFT)?;
            executor.square(RIGHT, first_block)?;
        }

        executor.ring.copy(LEFT, PRODUCT)?;
        executor.ring.multiply(LEFT, RESIDUE)?;
        let (left, right) = (executor.ring.read(LEFT)?, executor.ring.read(RIGHT)?);
        // Zeroed memory satisfies the equation.
        let fails = left.is_zero() || left != right;
        Ok(fails.then(|| Failure::new(Fault::Gerbicz { iteration }, [&left, &right])))
    }
}

impl Chain for Gerbicz {
    fn start(&self) -> State {
        State {
            residue: UBig::clone(&self.start),
            product: UBig::ONE,
            block_length: self.block_length,
            ..State::default()
        }
    }

    fn load(&mut self, ring: &mut dyn Ring, state: &State) -> Result<()> {
        (self.block_length, self.origin) = (state.block_length, state.origin.clone());
        ring.write(RESIDUE, &state.residue)?;
        ring.write(PRODUCT, &state.product)
    }

    fn advance(&mut self, executor: &mut Executor, iteration: u64, limit: u64) -> Result<u64> {
        let leaves_block = self.block_end(iteration) == iteration;
        executor.slice(self.block_end(iteration + 1).min(limit) - iteration, |ring, count| {
            if leaves_block {
                ring.multiply(PRODUCT, RESIDUE)?;
            }
            let Some(power) = &self.power else { return ring.square(RESIDUE, count) };
            let left = (self.iterations - iteration) as usize;
            ring.raise(RESIDUE, &bits_of(&power.exponent, left - count as usize..left))
        })
    }

    fn read(&self, ring: &mut dyn Ring, iteration: u64) -> Result<State> {
        let (residue, product) = (ring.read(RESIDUE)?, ring.read(PRODUCT)?);
        Ok(State {
            iteration,
            residue,
            product,
            block_length: self.block_length,
            origin: self.origin.clone(),
            ..State::default()
        })
    }

    fn next_check(&self, _iteration: u64, wished: u64) -> u64 {
        self.block_end(wished)
    }

    fn has_full_check(&self) -> bool {
        true
    }

    fn check(&mut self, executor: &mut Executor, state: &State) -> Result<Option<Failure>> {
        // The host's copy is the one that gets saved and reported, so it is the one to check.
        self.load(executor.ring.as_mut(), state)?;
        self.check_ring(executor, state.iteration)
    }
}
