//! Arithmetic modulo 2^p − 1, or another number beside it, on the plan that a test would get.

mod curve;
mod forms;
mod ring;
mod squaring;
mod sweep;
mod throughput;

use residuum_device::Device;
use residuum_dwt::{Engine, Plan};
use residuum_primality::{Probe, Workload};

pub use self::curve::iterations;
pub use self::forms::forms;
pub use self::ring::ring;
pub use self::sweep::{Sweep, sweep};
pub use self::throughput::throughput;
use crate::{Bench, Result, Settings};

/// The exponent of the greatest known prime, at which programs are usually compared.
pub const RECORD_EXPONENT: u64 = 136_279_841;

/// A benchmark, with the only engine that it may use if there is one.
struct Setup<'a> {
    bench: Bench<'a>,
    engine: Option<Engine>,
}

impl<'a> Setup<'a> {
    /// Takes the device that a test of `exponent` would get.
    fn new(settings: &'a Settings, engine: Option<Engine>, exponent: u64) -> Result<Self> {
        let seconds =
            |device: &_| Ok(plan(device, engine, exponent)?.estimated_seconds() * exponent as f64);
        let trial = workload(engine, exponent)?.trial();
        Ok(Self { bench: Bench::on_fastest(settings, Some(trial), seconds)?, engine })
    }

    fn plan(&self, exponent: u64) -> Result<Plan> {
        plan(&self.bench.device, self.engine, exponent)
    }
}

/// The plan that a test of `exponent` would get.
pub fn plan(device: &Device, engine: Option<Engine>, exponent: u64) -> Result<Plan> {
    workload(engine, exponent)?.plan(std::slice::from_ref(device))
}

fn workload(engine: Option<Engine>, exponent: u64) -> Result<Workload> {
    let mut probe = Probe::prp(exponent, 1)?;
    probe.options.engine = engine;
    Ok(probe.workload())
}
