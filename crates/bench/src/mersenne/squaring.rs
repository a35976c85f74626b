//! Timed PRP iterations under Gerbicz's check.
//!
//! Batch i takes u(i) to u(i+1) = u(i)^(2^L). With D = u(0)···u(t−1), all t batches are checked
//! for the price of one more: D · u(t) = u(0) · D^(2^L).

use dashu_int::UBig;
use residuum_dwt::{MersenneRing, Plan, Register};
use residuum_primality::Res64;

use super::Setup;
use crate::stopwatch::Timing;
use crate::{Bench, Result, require_right};

const PRP_BASE: u8 = 3;
/// A test holds its residue, and three more for its check.
const TEST_REGISTERS: usize = 4;

/// An open ring whose squarings are being timed.
pub struct Squarings<'a> {
    bench: &'a Bench<'a>,
    ring: MersenneRing,
    residue: Register,
    product: Register,
    /// u(0).
    first: Register,
    figures: Measured,
    /// The last answer of [`res64_after`](Self::res64_after), with its iteration.
    known: Option<(u64, Res64)>,
}

/// The figures of a ring's squarings. Times are in seconds.
pub struct Measured {
    pub plan: Plan,
    pub planning: f64,
    /// Compiling or loading kernels, making tables, and the plan's known answer.
    pub start_up: f64,
    pub timing: Timing,
    /// The device's memory that a test takes.
    pub memory_bytes: u64,
}

impl<'a> Squarings<'a> {
    pub fn open(setup: &'a Setup, exponent: u64) -> Result<Self> {
        Self::on_plan(&setup.bench, || setup.plan(exponent))
    }

    /// Squarings modulo any number, on the plan that `choose` gives.
    pub fn on_plan(bench: &'a Bench, choose: impl FnOnce() -> Result<Plan>) -> Result<Self> {
        let stopwatch = &bench.stopwatch;
        let (plan, planning) = stopwatch.time(choose)?;
        let (mut ring, start_up) = stopwatch.time(|| Ok(MersenneRing::open(plan.clone())?))?;
        let (residue, product, first) = (ring.register()?, ring.register()?, ring.register()?);

        ring.write(residue, &UBig::from(PRP_BASE))?;
        ring.write(product, &UBig::ONE)?;
        // Until the residue has filled its words, it is easier work than a test's.
        ring.square(residue, ring.plan().modulus().bits().ilog2().into())?;
        let timing = stopwatch.size_batch(&mut |count| Ok(ring.square(residue, count)?))?;
        ring.copy(first, residue)?;
        let figures = Measured { plan, planning, start_up, timing, memory_bytes: 0 };
        Ok(Self { bench, ring, residue, product, first, figures, known: None })
    }

    /// Times one of `turns` equal parts of the batches, and returns the best time so far.
    pub fn take_turn(&mut self, turns: u32) -> Result<f64> {
        let stopwatch = &self.bench.stopwatch;
        stopwatch.repeat(&mut self.figures.timing, turns, &mut |count| {
            self.ring.multiply(self.product, self.residue)?;
            Ok(stopwatch.time(|| Ok(self.ring.square(self.residue, count)?))?.1)
        })?;
        Ok(self.figures.timing.seconds)
    }

    /// The res64 of a PRP test after `iterations`.
    pub fn res64_after(&mut self, iterations: u64) -> Result<Res64> {
        if let Some((_, res64)) = self.known.filter(|known| known.0 == iterations) {
            return Ok(res64);
        }
        let x = self.ring.register()?;
        self.ring.write(x, &UBig::from(PRP_BASE))?;
        let mut left = iterations;
        while left > 0 {
            self.bench.stopwatch.go_on()?;
            let count = left.min(self.figures.timing.batch);
            self.ring.square(x, count)?;
            left -= count;
        }
        let residue = self.ring.read(x)?;
        self.ring.release(x);
        Ok(self.known.insert((iterations, Res64(&residue & u64::MAX))).1)
    }

    /// Gives the figures, if every timed squaring was right.
    pub fn check(self) -> Result<Measured> {
        let Self { bench, mut ring, residue, product, first, figures, .. } = self;
        ring.multiply(residue, product)?;
        ring.square(product, figures.timing.batch)?;
        ring.multiply(product, first)?;
        let left = ring.read(residue)?;
        // Zeroed memory satisfies the equation.
        let holds = !left.is_zero() && left == ring.read(product)?;
        accept(bench, &mut ring, "squarings", holds)?;
        // A ring that had to redo a batch may have changed its plan.
        let plan = ring.plan().clone();
        Ok(Measured { memory_bytes: plan.memory_bytes(TEST_REGISTERS), plan, ..figures })
    }
}

/// Fails unless the timed `operations` were right, and warns of what the ring had to redo.
pub fn accept(bench: &Bench, ring: &mut MersenneRing, operations: &str, is_right: bool) -> Result {
    let modulus = ring.plan().modulus().clone();
    let name = modulus.mersenne_exponent().map_or_else(|| modulus.to_string(), |p| format!("M{p}"));
    for recovery in ring.take_recoveries() {
        bench.settings.watcher.warn(format_args!("{name}: {recovery}"));
    }
    let (device, plan) = (ring.device(), ring.plan());
    require_right(is_right, format_args!("{name}: {operations} on {device}, with {plan},"))
}

#[cfg(test)]
mod tests {
    use residuum_device::Device;

    use super::*;
    use crate::Settings;

    #[test]
    fn a_spoilt_residue_gives_no_figure() {
        let settings = Settings::quick(Device::cpu(None));
        let setup = Setup::new(&settings, None, 1009).unwrap();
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
