//! A timed run of the first iterations of a test. It saves nothing.

use std::sync::Arc;

use dashu_int::UBig;
use residuum_device::Device;
use residuum_dwt::Operands;

use crate::chain::{Chain, Gerbicz, Lucas, RESIDUE};
use crate::machine::Machine;
use crate::progress::Reporter;
use crate::{
    Arithmetic, Error, Fault, Observer, Res64, Result, Settings, Stage, Workload, ring,
    smallest_divisor,
};

/// The first iterations of a test, for any exponent from 3 up, prime or not.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    is_ll: bool,
    exponent: u64,
    exponent_is_prime: bool,
    iterations: u64,
}

/// What a probe found.
#[derive(Clone, Debug)]
pub struct Probed {
    /// Of the residue after the last iteration, unshifted and not divided by 9.
    pub res64: Res64,
    /// The time of one iteration, without start-up, rests or the closing check.
    pub seconds_per_iteration: f64,
    /// What computed it.
    pub arithmetic: Arithmetic,
}

impl Probe {
    /// S(`iterations`) of the Lucas-Lehmer sequence.
    pub fn ll(exponent: u64, iterations: u64) -> Result<Self> {
        Ok(Self { is_ll: true, ..Self::prp(exponent, iterations)? })
    }

    /// 3 after `iterations` squarings.
    pub fn prp(exponent: u64, iterations: u64) -> Result<Self> {
        let exponent_is_prime = smallest_divisor(exponent)?.is_none();
        match (exponent, iterations) {
            (2, _) => Err(Error::ExponentTwo),
            (_, 0) => Err(Error::NoIterations),
            _ => Ok(Self { is_ll: false, exponent, exponent_is_prime, iterations }),
        }
    }

    /// How many iterations the probe does.
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// The arithmetic of the whole test, since that is what a probe is there to time.
    pub fn workload(&self) -> Workload {
        let iterations = self.iterations.max(self.exponent);
        Workload { exponent: self.exponent, iterations, operands: Operands::Random }
    }

    /// Runs the probe with the engine, load, shift and deadline of `settings`.
    ///
    /// The residue passes the test's check. A probe is there to judge a device, so a failed check
    /// is an error and is not retried.
    pub fn run(
        &self,
        device: &Device,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Result<Probed> {
        let lucas = self.is_ll.then(|| Lucas::new(self.exponent, settings.shift)).transpose()?;
        let ring = ring::open(device, &self.workload(), settings.engine)?;
        let reporter = Reporter::new(observer, settings.deadline);
        let machine = &mut Machine::new(ring, reporter, settings.load);

        let (seconds_per_iteration, res64, fault);
        if let Some(mut chain) = lucas {
            seconds_per_iteration = self.time(&mut chain, machine)?;
            let state = chain.read(machine.ring.as_mut(), self.iterations)?;
            // Elsewhere the sequence may rightly reach its fixed point.
            let is_within_test = self.exponent_is_prime && self.iterations <= self.exponent - 2;
            fault = chain.check(machine, &state)?.filter(|_| is_within_test);
            res64 = Res64::of(&state.unshifted(self.exponent));
        } else {
            let mut chain = Gerbicz::new(Arc::new(UBig::from(3u8)), self.iterations);
            seconds_per_iteration = self.time(&mut chain, machine)?;
            res64 = Res64::of(&machine.ring.read(RESIDUE)?);
            fault =
                (!chain.holds(machine)?).then_some(Fault::Gerbicz { iteration: self.iterations });
        }
        match fault {
            Some(fault) => Err(machine.unreliable(fault)),
            None => {
                Ok(Probed { res64, seconds_per_iteration, arithmetic: machine.ring.describe() })
            }
        }
    }

    fn time(&self, chain: &mut dyn Chain, machine: &mut Machine) -> Result<f64> {
        chain.load(machine.ring.as_mut(), &chain.start())?;
        machine.reporter.begin(Stage::Testing, 0, self.iterations);
        let mut iteration = 0;
        while iteration < self.iterations {
            machine.pause()?;
            let count = chain.advance(machine, iteration, self.iterations)?;
            machine.reporter.advance(count);
            iteration += count;
        }
        Ok(machine.busy.as_secs_f64() / self.iterations as f64)
    }
}
