//! A timed run of squarings modulo any odd number. It saves nothing.

use std::sync::Arc;

use dashu_int::ops::BitTest;
use residuum_device::Device;
use residuum_dwt::Engine;
use residuum_job::Watcher;

use super::{Number, divides_a_power, host_calculator};
use crate::chain::{Gerbicz, State};
use crate::power::{Base, Power};
use crate::probe::time_chain;
use crate::{Error, Probed, Res64, Result, Settings, TestError, Workload, ring};

/// 3 after so many squarings modulo a number, on the plan of its whole test.
#[derive(Clone, Debug)]
pub struct Probe {
    number: Number,
    iterations: u64,
    workload: Workload,
}

impl Probe {
    /// The probe of an odd `number` that is no power of 3.
    pub fn new(number: Number, iterations: u64, engine: Option<Engine>) -> Result<Self> {
        if iterations == 0 {
            return Err(TestError::NoIterations.into());
        } else if !number.value.bit(0) {
            return Err(Error::invalid(format!(
                "{number} is even, and only an odd number is timed"
            )));
        }
        let modulus = number.modulus()?;
        if divides_a_power(&number.value, 3, &mut host_calculator(Some(1)))? {
            return Err(Error::invalid("modulo a power of 3 the squarings soon give 0"));
        }
        let power = Power { modulus, base: Base::Integer(3), exponent: &number.value - 1u8 };
        let mut workload = power.workload(engine);
        workload.iterations = workload.iterations.max(iterations);
        Ok(Self { number, iterations, workload })
    }

    /// The arithmetic of the whole test, since that is what a probe is there to time.
    pub fn workload(&self) -> &Workload {
        &self.workload
    }

    /// Runs the probe as [`Probe::run`](crate::Probe::run) runs that of a Mersenne number.
    pub fn run(
        &self,
        devices: &[Device],
        settings: &Settings,
        watcher: &dyn Watcher,
    ) -> Result<Probed> {
        let chain = Box::new(Gerbicz::new(Arc::new(3u8.into()), self.iterations));
        let res64 = |state: State| {
            let mut calculator = host_calculator(settings.threads);
            Ok(Res64::of(&calculator.div_rem(&state.residue, &self.number.value)?.1))
        };
        let ring = ring::open(devices, &self.workload)?;
        time_chain(chain, self.iterations, ring, settings, watcher, &|_| true, &res64)
    }
}
