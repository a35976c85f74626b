//! The arithmetic that a piece of work needs.

use residuum_device::Device;
use residuum_dwt::{Engine, Modulus, Operands, Plan, RingOptions};
use residuum_job::Trial;

use crate::power::Base;
use crate::{Error, Result};

/// The arithmetic that a piece of work needs: enough to choose a device and a plan for it.
#[derive(Clone, Debug)]
pub struct Workload {
    pub(crate) modulus: Modulus,
    /// The time of the work, in squarings.
    pub(crate) iterations: u64,
    pub(crate) operands: Operands,
    pub(crate) engine: Option<Engine>,
    pub(crate) base: Base,
    /// The greatest small multiplier that is frequent enough to leave room for.
    pub(crate) max_multiplier: u8,
}

impl Workload {
    /// Squarings modulo 2^`exponent` − 1.
    pub(crate) fn mersenne(
        exponent: u64,
        iterations: u64,
        operands: Operands,
        engine: Option<Engine>,
    ) -> Self {
        let (modulus, base) = (Modulus::mersenne(exponent), Base::Integer(3));
        Self { modulus, iterations, operands, engine, base, max_multiplier: 1 }
    }

    /// About how many seconds the work takes on these devices, joined if they are several, or why
    /// they cannot do it. Opens and allocates nothing.
    pub fn estimate(&self, devices: &[Device]) -> Result<f64> {
        Ok(self.plan(devices)?.estimated_seconds() * self.iterations as f64)
    }

    /// A few squarings, which stand for those of any exponent of as many bits.
    pub fn trial(&self) -> Trial<'static> {
        let engine = self.engine.map_or_else(String::new, |engine| format!(" by {engine}"));
        let kind = if self.operands == Operands::Any { "proved " } else { "" };
        let sizes = match self.modulus.mersenne_exponent() {
            Some(_) => "exponents",
            None => "other numbers, with bits",
        };
        let name =
            format!("{kind}squarings{engine} for {sizes} from 2^{}", self.modulus.bits().ilog2());
        let workload = self.clone();
        Trial::new(name, move |device| {
            let plan = workload.plan(std::slice::from_ref(device))?;
            Ok(plan.measured_seconds()? / plan.estimated_seconds())
        })
    }

    /// The plan for the work on these devices.
    pub fn plan(&self, devices: &[Device]) -> Result<Plan> {
        let device = Device::joined(devices.to_vec())?;
        let device = device.ok_or_else(|| Error::invalid("a test needs a device"))?;
        let Self { engine, operands, max_multiplier, .. } = *self;
        let sums = matches!(self.base, Base::Lucas(_));
        let options = RingOptions { engine, operands, sums, max_multiplier, ..Default::default() };
        Ok(Plan::for_modulus(&device, &self.modulus, &options)?)
    }
}
