//! Timed PRP iterations under Gerbicz's check.
//!
//! Batch i takes u(i) to u(i+1) = u(i)^(2^L). With D = u(0)···u(t−1), all t batches are checked
//! for the price of one more: D · u(t) = u(0) · D^(2^L).

use std::time::Duration;

use residuum::mersenne::Res64;
use residuum::transform::{Plan, Register};
use residuum::{MersenneRing, UBig};

use super::Setup;
use super::stopwatch::Timing;
use crate::cli::failure::{Failure, Result};

const PRP_BASE: u8 = 3;
/// A test holds its residue, and three more for its check.
const TEST_REGISTERS: usize = 4;

/// An open ring whose squarings are being timed.
pub struct Squarings<'a> {
    setup: &'a Setup<'a>,
    ring: MersenneRing,
    residue: Register,
    product: Register,
    /// u(0).
    first: Register,
    planning: Duration,
    start_up: Duration,
    timing: Timing,
}

/// The figures of squarings that have passed their check.
pub struct Measured {
    pub exponent: u64,
    pub plan: Plan,
    pub planning: Duration,
    /// Compiling or loading kernels, making tables, and the plan's known answer.
    pub start_up: Duration,
    pub timing: Timing,
}

impl Measured {
    /// The device's memory that a test takes.
    pub fn memory_bytes(&self) -> u64 {
        self.plan.memory_bytes(TEST_REGISTERS)
    }
}

impl<'a> Squarings<'a> {
    pub fn open(setup: &'a Setup, exponent: u64) -> Result<Self> {
        let stopwatch = &setup.stopwatch;
        let (plan, planning) = stopwatch.time(|| setup.plan(exponent))?;
        let (mut ring, start_up) = stopwatch.time(|| Ok(MersenneRing::with_plan(plan)?))?;
        let (residue, product, first) = (ring.register()?, ring.register()?, ring.register()?);

        ring.write(residue, &UBig::from(PRP_BASE))?;
        ring.write(product, &UBig::ONE)?;
        // Until the residue has filled its words, it is easier work than a test's.
        ring.square(residue, exponent.ilog2().into())?;
        let timing = stopwatch.size_batch(|count| Ok(ring.square(residue, count)?))?;
        ring.copy(first, residue)?;
        Ok(Self { setup, ring, residue, product, first, planning, start_up, timing })
    }

    /// Takes one of `turns` shares of the timed batches, and returns the best time so far.
    pub fn take_turn(&mut self, turns: u32) -> Result<f64> {
        let stopwatch = &self.setup.stopwatch;
        stopwatch.repeat(&mut self.timing, turns, |count| {
            self.ring.multiply(self.product, self.residue)?;
            Ok(stopwatch.time(|| Ok(self.ring.square(self.residue, count)?))?.1)
        })?;
        Ok(self.timing.seconds)
    }

    /// The res64 of a PRP test after `iterations`.
    pub fn res64_after(&mut self, iterations: u64) -> Result<Res64> {
        let x = self.ring.register()?;
        self.ring.write(x, &UBig::from(PRP_BASE))?;
        let mut left = iterations;
        while left > 0 {
            self.setup.stopwatch.go_on()?;
            let count = left.min(self.timing.batch);
            self.ring.square(x, count)?;
            left -= count;
        }
        let residue = self.ring.read(x)?;
        self.ring.release(x);
        Ok(Res64(&residue & u64::MAX))
    }

    /// Gives the figures, if every timed squaring was right.
    pub fn check(self) -> Result<Measured> {
        let Self { setup, mut ring, residue, product, first, planning, start_up, timing } = self;
        ring.multiply(residue, product)?;
        ring.square(product, timing.batch)?;
        ring.multiply(product, first)?;
        let left = ring.read(residue)?;
        // Zeroed memory satisfies the equation.
        let holds = !left.is_zero() && left == ring.read(product)?;
        accept(setup, &mut ring, "squarings", holds)?;

        let (exponent, plan) = (ring.exponent(), ring.plan().clone());
        Ok(Measured { exponent, plan, planning, start_up, timing })
    }
}

/// Fails unless the timed `operations` were right, and warns of what the ring had to redo.
pub fn accept(setup: &Setup, ring: &mut MersenneRing, operations: &str, right: bool) -> Result {
    let exponent = ring.exponent();
    for recovery in ring.take_recoveries() {
        setup.console.warn(format_args!("M{exponent}: {recovery}"));
    }
    right.then_some(()).ok_or_else(|| {
        let (device, plan) = (ring.device(), ring.plan());
        Failure::Failed(format!("M{exponent}: {operations} on {device} were wrong, with {plan}"))
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::super::SetupOptions;
    use super::*;
    use crate::cli::console::Console;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        options: SetupOptions,
    }

    #[test]
    fn a_spoilt_residue_gives_no_figure() {
        let line = Line::parse_from(["bench", "--device=cpu", "--seconds=0.005"]);
        let console = Console::open(false);
        let setup = line.options.open(1009, &console).unwrap();
        for spoilt in [None, Some(0u8), Some(5)] {
            let mut squarings = Squarings::open(&setup, 1009).unwrap();
            squarings.take_turn(2).unwrap();
            if let Some(value) = spoilt {
                squarings.ring.write(squarings.residue, &value.into()).unwrap();
            }
            squarings.take_turn(2).unwrap();
            assert_eq!(squarings.check().is_ok(), spoilt.is_none(), "{spoilt:?}");
        }
    }
}
