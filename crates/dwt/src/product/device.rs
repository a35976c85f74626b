//! What a device must do for a [`Multiplier`](super::Multiplier).

use std::sync::Arc;

use residuum_lanes::simd::Pages;

use super::slots::SlotProducts;
use crate::backend::Outcome;
use crate::error::Error;
use crate::plan::Plan;

/// What a device keeps of a factor for many products.
pub enum Kept {
    /// A CPU keeps its transform.
    Transform(Pages),
    /// A GPU keeps its digits in a slot for as long as this lives, if it has room.
    Slot(Arc<()>),
}

/// The second factor of a product.
#[derive(Clone, Copy)]
pub enum Second<'a> {
    /// The first factor again.
    Same,
    /// Limbs, and what a device kept of them for the same plan.
    Other(&'a [u64], Option<&'a Kept>),
}

/// A [chain](super::Multiplier::chain) of products, by what the device keeps of its factors.
pub struct Chain<'a> {
    /// `None` squares.
    pub factors: Vec<Option<&'a Kept>>,
    /// The limbs of the modulus, and its scaled reciprocal and its negative.
    pub limbs: usize,
    pub constants: [&'a Kept; 2],
}

/// Products of numbers with no more bits than a plan's modulus. Nothing is checked here.
pub trait Products: Send {
    fn keep(&mut self, plan: &Plan, limbs: &[u64]) -> Result<Kept, Error>;
    /// May call `meanwhile`, at the time when the host's other work costs least.
    fn multiply(
        &mut self,
        plan: &Plan,
        first: &[u64],
        second: Second,
        product: &mut Vec<u64>,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<Outcome, Error>;
    /// Takes `x` through a chain, to a result that is not quite reduced. Tells whether it could.
    fn chain(
        &mut self,
        _: &Plan,
        _x: &[u64],
        _: &Chain,
        _result: &mut Vec<u64>,
    ) -> Result<bool, Error> {
        Ok(false)
    }
    /// A GPU's plans, for numbers that stay there.
    fn slots(&mut self) -> Option<&mut SlotProducts> {
        None
    }
}
